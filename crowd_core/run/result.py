"""What became of everyone."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

import numpy as np
import shapely

from ..arrays import Array
from ..city.exits import Exits
from ..city.walkable import Walkable
from ..features import Features
from ..people.crowd import Crowd
from ..shapes import coordinates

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

    walkable: Walkable
    exits: Exits
    crowd: Crowd
    status: Array
    exit: Array
    depart_s: Array
    arrive_s: Array
    distance_m: Array
    frame_interval_s: float = 1.0
    end_s: float = 0.0
    ending: Ending = Ending.CLEARED

    def count(self, status: str) -> int:
        return int((self.status == status).sum())

    def time_to_clear_s(self, share: float) -> float | None:
        """When this share of all the people asked for was out; None if it never was."""
        time_s = np.sort(self.arrive_s)[max(int(np.ceil(share * len(self.status) - 1e-9)), 1) - 1]
        return None if np.isnan(time_s) else float(time_s)

    def outcomes(self) -> Features:
        """A point for each person at their start, with their own fields."""
        crowd, walkable = self.crowd, self.walkable
        return crowd.people.with_fields(
            person=np.arange(1, len(self.status) + 1),
            status=self.status,
            level=np.where(crowd.is_placed, walkable.levels[walkable.sheet_of(crowd.xy)], np.array(None)),
            exit=np.append(self.exits.names, np.array(None))[self.exit],
            depart_s=self.depart_s.round(3),
            arrive_s=self.arrive_s.round(3),
            distance_m=self.distance_m.round(2),
            speed_mps=crowd.speed_mps.round(3),
        )

    def used_exits(self) -> Features:
        walkable, exits = self.walkable, self.exits
        return Features.of(
            walkable.to_world(exits.lines),
            "exits",
            name=exits.names,
            street=exits.streets,
            level=walkable.levels[walkable.sheet_of(coordinates(shapely.centroid(exits.lines)))],
            width=exits.width_m.round(2),
            people=np.bincount(self.exit[self.exit >= 0], minlength=len(exits.names)),
        )
