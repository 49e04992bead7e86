"""Who is near whom. Lists are made at each review and serve for the steps until the next."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array, cross, gathered, norm, slices, where_true
from ..threads import Threads
from .contact import Pairs
from .segment_grid import NearSegments

NOWHERE_M = 1e3
LEAST_SEARCHED, MOST_SEARCHED = 1_500, 8_192  # walkers at once


@dataclass(frozen=True)
class Nearby:
    """The neighbours of a block of walkers, (k, n) and nearest first."""

    index: Array
    offset: Array  # (2, k, n), from the walker to the neighbour; far off for one who is not seen
    distance_m: Array
    is_seen: Array

    def of(self, column: Array) -> Array:
        """The neighbours' values in one of the walkers' columns."""
        return gathered(column, self.index)


@dataclass(frozen=True)
class Neighbours:
    index: Array  # (k, n); a vacant place holds the walker's own row
    distance_m: Array  # NOWHERE_M for a vacant place
    is_seen: Array  # there, and not behind a wall
    horizon_m: Array  # (n): whoever is not listed was at least this far off

    @property
    def crowding(self) -> Array:
        return np.asarray(self.is_seen.view(np.uint8).sum(axis=0, dtype=np.uint8) * np.float32(1 / len(self.index)))

    def hide_behind(self, walls: NearSegments, xy: Array) -> None:
        """Nobody sees a neighbour with one of their own near walls between them."""
        own_xy = gathered(xy, walls.walker)
        sight = gathered(xy, gathered(self.index, walls.walker))
        sight -= own_xy[:, None]
        start, span = walls.start - own_xy, walls.span
        depth = cross(start, span)
        place, pair = np.divmod(where_true((cross(sight, span) - depth) * depth > 0), len(depth))
        sight, start, span = sight[:, place, pair], gathered(start, pair), gathered(span, pair)
        is_between = cross(sight, start) * cross(sight, start + span) <= 0
        self.is_seen[place[is_between], walls.walker[pair[is_between]]] = False

    def nearby(self, xy: Array, some: slice | Array) -> Nearby:
        index, is_seen = np.ascontiguousarray(self.index[:, some]), np.ascontiguousarray(self.is_seen[:, some])
        offset = gathered(xy, index)
        offset -= xy[:, some][:, None]
        offset[0] += ~is_seen * np.float32(NOWHERE_M)
        return Nearby(index, offset, norm(offset), is_seen)

    def pairs(self, near: Nearby, some: slice, meeting_m: Array, walk_m: Array, touch_m: float, felt_m: float) -> Pairs:
        """A block's pairs within `meeting_m`. `walk_m` is the most that each walker covers in one step."""
        own, distance_m = np.arange(some.start, some.stop), self.distance_m[:, some]
        is_unlisted = (distance_m >= near.of(self.horizon_m)) & (near.of(self.index[-1]) != own)
        is_mine = (own < near.index) | is_unlisted  # else the other lists it
        listed = where_true(is_mine & (distance_m < meeting_m[some]))
        first, second = gathered(np.tile(own, len(distance_m)), listed), gathered(near.index.ravel(), listed)
        reach_m = np.maximum(touch_m + 2 * np.maximum(gathered(walk_m, first), gathered(walk_m, second)), felt_m)
        return Pairs(first, second, gathered(near.is_seen.ravel(), listed), reach_m**2)


def search_neighbours(atlas_xy: Array, count: int, range_m: float, threads: Threads) -> Callable[[], Neighbours]:
    """Begin to find the nearest on each one's own level, walls or not. Calling what this returns finishes that.

    Not even on a landing does anyone heed another level: a crowd standing over a tunnel's mouth would shut it.
    """
    total, lock = atlas_xy.shape[1], Lock()
    trees: list[cKDTree] = []
    index, distance_m = np.empty((count, total), np.intp), np.empty((count, total), np.float32)

    def search(some: slice) -> None:
        with lock:
            if not trees:
                trees.append(cKDTree(atlas_xy.T, balanced_tree=False, compact_nodes=False))
        found_m, found = trees[0].query(trees[0].data[some], range(2, count + 2), distance_upper_bound=range_m)
        np.minimum(found_m.T, NOWHERE_M, out=distance_m[:, some], casting="same_kind")
        own = np.arange(some.start, some.stop)
        np.subtract(
            found.T, (distance_m[:, some] == NOWHERE_M) * (total - own), out=index[:, some]
        )  # vacant is `total`

    def finish() -> Neighbours:
        searched()
        return Neighbours(index, distance_m, distance_m < NOWHERE_M, np.minimum(distance_m[-1], range_m))

    searched = threads.start(search, list(slices(total, min(max(total // 8, LEAST_SEARCHED), MOST_SEARCHED))))
    return finish
