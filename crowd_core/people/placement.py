"""People placed on the scene: spread over its walkable area, over source zones, or at source points."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import cKDTree
from shapely.affinity import affine_transform

from ..arrays import Array, whole_or_none
from ..body import BODY_RADIUS_M
from ..city import tags
from ..city.walkable import Walkable
from ..city.zones import zone_in_atlas
from ..errors import InputError
from ..features import Features
from ..feedback import WARNINGS_ONLY, Feedback
from ..region import Region, covering_cells
from ..shapes import Shape, multipolygon, points
from ..words import counted
from .doors import with_doors
from .feeding import standing_at_once, with_appearances
from .groups import Grouping, huddled
from .housing import Housing, spread_indoors
from .sources import check_head_count, check_room, read_sources
from .streams import Stream, random_stream

SPREADING_ROUNDS = 60
MOST_SPARE_DARTS = 200_000
DENSEST_START = 4.0  # persons/m²
BUSIEST_STREETS = 1.0  # persons/m²
STAGGERED = np.array([[1, 0.5], [0, np.sqrt(0.75)]])  # from a place in a row, and a row, to x and y


def place_people(
    walkable: Walkable,
    count: int | None = None,
    sources: Features | None = None,
    count_field: str | None = None,
    zone: Features | None = None,
    seed: int = 1,
    grouping: Grouping | None = None,
    housing: Housing | None = None,
    feedback: Feedback = WARNINGS_ONLY,
) -> Features:
    """A point for each person, with their `level` and the fields of their source.

    Whether a place has a way out is not asked: finding that it has none is a result.
    """
    rng, housing = random_stream(seed, Stream.PLACES), housing or Housing()
    footprints = housing.footprints(feedback)
    atlas_zone = None if zone is None else zone_in_atlas(walkable, zone, feedback)
    room = walkable.roomy if atlas_zone is None else multipolygon(shapely.intersection(walkable.roomy, atlas_zone))
    if sources is None:
        if count is None:
            raise InputError("Nobody is to be placed. Give a number of people, or a layer that says where they are.")
        check_head_count(count)
        if housing.takes_all and housing.buildings is not None:
            if not len(footprints):
                raise InputError(f"Layer '{footprints.name}' has no buildings to start in. Let people start outdoors.")
            sources = Features.of([shapely.box(*shapely.total_bounds(footprints.shapes))], footprints.name)
    if sources is None:
        # A plain number of people are in the streets, unless those are too few for them.
        check_room(count or 0, walkable)
        streets = walkable.cover.without_land(room)
        room = streets if streets.area * BUSIEST_STREETS >= (count or 0) else room
        sources, rooms, counts = Features.of([None], "people"), np.full(1, room), np.array([count])
        is_building = is_overflowing = np.zeros(1, bool)
    else:
        sources, rooms, counts, is_building = read_sources(
            walkable, sources, room, zone, count, count_field, footprints, housing, feedback
        )
        is_overflowing = _overflowing(sources, rooms, counts, is_building, feedback)
        check_room(int(counts[~is_building & ~is_overflowing].sum()), walkable)
        rooms[is_overflowing] = shapely.Polygon()
    outdoors = feedback.stage(0, 0.2 if len(footprints) else 1)

    row, first = np.repeat(np.arange(len(sources)), counts), np.cumsum(counts) - counts
    xy, is_scattered = np.zeros((2, len(row))), shapely.area(rooms)[row] > 0
    standing = counts.copy()
    for source in np.unique(row[is_scattered]):
        own = slice(first[source], first[source] + counts[source])
        xy[:, own], standing[source] = _scatter(
            rooms[source], counts[source], rng, outdoors.stage(own.start / len(row), own.stop / len(row))
        )
    _warn_of_overfull(sources, rooms, standing_at_once(sources, counts), standing, feedback)
    people, spots = sources.set_aside("count").take(row), shapely.point_on_surface(sources.shapes)[row]
    is_spread = (is_building | is_overflowing)[row]
    spots[is_spread] = points(spread_indoors(people.shapes[is_spread], rng))
    if grouping and grouping.share:
        if (sources.texts("group") != "").any():
            raise InputError(f"Layer '{sources.name}' has groups of its own. Set the share of people in groups to 0.")
        rng = random_stream(seed, Stream.GROUPS)
        group, relation = grouping.draw(row, rng)
        xy[:, is_scattered] = huddled(walkable, room, xy[:, is_scattered], group[is_scattered], rng)
        people = people.with_fields(group=whole_or_none(np.where(group >= 0, group + 1, np.nan)), relation=relation)

    spots[is_scattered] = points(walkable.world_xy(xy[:, is_scattered]))
    level = np.where(is_scattered, walkable.levels[walkable.sheet_of(xy)], tags.stated_levels(sources)[row])
    people = with_appearances(replace(people, shapes=spots), seed).with_fields(level=whole_or_none(level))
    if not len(footprints):
        return people
    is_indoors, loose = is_building[row], np.flatnonzero(~is_building[row] & ~is_scattered & ~(np.abs(level) > 0))
    is_indoors[loose] = walkable.locate(spots[loose], level[loose], 1e-3) < 0
    return with_doors(walkable, people, is_indoors, footprints, housing, atlas_zone, feedback.stage(0.2, 1))


def _overflowing(sources: Features, rooms: Array, counts: Array, is_building: Array, feedback: Feedback) -> Array:
    """The zones whose people cannot stand on the scene's part of them, such as a stadium. They fill the whole zone."""
    whole_m2, room_m2 = shapely.area(sources.shapes), shapely.area(rooms)
    counts = np.where(room_m2 > 0, standing_at_once(sources, counts), counts)
    is_full = ~is_building & (whole_m2 > 0) & (counts > DENSEST_START * room_m2)
    is_overflowing = is_full & (room_m2 < whole_m2 / 2) & ((counts <= DENSEST_START * whole_m2) | (room_m2 == 0))
    if (is_named := is_overflowing & (room_m2 > 0)).any():
        feedback.warn(
            f"The walkable ground of {counted(is_named.sum(), 'zone')} cannot hold its people. They start all over the "
            "zone and walk to the nearest street, with no queue on the way but at the doors of buildings. "
            f"The first: {sources.label(int(is_named.argmax()))}. Draw its ground as a walkable area to see more."
        )
    return np.asarray(is_overflowing)


