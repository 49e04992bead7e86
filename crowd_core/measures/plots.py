"""The ground that counts towards the density at each place: never what lies behind a fence.

A *plot* is a cell, or one side of a cell that a thin wall cuts in two.
"""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, left_of, norm, ragged_range, run_starts, unit, where_true
from ..city.walkable import Walkable
from ..shapes import POLYGON, coordinates, shifted, single_parts
from .cells import Cells
from .cut_squares import pieces_on_the_right

LEAST_BLOCK_M = 2.4  # in a smaller square, a chance huddle in a calm queue would read as a crush
SIGHT_M = 1e-4
SAME_SHARE = 1e-5  # of a cell


class Plots(Cells):
    """The smaller sides of cut cells are numbered after all the cells. `cell` gives the one that each plot lies in."""

    def __init__(self, walkable: Walkable, size_m: float) -> None:
        super().__init__(walkable, size_m)
        self.reach = int(np.ceil((LEAST_BLOCK_M / size_m - 1) / 2 - 1e-9).clip(1))  # in cells, from a block's middle
        fenced, count = self._beside_thin_walls(), len(self)
        pieces, cell = self._pieces(fenced[self.area_m2[fenced] < 0.999 * size_m**2])
        larger = run_starts(cell)
        smaller = larger[np.diff(larger, append=len(cell)) > 1] + 1
        self.cell = np.concatenate([np.arange(count, dtype=np.int32), cell[smaller]])
        self.sheet, self.column, self.row = (
            np.append(it, it[cell[smaller]]) for it in (self.sheet, self.column, self.row)
        )
        self.area_m2 = np.append(self.area_m2, shapely.area(pieces[smaller]).astype(np.float32))
        self.area_m2[cell[smaller]] -= self.area_m2[count:]
        self._other_side = np.zeros(count, np.int32)
        self._other_side[cell[smaller]] = np.arange(count, len(self))
        self._smaller_sides = pieces[smaller]
        shapely.prepare(self._smaller_sides)

        # Only the blocks beside thin walls are kept. All others are plain squares.
        fenced, cut = (np.append(plots, np.arange(count, len(self))) for plots in (fenced, cell[larger]))
        cut_xy = coordinates(shapely.point_on_surface(pieces[np.append(larger, smaller)]))
        self._fenced_blocks = self._blocks_in_sight(fenced, cut, cut_xy)
        self._fenced_row = np.zeros(len(self), np.int32)  # from 1
        self._fenced_row[fenced] = np.arange(1, len(fenced) + 1)

    def under(self, xy: Array, sheet: Array) -> Array:
        plot = self.cells_under(xy, sheet)
        if len(rows := where_true(self._other_side.take(plot))):
            other, atlas_xy = self._other_side[plot[rows]], self.walkable.atlas_xy(xy[:, rows], sheet[rows])
            is_there = shapely.intersects_xy(self._smaller_sides[other - len(self._other_side)], *atlas_xy)
            plot[rows[is_there]] = other[is_there]
        return plot

    def blocks(self, plots: Array) -> Array:
        """Each plot, and those of the cells round it that are in its sight, (plots, n). 0 where there is none."""
        blocks, row = self._around(plots), self._fenced_row.take(plots)
        fenced = where_true(row)
        blocks[fenced] = self._fenced_blocks[row[fenced] - 1]
        return blocks

    def _blocks_in_sight(self, plots: Array, cut: Array, cut_xy: Array) -> Array:
        """`cut_xy` are places inside the `cut` plots, whose middles may lie beyond a wall."""
        order = np.argsort(cut)

        def inside(plots: Array) -> Array:
            xy, rows = self.atlas_middles(plots), np.flatnonzero(np.isin(plots, cut))
            xy[:, rows] = cut_xy[:, order[np.searchsorted(cut[order], plots[rows])]]
            return xy

        around, own_xy = self._around(plots), inside(plots)
        blocks = np.zeros_like(around)
        for block, cells in zip(blocks.T, around.T):
            for side in (self._other_side[cells], cells):
                own = np.flatnonzero(side)
                own = own[self.walkable.walls.is_clear(own_xy[:, own], inside(side[own]), SIGHT_M)]
                block[own] = side[own]
        blocks[:, blocks.shape[1] // 2] = plots
        return blocks

    def _around(self, plots: Array) -> Array:
        """A row for each plot, so that neighbours in memory are fetched together."""
        side = 2 * self.reach + 1
        north, east = np.indices((side, side), np.int32).reshape(2, -1) - self.reach
        sheet, column, row = (values.take(plots)[:, None] for values in (self.sheet, self.column, self.row))
        return self.at(sheet, column + east, row + north)

    def _cells_at(self, atlas_xy: Array) -> Array:
        return self.cells_under(self.walkable.local_xy(atlas_xy), self.walkable.sheet_of(atlas_xy))

    def _beside_thin_walls(self) -> Array:
        walls = self.walkable.walls
        span = walls.end - walls.start
        counts = np.ceil(norm(span) / self.size_m).astype(int)
        wall, rank = ragged_range(counts)
        on_wall, behind = (
            walls.start[:, wall] + span[:, wall] * (rank + 0.5) / counts[wall],
            left_of(unit(span))[:, wall],
        )
        is_thin = np.zeros(len(wall), bool)
        for depth_m in self.size_m * np.append(0.3, np.arange(1, self.reach + 2)):  # more ground is looked for there
            xy = on_wall + depth_m * behind
            rows = where_true(~is_thin & (self._cells_at(xy) > 0))
            is_thin[rows] = self.walkable.in_area(xy.take(rows, 1))
        at_wall = np.setdiff1d(self._cells_at((on_wall - 0.01 * behind)[:, is_thin]), 0)
        return np.setdiff1d(self._around(at_wall), 0)

    def _pieces(self, cells: Array) -> tuple[Array, Array]:
        """The walkable pieces of these cells, and the cell of each. Sorted by cell, the largest first."""
        pieces, cell = self._cut_off(cells)
        others, other_cell = self._overlaid(np.setdiff1d(cells, cell))
        pieces, cell = np.append(pieces, others), np.append(cell, other_cell)
        order = np.lexsort((-shapely.area(pieces), cell))
        return pieces[order], cell[order]

    def _cut_off(self, cells: Array) -> tuple[Array, Array]:
        """The pieces of those cells in which each wall bounds a piece by itself. They make up the cell's area."""
        walkable, walls = self.walkable, self.walkable.walls
        wall = self._walls_in(cells)[1]
        start, end = (self.in_cells(walkable.local_xy(xy[:, wall])) for xy in (walls.start, walls.end))
        pieces, square, segment = pieces_on_the_right(start, end)
        cell = self.at(walkable.sheet_of(walls.start[:, wall[segment]]), *square)
        pieces, cell = pieces[np.isin(cell, cells)], cell[np.isin(cell, cells)]
        share = np.where(shapely.is_valid(pieces), shapely.area(pieces), np.inf)
        which = np.searchsorted(cells, cell)
        fits = np.abs(np.bincount(which, share)[which] - self.area_m2[cell] / self.size_m**2) < SAME_SHARE
        in_metres = shapely.transform(pieces[fits], lambda xy: xy * self.size_m)
        corner = self.world_corner - walkable.origin + np.zeros(fits.sum())
        return shifted(in_metres, walkable.atlas_xy(corner, self.sheet[cell[fits]])), cell[fits]

    def _overlaid(self, cells: Array) -> tuple[Array, Array]:
        """The pieces of any cells. That takes ten times as long."""
        squares, wall = self._walls_in(cells)
        lines = np.append(shapely.boundary(squares), self.walkable.walls.tree.geometries[wall])
        pieces = single_parts(shapely.polygonize([shapely.node(shapely.GeometryCollection(list(lines)))]), POLYGON)[0]
        inside = coordinates(shapely.point_on_surface(pieces))
        cell = self._cells_at(inside)
        rows = np.flatnonzero(np.isin(cell, cells) & self.walkable.in_area(inside))
        return pieces[rows], cell[rows]

    def _walls_in(self, cells: Array) -> tuple[Array, Array]:
        """The squares of these cells, and the walls that may meet any of them."""
        middles = self.atlas_middles(cells)
        squares = shapely.box(*(middles - self.size_m / 2).round(6), *(middles + self.size_m / 2).round(6))
        return squares, np.unique(self.walkable.walls.tree.query(squares)[1])
