"""Step 4.3: the shortest path from every vertex to the exits, by one search backwards from them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from ..arrays import Array, norm, ragged_range, slices
from ..body import EDGE_CLEARANCE_M, SIGHT_CLEARANCE_M
from ..city.exits import Exits
from ..city.walkable import Walkable
from ..feedback import SILENT, Feedback
from .stairs import Stairs
from .topology import RADIUS_M, Topology, landing_at

GOAL_SPACING_M = 1.0
HOP_COST_M = 0.002  # of equally long paths, take the one with fewest vertices
CANDIDATE_COUNTS = (8, 64)
NEAR_STEPS_M = 6.0  # beyond the reach of a vertex: people walk beside their path
OTHER_EXIT_M = 1e5
PEOPLE_AT_ONCE = 32_768


@dataclass(frozen=True)
class Paths:
    """A tree over the vertices that have a way out. Its roots are points on the exits' thresholds."""

    walkable: Walkable
    xy: Array  # (2, n), in the atlas
    onward: Array  # the next vertex; a root's is itself
    remaining_m: Array  # steps count as the length on the flat that takes as long
    near_steps: Array
    threshold: Array  # where the path ends
    exit: Array
    landing: Array  # on which the next vertex is a change of level, or -1
    reach_m: float  # within which every walkable place has a vertex
    index: cKDTree

    def best_vertex(self, xy: Array, keep_exit: Array, feedback: Feedback = SILENT) -> Array:
        """For each point in the atlas, the nearby vertex in sight with the shortest way out, or -1.

        Where `keep_exit` is not -1, any vertex that leads to that exit comes first.
        """
        best = np.full(xy.shape[1], -1)
        for some in slices(len(best), PEOPLE_AT_ONCE):
            feedback.progress(some.start / len(best))
            for count in CANDIDATE_COUNTS:
                if len(rows := some.start + np.flatnonzero(best[some] < 0)):
                    best[rows] = self._best_of_nearest(xy[:, rows], keep_exit[rows, None], count)
        return best

    def _best_of_nearest(self, xy: Array, keep_exit: Array, count: int) -> Array:
        distance_m, vertex = self.index.query(xy.T, count, distance_upper_bound=self.reach_m)
        total_m = distance_m + self.remaining_m.take(vertex, mode="clip")
        total_m += OTHER_EXIT_M * ((keep_exit >= 0) & (self.exit.take(vertex, mode="clip") != keep_exit))
        best, order = np.full(len(vertex), -1), np.argsort(total_m, axis=1, kind="stable")
        # The first choice is nearly always in sight; only the others pay for testing the rest.
        for ranks in (order[:, :1], order[:, 1:]):
            row, rank = np.nonzero((best < 0)[:, None] & np.isfinite(np.take_along_axis(total_m, ranks, 1)))
            choice = vertex[row, ranks[row, rank]]
            in_sight = self.walkable.walls.is_clear(xy[:, row], self.xy[:, choice], SIGHT_CLEARANCE_M)
            found, first = np.unique(row[in_sight], return_index=True)
            best[found] = choice[in_sight][first]
        return best


class Network:
    """The topology, joined to points along every exit's threshold."""

    def __init__(self, topology: Topology, exits: Exits, stairs: Stairs) -> None:
        self.walkable, self.exits, self.stairs, length_m = topology.walkable, exits, stairs, topology.length_m
        self._reach_m = max(RADIUS_M, length_m.max(initial=0))
        span = exits.threshold_end - exits.threshold_start
        counts = np.ceil(norm(span) / GOAL_SPACING_M).astype(int) + 1
        self._threshold, rank = ragged_range(counts)
        goal_xy = np.repeat(exits.threshold_start, counts, 1) + np.repeat(span / (counts - 1), counts, 1) * rank

        near = cKDTree(goal_xy.T).sparse_distance_matrix(cKDTree(topology.xy.T), self._reach_m, output_type="ndarray")
        near = near[self.walkable.walls.is_clear(goal_xy[:, near["i"]], topology.xy[:, near["j"]], EDGE_CLEARANCE_M)]
        self.xy = np.hstack([goal_xy, topology.xy])
        edges = np.hstack([topology.edges + len(rank), [near["i"], near["j"] + len(rank)]])
        effort_m, steps = np.tile(np.append(length_m, near["v"]), (2, 1)), self.walkable.steps
        self._near_steps = steps.are_within(self.xy, self._reach_m + NEAR_STEPS_M)
        rows = np.flatnonzero(self._near_steps[edges].all(axis=0) & (effort_m[0] > 1e-3))
        rows = rows[steps.meet(*self.xy[:, edges[:, rows]].swapaxes(0, 1))]
        effort_m[:, rows] = stairs.efforts_m(steps, self.xy[:, edges[0, rows]], self.xy[:, edges[1, rows]])
        # The search runs from the exits, against the walking direction.
        ends = edges[::-1].ravel(), edges.ravel()
        self._graph = csr_matrix((effort_m.ravel() + HOP_COST_M, ends), shape=(self.xy.shape[1],) * 2)

    def shortest_paths(self, to_exits: tuple[int, ...], within_m: float = np.inf) -> Paths:
        goals = np.flatnonzero(np.isin(self.exits.threshold_exit[self._threshold], to_exits))
        remaining_m, onward, root = dijkstra(self._graph, True, goals, True, limit=within_m, min_only=True)
        onward[goals] = goals

        has_way = np.isfinite(remaining_m)
        xy, onward = self.xy[:, has_way], (np.cumsum(has_way) - 1)[onward[has_way]]
        threshold = self._threshold[root[has_way]]
        return Paths(
            walkable=self.walkable,
            xy=xy,
            onward=onward,
            remaining_m=remaining_m[has_way],
            near_steps=self._near_steps[has_way],
            threshold=threshold,
            exit=self.exits.threshold_exit[threshold],
            landing=landing_at(self.walkable, xy, xy[:, onward]),
            reach_m=self._reach_m,
            index=cKDTree(xy.T),
        )
