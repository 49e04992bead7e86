"""How steps slow people, for their choice of route and for their walk alike."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, samples_along
from ..city.steps import Steps
from ..constants import Constants, constant

SAMPLE_M = 0.5


@dataclass(frozen=True)
class Stairs(Constants):
    up: float = constant(
        0.5, "STAIRS_UP", "Speed going up steps", "", (0.1, 1),
        "A share of one's free speed, measured on the map. A rule of thumb.",
    )  # fmt: skip
    down: float = constant(
        0.7, "STAIRS_DOWN", "Speed going down steps", "", (0.1, 1),
        "A share of one's free speed, measured on the map. A rule of thumb.",
    )  # fmt: skip

    def speed_share(self, steps: Steps, atlas_xy: Array, direction: Array) -> Array:
        return self._shares[steps.climb(atlas_xy, direction)]

    @property
    def _shares(self) -> Array:
        return np.array([1, self.up, self.down], np.float32)

    def efforts_m(self, steps: Steps, start: Array, end: Array, off_steps: Array) -> Array:
        """The length on the flat that takes as long as each line, forwards and backwards (2, n).

        `off_steps` (2, n) is the share of the free speed on the rest of each line.
        """
        line, xy, piece_m = samples_along(start, end, SAMPLE_M)
        span = end - start
        climb = steps.climb(xy, np.stack([span[:, line], -span[:, line]], axis=1))
        slowness = 1 / np.where(climb != 0, self._shares[climb], off_steps[:, line])
        return np.array([np.bincount(line, each, len(piece_m)) * piece_m for each in slowness])
