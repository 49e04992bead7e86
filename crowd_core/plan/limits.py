"""The most that any crowd model does: how soon each person can be out, and how many a door or a street can pass.

The bound rests on these. They lie above all that the models were measured to do; docs/planning.md has the margins.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, norm, ranks_within
from ..motion.bodies import Bodies
from ..motion.boids import Boids
from ..motion.headway import Headway
from ..motion.rvo import Rvo
from ..people.crowd import Population
from ..routes.graph import STANDARD_SPEED_MPS
from ..run.settings import Settings
from ..run.states import State, first_states
from ..run.study import Study
from .ways import Ways

STRAIGHTER = 0.96  # a body cuts the corners of the graph's paths
REACH_S = 1.5  # and is out before its centre is on the exit's line
# The flows are those of people who all walk at the standard speed.
DOOR_FLOW_PER_M_S = 2.75
# At a density d, a street passes at most a + b·d persons/m/s, for each (a, b).
STREET_FLOWS = np.array([[0.08, 1.17], [0.2, 0.92], [0.66, 0.46], [1.42, 0.0]])
SLOW_POWER, STEPS_POWER = 0.7, 0.5  # flow falls no faster than these powers of the speed
STREAM_SHARE = 0.15  # no stream is quicker than the mean of this share of the fastest
URGENT_GAIN = 0.45
SPREAD_LOSS = 0.45  # times the spread of the speeds of neighbours, as the slow hold up the fast
# With another seed, the 90th of 100 people may walk or set off this much sooner: three standard errors of a difference.
SPEED_LUCK_SDS, DELAY_LUCK = 1.0, 0.6
MEAN_LUCK_SHARE = 0.4  # a mean varies less


@dataclass(frozen=True)
class Leavers:
    """Those who have yet to get out, and have a way."""

    wanted: int  # how many of them must be out, for the share of everyone
    vertex: Array
    ready_s: Array
    speed_mps: Array
    walk_s: Array  # to the nearest exit, at the standard speed
    alone_s: Array  # the earliest that each can be out
    flow_factor: float  # on the flows above

    @property
    def alone_bound_s(self) -> float:
        return float(np.append(np.sort(self.alone_s), np.inf)[min(self.wanted, len(self.alone_s) + 1) - 1])


def find_leavers(study: Study, ways: Ways, to_exit_s: Array, share: float) -> Leavers:
    """`to_exit_s` is by vertex."""
    crowd, state = study.crowd, first_states(study).state
    people = np.flatnonzero(state == State.WAITING)
    vertex = ways.nearest_vertices(crowd.xy[:, people], np.isfinite(to_exit_s))
    people, vertex = people[vertex >= 0], vertex[vertex >= 0]
    aside_s = norm(ways.graph.xy[:, vertex] - crowd.xy[:, people]) / STANDARD_SPEED_MPS
    walk_s = (STRAIGHTER * to_exit_s[vertex] - aside_s - REACH_S).clip(0)
    ready_s, speed_mps = (values[people] for values in _with_luck(study))
    alone_s = ready_s + walk_s * STANDARD_SPEED_MPS / speed_mps

    # A building's door lets its people out in turn, whoever goes first.
    rows = np.flatnonzero(crowd.doors.of_person[people] >= 0)
    door = crowd.doors.of_person[people[rows]]
    first_s = np.full(len(crowd.doors.width_m), np.inf)
    np.minimum.at(first_s, door, (ready_s + walk_s * STANDARD_SPEED_MPS / speed_mps.max(initial=0))[rows])
    turn_s = ranks_within(door, alone_s[rows]) / crowd.doors.flow_per_s[door]
    alone_s[rows] = np.maximum(alone_s[rows], first_s[door] + turn_s)
    wanted = int(np.ceil(share * len(crowd) - 1e-9) - (state == State.OUT).sum())
    by_place = np.argsort(vertex, kind="stable")
    usual_mps = crowd.speed_mps[people] + MEAN_LUCK_SHARE * (speed_mps - crowd.speed_mps[people])
    factor = _flow_factor(study.settings, usual_mps[by_place], wanted)
    return Leavers(wanted, vertex, ready_s, speed_mps, walk_s, alone_s, factor)


def _flow_factor(settings: Settings, speed_mps: Array, wanted: int) -> float:
    """Neighbours must follow each other. It is infinite for constants that the flows were not measured with."""
    is_calibrated = replace(settings.headway, urgency=0) == Headway() and settings.bodies == Bodies()
    is_calibrated &= not isinstance(settings.model, (Rvo, Boids)) or settings.model == type(settings.model)()
    if settings.is_literal or not is_calibrated or len(speed_mps) < 2:
        return np.inf
    sd_mps = min(np.sqrt(np.pi) / 2 * np.abs(np.diff(speed_mps)).mean(), Population.speed_sd_mps)
    pace = np.sort(speed_mps)[-wanted:].mean() / STANDARD_SPEED_MPS
    factor = max(pace, pace**SLOW_POWER) * (1 - SPREAD_LOSS * sd_mps / STANDARD_SPEED_MPS)
    return float(factor * (1 + URGENT_GAIN * settings.headway.urgency))


def _with_luck(study: Study) -> tuple[Array, Array]:
    """Everyone's time of stepping onto the scene and their speed, as another seed might draw them at best."""
    crowd, population = study.crowd, study.settings.population
    luck = 10 / np.sqrt(len(crowd))
    sd_mps = max(population.speed_sd_mps if it.speed_sd_mps is None else it.speed_sd_mps for it in population.profiles)
    gain_mps = ~crowd.people.is_filled("speed_mps") * luck * SPEED_LUCK_SDS * sd_mps
    least_s = crowd.delay_s[crowd.is_delay_drawn].min(initial=crowd.delay_s.max())
    lucky_s = least_s + (crowd.delay_s - least_s) / (1 + luck * DELAY_LUCK)
    speed_mps = crowd.speed_mps + gain_mps
    leaves_s = np.maximum(np.where(crowd.is_delay_drawn, lucky_s, crowd.delay_s), crowd.appear_s)
    return leaves_s + crowd.approach_s * crowd.speed_mps / speed_mps, speed_mps
