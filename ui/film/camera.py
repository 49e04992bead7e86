"""Where the camera is in each picture."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import cKDTree

from ...crowd_core.arrays import Array

FIELD_OF_VIEW_DEG = 38.0  # from top to bottom
PITCH_DEG = 50.0  # steep enough to see into a street
TURN_DEG = 70.0
CLOSE_M = 85.0
PLACE_RADIUS_M = 20.0
BUSY_SHARE = 0.4  # of its peak: the camera stays close while a place holds this many
APPROACH_SHARE = 0.25  # of the film
FILLED_SHARE = 0.94  # of the picture
SAMPLED_SIGHTINGS = 20_000
TRIED_PLACES = 1_000
UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Pose:
    eye: Array
    target: Array

    @property
    def axes(self) -> Array:
        """Right, up and backwards, as rows."""
        back = (self.eye - self.target) / np.linalg.norm(self.eye - self.target)
        right = np.cross(UP, back) / np.hypot(*back[:2])
        return np.array([right, np.cross(back, right), back])

    @property
    def foreground(self) -> Array:
        """The middle of what is seen from close by."""
        reach_m = min(np.linalg.norm(self.target - self.eye), CLOSE_M + 2 * abs(self.eye[2] - self.target[2]))
        return self.eye - self.axes[2] * reach_m

    def matrix(self, aspect: float, near_m: float) -> Array:
        """From the local frame to OpenGL's clip space, with no far plane."""
        zoom = lens_zoom()
        lens = [[zoom / aspect, 0, 0, 0], [0, zoom, 0, 0], [0, 0, -1, -2 * near_m], [0, 0, -1, 0]]
        return np.array(lens) @ np.vstack([np.column_stack([self.axes, -self.axes @ self.eye]), [0, 0, 0, 1]])


@dataclass(frozen=True)
class Place:
    """Somewhere worth a close look."""

    xyz: Array
    azimuth_rad: float  # from which one looks along the street, counter-clockwise from east
    busy_s: tuple[float, float]


def lens_zoom() -> float:
    return float(1 / np.tan(np.radians(FIELD_OF_VIEW_DEG / 2)))


def busiest_place(sightings: Array, chosen_xy: Array | None = None) -> Place:
    """Where most time is spent, the slow counting most; or the chosen point. There must be some sightings."""
    some = sightings[np.random.default_rng(0).integers(len(sightings), size=SAMPLED_SIGHTINGS)]
    weight = 1 / (0.2 + np.abs(some["speed_mps"])) ** 2
    tree, places = cKDTree(some["xy"]), some["xy"][:TRIED_PLACES] if chosen_xy is None else chosen_xy[None]
    near = cKDTree(places).sparse_distance_matrix(tree, PLACE_RADIUS_M, output_type="ndarray")
    best = np.bincount(near["i"], weight[near["j"]], len(places)).argmax()
    rows = near["j"][near["i"] == best]
    if not len(rows):
        return Place(np.append(places[best], 0), -np.pi / 2, (some["t_s"].min(), some["t_s"].max()))
    there = some[rows]
    centre = np.average(there["xy"], axis=0, weights=weight[rows])
    along = np.linalg.eigh((there["xy"] - centre).T @ (there["xy"] - centre))[1][:, 1]
    counts, edges_s = np.histogram(there["t_s"], 20)
    busy = np.flatnonzero(counts >= BUSY_SHARE * counts.max())
    xyz = np.append(centre if chosen_xy is None else chosen_xy, np.median(there["z_m"]))
    return Place(xyz, np.arctan2(along[1], along[0]) % np.pi - np.pi, (edges_s[busy[0]], edges_s[busy[-1] + 1]))


def close_view(place: Place) -> Pose:
    return _from_afar(place.xyz, place.azimuth_rad, CLOSE_M)


def overview(bounds: Array, z_m: float, aspect: float, azimuth_rad: float = -np.pi / 2) -> Pose:
    """From just far enough to hold the whole box (low and high corner)."""
    corners = np.array([[*xy, z_m] for xy in product(*bounds.T)])
    centre = corners.mean(axis=0)
    right, up, back = _from_afar(centre, azimuth_rad, 1).axes @ (corners - centre).T
    distance_m = back + np.maximum(np.abs(right) / aspect, np.abs(up)) * lens_zoom() / FILLED_SHARE
    return _from_afar(centre, azimuth_rad, distance_m.max())


def orbit(whole: Pose, place: Place, times_s: Array) -> list[Pose]:
    """Turn steadily, close in on the place for as long as it is busy, and draw back if there is time."""
    share = np.linspace(0, 1, len(times_s))
    arrive, leave = np.interp(place.busy_s, times_s, share)
    arrive = np.clip(arrive, APPROACH_SHARE, 1 - APPROACH_SHARE)
    leave = max(leave, arrive + APPROACH_SHARE)
    closeness = _eased((share - arrive) / APPROACH_SHARE + 1)
    closeness -= _eased((share - leave) / APPROACH_SHARE) * (leave <= 1 - APPROACH_SHARE)
    far_m = float(np.linalg.norm(whole.eye - whole.target))
    near_m = min(far_m, CLOSE_M)
    distance_m = far_m * (near_m / far_m) ** closeness
    # The aim moves in step with the distance, which keeps the place in the picture all the way.
    aim = (far_m - distance_m) / (far_m - near_m) if far_m > near_m else 0 * share
    # It starts from the south, and turns towards the side from which one sees along the street.
    turn_rad = np.radians(TURN_DEG) * (1 if place.azimuth_rad > -np.pi / 2 else -1)
    return [
        _from_afar(whole.target + part * (place.xyz - whole.target), -np.pi / 2 + turn_rad * done, away_m)
        for part, done, away_m in zip(aim, share, distance_m)
    ]


def _from_afar(target: Array, azimuth_rad: float, distance_m: float) -> Pose:
    pitch_rad = np.radians(PITCH_DEG)
    way = np.append(np.cos(pitch_rad) * np.array([np.cos(azimuth_rad), np.sin(azimuth_rad)]), np.sin(pitch_rad))
    return Pose(target + distance_m * way, target)


def _eased(share: Array) -> Array:
    share = np.clip(share, 0, 1)
    return share**2 * (3 - 2 * share)
