"""Straight lines across the ways, and the legs of a walk that cross them."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, cross, from_segment, gathered, norm, slices
from ..shapes import straight_lines

LEGS_AT_ONCE = 8_192


class Transects:
    """In the atlas."""

    def __init__(self, start: Array, end: Array) -> None:
        self.start = np.ascontiguousarray(start)
        self.end = np.ascontiguousarray(end)
        self.width_m = norm(end - start)
        self.lines = straight_lines(start, end)
        self._tree = shapely.STRtree(self.lines)

    def crossed_by(self, start: Array, end: Array) -> tuple[Array, Array, Array]:
        """Each crossing by one of these legs: the leg, the transect, and +1 towards its left or -1 the other way."""
        found = [np.empty((3, 0), int)]
        for some in slices(start.shape[1], LEGS_AT_ONCE):
            own_start, own_end = np.ascontiguousarray(start[:, some]), np.ascontiguousarray(end[:, some])
            leg, transect = self._tree.query(straight_lines(own_start, own_end))
            sign = self.crossing_signs(transect, gathered(own_start, leg), gathered(own_end, leg))
            found.append(np.stack([leg + some.start, transect, sign]).compress(sign, axis=1))
        leg, transect, sign = np.hstack(found)
        return leg, transect, sign

    def crossing_signs(self, transect: Array, start: Array, end: Array) -> Array:
        """For pairs of a transect and a leg: 0 unless the leg crosses it."""
        origin = gathered(self.start, transect)
        span = gathered(self.end, transect) - origin
        sign = (cross(span, end - origin) > 0).astype(int) - (cross(span, start - origin) > 0)
        return np.asarray(sign * (cross(end - start, origin - start) * cross(end - start, origin + span - start) < 0))

    def distances_m(self, transect: Array, xy: Array) -> Array:
        origin = self.start[:, transect]
        return norm(from_segment(xy - origin, self.end[:, transect] - origin))
