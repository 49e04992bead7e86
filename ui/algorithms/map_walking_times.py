"""crowd:mapwalkingtimes"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from qgis.core import QgsProcessingOutputNumber, QgsProcessingParameterBoolean

from ...crowd_core import Stairs, Walk, Walkable, WalkingTimes, place_exits
from ...crowd_core.run.result import CAUGHT, EVACUATED, UNPLACED, UNREACHABLE
from ..layers import walking_looks
from ..translation import tr
from . import groups
from . import parameters as p
from .base import CrowdAlgorithm
from .build_path_topology import given_or_built_topology
from .events import event_definitions, read_events
from .job import Job
from .run_parameters import number_definitions, read_numbers

COUNTED = (EVACUATED, UNREACHABLE, CAUGHT, UNPLACED)


class MapWalkingTimes(CrowdAlgorithm):
    ID = "mapwalkingtimes"
    TITLE = tr("Map walking times")
    GROUP = groups.PEOPLE
    TAGS = tr("isochrones,travel time,catchment,service area,shelter,tsunami,flood")
    HELP = tr(
        "Maps how long it takes to walk to safety from each place, with the streets to oneself.\n"
        "Give a scene, and exits, a zone to leave, or both.\n"
        "Beside a run, it shows what the crowd costs. It also gives each exit's catchment and, with a hazard, the "
        "least speed that gets one out from each place. Nobody queues and no shelter fills. People choose their way "
        "as in a run, unless you give them foresight."
    )

    def definitions(self) -> Iterator[Any]:
        yield from (p.scene(), p.exits(), p.zone(), p.topology())
        yield from number_definitions(Walk, {"SPEED", "DELAY", "BAND"})
        yield p.layer(
            "PEOPLE", tr("People"), [p.POINTS, p.TABLES], tr("One point for each person, to count in each band.")
        )
        yield p.explained(
            QgsProcessingParameterBoolean("FORESIGHT", tr("People know all that will happen"), False, True),
            tr("The best case: each takes the way that beats the hazard and every closure. Nobody in a run does."),
        )
        yield from (*event_definitions(), *number_definitions(Stairs))
        yield p.gates(tr("Each is shut before 'open_s' and from 'close_s'. Its greatest flow delays nobody."))
        yield p.one_ways(tr("From 'from_s' to 'to_s', each is walked only in the direction drawn."))
        yield p.output("OUTPUT", tr("Walking times"), p.POLYGONS, tr("Time bands, and the places with no way out."))
        yield p.output(
            "CATCHMENTS", tr("Catchments"), p.POLYGONS, tr("The ground from which each exit is the quickest.")
        )
        help_text = tr("The least speed that gets one out before the hazard comes, or the way closes.")
        yield p.output("NEEDED_SPEED", tr("Needed speed"), p.POLYGONS, help_text, by_default=False)
        yield from p.counts_by_status(COUNTED)
        yield QgsProcessingOutputNumber("T100", tr("Time until all are out (s)"))
        yield p.headline()

    def work(self, job: Job) -> None:
        stage, stairs = job.feedback.stage, read_numbers(job, Stairs)
        walk = read_numbers(job, Walk, has_foresight=self.parameterAsBoolean(job.parameters, "FORESIGHT", job.context))
        walkable = Walkable(job.inputs.layer("SCENE"), stage(0, 0.05), job.cache)
        exits = place_exits(
            walkable, job.inputs.optional_layer("EXITS"), job.inputs.optional_layer("ZONE"), job.feedback
        )
        people, events = job.inputs.optional_layer("PEOPLE", stage(0.05, 0.1)), read_events(job, walkable)
        events = replace(
            events, gates=job.inputs.optional_layer("GATES"), one_ways=job.inputs.optional_layer("ONE_WAYS")
        )
        topology = given_or_built_topology(job, walkable, stage(0.1, 0.2))
        times = WalkingTimes(topology, exits, walk, people, events, stairs, stage(0.2, 0.55))
        job.feedback.note(f"Bands are {times.band_s:g} s wide, and true to cells of {times.cell_m:g} m.")
        if job.outputs.wants("OUTPUT"):
            job.outputs.write("OUTPUT", bands := times.bands(stage(0.55, 0.65)), walking_looks.bands(bands))
        if job.outputs.wants("CATCHMENTS"):
            job.outputs.write(
                "CATCHMENTS", found := times.catchments(stage(0.65, 0.75)), walking_looks.catchments(found)
            )
        if job.outputs.wants("NEEDED_SPEED"):
            if not times.has_deadlines:
                job.feedback.warn("There is no hazard and nothing closes on the way, so any speed gets one out.")
            job.outputs.write("NEEDED_SPEED", times.needed_speeds(stage(0.75, 1)), walking_looks.needed_speeds())
        counts = times.counts() if people is not None else {}
        job.results.update({status.upper(): counts.get(status) for status in COUNTED}, T100=times.longest_s)
        job.results["HEADLINE"] = job.last_words = times.headline()
