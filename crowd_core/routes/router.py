"""The router answers "which way from here?" with a waypoint. It keeps the cost fields that people follow.

A field is searched when it is first asked for, and again when it is asked for after a change. Waypoints cost far more
than the search, so they are made only in a corridor along the paths that people take.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array, along_paths, on_paths, rows_by_key
from ..errors import InputError
from ..feedback import SILENT, Feedback
from ..region import Sieve
from .destinations import Destinations, DestinationSet
from .fields import CostField, LineDelays, search_field
from .graph import Conditions, Graph
from .portals import Portals, WallClearances, open_portals
from .topology import landing_at
from .waypoints import Waypoints

CORRIDOR_M = 12.0  # to either side, for those who are pushed off their path
MOST_WHOLE_ROWS = 1_000_000  # about 130 MB; beyond it, the fields that have rested longest keep only their corridors
MOST_SEARCHED_VERTICES = 300_000_000


@dataclass(frozen=True)
class Query:
    """What a field is searched for."""

    wanted: DestinationSet
    detour: int = 0  # a field that goes round queues has a number of its own, as no later search gives it again


@dataclass(frozen=True)
class Waits:
    """The time that a search is to count for queues."""

    edge: Array
    edge_s: Array
    on_lines_s: LineDelays


@dataclass
class _Followed:
    """A field in use. Arrays are by its rows."""

    query: Query
    field: CostField
    waypoint: Array  # or -1
    is_outdated: Array
    is_current: bool = True  # a new search would find the same
    is_whole: bool = True

    def trim(self) -> None:
        """Keep only the corridor."""
        in_corridor = self.waypoint >= 0
        self.field = self.field.part(in_corridor)
        self.waypoint = self.waypoint[in_corridor]
        self.is_outdated = self.is_outdated[in_corridor]
        self.is_whole = False


class Router:
    def __init__(self, graph: Graph, destinations: Destinations, opens_portals: bool = True) -> None:
        """People who take no room need no portals."""
        self.graph = graph
        self.conditions = graph.all_open
        self.waypoints = Waypoints()
        self._destinations = destinations
        self._clearances = WallClearances(graph) if opens_portals else None
        self._detours = itertools.count(1)
        self._numbers: dict[Query, int] = {}
        self._unused_numbers = itertools.count()
        self._followed: dict[int, _Followed] = {}  # by number; the one that was asked for last comes last

    def goals(
        self,
        atlas_xy: Array,
        sets: Sequence[DestinationSet],
        choice: Array,
        feedback: Feedback = SILENT,
    ) -> Array:
        """Each point's first waypoint on the quickest way to the set of its `choice`, or -1 if there is no way."""
        goal = np.full(len(choice), -1)
        groups = rows_by_key(choice)
        if len(groups) * self.graph.xy.shape[1] > MOST_SEARCHED_VERTICES:
            raise InputError(
                f"People are bound for {len(groups):,} different exits, too many for a scene of this size. "
                "Give exits that belong together one name, or cut out a smaller district."
            )
        for done, (chosen, rows) in enumerate(groups.items()):
            stage = feedback.stage(done / len(groups), (done + 1) / len(groups))
            followed = self._whole(Query(sets[chosen]))
            best = followed.field.best_rows(atlas_xy[:, rows], self.conditions.sight, feedback=stage)
            goal[rows] = self._waypoints_at(followed, best)
        return goal

    def goals_round_queues(self, atlas_xy: Array, wanted: DestinationSet, waits: Waits, within_m: float) -> Array:
        """The same, counting waits. Beyond this distance from the points, the way is the usual one."""
        usual = self._whole(Query(wanted)).field
        local_xy, usual_xy = (self.graph.walkable.local_xy(xy) for xy in (atlas_xy, usual.xy))
        is_near = usual_xy > local_xy.min(axis=1, keepdims=True) - within_m
        is_near &= usual_xy < local_xy.max(axis=1, keepdims=True) + within_m
        among = usual.vertex[on_paths(usual.onward, np.flatnonzero(is_near.all(axis=0)))]
        extra_s = self.conditions.extra_s.copy()
        np.add.at(extra_s, waits.edge, waits.edge_s)
        followed = self._search(Query(wanted, next(self._detours)), replace(self.conditions, extra_s=extra_s), among)
        best = followed.field.best_rows_past_delays(atlas_xy, self.conditions.sight, waits.on_lines_s)
        goal = self._waypoints_at(followed, best)
        followed.trim()
        return goal

    def goals_on_same_field(self, atlas_xy: Array, old_goal: Array, keeps_destination: Array) -> Array:
        """For those who have lost sight of their path: the best waypoint of the field that they follow, or -1."""
        keep_destination = np.where(keeps_destination, self.waypoints.destination[old_goal], -1)

        def best_goals(followed: _Followed, rows: Array) -> Array:
            best = followed.field.best_rows(atlas_xy[:, rows], self.conditions.sight, keep_destination[rows])
            return self._waypoints_at(followed, best)

        goal = np.full(len(old_goal), -1)
        for number, rows in rows_by_key(self.waypoints.field[old_goal]).items():
            followed = self._followed[number]
            goal[rows] = best_goals(followed, rows)
            beyond_corridor = rows[goal[rows] < 0]
            if len(beyond_corridor) and not followed.is_whole:
                goal[beyond_corridor] = best_goals(self._whole(Query(followed.query.wanted)), beyond_corridor)
        return goal

    def goals_beside(self, atlas_xy: Array, goal: Array) -> Array:
        """For people near someone with each of these goals: the best waypoint that its field has for them, or -1."""
        found = np.full(len(goal), -1)
        for number, rows in rows_by_key(self.waypoints.field[goal]).items():
            followed = self._followed[number]
            found[rows] = self._waypoints_at(
                followed, followed.field.best_rows(atlas_xy[:, rows], self.conditions.sight)
            )
        return found

    def change(self, conditions: Conditions, outdates_all: bool) -> None:
        """Mark the paths that new conditions put in doubt. Nothing is searched until it is asked for."""
        before_s = self.conditions.extra_s
        self.conditions = conditions
        # Where an edge has become cheaper, any path may have a better rival.
        outdates_all = outdates_all or bool((conditions.extra_s < before_s).any())
        is_worse = outdates_all | (conditions.extra_s > before_s)
        if not is_worse.any():
            return
        waypoints = self.waypoints
        waypoints.is_outdated |= along_paths(waypoints.onward, is_worse[waypoints.edge], np.logical_or)
        waypoints.closed_in_m = self._closed_in_m(waypoints.onward, waypoints.edge, waypoints.remaining_m)
        for followed in self._followed.values():
            followed.is_outdated |= along_paths(followed.field.onward, is_worse[followed.field.edge], np.logical_or)
            followed.is_current = False

    def confirm(self, sets: Sequence[DestinationSet], feedback: Feedback) -> None:
        """Bring these fields up to date. Their waypoints whose path is still the best are then no longer outdated."""
        for wanted in sets:
            feedback.progress(0)
            followed = self._followed.get(self._numbers.get(Query(wanted), -1))
            if followed and not followed.is_current:
                self._search(followed.query, self.conditions)

    def free_fields(self, goals: Array) -> None:
        """Forget the fields that none of these goals belongs to."""
        in_use = set(np.flatnonzero(np.bincount(self.waypoints.field[goals])).tolist())
        self._followed = {number: followed for number, followed in self._followed.items() if number in in_use}
        self._numbers = {followed.query: number for number, followed in self._followed.items()}

    def free_waypoints(self, goals: Array) -> Array:
        """Drop the waypoints that neither a field nor any of these goals needs. Gives each old one's new row."""
        corridors = [followed.waypoint[followed.waypoint >= 0] for followed in self._followed.values()]
        new_row = self.waypoints.keep_paths_from(np.concatenate([goals, *corridors]))
        for followed in self._followed.values():
            followed.waypoint = new_row[followed.waypoint]
        return new_row

    def _closed_in_m(self, onward: Array, edge: Array, remaining_m: Array) -> Array:
        closed_at_m = np.where(self.conditions.opens_s[edge] > 0, remaining_m, -np.inf)
        return np.asarray(remaining_m - along_paths(onward, closed_at_m, np.maximum))

    def _whole(self, query: Query) -> _Followed:
        """The whole field, as things stand now."""
        number = self._numbers.get(query, -1)
        followed = self._followed.get(number)
        if not (followed and followed.is_current and followed.is_whole):
            return self._search(query, self.conditions)
        self._followed[number] = self._followed.pop(number)
        return followed

    def _search(self, query: Query, conditions: Conditions, among: Array | None = None) -> _Followed:
        field = search_field(self.graph, self._destinations, query.wanted, conditions, among)
        number = self._numbers.setdefault(query, next(self._unused_numbers))
        waypoint = self._unchanged_waypoints(self._followed.pop(number, None), field)
        self._trim_fields(MOST_WHOLE_ROWS - len(field))
        self._followed[number] = followed = _Followed(query, field, waypoint, np.zeros(len(field), bool))
        if (is_kept := waypoint >= 0).any():
            self._write_waypoints(followed, is_kept)
        return followed

    def _unchanged_waypoints(self, earlier: _Followed | None, field: CostField) -> Array:
        """For each row of a field, the waypoint of its earlier version that has the same path, or -1."""
        if earlier is None:
            return np.full(len(field), -1)
        by_vertex = np.full(self.graph.xy.shape[1], -1)
        by_vertex[earlier.field.vertex] = earlier.waypoint
        waypoint = by_vertex[field.vertex]
        differs = waypoint < 0
        differs[~differs] = self.waypoints.edge[waypoint[~differs]] != field.edge[~differs]
        return np.where(along_paths(field.onward, differs, np.logical_or), -1, waypoint)

    def _trim_fields(self, most_rows: int) -> None:
        whole = [followed for followed in self._followed.values() if followed.is_whole]
        excess = sum(len(followed.field) for followed in whole) - most_rows
        for followed in whole:
            if excess <= 0:
                return
            excess -= len(followed.field)
            followed.trim()

    def _waypoints_at(self, followed: _Followed, rows: Array) -> Array:
        """The waypoint of each row of a field, made if need be. A row of -1 gives -1."""
        field = followed.field
        goal = np.full(len(rows), -1)
        found = rows[rows >= 0]
        missing = found[followed.waypoint[found] < 0]
        if len(missing):
            new_paths = on_paths(field.onward, missing) & (followed.waypoint < 0)
            corridor = _within_corridor(field.xy, np.flatnonzero(followed.waypoint < 0), field.xy[:, new_paths])
            is_needed = on_paths(field.onward, corridor)
            is_new = is_needed & (followed.waypoint < 0)
            followed.waypoint[is_new] = self.waypoints.add(is_new.sum())
            self._write_waypoints(followed, is_needed)
        goal[rows >= 0] = followed.waypoint[found]
        return goal

    def _write_waypoints(self, followed: _Followed, is_written: Array) -> None:
        """For some rows of a field, which must include every row on their paths."""
        graph, field = self.graph, followed.field.part(is_written)
        waypoint = followed.waypoint[is_written]
        landing = landing_at(graph.walkable, field.xy, field.xy[:, field.onward])
        if self._clearances:
            portals = open_portals(field, landing, self._destinations, self._clearances)
        else:
            portals = Portals(graph.walkable.local_xy(field.xy), field.approach, *np.zeros((2, len(field))))
        is_closed = field.opens_s > 0
        remaining_m = field.remaining_m()
        columns = {
            "field": np.full(len(field), self._numbers[followed.query]),
            "vertex": field.vertex,
            "edge": field.edge,
            "onward": waypoint[field.onward],
            "destination": field.destination,
            "remaining_m": remaining_m,
            "atlas_xy": field.xy,
            **vars(portals),
            "landing": landing,
            "near_steps": graph.near_steps[field.vertex],
            "must_reach": (landing >= 0) | field.is_root | is_closed,
            "is_barred": is_closed & ~field.is_root,
            "open_from_s": along_paths(field.onward, field.opens_s, np.maximum),
            "is_outdated": followed.is_outdated[is_written],
            "closed_in_m": self._closed_in_m(field.onward, field.edge, remaining_m),
        }
        self.waypoints.write(waypoint, columns)


def _within_corridor(xy: Array, rows: Array, path_xy: Array) -> Array:
    """Those of the rows whose vertex lies beside these paths."""
    rows = rows[Sieve(path_xy / CORRIDOR_M).may_hold(xy[:, rows] / CORRIDOR_M)]
    tree = cKDTree(path_xy.T, balanced_tree=False, compact_nodes=False)
    return np.asarray(rows[np.isfinite(tree.query(xy[:, rows].T, distance_upper_bound=CORRIDOR_M)[0])])
