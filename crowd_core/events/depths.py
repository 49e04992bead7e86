"""When a flood reaches each cell, from its depths over time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..constants import Constants, constant

ROUNDING_M = 1e-5  # 0.7 in a file of 32-bit numbers is a little less than 0.7


@dataclass(frozen=True)
class Flooding(Constants):
    threshold_m: float = constant(
        0.5, "THRESHOLD", "Depth that catches a person", "m", (0, 100),
        "In metres, whatever the rasters' unit. The default is that of Mostafizi's tsunami model of Seaside, Oregon. "
        "At 0, any water counts.",
    )  # fmt: skip
    has_standing_water: bool = False  # what is wet at first is a sea or river, and counts once it has risen
    interpolates: bool = False


class FloodArrival:
    """Takes the depths of one time after another, and keeps only the first and the latest.

    `arrival_s` is NaN where the flood has not come. A depth that is NaN or negative is dry ground.
    """

    def __init__(self, flooding: Flooding, t_s: float, depth_m: Array) -> None:
        self._interpolates = flooding.interpolates
        self._t_s = t_s
        self._first_m = self._latest_m = np.fmax(depth_m, 0)
        self.deepest_m = self._first_m.copy()
        self._needed_m = np.full(depth_m.shape, max(flooding.threshold_m - ROUNDING_M, ROUNDING_M), np.float32)
        self.is_wet_at_first = self._first_m >= self._needed_m
        if flooding.has_standing_water:
            self._needed_m += self._first_m * self.is_wet_at_first
        self.arrival_s = np.where(self._first_m >= self._needed_m, np.float32(max(t_s, 0)), np.float32(np.nan))

    def add(self, t_s: float, depth_m: Array) -> None:
        is_new = (depth_m >= self._needed_m) & np.isnan(self.arrival_s)
        early_s = 0.0
        if self._interpolates:
            before_m, now_m = np.fmax(self._latest_m[is_new], 0), depth_m[is_new]
            early_s = (t_s - self._t_s) * (now_m - self._needed_m[is_new]) / (now_m - before_m)
        self.arrival_s[is_new] = np.maximum(np.round(t_s - early_s, 2), 0)
        np.fmax(self.deepest_m, depth_m, out=self.deepest_m)
        self._t_s = t_s
        self._latest_m = depth_m

    def greatest_change_m(self) -> float:
        """From the first depth up to the deepest, or down to the latest."""
        return float(max((self.deepest_m - self._first_m).max(), (self._first_m - np.fmax(self._latest_m, 0)).max()))
