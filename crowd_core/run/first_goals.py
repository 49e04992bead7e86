"""Each person's first or new route: to the nearest exit, the one they were told, or their group's."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, norm, run_starts
from ..body import SIGHT_CLEARANCE_M
from ..feedback import Feedback
from ..people.crowd import Crowd
from ..routes.routes import Routes

TOGETHER_M = 15.0


def wanted_trees(routes: Routes, crowd: Crowd, people: Array) -> Array:
    """For each of these rows of the crowd, the tree to the exits that they may use."""
    names = np.array([name.lower() for name in routes.exits.names])
    assigned, which = np.unique(crowd.exit[people], return_inverse=True)
    exit_sets = [tuple(np.flatnonzero((first < 0) | (names == names[first])).tolist()) for first in assigned]
    return np.asarray(routes.trees_to(exit_sets)[which])


def first_goals(
    routes: Routes, crowd: Crowd, people: Array, xy: Array, feedback: Feedback, may_give_up: bool = False
) -> Array:
    """A vertex for each person, or -1 for one with no way out. With `may_give_up`, any exit is better than none."""
    goal = routes.best_vertex(xy, wanted_trees(routes, crowd, people), feedback=feedback)
    if may_give_up and len(rows := np.flatnonzero((goal < 0) & (crowd.exit[people] >= 0))):
        goal[rows] = routes.best_vertex(xy[:, rows], np.repeat(routes.trees_to([routes.every_exit]), len(rows)))

    # A group follows the member who is nearest to an exit. From one vertex there is one path.
    rows = np.flatnonzero((crowd.group[people] >= 0) & (goal >= 0))
    route_m, open_from_s = route_lengths_m(routes, goal[rows], xy[:, rows]), routes.open_from_s[goal[rows]]
    rows = rows[np.lexsort((route_m, open_from_s, crowd.group[people[rows]]))]
    starts = run_starts(crowd.group[people[rows]])
    lead = np.repeat(goal[rows[starts]], np.diff(starts, append=len(rows)))
    joins = norm(routes.atlas_xy[:, lead] - xy[:, rows]) < TOGETHER_M
    joins[joins] = routes.sight.is_clear(xy[:, rows[joins]], routes.atlas_xy[:, lead[joins]], SIGHT_CLEARANCE_M)
    goal[rows[joins]] = lead[joins]

    # Members who start apart from the rest find their own way to its exit, if there is one.
    strays = routes.exit[goal[rows]] != routes.exit[lead]
    wanted, which = np.unique(routes.exit[lead[strays]], return_inverse=True)
    other = routes.best_vertex(xy[:, rows[strays]], routes.trees_to([(int(exit),) for exit in wanted])[which])
    follows = (other >= 0) & (routes.open_from_s[other] <= routes.open_from_s[goal[rows[strays]]])
    goal[rows[strays][follows]] = other[follows]
    return goal


def route_lengths_m(routes: Routes, goal: Array, atlas_xy: Array) -> Array:
    return np.asarray(routes.remaining_m[goal] + norm(routes.atlas_xy.take(goal, 1) - atlas_xy))
