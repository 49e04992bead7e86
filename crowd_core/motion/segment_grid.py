"""Which straight segments (walls, or exits' thresholds) are near each walker."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, from_segment, gathered, norm, ragged_range, run_starts, side_by_side, slices, where_true
from ..city.walkable import Walkable

TILE_BITS = 4  # only the tiles of 16 by 16 cells that hold something take memory
MARGIN_M = 6.0
SEGMENTS_AT_ONCE = 2_048


@dataclass(frozen=True)
class NearSegments:
    """Pairs of a walker and a segment, sorted by walker. Coordinates are local."""

    walker: Array
    segment: Array
    start: Array
    span: Array

    @classmethod
    def joined(cls, parts: list[NearSegments]) -> NearSegments:
        both = side_by_side(parts)
        return both.take(np.argsort(both.walker, kind="stable"))

    def offsets(self, xy: Array) -> Array:
        """From each pair's segment to its walker, (2, pairs)."""
        return from_segment(gathered(xy, self.walker) - self.start, self.span)

    def take(self, rows: Array) -> NearSegments:
        return NearSegments(*(gathered(column, rows) for column in vars(self).values()))


NO_SEGMENTS = NearSegments(*np.empty((2, 0), int), *np.empty((2, 2, 0), np.float32))


class SegmentGrid:
    """Each cell lists every segment within reach of it, however many: none can be missed and walked through."""

    def __init__(self, walkable: Walkable, start: Array, end: Array, reach_m: float, cell_m: int = 1) -> None:
        self._walkable, self._cell_m = walkable, cell_m
        self._start = np.ascontiguousarray(walkable.local_xy(start), np.float32)
        self._span = np.ascontiguousarray(end - start, np.float32)
        low, high = np.reshape(walkable.area.bounds, (2, 2, 1))
        margin_m = 2 * reach_m + MARGIN_M
        self._corner = np.floor(low - margin_m)
        tiles_across = ((high + margin_m - self._corner).astype(int).ravel() // cell_m >> TILE_BITS) + 1
        self._tiles_high = int(tiles_across[1])

        keys = [np.empty(0, int)]
        for some in slices(start.shape[1], SEGMENTS_AT_ONCE):
            first, last = ((xy[:, some] - self._corner) / cell_m for xy in (start, end))
            cell, segment = _cells_near(first, last, reach_m / cell_m)
            tile, inner = self._tile_and_place(cell)
            keys.append((tile << 2 * TILE_BITS | inner) * start.shape[1] + some.start + segment)
        key, self._segment = np.divmod(np.sort(np.concatenate(keys)), max(start.shape[1], 1))

        tiles = key >> 2 * TILE_BITS
        tiles = tiles[run_starts(tiles)]
        self._tile_slot = np.zeros(tiles_across.prod(), np.int32)  # slot 0 is the empty tile
        self._tile_slot[tiles] = np.arange(1, len(tiles) + 1)
        counts = np.zeros(((len(tiles) + 1) << 2 * TILE_BITS) + 1, np.int32)
        starts = run_starts(key)
        tile, inner = np.divmod(key[starts], 1 << 2 * TILE_BITS)
        counts[(self._tile_slot[tile] << 2 * TILE_BITS | inner) + 1] = np.diff(starts, append=len(key))
        self._first = np.cumsum(counts, out=counts)

    def near(self, xy: Array, sheet: Array, reach_m: Array | float) -> NearSegments:
        """`reach_m`, which may be each walker's own, must not exceed the grid's."""
        cell = np.floor(xy).astype(np.int32) - self._corner.astype(np.int32)
        cell[0] += sheet * int(self._walkable.sheet_width_m)
        tile, inner = self._tile_and_place(cell // self._cell_m)
        slot = (gathered(self._tile_slot, tile) << 2 * TILE_BITS | inner).astype(np.intp)
        first, end = gathered(self._first, slot), gathered(self._first[1:], slot)
        some = where_true(first != end)
        if not len(some):
            return NO_SEGMENTS
        row, rank = ragged_range(gathered(end - first, some))
        walker = gathered(some, row)
        segment = gathered(self._segment, gathered(first, walker) + rank)
        pairs = NearSegments(walker, segment, gathered(self._start, segment), gathered(self._span, segment))
        return pairs.take(
            where_true(norm(pairs.offsets(xy)) < (reach_m[walker] if isinstance(reach_m, np.ndarray) else reach_m))
        )

    def _tile_and_place(self, cell: Array) -> tuple[Array, Array]:
        tile, inner = cell >> TILE_BITS, cell & ((1 << TILE_BITS) - 1)
        return tile[0] * self._tiles_high + tile[1], inner[0] << TILE_BITS | inner[1]


def _cells_near(start: Array, end: Array, reach: float) -> tuple[Array, Array]:
    """Pairs of a cell (2, n) and a segment that may come within reach of it. Lengths are in cells.

    Each segment is taken column by column, or row by row if it is steep, so that the work follows its length.
    """
    is_steep = np.abs(end[1] - start[1]) > np.abs(end[0] - start[0])
    start, end = np.where(is_steep, start[::-1], start), np.where(is_steep, end[::-1], end)
    west, east = np.minimum(start[0], end[0]), np.maximum(start[0], end[0])
    run = end[0] - start[0]
    slope = (end[1] - start[1]) / (run + (run == 0))
    first = np.floor(west - reach).astype(int)
    segment, rank = ragged_range(np.floor(east + reach).astype(int) - first + 1)
    column, slope, start = first[segment] + rank, slope[segment], gathered(start, segment)
    middle = start[1] + slope * (column + 0.5 - start[0])
    half = reach * np.sqrt(1 + slope**2) + np.abs(slope) / 2
    # Past its ends a segment reaches less far than its line does.
    beyond = np.maximum(np.maximum(west[segment] - column - 1, column - east[segment]), 0)
    round_end = np.sqrt(np.maximum(reach**2 - beyond**2, 0))
    south, north = np.minimum(start[1], end[1, segment]), np.maximum(start[1], end[1, segment])
    low = np.floor(np.maximum(middle - half, south - round_end)).astype(int)
    high = np.floor(np.minimum(middle + half, north + round_end)).astype(int)
    strip, rank = ragged_range(np.maximum(high - low + 1, 0))
    cell, segment = np.array([column[strip], low[strip] + rank]), segment[strip]
    return np.where(is_steep[segment], cell[::-1], cell), segment
