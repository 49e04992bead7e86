"""Everyone's plan: made at a review, and kept until the next. In a crush it is made anew at every step.

There gaps open and close within a stride, and a plan that is kept too long lowers the flow through doors.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..arrays import Array, side_by_side, slices, where_true
from ..threads import Threads
from .behaviour import Behaviour
from .contact import Pairs
from .model import Situation
from .neighbours import Nearby, Neighbours
from .segment_grid import NearSegments
from .walkers import Walkers
from .walls import NearestWall, WallContacts

BLOCK_SIZE = 6000  # walkers whose working arrays fit in a core's cache
THREADED_FROM = 1500  # walkers
CRUSH_NEIGHBOURS, CRUSH_M = 3, 0.6


class Plans:
    def __init__(
        self, behaviour: Behaviour, step_s: float, threads: Threads, neighbours: Neighbours, walls: NearSegments
    ) -> None:
        self._behaviour, self._step_s, self._threads, self._neighbours = behaviour, step_s, threads, neighbours
        self._touch_m, self._is_fresh = 2 * behaviour.bodies.radius_m, True
        is_crushed = neighbours.distance_m[CRUSH_NEIGHBOURS - 1] < CRUSH_M
        self._crushed = where_true(is_crushed)
        self._their_walls = walls.take(where_true(is_crushed[walls.walker]))

    def make(self, walkers: Walkers, wall: NearestWall, sides: NearestWall, longest_m: Array, steps: int) -> Pairs:
        """Plan for everyone. While their neighbours are at hand, also list who could meet within these steps."""
        meeting_m = self._touch_m + steps * (longest_m + longest_m.max(initial=0))

        def block(some: slice) -> tuple[Array, Pairs]:
            near = self._neighbours.nearby(walkers.xy, some)
            pairs = self._neighbours.pairs(
                near, some, meeting_m, longest_m, self._touch_m, self._behaviour.model.felt_m
            )
            return self._plan(walkers.block(some), walkers, near, wall.take(some), sides.take(some)), pairs

        plans, pairs = zip(*self._threads.map(block, _blocks(len(walkers))))
        self._vectors = np.concatenate(plans, axis=-1)
        return side_by_side(pairs)

    def for_step(self, walkers: Walkers) -> Array:
        if len(rows := self._crushed) and not self._is_fresh:
            own, theirs = walkers.take(rows), self._their_walls
            walls = WallContacts(replace(theirs, walker=np.searchsorted(rows, theirs.walker)), own.xy)
            wall, sides = walls.nearest(), walls.either_side(own.heading)

            def block(some: slice) -> Array:
                near = self._neighbours.nearby(walkers.xy, rows[some])
                return self._plan(own.block(some), walkers, near, wall.take(some), sides.take(some))

            self._vectors[..., rows] = np.concatenate(self._threads.map(block, _blocks(len(rows))), axis=-1)
        self._is_fresh = False
        return self._vectors

    def _plan(self, own: Walkers, everyone: Walkers, near: Nearby, wall: NearestWall, sides: NearestWall) -> Array:
        behaviour = self._behaviour
        now = Situation(own, everyone, near, wall, sides, self._touch_m, self._step_s, behaviour.is_literal)
        return behaviour.model.plan(now, behaviour.headway.preferred_velocities(now))


def _blocks(count: int) -> list[slice]:
    """An even number of equal ones, so that two threads finish together."""
    blocks = 1 if count < 2 * THREADED_FROM else 2 * math.ceil(count / (2 * BLOCK_SIZE))
    return list(slices(count, math.ceil(count / blocks)))
