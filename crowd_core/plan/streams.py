"""The bound that streets set. The fuller a street is, the slower it is walked, so a crowd is out later than a cut says.

It is the quickest flow of Ford and Fulkerson: no way of sending people over time beats the best steady stream. A stream
that lasts D seconds has its people out by D plus their mean walk. A linear program finds the least such sum, where
each part of the ground is as dense as the walking in it requires.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.optimize import linprog
from scipy.sparse import bmat, csr_matrix, identity

from ..arrays import Array, ragged_range
from ..routes.graph import STANDARD_SPEED_MPS
from ..routes.slopes import speed_share
from .limits import REACH_S, STRAIGHTER, STREAM_SHARE, STREET_FLOWS, Leavers
from .narrows import Narrows
from .passages import Passages
from .ways import Ways

MOST_PASSAGES = 3_000  # those nearest to the people; beyond them, nothing slows anyone
QUICKEST_SLOPE = -0.05
CORNER_M = 5.0  # a stream keeps at most this far from the shortest line between two narrows
# A short passage passes more than a street, so it counts as longer at each end: by so much, and a share of its width.
DOORWAY_M, DOORWAY_SHARE = 0.5, 0.06


@dataclass(frozen=True)
class Arcs:
    """Walks from one passage to the next, across a part of the ground."""

    tail: Array
    head: Array
    part: Array
    length_m: Array


@dataclass(frozen=True)
class Quickest:
    time_s: float
    flow_per_s: Array  # by passage


class Streams:
    def __init__(self, ways: Ways, narrows: Narrows, passages: Passages, leavers: Leavers) -> None:
        self._passages = passages
        self._lines = ways.site.walkable.to_world(narrows.lines[passages.narrow])
        downhill = speed_share(np.array(QUICKEST_SLOPE)) if ways.graph.slopes else 1
        self._flows = STREET_FLOWS * leavers.flow_factor * downhill
        fastest_mps = np.sort(leavers.speed_mps)[-int(np.ceil(STREAM_SHARE * len(leavers.speed_mps))) :].mean()
        self._pace = fastest_mps / STANDARD_SPEED_MPS
        self._top_mps = fastest_mps * downhill
        # The ways out of each part: its passages, and the exits that it touches.
        inner, exit_node = np.arange(passages.first_exit), passages.before[passages.first_exit]
        part = np.append(passages.before[inner], passages.doorstep[0])
        order = np.argsort(part, kind="stable")
        self._out_part = part[order]
        self._out = np.append(inner, passages.first_exit + passages.doorstep[1] - exit_node)[order]
        self._area_m2 = narrows.most_areas_m2()
        width_m = narrows.width_m[passages.narrow[self._out]]
        np.add.at(self._area_m2, self._out_part, width_m * (DOORWAY_M + DOORWAY_SHARE * width_m))

    def quickest(self, vertex: Array, count: float, is_shut: Array) -> Quickest:
        """The stream that gets so many out from these vertices soonest. `is_shut` is by passage."""
        passages = self._passages
        approach_s = passages.approach_s(vertex)
        is_usable = np.isfinite(approach_s + passages.onward_s) & ~is_shut
        nearest = np.argsort(np.where(is_usable, approach_s, np.inf))[: min(MOST_PASSAGES, is_usable.sum())]
        arcs = self._arcs(nearest[nearest < passages.first_exit], is_usable)
        first = self._out[np.isin(self._out_part, passages.part_of_vertex[vertex]) & is_usable[self._out]]

        # The variables: the share of the people on each arc and at each first passage; by part, the metres walked and
        # the time lost there for each person; and the duration.
        head = np.append(arcs.head, first)
        row = np.full(len(is_usable), -1)
        row[nearest] = np.arange(len(nearest))
        on_steps = np.maximum(passages.speed_share[arcs.tail], passages.speed_share[arcs.head])
        walk_s = np.append(arcs.length_m / (self._top_mps * on_steps), approach_s[first] / self._pace)
        walk_s += np.where(row[head] < 0, passages.onward_s[head] / self._pace, 0)
        enters = _matrix(row[head], 1, len(nearest))
        leaves = _matrix(np.append(row[arcs.tail], np.full(len(first), -1)), 1, len(nearest))
        is_counted = np.isfinite(self._area_m2[arcs.part])
        parts, counted_part = np.unique(arcs.part[is_counted], return_inverse=True)
        part = np.full(len(head), -1)
        part[np.flatnonzero(is_counted)] = counted_part
        metres = _matrix(part, np.append(arcs.length_m, np.zeros(len(first))), len(parts))
        each, area_m2 = identity(len(parts)), self._area_m2[parts, None] / count

        conserved = (enters - leaves)[nearest < passages.first_exit]
        starts = csr_matrix(np.arange(len(head)) >= len(arcs.head), dtype=float)
        equal = bmat([[conserved, None], [metres, -each], [starts, None]], "csr")
        equal.resize(equal.shape[0], len(head) + 2 * len(parts) + 1)
        rows = [[enters, None, None, -np.minimum(passages.flow_per_s[nearest, None], count) / count]]
        rows += [[None, each * (1 - b / self._top_mps), -b * each, -a * area_m2] for a, b in self._flows]
        within = bmat([[it if it is None else csr_matrix(it) for it in blocks] for blocks in rows])
        cost_s = np.concatenate([walk_s, np.zeros(len(parts)), np.ones(len(parts) + 1)])
        total = np.arange(equal.shape[0]) == equal.shape[0] - 1
        best = linprog(cost_s, within, np.zeros(within.shape[0]), equal, total, method="highs")
        if not best.success:
            return Quickest(0.0, passages.flow_per_s)
        flow_per_s = np.bincount(head, best.x[: len(head)], len(row)) * count / max(best.x[-1], REACH_S)
        return Quickest(best.fun - 2 * REACH_S, flow_per_s)

    def _arcs(self, tails: Array, is_usable: Array) -> Arcs:
        passages = self._passages
        first, end = (np.searchsorted(self._out_part, passages.after[tails], side) for side in ("left", "right"))
        row, rank = ragged_range(end - first)
        tail, head = tails[row], self._out[first[row] + rank]
        goes_on = is_usable[head] & (passages.narrow[tail] != passages.narrow[head])
        tail, head = tail[goes_on], head[goes_on]
        shortest_m = shapely.distance(self._lines[tail], self._lines[head])
        middles = shapely.centroid(self._lines)
        length_m = np.minimum(shapely.distance(middles[tail], middles[head]), shortest_m + CORNER_M)
        length_m = np.where(head < passages.first_exit, length_m, shortest_m)
        return Arcs(tail, head, passages.after[tail], STRAIGHTER * length_m)


def _matrix(row: Array, values: Array | float, count: int) -> csr_matrix:
    """Each column has its value in one row, or in none for -1."""
    column = np.flatnonzero(row >= 0)
    return csr_matrix(
        (np.broadcast_to(values, len(row))[column].astype(float), (row[column], column)), (count, len(row))
    )
