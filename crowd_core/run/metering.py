"""Who may go through a gate. It hands out passes at its flow, and is a wall to everyone who has none."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, cross, dot, norm, run_starts
from ..body import BODY_RADIUS_M
from ..motion.barrier_walls import ON_THE_LINE_M
from ..motion.pace import Pace
from ..motion.segment_grid import NearSegments, SegmentGrid
from ..routes.waypoints import Waypoints
from .roster import Roster
from .servers import Servers
from .states import State
from .study import Study
from .visits import VisitLog

HELD_WITHIN_M = 0.7
AHEAD_M = 0.3  # of where one could get before the next review, so that a gate with room slows nobody
LOOK_AHEAD_M, MOST_LEGS = 5.0, 8
BEYOND_TARGET_M = 0.6  # a gate may be drawn on an exit


@dataclass(frozen=True)
class AtGates:
    shut: NearSegments  # the leaves that are walls to the bodies near them
    without_pass: Array  # rows of the walkers who are about to go through a gate
    held: Array  # those of them who have come up to it
    server: Array  # of each who is held


class Metering:
    def __init__(self, study: Study, roster: Roster, waypoints: Waypoints, log: VisitLog, pace: Pace) -> None:
        self._gates = gates = study.site.gates
        self._walkable = study.site.walkable
        self._first_server = len(study.site.stops)
        self._roster = roster
        self._waypoints = waypoints
        self._log = log
        self._reach_m = BODY_RADIUS_M + pace.top_mps * pace.review_s + AHEAD_M
        self._grid = SegmentGrid(self._walkable, gates.leaves.start, gates.leaves.end, self._reach_m)
        self._servers = Servers.asked_every(pace.review_s, gates.max_flow_per_s, gates.open_s, gates.close_s)
        self._row_of_leaf = np.append(gates.row[gates.leaf_gate], -1)
        count = len(study.crowd)
        self._pass = np.full(count, -1)  # the leaf at which each was given theirs
        self._was_left = np.zeros(count, bool)  # of that leaf
        self._held_since_s = np.full(count, np.inf)
        self.approaching = np.empty(0, int)  # the people who are about to go through a gate

    def review(self, t_s: float) -> AtGates:
        bodies, walkers = self._roster.bodies, self._roster.walkers
        near = self._grid.near(bodies.xy, bodies.sheet, self._reach_m)
        distance_m = norm(near.offsets(bodies.xy))
        pairs = np.flatnonzero(self._is_on_route(near))
        pairs = pairs[np.lexsort((distance_m[pairs], near.walker[pairs]))]
        self._take_back_passes(walkers.person[near.walker[pairs]], near.segment[pairs], t_s)

        pairs = pairs[run_starts(near.walker[pairs])]
        self.approaching = walkers.person[near.walker[pairs]]
        pairs = pairs[self._pass[self.approaching] < 0]
        people, gate = walkers.person[near.walker[pairs]], self._gates.leaf_gate[near.segment[pairs]]
        order = np.lexsort((distance_m[pairs], self._held_since_s[people], gate))
        pairs, people, gate = pairs[order], people[order], gate[order]
        passes = self._servers.serve(gate, t_s)
        self._pass[people[passes]] = near.segment[pairs[passes]]
        self._was_left[people[passes]] = self._is_left(people[passes], walkers.xy[:, near.walker[pairs[passes]]])
        self._log.note_draining(walkers, near.walker[pairs[passes]], self._first_server + gate[passes], t_s)
        is_held = ~passes & (distance_m[pairs] < HELD_WITHIN_M)
        self._held_since_s[people] = np.where(is_held, np.minimum(self._held_since_s[people], t_s), np.inf)

        is_shut = self._row_of_leaf[self._pass[bodies.person[near.walker]]] != self._row_of_leaf[near.segment]
        shut = near.take(np.flatnonzero(is_shut & (distance_m > ON_THE_LINE_M)))
        return AtGates(
            shut, near.walker[pairs[~passes]], near.walker[pairs[is_held]], self._first_server + gate[is_held]
        )

    def _is_on_route(self, near: NearSegments) -> Array:
        """By pair: whether the walker's route goes through that leaf's row of gates in the next few metres."""
        walkers, waypoints, gates = self._roster.walkers, self._waypoints, self._gates
        rows = np.unique(near.walker[near.walker < len(walkers)])
        if not len(rows):
            return np.zeros(len(near.walker), bool)
        xy = self._walkable.atlas_xy(walkers.xy, walkers.sheet)
        here, goal = xy[:, rows], walkers.goal[rows]
        until_m, legs = waypoints.remaining_m[goal] - LOOK_AHEAD_M, []
        for _ in range(MOST_LEGS):
            there = waypoints.atlas_xy[:, goal]
            is_walked = np.equal(*map(self._walkable.sheet_of, (here, there)))  # unlike a change of level
            legs.append((rows[is_walked], here[:, is_walked], there[:, is_walked]))
            is_last = waypoints.onward[goal] == goal
            across = waypoints.forward[:, goal]
            beyond = there + BEYOND_TARGET_M * across * np.sign(dot(across, there - xy[:, rows]))
            legs.append((rows[is_last], there[:, is_last], beyond[:, is_last]))
            goes_on = ~is_last & (waypoints.remaining_m[goal] > until_m)
            rows, here, goal, until_m = (
                rows[goes_on],
                there[:, goes_on],
                waypoints.onward[goal[goes_on]],
                until_m[goes_on],
            )
        owner, start, end = (np.concatenate(column, axis=-1) for column in zip(*legs))
        leg, leaf, sign = gates.leaves.crossed_by(start, end)
        # Someone who has been carried past their goal crosses back and forth, which is not at all.
        crossings, which = np.unique(owner[leg] * len(gates) + gates.leaf_gate[leaf], return_inverse=True)
        walker, gate = np.divmod(crossings[np.bincount(which, sign) != 0], len(gates))
        return np.isin(
            near.walker * len(gates) + self._row_of_leaf[near.segment], walker * len(gates) + gates.row[gate]
        )

    def _take_back_passes(self, people: Array, leaf: Array, t_s: float) -> None:
        """From all but these people, who are still on their way through the row of that leaf."""
        walkers = self._roster.walkers
        holders = self.approaching[self._pass[self.approaching] >= 0]
        done = np.setdiff1d(holders, people[self._row_of_leaf[leaf] == self._row_of_leaf[self._pass[people]]])
        if not len(done):
            return
        rows = np.flatnonzero(np.isin(walkers.person, done))
        person = walkers.person[rows]
        crossed = person[self._is_left(person, walkers.xy[:, rows]) != self._was_left[person]]
        crossed = np.append(crossed, done[self._roster.state[done] == State.OUT])
        self._log.serve(crossed, self._first_server + self._gates.leaf_gate[self._pass[crossed]], t_s)
        self._log.leave(crossed, t_s)
        self._pass[done] = -1

    def _is_left(self, people: Array, local_xy: Array) -> Array:
        leaves, leaf = self._gates.leaves, self._pass[people]
        start = leaves.start[:, leaf]
        return np.asarray(cross(leaves.end[:, leaf] - start, local_xy - self._walkable.local_xy(start)) > 0)
