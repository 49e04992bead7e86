"""The *narrows*: all the lines that pass people at a limited rate. They are the openings, the gates and the exits.

A *passage* is a narrow in one direction: 2n is narrow n from its right to its left, and 2n + 1 is the way back.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
import shapely
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from ..arrays import Array, ragged_range, run_starts
from ..city.transects import Transects
from ..feedback import Feedback
from ..flow.network import crossings_of
from ..run.settings import Settings
from ..shapes import grown
from .ways import Ways

OPENING, GATE, EXIT = KINDS = ("opening", "gate", "exit")
ON_EXIT_M = 0.3


class Narrows:
    """Arrays are by narrow, and shapes in the atlas. The exits come last."""

    def __init__(self, ways: Ways, settings: Settings, feedback: Feedback) -> None:
        self._ways = ways
        self._network = network = ways.site.network(feedback)
        site, graph = ways.site, ways.graph
        gates, exits = site.gates, site.exits
        # A gate takes the place of an opening that it crosses. Else each would be a way round the other.
        leaves = gates.leaves
        gated = shapely.STRtree(leaves.lines).query(network.lines.lines, "intersects")[0]
        openings = np.delete(np.arange(len(network.lines.lines)), gated)
        self.lines = np.concatenate([network.lines.lines[openings], gates.lines, exits.lines])
        self.kind = np.repeat(KINDS, [len(openings), len(gates), len(exits.lines)])
        self.names = np.concatenate([np.full(len(openings), "", object), gates.names, exits.names])
        self.first_exit = len(openings) + len(gates)
        self.width_m = np.concatenate([network.width_m[openings], gates.width_m, exits.width_m])
        self.open_s = np.concatenate([np.zeros(len(openings)), gates.open_s, exits.open_s])

        # What each is set to pass at most, whatever its width. A route ends at an exit, so a gate on it counts there.
        set_per_s = exits.max_flow_per_s.copy()
        gate, exit = shapely.STRtree(exits.lines).query(grown(gates.lines, ON_EXIT_M), "contains")
        np.minimum.at(set_per_s, exit, gates.max_flow_per_s[gate])
        self.set_per_s = np.concatenate([np.full(len(openings), np.inf), gates.max_flow_per_s, set_per_s])
        self.sustained_per_s = np.minimum(
            self.set_per_s, np.append(np.full(self.first_exit, np.inf), exits.sustained_flow_per_s)
        )

        # By passage: what a calm crowd can be expected to do.
        shares = np.array([1, settings.stairs.up, settings.stairs.down])[network.climb[:, openings].T.ravel()]
        self.speed_share = np.append(shares, np.ones(2 * (len(self.lines) - len(openings))))
        door_per_s = np.minimum(settings.exit_flow_per_m_s * self.width_m, self.sustained_per_s)[len(openings) :]
        self.flow_per_s = np.append(site.opening_flows_per_s(feedback)[:, openings].T.ravel(), door_per_s.repeat(2))

        # The edges that cross a narrow, each with its passages in order.
        self.place = network.places_at(graph.xy)
        edges = self._edges_that_may_cross(leaves.lines)
        pieces = Transects(
            np.hstack([network.start[:, openings], leaves.start]), np.hstack([network.end[:, openings], leaves.end])
        )
        found = crossings_of(pieces, graph.xy[:, graph.edges[0, edges]], graph.xy[:, graph.edges[1, edges]])
        edge = np.append(edges[found.leg], ways.reverse[edges[found.leg]][::-1])
        passage = 2 * np.append(np.arange(len(openings)), len(openings) + gates.leaf_gate)[found.opening] + found.way
        order = np.argsort(edge, kind="stable")
        self.crossing_edge = edge[order]
        self.crossing_passage = np.append(passage, passage[::-1] ^ 1)[order]
        self.first_crossing = np.searchsorted(self.crossing_edge, np.arange(len(graph.walk_s) + 1))

    def __len__(self) -> int:
        return len(self.lines)

    def streets(self, narrow: Array) -> Array:
        middles = shapely.line_interpolate_point(self.lines[narrow], 0.5, normalized=True)
        return self._ways.site.walkable.field_at(middles, "street")

    def crossed_on(self, edges: Array) -> tuple[Array, Array]:
        """Each passage on these edges, in order: the row of its edge, and the passage."""
        first = self.first_crossing[edges]
        row, rank = ragged_range(self.first_crossing[edges + 1] - first)
        return row, self.crossing_passage[first[row] + rank]

    @cached_property
    def parts(self) -> tuple[Array, Array]:
        """The parts into which the narrows cut the ground: that of each vertex, and that before each passage.

        They are the network's places, but parted at gates, and joined across a landing.
        """
        graph = self._ways.graph
        count, is_open = graph.xy.shape[1], np.isfinite(self._ways.least_cost_s)
        edge, passage = (values[is_open[self.crossing_edge]] for values in (self.crossing_edge, self.crossing_passage))
        first = run_starts(edge)
        last = np.append(first[1:], len(edge))[: len(first)] - 1
        before = count + np.roll(passage ^ 1, 1)
        before[first] = graph.edges[0, edge[first]]
        within = graph.edges[:, is_open & (np.diff(self.first_crossing) == 0)]
        links = np.hstack(
            [within, [before, count + passage], [count + (passage[last] ^ 1), graph.edges[1, edge[last]]]]
        )
        size = count + 2 * self.first_exit
        part = connected_components(csr_matrix((np.ones(links.shape[1], bool), tuple(links)), (size, size)), False)[1]
        return part[:count], part[count:]

    def most_areas_m2(self) -> Array:
        """By part: the area of all the places that it has any of. It is infinite where that is not known."""
        of_vertex, before = self.parts
        part, place = np.divmod(np.unique((of_vertex.astype(int) << 32) + self.place + 1), 1 << 32)
        area_m2 = np.append(np.inf, self._network.area_m2)[place]
        total_m2 = np.bincount(part, area_m2, before.max(initial=0) + 1)
        return np.where(total_m2 > 0, total_m2, np.inf)

    def _edges_that_may_cross(self, gates: Array) -> Array:
        """In one of their two directions."""
        graph = self._ways.graph
        here, there = graph.edges
        is_by_gate = np.isin(self.place, self._network.places_meeting(gates)[1])
        edges = np.flatnonzero((here < there) & ((self.place[here] != self.place[there]) | is_by_gate[here]))
        sheet = graph.walkable.sheet_of(graph.xy)
        return edges[sheet[here[edges]] == sheet[there[edges]]]
