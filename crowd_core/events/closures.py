"""Closures placed on the scene, each with the time for which it is closed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ..arrays import Array
from ..body import STANDING_CLEARANCE_M
from ..city import tags
from ..city.scene import obstacle_polygons
from ..city.thresholds import SNAP_M, gate_across
from ..city.times import time_spans_s
from ..city.walkable import Walkable, standing_room
from ..city.widths import widths_on_scene_m
from ..errors import InputError
from ..features import Features
from ..feedback import Feedback
from ..shapes import (
    LINE,
    POINT,
    POLYGON,
    Shape,
    coordinates,
    grown,
    multipolygon,
    polygon_union,
    rings,
    single_parts,
    usable,
)
from ..words import counted
from .barriers import Barrier
from .placing import on_their_levels

MOST_TIMES = 1_000
SLIVER_M = 0.5  # anyone who stepped off a closure into less than this would be wedged there
PAVEMENT_M = 2.0
OVERLAP_M = 0.01
STRIP_REACH = 9  # times the width of a strip: no ground further from a closure bears on it
SURROUNDINGS_M = 2.0
VERTEX_SPACING_M = 2.0


class _Surroundings:
    """The pieces of an area that lie near some shapes. An overlay with those costs nothing for the rest of the town."""

    def __init__(self, area: Shape, shapes: Array, reach_m: float) -> None:
        near = area & polygon_union(grown(shapes, reach_m))
        self._pieces = shapely.STRtree(single_parts(near, POLYGON)[0])

    def near(self, shape: Shape) -> Shape:
        return shapely.MultiPolygon(list(self._pieces.geometries[np.sort(self._pieces.query(shape))]))

    def within(self, shape: Shape) -> Shape:
        return self.near(shape) & shape


@dataclass(frozen=True)
class Closures:
    walkable: Walkable
    shapes: Array  # polygons in the atlas
    from_s: Array
    to_s: Array  # infinite for one that never opens

    @property
    def is_lasting(self) -> Array:
        return np.asarray((self.from_s == 0) & np.isinf(self.to_s))

    def closed_within(self, start_s: float, end_s: float) -> Array:
        return np.asarray((self.from_s < end_s) & (self.to_s > start_s))

    def with_others(self, shapes: Array, from_s: Array, to_s: Array) -> Closures:
        return Closures(
            self.walkable, np.append(self.shapes, shapes), np.append(self.from_s, from_s), np.append(self.to_s, to_s)
        )

    def barrier(self, is_closed: Array) -> Barrier:
        """`is_closed` may also be rows."""
        ground = _with_strips(self._surroundings, polygon_union(self.shapes[is_closed]), SLIVER_M)
        return Barrier.along(self.walkable, rings(ground), ground)

    @cached_property
    def _surroundings(self) -> _Surroundings:
        return _Surroundings(self.walkable.area, self.shapes, STRIP_REACH * SLIVER_M)

    def places_alongside(self) -> Array:
        """Points (2, n) for paths to go round them, and for people to wait at."""
        outlines = rings(grown(self.shapes, STANDING_CLEARANCE_M, join_style="mitre", mitre_limit=1.42))
        roomy = _Surroundings(self.walkable.roomy, outlines, SURROUNDINGS_M)
        xy = coordinates(shapely.segmentize(list(map(roomy.within, outlines)), VERTEX_SPACING_M))
        return np.unique(xy.round(3), axis=1)


def place_closures(walkable: Walkable, layer: Features | None, feedback: Feedback) -> Closures:
    if layer is None or not len(layer):
        if layer is not None:
            feedback.warn(f"Layer '{layer.name}' has no closures, so nothing is closed.")
        return Closures(walkable, np.empty(0, object), np.empty(0), np.empty(0))
    drawn = usable(layer, (POINT, LINE, POLYGON), feedback)
    from_s, to_s = time_spans_s(drawn, "from_s", "to_s", "Closure")
    if (count := len(np.unique([from_s, to_s]))) > MOST_TIMES:
        raise InputError(
            f"The closures in '{layer.name}' change at {count:,} different times; the limit is {MOST_TIMES:,}. "
            "Round the times, or give something that spreads as hazard areas."
        )
    polygons, level, is_fence, is_road = _as_polygons(walkable, drawn)
    shapes, rows = on_their_levels(walkable, polygons, level)
    if not len(rows):
        raise InputError(
            f"No closure in layer '{layer.name}' lies on the scene. Draw them over the streets, and check their "
            "'level' and the layer's CRS."
        )
    if len(idle := np.setdiff1d(np.arange(len(drawn)), rows)):
        feedback.warn(
            f"Nothing is closed by {counted(len(idle), 'closure')} on no walkable area of its level. "
            f"The first: {drawn.label(idle[0], 'Closure')}."
        )
    if len(leaky := np.setdiff1d(rows[is_fence[rows]], rows[divide(walkable, shapes, is_fence[rows], feedback)])):
        feedback.warn(
            f"People can walk round {counted(len(leaky), 'closure that does', 'closures that do')} not reach "
            "from wall to wall. "
            f"The first: {drawn.label(leaky[0], 'Closure')}. To close a street, draw right across it."
        )
    roads = np.flatnonzero(is_road[rows])
    surroundings = _Surroundings(walkable.area, shapes[roads], STRIP_REACH * PAVEMENT_M)
    for row in roads:
        feedback.unmeasured().progress(0)
        shapes[row] = _with_strips(surroundings, shapes[row], PAVEMENT_M)
    return Closures(walkable, shapes, from_s[rows], to_s[rows])


def _as_polygons(walkable: Walkable, drawn: Features) -> tuple[Array, Array, Array, Array]:
    """World polygons, their levels, which are fences, and which are roads, whose centre lines close their width."""
    shapes, level, dimension = drawn.shapes.copy(), np.empty(len(drawn)), shapely.get_dimensions(drawn.shapes)
    is_road = (dimension == LINE) & (drawn.tags("highway") != "")
    level[~is_road] = tags.stated_levels(drawn.take(np.flatnonzero(~is_road)))
    spots = np.flatnonzero(dimension == POINT)
    for row, sheet in zip(spots, walkable.locate(shapes[spots], level[spots], SNAP_M)):
        if sheet >= 0:
            xy = walkable.atlas_xy(coordinates(shapes[row]) - walkable.origin, sheet)
            shapes[row] = walkable.to_world(np.full(1, gate_across(walkable, xy, np.nan)))[0]
            level[row] = walkable.levels[sheet]

    roads = drawn.take(np.flatnonzero(is_road))
    width_m = widths_on_scene_m(roads, walkable.world_streets)
    shapes[is_road], level[is_road] = (
        grown(roads.shapes, width_m / 2, cap_style="flat"),
        tags.way_levels(roads),
    )

    fences = np.flatnonzero(shapely.get_dimensions(shapes) == LINE)
    width_m = np.where(dimension == LINE, drawn.lengths_m("width"), np.nan)[fences]
    shapes[fences] = obstacle_polygons(Features.of(shapes[fences], width=width_m)).shapes
    return shapes, level, np.isin(np.arange(len(shapes)), fences), is_road


def _with_strips(surroundings: _Surroundings, closed: Shape, narrower_m: float) -> Shape:
    """Closed ground in the atlas, with the narrow strips that it leaves beside it."""

    def widened(shape: Shape, by_m: float) -> Shape:
        return grown(np.full(1, shape), by_m, join_style="mitre", mitre_limit=2)[0]

    free = multipolygon(multipolygon(surroundings.within(widened(closed, 3 * narrower_m))) - closed)
    roomy = widened(widened(free, -narrower_m / 2), narrower_m / 2 + OVERLAP_M)
    strips = single_parts(multipolygon(free - roomy) & widened(closed, narrower_m), POLYGON)[0]
    shapely.prepare(closed)
    strips = grown(strips[shapely.dwithin(closed, strips, OVERLAP_M)], 2 * OVERLAP_M, join_style="mitre", mitre_limit=2)
    return polygon_union(np.append(strips, closed))


def divide(walkable: Walkable, shapes: Array, is_wanted: Array, feedback: Feedback) -> Array:
    """Which of the wanted closures part the ground next to them, with the help of the others."""
    divides = np.zeros(len(shapes), bool)
    ground, closed = (
        _Surroundings(area, shapes[is_wanted], 2 * SURROUNDINGS_M) for area in (walkable.area, polygon_union(shapes))
    )
    for row in np.flatnonzero(is_wanted):
        feedback.unmeasured().progress(0)
        around = ground.within(shapes[row].buffer(SURROUNDINGS_M))
        before, after = (single_parts(standing_room(it), POLYGON)[0] for it in (around, around - closed.near(around)))
        divides[row] = len(after) > len(before)
    return divides
