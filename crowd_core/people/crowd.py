"""The people of a run, each with a starting place, a speed, a time to set off, and perhaps a group and an exit."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import shapely

from ..arrays import Array, ragged_range
from ..body import SIGHT_CLEARANCE_M
from ..city.exits import Exits
from ..city.walkable import Walkable
from ..constants import Constants, constant
from ..errors import InputError
from ..features import Features
from ..shapes import POINT, single_parts
from .delays import LATEST_DEPARTURE_S, Delay, draw_delays
from .doors import ENTRANCE, FRONT
from .feeding import with_appearances
from .groups import STRANGERS, highest_in_group, read_groups
from .housing import Housing
from .profiles import PROFILES, SPEED_RANGE_MPS, WIDEST_SD_MPS, Profile, draw_profiles, truncated_normal
from .sources import check_head_count, check_room, stated_counts
from .starts import FARTHEST_APPROACH_M, find_starts
from .streams import Stream, random_stream

ON_THE_SPOT_M = 0.5
TRAIT_RANGE = (0.3, 3.0)


@dataclass(frozen=True)
class Population(Constants):
    """What is drawn for people whose own fields do not say."""

    profiles: tuple[Profile, ...] = PROFILES
    delay: Delay = field(default_factory=Delay)
    speed_mean_mps: float = constant(
        1.34, "SPEED_MEAN", "Mean walking speed", "m/s", SPEED_RANGE_MPS,
        "For people whose profile states none, which by default is everyone. From Weidmann 1993.",
    )  # fmt: skip
    speed_sd_mps: float = constant(
        0.26, "SPEED_SD", "Spread of speeds", "m/s", (0, WIDEST_SD_MPS),
        "The standard deviation of a truncated normal distribution. From Weidmann 1993.",
    )  # fmt: skip
    stay_share: float = constant(
        0.0,
        "STAY_SHARE",
        "Share who stay",
        "",
        (0, 1),
        "From 0 to 1, for people with no 'stay_share'. They never set off.",
    )
    door_flow_per_m_s: float = constant(
        1.3, "DOOR_FLOW", "Flow at a building's door", "persons/m/s", (0.1, 5),
        "Over its full width. The design flow of the SFPE handbook.",
    )  # fmt: skip
    trait_spread: float = constant(
        0.1, "TRAIT_SPREAD", "Spread of personal constants", "", (0, 0.5),
        "The relative standard deviation of each person's w and a_max (RVO), or A and B (Boids). Our choice.",
    )  # fmt: skip


@dataclass(frozen=True)
class Doors:
    """The doors of the buildings that people start in."""

    of_person: Array  # a door, or -1
    width_m: Array
    flow_per_s: Array


@dataclass(frozen=True)
class Crowd:
    people: Features  # one point each, as asked for
    is_placed: Array
    is_shut_in: Array  # off the scene, with no way to a street
    stays: Array
    xy: Array  # (2, n) in the atlas: where each steps onto the scene
    asked_xy: Array  # where each was put; it may be off the scene
    profile: Array  # names
    speed_mps: Array
    traits: Array  # (2, n)
    group: Array  # or -1
    relation: Array
    exit: Array  # the first exit of the name that they are bound for, or -1
    appear_s: Array  # they are nowhere before this time
    delay_s: Array
    is_delay_drawn: Array
    approach_s: Array  # the walk to the scene from a start that lies off it
    ready_s: Array  # the delay, the turn at a door, and the walk to the scene from a start beside it
    doors: Doors

    def __len__(self) -> int:
        return len(self.is_placed)

    @property
    def unqueued_s(self) -> Array:
        """When each would step onto the scene, with no group to wait for and no queue at their door."""
        return _unqueued_s(self.delay_s, self.appear_s, self.approach_s)

    @property
    def is_outdoors(self) -> Array:
        """Who starts on the scene itself, and so waits there."""
        return np.asarray(self.is_placed & (self.doors.of_person < 0) & (self.approach_s == 0))


def _unqueued_s(delay_s: Array, appear_s: Array, approach_s: Array) -> Array:
    return np.asarray(np.maximum(delay_s, appear_s) + approach_s)


def draw_crowd(walkable: Walkable, layer: Features, exits: Exits, population: Population, seed: int) -> Crowd:
    people, profiles = with_appearances(_one_point_each(layer), seed), population.profiles
    check_room(int((~people.is_filled("way_out")).sum()), walkable)
    group, relation = read_groups(people)
    profile = draw_profiles(people, profiles, random_stream(seed, Stream.PROFILES))
    mean_mps = np.array([p.speed_mean_mps or population.speed_mean_mps for p in profiles])
    sd_mps = np.array([population.speed_sd_mps if p.speed_sd_mps is None else p.speed_sd_mps for p in profiles])
    drawn_mps = truncated_normal(
        mean_mps[profile], sd_mps[profile], SPEED_RANGE_MPS, random_stream(seed, Stream.SPEEDS)
    )
    speed_mps = people.numbers("speed_mps", *SPEED_RANGE_MPS)
    speed_mps = np.where(np.isnan(speed_mps), drawn_mps, speed_mps)
    # Those who belong together keep the pace of their slowest. Strangers only happen to go the same way.
    speed_mps = -highest_in_group(-speed_mps, np.where(relation == STRANGERS, -1, group))
    ones, rng = np.ones(2 * len(people)), random_stream(seed, Stream.TRAITS)
    traits = truncated_normal(ones, population.trait_spread * ones, TRAIT_RANGE, rng).reshape(-1, 2).T

    starts, stays = find_starts(walkable, people), _stayers(people, group, population.stay_share, seed)
    xy, approach_m, is_shut_in = starts.xy, starts.approach_m, starts.is_shut_in
    is_placed = np.isfinite(approach_m)
    doors = _read_doors(people, population.door_flow_per_m_s)
    door = doors.of_person
    rows = np.flatnonzero((door >= 0) & is_placed)
    approach_m[rows] = np.nan_to_num(people.numbers("approach_m", 0, FARTHEST_APPROACH_M))[rows]
    xy[:, rows] = _across_door(walkable, xy[:, rows], doors.width_m[door[rows]], random_stream(seed, Stream.DOORS))
    delays = draw_delays(people, group, population.delay, random_stream(seed, Stream.DELAYS))
    delay_s = delays.delay_s
    stays |= delays.never_goes
    appear_s = np.nan_to_num(people.numbers("appear_s", 0, LATEST_DEPARTURE_S))
    approach_s = np.where(is_placed & ~is_shut_in & (approach_m > ON_THE_SPOT_M), approach_m, 0) / speed_mps
    together_s = highest_in_group(_unqueued_s(delay_s, appear_s, approach_s), group)
    return Crowd(
        people=people,
        is_placed=is_placed,
        is_shut_in=is_shut_in,
        stays=stays,
        xy=xy,
        asked_xy=starts.asked_xy,
        profile=np.array([p.name for p in profiles], object)[profile],
        speed_mps=speed_mps,
        traits=traits,
        group=group,
        relation=relation,
        exit=_assigned_exits(people, group, exits),
        appear_s=appear_s,
        delay_s=delay_s,
        is_delay_drawn=delays.is_drawn,
        approach_s=approach_s,
        ready_s=_in_turn(together_s, np.where(stays, -1, door), 1 / doors.flow_per_s),
        doors=doors,
    )


def _read_doors(people: Features, flow_per_m_s: float) -> Doors:
    rows = np.flatnonzero(np.isin(people.tags("way_out"), [ENTRANCE, FRONT]))
    leavers, door = people.take(rows), np.full(len(people), -1)
    # People share a door if they give the same place for it or, with no place, the same `door`.
    place = leavers.loose_numbers("door_x") + 1j * leavers.loose_numbers("door_y")
    label = np.unique(leavers.texts("door").astype(str), return_inverse=True)[1]
    spot = np.unique(np.nan_to_num(place), return_inverse=True)[1]
    _, first, door[rows] = np.unique(
        np.where(np.isnan(place), -1 - label, spot), return_index=True, return_inverse=True
    )
    width_m = np.nan_to_num(leavers.lengths_m("door_m")[first], nan=Housing.door_width_m)
    return Doors(door, width_m, flow_per_m_s * width_m)


def _across_door(walkable: Walkable, xy: Array, door_m: Array, rng: np.random.Generator) -> Array:
    """Places spread over the width of each person's door, so that several can step out abreast."""
    spread = walkable.nearest_standing_place(xy + rng.uniform(-0.5, 0.5, xy.shape) * door_m)
    return np.where(walkable.walls.is_clear(xy, spread, SIGHT_CLEARANCE_M), spread, xy)


