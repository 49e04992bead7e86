"""Meeting people who come the other way: slow down, and keep right.

Neither patent has this. Without it two dense streams stand face to face for good.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, clamped, cross, dot, gathered, norm, where_true
from ..constants import Constants, constant
from .neighbours import Neighbours
from .walkers import Walkers

ONCOMING_COS = -0.5
RANGE_M = 3.0
PATH_HALF_WIDTH_M = 0.6
CLEARLY_RIGHT_M = 0.3
SLOW_SHARE = 0.55
PASSED_BACK = 0.9
FAINTEST_VEER = 0.05
FACE_TO_FACE_M = 1.0


@dataclass(frozen=True)
class Counterflow(Constants):
    keep_right: float = constant(
        1.0, "KEEP_RIGHT", "Counterflow: turn on meeting someone", "", (0, 2),
        "The tangent of the turn, to the right if in doubt. It sorts streams into lanes. Calibrated by us.",
    )  # fmt: skip
    wariness: float = constant(
        0.1, "WARINESS", "Counterflow: slowing", "", (0, 0.9),
        "The share of their speed that people give up with two or more coming towards them. Calibrated by us.",
    )  # fmt: skip

    def review(
        self,
        walkers: Walkers,
        neighbours: Neighbours,
        stream: Array,
        merge_soon: Callable[[Walkers, Array, Array], Array],
    ) -> Array:
        """Set `veer` and lower `pace_mps`. `stream` numbers the routes. Gives the rows who are face to face."""
        count, index = len(walkers), neighbours.index
        # Those of one stream may face each other at a door, but that is a merge, and one gives way.
        pairs = where_true((is_other := gathered(stream, index) != stream) & neighbours.is_seen)
        if not len(pairs) and not walkers.veer.any():
            return pairs
        walker, other = pairs % count, index.take(pairs)
        heading, offset = gathered(walkers.heading, walker), gathered(walkers.xy, other) - gathered(walkers.xy, walker)
        ahead_m, aside_m = dot(offset, heading), cross(heading, offset)
        is_oncoming = (dot(heading, gathered(walkers.heading, other)) < ONCOMING_COS) & (ahead_m > -0.1)
        if len(some := where_true(is_oncoming)):  # so do those of two streams that go through it the same way
            is_oncoming[some] = ~merge_soon(walkers, walker[some], other[some])

        wary = 1 - self.wariness * np.minimum(np.bincount(walker, is_oncoming, count) / 2, 1)
        walkers.pace_mps[:] = np.minimum(walkers.pace_mps, wary * walkers.free_speed_mps)

        # With room to walk, one dodges those in one's path on the nearer side. In a crowd, all go right.
        is_slow = norm(walkers.velocity) < SLOW_SHARE * walkers.free_speed_mps
        is_in_path = is_oncoming & (is_slow[walker] | (np.abs(aside_m) < PATH_HALF_WIDTH_M))
        urge = np.maximum(1 - ahead_m / RANGE_M, 0) * is_in_path
        goes_left = (aside_m < -CLEARLY_RIGHT_M) & ~is_slow[walker]
        veer = self.keep_right * clamped(np.bincount(walker, np.where(goes_left, urge, -urge), count), -1, 1)
        # The call to keep right is passed back through a queue, whose people cannot see who is coming.
        slow = where_true(is_slow)
        passed_back = PASSED_BACK * (gathered(walkers.veer, gathered(index, slow)) * ~gathered(is_other, slow)).min(
            axis=0
        )
        heeds = passed_back < np.minimum(veer[slow], -FAINTEST_VEER)
        walkers.veer[:] = veer
        walkers.veer[slow[heeds]] = passed_back[heeds]
        return np.asarray(walker[is_oncoming & (ahead_m > 0) & (norm(offset) < FACE_TO_FACE_M)])
