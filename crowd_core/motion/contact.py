"""Bodies stay apart, whatever a model has chosen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, dot, norm
from ..body import LEAST_SPACING_M
from .neighbours import Nearby


@dataclass(frozen=True)
class Contacts:
    """The pairs who could touch within this step. In a crush, a pair may be listed from one side only."""

    walker: Array
    other: Array
    offset: Array

    @classmethod
    def among(cls, near: Nearby, first_row: int, reach_m: Array) -> Contacts:
        walker, place = np.nonzero((near.distance_m < reach_m).T)
        flat = place * near.index.shape[1] + walker
        return cls(walker + first_row, near.index.take(flat), near.offset.reshape(2, -1).take(flat, 1))

    @classmethod
    def joined(cls, parts: list[Contacts]) -> Contacts:
        return cls(*(np.concatenate(columns, axis=-1) for columns in zip(*(vars(part).values() for part in parts))))

    def ease_apart(self, move: Array, touch_m: float) -> None:
        """Add to each move, in place, its half of what keeps two bodies from overlapping."""
        after = self.offset + move.take(self.other, 1) - move.take(self.walker, 1)
        overlap_m = touch_m - norm(after)
        pairs = np.flatnonzero(overlap_m > 0)
        offset = self.offset.take(pairs, 1)
        push = offset * (0.5 * overlap_m[pairs] / norm(offset))
        for axis in (0, 1):
            move[axis] -= np.bincount(self.walker[pairs], push[axis], move.shape[1])

    def allowed_share(self, move: Array) -> Array:
        """How much of each move stays on one's own half of every gap. If all keep to that, nobody comes too close."""
        distance_m = norm(self.offset)
        free_m2 = np.maximum(distance_m - LEAST_SPACING_M, 0) * distance_m / 2
        share = np.ones(move.shape[1], np.float32)
        for mover, sign in ((self.walker, 1), (self.other, -1)):
            approach_m2 = sign * dot(move.take(mover, 1), self.offset)
            pairs = np.flatnonzero(approach_m2 > free_m2)
            np.minimum.at(share, mover[pairs], free_m2[pairs] / approach_m2[pairs])
        return share
