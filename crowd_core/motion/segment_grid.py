"""Which straight segments (walls, or exits' thresholds) are near each walker."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, from_segment, gathered, norm, ragged_range, run_starts, side_by_side, slices, where_true
from ..city.walkable import Walkable

TILE_BITS = 4  # cells are 1 m square, and only the 16 m tiles that hold something take memory
PIECE_M = 3.0
SEGMENTS_AT_ONCE = 8_192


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


class SegmentGrid:
    """Each cell lists every segment within reach of it, however many: none can be missed and walked through."""

    def __init__(self, walkable: Walkable, start: Array, end: Array, reach_m: float) -> None:
        self._walkable = walkable
        self._start = np.ascontiguousarray(walkable.local_xy(start), np.float32)
        self._span = np.ascontiguousarray(end - start, np.float32)
        low, high = np.reshape(walkable.area.bounds, (2, 2, 1))
        margin_m = 2 * reach_m + 2 * PIECE_M
        self._corner = np.floor(low - margin_m)
        tiles_across = ((high + margin_m - self._corner).astype(int).ravel() >> TILE_BITS) + 1
        self._tiles_high = int(tiles_across[1])

        keys = [np.empty(0, int)]
        for some in slices(start.shape[1], SEGMENTS_AT_ONCE):
            cell, segment = _cells_near(start[:, some] - self._corner, end[:, some] - self._corner, reach_m)
            tile, inner = self._tile_and_place(cell)
            keys.append((tile << 2 * TILE_BITS | inner) * start.shape[1] + some.start + segment)
        key, self._segment = np.divmod(np.unique(np.concatenate(keys)), max(start.shape[1], 1))

        tiles = np.unique(key >> 2 * TILE_BITS)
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
        tile, inner = self._tile_and_place(cell)
        slot = (gathered(self._tile_slot, tile) << 2 * TILE_BITS | inner).astype(np.intp)
        first, end = gathered(self._first, slot), gathered(self._first[1:], slot)
        some = where_true(first != end)
        row, rank = ragged_range((end - first)[some])
        walker = some[row]
        segment = self._segment[first[walker] + rank]
        pairs = NearSegments(walker, segment, gathered(self._start, segment), gathered(self._span, segment))
        return pairs.take(
            where_true(norm(pairs.offsets(xy)) < (reach_m[walker] if isinstance(reach_m, np.ndarray) else reach_m))
        )

    def _tile_and_place(self, cell: Array) -> tuple[Array, Array]:
        tile, inner = cell >> TILE_BITS, cell & ((1 << TILE_BITS) - 1)
        return tile[0] * self._tiles_high + tile[1], inner[0] << TILE_BITS | inner[1]


def _cells_near(start: Array, end: Array, reach_m: float) -> tuple[Array, Array]:
    """Pairs of a cell (2, n) and a segment that may come within reach of it."""
    counts = np.maximum(np.ceil(norm(end - start) / PIECE_M), 1).astype(int)
    segment, rank = ragged_range(counts)
    span = ((end - start) / counts).take(segment, 1)
    start = gathered(start, segment) + rank * span
    low = np.floor(np.minimum(start, start + span) - reach_m).astype(int)
    size = np.floor(np.maximum(start, start + span) + reach_m).astype(int) - low + 1
    piece, rank = ragged_range(size[0] * size[1])
    cell = gathered(low, piece) + np.stack(np.divmod(rank, size[1][piece]))
    offset = from_segment(cell + 0.5 - gathered(start, piece), gathered(span, piece))
    distance_m = norm(offset)
    # A square reaches this far from its centre towards the segment.
    half_m = 0.5 * np.abs(offset).sum(axis=0) / np.maximum(distance_m, 1e-9)
    near = where_true(distance_m - half_m <= reach_m)
    return gathered(cell, near), segment[piece[near]]
