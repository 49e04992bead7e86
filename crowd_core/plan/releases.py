"""When each sector is released. One is held where it would only stand in a queue, if that costs nobody time."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array, rows_by_key
from ..people.crowd import Crowd
from .orders import OWN, Orders
from .outlook import Outlook, Reckoner
from .search import Layout

ROUND_S = 30.0  # stewards need a time that they can keep
LEAST_HOLD_S = 60.0
HELD_SHARE = 0.7  # of the longest hold that costs nothing, so that a queue never runs dry
FREE_SHARE = 0.03  # of the mean time: the outlook is no more exact, so the flow model has the last word
WORTH_A_SECTOR = 0.02  # of everyone's time, spent waiting in place and not in a queue
ELBOW_M, IN_THE_WAY = 2.5, 6  # so many who stand within this distance of a path are in the way
HINDERED_SHARE = 0.03


class Releases:
    """Arrays are by block."""

    def __init__(self, crowd: Crowd, orders: Orders, reckoner: Reckoner, layout: Layout) -> None:
        self._crowd = crowd
        self._orders = orders
        self._blocks = orders.blocks
        self._reckoner = reckoner
        self._layout = layout
        self.sector = layout.sector
        self.release_s = np.zeros(len(self.sector))
        self._all = np.arange(len(self.sector))

    def hold(self, most: int) -> None:
        """Whole sectors, the last to be out first. Then the backs of sectors, while there may be more of them."""
        now, size = self._layout.outlook, self._blocks.size
        members = self._layout.members().values()
        for rows in sorted(members, key=lambda rows: -now.time_s[rows].mean()):
            self._try(rows, LEAST_HOLD_S)
        for rows in sorted(members, key=lambda rows: -(size[rows] @ now.wait_s[rows])):
            if self.sector.max() + 1 >= most or self.release_s[rows].any() or not len(back := self._back_of(rows)):
                continue
            if self._try(back, max(LEAST_HOLD_S, WORTH_A_SECTOR * (size @ now.time_s) / size[back].sum())):
                self.sector = np.where(np.isin(self._all, back), self.sector.max() + 1, self.sector)

    def _back_of(self, rows: Array) -> Array:
        """The half that has farthest to go, if both halves are connected."""
        walk_s = self._orders.walks.rank_s[self._layout.choice[rows[0]], rows]
        line = rows[np.argsort(-walk_s)]
        back = line[np.cumsum(self._blocks.size[line]) <= self._blocks.size[rows].sum() / 2]
        is_back = np.isin(self._all, back)
        if len(back):
            piece = self._blocks.pieces(np.where(is_back, -2, self.sector))
            is_back = piece == np.bincount(piece[back], self._blocks.size[back]).argmax()
        is_connected = self._blocks.pieces(np.where(is_back, -2, self.sector)).max() == self.sector.max() + 1
        return np.flatnonzero(is_back & is_connected)

    def _try(self, rows: Array, least_s: float) -> bool:
        is_theirs = np.isin(self._blocks.of_people, rows)
        # Nobody is held whom the hazard can reach, however late.
        if np.isfinite(self._orders.walks.before_hazard_s[self._layout.choice[rows[0]], is_theirs]).any():
            return False
        start_s = self._crowd.ready_s[self._blocks.people[is_theirs]].min()
        now, hold_s = self._with(rows, 0), 0.0
        narrows = self._orders.passages_of(self._layout.choice[rows[0]], rows).passage // 2
        queue = narrows[now.clear_s[narrows].argmax()]
        for step_s in (now.clear_s[queue] - start_s).clip(0) / 2.0 ** np.arange(1, 7):
            then = self._with(rows, start_s + hold_s + step_s)
            # Their longest queue must not run dry before they come, or it would end later.
            is_kept_full = abs(then.clear_s[queue] - now.clear_s[queue]) <= FREE_SHARE * now.mean_s
            hold_s += step_s * (is_kept_full and then.cost_s <= now.cost_s + FREE_SHARE * now.mean_s)
        release_s = (start_s + HELD_SHARE * hold_s) // ROUND_S * ROUND_S
        if release_s < start_s + least_s or self._is_in_the_way(rows, is_theirs, release_s):
            return False
        self.release_s[rows] = release_s
        return True

    def _with(self, rows: Array, release_s: float) -> Outlook:
        return self._reckoner(self._layout.choice, np.where(np.isin(self._all, rows), release_s, self.release_s))

    def _is_in_the_way(self, rows: Array, is_theirs: Array, release_s: float) -> bool:
        """Those who wait outdoors are bodies, and routes take no account of them."""
        orders, blocks, graph = self._orders, self._blocks, self._orders.ways.graph
        people = blocks.people[is_theirs]
        standing = cKDTree(self._crowd.xy[:, people[self._crowd.is_outdoors[people]]].T)
        earlier = np.flatnonzero((self.release_s < release_s) & ~np.isin(self._all, rows))
        hindered = 0
        for order, some in rows_by_key(self._layout.choice[earlier]).items():
            some = earlier[some]
            paths = orders.own_paths if orders.known[order] == OWN else orders.paths(orders.known[order], blocks.vertex)
            is_passer = np.isin(paths.walker, some)
            vertex, step = np.unique(graph.edges[1, paths.edge[is_passer]], return_inverse=True)
            is_crowded = standing.query_ball_point(graph.xy[:, vertex].T, ELBOW_M, return_length=True) >= IN_THE_WAY
            hindered += blocks.size[np.unique(paths.walker[is_passer][is_crowded[step]])].sum()
        return bool(hindered > HINDERED_SHARE * len(people))
