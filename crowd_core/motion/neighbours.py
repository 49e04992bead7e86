"""Who is near whom. Lists are made at each review and serve for the steps until the next."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, columns_of, cross, gathered, norm, run_starts, where_true
from ..threads import Threads
from .nearest import NOWHERE_M, Nearest, OneByOne, PairByPair
from .segment_grid import NearSegments

MOST_IN_RANGE = 11  # for each person on average, up to which it is quicker to sort all pairs
MOST_GROWTH = 1.2  # of the crowd since the last search; more may have come as a dense throng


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
    nearest: Nearest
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

    def nearby(self, xy: Array, some: slice | Array, places: int) -> Nearby:
        """The first so many on some of the lists."""
        index, is_seen = columns_of(self.index[:places], some), columns_of(self.is_seen[:places], some)
        offset = gathered(xy, index)
        offset -= columns_of(xy, some)[:, None]
        offset[0] += ~is_seen * np.float32(NOWHERE_M)
        return Nearby(index, offset, norm(offset), is_seen)

    def further(self, rows: Array, count: int) -> Neighbours:
        """For some rows: the rest of a list of this length. They are not seen, but can be bumped into."""
        index, distance_m = self.nearest.search(rows, range(len(self.index), count))()
        return Neighbours(index, distance_m, np.zeros(index.shape, bool), self.nearest, self.range_m, rows < 0)


class NeighbourSearch:
    """Finds the nearest on each one's own level, walls or not, in the way that suited the last crowd."""

    def __init__(self, count: int, threads: Threads) -> None:
        self._count, self._threads = count, threads
        self._walkers, self._density = 0, np.inf

    def begin(self, atlas_xy: Array, range_m: float) -> Callable[[], Neighbours]:
        """Calling what this returns finishes the search."""
        rows, area_m2 = np.arange(atlas_xy.shape[1]), np.pi * range_m**2
        is_thin = self._density * area_m2 < MOST_IN_RANGE and len(rows) < MOST_GROWTH * self._walkers
        nearest: Nearest = (PairByPair if is_thin else OneByOne)(atlas_xy, range_m, self._threads)
        searched = nearest.search(rows, range(self._count))

        def finish() -> Neighbours:
            index, distance_m = searched()
            is_listed = distance_m < NOWHERE_M
            # Beyond a full list, people are taken to stand as densely as on it.
            beyond = self._count * np.square(range_m / distance_m[-1]).sum()
            self._walkers, self._density = len(rows), (np.count_nonzero(is_listed[:-1]) + beyond) / len(rows) / area_m2
            return Neighbours(index, distance_m, is_listed, nearest, range_m, rows < 0)

        return finish
