"""People at the back of a queue for one exit change to another nearby, if that is clearly quicker."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, ragged_range
from ..motion.walkers import Walkers
from ..routes.routes import Routes
from .first_goals import route_lengths_m

INTERVAL_S = 3.0
IN_VIEW_M = 40.0  # of walking: how far off an exit and its queue are judged
LEAST_GAIN_S = 10.0
THINKING_SHARE = 0.1  # at one time; if all thought at once they would swing from exit to exit


class ExitChoice:
    def __init__(self, routes: Routes, flow_per_m_s: float, loyalty: float, rng: np.random.Generator) -> None:
        self._routes, self._loyalty, self._rng = routes, loyalty, rng
        lines = routes.exits.lines
        self._flow_per_s = routes.exits.flow_per_s(flow_per_m_s)
        own, other = shapely.STRtree(lines).query(lines, predicate="dwithin", distance=IN_VIEW_M)
        self._pairs = np.stack([own, other])[:, own != other]
        self._due_s = INTERVAL_S

    def reconsider(self, walkers: Walkers, t_s: float) -> tuple[Array, Array]:
        """The rows of those who change, and their new goals."""
        routes, rows = self._routes, np.empty(0, int)
        if t_s < self._due_s or not self._pairs.size:
            return rows, rows
        self._due_s = t_s + INTERVAL_S
        rows = np.flatnonzero((routes.remaining_m[walkers.goal] < IN_VIEW_M) & ~routes.is_outdated[walkers.goal])
        xy, goal = routes.walkable.atlas_xy(walkers.xy[:, rows], walkers.sheet[rows]), walkers.goal[rows]
        exit, route_m, speed_mps = routes.exit[goal], route_lengths_m(routes, goal, xy), walkers.free_speed_mps[rows]
        queue = np.bincount(exit, minlength=len(self._flow_per_s))
        ahead = np.empty(len(rows))
        ahead[np.lexsort((route_m, exit))] = ragged_range(queue)[1]
        best_s = (ahead / self._flow_per_s[exit] - LEAST_GAIN_S) / self._loyalty
        thinks = (best_s > route_m / speed_mps / 2) & ~walkers.is_bound[rows]
        thinks &= self._rng.random(len(rows)) < THINKING_SHARE

        new_goal = np.full(len(rows), -1)
        for other in np.unique(self._pairs[1, np.isin(self._pairs[0], exit[thinks])]):
            # Whoever changes joins the back of the other queue.
            wait_s = queue[other] / self._flow_per_s[other]
            some = np.flatnonzero(thinks & (best_s > wait_s) & np.isin(exit, self._pairs[0, self._pairs[1] == other]))
            if not len(some):
                continue
            tree = routes.trees_to([(int(other),)], 2 * IN_VIEW_M)
            vertex = routes.best_vertex(xy[:, some], np.repeat(tree, len(some)))
            some, vertex = some[vertex >= 0], vertex[vertex >= 0]
            other_m = route_lengths_m(routes, vertex, xy[:, some])
            joined_s = wait_s + np.argsort(np.argsort(-best_s[some])) / self._flow_per_s[other]
            time_s = np.maximum(other_m / speed_mps[some], joined_s)
            gains = (time_s < best_s[some]) & (other_m < IN_VIEW_M)
            new_goal[some[gains]], best_s[some[gains]] = vertex[gains], time_s[gains]
        return rows[new_goal >= 0], new_goal[new_goal >= 0]
