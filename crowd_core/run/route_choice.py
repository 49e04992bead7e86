"""A person's route from where they stand: to their next stop, or the nearest exit, their own or their group's."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, norm, rows_by_key, run_starts
from ..body import SIGHT_CLEARANCE_M
from ..feedback import Feedback
from ..people.journeys import ANY_EXIT, LEAVE
from ..routes.router import Router
from .study import Study

TOGETHER_M = 15.0


class RouteChoice:
    """It keeps the destinations that are left to each person."""

    def __init__(self, study: Study, router: Router) -> None:
        self._study = study
        self._router = router
        self.sets = list(study.journeys.sets)
        self._exits = study.journeys.choice.copy()  # by person: one of the sets, as are the next two
        self._last_resort = np.full(len(self._exits), ANY_EXIT)
        self.choice = self._exits.copy()  # where they are bound now
        self._stage = study.journeys.first_stage.copy()
        self._choose(np.flatnonzero(study.journeys.has_stops))

    def has_stop_ahead(self, people: Array) -> Array:
        return np.asarray(self._study.journeys.stages[self._stage[people]] != LEAVE)

    def is_bound(self, people: Array) -> Array:
        """Whether they walk past other exits."""
        return np.asarray(self._study.journeys.is_bound[people] | self.has_stop_ahead(people))

    def go_on(self, people: Array) -> None:
        """They are done with their stop."""
        self._stage[people] += 1
        self._choose(people)

    def rule_out(self, people: Array, destination: int) -> None:
        """This exit has no room for them."""
        for choice in (self._exits, self._last_resort):
            for before, rows in rows_by_key(choice[people]).items():
                left = tuple(number for number in self.sets[before] if number != destination)
                if left not in self.sets:
                    self.sets.append(left)
                choice[people[rows]] = self.sets.index(left)
        self._choose(people)

    def goals(self, people: Array, atlas_xy: Array, feedback: Feedback, may_give_up: bool) -> Array:
        """A waypoint for each, or -1 for one with no way out.

        With `may_give_up`, a stop that cannot be reached is left out, and any exit is better than none.
        """
        router = self._router
        goal = router.goals(atlas_xy, self.sets, self.choice[people], feedback=feedback)
        while may_give_up and len(rows := np.flatnonzero((goal < 0) & self.has_stop_ahead(people))):
            self.go_on(people[rows])
            goal[rows] = router.goals(atlas_xy[:, rows], self.sets, self.choice[people[rows]])
        takes_any = (may_give_up | self._study.journeys.is_dealt[people]) & ~self.has_stop_ahead(people)
        rows = np.flatnonzero((goal < 0) & takes_any & (self.choice[people] != self._last_resort[people]))
        goal[rows] = router.goals(atlas_xy[:, rows], self.sets, self._last_resort[people[rows]])
        group = self._study.crowd.group[people]
        if self._study.journeys.has_stops.any():  # those who are a stop ahead of the rest walk by themselves
            stage = self._stage[people]
            group = np.where(
                group < 0, group, np.unique(group * (stage.max(initial=0) + 1) + stage, return_inverse=True)[1]
            )
        rows = np.flatnonzero((group >= 0) & (goal >= 0))
        goal[rows] = _with_their_group(router, group[rows], atlas_xy[:, rows], goal[rows])
        return goal

    def have_lost_route(
        self, people: Array, atlas_xy: Array, goal: Array, looks: Array | bool, range_m: float, feedback: Feedback
    ) -> Array:
        """Who knows that their route no longer holds. Nobody knows that it has closed more than `range_m` ahead.

        Those whom `looks` marks also look for a barrier on the way to their goal.
        """
        if not len(people):
            return np.zeros(0, bool)
        router, waypoints = self._router, self._router.waypoints
        closed_in_m = waypoints.closed_in_m[goal]
        knows = (closed_in_m <= range_m) | np.isinf(closed_in_m) | (waypoints.open_from_s[goal] > 0)
        # Most of those in doubt find that their route is still the best.
        doubted = np.flatnonzero(np.bincount(self.choice[people[knows & waypoints.is_outdated[goal]]]))
        router.confirm([self.sets[choice] for choice in doubted], feedback)
        is_lost = knows & waypoints.is_outdated[goal]
        rows = np.flatnonzero(looks & ~is_lost)
        if len(rows):
            goal_xy = waypoints.atlas_xy[:, goal[rows]]
            is_lost[rows] = ~router.conditions.sight.is_unbarred(atlas_xy[:, rows], goal_xy, SIGHT_CLEARANCE_M)
        return np.asarray(is_lost)

    def _choose(self, people: Array) -> None:
        stop = self._study.journeys.stages[self._stage[people]]
        self.choice[people] = np.where(stop == LEAVE, self._exits[people], stop)


def _with_their_group(router: Router, group: Array, atlas_xy: Array, own_goal: Array) -> Array:
    """A group follows the member who is nearest to an exit. From one waypoint there is one path."""
    waypoints = router.waypoints
    order = np.lexsort((waypoints.route_m(own_goal, atlas_xy), waypoints.open_from_s[own_goal], group))
    starts = run_starts(group[order])
    lead = np.empty_like(own_goal)
    lead[order] = np.repeat(own_goal[order[starts]], np.diff(starts, append=len(order)))
    lead_xy = waypoints.atlas_xy[:, lead]
    joins = norm(lead_xy - atlas_xy) < TOGETHER_M
    joins[joins] = router.conditions.sight.is_clear(atlas_xy[:, joins], lead_xy[:, joins], SIGHT_CLEARANCE_M)
    goal = np.where(joins, lead, own_goal)

    # Members who start apart from the rest find their own way to its exit, if there is one.
    apart = np.flatnonzero(waypoints.destination[goal] != waypoints.destination[lead])
    wanted, choice = np.unique(waypoints.destination[lead[apart]], return_inverse=True)
    other = router.goals(atlas_xy[:, apart], [(exit,) for exit in wanted.tolist()], choice)
    follows = (other >= 0) & (waypoints.open_from_s[other] <= waypoints.open_from_s[goal[apart]])
    goal[apart[follows]] = other[follows]
    return goal
