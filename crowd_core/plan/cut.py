"""How many can be out by a time, as a maximum flow; and the minimum cut, which is the narrows that allow no more.

A narrow can serve only from when the first could be there until the last must have passed. So by a time T it passes
at most its flow, times T less the quickest walk through it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import maximum_flow

from ..arrays import Array
from .limits import Leavers
from .passages import Passages

LATEST_S = 1e8
TOLERANCE = 0.002


@dataclass(frozen=True)
class Cut:
    passage: Array  # rows of the passages
    is_full: Array  # of each: it is an exit with no more room
    is_behind: Array  # by leaver: the cut is what holds them up


class Throughput:
    """The nodes are the parts of the ground, then the exits, the source and the sink."""

    def __init__(self, passages: Passages, leavers: Leavers) -> None:
        self._passages = passages
        self._leavers = leavers
        self._part = passages.part_of_vertex[leavers.vertex]
        self._source, self._sink = passages.node_count, passages.node_count + 1

    def earliest_s(self) -> float:
        """The time before which the wanted number cannot be out, or infinity."""
        return _least(lambda t_s: self._is_enough(t_s, 1), self._leavers.alone_bound_s, LATEST_S)

    def minimum_cut(self, t_s: float) -> Cut:
        """Where the narrows would do by this time, it is the cut that would be the first to fail if all were slower."""
        import networkx  # only a plan needs it, so the plugin loads without it

        passages = self._passages
        pace = _least(lambda pace: self._is_enough(t_s, pace), TOLERANCE, 1)
        pace = min(pace, 1) * (1 - 2 * TOLERANCE)
        arcs = self._arcs(t_s, pace).tocoo()
        graph = networkx.DiGraph()
        graph.add_nodes_from([self._source, self._sink])
        graph.add_weighted_edges_from(zip(arcs.row.tolist(), arcs.col.tolist(), arcs.data.tolist()), "capacity")
        # It gives the cut nearest to its sink. The one nearest to the people names the narrows that they meet first.
        _, (_, behind) = networkx.minimum_cut(graph.reverse(copy=False), self._sink, self._source)
        is_behind = np.isin(np.arange(self._sink + 1), list(behind))
        counts = passages.most_people(t_s, pace).clip(0, len(self._part))
        rows = np.flatnonzero(is_behind[passages.before] & ~is_behind[passages.after] & (counts >= 1))
        return Cut(rows, counts[rows] >= passages.room[rows], is_behind[self._part])

    def _is_enough(self, t_s: float, pace: float) -> bool:
        return bool(maximum_flow(self._arcs(t_s, pace), self._source, self._sink).flow_value >= self._leavers.wanted)

    def _arcs(self, t_s: float, pace: float) -> csr_matrix:
        passages, everyone = self._passages, len(self._part)
        starts, supply = np.unique(self._part[self._leavers.alone_s <= t_s], return_counts=True)
        tail = np.concatenate([np.full(len(starts), self._source), passages.before, passages.doorstep[0]])
        head = np.concatenate([starts, passages.after, passages.doorstep[1]])
        counts = [supply, passages.most_people(t_s, pace), np.full(passages.doorstep.shape[1], everyone)]
        capacity = np.concatenate(counts).clip(0, everyone).astype(np.int32)
        rows = np.flatnonzero((capacity > 0) & (tail != head))
        return csr_matrix((capacity[rows], (tail[rows], head[rows])), (self._sink + 1,) * 2)


def _least(holds: Callable[[float], bool], low: float, most: float) -> float:
    """Just under the least value from `low` up for which a test holds. Infinity if it fails at the `most`."""
    if np.isinf(low) or not holds(most):
        return np.inf
    high = low
    while not holds(high):
        low, high = high, min(2 * high + 1, most)
    while high - low > TOLERANCE * high:
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return low
