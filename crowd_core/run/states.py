"""The states that a person can be in, and the one in which each starts."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import shapely

from ..arrays import Array, ragged_range
from ..shapes import points
from .study import Study


class State(IntEnum):
    WAITING = 0  # at their start, and will set off
    STAYING = 1  # at their start, and will not
    CUT_OFF = 2  # at their start, with no way out
    WALKING = 3
    STRANDED = 4  # on the scene, with no way out for now
    OUT = 5
    CAUGHT = 6
    UNPLACED = 7
    AT_STOP = 8  # let in, and standing or on the way to their place there


AT_THE_START = (State.WAITING, State.STAYING, State.CUT_OFF)


@dataclass(frozen=True)
class Transitions:
    """People who enter a state. The log of a run is made of these."""

    person: Array
    state: Array
    t_s: Array
    exit: Array  # by which they are out, or -1
    walked_m: Array

    @classmethod
    def of(
        cls,
        person: Array,
        state: Array | State,
        t_s: Array | float,
        exit: Array | int = -1,
        walked_m: Array | float = 0,
    ) -> Transitions:
        """A single value stands for a whole column."""
        count = len(person)
        return cls(
            person,
            np.full(count, state, np.int8),
            np.full(count, t_s, float),
            np.full(count, exit, np.int32),
            np.full(count, walked_m, np.float32),
        )


def first_states(study: Study) -> Transitions:
    """Whoever starts in safety is out already, and whoever will step onto the scene there is out on doing so."""
    crowd, exits = study.crowd, study.site.exits
    starts_safe, first_exit = _safety(study, crowd.asked_xy, (exits.open_s == 0) & (exits.close_s > 0))
    starts_safe &= crowd.appear_s == 0
    steps_out, second_exit = _safety(study, crowd.xy, ~exits.can_shut)
    steps_out &= ~starts_safe & ~crowd.stays & ~crowd.is_shut_in & (crowd.ready_s <= study.settings.limit_s)
    out_s = crowd.ready_s.round(3)
    is_caught = steps_out & (out_s > 0) & (study.off_scene_reached_s <= out_s)
    state = np.select(
        [is_caught, starts_safe | steps_out, ~crowd.is_placed, crowd.stays, crowd.is_shut_in],
        [State.CAUGHT, State.OUT, State.UNPLACED, State.STAYING, State.CUT_OFF],
        State.WAITING,
    )
    t_s = np.select([is_caught, steps_out], [study.off_scene_reached_s, out_s], 0)
    exit = np.select([is_caught, starts_safe, steps_out], [-1, first_exit, second_exit], -1)
    return Transitions.of(np.arange(len(crowd)), state, t_s, exit)


def _safety(study: Study, xy: Array, is_open: Array) -> tuple[Array, Array]:
    """Who would be safe at these places: outside the zone, or in an exit that will have them. And that exit."""
    exits, crowd, has_stops = study.site.exits, study.crowd, study.journeys.has_stops
    exit_taken = np.full(xy.shape[1], -1)
    if not shapely.is_missing(exits.refuges).all():
        refuge, person = shapely.STRtree(points(xy)).query(exits.refuges, predicate="intersects")
        is_allowed = (crowd.exit[person] < 0) | (exits.names[crowd.exit[person]] == exits.names[refuge])
        is_allowed &= is_open[refuge] & ~has_stops[person] & (exits.every_s[refuge] == 0)
        refuge, person = refuge[is_allowed], person[is_allowed]
        fits = ragged_range(np.bincount(refuge))[1] < exits.capacity[refuge]
        exit_taken[person[fits]] = refuge[fits]
    is_outside = exits.zone is not None and ~shapely.intersects_xy(exits.zone, *xy)
    return crowd.is_placed & ~has_stops & ((exit_taken >= 0) | is_outside), exit_taken
