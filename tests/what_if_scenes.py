"""Scenes on which what-if questions have answers by arithmetic."""

import numpy as np
from shapely import box

from crowd_core import Raster
from tests.scenes import layer, line, spots, union

CORRIDOR, EAST, WEST = layer(box(0, 0, 60, 3)), line((59, 0), (59, 3)), line((1, 0), (1, 3))
# A street along y = 0 to 3, and a loop that leaves it at x = 10 and joins it again at x = 50.
LOOP = layer(union(box(0, 0, 60, 3), box(10, 0, 13, 23), box(10, 20, 50, 23), box(47, 0, 50, 23)))
ACROSS = line((30, -1), (30, 4))


def walker(x, y=1.5, **fields):
    return spots(x, y, speed_mps=1.0, **fields)


def raster(value_at, cell_m=0.5):
    """From x = -10 to 110 and y = -10 to 70."""
    x, y = np.meshgrid(np.arange(-10, 110, cell_m) + cell_m / 2, np.arange(70, -10, -cell_m) - cell_m / 2)
    return Raster(np.asarray(value_at(x, y), float), -10, 70, cell_m)
