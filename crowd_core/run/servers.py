"""The one kind of queue. A *server* is a door, an exit, a stop or a gate: it passes people in turn, at its flow."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from .settings import EPSILON_S

ROUNDING = 1e-9  # places are sums of fractions, and so never exact
UNLIMITED_PER_S = 1e9


class Servers:
    """Arrays are by server. Each earns a place for one person at its flow, and can save up `most_places`."""

    def __init__(
        self,
        flow_per_s: Array,
        most_places: Array,
        capacity: Array | float = np.inf,
        open_s: Array | float = 0.0,
        close_s: Array | float = np.inf,
    ) -> None:
        self._flow_per_s = flow_per_s
        self._most_places = most_places
        self._open_s = open_s
        self._close_s = close_s
        self._capacity_left = np.full(len(flow_per_s), capacity)
        self._places = most_places.copy()
        self._served_s = 0.0
        self._can_shut = np.any(open_s) or np.isfinite(close_s).any() or np.isfinite(capacity).any()

    @classmethod
    def asked_every(
        cls, interval_s: float, flow_per_s: Array, open_s: Array | float = 0.0, close_s: Array | float = np.inf
    ) -> Servers:
        """Servers that save up no more than they need to keep their flow, which may be infinite."""
        flow_per_s = np.minimum(flow_per_s, UNLIMITED_PER_S)
        return cls(flow_per_s, 1 + flow_per_s * interval_s, np.inf, open_s, close_s)

    def opens_s(self, t_s: float) -> Array:
        """0 for a server that is open, the time when it will be, or infinity if it has closed or is full."""
        opens_s = np.where(self._open_s > t_s + EPSILON_S, self._open_s, 0)
        return np.where((self._close_s <= t_s + EPSILON_S) | (self._capacity_left < 1), np.inf, opens_s)

    def serve(self, server: Array, t_s: float, room: Array | None = None) -> Array:
        """Who passes now, up to each server's `room`. `server` is that of each who queues: sorted, and heads first."""
        places = np.minimum(self._places + self._flow_per_s * (t_s - self._served_s), self._most_places)
        allowed = places
        if self._can_shut:
            allowed = np.where(self.opens_s(t_s) > 0, 0, np.minimum(places, self._capacity_left))
        if room is not None:
            allowed = np.minimum(allowed, room)
        place_in_queue = np.arange(1, len(server) + 1) - server.searchsorted(server)
        passes = place_in_queue <= allowed[server] + ROUNDING
        passed = np.bincount(server[passes], minlength=len(places))
        self._places = places - passed
        self._capacity_left -= passed
        self._served_s = t_s
        return np.asarray(passes)
