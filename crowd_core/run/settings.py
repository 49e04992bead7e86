"""The settings of a run."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from ..constants import Constants, constant
from ..flow.model import Flow
from ..motion.behaviour import Behaviour
from ..motion.bodies import Bodies
from ..motion.counterflow import Counterflow
from ..motion.headway import Headway
from ..motion.literal import literal
from ..motion.model import Model
from ..motion.pace import LONGEST_STEP_S
from ..motion.rvo import Rvo
from ..people.crowd import Population
from ..routes.stairs import Stairs

EPSILON_S = 1e-6  # times are sums of steps, and so never exact


@dataclass(frozen=True)
class Settings(Constants):
    model: Model = field(default_factory=Rvo)
    headway: Headway = field(default_factory=Headway)
    counterflow: Counterflow = field(default_factory=Counterflow)
    bodies: Bodies = field(default_factory=Bodies)
    is_literal: bool = False  # chooses the preset of the patents' equations
    population: Population = field(default_factory=Population)
    stairs: Stairs = field(default_factory=Stairs)
    seed: int = 1
    time_limit_s: float | None = constant(
        None, "TIME_LIMIT", "Time limit", "s", (0.1, 172_800),
        "If empty, the run lasts until all are out who can get out.",
    )  # fmt: skip
    frame_interval_s: float | None = constant(
        None, "FRAME_INTERVAL", "Time between frames", "s", (0.01, 3600),
        "If empty, it is chosen to give about 2 million points or fewer.",
    )  # fmt: skip
    time_step_s: float = constant(
        LONGEST_STEP_S, "TIME_STEP", "Time step", "s", (0.005, 10), f"A step over {LONGEST_STEP_S} s is split."
    )
    step_stretch: int = constant(
        2, "STEP_STRETCH", "Longer steps in a thin crowd", "", (1, 3),
        "On long walks, steps last this many times longer while nobody is in a crowd or held up. 1 switches that off.",
    )  # fmt: skip
    exit_flow_per_m_s: float = constant(
        1.9, "EXIT_FLOW", "Greatest flow at an exit", "persons/m/s", (0.1, 100),
        "As measured at a door 1 m wide (Seyfried et al. 2009).",
    )  # fmt: skip
    design_flow_per_m_s: float = constant(
        1.3, "DESIGN_FLOW", "Design flow", "persons/m/s", (0.1, 5),
        "Over the width less 0.15 m a side, for the clearance at design flow. From the SFPE handbook.",
    )  # fmt: skip
    detour_share: float = constant(
        1.0, "DETOUR_SHARE", "Share who go round a jam", "", (0, 1),
        "They take another way or exit if the queues in sight make that clearly quicker. At 0, nobody heeds a queue.",
    )  # fmt: skip
    exit_loyalty: float = constant(
        1.1, "EXIT_LOYALTY", "Loyalty to one's exit", "", (1, 1000),
        "A person in a queue changes to another exit only if that is this many times quicker. Our choice.",
    )  # fmt: skip
    news_range_m: float = constant(
        100.0, "NEWS_RANGE", "Distance at which people learn of a closure", "m", (10, 100_000),
        "Along their way; also of a shut exit and of a hazard. What is shut at the start is known to all. Our choice.",
    )  # fmt: skip
    threads: int | None = constant(
        None, "THREADS", "Threads", "", (1, 64), "If empty, one for each core, up to 4. The result is the same."
    )

    @property
    def behaviour(self) -> Behaviour:
        calibrated = Behaviour(self.model, self.headway, self.counterflow, self.bodies)
        return literal(calibrated) if self.is_literal and self.has_bodies else calibrated

    @property
    def has_bodies(self) -> bool:
        return not isinstance(self.model, Flow)

    @property
    def heeds_queues(self) -> bool:
        return self.behaviour.heeds_queues and self.detour_share > 0

    @property
    def stretch(self) -> int:
        return self.step_stretch if self.has_bodies and not self.is_literal else 1

    @property
    def limit_s(self) -> float:
        return self.time_limit_s or math.inf
