"""Straight pieces of wall, and how much room they leave beside a line."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, clamped, cross, dot, least_by, norm, slices
from ..shapes import Shape, rings, segments, straight_lines

LONGEST_WALL_M = 12.0  # long slanted walls would have large bounding boxes
LINES_AT_ONCE = 16_384


class Walls:
    def __init__(self, start: Array, end: Array) -> None:
        self.start, self.end, self.tree = start, end, shapely.STRtree(straight_lines(start, end))

    @classmethod
    def around(cls, area: Shape) -> Walls:
        """Each runs with the walkable side on its right."""
        return cls(*segments(shapely.segmentize(rings(shapely.normalize(area)), LONGEST_WALL_M))[:2])

    def room_beside(self, start: Array, end: Array, most_m: float) -> Array:
        """How far each line can shift left and right (2, n) before it meets a wall; 0 if it crosses one."""
        room_m = np.empty((2, start.shape[1]))
        for some in slices(start.shape[1], LINES_AT_ONCE):
            room_m[:, some] = self._room_beside(start[:, some], end[:, some], most_m)
        return room_m

    def is_clear(self, start: Array, end: Array, clearance_m: float) -> Array:
        return np.asarray(self.room_beside(start, end, clearance_m).min(axis=0) >= clearance_m)

    def _room_beside(self, start: Array, end: Array, most_m: float) -> list[Array]:
        length_m = norm(end - start)
        direction = np.where(length_m > 0, (end - start) / np.maximum(length_m, 1e-12), [[1], [0]])
        margin_m = most_m * np.abs(direction[::-1])
        boxes = straight_lines(np.minimum(start, end) - margin_m, np.maximum(start, end) + margin_m)
        line, wall = self.tree.query(boxes)

        # Each wall in its line's frame, cut to the stretch that lies beside the line.
        direction, origin, length_m = direction.take(line, 1), start.take(line, 1), length_m[line]
        ends = np.stack([self.start.take(wall, 1) - origin, self.end.take(wall, 1) - origin], axis=1)
        along_m, aside_m = dot(direction, ends), cross(direction, ends)
        is_beside = (np.maximum(*along_m) >= 0) & (np.minimum(*along_m) <= length_m)
        run_m = along_m[1] - along_m[0]
        slope = (aside_m[1] - aside_m[0]) / np.where(run_m == 0, 1, run_m)
        aside_m += slope * (clamped(along_m, 0, length_m) - along_m)

        low_m, high_m = np.minimum(*aside_m), np.maximum(*aside_m)
        left_m = np.where(is_beside & (high_m >= 0), np.maximum(low_m, 0), most_m)
        right_m = np.where(is_beside & (low_m <= 0), np.maximum(-high_m, 0), most_m)
        return [least_by(line, side_m, start.shape[1], most_m) for side_m in (left_m, right_m)]
