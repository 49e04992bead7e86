"""crowd:placepeople"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...crowd_core import Features, Feedback, Walkable, place_people
from ..layers import styles
from . import parameters as p
from .base import CrowdAlgorithm
from .job import Job
from .run_parameters import group_definitions, read_grouping


class PlacePeople(CrowdAlgorithm):
    """Makes a point for each person.

    People are spread evenly over the walkable area, or placed at their sources, whose fields they keep.
    No heed is paid to whether a place has a way out: the run reports those who have none.
    """

    ID = "placepeople"
    TITLE = "Place people"

    def definitions(self) -> Iterator[Any]:
        yield from (p.scene(), p.count(), p.sources(), p.count_field(), p.zone(), p.seed(), *group_definitions())
        yield p.output("OUTPUT", "People", p.POINTS, "One point for each person, with their level.", optional=False)

    def work(self, job: Job) -> None:
        stage = job.feedback.stage
        walkable = Walkable(job.layer("SCENE"), stage(0, 0.4))
        people = people_from_sources(job, walkable, job.optional_layer("ZONE"), stage(0.4, 0.8))
        job.write("OUTPUT", people, styles.PEOPLE, stage(0.8, 1))


def people_from_sources(job: Job, walkable: Walkable, zone: Features | None, feedback: Feedback) -> Features:
    sources, count_field = job.optional_layer("SOURCES"), job.text("COUNT_FIELD")
    return place_people(
        walkable, job.number("COUNT"), sources, count_field, zone, job.number("SEED"), read_grouping(job), feedback
    )
