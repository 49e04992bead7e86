"""Steps 4.2 and 4.4 of the first patent: sampled reciprocal velocity obstacles (van den Berg et al. 2008)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, capped, clamped, dot, gathered, norm, rotated, unit, where_true
from ..city.walkable import Walkable
from ..constants import constant
from .company import find_groups
from .model import Model, Moment, Situation
from .walkers import Walkers

CHOICE_S = 0.125  # candidates lie this far ahead whatever the step
TOGETHER_M = 1.0
GROUP_RANGE_M = 15.0
FIRST_CANDIDATE_DEG = -40  # from the heading. No candidate mirrors another, so a head-on meeting has no tie.


@dataclass(frozen=True)
class Rvo(Model):
    """Take the candidate v' with the least penalty w / tc(v') + |v_pref - v'|."""

    weight_m: float = constant(
        0.12, "RVO_WEIGHT", "RVO: weight of a collision, w", "m", (0, 10),
        "Higher makes people swerve earlier and lowers the flow; 0 switches the penalty off. Calibrated by us.",
    )  # fmt: skip
    acceleration_mps2: float = constant(
        4.0, "RVO_ACCELERATION", "RVO: greatest acceleration, a_max", "m/s²", (0.5, 20),
        "Candidate velocities lie within one step of it. Calibrated by us.",
    )  # fmt: skip
    candidates: int = constant(
        8, "RVO_CANDIDATES", "RVO: candidate velocities", "", (3, 64),
        "The reachable one nearest to the preferred velocity, and the rest in a ring. More cost time. Our choice.",
    )  # fmt: skip
    horizon_s: float = constant(
        3.0, "RVO_HORIZON", "RVO: latest collision that counts", "s", (0.5, 100),
        "A later one has no penalty. Our choice.",
    )  # fmt: skip
    soonest_s: float = constant(
        0.25, "RVO_SOONEST", "RVO: least time to collision", "s", (0.001, 0.5),
        "Keeps the penalty finite for bodies that touch already. Our choice.",
    )  # fmt: skip

    company: float = constant(
        0.6, "RVO_COMPANY", "RVO: pull towards one's group", "", (0, 0.9),
        "A share of the preferred speed, for someone 2 m or more from their family, friends or colleagues. Our choice.",
    )  # fmt: skip

    def review(self, walkers: Walkers, walkable: Walkable) -> None:
        find_groups(walkers, walkable, TOGETHER_M, GROUP_RANGE_M)

    def plan(self, now: Situation, preferred: Array) -> Array:
        if self.company and now.own.to_group.any():  # RVO knows nothing of groups, and a jam would scatter them
            pull = self.company * clamped(norm(now.own.to_group) / TOGETHER_M - 1, 0, 1)
            preferred = capped(preferred + pull * norm(preferred) * unit(now.own.to_group), now.own.top_speed_mps)
        own, change_mps = now.own, now.own.traits[1] * (self.acceleration_mps2 * self._choice_s(now))
        chosen = own.velocity + capped(preferred - own.velocity, change_mps)
        both = now.near.of(now.everyone.velocity)
        both += own.velocity[:, None]
        apart_m2 = np.maximum(now.near.distance_m**2 - now.touch_m**2, 1e-6)
        urgency = self.urgency(chosen[:, None], both, now.near.offset, apart_m2)

        # The reachable velocity nearest to the preferred one wins unless it leads to a collision.
        plan = self._aim_if_unhindered(preferred, chosen)
        if len(rows := where_true(urgency)):
            ring = change_mps[rows] * rotated(gathered(own.heading, rows)[:, None], *self._ring)
            others = capped(gathered(own.velocity, rows)[:, None] + ring, own.top_speed_mps[rows])
            candidates = np.concatenate([gathered(chosen, rows)[:, None], others], axis=1)
            urgencies = self.urgency(
                others, gathered(both, rows), gathered(now.near.offset, rows), gathered(apart_m2, rows)
            )
            penalty = self.weight_m * own.traits[0, rows] * np.concatenate([gathered(urgency, rows), urgencies])
            penalty += norm(candidates - gathered(preferred, rows)[:, None])
            best = penalty.argmin(axis=0)
            swerves = where_true(best)
            plan[:, rows[swerves]] = candidates[:, best[swerves], swerves]
        return plan[None]

    def velocities(self, now: Moment, plan: Array) -> Array:
        walkers = now.walkers
        change_mps = walkers.traits[1] * (self.acceleration_mps2 * now.step_s)
        return np.asarray(walkers.velocity + capped(plan[0] - walkers.velocity, change_mps))

    def _choice_s(self, now: Situation) -> float:
        return CHOICE_S

    def _aim_if_unhindered(self, preferred: Array, reachable: Array) -> Array:
        """A plan lasts for several steps, so it aims beyond what one of them can reach."""
        return preferred.copy()

    @cached_property
    def _ring(self) -> tuple[Array, Array]:
        turns = np.radians(FIRST_CANDIDATE_DEG - np.linspace(0, 360, self.candidates, dtype=np.float32)[:-1, None])
        return np.cos(turns), np.sin(turns)

    def urgency(self, candidates: Array, both: Array, offset: Array, apart_m2: Array) -> Array:
        """1 / tc for the first collision of each reciprocal velocity 2v' - v_i - v_j; 0 if there is none in time."""
        relative = 2 * candidates[:, :, None] - both[:, None]  # axis, candidate, neighbour, walker
        closing = dot(relative, offset / apart_m2)
        discriminant = np.square(closing)
        discriminant -= dot(relative, relative) * (1 / apart_m2)
        # The earlier root of |offset - t·relative| = touch, inverted: negative if they part, NaN for a miss.
        with np.errstate(invalid="ignore"):
            closing += np.sqrt(discriminant, out=discriminant)
        soonest = np.minimum(np.fmax.reduce(closing, axis=1, initial=0), 1 / self.soonest_s)
        return np.asarray(soonest * (soonest > 1 / self.horizon_s))
