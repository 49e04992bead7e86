"""The walls and barriers that each walker could reach before the next review."""

from __future__ import annotations

from ..body import BODY_RADIUS_M
from ..routes.router import Router
from .barrier_walls import BarrierWalls
from .pace import Pace
from .segment_grid import NearSegments, SegmentGrid
from .walkers import Walkers


class NearWalls:
    def __init__(self, router: Router, pace: Pace) -> None:
        walkable, reach_m = router.graph.walkable, BODY_RADIUS_M + pace.top_mps * pace.review_s
        self._router, self._review_s = router, pace.review_s
        self._grid = SegmentGrid(walkable, walkable.walls.start, walkable.walls.end, reach_m, cell_m=pace.stretch)
        self._barrier_walls = BarrierWalls(walkable, router.waypoints, reach_m)

    def of(self, walkers: Walkers) -> NearSegments:
        reach_m = BODY_RADIUS_M + walkers.top_speed_mps * self._review_s
        walls, barriers = self._grid.near(walkers.xy, walkers.sheet, reach_m), self._router.conditions.sight.barriers
        return self._barrier_walls.added_to(walls, barriers, walkers, reach_m) if barriers else walls
