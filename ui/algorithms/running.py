"""The run itself, for the algorithms that end in one: its parameters, its outputs and its call."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from qgis.core import QgsProcessingOutputNumber, QgsProcessingOutputString

from ...crowd_core import Features, Feedback, Settings, Topology, evacuate, headline
from ...crowd_core.city.exits import Exits
from ...crowd_core.run.result import STATUSES
from ..layers import styles
from ..layers.timeline import Timeline
from . import parameters as p
from .job import Job

SHARES = {"T50": 0.5, "T90": 0.9, "T100": 1.0}
# Parameter: the field of Settings, the label, the help, and whether it is for experts.
SETTINGS = {
    "SPEED_MEAN": (
        "speed_mean_mps",
        "Mean walking speed (m/s)",
        "For people with no 'speed_mps'. From Weidmann 1993.",
        False,
    ),
    "SPEED_SD": (
        "speed_sd_mps",
        "Spread of speeds (m/s)",
        "The standard deviation of a truncated normal distribution.",
        False,
    ),
    "TIME_LIMIT": (
        "time_limit_s",
        "Time limit (s)",
        "If empty, the run lasts until all are out who can get out.",
        False,
    ),
    "FRAME_INTERVAL": (
        "frame_interval_s",
        "Time between frames (s)",
        "If empty, it is chosen to give about 2 million points or fewer.",
        True,
    ),
    "TIME_STEP": ("time_step_s", "Time step (s)", "A step over 0.1 s is split.", True),
    "EXIT_FLOW": (
        "exit_flow_per_m_s",
        "Greatest flow at an exit (persons/m/s)",
        "As measured at doors (Seyfried et al. 2009).",
        True,
    ),
}


def run_definitions() -> Iterator[Any]:
    yield p.seed()
    for name, (setting, label, help_text, advanced) in SETTINGS.items():
        yield p.number(name, label, getattr(Settings(), setting), help_text, advanced)
    yield p.output(
        "OUTPUT", "Crowd", p.POINTS, "A point for each person at each frame. It plays in the Temporal Controller."
    )
    yield p.output(
        "OUTCOMES", "Outcomes", p.POINTS, "A point for each person at their start, with what became of them."
    )
    yield p.output("USED_EXITS", "Exits", p.LINES, "Every exit as the run placed it, with the number who took it.")
    yield from (QgsProcessingOutputNumber(status.upper(), f"People: {status}") for status in STATUSES)
    yield from (
        QgsProcessingOutputNumber(name, f"Time until {share:.0%} are out (s)") for name, share in SHARES.items()
    )
    yield QgsProcessingOutputString("HEADLINE", "The result in words")


def read_settings(job: Job) -> Settings:
    return Settings(seed=job.number("SEED"), **{setting: job.number(name) for name, (setting, *_) in SETTINGS.items()})


def run(job: Job, topology: Topology, people: Features, exits: Exits, settings: Settings, feedback: Feedback) -> None:
    feedback.note(f"Evacuating {len(people):,} people through {len(exits.names):,} exits.")
    with job.recording("OUTPUT") as record:
        result = evacuate(topology, people, exits, settings, record, feedback.stage(0, 0.9))
    job.write("OUTCOMES", result.outcomes(), styles.OUTCOMES, feedback.stage(0.9, 0.94))
    job.write("USED_EXITS", result.used_exits(), styles.EXITS)
    job.finish_frames("OUTPUT", Timeline(result.frame_interval_s, result.end_s))
    job.results.update({status.upper(): result.count(status) for status in STATUSES})
    job.results.update({name: result.time_to_clear_s(share) for name, share in SHARES.items()})
    job.results["HEADLINE"] = job.last_words = headline(result)
