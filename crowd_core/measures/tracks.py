"""The line that each person walked. A point is kept where they leave the straight, so standing costs no memory."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, as_complex
from ..errors import InputError
from ..features import Features
from ..motion.walkers import Walkers
from ..run.bystanders import Standing
from ..run.result import Result

ASIDE_M = 0.1  # under the least distance to a wall, so that no line cuts a corner
SHORTEST_LEG_M = 0.25
LEAST_MOVE_M, LEAST_TURN = 0.02, 0.005  # in the flow model; the second in radians
MOST_KM = 50_000
LOOSE_PARTS = 1_000
FIELDS = ("person", "status", "exit", "depart_s", "arrive_s", "distance_m")


class Tracks:
    """An observer."""

    def start(self, outset: Result, step_s: float) -> None:
        in_time_m = outset.crowd.speed_mps * outset.settings.limit_s
        if (total_km := np.minimum(outset.routes.route_m, in_time_m).sum() / 1000) > MOST_KM:
            raise InputError(
                f"The tracks would be {total_km:,.0f} km long; the limit is {MOST_KM:,} km. "
                "Leave that output out: the streets and the density show where people went."
            )
        self._start = as_complex(outset.walkable.local_xy(outset.crowd.xy))
        self._corner, self._last = self._start.copy(), self._start.copy()
        self._unturn = np.zeros_like(self._start)  # turns the present leg onto the x axis; 0 until it has a direction
        self._parts: list[tuple[Array, Array]] = []
        self._joined = 0
        self._has_bodies = outset.settings.has_bodies

    def watch(self, walkers: Walkers, t_s: float) -> None:
        if not self._has_bodies:
            self.note_corners(walkers.person, walkers.xy, walkers.sheet)
            return
        person, here = walkers.person, as_complex(walkers.xy)
        if walkers.is_out.any():
            person, here = person[~walkers.is_out], here[~walkers.is_out]
        before, unturn = self._last.take(person), self._unturn.take(person)
        self._last[person] = here
        leg = here - self._corner.take(person)
        strays = (np.abs((leg * unturn).imag) > ASIDE_M) | (((here - before) * unturn).real <= 0)
        rows = np.flatnonzero(strays & (leg.real**2 + leg.imag**2 > SHORTEST_LEG_M**2))
        person, leg, before, turns = person[rows], leg[rows], before[rows], unturn[rows] != 0
        self._unturn[person] = np.where(turns, 0, leg.conj() / np.abs(leg))
        self._corner[person[turns]] = before[turns]
        self._keep(person[turns], before[turns])

    def note_corners(self, person: Array, xy: Array, sheet: Array) -> None:
        """In the flow model people walk dead straight from one place to the next, so every turn is kept."""
        before, here = self._last.take(person), as_complex(xy)
        rows = np.flatnonzero(np.abs(here - before) > LEAST_MOVE_M)
        person, before, move = person[rows], before[rows], (here - before)[rows]
        unturn = self._unturn.take(person)
        turns = (np.abs(np.angle(move * unturn)) > LEAST_TURN) & (unturn != 0)
        self._last[person], self._unturn[person] = here[rows], move.conj() / np.abs(move)
        self._keep(person[turns], before[turns])

    def _keep(self, person: Array, corner: Array) -> None:
        self._parts.append((person.astype(np.int32), corner))
        if len(self._parts) > self._joined + LOOSE_PARTS:
            self._parts[self._joined :] = [_joined(self._parts[self._joined :])]
            self._joined += 1

    def note_standing(self, standing: Standing, t_s: float) -> None:
        """They leave no line."""

    def finish(self, result: Result) -> None:
        self._result = result
        self._walked = walked = np.flatnonzero(self._last != self._start)
        self._parts = [(walked, self._start[walked]), *self._parts, (walked, self._last[walked])]

    def features(self) -> Features:
        """A line for each person who moved."""
        person, place = _joined(self._parts)
        order = np.argsort(person, kind="stable")
        order = order[np.isin(person[order], self._walked)]
        xy = np.array([place.real[order], place.imag[order]]) + self._result.walkable.origin
        line = np.searchsorted(self._walked, person[order])
        lines = shapely.linestrings(xy.T, indices=line) if len(line) else []
        outcomes = self._result.outcomes()
        return Features.of(lines, "tracks", **{key: outcomes.column(key)[self._walked] for key in FIELDS})


def _joined(parts: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    person, place = zip(*parts)
    return np.concatenate(person), np.concatenate(place)
