"""Shapes that hold on one level, or on all."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array
from ..city.walkable import Walkable


def on_their_levels(walkable: Walkable, world_shapes: Array, level: Array) -> tuple[Array, Array]:
    """A copy in the atlas for each level on which a shape meets the scene, and its row. A NaN level means all."""
    rows, sheet = np.nonzero(np.isnan(level)[:, None] | (level[:, None] == walkable.levels))
    shapes = walkable.to_atlas(walkable.near_part(world_shapes)[rows], sheet)
    is_on_scene = shapely.intersects(walkable.area, shapes)
    return shapes[is_on_scene], rows[is_on_scene]
