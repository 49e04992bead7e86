"""Giving people new routes, and keeping the record of it."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..body import SIGHT_CLEARANCE_M
from ..feedback import SILENT, Feedback
from ..motion.walkers import Walkers
from .first_goals import first_goals, route_lengths_m, wanted_trees
from .result import INSIDE, UNREACHABLE, Result


def change_goals(result: Result, walkers: Walkers, rows: Array, goal: Array) -> Array:
    """Set these walkers on new routes. Returns how much longer each has become."""
    routes, people = result.routes, walkers.person[rows]
    xy = routes.walkable.atlas_xy(walkers.xy[:, rows], walkers.sheet[rows])
    longer_m = route_lengths_m(routes, goal, xy) - route_lengths_m(routes, walkers.goal[rows], xy)
    result.route_m[people] += longer_m
    result.changes.append(np.stack([people, walkers.goal[rows], goal]))
    walkers.goal[rows], walkers.is_direct[rows] = goal, True
    return np.asarray(longer_m)


def needs_route(result: Result, people: Array, xy: Array, goal: Array, looks: Array | bool) -> Array:
    """Whose route no longer holds. Those who `looks` marks also look for a barrier on the way to their goal."""
    routes = result.routes
    if len(doubtful := people[routes.is_outdated[goal]]):
        wanted_trees(routes, result.crowd, doubtful)  # most find that their route is still the best
    is_needed = routes.is_outdated[goal]
    if len(rows := np.flatnonzero(looks & ~is_needed)):
        is_needed[rows] = ~routes.sight.is_unbarred(xy[:, rows], routes.atlas_xy[:, goal[rows]], SIGHT_CLEARANCE_M)
    return np.asarray(is_needed)


def new_goals(result: Result, people: Array, xy: Array, feedback: Feedback = SILENT) -> Array:
    """A vertex for each, or -1 for those who now have no way out, which their status then says."""
    goal = first_goals(result.routes, result.crowd, people, xy, feedback, may_give_up=True)
    result.status[people] = np.where(goal >= 0, INSIDE, UNREACHABLE)
    return goal
