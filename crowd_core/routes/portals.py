"""Each vertex of a path widened into a *portal*: a line across the way, which a person may cross anywhere.

Aiming at the vertices themselves would file a crowd along one line and jam it at every corner.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ..arrays import Array, dot, left_of, norm, unit
from ..body import STANDING_CLEARANCE_M
from ..city.exits import Exits
from ..events.barriers import Barrier
from ..shapes import straight_lines
from .paths import Network, Paths

WIDEST_SIDE_M = 20.0
FUNNEL_SLOPE = 0.6  # metres of narrowing for each metre walked
FUNNEL_HOPS = 12


@dataclass(frozen=True)
class Portals:
    """By vertex, in the local frame. A portal runs from `right_m` right of its vertex to `left_m` left of it."""

    xy: Array
    forward: Array  # the unit normal, in the walking direction
    left_m: Array
    right_m: Array


class Room:
    """The room between the walls at each vertex of a network. Trees mostly agree, so the last answer is kept."""

    def __init__(self, network: Network) -> None:
        self._walls, self._xy = network.walkable.walls, network.xy
        self._step, self._room_m = np.zeros((2, *network.xy.shape))

    def beside(self, node: Array, step: Array) -> Array:
        rows = np.flatnonzero((self._step.take(node, 1) != step).any(axis=0))
        xy, turned, step = self._xy[:, node[rows]], node[rows], step[:, rows]
        self._step[:, turned] = step
        self._room_m[:, turned] = self._walls.room_beside(xy - step, xy + step, WIDEST_SIDE_M)
        return self._room_m.take(node, 1)


def open_portals(paths: Paths, exits: Exits, room: Room, barriers: tuple[Barrier, ...]) -> Portals:
    walkable, onward = paths.walkable, paths.onward
    xy = walkable.local_xy(paths.xy)
    leg = xy[:, onward] - xy
    leg_m = norm(leg)
    leaving = unit(np.where(paths.landing >= 0, leg[:, onward], leg))
    arriving = unit(np.stack([np.bincount(onward, part, len(onward)) for part in unit(leg)]))
    forward = unit(arriving + leaving)
    forward = np.where(norm(forward) > 0.5, forward, [[1], [0]])

    step = 0.5 * STANDING_CLEARANCE_M * forward
    room_m = room.beside(paths.node, step)
    for barrier in barriers:
        room_m = np.minimum(room_m, barrier.walls.room_beside(paths.xy - step, paths.xy + step, WIDEST_SIDE_M))
    room_m = np.maximum(room_m - STANDING_CLEARANCE_M, 0)

    # At an exit the portal is the threshold itself.
    roots = np.flatnonzero(onward == np.arange(len(onward)))
    ends = np.stack([exits.threshold_start, exits.threshold_end], axis=1)[:, :, paths.threshold[roots]]
    normal = left_of(unit(ends[:, 1] - ends[:, 0]))
    forward[:, roots] = np.where(dot(normal, arriving[:, roots]) < 0, -normal, normal)
    room_m[:, roots] = _room_between(dot(ends - paths.xy[:, None, roots], left_of(forward[:, roots])))

    # A change of level must happen on the landing.
    changes = np.flatnonzero(paths.landing >= 0)
    centre, across = paths.xy[:, changes], left_of(forward[:, changes])
    whole = straight_lines(centre + room_m[0, changes] * across, centre - room_m[1, changes] * across)
    on_landing = shapely.intersection(whole, walkable.landings[paths.landing[changes]])
    corners, row = shapely.get_coordinates(on_landing, return_index=True)
    aside_m, ends_m = dot(corners.T - centre[:, row], across[:, row]), np.zeros((2, len(changes)))
    np.minimum.at(ends_m[0], row, aside_m)
    np.maximum.at(ends_m[1], row, aside_m)
    room_m[:, changes] = _room_between(ends_m)

    # People close in on a narrow place ahead of time, and pay no heed to a side street that they pass.
    slant = np.where(leg_m > 0, np.maximum(dot(forward, leaving), 0.5), 1)
    for _ in range(FUNNEL_HOPS):
        room_m = np.minimum(room_m, (room_m[:, onward] + FUNNEL_SLOPE * leg_m) / slant)
    return Portals(*(np.ascontiguousarray(values, np.float32) for values in (xy, forward, *room_m)))


def _room_between(ends_m: Array) -> Array:
    """Room to the left and right (2, n), from the two ends' distances to the left."""
    return np.clip([ends_m.max(axis=0), -ends_m.min(axis=0)], 0, WIDEST_SIDE_M)
