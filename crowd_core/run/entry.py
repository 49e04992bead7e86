"""People stepping onto the scene: when their time has come, and their place is free."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..body import LEAST_SPACING_M
from ..motion.walkers import Walkers
from ..people.crowd import Crowd
from ..people.placement import has_room
from ..routes.steering import Steering

ENTRY_SPACING_M = LEAST_SPACING_M + 0.03
TOP_SPEED_RATIO = 1.2  # v_max over the preferred speed


class Entry:
    def __init__(self, crowd: Crowd, people: Array, first_goal: Array, steering: Steering) -> None:
        """`people` are the rows of the crowd who will walk; `first_goal` is by row of the crowd."""
        self._crowd, self._first_goal, self._steering = crowd, first_goal, steering
        self._walkable = steering.paths.walkable
        self._later = people[np.argsort(crowd.ready_s[people], kind="stable")]
        self._later_s = crowd.ready_s[self._later]
        self._ready = people[:0]
        self.last_s = float(self._later_s.max(initial=0))

    @property
    def next_s(self) -> float:
        """When somebody next wants to enter."""
        return 0.0 if len(self._ready) else float(self._later_s[0]) if len(self._later) else np.inf

    def nobody(self) -> Walkers:
        return self._walkers(self._ready[:0])

    def admit(self, walkers: Walkers, t_s: float) -> Walkers:
        """The newcomers."""
        due = np.searchsorted(self._later_s, t_s + 1e-6)
        self._ready = np.append(self._ready, self._later[:due])
        self._later, self._later_s = self._later[due:], self._later_s[due:]
        present = self._walkable.atlas_xy(walkers.xy, walkers.sheet)
        enters = has_room(self._crowd.xy[:, self._ready], present, ENTRY_SPACING_M)
        people, self._ready = self._ready[enters], self._ready[~enters]
        return self._walkers(people)

    def _walkers(self, people: Array) -> Walkers:
        atlas_xy, goal = self._crowd.xy[:, people], self._first_goal[people]
        xy = np.ascontiguousarray(self._walkable.local_xy(atlas_xy), np.float32)
        speed_mps = self._crowd.speed_mps[people].astype(np.float32)
        return Walkers(
            xy=xy,
            sheet=self._walkable.sheet_of(atlas_xy),
            goal=goal,
            heading=self._steering.first_heading(xy, goal),
            is_direct=np.zeros(len(people), bool),
            pace_mps=np.full_like(speed_mps, np.inf),
            person=people,
            velocity=np.zeros_like(xy),
            free_speed_mps=speed_mps,
            top_speed_mps=speed_mps * np.float32(TOP_SPEED_RATIO),
            walked_m=np.zeros_like(speed_mps),
            is_out=np.zeros(len(people), bool),
            is_held=np.zeros(len(people), bool),
        )
