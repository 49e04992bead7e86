"""Who has come to their stop, whom it lets in, and when they go on. Its *guests* stand on the scene as bystanders."""

from __future__ import annotations

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ..arrays import Array, norm, rows_by_key
from ..body import SIGHT_CLEARANCE_M
from ..motion.pace import Pace
from ..motion.segment_grid import SegmentGrid
from .roster import Roster
from .servers import Servers
from .settings import EPSILON_S
from .states import State
from .study import Study
from .ushering import Ushering
from .visits import VisitLog
from .wayfinding import Wayfinding

AT_STOP_M = 1.2  # from a point or a line, or from someone who waits there
BEFORE_AREA_M = 2.0  # from its threshold, where the queue for a full one begins
LEAVING_MPS = 0.3  # someone who takes longer to get out of a polygon counts no more towards its capacity


class Stopping:
    def __init__(self, study: Study, roster: Roster, wayfinding: Wayfinding, log: VisitLog, pace: Pace) -> None:
        self._stops = stops = study.site.stops
        self._site = study.site
        self._roster = roster
        self._wayfinding = wayfinding
        self._log = log
        self._is_area = stops.is_area
        self._grid = SegmentGrid(study.site.walkable, stops.threshold_start, stops.threshold_end, BEFORE_AREA_M)
        # People queue before a point or a line, but wait for their turn inside a polygon.
        self._letting_in = Servers.asked_every(pace.review_s, np.where(self._is_area, np.inf, stops.max_flow_per_s))
        self._letting_go = Servers.asked_every(pace.review_s, stops.max_flow_per_s)
        self._ushering = Ushering(study, roster)
        count = len(study.crowd)
        self._guests = np.empty(0, int)  # in the order of their coming
        self._stop = np.full(count, -1)  # the last that let each in
        self._free_s = np.zeros(count)  # when they may go on
        self._leavers = np.empty(0, int)  # who have been let go, but are still in a polygon that has a capacity
        self._gone_by_s = np.zeros(count)
        self._queue = np.empty(0, int)  # the people who are held before a stop
        self._queue_stop = np.full(count, -1)
        self._came_s = np.full(count, np.inf)  # to the stop that has yet to let them in

    def next_s(self) -> float:
        """When a guest may next go on, or infinity if there are none."""
        return float(self._free_s[self._guests].min(initial=np.inf))

    def held(self) -> tuple[Array, Array]:
        """The rows of the walkers who are held before a stop, and that stop."""
        if not len(self._queue):
            return self._queue, self._queue
        stop = self._queue_stop[self._roster.walkers.person]
        return np.flatnonzero(stop >= 0), stop[stop >= 0]

    def review(self, at_gates: Array, t_s: float) -> None:
        """The people `at_gates` have to pass those first."""
        is_here = self._roster.state[self._guests] == State.AT_STOP
        self._log.leave(self._guests[~is_here], t_s)
        self._guests = self._guests[is_here]
        self._let_go(t_s)
        self._let_in(at_gates, t_s)
        self._ushering.review(self._guests, t_s)

    def _let_go(self, t_s: float) -> None:
        rows = np.flatnonzero(self._free_s[self._guests] <= t_s + EPSILON_S)
        rows = rows[np.argsort(self._stop[self._guests[rows]], kind="stable")]
        rows = rows[self._letting_go.serve(self._stop[self._guests[rows]], t_s)]
        if len(people := self._guests[rows]):
            self._guests = np.delete(self._guests, rows)
            self._note_leaving(people, t_s)
            self._wayfinding.leave_stops(people, self._stop[people], t_s)

    def _let_in(self, at_gates: Array, t_s: float) -> None:
        stops, walkers = self._stops, self._roster.walkers
        rows, stop, xy, is_there = self._comers(at_gates)
        self._came_s[walkers.person[rows]] = came_s = np.minimum(self._came_s[walkers.person[rows]], t_s)
        order = np.lexsort((~is_there, came_s, stop))
        rows, stop, xy, is_there = rows[order], stop[order], xy[:, order], is_there[order]
        people = walkers.person[rows]
        guest_counts = np.bincount(self._stop[self._guests], minlength=len(stops))
        free_s = np.maximum(t_s + stops.wait_s[stop], stops.until_s[stop])
        awaits_turn = np.isfinite(stops.max_flow_per_s) & (self._is_area | (guest_counts > 0))
        stays = (free_s > t_s + EPSILON_S) | awaits_turn[stop]

        # Whoever starts in a polygon is in it, however full it is.
        starts_there = is_there & self._is_area[stop] & (walkers.walked_m[rows] == 0)
        self._ushering.keep_places(people[starts_there], xy[:, starts_there])
        room = stops.capacity - guest_counts - np.bincount(stop[starts_there], minlength=len(stops))
        room -= np.bincount(self._stop[self._still_leaving(t_s)], minlength=len(stops))
        may_come = starts_there.copy()
        may_come[~starts_there] = self._letting_in.serve(stop[~starts_there], t_s, room)
        asks = np.flatnonzero(may_come & stays & ~starts_there)
        for number, some in rows_by_key(stop[asks]).items():
            guests = np.append(
                self._guests[self._stop[self._guests] == number], people[starts_there & (stop == number)]
            )
            may_come[asks[some]] = self._ushering.find_places(
                number, people[asks[some]], xy[:, asks[some]], guests, t_s
            )
        self._hold(people[~may_come], stop[~may_come])

        comes = may_come & is_there
        self._log.serve(people[comes], stop[comes], t_s)
        self._stop[people[comes]], self._free_s[people[comes]] = stop[comes], free_s[comes]
        self._came_s[people[comes]] = np.inf
        if (passes := comes & ~stays).any():
            self._note_leaving(people[passes], t_s)
            self._wayfinding.pass_stops(rows[passes], stop[passes], t_s)
        if (stays := comes & stays).any():
            self._guests = np.append(self._guests, people[stays])
            self._roster.let_into_stop(rows[stays], t_s)
        self._roster.drop_those_gone()

    def _comers(self, at_gates: Array) -> tuple[Array, Array, Array, Array]:
        """The rows of those who are at their stop or just before it; that stop; their places; and which are there."""
        walkers, walkable = self._roster.walkers, self._site.walkable
        stop = self._wayfinding.waypoints.destination[walkers.goal] - len(self._site.exits.names)
        rows = np.flatnonzero((stop >= 0) & ~self._roster.is_stranded)
        stop, local_xy, sheet = stop[rows], walkers.xy[:, rows], walkers.sheet[rows]
        xy, is_area = walkable.atlas_xy(local_xy, sheet), self._is_area[stop]

        near = self._grid.near(local_xy, sheet, np.where(is_area, BEFORE_AREA_M, AT_STOP_M))
        near = near.take(np.flatnonzero(self._stops.threshold_stop[near.segment] == stop[near.walker]))
        is_near = self._in_sight(xy, near.walker, xy[:, near.walker] - near.offsets(local_xy))
        if len(guests := self._guests[~self._is_area[self._stop[self._guests]]]):
            standing_xy, some = self._ushering.standing_xy(guests), np.flatnonzero(~is_area)
            distance_m, nearest = cKDTree(standing_xy.T).query(xy[:, some].T, distance_upper_bound=AT_STOP_M)
            some, nearest = some[np.isfinite(distance_m)], nearest[np.isfinite(distance_m)]
            is_own = self._stop[guests[nearest]] == stop[some]
            is_near |= self._in_sight(xy, some[is_own], standing_xy[:, nearest[is_own]])

        is_there = is_near.copy()
        is_there[is_area] = shapely.intersects_xy(self._stops.shapes[stop[is_area]], *xy[:, is_area])
        comers = np.flatnonzero(is_near | is_there)
        comers = comers[~(is_area[comers] & np.isin(walkers.person[rows[comers]], at_gates))]
        return rows[comers], stop[comers], xy[:, comers], is_there[comers]

    def _in_sight(self, xy: Array, rows: Array, other_xy: Array) -> Array:
        """By column of `xy`: whether it is among the rows, with a clear way to that row's other place."""
        is_seen = np.zeros(xy.shape[1], bool)
        if len(rows):
            sight = self._wayfinding.steering.router.conditions.sight
            is_on_it = norm(other_xy - xy[:, rows]) < SIGHT_CLEARANCE_M
            is_seen[rows[is_on_it | sight.is_clear(xy[:, rows], other_xy, SIGHT_CLEARANCE_M / 2)]] = True
        return is_seen

    def _hold(self, people: Array, stop: Array) -> None:
        self._queue_stop[self._queue] = -1
        self._queue, self._queue_stop[people] = people, stop

    def _note_leaving(self, people: Array, t_s: float) -> None:
        self._log.leave(people, t_s)
        people = people[(self._is_area & np.isfinite(self._stops.capacity))[self._stop[people]]]
        self._gone_by_s[people] = t_s + np.sqrt(shapely.area(self._stops.shapes[self._stop[people]])) / LEAVING_MPS
        self._leavers = np.union1d(self._leavers, people)

    def _still_leaving(self, t_s: float) -> Array:
        if len(self._leavers):
            walkers = self._roster.walkers
            rows = np.flatnonzero(np.isin(walkers.person, self._leavers) & (t_s < self._gone_by_s[walkers.person]))
            people, xy = walkers.person[rows], self._site.walkable.atlas_xy(walkers.xy[:, rows], walkers.sheet[rows])
            self._leavers = people[shapely.intersects_xy(self._stops.shapes[self._stop[people]], *xy)]
        return self._leavers
