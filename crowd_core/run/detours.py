"""A share of people go round a jam, if that is clearly quicker. They know of every jam, as if from an app."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, along_paths, dot
from ..motion.walkers import Walkers
from ..routes.routes import Routes
from .first_goals import route_lengths_m
from .jams import Jams

INTERVAL_S = 10.0
WATCH_S = 2.0  # people in a jam jostle, so a velocity says little of their progress
THINKING_SHARE = 0.5  # at one time; if all thought at once they would only move the jam
MOST_DETOURS = 5  # for one person, so that every run ends
LEAST_GAIN_S = 10.0


class Detours:
    def __init__(self, routes: Routes, share: float, count: int, rng: np.random.Generator) -> None:
        self._routes, self._rng = routes, rng
        self._left = MOST_DETOURS * (rng.random(count) < share)
        self._due_s = INTERVAL_S if share else np.inf
        self._noted_xy, self._noted_s = np.empty((2, count), np.float32), 0.0

    def reconsider(self, walkers: Walkers, t_s: float) -> tuple[Array, Array]:
        """The rows of those who take another way, and their new goals."""
        if self._noted_s < self._due_s <= t_s:
            self._noted_xy[:], self._noted_s = np.nan, t_s
            self._noted_xy[:, walkers.person] = walkers.xy
        if t_s < max(self._due_s, self._noted_s + WATCH_S):
            return np.empty(0, int), np.empty(0, int)
        self._due_s = self._noted_s + INTERVAL_S
        progress_mps = dot(walkers.xy - self._noted_xy[:, walkers.person], walkers.heading) / (t_s - self._noted_s)
        xy = self._routes.walkable.atlas_xy(walkers.xy, walkers.sheet)
        return self._ways_round(Jams(xy, progress_mps / walkers.free_speed_mps), walkers, xy)

    def _ways_round(self, jams: Jams, walkers: Walkers, xy: Array) -> tuple[Array, Array]:
        routes, delay_m = self._routes, jams.by_edge_m(self._routes.network)
        least_gain_m = LEAST_GAIN_S * walkers.flat_speed_mps

        def lost_m(rows: Array, goal: Array) -> Array:
            beyond_m = along_paths(routes.onward, delay_m[routes.edge], np.add)[goal]
            return np.asarray(jams.delays_m(xy[:, rows], routes.atlas_xy[:, goal]) + beyond_m)

        thinks = (self._left[walkers.person] > 0) & (self._rng.random(len(walkers)) < THINKING_SHARE)
        rows = np.flatnonzero(thinks & ~walkers.is_bound & ~walkers.is_held & ~routes.is_outdated[walkers.goal])
        if not len(rows := rows[lost_m(rows, walkers.goal[rows]) > least_gain_m[rows]]):
            return rows, rows
        goal = routes.ways_round(xy[:, rows], delay_m, jams.delays_m)
        rows, goal = rows[goal >= 0], goal[goal >= 0]
        old_m, new_m = (
            route_lengths_m(routes, to, xy[:, rows]) + lost_m(rows, to) for to in (walkers.goal[rows], goal)
        )
        gains = old_m - new_m > least_gain_m[rows]
        self._left[walkers.person[rows[gains]]] -= 1
        return rows[gains], goal[gains]
