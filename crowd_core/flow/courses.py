"""Between the traffic, which knows positions along routes, and the walkers, who have a place and a goal."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Array, clamped, gathered, norm, unit, where_true
from ..city.walkable import Walkable
from ..motion.walkers import Walkers
from ..routes.waypoints import Waypoints
from .checkpoints import Checkpoints
from .traffic import Traffic

NO_ROUTE = -1
SLACK_M = 1e-6
PACE_RANGE = (0.1, 2.0)
STRIDE_DOUBLINGS = 4
WAYPOINTS_PER_STRIDER = 8  # with fewer walkers than that, making the strides costs more than it saves

AtCorners = Callable[[Array, Array, Array], None]  # people, and the local places and the sheets of their corners


class Courses:
    """Arrays are by person. A walker keeps to the line through their waypoints, and so never crosses a wall.

    Their place is reckoned from the start of their leg, so it is the same however often it is asked for.
    """

    def __init__(
        self,
        walkable: Walkable,
        waypoints: Waypoints,
        checkpoints: Checkpoints,
        traffic: Traffic,
        at_corners: Sequence[AtCorners],
    ) -> None:
        self._walkable = walkable
        self._waypoints = waypoints
        self._checkpoints = checkpoints
        self._traffic = traffic
        self._at_corners = at_corners
        count = len(traffic.ahead)
        self.people = np.empty(0, int)  # who are on a route, in rising order
        self.shown_m = np.zeros(count)  # the position at which the walker stands
        self._goal = np.full(count, NO_ROUTE, np.int32)  # as it was left here
        self._leg_xy = np.zeros((2, count), np.float32)
        self._leg_m = np.zeros(count)  # the position there
        self._walked_m = np.zeros(count)  # up to there; a sum of float32 lengths, so it is the same in any order

    def take_up_goals(self, walkers: Walkers, rows: Array, t_s: Array | float) -> None:
        """Tell the traffic which of these walkers have a new route. `t_s` is for each of them, or for all."""
        is_new = walkers.goal[rows] != self._goal[walkers.person[rows]]
        if not is_new.any():
            return
        rows, t_s = rows[is_new], np.broadcast_to(t_s, len(rows))[is_new]
        people, goal = walkers.person[rows], walkers.goal[rows]
        self._goal[people] = goal
        self.people = where_true(self._goal != NO_ROUTE)
        self._leg_xy[:, people], self._walked_m[people] = walkers.xy[:, rows], walkers.walked_m[rows]
        xy = self._walkable.atlas_xy(walkers.xy[:, rows], walkers.sheet[rows])
        checkpoint, at_m = self._checkpoints.first_on(self._waypoints, goal, xy)
        self.shown_m[people] = self._leg_m[people] = at_m
        self._traffic.set_on_route(people, checkpoint, at_m, t_s)

    def keep(self, is_kept: Array, t_s: float) -> None:
        """The others of `people` are on no route any more."""
        if len(gone := self.people[~is_kept]):
            self._traffic.take_off(gone, t_s)
            self._goal[gone] = NO_ROUTE
            self.people = self.people[is_kept]

    def renumber(self, walkers: Walkers) -> None:
        """Due when the waypoints have new rows, and nobody has a new route."""
        self._checkpoints.forget_paths()
        self._goal[walkers.person] = np.where(self._goal[walkers.person] == NO_ROUTE, NO_ROUTE, walkers.goal)

    def stop_at_barriers(self, walkers: Walkers) -> None:
        """Whatever someone knows, they get no further than where their path is closed now."""
        waypoints, goal = self._waypoints, walkers.goal
        self._traffic.bar(walkers.person, waypoints.remaining_m[goal] - waypoints.closed_in_m[goal])

    def move(self, walkers: Walkers, rows: Array, to_m: Array) -> None:
        """These walkers, on to these positions. Nobody goes back."""
        waypoints, people = self._waypoints, walkers.person[rows]
        moves = where_true((to_m < self.shown_m[people]) & (self._goal[people] != NO_ROUTE))
        rows, people, to_m = rows[moves], people[moves], to_m[moves]
        goal, leg_m, leg_xy = walkers.goal[rows], self._leg_m[people], gathered(self._leg_xy, people)
        walked_m = self._walked_m[people]
        turned = where_true(to_m < waypoints.remaining_m[goal] - SLACK_M)
        passed, on_path_m = self._last_corners(people[turned], goal[turned], to_m[turned])
        walked_m[turned] += on_path_m + norm(gathered(waypoints.local_xy, goal[turned]) - gathered(leg_xy, turned))
        leg_xy[:, turned], leg_m[turned] = gathered(waypoints.local_xy, passed), waypoints.remaining_m[passed]
        goal[turned] = waypoints.onward[passed]
        who = people[turned]
        walkers.goal[rows[turned]] = self._goal[who] = goal[turned]
        walkers.leg_start[:, rows[turned]] = self._leg_xy[:, who] = gathered(leg_xy, turned)
        walkers.sheet[rows[turned]] = self._walkable.sheet_of(gathered(waypoints.atlas_xy, goal[turned]))
        self._leg_m[who], self._walked_m[who] = leg_m[turned], walked_m[turned]

        leg = gathered(waypoints.local_xy, goal) - leg_xy
        effort_m, length_m = np.maximum(leg_m - waypoints.remaining_m[goal], SLACK_M), norm(leg)
        share = np.minimum((leg_m - to_m) / effort_m, 1)
        walkers.xy[:, rows] = leg_xy + share * leg
        walkers.walked_m[rows] = walked_m + share * length_m
        walkers.heading[:, rows] = unit(leg)
        walkers.free_speed_mps[rows] = walkers.flat_speed_mps[rows] * clamped(length_m / effort_m, *PACE_RANGE)
        self.shown_m[people] = to_m

    def _last_corners(self, people: Array, first: Array, to_m: Array) -> tuple[Array, Array]:
        """For those who pass one waypoint: the last that they pass before these positions, and the length between."""
        waypoints, passed, length_m = self._waypoints, first.copy(), np.zeros(len(first))
        xy, before_m = waypoints.local_xy, to_m + SLACK_M

        def go_on(onward: Array, lengths_m: Callable[[Array, Array], Array]) -> None:
            rows, at = np.arange(len(passed)), passed.copy()
            while len(rows):
                for note in self._at_corners:
                    note(people[rows], gathered(xy, at), self._walkable.sheet_of(gathered(waypoints.atlas_xy, at)))
                further = onward[at]
                goes = where_true((before_m[rows] < waypoints.remaining_m[further]) & (further != at))
                rows, at, further = rows[goes], at[goes], further[goes]
                length_m[rows] += lengths_m(at, further)
                passed[rows] = at = further

        def legs_m(start: Array, end: Array) -> Array:
            return norm(gathered(xy, end) - gathered(xy, start))

        if not self._at_corners and len(first) * WAYPOINTS_PER_STRIDER > waypoints.count:
            stride = waypoints.onward[: waypoints.count]
            stride_m = legs_m(np.arange(len(stride)), stride).astype(float)
            for _ in range(STRIDE_DOUBLINGS):
                stride, stride_m = stride[stride], stride_m + stride_m[stride]
            go_on(stride, lambda start, _: stride_m[start])
        go_on(waypoints.onward, legs_m)
        return passed, length_m
