"""What an opening passes, and how much a stream slows its people. All of it is fitted to runs of the crowd.

A door passes far more than a street of its width, because people step out of it freely.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array, left_of, rows_by_key, unit
from ..city.walkable import Walkable
from ..feedback import SILENT, Feedback
from ..routes.graph import STANDARD_SPEED_MPS
from ..routes.stairs import Stairs
from .network import Network

STRETCHES_M = (0.5, 4.0, 10.0, 40.0)
FLOWS_PER_M_S = (2.2, 1.8, 1.45, 1.3)  # through a narrow stretch of each of those lengths
EDGE_M = 0.16  # of a width, which passes nobody
PROBES_M = (0.6, 1.5, 3.0, 6.0, 12.0, 24.0)  # from an opening
WIDE_ENOUGH = 1.8  # times an opening's width: ground so wide takes all that it can pass
WIDEST_PROBED_M = 30.0
SLOW_POWER, FAST_POWER = 0.85, 0.55  # flow goes with speed to this power, below and above the standard speed
STEPS_POWER = 0.55  # and to this with the share of it that steps leave
URGENT_FLOW = 1.25  # times the calm one
COUNTERFLOW_TURN = 1.5  # how much longer each takes while both ways are in use
CALM_DENSITY, URGENT_DENSITY = 2.5, 5.0  # of a queue, in persons/m²
DRAG, DRAG_POWER, MOST_DRAG = 0.29, 1.15, 0.45  # at 1 person/m²; how it grows; and where a stream becomes a queue
SENSITIVITY_POWER = 1.25
LEAST_AREA_M2 = 10.0  # two people in a doorway are no crowd


def flows_per_s(network: Network, stairs: Stairs, feedback: Feedback = SILENT) -> Array:
    """(2, openings), each way: for a calm crowd of the usual speeds."""
    openings = network.start, network.end, network.width_m
    on_the_flat = network.walkable.cache.call(_flows_on_the_flat, network.walkable, *openings, feedback=feedback)
    return np.asarray(on_the_flat * (np.array([1, stairs.up, stairs.down]) ** STEPS_POWER)[network.climb])


def _flows_on_the_flat(walkable: Walkable, start: Array, end: Array, width_m: Array, feedback: Feedback) -> Array:
    flow_per_s, rows = width_m * FLOWS_PER_M_S[-1], np.flatnonzero(width_m < WIDEST_PROBED_M)
    middle, forward = (start + end)[:, rows] / 2, left_of(unit(end - start))[:, rows]
    ahead_m, behind_m = (_widest_m(walkable, middle, way * forward, width_m[rows]) for way in (1, -1))
    feedback.progress(1)
    # Each stretch round the opening passes no more than its widest part would, if it were all so wide.
    reach_m = (np.append(0, PROBES_M) + np.append(PROBES_M, PROBES_M[-1])) / 2
    flow_per_m_s = flow_through(reach_m[:, None] + reach_m)[:, :, None]
    flow_per_s[rows] = (flow_per_m_s * (np.maximum(ahead_m[:, None], behind_m) - EDGE_M)).min(axis=(0, 1))
    return flow_per_s


def flow_through(stretch_m: Array) -> Array:
    """In persons/m/s, for a narrow stretch of each length."""
    return np.asarray(np.interp(np.log(np.maximum(stretch_m, STRETCHES_M[0])), np.log(STRETCHES_M), FLOWS_PER_M_S))


def flow_share(pace: Array) -> Array:
    """Of the usual flow, for people who walk at this share of the standard speed."""
    return np.asarray(pace ** np.where(pace < 1, SLOW_POWER, FAST_POWER))


def turn_lengths(speed_mps: Array, urgency: float) -> Array:
    """By person: how many times longer than usual they hold an opening."""
    return np.asarray(1 / flow_share(speed_mps / STANDARD_SPEED_MPS) / (1 + (URGENT_FLOW - 1) * urgency))


def queue_density(urgency: float) -> float:
    return CALM_DENSITY + (URGENT_DENSITY - CALM_DENSITY) * urgency


def drag(people: Array, area_m2: Array) -> Array:
    """By place: the share that the others add to the time of a walk."""
    density = (people - 1) / np.maximum(area_m2, LEAST_AREA_M2)
    return np.minimum(DRAG * density**DRAG_POWER, MOST_DRAG)


def sensitivities(speed_mps: Array) -> Array:
    """By person: a factor on the drag. A crowd holds up its fast walkers most."""
    return np.asarray((speed_mps / min(float(np.median(speed_mps)), STANDARD_SPEED_MPS)) ** SENSITIVITY_POWER)


def _widest_m(walkable: Walkable, middle: Array, forward: Array, width_m: Array) -> Array:
    """(1 + probes, openings): the greatest width from each opening up to each probe. A bend widens nothing."""
    widths_m = np.tile(width_m, (1 + len(PROBES_M), 1))
    # The search for walls is quicker the less far it must look.
    for power, rows in rows_by_key(np.ceil(np.log2(WIDE_ENOUGH * width_m)).astype(int)).items():
        for found_m, probe_m in zip(widths_m[1:], PROBES_M):
            rows = rows[walkable.in_area(middle[:, rows] + probe_m * forward[:, rows])]
            xy, step = middle[:, rows] + probe_m * forward[:, rows], 0.01 * forward[:, rows]
            found_m[rows] = walkable.walls.room_beside(xy - step, xy + step, 2.0**power).sum(axis=0)
            rows = rows[found_m[rows] < WIDE_ENOUGH * width_m[rows]]
    return np.maximum.accumulate(widths_m)
