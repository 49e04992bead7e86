"""Shapes that hold on one level, or on all."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array
from ..body import STANDING_CLEARANCE_M
from ..city.walkable import Walkable
from ..shapes import shifted


def on_their_levels(walkable: Walkable, world_shapes: Array, level: Array) -> tuple[Array, Array]:
    """A copy in the atlas for each level on which a shape meets the scene, and its row. A NaN level means all."""
    rows, sheet = np.nonzero(np.isnan(level)[:, None] | (level[:, None] == walkable.levels))
    shapes = walkable.to_atlas(walkable.near_part(world_shapes)[rows], sheet)
    is_on_scene = shapely.intersects(walkable.area, shapes)
    return shapes[is_on_scene], rows[is_on_scene]


def with_twins(walkable: Walkable, lines: Array) -> tuple[Array, Array]:
    """Lines in the atlas, and copies on the other level for those on a landing or a stair; and the row of each."""
    row, landing = shapely.STRtree(walkable.landings).query(lines, "dwithin", STANDING_CLEARANCE_M + 0.1)
    row, sheets = np.unique([row, walkable.landing_to[landing] - walkable.landing_from[landing]], axis=1)
    twins = shifted(lines[row], walkable.atlas_xy(np.zeros((2, len(row))), sheets))
    return np.append(lines, twins), np.append(np.arange(len(lines)), row)
