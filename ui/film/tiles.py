"""Triangles sorted by place and size, so that a picture draws only those it can show. With no GPU, each one counts."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...crowd_core.arrays import Array, run_starts
from .scenery import Part
from .triangles import area_vectors

TILE_M = 60.0
LEAST_DETAIL_PX = 1.5
LEAST_DROPPED_M = 0.15  # nearer than this asks for, a tile is drawn whole
VERTEX = np.dtype([("position", "f4", 3), ("normal", "f4", 3), ("paint", "u1", 4)])
VERTEX_FORMAT = ("3f 3f 3f1 x", "position", "normal", "paint")


def vertices(parts: list[Part]) -> Array:
    """(n, 3), for n triangles."""
    triangles = np.concatenate([part.triangles for part in parts])
    rgb = np.concatenate([np.broadcast_to(part.rgb, (len(part.triangles), 3)) for part in parts])
    made, normal = np.zeros((len(triangles), 3), VERTEX), area_vectors(triangles)
    made["position"], made["paint"][..., :3] = triangles, np.rint(255 * rgb[:, None])
    made["normal"] = (normal / (np.linalg.norm(normal, axis=1, keepdims=True) + 1e-12))[:, None]
    return made


def is_in_view(camera: Array, centre: Array, radius_m: Array | float) -> Array:
    """Whether each ball (n, 3) reaches in past the four sides of the view."""
    sides = camera[3] + np.vstack([camera[:2], -camera[:2]])
    inside_m = (centre @ sides[:, :3].T + sides[:, 3]) / np.linalg.norm(sides[:, :3], axis=1)
    return np.asarray(inside_m.min(axis=1) > -radius_m)


class Tiles:
    """In each, the triangles run from the largest to the smallest, and then come the cores."""

    def __init__(self, parts: list[Part], cores: Part) -> None:
        parts = [*parts, Part(np.zeros((1, 3, 3)), np.zeros(3)), cores]  # a buffer cannot be empty
        unsorted = vertices(parts)
        corners = unsorted["position"]
        is_detail = np.concatenate([np.broadcast_to(part.is_detail, len(part.triangles)) for part in parts])
        size_m = np.where(is_detail, np.sqrt(np.linalg.norm(area_vectors(corners), axis=1)), np.inf)
        size_m[len(size_m) - len(cores.triangles) :] = -1
        tile = (corners[:, 0, :2] // TILE_M) @ [1, 1e6]
        order = np.lexsort((-size_m, tile))
        self.vertices, self._minus_size_m, corners = unsorted[order], -size_m[order], corners[order]
        self._starts = run_starts(tile[order])
        self._ends = np.append(self._starts[1:], len(order))
        self._cores = self._ends - np.add.reduceat(self._minus_size_m > 0, self._starts, dtype=int)
        low = np.minimum.reduceat(corners.min(axis=1), self._starts)
        high = np.maximum.reduceat(corners.max(axis=1), self._starts)
        self._centre, self._radius_m = (low + high) / 2, np.linalg.norm(high - low, axis=1) / 2

    def visible(self, camera: Array, eye: Array, px_per_rad: float) -> Iterator[tuple[int, int]]:
        """Runs of triangles: the first, and one past the last. The nearest come first, and hide the rest."""
        distance_m = np.linalg.norm(self._centre - eye, axis=1)
        least_m = (LEAST_DETAIL_PX * (distance_m - self._radius_m) / px_per_rad).astype("f4")
        shown = np.flatnonzero(is_in_view(camera, self._centre, self._radius_m))
        for tile in shown[np.argsort(distance_m[shown])]:
            start, cores, end = (int(ends[tile]) for ends in (self._starts, self._cores, self._ends))
            if least_m[tile] < LEAST_DROPPED_M:
                yield start, cores
            else:
                yield start, start + int(np.searchsorted(self._minus_size_m[start:cores], -least_m[tile]))
                yield cores, end
