"""Straight pieces of wall, and how much room they leave beside a line."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import (
    Array,
    clamped,
    cross,
    dot,
    gathered,
    least_by,
    left_of,
    norm,
    ragged_range,
    run_starts,
    slices,
    unit,
    where_true,
)
from ..shapes import Shape, rings, segments, straight_lines

LONGEST_WALL_M = 12.0  # long slanted walls would have large bounding boxes
LINES_AT_ONCE = 16_384
MANY_LINES = 1_000
BUNDLE_M = 5.0


class Walls:
    def __init__(self, start: Array, end: Array) -> None:
        self.start, self.end, self.tree = start, end, shapely.STRtree(straight_lines(start, end))

        self._ends = np.stack([start, end], axis=1)
        normal = left_of(unit(end - start))
        self._line_equation = np.vstack([normal, dot(normal, start)])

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
            order, count = np.argsort(line, kind="stable"), some.stop - some.start
            room_m[:, some] = [least_by(line[order], side_m[order], count, most_m) for side_m in sides_m]
        return room_m

    def is_clear(self, start: Array, end: Array, clearance_m: float) -> Array:
        is_clear = np.ones(start.shape[1], bool)
        for some in slices(start.shape[1], LINES_AT_ONCE):
            line, low_m, high_m = self._beside(start[:, some], end[:, some], clearance_m)
            is_clear[some][line[(low_m < clearance_m) & (high_m > -clearance_m)]] = False
        return is_clear

    def _beside(self, start: Array, end: Array, most_m: float) -> tuple[Array, Array, Array]:
        """For each wall that runs beside a line: the line, and the least and most that the wall lies to its left."""
        start, end = np.ascontiguousarray(start), np.ascontiguousarray(end)
        span = end - start
        length_m = norm(span)
        span[0] += length_m == 0
        direction = span / norm(span)
        margin_m = most_m * np.abs(direction[::-1])
        low, high = np.minimum(start, end) - margin_m, np.maximum(start, end) + margin_m
        if len(length_m) > MANY_LINES and most_m < 1 and length_m.max() < 2 * LONGEST_WALL_M:
            line, wall = self._near_many(start, end, low, high, most_m)
        else:
            line, wall = self.tree.query(straight_lines(low, high))

        # Each wall in its line's frame, cut to the stretch that lies beside the line.
        direction, length_m = gathered(direction, line), length_m[line]
        ends = gathered(self._ends, wall) - gathered(start, line)[:, None]
        along_m, aside_m = dot(direction, ends), cross(direction, ends)
        beside = where_true((np.maximum(*along_m) >= 0) & (np.minimum(*along_m) <= length_m))
        run_m = along_m[1] - along_m[0]
        aside_m += (aside_m[1] - aside_m[0]) / (run_m + (run_m == 0)) * (clamped(along_m, 0, length_m) - along_m)
        return line[beside], np.minimum(*aside_m)[beside], np.maximum(*aside_m)[beside]

    def _near_many(self, start: Array, end: Array, low: Array, high: Array, most_m: float) -> tuple[Array, Array]:
        """Pairs of a short line and a wall that may be near it. Lines in one square share a search of the tree."""
        square = ((start + end) / (2 * BUNDLE_M)).astype(int)
        key = (square[0] << 32) + square[1]
        order = np.argsort(key)
        first = run_starts(key[order])
        low, high = (
            ufunc.reduceat(gathered(xy, order), first, axis=1) for ufunc, xy in ((np.minimum, low), (np.maximum, high))
        )
        bundle, wall = self.tree.query(straight_lines(low, high))
        pair, rank = ragged_range(np.diff(first, append=len(order))[bundle])
        line, wall = order[first[bundle][pair] + rank], wall[pair]
        # Most lines keep well to one side of the wall's own line.
        equation = gathered(self._line_equation, wall)
        from_m, to_m = (dot(equation, gathered(xy, line)) - equation[2] for xy in (start, end))
        rows = where_true((np.minimum(from_m, to_m) <= most_m) & (np.maximum(from_m, to_m) >= -most_m))
        return line[rows], wall[rows]
