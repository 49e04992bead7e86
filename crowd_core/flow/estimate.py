"""The flow model's queues on fixed paths, with no events: quick enough to compare many plans."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, along_paths
from ..feedback import SILENT, Feedback
from ..routes.gaps import Gaps
from ..routes.graph import STANDARD_SPEED_MPS, Graph
from .checkpoints import Checkpoints
from .network import Network
from .traffic import Traffic

STEP_S = 5.0


@dataclass(frozen=True)
class Estimate:
    """By person."""

    arrive_s: Array
    wait_s: Array


class FixedPaths:
    """A forest of the graph's vertices, such as several searches side by side. Arrays are by its rows."""

    def __init__(self, network: Network, graph: Graph, vertex: Array, onward: Array, destination: Array) -> None:
        self.vertex = vertex
        self.onward = onward
        self.destination = destination
        walk_s = graph.walk_s[graph.edges_between(vertex, vertex[onward])]
        self.remaining_m = along_paths(onward, STANDARD_SPEED_MPS * walk_s * (vertex != vertex[onward]), np.add)
        self._network = network
        self._graph = graph
        self._checkpoints = Checkpoints(network, graph, Gaps(np.empty((2, 0)), np.empty((2, 0))))

    def estimate(
        self,
        row: Array,
        ready_s: Array,
        speed_mps: Array,
        opening_flow_per_s: Array,
        destination_flow_per_s: Array,
        urgency: float = 0.0,
        feedback: Feedback = SILENT,
    ) -> Estimate:
        """Each person sets off from the vertex of their row. The openings' flows are (2, n), each way."""
        checkpoints, lines = self._checkpoints, self._checkpoints.first_destination
        flow_per_s = np.hstack([opening_flow_per_s[:, :lines], np.tile(destination_flow_per_s, (2, 1))])
        traffic = Traffic(self._network, checkpoints, flow_per_s, lines, speed_mps, urgency)
        traffic.set_on_route(np.arange(len(row)), checkpoints.first_from(self, row), self.remaining_m[row], ready_s)
        arrive_s, t_s = np.full(len(row), np.nan), 0.0
        while len(left := np.flatnonzero(np.isnan(arrive_s))):
            feedback.progress(1 - len(left) / len(row))
            t_s = max(t_s, ready_s[left].min())
            traffic.advance(left[ready_s[left] < t_s + STEP_S], t_s, t_s + STEP_S)
            people, _, pass_s = traffic.asking(t_s, t_s + STEP_S)
            traffic.let_pass(people, pass_s)
            arrive_s[people] = pass_s
            t_s += STEP_S
        return Estimate(arrive_s, traffic.log.wait_s)
