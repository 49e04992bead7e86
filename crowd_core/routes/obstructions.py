"""What closures, a hazard, one-way streets and shut destinations do to the edges of the graph."""

from __future__ import annotations

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ..arrays import Array
from ..body import EDGE_CLEARANCE_M
from ..city.transects import Transects
from ..events.barriers import Barrier, Sight
from ..events.closures import SLIVER_M, Closures
from ..events.hazard import Hazard
from ..events.one_ways import OneWays
from ..shapes import straight_lines
from .graph import Conditions, Graph
from .topology import EDGE_RADIUS_M, Topology

WAIT_S = 1e6  # more than any walk, so that a way which is open now always comes first
CLOSED_GROUND_COST = 10.0  # for each metre, so that whoever is on it takes a short way off


def round_closures(topology: Topology, closures: Closures) -> Topology:
    """The topology with vertices along the closures, as it has along walls."""
    if not len(closures.shapes):
        return topology
    count = topology.xy.shape[1]
    xy = np.hstack([topology.xy, closures.places_alongside()])
    near = cKDTree(xy[:, count:].T).sparse_distance_matrix(cKDTree(xy.T), EDGE_RADIUS_M, output_type="ndarray")
    pairs = np.stack([near["j"], near["i"] + count])[:, (near["j"] < near["i"] + count) & (near["v"] > 1e-3)]
    pairs = pairs[:, topology.walkable.walls.is_clear(xy[:, pairs[0]], xy[:, pairs[1]], EDGE_CLEARANCE_M)]
    return Topology(topology.walkable, xy, np.hstack([topology.edges, pairs]))


class Obstructions:
    """Nothing is closed until `close`, `spread` or `direct` says so."""

    def __init__(self, graph: Graph, closures: Closures, hazard: Hazard | None) -> None:
        self._graph, self._closures, self._hazard = graph, closures, hazard
        self._edge_reached_s = hazard.arrival_s(graph.xy)[graph.edges].min(axis=0) if hazard else np.empty(0)
        self._barriers: dict[str, Barrier] = {}
        self._opens_s = np.zeros(len(graph.walk_s))
        self._on_closed_s = np.zeros(len(graph.walk_s))
        self._is_covered = np.zeros(len(graph.walk_s), bool)
        self._one_ways: Transects | None = None
        self._against: tuple[Array, Array] | None = None  # edges, and the one-way that each runs against
        self._one_way_until_s: Array | float = 0.0

    def close(self, is_closed: Array) -> None:
        """These closures, and no others."""
        closures, graph = self._closures, self._graph
        self._barriers["closures"] = barrier = closures.barrier(is_closed)
        edges = self._barred_by(barrier)
        self._opens_s = np.zeros(len(graph.walk_s))
        reopens = np.flatnonzero(is_closed & np.isfinite(closures.to_s))
        edge, which = shapely.STRtree(closures.shapes[reopens]).query(self._lines(edges), "dwithin", 2 * SLIVER_M)
        np.maximum.at(self._opens_s, edges[edge], closures.to_s[reopens[which]])
        if len(reopens):
            edges = self._barred_by(closures.barrier(is_closed & np.isinf(closures.to_s)))
        self._opens_s[edges] = np.inf
        ends_on_it = barrier.holds(graph.xy)[graph.edges].mean(axis=0)
        # The second term makes people wait right at a closure, not an edge's length before it.
        self._on_closed_s = CLOSED_GROUND_COST * graph.walk_s * (ends_on_it + (self._opens_s > 0))

    def spread(self, t_s: float) -> None:
        """The hazard as far as it has come."""
        if self._hazard:
            self._barriers["hazard"] = front = self._hazard.front(t_s)
            self._is_covered |= self._edge_reached_s <= t_s
            self._is_covered[self._barred_by(front)] = True

    def direct(self, one_ways: OneWays, holds: Array) -> None:
        """These of the one-way streets, and no others."""
        graph = self._graph
        self._against = self._against or one_ways.barred_edges(graph.walkable, graph.xy, graph.edges, graph.reach_m)
        edge, way = self._against
        self._one_way_until_s = np.zeros(len(graph.walk_s))
        np.maximum.at(self._one_way_until_s, edge, np.where(holds, one_ways.to_s, 0)[way])
        self._one_ways = one_ways.transects_of(holds)

    def conditions(self, target_opens_s: Array) -> Conditions:
        """`target_opens_s` is 0 for a target that is open, and infinite for one that never will be."""
        graph = self._graph
        opens_s = np.where(self._is_covered, np.inf, np.maximum(self._opens_s, self._one_way_until_s))
        opens_s[graph.arrival_edges] = np.maximum(opens_s[graph.arrival_edges], target_opens_s)
        extra_s = self._on_closed_s + np.where(opens_s > 0, WAIT_S + opens_s, 0)
        standing = tuple(barrier for barrier in self._barriers.values() if len(barrier.walls.tree))
        return Conditions(Sight(graph.walkable.walls, standing, self._one_ways), extra_s, opens_s)

    def _barred_by(self, barrier: Barrier) -> Array:
        graph = self._graph
        rows = np.flatnonzero(~self._is_covered)
        return rows[barrier.barred_edges(graph.xy, graph.edges.take(rows, 1), graph.reach_m, EDGE_CLEARANCE_M)]

    def _lines(self, edges: Array) -> Array:
        """A change of level is a point on the level that it leads to."""
        walkable = self._graph.walkable
        here, there = (self._graph.xy[:, ends] for ends in self._graph.edges[:, edges])
        return straight_lines(walkable.atlas_xy(walkable.local_xy(here), walkable.sheet_of(there)), there)
