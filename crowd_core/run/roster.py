"""The roster is the only writer of a person's state, and of who is on the scene. It logs every change."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, side_by_side
from ..motion.walkers import HALTED, Walkers
from ..people.groups import STRANGERS
from ..routes.steering import Course
from .bystanders import BYSTANDER_HALTED, Bystanders, Passers, Standing
from .states import State, Transitions, first_states
from .study import Study

SORTING_STRIP_M = 16


class Roster:
    """`people` are rows of the crowd, and `rows` those of the walkers.

    From `stir_bystanders` to `rest_bystanders`, `bodies` are the walkers and the bystanders near them. The walkers'
    columns are then views of the bodies', so they must be changed in place.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        self._log = [first_states(study)]
        self.state = self._log[0].state.copy()
        self._walked_m = np.zeros(len(study.crowd), np.float32)  # up to their last stop
        self.walkers = self._new_walkers(np.empty(0, int), Course.of_nobody())
        self.bodies = self.walkers
        self.bystanders = Bystanders(study.site.walkable, study.crowd.xy)
        self.caught_xy = np.full((2, len(study.crowd)), np.nan)  # in the atlas, of those who were on the scene
        self._stands = np.empty(0, bool)

    @property
    def log(self) -> Transitions:
        return side_by_side(self._log)

    @property
    def is_stranded(self) -> Array:
        """By row of the walkers."""
        return np.asarray(self.state[self.walkers.person] == State.STRANDED)

    def appear(self, people: Array) -> None:
        """They stand on the scene until they set off."""
        self.bystanders.add(people)

    def set_off(self, people: Array, course: Course, t_s: Array | float) -> None:
        self._record(Transitions.of(people, State.WALKING, t_s))
        self.bystanders.remove(people)
        self.walkers = self.walkers.joined(self._new_walkers(people, course))

    def let_into_stop(self, rows: Array, t_s: float) -> None:
        """They are bystanders until they set off again."""
        guests = self.walkers.take(rows)
        self._walked_m[guests.person] = guests.walked_m
        self.bystanders.take_over(guests)
        self._take_off_scene(rows, State.AT_STOP, t_s, -1)

    def end_at_stop(self, people: Array, state: State, t_s: float) -> None:
        """Their stop lets them go, but they have no way on, or are in safety already."""
        self._record(Transitions.of(people, state, round(t_s, 3), -1, self._walked_m[people]))
        if state is State.OUT:
            self.bystanders.remove(people)

    def cut_off(self, people: Array, t_s: float) -> None:
        """Those who have no way out when their time comes stay where they are."""
        self._record(Transitions.of(people, State.CUT_OFF, t_s))

    def note_ways(self, rows: Array, has_way: Array, t_s: float) -> None:
        """A walker with no way out is stranded, until one opens."""
        people = self.walkers.person[rows]
        state = np.where(has_way, State.WALKING, State.STRANDED)
        changes = state != self.state[people]
        self._record(Transitions.of(people[changes], state[changes], t_s))

    def stand_still(self, stands: Array) -> None:
        """Hold the walkers who are marked until the next review."""
        self._stands = stands
        self.walkers.is_held |= stands

    def hold_in_queue(self, rows: Array) -> None:
        """Hold these walkers for the next step, and release those who were queueing before."""
        self.walkers.is_held[:] = self._stands
        self.walkers.is_held[rows] = True

    def let_out(self, rows: Array, exit: Array, t_s: Array | float) -> None:
        self._take_off_scene(rows, State.OUT, t_s, exit)

    def catch_walkers(self, rows: Array, t_s: float) -> None:
        walkers, walkable = self.walkers, self._study.site.walkable
        self.caught_xy[:, walkers.person[rows]] = walkable.atlas_xy(walkers.xy[:, rows], walkers.sheet[rows])
        self._take_off_scene(rows, State.CAUGHT, t_s, -1)
        self.drop_those_gone()

    def catch(self, people: Array, t_s: Array) -> None:
        """Those who are not walking: at their start or a stop, or left behind at the end of the run."""
        self._record(Transitions.of(people, State.CAUGHT, t_s, -1, self._walked_m[people]))
        standing = people[self.bystanders.is_standing[people]]
        self.caught_xy[:, standing] = self.bystanders.atlas_xy(standing)
        self.bystanders.remove(people)

    def stir_bystanders(self, newcomers: Array, stretch: int) -> Standing:
        """Due before a review. Bystanders make way for walkers, and for `newcomers` who find their place taken.

        Gives the others, who will not move.
        """
        walkers, bystanders, walkable = self.walkers, self.bystanders, self._study.site.walkable
        self.bodies = walkers
        if not len(bystanders.people) or not len(walkers) + len(newcomers) + len(bystanders.moving):
            return bystanders.standing()
        entry_xy = bystanders.atlas_xy(newcomers)
        passers = Passers(
            np.hstack([walkers.xy, walkable.local_xy(entry_xy)]),
            np.append(walkers.sheet, walkable.sheet_of(entry_xy)),
            np.hstack([walkers.heading, np.zeros_like(entry_xy)]),
            np.append(walkers.halted > HALTED, np.zeros(len(newcomers), bool)),
        )
        stirred = bystanders.stirred_by(passers, stretch * self._study.settings.bodies.neighbour_range_m)
        if len(stirred.person):
            no_goal = np.zeros(len(stirred.person), int)
            course = Course.towards(stirred.xy, stirred.sheet, no_goal, stirred.aside, no_goal > 0)
            waiting = self._new_walkers(stirred.person, course)
            waiting.is_waiting[:] = True
            waiting.halted[:] = BYSTANDER_HALTED
            waiting.velocity[:] = stirred.velocity
            waiting.relation[:] = STRANGERS  # nobody is drawn to their group before setting off
            waiting.walked_m[:] = 0
            waiting.pace_mps[:] = stirred.pace_mps * stirred.aside.any(axis=0)
            waiting.top_speed_mps[:] = np.minimum(waiting.top_speed_mps, stirred.pace_mps)
            self.bodies = walkers.joined(waiting)
            self.walkers = self.bodies.block(slice(len(walkers)))
        return bystanders.standing(but=stirred.person)

    def rest_bystanders(self) -> None:
        """Due after a review's steps."""
        if self.bodies is not self.walkers:
            stirred = self.bodies.block(slice(len(self.walkers), None))
            self.bystanders.note_places(stirred)
            self._walked_m[stirred.person] += stirred.walked_m * (self.state[stirred.person] == State.AT_STOP)
            self.bodies = self.walkers = self.walkers.take(np.arange(len(self.walkers)))

    def glide_guests(self, step_s: float) -> None:
        """A step of those who are on the way to their places at a stop, in a model with no bodies."""
        self._walked_m[self.bystanders.moving] += self.bystanders.glide(self._study.crowd.speed_mps, step_s)

    def drop_those_gone(self) -> None:
        """The walkers' rows must stay as they are from one review to the next, so this is due before a review."""
        if self.walkers.is_out.any():
            self.walkers = self.walkers.take(np.flatnonzero(~self.walkers.is_out))

    def sort_walkers(self) -> None:
        """Neighbours on the ground become neighbours in memory."""
        x, y = self.walkers.xy
        self.walkers = self.walkers.take(np.lexsort((y, x // SORTING_STRIP_M)))

    def _take_off_scene(self, rows: Array, state: State, t_s: Array | float, exit: Array | int) -> None:
        walkers = self.walkers
        walkers.is_out[rows] = True
        self._record(Transitions.of(walkers.person[rows], state, np.round(t_s, 3), exit, walkers.walked_m[rows]))

    def _record(self, transitions: Transitions) -> None:
        if len(transitions.person):
            self.state[transitions.person] = transitions.state
            self._log.append(transitions)

    def _new_walkers(self, people: Array, course: Course) -> Walkers:
        crowd = self._study.crowd
        speed_mps = crowd.speed_mps[people].astype(np.float32)
        return Walkers(
            **vars(course),
            person=people,
            traits=np.ascontiguousarray(crowd.traits[:, people], np.float32),
            group=crowd.group[people],
            relation=crowd.relation[people],
            to_group=np.zeros_like(course.xy),
            velocity=np.zeros_like(course.xy),
            flat_speed_mps=speed_mps,
            free_speed_mps=speed_mps.copy(),
            top_speed_mps=speed_mps * np.float32(self._study.settings.bodies.top_speed_ratio),
            crowding=np.ones_like(speed_mps),
            halted=np.zeros_like(speed_mps),
            hemmed_in=np.zeros_like(speed_mps),
            accepted_density=np.zeros_like(speed_mps),
            veer=np.zeros_like(speed_mps),
            walked_m=self._walked_m[people],
            is_out=np.zeros(len(people), bool),
            is_leaving=np.zeros(len(people), bool),
            is_held=np.zeros(len(people), bool),
            is_waiting=np.zeros(len(people), bool),
        )
