"""The numbers of a film."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...crowd_core import InputError
from ...crowd_core.arrays import Array
from ...crowd_core.constants import Constants, constant


@dataclass(frozen=True)
class FilmSettings(Constants):
    duration_s: float = constant(
        20.0, "DURATION", "Length of the film", "s", (0.01, 600),
        "The run is sped up to fit. For people who walk at their true pace, make it the end less the start.",
    )  # fmt: skip
    start_s: float | None = constant(
        None, "START", "Start in the run", "s", (0, 172_800), "If empty, the film starts with the first frame."
    )
    end_s: float | None = constant(
        None, "END", "End in the run", "s", (0, 172_800), "If empty, the film ends with the run."
    )
    eye_height_m: float = constant(
        2.5, "CAMERA_HEIGHT", "Height of the camera", "m", (0.5, 5000), "Above the ground, at the point to look from."
    )
    width_px: int = constant(1280, "WIDTH", "Width", "pixels", (160, 3840), "An odd number is rounded down.")
    height_px: int = constant(720, "HEIGHT", "Height", "pixels", (90, 2160), "An odd number is rounded down.")
    pictures_per_s: int = constant(25, "FPS", "Pictures a second", "", (1, 50), "Fewer make a smaller GIF.")

    @property
    def size_px(self) -> tuple[int, int]:
        """Video players need even sides."""
        return self.width_px // 2 * 2, self.height_px // 2 * 2

    def times_s(self, first_s: float, last_s: float) -> Array:
        """The run's time in each picture."""
        start_s = first_s if self.start_s is None else self.start_s
        end_s = last_s if self.end_s is None else min(self.end_s, last_s)
        if start_s > end_s or end_s < first_s:
            raise InputError(
                f"The frames run from {first_s:g} to {last_s:g} s, and none lies between the film's start and end. "
                "Change those, or leave them empty."
            )
        return np.linspace(start_s, end_s, max(round(self.duration_s * self.pictures_per_s), 1))
