"""Barriers as walls that walkers meet, like those of the scene."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, dot, norm, ragged_range
from ..body import BODY_RADIUS_M, LEAST_WALL_DISTANCE_M, SIGHT_CLEARANCE_M
from ..city.walkable import Walkable
from ..events.barriers import Barrier
from ..routes.waypoints import Waypoints
from .segment_grid import NearSegments, SegmentGrid
from .walkers import Walkers

ON_THE_LINE_M = 1e-3  # someone this near is on neither side
OPPOSITE_COS = -0.8


class BarrierWalls:
    def __init__(self, walkable: Walkable, waypoints: Waypoints, reach_m: float) -> None:
        self._walkable, self._waypoints, self._reach_m = walkable, waypoints, reach_m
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
            gap_m = norm(near.offsets(walkers.xy))
            if barrier.ground is None:
                is_free = _is_wedged(near, walls, walkers.xy)
            else:
                is_astride = walkers.is_leaving[near.walker] & (gap_m < LEAST_WALL_DISTANCE_M)
                self._note_leavers(barrier, near.walker, walkers)
                walkers.is_leaving[near.walker[is_astride]] = True
                is_free = walkers.is_leaving[near.walker]
            is_on_line = np.isin(near.walker, near.walker[gap_m <= ON_THE_LINE_M])
            parts.append(near.take(np.flatnonzero(~is_free & ~is_on_line)))
        return NearSegments.joined(parts)

    def _note_leavers(self, closed: Barrier, at_edge: Array, walkers: Walkers) -> None:
        """One has left closed ground only when the goal is in reach without it: not in a dead end beside it."""
        rows = np.union1d(at_edge, np.flatnonzero(walkers.is_leaving))
        xy = self._walkable.atlas_xy(walkers.xy[:, rows], walkers.sheet[rows])
        is_leaving = closed.holds(xy)
        if len(off := np.flatnonzero(~is_leaving & walkers.is_leaving[rows] & ~walkers.is_waiting[rows])):
            goal_xy = self._waypoints.atlas_xy[:, walkers.goal[rows[off]]]
            is_leaving[off] = ~closed.is_clear(xy[:, off], goal_xy, SIGHT_CLEARANCE_M)
        walkers.is_leaving[rows] = is_leaving


def _is_wedged(front: NearSegments, walls: NearSegments, xy: Array) -> Array:
    """Where a hazard has left someone less than a body's width beside a wall. They edge along that wall."""
    first = np.searchsorted(walls.walker, front.walker)
    pair, rank = ragged_range(np.searchsorted(walls.walker, front.walker, "right") - first)
    to_front, to_wall = front.take(pair).offsets(xy), walls.take(first[pair] + rank).offsets(xy)
    is_between = dot(to_front, to_wall) < OPPOSITE_COS * norm(to_front) * norm(to_wall)
    return np.isin(front.walker, front.walker[pair[is_between & (norm(to_front) + norm(to_wall) < 2 * BODY_RADIUS_M)]])
