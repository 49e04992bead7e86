"""The zone that people must leave, and the ways that lead out of it."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array
from ..errors import InputError
from ..features import Features
from ..feedback import Feedback
from ..region import Region
from ..shapes import LINE, POLYGON, Shape, coordinates, grown, multiline, polygon_union, single_parts, usable
from . import tags
from .walkable import Walkable

GRAZING_M = 5.0
DEAD_END_M = 50.0  # a way that gets this far from the zone leads somewhere, even if it ends there
LEAST_DEPTH_M = 0.5
MAP_EDGE_M = 3.0


def zone_in_atlas(walkable: Walkable, zone: Features, feedback: Feedback) -> Shape:
    atlas_zone = walkable.on_every_sheet(polygon_union(usable(zone, (POLYGON,), feedback).shapes))
    if not shapely.intersects(walkable.roomy, atlas_zone):
        raise InputError(f"The zone '{zone.name}' holds no walkable area. Draw it over the scene, and check its CRS.")
    shapely.prepare(atlas_zone)
    return atlas_zone


def mapped_m(zone: Features) -> float:
    """How far beyond a zone from a map file that map is complete; NaN for a zone that someone drew."""
    return float(zone.loose_numbers("mapped_m").min())


def ways_out(walkable: Walkable, zone: Features, atlas_zone: Shape, feedback: Feedback) -> tuple[Array, Array]:
    """The lines where a way leads out of the zone, and their widths."""
    lines = open_parts(walkable, atlas_zone.boundary)
    beyond, network = walkable.networks(shapely.difference(walkable.area, atlas_zone))
    middles = shapely.line_interpolate_point(lines, 0.5, normalized=True)
    part, line = shapely.STRtree(middles).query(beyond, predicate="dwithin", distance=0.01)
    xy, corner_of = shapely.get_coordinates(beyond, return_index=True)

    def leading_to(is_safe: Array) -> Array:
        return np.unique(line[np.isin(network[part], network[corner_of[is_safe]]) | shapely.is_closed(lines[line])])

    chosen = leading_to(_is_safe(walkable, zone, atlas_zone, xy.T))
    for depth_m in (GRAZING_M, LEAST_DEPTH_M):
        if not len(chosen) and len(chosen := leading_to(_is_beyond(atlas_zone, depth_m, xy.T))):
            feedback.warn("Every way out of the zone is a dead end or lies on water. They count as exits all the same.")
    others = np.delete(lines, chosen)
    detail = "The way only grazes the zone's edge, is a dead end, or leads onto water."
    feedback.mark("no exit", lambda: walkable.to_world(others), detail, walkable.level_of(others))

    # An edge that crosses a street at a slant is longer than the street is wide.
    samples = shapely.line_interpolate_point(lines[chosen, None], np.linspace(0, 1, 41), normalized=True)
    clearance_m = walkable.walls.tree.query_nearest(samples.ravel(), return_distance=True, all_matches=False)[1]
    return lines[chosen], np.minimum(shapely.length(lines[chosen]), 2 * clearance_m.reshape(samples.shape).max(axis=1))


def open_parts(walkable: Walkable, line: Shape) -> Array:
    """The stretches of a line that a body can cross."""
    # Only the walls that it meets cut it. An overlay with the area would cost as much as the scene is large.
    walls = walkable.walls.tree
    met = walls.geometries[np.unique(walls.query(single_parts(line)[0], "intersects")[1])]
    pieces = single_parts(shapely.difference(line, shapely.MultiLineString(list(met))), LINE)[0]
    middles = coordinates(shapely.line_interpolate_point(pieces, 0.5, normalized=True))
    parts = single_parts(multiline(pieces[walkable.in_area(middles)]))[0]
    return np.asarray(parts[shapely.intersects(walkable.roomy, parts)])


def _is_safe(walkable: Walkable, zone: Features, atlas_zone: Shape, xy: Array) -> Array:
    """Whether a way that gets to each place has really left the zone."""
    is_clear = _is_beyond(atlas_zone, GRAZING_M, xy)
    if mapped_m(zone) < DEAD_END_M:  # the map ends there, and so does every way
        is_cut_off = is_safe = is_clear
    else:
        outline = shapely.convex_hull(shapely.GeometryCollection(list(walkable.world_scene.shapes)))
        is_cut_off = ~shapely.contains_xy(outline.buffer(-MAP_EDGE_M), *walkable.world_xy(xy))
        is_safe = is_clear & (is_cut_off | _is_beyond(atlas_zone, DEAD_END_M, xy))
    wet = grown(walkable.pieces.shapes[tags.is_yes(walkable.pieces, "on_water")], 0.05)
    is_bridge_out = is_cut_off & (walkable.levels[walkable.sheet_of(xy)] != 0)
    return np.asarray(is_safe & (is_bridge_out | ~Region(polygon_union(wet)).covers(xy)))


def _is_beyond(atlas_zone: Shape, depth_m: float, xy: Array) -> Array:
    return ~Region(atlas_zone.buffer(depth_m, 4)).covers(xy)
