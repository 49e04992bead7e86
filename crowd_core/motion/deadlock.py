"""People keep their distance from those who wait their turn. Some wait for nobody, or for each other in a ring."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from ..arrays import Array, dot, gathered, where_true
from .neighbours import Neighbours
from .walkers import HALTED, Walkers

BEYOND_GAP_M = 0.15  # at which one still hardly moves
LASTING_LOOKS = 4  # in a row, after which the cause must lie with someone beside them


class Untangling:
    def __init__(self, count: int, standing_m: float) -> None:
        """For a crowd of `count` people."""
        self._standing_m = standing_m
        self._looks = np.zeros(count, np.int32)

    def review(self, walkers: Walkers, neighbours: Neighbours) -> None:
        """Nobody keeps their distance from the deadlocked; nor, if that does not help, from those next to them."""
        rows = deadlocked(walkers, neighbours, self._standing_m)
        looks = self._looks[walkers.person[rows]] + 1
        self._looks[walkers.person] = 0
        self._looks[walkers.person[rows]] = looks
        stuck = rows[looks >= LASTING_LOOKS]
        rows = np.append(rows, neighbours.index[:, stuck][neighbours.distance_m[:, stuck] < self._standing_m])
        walkers.halted[rows] = walkers.hemmed_in[rows] = 0

    def is_stuck(self, walkers: Walkers) -> Array:
        """Even that has not helped, so they may be heading the wrong way."""
        return np.asarray(gathered(self._looks, walkers.person) >= 2 * LASTING_LOOKS)


def deadlocked(walkers: Walkers, neighbours: Neighbours, standing_m: float) -> Array:
    """The rows of those who have no turn to wait for. `standing_m` is between the centres of a queue."""
    rows = where_true((np.maximum(walkers.halted, walkers.hemmed_in) > HALTED) & ~walkers.is_held)
    if not len(rows):
        return rows
    is_near = gathered(neighbours.is_seen, rows) & (gathered(neighbours.distance_m, rows) < standing_m + BEYOND_GAP_M)
    own, place = np.nonzero(is_near.T)
    walker, other = rows[own], neighbours.index[place, rows[own]]
    offset = gathered(walkers.xy, other) - gathered(walkers.xy, walker)
    ahead_m = dot(offset, gathered(walkers.heading, walker))
    waits = where_true((ahead_m > 0) & (ahead_m + dot(offset, gathered(walkers.heading, other)) > 0))
    walker, other = walker[waits], other[waits]
    first = np.searchsorted(walker, np.arange(len(walkers) + 1))
    links = csr_matrix((np.ones(len(other)), other, first), (len(walkers),) * 2)
    ring = connected_components(links, connection="strong")[1]  # most are rings of one
    waits_for_others = np.zeros(len(walkers), bool)
    waits_for_others[ring[walker[ring[walker] != ring[other]]]] = True
    return np.asarray(rows[~waits_for_others[ring[rows]]])
