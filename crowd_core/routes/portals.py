"""Each vertex of a path widened into a *portal*: a line across the way, which a person may cross anywhere.

Aiming at the vertices themselves would file a crowd along one line and jam it at every corner.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ..arrays import Array, dot, left_of, norm, unit
from ..body import STANDING_CLEARANCE_M
from ..shapes import straight_lines
from .destinations import Destinations
from .fields import CostField
from .graph import Graph

WIDEST_SIDE_M = 20.0
FUNNEL_SLOPE = 0.6  # metres of narrowing for each metre walked
FUNNEL_HOPS = 12


@dataclass(frozen=True)
class Portals:
    """By vertex, in the local frame. A portal runs from `right_m` right of its vertex to `left_m` left of it."""

    local_xy: Array
    forward: Array  # the unit normal, in the walking direction
    left_m: Array
    right_m: Array


class WallClearances:
    """The distance to the walls on either side of each vertex. Fields mostly agree, so the last answer is kept."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._step = np.zeros(graph.xy.shape)
        self._clearance_m = np.zeros(graph.xy.shape)

    def beside(self, vertex: Array, step: Array) -> Array:
        """Left and right (2, n) of a short step through each vertex."""
        has_turned = (self._step.take(vertex, 1) != step).any(axis=0)
        turned, step = vertex[has_turned], step[:, has_turned]
        xy = self._graph.xy[:, turned]
        self._step[:, turned] = step
        self._clearance_m[:, turned] = self._graph.walkable.walls.room_beside(xy - step, xy + step, WIDEST_SIDE_M)
        return self._clearance_m.take(vertex, 1)


def open_portals(field: CostField, landing: Array, destinations: Destinations, clearances: WallClearances) -> Portals:
    """`landing` is that on which each row's path changes level, or -1."""
    walkable, onward = field.graph.walkable, field.onward
    local_xy = walkable.local_xy(field.xy)
    leg = local_xy[:, onward] - local_xy
    leg_m = norm(leg)
    leaving = unit(np.where(landing >= 0, leg[:, onward], leg))
    forward = unit(field.approach + leaving)
    forward = np.where(norm(forward) > 0.5, forward, [[1], [0]])

    step = 0.5 * STANDING_CLEARANCE_M * forward
    sides_m = clearances.beside(field.vertex, step)
    for barrier in field.sight.barriers:
        sides_m = np.minimum(sides_m, barrier.walls.room_beside(field.xy - step, field.xy + step, WIDEST_SIDE_M))
    sides_m = np.maximum(sides_m - STANDING_CLEARANCE_M, 0)

    # At a destination the portal is the threshold itself.
    roots = np.flatnonzero(field.is_root)
    ends = destinations.threshold_ends(field.vertex[roots])
    normal = left_of(unit(ends[:, 1] - ends[:, 0]))
    forward[:, roots] = np.where(dot(normal, field.approach[:, roots]) < 0, -normal, normal)
    sides_m[:, roots] = _sides_m(dot(ends - field.xy[:, None, roots], left_of(forward[:, roots])))

    # A change of level must happen on the landing.
    changes = np.flatnonzero(landing >= 0)
    sides_m[:, changes] = _sides_within(
        walkable.landings[landing[changes]], field.xy[:, changes], left_of(forward[:, changes]), sides_m[:, changes]
    )

    # People close in on a narrow place ahead of time, and pay no heed to a side street that they pass.
    slant = np.where(leg_m > 0, np.maximum(dot(forward, leaving), 0.5), 1)
    # Paths can come to a threshold from both sides, and for some of them its left is their right.
    from_behind = field.is_root[onward] & (dot(leaving, forward[:, onward]) < 0)
    side = np.array([from_behind, ~from_behind], int)
    for _ in range(FUNNEL_HOPS):
        sides_m = np.minimum(sides_m, (sides_m[side, onward] + FUNNEL_SLOPE * leg_m) / slant)
    return Portals(*(np.ascontiguousarray(values, np.float32) for values in (local_xy, forward, *sides_m)))


def _sides_within(polygons: Array, centre: Array, to_left: Array, sides_m: Array) -> Array:
    """Each portal's sides, cut back to its polygon."""
    whole = straight_lines(centre + sides_m[0] * to_left, centre - sides_m[1] * to_left)
    corners, row = shapely.get_coordinates(shapely.intersection(whole, polygons), return_index=True)
    aside_m = dot(corners.T - centre[:, row], to_left[:, row])
    ends_m = np.zeros((2, len(polygons)))
    np.minimum.at(ends_m[0], row, aside_m)
    np.maximum.at(ends_m[1], row, aside_m)
    return _sides_m(ends_m)


def _sides_m(ends_m: Array) -> Array:
    """The reach to the left and right (2, n), from the two ends' distances to the left."""
    return np.clip([ends_m.max(axis=0), -ends_m.min(axis=0)], 0, WIDEST_SIDE_M)
