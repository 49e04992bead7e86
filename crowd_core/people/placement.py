"""People placed on the scene: spread over its walkable area, over source zones, or at source points."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ..arrays import Array, shared_out, whole_or_none
from ..body import RADIUS_M
from ..city import tags
from ..city.exits import zone_in_atlas
from ..city.walkable import Walkable
from ..errors import InputError
from ..features import Features
from ..feedback import SILENT, Feedback
from ..shapes import POINT, POLYGON, Shape, covering_cells, multipolygon, points, polygon_union
from .groups import Grouping, gathered
from .streams import Stream, random_stream

MOST_PEOPLE = 2_000_000
MOST_DENSITY = 8.0  # persons/m²; discs of a body's size pack no tighter
SPREADING_ROUNDS = 60


def place_people(
    walkable: Walkable,
    count: int | None = None,
    sources: Features | None = None,
    count_field: str | None = None,
    zone: Features | None = None,
    seed: int = 1,
    grouping: Grouping | None = None,
    feedback: Feedback = SILENT,
) -> Features:
    """A point for each person, with their `level` and the fields of their source.

    Whether a place has a way out is not asked: finding that it has none is a result.
    """
    rng = random_stream(seed, Stream.PLACES)
    atlas_zone = None if zone is None else zone_in_atlas(walkable, zone, feedback)
    room = walkable.roomy if atlas_zone is None else polygon_union(shapely.intersection(walkable.roomy, atlas_zone))
    if sources is None:
        if count is None:
            raise InputError("Nobody is to be placed. Give a number of people, or a layer that says where they are.")
        check_head_count(count)
        sources, rooms, counts = Features.of([None], "people"), np.full(1, room), np.array([count])
    else:
        sources, rooms, inside_share = _sources_in_zone(walkable, sources, room, zone, feedback)
        counts = _head_counts(sources, shapely.area(rooms), inside_share, count, count_field)

    row, first = np.repeat(np.arange(len(sources)), counts), np.cumsum(counts) - counts
    xy, is_scattered = np.zeros((2, len(row))), shapely.area(rooms)[row] > 0
    for source in np.unique(row[is_scattered]):
        own = slice(first[source], first[source] + counts[source])
        xy[:, own] = _scatter(
            rooms[source], counts[source], rng, feedback.stage(own.start / len(row), own.stop / len(row))
        )
    people = sources.take(row)
    if grouping and grouping.share:
        if (sources.texts("group") != "").any():
            raise InputError(f"Layer '{sources.name}' has groups of its own. Set the share of people in groups to 0.")
        rng = random_stream(seed, Stream.GROUPS)
        group, relation = grouping.draw(row, rng)
        shapely.prepare(room)
        xy[:, is_scattered] = gathered(walkable, room, xy[:, is_scattered], group[is_scattered], rng)
        people = people.with_fields(group=whole_or_none(np.where(group >= 0, group + 1, np.nan)), relation=relation)

    # People of a zone with no walkable ground start at its middle, and the run finds them the nearest street.
    spots = np.where(is_scattered, points(walkable.world_xy(xy)), shapely.point_on_surface(sources.shapes)[row])
    level = np.where(is_scattered, walkable.levels[walkable.sheet_of(xy)], tags.stated_levels(sources)[row])
    return replace(people, shapes=spots).with_fields(level=whole_or_none(level))


def check_head_count(count: float) -> None:
    if not 1 <= count <= MOST_PEOPLE:
        raise InputError(f"A run takes from 1 to {MOST_PEOPLE:,} people, not {count:,.0f}. Check the number of people.")


def _sources_in_zone(
    walkable: Walkable, layer: Features, room: Shape, zone: Features | None, feedback: Feedback
) -> tuple[Features, Array, Array]:
    """The sources, the standing room of each in the atlas, and the share of each that lies in the zone."""
    for row in np.flatnonzero(~layer.is_drawn())[:1]:
        raise InputError(f"{layer.label(row)} has no geometry, so its people have no place. Draw it or delete it.")
    dimension = shapely.get_dimensions(layer.shapes)
    for row in np.flatnonzero((dimension != POINT) & (dimension != POLYGON))[:1]:
        raise InputError(f"{layer.label(row)} holds lines, but points or polygons are needed. Buffer the lines first.")
    shapes, level = shapely.make_valid(shapely.force_2d(layer.shapes)), tags.stated_levels(layer)
    inside = shapes
    if zone is not None:
        inside = shapely.intersection(
            shapes, polygon_union(shapely.make_valid(shapely.force_2d(zone.shapes[zone.is_drawn()])))
        )
    kept = np.flatnonzero(~shapely.is_empty(inside))
    if not len(kept):
        where = "" if zone is None else f" inside the zone '{zone.name}'"
        raise InputError(f"Layer '{layer.name}' has no sources{where}. Draw points or polygons where people are.")
    if len(kept) < len(layer):
        feedback.note(f"{len(layer) - len(kept):,} sources lie outside the zone and get no people.")

    rooms, inside_share = np.full(len(layer), shapely.Polygon()), np.ones(len(layer))
    for row in kept[dimension[kept] == POLYGON]:
        copies = walkable.on_every_sheet(shapes[row], level[row])
        whole = _overlap(walkable.roomy, copies)
        rooms[row] = whole if zone is None else _overlap(room, copies)
        inside_share[row] = (
            rooms[row].area / whole.area if whole.area else inside[row].area / max(shapes[row].area, 1e-9)
        )
    return layer.take(kept, inside[kept]), rooms[kept], inside_share[kept]


def _overlap(large: Shape, small: Shape) -> Shape:
    parts = [
        shapely.intersection(shapely.make_valid(shapely.clip_by_rect(large, *part.buffer(1, 1).bounds)), part)
        for part in small.geoms
    ]
    return multipolygon(np.array(parts, object))


def _head_counts(
    sources: Features, area_m2: Array, inside_share: Array, count: int | None, count_field: str | None
) -> Array:
    """People by source: its count field, else its `density`. A total is shared out in those proportions."""
    if count_field and not sources.has(count_field):
        raise InputError(f"Layer '{sources.name}' has no field '{count_field}'. Choose the field with the head count.")
    stated = sources.numbers(count_field or "count", 0, MOST_PEOPLE) * inside_share
    stated = np.where(np.isnan(stated), sources.numbers("density", 0, MOST_DENSITY) * area_m2, stated)
    is_point = shapely.get_dimensions(sources.shapes) == POINT
    if not np.isnan(stated).all():
        for row in np.flatnonzero(np.isnan(stated))[:1]:
            raise InputError(
                f"{sources.label(row)} states no head count or density, though others do. Enter one, or 0."
            )
        weights: Array = stated
    elif count is None and (count_field or not is_point.all()):
        raise InputError(
            f"Layer '{sources.name}' does not say how many people it holds. "
            "Give a number of people, a field with the head count, or a field 'density'."
        )
    else:
        weights = area_m2 if area_m2.any() and not is_point.any() else np.ones(len(sources))
    total = weights.sum() if count is None or not weights.any() else count
    check_head_count(round(total))
    return shared_out(total, weights)


def _scatter(room: Shape, count: int, rng: np.random.Generator, feedback: Feedback = SILENT) -> Array:
    """Uniformly random places, a body apart as far as there is room. The rest enter the run in turn."""
    cell_m = max(8 * room.area / room.length, np.sqrt(room.area / 4000) / 4, 0.05)
    cells = covering_cells(room, cell_m)
    hit_rate = room.area / (cells.shape[1] * cell_m**2)

    def darts(wanted: int) -> Array:
        hits = np.empty((2, 0))
        while hits.shape[1] < wanted:
            thrown = min(int(1.2 * wanted / hit_rate) + 16, 1_000_000)
            xy = cells[:, rng.integers(cells.shape[1], size=thrown)] + cell_m * rng.random((2, thrown))
            hits = np.hstack([hits, xy[:, shapely.contains_xy(room, *xy)]])
        return hits[:, :wanted]

    placed = np.empty((2, 0))
    for _ in range(SPREADING_ROUNDS):
        feedback.progress(placed.shape[1] / count)
        if (missing := count - placed.shape[1]) == 0:
            break
        xy = darts(min(max(2 * missing, count // 4), int(2 * room.area) + 4))
        placed = np.hstack([placed, xy[:, has_room(xy, placed, 2 * RADIUS_M)][:, :missing]])
    return np.hstack([placed, darts(count - placed.shape[1])])


def has_room(newcomers: Array, present: Array, spacing_m: float) -> Array:
    """Which newcomers can step in together: clear of those present, and of every newcomer before them."""
    # One for each small square first, so that thousands on one spot do not make millions of pairs.
    square = np.floor(newcomers / (0.7 * spacing_m))
    rows = np.sort(np.unique(square[0] + 1j * square[1], return_index=True)[1])
    tree = cKDTree(present.T, balanced_tree=False, compact_nodes=False)
    rows = rows[np.isinf(tree.query(newcomers[:, rows].T, distance_upper_bound=spacing_m)[0])]
    is_free = np.zeros(newcomers.shape[1], bool)
    is_free[rows] = True
    is_free[rows[cKDTree(newcomers[:, rows].T).query_pairs(spacing_m, output_type="ndarray")[:, 1]]] = False
    return is_free
