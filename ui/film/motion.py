"""Where everyone is in each picture, between the frames that the run kept."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ...crowd_core import InputError, Walkable
from ...crowd_core.arrays import Array, norm, run_starts
from ...crowd_core.body import LEAST_WALL_DISTANCE_M
from ...crowd_core.run.frames import STANDING_MPS
from ...crowd_core.shapes import coordinates, straight_lines

CORNERS_TRIED = 8
LONGEST_DETOUR = 2.0  # times the straight line
STRIDE_M = 1.45  # two steps
MOST_STRIDES_PER_S = 2.5  # of the film: any faster, and legs flicker
CHECKED_SIGHTINGS = 2_000
LEAST_SHARE_ON_SCENE = 0.9


@dataclass(frozen=True)
class Moment:
    """The people in one picture."""

    t_s: float
    person: Array
    xy: Array  # (2, n), in the scene's local frame
    z_m: Array
    level: Array
    speed_mps: Array
    heading_rad: Array  # clockwise from north
    strides: Array  # walked so far


class FrameGrid:
    """The times of a run's frames. A run writes nothing while nobody walks; here such a gap has empty frames."""

    def __init__(self, written_s: Array) -> None:
        gap_s = np.diff(written_s)
        self.interval_s = float(np.median(gap_s)) if len(gap_s) else 1.0
        breaks = np.flatnonzero(gap_s > 1.5 * self.interval_s)
        before_s, after_s = written_s[np.append(0, breaks + 1)], written_s[np.append(breaks, -1)]
        self.times_s = np.union1d(written_s, np.append(before_s - self.interval_s, after_s + self.interval_s))

    def around(self, t_s: Array) -> tuple[Array, Array, Array]:
        """The times of the frames before and after each time, and how far it lies from one to the other."""
        before = np.clip(np.searchsorted(self.times_s, t_s + 1e-9) - 1, 0, len(self.times_s) - 2)
        before_s, after_s = self.times_s[before], self.times_s[before + 1]
        return before_s, after_s, np.clip((t_s - before_s) / (after_s - before_s), 0, 1)


