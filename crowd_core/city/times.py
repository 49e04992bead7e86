"""Times in a layer's fields: seconds from the start of the run."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..features import Features

LATEST_S = 172_800


def time_spans_s(features: Features, start_key: str, end_key: str, noun: str) -> tuple[Array, Array]:
    """An empty start is 0, and an empty end is infinite."""
    stated_s = features.numbers(start_key, 0, LATEST_S)
    end_s = np.nan_to_num(features.numbers(end_key, 0, LATEST_S), nan=np.inf)
    for row in np.flatnonzero(end_s <= stated_s)[:1]:
        raise InputError(
            f"{features.label(row, noun)} has '{end_key}' {end_s[row]:g}, which is not after its '{start_key}' "
            f"{stated_s[row]:g}. Enter a later time, or leave it empty for never."
        )
    return np.nan_to_num(stated_s), end_s
