"""The times of a series of rasters, from the names of its files or the descriptions of its bands."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...crowd_core import Feedback, InputError
from ...crowd_core.arrays import Array
from ...crowd_core.events.hazard import LATEST_ARRIVAL_S
from ...crowd_core.units import TIME, words_of
from .raster_units import LONGER_TIMES, SOON_S

NUMBER = re.compile(r"\d+(?:\.\d+)?")
DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.])(\d\d)\2(\d\d)(?!\d)")
CLOCK = re.compile(r"(.*)(?<!\d)(\d\d|\d(?=:))([:_ .-])([0-5]\d)\3([0-5]\d)(?!\d)")  # the last in a name
UNEVEN_RATIO = 1.5
REMEDY = "Give INTERVAL, the seconds from one raster to the next."


@dataclass(frozen=True)
class Timing:
    """What the user says. It overrules the names."""

    interval_s: float | None
    first_s: float | None

    def __post_init__(self) -> None:
        if self.interval_s is not None and not self.interval_s > 0:
            raise InputError("INTERVAL must be above 0 s. Leave it empty if the rasters state their times.")


def form_of(name: str) -> str:
    """What the names of one series have in common."""
    return NUMBER.sub("#", name.casefold())


def times_of_files_s(names: Sequence[str], timing: Timing, feedback: Feedback) -> Array:
    """The names have one form, and no endings."""
    if (stamps := _Stamps.of(names)) is None:
        raise InputError(
            f"The names '{names[0]}' to '{names[-1]}' do not differ in exactly one number, so they give no times. "
            "Name each raster by its second, as in 'depth_0030.tif', or choose one series with PATTERN."
        )
    return _checked_s(stamps.times_s(timing, feedback), timing, feedback)


def times_of_bands_s(descriptions: Sequence[str], timing: Timing, feedback: Feedback) -> Array:
    stamps = _Stamps.of(descriptions)
    if stamps is not None and not stamps.are_serial:
        return _checked_s(stamps.times_s(timing, feedback), timing, feedback)
    if timing.interval_s is None:
        raise InputError(f"The {len(descriptions)} bands do not state their times. {REMEDY}")
    return _checked_s(timing.interval_s * np.arange(len(descriptions)), timing, feedback)


@dataclass(frozen=True)
class _Stamps:
    """The one number in which some names differ."""

    names: Sequence[str]
    numbers: Array
    unit: str  # the word after it
    are_dates: bool  # they count from a moment that need not be the start

    @classmethod
    def of(cls, names: Sequence[str]) -> _Stamps | None:
        # A date is closed up first, or its day would pass for the hour of a clock that shows no seconds.
        texts = [CLOCK.sub(_clock_in_seconds, DATE.sub(r"\1\3\4", name)) for name in names]
        if len(set(map(form_of, texts))) > 1:
            return None
        numbers = np.array([NUMBER.findall(text) for text in texts], float)
        varying = np.flatnonzero((numbers != numbers[0]).any(axis=0))
        if len(varying) != 1:
            return None
        after = words_of(NUMBER.split(texts[0])[varying[0] + 1])
        return cls(names, numbers[:, varying[0]], "".join(after[:1]), after[1:2] == ["since"])

    @property
    def are_serial(self) -> bool:
        return not TIME.factor([self.unit]) and bool(np.median(np.diff(np.sort(self.numbers))) == 1)

    def times_s(self, timing: Timing, feedback: Feedback) -> Array:
        order = np.argsort(self.numbers, kind="stable")
        steps, unit_s = np.diff(self.numbers[order]), TIME.factor([self.unit])
        span = f"'{self.names[order[0]]}' to '{self.names[order[-1]]}'"
        if not steps.all():
            one, other = (self.names[row] for row in order[steps.argmin() :][:2])
            raise InputError(f"'{one}' and '{other}' are of the same time. Remove one of them.")
        if not unit_s and _are_clock_digits(self.numbers[order]):
            if timing.interval_s is None:
                raise InputError(f"The names {span} seem to be times on a clock, and not seconds. {REMEDY}")
            return np.asarray(timing.interval_s * np.argsort(order))
        if timing.interval_s is not None:
            if unit_s and not np.isclose(unit_s * steps.min(), timing.interval_s, rtol=0.01):
                feedback.warn(f"The names {span} are {unit_s * steps.min():g} s apart, but INTERVAL overrules them.")
            unit_s = timing.interval_s / steps.min()
        elif not unit_s:
            self._check_seconds(span, feedback)
        is_far_on = self.are_dates and self.numbers.min() > 1.01 * steps.min()
        return np.asarray((self.numbers - is_far_on * self.numbers.min()) * (unit_s or 1))

    def _check_seconds(self, span: str, feedback: Feedback) -> None:
        if self.are_serial:
            raise InputError(f"The names {span} seem to count the rasters, and not seconds. {REMEDY}")
        if self.unit == "m" or set(words_of(NUMBER.sub(" ", self.names[0]))) & set(LONGER_TIMES):
            raise InputError(f"The names {span} may be in minutes or hours. {REMEDY}")
        if self.numbers.max() <= SOON_S:
            feedback.warn(
                f"The names {span} are read as seconds, so the flood is over by {self.numbers.max():g} s. "
                "Give INTERVAL if they are minutes or hours, or to confirm the seconds."
            )


def _clock_in_seconds(match: re.Match[str]) -> str:
    hours, minutes, seconds = map(int, match.group(2, 4, 5))
    return f"{match[1]} {3600 * hours + 60 * minutes + seconds} s since midnight "


def _are_clock_digits(ordered: Array) -> bool:
    """0030, 0100 and 0130 are evenly spaced as hours and minutes, and not as numbers."""
    on_clock = ordered // 10_000 * 3600 + ordered // 100 % 100 * 60 + ordered % 100
    return bool(np.ptp(np.diff(on_clock)) == 0 < np.ptp(np.diff(ordered)) and (ordered % 100 < 60).all())


def _checked_s(times_s: Array, timing: Timing, feedback: Feedback) -> Array:
    if timing.first_s is not None:
        times_s = times_s - times_s.min() + timing.first_s
    if times_s.max() > LATEST_ARRIVAL_S:
        raise InputError(
            f"The rasters' times run to {times_s.max():,.0f} s, so they look like dates. "
            "Give FIRST_TIME, the second of the run at which the first raster holds, and INTERVAL."
        )
    ordered_s = np.sort(times_s)
    steps_s = np.diff(ordered_s)
    if steps_s.max() > UNEVEN_RATIO * steps_s.min():
        before_s, after_s = ordered_s[steps_s.argmax() :][:2]
        feedback.warn(
            f"There is no raster between {before_s:,.10g} s and {after_s:,.10g} s, though others are "
            f"{steps_s.min():,.10g} s apart. Check that none is missing."
        )
    return times_s
