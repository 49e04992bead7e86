"""Who waited at which passage in the flow model. The wait in a queue that spills back counts at its head."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, side_by_side
from .network import NOWHERE, Network

LEAST_WAIT_S = 1.0


@dataclass(frozen=True)
class Waits:
    """Each is one person's time in one queue."""

    passage: Array
    person: Array
    wait_s: Array


@dataclass(frozen=True)
class Lengths:
    """Each is the number who wait for one passage during one step, and the place in which they do."""

    passage: Array
    place: Array
    people: Array
    from_s: Array
    to_s: Array


@dataclass(frozen=True)
class FlowQueues:
    network: Network
    passage_lines: Array  # in the atlas
    wait_s: Array  # by person, in all queues together
    waits: Waits
    lengths: Lengths
    spills: Array  # (2, n): a passage, and the full place beyond it that its people had to wait for


class QueueLog:
    def __init__(self, people: int, passages: int) -> None:
        self.wait_s = np.zeros(people)
        self.unlogged_s = np.zeros(people, np.float32)  # in the queue in which each is, before their last checkpoint
        nothing = np.empty(0, np.int32)
        self._waits = [Waits(nothing, nothing, self.unlogged_s[:0])]
        self._lengths = [Lengths(nothing, nothing, nothing, np.empty(0), np.empty(0))]
        self._spills: set[tuple[int, int]] = set()
        self._last_spill = np.full(passages, NOWHERE)

    def note_waits(self, people: Array, passage: Array, wait_s: Array, is_over: Array | bool) -> None:
        """A wait `is_over` unless one only moves up in the same queue."""
        self.wait_s[people] += wait_s
        wait_s = (wait_s + self.unlogged_s[people]).astype(np.float32)
        self.unlogged_s[people] = np.where(is_over, 0, wait_s)
        if len(rows := np.flatnonzero(is_over & (wait_s >= LEAST_WAIT_S))):
            self._waits.append(Waits(passage[rows].astype(np.int32), people[rows].astype(np.int32), wait_s[rows]))

    def note_lengths(self, passage: Array, place: Array, people: Array, from_s: float, to_s: float) -> None:
        passage, place = passage.astype(np.int32), place.astype(np.int32)
        self._lengths.append(Lengths(passage, place, people, np.full(len(place), from_s), np.full(len(place), to_s)))

    def note_spills(self, passage: Array, full_place: Array) -> None:
        is_new = self._last_spill[passage] != full_place
        self._last_spill[passage] = full_place
        self._spills.update(zip(passage[is_new].tolist(), full_place[is_new].tolist()))

    def whole(self, network: Network, passage_lines: Array) -> FlowQueues:
        spills = np.array(sorted(self._spills), int).reshape(-1, 2).T
        waits, lengths = side_by_side(self._waits), side_by_side(self._lengths)
        return FlowQueues(network, passage_lines, self.wait_s.copy(), waits, lengths, spills)
