"""The graph that people will walk on, with the searches that the planner and the bound make on it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from ..arrays import Array
from ..body import SIGHT_CLEARANCE_M
from ..feedback import Feedback
from ..routes.fields import CANDIDATE_COUNTS
from ..routes.graph import LONGEST_SEARCH_S, Conditions
from ..routes.obstructions import Obstructions
from ..run.site import Site


@dataclass(frozen=True)
class Tree:
    """The quickest ways to some vertices, by vertex. A root, and a vertex with no way, is its own `onward`."""

    cost_s: Array
    onward: Array
    root: Array


@dataclass(frozen=True)
class Paths:
    """The edges that some walkers take, sorted by walker and then in the order of walking."""

    walker: Array
    edge: Array
    end: Array  # by walker: the last vertex, or -1 for one who has no way


class Ways:
    """Times are those of someone alone at the standard speed."""

    def __init__(self, site: Site, feedback: Feedback) -> None:
        self.site = site
        self.graph = graph = site.graph
        of_target = site.destinations.of_target
        self.target_exit = of_target[of_target < len(site.exits.names)]  # those targets are the first vertices
        self._feedback = feedback.unmeasured()
        self._first_edge = np.searchsorted(graph.edges[1], np.arange(graph.xy.shape[1] + 1)).astype(np.int32)

    @cached_property
    def at_start(self) -> Conditions:
        """What people know when they get their orders."""
        return self._conditions(self.site.closures.from_s <= 0, self.site.one_ways.holding_at(0))

    @cached_property
    def start_cost_s(self) -> Array:
        """By edge: what people count when they choose a way."""
        return np.asarray(self.graph.walk_s + self.at_start.extra_s)

    @cached_property
    def least_cost_s(self) -> Array:
        """By edge: the walk, on every edge that is open at any time."""
        one_ways = self.site.one_ways
        lasting = self._conditions(self.site.closures.is_lasting, one_ways.holding_at(0) & np.isinf(one_ways.to_s))
        return np.where(np.isinf(lasting.extra_s), np.inf, self.graph.walk_s)

    @cached_property
    def to_nearest_exit(self) -> Tree:
        return self.to_exits(self.site.exits.capacity > 0, self.start_cost_s)

    @cached_property
    def reverse(self) -> Array:
        """By edge: the one that runs the other way."""
        return np.lexsort(self.graph.edges[::-1])

    def towards(self, roots: Array, cost_s: Array, within_s: float = LONGEST_SEARCH_S) -> Tree:
        self._feedback.progress(0)
        count = self.graph.xy.shape[1]
        matrix = csr_matrix((cost_s, self.graph.edges[0], self._first_edge), (count, count))
        total_s, onward, root = dijkstra(matrix, True, roots, True, limit=within_s, min_only=True)
        return Tree(total_s, np.where(onward < 0, np.arange(count, dtype=np.int32), onward), root)

    def to_exits(self, is_wanted: Array, cost_s: Array) -> Tree:
        """`is_wanted` is by exit."""
        return self.towards(np.flatnonzero(is_wanted[self.target_exit]), cost_s)

    def away_from(self, roots: Array, cost_s: Array) -> Tree:
        """Its `onward` leads back to the roots."""
        return self.towards(roots, cost_s[self.reverse])

    def follow(self, trees: list[Tree], start: Array) -> Paths:
        """From each of the start vertices to a root of the first tree, from there to one of the second, and so on."""
        at, has_way = start.copy(), np.ones(len(start), bool)
        hops = [np.empty((3, 0), int)]
        for tree in trees:
            has_way &= np.isfinite(tree.cost_s[at])
            walker = np.flatnonzero(has_way)
            while len(walker := walker[tree.onward[at[walker]] != at[walker]]):
                hops.append(np.array([walker, at[walker], tree.onward[at[walker]]]))
                at[walker] = hops[-1][2]
        walker, here, there = np.hstack(hops)
        rows = np.flatnonzero(has_way[walker])
        rows = rows[np.argsort(walker[rows], kind="stable")]
        return Paths(walker[rows], self.graph.edges_between(here[rows], there[rows]), np.where(has_way, at, -1))

    def nearest_vertices(self, atlas_xy: Array, is_wanted: Array) -> Array:
        """For each point, the nearest of the wanted vertices that is in sight, or -1."""
        wanted, nearest = np.flatnonzero(is_wanted), np.full(atlas_xy.shape[1], -1)
        index, sight = cKDTree(self.graph.xy[:, wanted].T, balanced_tree=False), self.at_start.sight
        for count in (1, *CANDIDATE_COUNTS):
            points = np.flatnonzero(nearest < 0)
            distance_m, row = index.query(atlas_xy[:, points].T, range(1, count + 1), 0, 2, self.graph.reach_m)
            point, rank = np.nonzero(np.isfinite(distance_m))
            point, vertex = points[point], wanted[row[point, rank]]
            is_seen = sight.is_clear(atlas_xy[:, point], self.graph.xy[:, vertex], SIGHT_CLEARANCE_M)
            found, first = np.unique(point[is_seen], return_index=True)
            nearest[found] = vertex[is_seen][first]
        return nearest

    def _conditions(self, is_closed: Array, is_one_way: Array) -> Conditions:
        site = self.site
        if not (is_closed.any() or is_one_way.any() or site.hazard):
            return self.graph.all_open
        obstructions = Obstructions(self.graph, site.closures, site.hazard)
        obstructions.close(is_closed)
        obstructions.spread(0.0)
        if is_one_way.any():
            obstructions.direct(site.one_ways, is_one_way)
        return obstructions.conditions(np.zeros(len(site.destinations.of_target)))
