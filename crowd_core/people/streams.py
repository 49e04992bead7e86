"""One seed, several independent random streams, so that a change to one draw leaves the others as they were."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from ..errors import InputError


class Stream(IntEnum):
    PLACES = 0
    SPEEDS = 1
    MOTION = 2
    PROFILES = 3
    TRAITS = 4
    DELAYS = 5
    GROUPS = 6
    STAYING = 8
    DOORS = 9
    DETOURS = 10
    SHARES = 11
    APPEARING = 20
    PLANNING = 30


def random_stream(seed: int, stream: Stream) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    return np.random.default_rng([seed, stream])
