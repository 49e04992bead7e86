"""A run, one review at a time."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import norm
from ..city.exits import Exits
from ..feedback import SILENT, Feedback
from ..motion.step import Motion
from ..people.crowd import Crowd
from ..routes.paths import shortest_paths
from ..routes.portals import open_portals
from ..routes.steering import Steering
from ..routes.topology import Topology
from ..shapes import points
from .entry import TOP_SPEED_RATIO, Entry
from .frames import Camera, Recorder, frame_interval_s
from .gates import LONGEST_MOVE_M, Gates
from .result import EVACUATED, INSIDE, UNPLACED, UNREACHABLE, Ending, Result
from .settings import LONGEST_STEP_S, Settings

REVIEW_S = 0.3
REVIEW_MOVE_M = 0.9  # the fastest walker's, so that neighbour lists hold for runners too
REVIEWS_BETWEEN_SORTS = 30
STALL_S = 180.0
PROGRESS_M = 0.3
STEP_COST_WALKERS = 700


class Simulation:
    def __init__(
        self,
        topology: Topology,
        crowd: Crowd,
        exits: Exits,
        settings: Settings,
        record: Recorder | None = None,
        feedback: Feedback = SILENT,
    ) -> None:
        walkable = topology.walkable
        self._paths = paths = shortest_paths(topology, exits)
        feedback.progress(0.2)
        self._portals = open_portals(paths, exits)
        steering = Steering(paths, self._portals)
        self.result = result = _at_the_start(topology, crowd, exits)

        people = np.flatnonzero(result.status == INSIDE)
        first_goal = np.full(len(result.status), -1)
        first_goal[people] = paths.best_vertex(crowd.xy[:, people], feedback.stage(0.5, 0.7))
        result.status[people[first_goal[people] < 0]] = UNREACHABLE
        people = people[first_goal[people] >= 0]
        self._entry = Entry(crowd, people, first_goal, steering)
        self.walkers = self._entry.nobody()

        goal = first_goal[people]
        self._least_remaining_m = np.zeros(len(first_goal))
        self._least_remaining_m[people] = route_m = paths.remaining_m[goal] + norm(
            paths.xy[:, goal] - crowd.xy[:, people]
        )
        self._route_m, self._covered_m = max(route_m.sum(), 1.0), 0.0
        walk_s = route_m / crowd.speed_mps[people]
        self._walking_s, self._longest_walk_s = walk_s.sum(), (crowd.ready_s[people] + walk_s).max(initial=1.0)

        top_mps = TOP_SPEED_RATIO * crowd.speed_mps.max()
        longest_s = min(LONGEST_STEP_S, LONGEST_MOVE_M / top_mps)
        self.step_s = settings.time_step_s / np.ceil(settings.time_step_s / longest_s - 1e-9).item()
        if self.step_s < settings.time_step_s:
            feedback.note(f"The time step of {settings.time_step_s:g} s is split into steps of {self.step_s:.3g} s.")
        self._steps_per_review = max(1, int(min(REVIEW_S, REVIEW_MOVE_M / top_mps) / self.step_s + 1e-9))
        review_s = self._steps_per_review * self.step_s
        self._motion = Motion(walkable, steering, settings.model, settings.headway, review_s, top_mps)
        self._gates = Gates(walkable, exits, settings.exit_flow_per_m_s, top_mps * review_s)
        self._limit_s = settings.time_limit_s or np.inf
        self._step, self._reviews, self._last_progress_s = 0, 0, 0.0

        # People spend their time walking, and queueing at exits.
        load = np.bincount(exits.threshold_exit[paths.threshold[goal]], minlength=len(exits.names)).astype(float)
        person_seconds = self._walking_s + (load**2 / (2 * 1.3 * exits.width_m)).sum()
        person_seconds = min(person_seconds, len(people) * self._limit_s)
        result.frame_interval_s = frame_interval_s(settings.frame_interval_s, person_seconds if record else 0)
        self._camera = Camera(walkable, result.frame_interval_s, record) if record else None
        feedback.progress(1)

    @property
    def t_s(self) -> float:
        return self._step * self.step_s

    @property
    def share_done(self) -> float:
        """Of the work, which is part metres walked and part time: a step costs something however few are left."""
        walked_s, idle_s = self._walking_s * self._covered_m / self._route_m, min(self.t_s, self._longest_walk_s)
        share = (walked_s + STEP_COST_WALKERS * idle_s) / (self._walking_s + STEP_COST_WALKERS * self._longest_walk_s)
        return min(max(share, self.t_s / self._limit_s), 1.0)

    def advance(self) -> bool:
        """One review and its steps. False when the run has ended; `result` is then complete."""
        self._come_and_go()
        if ending := self._ending():
            self._finish(ending)
            return False
        walkers = self.walkers
        self._motion.review(walkers)
        self._gates.review(walkers)
        self._note_progress()
        for _ in range(self._steps_per_review):
            if self.t_s + self.step_s <= self._limit_s + 1e-6:
                self._take_step()
        return True

    def _take_step(self) -> None:
        walkers, result = self.walkers, self.result
        move = self._motion.moves(walkers, self.step_s)
        walkers.velocity = move / np.float32(self.step_s)
        if self._camera:
            self._camera.film(walkers, self.t_s, self.t_s + self.step_s)
        walkers.xy += move
        walkers.walked_m += norm(move)
        self._step += 1

        rows, exit_taken = self._gates.let_out(walkers, self.t_s)
        if len(people := walkers.person[rows]):
            result.status[people], result.exit[people] = EVACUATED, exit_taken
            result.arrive_s[people], result.distance_m[people] = round(self.t_s, 3), walkers.walked_m[rows]
            self._last_progress_s = self.t_s

    def _come_and_go(self) -> None:
        walkers, entry = self.walkers, self._entry
        if walkers.is_out.any():
            walkers = walkers.take(np.flatnonzero(~walkers.is_out))
        if not len(walkers) and np.isfinite(entry.next_s):
            # An empty scene takes no work: go straight to the next departure.
            step = min(np.ceil(entry.next_s / self.step_s - 1e-6), np.floor(self._limit_s / self.step_s + 1e-6))
            self._step = max(self._step, int(step))
            if self._camera:
                self._camera.skip_to(self.t_s)
        if entry.next_s <= self.t_s + 1e-6 and len(newcomers := entry.admit(walkers, self.t_s)):
            walkers = walkers.joined(newcomers)
            self.result.depart_s[newcomers.person] = self._last_progress_s = self.t_s
        if self._reviews % REVIEWS_BETWEEN_SORTS == 0:
            # Neighbours on the ground become neighbours in memory.
            walkers = walkers.take(np.lexsort((walkers.xy[1], walkers.xy[0] // 16)))
        self._reviews += 1
        self.walkers = walkers

    def _note_progress(self) -> None:
        """Progress is getting a stride nearer to the exit than ever before. It is finite, so every run ends."""
        person, goal = self.walkers.person, self.walkers.goal
        remaining_m = self._paths.remaining_m[goal] + norm(self._portals.xy.take(goal, 1) - self.walkers.xy)
        gained_m = self._least_remaining_m[person] - remaining_m
        if len(rows := np.flatnonzero(gained_m > PROGRESS_M)):
            self._least_remaining_m[person[rows]] -= gained_m[rows]
            self._covered_m += gained_m[rows].sum()
            self._last_progress_s = self.t_s

    def _ending(self) -> Ending | None:
        if not len(self.walkers) and np.isinf(self._entry.next_s):
            return Ending.CLEARED
        if self.t_s + self.step_s > self._limit_s + 1e-6:
            return Ending.TIME_LIMIT
        # Those who set off later must get their turn.
        return Ending.STALLED if self.t_s - max(self._last_progress_s, self._entry.last_s) > STALL_S else None

    def _finish(self, ending: Ending) -> None:
        result, walkers = self.result, self.walkers
        if self._camera and len(walkers):
            self._camera.film(walkers, self.t_s, self.t_s + 2e-6)
        result.distance_m[walkers.person] = walkers.walked_m
        result.ending = ending
        result.end_s = float(np.nanmax(result.arrive_s, initial=0)) if ending is Ending.CLEARED else round(self.t_s, 3)


def _at_the_start(topology: Topology, crowd: Crowd, exits: Exits) -> Result:
    """Whoever starts inside an exit, or outside the zone, is out already."""
    count = len(crowd.is_placed)
    exit_taken, is_out = np.full(count, -1), np.zeros(count, bool)
    if exits.zone is not None:
        is_out = ~shapely.intersects_xy(exits.zone, *crowd.xy)
    if not shapely.is_missing(exits.refuges).all():
        refuge, person = shapely.STRtree(points(crowd.xy)).query(exits.refuges, predicate="intersects")
        exit_taken[person], is_out[person] = refuge, True
    is_out &= crowd.is_placed
    status = np.select([is_out, crowd.is_placed], [EVACUATED, INSIDE], UNPLACED).astype(object)
    time_s = np.where(is_out, 0, np.nan)
    exit_taken = np.where(is_out, exit_taken, -1)
    return Result(topology.walkable, exits, crowd, status, exit_taken, time_s, time_s.copy(), np.zeros(count))
