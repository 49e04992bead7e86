"""Who is near whom. Lists are made at each review and serve for the steps until the next."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array, cross, norm
from ..city.walkable import Walkable
from .segment_grid import NearSegments
from .walkers import Walkers

NOWHERE_M = 1e3


@dataclass(frozen=True)
class Nearby:
    """The neighbours of a block of walkers at this step, (k, n) and nearest first at the last review."""

    index: Array
    offset: Array  # (2, k, n), from the walker to the neighbour
    distance_m: Array
    is_seen: Array

    def of(self, column: Array) -> Array:
        """The neighbours' values in one of the walkers' columns."""
        return column.take(self.index, -1, mode="wrap")  # "wrap" skips the bounds check

    def take(self, rows: Array) -> Nearby:
        return Nearby(*(column.take(rows, -1) for column in vars(self).values()))


@dataclass(frozen=True)
class Neighbours:
    index: Array  # (k, n); a vacant place holds the walker's own row
    vacancy_m: Array  # NOWHERE_M for a vacant place, else 0
    is_seen: Array  # there, and not behind a wall
    horizon_m: Array  # (n): whoever is not listed was at least this far off

    @property
    def crowding(self) -> Array:
        return np.asarray(self.is_seen.mean(axis=0, dtype=np.float32))

    def nearby(self, xy: Array, some: slice) -> Nearby:
        index = np.ascontiguousarray(self.index[:, some])
        offset = xy.take(index, 1, mode="wrap")
        offset -= xy[:, None, some]
        offset[0] += self.vacancy_m[:, some]
        return Nearby(index, offset, norm(offset), self.is_seen[:, some])


def find_neighbours(
    walkers: Walkers, walkable: Walkable, walls: NearSegments, count: int, range_m: float
) -> Neighbours:
    """The nearest on one's own level.

    Not even on a landing does anyone heed another level: a crowd standing over a tunnel's mouth would shut it.
    """
    xy, own = walkable.atlas_xy(walkers.xy, walkers.sheet).T, np.arange(len(walkers))
    tree = cKDTree(xy, balanced_tree=False, compact_nodes=False)
    distance_m, found = tree.query(xy, range(2, count + 2), distance_upper_bound=range_m)
    found = np.ascontiguousarray(found.T)
    is_there = found < len(own)
    index = np.where(is_there, found, own)
    is_seen = is_there & ~_behind_wall(walkers.xy, index, walls)
    horizon_m = np.minimum(distance_m[:, -1], range_m).astype(np.float32)
    return Neighbours(index, np.float32(NOWHERE_M) * ~is_there, is_seen, horizon_m)


def _behind_wall(xy: Array, index: Array, walls: NearSegments) -> Array:
    """Whether one of a walker's own near walls lies between them and each neighbour."""
    own_xy = xy.take(walls.walker, 1)
    sight = xy.take(index.take(walls.walker, 1), 1) - own_xy[:, None]
    start, span = walls.start - own_xy, walls.span
    depth = cross(start, span)
    is_beyond = (cross(sight, span) - depth) * depth > 0
    is_between = cross(sight, start) * cross(sight, start + span) <= 0
    place, pair = np.nonzero(is_beyond & is_between)
    is_behind = np.zeros(index.shape, bool)
    is_behind[place, walls.walker[pair]] = True
    return is_behind
