"""Who is near whom. Lists are made at each review and serve for the steps until the next."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ..arrays import Array, cross, norm
from ..city.walkable import Walkable
from ..shapes import segments, single_parts
from .segment_grid import NearSegments, SegmentGrid
from .walkers import Walkers

NOWHERE_M = 1e3
LANDING_REACH_M = 1.0  # people this near a landing may be on its other level before the next review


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


class NeighbourSearch:
    def __init__(self, walkable: Walkable, count: int, range_m: float) -> None:
        self._walkable, self._count, self._range_m = walkable, count, range_m
        # Lines laid across each landing stand for its area, so that one kind of grid serves here too.
        start, end, self._landing = _hatching(walkable.landings)
        self._landings = SegmentGrid(walkable, start, end, LANDING_REACH_M)

    def find(self, walkers: Walkers, walls: NearSegments) -> Neighbours:
        own, xy = np.arange(len(walkers)), self._walkable.atlas_xy(walkers.xy, walkers.sheet)
        copied, copies_xy = self._across_landings(walkers)
        tree = cKDTree(np.hstack([xy, copies_xy]).T, balanced_tree=False, compact_nodes=False)
        distance_m, found = tree.query(xy.T, range(2, self._count + 2), distance_upper_bound=self._range_m)
        index = np.concatenate([own, copied, [-1]]).take(found.T)
        is_there = (index >= 0) & (index != own)
        index = np.where(is_there, index, own)
        is_seen = is_there & ~_behind_wall(walkers.xy, index, walls)
        return Neighbours(
            index,
            np.float32(NOWHERE_M) * ~is_there,
            is_seen,
            np.minimum(distance_m[:, -1], self._range_m).astype(np.float32),
        )

    def _across_landings(self, walkers: Walkers) -> tuple[Array, Array]:
        """Those on or by a landing are on both its levels: their rows, and their places on the other sheet."""
        walkable, sheet_count = self._walkable, len(self._walkable.levels)
        near = self._landings.near(walkers.xy, walkers.sheet, LANDING_REACH_M)
        leads_to = walkable.landing_to[self._landing[near.segment]]
        copied, sheet = np.divmod(np.unique(near.walker * sheet_count + leads_to), sheet_count)
        return copied, walkable.atlas_xy(walkers.xy[:, copied], sheet)


def _hatching(areas: Array) -> tuple[Array, Array, Array]:
    """Segments that come within reach of every point of each area: its outline, and the outlines of ever less of it."""
    lines: list[Array] = [np.empty(0, object)]
    owners: list[Array] = [np.empty(0, int)]
    rows: Array = np.arange(len(areas))
    while len(rows):
        outlines, area = single_parts(shapely.boundary(areas))
        lines.append(outlines)
        owners.append(rows[area])
        areas = shapely.buffer(areas, -LANDING_REACH_M, join_style="mitre")
        rows, areas = rows[~shapely.is_empty(areas)], areas[~shapely.is_empty(areas)]
    start, end, line = segments(np.concatenate(lines))
    return start, end, np.concatenate(owners)[line]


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
