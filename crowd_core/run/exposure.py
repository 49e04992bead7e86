"""Whom the hazard reaches: on the scene, at their start, on their way from there, or where the run has left them."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..events.hazard import Hazard
from .roster import Roster
from .settings import EPSILON_S
from .states import AT_THE_START, State
from .study import Study


class Exposure:
    def __init__(self, study: Study, hazard: Hazard, roster: Roster) -> None:
        self._study = study
        self._hazard = hazard
        self._roster = roster
        self._in_turn = np.argsort(study.off_scene_reached_s, kind="stable")
        self._in_turn_s = study.off_scene_reached_s[self._in_turn]
        self._reached_count = 0
        # By person: the last place at which they stood as a guest, and when the hazard comes there.
        self._guest_xy = np.full((2, len(study.crowd)), np.nan)
        self._guest_reached_s = np.zeros(len(study.crowd))

    def walkers_reached(self, t_s: float) -> Array:
        """Their rows."""
        return np.flatnonzero(self._walkers_reached_s(t_s + EPSILON_S) <= t_s + EPSILON_S)

    def reached_at_their_start(self, t_s: float) -> tuple[Array, Array]:
        """The people off the scene whom it has come to since the last call; and when it came."""
        count = int(np.searchsorted(self._in_turn_s, t_s + EPSILON_S, "right"))
        people = self._in_turn[self._reached_count : count]
        self._reached_count = count
        people = people[np.isin(self._roster.state[people], AT_THE_START)]
        # Like walkers, bystanders are on the scene until the review that finds them caught.
        is_standing = self._roster.bystanders.is_standing[people]
        return people, np.where(is_standing, round(t_s, 3), self._study.off_scene_reached_s[people])

    def reached_at_stops(self, t_s: float) -> tuple[Array, Array]:
        people, reached_s = self._guests_reached_s()
        people = people[reached_s <= t_s + EPSILON_S]
        return people, np.full(len(people), round(t_s, 3))

    def next_s(self) -> float:
        """When it next reaches someone at their start or a stop, or infinity."""
        return float(
            np.append(self._in_turn_s[self._reached_count :][:1], self._guests_reached_s()[1]).min(initial=np.inf)
        )

    def next_walker_s(self) -> float:
        """When it next reaches a walker, if they all stay where they are."""
        return float(self._walkers_reached_s(np.inf).min(initial=np.inf))

    def reached_afterwards(self) -> tuple[Array, Array]:
        """Those who stayed or have no way out are still there when it comes, though the run has ended."""
        reached_s = self._study.off_scene_reached_s.copy()
        reached_s[self._roster.walkers.person] = self._walkers_reached_s(np.inf)
        guests, guests_s = self._guests_reached_s()
        reached_s[guests] = guests_s
        remains = np.isin(self._roster.state, [State.STAYING, State.CUT_OFF, State.STRANDED])
        people = np.flatnonzero(remains & np.isfinite(reached_s) & (reached_s <= self._study.settings.limit_s))
        return people, reached_s[people]

    def _guests_reached_s(self) -> tuple[Array, Array]:
        """The bystanders who have left their start, and when it comes to where they stand."""
        bystanders = self._roster.bystanders
        people = bystanders.people[~np.isin(self._roster.state[bystanders.people], AT_THE_START)]
        xy = bystanders.atlas_xy(people)
        if len(moved := np.flatnonzero((xy != self._guest_xy.take(people, 1)).any(axis=0))):
            self._guest_xy[:, people[moved]] = xy[:, moved]
            self._guest_reached_s[people[moved]] = self._hazard.arrival_s(xy[:, moved])
        return people, self._guest_reached_s[people]

    def _walkers_reached_s(self, by_s: float) -> Array:
        walkable, walkers = self._study.site.walkable, self._roster.walkers
        return self._hazard.world_arrival_s(walkers.xy + walkable.origin, walkable.levels[walkers.sheet], by_s)
