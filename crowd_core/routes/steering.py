"""Step 4.4, first half: each person's temporary goal, and the heading towards it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ..arrays import Array, cross, dot, left_of, norm, unit
from ..body import SIGHT_CLEARANCE_M
from .paths import Paths
from .portals import Portals

LOOK_AHEAD_M = 0.35  # a portal this near counts as passed
ASTRAY_M = 1.0  # whoever passes a portal by more than this has lost the path
MOST_PORTALS_AT_ONCE = 4
DRIFT = 0.25  # metres sideways for each metre walked, to spread over the width
LONE_OFFSET_KEPT = 0.5


@dataclass
class Course:
    """Where each walker is bound. Steering changes these arrays in place."""

    xy: Array  # (2, n), local
    sheet: Array
    goal: Array  # a vertex of the paths
    heading: Array  # (2, n), of unit length
    is_direct: Array  # making for the vertex itself, after losing the way


class Steering:
    def __init__(self, paths: Paths, portals: Portals) -> None:
        self.paths, self.portals = paths, portals
        # Exits and landings are not passed by walking past them: one has to get there.
        self._must_reach = (paths.landing >= 0) | (paths.onward == np.arange(len(paths.onward)))

    def first_heading(self, xy: Array, goal: Array) -> Array:
        return unit(self.portals.xy.take(goal, 1) - xy)

    def steer(self, course: Course, crowding: Array, is_blocked: Array) -> None:
        """`crowding` runs from 0 (alone) to 1; `is_blocked` marks those whom a wall is holding up."""
        self._resume(course, np.flatnonzero(course.is_direct))
        is_lost, rows = is_blocked.copy(), np.flatnonzero(~course.is_direct)
        for _ in range(MOST_PORTALS_AT_ONCE):
            if len(rows):
                rows = self._advance(course, rows, crowding, is_lost)
        self._find_way(course, np.flatnonzero(is_lost))
        self._aim(course)

    def change_levels(self, course: Course) -> None:
        """Whoever stands on the landing that they were bound for goes on along its other level."""
        paths = self.paths
        rows = np.flatnonzero(paths.landing[course.goal] >= 0)
        landing = paths.landing[course.goal[rows]]
        xy = paths.walkable.atlas_xy(course.xy[:, rows], course.sheet[rows])
        is_there = shapely.intersects_xy(paths.walkable.landings[landing], *xy)
        rows, landing = rows[is_there], landing[is_there]
        course.sheet[rows] = paths.walkable.landing_to[landing]
        course.goal[rows] = paths.onward[course.goal[rows]]

    def _advance(self, course: Course, rows: Array, crowding: Array, is_lost: Array) -> Array:
        """Give the next goal to those who have passed theirs, and return them."""
        portals, goal = self.portals, course.goal[rows]
        offset, forward = course.xy.take(rows, 1) - portals.xy.take(goal, 1), portals.forward.take(goal, 1)
        passed = np.flatnonzero((dot(offset, forward) > -LOOK_AHEAD_M) & ~self._must_reach[goal])
        rows, goal, aside_m = rows[passed], goal[passed], cross(forward[:, passed], offset[:, passed])
        left_m, right_m = portals.left_m[goal], portals.right_m[goal]
        through = (aside_m < left_m + ASTRAY_M) & (aside_m > -right_m - ASTRAY_M)
        is_lost[rows[~through]] = True
        rows, goal, aside_m, left_m, right_m = (values[through] for values in (rows, goal, aside_m, left_m, right_m))

        # In a crowd, keep one's share of the way's width. Alone, close in on the shortest path.
        share = np.clip((aside_m + right_m + 0.1) / (left_m + right_m + 0.2), 0, 1)
        course.goal[rows] = goal = self.paths.onward[goal]
        to_vertex = portals.xy[:, goal] - course.xy[:, rows]
        left_m, right_m = portals.left_m[goal], portals.right_m[goal]
        kept_m = np.clip(aside_m, -right_m, left_m)
        wanted_m = crowding[rows] * (share * (left_m + right_m) - right_m)
        wanted_m += (1 - crowding[rows]) * LONE_OFFSET_KEPT * kept_m
        straight_m = np.clip(self._crossing_m(-to_vertex, course.heading[:, rows], goal), -right_m, left_m)
        drift_m = DRIFT * norm(to_vertex)
        low_m, high_m = np.minimum(kept_m, straight_m) - drift_m, np.maximum(kept_m, straight_m) + drift_m
        course.heading[:, rows] = unit(to_vertex + np.clip(wanted_m, low_m, high_m) * left_of(portals.forward[:, goal]))
        return rows

    def _resume(self, course: Course, rows: Array) -> None:
        """Those who make for a vertex are back on the path once they see the next one."""
        paths = self.paths
        rows = rows[~self._must_reach[course.goal[rows]]]
        if len(rows):
            onward = paths.onward[course.goal[rows]]
            xy = paths.walkable.atlas_xy(course.xy[:, rows], course.sheet[rows])
            in_sight = paths.walkable.walls.is_clear(xy, paths.xy[:, onward], SIGHT_CLEARANCE_M)
            rows, onward = rows[in_sight], onward[in_sight]
            course.goal[rows], course.is_direct[rows] = onward, False
            course.heading[:, rows] = self.first_heading(course.xy[:, rows], onward)

    def _find_way(self, course: Course, rows: Array) -> None:
        vertex = self.paths.best_vertex(self.paths.walkable.atlas_xy(course.xy[:, rows], course.sheet[rows]))
        found = rows[vertex >= 0]
        course.goal[found], course.is_direct[found] = vertex[vertex >= 0], True

    def _aim(self, course: Course) -> None:
        """Keep each heading unless it misses the portal. So nobody fights back to a line that they were pushed off."""
        portals, goal = self.portals, course.goal
        offset = course.xy - portals.xy.take(goal, 1)
        aside_m = np.clip(self._crossing_m(offset, course.heading, goal), -portals.right_m[goal], portals.left_m[goal])
        aside_m *= ~course.is_direct
        course.heading[:] = unit(aside_m * left_of(portals.forward.take(goal, 1)) - offset)

    def _crossing_m(self, offset: Array, heading: Array, goal: Array) -> Array:
        """How far left of the vertex a heading meets the portal's line; for one that never does, where that is nearest."""
        forward = self.portals.forward.take(goal, 1)
        closing = dot(heading, forward)
        to_go_m = np.maximum(-dot(offset, forward), 0) * (closing > 0) / np.maximum(closing, 0.05)
        return np.asarray(cross(forward, offset) + to_go_m * cross(forward, heading))
