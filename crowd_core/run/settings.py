"""The settings of a run, with their limits."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..errors import InputError
from ..motion.headway import Headway
from ..motion.model import Model
from ..motion.rvo import Rvo
from ..people.crowd import SPEED_RANGE_MPS

LONGEST_STEP_S = 0.1
RANGES = {
    "time_step_s": ("time step", 0.005, 10.0, "s"),
    "time_limit_s": ("time limit", 0.1, 172_800.0, "s"),
    "frame_interval_s": ("frame interval", 0.01, 3600.0, "s"),
    "speed_mean_mps": ("mean speed", *SPEED_RANGE_MPS, "m/s"),
    "speed_sd_mps": ("spread of speeds", 0.0, 2.0, "m/s"),
    "exit_flow_per_m_s": ("exit flow", 0.1, 100.0, "persons/m/s"),
}


@dataclass(frozen=True)
class Settings:
    model: Model = field(default_factory=Rvo)
    headway: Headway = field(default_factory=Headway)
    seed: int = 1
    time_step_s: float = LONGEST_STEP_S  # a longer one is split
    time_limit_s: float | None = None  # None: until all are out who can get out
    frame_interval_s: float | None = None  # None: from a budget of points
    speed_mean_mps: float = 1.34  # Weidmann 1993
    speed_sd_mps: float = 0.26
    exit_flow_per_m_s: float = 1.9  # Seyfried et al. 2009, at doors about 1 m wide

    def __post_init__(self) -> None:
        for name, (label, least, most, unit) in RANGES.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"The {label} must be from {least:g} to {most:g} {unit}, not {value:g}.")
