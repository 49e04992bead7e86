"""Straight pieces of wall, and how much room they leave beside a line."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, clamped, cross, dot, gathered, least_by, norm, slices, where_true
from ..shapes import Shape, rings, segments, straight_lines

LONGEST_WALL_M = 12.0  # long slanted walls would have large bounding boxes
LINES_AT_ONCE = 16_384


class Walls:
    def __init__(self, start: Array, end: Array) -> None:
        self.start, self.end, self.tree = start, end, shapely.STRtree(straight_lines(start, end))

        self._ends = np.stack([start, end], axis=1)

    @classmethod
    def around(cls, area: Shape) -> Walls:
        """Each runs with the walkable side on its right."""
        return cls(*segments(shapely.segmentize(rings(shapely.normalize(area)), LONGEST_WALL_M))[:2])

    def room_beside(self, start: Array, end: Array, most_m: float) -> Array:
        """How far each line can shift left and right (2, n) before it meets a wall; 0 if it crosses one."""
        room_m = np.empty((2, start.shape[1]))
        for some in slices(start.shape[1], LINES_AT_ONCE):
            line, low_m, high_m = self._beside(start[:, some], end[:, some], most_m)
            sides_m = np.where([high_m >= 0, low_m <= 0], np.maximum([low_m, -high_m], 0), most_m)
            room_m[:, some] = [least_by(line, side_m, some.stop - some.start, most_m) for side_m in sides_m]
        return room_m

    def is_clear(self, start: Array, end: Array, clearance_m: float) -> Array:
        is_clear = np.ones(start.shape[1], bool)
        for some in slices(start.shape[1], LINES_AT_ONCE):
            line, low_m, high_m = self._beside(start[:, some], end[:, some], clearance_m)
            is_clear[some][line[(low_m < clearance_m) & (high_m > -clearance_m)]] = False
        return is_clear

    def _beside(self, start: Array, end: Array, most_m: float) -> tuple[Array, Array, Array]:
        """For each wall that runs beside a line: the line, and the least and most that the wall lies to its left."""
        span = end - start
        length_m = norm(span)
        span[0] += length_m == 0
        direction = span / norm(span)
        margin_m = most_m * np.abs(direction[::-1])
        line, wall = self.tree.query(
            straight_lines(np.minimum(start, end) - margin_m, np.maximum(start, end) + margin_m)
        )

        # Each wall in its line's frame, cut to the stretch that lies beside the line.
        direction, length_m = gathered(direction, line), length_m[line]
        ends = gathered(self._ends, wall) - gathered(start, line)[:, None]
        along_m, aside_m = dot(direction, ends), cross(direction, ends)
        beside = where_true((np.maximum(*along_m) >= 0) & (np.minimum(*along_m) <= length_m))
        run_m = along_m[1] - along_m[0]
        aside_m += (aside_m[1] - aside_m[0]) / (run_m + (run_m == 0)) * (clamped(along_m, 0, length_m) - along_m)
        return line[beside], np.minimum(*aside_m)[beside], np.maximum(*aside_m)[beside]
