"""The flow model, as one chooses it in the settings."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..constants import constant
from ..motion.model import Model

STEP_RANGE_S = (2, 15)
PEOPLE_AT_ONE_SECOND, M2_AT_ONE_SECOND = 4_500, 10_000  # the step grows with the root of either
LARGEST_COUNTED_M2 = 1e6


@dataclass(frozen=True)
class Flow(Model):
    """People, routes, capacities and queues, but no bodies. It is quick, and computes no density."""

    step_s: float | None = constant(
        None, "FLOW_STEP", "Flow model: time step", "s", (0.5, 15),
        "Walks and queues keep exact times within it. If empty, it is 2 to 15 s, by the size of crowd and scene.",
    )  # fmt: skip

    def step_for_s(self, people: int, area_m2: float, is_timed: bool) -> float:
        """A run `is_timed` if it has a hazard, stops or trains. They act once a step, so it should be short."""
        area_m2 = 0 if is_timed else min(area_m2, LARGEST_COUNTED_M2)
        fitting_s = math.sqrt(max(people / PEOPLE_AT_ONE_SECOND, area_m2 / M2_AT_ONE_SECOND))
        return self.step_s or float(min(max(round(fitting_s), STEP_RANGE_S[0]), STEP_RANGE_S[1]))
