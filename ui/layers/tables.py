"""A table with coordinates in its columns, such as a CSV file, as a layer."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely

from ...crowd_core import Features, InputError

DEGREES = [(lon, lat) for lon in ("lon", "long", "lng", "longitude") for lat in ("lat", "latitude")]
PLAIN = [("x", "y"), ("easting", "northing"), ("xcoord", "ycoord"), ("point_x", "point_y")]
TITLE_ROWS = 10


def located(table: Features) -> tuple[Features, bool]:
    """The table's rows as points, and whether those are in degrees. Empty rows and a title are skipped."""
    cells = np.array([table.texts(key) for key in table.fields], object).reshape(len(table.fields), len(table))
    headers = [list(table.fields), *cells.T[:TITLE_ROWS].tolist()]
    words = [{name.strip().lower() for name in header} for header in headers]
    found = [(row, pair) for row, names in enumerate(words) for pair in (*DEGREES, *PLAIN) if set(pair) <= names]
    if not found:
        raise InputError(
            f"Layer '{table.name}' is a table with no geometry, and no columns 'lon' and 'lat', or 'x' and 'y'. "
            "Name its columns so in the first row, or add it with Layer > Add Delimited Text Layer."
        )
    first, keys = found[0]
    named = {name.strip(): column for name, column in zip(headers[first], table.fields.values()) if name.strip()}
    rows = first + np.flatnonzero((cells[:, first:] != "").any(axis=0))
    table = replace(table, fields=named).take(rows)
    # No coordinate has a thousands separator, so a comma is a decimal one.
    plain = replace(table, fields={key: np.char.replace(table.texts(key).astype(str), ",", ".") for key in keys})
    xy = np.array([plain.numbers(key, -1e8, 1e8) for key in keys])
    for row in np.flatnonzero(np.isnan(xy).any(axis=0))[:1]:
        raise InputError(
            f"{table.label(row, 'Row')} lacks its '{keys[0]}' or '{keys[1]}'. Enter both, or delete the row."
        )
    in_degrees = keys in DEGREES or bool((np.abs(xy.T) <= (180, 90)).all())
    return replace(table, shapes=shapely.points(xy.T)), in_degrees
