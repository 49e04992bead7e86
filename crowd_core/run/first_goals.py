"""Each person's route at the start: to the nearest exit, the one they were told, or their group's."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, norm, run_starts
from ..body import SIGHT_CLEARANCE_M
from ..feedback import Feedback
from ..people.crowd import Crowd
from ..routes.routes import Routes

TOGETHER_M = 15.0


def first_goals(routes: Routes, crowd: Crowd, people: Array, feedback: Feedback) -> Array:
    """A vertex for each of these rows of the crowd, or -1 for one with no way out."""
    xy, names = crowd.xy[:, people], np.array([name.lower() for name in routes.exits.names])
    assigned, which = np.unique(crowd.exit[people], return_inverse=True)
    exit_sets = [tuple(np.flatnonzero((first < 0) | (names == names[first])).tolist()) for first in assigned]
    goal = routes.best_vertex(xy, routes.trees_to(exit_sets)[which], feedback=feedback)

    # A group follows the member who is nearest to an exit. From one vertex there is one path.
    rows = np.flatnonzero((crowd.group[people] >= 0) & (goal >= 0))
    rows = rows[np.lexsort((route_lengths_m(routes, goal[rows], xy[:, rows]), crowd.group[people[rows]]))]
    starts = run_starts(crowd.group[people[rows]])
    lead = np.repeat(goal[rows[starts]], np.diff(starts, append=len(rows)))
    joins = norm(routes.atlas_xy[:, lead] - xy[:, rows]) < TOGETHER_M
    joins[joins] = routes.walkable.walls.is_clear(
        xy[:, rows[joins]], routes.atlas_xy[:, lead[joins]], SIGHT_CLEARANCE_M
    )
    goal[rows[joins]] = lead[joins]

    # Members who start apart from the rest find their own way to its exit, if there is one.
    strays = routes.exit[goal[rows]] != routes.exit[lead]
    wanted, which = np.unique(routes.exit[lead[strays]], return_inverse=True)
    other = routes.best_vertex(xy[:, rows[strays]], routes.trees_to([(int(exit),) for exit in wanted])[which])
    goal[rows[strays][other >= 0]] = other[other >= 0]
    return goal


def route_lengths_m(routes: Routes, goal: Array, atlas_xy: Array) -> Array:
    return np.asarray(routes.remaining_m[goal] + norm(routes.atlas_xy.take(goal, 1) - atlas_xy))
