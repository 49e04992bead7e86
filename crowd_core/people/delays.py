"""How long people take to set off."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..constants import Constants, constant
from ..errors import InputError

DISTRIBUTIONS = ("constant", "uniform", "lognormal", "Rayleigh")
LATEST_DEPARTURE_S = 86_400.0


@dataclass(frozen=True)
class Delay(Constants):
    distribution: str = "constant"
    delay_s: float = constant(
        0.0, "DELAY", "Departure delay", "s", (0, LATEST_DEPARTURE_S),
        "For people with no 'depart_s'. Of a lognormal delay it is the mean; of the others, the least.",
    )  # fmt: skip
    spread_s: float = constant(
        0.0, "DELAY_SPREAD", "Spread of the delay", "s", (0, LATEST_DEPARTURE_S),
        "Uniform: the latest less the earliest. Lognormal: the standard deviation. Rayleigh: the scale.",
    )  # fmt: skip

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.distribution not in DISTRIBUTIONS:
            raise InputError(f"The delay's distribution must be one of: {', '.join(DISTRIBUTIONS)}.")
        if self.distribution == "constant" and self.spread_s:
            raise InputError("A constant delay has no spread. Choose another distribution, or set the spread to 0.")
        if self.distribution == "lognormal" and not self.delay_s:
            raise InputError("A lognormal delay needs a mean above 0. Set the departure delay.")

    def draw_s(self, count: int, rng: np.random.Generator) -> Array:
        if self.distribution == "lognormal":
            variance = np.log1p((self.spread_s / self.delay_s) ** 2)
            return rng.lognormal(np.log(self.delay_s) - variance / 2, np.sqrt(variance), count)
        later = rng.rayleigh(1, count) if self.distribution == "Rayleigh" else rng.random(count)
        return self.delay_s + self.spread_s * later
