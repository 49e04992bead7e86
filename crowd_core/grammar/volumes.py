"""Extruding faces, taking volumes apart, and insetting."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely

from ..arrays import Array
from .chance import mixed
from .pieces import LEAST_M, Pieces, Rings, direction_and_length


def extruded(faces: Pieces, depth_m: Array) -> Pieces:
    return replace(faces, size_m=np.vstack([faces.size_m[:2], np.where(np.abs(depth_m) < LEAST_M, 0, depth_m)]))


def sides_and_tops(pieces: Pieces) -> tuple[Pieces, Pieces]:
    """A flat face is its own top. The sides of a recess face into it."""
    volumes = pieces.where(pieces.is_volume)
    rings = Rings.of(volumes.polygons())
    corners, rows = volumes.in_world(rings.xyz, rings.owner), rings.owner
    start, end, up, depth_m = corners, corners[:, rings.following], volumes.z_axis[:, rows], volumes.size_m[2, rows]
    start, end = np.where(depth_m > 0, [start, end], [end + up * depth_m, start + up * depth_m])
    along, length_m = direction_and_length(end - start)
    tops = pieces.where(pieces.has_top)
    tops = replace(tops, origin=tops.origin + tops.z_axis * tops.size_m[2], plane=mixed(tops.key, -1))
    return volumes.faces(rows, start, along, up, length_m, np.abs(depth_m)), extruded(tops, np.zeros(len(tops)))


def inset(faces: Pieces, margin_m: Array, depth_m: Array) -> tuple[Pieces, Pieces]:
    """The borders, and the inner faces pushed out by a depth. A face that is too small is all border."""
    is_bevelled = faces.is_rectangle & (margin_m >= LEAST_M) & (faces.size_m[:2].min(axis=0) > 2 * margin_m + LEAST_M)
    bevels, panes = _bevelled(faces.where(is_bevelled), margin_m[is_bevelled], depth_m[is_bevelled])
    others = faces.where(~is_bevelled)
    borders, inner, rows = bordered(others, offset(others.polygons(), -margin_m[~is_bevelled]))
    steps, inner = sides_and_tops(extruded(inner, depth_m[~is_bevelled][rows]))
    return Pieces.joined([bevels, borders, steps]), Pieces.joined([panes, inner])


def offset(polygons: Array, distance_m: Array | float, mitre_limit: float = 5) -> Array:
    """With sharp corners. GEOS fails on a mitre between two corners that all but coincide."""
    return shapely.buffer(shapely.simplify(polygons, LEAST_M), distance_m, join_style="mitre", mitre_limit=mitre_limit)


def bordered(faces: Pieces, cores: Array) -> tuple[Pieces, Pieces, Array]:
    """Each face cut into what is round a core and the core itself; and the rows that the cores came from."""
    borders, _ = faces.outlined(shapely.difference(faces.polygons(), shapely.force_3d(cores)))
    return (borders, *faces.outlined(cores))


def _bevelled(faces: Pieces, margin_m: Array, depth_m: Array) -> tuple[Pieces, Pieces]:
    x, y, out, (width_m, height_m, _) = faces.x_axis, faces.y_axis, faces.z_axis, faces.size_m

    def round_the_rim(*sides: Array) -> Array:
        return np.stack(sides, axis=-1).reshape(*sides[0].shape[:-1], 4 * len(faces))

    rows, across, up = np.repeat(np.arange(len(faces)), 4), x * width_m, y * height_m
    inward, slant_m = direction_and_length(round_the_rim(y, -x, -y, x) * margin_m[rows] + (out * depth_m)[:, rows])
    origin = faces.origin[:, rows] + round_the_rim(0 * x, across, across + up, up)
    length_m = round_the_rim(width_m, height_m, width_m, height_m)
    bevels = faces.faces(rows, origin, round_the_rim(x, y, -x, -y), inward, length_m, slant_m)
    origin, (width_m, height_m) = faces.origin + (x + y) * margin_m + out * depth_m, faces.size_m[:2] - 2 * margin_m
    panes = faces.faces(np.arange(len(faces)), origin, x, y, width_m, height_m)
    return replace(bevels, taper_m=margin_m[rows]), panes
