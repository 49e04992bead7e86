"""The crowd's motion: a review of the surroundings a few times a second, and the steps in between."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array, capped, dot, norm, slices
from ..body import LEAST_SPACING_M, RADIUS_M
from ..routes.levels import change_levels
from ..routes.steering import Steering
from .barrier_walls import BarrierWalls
from .bodies import Bodies
from .contact import Contacts
from .counterflow import Counterflow
from .headway import Headway
from .model import Model, Situation
from .neighbours import find_neighbours
from .rvo import Rvo
from .segment_grid import SegmentGrid
from .walkers import Walkers
from .walls import WallContacts

BLOCK_SIZE = 2048  # walkers whose working arrays fit in a core's cache
AT_WALL_M = 0.06
FACING_WALL_COS = 0.8
STALLED_MPS = 0.15
REVIEWS_BETWEEN_DOUBTS = 8


@dataclass(frozen=True)
class Behaviour:
    """How people walk."""

    model: Model = field(default_factory=Rvo)
    headway: Headway = field(default_factory=Headway)
    counterflow: Counterflow = field(default_factory=Counterflow)
    bodies: Bodies = field(default_factory=Bodies)
    is_literal: bool = False  # the patents' equations, without what we add to make them true to measured crowds


class Motion:
    def __init__(
        self, steering: Steering, behaviour: Behaviour, review_s: float, top_mps: float, rng: np.random.Generator
    ) -> None:
        self._steering, self._behaviour, self._review_s, self._rng = steering, behaviour, review_s, rng
        walkable = steering.routes.walkable
        self._wall_grid = SegmentGrid(walkable, walkable.walls.start, walkable.walls.end, RADIUS_M + top_mps * review_s)
        self._barrier_walls = BarrierWalls(steering.routes, RADIUS_M + top_mps * review_s)
        self._reviews = 0

    def review(self, walkers: Walkers) -> None:
        """Look round and take one's bearings. Due every `review_s`, and whenever the walkers' rows change."""
        self._reviews += 1
        routes, bodies = self._steering.routes, self._behaviour.bodies
        change_levels(walkers, routes)
        reach_m = RADIUS_M + walkers.top_speed_mps * self._review_s
        self._walls = self._wall_grid.near(walkers.xy, walkers.sheet, reach_m)
        if routes.sight.barriers:
            self._walls = self._barrier_walls.added_to(self._walls, routes.sight.barriers, walkers, reach_m)
        self._neighbours = find_neighbours(
            walkers, routes.walkable, self._walls, bodies.neighbour_count, bodies.neighbour_range_m
        )
        self._steering.steer(walkers, self._neighbours.crowding, self._blocked(walkers))
        self._feel_steps(walkers)
        routes.feel_slopes(walkers.free_speed_mps, walkers.flat_speed_mps, walkers.goal, walkers.heading)
        if not self._behaviour.is_literal:
            self._behaviour.counterflow.review(walkers, self._neighbours, routes.exit[walkers.goal])
        self._behaviour.model.review(walkers, routes.walkable)

    def moves(self, walkers: Walkers, step_s: float) -> Array:
        """Where everyone goes in one step, (2, n): prefer, avoid, then keep clear of bodies and walls."""
        behaviour, walls = self._behaviour, WallContacts(self._walls, walkers.xy)
        wall, sides, touch_m = walls.nearest(), walls.either_side(walkers.heading), 2 * behaviour.bodies.radius_m
        # Two who are not on each other's lists cannot meet before the next review, if each covers half the way at most.
        unseen_mps = (self._neighbours.horizon_m - LEAST_SPACING_M) / (2 * self._review_s)
        longest_m = np.minimum(walkers.top_speed_mps, unseen_mps) * np.float32(step_s)
        reach_m = np.maximum(2 * longest_m.max() + LEAST_SPACING_M, longest_m + touch_m)
        move, touching = np.empty_like(walkers.xy), []
        for some in slices(len(walkers), BLOCK_SIZE):
            own, near = walkers.block(some), self._neighbours.nearby(walkers.xy, some)
            now = Situation(
                own, walkers, near, wall.take(some), sides.take(some), touch_m, step_s, self._rng, behaviour.is_literal
            )
            move[:, some] = behaviour.model.velocities(now, behaviour.headway.preferred_velocities(now)) * step_s
            touching.append(Contacts.among(near, some.start, reach_m[some]))

        bodies = Contacts.joined(touching)
        bodies.ease_apart(move, touch_m)
        walls.slide(move)
        move = capped(move, longest_m)
        return np.asarray(move * np.minimum(bodies.allowed_share(move), walls.allowed_share(move)))

    def _feel_steps(self, walkers: Walkers) -> None:
        routes = self._steering.routes
        walkers.free_speed_mps[:] = walkers.flat_speed_mps
        if len(rows := np.flatnonzero(routes.near_steps[walkers.goal])):
            # Where they will be halfway to the next review.
            xy = walkers.xy.take(rows, 1) + walkers.velocity.take(rows, 1) * (self._review_s / 2)
            xy = routes.walkable.atlas_xy(xy, walkers.sheet[rows])
            walkers.free_speed_mps[rows] *= routes.stairs.speed_share(
                routes.walkable.steps, xy, walkers.heading[:, rows]
            )

    def _blocked(self, walkers: Walkers) -> Array:
        """Who is up against a wall, and either heads straight into it or, now and then, is getting nowhere."""
        wall = WallContacts(self._walls, walkers.xy).nearest()
        into_wall = -dot(walkers.heading, wall.normal)
        is_due = (walkers.person + self._reviews) % REVIEWS_BETWEEN_DOUBTS == 0
        doubts = is_due & (into_wall > 0) & (norm(walkers.velocity) < STALLED_MPS)
        return np.asarray((wall.gap_m < AT_WALL_M) & ((into_wall > FACING_WALL_COS) | doubts))