def _warn_of_overfull(sources: Features, rooms: Array, counts: Array, standing: Array, feedback: Feedback) -> None:
    if not len(overfull := np.flatnonzero(standing < counts)):
        return
    row = overfull[0]
    where = f" of {sources.label(row, 'feature')}" if sources.is_drawn()[row] else ""
    others = f" {counted(len(overfull) - 1, 'more zone is', 'more zones are')} overfull." if len(overfull) > 1 else ""
    feedback.warn(
        f"{counts[row]:,} people cannot all stand on the {rooms[row].area:,.0f} m²{where}. {standing[row]:,} do, and "
        f"the others enter the run in turn. Check the number of people, and the area.{others}"
    )


def _scatter(room: Shape, count: int, rng: np.random.Generator, feedback: Feedback) -> tuple[Array, int]:
    """Uniformly random places, and how many of them are a body apart. The rest enter the run in turn."""
    cell_m = max(8 * room.area / room.length, np.sqrt(room.area / 4000) / 4, 0.05)
    region = Region.for_cells(room, cell_m)
    cells = region.cells(cell_m)
    hit_rate = room.area / (cells.shape[1] * cell_m**2)

    def darts(wanted: int) -> Array:
        hits: Array = np.empty((2, 0))
        while hits.shape[1] < wanted:
            thrown = min(int(1.2 * wanted / hit_rate) + 16, 1_000_000)
            xy = cells[:, rng.integers(cells.shape[1], size=thrown)] + cell_m * rng.random((2, thrown))
            hits = np.hstack([hits, xy[:, region.covers(xy)]])
        return hits[:, :wanted]

    placed: Array = np.empty((2, 0))
    for _ in range(SPREADING_ROUNDS):
        feedback.progress(placed.shape[1] / count)
        if (missing := count - placed.shape[1]) == 0:
            break
        xy = darts(min(max(missing + min(missing, MOST_SPARE_DARTS), count // 4), int(2 * room.area) + 4))
        placed = np.hstack([placed, xy[:, has_room(xy, placed, 2 * BODY_RADIUS_M)][:, :missing]])
    if placed.shape[1] < count and (packed := _packed(room, count, rng)).shape[1] > placed.shape[1]:
        placed = packed
    return np.hstack([placed, darts(count - placed.shape[1])]), placed.shape[1]


def _packed(room: Shape, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` places in staggered rows, as far apart as can be. Random places run out near 4 persons/m²."""
    region, spacing_m = Region(room), np.sqrt(room.area / count / STAGGERED[1, 1])
    while True:
        spacing_m = max(0.97 * spacing_m, 2 * BODY_RADIUS_M)
        to_rows = np.linalg.inv(spacing_m * STAGGERED)
        xy = spacing_m * STAGGERED @ covering_cells(affine_transform(room, [*to_rows.ravel(), 0, 0]), 1.0)
        xy = xy[:, region.covers(xy)]
        if xy.shape[1] >= count or spacing_m == 2 * BODY_RADIUS_M:
            return np.asarray(xy[:, rng.permutation(xy.shape[1])[:count]])


def has_room(newcomers: Array, present: Array, spacing_m: float) -> Array:
    """Which newcomers can step in together: clear of those present, and of every newcomer before them."""
    # One for each small square first, so that thousands on one spot do not make millions of pairs.
    square = np.floor(newcomers / (0.7 * spacing_m))
    rows = np.sort(np.unique(square[0] + 1j * square[1], return_index=True)[1])
    tree = cKDTree(present.T, balanced_tree=False, compact_nodes=False)
    rows = rows[np.isinf(tree.query(newcomers[:, rows].T, distance_upper_bound=spacing_m)[0])]
    is_free = np.zeros(newcomers.shape[1], bool)
    is_free[rows] = True
    tree = cKDTree(newcomers[:, rows].T, balanced_tree=False)
    is_free[rows[tree.query_pairs(spacing_m, output_type="ndarray")[:, 1]]] = False
    return is_free
