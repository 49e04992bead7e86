"""The directed graph that routes are searched on. Its costs are seconds for someone who walks at the standard speed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import cKDTree

from ..arrays import Array, norm, ragged_range, unit
from ..body import EDGE_CLEARANCE_M
from ..events.barriers import Sight
from ..feedback import SILENT, Feedback
from ..raster import Raster
from ..region import Sieve
from .slopes import Slopes, speed_share
from .stairs import Stairs
from .topology import EDGE_RADIUS_M, Topology

STANDARD_SPEED_MPS = 1.34  # the mean free speed (Weidmann 1993)
HOP_COST_M = 0.002  # of equally long paths, take the one with fewest vertices
NEAR_STEPS_M = 6.0  # beyond the reach of a vertex, as people walk beside their path
LONGEST_SEARCH_S = 1e15  # the search must not follow an edge of infinite cost


@dataclass(frozen=True)
class Conditions:
    """What is open at one time. Arrays are by edge, and infinite for an edge that is closed for good."""

    sight: Sight
    extra_s: Array  # what the search counts besides the walk
    opens_s: Array  # 0 for an edge that is open


class Graph:
    """The topology's edges in both directions, joined to the targets at which routes can end.

    The targets are its first vertices. Each has an edge to itself, which stands for arriving there, so that a
    destination can be closed in the same way as a street.
    """

    def __init__(
        self,
        topology: Topology,
        target_xy: Array,
        stairs: Stairs,
        terrain: Raster | None = None,
        feedback: Feedback = SILENT,
    ) -> None:
        self.walkable = walkable = topology.walkable
        self.stairs = stairs
        length_m = topology.length_m
        self.reach_m = max(EDGE_RADIUS_M, length_m.max(initial=0))  # every walkable place has a vertex so near
        self.xy = np.hstack([target_xy, topology.xy])
        pairs, length_m = _joined_to_targets(topology, length_m, target_xy, self.reach_m)
        self.slopes = None if terrain is None else Slopes(walkable, self.xy, pairs, terrain, feedback)
        self.near_steps = walkable.steps.are_within(self.xy, self.reach_m + NEAR_STEPS_M)

        # The search runs from the targets, against the walking direction, so a row of the matrix is where an edge ends.
        count = self.xy.shape[1]
        targets = np.arange(target_xy.shape[1])
        walk_s = np.append((self._efforts_m(pairs, length_m) + HOP_COST_M) / STANDARD_SPEED_MPS, np.zeros(len(targets)))
        self._matrix = csr_matrix((walk_s, (np.append(pairs[::-1], targets), np.append(pairs, targets))), (count,) * 2)
        edge_end = np.repeat(np.arange(count, dtype=np.int32), np.diff(self._matrix.indptr))
        self.edges = np.stack([self._matrix.indices, edge_end])  # from and to, sorted by the second
        self.walk_s = self._matrix.data
        self._edge_keys = edge_end.astype(int) * count + self._matrix.indices
        self.arrival_edges = self.edges_between(targets, targets)
        nothing_s = np.broadcast_to(0.0, len(self.walk_s))
        self.all_open = Conditions(Sight(walkable.walls), nothing_s, nothing_s)

    def edges_between(self, start: Array, end: Array) -> Array:
        return np.searchsorted(self._edge_keys, end.astype(int) * self.xy.shape[1] + start)

    def edges_into(self, vertex: Array) -> tuple[Array, Array]:
        """For each edge that ends at one of these vertices: that vertex's row, and the edge."""
        first = self._matrix.indptr
        row, rank = ragged_range(first[vertex + 1] - first[vertex])
        return row, first[vertex[row]] + rank

    def networks(self) -> Array:
        """For each vertex, a number that it shares with all that it is joined to."""
        return np.asarray(connected_components(self._matrix, directed=False)[1])

    def search(self, targets: Array, extra_s: Array, among: Array | None = None) -> tuple[Array, Array, Array, Array]:
        """Each vertex that has a way to one of these targets, its cost, its next vertex, and that target.

        With `among`, which is sorted, ways pass those vertices only.
        """
        arrival_s = np.zeros(self.xy.shape[1])
        arrival_s[targets] = extra_s[self.arrival_edges[targets]]
        targets = targets[np.isfinite(arrival_s[targets])]
        vertex = np.arange(self.xy.shape[1]) if among is None else among
        matrix = self._matrix
        # scipy starts every search at 0, so the cost of arriving goes on the edges that lead to a target.
        if among is not None:
            row_of = np.full(self.xy.shape[1], -1, np.int32)
            row_of[among] = np.arange(len(among))
            end, edge = self.edges_into(among)
            start = row_of[self.edges[0, edge]]
            end, edge, start = (values[start >= 0] for values in (end, edge, start))
            weight_s = self.walk_s[edge] + extra_s[edge] + arrival_s[among[end]]
            matrix = csr_matrix((weight_s, start, np.searchsorted(end, np.arange(len(among) + 1))), (len(among),) * 2)
            targets = row_of[targets][row_of[targets] >= 0]
        elif extra_s.any():
            weight_s = self.walk_s + extra_s + arrival_s[self.edges[1]]
            matrix = csr_matrix((weight_s, matrix.indices, matrix.indptr), matrix.shape)
        cost_s, onward, target = dijkstra(matrix, True, targets, True, limit=LONGEST_SEARCH_S, min_only=True)
        cost_s[targets] = arrival_s[vertex[targets]]
        onward[targets] = targets
        rows = np.flatnonzero(np.isfinite(cost_s))
        return vertex[rows], cost_s[rows], vertex[onward[rows]], vertex[target[rows]]

    def efforts_to_m(self, xy: Array, vertex: Array) -> Array:
        """The length on the flat that takes as long as the straight walk from each place to its vertex."""
        end, steps, cover = self.xy[:, vertex], self.walkable.steps, self.walkable.cover
        share = speed_share(self.slopes.near(vertex, unit(end - xy))) if self.slopes else np.ones(len(vertex))
        if not cover.is_even:
            share = share / cover.slowness(np.hstack([xy, end]), np.arange(2 * len(vertex)).reshape(2, -1))
        effort_m = norm(end - xy) / share
        if len(rows := np.flatnonzero(self.near_steps[vertex] & (effort_m > 1e-3))):
            effort_m[rows] = self.stairs.efforts_m(steps, xy[:, rows], end[:, rows], np.tile(share[rows], (2, 1)))[0]
        return np.asarray(effort_m)

    def _efforts_m(self, pairs: Array, length_m: Array) -> Array:
        """The length on the flat that takes as long as each pair of vertices, forwards and backwards (2, n)."""
        share = np.ones((2, len(length_m)))
        if self.slopes:
            share = speed_share(np.outer([1, -1], self.slopes.of_edges))
        if not self.walkable.cover.is_even:
            share = share / self.walkable.cover.slowness(self.xy, pairs)
        effort_m = length_m / share
        steps = self.walkable.steps
        rows = np.flatnonzero(self.near_steps[pairs[0]] & self.near_steps[pairs[1]] & (length_m > 1e-3))
        rows = rows[steps.meet(self.xy[:, pairs[0, rows]], self.xy[:, pairs[1, rows]])]
        start, end = self.xy[:, pairs[0, rows]], self.xy[:, pairs[1, rows]]
        effort_m[:, rows] = self.stairs.efforts_m(steps, start, end, share[:, rows])
        return np.asarray(effort_m)


def _joined_to_targets(topology: Topology, length_m: Array, target_xy: Array, reach_m: float) -> tuple[Array, Array]:
    """The pairs of vertices (2, n) that one can walk between, with the targets numbered first; and their lengths."""
    rows = np.flatnonzero(Sieve(target_xy / reach_m).may_hold(topology.xy / reach_m))
    near = cKDTree(target_xy.T).sparse_distance_matrix(cKDTree(topology.xy[:, rows].T), reach_m, output_type="ndarray")
    near["j"] = rows[near["j"]]
    near = near[topology.walkable.walls.is_clear(target_xy[:, near["i"]], topology.xy[:, near["j"]], EDGE_CLEARANCE_M)]
    target_count = target_xy.shape[1]
    pairs = np.hstack([topology.edges + target_count, [near["i"], near["j"] + target_count]])
    return pairs, np.append(length_m, near["v"])
