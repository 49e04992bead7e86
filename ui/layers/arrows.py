"""One-way streets as arrows, for pictures that QGIS does not draw."""

from __future__ import annotations

import numpy as np
import shapely

from ...crowd_core.arrays import Array, left_of, ragged_range, unit
from ...crowd_core.shapes import coordinates, polygon_union

SPACING = 3.0  # between the heads, in their own lengths
HALF_HEAD, HALF_SHAFT = 0.4, 0.06  # widths, likewise


def arrows(lines: Array, head_m: float) -> Array:
    """A polygon for each single line: the line itself, with at least one head that points the way it was drawn."""
    length_m = shapely.length(lines)
    count = np.maximum(length_m // (SPACING * head_m), 1).astype(int)
    owner, rank = ragged_range(count)
    along_m = (rank + 0.5) * (length_m / count)[owner]
    behind, ahead = (
        coordinates(shapely.line_interpolate_point(lines[owner], np.maximum(along_m + by_m, 0)))
        for by_m in (-head_m / 2, head_m / 2)
    )
    middle, forward = (behind + ahead) / 2, head_m * unit(ahead - behind)
    base, aside = middle - forward / 2, HALF_HEAD * left_of(forward)
    heads = shapely.polygons(np.array([base + forward, base + aside, base - aside]).transpose(2, 0, 1))
    shapes = shapely.buffer(lines, HALF_SHAFT * head_m, cap_style="flat")
    for row, shaft in enumerate(shapes):
        shapes[row] = polygon_union(np.append(heads[owner == row], shaft))
    return np.asarray(shapes)
