"""Who used each street in the flow model, and the time that they lost there."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, norm
from ..city.walkable import Walkable
from ..features import Features
from ..motion.walkers import Walkers
from ..run.bystanders import Standing
from ..run.result import Result
from .crowding import MOST_FINE_CELLS
from .plots import Plots
from .streets import StreetUse


class FlowStreets:
    """An observer."""

    def __init__(self, walkable: Walkable) -> None:
        self._cells = Plots(walkable, float(np.ceil(np.sqrt(walkable.area.area / MOST_FINE_CELLS))))
        self._use = StreetUse(self._cells)
        self._lost_s = np.zeros(len(self._cells))
        self._t_s = 0.0

    def start(self, outset: Result, step_s: float) -> None:
        self._use.start(len(outset.status))

    def note_corners(self, person: Array, xy: Array, sheet: Array) -> None:
        self._use.note(person, self._cells.under(xy, sheet))

    def watch(self, walkers: Walkers, t_s: float) -> None:
        lost_s = (1 - norm(walkers.velocity) / walkers.free_speed_mps) * (t_s - self._t_s) * ~walkers.is_waiting
        cell = self._cells.under(walkers.xy, walkers.sheet)
        self._use.note(walkers.person, cell)
        used, row = np.unique(cell, return_inverse=True)
        self._lost_s[used] += np.bincount(row, lost_s, len(used))
        self._t_s = t_s

    def note_standing(self, standing: Standing, t_s: float) -> None:
        """They lose no time."""
        self._t_s = t_s

    def finish(self, result: Result) -> None:
        """Nothing is left to do."""

    def features(self) -> Features:
        return self._use.features(self._lost_s, None)
