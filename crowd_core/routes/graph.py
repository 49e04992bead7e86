"""The directed graph that routes are searched on. Its costs are seconds for someone who walks at the standard speed."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import cKDTree

from ..arrays import Array, norm, ragged_range, unit
from ..body import EDGE_CLEARANCE_M
from ..events.barriers import Sight
from ..feedback import SILENT, Feedback
from ..raster import Raster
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
    # The edges that have changed since the conditions before these.
    dearer: Array = field(default_factory=lambda: np.empty(0, int))
    cheaper: Array = field(default_factory=lambda: np.empty(0, int))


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
        self.index = cKDTree(self.xy.T, balanced_tree=False, compact_nodes=False)
        to_targets, to_targets_m = self._pairs_with_targets(target_xy)
        pairs = np.hstack([topology.edges + target_xy.shape[1], to_targets])
        length_m = np.append(length_m, to_targets_m)
        self.slopes = None if terrain is None else Slopes(walkable, self.xy, pairs, terrain, feedback)
        self.near_steps = walkable.steps.are_within(self.xy, self.reach_m + NEAR_STEPS_M)

        # The search runs from the targets, against the walking direction, so a row of the matrix is where an edge ends.
        count = self.xy.shape[1]
        targets = np.arange(target_xy.shape[1])
        walk_s = (self._efforts_m(pairs, length_m) + HOP_COST_M) / STANDARD_SPEED_MPS
        self.fastest_mps = float((length_m / walk_s).max(initial=STANDARD_SPEED_MPS))  # downhill
        walk_s = np.append(walk_s, np.zeros(len(targets)))
        self._matrix = csr_matrix((walk_s, (np.append(pairs[::-1], targets), np.append(pairs, targets))), (count,) * 2)
        edge_end = np.repeat(np.arange(count, dtype=np.int32), np.diff(self._matrix.indptr))
        self.edges = np.stack([self._matrix.indices, edge_end])  # from and to, sorted by the second
        self.walk_s = self._matrix.data
        self._edge_keys = edge_end.astype(int) * count + self._matrix.indices
        self.arrival_edges = self.edges_between(targets, targets)
        nothing_s = np.broadcast_to(0.0, len(self.walk_s))
        self.all_open = Conditions(Sight(walkable.walls), nothing_s, nothing_s)

    @cached_property
    def local_xy(self) -> Array:
        return self.walkable.local_xy(self.xy)

    @property
    def no_edge(self) -> int:
        """One of no length, for a vertex that has no way."""
        return int(self.arrival_edges[0])

    def vertices_near(self, xy: Array, reach_m: Array | float) -> Array:
        """Those in a square that reaches so far from any of these places."""
        found = self.index.query_ball_point(xy.T, reach_m, p=np.inf, return_sorted=False)
        return np.unique(np.concatenate([[], *found]).astype(int))

    def edges_at(self, vertex: Array) -> Array:
        """Those that start or end at any of these vertices, which are distinct."""
        inward, is_own = self.edges_into(vertex)[1], np.zeros(self.xy.shape[1], bool)
        is_own[vertex] = True
        start, end = self.edges[:, inward[~is_own[self.edges[0, inward]]]]
        return np.append(inward, self.edges_between(end, start))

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

    def search(
        self, targets: Array, extra_s: Array, among: Array | None = None, added: tuple[Array, Array] | None = None
    ) -> tuple[Array, Array, Array]:
        """For each vertex: the cost of its way to one of these targets, the row of its next vertex, and that target.

        One with no way has an infinite cost, is its own next, and has the target -1. With `among`, which is sorted,
        only those vertices have rows, and `added` gives some edges and the seconds that they cost besides.
        """
        # scipy starts every search at 0, so the cost of arriving goes on the edges that lead to a target.
        if among is None:
            vertex, matrix, arrival_s = np.arange(self.xy.shape[1]), self._matrix, np.zeros(self.xy.shape[1])
            arrival_s[targets] = extra_s[self.arrival_edges[targets]]
            if extra_s is not self.all_open.extra_s:
                weight_s = self.walk_s + extra_s + arrival_s[self.edges[1]]
                matrix = csr_matrix((weight_s, matrix.indices, matrix.indptr), matrix.shape)
        else:
            vertex, row_of, arrival_s = among, np.full(self.xy.shape[1], -1, np.int32), np.zeros(len(among))
            row_of[among] = np.arange(len(among))
            targets = targets[row_of[targets] >= 0]
            end, edge = self.edges_into(among)
            extra_s = extra_s[edge]
            if added:
                rows = np.flatnonzero(row_of[self.edges[1, added[0]]] >= 0)
                np.add.at(extra_s, np.searchsorted(edge, added[0][rows]), added[1][rows])
            arrival_s[row_of[targets]] = extra_s[np.searchsorted(edge, self.arrival_edges[targets])]
            start, weight_s = row_of[self.edges[0].take(edge)], self.walk_s[edge] + extra_s + arrival_s[end]
            rows, targets = np.flatnonzero(start >= 0), row_of[targets]
            first = np.searchsorted(end[rows], np.arange(len(among) + 1))
            matrix = csr_matrix((weight_s[rows], start[rows], first), (len(among),) * 2)
        targets = targets[np.isfinite(arrival_s[targets])]
        cost_s, onward, target = dijkstra(matrix, True, targets, True, limit=LONGEST_SEARCH_S, min_only=True)
        cost_s[targets], onward[targets] = arrival_s[targets], targets
        has_way = np.isfinite(cost_s)
        return (
            cost_s,
            np.where(has_way, onward, np.arange(len(vertex))),
            np.where(has_way, vertex[target * has_way], -1),
        )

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

    def _pairs_with_targets(self, target_xy: Array) -> tuple[Array, Array]:
        """The pairs (2, n) of a target and a vertex of the topology that one can walk between; and their lengths."""
        near = cKDTree(target_xy.T).sparse_distance_matrix(self.index, self.reach_m, output_type="ndarray")
        near = near[near["j"] >= target_xy.shape[1]]
        near = near[self.walkable.walls.is_clear(target_xy[:, near["i"]], self.xy[:, near["j"]], EDGE_CLEARANCE_M)]
        return np.array([near["i"], near["j"]]), near["v"]