class Motion:
    def __init__(self, sightings: Array, grid: FrameGrid, walkable: Walkable) -> None:
        self._grid, self._walkable = grid, walkable
        self.sightings = seen = sightings[np.lexsort((sightings["person"], sightings["t_s"]))]
        seen["xy"] -= walkable.origin.T
        self._seen_s, self._people = seen["t_s"].copy(), np.unique(seen["person"])
        self._corners = cKDTree(coordinates([walkable.roomy, *shapely.point_on_surface(walkable.landings)]).T)
        self._check()

    def moments(self, times_s: Array, pictures_per_s: float) -> Iterator[Moment]:
        """Whoever is in only one of the two frames stands there for the nearer half of the gap."""
        strides, step_s = self._people * 0.618 % 1, np.ptp(times_s) / max(len(times_s) - 1, 1)  # out of step
        legs = None
        for t_s, before_s, after_s, share in zip(times_s, *self._grid.around(times_s)):
            if legs is None or legs.start_s != before_s:
                legs = _Legs(before_s, self._frame(before_s), self._frame(after_s), self._walkable, self._corners)
            now = legs.at(share)
            who = np.searchsorted(self._people, now["person"])
            strides[who] += np.minimum(now["speed_mps"] * step_s / STRIDE_M, MOST_STRIDES_PER_S / pictures_per_s)
            yield Moment(
                t_s=t_s,
                xy=now["xy"].T,
                heading_rad=np.radians(now["heading_deg"]),
                strides=strides[who],
                **{name: now[name] for name in ("person", "z_m", "level", "speed_mps")},
            )

    def _frame(self, t_s: float) -> Array:
        return self.sightings[np.searchsorted(self._seen_s, t_s) : np.searchsorted(self._seen_s, t_s, "right")]

    def _check(self) -> None:
        seen = self.sightings
        for twice in seen[1:][(np.diff(seen["person"]) == 0) & (np.diff(seen["t_s"]) == 0)][:1]:
            raise InputError(
                f"Person {twice['person']} is in the frames twice at {twice['t_s']:g} s. Give the frames of one run."
            )
        some = seen[:: max(len(seen) // CHECKED_SIGHTINGS, 1)]
        is_on = shapely.intersects_xy(self._walkable.area, *_atlas_xy(self._walkable, some))
        is_on &= np.isin(some["level"], self._walkable.levels)
        if len(some) and is_on.mean() < LEAST_SHARE_ON_SCENE:
            raise InputError(
                f"{1 - is_on.mean():.0%} of the people are not on the scene '{self._walkable.world_scene.name}'. "
                "Give the scene that the run used."
            )


class _Legs:
    """Each person's way from one frame to the next: straight, else round one corner, else a jump at half time."""

    def __init__(self, start_s: float, before: Array, after: Array, walkable: Walkable, corners: cKDTree) -> None:
        self.start_s, self._frames, self._area = start_s, (before, after), walkable.area
        _, *self._rows = np.intersect1d(before["person"], after["person"], True, return_indices=True)
        self._from, self._to = before[self._rows[0]], after[self._rows[1]]
        start, end = self._from["xy"].T, self._to["xy"].T
        self._bend = (start + end) / 2

        atlas_start, atlas_end = _atlas_xy(walkable, self._from), _atlas_xy(walkable, self._to)
        rows = np.flatnonzero(norm(end - start) > 2 * LEAST_WALL_DISTANCE_M)  # no wall fits in a shorter move
        rows = rows[~self._is_clear(atlas_start[:, rows], (atlas_start + end - start)[:, rows])]
        # Someone who changed level may have done most of the way on the new one.
        rows = rows[~self._is_clear((atlas_end + start - end)[:, rows], atlas_end[:, rows])]

        near = corners.query((atlas_start + self._bend - start)[:, rows].T, CORNERS_TRIED)[1]
        leg, corner = np.repeat(rows, CORNERS_TRIED), near.ravel() % corners.n
        bend = walkable.local_xy(corners.data[corner].T)
        first, second = bend - start[:, leg], end[:, leg] - bend
        length_m = norm(first) + norm(second)
        tried = np.flatnonzero(length_m < LONGEST_DETOUR * norm(first + second))
        tried = tried[self._is_clear(atlas_start[:, leg[tried]], atlas_start[:, leg[tried]] + first[:, tried])]
        tried = tried[self._is_clear(atlas_end[:, leg[tried]] - second[:, tried], atlas_end[:, leg[tried]])]
        tried = tried[np.lexsort((length_m[tried], leg[tried]))]
        best = tried[run_starts(leg[tried])]
        self._bend[:, leg[best]] = bend[:, best]
        self._walks = ~np.isin(np.arange(start.shape[1]), np.setdiff1d(rows, leg[best]))

    def at(self, share: float) -> Array:
        nearer = int(share >= 0.5)
        now, rows = self._frames[nearer].copy(), self._rows[nearer][self._walks]
        start, end, bend = self._from[self._walks], self._to[self._walks], self._bend[:, self._walks]
        first, second = bend - start["xy"].T, end["xy"].T - bend
        first_m, second_m = norm(first), norm(second)
        past_m = share * (first_m + second_m) - first_m
        is_past = past_m > 0
        way, way_m = np.where(is_past, second, first), np.where(is_past, second_m, first_m)
        now["xy"][rows] = (bend + way * past_m / np.maximum(way_m, 1e-9)).T
        now["level"][rows] = np.where(is_past, end["level"], start["level"])
        now["speed_mps"][rows] = start["speed_mps"] + share * (end["speed_mps"] - start["speed_mps"])
        z_m = np.where(is_past, end["z_m"], start["z_m"])
        is_slope = start["level"] == end["level"]
        now["z_m"][rows] = np.where(is_slope, start["z_m"] + share * (end["z_m"] - start["z_m"]), z_m)
        turn_deg = (end["heading_deg"] - start["heading_deg"] + 180) % 360 - 180
        is_moving = first_m + second_m > 3 * STANDING_MPS * (end["t_s"] - start["t_s"])
        now["heading_deg"][rows] = np.where(
            is_moving, np.degrees(np.arctan2(*way)), start["heading_deg"] + share * turn_deg
        )
        return now

    def _is_clear(self, start: Array, end: Array) -> Array:
        return np.asarray(shapely.contains_properly(self._area, straight_lines(start, end)), bool)


def _atlas_xy(walkable: Walkable, sightings: Array) -> Array:
    return walkable.atlas_xy(sightings["xy"].T, np.searchsorted(walkable.levels, sightings["level"]))
