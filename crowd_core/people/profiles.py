"""Step 4.1: kinds of people, and their normally distributed speeds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from ..arrays import Array, shared_out
from ..errors import InputError
from ..features import Features

SPEED_RANGE_MPS = (0.1, 6.0)
WIDEST_SD_MPS = 2.0
SPEED_CUT_SD = 3.25  # Weidmann's N(1.34, 0.26²) then runs from 0.5 to 2.2 m/s


@dataclass(frozen=True)
class Profile:
    """A speed that is None is the run's own."""

    name: str
    share: float  # in any unit: shares count relative to their sum
    speed_mean_mps: float | None = None
    speed_sd_mps: float | None = None


PROFILES = (
    Profile("adult", 100),
    Profile("child", 0, 0.9, 0.17),  # mean: FDS+Evac
    Profile("elderly", 0, 1.07, 0.21),  # mean: RiMEA at age 70
    Profile("impaired", 0, 0.89, 0.17),  # mean: USGS. All three spreads are Weidmann's 19% of the mean.
)
PROFILE_COLUMNS = ("profile", "share", "speed_mean_mps", "speed_sd_mps")


def read_profiles(table: Features) -> tuple[Profile, ...]:
    """From a table with PROFILE_COLUMNS. Rows with nothing in them are skipped."""
    table = table.take(np.flatnonzero(np.any([table.texts(key) != "" for key in PROFILE_COLUMNS], axis=0)))
    share = np.nan_to_num(table.numbers("share", 0, 1e9))
    speeds = table.numbers("speed_mean_mps", *SPEED_RANGE_MPS), table.numbers("speed_sd_mps", 0, WIDEST_SD_MPS)
    stated = (np.where(np.isnan(values), np.array(None), values) for values in speeds)
    return tuple(Profile(*row) for row in zip(table.texts("profile"), share, *stated))


def draw_profiles(people: Features, profiles: Sequence[Profile], rng: np.random.Generator) -> Array:
    """Each person's row in the profiles: as their `profile` field says, else dealt out by share."""
    names, shares = [profile.name.lower() for profile in profiles], np.array([profile.share for profile in profiles])
    if len(set(names) - {""}) < len(names) or not shares.sum() > 0 or shares.min() < 0:
        raise InputError("Each row of the profile table needs a name of its own, and at least one a share above 0.")
    profile = people.choices("profile", names)
    unstated = np.flatnonzero(profile < 0)
    profile[rng.permutation(unstated)] = np.repeat(np.arange(len(names)), shared_out(len(unstated), shares))
    return profile


def truncated_normal(mean: Array, sd: Array, span: tuple[float, float], rng: np.random.Generator) -> Array:
    low, high = ndtr(np.clip((np.reshape(span, (2, 1)) - mean) / np.maximum(sd, 1e-12), -SPEED_CUT_SD, SPEED_CUT_SD))
    return np.asarray(mean + sd * ndtri(rng.uniform(low, high)))
