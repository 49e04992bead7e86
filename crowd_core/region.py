"""A large polygon cut into strips, for quick point tests.

GEOS counts the edges that a ray along x crosses, so in one piece a test would cost as much as the town is wide.
"""

from __future__ import annotations

import numpy as np
import shapely

from .arrays import Array, gathered, ragged_range
from .shapes import Shape, in_bulk

STRIP_M = 64.0
OVERLAP_M = 0.01
SIEVE_CELLS, SIEVE_STRIDE = 2**18, 10_007
AROUND = np.indices((3, 3)).reshape(2, 1, 9) - 1


class Region:
    def __init__(self, area: Shape, strip_m: float = STRIP_M) -> None:
        west, south, east, north = (0, 0, 0, 0) if area.is_empty else area.bounds
        self._west, self._strip_m, count = west, strip_m, int((east - west) / strip_m) + 1

        def halved(part: Shape, first: int, end: int) -> list[Shape]:
            if end - first == 1 or part.is_empty:
                return [part] * (end - first)
            middle, strips = (first + end) // 2, []
            for low, high in ((first, middle), (middle, end)):
                left, right = west + low * strip_m - OVERLAP_M, west + high * strip_m + OVERLAP_M
                strips += halved(shapely.clip_by_rect(part, left, south - 1, right, north + 1), low, high)
            return strips

        self._strips = np.empty(count, object)
        self._strips[:] = halved(area, 0, count)
        self._strips[shapely.is_empty(self._strips)] = None  # GEOS would compare with NaN, and numpy would warn of it
        shapely.prepare(self._strips)

    @classmethod
    def for_cells(cls, area: Shape, cell_m: float) -> Region:
        """One that can give its `cells` of this size."""
        return cls(area, cell_m * 2 ** max(0, int(np.ceil(np.log2(STRIP_M / cell_m)))))

    def covers(self, xy: Array) -> Array:
        return np.asarray(shapely.intersects_xy(self._strip_at(xy[0]), *xy))

    def cells(self, cell_m: float) -> Array:
        """The lower left corners (2, n) of the squares that meet the area. A strip must be 2ⁿ of them wide.

        Squares are quartered, so the work follows the area and not its bounding box.
        """
        size_m, filled = self._strip_m, np.flatnonzero(~shapely.is_missing(self._strips))
        _, south, _, north = shapely.bounds(self._strips[filled]).T
        columns = [
            np.stack(
                np.broadcast_arrays(self._west + strip * size_m, np.arange(low // size_m, high // size_m + 1) * size_m)
            )
            for strip, low, high in zip(filled, south, north)
        ]
        corners = np.hstack([np.empty((2, 0)), *columns])
        while True:
            squares = in_bulk(shapely.box, *corners, *(corners + size_m))
            corners = corners[:, shapely.intersects(self._strip_at(corners[0] + size_m / 2), squares)]
            if size_m < 1.5 * cell_m:
                return np.asarray(corners)
            size_m /= 2
            corners = (corners[:, :, None] + size_m * np.array([[[0, 1, 0, 1]], [[0, 0, 1, 1]]])).reshape(2, -1)

    def _strip_at(self, x: Array) -> Array:
        return self._strips.take(((x - self._west) / self._strip_m).astype(int), mode="clip")


def covering_cells(area: Shape, cell_m: float) -> Array:
    """The lower left corners (2, n) of the grid squares that meet an area."""
    return Region.for_cells(area, cell_m).cells(cell_m)


def whole_points_within(start: Array, end: Array) -> Array:
    """The points (2, n) with whole coordinates that some closed outlines enclose, from the ends of their edges."""
    low, high = np.ceil([np.minimum(start[1], end[1]), np.maximum(start[1], end[1])]).astype(int)
    edge, rank = ragged_range(high - low)
    y, origin, span = low[edge] + rank, gathered(start, edge), gathered(end - start, edge)
    x = origin[0] + span[0] * (y - origin[1]) / span[1]
    order = np.lexsort((x, y))
    enters, leaves = np.ceil(x[order]).astype(int).reshape(-1, 2).T
    stretch, rank = ragged_range(leaves - enters)
    return np.stack([enters[stretch] + rank, y[order[::2]][stretch]])


class Sieve:
    """A cheap first cut: it passes every point within a metre of some given ones, and few others."""

    def __init__(self, xy: Array) -> None:
        self._is_near = np.zeros(SIEVE_CELLS, bool)
        self._is_near[self._cell(xy[:, :, None] + AROUND)] = True

    def may_hold(self, xy: Array) -> Array:
        return gathered(self._is_near, self._cell(xy))

    @staticmethod
    def _cell(xy: Array) -> Array:
        cell = np.floor(xy).astype(np.intp)
        return np.asarray((cell[0] * SIEVE_STRIDE + cell[1]) & (SIEVE_CELLS - 1))
