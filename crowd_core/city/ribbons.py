"""Step 2.1: a polygon from a centre line and a width, by vector rotation."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, dot, left_of, norm, rotated, run_starts, unit
from ..shapes import union_by

SHARPEST_MITRE_COS = np.cos(np.radians(100))
CAP_ANGLES = np.radians([30, 60, 90, 120, 150])


def road_polygons(lines: Array, half_width_m: Array, is_round: Array) -> Array:
    """`is_round` (2, n) says which starts and ends get a round cap."""
    xy, road = shapely.get_coordinates(lines, return_index=True)
    is_new = np.append(True, (road[1:] != road[:-1]) | (norm(np.diff(xy, axis=0).T) > 0))
    xy, road = xy[is_new].T, road[is_new]
    is_first, is_last = np.append(True, road[1:] != road[:-1]), np.append(road[1:] != road[:-1], True)
    is_inner = ~is_first & ~is_last
    is_capped = np.where(is_first, is_round[0, road], np.where(is_last, is_round[1, road], True))

    def stretches(is_cut: Array) -> tuple[Array, Array]:
        vertex = np.repeat(np.arange(len(road)), 1 + is_cut)  # a cut ends one stretch and starts the next
        begins = is_first[vertex] | np.append(False, vertex[1:] == vertex[:-1])
        stretch = np.cumsum(begins) - 1
        return _ribbons(xy[:, vertex], stretch, half_width_m[road[vertex]], is_capped[vertex]), road[vertex[begins]]

    is_cut = is_inner & _folds(xy, half_width_m[road])
    ribbons, owner = stretches(is_cut)
    # A road that runs into itself is built from single segments, which cannot.
    if len(tangled := owner[~shapely.is_valid(ribbons)]):
        ribbons, owner = stretches(is_cut | (is_inner & np.isin(road, tangled)))
    return union_by(ribbons, owner, len(lines))


def _folds(xy: Array, half_width_m: Array) -> Array:
    """Where a mitre would be too long, or would overrun the inner edge of a short segment."""
    before, after = xy - np.roll(xy, 1, axis=1), np.roll(xy, -1, axis=1) - xy
    cos = np.clip(dot(unit(before), unit(after)), -0.999, 1)
    overrun_m = half_width_m * np.sqrt((1 - cos) / (1 + cos))
    return np.asarray((cos < SHARPEST_MITRE_COS) | (2 * overrun_m > np.minimum(norm(before), norm(after))))


def _ribbons(xy: Array, stretch: Array, half_width_m: Array, is_capped: Array) -> Array:
    """Counter-clockwise polygons: the right edge forwards, a cap, the left edge backwards, a cap."""
    first = run_starts(stretch)
    last = np.append(first[1:], len(stretch)) - 1
    after = unit(np.roll(xy, -1, axis=1) - xy)
    before = np.roll(after, 1, axis=1)
    before[:, first], after[:, last] = after[:, first], before[:, last]
    to_left = half_width_m * left_of(before + after) / (1 + dot(before, after))
    left_edge, right_edge = xy + to_left, xy - to_left

    def cap(ends: Array, side: int) -> tuple[Array, Array]:
        ends = ends[is_capped[ends]]
        arc = rotated(side * to_left[:, ends, None], np.cos(CAP_ANGLES), np.sin(CAP_ANGLES))
        return (xy[:, ends, None] + arc).reshape(2, -1), np.repeat(stretch[ends], len(CAP_ANGLES))

    outline = [(right_edge, stretch), cap(last, -1), (left_edge[:, ::-1], stretch[::-1]), cap(first, 1)]
    corners, ring = np.hstack([part[0] for part in outline]), np.hstack([part[1] for part in outline])
    order = np.argsort(ring, kind="stable")
    return np.asarray(shapely.polygons(shapely.linearrings(corners.T[order], indices=ring[order])))
