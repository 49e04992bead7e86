"""Which walkers belong to one crowd. What is known in a crowd is known to all of it, and to nobody else."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ..arrays import Array, rows_by_key

CELL_M = 10.0
CELLS_ACROSS = 2**13  # more than the widest scene has
CROWDED_COUNT = 12  # in one cell
IN_SIGHT_M = 40.0  # of a crowded cell


def find_crowds(local_xy: Array) -> list[Array]:
    """The rows of each crowd: those in sight of a crowded place, or of another that is in sight of that one."""
    column, row = np.floor(local_xy / CELL_M).astype(np.int32) + CELLS_ACROSS // 2
    cells, counts = np.unique(key := column * CELLS_ACROSS + row, return_counts=True)
    if counts.max(initial=0) < CROWDED_COUNT:
        return []
    cell, middles = np.searchsorted(cells, key), CELL_M * np.column_stack(np.divmod(cells, CELLS_ACROSS))
    crowded = cKDTree(middles[counts >= CROWDED_COUNT])
    pairs = crowded.query_pairs(IN_SIGHT_M, output_type="ndarray").T
    links = csr_matrix((np.ones(pairs.shape[1]), tuple(pairs)), (crowded.n,) * 2)
    crowd = np.append(connected_components(links, directed=False)[1], -1)
    nearest = crowded.query(middles, distance_upper_bound=IN_SIGHT_M)[1]
    return [rows for number, rows in rows_by_key(crowd[nearest][cell]).items() if number >= 0]
