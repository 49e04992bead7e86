"""What the features of an OpenStreetMap file mean to someone on foot."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ..arrays import Array
from ..errors import InputError
from ..features import Features
from ..feedback import SILENT, Feedback
from ..shapes import LINE, POINT, POLYGON, Shape, coordinates, single_parts, touching_union, usable
from . import tags
from .landings import SAME_NODE_M
from .scene import PASSAGE_WIDTH_M, obstacle_polygons

BARRIERS = ["wall", "city_wall", "retaining_wall", "fence", "hedge"]
OPEN_TO_WALKERS = ["yes", "designated", "permissive", "official"]
EXTENT_MARGIN_M = 100.0  # of the map beyond an extent, so that ways lead out of it
CUT_FILE_INSET_M = 30.0
BULK_SHARE = 0.98
LINK_M = 0.5


@dataclass(frozen=True)
class StreetMap:
    roads: Features
    areas: Features
    buildings: Features
    obstacles: Features
    entrances: Features
    zone: Features  # its field `source` says where it came from


def read_street_map(
    nodes: Features,
    lines: Features,
    polygons: Features,
    extent: Shape | None = None,
    header_bounds: Shape | None = None,
    feedback: Feedback = SILENT,
) -> StreetMap:
    """Sort a file's tagged points, lines and polygons into the layers of a scene."""
    window = None if extent is None else extent.buffer(EXTENT_MARGIN_M, join_style="mitre")

    def pick(layer: Features, is_wanted: Array, name: str, fields: str, dimension: int, clip: bool = True) -> Features:
        chosen = usable(layer.take(np.flatnonzero(is_wanted)), (dimension,), feedback)
        if window:
            chosen = chosen.take(np.flatnonzero(shapely.intersects(window, chosen.shapes)))
        shapes = shapely.intersection(chosen.shapes, window) if clip and window else chosen.shapes
        parts, rows = single_parts(shapes, dimension)
        return Features(parts, {key: chosen.column(key)[rows] for key in ["osm_id", *fields.split()]}, name)

    way_fields = "name highway width lanes bridge tunnel layer covered"
    roads = pick(lines, _is_walkable(lines), "roads", way_fields, LINE)
    if not len(roads):
        where, remedy = (
            (" in the extent", "the extent and its CRS") if window else ("", "that it holds their nodes too")
        )
        raise InputError(f"The map '{lines.name}' has no walkable roads{where}. If it has streets, check {remedy}.")
    is_building = tags.is_yes(polygons, "building")
    is_barrier = np.isin(lines.tags("barrier"), BARRIERS)
    barriers = pick(lines, is_barrier & (lines.texts("highway") == ""), "obstacles", "barrier layer", LINE)
    fenced = pick(
        polygons, np.isin(polygons.tags("barrier"), BARRIERS) & ~is_building, "", "barrier layer", POLYGON, False
    )
    fences = fenced.take(np.arange(len(fenced)), shapely.boundary(fenced.shapes))
    is_water = (polygons.tags("natural") == "water") | (polygons.tags("waterway") == "riverbank")
    water = pick(polygons, is_water & ~tags.is_yes(polygons, "tunnel"), "obstacles", "", POLYGON)
    building_fields = "name building height building_levels min_height location"
    areas = pick(polygons, _is_walkable(polygons) & ~is_building, "areas", "name highway bridge tunnel layer", POLYGON)
    return StreetMap(
        roads=Features.joined([roads, _links_to_areas(roads, areas)], "roads"),
        areas=areas,
        buildings=pick(polygons, is_building, "buildings", building_fields, POLYGON, False),
        obstacles=_with_openings(Features.joined([barriers, fences, water], "obstacles"), roads),
        entrances=pick(nodes, tags.is_yes(nodes, "entrance"), "entrances", "entrance", POINT),
        zone=_zone(roads, extent, header_bounds),
    )


