"""The inputs of a run as layers. Every figure of a plan comes from a run on the very layers that the user is given."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import shapely

from ..arrays import Array, whole_or_none
from ..city import tags
from ..city.exits import GIVEN_SHARE, Exits, place_exits
from ..city.walkable import Walkable
from ..events.events import Events
from ..features import Features
from ..feedback import SILENT, Feedback
from ..flow.model import Flow
from ..measures.criteria import Criteria
from ..measures.crowding import Crowding
from ..measures.crush_risk import CrushRisk, crush_risk
from ..routes.topology import Topology
from ..run.evacuate import evacuate
from ..run.result import CAUGHT, EVACUATED, Result
from ..run.settings import Settings
from ..run.study import Study, prepare_study
from ..shapes import LINE, POINT, POLYGON, Shape

SHARE = 0.9
NOISE_SHARE = 0.02  # two runs differ by about this much by chance
LAST_GAIN_SHARE, QUEUE_GAIN_SHARE = 0.1, 0.25
LONG_WAIT_S = 300.0
EXIT_DEPTH_M = 0.1  # of a line that has to be written as a polygon
WAYPOINT_DEPTH_M = 2.0


@dataclass(frozen=True)
class Standing:
    """How well a run went. Times are of those who got out, if that is under 90%."""

    caught: int
    left: int  # not out, for any reason
    most_s: float  # until 90% are out
    last_s: float
    mean_s: float

    @classmethod
    def of(cls, result: Result) -> Standing:
        out_s = result.arrive_s[result.status == EVACUATED] if result.count(EVACUATED) else np.zeros(1)
        most_s = result.time_to_clear_s(SHARE) or float(np.quantile(out_s, SHARE))
        return cls(
            result.count(CAUGHT), len(result.status) - result.count(EVACUATED), most_s, out_s.max(), out_s.mean()
        )

    @property
    def rank(self) -> tuple[int, int, float]:
        return self.caught, self.left, self.most_s + self.mean_s

    def beats(self, other: Standing) -> bool:
        """By more than chance would: in lives first, and then in time."""
        if self.caught > other.caught or self.left > other.left:
            return False
        if self.caught < (1 - NOISE_SHARE) * other.caught or self.left < (1 - NOISE_SHARE) * other.left:
            return True
        is_last_sooner = self.most_s <= other.most_s and self.last_s < (1 - LAST_GAIN_SHARE) * other.last_s
        return bool(self.most_s < (1 - NOISE_SHARE) * other.most_s or is_last_sooner)


@dataclass(frozen=True)
class Replay:
    setup: Setup
    result: Result
    risk: CrushRisk

    @property
    def standing(self) -> Standing:
        return Standing.of(self.result)

    def beats(self, other: Replay) -> bool:
        """In lives or in time; or else, at no cost in either, by a much shorter queue where that was a long one."""
        own, theirs = self.standing, other.standing
        is_no_worse = own.caught <= theirs.caught and own.left <= theirs.left and own.most_s <= theirs.most_s
        is_shorter = self.risk.largest_queue < (1 - QUEUE_GAIN_SHARE) * other.risk.largest_queue
        return own.beats(theirs) or bool(is_no_worse and is_shorter and other.risk.longest_wait_s > LONG_WAIT_S)


@dataclass(frozen=True)
class Setup:
    topology: Topology
    people: Features
    exits: Features
    zone: Shape | None  # in the atlas
    settings: Settings
    events: Events

    @classmethod
    def of(cls, topology: Topology, study: Study, events: Events) -> Setup:
        """The study as it is, with each person's own delay written out."""
        crowd, site = study.crowd, study.site
        people = crowd.people.with_fields(
            exit=np.append(site.exits.names, np.array(None))[crowd.exit],
            via=crowd.people.column("via"),
            depart_s=np.where(crowd.stays & crowd.is_delay_drawn, np.nan, crowd.delay_s),
        )
        stops = site.stops.features
        stops = stops.with_fields(name=site.stops.names, level=whole_or_none(tags.stated_levels(stops)))
        exits = exit_layer(site.walkable, site.exits)
        return cls(topology, people, exits, site.exits.zone, study.settings, replace(events, stops=stops))

    @property
    def stops(self) -> Features:
        return self.events.stops or Features.of([], "stops", name="", level=0)

    def placed_exits(self) -> Exits:
        return replace(place_exits(self.topology.walkable, self.exits, feedback=SILENT), zone=self.zone)

    def with_exits(self, added: Features) -> Setup:
        exits = Features.joined([self.exits, added], self.exits.name)
        return replace(self, exits=replace(exits, shapes=_alike(exits.shapes)))

    def with_waypoints(self, lines: Features) -> Setup:
        """A layer holds one kind of shape, so they take that of the user's own stops."""
        kind = shapely.get_dimensions(self.stops.shapes).max(initial=POINT if len(self.stops) else LINE)
        shapes = {
            POINT: shapely.centroid(lines.shapes),
            LINE: lines.shapes,
            POLYGON: shapely.buffer(lines.shapes, WAYPOINT_DEPTH_M / 2, cap_style="flat"),
        }[kind]
        stops = Features.joined([self.stops, replace(lines, shapes=shapes)], self.stops.name)
        return replace(self, events=replace(self.events, stops=stops))

    def study(self, feedback: Feedback, exits: Exits | None = None) -> Study:
        exits = exits or self.placed_exits()
        return prepare_study(self.topology, self.people, exits, self.settings, self.events, feedback)

    def estimate(self, feedback: Feedback) -> Result:
        """In the flow model."""
        settings = replace(self.settings, model=Flow(), is_literal=False) if self.settings.has_bodies else self.settings
        return self._run(settings, feedback, [])

    def replay(self, feedback: Feedback) -> Replay:
        walkable, has_bodies = self.topology.walkable, self.settings.has_bodies
        crowding = Crowding(walkable, Criteria(), False, feedback.unmeasured(), worst_only=True) if has_bodies else None
        result = self._run(self.settings, feedback, [crowding] if crowding else [])
        return Replay(self, result, crush_risk(crowding, result))

    def _run(self, settings: Settings, feedback: Feedback, observers: list[Crowding]) -> Result:
        exits = self.placed_exits()
        return evacuate(self.topology, self.people, exits, settings, None, feedback, self.events, observers)


def exit_layer(walkable: Walkable, exits: Exits) -> Features:
    """A layer from which a run places the same exits again."""
    limits = {"share" if key == GIVEN_SHARE else key: values for key, values in exits.stated_limits().items()}
    return Features.of(
        _alike(walkable.to_world(np.where(shapely.is_missing(exits.refuges), exits.lines_to_redraw, exits.refuges))),
        "exits",
        name=exits.names,
        street=exits.streets,
        level=walkable.level_of(exits.lines),
        width=np.where(exits.width_m <= tags.WIDEST_ROAD_M, exits.width_m, np.nan),
        **limits,
    )


def _alike(shapes: Array) -> Array:
    """A layer holds one kind of shape. Beside a polygon, in which one is safe already, a line becomes a thin strip."""
    is_line = shapely.get_dimensions(shapes) == LINE
    if is_line.all():
        return shapes
    return np.where(is_line, shapely.buffer(shapes, EXIT_DEPTH_M / 2, cap_style="flat", join_style="mitre"), shapes)
