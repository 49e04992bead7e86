"""People who walk from checkpoint to checkpoint, and queue at each for their turn and for room in the place beyond.

Everyone keeps their own clock within a step, so a lone walk takes exactly its time however long the step is.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from ..arrays import Array, ragged_range, run_starts, running_max, where_true
from . import capacity
from .checkpoints import Checkpoints
from .network import Network
from .queue_log import QueueLog

NOTED_WAIT_S = 3.0  # a queue is logged once its first has waited so long


class Traffic:
    """Arrays are by person. A position is the length that remains of one's route."""

    def __init__(
        self,
        network: Network,
        checkpoints: Checkpoints,
        flow_per_s: Array,
        first_guarded: int,
        speed_mps: Array,
        urgency: float,
    ) -> None:
        """`flow_per_s` is (2, passages), and may be changed.

        The passages from `first_guarded` on, such as gates and exits, pass only those whom `let_pass` names.
        """
        self._checkpoints = checkpoints
        self.flow_per_s = flow_per_s
        self._first_guarded = first_guarded
        self._speed_mps = speed_mps
        self._turn = capacity.turn_lengths(speed_mps, urgency)
        self._sensitivity = capacity.sensitivities(speed_mps)
        self._places = _Places(network, flow_per_s, urgency)
        self._free_s = np.zeros(flow_per_s.shape[1])  # when each passage can take its next

        count = len(speed_mps)
        self.ahead = np.zeros(count, np.int32)  # the next checkpoint
        self.at_m = np.zeros(count)  # as if a queue took no room
        self.standing_m = np.zeros(count)  # with the queue ahead strung out along the way
        self.barrier_m = np.full(count, -np.inf)  # nobody walks beyond it
        self.came_s = np.full(count, np.inf)  # to the queue in which one is
        self._clock_s = np.zeros(count)  # the time of `at_m`
        self._leg_m = np.zeros(count)  # from the last checkpoint, or from where the route was taken
        self._queue = np.empty(0, int)  # by passage, and then in turn
        self.log = QueueLog(network, count)

    def set_on_route(self, people: Array, checkpoint: Array, at_m: Array, t_s: Array | float) -> None:
        self.take_off(people, t_s)
        self.ahead[people] = checkpoint
        self.at_m[people] = self.standing_m[people] = at_m
        self._leg_m[people] = at_m - self._checkpoints.remaining_m[checkpoint]
        self._clock_s[people] = t_s

    def take_off(self, people: Array, t_s: Array | float) -> None:
        """They leave their route, and any queue."""
        wait_s = np.maximum(t_s - self.came_s[people], 0)
        self.log.note_waits(people, self._checkpoints.place[self.ahead[people]], wait_s, is_over=True)
        self.came_s[people] = np.inf

    def asking(self, start_s: float, end_s: float) -> tuple[Array, Array, Array]:
        """Those whose turn at a guarded passage came in the last step, in order; that passage; and the time."""
        people = self._queue[np.isfinite(self.came_s[self._queue])]
        passage = self._checkpoints.passage[self.ahead[people]]
        guarded = slice(np.searchsorted(passage, self._first_guarded), None)
        people, passage = people[guarded], passage[guarded]
        ready_s = np.maximum(self.came_s[people], np.maximum(self._free_s[passage], start_s))
        pass_s = in_turn_s(passage, ready_s, 1 / self.flow_per_s[0, passage])
        rows = where_true(pass_s <= end_s)
        return people[rows], passage[rows], pass_s[rows]

    def let_pass(self, people: Array, t_s: Array) -> None:
        """In the order of `asking`. Whoever has passed their last checkpoint is on no route."""
        passage = self._checkpoints.passage[self.ahead[people]]
        self._free_s[passage] = t_s + 1 / self.flow_per_s[0, passage]
        self._move_on(people, t_s, is_over=True)

    def advance(self, people: Array, start_s: float, end_s: float) -> bool:
        """One step for all who are on a route. False if all stand, and will until something else changes."""
        checkpoints, places = self._checkpoints, self._places
        places.begin_step(checkpoints.place[self.ahead[people]], end_s - start_s)
        before_m = self.at_m[people]
        walking = people[np.isinf(self.came_s[people])]
        queue = self._queue[np.isfinite(self.came_s[self._queue])]
        worked_s = np.maximum(self._free_s, start_s)
        left: list[Array] = []
        has_passed = False
        while len(queue := self._in_order(np.append(queue, self._walk(walking, end_s)))):
            rows, pass_s, is_over = self._serve(queue, worked_s, end_s, is_first_round=not left)
            walking = queue[rows]
            self._move_on(walking, pass_s, is_over)
            left.append(np.delete(queue, rows))
            queue, has_passed = queue[:0], has_passed or bool(len(rows))
        self._free_s = np.maximum(self._free_s, worked_s)
        self._queue = self._in_order(np.concatenate([queue, *left]))
        self._string_out(people, start_s, end_s)
        return has_passed or bool((self._free_s > end_s).any() or (self.at_m[people] != before_m).any())

    def _walk(self, people: Array, end_s: float) -> Array:
        """To the next checkpoint, or as far as the time allows. Gives those who got there."""
        ahead, at_m, clock_s = self.ahead[people], self.at_m[people], self._clock_s[people]
        drag = self._places.drag[self._checkpoints.place[ahead]] * self._sensitivity[people]
        speed_mps = self._speed_mps[people] / (1 + drag)
        there_m, barrier_m = self._checkpoints.remaining_m[ahead], np.minimum(self.barrier_m[people], at_m)
        self.at_m[people] = to_m = np.maximum(
            at_m - speed_mps * np.maximum(end_s - clock_s, 0), np.maximum(there_m, barrier_m)
        )
        self._clock_s[people] = np.maximum(clock_s, end_s)
        rows = where_true((to_m <= there_m) & (clock_s <= end_s))
        self.came_s[people[rows]] = clock_s[rows] + (at_m[rows] - there_m[rows]) / speed_mps[rows]
        return np.asarray(people[rows])

    def _in_order(self, people: Array) -> Array:
        """A stable sort is quick here, as most are in order from the step before."""
        came_s = self.came_s[people]
        key = self._checkpoints.passage[self.ahead[people]] * (came_s.max(initial=0) + 1) + came_s
        return np.asarray(people[np.argsort(key, kind="stable")])

    def _serve(self, queue: Array, worked_s: Array, end_s: float, is_first_round: bool) -> tuple[Array, Array, Array]:
        """The rows of those who pass before the step's end, when they do, and whether their queue ends there.

        People come to a passage in several rounds, and so not in the order of their times. So `worked_s` counts only
        the time that each passage has given away, and someone from a later round can use a moment that was idle.
        """
        checkpoints, places = self._checkpoints, self._places
        ahead = self.ahead[queue]
        passage, way = checkpoints.passage[ahead], checkpoints.way[ahead]
        starts = run_starts(passage)
        line, rank = ragged_range(np.diff(starts, append=len(queue)))
        back = np.cumsum(way, dtype=int) - way
        back -= back[starts][line]
        rank = np.where(way, back, rank - back)
        here, there = checkpoints.place[ahead], checkpoints.place[checkpoints.onward[ahead]]
        flow_per_s = self.flow_per_s[way, passage]
        may_pass = (passage < self._first_guarded) & (self.barrier_m[queue] < checkpoints.remaining_m[ahead] + 1e-6)
        if is_first_round:
            firsts = where_true((rank == 0) & may_pass)
            places.find_gridlock(here[firsts], there[firsts])
        room = places.room_for(here, there)

        rows = where_true(may_pass & (rank < room))
        turn_s = self._turn[queue[rows]] / (flow_per_s[rows] * capacity.flow_share(checkpoints.pace[ahead[rows]]))
        is_opposed = np.bincount(2 * line[rows] + way[rows], minlength=2 * len(starts)).reshape(-1, 2).all(axis=1)
        turn_s *= np.where(is_opposed[line[rows]], capacity.COUNTERFLOW_TURN, 1)
        pass_s = in_turn_s(line[rows], np.maximum(self.came_s[queue[rows]], worked_s[passage[rows]]), turn_s)
        in_time = where_true(pass_s < end_s)
        rows, pass_s, turn_s = rows[in_time], pass_s[in_time], turn_s[in_time]
        fits = places.admit(here[rows], there[rows], pass_s, np.isinf(room[rows]))

        # A line is held up from beyond if it has time for someone who finds no room.
        is_spilling = np.zeros(len(starts), bool)
        is_spilling[line[rows[~fits]]] = True
        rows, pass_s, turn_s = rows[fits], pass_s[fits], turn_s[fits]
        worked_s[passage[starts]] += np.bincount(line[rows], turn_s, len(starts))
        self._free_s[passage[rows]] = np.maximum(self._free_s[passage[rows]], pass_s + turn_s)
        is_spilling[line[may_pass & (rank >= room) & (rank < room + 1) & (self._free_s[passage] < end_s)]] = True
        spilling = starts[is_spilling]
        self.log.note_spills(here[spilling], there[spilling])
        return rows, pass_s, ~is_spilling[line[rows]]

    def _move_on(self, people: Array, t_s: Array, is_over: Array | bool) -> None:
        checkpoints, passed = self._checkpoints, self.ahead[people]
        self.log.note_waits(people, checkpoints.place[passed], t_s - self.came_s[people], is_over)
        self.ahead[people] = ahead = checkpoints.onward[passed]
        self._leg_m[people] = checkpoints.remaining_m[passed] - checkpoints.remaining_m[ahead]
        self._clock_s[people] = t_s
        self.came_s[people] = np.inf

    def _string_out(self, people: Array, start_s: float, end_s: float) -> None:
        """A queue that fills its place reaches back to where each of its people came in. Nobody steps backwards."""
        checkpoints, queue = self._checkpoints, self._queue
        passage = checkpoints.passage[self.ahead[queue]]
        starts = run_starts(passage)
        lengths = np.diff(starts, append=len(queue))
        firsts = queue[starts]
        noted = where_true(self.came_s[firsts] < end_s - NOTED_WAIT_S)
        if len(noted):
            place = checkpoints.place[self.ahead[firsts[noted]]]
            self.log.note_queues(passage[starts[noted]], place, lengths[noted], start_s, end_s)

        def stand(some: Array, people_ahead: Array) -> None:
            ahead = self.ahead[some]
            share = np.minimum(people_ahead / self._places.most[checkpoints.place[ahead]], 1)
            queued_m = np.minimum(checkpoints.remaining_m[ahead] + share * self._leg_m[some], self.standing_m[some])
            self.standing_m[some] = np.maximum(self.at_m[some], queued_m)

        length = np.zeros(len(self._free_s))
        length[passage[starts]] = lengths
        walking = people[np.isinf(self.came_s[people])]
        stand(walking, length[checkpoints.passage[self.ahead[walking]]])
        stand(queue, ragged_range(lengths)[1])


