"""How far a run has come, and whether it is still getting anywhere."""

from __future__ import annotations

import numpy as np

from ..arrays import Array

ADVANCE_M = 2.0  # more than anyone gains by jostling
STALL_S = 180.0
STEP_COST_WALKERS = 700  # a step with nobody in it costs as much as this many walkers add


class Progress:
    def __init__(self, route_m: Array, speed_mps: Array, ready_s: Array) -> None:
        """By person; `route_m` is 0 for those who do not walk."""
        self._least_m = route_m.copy()
        self._total_m = max(route_m.sum(), 1.0)
        self.mean_route_m = self._total_m / max(np.count_nonzero(route_m), 1)
        self._advanced_s = np.full(len(route_m), np.inf)
        self._covered_m = 0.0
        self._walking_s = float((route_m / speed_mps).sum())
        self._longest_s = (ready_s + route_m / speed_mps)[route_m > 0].max(initial=1.0)
        self._last_s = ready_s[route_m > 0].max(initial=0.0)  # those who set off late must get their turn

    def note_event(self, t_s: float) -> None:
        self._last_s = max(self._last_s, t_s)

    def note_longer_routes(self, person: Array, longer_m: Array) -> None:
        self._least_m[person] += longer_m
        self._total_m = max(self._total_m + longer_m.sum(), 1.0)

    def note_positions(self, person: Array, remaining_m: Array, t_s: float) -> None:
        """Progress is getting clearly nearer to an exit than ever before. That is finite, so every run ends."""
        gained_m = self._least_m[person] - remaining_m
        if len(rows := np.flatnonzero(gained_m > ADVANCE_M)):
            self._least_m[person[rows]] = remaining_m[rows]
            self._advanced_s[person[rows]] = t_s
            self._covered_m += gained_m[rows].sum()
            self.note_event(t_s)

    def note_starts(self, person: Array, t_s: float) -> None:
        self._advanced_s[person] = t_s
        self.note_event(t_s)

    def longest_held_up_s(self, person: Array, t_s: float) -> float:
        return float(t_s - self._advanced_s.take(person).min(initial=t_s))

    def note_pause(self, pause_s: float) -> None:
        self._last_s += pause_s

    def has_stalled(self, t_s: float) -> bool:
        return bool(t_s - self._last_s > STALL_S)

    def share_done(self, t_s: float) -> float:
        """Of the work, which is part metres walked and part time."""
        done = self._walking_s * self._covered_m / self._total_m + STEP_COST_WALKERS * min(t_s, self._longest_s)
        return float(done / (self._walking_s + STEP_COST_WALKERS * self._longest_s))
