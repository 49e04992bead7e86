"""A table with coordinates in its columns, such as a CSV file, as a layer."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely

from ...crowd_core import Features, InputError
from ...crowd_core.arrays import Array

DEGREES = [(lon, lat) for lon in ("lon", "long", "lng", "longitude") for lat in ("lat", "latitude")]
PLAIN = [("x", "y"), ("easting", "northing"), ("xcoord", "ycoord"), ("point_x", "point_y")]
TITLE_ROWS = 10
SUMS = ["total", "sum", "grand total"]


def located(table: Features) -> tuple[Features, bool]:
    """The table's rows as points, and whether those are in degrees. Empty rows and a title are skipped."""
    headers = headings(table)
    words = [{"_".join(name.lower().split()) for name in header} for header in headers]
    found = [(row, pair) for row, names in enumerate(words) for pair in (*DEGREES, *PLAIN) if set(pair) <= names]
    if not found:
        raise InputError(
            f"Layer '{table.name}' is a table with no geometry, and no columns 'lon' and 'lat', or 'x' and 'y'. "
            "Name its columns so in the first row, or add it with Layer > Add Delimited Text Layer."
        )
    first, keys = found[0]
    table = under_heading(table, first, headers[first])
    for row in np.flatnonzero(np.any([np.isin(table.tags(key), SUMS) for key in table.fields], axis=0))[:1]:
        raise InputError(f"{table.label(row, 'Row')} looks like a total, which is no place. Delete that row.")
    # No coordinate has a thousands separator, so a comma is a decimal one.
    plain = replace(table, fields={key: np.char.replace(table.texts(key).astype(str), ",", ".") for key in keys})
    xy = np.array([plain.numbers(key, -1e8, 1e8) for key in keys])
    for row in np.flatnonzero(np.isnan(xy).any(axis=0))[:1]:
        raise InputError(
            f"{table.label(row, 'Row')} lacks its '{keys[0]}' or '{keys[1]}'. Enter both, or delete the row."
        )
    in_degrees = keys in DEGREES or bool((np.abs(xy.T) <= (180, 90)).all())
    return replace(table, shapes=shapely.points(xy.T)), in_degrees


def headings(table: Features) -> list[list[str]]:
    """What may be the row of headings: the fields' names, and the first rows, since a title may stand above it."""
    return [list(table.fields), *_cells(table).T[:TITLE_ROWS].tolist()]


def under_heading(table: Features, first: int, names: list[str]) -> Features:
    """The filled rows below one of `headings`, with these names for their fields."""
    named = {"_".join(name.split()): column for name, column in zip(names, table.fields.values()) if name.strip()}
    return replace(table, fields=named).take(first + np.flatnonzero((_cells(table)[:, first:] != "").any(axis=0)))


def _cells(table: Features) -> Array:
    return np.array([table.texts(key) for key in table.fields], object).reshape(len(table.fields), len(table))
