"""Places in exits that can fill. A group gets places for all of its members when the first arrives, or none."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, rows_by_key
from ..people.groups import highest_in_group
from .roster import Roster
from .states import State


class Shelters:
    def __init__(self, capacity: Array, group: Array, roster: Roster) -> None:
        """`capacity` is what is left of each exit at the start."""
        self._capacity = capacity
        self._roster = roster
        self._party = highest_in_group(np.arange(len(group)), group)  # one person stands for each group
        self._exit = np.full(len(group), -1)  # by party: where it has places

    def admit(self, people: Array, exit: Array) -> Array:
        """Whether each has a place at the exit that they have come to. The first comes first."""
        party = self._party[people]
        asks = np.flatnonzero(np.isfinite(self._capacity[exit]) & (self._exit[party] != exit))
        if len(asks):
            asks = asks[np.sort(np.unique(party[asks], return_index=True)[1])]
            self._book(party[asks], exit[asks])
        return np.asarray(np.isinf(self._capacity[exit]) | (self._exit[party] == exit))

    def _book(self, party: Array, exit: Array) -> None:
        # Counted afresh, so that a place is free again when the one it was kept for has been caught.
        state = self._roster.state
        is_coming = np.isin(state, [State.WAITING, State.WALKING, State.AT_STOP, State.STRANDED])
        self._exit[party] = -1
        booked = self._exit[self._party]
        taken = np.bincount(booked[(booked >= 0) & (is_coming | (state == State.OUT))], minlength=len(self._capacity))
        size = np.bincount(self._party[is_coming], minlength=len(state))[party]
        for shelter, rows in rows_by_key(exit).items():
            left = self._capacity[shelter] - taken[shelter]
            while len(rows := rows[size[rows] <= left]):
                fits = np.cumsum(size[rows]) <= left
                self._exit[party[rows[fits]]] = shelter
                left -= size[rows[fits]].sum()
                rows = rows[~fits]
