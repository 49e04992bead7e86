"""Step 2.2: footprints raised to their height."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, run_starts
from ..features import Features
from ..feedback import SILENT, Feedback
from ..shapes import POLYGON, segments, usable
from . import tags


def generate_buildings(footprints: Features, feedback: Feedback = SILENT) -> Features:
    """A closed solid with outward faces on each footprint. The footprints' own fields are kept."""
    flat = usable(footprints, (POLYGON,), feedback)
    height_m, is_guessed = tags.building_heights_m(flat)
    base_m = flat.lengths_m("min_height")
    base_m = np.where(base_m < height_m, base_m, 0)
    solids = flat.take(np.arange(len(flat)), _prisms(flat.shapes, base_m, height_m))
    return solids.with_fields(height_m=height_m, guessed=is_guessed)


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
