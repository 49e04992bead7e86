"""Barriers as walls that walkers meet, like those of the scene."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, dot, norm, ragged_range
from ..body import RADIUS_M
from ..city.walkable import Walkable
from ..events.barriers import Barrier
from .segment_grid import NearSegments, SegmentGrid
from .walkers import Walkers

ON_THE_LINE_M = 1e-3  # someone this near is on neither side
OPPOSITE_COS = -0.8


class BarrierWalls:
    def __init__(self, walkable: Walkable, reach_m: float) -> None:
        self._walkable, self._reach_m = walkable, reach_m
        self._grids: dict[Barrier, SegmentGrid] = {}

    def added_to(
        self, walls: NearSegments, barriers: tuple[Barrier, ...], walkers: Walkers, reach_m: Array
    ) -> NearSegments:
        """Someone who is on closed ground meets no wall on the way off it."""
        walkable, parts = self._walkable, [walls]
        self._grids = {
            one: self._grids.get(one) or SegmentGrid(walkable, one.walls.start, one.walls.end, self._reach_m)
            for one in barriers
        }
        for barrier, grid in self._grids.items():
            near = grid.near(walkers.xy, walkers.sheet, reach_m)
            is_free = barrier.holds(walkable.atlas_xy(walkers.xy[:, near.walker], walkers.sheet[near.walker]))
            if barrier.ground is None:
                is_free = _is_wedged(near, walls, walkers.xy)
            parts.append(near.take(np.flatnonzero(~is_free & (norm(near.offsets(walkers.xy)) > ON_THE_LINE_M))))
        both = NearSegments(*(np.concatenate(each, axis=-1) for each in zip(*(vars(part).values() for part in parts))))
        return both.take(np.argsort(both.walker, kind="stable"))


def _is_wedged(front: NearSegments, walls: NearSegments, xy: Array) -> Array:
    """Where a hazard has left someone less than a body's width beside a wall. They edge along that wall."""
    first = np.searchsorted(walls.walker, front.walker)
    pair, rank = ragged_range(np.searchsorted(walls.walker, front.walker, "right") - first)
    to_front, to_wall = front.take(pair).offsets(xy), walls.take(first[pair] + rank).offsets(xy)
    is_between = dot(to_front, to_wall) < OPPOSITE_COS * norm(to_front) * norm(to_wall)
    return np.isin(front.walker, front.walker[pair[is_between & (norm(to_front) + norm(to_wall) < 2 * RADIUS_M)]])
