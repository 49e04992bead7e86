"""Walkable polygons above the ground. Each has one height in the scene; a film bends them down to their landings."""

from __future__ import annotations

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ...crowd_core.arrays import Array
from ...crowd_core.region import covering_cells
from ...crowd_core.shapes import POLYGON, Shape, polygon_union, single_parts
from .town import Town

RAMP_RUN = 4.0  # metres along for each metre up; the arch then passes just under a scene's treads
TILE_M = 1.5
FOOT_SPACING_M = 0.25


class Decks:
    def __init__(self, town: Town) -> None:
        is_raised = (town.level >= town.surface_level) & (town.z_m > town.ground_m)
        self.raised: list[tuple[int, float, Shape]] = [
            (int(level), z_m, polygon_union(town.scene.shapes[is_raised & (town.level == level) & (town.z_m == z_m)]))
            for level, z_m in np.unique([town.level[is_raised], town.z_m[is_raised]], axis=1).T
        ]
        self._ground_m = town.ground_m
        self._arches: dict[int, _Arches] = {}
        upper = np.maximum(town.level, town.joins_level)  # NaN but for landings
        for level in np.intersect1d(upper, town.level[is_raised]):
            foot_m = np.maximum(town.z_m[upper == level], town.ground_m)
            top_m = town.z_m[town.level == level].max()
            self._arches[int(level)] = _Arches(town.scene.shapes[upper == level], foot_m, top_m)

    def heights_m(self, xy: Array, level: Array, stated_m: Array) -> Array:
        """The stated height, or that of the arch from the nearest landing if that is lower; never below the ground."""
        z_m = np.maximum(stated_m, self._ground_m, dtype=float)
        for number, arches in self._arches.items():
            rows = np.flatnonzero(level == number)
            z_m[rows] = np.minimum(z_m[rows], arches.heights_m(xy[:, rows]))
        return z_m

    def in_tiles(self, area: Shape, level: int) -> Array:
        """Near the landings, pieces small enough to bend."""
        bent = area & self._arches[level].reach if level in self._arches else shapely.Polygon()
        corners = covering_cells(bent, TILE_M)
        tiles = shapely.box(*corners, *(corners + TILE_M))
        pieces = single_parts(bent, POLYGON)[0]
        piece, tile = shapely.STRtree(tiles).query(pieces)
        return single_parts(np.append(shapely.intersection(tiles[tile], pieces[piece]), area - bent), POLYGON)[0]


class _Arches:
    """One rises from each landing of a level."""

    def __init__(self, landings: Array, foot_m: Array, top_m: float) -> None:
        xy, landing = shapely.get_coordinates(shapely.segmentize(landings, FOOT_SPACING_M), return_index=True)
        rise_m = np.maximum(top_m - foot_m, 1e-9)
        self._feet, self._rise_m, self._top_m = cKDTree(xy), rise_m[landing], top_m
        self.reach = polygon_union(shapely.buffer(landings, RAMP_RUN * rise_m + TILE_M, quad_segs=3))

    def heights_m(self, xy: Array) -> Array:
        distance_m, foot = self._feet.query(xy.T)
        return self._top_m - self._rise_m[foot] * np.maximum(1 - distance_m / (RAMP_RUN * self._rise_m[foot]), 0) ** 2
