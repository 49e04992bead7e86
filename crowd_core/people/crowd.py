"""Step 4.1: the people of a run, each with a starting place, a preferred speed and a time to set off."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.special import ndtr, ndtri

from ..arrays import Array, norm
from ..city import tags
from ..city.walkable import Walkable
from ..errors import InputError
from ..features import Features
from ..shapes import POINT, coordinates, single_parts
from .placement import check_head_count
from .streams import Stream, random_stream

SPEED_RANGE_MPS = (0.1, 6.0)
SPEED_CUT_SD = 3.25  # Weidmann's N(1.34, 0.26²) then runs from 0.5 to 2.2 m/s
LATEST_DEPARTURE_S = 86_400.0
SNAP_M = 50.0
ON_THE_SPOT_M = 0.5


@dataclass(frozen=True)
class Crowd:
    people: Features  # one point each, as asked for
    is_placed: Array
    xy: Array  # (2, n) in the atlas: where each steps onto the scene
    speed_mps: Array
    delay_s: Array  # as stated
    ready_s: Array  # the delay, and the walk to the scene from a start beside it


def draw_crowd(walkable: Walkable, layer: Features, speed_mean_mps: float, speed_sd_mps: float, seed: int) -> Crowd:
    people = _one_point_each(layer)
    speed_mps = people.numbers("speed_mps", *SPEED_RANGE_MPS)
    drawn_mps = draw_speeds(len(people), speed_mean_mps, speed_sd_mps, random_stream(seed, Stream.SPEEDS))
    speed_mps = np.where(np.isnan(speed_mps), drawn_mps, speed_mps)
    delay_s = np.nan_to_num(people.numbers("depart_s", 0, LATEST_DEPARTURE_S))

    rows = np.flatnonzero(people.is_drawn())
    sheet = walkable.locate(people.shapes[rows], tags.stated_levels(people)[rows], SNAP_M)
    rows, sheet = rows[sheet >= 0], sheet[sheet >= 0]
    asked_xy = walkable.atlas_xy(coordinates(people.shapes[rows]) - walkable.origin, sheet)
    xy, approach_m = np.zeros((2, len(people))), np.full(len(people), np.inf)
    xy[:, rows] = walkable.nearest_standing_place(asked_xy)
    approach_m[rows] = norm(xy[:, rows] - asked_xy)
    is_placed = approach_m <= SNAP_M + ON_THE_SPOT_M
    approach_s = np.where(is_placed & (approach_m > ON_THE_SPOT_M), approach_m, 0) / speed_mps
    return Crowd(people, is_placed, xy, speed_mps, delay_s, delay_s + approach_s)


def draw_speeds(count: int, mean_mps: float, sd_mps: float, rng: np.random.Generator) -> Array:
    """Speeds from a truncated normal distribution."""
    if sd_mps == 0:
        return np.full(count, mean_mps)
    low, high = ndtr(np.clip((np.array(SPEED_RANGE_MPS) - mean_mps) / sd_mps, -SPEED_CUT_SD, SPEED_CUT_SD))
    return np.asarray(mean_mps + sd_mps * ndtri(rng.uniform(low, high, count)))


def _one_point_each(layer: Features) -> Features:
    """Each point of a multipoint is a person. A feature with no geometry is one too, with no place."""
    if not len(layer):
        raise InputError(f"Layer '{layer.name}' has no people. Add a point for each person.")
    spots, rows = single_parts(shapely.force_2d(layer.shapes))
    for part in np.flatnonzero(shapely.get_dimensions(spots) != POINT)[:1]:
        raise InputError(f"{layer.label(rows[part])} is not a point. Turn zones into people with 'Place people'.")
    undrawn = np.flatnonzero(~layer.is_drawn())
    rows, spots = np.append(rows, undrawn), np.append(spots, np.full(len(undrawn), None))
    check_head_count(len(rows))
    order = np.argsort(rows, kind="stable")
    return layer.take(rows[order], spots[order])
