"""How sloping ground slows people, for their choice of route and for their walk alike."""

from __future__ import annotations

import numpy as np
import shapely
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import spsolve

from ..arrays import Array, clamped, dot, norm
from ..city.walkable import Walkable
from ..errors import InputError
from ..feedback import Feedback
from ..raster import Raster
from ..region import Region
from ..shapes import polygon_union

STEEPEST = 0.6  # anything steeper is a wall or a roof in the elevation model, not a way
DOUBTFUL = 0.35
SHORTEST_M = 0.5


def speed_share(slope: Array) -> Array:
    """Tobler's hiking function, exp(-3.5·|s + 0.05|), over its value on the flat (Tobler 1993)."""
    return np.exp(-3.5 * (np.abs(clamped(slope, -STEEPEST, STEEPEST) + 0.05) - 0.05))


class Slopes:
    """Of a graph in the atlas. Where a height is unknown, the ground counts as flat."""

    def __init__(self, walkable: Walkable, xy: Array, edges: Array, terrain: Raster, feedback: Feedback) -> None:
        local_xy, is_carried = walkable.local_xy(xy), _is_carried(walkable, xy)
        span = local_xy[:, edges[1]] - local_xy[:, edges[0]]
        length_m = norm(span)
        z_m = np.where(is_carried, np.nan, terrain.interpolated(walkable.world_xy(xy)))
        if np.isnan(z_m).all():
            raise InputError(
                f"The elevation model '{terrain.name}' has no height for the scene's ground (level 0). "
                "Check its extent and its CRS."
            )
        if missing := np.isnan(z_m[~is_carried]).mean():
            feedback.warn(
                f"'{terrain.name}' has no height for {max(missing, 0.01):.0%} of the ways. They count as flat."
            )
        _span_gaps(z_m, is_carried, edges, length_m)
        rise_m = np.nan_to_num(z_m[edges[1]] - z_m[edges[0]])
        self.of_edges = rise_m / np.maximum(length_m, 1e-3)
        if (steep := (np.abs(self.of_edges) > DOUBTFUL).mean()) >= 0.05:
            feedback.warn(
                f"By '{terrain.name}', {steep:.0%} of the ways are steeper than {DOUBTFUL:.0%}. Check that its heights "
                "are in metres, and of the bare ground without buildings and trees."
            )

        # At each vertex, the plane that fits its edges best.
        (xx, xy_, yy, xz, yz) = (
            np.bincount(edges.ravel(), np.tile(product, 2), len(z_m)).astype(float)
            for product in (span[0] ** 2, span[0] * span[1], span[1] ** 2, *(span * rise_m))
        )
        xx, yy = xx + 0.01, yy + 0.01  # edges in one line say nothing of the slope across it
        self._gradient = (np.stack([yy * xz - xy_ * yz, xx * yz - xy_ * xz]) / (xx * yy - xy_**2)).astype(np.float32)

    def near(self, vertex: Array, heading: Array) -> Array:
        """The slope for those who walk near these vertices."""
        return dot(self._gradient.take(vertex, 1), heading)


def _is_carried(walkable: Walkable, xy: Array) -> Array:
    """On a bridge or in a tunnel, where the elevation model shows the river below or the hill above."""
    pieces = walkable.pieces
    is_built = np.isin(pieces.tags("kind"), ["bridge", "tunnel"]) & np.isnan(pieces.loose_numbers("joins_level"))
    is_built &= walkable.level_of(pieces.shapes) == 0
    inner = shapely.buffer(polygon_union(pieces.shapes[is_built]), -0.01)
    return np.asarray((walkable.levels[walkable.sheet_of(xy)] != 0) | Region(inner).covers(xy))


def _span_gaps(z_m: Array, is_carried: Array, edges: Array, length_m: Array) -> None:
    """Fill in heights that run evenly between the places where a bridge or tunnel meets the ground."""
    rows = np.flatnonzero(is_carried[edges].any(axis=0) & (is_carried | ~np.isnan(z_m))[edges].all(axis=0))
    links = csr_matrix((np.maximum(length_m[rows], SHORTEST_M) ** -2, tuple(edges[:, rows])), (len(z_m),) * 2)
    part = connected_components(links, directed=False)[1]
    free = np.flatnonzero(is_carried & np.isin(part, part[~np.isnan(z_m)]))
    if len(free):
        pull = laplacian(links + links.T).tocsr()[free]
        z_m[free] = spsolve(pull[:, free], -pull @ np.nan_to_num(z_m))
