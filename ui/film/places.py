"""Where the action is, and from which side the houses let one see it."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ...crowd_core.arrays import Array
from .camera import SOUTH_RAD, Place, close_view
from .figure import HEIGHT_M
from .town import Town

RADIUS_M = 20.0
SAMPLED_SIGHTINGS = 20_000
TRIED_SPOTS = 1_000
RIVALS = 6
RIVAL_SHARE = 0.6  # a place this busy beside the busiest is chosen if it is easier to see
BUSY_SHARE = 0.4  # of its peak: a place is busy while it holds this many
AZIMUTHS_RAD = SOUTH_RAD + np.radians(np.arange(-180, 180, 15))
SIGHT_LINES = 80
SOUTH_BONUS = 0.1  # people know their town with north up


def busiest_place(sightings: Array, town: Town, chosen_xy: Array | None = None) -> Place:
    """Where most time is spent, the slow counting most; or the chosen point. There must be some sightings."""
    some = _sample(sightings, SAMPLED_SIGHTINGS)
    spots = some["xy"][:TRIED_SPOTS] if chosen_xy is None else chosen_xy[None]
    near = cKDTree(spots).sparse_distance_matrix(cKDTree(some["xy"]), RADIUS_M, output_type="ndarray")
    if not len(near):
        return Place(np.append(spots[0], town.ground_m), SOUTH_RAD, (some["t_s"].min(), some["t_s"].max()))
    load = np.bincount(near["i"], _weight(some)[near["j"]], len(spots))
    rivals: list[tuple[float, Place]] = []
    least = RIVAL_SHARE * load.max()
    while len(rivals) < RIVALS and load[spot := load.argmax()] >= least:
        place, seen_share = _seen_best(some[near["j"][near["i"] == spot]], town, chosen_xy)
        rivals.append((load[spot] * seen_share, place))
        load[np.linalg.norm(spots - spots[spot], axis=1) < 2 * RADIUS_M] = 0
    return max(rivals, key=lambda rival: rival[0])[1]


def in_sight(sightings: Array, town: Town, eye: Array) -> Array:
    """Some of the sightings that no house hides from the eye; any, if all are hidden."""
    some = _sample(sightings, 2 * TRIED_SPOTS)
    is_hidden = town.hides(_heads(some), eye)
    return some if is_hidden.all() else some[~is_hidden]


def _seen_best(there: Array, town: Town, chosen_xy: Array | None) -> tuple[Place, float]:
    centre = np.average(there["xy"], axis=0, weights=_weight(there)) if chosen_xy is None else chosen_xy
    xyz, some = np.append(centre, np.median(there["z_m"])), _sample(there, SIGHT_LINES)
    counts, edges_s = np.histogram(there["t_s"], 20)
    busy = np.flatnonzero(counts >= BUSY_SHARE * counts.max())
    places = [Place(xyz, azimuth_rad, (edges_s[busy[0]], edges_s[busy[-1] + 1])) for azimuth_rad in AZIMUTHS_RAD]
    seen = np.array([np.average(~town.hides(_heads(some), close_view(p).eye), weights=_weight(some)) for p in places])
    seen = (np.roll(seen, 1) + 2 * seen + np.roll(seen, -1)) / 4  # the camera turns a little while it is there
    best = (seen + SOUTH_BONUS * np.cos(AZIMUTHS_RAD - SOUTH_RAD)).argmax()
    return places[best], float(seen[best])


def _sample(sightings: Array, count: int) -> Array:
    return sightings[np.random.default_rng(0).integers(len(sightings), size=count)]


def _weight(sightings: Array) -> Array:
    return 1 / (0.2 + np.abs(sightings["speed_mps"])) ** 2


def _heads(sightings: Array) -> Array:
    return np.column_stack([sightings["xy"], sightings["z_m"] + HEIGHT_M])
