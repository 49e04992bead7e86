"""The router answers "which way from here?" with a waypoint. It keeps the cost fields that people follow.

A field is searched when it is first asked for, and repaired when it is asked for after a change. Waypoints cost far
more than the search, so they are made only in a corridor along the paths that people take.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array, along_paths, behind, on_paths, onward_within, rows_by_key, with_labels_of
from ..errors import InputError
from ..events.barriers import squares_that_differ
from ..feedback import SILENT, Feedback
from ..region import Sieve
from .destinations import Destinations, DestinationSet
from .fields import CostField, LineDelays, search_field
from .graph import Conditions, Graph
from .portals import WIDEST_SIDE_M, Portals, WallClearances, open_portals
from .repair import repair_field
from .topology import landing_at
from .waypoints import Waypoints

CORRIDOR_M = 12.0  # to either side, for those who are pushed off their path
MOST_WHOLE_ROWS = 1_500_000  # about 130 MB; beyond it, the fields that have rested longest keep only their corridors
AT_STOP_M = 2.0  # from which most go on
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
    changes: list[Array]  # the edges of each change since the field was last brought up to date
    least_s: Array | float = 0.0  # the costs with everything open, if they are known
    is_whole: bool = True

    def trim(self, starts: Array) -> None:
        """Keep only the corridor, and the paths from these rows."""
        corridor = np.flatnonzero((self.waypoint >= 0) | on_paths(self.field.onward, starts))
        self.field = self.field.part(corridor)
        self.waypoint = self.waypoint[corridor]
        self.is_outdated = self.is_outdated[corridor]
        self.least_s, self.is_whole = 0.0, False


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
        self._expected: dict[Query, set[int]] = {}  # the destinations from which people will ask for a field

    def expect(self, start: DestinationSet, wanted: DestinationSet) -> None:
        """People will go on from one to the other, so the field keeps that way rather than search again for each."""
        self._expected.setdefault(Query(wanted), set()).update(start)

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
            goal[rows] = self._waypoints_at(*self._best_rows(Query(sets[chosen]), atlas_xy[:, rows], stage))
        return goal

    def goals_round_queues(self, atlas_xy: Array, wanted: DestinationSet, waits: Waits, within_m: float) -> Array:
        """The same, counting waits. Beyond this distance from the points, the way is the usual one."""
        usual = self._whole(Query(wanted)).field
        local_xy = self.graph.walkable.local_xy(atlas_xy)
        near = _in_box(self.graph.local_xy, local_xy, within_m)
        among = np.flatnonzero(on_paths(usual.onward, near[np.isfinite(usual.cost_s[near])]))
        followed = self._search(Query(wanted, next(self._detours)), among, (waits.edge, waits.edge_s))
        best = followed.field.best_rows_past_delays(atlas_xy, self.conditions.sight, waits.on_lines_s)
        goal = self._waypoints_at(followed, best)
        followed.trim(best[best >= 0])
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
        self.conditions = conditions
        changed = np.append(conditions.dearer, conditions.cheaper)
        # Where an edge has become cheaper, any path may have a better rival.
        outdates_all = outdates_all or bool(len(conditions.cheaper))
        if not (outdates_all or len(changed)):
            return
        is_changed = np.zeros(len(self.graph.walk_s), bool)
        is_changed[changed] = True
        waypoints, count = self.waypoints, self.waypoints.count
        rows = with_labels_of(waypoints.destination[:count], np.flatnonzero(is_changed[waypoints.edge[:count]]))
        onward, edge = onward_within(waypoints.onward, rows), waypoints.edge[rows]
        waypoints.closed_in_m[rows] = self._closed_in_m(onward, edge, waypoints.remaining_m[rows])
        waypoints.is_outdated[rows] |= along_paths(onward, is_changed[edge], np.logical_or)
        if outdates_all:  # but an open detour, never the best by these costs, holds until its own path changes
            detours = [number for query, number in self._numbers.items() if query.detour]
            holds = np.isin(waypoints.field[:count], detours) & (waypoints.open_from_s[:count] == 0)
            waypoints.is_outdated[:count] |= ~holds
        for followed in self._followed.values():
            field = followed.field
            followed.changes.append(changed)
            if outdates_all and not followed.query.detour:
                followed.is_outdated[:] = True
            else:
                hit = np.flatnonzero(is_changed[field.edge])
                followed.is_outdated[behind(field.onward, hit, field.destination)] = True

    def confirm(self, sets: Sequence[DestinationSet], feedback: Feedback) -> None:
        """Bring these fields up to date. Their waypoints whose path is still the best are then no longer outdated."""
        for wanted in sets:
            feedback.progress(0)
            followed = self._followed.get(self._numbers.get(Query(wanted), -1))
            if followed and followed.changes:
                self._whole(followed.query)

    def free_fields(self, goals: Array) -> None:
        """Forget the fields that none of these goals belongs to, unless they are expected."""
        in_use = set(np.flatnonzero(np.bincount(self.waypoints.field[goals])).tolist())
        in_use |= {number for query, number in self._numbers.items() if query in self._expected}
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

    def _best_rows(self, query: Query, atlas_xy: Array, feedback: Feedback) -> tuple[_Followed, Array]:
        """What is left of a field will do if it is up to date, and has all that these points need."""
        followed = self._followed.get(self._numbers.get(query, -1))
        if followed and not followed.is_whole and not followed.changes and followed.field.surrounds(atlas_xy):
            best = followed.field.best_rows(atlas_xy, self.conditions.sight, feedback=feedback)
            if (best >= 0).all() and not (self._clearances and (followed.waypoint[best] < 0).any()):
                return followed, best
        followed = self._whole(query)
        return followed, followed.field.best_rows(atlas_xy, self.conditions.sight, feedback=feedback)

    def _whole(self, query: Query) -> _Followed:
        """The whole field, as things stand now."""
        number = self._numbers.get(query, -1)
        followed = self._followed.get(number)
        if not (followed and followed.is_whole):
            return self._search(query)
        if followed.changes:
            self._repair(followed)
        self._followed[number] = self._followed.pop(number)
        return followed

    def _search(self, query: Query, among: Array | None = None, added: tuple[Array, Array] | None = None) -> _Followed:
        field = search_field(self.graph, self._destinations, query.wanted, self.conditions, among, added)
        number = self._numbers.setdefault(query, next(self._unused_numbers))
        waypoint = self._unchanged_waypoints(self._followed.pop(number, None), field)
        self._trim_fields(MOST_WHOLE_ROWS - len(field))
        self._followed[number] = followed = _Followed(query, field, waypoint, np.zeros(len(field), bool), [])
        if among is None and self.conditions is self.graph.all_open:
            followed.least_s = field.cost_s.copy()
        self._write_waypoints(followed, np.flatnonzero(waypoint >= 0))
        return followed

    def _repair(self, followed: _Followed) -> None:
        """Waypoints whose path has changed are given up. Those behind any other change are written afresh."""
        field, waypoint, sight = followed.field, followed.waypoint, followed.field.sight
        changed, followed.changes = np.unique(np.concatenate(followed.changes)), []
        turned, touched = repair_field(
            field, self._destinations, followed.query.wanted, self.conditions, changed, followed.least_s
        )
        waypoint[behind(field.onward, turned, field.destination)] = -1
        followed.is_outdated[:] = False
        self.waypoints.is_outdated[waypoint[waypoint >= 0]] = False
        if self._clearances:  # a portal ends at a barrier
            squares = squares_that_differ(sight.barriers, field.sight.barriers, WIDEST_SIDE_M)
            touched = np.append(touched, self.graph.vertices_near(*squares))
        rows = behind(field.onward, touched[waypoint[touched] >= 0], field.destination)
        self._write_waypoints(followed, np.flatnonzero(on_paths(field.onward, rows[waypoint[rows] >= 0])))

    def _unchanged_waypoints(self, earlier: _Followed | None, field: CostField) -> Array:
        """For each row of a field, the waypoint of its earlier version that has the same path, or -1."""
        if earlier is None:
            return np.full(len(field), -1)
        by_vertex = np.full(self.graph.xy.shape[1], -1)
        by_vertex[earlier.field.vertex] = earlier.waypoint
        waypoint = by_vertex[field.vertex]
        differs = (waypoint < 0) | np.isinf(field.cost_s)
        differs[~differs] = self.waypoints.edge[waypoint[~differs]] != field.edge[~differs]
        return np.where(along_paths(field.onward, differs, np.logical_or), -1, waypoint)

    def _trim_fields(self, most_rows: int) -> None:
        whole = [followed for followed in self._followed.values() if followed.is_whole]
        excess = sum(len(followed.field) for followed in whole) - most_rows
        for followed in whole:
            if excess <= 0:
                return
            excess -= len(followed.field)
            targets = self._destinations.targets(tuple(self._expected.get(followed.query, ())))
            followed.trim(self.graph.vertices_near(self.graph.xy[:, targets], self.graph.reach_m + AT_STOP_M))

    def _waypoints_at(self, followed: _Followed, rows: Array) -> Array:
        """The waypoint of each row of a field, made if need be. A row of -1 gives -1."""
        field = followed.field
        goal = np.full(len(rows), -1)
        found = rows[rows >= 0]
        missing = found[followed.waypoint[found] < 0]
        if len(missing):
            needed = np.flatnonzero(on_paths(field.onward, missing))
            if self._clearances or followed.query.detour:  # else nobody is pushed off their path, or joins another's
                path_xy = field.xy.take(needed[followed.waypoint[needed] < 0], 1)
                near = _in_box(field.xy, path_xy, CORRIDOR_M)
                near = near[(followed.waypoint[near] < 0) & np.isfinite(field.cost_s[near])]
                needed = np.flatnonzero(on_paths(field.onward, _within_corridor(field.xy, near, path_xy)))
            new = needed[followed.waypoint[needed] < 0]
            followed.waypoint[new] = self.waypoints.add(len(new))
            self._write_waypoints(followed, needed)
        goal[rows >= 0] = followed.waypoint[found]
        return goal

    def _write_waypoints(self, followed: _Followed, rows: Array) -> None:
        """For some rows of a field, which must include every row on their paths."""
        if not len(rows):
            return
        graph, field = self.graph, followed.field.part(rows)
        waypoint = followed.waypoint[rows]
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
            "is_outdated": followed.is_outdated[rows],
            "closed_in_m": self._closed_in_m(field.onward, field.edge, remaining_m),
        }
        self.waypoints.write(waypoint, columns)


def _in_box(xy: Array, inner_xy: Array, margin_m: float) -> Array:
    """The rows of the places that lie in the box round some others."""
    (west, south), (east, north) = inner_xy.min(axis=1) - margin_m, inner_xy.max(axis=1) + margin_m
    rows = np.flatnonzero((xy[0] > west) & (xy[0] < east))
    return rows[(xy[1][rows] > south) & (xy[1][rows] < north)]


def _within_corridor(xy: Array, rows: Array, path_xy: Array) -> Array:
    """Those of the rows whose vertex lies beside these paths."""
    rows = rows[Sieve(path_xy / CORRIDOR_M).may_hold(xy.take(rows, 1) / CORRIDOR_M)]
    tree = cKDTree(path_xy.T, balanced_tree=False, compact_nodes=False)
    return np.asarray(rows[np.isfinite(tree.query(xy[:, rows].T, distance_upper_bound=CORRIDOR_M)[0])])
