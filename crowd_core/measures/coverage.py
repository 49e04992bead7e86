"""How much of each square of a grid some polygons cover, exactly, as a font rasteriser finds it.

A piece of outline that rises by dy adds dy to all the squares on its right, and a part of that to its own. So the work
follows the outline and the area, and never the bounding box.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, ragged_range, run_starts

LEAST_SHARE = 1e-6


@dataclass(frozen=True)
class Coverage:
    """Sorted by owner, row and column."""

    owner: Array
    column: Array
    row: Array
    share: Array


def coverage(start: Array, end: Array, owner: Array) -> Coverage:
    """Outlines (2, n) in squares from 0, with the inside on their right. One owner's polygons must not overlap."""
    start, end, source = cut_at_grid(start, end)
    owner = owner[source]
    middle, rise = (start + end) / 2, end[1] - start[1]
    column, row = np.floor(middle).astype(int)
    own_part = rise * (column + 1 - middle[0])
    key = (owner * (row.max() + 1) + row) * (column.max() + 1) + column
    order = np.argsort(key, kind="stable")
    starts = run_starts(key[order])
    first, rise, own_part = (
        order[starts],
        np.add.reduceat(rise[order], starts),
        np.add.reduceat(own_part[order], starts),
    )

    beyond = np.cumsum(rise)  # 1 where the squares up to the next piece are inside, else 0
    length = np.where(beyond > 0.5, np.diff(key[first], append=0), 1)
    edge_share = beyond - rise + own_part
    is_covered = edge_share > LEAST_SHARE  # else its run begins with the next square
    length -= ~is_covered
    begins = np.cumsum(length) - length
    share = np.ones(length.sum(), np.float32)
    share[begins[is_covered]] = edge_share[is_covered]
    columns = (column[first] + ~is_covered - begins).astype(np.int32).repeat(length)
    columns += np.arange(len(share), dtype=np.int32)
    return Coverage(
        owner[first].astype(np.int32).repeat(length), columns, row[first].astype(np.int32).repeat(length), share
    )


def cut_at_grid(start: Array, end: Array) -> tuple[Array, Array, Array]:
    """Segments cut at each whole number of both axes, in order; and the segment that each piece came from."""
    start, end, source = _split(start, end, 0)
    start, end, piece = _split(start, end, 1)
    return start, end, source[piece]


def _split(start: Array, end: Array, axis: int) -> tuple[Array, Array, Array]:
    """Segments cut at each whole number of one axis, and the segment that each piece came from."""
    first, last = np.floor(start[axis]), np.floor(end[axis])
    source, step = ragged_range(np.abs(last - first).astype(int) + 1)
    start, span = start[:, source], (end - start)[:, source]
    line = first[source] + np.where(span[axis] > 0, step, 1 - step)
    from_share = np.divide(line - start[axis], span[axis], out=np.zeros(len(step)), where=step > 0)
    to_share = np.where(np.roll(step, -1) > 0, np.roll(from_share, -1), 1)
    return start + span * from_share, start + span * to_share, source
