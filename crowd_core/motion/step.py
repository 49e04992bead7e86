"""The crowd's motion: a review of the surroundings a few times a second, and the steps in between."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np

from ..arrays import Array, capped, dot, gathered, norm, where_true
from ..body import LEAST_SPACING_M
from ..routes.levels import change_levels, pairs_on_landings
from ..routes.slopes import speed_share
from ..routes.steering import Steering
from ..threads import Threads
from .behaviour import Behaviour
from .contact import Pairs
from .deadlock import Untangling
from .giving_way import GivingWay
from .meetings import foresee_meetings
from .model import Moment
from .near_walls import NearWalls
from .neighbours import Neighbours, NeighbourSearch
from .pace import Pace
from .plans import Plans
from .segment_grid import NearSegments
from .slow_ground import step_off_slow_ground
from .walkers import HALTED, Walkers
from .walls import SQUEEZING_PASSES_M, NearestWall, WallContacts

AT_WALL_M = 0.06
FACING_WALL_COS = 0.8
NEAR_WALL_M, MISSING_DOOR_COS = 0.35, 0.5
STALLED_MPS = 0.15
REVIEWS_BETWEEN_DOUBTS = 5
REVIEWS_BETWEEN_UNTANGLING = 2
SQUEEZING_ROUNDS = 3


class Motion:
    def __init__(
        self,
        steering: Steering,
        behaviour: Behaviour,
        pace: Pace,
        count: int,
        rng: np.random.Generator,
        threads: Threads,
    ) -> None:
        """For a crowd of `count` people."""
        self._steering = steering
        self._giving_way = GivingWay(count, pace.review_s)
        self._behaviour = behaviour
        self._pace = pace
        self._rng = rng
        self._threads = threads
        self._graph = steering.router.graph
        self._waypoints = steering.router.waypoints
        self._touch_m = 2 * behaviour.bodies.radius_m
        self._untangling = Untangling(count, self._touch_m + behaviour.headway.standing_gap_m)
        self._near_walls = cache(lambda pace: NearWalls(steering.router, pace))
        self._reviews = 0
        self._search = NeighbourSearch(behaviour.bodies.neighbour_count, threads)

    def forget_closed_ground(self, walkers: Walkers) -> None:
        """Due when closures begin or end. Who is on closed ground is found out afresh at the next review."""
        walkers.is_leaving[:] = False

    def change_levels(self, walkers: Walkers, on_routes: Walkers) -> None:
        """Due before a review. `on_routes` are the first of the walkers, without the bystanders."""
        change_levels(walkers, len(on_routes), self._graph.walkable, self._waypoints)

    @contextmanager
    def review(
        self, walkers: Walkers, on_routes: Walkers, shut_gates: NearSegments | None, pace: Pace
    ) -> Iterator[None]:
        """Look round, take one's bearings and make a plan. Due every `review_s`, and when the walkers' rows change.

        The caller's own work on the new bearings goes inside, where it runs beside the search for neighbours.
        """
        self._reviews += 1
        self._pace = pace
        walkable, behaviour = self._graph.walkable, self._behaviour
        # Nobody covers more than half of the range between two reviews, and that must not slow a free walk.
        fastest_m = pace.review_s * pace.top_mps / behaviour.bodies.top_speed_ratio
        range_m = max(behaviour.bodies.neighbour_range_m, LEAST_SPACING_M + 2 * fastest_m)
        searched = self._search.begin(walkable.atlas_xy(walkers.xy, walkers.sheet), range_m)

        self._walls = self._near_walls(pace).of(walkers)
        if shut_gates:
            self._walls = NearSegments.joined([self._walls, shut_gates])
        walls = WallContacts(self._walls, walkers.xy)
        wall = walls.nearest()
        self._steering.steer(
            on_routes, on_routes.crowding, self._blocked(walkers, wall)[: len(on_routes)], pace.stretch
        )
        self._feel_ground(on_routes)
        behaviour.model.review(walkers, walkable)
        sides = walls.either_side(walkers.heading)
        yield

        neighbours = searched()
        # Only those who change level there: a crowd that stood over a tunnel's mouth would otherwise shut it.
        neighbours.add(*pairs_on_landings(walkers, walkable, range_m))
        neighbours.is_seen[:] = neighbours.distance_m <= behaviour.bodies.neighbour_range_m
        neighbours.hide_behind(self._walls, walkers.xy)
        walkers.crowding[:] = neighbours.crowding
        if behaviour.counterflow and len(on_routes):  # while only bystanders move, there may be no waypoints
            stream = self._waypoints.stream(walkers.goal)
            facing = behaviour.counterflow.review(walkers, neighbours, stream, self._steering.merge_soon)
            if self._giving_way.review(walkers, neighbours, stream, facing, sides.gap_m.sum(axis=0)):
                sides = walls.either_side(walkers.heading)
        behaviour.headway.feel_density(on_routes, neighbours.density[: len(on_routes)])
        if self._reviews % REVIEWS_BETWEEN_UNTANGLING == 0:
            self._untangling.review(walkers, neighbours)
        self._plans = Plans(behaviour, pace, self._threads, neighbours, self._walls)
        self._plans.make(walkers, wall, sides)
        behaviour.headway.review(on_routes, self._plans.aimed[:, : len(on_routes)], self._pace.review_s)
        self._foresee_contacts(walkers, neighbours)

    def moves(self, walkers: Walkers) -> Array:
        """Where everyone goes in one step, (2, n): act on the plan, then keep clear of bodies and walls."""
        behaviour, plan, step_s = self._behaviour, self._plans.for_step(walkers), self._pace.step_s
        bodies, walls = self._pairs.close(walkers.xy), WallContacts(self._walls, walkers.xy)
        held = where_true(walkers.is_held)
        their_plan, plan[..., held] = plan[..., held], 0
        now = Moment(walkers, bodies, walls, self._touch_m, step_s, self._rng)
        move = behaviour.model.velocities(now, plan) * np.float32(step_s)
        plan[..., held] = their_plan
        bodies.ease_apart(move, self._touch_m)
        walls.slide(move)
        move = capped(move, self._longest_m)
        # People who are wedged together squeeze along the wall, or they would hold each other for good.
        for _ in range(SQUEEZING_ROUNDS):
            if not bodies.slide(move):
                break
            walls.slide(move, SQUEEZING_PASSES_M)
            move = capped(move, self._longest_m)
        share = np.ones(move.shape[1], np.float32)
        bodies.hold_back(move, share)
        walls.hold_back(move, share)
        move *= share
        return move

    def _foresee_contacts(self, walkers: Walkers, neighbours: Neighbours) -> None:
        first, second, is_seen, safe_mps = foresee_meetings(neighbours, norm(self._plans.aimed), self._pace.review_s)
        self._longest_m = np.minimum(walkers.top_speed_mps, safe_mps) * np.float32(self._pace.step_s)
        reach_m = self._touch_m + gathered(self._longest_m, first) + gathered(self._longest_m, second)
        self._pairs = Pairs(first, second, is_seen, np.maximum(reach_m, self._behaviour.model.felt_m) ** 2)

    def _feel_ground(self, walkers: Walkers) -> None:
        """Set the free speeds. Steps have speeds of their own, whatever the slope."""
        graph, waypoints = self._graph, self._waypoints
        free_mps = walkers.free_speed_mps
        free_mps[:] = walkers.flat_speed_mps
        if len(rows := where_true(waypoints.near_steps[walkers.goal])):
            # Where they will be halfway to the next review.
            xy = gathered(walkers.xy, rows) + gathered(walkers.velocity, rows) * (self._pace.review_s / 2)
            xy = graph.walkable.atlas_xy(xy, walkers.sheet[rows])
            free_mps[rows] *= graph.stairs.speed_share(graph.walkable.steps, xy, walkers.heading[:, rows])
        if graph.slopes:
            slope = graph.slopes.near(waypoints.vertex[walkers.goal], walkers.heading)
            free_mps *= np.where(free_mps == walkers.flat_speed_mps, speed_share(slope), 1)
        if not graph.walkable.cover.is_even:
            # Where they will be halfway to the next review.
            xy = walkers.xy + walkers.velocity * (self._pace.review_s / 2)
            pace = graph.walkable.cover.pace(graph.walkable.atlas_xy(xy, walkers.sheet))
            free_mps *= pace
            is_free = ~walkers.is_direct & ~waypoints.must_reach[walkers.goal]
            step_off_slow_ground(walkers, pace, is_free, graph.walkable)

    def _blocked(self, walkers: Walkers, wall: NearestWall) -> Array:
        """Who heads straight into a wall; and now and then, who is getting nowhere at a wall or in a deadlock."""
        into_wall = -dot(walkers.heading, wall.normal)
        is_due = (walkers.person + self._reviews) % REVIEWS_BETWEEN_DOUBTS == 0
        # In a V the wall that holds one up need not be the nearest. In a queue, standing still is no cause for doubt.
        is_odd = (into_wall > 0) | (walkers.halted < HALTED)
        doubts = is_due & is_odd & (norm(walkers.velocity) < STALLED_MPS)
        # Just past a door the way is wide, and someone who aims at its side never comes up to the door's own wall.
        misses_door = doubts & (wall.gap_m < NEAR_WALL_M) & (into_wall > MISSING_DOOR_COS)
        is_walled = (wall.gap_m < AT_WALL_M) & ((into_wall > FACING_WALL_COS) | doubts)
        return np.asarray(is_walled | misses_door | is_due & self._untangling.is_stuck(walkers))
