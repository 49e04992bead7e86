"""Where the camera is in each picture."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from ...crowd_core.arrays import Array

FIELD_OF_VIEW_DEG = 38.0  # from top to bottom
PITCH_DEG = 52.0  # steep enough to see into a street
SOUTH_RAD = -np.pi / 2
MOST_APPROACH_TURN_RAD = np.radians(100)
DRIFT_RAD = np.radians(18)  # to either side of the best view
CLOSE_M = 90.0
APPROACH_SHARE = 0.25  # of the film
FILLED_SHARE = 0.85  # of the picture, which keeps clear of the legend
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
    azimuth_rad: float  # from which it is seen best, counter-clockwise from east
    busy_s: tuple[float, float]


def lens_zoom() -> float:
    return float(1 / np.tan(np.radians(FIELD_OF_VIEW_DEG / 2)))


def close_view(place: Place) -> Pose:
    return _from_afar(place.xyz, place.azimuth_rad, CLOSE_M)


def overview(bounds: Array, z_m: float, aspect: float, azimuth_rad: float = SOUTH_RAD) -> Pose:
    """From just far enough to hold the whole box (low and high corner)."""
    corners = np.array([[*xy, z_m] for xy in product(*bounds.T)])
    centre = corners.mean(axis=0)
    axes = _from_afar(centre, azimuth_rad, 1).axes
    right, up, back = axes @ (corners - centre).T
    # The four sides of the view close in until each touches a corner.
    slopes = FILLED_SHARE / lens_zoom() * np.array([[aspect], [1]])
    ahead, behind = ((side * np.array([right, up]) + slopes * back).max(axis=1) for side in (1, -1))
    eye = centre + np.append((ahead - behind) / 2, ((ahead + behind) / 2 / slopes[:, 0]).max()) @ axes
    return Pose(eye, eye - axes[2] * (eye[2] - z_m) / axes[2, 2])


def orbit(bounds: Array, z_m: float, aspect: float, place: Place, times_s: Array) -> list[Pose]:
    """Start with the whole box, close in on the place for as long as it is busy, and draw back if there is time."""
    share = np.linspace(0, 1, len(times_s))
    arrive, leave = np.interp(place.busy_s, times_s, share)
    arrive = np.clip(arrive, APPROACH_SHARE, 1 - APPROACH_SHARE)
    leave = max(leave, arrive + APPROACH_SHARE)
    coming = _eased((share - arrive) / APPROACH_SHARE + 1)
    going = _eased((share - leave) / APPROACH_SHARE) * (leave <= 1 - APPROACH_SHARE)

    # It starts as near to the south as it can, and passes the place's best side midway through its stay.
    from_south_rad = place.azimuth_rad - SOUTH_RAD
    drift_rad = DRIFT_RAD * np.tanh((2 * share - arrive - leave) / (leave - arrive))
    swing_rad = np.clip(abs(from_south_rad) + drift_rad[0], 0, MOST_APPROACH_TURN_RAD)
    turned_rad = drift_rad + swing_rad * (coming - 1)
    azimuth_rad = place.azimuth_rad + np.copysign(1, from_south_rad) * turned_rad

    first, last = (overview(bounds, z_m, aspect, azimuth_rad[end]) for end in (0, -1))
    later = _eased((share - arrive) / (leave - arrive))
    far_m = np.interp(later, [0, 1], [np.linalg.norm(pose.eye - pose.target) for pose in (first, last)])
    near_m = np.minimum(far_m, CLOSE_M)
    distance_m = far_m * (near_m / far_m) ** (coming - going)
    # The aim moves in step with the distance, which keeps the place in the picture all the way.
    aim = (far_m - distance_m) / np.maximum(far_m - near_m, CLOSE_M / 2)
    middle = first.target + later[:, None] * (last.target - first.target)
    targets = middle + aim[:, None] * (place.xyz - middle)
    return list(map(_from_afar, targets, azimuth_rad, distance_m))


def _from_afar(target: Array, azimuth_rad: float, distance_m: float) -> Pose:
    pitch_rad = np.radians(PITCH_DEG)
    way = np.append(np.cos(pitch_rad) * np.array([np.cos(azimuth_rad), np.sin(azimuth_rad)]), np.sin(pitch_rad))
    return Pose(target + distance_m * way, target)


def _eased(share: Array) -> Array:
    share = np.clip(share, 0, 1)
    return share**2 * (3 - 2 * share)
