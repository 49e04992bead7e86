"""A flood or a fire: when it reaches each place, and where its front stands."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import shapely

from ..arrays import Array, left_of, unit
from ..city import tags
from ..city.strays import warn_of_stray_levels
from ..city.walkable import Walkable
from ..errors import InputError
from ..features import Features
from ..feedback import Feedback
from ..raster import Raster
from ..region import covering_cells
from ..shapes import POLYGON, coordinates, points, segments, single_parts, straight_lines, usable
from .barriers import Barrier
from .events import Events
from .placing import on_their_levels

LATEST_ARRIVAL_S = 1e7
SQUARES_ACROSS = 128
SQUARE_M = 4.0
MOST_SAMPLES, WIDEST_SAMPLING_M = 200_000, 20.0
PIECE_M = 2.0
BEYOND_M = 0.01

Sides = tuple[Array, Array, Array, Array]  # starts, ends, and the times from and until which each is part of the front


class Hazard:
    """A raster and areas together: the earlier time holds. Times are infinite where it never comes."""

    def __init__(self, walkable: Walkable, events: Events, feedback: Feedback) -> None:
        self._walkable, self._raster = walkable, events.hazard
        self._areas = None if events.hazard_areas is None else _Areas(walkable, events.hazard_areas, feedback)
        if self._raster is not None:
            _check(self._raster, walkable, feedback)

    def arrival_s(self, atlas_xy: Array, by_s: float = np.inf) -> Array:
        """Times after `by_s` may be given as any later time, which is quicker."""
        walkable = self._walkable
        return self.world_arrival_s(walkable.world_xy(atlas_xy), walkable.levels[walkable.sheet_of(atlas_xy)], by_s)

    def world_arrival_s(self, world_xy: Array, level: Array, by_s: float = np.inf) -> Array:
        arrival_s = np.full(len(level), np.inf)
        if self._raster is not None:
            arrival_s = np.fmin(arrival_s, self._raster.at(world_xy))
        if self._areas is not None:
            arrival_s = np.fmin(arrival_s, self._areas.arrival_s(world_xy, level, by_s))
        return arrival_s

    def front(self, t_s: float) -> Barrier:
        start, end, from_s, until_s = self._sides
        rows = np.flatnonzero((from_s <= t_s) & (t_s < until_s))
        return Barrier.along(self._walkable, straight_lines(start[:, rows], end[:, rows]))

    @cached_property
    def moves_s(self) -> Array:
        """The times at which the front moves, in order."""
        return np.unique(self._sides[2:])

    @cached_property
    def _sides(self) -> Sides:
        parts = [] if self._areas is None else [self._areas.sides()]
        if self._raster is not None:
            parts += _cell_sides(self._walkable, self._raster)
        start, end, from_s, until_s = (np.concatenate(column, axis=-1) for column in zip(*parts))
        return start, end, from_s, until_s


def place_hazard(walkable: Walkable, events: Events, feedback: Feedback) -> Hazard | None:
    return None if events.hazard is None and events.hazard_areas is None else Hazard(walkable, events, feedback)


class _Areas:
    def __init__(self, walkable: Walkable, layer: Features, feedback: Feedback) -> None:
        areas = usable(layer, (POLYGON,), feedback)
        self._walkable, self._shapes, self._level = walkable, areas.shapes, tags.stated_levels(areas)
        self._arrival_s = areas.numbers("arrival_s", 0, LATEST_ARRIVAL_S)
        for row in np.flatnonzero(np.isnan(self._arrival_s))[:1]:
            raise InputError(
                f"{areas.label(row, 'Area')} has no 'arrival_s'. Enter the seconds from the start of the run until "
                "the hazard reaches it, or 0 if it is there already."
            )
        warn_of_stray_levels(areas, walkable.world_scene, feedback, unstated=np.nan)
        low, high = np.reshape(shapely.total_bounds(walkable.world_scene.shapes), (2, 2))
        if not shapely.intersects(shapely.box(*low, *high), self._shapes).any():
            raise InputError(f"No area of the hazard '{layer.name}' lies on the scene. Draw one there; check its CRS.")
        shapely.prepare(self._shapes)
        self._tree = shapely.STRtree(self._shapes)

        # Bounds on the time in each square of a coarse grid. They agree, except along the areas' outlines.
        size_m, shape = (high - low).max() / SQUARES_ACROSS, (SQUARES_ACROSS, SQUARES_ACROSS)
        self._soonest, self._latest = (Raster(np.full(shape, np.inf), low[0], high[1], size_m) for _ in range(2))
        west, north = self._soonest.corners(*np.indices(shape).reshape(2, -1))
        squares = shapely.STRtree(shapely.box(west, north - size_m, west + size_m, north))
        area, square = squares.query(self._shapes, predicate="intersects")
        np.minimum.at(self._soonest.values.ravel(), square, self._arrival_s[area])
        fills = shapely.contains(self._shapes[area], squares.geometries[square]) & np.isnan(self._level[area])
        np.minimum.at(self._latest.values.ravel(), square[fills], self._arrival_s[area[fills]])

    def arrival_s(self, world_xy: Array, level: Array, by_s: float = np.inf) -> Array:
        soonest_s, arrival_s = self._soonest.at(world_xy), np.fmin(self._latest.at(world_xy), np.inf)
        rows = np.flatnonzero((soonest_s != arrival_s) & ~(soonest_s > by_s))
        spot, area = self._tree.query(points(world_xy[:, rows]))
        rows, area_s, own_level = rows[spot], self._arrival_s[area], self._level[area]
        counts = (area_s < arrival_s[rows]) & (area_s <= by_s) & (np.isnan(own_level) | (own_level == level[rows]))
        counts[counts] = shapely.intersects_xy(self._shapes[area[counts]], *world_xy[:, rows[counts]])
        np.minimum.at(arrival_s, rows[counts], area_s[counts])
        return np.asarray(arrival_s)

    def sides(self) -> Sides:
        """A piece of an outline is front until the ground beyond it is covered too."""
        walkable = self._walkable
        shapes, area = on_their_levels(walkable, self._shapes, self._level)
        polygons, shape = single_parts(shapely.normalize(shapes), POLYGON)
        outlines, polygon = shapely.get_rings(polygons, return_index=True)
        start, end, outline = segments(shapely.segmentize(outlines, PIECE_M))
        rows = np.flatnonzero(shapely.intersects(walkable.area, straight_lines(start, end)))
        start, end, from_s = start[:, rows], end[:, rows], self._arrival_s[area[shape[polygon[outline[rows]]]]]
        along, level = BEYOND_M * unit(end - start), walkable.levels[walkable.sheet_of(start)]
        beyond = (walkable.world_xy(xy + left_of(along)) for xy in (start + along, end - along))
        return start, end, from_s, np.maximum(*(self.arrival_s(xy, level) for xy in beyond))


def arrivals_on_scene_s(raster: Raster, walkable: Walkable) -> Array:
    """The times at places all over the walkable ground, as far as it comes there."""
    area = walkable.area
    spacing_m = max(raster.cell_m / 2, np.sqrt(area.area / MOST_SAMPLES), area.length / MOST_SAMPLES)
    spacing_m = min(spacing_m, WIDEST_SAMPLING_M)
    xy = covering_cells(area, spacing_m) + spacing_m / 2
    xy = np.hstack([xy[:, walkable.in_area(xy)], coordinates(walkable.roomy)])
    arrivals_s = raster.at(walkable.world_xy(xy))
    return np.asarray(arrivals_s[np.isfinite(arrivals_s)])


def _check(raster: Raster, walkable: Walkable, feedback: Feedback) -> None:
    if (least_s := np.fmin.reduce(raster.values, axis=None)) < 0:
        raise InputError(
            f"The hazard '{raster.name}' holds {least_s:g}, but arrival times are seconds from 0 up. "
            "If that value means 'never', set it as the layer's no-data value."
        )
    low, high = np.reshape(shapely.total_bounds(walkable.world_scene.shapes), (2, 2, 1))
    (bottom, top), (left, right) = np.maximum(raster.cells(np.hstack([low, high])), 0)
    if np.isnan(raster.values[top : bottom + 1, left : right + 1]).all():
        raise InputError(f"The hazard '{raster.name}' has no arrival time on the scene. Check its extent and its CRS.")
    if least_s > LATEST_ARRIVAL_S:
        raise InputError(
            f"The hazard '{raster.name}' holds {least_s:g} s and more, which look like dates. "
            "Subtract the time at which the run starts."
        )
    raised = walkable.pieces.shapes[walkable.level_of(walkable.pieces.shapes) > 0]
    if np.isfinite(raster.at(walkable.world_xy(coordinates(shapely.point_on_surface(raised))))).any():
        feedback.warn(
            f"The hazard '{raster.name}' passes under bridges or raised ways, and counts as reaching them too. "
            "If they stay safe, give the hazard as areas with 'level' 0."
        )


def _cell_sides(walkable: Walkable, raster: Raster) -> list[Sides]:
    """The sides between cells with different times, near the walkable area of each level."""
    times_s = np.pad(np.fmin(raster.values, np.inf), 1, constant_values=np.inf)
    squares, found = covering_cells(walkable.area, SQUARE_M), []
    offsets_m = np.linspace(0, SQUARE_M, int(np.ceil(SQUARE_M / raster.cell_m)) + 1)
    for sheet in range(len(walkable.levels)):
        corners, is_near = (
            walkable.world_xy(squares[:, walkable.sheet_of(squares) == sheet]),
            np.zeros_like(times_s, bool),
        )
        for offset in np.reshape(np.meshgrid(offsets_m, offsets_m), (2, -1, 1)).swapaxes(0, 1):
            is_near[tuple(np.clip(raster.cells(corners + offset) + 1, 0, np.array(times_s.shape)[:, None] - 1))] = True
        row, column = np.nonzero(is_near)
        for up, left in ((1, 0), (0, 1)):
            own_s, other_s = times_s[row, column], times_s[np.maximum(row - up, 0), np.maximum(column - left, 0)]
            differ = np.flatnonzero(own_s != other_s)
            start, end = (
                walkable.atlas_xy(raster.corners(*cell) - walkable.origin, np.full(len(differ), sheet))
                for cell in np.stack([row, column])[:, differ] - 1 + np.array([[[0], [0]], [[left], [up]]])
            )
            found.append((start, end, np.minimum(own_s, other_s)[differ], np.maximum(own_s, other_s)[differ]))
    return found
