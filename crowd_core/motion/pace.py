"""How long a step lasts, and how many steps there are between two reviews."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from ..body import LEAST_SPACING_M
from .behaviour import Behaviour

LONGEST_STEP_S = 0.1
LONGEST_MOVE_M = 0.3  # in one step
REVIEW_MOVE_M = 1.35  # the fastest walker's, so that neighbour lists hold for runners too
ROUNDING = 1e-9


@dataclass(frozen=True)
class Pace:
    step_s: float
    steps_per_review: int
    top_mps: float  # of the fastest walker
    stretch: int = 1  # the number of the run's steps that one step stands for

    def stretched(self, stretch: int) -> Pace:
        return replace(self, step_s=stretch * self.step_s, stretch=stretch)

    @property
    def review_s(self) -> float:
        return self.step_s * self.steps_per_review


def choose_pace(asked_step_s: float, behaviour: Behaviour, fastest_mps: float) -> Pace:
    """A step that is too long is split evenly."""
    bodies = behaviour.bodies
    top_mps = float(bodies.top_speed_ratio * fastest_mps)
    longest_step_s = min(LONGEST_STEP_S, LONGEST_MOVE_M / top_mps)
    step_s = asked_step_s / math.ceil(asked_step_s / longest_step_s - ROUNDING)
    # Nobody covers more than half of their range between two reviews, and that must not slow a free walk.
    half_range_m = (bodies.neighbour_range_m - LEAST_SPACING_M) / 2
    longest_move_m = min(REVIEW_MOVE_M, half_range_m * bodies.top_speed_ratio)
    review_s = min(behaviour.longest_review_s, longest_move_m / top_mps)
    return Pace(step_s, max(1, int(review_s / step_s + ROUNDING)), top_mps)
