"""How long people take to set off."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..constants import Constants, constant
from ..errors import InputError
from ..features import Features
from ..feedback import WARNINGS_ONLY, Feedback
from .groups import highest_in_group

DISTRIBUTIONS = ("constant", "uniform", "lognormal", "Rayleigh", "Weibull")
LATEST_DEPARTURE_S = 86_400.0
LEAST_SHARE_GONE = 0.01  # a table that ends no higher has shares under a heading that says per cent


@dataclass(frozen=True)
class DelayTable:
    """The share who have set off by each time, linear between the rows. Both rise, and begin at 0."""

    name: str
    t_s: tuple[float, ...]
    share_gone: tuple[float, ...]

    @classmethod
    def of(cls, table: Features, feedback: Feedback = WARNINGS_ONLY) -> DelayTable:
        """From the fields `t_s` and `share_gone`, in any order of rows."""
        columns = {"t_s": table.numbers("t_s", 0, LATEST_DEPARTURE_S), "share_gone": table.numbers("share_gone", 0, 1)}
        for key, values in columns.items():
            if np.isnan(values).all():
                raise InputError(
                    f"Layer '{table.name}' has no values under '{key}'. A table of delays needs the columns 't_s', "
                    "or 'Time (min)', and 'share_gone', or 'Share gone (%)'. "
                    f"Its headings are read as: {' | '.join(table.fields)[:200]}."
                )
        for key, values in columns.items():
            if len(empty := np.flatnonzero(np.isnan(values))):
                raise InputError(f"{table.label(empty[0], 'Row')} lacks its '{key}'. Enter it, or delete the row.")
        order = np.lexsort((columns["share_gone"], columns["t_s"]))
        t_s, share = columns["t_s"][order], columns["share_gone"][order].round(9)
        if len(falls := np.flatnonzero(np.diff(share) < 0)):
            row = falls[0]
            raise InputError(
                f"{table.label(order[row + 1], 'Row')} has {100 * share[row + 1]:g}% gone by {t_s[row + 1]:g} s, "
                f"after {100 * share[row]:g}% by {t_s[row]:g} s. The share counts all who have set off so far, so it "
                "cannot fall. Enter running totals; if the table holds several curves, keep the rows of one."
            )
        ending = f"Layer '{table.name}' ends with {100 * share[-1]:g}% gone"
        if share[-1] <= LEAST_SHARE_GONE:
            raise InputError(f"{ending}. Enter shares up to 1, or per cent up to 100 under 'Share gone (%)'.")
        if share[-1] < 1:
            feedback.warn(
                f"{ending}, so the other {100 * (1 - share[-1]):g}% never set off, and count as 'stayed'. "
                "If they do leave, add a row with the time by which all have."
            )
        return cls(table.name, (0.0, *t_s.tolist()), (0.0, *share.tolist()))

    def quantile_s(self, share: Array) -> Array:
        """Infinite beyond the last share."""
        return np.asarray(np.interp(share, self.share_gone, self.t_s, right=np.inf))


@dataclass(frozen=True)
class Delay(Constants):
    """A distribution with its numbers, or a preset, or a table. With none, only people in buildings are delayed."""

    distribution: str = "constant"
    delay_s: float | None = constant(
        None, "DELAY", "Departure delay", "s", (0, LATEST_DEPARTURE_S),
        "For people with no 'depart_s'. If no delay is given at all, those in buildings take the preset 'homes'; "
        "enter 0 for none. Of a lognormal delay it is the mean; of the others, the least.",
    )  # fmt: skip
    spread_s: float = constant(
        0.0, "DELAY_SPREAD", "Spread of the delay", "s", (0, LATEST_DEPARTURE_S),
        "Uniform: the latest less the earliest. Lognormal: the standard deviation. Rayleigh and Weibull: the scale.",
    )  # fmt: skip
    shape: float | None = constant(
        None, "DELAY_SHAPE", "Shape of a Weibull delay", "", (0.3, 20),
        "At 1 the delay is exponential. The smaller the shape, the longer the stragglers take.",
    )  # fmt: skip
    preset: str | None = None
    table: DelayTable | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.distribution not in DISTRIBUTIONS:
            raise InputError(f"The delay's distribution must be one of: {', '.join(DISTRIBUTIONS)}.")
        if self.preset is not None and self.preset not in PRESETS:
            raise InputError(f"The delay's preset must be one of: {', '.join(PRESETS)}.")
        ways = {
            f"the preset '{self.preset}' (DELAY_PRESET)": self.preset,
            "a table (DELAY_TABLE)": self.table,
            "numbers (DELAY, DELAY_DISTRIBUTION, DELAY_SPREAD or DELAY_SHAPE)": self._has_numbers,
        }
        if len(given := [way for way, is_given in ways.items() if is_given]) > 1:
            raise InputError(f"The departure delay is given by {' and by '.join(given)}. Keep only one of them.")
        if self.distribution == "constant" and self.spread_s:
            raise InputError("A constant delay has no spread. Choose another distribution, or set the spread to 0.")
        if self.distribution == "lognormal" and not self.delay_s:
            raise InputError("A lognormal delay needs a mean above 0. Set the departure delay.")
        if self.distribution == "Weibull" and not (self.spread_s and self.shape):
            raise InputError("A Weibull delay needs a scale above 0 and a shape. Set DELAY_SPREAD and DELAY_SHAPE.")
        if self.distribution != "Weibull" and self.shape:
            raise InputError("Only a Weibull delay has a shape. Choose that distribution, or leave the shape empty.")

    @property
    def is_given(self) -> bool:
        return bool(self.delay_s is not None or self._has_numbers or self.preset or self.table)

    @property
    def _has_numbers(self) -> bool:
        """A delay of 0 contradicts nothing: stored models hold it as the default that it once was."""
        return bool(self.distribution != "constant" or self.delay_s or self.spread_s or self.shape)

    def draw_s(self, count: int, rng: np.random.Generator) -> Array:
        """Infinite for those who never set off."""
        if self.preset:
            return PRESETS[self.preset].delay.draw_s(count, rng)
        if self.table:
            return self.table.quantile_s(_even_shares(count, rng))
        delay_s = self.delay_s or 0.0
        if self.shape:
            later_s = self.spread_s * (-np.log1p(-_even_shares(count, rng))) ** (1 / self.shape)
            return np.asarray(np.minimum(delay_s + later_s, LATEST_DEPARTURE_S))
        if self.distribution == "lognormal":
            variance = np.log1p((self.spread_s / delay_s) ** 2)
            return rng.lognormal(np.log(delay_s) - variance / 2, np.sqrt(variance), count)
        later = rng.rayleigh(1, count) if self.distribution == "Rayleigh" else rng.random(count)
        return delay_s + self.spread_s * later


@dataclass(frozen=True)
class Preset:
    delay: Delay
    basis: str  # where it was found, and by whom


def _measured_in(place: str, scale_s: float, shape: float) -> Preset:
    """The fits of 'A pre-evacuation database for use in egress simulations', doi:10.1016/j.firesaf.2018.12.009."""
    return Preset(Delay("Weibull", 0, scale_s, shape), f"measured in {place} by Lovreglio et al. 2019")


# Stored models choose these by number, so a new one goes last.
PRESETS = {
    "none": Preset(Delay(delay_s=0), "all set off at once"),
    "homes": _measured_in("homes with a poor alarm or a real fire", 724.6, 0.978),
    "alarmed homes": _measured_in("homes with a good alarm", 102.5, 0.767),
    "offices": _measured_in("offices", 139.3, 1.195),
    "hotels": _measured_in("hotels", 90.5, 1.79),
    "theatres": _measured_in("theatres", 61.0, 2.579),
    "tsunami": Preset(Delay("Rayleigh", 600, 99), "assumed for Seaside, Oregon, in Mostafizi's tsunami model"),
}
INDOOR_PRESET = "homes"  # a warning to a whole district rings no bell in the house


@dataclass(frozen=True)
class Delays:
    """By person."""

    delay_s: Array  # 0 for those who never go
    is_drawn: Array  # from the run's delay or from the default indoors, and not stated
    never_goes: Array


def draw_delays(people: Features, group: Array, delay: Delay, rng: np.random.Generator) -> Delays:
    """A group waits for its last member; where none states a time, one draw serves them all."""
    stated_s = highest_in_group(np.nan_to_num(people.numbers("depart_s", 0, LATEST_DEPARTURE_S), nan=-1), group)
    is_drawn = stated_s < 0
    if not delay.is_given:
        delay = PRESETS[INDOOR_PRESET].delay
        is_drawn &= highest_in_group(people.is_filled("way_out") & ~people.is_filled("appear_s"), group)
    drawn_s = delay.draw_s(len(people), rng)[highest_in_group(np.arange(len(people)), group)]
    delay_s = np.where(is_drawn, drawn_s, np.maximum(stated_s, 0))
    return Delays(np.nan_to_num(delay_s, posinf=0), is_drawn, np.isinf(delay_s))


def _even_shares(count: int, rng: np.random.Generator) -> Array:
    """One from each of `count` equal parts of 0 to 1, shuffled, so that even a small crowd follows the curve."""
    return np.asarray((rng.permutation(count) + rng.random(count)) / count)
