"""The narrows as a directed graph for the bound, each with the most that it can pass and the soonest."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..body import BODY_RADIUS_M
from ..city.thresholds import LARGEST_CAPACITY
from ..routes.graph import STANDARD_SPEED_MPS
from .limits import DOOR_FLOW_PER_M_S, REACH_S, STEPS_POWER, STRAIGHTER, Leavers
from .narrows import Narrows
from .ways import Ways


class Passages:
    """Arrays are by passage, and those of the exits come last. Nodes are the parts of the ground, then the exits.

    An exit's passage leads from its own node to the sink, whose number follows that of the source.
    """

    def __init__(
        self, ways: Ways, narrows: Narrows, leavers: Leavers, to_exit_s: Array, exit_flow_per_m_s: float
    ) -> None:
        self._ways = ways
        self._exits = exits = ways.site.exits
        self._target_exit = ways.target_exit
        self.part_of_vertex, part_before = narrows.parts
        is_open = np.isfinite(ways.least_cost_s[narrows.crossing_edge])
        self._edge = narrows.crossing_edge[is_open]
        crossed, self._row = np.unique(narrows.crossing_passage[is_open], return_inverse=True)
        self.first_exit, exit = len(crossed), np.arange(len(exits.names))
        passage = np.append(crossed, 2 * (narrows.first_exit + exit))
        self.narrow = passage // 2

        part_count = max(self.part_of_vertex.max(), part_before.max(initial=0)) + 1
        self.node_count = part_count + len(exit)
        self.before = np.append(part_before[crossed], part_count + exit)
        self.after = np.append(part_before[crossed ^ 1], np.full(len(exit), self.node_count + 1))
        target_part = self.part_of_vertex[: len(self._target_exit)]
        self.doorstep = np.unique([target_part, part_count + self._target_exit], axis=1)  # from a part to an exit

        width_m = narrows.width_m[self.narrow]
        self.speed_share = narrows.speed_share[passage]
        per_m_s = leavers.flow_factor * DOOR_FLOW_PER_M_S * self.speed_share**STEPS_POWER
        per_m_s[self.first_exit :] = exit_flow_per_m_s
        self.flow_per_s = np.minimum(per_m_s * width_m, narrows.set_per_s[self.narrow])
        self.at_once = np.minimum(1 + width_m / (2 * BODY_RADIUS_M), 2 + 2 * self.flow_per_s)
        self.room = np.append(np.full(self.first_exit, np.inf), exits.capacity)
        self.onward_s = self._least_by_passage(to_exit_s, 1)
        self.fastest = leavers.speed_mps.max() / STANDARD_SPEED_MPS
        walk_s = self.approach_s(leavers.vertex) + self.onward_s
        self.first_out_s = np.maximum(
            leavers.ready_s.min() + (walk_s - 2 * REACH_S).clip(0) / self.fastest,
            narrows.open_s[self.narrow] + (self.onward_s - REACH_S).clip(0) / self.fastest,
        )

    def approach_s(self, vertex: Array) -> Array:
        """The least walk to each from any of these vertices, at the standard speed."""
        return self._least_by_passage(self._ways.away_from(np.unique(vertex), self._ways.least_cost_s).cost_s, 0)

    def most_people(self, t_s: float, pace: float) -> Array:
        """Who can pass each and be out by a time, with every flow multiplied by `pace`."""
        exits, of_exits = self._exits, slice(self.first_exit, None)
        from_s, to_s = self.first_out_s, np.full(len(self.narrow), float(t_s))
        to_s[of_exits] = np.minimum(t_s, exits.close_s)
        is_used = to_s > from_s
        counts = np.zeros(len(self.narrow))
        counts[is_used] = pace * (self.at_once[is_used] + self.flow_per_s[is_used] * (to_s - from_s)[is_used])
        trains = np.flatnonzero((exits.every_s > 0) & is_used[of_exits])
        departures = to_s[of_exits][trains] // exits.every_s[trains]
        seats = pace * departures * np.minimum(exits.batch[trains], LARGEST_CAPACITY)
        counts[self.first_exit + trains] = np.minimum(counts[self.first_exit + trains], seats)
        return np.floor(np.minimum(counts, self.room))

    def _least_by_passage(self, by_vertex_s: Array, end: int) -> Array:
        """Over one end of the edges that cross each, or over the targets of an exit."""
        least_s = np.full(len(self.narrow), np.inf)
        np.minimum.at(least_s, self._row, by_vertex_s[self._ways.graph.edges[end, self._edge]])
        np.minimum.at(least_s, self.first_exit + self._target_exit, by_vertex_s[: len(self._target_exit)])
        return STRAIGHTER * least_s