def _is_walkable(ways: Features) -> Array:
    """Private ways count: the people on them have to leave too."""
    foot = ways.tags("foot")
    is_closed = (foot == "no") | (ways.tags("access") == "no") | tags.is_yes(ways, "motorroad")
    is_way = np.isin(ways.tags("highway"), list(tags.CLASS_WIDTHS_M))
    return np.asarray(is_way & (~is_closed | np.isin(foot, OPEN_TO_WALKERS)))


def _links_to_areas(roads: Features, areas: Features) -> Features:
    """A short way into an area from each of its corners that a way of another level shares. It makes a landing."""
    xy, road = shapely.get_coordinates(roads.shapes, return_index=True)
    corners, area = shapely.get_coordinates(areas.shapes, return_index=True)
    shared = cKDTree(xy).sparse_distance_matrix(cKDTree(corners), SAME_NODE_M, output_type="ndarray")
    shared = shared[tags.way_levels(roads)[road[shared["i"]]] != tags.way_levels(areas)[area[shared["j"]]]]
    vertex, area = np.unique([shared["i"], area[shared["j"]]], axis=1)
    links = shapely.shortest_line(shapely.points(xy[vertex]), shapely.buffer(areas.shapes[area], -LINK_M))
    kept = np.flatnonzero(shapely.length(links) < 4 * LINK_M)
    like_area = {key: areas.column(key)[area[kept]] for key in ("bridge", "tunnel", "layer")}
    return roads.take(road[vertex[kept]], links[kept]).with_fields(**like_area)


def _with_openings(barriers: Features, roads: Features) -> Features:
    """Where a mapped way crosses a barrier there is a gate or a gap, mapped or not."""
    blocks = obstacle_polygons(barriers)
    level, shapes = tags.way_levels(blocks), blocks.shapes.copy()
    width_m = tags.way_widths_m(roads, "width", tags.DEFAULT_WIDTH_M)[0]
    road_level = tags.way_levels(roads)
    for number in np.unique(level):
        ways, rows = np.flatnonzero(road_level == number), np.flatnonzero(level == number)
        way = shapely.STRtree(shapes[rows]).query(roads.shapes[ways], "dwithin", PASSAGE_WIDTH_M / 2)[0]
        ways = ways[np.unique(way)]
        passages = shapely.buffer(roads.shapes[ways], np.minimum(width_m[ways], PASSAGE_WIDTH_M) / 2, quad_segs=2)
        shapes[rows] = shapely.difference(shapes[rows], touching_union(shapes[rows], passages))
    parts, rows = single_parts(shapes, POLYGON)
    kind = np.where(blocks.texts("barrier") == "", "water", blocks.texts("barrier"))
    return Features.of(parts, "obstacles", osm_id=blocks.column("osm_id")[rows], kind=kind[rows], level=level[rows])


def _zone(roads: Features, extent: Shape | None, header_bounds: Shape | None) -> Features:
    if extent is not None:
        return Features.of([extent], "zone", source="the extent")
    if header_bounds is None or not shapely.intersects(header_bounds, roads.shapes).any():
        xy, outside = coordinates(shapely.segmentize(roads.shapes, 20.0)), (1 - BULK_SHARE) / 2
        box = shapely.box(*np.quantile(xy, [outside, 1 - outside], axis=1).ravel())
        return Features.of([box], "zone", source="a box round the bulk of the roads, as the file states no bounds")
    # In a file whose ways are cut at its bounds, nothing leads out of them.
    inset = header_bounds.buffer(-CUT_FILE_INSET_M, join_style="mitre")
    if not inset.is_empty and shapely.within(roads.shapes, header_bounds.buffer(1.0)).all():
        source = f"the bounds in the file's header, less {CUT_FILE_INSET_M:g} m, as its ways are cut off there"
        return Features.of([inset], "zone", source=source)
    return Features.of([header_bounds], "zone", source="the bounds in the file's header")
