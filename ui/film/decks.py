"""Walkable polygons above the ground. Each has one height in the scene; a film bends it down to its landings."""

from __future__ import annotations

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ...crowd_core.arrays import Array
from ...crowd_core.shapes import POLYGON, Shape, covering_cells, polygon_union, single_parts
from .town import Town

RAMP_SLOPE = 0.4
TILE_M = 1.5
FOOT_SPACING_M = 0.25


class Decks:
    def __init__(self, town: Town) -> None:
        is_raised = (town.level >= town.surface_level) & (town.z_m > town.ground_m)
        self.raised: list[tuple[int, float, Shape]] = [
            (int(level), z_m, polygon_union(town.scene.shapes[is_raised & (town.level == level) & (town.z_m == z_m)]))
            for level, z_m in np.unique([town.level[is_raised], town.z_m[is_raised]], axis=1).T
        ]
        # Points round each landing, for the upper of its two levels.
        landings = np.flatnonzero(town.joins_level == town.joins_level)
        xy, row = shapely.get_coordinates(
            shapely.segmentize(town.scene.shapes[landings], FOOT_SPACING_M), return_index=True
        )
        upper = np.maximum(town.level, town.joins_level)[landings[row]]
        foot_m = np.maximum(town.z_m[landings[row]], town.ground_m)
        self._feet = {level: (cKDTree(xy[upper == level]), foot_m[upper == level]) for level in np.unique(upper)}
        self._reach_m = (town.z_m.max() - town.ground_m) / RAMP_SLOPE

    def heights_m(self, xy: Array, level: Array, stated_m: Array) -> Array:
        """The stated height, or that of the ramp from the nearest landing if that is lower."""
        z_m = stated_m.astype(float)
        for number, (feet, foot_m) in self._feet.items():
            rows = np.flatnonzero(level == number)
            distance_m, foot = feet.query(xy[:, rows].T)
            z_m[rows] = np.minimum(z_m[rows], foot_m[foot] + RAMP_SLOPE * distance_m)
        return z_m

    def in_tiles(self, area: Shape) -> Array:
        """Near the landings, pieces small enough to bend."""
        feet = shapely.multipoints(np.vstack([np.empty((0, 2)), *(tree.data[::4] for tree, _ in self._feet.values())]))
        bent = area & feet.buffer(self._reach_m + TILE_M, 2)
        corners = covering_cells(bent, TILE_M)
        tiles = shapely.box(*corners, *(corners + TILE_M))
        return single_parts(np.append(shapely.intersection(tiles, bent), area - bent), POLYGON)[0]
