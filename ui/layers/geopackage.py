"""One layer in a new GeoPackage. GDAL makes the table; the rows go in through SQLite.

A feature sink is several times slower, and drops the milliseconds that tell two frames apart.
"""

from __future__ import annotations

import sqlite3
import struct
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from datetime import date, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import shapely
from osgeo import gdal, ogr, osr
from qgis.core import QgsCoordinateReferenceSystem

from ...crowd_core.arrays import Array, slices
from ...crowd_core.feedback import SILENT, Feedback

FIELD_TYPES = {
    bool: ogr.OFTInteger,
    int: ogr.OFTInteger64,
    float: ogr.OFTReal,
    datetime: ogr.OFTDateTime,
    date: ogr.OFTDate,
    bytes: ogr.OFTBinary,
    str: ogr.OFTString,
}
GEOMETRY_COLUMN = "geom"
INDEX_CACHE_KIB = 200_000  # with the usual 2,000, a large index is read from the file again for each row
CANCEL_CHECK_S = 0.1
MOST_PARAMETERS = 999  # of one statement, in any SQLite
KEPT_STATEMENTS = 256  # there is one for each number of points that a statement takes
_POINT_BLOB = np.dtype([("head", "V13"), ("xy", "<f8", 2)])
_WKB_POINT = struct.pack("<BI", 1, 1)
_STYLE_TEXTS = "f_table_catalog f_table_schema f_table_name f_geometry_column styleName styleQML styleSLD"
_STYLE_FIELDS: dict[str, type] = {  # the table in which QGIS looks for a layer's style
    **dict.fromkeys(_STYLE_TEXTS.split(), str),
    "useAsDefault": bool,
    **dict.fromkeys(["description", "owner", "ui"], str),
    "update_time": datetime,
}


