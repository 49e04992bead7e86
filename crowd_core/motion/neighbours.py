"""Who is near whom. Lists are made at each review and serve for the steps until the next."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from threading import Lock

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array, cross, gathered, norm, run_starts, slices, where_true
from ..threads import Threads
from .segment_grid import NearSegments

NOWHERE_M = 1e3
TIE_BREAK_M = 1e-6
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
    tree: cKDTree
    range_m: float
    is_mixed: Array  # by walker: their list holds people of another level, so it cannot be made longer

    @property
    def horizon_m(self) -> Array:
        """Whoever is not listed was at least this far off."""
        return np.asarray(np.minimum(self.distance_m[-1], self.range_m))

    @property
    def crowding(self) -> Array:
        return np.asarray(self.is_seen.view(np.uint8).sum(axis=0, dtype=np.uint8) * np.float32(1 / len(self.index)))

    @property
    def density(self) -> Array:
        """Persons/m², from the nearest six. It is exact for a hexagonal lattice."""
        return np.asarray(np.float32(6 * 2 / 3**0.5) / np.square(self.distance_m[:6]).sum(axis=0))

    def add(self, pairs: Array, distance_m: Array) -> None:
        """Put these pairs (2, n) on each other's lists, in place of whoever is further off."""
        if not len(distance_m):
            return
        count, rows = len(self.index), np.unique(pairs)
        own = np.append(np.tile(rows, count), pairs)
        other = np.append(self.index[:, rows], pairs[::-1])
        distance_m = np.append(self.distance_m[:, rows], [distance_m, distance_m])
        order = np.lexsort((distance_m, own))
        nearest = order[run_starts(own[order]) + np.arange(count)[:, None]]
        self.index[:, rows], self.distance_m[:, rows] = other[nearest], distance_m[nearest]
        self.is_seen[:, rows] = distance_m[nearest] < NOWHERE_M
        self.is_mixed[rows] = True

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

    def further(self, rows: Array, count: int, threads: Threads) -> Neighbours:
        """For some rows: the rest of a list of this length. They are not seen, but can be bumped into."""
        rest = _search(lambda: self.tree, rows, range(len(self.index), count), self.range_m, threads)()
        rest.is_seen[:] = False
        return rest


def search_neighbours(atlas_xy: Array, count: int, range_m: float, threads: Threads) -> Callable[[], Neighbours]:
    """Begin to find the nearest on each one's own level, walls or not. Calling what this returns finishes that."""
    # On a lattice, a short list and a longer one could put equally near people in different orders, and miss one.
    untied_xy = atlas_xy + _tie_breakers(atlas_xy.shape[1].bit_length())[:, : atlas_xy.shape[1]]
    built, lock = cache(lambda: cKDTree(untied_xy.T, 24, balanced_tree=False, compact_nodes=False)), Lock()

    def tree() -> cKDTree:
        with lock:
            return built()

    return _search(tree, np.arange(atlas_xy.shape[1]), range(count), range_m, threads)


@cache
def _tie_breakers(bits: int) -> Array:
    return np.random.default_rng(0).uniform(0, TIE_BREAK_M, (2**bits, 2)).T


def _search(
    tree: Callable[[], cKDTree], rows: Array, places: range, range_m: float, threads: Threads
) -> Callable[[], Neighbours]:
    index, distance_m = np.empty((len(places), len(rows)), np.intp), np.empty((len(places), len(rows)), np.float32)

    def search(some: slice) -> None:
        own, ranks = rows[some], range(places.start + 2, places.stop + 2)  # the first is oneself
        found_m, found = tree().query(tree().data.take(own, 0), ranks, distance_upper_bound=range_m)
        np.minimum(found_m.T, NOWHERE_M, out=distance_m[:, some], casting="same_kind")
        # The tree marks a vacant place with its own size.
        np.subtract(found.T, (distance_m[:, some] == NOWHERE_M) * (tree().n - own), out=index[:, some])

    def finish() -> Neighbours:
        searched()
        return Neighbours(index, distance_m, distance_m < NOWHERE_M, tree(), range_m, np.zeros(len(rows), bool))

    searched = threads.start(search, list(slices(len(rows), min(max(len(rows) // 8, LEAST_SEARCHED), MOST_SEARCHED))))
    return finish