def _in_turn(ready_s: Array, door: Array, gap_s: Array) -> Array:
    """The times at which people have passed their door, one after the other."""
    rows = np.flatnonzero(door >= 0)
    rows, turn_s = rows[np.lexsort((ready_s[rows], door[rows]))], ready_s.copy()
    behind_s = ragged_range(np.bincount(door[rows]))[1] * gap_s[door[rows]]
    apart_s = door[rows] * (ready_s.max() + behind_s.max(initial=0) + 1)  # keeps the running maximum within each door
    turn_s[rows] = np.maximum.accumulate(ready_s[rows] - behind_s + apart_s) + behind_s - apart_s
    return turn_s


def _stayers(people: Features, group: Array, default_share: float, seed: int) -> Array:
    """As near to each share as whole people come. A group stays or goes as one."""
    share, rng = (
        np.nan_to_num(people.numbers("stay_share", 0, 1), nan=default_share),
        random_stream(seed, Stream.STAYING),
    )
    order, stays = np.lexsort((rng.random(len(share)), share)), np.empty(len(share), bool)
    stays[order] = np.diff(np.floor(np.cumsum(share[order]) + 0.5), prepend=0) > 0
    return stays[highest_in_group(np.arange(len(share)), group)]


def _assigned_exits(people: Features, group: Array, exits: Exits) -> Array:
    rows = exits.rows_by_name
    own = np.array([*rows.values(), -1])[people.choices("exit", list(rows))]
    shared = highest_in_group(own, group)
    for row in np.flatnonzero((own >= 0) & (own != shared))[:1]:
        raise InputError(
            f"{people.label(row)} is bound for '{exits.names[own[row]]}', but another of their group for "
            f"'{exits.names[shared[row]]}'. A group leaves together: give it one exit."
        )
    return shared


def _one_point_each(layer: Features) -> Features:
    """Each point is a person, or `count` of them. A feature with no geometry is one too, with no place."""
    if not len(layer):
        raise InputError(f"Layer '{layer.name}' has no people. Add a point for each person.")
    spots, rows = single_parts(shapely.force_2d(layer.shapes))
    for part in np.flatnonzero(shapely.get_dimensions(spots) != POINT)[:1]:
        raise InputError(f"{layer.label(rows[part])} is not a point. Turn zones into people with 'Place people'.")
    undrawn = np.flatnonzero(~layer.is_drawn())
    rows, spots = np.append(rows, undrawn), np.append(spots, np.full(len(undrawn), None))
    heads = np.nan_to_num(stated_counts(layer, None), nan=1)[rows].round().astype(int)
    check_head_count(heads.sum())
    order = np.argsort(rows, kind="stable")
    order = np.repeat(order, heads[order])
    return layer.set_aside("count").take(rows[order], spots[order])
