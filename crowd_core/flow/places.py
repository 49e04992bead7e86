"""Faces joined into places. A chord stays as an opening if it could hold a crowd up, or to keep a place small."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from ..arrays import Array, least_by, run_starts
from .faces import Faces

NECK_SHARE = 0.93  # of the ground's width on both sides
MOUTH_SHARE = 0.5  # of its width on one side
LEAST_PLACE_M2 = 2.0
LONGEST_PLACE_M = 25.0


def join_faces(faces: Faces, width_m: Array) -> tuple[Array, Array]:
    """The place of each face, and whether each chord is an opening. `width_m` is what each chord is worth."""
    is_left = ~_is_idle(faces, width_m)
    count = len(faces.area_m2)
    links = csr_matrix((np.ones((~is_left).sum()), tuple(faces.sides[:, ~is_left])), (count, count))
    count, part = connected_components(links, directed=False)
    chords = np.flatnonzero(is_left)
    chords = chords[np.argsort(-width_m[chords], kind="stable")]
    sides = part[faces.sides[:, chords]]

    breadth_m = np.zeros(count)
    np.maximum.at(breadth_m, sides.ravel(), np.tile(width_m[chords], 2))
    rows = np.flatnonzero(faces.area_m2[faces.corner_face] > 0)
    rows = rows[np.argsort(part[faces.corner_face[rows]], kind="stable")]
    owner = part[faces.corner_face[rows]]
    corners = np.array([least_by(owner, sign * it[rows], count, np.inf) for sign in (1, -1) for it in faces.corner_xy])
    area_m2 = np.bincount(part, faces.area_m2)
    place, is_opening = _join_widest_first(sides, width_m[chords], breadth_m, area_m2, corners)
    is_left[chords] = is_opening
    return np.unique(place, return_inverse=True)[1][part], is_left


def _is_idle(faces: Faces, width_m: Array) -> Array:
    """The only chord of a triangle, and the wider of two: whoever goes through the triangle passes the narrower too."""
    face, chord = faces.sides.ravel(), np.tile(np.arange(len(width_m)), 2)
    order = np.lexsort((chord, -width_m[chord], face))
    widest = order[run_starts(face[order])]
    is_simple = faces.is_triangle & (np.bincount(face, minlength=len(faces.area_m2)) < 3)
    return np.bincount(chord[widest[is_simple[face[widest]]]], minlength=len(width_m)) > 0


def _join_widest_first(
    sides: Array, width_m: Array, breadths_m: Array, areas_m2: Array, corners: Array
) -> tuple[Array, Array]:
    """Kruskal's method, so that of several chords in a row the narrowest is the one that stays.

    `corners` (4, parts) are each part's west and south, and its east and north negated.
    """
    head = list(range(len(areas_m2)))
    breadth_m, area_m2, box = breadths_m.tolist(), areas_m2.tolist(), list(zip(*corners.tolist()))

    def head_of(part: int) -> int:
        while head[part] != part:
            head[part] = head[head[part]]
            part = head[part]
        return part

    is_opening = []
    for right, left, chord_m in zip(*sides.tolist(), width_m.tolist()):
        one, other = head_of(right), head_of(left)
        is_neck = chord_m < NECK_SHARE * breadth_m[one] and chord_m < NECK_SHARE * breadth_m[other]
        if is_neck or one == other:
            is_opening.append(is_neck)
            continue
        wider_m = max(breadth_m[one], breadth_m[other])
        west, south, east, north = both = tuple(map(min, box[one], box[other]))
        is_long = -min(west + east, south + north) > LONGEST_PLACE_M
        is_scrap = min(area_m2[one], area_m2[other]) < LEAST_PLACE_M2
        is_opening.append(not is_scrap and (is_long or chord_m < MOUTH_SHARE * wider_m))
        if not is_opening[-1]:
            head[other] = one
            breadth_m[one], box[one] = wider_m, both
            area_m2[one] += area_m2[other]
    return np.array([head_of(part) for part in range(len(head))]), np.array(is_opening, bool)
