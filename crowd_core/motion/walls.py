"""The walls round each walker at one step, and the moves that they allow."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, columns_of, cross, dot, gathered, least_by, norm, run_starts, where_true
from ..body import BODY_RADIUS_M, LEAST_WALL_DISTANCE_M
from .segment_grid import NearSegments

# Between two walls the second push undoes the first, and without the third the whole move would be held back.
SLIDING_PASSES_M = (BODY_RADIUS_M, BODY_RADIUS_M, LEAST_WALL_DISTANCE_M + 0.002)
SQUEEZING_PASSES_M = SLIDING_PASSES_M[-1:]
OPEN_M = 1e3


@dataclass(frozen=True)
class NearestWall:
    normal: Array  # (2, n), from the wall to the walker; zero where there is none
    gap_m: Array  # between the body and the wall

    def take(self, rows: Array | slice) -> NearestWall:
        return NearestWall(columns_of(self.normal, rows), columns_of(self.gap_m, rows))


class WallContacts:
    """A segment is convex, so a move that stays behind its tangent stays clear of it, however thin the wall."""

    def __init__(self, near: NearSegments, xy: Array) -> None:
        offset = near.offsets(xy)
        self._walker, self._count, self._distance_m = near.walker, xy.shape[1], norm(offset)
        self._normal = offset / self._distance_m

    def nearest(self) -> NearestWall:
        return self._nearest_of(self._walker, self._distance_m, self._normal, self._count)

    def either_side(self, heading: Array) -> NearestWall:
        """The nearest wall to the right, then the nearest to the left, on an axis before the walkers'."""
        is_left = cross(gathered(heading, self._walker), self._normal) < 0
        pairs = np.concatenate([where_true(~is_left), where_true(is_left)])
        owner = (self._walker + is_left * self._count)[pairs]
        both = self._nearest_of(owner, self._distance_m[pairs], gathered(self._normal, pairs), 2 * self._count)
        return NearestWall(both.normal.reshape(2, 2, -1), both.gap_m.reshape(2, -1))

    @staticmethod
    def _nearest_of(owner: Array, distance_m: Array, normals: Array, count: int) -> NearestWall:
        least_m = least_by(owner, distance_m, count, OPEN_M)
        pairs = where_true(distance_m == least_m[owner])
        normal = np.zeros((2, count), np.float32)
        normal[0][owner[pairs]], normal[1][owner[pairs]] = gathered(normals, pairs)
        return NearestWall(normal, least_m - BODY_RADIUS_M)

    def touching(self) -> tuple[Array, Array, Array]:
        """Who is pressed into a wall; and for each the normal of the nearest one, and how deep."""
        pairs = self._deepest(BODY_RADIUS_M - self._distance_m)
        return self._walker[pairs], gathered(self._normal, pairs), BODY_RADIUS_M - self._distance_m[pairs]

    def _deepest(self, depth_m: Array) -> Array:
        """One pair for each walker who is pressed into a wall: two pieces of one wall would otherwise push twice."""
        if not len(pairs := where_true(depth_m > 1e-4)):
            return pairs
        pairs = pairs[np.lexsort((-depth_m[pairs], self._walker[pairs]))]
        return pairs[run_starts(self._walker[pairs])]

    def slide(self, move: Array, passes_m: tuple[float, ...] = SLIDING_PASSES_M) -> None:
        """Take from each move, in place, the part that would press a body into a wall."""
        for clearance_m in passes_m:
            depth_m = clearance_m - self._distance_m - dot(gathered(move, self._walker), self._normal)
            if not len(pairs := self._deepest(depth_m)):
                return
            move[:, self._walker[pairs]] += depth_m[pairs] * gathered(self._normal, pairs)

    def hold_back(self, move: Array, share: Array) -> None:
        """Lower each move's share to what keeps the centre at its least distance from every wall."""
        approach_m = -dot(gathered(move, self._walker), self._normal)
        free_m = np.maximum(self._distance_m - LEAST_WALL_DISTANCE_M, 0)
        if len(pairs := where_true(approach_m > free_m)):
            np.minimum.at(share, self._walker[pairs], free_m[pairs] / approach_m[pairs])
