"""Where the rest of each walker's group is. Members are found by group, not among the nearest neighbours."""

from __future__ import annotations

import numpy as np

from ..arrays import gathered, norm, ragged_range, run_starts, where_true
from ..city.walkable import Walkable
from ..people.groups import STRANGERS
from .walkers import Walkers

SIGHT_M = 0.01


def find_groups(walkers: Walkers, walkable: Walkable, together_m: float, range_m: float) -> None:
    """Set `to_group`: the way to the centre of the other members who are in range, on one's level and in sight."""
    rows = where_true(walkers.relation != STRANGERS)
    if not len(rows):
        return
    rows = rows[np.argsort(walkers.group[rows], kind="stable")]
    starts = run_starts(walkers.group[rows])
    sizes = np.diff(starts, append=len(rows))
    own, rank = ragged_range(np.repeat(sizes, sizes))
    other = np.repeat(starts, sizes)[own] + rank
    xy = walkable.atlas_xy(gathered(walkers.xy, rows), walkers.sheet[rows])
    offset = gathered(xy, other) - gathered(xy, own)
    distance_m = norm(offset)
    counts = (own != other) & (distance_m <= range_m)
    # Sight costs the most, and changes nothing for someone whose whole group is close by.
    is_apart = np.bincount(own, counts & (distance_m > together_m), len(rows)) > 0
    pairs = where_true(counts & is_apart[own])
    counts[pairs] = walkable.walls.is_clear(xy[:, own[pairs]], xy[:, other[pairs]], SIGHT_M)
    members = np.maximum(np.bincount(own, counts, len(rows)), 1)
    walkers.to_group[:, rows] = [np.bincount(own, part * counts, len(rows)) / members for part in offset]
