"""Everyone's plan: made at a review and kept until the next, but renewed halfway in a throng, and always in a crush.

There gaps open and close within a stride, and a plan that is kept too long lowers the flow through doors.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, set_columns, slices, where_true
from ..threads import Threads
from .behaviour import Behaviour
from .model import Situation
from .neighbours import Neighbours
from .pace import Pace
from .segment_grid import NearSegments
from .walkers import Walkers
from .walls import NearestWall, WallContacts

BLOCK_SIZE = 6000  # walkers whose working arrays fit in a core's cache
THREADED_FROM = 3000  # walkers for each thread
FEW, APART_FROM = 2, 1200  # neighbours, and the number of walkers with so few that pays for a block
CRUSH_NEIGHBOURS, CRUSH_M = 3, 0.6
THRONG_M = 0.65  # the mean distance of as many


class Plans:
    def __init__(
        self,
        behaviour: Behaviour,
        pace: Pace,
        threads: Threads,
        neighbours: Neighbours,
        walls: NearSegments,
    ) -> None:
        self._behaviour, self._threads, self._neighbours = behaviour, threads, neighbours
        self._step_s, steps = pace.step_s, pace.steps_per_review
        self._touch_m = 2 * behaviour.bodies.radius_m
        nearest_m = neighbours.distance_m[:CRUSH_NEIGHBOURS]
        is_crushed, is_thronged = nearest_m[-1] < CRUSH_M, nearest_m.sum(axis=0) < CRUSH_NEIGHBOURS * THRONG_M
        self._renewals = dict.fromkeys(range(1, steps), _Renewal(is_crushed, walls))
        if steps > 1:
            self._renewals[(steps + 1) // 2] = _Renewal(is_thronged, walls)
        self._step = 0

    @property
    def aimed(self) -> Array:
        """The velocities."""
        return np.asarray(self._vectors[0])

    def make(self, walkers: Walkers, wall: NearestWall, sides: NearestWall) -> None:
        blocks = self._blocks_by_length_of_list()
        plans = self._threads.map(lambda block: self._planned(walkers, block, wall, sides, block.rows), blocks)
        self._vectors = plans[0]
        if len(blocks) > 1:
            self._vectors = np.empty((*plans[0].shape[:-1], len(walkers)), np.float32)
            for block, plan in zip(blocks, plans):
                set_columns(self._vectors, block.rows, plan)

    def for_step(self, walkers: Walkers) -> Array:
        renewal, self._step = self._renewals.get(self._step), self._step + 1
        if renewal and len(renewal.rows):
            own = walkers.glimpse(rows := renewal.rows)
            walls = WallContacts(renewal.walls, own.xy)
            wall, sides, places = walls.nearest(), walls.either_side(own.heading), len(self._neighbours.index)

            def renew(some: slice) -> None:
                plan = self._planned(walkers, _Block(rows[some], places), wall, sides, some)
                set_columns(self._vectors, rows[some], plan)

            self._threads.map(renew, _even_slices(len(rows)))
        return self._vectors

    def _blocks_by_length_of_list(self) -> list[_Block]:
        """Vacant places on a list cost as much as neighbours, so those who have few are planned for apart."""
        places, count = self._neighbours.index.shape
        has_many = self._neighbours.distance_m[FEW] <= self._behaviour.bodies.neighbour_range_m
        many = np.count_nonzero(has_many)
        if not many or count - many < APART_FROM:
            return [_Block(some, places if many else FEW) for some in _even_slices(count)]
        classes = (where_true(has_many), places), (where_true(~has_many), FEW)
        return [_Block(rows[some], length) for rows, length in classes for some in _even_slices(len(rows))]

    def _planned(
        self, walkers: Walkers, block: _Block, wall: NearestWall, sides: NearestWall, in_walls: slice | Array
    ) -> Array:
        near = self._neighbours.nearby(walkers.xy, block.rows, block.places)
        walls = wall.take(in_walls), sides.take(in_walls)
        now = Situation(walkers.glimpse(block.rows), walkers, near, *walls, self._touch_m, self._step_s)
        return self._behaviour.model.plan(now, self._behaviour.headway.preferred_velocities(now))


@dataclass(frozen=True)
class _Block:
    rows: slice | Array
    places: int  # on their lists, beyond which all are vacant


class _Renewal:
    """Those who plan again at a step, and the walls near them."""

    def __init__(self, is_due: Array, walls: NearSegments) -> None:
        self.rows = where_true(is_due)
        if len(self.rows):
            theirs = walls.take(where_true(is_due[walls.walker]))
            self.walls = replace(theirs, walker=self.rows.searchsorted(theirs.walker))


def _even_slices(count: int) -> list[slice]:
    """An even number of equal ones, so that two threads finish together."""
    blocks = 1 if count < 2 * THREADED_FROM else 2 * math.ceil(count / (2 * BLOCK_SIZE))
    return list(slices(count, math.ceil(count / blocks)))
