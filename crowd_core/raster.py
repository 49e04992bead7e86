"""A grid of numbers over the map."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from .arrays import Array


@dataclass(frozen=True)
class Raster:
    """Square cells in the layers' CRS. The first row is the northern one, and NaN is no data."""

    values: Array
    west_m: float
    north_m: float
    cell_m: float
    name: str = "raster"

    def at(self, world_xy: Array) -> Array:
        """The value of the cell that each point lies in; NaN outside."""
        row, column = self.cells(world_xy)
        height, width = self.values.shape
        is_inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        return np.where(is_inside, self.values.take(row * width + column, mode="clip"), np.nan)

    def interpolated(self, world_xy: Array) -> Array:
        """Bilinear between the cells' centres; NaN outside, and next to a cell with no data."""
        smooth = map_coordinates(self.values, self._in_cells(world_xy) - 0.5, float, order=1, mode="nearest")
        return np.where(np.isnan(self.at(world_xy)), np.nan, smooth)

    def cells(self, world_xy: Array) -> Array:
        """The row and column (2, n) of each point, also beyond the grid."""
        return np.floor(self._in_cells(world_xy)).astype(int)

    def corners(self, row: Array, column: Array) -> Array:
        """The north-west corners (2, n) of some cells."""
        return np.stack([self.west_m + column * self.cell_m, self.north_m - row * self.cell_m])

    def _in_cells(self, world_xy: Array) -> Array:
        return np.stack([self.north_m - world_xy[1], world_xy[0] - self.west_m]) / self.cell_m
