"""Walls that stand for a while: the outline of what is closed, or the front of a hazard."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ..arrays import Array
from ..city.transects import Transects
from ..city.walkable import Walkable
from ..city.walls import Walls
from ..region import Sieve
from ..shapes import Shape, points, segments, straight_lines

PIECE_M = 3.0
STEP_BACK_M = 0.5  # that one may take in a one-way street


class Barrier:
    """In the atlas. Whoever is on its `ground` may walk off it, but nobody may step onto it."""

    def __init__(self, walkable: Walkable, lines: Array, ground: Shape | None = None) -> None:
        start, end, _ = segments(shapely.segmentize(lines, PIECE_M))
        is_on_scene = shapely.intersects(walkable.area, straight_lines(start, end))
        self._walkable = walkable
        self.walls, self.ground = Walls(start[:, is_on_scene], end[:, is_on_scene]), ground
        shapely.prepare(ground)

    def holds(self, atlas_xy: Array) -> Array:
        return np.asarray(shapely.intersects_xy(self.ground, *atlas_xy))

    def is_clear(self, start: Array, end: Array, clearance_m: float) -> Array:
        """Whether each line may be walked from its start."""
        room_m = self.walls.room_beside(start, end, clearance_m).min(axis=0)
        is_clear = room_m >= clearance_m
        if len(rows := np.flatnonzero(~is_clear)):
            # It may have come down right beside someone, who must still be able to walk away.
            start_m, end_m = (
                self.walls.tree.query_nearest(points(xy[:, rows]), return_distance=True, all_matches=False)[1]
                for xy in (start, end)
            )
            is_clear[rows] = (room_m[rows] > 0.9 * start_m) & (end_m >= clearance_m)
            rows = rows[self.holds(start[:, rows])]
            on_ground = shapely.intersection(straight_lines(start[:, rows], end[:, rows]), self.ground)
            is_clear[rows] = shapely.get_num_geometries(on_ground) <= 1
        return np.asarray(is_clear)

    def barred_edges(self, xy: Array, edges: Array, longest_m: float, clearance_m: float) -> Array:
        """The rows of those edges (2, n) of a graph that may not be walked, each from its first vertex."""
        middles, sheet = (self.walls.start + self.walls.end) / 2, self._walkable.sheet_of(xy)
        reach_m = longest_m + PIECE_M
        is_near = Sieve(middles / reach_m).may_hold(xy / reach_m)
        is_near[is_near] = np.isfinite(cKDTree(middles.T).query(xy[:, is_near].T, distance_upper_bound=reach_m)[0])
        rows = np.flatnonzero(is_near[edges[0]])
        rows = rows[np.equal(*sheet[edges[:, rows]])]
        rows, is_on_it = rows[~self.is_clear(xy[:, edges[0, rows]], xy[:, edges[1, rows]], clearance_m)], self.holds(xy)
        is_out_of_reach, near = is_on_it.copy(), np.flatnonzero(is_near)
        is_out_of_reach[near[self.walls.tree.query(points(xy[:, near]), "dwithin", clearance_m)[0]]] = True
        return np.union1d(rows, np.flatnonzero(is_out_of_reach[edges[1]] & ~is_on_it[edges[0]]))


@dataclass(frozen=True)
class Sight:
    """The scene's walls and the barriers and one-way streets that now stand."""

    walls: Walls
    barriers: tuple[Barrier, ...] = ()
    one_ways: Transects | None = None  # which may be crossed only towards their left

    def is_clear(self, start: Array, end: Array, clearance_m: float) -> Array:
        return np.asarray(self.walls.is_clear(start, end, clearance_m) & self.is_unbarred(start, end, clearance_m))

    def is_unbarred(self, start: Array, end: Array, clearance_m: float) -> Array:
        is_clear = np.ones(start.shape[1], bool)
        for barrier in self.barriers:
            is_clear &= barrier.is_clear(start, end, clearance_m)
        if self.one_ways:
            leg, transect, sign = self.one_ways.crossed_by(start, end)
            is_clear[leg[(sign < 0) & (self.one_ways.distances_m(transect, start[:, leg]) > STEP_BACK_M)]] = False
        return is_clear
