"""Stops in the flow model. The rules are the crowd's; only the walk up to a stop, and to a place there, differs."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array
from .states import State
from .stopping import Stopping


class FlowStopping(Stopping):
    _at_threshold: Array = np.empty(0, int)

    def note_arrivals(self, people: Array) -> None:
        """These people have come to the end of their route to a stop, or queue for it."""
        self._at_threshold = people

    def _comers(self, at_gates: Array) -> tuple[Array, Array, Array, Array]:
        walkers = self._roster.walkers
        stop = self._wayfinding.waypoints.destination[walkers.goal] - len(self._site.exits.names)
        rows = np.flatnonzero((stop >= 0) & (self._roster.state[walkers.person] == State.WALKING))
        stop, xy = stop[rows], self._site.walkable.atlas_xy(walkers.xy[:, rows], walkers.sheet[rows])
        is_there = np.isin(walkers.person[rows], self._at_threshold)
        inside = np.flatnonzero(self._is_area[stop] & ~is_there & ~np.isin(walkers.person[rows], at_gates))
        is_there[inside] = shapely.intersects_xy(self._stops.shapes[stop[inside]], *xy[:, inside])
        return rows[is_there], stop[is_there], xy[:, is_there], is_there[is_there]
