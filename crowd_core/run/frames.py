"""Frames: where everyone is at even intervals. A run hands them over as it goes, and keeps none."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, norm
from ..city.walkable import Walkable
from ..errors import InputError
from ..motion.walkers import Walkers
from ..people.groups import GOLDEN_ANGLE
from .bystanders import NOBODY_STANDING, Standing
from .settings import EPSILON_S

POINT_BUDGET = 2_000_000
FRAME_BUDGET = 10_000  # while people stand waiting
MOST_POINTS = 200_000_000
ROUND_INTERVALS_S = (0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600)
STANDING_MPS = 0.1


@dataclass(frozen=True)
class Frame:
    t_s: float
    person: Array  # from 1, as in the outcomes
    xy: Array  # (2, n), in the layers' CRS
    level: Array
    z_m: Array
    speed_mps: Array
    heading_deg: Array  # clockwise from north


Recorder = Callable[[Frame], None]


def choose_frame_interval_s(asked_s: float | None, person_seconds: float, standing_s: float) -> float:
    """The interval asked for, to the millisecond; else the finest round one that stays near the budgets."""
    if asked_s is None:
        least_s = max(person_seconds / POINT_BUDGET, standing_s / FRAME_BUDGET)
        return next((s for s in ROUND_INTERVALS_S if s >= least_s), ROUND_INTERVALS_S[-1])
    if person_seconds / asked_s > MOST_POINTS:
        raise InputError(
            f"Frames {asked_s:g} s apart would come to about {person_seconds / asked_s:,.0f} points; the limit is "
            f"{MOST_POINTS:,}. Raise the frame interval, or leave it empty."
        )
    return round(asked_s, 3)


class FrameSampler:
    def __init__(self, walkable: Walkable, interval_s: float, record: Recorder) -> None:
        self._walkable = walkable
        self._interval_s = interval_s
        self._record = record
        self._number = 0  # of the next frame
        self._standing = NOBODY_STANDING

    def note_standing(self, standing: Standing) -> None:
        self._standing = standing

    def sample(self, bodies: Walkers, start_s: float, end_s: float) -> None:
        """The frames due from the start of a step until just before its end. The bodies are at its start."""
        if not len(bodies) + len(self._standing.person):
            self._number = max(self._number, int(np.ceil(end_s / self._interval_s - 1e-6)))
        while (t_s := self.next_s) < end_s - EPSILON_S:
            self.sample_next(bodies, t_s - start_s)

    @property
    def next_s(self) -> float:
        return round(self._number * self._interval_s, 3)

    def sample_next(self, bodies: Walkers, into_step_s: float = 0.0) -> None:
        self._record(self._frame(bodies, self.next_s, into_step_s))
        self._number += 1

    def _frame(self, bodies: Walkers, t_s: float, into_step_s: float) -> Frame:
        walkable, standing = self._walkable, self._standing
        rows = np.flatnonzero(~bodies.is_out)
        person = np.append(bodies.person[rows], standing.person)
        order, still = np.argsort(person), np.zeros_like(standing.xy)

        def column(of_bodies: Array, of_standing: Array) -> Array:
            return np.concatenate([of_bodies.take(rows, -1), of_standing], axis=-1).take(order, -1)

        xy, sheet = column(bodies.xy, standing.xy), column(bodies.sheet, standing.sheet)
        velocity, heading = column(bodies.velocity, still), column(bodies.heading * ~bodies.is_waiting, still)
        speed_mps = norm(velocity)
        heading_deg = np.degrees(np.arctan2(*np.where(speed_mps > STANDING_MPS, velocity, heading))) % 360
        # Those who wait look all ways, and each keeps to one.
        heading_deg = np.where(heading.any(axis=0), heading_deg, np.degrees(person[order] * GOLDEN_ANGLE) % 360)
        z_m = walkable.relief.at(walkable.atlas_xy(xy, sheet), sheet)
        world_xy = xy + walkable.origin + velocity * into_step_s
        return Frame(t_s, person[order] + 1, world_xy, walkable.levels[sheet], z_m, speed_mps, heading_deg)
