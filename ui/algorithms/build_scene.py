"""crowd:buildscene"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...crowd_core import Walkable, build_scene
from ...crowd_core.city.problems import mark_cut_off
from ...crowd_core.city.scene import all_obstacles
from ..layers import styles
from . import parameters as p
from .base import CrowdAlgorithm
from .job import Job


class BuildScene(CrowdAlgorithm):
    """Merges roads and areas into the walkable scene, less buildings and obstacles.

    A building narrows a road but never closes it: the middle 2 m stay open, as a passage. An obstacle closes
    whatever it covers.
    """

    ID = "buildscene"
    TITLE = "Build scene"

    def definitions(self) -> Iterator[Any]:
        yield p.layer("ROADS", "Road polygons", [p.POLYGONS], "From 'Reconstruct roads'.")
        yield p.layer("AREAS", "Walkable areas", [p.POLYGONS], "Squares, parks, halls and the like.")
        yield p.layer("BUILDINGS", "Buildings", [p.POLYGONS], "Footprints, or solids from 'Generate buildings'.")
        yield p.obstacles()
        yield p.output("OUTPUT", "Scene", p.POLYGONS, "Walkable polygons by level.", optional=False)
        yield p.problems()

    def work(self, job: Job) -> None:
        roads, areas, buildings = map(job.optional_layer, ("ROADS", "AREAS", "BUILDINGS"))
        obstacles = job.layers("OBSTACLES")
        scene = build_scene(roads, areas, buildings, obstacles, job.feedback.stage(0.2, 0.7))
        if job.wants("PROBLEMS"):
            mark_cut_off(Walkable(scene, job.feedback.stage(0.7, 0.9)), None, job.feedback)
        job.write("OUTPUT", scene, styles.WALKABLE, annex=all_obstacles(obstacles))
