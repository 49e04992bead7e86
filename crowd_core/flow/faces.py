"""The ground cut into *faces*, most of them triangles, by *chords* that run from wall to wall and never cross.

The chords are those edges of a Delaunay triangulation that lie on the ground. An edge that would cross a wall is left
out and not repaired, so one triangulation serves for any scene: the face there merely has more corners.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay, cKDTree

from ..arrays import Array, cross, dot, following_in, gathered, norm, run_starts
from ..city.walls import Walls
from ..packing import packable
from ..shapes import in_bulk, points, straight_lines

ON_WALL_M = 0.01
NUDGE_M = np.array([[1.3e-6], [0.7e-6]])  # so that in a regular scene no point lies exactly on a chord
LEAST_ANGLE = 1e-4  # between a chord and a wall
QHULL_OPTIONS = "Qbb Qc Qz Q12 Q5"  # scipy's own, and no survey of the rounding errors at the end


@packable
@dataclass(frozen=True)
class Faces:
    start: Array  # (2, chords), in the atlas
    end: Array
    sides: Array  # (2, chords): the face on the right of each, and that on its left
    corner_xy: Array  # (2, n), by face and in their order round it
    corner_face: Array
    area_m2: Array  # by face; 0 for the outline of an island that no chord reaches

    @property
    def is_triangle(self) -> Array:
        return np.asarray(np.bincount(self.corner_face) == 3)

    @cached_property
    def shapes(self) -> Array:
        outlines = in_bulk(shapely.linearrings, self.corner_xy.T, indices=self.corner_face)
        return np.where(self.area_m2 > 0, in_bulk(shapely.polygons, outlines), np.array(None))

    def at(self, atlas_xy: Array) -> Array:
        """The face of each point, or -1."""
        spot, face = self.tree.query(points(atlas_xy))
        is_in = shapely.intersects_xy(self.shapes[face], *atlas_xy[:, spot])
        found = np.full(atlas_xy.shape[1], -1)
        found[spot[is_in]] = face[is_in]
        return found

    @cached_property
    def tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)


def cut_into_faces(walls: Walls, spots: Array, slack_m: Array) -> Faces:
    """Each of the `spots` that lies on a wall becomes a corner, unless there is one within its slack."""
    xy, following = _corners(walls, spots, slack_m)
    xy = np.ascontiguousarray(xy + NUDGE_M)
    chords, angles = _chords(xy, following)
    origin, onward = _half_edges(following, chords, angles)
    count = len(origin)
    face = connected_components(csr_matrix((np.ones(count), (np.arange(count), onward)), (count, count)))[1]
    order = _round_each_face(face, onward)
    # A face lies on the right of its edges. The outline of an island runs the other way.
    area_m2 = np.bincount(face, cross(gathered(xy, origin[onward]), gathered(xy, origin))) / 2
    sides = face[len(following) :].reshape(2, -1)
    start, end, corner_xy = (gathered(xy, corners) for corners in (*chords, origin[order]))
    return Faces(start, end, sides, corner_xy, face[order], area_m2.clip(0))


def _corners(walls: Walls, spots: Array, slack_m: Array) -> tuple[Array, Array]:
    """The corners in their order round the walls, and the one that follows each."""
    is_new = cKDTree(walls.start.T, balanced_tree=False, compact_nodes=False).query(spots.T)[0] > slack_m
    spots, slack_m = spots[:, is_new], slack_m[is_new]
    spot, wall = walls.tree.query_nearest(points(spots), ON_WALL_M, all_matches=False)
    span = walls.end - walls.start
    length_m = norm(span)
    along_m = dot(spots[:, spot] - walls.start[:, wall], span[:, wall]) / length_m[wall]
    # Of spots that are close together, one serves for all.
    grain_m = 2 ** np.floor(np.log2(slack_m[spot]))
    key = wall + 1j * (along_m // grain_m + 0.5) * grain_m
    rows = np.unique(key, return_index=True)[1]
    rows = rows[np.lexsort((along_m[rows], wall[rows]))]
    rows = rows[(np.diff(along_m[rows], prepend=-1) > ON_WALL_M) | (np.diff(wall[rows], prepend=-1) > 0)]

    wall = np.append(np.arange(len(length_m)), wall[rows])
    along_m = np.append(np.zeros(len(length_m)), along_m[rows])
    order = np.lexsort((along_m, wall))
    wall, along_m = wall[order], along_m[order]
    ring = np.cumsum((walls.start != np.roll(walls.end, 1, axis=1)).any(axis=0))
    return walls.start[:, wall] + span[:, wall] * along_m / length_m[wall], following_in(ring[wall])


def _chords(xy: Array, following: Array) -> tuple[Array, Array]:
    """The corners (2, n) of each chord, and at each of them its angle from the wall that comes in there."""
    count, corner = len(following), np.arange(len(following))
    centred = xy - xy.mean(axis=1, keepdims=True)
    first, others = Delaunay(centred.T, qhull_options=QHULL_OPTIONS).vertex_neighbor_vertices
    pairs = np.stack([np.repeat(corner, np.diff(first)), others])
    is_found = np.zeros(count, bool)
    is_found[pairs[0, following[pairs[0]] == pairs[1]]] = True
    pairs = pairs[:, pairs[0] < pairs[1]]

    back = np.empty_like(xy)
    back[:, following] = xy - xy[:, following]

    def turn(here: Array, there: Array) -> Array:
        span, wall = gathered(xy, there) - gathered(xy, here), gathered(back, here)
        return np.asarray(np.arctan2(cross(wall, span), dot(wall, span)) % (2 * np.pi))

    angles = turn(pairs, pairs[::-1])
    is_inside = ((angles > LEAST_ANGLE) & (angles < turn(corner, following)[pairs] - LEAST_ANGLE)).all(axis=0)
    pairs, angles = pairs[:, is_inside], angles[:, is_inside]
    # Only a wall that is no edge of the triangulation can be crossed by one.
    missing = shapely.STRtree(straight_lines(xy[:, ~is_found], xy[:, following[~is_found]]))
    crossing = missing.query(straight_lines(xy[:, pairs[0]], xy[:, pairs[1]]), "crosses")[0]
    return np.delete(pairs, crossing, axis=1), np.delete(angles, crossing, axis=1)


def _half_edges(following: Array, chords: Array, angles: Array) -> tuple[Array, Array]:
    """The walls, the chords, and the chords backwards: where each begins, and the next round the face on its right."""
    walls, count = len(following), chords.shape[1]
    origin = np.append(np.arange(walls), chords)
    order = np.lexsort((np.append(np.full(walls, np.inf), angles), origin))
    rank = np.argsort(order)
    twin = walls + np.roll(np.arange(2 * count), count)
    return origin, order[np.append(run_starts(origin[order])[following], rank[twin] + 1)]


def _round_each_face(face: Array, onward: Array) -> Array:
    """The half-edges by face, and in their order round it."""
    rank = np.zeros(len(face), int)
    first = at = np.unique(face, return_index=True)[1]
    while len(at):
        goes_on = onward[at] != first
        first, at = first[goes_on], at[goes_on]
        rank[onward[at]] = rank[at] + 1
        at = onward[at]
    return np.lexsort((rank, face))
