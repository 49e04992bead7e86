"""Sources that feed their people onto the scene evenly, from `from_s` to `to_s`."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, ranks_within
from ..errors import InputError
from ..features import Features
from .delays import LATEST_DEPARTURE_S
from .groups import highest_in_group, read_groups
from .streams import Stream, random_stream


def feeding_times_s(sources: Features) -> tuple[Array, Array]:
    """The start and the end. The end is NaN for a source whose people are all there at once."""
    from_s, to_s = (sources.numbers(key, 0, LATEST_DEPARTURE_S) for key in ("from_s", "to_s"))
    for row in np.flatnonzero(~np.isnan(from_s) & ~(to_s >= from_s))[:1]:
        raise InputError(
            f"{sources.label(row)} has 'from_s' {from_s[row]:g}, but no later 'to_s'. Enter the time by which all "
            "its people have appeared. For people who appear at once, use 'appear_s'."
        )
    for row in np.flatnonzero(~np.isnan(to_s) & sources.is_filled("appear_s"))[:1]:
        raise InputError(
            f"{sources.label(row)} has both 'appear_s' and 'to_s'. Keep 'appear_s', or 'from_s' and 'to_s'."
        )
    return np.nan_to_num(from_s), to_s


def standing_at_once(sources: Features, counts: Array) -> Array:
    """How many of each source's people need room together. Those who are fed only gather until their `depart_s`."""
    from_s, to_s = feeding_times_s(sources)
    is_fed = to_s > from_s
    held_s = np.nan_to_num(sources.numbers("depart_s", 0, LATEST_DEPARTURE_S)) - from_s
    share = np.clip(held_s / np.where(is_fed, to_s - from_s, 1), 0, 1)
    return np.where(is_fed, np.ceil(share * counts), counts).astype(int)


def with_appearances(people: Features, seed: int) -> Features:
    """People who still carry the `ids` and the times of their sources, each with an `appear_s` in place of those."""
    from_s, to_s = feeding_times_s(people)
    if not len(rows := np.flatnonzero(~np.isnan(to_s))):
        return people
    group = read_groups(people)[0]
    draw = random_stream(seed, Stream.APPEARING).random(len(people))[highest_in_group(np.arange(len(people)), group)]
    _, first, source = np.unique(np.asarray(people.ids)[rows], return_index=True, return_inverse=True)
    # Sources with the same times take turns, so that many with one person each are spread too.
    span = np.unique((from_s + 1j * to_s)[rows[first]], return_inverse=True)[1]
    turn = (ranks_within(span, draw[rows[first]]) + 0.5) / np.bincount(span)[span]
    share = (ranks_within(source, draw[rows]) + turn[source]) / np.bincount(source)[source]
    appear_s = people.numbers("appear_s", 0, LATEST_DEPARTURE_S)
    appear_s[rows] = from_s[rows] + (to_s - from_s)[rows] * share
    appear_s[rows] = highest_in_group(np.nan_to_num(appear_s), group)[rows]
    return people.set_aside("from_s").set_aside("to_s").with_fields(appear_s=appear_s.round(3))
