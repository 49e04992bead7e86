"""What became of everyone."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum

import numpy as np
import shapely

from ..arrays import Array
from ..features import Features
from ..people.crowd import Crowd
from ..routes.routes import Routes
from ..shapes import coordinates, points
from .settings import Settings

EVACUATED, INSIDE, UNREACHABLE, UNPLACED, CAUGHT, STAYED = STATUSES = (
    "evacuated",
    "inside",
    "unreachable",
    "unplaced",
    "caught",
    "stayed",
)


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
    route_m: Array  # the shortest way from the start
    changes: list[Array] = field(default_factory=list)  # of exit: rows of person, old goal and new goal
    frame_interval_s: float = 1.0
    end_s: float = 0.0
    ending: Ending = Ending.CLEARED

    @classmethod
    def at_the_start(cls, routes: Routes, crowd: Crowd, settings: Settings) -> Result:
        """Whoever starts outside the zone, or inside an exit that they may use, is out already."""
        exits, count = routes.exits, len(crowd.is_placed)
        exit_taken = np.full(count, -1)
        if not shapely.is_missing(exits.refuges).all():
            refuge, person = shapely.STRtree(points(crowd.xy)).query(exits.refuges, predicate="intersects")
            may = (crowd.exit[person] < 0) | (exits.names[crowd.exit[person]] == exits.names[refuge])
            may &= crowd.is_placed[person]
            exit_taken[person[may]] = refuge[may]
        is_out = exit_taken >= 0
        if exits.zone is not None:
            is_out |= crowd.is_placed & ~shapely.intersects_xy(exits.zone, *crowd.xy)
        status = np.select([is_out, crowd.is_placed], [EVACUATED, INSIDE], UNPLACED).astype(object)
        time_s, zeros = np.where(is_out, 0, np.nan), np.zeros(count)
        return cls(
            routes, crowd, settings, status, exit_taken, time_s, time_s.copy(), zeros, np.full(count, -1), zeros.copy()
        )

    def count(self, status: str) -> int:
        return int((self.status == status).sum())

    def time_to_clear_s(self, share: float) -> float | None:
        """When this share of all the people asked for was out; None if it never was."""
        time_s = np.sort(self.arrive_s)[max(int(np.ceil(share * len(self.status) - 1e-9)), 1) - 1]
        return None if np.isnan(time_s) else float(time_s)

    def outcomes(self) -> Features:
        """A point for each person at their start, with their own fields."""
        crowd, walkable = self.crowd, self.routes.walkable
        return crowd.people.with_fields(
            person=np.arange(1, len(self.status) + 1),
            status=self.status,
            level=np.where(crowd.is_placed, walkable.levels[walkable.sheet_of(crowd.xy)], np.array(None)),
            exit=np.append(self.routes.exits.names, np.array(None))[np.where(self.exit >= 0, self.exit, crowd.exit)],
            depart_s=self.depart_s.round(3),
            arrive_s=self.arrive_s.round(3),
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
            level=walkable.levels[walkable.sheet_of(coordinates(shapely.centroid(exits.lines)))],
            width=exits.width_m.round(2),
            people=np.bincount(self.exit[self.exit >= 0], minlength=len(exits.names)),
        )
