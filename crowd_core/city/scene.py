"""Step 2.3: roads, squares, buildings and obstacles merged into the walkable scene."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely

from ..arrays import Array, whole_or_none
from ..errors import InputError
from ..features import Features
from ..feedback import SILENT, Feedback
from ..shapes import LINE, POLYGON, single_parts, touching_union, usable
from . import tags
from .buildings import footprints_of, stands_on_ground

PASSAGE_WIDTH_M = 2.0  # of a road's middle, which no footprint closes
LINE_OBSTACLE_WIDTH_M = 0.2
NEARBY_M = 200.0


def build_scene(
    roads: Features | None = None,
    areas: Features | None = None,
    buildings: Features | None = None,
    obstacles: Sequence[Features] = (),
    feedback: Feedback = SILENT,
) -> Features:
    """Walkable polygons by level. They overlap at junctions, so that each keeps its street's fields."""
    given = [(layer, kind) for layer, kind in ((roads, "street"), (areas, "square")) if layer is not None]
    if not given:
        raise InputError("There is nothing to walk on. Give road polygons, areas, or both.")
    ground = Features.joined([_described(usable(layer, (POLYGON,), feedback), kind) for layer, kind in given], "scene")
    level, joins_level = ground.column("level"), ground.loose_numbers("joins_level")
    shapes, middles = ground.shapes.copy(), _middles(ground)
    feedback.progress(0.2)

    if buildings is not None:
        footprints = footprints_of(buildings, feedback)
        rows = np.flatnonzero((level == 0) & np.isnan(joins_level) & (ground.column("kind") != "passage"))
        built_on = touching_union(shapes[rows], footprints.shapes[stands_on_ground(footprints)])
        shapes[rows] = shapely.difference(shapes[rows], shapely.difference(built_on, middles[rows]))
    feedback.progress(0.7)

    for layer in obstacles:
        blocks = obstacle_polygons(layer, feedback)
        if len(blocks) and not shapely.STRtree(shapes).query(blocks.shapes, "dwithin", NEARBY_M).size:
            feedback.warn(f"No obstacle of layer '{layer.name}' is near the scene. Check the layer's CRS.")
        block_level = tags.levels_or_ground(blocks)
        for number in np.unique(block_level):
            rows = np.flatnonzero((level == number) | (joins_level == number))
            blocked = touching_union(shapes[rows], blocks.shapes[block_level == number])
            shapes[rows] = shapely.difference(shapes[rows], blocked)

    pieces, rows = single_parts(shapes, POLYGON)
    # A scrap of a guessed width that lies behind a wall or a house is not part of the street.
    is_scrap = ground.column("guessed")[rows] & ~shapely.intersects(pieces, middles[rows])
    is_scrap &= ~shapely.is_empty(middles[rows])
    if is_scrap.all():
        names = " and ".join(f"'{layer.name}'" for layer, _ in given)
        raise InputError(f"No walkable area is left of {names}. Check that it has polygons which nothing covers.")
    return ground.take(rows[~is_scrap], pieces[~is_scrap])


def obstacle_polygons(obstacles: Features, feedback: Feedback = SILENT) -> Features:
    """Polygons as they are, and lines at their `width`."""
    blocks = usable(obstacles, (LINE, POLYGON), feedback)
    shapes, is_line = blocks.shapes.copy(), shapely.get_dimensions(blocks.shapes) == LINE
    width_m = np.nan_to_num(blocks.lengths_m("width"), nan=LINE_OBSTACLE_WIDTH_M)
    shapes[is_line] = shapely.buffer(
        shapes[is_line], width_m[is_line] / 2, cap_style="square", join_style="mitre", mitre_limit=2
    )
    return blocks.take(np.arange(len(blocks)), shapes)


def _described(polygons: Features, default_kind: str) -> Features:
    level, kind, street = tags.stated_levels(polygons), polygons.tags("kind"), polygons.texts("street")
    joins_level = tags.stated_levels(polygons, "joins_level")
    return Features.of(
        polygons.shapes,
        level=np.where(np.isnan(level), tags.way_levels(polygons), level).astype(int),
        joins_level=whole_or_none(joins_level),
        kind=np.where(kind == "", default_kind, kind),
        street=np.where(street == "", polygons.texts("name"), street),
        width=polygons.lengths_m("width") if default_kind == "street" else np.nan,
        guessed=tags.is_yes(polygons, "guessed"),
    )


def _middles(ground: Features) -> Array:
    """The strip along the centre line of each road; empty for a polygon with no width."""
    width_m, is_landing = ground.column("width"), ~np.isnan(ground.loose_numbers("joins_level"))
    middles = np.full(len(ground), shapely.Polygon())
    rows = np.flatnonzero((width_m > 0) & ~is_landing)
    shapes = ground.shapes[rows]
    inset_m = np.maximum(width_m[rows] - PASSAGE_WIDTH_M, 0) / 2
    # Shrinking a road also draws back its square ends, so the stretch next to a landing or a square is put back.
    mouths = shapely.buffer(
        touching_union(shapes, ground.shapes[is_landing | np.isnan(width_m)]), inset_m, join_style="mitre"
    )
    middles[rows] = shapely.union(shapely.buffer(shapes, -inset_m, join_style="mitre"), mouths)
    return middles
