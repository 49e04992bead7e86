"""What became of everyone."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum

import numpy as np
import shapely

from ..arrays import Array, ragged_range
from ..city.exits import Exits
from ..features import Features
from ..people.crowd import Crowd
from ..routes.routes import Routes
from ..shapes import points
from .settings import Settings

EVACUATED, INSIDE, UNREACHABLE, UNPLACED, CAUGHT, STAYED = STATUSES = (
    "evacuated",
    "inside",
    "unreachable",
    "unplaced",
    "caught",
    "stayed",
)
OWN_FIELDS = ("person", "status", "arrive_s", "caught_s", "distance_m")


class Ending(Enum):
    CLEARED = "all are out who can get out"
    TIME_LIMIT = "the time limit"
    STALLED = "nobody made progress"


@dataclass
class Result:
    """Arrays are by person. Times are NaN, and the exit is -1, where there is none."""

    routes: Routes
    crowd: Crowd
    settings: Settings
    status: Array
    exit: Array
    depart_s: Array
    arrive_s: Array
    distance_m: Array
    first_goal: Array  # a vertex of the routes
    route_m: Array  # the shortest way from the start, and what changes of route have added to it
    caught_s: Array
    not_before_s: Array  # when someone who waited for a way to open could be out at the soonest
    turned_away: Array  # by exit
    exit_reached_s: Array  # by exit: when the hazard comes to it
    unsafe_starts: int = 0  # people who count as out because they are beyond the zone, where the hazard comes too
    has_events: bool = False  # closures, a hazard, or exits that shut
    changes: list[Array] = field(default_factory=list)  # of exit: rows of person, old goal and new goal
    frame_interval_s: float = 1.0
    end_s: float = 0.0
    ending: Ending = Ending.CLEARED

    @classmethod
    def at_the_start(cls, routes: Routes, crowd: Crowd, settings: Settings) -> Result:
        """Whoever starts in safety is out already, and whoever would step onto the scene there is out on doing so."""
        exits, count = routes.exits, len(crowd.is_placed)
        (is_safe, first_exit), (steps_out, second_exit) = (
            _safety(exits, crowd, crowd.asked_xy, (exits.open_s == 0) & (exits.close_s > 0)),
            _safety(exits, crowd, crowd.xy, ~exits.can_shut),
        )
        is_out = is_safe | (
            steps_out & ~crowd.stays & ~crowd.is_shut_in & (crowd.ready_s <= (settings.time_limit_s or np.inf))
        )
        time_s = np.select([is_safe, is_out], [0, crowd.ready_s.round(3)], np.nan)
        return cls(
            routes,
            crowd,
            settings,
            status=np.select(
                [is_out, ~crowd.is_placed, crowd.stays, crowd.is_shut_in],
                [EVACUATED, UNPLACED, STAYED, UNREACHABLE],
                INSIDE,
            ).astype(object),
            exit=np.select([is_safe, is_out], [first_exit, second_exit], -1),
            depart_s=time_s,
            arrive_s=time_s.copy(),
            distance_m=np.zeros(count),
            first_goal=np.full(count, -1),
            route_m=np.zeros(count),
            caught_s=np.full(count, np.nan),
            not_before_s=np.zeros(count),
            turned_away=np.zeros(len(exits.names), int),
            exit_reached_s=np.full(len(exits.names), np.inf),
        )

    def count(self, status: str) -> int:
        return int((self.status == status).sum())

    def time_to_clear_s(self, share: float) -> float | None:
        """When this share of all the people asked for was out; None if it never was."""
        time_s = np.sort(self.arrive_s)[max(int(np.ceil(share * len(self.status) - 1e-9)), 1) - 1]
        return None if np.isnan(time_s) else float(time_s)

    def is_late(self, target_s: float) -> Array:
        """So is everyone who never got out."""
        return ~(self.arrive_s <= target_s)

    def outcomes(self) -> Features:
        """A point for each person at their start, with their own fields."""
        crowd, walkable = self.crowd, self.routes.walkable
        # What the people's own fields of these names hold is not what the run is about to put there.
        kept = {f"source_{key}": crowd.people.column(key) for key in OWN_FIELDS if crowd.people.has(key)}
        return crowd.people.with_fields(**kept).with_fields(
            person=np.arange(1, len(self.status) + 1),
            status=self.status,
            level=np.where(crowd.is_placed, walkable.levels[walkable.sheet_of(crowd.xy)], np.array(None)),
            exit=np.append(self.routes.exits.names, np.array(None))[np.where(self.exit >= 0, self.exit, crowd.exit)],
            depart_s=self.depart_s.round(3),
            arrive_s=self.arrive_s.round(3),
            caught_s=self.caught_s.round(3),
            distance_m=self.distance_m.round(2),
            profile=crowd.profile,
            speed_mps=crowd.speed_mps.round(3),
        )

    def used_exits(self) -> Features:
        walkable, exits = self.routes.walkable, self.routes.exits
        return Features.of(
            walkable.to_world(exits.lines),
            "exits",
            name=exits.names,
            street=exits.streets,
            level=walkable.level_of(exits.lines),
            width=exits.width_m.round(2),
            people=np.bincount(self.exit[self.exit >= 0], minlength=len(exits.names)),
            turned_away=self.turned_away,
        )


def _safety(exits: Exits, crowd: Crowd, xy: Array, is_open: Array) -> tuple[Array, Array]:
    """Who would be safe at these places: outside the zone, or in an exit that will have them. And that exit."""
    exit_taken = np.full(xy.shape[1], -1)
    if not shapely.is_missing(exits.refuges).all():
        refuge, person = shapely.STRtree(points(xy)).query(exits.refuges, predicate="intersects")
        may = (crowd.exit[person] < 0) | (exits.names[crowd.exit[person]] == exits.names[refuge])
        refuge, person = refuge[may & is_open[refuge]], person[may & is_open[refuge]]
        fits = ragged_range(np.bincount(refuge))[1] < exits.capacity[refuge]
        exit_taken[person[fits]] = refuge[fits]
    is_outside = exits.zone is not None and ~shapely.intersects_xy(exits.zone, *xy)
    return crowd.is_placed & ((exit_taken >= 0) | is_outside), exit_taken
