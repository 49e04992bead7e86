"""The parameters that ask "what if", and the events that they make."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from qgis.core import QgsProcessingParameterRasterLayer

from ...crowd_core import Events, InputError, Raster, Walkable
from ...crowd_core.city.walkable import FARTHEST_SNAP_M
from ..layers.rasters import read_raster
from . import parameters as p
from .job import Job


def event_definitions() -> Iterator[Any]:
    yield p.layer(
        "CLOSURES",
        "Closures",
        [p.POLYGONS, p.LINES, p.POINTS],
        "Nobody enters one between its 'from_s' and 'to_s'; empty times mean always. A line is a fence, and a point "
        "one across the way. With no 'level', it closes every level.",
    )
    yield _raster(
        "HAZARD",
        "Hazard: arrival times",
        "Seconds from the start of the run until a flood or fire reaches each cell; no data where it never does. "
        "It catches those whom it reaches, and closes the streets that it covers, on every level.",
    )
    yield p.layer(
        "HAZARD_AREAS", "Hazard: areas", [p.POLYGONS], "The same as polygons, with 'arrival_s' and perhaps a 'level'."
    )
    yield _raster(
        "DEM",
        "Elevation model",
        "Heights of the bare ground in metres. Slope then changes speeds and routes, by Tobler's hiking function.",
    )


def read_events(job: Job, walkable: Walkable) -> Events:
    """Of a raster, only the scene's surroundings are read."""
    bounds = shapely.total_bounds(walkable.world_scene.shapes) + FARTHEST_SNAP_M * np.array([-1, -1, 1, 1])

    def raster(name: str, is_smooth: bool) -> Raster | None:
        if not job.is_given(name):
            return None
        if (layer := job.algorithm.parameterAsRasterLayer(job.parameters, name, job.context)) is None:
            raise InputError(job.algorithm.invalidRasterError(job.parameters, name))
        job.protect(layer)
        return read_raster(layer, job.crs, bounds, is_smooth)

    return Events(
        closures=job.optional_layer("CLOSURES"),
        hazard=raster("HAZARD", is_smooth=False),
        hazard_areas=job.optional_layer("HAZARD_AREAS"),
        terrain=raster("DEM", is_smooth=True),
    )


def _raster(name: str, label: str, help_text: str) -> Any:
    return p.explained(QgsProcessingParameterRasterLayer(name, label, optional=True), help_text)
