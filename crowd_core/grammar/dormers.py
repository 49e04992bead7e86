"""What stands on a sloping roof: patches cut out of it, and raised to a level top."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely

from ..arrays import Array, ragged_range
from .pieces import LEAST_M, Pieces, Rings, cross_3d

CLEARANCE_M = 0.25  # round a patch


def patch_counts(faces: Pieces, width_m: Array, spacing_m: Array) -> Array:
    return np.maximum(np.floor(faces.size_m[0] / np.maximum(spacing_m, width_m + CLEARANCE_M)), 1)


def patched(faces: Pieces, size_m: Array, up_m: Array, counts: Array) -> tuple[Pieces, Pieces]:
    """The faces with a row of holes, and the rectangles (2, n) that fill them. Those that do not fit are left out."""
    rows, rank = ragged_range(counts * (size_m.min(axis=0) > LEAST_M))
    low = np.array([faces.size_m[0, rows] * (rank + 0.5) / counts[rows] - size_m[0, rows] / 2, up_m[rows]])
    high, polygons = low + size_m[:, rows], faces.polygons()
    fits = shapely.contains(polygons[rows], shapely.box(*(low - CLEARANCE_M), *(high + CLEARANCE_M)))
    rows, low, high = rows[fits], low[:, fits], high[:, fits]
    rings, owner = shapely.get_rings(polygons, return_index=True)
    rings = np.concatenate([rings, shapely.force_3d(shapely.get_exterior_ring(shapely.box(*low, *high)))])
    order = np.argsort(owner := np.concatenate([owner, rows]), kind="stable")
    outline, cut = faces.outline.copy(), np.unique(rows)
    outline[cut] = shapely.polygons(rings[order], indices=owner[order], out=polygons)[cut]
    origin = faces.in_world(np.vstack([low, np.zeros(len(rows))]), rows)
    patches = faces.faces(rows, origin, faces.x_axis[:, rows], faces.y_axis[:, rows], *size_m[:, rows])
    return replace(faces, outline=outline), patches


def can_stand(faces: Pieces) -> Array:
    """Rectangles that look up, with a level lower edge."""
    is_level = (np.abs(faces.x_axis[2]) < LEAST_M) & (faces.y_axis[2] > -LEAST_M)
    return faces.is_rectangle & ~faces.is_volume & is_level & (faces.z_axis[2] > LEAST_M)


def upright(faces: Pieces, above_m: Array) -> tuple[Pieces, Pieces, Pieces]:
    """The front, the other walls and the top of a box that ends this far above each face's upper edge."""
    rows, (width_m, length_m, zeros) = np.arange(len(faces)), faces.size_m
    origin, right, up = faces.origin, faces.x_axis, np.array([zeros, zeros, zeros + 1])
    back, slope = cross_3d(up, right), faces.y_axis * length_m
    run_m, climb_m = (slope * back).sum(axis=0), np.maximum(slope[2], 0)
    height_m = climb_m + above_m

    def cheeks(corner: Array, along: Array, near_m: Array, far_m: Array) -> Pieces:
        xyz = np.array([[zeros, run_m, run_m, zeros], [near_m, far_m, height_m, height_m], [zeros] * 4])
        outline = Rings(xyz.transpose(0, 2, 1).reshape(3, -1), np.repeat(rows, 4), rows).polygons()
        return replace(faces.faces(rows, corner, along, up, run_m, height_m), outline=outline).where(height_m > LEAST_M)

    walls = [
        cheeks(origin + right * width_m, back, zeros, climb_m),
        cheeks(origin + back * run_m, -back, climb_m, zeros),
        faces.faces(rows, origin + right * width_m + slope, -right, up, width_m, above_m).where(above_m > LEAST_M),
    ]
    front = faces.faces(rows, origin, right, up, width_m, height_m).where(height_m > LEAST_M)
    return front, Pieces.joined(walls), faces.faces(rows, origin + up * height_m, right, back, width_m, run_m)
