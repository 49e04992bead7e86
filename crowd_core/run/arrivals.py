"""Who has come to an exit, and whom it passes: no more than a door of its width would, and only while it is open.

Those who are out hold nobody up, so without that limit a door drawn in a wall would have no capacity at all.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, norm, run_starts, where_true
from ..body import BODY_RADIUS_M
from ..motion.pace import LONGEST_MOVE_M, Pace
from ..motion.segment_grid import SegmentGrid
from ..motion.walkers import Walkers
from .batches import Batches
from .roster import Roster
from .servers import Servers
from .shelters import Shelters
from .study import Study
from .visits import VisitLog

REACH_M = LONGEST_MOVE_M / 2  # so that nobody steps over a threshold unseen


@dataclass(frozen=True)
class AtExits:
    """The rows of the walkers who stand on a threshold."""

    passing: Array
    exit: Array  # of each who is passing
    queueing: Array
    queue_exit: Array
    awaits_batch: bool = False


NOBODY = AtExits(*np.empty((4, 0), int))


class Arrivals:
    def __init__(self, study: Study, roster: Roster, log: VisitLog, pace: Pace) -> None:
        exits = study.site.exits
        self._threshold_exit = exits.threshold_exit
        self._reach_m = REACH_M + pace.top_mps * pace.review_s * study.settings.stretch
        self._grid = SegmentGrid(study.site.walkable, exits.threshold_start, exits.threshold_end, self._reach_m)
        flow_per_s = exits.flow_per_s(study.settings.exit_flow_per_m_s)
        abreast = np.where(np.isinf(exits.max_flow_per_s), np.maximum(exits.width_m / (2 * BODY_RADIUS_M), 1), 1)
        first_exit = roster.log.exit
        taken = np.bincount(first_exit[first_exit >= 0], minlength=len(exits.names))
        self.exits = Servers(
            flow_per_s, abreast + flow_per_s * pace.step_s, exits.capacity - taken, exits.open_s, exits.close_s
        )
        has_groups_to_shelter = np.isfinite(exits.capacity).any() and (study.crowd.group >= 0).any()
        self._shelters = Shelters(exits.capacity - taken, study.crowd.group, roster) if has_groups_to_shelter else None
        self._log = log
        self._first_server = len(study.site.stops) + len(study.site.gates)
        self._every_s = exits.every_s
        self._batches = Batches(exits, pace.review_s) if exits.every_s.any() else None
        self._refused: list[Array] = []

    def refused(self) -> Array:
        """The people who have found no room since the last call, and the exits; (2, n)."""
        refused, self._refused = np.hstack([np.empty((2, 0), int), *self._refused]), []
        return refused

    def review(self, walkers: Walkers, destination: Array, before_gates: Array, t_s: float) -> None:
        """Find who could reach a threshold before the next review: their own, or any open one if they are free to."""
        near = self._grid.near(walkers.xy, walkers.sheet, self._reach_m)
        if len(before_gates):  # rows, who must go through a gate on the exit first
            near = near.take(np.flatnonzero(~np.isin(near.walker, before_gates)))
        exit = self._threshold_exit[near.segment]
        is_own = exit == destination[near.walker]
        is_open = self.exits.opens_s(t_s)[exit] == 0
        self._near = near.take(np.flatnonzero(is_own | (is_open & ~walkers.is_bound[near.walker])))
        self.note_people_at(exit[is_own], t_s)

    def note_people_at(self, exit: Array, t_s: float) -> None:
        """A train keeps its doors open for them."""
        if self._batches:
            self._batches.note_people_at(exit, t_s)

    def serve(self, walkers: Walkers, t_s: float) -> AtExits:
        """Due after each step. Those who have been held at a threshold come first."""
        near = self._near
        if not len(near.walker):
            return NOBODY
        pairs = where_true((norm(near.offsets(walkers.xy)) <= REACH_M) & ~walkers.is_out[near.walker])
        if not len(pairs):
            return NOBODY
        pairs = pairs[run_starts(near.walker[pairs])]
        rows = near.walker[pairs]
        exit = self._threshold_exit[near.segment[pairs]]
        order = np.lexsort((~walkers.is_held[rows], exit))
        found = self.admit(walkers, rows[order], exit[order], t_s)
        if self._batches:
            waits, boards = self._every_s[found.queue_exit] > 0, self._every_s[found.exit] > 0
            self._log.note_queues(walkers, found.queueing[waits], self._first_server + found.queue_exit[waits], t_s)
            self._log.note_draining(walkers, found.passing[boards], self._first_server + found.exit[boards], t_s)
            self._log.serve(walkers.person[found.passing[boards]], self._first_server + found.exit[boards], t_s)
        return found

    def admit(self, walkers: Walkers, rows: Array, exit: Array, t_s: float) -> AtExits:
        """For walkers who are at these exits, by exit and then in turn."""
        if self._shelters:
            is_open = self.exits.opens_s(t_s)[exit] == 0
            is_refused = np.zeros(len(rows), bool)
            is_refused[is_open] = ~self._shelters.admit(walkers.person[rows[is_open]], exit[is_open])
            self._refused.append(np.stack([walkers.person[rows], exit])[:, is_refused])
            rows, exit = rows[~is_refused], exit[~is_refused]
        if not self._batches:
            passes = self.exits.serve(exit, t_s)
            return AtExits(rows[passes], exit[passes], rows[~passes], exit[~passes])
        passes = self.exits.serve(exit, t_s, self._batches.room(t_s))
        self._batches.board(exit[passes])
        return AtExits(rows[passes], exit[passes], rows[~passes], exit[~passes], bool(self._every_s[exit].any()))
