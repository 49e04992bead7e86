"""crowd:reconstructroads"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...crowd_core import reconstruct_roads
from ...crowd_core.city.tags import DEFAULT_WIDTH_M
from ..layers import styles
from . import parameters as p
from .base import CrowdAlgorithm
from .job import Job


class ReconstructRoads(CrowdAlgorithm):
    """Turns centre lines into road polygons.

    A road's width comes from the width field, else from 'lanes', else from its 'highway' class, else from the default.
    Its level comes from 'layer', 'bridge' and 'tunnel'. Where roads of two levels share a point, a landing is added:
    people change level there and nowhere else.
    """

    ID = "reconstructroads"
    TITLE = "Reconstruct roads"

    def definitions(self) -> Iterator[Any]:
        yield p.layer("INPUT", "Road centre lines", [p.LINES], "The skeleton of the street network.", optional=False)
        yield p.field(
            "WIDTH_FIELD",
            "Field with the width",
            "INPUT",
            "In metres unless it names a unit. If empty, 'width' is read.",
        )
        yield p.number(
            "DEFAULT_WIDTH", "Default width (m)", DEFAULT_WIDTH_M, "For roads with no width, lanes or known class."
        )
        yield p.output(
            "OUTPUT", "Road polygons", p.POLYGONS, "One polygon for each line, and the landings.", optional=False
        )

    def work(self, job: Job) -> None:
        skeleton = job.layer("INPUT", job.feedback.stage(0, 0.2))
        roads = reconstruct_roads(
            skeleton, job.text("WIDTH_FIELD"), job.number("DEFAULT_WIDTH"), job.feedback.stage(0.2, 0.8)
        )
        job.write("OUTPUT", roads, styles.ROAD_POLYGONS)
