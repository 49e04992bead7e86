"""What an opening passes. The figures were measured on the crowd models, in a room that empties through a passage.

A door passes far more than a street of its width, because people step out of it freely.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array, left_of, rows_by_key, unit
from ..routes.stairs import Stairs
from .network import Network

STRETCHES_M = (1.0, 4.0, 10.0, 30.0)
FLOWS_PER_M_S = (1.9, 1.5, 1.3, 1.12)  # through a narrow stretch of each of those lengths
PROBES_M = (0.6, 1.5, 3.0, 6.0, 12.0, 24.0)  # from an opening
WIDER = 1.4
WIDEST_PROBED_M = 30.0


def stretches_m(network: Network) -> Array:
    """By opening: how far the ground stays about as narrow, before and behind it together."""
    rows = np.flatnonzero(network.width_m < WIDEST_PROBED_M)
    stretch_m = np.full(len(network.width_m), STRETCHES_M[-1])
    middle = (network.start + network.end)[:, rows] / 2
    forward = left_of(unit(network.end - network.start))[:, rows]
    wide_m = WIDER * network.width_m[rows]
    stretch_m[rows] = sum(_narrow_for_m(network, middle, way * forward, wide_m) for way in (1, -1))
    return stretch_m


def flows_per_s(network: Network, stairs: Stairs) -> Array:
    """(2, openings), each way: for a calm crowd of the usual speeds."""
    on_the_flat = network.width_m * np.interp(np.log(stretches_m(network)), np.log(STRETCHES_M), FLOWS_PER_M_S)
    return np.asarray(on_the_flat * np.array([1, stairs.up, stairs.down])[network.climb])


def _narrow_for_m(network: Network, middle: Array, forward: Array, wide_m: Array) -> Array:
    """Halfway between the last probe that found it narrow and the first that did not. A bend counts as narrow."""
    walkable, narrow_m = network.walkable, np.full(len(wide_m), PROBES_M[-1])
    # The search for walls is quicker the less far it must look.
    for power, rows in rows_by_key(np.ceil(np.log2(wide_m)).astype(int)).items():
        for before_m, probe_m in zip((0, *PROBES_M), PROBES_M):
            xy, step = middle[:, rows] + probe_m * forward[:, rows], 0.01 * forward[:, rows]
            is_on = walkable.in_area(xy)
            rows, xy, step = rows[is_on], xy[:, is_on], step[:, is_on]
            is_wide = walkable.walls.room_beside(xy - step, xy + step, 2.0**power).sum(axis=0) >= wide_m[rows]
            narrow_m[rows[is_wide]] = (before_m + probe_m) / 2
            rows = rows[~is_wide]
    return narrow_m
