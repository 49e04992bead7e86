"""The routes that people were given. Waypoints are freed during a run, so the log copies the few that it needs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, side_by_side
from ..routes.waypoints import Waypoints


@dataclass(frozen=True)
class Paths:
    """A forest whose roots are targets."""

    vertex: Array  # of the graph
    onward: Array  # the next row; a root's is its own

    @property
    def is_root(self) -> Array:
        return np.asarray(self.onward == np.arange(len(self.onward)))


@dataclass(frozen=True)
class RouteChanges:
    """Each says that a person left one path and took another. Both are rows of the paths."""

    person: Array
    atlas_xy: Array  # (2, n): where they were
    leg_start: Array  # (2, n) in the atlas: where the leg began that they left
    left: Array  # -1 for a route from their start or from a stop
    taken: Array
    held_s: Array  # how long stops had held them by then beyond their own stay, even with the way to themselves

    @classmethod
    def first(cls, person: Array, atlas_xy: Array, goal: Array, held_s: Array | float = 0.0) -> RouteChanges:
        return cls(person, atlas_xy, atlas_xy, np.full(len(person), -1), goal, np.full(len(person), held_s))


@dataclass(frozen=True)
class RoutesTaken:
    paths: Paths
    changes: RouteChanges
    route_m: Array  # by person: the shortest way from the start, and what changes of route have added to it
    not_before_s: Array  # by person: when someone who waited for a way to open could be out at the soonest
    turned_away: Array  # by exit
    stays_s: Array | float = 0.0  # by person: the `wait_s` of the stops that they have left


class RouteLog:
    def __init__(self, waypoints: Waypoints) -> None:
        self._waypoints = waypoints
        self._paths: list[Paths] = []
        self._changes: list[RouteChanges] = []
        # These still refer to the waypoints.
        self._fresh = [RouteChanges.first(np.empty(0, int), np.empty((2, 0)), np.empty(0, int))]

    def note(self, changes: RouteChanges) -> None:
        self._fresh.append(changes)

    def let_go_of_waypoints(self) -> None:
        paths, changes = self._copied(self._fresh)
        self._paths.append(paths)
        self._changes.append(changes)
        del self._fresh[1:]

    def whole(self, planned: RouteChanges) -> tuple[Paths, RouteChanges]:
        """All that was noted, and the first routes of those who have yet to set off."""
        paths, changes = self._copied([*self._fresh, planned])
        return side_by_side([*self._paths, paths]), side_by_side([*self._changes, changes])

    def _copied(self, parts: list[RouteChanges]) -> tuple[Paths, RouteChanges]:
        waypoints, changes = self._waypoints, side_by_side(parts)
        rows = np.flatnonzero(waypoints.on_paths_from(np.append(changes.taken, changes.left[changes.left >= 0])))
        copy_of = np.full(waypoints.count + 1, -1, np.int32)  # by its last entry, -1 stays -1
        copy_of[rows] = sum(len(paths.onward) for paths in self._paths) + np.arange(len(rows))
        paths = Paths(waypoints.vertex[rows].astype(np.int32), copy_of[waypoints.onward[rows]])
        return paths, replace(changes, left=copy_of[changes.left], taken=copy_of[changes.taken])
