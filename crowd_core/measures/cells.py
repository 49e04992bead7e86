"""The walkable ground of every level as square cells. Cell 0 stands for all that is not walkable."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, run_starts
from ..city.walkable import Walkable
from ..errors import InputError
from ..shapes import segments, union_by
from .coverage import Coverage, coverage

MOST_CELLS = 20_000_000
TILE_BITS = 4
TILE = 1 << TILE_BITS  # cells a side; only tiles with walkable ground in them are kept


class Cells:
    def __init__(self, walkable: Walkable, size_m: float) -> None:
        if (count := walkable.area.area / size_m**2) > MOST_CELLS:
            raise InputError(
                f"Cells of {size_m:g} m would come to {count:,.0f} on this scene; the limit is {MOST_CELLS:,}. "
                "Raise 'Cell of the density raster', or cut out a smaller district."
            )
        self.walkable, self.size_m = walkable, size_m
        low = np.reshape(shapely.total_bounds(walkable.world_scene.shapes)[:2], (2, 1)) - walkable.origin
        self._low = (np.floor(low / size_m) - 3) * size_m  # so that every cell has neighbours on the grid
        self._low32, self._per_m = self._low.astype(np.float32), np.float32(1 / size_m)
        ground = self.covered_by(np.array([walkable.area]))
        self.sheet, self.column, self.row = (
            np.concatenate([[0], values], dtype=np.int32) for values in (ground.owner, ground.column, ground.row)
        )
        self.area_m2 = np.append(0, ground.share * size_m**2).astype(np.float32)

        self._across, self._up = (int(values.max()) // TILE + 2 for values in (self.column, self.row))
        tile = self._tile(self.sheet, self.column, self.row)[1:]
        self._tile_start = np.zeros(len(walkable.levels) * self._up * self._across, np.int32)
        tiles = np.unique(tile[run_starts(tile)])
        self._tile_start[tiles] = np.arange(1, len(tiles) + 1) * TILE**2
        self._cell = np.zeros((len(tiles) + 1) * TILE**2, np.int32)
        self._cell[self._tile_start[tile] + _within_tile(self.column, self.row)[1:]] = np.arange(1, len(self))

    def __len__(self) -> int:
        return len(self.sheet)

    @property
    def world_corner(self) -> Array:
        """The lower left corner (2, 1) of column 0 and row 0."""
        return np.asarray(self._low + self.walkable.origin)

    def cells_under(self, xy: Array, sheet: Array) -> Array:
        """The cells of walkers."""
        column, row = self.column_and_row(xy)
        return self.at(sheet.astype(np.int32), column, row)

    def column_and_row(self, xy: Array) -> Array:
        return np.asarray((xy - self._low32) * self._per_m, np.int32)

    def in_cells(self, local_xy: Array) -> Array:
        """Columns and rows with their fractions."""
        return np.asarray((local_xy - self._low) / self.size_m)

    def at(self, sheet: Array, column: Array, row: Array) -> Array:
        place = self._tile_start.take(self._tile(sheet, column, row), mode="clip")
        place += _within_tile(column, row)
        return self._cell.take(place)

    def atlas_middles(self, cells: Array) -> Array:
        local_xy = self._low + (np.array([self.column[cells], self.row[cells]]) + 0.5) * self.size_m
        return self.walkable.atlas_xy(local_xy, self.sheet[cells])

    def covered_by(self, polygons: Array) -> Coverage:
        """Of polygons in the atlas. An owner is a polygon's row times the number of sheets, plus the sheet."""
        walkable = self.walkable
        parts, polygon = shapely.get_parts(shapely.normalize(polygons), return_index=True)
        outlines, part = shapely.get_rings(parts, return_index=True)
        start, end, outline = segments(outlines)
        owner = polygon[part[outline]] * len(walkable.levels) + walkable.sheet_of(start)
        start, end = (self.in_cells(walkable.local_xy(xy)) for xy in (start, end))
        return coverage(start, end, owner)

    def outlines(self, cells: Array, owner: Array, count: int) -> Array:
        """The world polygon that each owner's cells make. They are sorted by owner, and then as they are numbered."""
        first, length = strips(self.column[cells], self.row[cells], owner)
        column, row = self.column[cells[first]], self.row[cells[first]]
        outlines = shapely.simplify(
            union_by(shapely.box(column, row, column + length, row + 1), owner[first], count), 0
        )
        return np.asarray(shapely.transform(outlines, lambda xy: xy * self.size_m + self.world_corner.T))

    def _tile(self, sheet: Array, column: Array, row: Array) -> Array:
        return (sheet * self._up + (row >> TILE_BITS)) * self._across + (column >> TILE_BITS)


def _within_tile(column: Array, row: Array) -> Array:
    return (row & (TILE - 1)) << TILE_BITS | column & (TILE - 1)


def strips(column: Array, row: Array, kind: Array) -> tuple[Array, Array]:
    """Cells side by side that are of one kind: where each run begins, and its length. Sorted by row, then column."""
    begins = np.ones(len(column), bool)
    begins[1:] = (np.diff(column) != 1) | (np.diff(row) != 0) | (np.diff(kind) != 0)
    first = np.flatnonzero(begins)
    return first, np.diff(first, append=len(column))
