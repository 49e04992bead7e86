"""Step 2.2: buildings from footprints."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, run_starts
from ..city.buildings import footprints_of, sizes_of
from ..features import Features
from ..feedback import SILENT, Feedback
from ..shapes import segments


def generate_buildings(footprints: Features, *, feedback: Feedback = SILENT) -> Features:
    """A closed solid with outward faces on each footprint. The footprints' own fields are kept."""
    flat = footprints_of(footprints, feedback)
    sizes, rows = sizes_of(flat), np.arange(len(flat))
    return flat.take(rows, _prisms(flat.shapes, sizes.base_m, sizes.top_m)).with_fields(
        building_id=rows + 1,
        part=np.full(len(flat), "body", object),
        colour=np.full(len(flat), "#e6d5bd", object),
        height_m=sizes.top_m,
        guessed=sizes.is_guessed,
        generated=np.zeros(len(flat), bool),
    )


def _prisms(clockwise: Array, base_m: Array, top_m: Array) -> Array:
    """Normalised polygons run clockwise, which faces down: right for the floor, and reversed for the roof."""
    if not len(clockwise):
        return clockwise
    outlines, building = shapely.get_rings(clockwise, return_index=True)
    start, end, outline = segments(outlines)
    owner = building[outline]
    low_m, high_m = base_m[owner], top_m[owner]
    corners = np.array([[*end, low_m], [*start, low_m], [*start, high_m], [*end, high_m]])
    walls = shapely.polygons(corners.transpose(2, 0, 1))
    floors, roofs = shapely.force_3d(clockwise, base_m), shapely.force_3d(shapely.reverse(clockwise), top_m)
    each = building[run_starts(building)]
    faces, solid = np.concatenate([floors, walls, roofs]), np.concatenate([each, owner, each])
    order = np.argsort(solid, kind="stable")
    return np.asarray(shapely.multipolygons(faces[order], indices=solid[order]))
