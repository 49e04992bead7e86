"""Step 4.4, first half: moves each walker's goal along their route, and gives the heading towards it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, clamped, cross, distinct_rows, dot, gathered, left_of, norm, unit, where_true
from ..body import SIGHT_CLEARANCE_M
from .router import Router

LOOK_AHEAD_M = 0.35  # a portal this near counts as passed
ASTRAY_M = 1.0  # whoever misses a portal by more than this has lost the path
GRAZE_M = 0.1
GENTLE_TURN_COS = 0.85
MOST_PORTALS_AT_ONCE = 3
DRIFT = 0.25  # metres sideways for each metre walked, to spread over the width
LONE_OFFSET_KEPT = 0.5
ROOM_TO_SWING = 0.5  # crowding
OVERSHOOT_M = 1.7
BRAKING_M, BRAKING_S = 1.7, 1.0  # from how far before a turn, and how gently
OVERRUN_M = 0.3  # past a right angle
ARRIVAL_S = 0.5
ARRIVAL_MPS = 0.3
ONTO_LANDING_M = 0.03
MERGED_AFTER_M, MERGED_APART_M = 12.0, 10.0  # those who walk against each other are then 20 m apart


@dataclass
class Course:
    """Where each walker is bound. Steering changes these arrays in place."""

    xy: Array  # (2, n), local
    sheet: Array
    goal: Array  # a waypoint
    leg_start: Array  # (2, n), local: the waypoint before the goal, or the place where the route was taken
    heading: Array  # (2, n), of unit length
    is_direct: Array  # making for the vertex itself, until the next one is in sight
    is_bound: Array  # to the destination of their goal: by order, or with their group
    landing: Array  # on which they are changing level, or have just done so; or -1
    pace_mps: Array  # a limit on the speed, for those who must not overshoot their goal

    @classmethod
    def towards(cls, xy: Array, sheet: Array, goal: Array, heading: Array, is_bound: Array) -> Course:
        return Course(
            xy,
            sheet,
            goal,
            xy.copy(),
            heading,
            np.zeros(len(goal), bool),
            is_bound,
            np.full(len(goal), -1),
            np.full(len(goal), np.inf, np.float32),
        )

    @classmethod
    def of_nobody(cls) -> Course:
        vectors, numbers = np.empty((2, 0), np.float32), np.empty(0, int)
        return cls.towards(vectors, numbers, numbers, vectors, np.empty(0, bool))


class Steering:
    def __init__(self, router: Router, on_new_path: Callable[[Array, Array], None]) -> None:
        """`on_new_path` must set the new goals of those rows who have lost their path and take another."""
        self.router = router
        self._on_new_path = on_new_path
        self._waypoints = router.waypoints
        self._walkable = router.graph.walkable
        self._stretch = 1  # of the present review

    def start(self, atlas_xy: Array, goal: Array, is_bound: Array) -> Course:
        xy = np.ascontiguousarray(self._walkable.local_xy(atlas_xy), np.float32)
        return Course.towards(xy, self._walkable.sheet_of(atlas_xy), goal, self._heading_to(xy, goal), is_bound)

    def steer(self, course: Course, crowding: Array, is_blocked: Array, stretch: int) -> None:
        """`crowding` runs from 0 (alone) to 1; `is_blocked` marks those whom a wall is holding up."""
        self._stretch = stretch
        self._resume(course, where_true(course.is_direct & ~self._waypoints.must_reach[course.goal]))
        is_lost = is_blocked.copy()
        rows = where_true(~course.is_direct)
        for _ in range(MOST_PORTALS_AT_ONCE):
            if len(rows) and len(rows := self._passing(course, rows, is_lost)):
                self._advance(course, rows, crowding[rows])
        astray = self._astray(course, where_true(is_lost))
        overshot = self._overshot(course, crowding)
        self._choose_anew(course, np.union1d(astray, overshot) if len(overshot) else astray, crowding)
        self._aim(course, crowding)
        course.pace_mps[overshot] = ARRIVAL_MPS / stretch

    def merge_soon(self, course: Course, rows: Array, others: Array) -> Array:
        """For pairs of rows: whether their paths lead to one place a little further on."""
        waypoints = self._waypoints
        both, which = distinct_rows(np.append(rows, others), len(course.goal))
        further, xy = waypoints.further_on(course.goal[both], self._atlas_xy(course, both), MERGED_AFTER_M)
        (own, other), (own_xy, other_xy) = further[which.reshape(2, -1)], np.split(gathered(xy, which), 2, axis=1)
        # Two paths that end near each other may still run against each other.
        merge = (norm(own_xy - other_xy) < MERGED_APART_M) & (
            (waypoints.destination[own] == waypoints.destination[other])
            | (waypoints.onward[own] != own) & (waypoints.onward[other] != other)
        )
        if len(rows := where_true(merge)):  # and so may two at a hairpin bend
            merge[rows] = self._walkable.walls.is_clear(own_xy[:, rows], other_xy[:, rows], SIGHT_CLEARANCE_M)
        return np.asarray(merge)

    def _overshot(self, course: Course, crowding: Array) -> Array:
        """With room to walk, one can pass a vertex between two reviews, never see the next, and swing to and fro."""
        rows = where_true(course.is_direct & (crowding < ROOM_TO_SWING))
        to_goal = gathered(self._waypoints.local_xy, course.goal[rows]) - gathered(course.xy, rows)
        is_behind = (dot(to_goal, gathered(course.heading, rows)) < 0) & (norm(to_goal) < OVERSHOOT_M * self._stretch)
        return rows[is_behind & ~self._waypoints.must_reach[course.goal[rows]]]

    def _passing(self, course: Course, rows: Array, is_lost: Array) -> Array:
        """Those of the rows who are through their portal."""
        waypoints, goal = self._waypoints, course.goal[rows]
        offset, forward = (
            gathered(course.xy, rows) - gathered(waypoints.local_xy, goal),
            gathered(waypoints.forward, goal),
        )
        ahead_m = dot(offset, forward)
        if not len(there := where_true(ahead_m > -LOOK_AHEAD_M * self._stretch)):
            return there
        rows, goal = rows[there], goal[there]
        aside_m = cross(gathered(forward, there), gathered(offset, there))
        miss_m = np.maximum(aside_m - waypoints.left_m[goal], -aside_m - waypoints.right_m[goal])
        is_lost[rows[miss_m > ASTRAY_M]] = True
        course.is_direct[rows[(self._waypoints.landing[goal] >= 0) & (ahead_m[there] > 0)]] = True
        passes = (miss_m <= ASTRAY_M) & ~self._waypoints.must_reach[goal]

        # At the tip of a wedge or a thin wall, one can be all but through and still on the wrong side.
        to_next = self._heading_to(gathered(course.xy, rows), self._waypoints.onward[goal])
        is_gentle = (dot(to_next, gathered(course.heading, rows)) > GENTLE_TURN_COS) & (miss_m < GRAZE_M)
        doubtful = where_true(passes & ~is_gentle)
        hidden = doubtful[~self._sees_next(course, rows[doubtful])]
        passes[hidden] = False
        course.is_direct[rows[hidden[ahead_m[there[hidden]] > 0]]] = True
        return rows[passes]

    def _advance(self, course: Course, rows: Array, crowding: Array) -> None:
        """On to the next portal. In a crowd, keep one's share of the width; alone, close in on the shortest path."""
        waypoints, goal, xy = self._waypoints, course.goal[rows], gathered(course.xy, rows)
        aside_m = cross(gathered(waypoints.forward, goal), xy - gathered(waypoints.local_xy, goal))
        left_m, right_m = waypoints.left_m[goal], waypoints.right_m[goal]
        share = clamped((aside_m + right_m + GRAZE_M) / (left_m + right_m + 2 * GRAZE_M), 0, 1)

        course.leg_start[:, rows] = gathered(waypoints.local_xy, goal)
        course.goal[rows] = goal = waypoints.onward[goal]
        to_vertex = gathered(waypoints.local_xy, goal) - xy
        left_m, right_m = waypoints.left_m[goal], waypoints.right_m[goal]
        kept_m = clamped(aside_m, -right_m, left_m)
        wanted_m = crowding * (share * (left_m + right_m) - right_m) + (1 - crowding) * LONE_OFFSET_KEPT * kept_m
        straight_m = clamped(self._crossing_m(-to_vertex, gathered(course.heading, rows), goal), -right_m, left_m)
        drift_m = DRIFT * norm(to_vertex)
        wanted_m = clamped(wanted_m, np.minimum(kept_m, straight_m) - drift_m, np.maximum(kept_m, straight_m) + drift_m)
        course.heading[:, rows] = unit(to_vertex + wanted_m * left_of(gathered(waypoints.forward, goal)))

    def _resume(self, course: Course, rows: Array) -> None:
        if len(rows := rows[self._sees_next(course, rows)]):
            course.leg_start[:, rows] = gathered(self._waypoints.local_xy, course.goal[rows])
            course.goal[rows] = self._waypoints.onward[course.goal[rows]]
            course.is_direct[rows] = False
            course.heading[:, rows] = self._heading_to(course.xy[:, rows], course.goal[rows])

    def _astray(self, course: Course, rows: Array) -> Array:
        """Make for the goal itself. Gives those who cannot see it: only they take another, or one could swing."""
        course.is_direct[rows] = True
        return rows[~self._sees(course, rows, course.goal[rows])]

    def _choose_anew(self, course: Course, rows: Array, crowding: Array) -> None:
        if not len(rows):
            return
        xy, old_goal, is_bound = self._atlas_xy(course, rows), course.goal[rows], course.is_bound[rows]
        goal = self.router.goals_on_same_field(xy, old_goal, is_bound)
        # From a crack one sees no waypoint, and would press on into it for good.
        wedged = where_true((goal < 0) & (crowding[rows] < ROOM_TO_SWING))
        if len(wedged):
            outside = self._walkable.nearest_standing_place(xy[:, wedged])
            goal[wedged] = self.router.goals_on_same_field(outside, old_goal[wedged], is_bound[wedged])
        changes = (goal >= 0) & (goal != old_goal)
        if changes.any():
            self._on_new_path(rows[changes], goal[changes])

    def _aim(self, course: Course, crowding: Array) -> None:
        """Keep each heading unless it misses the portal, so nobody fights back to a line that they were pushed off."""
        waypoints, goal = self._waypoints, course.goal
        offset = course.xy - gathered(waypoints.local_xy, goal)
        aside_m = clamped(
            self._crossing_m(offset, course.heading, goal), -waypoints.right_m[goal], waypoints.left_m[goal]
        )
        aside_m *= ~course.is_direct
        to_portal = aside_m * left_of(gathered(waypoints.forward, goal)) - offset
        to_go_m = norm(to_portal)
        course.heading[:] = to_portal / (to_go_m + 1e-12)
        arriving = where_true(course.is_direct & waypoints.must_reach[goal])
        course.pace_mps[:] = np.inf
        near = where_true((to_go_m < BRAKING_M * max(self._stretch / 2, 1)) & (crowding < 1))
        self._slow_for_turns(course, near, to_go_m, crowding)
        course.pace_mps[arriving] = (ARRIVAL_MPS + to_go_m[arriving] / ARRIVAL_S) / self._stretch
        if self._stretch > 1:  # or one would be over a landing between two reviews
            rows = near[waypoints.landing[goal[near]] >= 0]
            course.pace_mps[rows] = (to_go_m[rows] + ONTO_LANDING_M) / (ARRIVAL_S * self._stretch)

    def _slow_for_turns(self, course: Course, rows: Array, to_go_m: Array, crowding: Array) -> None:
        """Turning takes a review and some strides, by when a fast walker would be past a narrow opening."""
        waypoints, goal = self._waypoints, course.goal[rows]
        leg = gathered(waypoints.local_xy, waypoints.onward[goal]) - gathered(waypoints.local_xy, goal)
        leg_m = norm(leg)
        sharpness = np.maximum(1 - dot(leg, gathered(course.heading, rows)) / (leg_m + 1e-6), 0.01)
        # Past a gentle turn there may be a sharp one.
        pace_mps = (to_go_m[rows] + np.minimum(OVERRUN_M / sharpness, leg_m + OVERRUN_M)) / BRAKING_S
        pace_mps /= 1 - crowding[rows] ** 2  # a crowd sets its own pace
        course.pace_mps[rows] = np.where(waypoints.must_reach[goal], np.inf, pace_mps)

    def _crossing_m(self, offset: Array, heading: Array, goal: Array) -> Array:
        """How far left of the vertex a heading meets the portal's line; if it never does, where that is nearest."""
        forward = gathered(self._waypoints.forward, goal)
        closing = dot(heading, forward)
        to_go_m = np.maximum(-dot(offset, forward), 0) * (closing > 0) / np.maximum(closing, 0.05)
        return np.asarray(cross(forward, offset) + to_go_m * cross(forward, heading))

    def _heading_to(self, xy: Array, goal: Array) -> Array:
        return unit(gathered(self._waypoints.local_xy, goal) - xy)

    def _sees_next(self, course: Course, rows: Array) -> Array:
        return self._sees(course, rows, self._waypoints.onward[course.goal[rows]])

    def _sees(self, course: Course, rows: Array, vertex: Array) -> Array:
        if not len(rows):
            return np.zeros(0, bool)
        sight = self.router.conditions.sight
        return sight.is_clear(self._atlas_xy(course, rows), self._waypoints.atlas_xy.take(vertex, 1), SIGHT_CLEARANCE_M)

    def _atlas_xy(self, course: Course, rows: Array) -> Array:
        return self._walkable.atlas_xy(gathered(course.xy, rows), course.sheet[rows])
