"""Flat polygons in space, as triangles. Points here have x, y and z on their last axis, as OpenGL wants them."""

from __future__ import annotations

import numpy as np
import shapely

from ...crowd_core.arrays import Array, ragged_range, run_starts

LEAST_AREA_M2 = 1e-8


def triangulate(polygons: Array) -> tuple[Array, Array]:
    """Triangles (n, 3, 3) that face as their polygon's outer ring does, and the polygon of each."""
    rings, polygon = shapely.get_rings(polygons, return_index=True)
    xyz, ring = shapely.get_coordinates(rings, include_z=True, return_index=True)
    first = np.flatnonzero(ring[:-1] == ring[1:])
    if not len(first):
        return np.empty((0, 3, 3)), np.empty(0, int)
    xyz = np.nan_to_num(xyz)
    start, end, ring = xyz[first], xyz[first + 1], ring[first]
    face = polygon[ring]

    def total(values: Array) -> Array:
        return np.bincount(face, values, len(polygons))

    is_outer = np.isin(ring, run_starts(polygon))
    apex = start[np.searchsorted(face, face)]
    fan = np.cross(start - apex, end - apex)
    normal = np.column_stack([total(part * is_outer) for part in fan.T])
    # A fan covers its polygon exactly if none of its triangles is turned over.
    is_fan = (total(~is_outer | ((fan * normal[face]).sum(axis=1) < -LEAST_AREA_M2)) == 0)[face]
    strips, strip_face = _trapezoids(start[~is_fan], end[~is_fan], face[~is_fan], normal)
    triangles = np.concatenate([np.stack([apex, start, end], axis=1)[is_fan], strips])
    face = np.append(face[is_fan], strip_face)
    kept = np.linalg.norm(area_vectors(triangles), axis=1) > LEAST_AREA_M2
    return triangles[kept], face[kept]


def area_vectors(triangles: Array) -> Array:
    """Each triangle's normal, as long as its area is large."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def quads(a: Array, b: Array, c: Array, d: Array) -> Array:
    """All first halves, then all second halves, of quadrilaterals whose corners run counter-clockwise."""
    return np.concatenate([np.stack([a, b, c], axis=1), np.stack([a, c, d], axis=1)])


def _trapezoids(start: Array, end: Array, face: Array, normal: Array) -> tuple[Array, Array]:
    """Cut each face across at every corner. Within a strip no edges meet, so they pair up from left to right."""
    facing, row = np.abs(normal[face]).argmax(axis=1), np.arange(len(face))
    across, along = (facing + 1) % 3, (facing + 2) % 3
    heights = np.stack([start[row, along], end[row, along]])
    cuts, cut = np.unique(face + 1j * heights, return_inverse=True)
    cut = cut.reshape(2, -1)
    edge, rank = ragged_range(np.abs(cut[1] - cut[0]))
    strip = cut.min(axis=0)[edge] + rank

    def crossing(edge: Array, height: Array) -> Array:
        share = (height - heights[0, edge]) / (heights[1] - heights[0])[edge]
        return start[edge] + (end - start)[edge] * share[:, None]

    middle = crossing(edge, (cuts.imag[strip] + cuts.imag[strip + 1]) / 2)[np.arange(len(edge)), across[edge]]
    left, right = np.lexsort((middle, strip)).reshape(-1, 2).T
    # Strips on top of each other between the same two edges become one. Slivers are slow to draw.
    order = np.lexsort((strip[left], edge[left]))
    strip, left, right = strip[left[order]], edge[left[order]], edge[right[order]]
    first = np.flatnonzero(np.diff([left, right, strip - np.arange(len(strip))], prepend=-1).any(axis=0))
    low, high = cuts.imag[strip[first]], cuts.imag[strip[np.roll(first, -1) - 1] + 1]
    left, right = left[first], right[first]
    triangles = quads(crossing(left, low), crossing(right, low), crossing(right, high), crossing(left, high))
    face = np.tile(face[left], 2)
    is_backwards = (area_vectors(triangles) * normal[face]).sum(axis=1) < 0
    triangles[is_backwards] = triangles[is_backwards, ::-1]
    return triangles, face
