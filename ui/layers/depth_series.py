"""A flood's depths over time, read in metres on one grid, a window at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal
from qgis.core import QgsCoordinateReferenceSystem

from ...crowd_core import Feedback, InputError
from ...crowd_core.arrays import Array, slices
from .raster_units import Band
from .rasters import Grid, NoData, Window, check_is_file, checked, read_cells
from .series_files import find_series, find_variable, folder_for_gdal
from .series_times import Timing, times_of_bands_s, times_of_files_s

CELLS_AT_ONCE = 16_000_000
CELLS_IN_ONE_READ = 500_000  # a read cannot be cancelled
MOST_CELLS = 1_000_000_000


@dataclass(frozen=True)
class Stated:
    """What the user says of rasters that do not say it themselves."""

    timing: Timing
    crs: QgsCoordinateReferenceSystem
    unit_m: float | None
    no_data: float | None

    @property
    def no_data_spans(self) -> tuple[tuple[float, float], ...]:
        return () if self.no_data is None else ((self.no_data, self.no_data),)


@dataclass(frozen=True)
class _Depths:
    """Those of one time."""

    t_s: float
    name: str
    source: str
    band: int
    grid: Grid
    unit_m: float | None
    no_data: NoData


class DepthSeries:
    def __init__(self, rasters: list[_Depths], block: tuple[int, int] | None = None) -> None:
        """`block` is that of a file which holds all the times."""
        self._rasters, self._block = sorted(rasters, key=lambda raster: raster.t_s), block
        self.times_s = np.array([raster.t_s for raster in self._rasters])
        self.units_m = {raster.unit_m for raster in rasters}
        self.files = [Path(raster.source) for raster in rasters[: 1 if block else None]]
        self.grid_count = len({raster.grid for raster in rasters})
        self.grid = _common_grid(self._rasters)

    @classmethod
    def of_folder(cls, path: Path, pattern: str, stated: Stated, feedback: Feedback) -> DepthSeries:
        folder = folder_for_gdal(path)
        files = find_series(folder, pattern, feedback)
        times_s = times_of_files_s([str(file.with_suffix("")) for file in files], stated.timing, feedback)
        crs_of = cache(QgsCoordinateReferenceSystem.fromWkt)
        fallback, rasters = stated.crs, []
        if not fallback.isValid():  # often only some of the files come with their .prj
            systems = (_open(f"{folder}/{file}", str(file)).GetProjection() for file in files)
            fallback = crs_of(next(filter(None, systems), ""))
        for number, (file, t_s) in enumerate(zip(map(str, files), times_s)):
            feedback.progress(number / len(files))
            opened = _open(source := f"{folder}/{file}", file)
            if opened.RasterCount > 1:
                raise InputError(
                    f"'{file}' has {opened.RasterCount} bands, so it is not clear which holds the depths. "
                    "Save that band alone, or give a file with a band for each time as RASTER."
                )
            crs = _checked_crs(crs_of(opened.GetProjection()), fallback, file)
            unit_m = Band(opened, file, crs).depth_unit_m(stated.unit_m)
            no_data = NoData(spans=stated.no_data_spans)
            rasters.append(_Depths(t_s, file, source, 1, Grid.of(opened, crs.toWkt()), unit_m, no_data))
        return cls(rasters)

    @classmethod
    def of_file(cls, path: Path, pattern: str, stated: Stated, feedback: Feedback) -> DepthSeries:
        """QGIS makes no layer of a file that holds several variables."""
        source = find_variable(path, pattern, feedback)
        opened, no_data = _open(source, path.name), NoData(spans=stated.no_data_spans)
        crs = QgsCoordinateReferenceSystem.fromWkt(opened.GetProjection())
        return cls._of_bands(source, path.name, crs, lambda _: no_data, stated, feedback)

    @classmethod
    def of_layer(cls, layer: Any, stated: Stated, feedback: Feedback) -> DepthSeries:
        check_is_file(layer)
        no_data_of = partial(NoData.of, layer, more=stated.no_data_spans)
        return cls._of_bands(layer.source(), layer.name(), layer.crs(), no_data_of, stated, feedback)

    @classmethod
    def _of_bands(
        cls,
        source: str,
        name: str,
        own_crs: Any,
        no_data_of: Callable[[int], NoData],
        stated: Stated,
        feedback: Feedback,
    ) -> DepthSeries:
        opened = _open(source, name)
        if opened.RasterCount < 2:
            raise InputError(
                f"'{name}' has one band, so it does not say when the water comes. "
                "Give a raster with a band for each time, or a folder with a raster for each."
            )
        crs = _checked_crs(own_crs, stated.crs, name)
        grid, unit_m = Grid.of(opened, crs.toWkt()), Band(opened, name, crs).depth_unit_m(stated.unit_m)
        bands = range(1, opened.RasterCount + 1)
        times_s = times_of_bands_s([_description(opened, band) for band in bands], stated.timing, feedback)
        rasters = [
            _Depths(t_s, name, source, band, grid, unit_m, no_data_of(band)) for band, t_s in zip(bands, times_s)
        ]
        return cls(rasters, opened.GetRasterBand(1).GetBlockSize())

    def windows(self) -> list[Window]:
        """Bands may be stored cell by cell. A window of all of them then has to fit GDAL's cache, in whole blocks."""
        grid = self.grid
        cells = CELLS_AT_ONCE // (len(self._rasters) if self._block else 1)
        block_width, block_height = self._block or (grid.width, 1)
        width = min(max(cells // (block_width * block_height), 1) * block_width, grid.width)
        height = max(cells // (width * block_height), 1) * block_height
        return [
            Window(left, top, min(width, grid.width - left), min(height, grid.height - top))
            for top in range(0, grid.height, height)
            for left in range(0, grid.width, width)
        ]

    def depths_m(self, window: Window, feedback: Feedback) -> Iterator[tuple[float, Array]]:
        """In the order of their times."""
        source = None
        for number, raster in enumerate(self._rasters):
            if raster.source != source:
                source, own = raster.source, _open(raster.source, raster.name)
                on_grid = own if raster.grid == self.grid else _warped(own, raster, self.grid)
            band, own_band = on_grid.GetRasterBand(raster.band), own.GetRasterBand(raster.band)
            depths = np.empty((window.height, window.width), np.float32)
            for rows in slices(window.height, max(CELLS_IN_ONE_READ // window.width, 1)):
                feedback.progress((number + rows.start / window.height) / len(self._rasters))
                strip = window._replace(top=window.top + rows.start, height=len(depths[rows]))
                depths[rows] = read_cells(raster.name, band, strip, raster.no_data, own_band)
            if raster.unit_m:
                depths *= np.float32(raster.unit_m)
            yield raster.t_s, depths


def _open(source: str, name: str) -> Any:
    file = checked(name, lambda: gdal.Open(source))
    if not file.RasterCount or file.GetGeoTransform(can_return_null=True) is None:
        raise InputError(f"'{name}' is no grid with a place on the map. Save its depths as a georeferenced GeoTIFF.")
    return file


def _checked_crs(own: Any, fallback: Any, name: str) -> Any:
    if not (own.isValid() or fallback.isValid()):
        raise InputError(f"'{name}' has no CRS. Give the one that its coordinates are in as CRS.")
    return own if own.isValid() else fallback


def _description(file: Any, number: int) -> str:
    """NetCDF keeps a band's time among its notes, and the unit among the file's."""
    band = file.GetRasterBand(number)
    axes = [
        f"{float(value):f} {file.GetMetadataItem(key.removeprefix('NETCDF_DIM_') + '#units') or ''}"
        for key, value in band.GetMetadata().items()
        if key.startswith("NETCDF_DIM_")
    ]
    return "; ".join(axes) or str(band.GetDescription())


def _warped(file: Any, raster: _Depths, grid: Grid | None, crs_wkt: str = "") -> Any:
    """Onto a grid, or else with north up in a CRS. Nothing is worked out until it is read."""
    place = {"outputBounds": grid.bounds.tolist(), "width": grid.width, "height": grid.height} if grid else {}
    options = gdal.WarpOptions(
        ["-novshift"],
        format="VRT",
        srcSRS=raster.grid.crs_wkt,
        dstSRS=grid.crs_wkt if grid else crs_wkt,
        outputType=gdal.GDT_Float32,
        dstNodata=np.nan,
        **place,
    )
    return checked(raster.name, lambda: gdal.Warp("", file, options=options))


def _common_grid(rasters: list[_Depths]) -> Grid:
    """It covers them all, with the cells of the finest, in the CRS of the first."""
    crs_wkt, upright = rasters[0].grid.crs_wkt, {}
    for grid, raster in {raster.grid: raster for raster in rasters}.items():
        _, across, turn, _, other_turn, down = grid.transform
        is_upright = grid.crs_wkt == crs_wkt and turn == other_turn == 0 and down < 0 < across
        file = None if is_upright else _open(raster.source, raster.name)
        upright[raster.name] = grid if is_upright else Grid.of(_warped(file, raster, None, crs_wkt), crs_wkt)
    finest = min(upright.values(), key=lambda grid: grid.transform[1])
    corner, cell = finest.bounds[:2], np.array([finest.transform[1], -finest.transform[5]])
    corners = (np.reshape([grid.bounds for grid in upright.values()], (-1, 2)) - corner) / cell
    low, high = np.floor(corners.min(axis=0) + 1e-3), np.ceil(corners.max(axis=0) - 1e-3)
    width, height = map(int, high - low)
    if (width, height) == (finest.width, finest.height):
        return finest
    if width * height > MOST_CELLS:
        first, *_, last = sorted(upright, key=lambda name: upright[name].bounds.sum())
        raise InputError(
            f"One grid for '{first}' and '{last}' would have {width:,} by {height:,} cells. "
            "Check the CRS of each, or clip the rasters to the town."
        )
    west, north = (corner + cell * [low[0], high[1]]).tolist()
    return Grid((west, float(cell[0]), 0, north, 0, -float(cell[1])), width, height, crs_wkt)
