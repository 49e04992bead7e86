"""The pieces that an outline cuts off the squares of a grid, without an overlay."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, norm, ragged_range
from .coverage import cut_at_grid

CORNERS = np.array([[0, 0, 1, 1], [0, 1, 1, 0]])  # clockwise
ROUNDING = 1e-9


def pieces_on_the_right(start: Array, end: Array) -> tuple[Array, Array, Array]:
    """For each passage of an outline (2, n) through a square, the part of the square that lies on its right.

    Gives those polygons, the column and row (2, m) of their squares, and a segment that each passage belongs to.
    Where two passages bound one piece, neither's polygon is that piece.
    """
    start, end, segment = cut_at_grid(start, end)
    rows = np.flatnonzero(norm(end - start) > ROUNDING)
    start, end, segment = start[:, rows], end[:, rows], segment[rows]
    square, begins = np.floor((start + end) / 2), np.ones(len(rows), bool)
    begins[1:] = (square[:, 1:] != square[:, :-1]).any(axis=0) | (norm(start[:, 1:] - end[:, :-1]) > ROUNDING)
    first, last = np.flatnonzero(begins), np.flatnonzero(np.roll(begins, -1))
    square = square[:, first]

    # From where it leaves the square, the polygon follows the border back to where it came in.
    leaves, enters = _round_border(end[:, last] - square), _round_border(start[:, first] - square)
    owner, rank = ragged_range((np.floor(enters + 4 * (enters < leaves)) - np.floor(leaves)).astype(int))
    corners = square[:, owner] + CORNERS[:, (leaves.astype(int)[owner] + 1 + rank) % 4]
    each = np.arange(len(first))
    xy = np.hstack([start, end[:, last], corners, start[:, first], start[:, first]])  # a ring has at least four
    ring = np.concatenate([np.cumsum(begins) - 1, each, owner, each, each])
    order = np.argsort(ring, kind="stable")
    outlines = shapely.linearrings(xy.T[order], indices=ring[order]) if len(ring) else np.empty(0, object)
    return np.asarray(shapely.polygons(outlines)), square.astype(np.int32), segment[first]


def _round_border(xy: Array) -> Array:
    """How far clockwise from the lower left corner each place on a unit square's border lies, from 0 to 4."""
    x, y = np.clip(xy, 0, 1)
    return np.asarray(np.choose(np.argmin([x, 1 - y, 1 - x, y], axis=0), [y, 1 + x, 3 - y, 4 - x]))
