"""The crowd's motion: a review of the surroundings a few times a second, and the steps in between."""

from __future__ import annotations

from typing import TypeVar

import numpy as np

from ..arrays import Array, capped, dot, norm, slices
from ..body import LEAST_SPACING_M, RADIUS_M
from ..city.walkable import Walkable
from ..routes.steering import Steering
from .contact import Contacts
from .headway import Headway
from .model import Model
from .neighbours import NeighbourSearch
from .segment_grid import SegmentGrid
from .walkers import Walkers
from .walls import WallContacts

Speed = TypeVar("Speed", float, Array)
BLOCK_SIZE = 2048  # walkers whose working arrays fit in a core's cache
AT_WALL_M = 0.06
FACING_WALL_COS = 0.8
STALLED_MPS = 0.15
REVIEWS_BETWEEN_DOUBTS = 8


class Motion:
    def __init__(
        self, walkable: Walkable, steering: Steering, model: Model, headway: Headway, review_s: float, top_mps: float
    ) -> None:
        self._steering, self._model, self._headway, self._review_s = steering, model, headway, review_s
        self._search = NeighbourSearch(walkable)
        self._wall_grid = SegmentGrid(walkable, walkable.walls.start, walkable.walls.end, self._reach_m(top_mps))
        self._reviews = 0

    def review(self, walkers: Walkers) -> None:
        """Look round and take one's bearings. Due every `review_s`, and whenever the walkers' rows change."""
        self._reviews += 1
        self._steering.change_levels(walkers)
        self._walls = self._wall_grid.near(walkers.xy, walkers.sheet, self._reach_m(walkers.top_speed_mps))
        self._neighbours = self._search.find(walkers, self._walls)
        self._steering.steer(walkers, self._neighbours.crowding, self._blocked(walkers))

    def moves(self, walkers: Walkers, step_s: float) -> Array:
        """Where everyone goes in one step, (2, n): prefer, avoid, then keep clear of bodies and walls."""
        walls = WallContacts(self._walls, walkers.xy)
        nearest_wall, longest_m = walls.nearest(), walkers.top_speed_mps * np.float32(step_s)
        move, touching = np.empty_like(walkers.xy), []
        for some in slices(len(walkers), BLOCK_SIZE):
            own, near = walkers.block(some), self._neighbours.nearby(walkers.xy, some)
            preferred = self._headway.preferred_velocities(own, walkers, near, nearest_wall.take(some))
            move[:, some] = self._model.velocities(own, walkers, near, preferred, step_s) * step_s
            touching.append(Contacts.among(near, some.start, 2 * longest_m[some] + (LEAST_SPACING_M - 2 * RADIUS_M)))

        bodies = Contacts.joined(touching)
        bodies.ease_apart(move)
        walls.slide(move)
        move = capped(move, longest_m)
        return np.asarray(move * np.minimum(bodies.allowed_share(move), walls.allowed_share(move)))

    def _reach_m(self, top_speed_mps: Speed) -> Speed:
        return RADIUS_M + top_speed_mps * self._review_s

    def _blocked(self, walkers: Walkers) -> Array:
        """Who is up against a wall, and either heads straight into it or, now and then, is getting nowhere."""
        wall = WallContacts(self._walls, walkers.xy).nearest()
        into_wall = -dot(walkers.heading, wall.normal)
        is_due = (walkers.person + self._reviews) % REVIEWS_BETWEEN_DOUBTS == 0
        doubts = is_due & (into_wall > 0) & (norm(walkers.velocity) < STALLED_MPS)
        return np.asarray((wall.gap_m < AT_WALL_M) & ((into_wall > FACING_WALL_COS) | doubts))
