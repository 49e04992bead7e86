"""Gaps: straight lines from wall to wall. Whoever goes through a narrow place crosses one, whatever their path."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, cross, from_segment, gathered, norm, ragged_range, slices
from ..city.transects import Transects
from ..city.walkable import Walkable
from ..city.walls import Walls
from ..feedback import Feedback
from ..shapes import rings, segments, straight_lines

NARROWEST_GAP_M = 0.3
WIDEST_GAP_M = 25.0
GAPS_PER_CORNER = 3
HEAD_ON_SINE = 0.3
CORNERS_AT_ONCE = 8_192


class Gaps(Transects):
    def and_beside(self, walkable: Walkable, polygons: Array, feedback: Feedback) -> Gaps:
        """These, and the gaps that some polygons in the atlas leave: to the walls, and between each other."""
        if not len(polygons):
            return self
        start, end, _ = segments(rings(shapely.normalize(polygons)))
        outlines, walls = Walls(end, start), walkable.walls
        own_corners = start[:, walkable.in_area(start)]
        near_corners = walls.start[:, np.unique(walls.tree.query(polygons, "dwithin", WIDEST_GAP_M)[1])]
        pairs = [(own_corners, walls), (own_corners, outlines), (near_corners, outlines)]
        found = [_from_corners(walkable, corners, across, feedback) for corners, across in pairs]
        return Gaps(*np.concatenate([[self.start, self.end], *found], axis=-1))


def find_gaps(walkable: Walkable, feedback: Feedback) -> Gaps:
    """From each corner of a wall to the nearest walls across open ground. Every narrowest place is one of these."""
    return Gaps(*walkable.cache.call(_between_walls, walkable, feedback=feedback))


def _between_walls(walkable: Walkable, feedback: Feedback) -> Array:
    return _from_corners(walkable, walkable.walls.start, walkable.walls, feedback)


def _from_corners(walkable: Walkable, all_corners: Array, walls: Walls, feedback: Feedback) -> Array:
    """Starts and ends (2, 2, n)."""
    found = [np.empty((2, 2, 0))]
    for some in slices(all_corners.shape[1], CORNERS_AT_ONCE):
        feedback.progress(some.start / all_corners.shape[1])
        corners = all_corners[:, some]
        corner, wall = walls.tree.query(straight_lines(corners - WIDEST_GAP_M, corners + WIDEST_GAP_M))
        here, origin = gathered(corners, corner), gathered(walls.start, wall)
        along = gathered(walls.end, wall) - origin
        span = -from_segment(here - origin, along)
        width_m = norm(span)
        # Walls run with the walkable side on their right. A gap meets one more or less head-on.
        is_head_on = cross(along, span) > HEAD_ON_SINE * norm(along) * width_m
        rows = np.flatnonzero(is_head_on & (width_m > NARROWEST_GAP_M))
        rows = rows[walkable.in_room(gathered(here, rows) + gathered(span, rows) / 2)]
        rows = rows[np.argsort(corner[rows] + 1j * width_m[rows], kind="stable")]
        rows = rows[ragged_range(np.bincount(corner[rows]))[1] < GAPS_PER_CORNER]
        found.append(np.stack([gathered(here, rows), gathered(here, rows) + gathered(span, rows)]))
    return np.concatenate(found, axis=-1)
