"""Steps: where they are, and which way is up."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, dot, where_true
from ..features import Features
from ..region import Region, Sieve, covering_cells
from ..shapes import grown, points, polygon_union, straight_lines


class Steps:
    """Those of a scene's pieces that are steps, in the atlas."""

    def __init__(self, pieces: Features) -> None:
        steps = pieces.take(np.flatnonzero(pieces.tags("kind") == "steps"))
        up = np.radians(steps.loose_numbers("up_deg"))
        self._up, self._tree = np.nan_to_num([np.sin(up), np.cos(up)]), shapely.STRtree(steps.shapes)
        self._cells = Sieve(covering_cells(polygon_union(steps.shapes), 1.0) + 0.5)

    def are_within(self, atlas_xy: Array, distance_m: float) -> Array:
        return Region(polygon_union(grown(self._tree.geometries, 1.1 * distance_m))).covers(atlas_xy)

    def meet(self, start: Array, end: Array) -> Array:
        """Whether each line runs over steps."""
        lines = self._tree.query(straight_lines(start, end), predicate="intersects")[0]
        return np.bincount(lines, minlength=start.shape[1]) > 0

    def climb(self, atlas_xy: Array, direction: Array) -> Array:
        """1 for someone who goes up steps, -1 down, 0 off them. Steps with no known top go up both ways.

        `direction` is (2, n), or (2, ways, n) for several at each place.
        """
        climb = np.zeros(direction.shape[1:], int)
        near = where_true(self._cells.may_hold(atlas_xy))
        row, flight = self._tree.query(points(atlas_xy[:, near]), predicate="intersects")
        row = near[row]
        climb[..., row] = np.where(dot(direction[..., row], self._up[:, flight]) < 0, -1, 1)
        return climb
