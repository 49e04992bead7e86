"""Steps 4.2 and 4.4: sampled reciprocal velocity obstacles (van den Berg, Lin and Manocha 2008)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, capped, dot, norm, rotated
from ..body import RADIUS_M
from .neighbours import Nearby
from .walkers import Walkers

# Round the reachable velocities, from the heading. None has a mirror image, so an exact head-on meeting has no tie.
RING = np.radians([-45, -90, -140, 175, 125, 75, 25], dtype=np.float32)[:, None]
SOONEST_S = 0.25  # bodies that touch already would otherwise outweigh everything


@dataclass(frozen=True)
class Rvo:
    """Take the candidate v' with the least penalty w / tc(v') + |v_pref - v'|."""

    weight_m: float = 0.3  # w
    acceleration_mps2: float = 3.0  # a_max
    horizon_s: float = 3.0  # a collision later than this costs nothing

    def velocities(self, own: Walkers, everyone: Walkers, near: Nearby, preferred: Array, step_s: float) -> Array:
        change_mps = self.acceleration_mps2 * step_s
        chosen = own.velocity + capped(preferred - own.velocity, change_mps)
        both = near.of(everyone.velocity) + own.velocity[:, None]
        urgency = self.urgency(chosen[:, None], both, near)[0]

        # The reachable velocity nearest to the preferred one wins unless it leads to a collision.
        rows = np.flatnonzero(urgency)
        near, both, preferred = near.take(rows), both.take(rows, -1), preferred.take(rows, 1)
        ring = change_mps * rotated(own.heading.take(rows, 1)[:, None], np.cos(RING), np.sin(RING))
        others = capped(own.velocity.take(rows, 1)[:, None] + ring, own.top_speed_mps[rows])
        candidates = np.concatenate([chosen.take(rows, 1)[:, None], others], axis=1)
        urgencies = np.concatenate([urgency[None, rows], self.urgency(others, both, near)])
        penalty = self.weight_m * urgencies + norm(candidates - preferred[:, None])
        chosen[:, rows] = candidates[:, penalty.argmin(axis=0), np.arange(len(rows))]
        return chosen

    def urgency(self, candidates: Array, both: Array, near: Nearby) -> Array:
        """1 / tc for the first collision of the reciprocal velocity 2v' - v_i - v_j; 0 if there is none in time."""
        relative = 2 * candidates[:, :, None] - both[:, None]  # axis, candidate, neighbour, walker
        closing = dot(relative, near.offset)
        apart = np.maximum(near.distance_m**2 - (2 * RADIUS_M) ** 2, 1e-6)
        discriminant = closing**2 - dot(relative, relative) * apart
        # The earlier root of |offset - t·relative| = 2r, inverted: negative for those who move apart.
        urgency = (closing + np.sqrt(np.abs(discriminant))) / apart
        urgency *= (discriminant > 0) & near.is_seen
        soonest = np.minimum(urgency.max(axis=1), 1 / SOONEST_S)
        return np.asarray(soonest * (soonest > 1 / self.horizon_s))
