"""The preferred velocity: along the route, but no faster than the gap ahead allows.

The patents' equations have no such rule, and without it a crowd does not slow down as it gets denser.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, cross, dot, rotated, unit
from ..body import RADIUS_M
from .neighbours import Nearby
from .walkers import Walkers
from .walls import NearestWall

TURNS = np.radians([-20, 20, -40, 40, -80, 80], dtype=np.float32)  # right first: of two equal ways, keep right
COS, SIN = np.cos(TURNS), np.sin(TURNS)
WALL_TIME_S = 0.4


@dataclass(frozen=True)
class Headway:
    time_gap_s: float = 1.1  # 0 switches the rule off
    lane_half_width_m: float = 0.35  # how far to the side of one's line a person ahead still counts

    def preferred_velocities(self, own: Walkers, everyone: Walkers, near: Nearby, wall: NearestWall) -> Array:
        free_mps = np.minimum(own.free_speed_mps, own.pace_mps) * ~own.is_held
        heading = _along_wall(own.heading, free_mps, wall)
        if self.time_gap_s == 0:
            return np.asarray(heading * free_mps)

        ahead_m, aside_m = dot(near.offset, heading), cross(heading, near.offset)
        allowed_mps = np.maximum(near.distance_m - 2 * RADIUS_M, 0) / self.time_gap_s
        # What each neighbour takes off one's speed if they are in one's lane. Products are faster than np.where.
        loss_mps = np.maximum(free_mps - allowed_mps, 0)
        loss_mps *= near.is_seen & ~_gives_way(heading, ahead_m, near.offset, near.of(everyone.heading))
        in_lane_from_m = np.sqrt(np.maximum(near.distance_m**2 - self.lane_half_width_m**2, 0))
        speed_mps = free_mps - (loss_mps * (ahead_m > in_lane_from_m)).max(axis=0)
        velocity = heading * speed_mps

        # Only those whom the straight way costs more than the least turn would need to look aside.
        rows = np.flatnonzero(speed_mps < COS[0] * free_mps)
        ahead_m, aside_m, loss_mps, in_lane_from_m, heading = (
            values.take(rows, -1) for values in (ahead_m, aside_m, loss_mps, in_lane_from_m, heading)
        )
        turned = rotated(heading[:, None], COS[:, None], SIN[:, None])
        turned_mps = (loss_mps * (COS[:, None, None] * ahead_m + SIN[:, None, None] * aside_m > in_lane_from_m)).max(
            axis=1
        )
        turned_mps = np.minimum(free_mps[rows] - turned_mps, _wall_speed_mps(turned, wall.take(rows)))
        best, each = (turned_mps * COS[:, None]).argmax(axis=0), np.arange(len(rows))
        best_mps = turned_mps[best, each]
        turns = np.flatnonzero(best_mps * COS[best] > speed_mps[rows])
        velocity[:, rows[turns]] = turned[:, best[turns], turns] * best_mps[turns]
        return np.asarray(velocity)


def _along_wall(heading: Array, speed_mps: Array, wall: NearestWall) -> Array:
    """The heading, bent so as not to run into the nearest wall."""
    excess = -dot(heading, wall.normal) - np.maximum(wall.gap_m, 0) / (WALL_TIME_S * speed_mps + 1e-6)
    return unit(heading + np.maximum(excess, 0) * wall.normal)


def _wall_speed_mps(directions: Array, wall: NearestWall) -> Array:
    return np.asarray(np.maximum(wall.gap_m, 0.001) / (WALL_TIME_S * np.maximum(-dot(directions, wall.normal), 1e-6)))


def _gives_way(heading: Array, ahead_m: Array, offset: Array, their_heading: Array) -> Array:
    """Of two whose ways converge, the one further back gives way. Otherwise each would wait for the other."""
    return np.asarray(-dot(offset, their_heading) > ahead_m)
