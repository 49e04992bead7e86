"""Writing a GeoTIFF, and a style of classes beside it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from osgeo import gdal
from qgis.core import Qgis, QgsColorRampShader, QgsRasterShader, QgsSingleBandPseudoColorRenderer
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtXml import QDomDocument

from ...crowd_core.arrays import Array
from .geopackage import checked
from .rasters import Grid
from .storage import STYLE

OPTIONS = ["TILED=YES", "SPARSE_OK=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "BIGTIFF=IF_SAFER"]


class RasterWriter:
    """Of 32-bit numbers. A tile that is never written takes no room. The file is whole when the `with` block ends."""

    def __init__(
        self, path: Path, grid: Grid, no_data: float, bands: Sequence[str], unit: str = "", **notes: str
    ) -> None:
        driver = gdal.GetDriverByName("GTiff")
        self._file = checked(driver.Create(str(path), grid.width, grid.height, len(bands), gdal.GDT_Float32, OPTIONS))
        self._file.SetGeoTransform(grid.transform)
        self._file.SetProjection(grid.crs_wkt)
        self._file.SetMetadata(notes)
        for band, label in enumerate(bands, 1):
            self._file.GetRasterBand(band).SetDescription(label)
            self._file.GetRasterBand(band).SetNoDataValue(no_data)
            self._file.GetRasterBand(band).SetUnitType(unit)

    def __enter__(self) -> RasterWriter:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        gdal.ErrorReset()
        del self._file
        if failure is None:
            _check_written()

    def write(self, left: int, top: int, values: Array) -> None:
        """`values` is (band, row, column)."""
        gdal.ErrorReset()
        self._file.WriteRaster(left, top, values.shape[2], values.shape[1], values.astype(np.float32).tobytes())
        _check_written()


def write_style(raster_path: Path, classes: Iterable[tuple[float, str, str]]) -> None:
    """Each class has its greatest value, a label and a colour.

    It is made with no layer. QGIS would first stretch its bands, and GDAL prints an error for one that is constant.
    """
    ramp, shader = QgsColorRampShader(), QgsRasterShader()
    ramp.setColorRampType(QgsColorRampShader.Type.Discrete)
    ramp.setColorRampItemList(
        [QgsColorRampShader.ColorRampItem(most, QColor(colour), label) for most, label, colour in classes]
    )
    shader.setRasterShaderFunction(ramp)
    document = QDomDocument("qgis")
    root, pipe = document.createElement("qgis"), document.createElement("pipe")
    root.setAttribute("version", Qgis.QGIS_VERSION)
    root.setAttribute("styleCategories", "Symbology")
    QgsSingleBandPseudoColorRenderer(None, 1, shader).writeXml(document, pipe)
    document.appendChild(root).appendChild(pipe)
    raster_path.with_suffix(STYLE).write_text(document.toString(), encoding="utf-8")


def _check_written() -> None:
    if gdal.GetLastErrorType() >= gdal.CE_Failure:
        raise OSError(gdal.GetLastErrorMsg())
