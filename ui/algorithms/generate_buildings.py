"""crowd:generatebuildings"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from qgis.core import QgsProcessingParameterEnum, QgsProcessingParameterFile

from ...crowd_core import Features, Feedback, generate_buildings
from ..layers import styles
from . import parameters as p
from .base import CrowdAlgorithm
from .job import Job

DETAILS = {"Mass": "mass", "Roofs": "roof", "Facades": "facade", "Facades for a district, roofs for a city": None}
STYLES = {"By tags and size": "default", "Old town": "old_town", "Housing": "housing", "Offices": "offices"}


class GenerateBuildings(CrowdAlgorithm):
    """Builds coloured 3D houses on footprints, by the rules of a shape grammar.

    Heights, storeys, roof shapes and colours come from the fields where there are any. Blocks between the road
    polygons that hold no footprint get made-up buildings, marked 'generated'.

    The result shows in a 3D map view with no set-up, and serves as footprints wherever those are asked for.
    """

    ID = "generatebuildings"
    TITLE = "Generate buildings"

    def definitions(self) -> Iterator[Any]:
        yield p.layer("INPUT", "Footprints", [p.POLYGONS], "Building outlines. Their fields are kept.")
        help_text = "From 'Reconstruct roads', or a scene, which also keeps squares clear. Empty blocks are built on."
        yield p.layer("ROADS", "Road polygons", [p.POLYGONS], help_text)
        yield from (*building_definitions(is_aside=False), p.seed())
        help_text = "A feature for each building, part and colour. The part 'body' has the building's fields."
        yield p.output("OUTPUT", "Buildings", p.POLYGONS, help_text, optional=False)

    def work(self, job: Job) -> None:
        footprints, roads = job.optional_layer("INPUT", job.feedback.stage(0, 0.1)), job.optional_layer("ROADS")
        write_buildings(job, "OUTPUT", footprints, roads, job.feedback.stage(0.1, 1))


def building_definitions(is_aside: bool) -> Iterator[Any]:
    """Where buildings are not the main result, their parameters are advanced and they get no facades unasked."""
    style = QgsProcessingParameterEnum("STYLE", "Building style", list(STYLES), defaultValue=0)
    yield p.explained(style, "A built-in rule set. A rule file takes its place.", is_aside)
    file_filter = "Rule files (*.rules *.txt);;All files (*)"
    rules = QgsProcessingParameterFile("RULES", "Rule file", optional=True, fileFilter=file_filter)
    yield p.explained(rules, "Your own rules for buildings; docs/rules.md teaches them.", is_aside)
    detail = QgsProcessingParameterEnum("DETAIL", "Building detail", list(DETAILS), defaultValue=1 if is_aside else 3)
    yield p.explained(detail, "Facades have about twenty times as many faces, and take longer to show.", is_aside)


def write_buildings(
    job: Job, name: str, footprints: Features | None, roads: Features | None, feedback: Feedback
) -> None:
    rules = job.text("RULES") or list(STYLES.values())[job.choice("STYLE")]
    detail = list(DETAILS.values())[job.choice("DETAIL")]
    solids = generate_buildings(footprints, roads, rules, job.number("SEED"), detail, feedback.stage(0, 0.7))
    job.write(name, solids, styles.BUILDINGS, feedback.stage(0.7, 1))
