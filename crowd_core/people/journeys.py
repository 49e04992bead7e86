"""Where each person is bound: to some stops in turn, and then to an exit. An evacuation has that last stage alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, rows_by_key
from ..city.doorways import NO_SHARE
from ..city.exits import SHARES_ROUNDING, Exits
from ..errors import InputError
from ..events.stops import SEPARATOR, Stops
from ..features import Features
from ..feedback import Feedback
from ..routes.destinations import DestinationSet
from ..words import counted
from .crowd import Crowd
from .groups import highest_in_group
from .streams import Stream, random_stream

ANY_EXIT = 0  # the first of the sets
LEAVE = -1  # the stage that ends every list of stops
MOST_STAGES = 1_000


@dataclass(frozen=True)
class Journeys:
    """The destinations are the exits, and then the stops. A person goes to any one destination of a set."""

    sets: list[DestinationSet]
    choice: Array  # by person: the set of their exits
    is_bound: Array  # by person: they keep to their exit, by order or with their group
    is_dealt: Array  # by person: their exit is one of a share, so any other is better than none
    stages: Array  # lists of the sets of stops, one after the other; the first list is empty
    first_stage: Array  # by person: where their list begins

    @property
    def has_stops(self) -> Array:
        return np.asarray(self.first_stage > 0)

    def visits(self) -> Array:
        """By stage: how many people have it in their list."""
        begins = np.flatnonzero(np.append(LEAVE, self.stages[:-1]) == LEAVE)
        people = np.bincount(self.first_stage, minlength=len(self.stages))[begins]
        return np.repeat(people, np.diff(begins, append=len(self.stages)))

    def visitors(self, destination_count: int) -> Array:
        """By destination: how many visits there can be on the way."""
        visitors, is_stop = np.zeros(destination_count, int), self.stages != LEAVE
        for number, count in enumerate(np.bincount(self.stages[is_stop], self.visits()[is_stop])):
            visitors[list(self.sets[number])] += int(count)
        return visitors


def plan_journeys(crowd: Crowd, exits: Exits, stops: Stops, seed: int, feedback: Feedback) -> Journeys:
    """Exits of one name are alternatives, and so are stops."""
    exit_count, keys = len(exits.names), exits.keys
    stops_named = _by_name(np.array([name.lower() for name in stops.names], object))
    stop_sets = [tuple(exit_count + stop for stop in some) for some in stops_named.values()]
    stages, first_stage, last_exit = _read_via(crowd, list(stops_named), stops, exits)
    if len(idle := np.setdiff1d(np.arange(len(stop_sets)), stages)):
        feedback.warn(
            f"Nobody goes to {counted(len(idle), 'stop')} of layer '{stops.features.name}'. The first: "
            f"'{stops.names[stop_sets[idle[0]][0] - exit_count]}'. People go to the stops that their field 'via' names."
        )

    exits_named = _by_name(keys)
    sets = [tuple(range(exit_count)), *exits_named.values(), tuple(_without_share(exits).tolist())]
    set_of_exit = np.append(1 + np.unique(keys, return_inverse=True)[1], ANY_EXIT)
    exit = np.where(crowd.exit >= 0, crowd.exit, last_exit)
    for row in np.flatnonzero((last_exit >= 0) & (set_of_exit[exit] != set_of_exit[last_exit]))[:1]:
        raise InputError(
            f"{crowd.people.label(row)} has one exit in 'exit', and another at the end of 'via'. Keep one."
        )
    choice, is_dealt = set_of_exit[exit], (exit < 0) & (exits.share != NO_SHARE).any()
    if is_dealt.any():
        shares = np.bincount(set_of_exit[:-1], exits.share.clip(0), len(sets))
        shares[-1] = (1 - shares.sum()) * (shares.sum() < 1 - SHARES_ROUNDING)
        choice[is_dealt] = _dealt_out(crowd, np.flatnonzero(is_dealt), shares, random_stream(seed, Stream.SHARES))
    is_bound = (choice != ANY_EXIT) | (crowd.group >= 0)
    stages = np.where(stages == LEAVE, LEAVE, stages + len(sets))
    return Journeys([*sets, *stop_sets], choice, is_bound, is_dealt, stages, first_stage)


def _by_name(keys: Array) -> dict[str, DestinationSet]:
    names, name = np.unique(keys, return_inverse=True)
    return {names[number]: tuple(rows.tolist()) for number, rows in rows_by_key(name).items()}


def _without_share(exits: Exits) -> Array:
    return np.flatnonzero(~np.isin(exits.keys, exits.keys[exits.share != NO_SHARE]))


def _dealt_out(crowd: Crowd, people: Array, shares: Array, rng: np.random.Generator) -> Array:
    """By chance, and as near to each share of those who go as whole groups come."""
    turn = rng.random(len(crowd))[highest_in_group(np.arange(len(crowd)), crowd.group)][people]
    order = np.argsort(turn, kind="stable")
    goes = (crowd.is_placed & ~crowd.stays & ~crowd.is_shut_in)[people[order]]
    reached = (np.cumsum(goes) - 0.5).clip(0.5) / max(goes.sum(), 1)
    dealt = np.zeros(len(crowd), int)
    dealt[people[order]] = np.searchsorted(np.cumsum(shares) / shares.sum(), reached)
    return highest_in_group(dealt, crowd.group)[people]


def _read_via(crowd: Crowd, names: list[str], stops: Stops, exits: Exits) -> tuple[Array, Array, Array]:
    """The stages as rows of `names`; each person's first; and the exit that their `via` ends with, or -1."""
    people, numbers, exit_rows = crowd.people, {name: number for number, name in enumerate(names)}, exits.rows_by_name
    texts, first_row, text = np.unique(people.texts("via").astype(str), return_index=True, return_inverse=True)
    lists: dict[tuple[tuple[int, ...], int], int] = {((), -1): 0}
    number_of_text = []
    for via, row in zip(texts.tolist(), first_row):
        parts = list(filter(None, (part.strip() for part in via.split(SEPARATOR))))
        ends_with_exit = bool(parts) and parts[-1].lower() not in numbers and parts[-1].lower() in exit_rows
        exit = exit_rows[parts.pop().lower()] if ends_with_exit else -1
        _check_via(people, row, parts, numbers, stops)
        number_of_text.append(lists.setdefault((tuple(numbers[part.lower()] for part in parts), exit), len(lists)))

    own = np.array(number_of_text)[text]
    shared = highest_in_group(own, crowd.group)
    for row in np.flatnonzero((own > 0) & (own != shared))[:1]:
        raise InputError(
            f"{people.label(row)} goes via '{texts[text[row]]}', but another of their group goes another way. "
            "A group keeps together: give it one 'via'."
        )
    lengths = np.array([len(some) + 1 for some, _ in lists])
    stages = np.array([stage for some, _ in lists for stage in (*some, LEAVE)])
    first_stage = np.where(lengths > 1, np.cumsum(lengths) - lengths, 0)
    return stages, first_stage[shared], np.array([exit for _, exit in lists])[shared]


def _check_via(people: Features, row: int, parts: list[str], numbers: dict[str, int], stops: Stops) -> None:
    if len(parts) > MOST_STAGES:
        raise InputError(f"{people.label(row)} has {len(parts):,} stops in 'via'; the limit is {MOST_STAGES:,}.")
    if unknown := [part for part in parts if part.lower() not in numbers]:
        listed = ", ".join(f"'{name}'" for name in list(dict.fromkeys(stops.names))[:12])
        problem = (
            f"layer '{stops.features.name}' has no stop of that name. Correct it: the stops are {listed}, and "
            f"'{SEPARATOR}' parts one from the next."
            if len(stops)
            else "there are no stops. Give a layer of stops, or rename the field if it means something else."
        )
        raise InputError(f"{people.label(row)} has the stop '{unknown[0]}' in field 'via', but {problem}")
