"""The part of a raster layer that lies over the scene, in the job's CRS."""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely
from osgeo import gdal
from qgis.core import QgsCoordinateReferenceSystem

from ...crowd_core import InputError, Raster
from ...crowd_core.arrays import Array, norm
from ...crowd_core.shapes import coordinates, points
from .crs import reprojected

MOST_CELLS = 25_000_000
FINEST_CELL_M = 0.5


def read_raster(layer: Any, crs: QgsCoordinateReferenceSystem, bounds: Array, is_smooth: bool) -> Raster:
    """Its first band. A smooth one is interpolated; any other keeps its values, and the least where cells merge."""
    if layer.providerType() != "gdal":
        raise InputError(f"Layer '{layer.name()}' is no raster file. Save it as a GeoTIFF of numbers, and choose that.")
    if not layer.crs().isValid():
        raise InputError(f"Layer '{layer.name()}' has no CRS. Set one under Layer Properties > Source.")
    low, high = np.reshape(bounds, (2, 2))
    corner, own_cell_m = _grid_near(layer, crs, (low + high) / 2)
    cell_m = max(own_cell_m, FINEST_CELL_M, np.sqrt((high - low).prod() / MOST_CELLS))
    low, high = corner + cell_m * np.floor((low - corner) / cell_m), corner + cell_m * np.ceil((high - corner) / cell_m)
    warped = gdal.Warp(
        "",
        layer.source(),
        format="MEM",
        srcSRS=layer.crs().toWkt(),
        dstSRS=crs.toWkt(),
        outputBounds=(*low, *high),
        xRes=cell_m,
        yRes=cell_m,
        resampleAlg="bilinear" if is_smooth else "min" if cell_m > own_cell_m else "near",
        outputType=gdal.GDT_Float32,
        dstNodata=np.nan,
        errorThreshold=0,
    )
    if warped is None:
        raise InputError(f"Layer '{layer.name()}' could not be read: {gdal.GetLastErrorMsg()} Save it as a GeoTIFF.")
    values = np.frombuffer(warped.GetRasterBand(1).ReadRaster(), np.float32).reshape(warped.RasterYSize, -1)
    provider = layer.dataProvider()
    values = values * np.float32(provider.bandScale(1)) + np.float32(provider.bandOffset(1))
    for span in provider.userNoDataValues(1):
        values[(values >= span.min()) & (values <= span.max())] = np.nan
    return Raster(values, float(low[0]), float(high[1]), float(cell_m), layer.name())


def _grid_near(layer: Any, crs: QgsCoordinateReferenceSystem, centre: Array) -> tuple[Array, float]:
    """A corner of one of the layer's cells, and a cell size that loses none of them."""
    own_xy = coordinates(reprojected(points(centre[:, None]), crs, layer.crs()))
    origin = np.array([[layer.extent().xMinimum()], [layer.extent().yMaximum()]])
    size = np.array([[layer.rasterUnitsPerPixelX()], [layer.rasterUnitsPerPixelY()]])
    own_corners = origin + size * (np.round((own_xy - origin) / size) + np.eye(2, 3, 1))
    corners = coordinates(reprojected(shapely.points(own_corners.T), layer.crs(), crs))
    sides_m = norm(corners[:, 1:] - corners[:, :1])
    if not np.isfinite(sides_m).all():
        raise InputError(f"The scene lies outside the CRS of layer '{layer.name()}'. Check that layer's CRS.")
    is_same_grid = layer.crs() == crs and np.isclose(*sides_m)
    return corners[:, 0], float(sides_m.min() / (1 if is_same_grid else 2))
