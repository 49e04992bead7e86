"""Routes keep off slow ground, but a crowd spreads into it. Nobody then walks the length of a row of parked cars."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, left_of, unit, where_true
from ..city.walkable import Walkable
from .walkers import Walkers

SLOW_PACE = 0.5
AHEAD_M = 3.0  # whoever is still on slow ground there is not just crossing it
ASIDE_M = (0.6, -0.6, 1.3, -1.3, 2.4, -2.4)  # to the left, and nearest first
QUICKER = 1.5


def step_off_slow_ground(walkers: Walkers, pace: Array, is_free: Array, walkable: Walkable) -> None:
    """Turn the heading of those who have quicker ground beside them. `is_free` marks who may leave their line."""
    rows = where_true((pace < SLOW_PACE) & is_free)
    if not len(rows):
        return
    xy, heading = walkable.atlas_xy(walkers.xy[:, rows], walkers.sheet[rows]), walkers.heading[:, rows]
    is_along = walkable.cover.pace(xy + AHEAD_M * heading) < SLOW_PACE
    aside_m = np.array(ASIDE_M)[:, None]
    beside = (xy[:, None] + aside_m * left_of(heading)[:, None]).reshape(2, -1)
    beside_pace = (walkable.cover.pace(beside) * walkable.in_room(beside)).reshape(len(aside_m), -1)
    is_quicker = beside_pace > QUICKER * pace[rows]
    turn = np.sign(aside_m[is_quicker.argmax(axis=0), 0]) * (is_along & is_quicker.any(axis=0))
    walkers.heading[:, rows] = unit(heading + turn * left_of(heading))
