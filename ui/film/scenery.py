"""The town as coloured triangles."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import shapely

from ...crowd_core import Features, Feedback
from ...crowd_core.arrays import Array, left_of, ragged_range, slices, unit
from ...crowd_core.city import tags
from ...crowd_core.city.buildings import stands_on_ground
from ...crowd_core.shapes import (
    LINE,
    POLYGON,
    Shape,
    polygon_union,
    rings,
    segments,
    single_parts,
    touching_union,
)
from ..layers.looks_3d import DECK_THICKNESS_M
from . import palette
from .decks import Decks
from .town import Town
from .triangles import area_vectors, quads, triangulate

HORIZON_M = 60_000.0
LAYER_M = 0.03  # between flat things that lie on each other
PARAPET_HEIGHT_M = 0.8
PARAPET_WIDTH_M = 0.2
PIER_SPACING_M = 16.0
PIER_RADIUS_M = 0.5
OBSTACLE_HEIGHT_M = 1.3
GATEWAY_HEIGHT_M = 2.7
GATEWAY_PROUD_M = 0.2  # of the wall, to cover its windows
CORE_INSET_M = 0.4  # behind the windows
BUILDINGS_AT_ONCE = 2_000


class Part(NamedTuple):
    triangles: Array  # (n, 3, 3)
    rgb: Array  # (n, 3), or one for all
    is_detail: Array | bool = False  # may be left out where it is too small to see


def ground(town: Town) -> Iterator[Part]:
    """Flat things, the uppermost first."""
    is_flat = ~town.is_below(town.level, town.z_m) & (town.z_m <= town.ground_m)
    on_ground = (town.level == town.surface_level) | (town.joins_level == town.surface_level)
    is_way_down = on_ground & (np.fmin(town.level, town.joins_level) < town.surface_level)
    layers = [
        (town.exits.shapes[tags.levels_or_ground(town.exits) == town.surface_level], palette.EXIT),
        (town.scene.shapes[is_way_down], palette.OPENING),
        (town.scene.shapes[is_flat], palette.PAVING),
        (town.obstacles.shapes[town.is_water], palette.WATER),
    ]
    for depth, (shapes, colour) in enumerate(layers, -2):
        yield Part(_tops(shapes, town.ground_m - depth * LAYER_M), palette.rgb(colour))
    yield Part(_land(town.ground_m - 2 * LAYER_M), palette.rgb(palette.LAND))


def _land(z_m: float) -> Array:
    """In rings that grow outwards: haze and depth are inexact across a triangle that is far larger than the view."""
    spots = np.outer(np.append(0, np.geomspace(40, HORIZON_M, 32)), np.exp(2j * np.pi * np.linspace(0, 1, 25)))
    grid = np.dstack([spots.real, spots.imag, np.full(spots.shape, z_m)])
    return quads(*(part.reshape(-1, 3) for part in (grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:])))


def buildings(town: Town, feedback: Feedback) -> tuple[Part, Part]:
    """The buildings, and a plain core inside each generated one, which shows where its details are left out."""
    solids, blocks = town.buildings, [(np.empty((0, 3, 3)), np.empty(0, int))]
    for some in slices(len(solids), BUILDINGS_AT_ONCE):
        feedback.progress(some.start / len(solids))
        faces, row = single_parts(solids.shapes[some], POLYGON)
        triangles, face = triangulate(faces)
        blocks.append((triangles, some.start + row[face]))
    triangles, row = map(np.concatenate, zip(*blocks))
    rgb, is_roof = palette.rgb(solids.texts("colour"))[row], (solids.tags("part") == "roof")[row]

    house, count = town.house[row], town.house.max(initial=0) + 1
    base_m, eaves_m, lowest_m = np.full(count, np.inf), np.full(count, np.inf), triangles[..., 2].min(axis=1)
    np.minimum.at(base_m, house, lowest_m)
    np.minimum.at(eaves_m, house[is_roof], lowest_m[is_roof])
    wall_m2 = np.hypot(*area_vectors(triangles).T[:2]) * ~is_roof + 1e-9
    sums = np.column_stack([np.bincount(house, wall_m2 * part, count) for part in rgb.T])
    mean_rgb = sums / (np.bincount(house, wall_m2, count)[:, None] + 1e-12)

    owner = town.footprints.column("house").astype(int)
    cored = np.flatnonzero((owner > 0) & np.isfinite(eaves_m[owner]))
    plans, plan = single_parts(
        shapely.buffer(town.footprints.shapes[cored], -CORE_INSET_M, join_style="mitre"), POLYGON
    )
    outlines, outline = shapely.get_rings(shapely.normalize(plans), return_index=True)
    start, end, side = segments(outlines)
    owner = owner[cored][plan][outline][side]
    is_detail = ~is_roof & np.isin(house, owner) & (lowest_m < eaves_m[house] - CORE_INSET_M)
    cores = _walls(start, end, base_m[owner], eaves_m[owner])
    return Part(triangles, rgb, is_detail), Part(cores, mean_rgb[np.tile(owner, 2)])


def structures(town: Town, decks: Decks, feedback: Feedback) -> Iterator[Part]:
    """Whatever else stands on the ground."""
    yield _gateways(town)
    is_hedge = town.obstacles.tags("kind") == "hedge"
    for is_kind, colour in ((is_hedge, palette.HEDGE), (~is_hedge & ~town.is_water, palette.STONE)):
        blocks = _prisms(town.obstacles.shapes[is_kind], town.ground_m, town.ground_m + OBSTACLE_HEIGHT_M)
        yield Part(blocks, palette.rgb(colour))
    yield Part(_prisms(town.closed, town.ground_m, town.ground_m + OBSTACLE_HEIGHT_M), palette.rgb(palette.CLOSED))
    for level, z_m, deck in decks.raised:
        feedback.progress(1)
        yield from _bridge(town, decks, level, z_m, deck)


def painted(town: Town, decks: Decks, mark: Features) -> Part:
    """One mark, on the ground or the deck of its level."""
    level, (shape,) = mark.column("level")[0], mark.shapes
    tops = [_tops(shape if level == town.surface_level else shapely.Polygon(), town.ground_m + 3 * LAYER_M)]
    for own, z_m, deck in decks.raised:
        if own == level:
            tops.append(_raised(decks, own, z_m, _tops(decks.in_tiles(shape & deck, own), 4 * LAYER_M)))
    return Part(np.concatenate(tops), palette.rgb(mark.column("colour")))


def _raised(decks: Decks, level: int, z_m: float, triangles: Array) -> Array:
    xyz = triangles.reshape(-1, 3).copy()
    xyz[:, 2] += decks.heights_m(xyz[:, :2].T, np.full(len(xyz), level), np.full(len(xyz), z_m))
    return xyz.reshape(-1, 3, 3)


def _bridge(town: Town, decks: Decks, level: int, z_m: float, deck: Shape) -> Iterator[Part]:
    raised = partial(_raised, decks, level, z_m)
    top = _tops(decks.in_tiles(deck, level), LAYER_M)
    yield Part(raised(top), palette.rgb(palette.DECK))
    exits = town.exits.shapes[tags.levels_or_ground(town.exits) == level]
    yield Part(raised(_tops(shapely.intersection(exits, deck), 3 * LAYER_M)), palette.rgb(palette.EXIT))

    # The parapet stands outside the deck, and is open wherever the way goes on.
    goes_on = town.scene.shapes[(town.level == level) | (town.joins_level == level)]
    rim = deck.buffer(PARAPET_WIDTH_M, join_style="mitre", mitre_limit=1.5)
    parapet = rim - polygon_union(goes_on[shapely.intersects(goes_on, rim)])
    parapets = _prisms(decks.in_tiles(parapet, level), -DECK_THICKNESS_M, PARAPET_HEIGHT_M)
    underside = top[:, ::-1] - [0, 0, DECK_THICKNESS_M]
    yield Part(raised(np.concatenate([parapets, underside])), palette.rgb(palette.STONE))

    outlines = rings(deck.buffer(-PIER_RADIUS_M))
    count = (shapely.length(outlines) // PIER_SPACING_M).astype(int)
    owner, rank = ragged_range(count)
    spots = shapely.line_interpolate_point(outlines[owner], (rank + 0.5) / count[owner], normalized=True)
    beneath = shapely.STRtree(town.scene.shapes[(town.level < level) & (town.level >= town.surface_level)])
    spots = np.delete(spots, beneath.query(spots, "dwithin", 2 * PIER_RADIUS_M)[0])  # people walk there
    piers = _prisms(shapely.buffer(spots, PIER_RADIUS_M, quad_segs=2), 0, 1)
    is_top, piers[..., 2] = piers[..., 2] > 0, -DECK_THICKNESS_M
    piers = raised(piers)
    piers[..., 2] = np.where(is_top, piers[..., 2], town.ground_m - 2 * LAYER_M)
    yield Part(piers, palette.rgb(palette.STONE))


def _gateways(town: Town) -> Part:
    """A dark opening wherever a way leads through a house, so that nobody seems to walk into a wall."""
    ways = shapely.buffer(town.scene.shapes[town.level == 0], -GATEWAY_PROUD_M, quad_segs=1)
    houses = town.footprints.shapes[stands_on_ground(town.footprints)]
    houses = houses[np.unique(shapely.STRtree(ways).query(houses, predicate="intersects")[0])]
    fronts = rings(shapely.normalize(polygon_union(houses)))
    openings = shapely.intersection(fronts, touching_union(fronts, ways))
    start, end, _ = segments(single_parts(openings, LINE)[0])
    proud = left_of(unit(end - start)) * GATEWAY_PROUD_M
    sides = [_walls(a + by, b + by, 0, GATEWAY_HEIGHT_M) for a, b, by in ((start, end, proud), (end, start, -proud))]
    return Part(np.concatenate(sides), palette.rgb(palette.OPENING))


def _tops(polygons: Array | Shape, z_m: float) -> Array:
    triangles = triangulate(shapely.reverse(shapely.normalize(single_parts(polygons, POLYGON)[0])))[0]
    triangles[..., 2] = z_m
    return triangles


def _walls(start: Array, end: Array, low_m: Array | float, high_m: Array | float) -> Array:
    """They face left."""
    corners = ((end, low_m), (start, low_m), (start, high_m), (end, high_m))
    return quads(*(np.column_stack([*xy, np.full(xy.shape[1], z_m)]) for xy, z_m in corners))


def _prisms(polygons: Array, low_m: float, high_m: float) -> Array:
    start, end, _ = segments(rings(shapely.normalize(polygons)))
    return np.concatenate([_tops(polygons, high_m), _walls(start, end, low_m, high_m)])
