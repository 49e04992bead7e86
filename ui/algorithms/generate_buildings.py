"""crowd:generatebuildings"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...crowd_core import generate_buildings
from ..layers import styles
from . import parameters as p
from .base import CrowdAlgorithm
from .job import Job


class GenerateBuildings(CrowdAlgorithm):
    """Raises footprints to 3D solids.

    The height comes from 'height', else from 'building:levels' at 3 m each, else it is 9 m.
    """

    ID = "generatebuildings"
    TITLE = "Generate buildings"

    def definitions(self) -> Iterator[Any]:
        yield p.layer("INPUT", "Footprints", [p.POLYGONS], "Building outlines. Their fields are kept.", optional=False)
        yield p.output(
            "OUTPUT", "Buildings", p.POLYGONS, "Closed solids, which also serve as footprints.", optional=False
        )

    def work(self, job: Job) -> None:
        solids = generate_buildings(job.layer("INPUT", job.feedback.stage(0, 0.3)), feedback=job.feedback)
        job.write("OUTPUT", solids, styles.BUILDINGS, job.feedback.stage(0.6, 1))
