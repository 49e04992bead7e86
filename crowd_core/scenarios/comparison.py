"""Means with their 95% intervals, and whether a scenario differs from the first by more than chance.

Scenarios share their seeds, so each run is set against the first scenario's run of the same number: a paired t test.
A mean is empty if any run lacks the value, so that a time which some runs never reached does not look quick.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ..arrays import Array
from ..features import Features
from ..measures.criteria import CRUSH_DENSITIES
from ..measures.headline import clock
from .scenario import Scenario, Trial

CONFIDENCE = 0.95
MEASURES = {
    "left": "Left behind",
    "caught": "Caught by the hazard",
    "late": "Not out by the target",
    "t50": "Half are out",
    "t90": "90% are out",
    "t100": "All are out",
    "last": "The last who gets out",
    "design": "All who can leave are out at design flow",
    "queue": "Largest queue",
    "wait": "Longest wait",
    "wait_avg": "Mean wait",
    "stay": "Longest stay at a stop",
    "density": "Peak persons/m²",
    **{f"above{density}": f"Person-seconds above {density} persons/m²" for density in CRUSH_DENSITIES},
    **{f"area{density}": f"Area above {density} persons/m², in m²" for density in CRUSH_DENSITIES},
    **{f"time{density}": f"Longest time above {density} persons/m²" for density in CRUSH_DENSITIES},
}
COUNTS = ("left", "caught", "late")
CRUSH = tuple(f"{kind}{density}" for kind in ("above", "area", "time") for density in CRUSH_DENSITIES)
TIMES = (
    "t50",
    "t90",
    "t100",
    "last",
    "design",
    "wait",
    "wait_avg",
    "stay",
    *(key for key in CRUSH if key.startswith("time")),
)
HAPPENS = {"t50": "half are out", "t90": "90% are out", "last": "the last is out"}
LEAST_CHANGE_S = 0.5
LONG_WAIT_S = 60.0  # a shorter one is no reason to choose a scenario


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float  # half the interval; NaN from a single run
    worst: float

    @classmethod
    def of(cls, values: Array) -> Estimate:
        if (count := len(values)) < 2:
            return cls(only := float(values[0]) if count else np.nan, np.nan, only)
        margin = stdtrit(count - 1, (1 + CONFIDENCE) / 2) * values.std(ddof=1) / np.sqrt(count)
        return cls(float(values.mean()), float(margin), float(values.max()))


@dataclass(frozen=True)
class Standing:
    """One scenario's results. `first` is None for the first scenario itself."""

    scenario: Scenario
    trials: Sequence[Trial]
    first: Standing | None

    @property
    def done(self) -> list[Trial]:
        return [trial for trial in self.trials if not trial.problem]

    def estimate(self, key: str) -> Estimate:
        return Estimate.of(np.array([trial.measures[key] for trial in self.done], float))

    def change(self, key: str) -> Estimate:
        return Estimate.of(np.array([own.measures[key] - other.measures[key] for own, other in self._pairs()], float))

    def differs(self, key: str) -> bool:
        change = self.change(key)
        return bool(abs(change.mean) > np.maximum(change.margin, LEAST_CHANGE_S if key in TIMES else 0))

    @property
    def is_within_noise(self) -> bool | None:
        return None if len(self._pairs()) < 2 else not self._differences()

    @property
    def verdict(self) -> str:
        failed = len(self.trials) - len(self.done)
        if not self.done:
            return f"Every run failed. {self.trials[0].problem}"
        if self.first is None:
            words = "The others are compared with this one."
        elif self.is_within_noise is None:
            words = "Too few runs of this and of the first scenario to tell a difference from noise."
        else:
            found = "; ".join(self._differences())
            words = (
                f"{found[:1].upper()}{found[1:]}." if found else f"The difference is within the noise{self._noise()}."
            )
        if not self.differs("left") and (most := self.change("left").worst) > 0:
            words += f" In one run {most:,.0f} more were left behind."
        return words + (f" {failed} of {len(self.trials)} runs failed, and are not counted." if failed else "")

    def _bulk(self) -> str:
        """One time stands for most of the crowd: every further test is another chance of a false alarm."""
        return "t50" if np.isnan(self.change("t90").mean) else "t90"

    def _noise(self) -> str:
        """How large a difference could hide in it, so that few runs never pass for proof of none."""
        key = self._bulk()
        margin_s = self.change(key).margin
        return f", which is ± {clock(margin_s)} on the time until {HAPPENS[key]}" if margin_s >= LEAST_CHANGE_S else ""

    def _pairs(self) -> list[tuple[Trial, Trial]]:
        pairs = zip(self.trials, self.first.trials if self.first else ())
        return [(own, other) for own, other in pairs if not own.problem and not other.problem]

    def _differences(self) -> list[str]:
        found, more_left = [], self.change("left").mean
        for key in filter(self.differs, COUNTS):
            more = self.change(key).mean
            count = f"{abs(more):,.1f}".removesuffix(".0")
            found.append(f"{count} {'more' if more > 0 else 'fewer'} {MEASURES[key].lower()}")
        for key in (self._bulk(), "last"):
            change_s = self.change(key).mean
            # Whoever is left behind has no time, so losing the slowest would pass for a gain.
            if self.differs(key) and not (key == "last" and change_s * more_left < 0):
                found.append(f"{HAPPENS[key]} {clock(abs(change_s))} {'later' if change_s > 0 else 'sooner'}")
        wait_s, longer_s = self.estimate("wait").mean, self.change("wait").mean
        if self.differs("wait") and max(wait_s, wait_s - longer_s) > LONG_WAIT_S:
            found.append(f"the longest wait is {clock(wait_s)} against {clock(max(wait_s - longer_s, 0))}")
            # A pen shortens the waits by holding people, which must not pass for a pure gain.
            if self.change("stay").mean > LONG_WAIT_S:
                found[-1] += f", besides up to {clock(self.estimate('stay').mean)} at a stop"
        peak, rise = self.estimate("density").mean, self.change("density").mean
        if self.differs("density") and max(peak, peak - rise) > CRUSH_DENSITIES[0]:
            found.append(f"the density peaks at {peak:.1f} persons/m² against {peak - rise:.1f}")
        return found


def compare(scenarios: Sequence[Scenario], trials: Sequence[Sequence[Trial]]) -> list[Standing]:
    first = Standing(scenarios[0], trials[0], None)
    return [first, *(Standing(*pair, first) for pair in zip(scenarios[1:], trials[1:]))]


def comparison_table(standings: Sequence[Standing]) -> Features:
    rows = []
    for standing in standings:
        row = {
            "scenario": standing.scenario.name,
            "verdict": standing.verdict,
            "within_noise": standing.is_within_noise,
            "runs": len(standing.done),
            "failed": len(standing.trials) - len(standing.done),
            **{key: round(standing.estimate(key).mean, 2) for key in ("people", "evacuated")},
        }
        for key in MEASURES:
            own, change = standing.estimate(key), standing.change(key)
            low, high = np.maximum(own.mean - own.margin, 0), own.mean + own.margin
            numbers = np.round([own.mean, low, high, own.worst, change.mean, change.margin], 2).tolist()
            row.update(zip((key + end for end in ("", "_low", "_high", "_worst", "_change", "_noise")), numbers))
        rows.append(row)
    return Features.of_rows(rows, "comparison")


def trial_table(standings: Sequence[Standing]) -> Features:
    rows = [
        {"scenario": standing.scenario.name, "seed": trial.seed, **trial.measures, "problem": trial.problem}
        for standing in standings
        for trial in standing.trials
    ]
    return Features.of_rows(rows, "runs")
