"""Bodies stay apart, whatever a model has chosen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, as_complex, distinct_rows, dot, gathered, norm, where_true
from ..body import LEAST_SPACING_M

TIGHT_M = LEAST_SPACING_M + 0.03
SLACK_M = 0.001


@dataclass(frozen=True)
class Pairs:
    """Those who could meet before the next review. Each pair is listed once."""

    first: Array
    second: Array
    is_seen: Array
    reach_m2: Array  # the square of the distance within which they matter at a step

    def close(self, xy: Array) -> Contacts:
        if not len(self.first):
            return NO_CONTACTS
        place = as_complex(xy)
        apart = gathered(place, self.second)
        apart -= gathered(place, self.first)
        squares = np.square(apart.view(np.float32))
        distance_m2 = squares[::2] + squares[1::2]
        pairs = where_true(distance_m2 < self.reach_m2)
        first, second, is_seen = (gathered(column, pairs) for column in (self.first, self.second, self.is_seen))
        apart = gathered(apart, pairs)
        return Contacts(
            first, second, is_seen, np.array([apart.real, apart.imag]), np.sqrt(gathered(distance_m2, pairs))
        )


@dataclass(frozen=True)
class Contacts:
    """The pairs who could touch within this step."""

    first: Array
    second: Array
    is_seen: Array
    offset: Array  # from the first to the second
    distance_m: Array

    def ease_apart(self, move: Array, touch_m: float) -> None:
        """Add to each move, in place, its half of what keeps two bodies from overlapping."""
        if not len(self.first):
            return
        after: Array = self.offset + gathered(move, self.second) - gathered(move, self.first)
        overlap_m = touch_m - norm(after)
        if len(pairs := where_true(overlap_m > 0)):
            push = gathered(self.offset, pairs) * (0.5 * overlap_m[pairs] / self.distance_m[pairs])
            rows, which = distinct_rows(np.concatenate([self.second[pairs], self.first[pairs]]), move.shape[1])
            for along_axis, part in zip(move, np.concatenate([push, -push], axis=1)):
                along_axis[rows] += np.bincount(which, part)

    def slide(self, move: Array) -> bool:
        """Take from each move, in place, the part for which `hold_back` would stop all of it. True if there was any."""
        if not len(pairs := where_true(self.distance_m < TIGHT_M)):
            return False
        mover = np.concatenate([self.first[pairs], self.second[pairs]])
        towards = gathered(self.offset, pairs) / self.distance_m[pairs]
        towards = np.concatenate([towards, -towards], axis=1)
        free_m = np.tile(self.distance_m[pairs] - LEAST_SPACING_M, 2) / 2 - SLACK_M
        excess_m = np.maximum(dot(gathered(move, mover), towards) - free_m, 0)
        np.subtract.at(move.T, mover, (excess_m * towards).T)
        return bool(excess_m.any())

    def hold_back(self, move: Array, share: Array) -> None:
        """Lower each move's share to what stays on one's own half of every gap. Then nobody comes too close."""
        if not len(self.first):
            return
        free_m2 = np.maximum(self.distance_m - LEAST_SPACING_M, 0) * (self.distance_m / 2)
        for mover, sign in ((self.first, 1), (self.second, -1)):
            approach_m2 = sign * dot(gathered(move, mover), self.offset)
            if len(pairs := where_true(approach_m2 > free_m2)):
                np.minimum.at(share, mover[pairs], free_m2[pairs] / approach_m2[pairs])


NO_CONTACTS = Contacts(
    np.empty(0, int), np.empty(0, int), np.empty(0, bool), np.empty((2, 0), np.float32), np.empty(0, np.float32)
)
