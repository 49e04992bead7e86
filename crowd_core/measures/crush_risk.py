"""The figures by which layouts can be ranked: queues and waits, which tell calm crowds apart, and crush densities."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..features import Features
from ..people.groups import highest_in_group
from ..run.result import INSIDE, UNREACHABLE, Result
from .bottlenecks import bottlenecks, place_names
from .criteria import CRUSH_DENSITIES
from .crowding import Crowding
from .flow_jams import flow_jams

LEAST_HOLD_S = 1.0  # everyone waits a moment for the next review


@dataclass(frozen=True)
class Excess:
    """What lay above a density."""

    density: float  # persons/m²
    area_m2: float  # at any time
    longest_s: float  # at any one place
    person_s: float  # summed over everyone


@dataclass(frozen=True)
class CrushRisk:
    """The flow model computes no density: its peak is NaN, and so are the figures of its excesses."""

    peak_density: float  # persons/m²
    densest: Features  # that place; none if nobody was on the scene
    excesses: tuple[Excess, ...]  # one for each of CRUSH_DENSITIES
    jams: Features
    wait_s: Array  # by person: on the scene, and before they could step onto it
    held_s: Array  # the latter alone

    @property
    def has_density(self) -> bool:
        return not np.isnan(self.peak_density)

    @property
    def longest_wait_s(self) -> float:
        return round(float(self.wait_s.max()), 1)

    @property
    def largest_queue(self) -> int:
        return int(self.jams.column("queue").max(initial=0))


def crush_risk(crowding: Crowding | None, result: Result) -> CrushRisk:
    """A run of the flow model needs no `crowding`."""
    if result.queues:
        unknown = tuple(Excess(density, np.nan, np.nan, np.nan) for density in CRUSH_DENSITIES)
        jams = flow_jams(result.queues, result.exits)
        return CrushRisk(np.nan, Features.of([]), unknown, jams, *_waits_s(result, result.queues.wait_s))
    if crowding is None:
        raise InputError("Queues and densities are measured during a run. Give it a 'Crowding' as an observer.")
    cells, densest = crowding.cells, crowding.peak.argmax()
    excesses = tuple(
        Excess(density, round(float(cells.area_m2[above_s > 0].sum()), 1), round(float(above_s.max()), 1), person_s)
        for density, above_s, person_s in zip(
            CRUSH_DENSITIES, crowding.crush_s, crowding.crush_person_s.round().tolist()
        )
    )
    peak, place = (
        round(float(crowding.peak[densest]), 2),
        place_names(cells, np.array([densest] if densest else [], int)),
    )
    return CrushRisk(peak, place, excesses, bottlenecks(crowding, result.exits), *_waits_s(result, crowding.wait_s))


def _waits_s(result: Result, on_scene_s: Array) -> tuple[Array, Array]:
    """Someone with no way out stands until the run ends, which says nothing of the queues."""
    held_s = _held_s(result)
    return np.where(result.status == UNREACHABLE, 0, on_scene_s + held_s), held_s


def _held_s(result: Result) -> Array:
    """From when each was ready until they stepped onto the scene: the queue at a door, or for a free place."""
    crowd = result.crowd
    at_door_s = highest_in_group(crowd.unqueued_s, crowd.group)
    ready_s = np.where(crowd.doors.of_person >= 0, at_door_s, crowd.ready_s)
    held_s = np.where(np.isnan(result.depart_s) & (result.status == INSIDE), result.end_s, result.depart_s) - ready_s
    return np.where(held_s > LEAST_HOLD_S, held_s, 0)
