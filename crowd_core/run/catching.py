"""Those whom the hazard reaches: on the scene, or at their start before they have stepped onto it."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..events.hazard import Hazard
from ..motion.walkers import Walkers
from ..shapes import coordinates
from .result import CAUGHT, STAYED, UNREACHABLE, Result


class Catching:
    def __init__(self, hazard: Hazard, result: Result) -> None:
        self._hazard, self._result, self._walkable = hazard, result, result.routes.walkable
        crowd, exits, walkable = result.crowd, result.routes.exits, self._walkable
        people, self._at_start_s = np.flatnonzero(crowd.is_placed), np.full(len(crowd.is_placed), np.inf)
        sheet = walkable.sheet_of(crowd.xy[:, people]).clip(0, len(walkable.levels) - 1)
        self._at_start_s[people] = hazard.world_arrival_s(
            coordinates(crowd.people.shapes[people]), walkable.levels[sheet]
        )
        self._in_turn = np.argsort(self._at_start_s, kind="stable")
        self._in_turn_s, self._reached = self._at_start_s[self._in_turn], 0

        # Some are safe as soon as they leave their building, but that takes until `arrive_s`.
        late = np.flatnonzero((result.arrive_s > 0) & (self._at_start_s <= result.arrive_s))
        result.arrive_s[late], result.depart_s[late], result.exit[late] = np.nan, np.nan, -1
        self._catch(late, self._at_start_s[late])
        result.unsafe_starts = int(((result.arrive_s >= 0) & np.isfinite(self._at_start_s) & (result.exit < 0)).sum())
        middles = (exits.threshold_start + exits.threshold_end) / 2
        np.minimum.at(result.exit_reached_s, exits.threshold_exit, hazard.arrival_s(middles))

    def off_the_scene(self, t_s: float) -> bool:
        """Whether anybody was caught."""
        first, self._reached = self._reached, int(np.searchsorted(self._in_turn_s, t_s, "right"))
        people = self._in_turn[first : self._reached]
        people = people[np.isnan(self._result.depart_s[people])]
        self._result.first_goal[people] = -1
        self._catch(people, self._at_start_s[people])
        return bool(len(people))

    def on_the_scene(self, walkers: Walkers, t_s: float) -> Walkers:
        """Those who are left."""
        is_caught = self._arrival_s(walkers, t_s) <= t_s
        if not is_caught.any():
            return walkers
        self._catch(walkers.person[is_caught], round(t_s, 3))
        self._result.distance_m[walkers.person[is_caught]] = walkers.walked_m[is_caught]
        return walkers.take(np.flatnonzero(~is_caught))

    def afterwards(self, walkers: Walkers, until_s: float) -> None:
        """Those who stayed or have no way out are still there when the hazard comes, though the run has ended."""
        arrival_s = self._at_start_s.copy()
        arrival_s[walkers.person] = self._arrival_s(walkers, np.inf)
        remains = np.isin(self._result.status, [STAYED, UNREACHABLE])
        people = np.flatnonzero(remains & np.isfinite(arrival_s) & (arrival_s <= until_s))
        self._catch(people, arrival_s[people])

    def _arrival_s(self, walkers: Walkers, by_s: float) -> Array:
        walkable = self._walkable
        return self._hazard.world_arrival_s(walkers.xy + walkable.origin, walkable.levels[walkers.sheet], by_s)

    def _catch(self, people: Array, t_s: Array | float) -> None:
        self._result.status[people], self._result.caught_s[people] = CAUGHT, t_s
