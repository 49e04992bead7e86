"""A crowd that will stand for a while is slow to get through, so walkers go round it where that is quicker."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array, along_paths, onward_within, rows_by_key, samples_along
from ..motion.walkers import Walkers
from ..people.groups import highest_in_group
from ..region import Sieve
from ..routes.graph import STANDARD_SPEED_MPS
from ..routes.router import Router, Waits
from .roster import Roster
from .route_choice import RouteChoice
from .states import State
from .study import Study

LASTING_S = 60.0  # a crowd that will set off sooner is no reason to go round
LOOK_INTERVAL_S = 10.0
CHANGED_SHARE = 0.1  # of those who stand, before they are looked at afresh
NEAREST, LATTICE_FACTOR = 4, 2 / 3**0.5  # so few that a wall beside them does not thin the count
AVERAGED = 12  # people; a chance huddle in a loose crowd is no reason for a detour
LEAST_DENSITY = 1.0
DELAY_S_PER_M = 1.0  # at 1 person/m², as the models give; it rises with the cube of the density
HIGHEST_DENSITY = 4.0
BRUSHING_M, SAMPLE_M = 0.8, 1.5
LEAST_GAIN_S = 15.0
FARTHEST_DETOUR_M = 400.0
MOST_SEARCHES = 8  # at one look; there is one for each set of destinations


class StandingCrowds:
    def __init__(self, study: Study, roster: Roster, router: Router, choice: RouteChoice) -> None:
        self._study, self._roster, self._router, self._choice = study, roster, router, choice
        self._people = np.empty(0, int)
        self._tree, self._s_per_m = cKDTree(np.empty((0, 2))), np.zeros(1)
        self._edge, self._edge_s = np.empty(0, int), np.empty(0)
        self._rethinks_s = np.zeros(len(study.crowd))
        self._due_s = 0.0

    def ways_round(self, walkers: Walkers, may_think: Array, t_s: float) -> tuple[Array, Array]:
        """The rows of those who learn of such a crowd ahead and have a quicker way; and their new goals."""
        nobody, waypoints, settings = np.empty(0, int), self._router.waypoints, self._study.settings
        if t_s < self._due_s or not settings.has_bodies:
            return nobody, nobody
        self._due_s = t_s + LOOK_INTERVAL_S
        self._look(t_s)
        may_think = may_think & (self._rethinks_s[walkers.person] <= t_s)
        rows = np.flatnonzero(may_think & ~waypoints.is_outdated[walkers.goal])
        if not len(self._edge) or not len(rows):
            return nobody, nobody
        xy = self._study.site.walkable.atlas_xy(walkers.xy[:, rows], walkers.sheet[rows])
        person, old_goal, group = walkers.person[rows], walkers.goal[rows], self._study.crowd.group
        delay_s, ahead_m = self._on_routes(old_goal, xy)
        thinks = highest_in_group((delay_s > LEAST_GAIN_S) & (ahead_m < settings.news_range_m), group[person])
        goal, waits = old_goal.copy(), Waits(self._edge, self._edge_s, self._on_lines_s)
        by_choice = rows_by_key(self._choice.choice[person[thinks]]).items()
        for choice, some in sorted(by_choice, key=lambda item: -len(item[1]))[:MOST_SEARCHES]:
            some = np.flatnonzero(thinks)[some]
            self._rethinks_s[person[some]] = t_s + LASTING_S
            within_m = min(STANDARD_SPEED_MPS * delay_s[some].max() + settings.news_range_m, FARTHEST_DETOUR_M)
            found = self._router.goals_round_queues(xy[:, some], self._choice.sets[choice], waits, within_m)
            goal[some[found >= 0]] = found[found >= 0]
        longer_s = (waypoints.route_m(goal, xy) - waypoints.route_m(old_goal, xy)) / STANDARD_SPEED_MPS
        gains = delay_s - self.delays_s(goal, xy) - longer_s > LEAST_GAIN_S
        gains &= waypoints.open_from_s[goal] <= waypoints.open_from_s[old_goal]
        changes = ~highest_in_group(~gains, group[person])
        return rows[changes], goal[changes]

    def delays_s(self, goal: Array, atlas_xy: Array) -> Array | float:
        """The time that each would lose on their route."""
        return self._on_routes(goal, atlas_xy)[0] if len(self._edge) else 0.0

    def added_to(self, waits: Waits) -> Waits:
        if not len(self._edge):
            return waits
        return Waits(
            np.append(waits.edge, self._edge),
            np.append(waits.edge_s, self._edge_s),
            lambda start, end: waits.on_lines_s(start, end) + self._on_lines_s(start, end),
        )

    def _look(self, t_s: float) -> None:
        graph, bystanders = self._router.graph, self._roster.bystanders
        people = bystanders.people
        people = people[
            (self._roster.state[people] != State.WAITING) | (self._study.crowd.ready_s[people] > t_s + LASTING_S)
        ]
        if len(np.setxor1d(people, self._people, assume_unique=True)) <= CHANGED_SHARE * len(people):
            return
        self._people, xy = people, bystanders.atlas_xy(people)
        density = _densities(xy)
        xy, density = xy[:, density > LEAST_DENSITY], density[density > LEAST_DENSITY]
        self._tree = cKDTree(xy.T)
        self._s_per_m = np.append(DELAY_S_PER_M * np.minimum(density, HIGHEST_DENSITY) ** 3, 0)
        edge = graph.edges_into(np.flatnonzero(Sieve(xy / graph.reach_m).may_hold(graph.xy / graph.reach_m)))[1]
        start, end = (graph.xy.take(ends, 1) for ends in graph.edges[:, edge])
        edge_s = self._on_lines_s(start, np.where(np.equal(*map(graph.walkable.sheet_of, (start, end))), end, start))
        self._edge, self._edge_s = edge[edge_s > 0], edge_s[edge_s > 0]

    def _on_lines_s(self, start: Array, end: Array) -> Array:
        line, xy, piece_m = samples_along(start, end, SAMPLE_M)
        s_per_m = self._s_per_m[self._tree.query(xy.T, distance_upper_bound=BRUSHING_M)[1]]
        return np.asarray(np.bincount(line, s_per_m, len(piece_m)) * piece_m)

    def _on_routes(self, goal: Array, atlas_xy: Array) -> tuple[Array, Array]:
        """The time lost on each route, and how far ahead that begins."""
        waypoints = self._router.waypoints
        rows = np.flatnonzero(waypoints.on_paths_from(goal))
        onward, at = onward_within(waypoints.onward, rows), np.searchsorted(rows, goal)
        place = np.minimum(np.searchsorted(self._edge, waypoints.edge[rows]), len(self._edge) - 1)
        lost_s = self._edge_s[place] * (self._edge[place] == waypoints.edge[rows])
        first_m = along_paths(onward, np.where(lost_s > 0, waypoints.remaining_m[rows], -np.inf), np.maximum)
        to_goal_s = self._on_lines_s(atlas_xy, waypoints.atlas_xy[:, goal])
        ahead_m = np.where(to_goal_s > 0, 0, waypoints.route_m(goal, atlas_xy) - first_m[at])
        return to_goal_s + along_paths(onward, lost_s, np.add)[at], ahead_m


def _densities(xy: Array) -> Array:
    """Persons/m² round each of these people."""
    distance_m, nearest = cKDTree(xy.T).query(xy.T, AVERAGED)
    area_m2 = np.append(distance_m[:, NEAREST] ** 2 / LATTICE_FACTOR, np.inf)
    return np.asarray(1 / area_m2[nearest].mean(axis=1))
