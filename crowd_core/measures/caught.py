"""Those whom a hazard caught: where, when, and what they were doing."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array
from ..run.result import CAUGHT, Result
from ..shapes import coordinates, points

SQUARES_ACROSS_A_PLACE = 8


@dataclass(frozen=True)
class Caught:
    """Arrays are by person caught. Places are (2, n), in the world."""

    t_s: Array
    start_xy: Array
    xy: Array  # NaN if the model does not say
    street: Array
    has_set_off: Array

    def __len__(self) -> int:
        return len(self.t_s)

    def worst_places(self, radius_m: float, count: int) -> list[Array]:
        """The rows of those within the circle that holds most, then within that which holds most of the rest."""
        rows = np.flatnonzero(np.isfinite(self.xy[0]))
        places: list[Array] = []
        while len(rows) and len(places) < count:
            xy = self.xy[:, rows]
            first = np.unique(xy // (2 * radius_m / SQUARES_ACROSS_A_PLACE), axis=1, return_index=True)[1]
            tree, middles = cKDTree(xy.T), xy[:, first].T
            fullest = middles[tree.query_ball_point(middles, radius_m, return_length=True).argmax()]
            inside = tree.query_ball_point(fullest, radius_m)
            places.append(rows[inside])
            rows = np.delete(rows, inside)
        return sorted(places, key=len, reverse=True)


def find_caught(result: Result) -> Caught:
    crowd, walkable = result.crowd, result.walkable
    people = np.flatnonzero(result.status == CAUGHT)
    t_s, start_xy = result.caught_s[people], coordinates(crowd.people.shapes[people])

    # Someone who starts off the scene may be on the straight line to it.
    approach_s = crowd.approach_s[people]
    walked_s = np.where(crowd.stays[people], 0, t_s - (crowd.ready_s[people] - approach_s))
    share = np.divide(walked_s, approach_s, out=np.zeros(len(people)), where=approach_s > 0).clip(0, 1)
    atlas_xy = crowd.xy[:, people]
    xy = start_xy + share * (walkable.world_xy(atlas_xy) - start_xy)

    has_walked = np.isfinite(result.depart_s[people])
    is_known = has_walked & np.isfinite(result.caught_xy[0, people])
    atlas_xy[:, is_known] = result.caught_xy[:, people[is_known]]
    xy[:, has_walked] = np.where(is_known, walkable.world_xy(atlas_xy), np.nan)[:, has_walked]
    return Caught(t_s, start_xy, xy, walkable.field_at(points(atlas_xy), "street"), has_walked | (share > 0))
