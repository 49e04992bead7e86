"""Walls that stand for a while: the outline of what is closed, or the front of a hazard."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ..arrays import Array, from_segment, least_by, norm
from ..city.transects import Transects
from ..city.walkable import Walkable
from ..city.walls import Walls
from ..region import Sieve
from ..shapes import Shape, segments, straight_lines

PIECE_M = 3.0
SIEVE_M = 12.0  # most lines are short enough to be cleared by a sieve with cells of this size
STEP_BACK_M = 0.5  # that one may take in a one-way street


class Barrier:
    """In the atlas. Whoever is on its `ground` may walk off it, but nobody may step onto it."""

    def __init__(self, walkable: Walkable, start: Array, end: Array, ground: Shape | None) -> None:
        self._walkable = walkable
        self.walls, self.ground = Walls(start, end), ground
        self.middles = (start + end) / 2
        shapely.prepare(ground)

    @classmethod
    def along(cls, walkable: Walkable, lines: Array, ground: Shape | None = None) -> Barrier:
        start, end, _ = segments(shapely.segmentize(lines, PIECE_M))
        is_on_scene = shapely.intersects(walkable.area, straight_lines(start, end))
        return cls(walkable, start[:, is_on_scene], end[:, is_on_scene], ground)

    @classmethod
    def joined(cls, walkable: Walkable, parts: Sequence[Barrier]) -> Barrier:
        """Of barriers whose grounds lie apart."""
        start, end = np.concatenate([np.empty((2, 2, 0)), *([it.walls.start, it.walls.end] for it in parts)], axis=-1)
        return cls(
            walkable,
            start,
            end,
            shapely.multipolygons(shapely.get_parts([shapely.MultiPolygon(), *(it.ground for it in parts)])),
        )

    def holds(self, atlas_xy: Array) -> Array:
        return np.asarray(shapely.intersects_xy(self.ground, *atlas_xy))

    def is_clear(self, start: Array, end: Array, clearance_m: float) -> Array:
        """Whether each line may be walked from its start."""
        is_clear, reach_m = np.ones(start.shape[1], bool), (norm(end - start) + PIECE_M) / 2 + clearance_m
        rows = np.flatnonzero(self._sieve.may_hold((start + end) / (2 * SIEVE_M)) | (reach_m > SIEVE_M))
        if not len(rows):
            return is_clear
        room_m = self.walls.room_beside(start[:, rows], end[:, rows], clearance_m).min(axis=0)
        rows, room_m = rows[room_m < clearance_m], room_m[room_m < clearance_m]
        is_clear[rows] = False
        # It may have come down right beside someone, who must still be able to walk away.
        if len(beside := rows[room_m > 0]):
            both_m = self._distances_m(np.hstack([start[:, beside], end[:, beside]]), 2 * clearance_m)
            start_m, end_m = both_m.reshape(2, -1)
            is_clear[beside] = (room_m[room_m > 0] > 0.9 * start_m) & (end_m >= clearance_m)
        if len(rows) and len(rows := rows[self.holds(start[:, rows])]):
            on_ground = shapely.intersection(straight_lines(start[:, rows], end[:, rows]), self.ground)
            is_clear[rows] = shapely.get_num_geometries(on_ground) <= 1
        return is_clear

    def barred_edges(self, xy: Array, edges: Array, longest_m: float, clearance_m: float) -> Array:
        """The rows of those edges (2, n) of a graph that may not be walked, each from its first vertex."""
        sheet, reach_m = self._walkable.sheet_of(xy), longest_m + PIECE_M
        is_near, is_on_it = Sieve(self.middles / reach_m).may_hold(xy / reach_m), self.holds(xy)
        is_out_of_reach, near = is_on_it.copy(), np.flatnonzero(is_near)
        is_out_of_reach[near[self._distances_m(xy[:, near], 2 * clearance_m) <= clearance_m]] = True
        is_barred = is_out_of_reach[edges[1]] & ~is_on_it[edges[0]]
        rows = np.flatnonzero(is_near[edges[0]] & ~is_barred)
        rows = rows[np.equal(*sheet[edges[:, rows]])]
        is_barred[rows] = ~self.is_clear(xy[:, edges[0, rows]], xy[:, edges[1, rows]], clearance_m)
        return np.flatnonzero(is_barred)

    @cached_property
    def _sieve(self) -> Sieve:
        return Sieve(self.middles / SIEVE_M)

    def _distances_m(self, xy: Array, most_m: float) -> Array:
        walls = self.walls
        row, wall = walls.tree.query(straight_lines(xy - most_m, xy + most_m))
        offset = from_segment(xy[:, row] - walls.start[:, wall], walls.end[:, wall] - walls.start[:, wall])
        return least_by(row, norm(offset), xy.shape[1], most_m)


def squares_that_differ(one: Sequence[Barrier], other: Sequence[Barrier], margin_m: float) -> tuple[Array, float]:
    """Squares round the walls that only one side has: their middles, and how far from those they reach."""
    (x, y), (other_x, other_y) = (np.hstack([np.empty((2, 0)), *(it.middles for it in side)]) for side in (one, other))
    differ = np.setxor1d(x + 1j * y, other_x + 1j * other_y)
    squares = 2 * PIECE_M * np.unique((differ / (2 * PIECE_M)).round())
    return np.array([squares.real, squares.imag]), margin_m + 2 * PIECE_M


@dataclass(frozen=True)
class Sight:
    """The scene's walls and the barriers and one-way streets that now stand."""

    walls: Walls
    barriers: tuple[Barrier, ...] = ()
    one_ways: Transects | None = None  # which may be crossed only towards their left

    def is_clear(self, start: Array, end: Array, clearance_m: float) -> Array:
        return np.asarray(self.walls.is_clear(start, end, clearance_m) & self.is_unbarred(start, end, clearance_m))

    def is_unbarred(self, start: Array, end: Array, clearance_m: float) -> Array:
        is_clear = np.ones(start.shape[1], bool)
        for barrier in self.barriers:
            is_clear &= barrier.is_clear(start, end, clearance_m)
        if self.one_ways:
            leg, transect, sign = self.one_ways.crossed_by(start, end)
            is_clear[leg[(sign < 0) & (self.one_ways.distances_m(transect, start[:, leg]) > STEP_BACK_M)]] = False
        return is_clear
