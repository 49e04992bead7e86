"""People who are given at one point stand round it, on the ground that they can walk to from there.

Each point floods a fine grid over the standing room, and takes the free places that it comes to first. Neighbours on
the grid are nearer to each other than two people on either side of a wall can be, so no flood passes one.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ..arrays import Array, norm, ragged_range, ranks_within, side_by_side
from ..body import BODY_RADIUS_M, STANDING_CLEARANCE_M
from ..city.exits import Exits
from ..city.walkable import Walkable
from ..feedback import Feedback
from ..region import Region
from ..shapes import grown, points, polygon_union, rings, straight_lines
from ..words import counted
from .crowd import Crowd

GRID_M = 0.31  # its diagonal is under twice the standing clearance
# A node is a place if (column + a·row) is a multiple of b. These give 2.1, 2.6, 3.5 and 5.2 persons/m².
PATTERNS = ((2, 5), (2, 4), (1, 3), (1, 2))
FARTHEST_M = 500.0
MOST_FLOODS = 40
RING_M = 2.0
TOGETHER_S = 3.0  # those who appear within this time need places of their own, or the point would hold them up
OCTAGON = 1.0824  # a path on the grid is at most this much longer than a straight line
STEPS = np.array([[1, 0, -1, 0, 1, 1, -1, -1], [0, 1, 0, -1, 1, -1, 1, -1]])
CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1]])


def gather_round_points(walkable: Walkable, crowd: Crowd, exits: Exits, closed: Array, feedback: Feedback) -> Crowd:
    """Nobody is put beyond an exit, or beyond the edge of the `closed` polygons, which are in the atlas."""
    rows = np.flatnonzero(crowd.is_placed & ~crowd.is_shut_in & (crowd.doors.of_person < 0))
    point, rank = _ranks_at_points(crowd, rows)
    if not rank.any():
        return crowd
    must_leave = ~_is_safe(exits, crowd.asked_xy[:, rows]) | crowd.people.is_filled("via")[rows]
    present_xy = crowd.xy[:, rows[rank == 0]]
    rows, point, rank = (values[must_leave & (rank > 0)] for values in (rows, point, rank))
    _, first, point = np.unique(point, return_index=True, return_inverse=True)
    centres, wanted = crowd.xy[:, rows[first]], np.zeros(len(first), int)
    np.maximum.at(wanted, point, rank)

    edges = np.append(exits.lines, rings(np.concatenate([closed, exits.refuges, np.full(1, exits.zone)])))
    owner, places_xy = _places_round(Ground(walkable, edges, feedback), centres, wanted, present_xy)
    found = np.bincount(owner, minlength=len(wanted))
    if len(short := np.flatnonzero(found < wanted)):
        feedback.warn(
            f"There is no room round {counted(len(short), 'point')} for {(wanted - found).sum():,} of the people "
            "there. They step onto the scene as places come free, so the crowding is understated. "
            f"The first: {crowd.people.label(rows[first[short[0]]])}. Check its count, and the scene round it."
        )

    # The first of each point keeps it. Those who find no place of their own share one.
    rank %= found[point] + 1
    rows, point, rank = (values[rank > 0] for values in (rows, point, rank))
    xy, asked_xy, shapes = crowd.xy.copy(), crowd.asked_xy.copy(), crowd.people.shapes.copy()
    xy[:, rows] = places_xy[:, (np.cumsum(found) - found)[point] + rank - 1]
    rows = rows[crowd.approach_s[rows] == 0]  # the others still start off the scene, and step onto it side by side
    asked_xy[:, rows] = xy[:, rows]
    shapes[rows] = points(walkable.world_xy(xy[:, rows]))
    return replace(crowd, xy=xy, asked_xy=asked_xy, people=replace(crowd.people, shapes=shapes))


def _ranks_at_points(crowd: Crowd, rows: Array) -> tuple[Array, Array]:
    """Each one's point, and their rank among those who appear there at about the same time. Groups keep together."""
    x, y = crowd.asked_xy[:, rows].round(3)
    point = np.unique(x + 1j * y, return_inverse=True)[1]
    batch = np.unique(point + 1j * (crowd.appear_s[rows] // TOGETHER_S), return_inverse=True)[1]
    return point, ranks_within(batch, crowd.group[rows])


def _is_safe(exits: Exits, xy: Array) -> Array:
    is_outside = exits.zone is not None and ~shapely.intersects_xy(exits.zone, *xy)
    return np.asarray(Region(polygon_union(exits.refuges)).covers(xy) | is_outside)


class Ground:
    """The standing room, parted by some lines as if they were walls. Nodes are (2, n) whole numbers."""

    def __init__(self, walkable: Walkable, edges: Array, feedback: Feedback) -> None:
        self.feedback = feedback.unmeasured()
        self._walkable = walkable
        self._edges = shapely.STRtree(edges)
        self._beside_edges = Region(polygon_union(grown(edges, STANDING_CLEARANCE_M + 0.02)))

    def has(self, node: Array) -> Array:
        return np.asarray(self._walkable.in_room(node * GRID_M) & ~self._beside_edges.covers(node * GRID_M))

    def nodes_beside(self, xy: Array) -> tuple[Array, Array]:
        """The nodes next to some standing places, and the place of each."""
        owner = np.repeat(np.arange(xy.shape[1]), CORNERS.shape[1])
        node = (np.floor(xy / GRID_M).astype(int)[:, :, None] + CORNERS[:, None]).reshape(2, -1)
        is_near = self.has(node)
        is_near[self._edges.query(straight_lines(xy[:, owner], node * GRID_M), "intersects")[0]] = False
        return node[:, is_near], owner[is_near]


@dataclass(frozen=True)
class Front:
    """Nodes that a flood has come next to."""

    node: Array
    owner: Array
    walk_m: Array

    def take(self, rows: Array) -> Front:
        return Front(self.node[:, rows], self.owner[rows], self.walk_m[rows])

    def spread(self) -> Front:
        node = (self.node[:, :, None] + STEPS[:, None]).reshape(2, -1)
        return Front(node, self.owner.repeat(STEPS.shape[1]), (self.walk_m[:, None] + GRID_M * norm(STEPS)).ravel())


def _places_round(ground: Ground, centres: Array, wanted: Array, present_xy: Array) -> tuple[Array, Array]:
    """The centre of each place, and the places; in rings from the inside out, so that neighbours follow each other.

    A crowd that runs out of ground is placed again, more tightly.
    """
    owner, xy, is_short = np.empty(0, int), np.empty((2, 0)), wanted > 0
    for pattern in PATTERNS:
        owner, xy = owner[~is_short[owner]], xy[:, ~is_short[owner]]
        missing = np.where(is_short, wanted, 0)
        # A flood that others close in starts again when they are done, and passes through them.
        for _ in range(MOST_FLOODS):
            taken = cKDTree(np.hstack([present_xy, xy]).T, balanced_tree=False)
            new_owner, new_xy = _flood(ground, centres, missing, pattern, taken)
            owner, xy = np.append(owner, new_owner), np.hstack([xy, new_xy])
            missing -= np.bincount(new_owner, minlength=len(missing))
            if not len(new_owner) or not missing.any():
                break
        if not (is_short := missing > 0).any():
            break
    offset = xy - centres[:, owner]
    order = np.lexsort((np.arctan2(*offset), norm(offset) // RING_M, owner))
    return owner[order], xy[:, order]


def _flood(
    ground: Ground, centres: Array, wanted: Array, pattern: tuple[int, int], taken: cKDTree
) -> tuple[Array, Array]:
    """All centres at once, each until it has the places that it wants. A node belongs to the first to reach it."""
    missing, active = wanted.copy(), np.flatnonzero(wanted)
    node, owner = ground.nodes_beside(centres[:, active])
    front = Front(node, active[owner], norm(node * GRID_M - centres[:, active[owner]]))
    seen = np.array([np.iinfo(np.int64).max])  # sorted; the last only ends each search
    owners, places = [np.empty(0, int)], [np.empty((2, 0))]
    for reach_m in np.arange(GRID_M, FARTHEST_M, GRID_M):
        ground.feedback.progress(0)
        # In the open the straight distance counts, so that the crowd is round.
        away_m = np.maximum(norm(front.node * GRID_M - centres[:, front.owner]), front.walk_m / OCTAGON)
        key = (front.node[0] << 32) + front.node[1]
        rows = np.flatnonzero((missing[front.owner] > 0) & (seen[np.searchsorted(seen, key)] != key))
        if not len(rows):
            break
        rows = rows[np.argsort(front.walk_m[rows], kind="stable")]
        rows = rows[np.unique(key[rows], return_index=True)[1]]
        due, later = rows[away_m[rows] <= reach_m], rows[away_m[rows] > reach_m]
        seen = np.insert(seen, np.searchsorted(seen, key[due]), key[due])
        due = due[ground.has(front.node[:, due])]

        free = due[(front.node[0, due] + pattern[0] * front.node[1, due]) % pattern[1] == 0]
        free = free[np.isinf(taken.query(front.node[:, free].T * GRID_M, distance_upper_bound=2 * BODY_RADIUS_M)[0])]
        free = free[np.lexsort((away_m[free], front.owner[free]))]
        free = free[ragged_range(np.bincount(front.owner[free]))[1] < missing[front.owner[free]]]
        missing -= np.bincount(front.owner[free], minlength=len(missing))
        owners.append(front.owner[free])
        places.append(front.node[:, free] * GRID_M)
        front = side_by_side([front.take(later), front.take(due).spread()])
    return np.concatenate(owners), np.hstack(places)
