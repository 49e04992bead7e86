"""People leaving. An exit passes no more than a door of its width would.

Those who are out hold nobody up, so without that limit a door drawn in a wall would have no capacity at all.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array, norm, ragged_range, run_starts
from ..body import RADIUS_M
from ..motion.segment_grid import SegmentGrid
from ..motion.walkers import Walkers
from ..routes.routes import Routes

LONGEST_MOVE_M = 0.3
REACH_M = LONGEST_MOVE_M / 2  # so that nobody steps over a threshold unseen


class Gates:
    def __init__(self, routes: Routes, flow_per_m_s: float, review_move_m: float) -> None:
        self._routes, exits, self._reach_m = routes, routes.exits, REACH_M + review_move_m
        self._grid = SegmentGrid(routes.walkable, exits.threshold_start, exits.threshold_end, self._reach_m)
        self._flow_per_s = flow_per_m_s * exits.width_m
        self._abreast = np.maximum(exits.width_m / (2 * RADIUS_M), 1)
        self._places = self._abreast.copy()  # how many may pass right now
        self._t_s = 0.0

    def review(self, walkers: Walkers) -> None:
        near, routes = self._grid.near(walkers.xy, walkers.sheet, self._reach_m), self._routes
        is_own = routes.exits.threshold_exit[near.segment] == routes.exit[walkers.goal[near.walker]]
        self._near = near.take(np.flatnonzero(is_own | ~walkers.is_bound[near.walker]))

    def let_out(self, walkers: Walkers, t_s: float) -> tuple[Array, Array]:
        """The rows of those who leave now, and their exits. The others at a threshold are held."""
        near = self._near
        pairs = np.flatnonzero((norm(near.offsets(walkers.xy)) <= REACH_M) & ~walkers.is_out[near.walker])
        pairs = pairs[run_starts(near.walker[pairs])]
        exit_of = self._routes.exits.threshold_exit[near.segment[pairs]]
        order = np.lexsort((~walkers.is_held[near.walker[pairs]], exit_of))
        rows, exit_of = near.walker[pairs][order], exit_of[order]

        places = self._places + self._flow_per_s * (t_s - self._t_s)
        passes = ragged_range(np.bincount(exit_of, minlength=len(places)))[1] + 1 <= places[exit_of]
        self._places = np.minimum(places - np.bincount(exit_of[passes], minlength=len(places)), self._abreast)
        self._t_s = t_s
        walkers.is_held[:] = False
        walkers.is_held[rows[~passes]] = True
        walkers.is_out[rows[passes]] = True
        return rows[passes], exit_of[passes]
