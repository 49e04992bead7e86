"""The part of a raster layer that lies over the scene, in the job's CRS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import shapely
from osgeo import gdal
from qgis.core import QgsCoordinateReferenceSystem

from ...crowd_core import InputError, Raster
from ...crowd_core.arrays import Array, norm
from ...crowd_core.shapes import coordinates, points
from .crs import check_same_world, is_plan, reprojected, unit_m

MOST_CELLS = 25_000_000
MOST_OWN_CELLS = 4 * MOST_CELLS  # a finer file is thinned out as it is read
FINEST_CELL_M = 0.5
LARGEST_VALUE = 1e30  # any larger marks no data, declared or not
RIM_CELLS = 3  # round the part that is read, for interpolating


class Grid(NamedTuple):
    transform: tuple[float, ...]
    width: int
    height: int
    crs_wkt: str

    @classmethod
    def of(cls, file: Any, crs_wkt: str) -> Grid:
        return cls(file.GetGeoTransform(), file.RasterXSize, file.RasterYSize, crs_wkt)

    @property
    def bounds(self) -> Array:
        """If north is up."""
        west, across, _, north, _, down = self.transform
        return np.array([west, north + down * self.height, west + across * self.width, north])


class Window(NamedTuple):
    left: int
    top: int
    width: int
    height: int


class NoData(NamedTuple):
    """Whether a file's own mark of no data holds, and the ranges that the user adds."""

    heeds_file: bool = True
    spans: tuple[tuple[float, float], ...] = ()

    @classmethod
    def of(cls, layer: Any, band: int, more: tuple[tuple[float, float], ...] = ()) -> NoData:
        provider = layer.dataProvider()
        spans = tuple((span.min(), span.max()) for span in provider.userNoDataValues(band))
        return cls(provider.useSourceNoDataValue(band) or not provider.sourceHasNoDataValue(band), spans + more)


def check_is_file(layer: Any) -> None:
    if layer.providerType() != "gdal":
        raise InputError(f"Layer '{layer.name()}' is no raster file. Save it as a GeoTIFF of numbers, and choose that.")


def open_raster(layer: Any) -> Any:
    """As GDAL has it."""
    check_is_file(layer)
    if not layer.crs().isValid():
        raise InputError(f"Layer '{layer.name()}' has no CRS. Set one under Layer Properties > Source.")
    file = checked(layer.name(), lambda: gdal.Open(layer.source()))
    return checked(layer.name(), lambda: gdal.AutoCreateWarpedVRT(file)) if file.GetGCPCount() else file


def read_raster(
    layer: Any, crs: QgsCoordinateReferenceSystem, bounds: Array, is_smooth: bool, convert: Callable[[Array], Array]
) -> Raster:
    """Its first band. A smooth one is interpolated; any other keeps its values, and the least where cells merge.

    `convert` gets the file's own values, before any are blended, with NaN for no data.
    """
    file = open_raster(layer)
    check_same_world(layer.crs(), crs, layer.name())
    low, high = np.reshape(bounds, (2, 2))
    corner, own_cell_m = _grid_near(layer, crs, (low + high) / 2)
    cell_m = max(own_cell_m, FINEST_CELL_M, np.sqrt((high - low).prod() / MOST_CELLS))
    low, high = corner + cell_m * np.floor((low - corner) / cell_m), corner + cell_m * np.ceil((high - corner) / cell_m)
    outline = shapely.segmentize(shapely.box(*low, *high), (high - low).max() / 16)
    values, transform = _own_cells(layer, file, coordinates(reprojected(outline, crs, layer.crs())))

    own = gdal.GetDriverByName("MEM").Create("", *values.shape[::-1], 1, gdal.GDT_Float32)
    own.WriteRaster(0, 0, *values.shape[::-1], np.ascontiguousarray(convert(values), np.float32).data)
    own.SetGeoTransform(transform * unit_m(layer.crs()) if is_plan(crs) else transform)
    systems = {} if is_plan(crs) else {"srcSRS": layer.crs().toWkt(), "dstSRS": crs.toWkt()}
    options = gdal.WarpOptions(
        ["-novshift"],  # with a vertical part in either CRS, GDAL would take the values for heights and shift them
        format="MEM",
        **systems,
        outputBounds=(*low, *high),
        xRes=cell_m,
        yRes=cell_m,
        resampleAlg="bilinear" if is_smooth else "min" if cell_m > own_cell_m else "near",
        srcNodata=np.nan,
        dstNodata=np.nan,
        errorThreshold=0,
    )
    warped = checked(layer.name(), lambda: gdal.Warp("", own, options=options))
    values = np.frombuffer(warped.GetRasterBand(1).ReadRaster(), np.float32).reshape(warped.RasterYSize, -1)
    return Raster(values, float(low[0]), float(high[1]), float(cell_m), layer.name())


def _own_cells(layer: Any, file: Any, around: Array) -> tuple[Array, Array]:
    """The cells round some points (2, n) of the layer's CRS, and their geotransform."""
    transform, size = np.reshape(file.GetGeoTransform(), (2, 3)), np.array([file.RasterXSize, file.RasterYSize])
    cells = np.linalg.solve(transform[:, 1:], around - transform[:, :1])
    first = np.clip(np.floor(cells.min(axis=1)) - RIM_CELLS, 0, size - 1).astype(int)
    count = np.clip(np.ceil(cells.max(axis=1)) + RIM_CELLS, first + 1, size).astype(int) - first
    kept = np.ceil(count / max(1, np.sqrt(count.prod(dtype=float) / MOST_OWN_CELLS))).astype(int)
    window = Window(*first.tolist(), *count.tolist())
    values = read_cells(layer.name(), file.GetRasterBand(1), window, NoData.of(layer, 1), kept=kept.tolist())
    origin = transform[:, :1] + transform[:, 1:] @ first[:, None]
    return values, np.hstack([origin, transform[:, 1:] * count / kept]).ravel()


def read_cells(
    name: str, band: Any, window: Window, no_data: NoData, source: Any = None, kept: list[int] | None = None
) -> Array:
    """With NaN for no data. A warped band takes the scale of its `source`. `kept` is a smaller width and height."""
    size, source = kept or [window.width, window.height], source or band

    def read(part: Any, gdal_type: int, dtype: type) -> Array:
        return np.frombuffer(checked(name, lambda: part.ReadRaster(*window, *size, gdal_type)), dtype).reshape(
            size[::-1]
        )

    values = read(band, gdal.GDT_Float32, np.float32) * np.float32(source.GetScale() or 1)
    values += np.float32(source.GetOffset() or 0)
    if no_data.heeds_file and band.GetMaskFlags() != gdal.GMF_ALL_VALID:
        values[read(band.GetMaskBand(), gdal.GDT_Byte, np.uint8) == 0] = np.nan
    values[np.abs(values) > LARGEST_VALUE] = np.nan
    for least, most in no_data.spans:
        values[(values >= np.float32(least)) & (values <= np.float32(most))] = np.nan
    return values


def checked(name: str, make: Callable[[], Any]) -> Any:
    try:
        made = make()
    except RuntimeError:  # GDAL raises if any plugin has asked it to
        made = None
    if made is None:
        raise InputError(f"Layer '{name}' could not be read: {gdal.GetLastErrorMsg()} Save it as a GeoTIFF.")
    return made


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
