"""crowd:evacuatemap"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import shapely

from ...crowd_core import (
    InputError,
    Walkable,
    build_scene,
    build_topology,
    place_exits,
    reconstruct_roads,
)
from ...crowd_core.city.streetmap import EXTENT_MARGIN_M
from ..layers import styles
from . import parameters as p
from .base import CrowdAlgorithm
from .generate_buildings import building_definitions, write_buildings
from .job import Job
from .load_map import load_map, map_parameters
from .place_people import people_from_sources
from .run_parameters import group_definitions, read_settings
from .running import run, run_definitions


class EvacuateMap(CrowdAlgorithm):
    """From an OpenStreetMap file to a crowd that plays, in one go. Choose a map and a number of people.

    People start on the streets and squares. With no zone and no exits they leave the extent,
    else the bounds of the file. Afterwards, press play in the Temporal Controller.
    """

    ID = "evacuatemap"
    TITLE = "Evacuate a map"
    GROUP = ""

    def definitions(self) -> Iterator[Any]:
        yield from map_parameters()
        yield from (p.count(), p.sources(), p.count_field(), p.zone(), p.exits(), p.obstacles())
        yield from group_definitions()
        yield from run_definitions()
        yield from building_definitions(is_aside=True)
        yield p.output("SCENE", "Scene", p.POLYGONS, "The walkable polygons by level.")
        yield p.output("BUILDINGS", "Buildings", p.POLYGONS, "The buildings as 3D solids.")

    def work(self, job: Job) -> None:
        stage, settings = job.feedback.stage, read_settings(job)
        town = load_map(job, stage(0, 0.04))
        zone, drawn_exits = job.optional_layer("ZONE"), job.optional_layer("EXITS")
        if zone is not None and job.is_given("EXTENT"):
            kept = town.zone.shapes[0].buffer(EXTENT_MARGIN_M / 2)
            if not shapely.covers(kept, zone.shapes[zone.is_drawn()]).all():
                raise InputError(
                    f"The zone '{zone.name}' reaches out of the extent. Enlarge the extent, or leave it out."
                )
        start_zone = town.zone if zone is None else zone
        if zone is None:
            role = "leave" if drawn_exits is None else "start within"
            job.feedback.note(f"People {role} {town.zone.texts('source')[0]}.")

        roads = reconstruct_roads(town.roads, feedback=stage(0.04, 0.05))
        obstacles = [town.obstacles, *job.layers("OBSTACLES")]
        scene = build_scene(roads, town.areas, town.buildings, obstacles, stage(0.05, 0.09))
        walkable = Walkable(scene, stage(0.09, 0.13))
        exits = place_exits(walkable, drawn_exits, start_zone if drawn_exits is None else zone, job.feedback)
        # Sources say for themselves where people are: the file's bounds must not drop any of them.
        is_unbounded = zone is None and drawn_exits is not None and job.is_given("SOURCES")
        people = people_from_sources(job, walkable, None if is_unbounded else start_zone, stage(0.13, 0.14))
        topology = build_topology(walkable, town.roads, feedback=stage(0.14, 0.2))

        job.write("SCENE", scene, styles.WALKABLE)
        if job.wants("BUILDINGS"):
            write_buildings(job, "BUILDINGS", town.buildings, None, job.feedback.unmeasured())
        run(job, topology, people, exits, settings, stage(0.22, 1))
