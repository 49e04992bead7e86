"""The preferred velocity: along the route, but no faster than the gap ahead allows.

The patents' equations have no such rule, and without it a crowd does not slow down as it gets denser.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, clamped, cross, dot, gathered, left_of, rotated, unit, where_true
from ..constants import Constants, constant
from ..routes.graph import STANDARD_SPEED_MPS
from .model import Situation
from .walkers import Walkers
from .walls import NearestWall

TURNS = np.radians([[-20], [20], [-40], [40], [-80], [80]], dtype=np.float32)  # right first, so that it wins a tie
COS, SIN = np.cos(TURNS), np.sin(TURNS)
FAR_WALL_M = 10.0
CALIBRATED = "Calibrated by us."
HASTE_POWER = 1.5  # faster walkers need so much more room that a crowd brings them down to everyone's speed
CAUTION = 0.2  # towards someone close ahead who is slower than the gap would allow
STANDING_LANE_SHARE = 0.6  # of the standing gap, kept to either side
BRUSHING_VEER = 0.2
LEAST_LEAD_M = 0.01
HALTED_MPS = 0.023  # and at twice this, one is walking
HALTING_S = 0.45
LEAST_GAIN_MPS = 0.03  # for a step aside; without it a queue would shuffle itself tight
PRESSING_SHARE = 0.25  # of the free speed, which a pressing crowd wants even with no gap
SQUEEZE_M = 0.06  # someone who is squeezed so far presses no more
PRESSING_FOLLOWING = 0.31  # the share of `following` that is left then
HEMMED_IN_RANGE = 0.9  # persons/m² above the density that one accepts
HEMMED_IN_MPS = 0.12  # and at twice this, one is getting on
ACCEPTED_RISE = 1.25  # over the density in which one starts
THIN_DENSITY = 2.0


@dataclass(frozen=True)
class Headway(Constants):
    """At a gap g, the share of the free speed is (1 + c)·g / (L + c·g), up to 1. docs/method.md has the rest."""

    urgency: float = constant(
        0.0, "URGENCY", "Urgency", "", (0, 1),
        "From 0 (calm: people keep their distance in a queue) to 1 (they press forward, as at a concert's gate).",
    )  # fmt: skip
    free_gap_m: float = constant(
        2.5, "HEADWAY_GAP", "Headway: gap for full speed, L", "m", (0.2, 10),
        f"Between bodies. Longer lowers every flow. {CALIBRATED}",
    )  # fmt: skip
    curvature: float = constant(
        1.55, "HEADWAY_CURVATURE", "Headway: curvature, c", "", (0, 20),
        f"At 0, speed is in proportion to the gap. Higher packs a jam tighter and raises door flows. {CALIBRATED}",
    )  # fmt: skip
    following: float = constant(
        0.75, "FOLLOWING", "Headway: following", "", (0, 0.9),
        f"How far one matches the speed of someone ahead who is pulling away. It raises door flows. {CALIBRATED}",
    )  # fmt: skip
    standing_gap_m: float = constant(
        0.45, "STANDING_GAP", "Headway: standing gap", "m", (0, 2),
        f"Kept from someone who has halted, by a calm crowd. {CALIBRATED}",
    )  # fmt: skip
    calm_density: float = constant(
        2.65, "CALM_DENSITY", "Headway: density of a calm queue", "persons/m²", (1, 20),
        f"Calm people keep the standing gap from someone who is creeping along in a denser crowd. {CALIBRATED}",
    )  # fmt: skip
    lane_near_m: float = constant(
        0.305, "LANE_NEAR", "Headway: half width of one's lane, close up", "m", (0.1, 1),
        f"How far to the side a person just ahead still counts. Flows are very sensitive to it. {CALIBRATED}",
    )  # fmt: skip
    lane_far_m: float = constant(
        0.5, "LANE_FAR", "Headway: half width of one's lane, further on", "m", (0.1, 2), CALIBRATED
    )
    lane_flare: float = constant(
        0.49, "LANE_FLARE", "Headway: widening of the lane", "", (0, 5), f"For each metre of gap. {CALIBRATED}"
    )
    wall_time_s: float = constant(
        0.4, "WALL_TIME", "Headway: time gap to a wall", "s", (0.1, 5),
        f"Nobody chooses a velocity that reaches a wall sooner. {CALIBRATED}",
    )  # fmt: skip
    overtaking_room_m: float = constant(
        0.5, "OVERTAKING_ROOM", "Headway: room needed to overtake", "m", (0, 2),
        "Between a body and the walls on its two sides together. With less, people keep in file. Our choice.",
    )  # fmt: skip

    def review(self, walkers: Walkers, aimed: Array, review_s: float) -> None:
        """Update `halted`, from the velocities that people aim at. It comes slowly, and goes at once."""
        is_slow = clamped(2 - dot(aimed, walkers.heading) / HALTED_MPS, 0, 1)
        walkers.halted += -math.expm1(-review_s / HALTING_S) * (is_slow - walkers.halted)
        np.minimum(walkers.halted, is_slow, out=walkers.halted)
        walkers.halted[walkers.is_held] = 1

    def feel_density(self, walkers: Walkers, density: Array) -> None:
        """Update `hemmed_in`. Those who start in a dense crowd put up with it, until it has thinned out."""
        accepted = walkers.accepted_density
        rows = where_true(accepted == 0)
        accepted[rows] = np.maximum(ACCEPTED_RISE * density[rows], self.calm_density)
        accepted[density < THIN_DENSITY] = self.calm_density
        is_slow = clamped(2 - dot(walkers.velocity, walkers.heading) / HEMMED_IN_MPS, 0, 1)
        walkers.hemmed_in[:] = clamped((density - accepted) / HEMMED_IN_RANGE, 0, 1) * is_slow * (1 - self.urgency)

    def preferred_velocities(self, now: Situation) -> Array:
        own, near = now.own, now.near
        free_mps = np.minimum(own.free_speed_mps, own.pace_mps)
        their_heading = near.of(now.everyone.heading)
        heading = self._along_wall(unit(own.heading + own.veer * left_of(own.heading)), free_mps, now.wall)

        # The share of one's speed that each neighbour takes off, if they are in one's lane.
        gap_m = np.maximum(near.distance_m - now.touch_m, 0)
        ahead_m, aside_m = dot(near.offset, heading), cross(heading, near.offset)
        their_lead_m = dot(near.offset, their_heading) + ahead_m
        # One queues behind people, but brushes past in order to keep right. With no lead, each would wait for ever.
        halted = near.of(now.everyone.halted) * np.maximum(1 - np.abs(own.veer) / BRUSHING_VEER, 0)
        np.maximum(halted, near.of(now.everyone.hemmed_in), out=halted)
        halted *= their_lead_m > LEAST_LEAD_M
        standing_m = halted * (self.standing_gap_m * (1 - self.urgency))
        loss = self._losses(own, np.maximum(gap_m - standing_m, 0), dot(near.of(now.everyone.velocity), heading))
        if self.urgency:
            can_press = clamped((near.distance_m.min(axis=0) - now.touch_m) / SQUEEZE_M + 1, 0, 1)
            loss *= 1 - self.urgency**2 * PRESSING_SHARE * can_press * (1 - halted)
        # Of two whose ways converge, the one further back gives way. Otherwise each would wait for the other.
        loss *= their_lead_m >= 0
        lane_m = np.minimum(self.lane_near_m + self.lane_flare * gap_m, self.lane_far_m)
        lane_m += STANDING_LANE_SHARE * standing_m
        in_lane_from_m = np.sqrt(np.maximum(near.distance_m**2 - lane_m**2, 0))
        speed_mps = free_mps * (1 - (loss * (ahead_m > in_lane_from_m)).max(axis=0))  # faster than np.where
        velocity = heading * speed_mps

        # Only those whom the straight way costs more than the least turn would need to look aside.
        has_room = now.side_walls.gap_m.sum(axis=0) >= self.overtaking_room_m
        if len(rows := where_true((speed_mps < COS[0] * free_mps) & has_room)):
            ahead_m, aside_m, loss, in_lane_from_m, heading = (
                gathered(values, rows) for values in (ahead_m, aside_m, loss, in_lane_from_m, heading)
            )
            turned = rotated(heading[:, None], COS, SIN)
            turned_loss = (loss * (COS[:, None] * ahead_m + SIN[:, None] * aside_m > in_lane_from_m)).max(axis=1)
            turned_mps, walled = free_mps[rows] * (1 - turned_loss), where_true(now.wall.gap_m[rows] < FAR_WALL_M)
            to_wall_mps = self._to_wall_mps(gathered(turned, walled), now.side_walls.take(rows[walled]))
            turned_mps[:, walled] = np.minimum(gathered(turned_mps, walled), to_wall_mps)
            best = (turned_mps * COS).argmax(axis=0)
            best_mps = turned_mps[best, np.arange(len(rows))]
            turns = where_true(best_mps * COS[best, 0] > speed_mps[rows] + LEAST_GAIN_MPS)
            velocity[:, rows[turns]] = turned[:, best[turns], turns] * best_mps[turns]
        return np.asarray(velocity)

    def _losses(self, own: Walkers, gap_m: Array, their_mps: Array) -> Array:
        """By neighbour, from the gap to them and their speed along one's own way."""
        free_gap_m = self.free_gap_m * np.maximum(own.free_speed_mps / STANDARD_SPEED_MPS, 1) ** HASTE_POWER
        loss = np.maximum(free_gap_m - gap_m, 0) / (free_gap_m + self.curvature * gap_m)
        slower = 1 - their_mps / own.free_speed_mps - loss
        following = self.following * (1 - self.urgency * (1 - PRESSING_FOLLOWING))
        loss += following * np.minimum(slower, 0) + CAUTION * loss * np.maximum(slower, 0)
        return clamped(loss, 0, 1)

    def _along_wall(self, heading: Array, speed_mps: Array, wall: NearestWall) -> Array:
        """The heading, bent so as not to run into the nearest wall."""
        excess = -dot(heading, wall.normal) - np.maximum(wall.gap_m, 0) / (self.wall_time_s * speed_mps + 1e-6)
        return unit(heading + np.maximum(excess, 0) * wall.normal)

    def _to_wall_mps(self, turned: Array, side_walls: NearestWall) -> Array:
        """The speed that the wall on its side allows in each turned direction."""
        approach = np.maximum(-dot(turned.reshape(2, len(TURNS) // 2, 2, turned.shape[-1]), side_walls.normal), 1e-6)
        return np.reshape(np.maximum(side_walls.gap_m, 0.001) / (self.wall_time_s * approach), turned.shape[1:])
