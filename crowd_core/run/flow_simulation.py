"""A run of the flow model. People, routes, events and stops are the crowd's; traffic takes the place of bodies."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Array, where_true
from ..errors import InputError
from ..feedback import Feedback
from ..flow.checkpoints import Checkpoints
from ..flow.courses import Courses
from ..flow.model import Flow
from ..flow.passages import FlowPassages
from ..flow.traffic import Traffic
from ..motion.pace import Pace
from .departures import Departures
from .disruptions import SPREAD_INTERVAL_S
from .flow_stopping import FlowStopping
from .observers import CornerObserver
from .result import Ending, Result
from .settings import EPSILON_S
from .simulation import Simulation
from .states import State

SHORTEST_STEP_SHARE = 0.25  # of the usual step, where a stop lets people go at many times
PROGRESS_INTERVAL_S = 20.0
TIDYING_INTERVAL_S = 120.0
THINKERS_PER_S = 2_000  # a larger crowd looks for detours less often


class _FreeDepartures(Departures):
    def _have_room(self, people: Array, *others: Array) -> Array:
        return np.ones(len(people), bool)


class FlowSimulation(Simulation):
    """As a `Simulation`, but a call of `advance` is one step of a few seconds, or of all the time that nobody moves.

    The walkers' places are brought up to date only when something reads them.
    """

    _departures_kind = _FreeDepartures

    def _choose_pace(self, feedback: Feedback) -> Pace:
        model, site = self.study.settings.model, self.study.site
        if not isinstance(model, Flow):
            raise InputError("A 'FlowSimulation' needs the model 'Flow' in its settings.")
        holding = (site.stops.wait_s + site.stops.until_s > 0) | np.isfinite(site.stops.max_flow_per_s)
        is_timed = bool(site.hazard or holding.any() or site.exits.every_s.any())
        return Pace(model.step_for_s(len(self.study.crowd), site.walkable.area.area, is_timed), 1, 0.0)

    @property
    def _notice_s(self) -> float:
        return 3 * EPSILON_S  # a step ends wherever something closes

    def _set_up_motion(self, feedback: Feedback) -> None:
        study, site, settings = self.study, self.study.site, self.study.settings
        self._passages = passages = FlowPassages(
            site.network(feedback),
            site.opening_flows_per_s(feedback),
            site.closures,
            site.gates,
            site.exits,
            site.stops,
            settings.exit_flow_per_m_s,
            feedback.unmeasured(),
        )
        self._checkpoints = Checkpoints(site.graph, passages)
        self._traffic = Traffic(passages, self._checkpoints, study.crowd, settings.headway.urgency)
        at_corners = [it.note_corners for it in self._observers if isinstance(it, CornerObserver)]
        self._courses = Courses(site.walkable, self.waypoints, self._checkpoints, self._traffic, at_corners)
        self._flow_stopping = None
        if study.journeys.has_stops.any():
            self._flow_stopping = FlowStopping(study, self._roster, self._wayfinding, self._visits, self._pace)
        self._stopping, self._metering = self._flow_stopping, None

        self._t_s = self._step_start_s = self._stirred_s = 0.0
        self._thinking_due_s = self._progress_due_s = self._tidying_due_s = 0.0
        self._is_in_place = True
        self._row = np.zeros(len(study.crowd), int)  # by person, among the walkers
        self._rows_of = self._roster.walkers

    @property
    def t_s(self) -> float:
        return self._t_s

    def advance(self) -> bool:
        if self._result:
            return False
        self._review_routes()
        if ending := self._ending():
            self._finish(ending)
            return False
        end_s = self._step_end_s()
        self._set_off_before(end_s)
        self._flow_until(end_s)
        return True

    def _review_routes(self) -> None:
        """All that the crowd does before its steps: events, stops and detours."""
        t_s, thinks = self._t_s, self.study.settings.heeds_queues and self._t_s >= self._thinking_due_s
        due = self._departures.due(t_s + self._pace.step_s)
        if len(people := self._departures.appearing(t_s)):
            self._roster.appear(people)
        if not (self._disruptions or self._stopping or thinks):
            return
        self._put_in_place()
        self._apply_events()
        if self._flow_stopping:
            self._set_off(due[self.study.crowd.ready_s[due] <= t_s])  # some may start at their stop
            self._serve_flow_stops(self._flow_stopping)
        if thinks:
            self._wayfinding.heed_queues(t_s)
            self._thinking_due_s = t_s + len(self.study.crowd) / THINKERS_PER_S
        self._take_up_goals(t_s)
        if self._disruptions:
            self._passages.close(t_s + EPSILON_S)
        if t_s >= self._tidying_due_s:
            self._tidying_due_s, count = t_s + TIDYING_INTERVAL_S, self.waypoints.count
            self._wayfinding.free_unused_routes()
            if self.waypoints.count != count:
                self._courses.renumber(self._roster.walkers)

    def _note_closures(self) -> None:
        """Nothing is kept of them but in the routes."""

    def _take_up_goals(self, t_s: float) -> None:
        walkers, state = self._roster.walkers, self._roster.state
        self._courses.keep(state[self._courses.people] == State.WALKING, t_s)
        self._courses.take_up_goals(walkers, where_true(state[walkers.person] == State.WALKING), t_s)

    def _serve_flow_stops(self, stopping: FlowStopping) -> None:
        """Someone who came during the last step and is not held loses no time by its length."""
        t_s, traffic, passages = self._t_s, self._traffic, self._passages
        self._take_up_goals(t_s)
        at_gates = traffic.queueing(passages.first_gate, passages.first_exit)[0]
        people, stop = traffic.queueing(passages.first_stop, len(passages.lines))
        had_guests, is_new = np.isfinite(stopping.next_s()), traffic.came_s[people] >= self._step_start_s
        self._visits.note_waiting(people[~is_new], stop[~is_new], traffic.joined_s(people[~is_new]), t_s)
        stopping.note_arrivals(people)
        stopping.review(at_gates, t_s)

        newcomers, state = people[is_new], self._roster.state
        traffic.take_off(newcomers[state[newcomers] != State.WALKING], self._step_start_s)
        newcomers = newcomers[state[newcomers] == State.WALKING]
        self._courses.take_up_goals(self._roster.walkers, self._rows(newcomers), traffic.came_s[newcomers])
        if had_guests:  # every stay ends, so it is no stall
            self._progress.note_event(t_s)
        awaits_turn = np.isfinite(self.study.site.stops.max_flow_per_s[stopping.held()[1]])
        if len(self._roster.bystanders.moving) or awaits_turn.any():
            self._stirred_s = t_s

    def _step_end_s(self) -> float:
        """While nobody moves, each step is as long as all those since somebody did. None passes over an event."""
        t_s, step_s, site = self._t_s, self._pace.step_s, self.study.site
        event_s = min(
            site.next_change_s(t_s),
            site.next_train_s(t_s) if len(self._courses.people) else np.inf,
            max(self._stopping.next_s(), t_s + SHORTEST_STEP_SHARE * step_s) if self._stopping else np.inf,
            self.study.settings.limit_s,
        )
        # These need no step of their own, but one that is no longer than usual.
        soonest_s = min(self._departures.next_s(), self._departures.next_appearance_s())
        if self._exposure and site.hazard:
            moves_s = site.hazard.moves_s if len(self._roster.walkers) else np.empty(0)
            coming_s = moves_s[moves_s > t_s - SPREAD_INTERVAL_S - step_s].min(initial=np.inf)
            soonest_s = min(soonest_s, self._exposure.next_s(), coming_s)
        is_empty = not len(self._courses.people) + len(self._roster.bystanders.moving)
        idle_s = np.inf if is_empty else t_s - max(self._stirred_s, self._traffic.moved_s)
        end_s = max(t_s + step_s, min(t_s + idle_s, soonest_s))
        if event_s <= end_s:
            self._stirred_s = event_s
        return float(min(end_s, event_s))

    def _set_off_before(self, end_s: float) -> None:
        due = self._departures.due(self._t_s)
        self._set_off(due[self.study.crowd.ready_s[due] < end_s])

    def _set_off(self, people: Array) -> None:
        """Each at their own time, which may lie within the coming step."""
        ready_s = self.study.crowd.ready_s
        people = people[self._roster.state[people] == State.WAITING]
        if self._exposure:
            people = people[self.study.off_scene_reached_s[people] > ready_s[people]]
        if len(people):
            t_s, count = np.maximum(ready_s[people], self._t_s), len(self._roster.walkers)
            self._roster.set_off(people, self._wayfinding.start_courses(people), t_s)
            self._courses.take_up_goals(self._roster.walkers, count + np.arange(len(people)), t_s)
            self._progress.note_event(self._t_s)

    def _flow_until(self, end_s: float) -> None:
        start_s, traffic, people = self._t_s, self._traffic, self._courses.people
        is_watched = bool(self._frames or self._observers)
        if is_watched:
            self._show_standing(self._roster.bystanders.standing())
        self._roster.glide_guests(end_s - start_s)
        if self._disruptions:
            self._courses.stop_at_barriers(self._roster.walkers)
        traffic.advance(people, start_s, end_s)
        self._is_in_place = False
        for passes in traffic.gate_passes:
            self._note_served(*passes)
        out, exit, out_s = self._pass_exits(start_s, end_s)
        traffic.string_out(people, start_s, end_s)
        if is_watched:
            self._show_step(start_s, end_s, out, out_s)
        if len(out):
            self._courses.move(self._roster.walkers, self._rows(out), np.zeros(len(out)))
            self._roster.let_out(self._rows(out), exit, out_s)
            self._courses.keep(self._roster.state[people] == State.WALKING, end_s)
            self._progress.note_event(end_s)
        if end_s >= self._progress_due_s:
            self._progress_due_s, people = end_s + PROGRESS_INTERVAL_S, self._courses.people
            self._progress.note_positions(people, traffic.standing_m[people], end_s)
        self._step_start_s, self._t_s = start_s, end_s
        if not len(self._courses.people):
            self._put_in_place()

    def _note_served(self, people: Array, server: Array, joined_s: Array, t_s: Array) -> None:
        """At gates and trains. `server` counts from the first gate, as the passages do."""
        server = len(self.study.site.stops) + server
        self._visits.note_waiting(people, server, joined_s, t_s)
        self._visits.serve(people, server, t_s)
        self._visits.leave(people, t_s)

    def _note_unserved(self) -> None:
        site, passages = self.study.site, self._passages
        people, server = self._traffic.queueing(passages.first_gate, passages.first_stop)
        is_logged = np.append(np.ones(len(site.gates), bool), site.exits.every_s > 0)[server]
        people, server = people[is_logged], len(site.stops) + server[is_logged]
        self._visits.note_waiting(people, server, self._traffic.joined_s(people), self._t_s)

    def _pass_exits(self, start_s: float, end_s: float) -> tuple[Array, Array, Array]:
        """The people who get out in this step, their exits, and when."""
        people, exit, pass_s = self._traffic.asking(start_s, end_s)
        if hazard := self.study.site.hazard:  # whoever it reaches first stays, and is caught
            is_dry = hazard.arrival_s(self._checkpoints.end_xy(self._traffic.ahead[people])) > pass_s
            people, exit, pass_s = people[is_dry], exit[is_dry], pass_s[is_dry]
        if self.study.site.exits.every_s.any():
            moving_up = self._traffic.exits_with_queues(self._courses.people)
            self._arrivals.note_people_at(np.append(exit, moving_up), start_s)
        if len(people):
            rows = self._rows(people)
            at_exits = self._arrivals.admit(self._roster.walkers, rows, exit, start_s)
            passes = np.isin(rows, at_exits.passing)
            people, exit, pass_s = people[passes], exit[passes], pass_s[passes]
            if len(rows := where_true(self.study.site.exits.every_s[exit] > 0)):
                server = len(self.study.site.gates) + exit[rows]
                self._note_served(people[rows], server, self._traffic.joined_s(people[rows]), pass_s[rows])
            self._traffic.let_out(people, pass_s)
            if at_exits.awaits_batch:
                self._progress.note_event(end_s)
        return people, exit, pass_s

    def _show_step(self, start_s: float, end_s: float, out: Array, out_s: Array) -> None:
        """Frames and observers see each walker move evenly through their own part of the step."""
        self._roster.drop_those_gone()
        walkers, crowd, courses = self._roster.walkers, self.study.crowd, self._courses
        rows, people = np.arange(len(walkers)), walkers.person
        from_s, to_s = np.maximum(crowd.ready_s[people], start_s), np.full(len(people), np.inf)
        to_s[self._rows(out)] = out_s
        from_m, lasts_s = courses.shown_m[people], np.maximum(np.minimum(to_s, end_s) - from_s, EPSILON_S)
        to_m = np.where(self._roster.is_stranded, from_m, np.where(np.isinf(to_s), self._traffic.standing_m[people], 0))
        share = (from_m - to_m) / lasts_s / walkers.flat_speed_mps

        def show(t_s: float) -> None:
            courses.move(walkers, rows, from_m + (to_m - from_m) * np.clip((t_s - from_s) / lasts_s, 0, 1))
            walkers.velocity[:] = walkers.heading * walkers.free_speed_mps * share * (from_s <= t_s)

        before, after = self._standing, self._roster.bystanders.standing()
        if self._frames and not len(walkers) + len(before.person):
            self._frames.sample(walkers, start_s, end_s)
        while self._frames and (t_s := self._frames.next_s) < end_s - EPSILON_S:
            show(t_s)
            standing_xy = before.xy + (after.xy - before.xy) * ((t_s - start_s) / (end_s - start_s))
            self._frames.note_standing(replace(before, xy=standing_xy))
            is_standing = crowd.is_outdoors[people] & (crowd.appear_s[people] <= t_s)
            is_seen = (t_s < to_s) & ((from_s <= t_s + EPSILON_S) | is_standing)
            self._frames.sample_next(walkers.take(where_true(is_seen)))
        show(end_s)
        walkers.is_waiting[:] = (from_s > start_s) | np.isfinite(to_s)
        for observer in self._observers:
            observer.watch(walkers, end_s)
        walkers.is_waiting[:] = False

    def _put_in_place(self) -> None:
        self._roster.drop_those_gone()
        if not self._is_in_place:
            walkers = self._roster.walkers
            self._courses.move(walkers, np.arange(len(walkers)), self._traffic.standing_m[walkers.person])
            self._is_in_place = True

    def _rows(self, people: Array) -> Array:
        if self._rows_of is not self._roster.walkers:
            self._rows_of = walkers = self._roster.walkers
            self._row[walkers.person] = np.arange(len(walkers))
        return np.asarray(self._row[people])

    def _is_out_of_time(self) -> bool:
        return self._t_s > self.study.settings.limit_s - EPSILON_S

    def _finish(self, ending: Ending) -> None:
        self._put_in_place()
        self._note_unserved()
        self._courses.keep(np.zeros(len(self._courses.people), bool), self._t_s)
        super()._finish(ending)

    def _result_for(self, ending: Ending) -> Result:
        self._put_in_place()
        queues = self._traffic.log.whole(self._passages.network, self._passages.lines)
        return replace(super()._result_for(ending), queues=queues)
