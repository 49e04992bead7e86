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
from .topology import RADIUS_M, Topology, landing_at

GOAL_SPACING_M = 1.0
HOP_COST_M = 0.002  # of equally long paths, take the one with fewest vertices
CANDIDATE_COUNTS = (8, 64)
PEOPLE_AT_ONCE = 32_768


@dataclass(frozen=True)
class Paths:
    """A tree over the vertices that have a way out. Its roots are points on the exits' thresholds."""

    walkable: Walkable
    xy: Array  # (2, n), in the atlas
    onward: Array  # the next vertex; a root's is itself
    remaining_m: Array
    threshold: Array  # where the path ends
    landing: Array  # on which the next vertex is a change of level, or -1
    reach_m: float  # within which every walkable place has a vertex
    tree: cKDTree

    def best_vertex(self, xy: Array, feedback: Feedback = SILENT) -> Array:
        """For each point in the atlas, the nearby vertex in sight with the shortest way out, or -1."""
        best = np.full(xy.shape[1], -1)
        for some in slices(len(best), PEOPLE_AT_ONCE):
            feedback.progress(some.start / len(best))
            for count in CANDIDATE_COUNTS:
                if len(rows := some.start + np.flatnonzero(best[some] < 0)):
                    best[rows] = self._best_of_nearest(xy[:, rows], count)
        return best

    def _best_of_nearest(self, xy: Array, count: int) -> Array:
        distance_m, vertex = self.tree.query(xy.T, count, distance_upper_bound=self.reach_m)
        total_m = distance_m + self.remaining_m.take(vertex, mode="clip")
        best, order = np.full(len(vertex), -1), np.argsort(total_m, axis=1, kind="stable")
        # The first choice is nearly always in sight; only the others pay for testing the rest.
        for ranks in (order[:, :1], order[:, 1:]):
            row, rank = np.nonzero((best < 0)[:, None] & np.isfinite(np.take_along_axis(total_m, ranks, 1)))
            choice = vertex[row, ranks[row, rank]]
            in_sight = self.walkable.walls.is_clear(xy[:, row], self.xy[:, choice], SIGHT_CLEARANCE_M)
            found, first = np.unique(row[in_sight], return_index=True)
            best[found] = choice[in_sight][first]
        return best


def shortest_paths(topology: Topology, exits: Exits) -> Paths:
    walkable, length_m = topology.walkable, topology.length_m
    reach_m = max(RADIUS_M, length_m.max(initial=0))
    span = exits.threshold_end - exits.threshold_start
    counts = np.ceil(norm(span) / GOAL_SPACING_M).astype(int) + 1
    threshold, rank = ragged_range(counts)
    goal_xy = exits.threshold_start[:, threshold] + span[:, threshold] * rank / (counts[threshold] - 1)

    near = cKDTree(goal_xy.T).sparse_distance_matrix(cKDTree(topology.xy.T), reach_m, output_type="ndarray")
    near = near[walkable.walls.is_clear(goal_xy[:, near["i"]], topology.xy[:, near["j"]], EDGE_CLEARANCE_M)]
    xy, goal_count = np.hstack([goal_xy, topology.xy]), len(threshold)
    edges = np.hstack([topology.edges + goal_count, [near["i"], near["j"] + goal_count]])
    graph = csr_matrix((np.append(length_m, near["v"]) + HOP_COST_M, tuple(edges)), shape=(xy.shape[1],) * 2)
    remaining_m, onward, root = dijkstra(graph, False, np.arange(goal_count), return_predecessors=True, min_only=True)
    onward[:goal_count] = np.arange(goal_count)

    has_way = np.isfinite(remaining_m)
    xy, onward = xy[:, has_way], (np.cumsum(has_way) - 1)[onward[has_way]]
    landing = landing_at(walkable, xy, xy[:, onward])
    return Paths(walkable, xy, onward, remaining_m[has_way], threshold[root[has_way]], landing, reach_m, cKDTree(xy.T))
