"""The inputs of a run: the site, the people, where they are bound, and the settings. No run changes them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, norm
from ..city import tags
from ..city.exits import Exits
from ..events.events import Events
from ..features import Features
from ..feedback import Feedback
from ..people.crowd import Crowd, draw_crowd
from ..people.gathering import gather_round_points
from ..people.journeys import Journeys, plan_journeys
from ..routes.topology import Topology
from ..shapes import coordinates
from .settings import Settings
from .site import Site, prepare_site

APPROACH_STEP_M = 2.0


@dataclass(frozen=True)
class Study:
    site: Site
    crowd: Crowd
    journeys: Journeys
    settings: Settings

    @cached_property
    def start_reached_s(self) -> Array:
        """By person: when the hazard comes to the place where they start, and they are there; or infinity."""
        crowd, reached_s = self.crowd, np.full(len(self.crowd), np.inf)
        if self.site.hazard:
            people = np.flatnonzero(crowd.people.is_drawn())
            reached_s[people] = self.site.hazard.world_arrival_s(
                coordinates(crowd.people.shapes[people]), self._start_level[people]
            )
        return np.maximum(reached_s, crowd.appear_s)

    @cached_property
    def off_scene_reached_s(self) -> Array:
        """By person: when the hazard reaches them if they have not stepped onto the scene by then, or infinity.

        That is at their start, on the straight line from there to the scene, or where they wait to step onto it.
        """
        crowd, hazard, reached_s = self.crowd, self.site.hazard, self.start_reached_s.copy()
        people = np.flatnonzero((crowd.approach_s > 0) & ~crowd.stays)
        if hazard is None or not len(people):
            return reached_s
        start = coordinates(crowd.people.shapes[people])
        span = self.site.walkable.world_xy(crowd.xy[:, people]) - start
        walk_s, steps = crowd.approach_s[people], np.ceil(norm(span) / APPROACH_STEP_M).astype(int) + 1
        leaves_s = crowd.ready_s[people] - walk_s
        # Someone in a building may be held at its door, so their start counts until they are on the street.
        has_left = (crowd.doors.of_person[people] < 0) & (reached_s[people] > leaves_s)
        reached_s[people[has_left]] = np.inf
        for step in range(1, steps.max() + 1):
            rows = np.flatnonzero(steps >= step)
            share = step / steps[rows]
            there_s = leaves_s[rows] + share * walk_s[rows]
            comes_s = hazard.world_arrival_s(start[:, rows] + share * span[:, rows], self._start_level[people[rows]])
            stride_s = walk_s[rows] / steps[rows]
            meets_s = np.where((comes_s <= there_s) | (share == 1), np.maximum(comes_s, there_s - stride_s), np.inf)
            reached_s[people[rows]] = np.minimum(reached_s[people[rows]], meets_s)
        return reached_s

    @cached_property
    def _start_level(self) -> Array:
        crowd, walkable = self.crowd, self.site.walkable
        level = walkable.levels[walkable.sheet_of(crowd.xy).clip(0, len(walkable.levels) - 1)]
        return np.where(crowd.is_placed, level, tags.levels_or_ground(crowd.people))


def prepare_study(
    topology: Topology, people: Features, exits: Exits, settings: Settings, events: Events, feedback: Feedback
) -> Study:
    crowd = draw_crowd(topology.walkable, people, exits, settings.population, settings.seed)
    site = prepare_site(topology, exits, settings.stairs, events, feedback)
    barriers = np.append(site.closures.shapes[site.closures.from_s <= 0], site.gates.fences)
    crowd = gather_round_points(site.walkable, crowd, exits, barriers, feedback)
    return Study(site, crowd, plan_journeys(crowd, exits, site.stops, settings.seed, feedback), settings)
