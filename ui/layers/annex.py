"""A scene's obstacles, kept beside it in its GeoPackage: placing people needs to know what lies off the streets."""

from __future__ import annotations

from pathlib import Path

from osgeo import gdal, ogr
from qgis.core import QgsCoordinateReferenceSystem

from ...crowd_core import Features, Feedback
from .geopackage import checked
from .writing import write_features

SUFFIX = "_obstacles"


def add_annex(
    path: Path, table: str, crs: QgsCoordinateReferenceSystem, polygons: Features, feedback: Feedback
) -> None:
    alone = path.with_name("annex.gpkg")
    write_features(alone, table + SUFFIX, crs, ogr.wkbMultiPolygon, polygons, feedback)
    checked(gdal.VectorTranslate(str(path), str(alone), accessMode="update"))


def find_annex(path: Path, table: str | None) -> str | None:
    """Its source for a layer. With no table named, QGIS opens a file's first."""
    source = checked(ogr.Open(str(path)))
    tables = [layer.GetName() for layer in source]
    name = (table or tables[0]) + SUFFIX
    return f"{path}|layername={name}" if name in tables else None
