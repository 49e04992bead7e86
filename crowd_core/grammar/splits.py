"""Cutting pieces along one of their axes, to fixed and flexible sizes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely

from ..arrays import Array, ragged_range
from .pieces import LEAST_M, Pieces


def repeats_in(length_m: Array, sizes_m: Array, is_flexible: Array) -> Array:
    """How often a pattern (k, n) goes into each length: as near as it can if it stretches, else as often as fits."""
    fixed_m, whole_m = sizes_m[~is_flexible].sum(axis=0), sizes_m.sum(axis=0)
    most = np.floor((length_m + LEAST_M) / np.maximum(fixed_m, 1e-12))
    return np.maximum(np.minimum(np.rint(length_m / np.maximum(whole_m, 1e-12)), most), 1)


def split(
    pieces: Pieces, axis: int, sizes_m: Array, is_flexible: Array, repeats: Array, counts_turns: bool
) -> tuple[Pieces, Array]:
    """The slices, and the place in the pattern of each; what the pattern leaves over comes one past its last.

    Flexible sizes share what the fixed ones leave. Fixed ones that do not fit are cut off at the end.
    """
    length_m, places = np.abs(pieces.size_m[axis]), len(sizes_m)
    spare_m = np.maximum(length_m / repeats - sizes_m[~is_flexible].sum(axis=0), 0)
    stretch = spare_m / np.maximum(sizes_m[is_flexible].sum(axis=0), 1e-12)
    sizes_m = np.where(is_flexible[:, None], sizes_m * stretch, sizes_m)
    starts_m, period_m = np.cumsum(sizes_m, axis=0) - sizes_m, sizes_m.sum(axis=0)

    rows, rank = ragged_range(repeats * places + 1)
    turn, place = np.divmod(rank, places)
    start_m = np.minimum(turn * period_m[rows] + starts_m[place, rows], length_m[rows])
    is_rest = turn == repeats[rows]
    end_m = np.where(is_rest, length_m[rows], np.roll(start_m, -1))
    kept = np.flatnonzero(end_m - start_m > LEAST_M / 2)
    slices = pieces.children(rows[kept])
    if counts_turns:
        slices = replace(slices, index=turn[kept], count=repeats[rows[kept]])
    slices, source = _sliced(slices, axis, start_m[kept], end_m[kept])
    return slices, np.where(is_rest, places, place)[kept][source]


def _sliced(pieces: Pieces, axis: int, start_m: Array, end_m: Array) -> tuple[Pieces, Array]:
    size_m, sign = pieces.size_m.copy(), np.sign(pieces.size_m[axis])
    size_m[axis] = sign * (end_m - start_m)
    direction = pieces.z_axis if axis == 2 else (pieces.x_axis, pieces.y_axis)[axis]
    slices = replace(pieces, origin=pieces.origin + direction * sign * start_m, size_m=size_m)
    if axis == 2:
        is_last = end_m > np.abs(pieces.size_m[2]) - LEAST_M
        return replace(slices, has_top=pieces.has_top & is_last), np.arange(len(pieces))
    if (is_rectangle := pieces.is_rectangle).all():
        return slices, np.arange(len(pieces))
    plain, shaped = np.flatnonzero(is_rectangle), np.flatnonzero(~is_rectangle)
    others = pieces.take(shaped)
    low, high = np.full((2, len(shaped)), -1.0), others.size_m[:2] + 1
    low[axis] = np.where(start_m[shaped] > LEAST_M, start_m[shaped], -1)
    high[axis] = np.where(end_m[shaped] < others.size_m[axis] - LEAST_M, end_m[shaped], high[axis])
    polygons = others.polygons()
    is_broken = ~shapely.is_valid(polygons)
    polygons[is_broken] = shapely.make_valid(polygons[is_broken])
    cut, rows = others.outlined(shapely.intersection(polygons, shapely.box(*low, *high)))
    return Pieces.joined([slices.take(plain), cut]), np.concatenate([plain, shaped[rows]])
