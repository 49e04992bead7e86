"""The engine's features and frames into GeoPackages."""

from __future__ import annotations

from contextlib import closing
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from osgeo import ogr
from qgis.core import QgsCoordinateReferenceSystem

from ...crowd_core import Features, Feedback, Frame
from ...crowd_core.arrays import Array, slices
from .geopackage import FIELD_TYPES, GEOMETRY_COLUMN, GeoPackageWriter
from .timeline import TIME_FIELD, timestamp

ROWS_AT_ONCE = 50_000
FRAME_FIELDS = {
    "person": int,
    "t_s": float,
    "level": int,
    "z_m": float,
    "speed_mps": float,
    "heading_deg": float,
    TIME_FIELD: datetime,
}
NO_BODY = "no_body"  # a field that only the flow model's frames have, so that no density is read from them
# The type of a field that has no values to tell it by.
EMPTY_FIELD_TYPES = {"level": int, "joins_level": int}


class FrameWriter(GeoPackageWriter):
    def __init__(self, path: Path, table: str, crs: QgsCoordinateReferenceSystem, has_bodies: bool = True) -> None:
        super().__init__(path, table, crs, ogr.wkbPoint, FRAME_FIELDS if has_bodies else {**FRAME_FIELDS, NO_BODY: int})
        self._marks = {} if has_bodies else {NO_BODY: 1}
        self.index(TIME_FIELD)

    def record(self, frame: Frame) -> None:
        columns = {
            "person": frame.person,
            "level": frame.level,
            "z_m": frame.z_m,
            "speed_mps": frame.speed_mps.astype(float).round(2),
            "heading_deg": frame.heading_deg.round() % 360,
        }
        self.add_points(frame.xy, columns, {"t_s": frame.t_s, TIME_FIELD: timestamp(frame.t_s), **self._marks})


def write_features(
    path: Path,
    table: str,
    crs: QgsCoordinateReferenceSystem,
    geometry_type: int,
    features: Features,
    feedback: Feedback,
) -> None:
    fields = _storable_fields(features)
    types = {name: _field_type(name, values) for name, values in fields.items()}
    with closing(GeoPackageWriter(path, table, crs, geometry_type, types)) as writer:
        for some in slices(len(features), ROWS_AT_ONCE):
            feedback.progress(some.start / len(features))
            columns = [_stored(values[some], types[name]) for name, values in fields.items()]
            writer.add_shapes(_promoted(features.shapes[some], geometry_type), columns)
        writer.finish()


def _storable_fields(features: Features) -> dict[str, Array]:
    """A GeoPackage keeps two names for itself and ignores letter case, so a user's field may need another name."""
    fields, taken = {}, {"fid", GEOMETRY_COLUMN}
    for name, values in features.fields.items():
        if name == "fid" and np.array_equal(values, np.arange(1, len(values) + 1)):
            continue  # the new layer's own fid says the same
        while name.lower() in taken:
            name = f"source_{name}"
        taken.add(name.lower())
        fields[name] = values
    return fields


def _field_type(name: str, values: Array) -> type:
    kinds = set(map(type, values.tolist() if values.dtype == object else values[:1].tolist())) - {type(None)}
    if not kinds:
        return EMPTY_FIELD_TYPES.get(name, {"f": float, "i": int, "b": bool}.get(values.dtype.kind, str))
    return float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 and kinds <= FIELD_TYPES.keys() else str


def _stored(values: Array, kind: type) -> list[Any]:
    """SQLite stores NaN as NULL by itself. Times were read in UTC, which is what a GeoPackage holds."""
    if kind is datetime:
        return [value and f"{value.isoformat(timespec='milliseconds')}Z" for value in values]
    return [value and value.isoformat() for value in values] if kind is date else list(values.tolist())


def _promoted(shapes: Array, geometry_type: int) -> Array:
    """Single shapes as multi-part ones, for a layer that holds both."""
    collect = {ogr.wkbMultiLineString: shapely.multilinestrings, ogr.wkbMultiPolygon: shapely.multipolygons}
    if geometry_type not in collect or not len(shapes):
        return shapes
    parts, rows = shapely.get_parts(shapes, return_index=True)
    return np.asarray(collect[geometry_type](parts, indices=rows, out=np.full(len(shapes), None)))
