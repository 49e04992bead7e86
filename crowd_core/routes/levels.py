"""Changing level on a landing."""

from __future__ import annotations

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ..arrays import Array, dot, norm, where_true
from ..body import SIGHT_CLEARANCE_M
from ..city.walkable import Walkable
from ..region import Sieve
from .steering import Course
from .waypoints import Waypoints

FREE_SPOT_M = 0.34  # from everyone on the other level
SURROUNDED_COUNT, SURROUNDED_M = 3, 0.6
SAME_WAY_COS = 0.5
ONE_SPOT_M = 0.01  # two who are so close have no direction to each other


def change_levels(course: Course, count: int, walkable: Walkable, waypoints: Waypoints) -> None:
    """Whoever stands on the landing that they were bound for goes on along its other level, if their spot is free.

    Only the first `count` have routes.
    """
    if not len(walkable.landings):
        return
    bound_for = waypoints.landing[course.goal[:count]]
    rows = where_true((bound_for >= 0) | (course.landing[:count] >= 0))
    if not len(rows):
        return
    landing = np.where(bound_for[rows] >= 0, bound_for[rows], course.landing[rows])
    here = walkable.atlas_xy(course.xy[:, rows], walkable.landing_from[landing])
    is_on = shapely.intersects_xy(walkable.landings[landing], *here)
    course.landing[rows] = np.where(is_on, landing, -1)
    rows = rows[is_on & (bound_for[rows] >= 0)]
    if not len(rows):
        return
    sheet = walkable.landing_to[waypoints.landing[course.goal[rows]]]
    twin = waypoints.onward[course.goal[rows]]
    there = walkable.atlas_xy(course.xy[:, rows], sheet)
    # A wall on the other level may stand between this spot and the vertex.
    goes = walkable.walls.is_clear(there, waypoints.atlas_xy[:, twin], SIGHT_CLEARANCE_M)

    others = where_true(Sieve(course.xy[:, rows]).may_hold(course.xy))
    present = cKDTree(walkable.atlas_xy(course.xy[:, others], course.sheet[others]).T)
    arriving = cKDTree(there.T)
    near = arriving.sparse_distance_matrix(present, SURROUNDED_M, output_type="ndarray")
    in_way = near[near["v"] <= FREE_SPOT_M]
    # Nor does one step into the midst of those who have gone before.
    went_before = course.landing[others[near["j"]]] == course.landing[rows[near["i"]]]
    goes &= np.bincount(near["i"], went_before, len(rows)) < SURROUNDED_COUNT
    first, second = arriving.query_pairs(FREE_SPOT_M, output_type="ndarray").T
    goes[second[course.sheet[rows[first]] != course.sheet[rows[second]]]] = False
    # Someone who leaves at the same moment is not in the way, or two going opposite ways would wait for each other.
    stays = np.ones(len(course.goal), bool)
    while len(in_way):
        stays[rows] = ~goes
        blocked = in_way["i"][stays[others[in_way["j"]]]]
        if not goes[blocked].any():
            break
        goes[blocked] = False
    course.sheet[rows[goes]] = sheet[goes]
    course.goal[rows[goes]] = twin[goes]
    course.leg_start[:, rows[goes]] = waypoints.local_xy[:, twin[goes]]


def pairs_on_landings(course: Course, walkable: Walkable, within_m: float) -> tuple[Array, Array]:
    """Two rows (2, n) who are on one landing but on its different levels, and so share a floor; and their distance."""
    rows = where_true(course.landing >= 0)
    if len(rows) < 2:
        return np.empty((2, 0), int), np.empty(0)
    pairs = rows[cKDTree(course.xy[:, rows].T).query_pairs(within_m, output_type="ndarray").T]
    first, second = course.landing[pairs] % (len(walkable.landings) // 2)  # each is listed from either side
    distance_m = norm(course.xy[:, pairs[0]] - course.xy[:, pairs[1]])
    shares = (first == second) & np.not_equal(*course.sheet[pairs]) & (distance_m > ONE_SPOT_M)
    # In a square, people come to a tunnel's mouth from all sides. Those who are in it pass under the ones who are not.
    heading = course.heading[:, pairs]
    shares &= np.not_equal(*course.landing[pairs]) | (dot(heading[:, 0], heading[:, 1]) > SAME_WAY_COS)
    return pairs[:, shares], distance_m[shares]
