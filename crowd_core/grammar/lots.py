"""Made-up footprints along the streets of blocks that have no buildings."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, left_of, ragged_range, slices
from ..errors import InputError
from ..features import Features
from ..feedback import Feedback
from ..shapes import POLYGON, coordinates, points, single_parts, union_by
from .chance import keys_at, mixed, uniform
from .pieces import Rings, direction_and_length
from .volumes import offset

SETBACK_M = 2.0
STRAIGHTENING_M = 1.0  # less than the setback, so that no lot reaches a street
FRONTAGE_M = 16.0
DEPTHS_M = (11.0, 16.0)
STOREYS = (2, 5)
LEAST_FRONTAGE_M = 6.0
LEAST_AREA_M2 = 40.0
NARROWEST_M = 3.0
MOST_LOTS = 300_000
_AT_ONCE = 2_000


def cut_lots(roads: Features, footprints: Features, seed: int, feedback: Feedback) -> Features:
    """`roads` and `footprints` must be single, valid polygons. Roads of every level are kept clear."""
    if shapely.length(roads.shapes).sum() / FRONTAGE_M > MOST_LOTS:
        raise InputError(
            f"The roads of '{roads.name}' have room for over {MOST_LOTS:,} lots. Choose a smaller district."
        )
    blocks = _empty_blocks(roads.shapes, footprints.shapes, feedback.stage(0, 0.4))
    plots, block = _plots(blocks, roads.shapes, seed)
    tree, lots = shapely.STRtree(plots), [np.empty(0, object)]
    shapely.prepare(blocks)
    for some in slices(len(plots), _AT_ONCE):
        feedback.progress(0.4 + 0.6 * some.start / len(plots))
        shapes, own = plots[some].copy(), blocks[block[some]]
        sticks_out = ~shapely.contains(own, shapes)
        shapes[sticks_out] = shapely.intersection(shapes[sticks_out], own[sticks_out])
        # Where plots overlap, as at a corner, the one on the longer side of the block has the ground.
        row, other = tree.query(offset(plots[some], -0.01), "intersects")
        yields = (other < row + some.start) & (block[other] == block[some][row])
        lots.append(_trimmed(shapely.difference(shapes, union_by(plots[other[yields]], row[yields], len(shapes)))))
    shapes = np.concatenate(lots)
    draw = uniform(keys_at(coordinates(shapely.centroid(shapes)), seed), 0)
    storeys = STOREYS[0] + (draw * (STOREYS[1] - STOREYS[0] + 1)).astype(int)
    return Features.of(shapes, "lots", building_levels=storeys, generated=True)


def _empty_blocks(roads: Array, footprints: Array, feedback: Feedback) -> Array:
    """The land between and round the roads, drawn back from them."""
    if not len(roads):
        return roads
    streets = shapely.union_all(roads)
    feedback.progress(0.5)
    land = offset(shapely.convex_hull(streets), 2 * (SETBACK_M + DEPTHS_M[1]))
    blocks = single_parts(shapely.difference(land, streets), POLYGON)[0]
    blocks = np.delete(blocks, shapely.STRtree(footprints).query(blocks, "intersects")[0])
    feedback.progress(0.7)
    blocks = shapely.simplify(offset(blocks, -SETBACK_M), STRAIGHTENING_M)
    blocks = single_parts(blocks, POLYGON)[0]
    return blocks[shapely.area(blocks) >= LEAST_AREA_M2]


def _plots(blocks: Array, roads: Array, seed: int) -> tuple[Array, Array]:
    """Rectangles side by side along the street sides of each block, the longest first; and their blocks."""
    rings = Rings.of(blocks)
    corner = rings.xyz[:2]
    along, length_m = direction_and_length(corner[:, rings.following] - corner)
    edges = np.flatnonzero(length_m >= LEAST_FRONTAGE_M)
    middles = points(corner[:, edges] + along[:, edges] * length_m[edges] / 2)
    edges = edges[np.unique(shapely.STRtree(roads).query(middles, "dwithin", 3 * SETBACK_M)[0])]
    edges = edges[np.argsort(-length_m[edges], kind="stable")]
    counts = np.maximum(np.rint(length_m[edges] / FRONTAGE_M), 1).astype(int)
    which, rank = ragged_range(counts)
    edge, count = edges[which], counts[which]
    key, inward = keys_at(corner[:, edge], seed), left_of(along[:, edge])

    def party_wall(number: Array) -> Array:
        shift = np.where((number > 0) & (number < count), 0.5 * (uniform(key, number) - 0.5), 0)
        return corner[:, edge] + along[:, edge] * length_m[edge] * (number + shift) / count + 0.01 * inward

    left, right = party_wall(rank), party_wall(rank + 1)
    back = inward * np.interp(uniform(mixed(key, 0), rank), (0, 1), DEPTHS_M)
    return shapely.polygons(np.array([left, right, right + back, left + back]).transpose(2, 0, 1)), rings.owner[edge]


def _trimmed(shapes: Array) -> Array:
    """Without slivers and scraps."""
    core = offset(shapes, -NARROWEST_M / 2)
    opened = offset(core, NARROWEST_M / 2, mitre_limit=1.5)
    is_cut = shapely.area(opened) < shapely.area(shapes) - 0.01
    shapes[is_cut] = shapely.intersection(offset(opened[is_cut], -0.005), shapes[is_cut])
    lots = shapely.simplify(single_parts(shapes, POLYGON)[0], 0.001)
    return np.asarray(lots[shapely.area(lots) >= LEAST_AREA_M2])
