"""Straight lines across the ways, and the legs of a walk that cross them."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, cross, from_segment, gathered, norm
from ..shapes import straight_lines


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
        start, end = np.ascontiguousarray(start), np.ascontiguousarray(end)
        leg, transect = self._tree.query(straight_lines(start, end))
        sign = self.crossing_signs(transect, gathered(start, leg), gathered(end, leg))
        return leg[sign != 0], transect[sign != 0], sign[sign != 0]

    def crossing_signs(self, transect: Array, start: Array, end: Array) -> Array:
        """For pairs of a transect and a leg: 0 unless the leg crosses it."""
        origin = gathered(self.start, transect)
        span = gathered(self.end, transect) - origin
        sign = (cross(span, end - origin) > 0).astype(int) - (cross(span, start - origin) > 0)
        return np.asarray(sign * (cross(end - start, origin - start) * cross(end - start, origin + span - start) < 0))

    def distances_m(self, transect: Array, xy: Array) -> Array:
        origin = self.start[:, transect]
        return norm(from_segment(xy - origin, self.end[:, transect] - origin))
