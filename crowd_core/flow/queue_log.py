"""Who waited where in the flow model. A queue that spills back counts at its head."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, side_by_side
from .network import Network

LEAST_WAIT_S = 1.0


@dataclass(frozen=True)
class Waits:
    """Each is one person's time in one queue."""

    place: Array
    person: Array
    wait_s: Array


@dataclass(frozen=True)
class Counts:
    """Each is the number who wait in one place during one step."""

    place: Array
    from_s: Array
    to_s: Array
    people: Array


@dataclass(frozen=True)
class Queues:
    network: Network
    wait_s: Array  # by person, in all queues together
    waits: Waits
    counts: Counts
    spills: Array  # (2, n): a place, and a full one that its people had to wait for
    head_xy: Array  # (2, places), in the atlas: the middle of the passage that most were waiting for


class QueueLog:
    def __init__(self, network: Network, people: int) -> None:
        self._network = network
        self.wait_s = np.zeros(people)
        self._unlogged_s = np.zeros(people)
        self._last_place = np.zeros(people, np.int32)
        nothing = np.empty(0, np.int32)
        self._waits = [Waits(nothing, nothing, np.empty(0))]
        self._counts = [Counts(nothing, np.empty(0), np.empty(0), nothing)]
        self._spills: set[tuple[int, int]] = set()
        self._longest = np.zeros(len(network.area_m2), int)
        self._head = np.zeros(len(network.area_m2), int)

    def note_waits(self, people: Array, place: Array, wait_s: Array, is_over: Array | bool) -> None:
        """A wait `is_over` unless one only moves up in the same queue."""
        self.wait_s[people] += wait_s
        self._unlogged_s[people] += wait_s
        self._last_place[people] = place
        people = people[np.broadcast_to(is_over, len(people))]
        logged = people[self._unlogged_s[people] >= LEAST_WAIT_S]
        if len(logged):
            self._waits.append(Waits(self._last_place[logged], logged.astype(np.int32), self._unlogged_s[logged]))
        self._unlogged_s[people] = 0

    def note_queues(self, passage: Array, place: Array, people: Array, from_s: float, to_s: float) -> None:
        """Each queue's passage, place and length."""
        self._counts.append(Counts(place, np.full(len(place), from_s), np.full(len(place), to_s), people))
        rows = np.flatnonzero(people > self._longest[place])
        rows = rows[np.argsort(people[rows], kind="stable")]
        self._longest[place[rows]], self._head[place[rows]] = people[rows], passage[rows]

    def note_spills(self, place: Array, full_place: Array) -> None:
        self._spills.update(zip(place.tolist(), full_place.tolist()))

    def whole(self, passage_xy: Array) -> Queues:
        spills = np.array(sorted(self._spills), int).reshape(-1, 2).T
        waits, counts = side_by_side(self._waits), side_by_side(self._counts)
        return Queues(self._network, self.wait_s.copy(), waits, counts, spills, passage_xy[:, self._head])
