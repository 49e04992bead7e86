"""Exits that take people in batches, as trains and buses do."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..city.exits import Exits
from .settings import EPSILON_S

DOORS_STAY_OPEN_S = 2.0  # after the last person was at them


class Batches:
    """Arrays are by exit. A train opens its doors at its time, and leaves when it is full or nobody is left at them."""

    def __init__(self, exits: Exits, review_s: float) -> None:
        self._stay_open_s = max(DOORS_STAY_OPEN_S, review_s + EPSILON_S)
        self._batch = exits.batch
        self._is_timed = exits.every_s > 0
        self._every_s = np.where(self._is_timed, exits.every_s, np.inf)
        self._trains = np.zeros(len(self._batch))
        self._wanted_s = np.zeros(len(self._batch))
        self._room = np.where(self._is_timed, 0, np.inf)

    def room(self, t_s: float) -> Array:
        trains = np.floor((t_s + EPSILON_S) / self._every_s)
        rows = np.flatnonzero(trains > self._trains)
        self._trains = trains
        self._room[rows] = self._batch[rows]
        self._wanted_s[rows] = trains[rows] * self._every_s[rows]
        self._room[self._is_timed & (t_s > self._wanted_s + self._stay_open_s)] = 0
        return self._room

    def note_people_at(self, exit: Array, t_s: float) -> None:
        self.room(t_s)
        self._wanted_s[exit] = t_s

    def board(self, exit: Array) -> None:
        np.subtract.at(self._room, exit, 1)
