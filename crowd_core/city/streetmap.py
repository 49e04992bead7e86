"""What the features of an OpenStreetMap file mean to someone on foot."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ..arrays import Array
from ..errors import InputError
from ..features import Features
from ..feedback import SILENT, Feedback
from ..packing import packable
from ..shapes import LINE, POINT, POLYGON, Shape, coordinates, grown, polygon_union, single_parts, usable
from . import tags
from .barriers import OPEN_TO_WALKERS, WALLS, barrier_kinds, is_closed, sea_within, turnstiles, with_openings
from .buildings import is_buried
from .land import LAND, THICKET, is_thicket, land_kinds
from .landings import SAME_NODE_M
from .lifts import with_lift_ends
from .outlines import with_closed_outlines
from .widths import CLASS_WIDTHS_M, kerbside

WAY_FIELDS = (
    "name highway footway width est_width lanes paved_m pavements parked_l parked_r "
    "bridge tunnel layer level incline covered oneway oneway_foot"
)
AREA_FIELDS = "name highway land bridge tunnel layer level covered"
BARRIER_FIELDS = "kind bridge tunnel layer level"
BUILDING_FIELDS = (
    "name building height building_levels min_height building_min_level location layer "
    "roof_shape roof_height roof_levels roof_colour building_colour"
)
ROLES = ("building", "square", "water", THICKET, LAND)
NOT_YET_WAYS = ["", "construction", "proposed", "abandoned", "razed", "elevator"]
EXTENT_MARGIN_M = 100.0  # of the map beyond an extent, so that ways lead out of it
READ_MARGIN_M = 1_000.0  # of buildings beyond an extent, for the census blocks that it cuts
CUT_FILE_INSET_M = 30.0
BULK_SHARE = 0.98
LINK_M = 0.5


@packable
@dataclass(frozen=True)
class StreetMap:
    roads: Features
    areas: Features
    buildings: Features
    obstacles: Features
    all_buildings: Features  # also beyond the extent
    mapped: Shape | None  # how far those are complete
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

    lines, polygons = _with_classes(lines), _with_classes(polygons)
    width = np.where(lines.texts("width") != "", lines.column("width"), lines.column("width_carriageway"))
    roads = pick(lines.with_fields(width=width, **kerbside(lines)), is_way(lines), "roads", WAY_FIELDS, LINE)
    if not len(roads):
        where, remedy = (
            (" in the extent", "the extent and its CRS") if window else ("", "that it holds their nodes too")
        )
        raise InputError(f"The map '{lines.name}' has no walkable roads{where}. If it has streets, check {remedy}.")
    zone = _zone(roads, extent, header_bounds)
    bounds = shapely.intersection_all([header_bounds or zone.shapes[0], window]) or zone.shapes[0]
    polygons = _with_roles(polygons, roads, bounds, feedback)
    is_building, is_square, is_water, is_planted, is_land = (polygons.column("role") == role for role in ROLES)
    areas = pick(polygons, is_square | is_land, "areas", AREA_FIELDS, POLYGON)
    squares = areas.take(np.flatnonzero(areas.texts(LAND) == ""))

    lines, polygons = (layer.with_fields(kind=barrier_kinds(layer)) for layer in (lines, polygons))
    fenced = pick(polygons, np.isin(polygons.column("kind"), WALLS) & ~is_building, "", BARRIER_FIELDS, POLYGON, False)
    coastlines = lines.shapes[(lines.tags("natural") == "coastline") & lines.is_drawn()]
    outline = polygon_union(zone.shapes)  # a file's coastline may stop just beyond its bounds
    seas = [sea_within(outline.buffer(margin_m, join_style="mitre"), coastlines) for margin_m in (0, EXTENT_MARGIN_M)]
    sea = single_parts(shapely.union_all(np.concatenate(seas)), POLYGON)[0]
    barriers = [
        pick(lines, lines.column("kind") != "", "", BARRIER_FIELDS, LINE),
        replace(fenced, shapes=shapely.boundary(fenced.shapes)),
        pick(polygons.with_fields(kind=np.full(len(polygons), "water")), is_water, "", BARRIER_FIELDS, POLYGON),
        Features.of(sea, kind="water"),
        pick(polygons.with_fields(kind=np.full(len(polygons), THICKET)), is_planted, "", BARRIER_FIELDS, POLYGON),
    ]
    gates = pick(nodes, nodes.tags("barrier") != "", "", "barrier access foot locked width level", POINT)
    lifts = nodes.shapes[nodes.tags("highway") == "elevator"]
    is_door = tags.is_yes(nodes, "entrance") & ~np.isin(nodes.tags("entrance"), ["garage", "parking"])
    return StreetMap(
        roads=with_lift_ends(Features.joined([roads, _links_to_areas(roads, squares)], "roads"), lifts),
        areas=Features.joined([areas, turnstiles(gates, roads)], "areas"),
        buildings=pick(polygons, is_building, "buildings", BUILDING_FIELDS, POLYGON, False),
        all_buildings=polygons.take(np.flatnonzero(is_building & polygons.is_drawn())),
        mapped=shapely.intersection_all([header_bounds, extent and extent.buffer(READ_MARGIN_M)]) or None,
        obstacles=with_openings(Features.joined(barriers, "obstacles"), gates, roads, squares, feedback),
        entrances=pick(
            nodes, is_door & (np.nan_to_num(nodes.loose_numbers("level")) == 0), "entrances", "entrance width", POINT
        ),
        zone=zone,
    )


def _with_roles(polygons: Features, roads: Features, bounds: Shape, feedback: Feedback) -> Features:
    """Whole polygons with the first of the ROLES that fits each, their kind of `land` and their `level`."""
    is_building, land = tags.is_yes(polygons, "building"), land_kinds(polygons)
    is_square = (polygons.tags("place") == "square") | (polygons.tags("amenity") == "marketplace")
    is_shut = is_closed(polygons) | (polygons.tags("access") == "private") | is_buried(polygons)
    tests = [is_building, is_way(polygons) | (is_square & ~is_closed(polygons)), _is_water(polygons)]
    role = np.select([*tests, is_thicket(polygons), (land != "") & ~is_shut], ROLES, "")
    on_land = coordinates(np.append(roads.shapes[tags.way_levels(roads) == 0], polygons.shapes[is_building]))
    polygons = with_closed_outlines(polygons, role != "", role == "water", bounds, on_land, feedback)
    land, level = np.where(role == LAND, land, np.array(None)), tags.way_levels(polygons)
    is_whole = (shapely.get_dimensions(polygons.shapes) == POLYGON) & polygons.is_drawn()
    return polygons.with_fields(role=role, land=land, level=level).take(np.flatnonzero(is_whole))


def _with_classes(ways: Features) -> Features:
    """Piers, platforms and surveyed road surfaces get a `highway` of their own."""
    highway, surveyed = ways.tags("highway"), ways.tags("area_highway")
    tests = [highway != "", ways.tags("man_made") == "pier", ways.tags("railway") == "platform", surveyed != ""]
    classes = [ways.column("highway"), "pier", "platform", surveyed]
    return ways.with_fields(highway=np.select(tests, [np.array(name, object) for name in classes], np.array(None)))


def is_way(ways: Features) -> Array:
    highway = _with_classes(ways).tags("highway")
    is_allowed = np.isin(ways.tags("foot"), OPEN_TO_WALKERS) & ~np.isin(highway, NOT_YET_WAYS)
    return np.asarray((np.isin(highway, list(CLASS_WIDTHS_M)) | is_allowed) & ~is_closed(ways))


def _is_water(polygons: Features) -> Array:
    is_pool = (polygons.tags("leisure") == "swimming_pool") & ~is_buried(polygons)
    is_basin = np.isin(polygons.tags("landuse"), ["basin", "reservoir"])
    is_natural = (polygons.tags("natural") == "water") | (polygons.tags("waterway") == "riverbank")
    return np.asarray(is_natural | is_basin | is_pool)


def _links_to_areas(roads: Features, areas: Features) -> Features:
    """A short way into an area from each of its corners that a way of another level shares. It makes a landing."""
    xy, road = shapely.get_coordinates(roads.shapes, return_index=True)
    corners, area = shapely.get_coordinates(areas.shapes, return_index=True)
    shared = cKDTree(xy).sparse_distance_matrix(cKDTree(corners), SAME_NODE_M, output_type="ndarray")
    shared = shared[tags.way_levels(roads)[road[shared["i"]]] != tags.way_levels(areas)[area[shared["j"]]]]
    vertex, area = np.unique([shared["i"], area[shared["j"]]], axis=1)
    links = shapely.shortest_line(shapely.points(xy[vertex]), grown(areas.shapes[area], -LINK_M))
    kept = np.flatnonzero(shapely.length(links) < 4 * LINK_M)
    like_area = {key: areas.column(key)[area[kept]] for key in ("bridge", "tunnel", "layer", "level")}
    return roads.take(road[vertex[kept]], links[kept]).with_fields(**like_area)


def _zone(roads: Features, extent: Shape | None, header_bounds: Shape | None) -> Features:
    if header_bounds is not None and not shapely.intersects(header_bounds, roads.shapes).any():
        header_bounds = None
    if extent is not None:
        if header_bounds is None or header_bounds.covers(extent) or not header_bounds.intersects(extent):
            return Features.of([extent], "zone", mapped_m=EXTENT_MARGIN_M, source="the extent")
        # The map is not complete beyond its bounds, so those become the zone's edge.
        whole = _zone(roads, None, header_bounds)
        part = single_parts(shapely.intersection(whole.shapes[0], extent), POLYGON)[0]
        source = "the extent, as far as the map's bounds"
        return Features.of(part if len(part) else [extent], "zone", mapped_m=whole.column("mapped_m")[0], source=source)
    if header_bounds is None:
        xy, outside = coordinates(shapely.segmentize(roads.shapes, 20.0)), (1 - BULK_SHARE) / 2
        box = shapely.box(*np.quantile(xy, [outside, 1 - outside], axis=1).ravel())
        return Features.of(
            [box], "zone", mapped_m=0.0, source="a box round the bulk of the roads, as the file states no bounds"
        )
    # In a file whose ways are cut at its bounds, nothing leads out of them.
    inset = header_bounds.buffer(-CUT_FILE_INSET_M, join_style="mitre")
    if not inset.is_empty and shapely.within(roads.shapes, header_bounds.buffer(1.0)).all():
        source = f"the bounds in the file's header, less {CUT_FILE_INSET_M:g} m, as its ways are cut off there"
        return Features.of([inset], "zone", mapped_m=CUT_FILE_INSET_M, source=source)
    return Features.of([header_bounds], "zone", mapped_m=0.0, source="the bounds in the file's header")
