"""Who could meet whom before the next review, and how fast each may walk so as to meet nobody else.

Whoever is not on a walker's list is beyond their *horizon*. If each covers half the way there at most, nobody is run
into unseen. In a crowd that could hold people back, so those get a longer list.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, entries_true, gathered, where_true
from ..body import LEAST_SPACING_M
from .nearest import NOWHERE_M
from .neighbours import Neighbours

SPARE_MPS = 0.2  # by which one must be free to speed up
LONGER = 2.5  # times as many on a list


def foresee_meetings(neighbours: Neighbours, aimed_mps: Array, review_s: float) -> tuple[Array, Array, Array, Array]:
    """The two rows of each pair, once; whether the first sees the second; and each walker's safe speed."""
    everyone = np.arange(neighbours.index.shape[1])
    short = _Ends(neighbours.horizon_m, neighbours.index[-1])
    pairs, horizon_m = [_pairs(everyone, neighbours, None, short)], short.horizon_m
    is_hindered = horizon_m < LEAST_SPACING_M + 2 * review_s * (aimed_mps + SPARE_MPS)
    if len(rows := where_true(is_hindered & (short.last != everyone) & ~neighbours.is_mixed)):
        further = neighbours.further(rows, int(LONGER * len(neighbours.index)))
        long = _Ends(horizon_m := horizon_m.copy(), short.last.copy())
        long.horizon_m[rows], long.last[rows] = further.horizon_m, further.index[-1]
        pairs.append(_pairs(rows, further, short, long))
    first, second, is_seen = map(np.concatenate, zip(*pairs))
    return first, second, is_seen, (horizon_m - LEAST_SPACING_M) / (2 * review_s)


@dataclass(frozen=True)
class _Ends:
    """Where each walker's list ends, and with whom."""

    horizon_m: Array
    last: Array

    def leave_out(self, own: Array, other: Array, distance_m: Array) -> Array:
        """Whether each is missing from the other's list."""
        return np.asarray((distance_m >= gathered(self.horizon_m, other)) & (gathered(self.last, other) != own))


def _pairs(rows: Array, lists: Neighbours, earlier: _Ends | None, ends: _Ends) -> tuple[Array, Array, Array]:
    """Those that these lists add to the earlier ones. A pair that is on both of its lists goes to its lower row."""
    column, entry = entries_true(lists.distance_m < NOWHERE_M)
    own = gathered(rows, column)
    other, distance_m = gathered(lists.index.ravel(), entry), gathered(lists.distance_m.ravel(), entry)
    is_mine = (own < other) | ends.leave_out(own, other, distance_m)
    mine = where_true(is_mine & earlier.leave_out(own, other, distance_m) if earlier else is_mine)
    return gathered(own, mine), gathered(other, mine), gathered(lists.is_seen.ravel(), gathered(entry, mine))
