"""Maps of the walk to safety with no crowd, in the manner of the USGS Pedestrian Evacuation Analyst."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array
from ..city.exits import Exits
from ..events.events import NO_EVENTS, Events
from ..features import Features
from ..feedback import WARNINGS_ONLY, Feedback
from ..people.crowd import Population, draw_crowd
from ..routes.stairs import Stairs
from ..routes.topology import Topology
from ..run.result import CAUGHT, EVACUATED, UNPLACED, UNREACHABLE
from ..shapes import POLYGON, coordinates, multipolygon, points, single_parts
from .cells import Cells
from .headline import clock
from .lone_walks import SPEEDS_MPS, LoneWalks, Walk

CELL_BUDGET = 100_000
CELL_STEP_M = 0.25


class WalkingTimes:
    """Each cell of the ground takes the value of its middle. Arrays are by place: the cells, then the people."""

    def __init__(
        self, topology: Topology, exits: Exits, walk: Walk | None = None, people: Features | None = None,
        events: Events = NO_EVENTS, stairs: Stairs | None = None, feedback: Feedback = WARNINGS_ONLY,
    ) -> None:  # fmt: skip
        self._walkable, self._exits, self._walk = topology.walkable, exits, walk or Walk()
        walkable, self._has_people = topology.walkable, people is not None
        parts = single_parts(walkable.area if exits.zone is None else walkable.area & exits.zone, POLYGON)[0]
        self._ground = [multipolygon(walkable.to_world(parts[walkable.level_of(parts) == n])) for n in walkable.levels]
        self.cell_m = CELL_STEP_M * max(np.ceil(np.sqrt(walkable.area.area / CELL_BUDGET) / CELL_STEP_M), 1)
        self._cells = Cells(walkable, self.cell_m)
        middles = self._cells.atlas_middles(numbers := np.arange(1, len(self._cells)))
        is_mapped = exits.zone is None or shapely.intersects_xy(exits.zone.buffer(self.cell_m), *middles)
        self._mapped = numbers[np.broadcast_to(is_mapped, len(numbers))]
        xy = walkable.nearest_standing_place(middles[:, self._mapped - 1])
        world_xy, approach_m, is_outside = walkable.world_xy(xy), np.zeros(xy.shape[1]), np.zeros(xy.shape[1], bool)
        self._is_shut_in, self._unplaced = np.zeros(xy.shape[1], bool), 0
        if people is not None:
            crowd = draw_crowd(walkable, people, exits, Population(), 1)
            rows, self._unplaced = np.flatnonzero(crowd.is_placed), int((~crowd.is_placed).sum())
            own_m = (crowd.approach_s * crowd.speed_mps)[rows]
            xy, approach_m = np.hstack([xy, crowd.xy[:, rows]]), np.append(approach_m, own_m)
            world_xy = np.hstack([world_xy, coordinates(crowd.people.shapes[rows])])
            self._is_shut_in = np.append(self._is_shut_in, crowd.is_shut_in[rows])
            is_beyond = exits.zone is not None and ~shapely.intersects_xy(exits.zone, *crowd.asked_xy[:, rows])
            is_outside = np.append(is_outside, np.broadcast_to(is_beyond, len(rows)))
        self._sheet = walkable.sheet_of(xy).clip(0, len(walkable.levels) - 1)

        self._walks = walks = LoneWalks(
            topology, exits, world_xy, xy, approach_m, self._walk, stairs or Stairs(), events, feedback.stage(0.1, 0.4)
        )
        self.band_s, self.has_deadlines = walks.band_s, walks.has_deadlines
        fates = walks.fates(feedback.stage(0.4, 1))
        time_s, exit = fates.out_s, fates.exit
        reached_s = np.full(len(exit), np.inf)
        if walks.hazard:
            reached_s = walks.hazard.world_arrival_s(world_xy, walkable.levels[self._sheet])
        self._is_held = self._is_shut_in | (reached_s <= self._walk.delay_s)
        time_s, self._exit = np.where(self._is_held, np.nan, time_s), np.where(self._is_held, -1, exit)

        refuge, inside = shapely.STRtree(points(xy)).query(exits.refuges, predicate="intersects")
        is_in = ~exits.can_shut[refuge] & (reached_s[inside] > self._walk.delay_s) & ~self._is_shut_in[inside]
        time_s[inside[is_in]], self._exit[inside[is_in]] = self._walk.delay_s, refuge[is_in]
        time_s[is_outside], self._exit[is_outside] = self._walk.delay_s, -1
        self._time_s, self._is_safe = time_s, is_outside | np.isin(np.arange(len(exit)), inside[is_in])
        is_caught = np.where(fates.has_set_off & ~self._is_held, fates.is_caught, np.isfinite(reached_s))
        self._fate = np.where(is_caught, -1, -2)  # rows of _STATUSES, for those who do not get out

    def bands(self, feedback: Feedback = WARNINGS_ONLY) -> Features:
        band = np.maximum(np.ceil(self._time_s / self.band_s - 1e-9) - 1, self._walk.delay_s // self.band_s)
        shapes, band, fields = self._patches(np.where(np.isnan(band), self._fate, band).astype(int), feedback)
        from_s = np.where(band >= 0, band * self.band_s, np.nan)
        times = {"from_s": from_s.round(3), "to_s": (from_s + self.band_s).round(3)}
        return Features.of(shapes, "walking times", **times, status=_status(band), **fields)

    def catchments(self, feedback: Feedback = WARNINGS_ONLY) -> Features:
        shapes, exit, fields = self._patches(self._exit, feedback)
        longest_s, rows = np.zeros(len(self._exits.names)), np.flatnonzero(self._exit >= 0)
        np.maximum.at(longest_s, self._exit[rows], self._time_s[rows])
        capacity = np.where(np.isinf(self._exits.capacity), np.nan, self._exits.capacity)
        about = {"exit": self._exits.names[exit], "longest_s": longest_s[exit].round(1), "capacity": capacity[exit]}
        return Features.of(shapes, "catchments", **about, **fields).take(np.flatnonzero(exit >= 0))

    def needed_speeds(self, feedback: Feedback = WARNINGS_ONLY) -> Features:
        needed_mps = np.where(self._is_held, np.nan, self._walks.needed_mps(feedback.stage(0, 0.8)))
        needed_mps[self._is_safe] = SPEEDS_MPS[0]
        step = np.where(np.isnan(needed_mps), self._fate, np.searchsorted(SPEEDS_MPS, needed_mps))
        shapes, step, fields = self._patches(step, feedback.stage(0.8, 1))
        speed_mps = np.where(step >= 0, SPEEDS_MPS[step], np.nan)
        return Features.of(shapes, "needed speeds", speed_mps=speed_mps, status=_status(step), **fields)

    def counts(self) -> dict[str, int]:
        """The people by status."""
        status = _status(np.where(np.isnan(self._time_s), self._fate, 0))[len(self._mapped) :]
        counts = {name: int((status == name).sum()) for name in (EVACUATED, UNREACHABLE, CAUGHT)}
        return {**counts, UNPLACED: self._unplaced}

    @property
    def longest_s(self) -> float | None:
        """Of the people, or else of the ground; None if that leaves any behind."""
        time_s = self._time_s[len(self._mapped) if self._has_people else 0 :]
        return None if self._unplaced or np.isnan(time_s).any() else round(float(time_s.max()), 1)

    def headline(self) -> str:
        walk, time_s = self._walk, self._time_s[: len(self._mapped)]
        delay = f"after a delay of {clock(walk.delay_s)}" if walk.delay_s else "with no delay"
        words = [f"Alone, at {walk.speed_mps:g} m/s and {delay},"]
        if (is_lost := np.isnan(time_s)).all():
            words.append("one gets out from nowhere.")
        else:
            words.append(f"one is out by {clock(np.nanmax(time_s))}")
            lost = np.average(is_lost, weights=self._cells.area_m2[self._mapped])
            words[-1] += f", but not at all from {max(lost, 0.001):.1%} of the ground." if is_lost.any() else "."
        if self._has_people:
            counts = self.counts()
            left = [f"{count:,} {status}" for status, count in counts.items() if count and status != EVACUATED]
            words.append(
                f"{counts[EVACUATED]:,} of {sum(counts.values()):,} people get out{'. Left behind: ' if left else ''}"
            )
            words[-1] += f"{', '.join(left)}."
        if self.has_deadlines and not walk.has_foresight:
            return (
                f"{' '.join(words)} Queues and full shelters are left out. As in a run, people learn of a change when "
                f"it is {walk.news_range_m:,.0f} m ahead, and foresee nothing."
            )
        foresight = " It takes people to know all that will happen." if self.has_deadlines else ""
        return f"{' '.join(words)} This is the best case: queues and full shelters are left out.{foresight}"

    def _patches(self, kind: Array, feedback: Feedback) -> tuple[Array, Array, dict[str, Array]]:
        """A shape for each kind of place on each level; its kind; and its level, area and people."""
        count = len(self._mapped)
        (sheet, kinds), patch = np.unique([self._sheet, kind], axis=1, return_inverse=True)
        patch = patch.ravel()
        order = np.argsort(patch[:count], kind="stable")
        shapes = self._cells.outlines(self._mapped[order], patch[order], len(kinds))
        for row, shape in enumerate(shapes):
            feedback.progress(row / len(shapes))
            shapes[row] = multipolygon(shapely.intersection(shape, self._ground[sheet[row]]))
        people = np.bincount(patch[count:], minlength=len(kinds))
        rows = np.flatnonzero((shapely.area(shapes) > 0) | (people > 0))
        fields = {
            "level": self._walkable.levels[sheet[rows]],
            "area_m2": shapely.area(shapes[rows]).round(1),
            "people": people[rows] if self._has_people else np.full(len(rows), np.nan),
        }
        return shapes[rows], kinds[rows], fields


_STATUSES = np.array([EVACUATED, UNREACHABLE, CAUGHT], object)


def _status(kind: Array) -> Array:
    return np.asarray(_STATUSES[np.minimum(kind, 0)])
