"""A run's events as they happen: ways close, open and turn one-way, exits shut, and the hazard spreads."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..routes.graph import Conditions
from ..routes.obstructions import Obstructions
from .servers import Servers
from .settings import EPSILON_S
from .site import Site

SPREAD_INTERVAL_S = 3.0  # the longest that routes lag behind a spreading hazard


@dataclass(frozen=True)
class Change:
    conditions: Conditions
    exit_opens_s: Array  # 0 for an exit that is open, and infinite for one that never will be
    is_of_closures: bool  # one has begun or ended, or a one-way street has


class Disruptions:
    def __init__(self, site: Site, exits: Servers, review_s: float) -> None:
        self._site = site
        self._exits = exits
        self._review_s = review_s
        self._obstructions = Obstructions(site.graph, site.closures, site.hazard)
        self._is_closed = np.zeros(len(site.closures.shapes), bool)
        self._is_one_way = np.zeros(len(site.one_ways), bool)
        self._exit_opens_s = np.zeros(len(site.exits.names))
        self._spread_due_s = 0.0

    def change_at(self, t_s: float) -> Change | None:
        """What has changed since the last call."""
        closes = self._close(t_s) | self._direct(t_s)
        spreads = self._spread(t_s)
        exit_opens_s = self._exits.opens_s(t_s)
        if not (closes or spreads or (exit_opens_s != self._exit_opens_s).any()):
            return None
        self._exit_opens_s = exit_opens_s
        conditions = self._obstructions.conditions(self._site.by_target(exit_opens_s))
        return Change(conditions, exit_opens_s, closes)

    def _close(self, t_s: float) -> bool:
        # What closes before the next review closes now, so that nobody slips in late.
        is_closed = self._site.closures.closed_within(t_s + EPSILON_S, t_s + self._review_s - EPSILON_S)
        if (is_closed == self._is_closed).all():
            return False
        self._is_closed = is_closed
        self._obstructions.close(is_closed)
        return True

    def _direct(self, t_s: float) -> bool:
        holds = self._site.one_ways.holding_at(t_s + EPSILON_S)
        if (holds == self._is_one_way).all():
            return False
        self._is_one_way = holds
        self._obstructions.direct(self._site.one_ways, holds)
        return True

    def _spread(self, t_s: float) -> bool:
        if t_s + EPSILON_S < self._spread_due_s:
            return False
        self._obstructions.spread(t_s + EPSILON_S)
        hazard = self._site.hazard
        moves_s = np.append(hazard.moves_s if hazard else [], np.inf)
        next_move_s = moves_s[np.searchsorted(moves_s, t_s + EPSILON_S, "right")]
        self._spread_due_s = max(t_s + SPREAD_INTERVAL_S, next_move_s)
        return True
