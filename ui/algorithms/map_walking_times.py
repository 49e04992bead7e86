"""crowd:mapwalkingtimes"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from qgis.core import QgsProcessingOutputNumber, QgsProcessingOutputString

from ...crowd_core import Stairs, Walk, Walkable, WalkingTimes, place_exits
from ...crowd_core.run.result import CAUGHT, EVACUATED, UNPLACED, UNREACHABLE
from ..layers import walking_looks
from . import parameters as p
from .base import CrowdAlgorithm
from .build_path_topology import given_or_built_topology
from .events import event_definitions, read_events
from .job import Job
from .run_parameters import number_definitions, read_numbers

COUNTED = (EVACUATED, UNREACHABLE, CAUGHT, UNPLACED)


class MapWalkingTimes(CrowdAlgorithm):
    """Maps how long it takes to walk to safety from each place, with the streets to oneself.

    Beside a run, it shows what the crowd costs. It also gives each exit's catchment and, with a hazard, the least
    speed that gets one out from each place. It is the best case: nobody queues, no shelter fills, and everyone knows
    what will close and when.
    """

    ID = "mapwalkingtimes"
    TITLE = "Map walking times"

    def definitions(self) -> Iterator[Any]:
        yield from (p.scene(), p.exits(), p.zone(), p.topology())
        yield from number_definitions(Walk, {"SPEED", "DELAY", "BAND"})
        yield p.layer("PEOPLE", "People", [p.POINTS, p.TABLES], "One point for each person, to count in each band.")
        yield from (*event_definitions(), *number_definitions(Stairs))
        yield p.output("OUTPUT", "Walking times", p.POLYGONS, "Time bands, and the places with no way out.")
        yield p.output("CATCHMENTS", "Catchments", p.POLYGONS, "The ground from which each exit is the quickest.")
        needed = "The least speed that gets one out before the hazard comes, or the way closes."
        yield p.output("NEEDED_SPEED", "Needed speed", p.POLYGONS, needed, by_default=False)
        yield from (QgsProcessingOutputNumber(status.upper(), f"People: {status}") for status in COUNTED)
        yield QgsProcessingOutputNumber("T100", "Time until all are out (s)")
        yield QgsProcessingOutputString("HEADLINE", "The result in words")

    def work(self, job: Job) -> None:
        stage, walk, stairs = job.feedback.stage, read_numbers(job, Walk), read_numbers(job, Stairs)
        walkable = Walkable(job.layer("SCENE"), stage(0, 0.05))
        exits = place_exits(walkable, job.optional_layer("EXITS"), job.optional_layer("ZONE"), job.feedback)
        people, events = job.optional_layer("PEOPLE", stage(0.05, 0.1)), read_events(job, walkable)
        topology = given_or_built_topology(job, walkable, stage(0.1, 0.2))
        times = WalkingTimes(topology, exits, walk, people, events, stairs, stage(0.2, 0.55))
        job.feedback.note(f"Bands are {times.band_s:g} s wide, and true to cells of {times.cell_m:g} m.")
        if job.wants("OUTPUT"):
            job.write("OUTPUT", bands := times.bands(stage(0.55, 0.65)), walking_looks.bands(bands))
        if job.wants("CATCHMENTS"):
            job.write("CATCHMENTS", found := times.catchments(stage(0.65, 0.75)), walking_looks.catchments(found))
        if job.wants("NEEDED_SPEED"):
            if not times.has_deadlines:
                job.feedback.warn("There is no hazard and nothing closes on the way, so any speed gets one out.")
            job.write("NEEDED_SPEED", times.needed_speeds(stage(0.75, 1)), walking_looks.needed_speeds())
        counts = times.counts() if people is not None else {}
        job.results.update({status.upper(): counts.get(status) for status in COUNTED}, T100=times.longest_s)
        job.results["HEADLINE"] = job.last_words = times.headline()