class GeoPackageWriter:
    def __init__(
        self, path: Path, table: str, crs: QgsCoordinateReferenceSystem, geometry_type: int, fields: dict[str, type]
    ) -> None:
        self._table, self._count, self._has_shapes = table, 0, geometry_type != ogr.wkbNone
        self._fields = list(fields)
        self._low, self._high = np.full(2, np.inf), np.full(2, -np.inf)
        path.write_bytes(_empty_package(table, crs, geometry_type, fields))
        self._database = database = sqlite3.connect(path, cached_statements=KEPT_STATEMENTS)
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")  # a failed file is thrown away
        (srs_id,) = database.execute("SELECT srs_id FROM gpkg_geometry_columns").fetchone() or [0]
        self._blob_head = struct.pack("<2sBBi", b"GP", 0, 1, srs_id)
        # GDAL counts rows with triggers. Counting once at the end is quicker.
        query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?"
        self._triggers = dict(database.execute(query, [table]))
        for name in self._triggers:
            database.execute(f"DROP TRIGGER {quoted(name)}")

    def index(self, field: str) -> None:
        """Where rows come in the order of a field, its index is cheaper kept from the start than made afterwards."""
        self._database.execute(_create_index(self._table, field))

    def add_points(self, xy: Array, columns: dict[str, Array], shared: dict[str, Any]) -> None:
        """`shared` are the fields that have one value for all these points.

        A statement costs more than a row, and so does each value that Python hands over. So each statement takes many
        points, with the shared values once and their shapes as one blob.
        """
        count, width = xy.shape[1], len(columns)
        blobs = np.empty(count, _POINT_BLOB)
        blobs["head"], blobs["xy"] = self._blob_head + _WKB_POINT, xy.T
        values: list[Any] = [None] * (count * width)
        for number, column in enumerate(columns.values()):
            values[number::width] = column.tolist()
        names = (*shared, *columns)
        for some in slices(count, (MOST_PARAMETERS - 1 - len(shared)) // width):
            self._database.execute(
                _insert_points(self._table, names, width, some.stop - some.start),
                [blobs[some].tobytes(), *shared.values(), *values[some.start * width : some.stop * width]],
            )
        self._note_rows(count, xy)

    def add_shapes(self, shapes: Array, columns: Iterable[Iterable[Any]]) -> None:
        """With a column for each field."""
        names = self._fields
        if self._has_shapes:
            blobs, is_drawn = np.full(len(shapes), None), shapely.get_num_coordinates(shapes) > 0
            blobs[is_drawn] = np.array([self._blob_head], object) + shapely.to_wkb(shapes[is_drawn], flavor="iso")
            names, columns = [GEOMETRY_COLUMN, *names], [blobs.tolist(), *columns]
        marks = ", ".join("?" * len(names))
        self._database.executemany(f"{_insert_into(self._table, names)} VALUES ({marks})", zip(*columns))
        self._note_rows(len(shapes), shapely.get_coordinates(shapes).T)

    def finish(self) -> None:
        database = self._database
        if np.isfinite(self._low).all():
            database.execute(
                "UPDATE gpkg_contents SET min_x = ?, min_y = ?, max_x = ?, max_y = ?", [*self._low, *self._high]
            )
        database.execute("UPDATE gpkg_ogr_contents SET feature_count = ?", [self._count])
        for statement in self._triggers.values():
            database.execute(statement)
        database.commit()
        self.close()

    def close(self) -> None:
        self._database.close()

    def _note_rows(self, count: int, xy: Array) -> None:
        self._count += count
        self._low = np.minimum(self._low, xy.min(axis=1, initial=np.inf))
        self._high = np.maximum(self._high, xy.max(axis=1, initial=-np.inf))


def _create_index(table: str, field: str) -> str:
    return f"CREATE INDEX IF NOT EXISTS {quoted(f'{table}_{field}')} ON {quoted(table)} ({quoted(field)})"


def _insert_into(table: str, names: Iterable[str]) -> str:
    return f"INSERT INTO {quoted(table)} ({', '.join(map(quoted, names))})"


@lru_cache(KEPT_STATEMENTS)
def _insert_points(table: str, names: tuple[str, ...], width: int, count: int) -> str:
    """Its parameters are the blob of all shapes, the shared values, and then `width` values for each point."""
    size = _POINT_BLOB.itemsize
    rows = ", ".join(f"({row * size + 1}{', ?' * width})" for row in range(count))
    shared, own = ", ?" * (len(names) - width), "".join(f", column{number + 2}" for number in range(width))
    insert = _insert_into(table, (GEOMETRY_COLUMN, *names))
    return f"{insert} SELECT substr(?, column1, {size}){shared}{own} FROM (VALUES {rows})"  # nosec B608 # no values


def dress(path: Path, table: str, style_qml: str, indexed_field: str | None, feedback: Feedback = SILENT) -> None:
    """Give a table its default style, and an index: on a field if given, else a spatial one.

    Never both. SQLite would answer a frame's query from the spatial index, a hundred times more slowly.
    """
    source = checked(ogr.Open(str(path), update=True))
    if source.GetLayerByName(table).GetGeomType() == ogr.wkbNone:
        return
    if indexed_field:
        index = _create_index(table, indexed_field)
    else:
        name = quoted(table, "'")
        index = f"SELECT CreateSpatialIndex({name}, '{GEOMETRY_COLUMN}')"
    _execute(source, f"PRAGMA cache_size = -{INDEX_CACHE_KIB}", SILENT)
    _execute(source, index, feedback)
    if source.GetLayerByName("layer_styles") is None:
        _add_fields(checked(source.CreateLayer("layer_styles", None, ogr.wkbNone, ["FID=id"])), _STYLE_FIELDS)
    del source
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM layer_styles WHERE f_table_name = ?", [table])
        database.execute(
            f"INSERT INTO layer_styles ({_STYLE_TEXTS.replace(' ', ', ')}, useAsDefault) "  # nosec B608 # our own names
            "VALUES ('', '', ?, ?, ?, ?, '', 1)",
            [table, GEOMETRY_COLUMN, table, style_qml],
        )


def checked(made: Any) -> Any:
    """GDAL answers a failure with None, unless some plugin has switched its exceptions on."""
    if made is None:
        raise OSError(gdal.GetLastErrorMsg())
    return made


@contextmanager
def gdal_messages() -> Iterator[list[tuple[int, str]]]:
    """Collects the class and the text of each warning and error, which GDAL would print."""
    messages: list[tuple[int, str]] = []
    gdal.PushErrorHandler(lambda kind, _, text: messages.append((kind, text)) if kind >= gdal.CE_Warning else None)
    try:
        yield messages
    finally:
        gdal.PopErrorHandler()


def quoted(text: str, mark: str = '"') -> str:
    return mark + text.replace(mark, mark * 2) + mark


def _empty_package(table: str, crs: QgsCoordinateReferenceSystem, geometry_type: int, fields: dict[str, type]) -> bytes:
    """Made in memory: on a full disk GDAL would fail in a destructor, which prints a traceback."""
    system, name = osr.SpatialReference(), f"/vsimem/{uuid4()}.gpkg"
    system.SetFromUserInput(crs.authid() if crs.authid().startswith("EPSG:") else crs.toWkt())
    source = checked(ogr.GetDriverByName("GPKG").CreateDataSource(name))
    has_shapes = geometry_type != ogr.wkbNone
    layer = checked(source.CreateLayer(table, system if has_shapes else None, geometry_type, ["SPATIAL_INDEX=NO"]))
    _add_fields(layer, fields)
    del layer, source
    package = bytes(gdal.VSIGetMemFileBuffer_unsafe(name))
    gdal.Unlink(name)
    return package


def _execute(source: Any, statement: str, feedback: Feedback) -> None:
    """A long statement reports nothing, so it runs in another thread while this one listens for a cancel."""

    def execute() -> None:
        if (rows := source.ExecuteSQL(statement)) is not None:
            source.ReleaseResultSet(rows)
        if gdal.GetLastErrorType() >= gdal.CE_Failure:
            raise OSError(gdal.GetLastErrorMsg())

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(execute)
        while wait([running], CANCEL_CHECK_S).not_done:
            if feedback.is_cancelled():
                source.AbortSQL()
    feedback.progress(1)
    running.result()


def _add_fields(layer: Any, fields: dict[str, type]) -> None:
    for name, kind in fields.items():
        field = ogr.FieldDefn(name, FIELD_TYPES[kind])
        if kind is bool:
            field.SetSubType(ogr.OFSTBoolean)
        layer.CreateField(field)
