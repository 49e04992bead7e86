"""Who was served at which stop, gate or train, and how long they queued for it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ..arrays import Array, dot, side_by_side
from ..motion.walkers import Walkers
from .site import Site

LOOK_INTERVAL_S = 2.0
QUEUEING_SHARE = 0.5  # of the free speed
CELL_M = 2.0  # slow walkers in cells that touch stand in one queue
LEFT_QUEUE_S = 30.0  # since one last stood in it


@dataclass(frozen=True)
class Visits:
    """The servers are the stops, the gates and the exits, in that order. A time is NaN for what has not happened."""

    person: Array
    server: Array
    joined_s: Array  # its queue
    served_s: Array  # let into a stop, through a gate or onto a train
    left_s: Array


NO_VISITS = Visits(*np.empty((2, 0), int), *np.empty((3, 0)))


class VisitLog:
    def __init__(self, site: Site, count: int) -> None:
        self._walkable = site.walkable
        self._parts = [NO_VISITS]
        self._count = 0
        self._leavings: list[tuple[Array, Array | float]] = []
        self._last_visit = np.zeros(count, int)
        self._queue = np.full(count, -1)  # the server that each is waiting for
        self._joined_s = np.zeros(count)
        self._seen_s = np.full(count, -np.inf)
        self._look_due_s = np.zeros(len(site.stops) + len(site.gates) + len(site.exits.names))

    def note_queues(self, walkers: Walkers, heads: Array, server: Array, t_s: float) -> None:
        """These rows are held at these servers. Whoever creeps along in one crowd with them is queueing too."""
        if not len(heads):
            return
        if t_s >= self._look_due_s[server].min():
            self._look_due_s[server] = t_s + LOOK_INTERVAL_S
            rows, head = self._behind(walkers, heads)
            self._note_waiting(walkers.person[rows], server[head], t_s)
        self._note_waiting(walkers.person[heads], server, t_s)

    def note_draining(self, walkers: Walkers, rows: Array, server: Array, t_s: float) -> None:
        """These rows are let through. While they come out of a queue, it goes on, though nobody is held."""
        queued = self._is_queueing(walkers.person[rows], t_s)
        self.note_queues(walkers, rows[queued], server[queued], t_s)

    def note_waiting(self, people: Array, server: Array, joined_s: Array, t_s: Array | float) -> None:
        """For a model that knows when each came to their queue."""
        self._queue[people], self._joined_s[people], self._seen_s[people] = server, joined_s, t_s

    def note_pause(self, start_s: float, end_s: float) -> None:
        """Those who were queueing have gone on doing so."""
        self._seen_s[start_s - self._seen_s < LEFT_QUEUE_S] += end_s - start_s

    def serve(self, people: Array, server: Array, t_s: Array | float) -> None:
        if not len(people):
            return
        joined_s = np.where(self._is_queueing(people, t_s), self._joined_s[people], t_s)
        self._parts.append(Visits(people, server, joined_s, np.full(len(people), t_s), np.full(len(people), np.nan)))
        self._last_visit[people] = self._count + np.arange(len(people))
        self._count += len(people)
        self._seen_s[people] = -np.inf

    def leave(self, people: Array, t_s: Array | float) -> None:
        if len(people):
            self._leavings.append((self._last_visit[people], t_s))

    def whole(self, walking: Array, t_s: float) -> Visits:
        """With those of the people who are `walking` who still queue."""
        people = walking[self._is_queueing(walking, t_s)]
        unserved = Visits(people, self._queue[people], self._joined_s[people], *np.full((2, len(people)), np.nan))
        visits = side_by_side([*self._parts, unserved])
        left_s = visits.left_s.copy()
        for rows, at_s in self._leavings:
            left_s[rows] = at_s
        return replace(visits, left_s=left_s)

    def _is_queueing(self, people: Array, t_s: Array | float) -> Array:
        return np.asarray(t_s - self._seen_s[people] < LEFT_QUEUE_S)

    def _note_waiting(self, people: Array, server: Array, t_s: float) -> None:
        self._joined_s[people[~self._is_queueing(people, t_s)]] = t_s
        self._seen_s[people] = t_s
        self._queue[people] = server

    def _behind(self, walkers: Walkers, heads: Array) -> tuple[Array, Array]:
        """The rows who queue, and for each the nearest of the heads."""
        is_slow = dot(walkers.velocity, walkers.heading) < QUEUEING_SHARE * walkers.free_speed_mps
        is_slow &= ~walkers.is_out
        is_slow[heads] = True
        rows = np.flatnonzero(is_slow)
        xy = self._walkable.atlas_xy(walkers.xy[:, rows], walkers.sheet[rows])
        square = np.floor(xy / CELL_M)
        cells, cell = np.unique(square[0] + 1j * square[1], return_inverse=True)
        pairs = cKDTree(np.column_stack([cells.real, cells.imag])).query_pairs(1.5, output_type="ndarray").T
        links = csr_matrix((np.ones(pairs.shape[1]), tuple(pairs)), (len(cells),) * 2)
        crowd, heads = connected_components(links, directed=False)[1][cell], np.searchsorted(rows, heads)
        queues = np.isin(crowd, crowd[heads])
        return rows[queues], cKDTree(xy[:, heads].T).query(xy[:, queues].T)[1]
