"""The waypoints of every route in use, as one table, so that one step serves people with different destinations."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, norm, on_paths

SPARE_SHARE = 0.25  # of rows at the table's end, so that adding a few does not copy them all


class Waypoints:
    """A waypoint is a vertex of one cost field, with its portal. A walker's *goal* is a row of this table.

    The path from a waypoint never changes, so people whom a new search does not concern walk on undisturbed.
    """

    def __init__(self) -> None:
        self.count = 0  # the arrays may be longer
        self.field = np.empty(0, np.int32)  # its number in the router
        self.vertex = np.empty(0, int)  # of the graph
        self.edge = np.empty(0, int)  # of the graph, to the next waypoint
        self.onward = np.empty(0, int)  # the next waypoint; the last one's is itself
        self.destination = np.empty(0, np.int32)
        self.remaining_m = np.empty(0)  # steps and slopes count as the length on the flat that takes as long
        self.atlas_xy = np.empty((2, 0))
        self.local_xy = np.empty((2, 0), np.float32)  # this and the next three are the portal
        self.forward = np.empty((2, 0), np.float32)
        self.left_m = np.empty(0, np.float32)
        self.right_m = np.empty(0, np.float32)
        self.landing = np.empty(0, int)  # on which the next waypoint is a change of level, or -1
        self.near_steps = np.empty(0, bool)
        self.must_reach = np.empty(0, bool)  # walking past a destination, a landing or a barrier does not count
        self.is_barred = np.empty(0, bool)  # the way on is closed for now
        self.open_from_s = np.empty(0)  # when the whole path will be open, or 0 if it is
        self.is_outdated = np.empty(0, bool)  # things have changed, and the path may be closed or no longer the best
        self.closed_in_m = np.empty(0)  # how far along the path it is closed now, or infinity

    def route_m(self, goal: Array, atlas_xy: Array) -> Array:
        """The length of the walk from each place to its destination, by way of its goal."""
        return np.asarray(self.remaining_m[goal] + norm(self.atlas_xy.take(goal, 1) - atlas_xy))

    def stream(self, goal: Array) -> Array:
        """A number for each goal. The paths of one stream merge, and never run against each other."""
        return np.asarray((self.destination[goal].astype(int) << 32) + self.field[goal])

    def further_on(self, goal: Array, atlas_xy: Array, distance_m: float) -> tuple[Array, Array]:
        """The place so far along each route, or else its end; and the waypoint that is the goal there."""
        wanted_m = self.route_m(goal, atlas_xy) - distance_m
        before, further, rows = goal.copy(), goal.copy(), np.arange(len(goal))
        while len(rows):
            at = further[rows]
            rows = rows[(self.remaining_m[at] > wanted_m[rows]) & (self.onward[at] != at)]
            before[rows], further[rows] = further[rows], self.onward[further[rows]]
        leg_m = np.maximum(self.remaining_m[before] - self.remaining_m[further], 1e-9)
        back = np.clip((wanted_m - self.remaining_m[further]) / leg_m, 0, 1)
        leg = self.local_xy.take(further, 1) - self.local_xy.take(before, 1)
        return further, self.atlas_xy.take(further, 1) - back * leg

    def on_paths_from(self, goals: Array) -> Array:
        """Whether each waypoint lies on the path from any of these."""
        return on_paths(self.onward[: self.count], goals)

    def add(self, count: int) -> Array:
        """New rows, which the caller must `write`."""
        rows = self.count + np.arange(count)
        self.count += count
        if self.count > len(self.onward):
            missing = int(self.count * (1 + SPARE_SHARE)) - len(self.onward)
            for name, column in self._columns().items():
                spare = np.zeros((*column.shape[:-1], missing), column.dtype)
                setattr(self, name, np.concatenate([column, spare], axis=-1))
        return rows

    def write(self, rows: Array, columns: dict[str, Array]) -> None:
        for name, column in self._columns().items():
            column[..., rows] = columns[name]

    def keep_paths_from(self, goals: Array) -> Array:
        """Drop all other waypoints. Gives the new row of each old one, and a last entry by which -1 stays -1."""
        rows = np.flatnonzero(self.on_paths_from(goals))
        new_row = np.full(self.count + 1, -1)
        new_row[rows] = np.arange(len(rows))
        for name, column in self._columns().items():
            setattr(self, name, column.take(rows, -1))
        self.onward = new_row[self.onward]
        self.count = len(rows)
        return new_row

    def _columns(self) -> dict[str, Array]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