class _Places:
    """How full each place is. The last entry of each array serves for NOWHERE."""

    def __init__(self, network: Network, flow_per_s: Array, urgency: float) -> None:
        count, lines = len(network.area_m2) + 1, slice(len(network.lines.lines))
        self._area_m2 = np.append(network.area_m2, np.inf)
        self.most = np.maximum(capacity.queue_density(urgency) * self._area_m2, 1)
        self._flow_per_s = np.zeros(count)
        for side in network.sides[:, lines]:
            np.maximum.at(self._flow_per_s, side, flow_per_s[:, lines].max(axis=0))
        self._left = np.zeros(count)

    def begin_step(self, place: Array, step_s: float) -> None:
        """Room is given out once a step. So it counts those who left in the last, and is at least a step's flow."""
        people = np.bincount(place % len(self._left), minlength=len(self._left))
        held = where_true(people > 1)
        self.drag = np.zeros(len(people))
        self.drag[held] = capacity.drag(people[held], self._area_m2[held])
        self._room = np.floor(np.maximum(self.most, self._flow_per_s * step_s) + self._left - people)
        self._left = np.zeros(len(people))
        self._ring: Array | None = None

    def find_gridlock(self, here: Array, there: Array) -> None:
        """Full places that wait for each other in a ring would do so for ever, while real people squeeze past."""
        rows = where_true((self._room[there] < 1) & (self._room[here] < 1))
        if len(rows) > 1:
            count = len(self._room)
            waits = csr_matrix((np.ones(len(rows)), (here[rows], there[rows])), (count, count))
            self._ring = connected_components(waits, connection="strong")[1]

    def room_for(self, here: Array, there: Array) -> Array:
        is_free = here == there if self._ring is None else self._ring[here] == self._ring[there]
        return np.where(is_free, np.inf, self._room[there])

    def admit(self, here: Array, there: Array, t_s: Array, is_sure: Array) -> Array:
        """Who finds room. The first to come does, so streams merge in proportion to their flows."""
        count, fits = len(self._room), np.ones(len(there), bool)
        there = there % count
        rows = where_true((np.bincount(there, minlength=count)[there] > self._room[there]) & ~is_sure)
        if len(rows):
            rows = rows[np.lexsort((t_s[rows], there[rows]))]
            rank = ragged_range(np.diff(run_starts(there[rows]), append=len(rows)))[1]
            fits[rows] = rank < self._room[there[rows]]
        moves = fits & (here != there)
        self._room -= np.bincount(there[moves], minlength=count)
        self._left += np.bincount(here[moves] % count, minlength=count)
        return fits


def in_turn_s(queue: Array, ready_s: Array, turn_s: Array) -> Array:
    """When each passes: once they are ready, and the turn of the one before them is over. `queue` must be sorted."""
    before_s = np.cumsum(turn_s) - turn_s
    return np.maximum(running_max(ready_s - before_s, queue) + before_s, ready_s)
