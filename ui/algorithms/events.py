"""The parameters that ask "what if", and the events that they make."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from qgis.core import QgsProcessingParameterRasterLayer

from ...crowd_core import Events, Features, InputError, Raster, Walkable
from ...crowd_core.arrays import Array
from ...crowd_core.city.walkable import FARTHEST_SNAP_M
from ...crowd_core.events.hazard import arrivals_on_scene_s
from ...crowd_core.units import FOOT_M
from ..layers.raster_units import SOON_S, Band, check_zeros, is_shaped_like_depths, looks_like_depths
from ..layers.rasters import read_raster
from ..translation import tr
from . import parameters as p
from .job import Job

HAZARD_UNITS_S = {tr("Seconds"): 1.0, tr("Minutes"): 60.0, tr("Hours"): 3600.0}
DEM_UNITS_M = {tr("Metres"): 1.0, tr("Feet"): FOOT_M}
AT_RISK_M = 2_000.0  # beyond the scene's surroundings


def event_definitions() -> Iterator[Any]:
    yield p.layer(
        "CLOSURES",
        tr("Closures"),
        [p.POLYGONS, p.LINES, p.POINTS],
        tr(
            "Streets or places that are shut from 'from_s' to 'to_s'; empty times mean always. A line is a fence, "
            "and a point one across the way. With no 'level', it closes every level."
        ),
    )
    yield _raster(
        "HAZARD",
        tr("Hazard: raster of arrival times"),
        tr(
            "The time from the start of the run until a flood or fire reaches each cell; no data where it never does. "
            "It catches those whom it reaches, and closes the streets that it covers, on every level."
        ),
    )
    help_text = tr("Where the raster does not say. If empty, seconds; but values that look like depths are refused.")
    yield p.choice("HAZARD_UNIT", tr("Unit of the hazard's times"), HAZARD_UNITS_S, help_text, True, default=None)
    yield p.layer(
        "HAZARD_AREAS",
        tr("Hazard: areas"),
        [p.POLYGONS],
        tr("Polygons with the second at which a flood or fire reaches them in 'arrival_s', and perhaps a 'level'."),
    )
    yield _raster(
        "DEM",
        tr("Elevation model"),
        tr("Heights of the bare ground. Slope then changes speeds and routes, by Tobler's hiking function."),
        advanced=True,
    )
    help_text = tr("Where the raster does not say. If empty, metres; but one whose CRS is in feet is refused.")
    yield p.choice("DEM_UNIT", tr("Unit of the elevation model"), DEM_UNITS_M, help_text, True, default=None)


def read_events(job: Job, walkable: Walkable, people: Features | None = None) -> Events:
    """Of a raster, only the scene's surroundings are read; and further out, where `people` may be at risk."""
    bounds = shapely.total_bounds(walkable.world_scene.shapes) + FARTHEST_SNAP_M * np.array([-1, -1, 1, 1])
    xy = np.empty((0, 2)) if people is None else shapely.get_coordinates(people.shapes)
    xy = xy[((xy > bounds[:2] - AT_RISK_M) & (xy < bounds[2:] + AT_RISK_M)).all(axis=1)]
    xy = np.vstack([xy - 1, xy + 1, bounds.reshape(2, 2)])
    bounds = np.append(xy.min(axis=0), xy.max(axis=0))
    return Events(
        closures=job.inputs.optional_layer("CLOSURES"),
        hazard=_hazard(job, walkable, bounds) if job.inputs.map_layers("HAZARD") else None,
        hazard_areas=job.inputs.optional_layer("HAZARD_AREAS"),
        terrain=_terrain(job, bounds) if job.inputs.map_layers("DEM") else None,
    )


def _hazard(job: Job, walkable: Walkable, bounds: Array) -> Raster:
    (layer,), chosen_s = job.inputs.map_layers("HAZARD"), chosen_unit(job, "HAZARD_UNIT", HAZARD_UNITS_S)
    band = Band.of(layer)
    unit_s = band.seconds(chosen_s)
    _warn_if_overruled(job, "HAZARD_UNIT", layer, chosen_s, unit_s)
    has_depths_shape = False

    def in_seconds(cells: Array) -> Array:
        nonlocal has_depths_shape
        has_depths_shape = unit_s is None and is_shaped_like_depths(cells)
        return cells * (unit_s or 1)

    raster = read_raster(layer, job.inputs.crs, bounds, False, in_seconds)
    if not len(arrivals_s := arrivals_on_scene_s(raster, walkable)) or arrivals_s.min() < 0:
        return raster  # the engine says what is wrong
    first_s, last_s = arrivals_s.min(), arrivals_s.max()
    if has_depths_shape or (unit_s is None and looks_like_depths(arrivals_s, raster.values)):
        raise InputError(
            f"The hazard '{raster.name}' holds {first_s:.4g} to {last_s:.4g} on the scene, which look like depths. "
            "It must hold the time at which the hazard reaches each cell. If it does, set HAZARD_UNIT."
        )
    if not band.zero_is_a_time:
        check_zeros(raster, arrivals_s, chosen_s is not None, job.feedback)
    if layer.bandCount() > 1:
        job.feedback.warn(f"Only the first of the {layer.bandCount()} bands of the hazard '{raster.name}' is read.")
    job.feedback.note(f"The hazard '{raster.name}' reaches the scene from {first_s:,.0f} s to {last_s:,.0f} s.")
    if unit_s is None and 0 < last_s <= SOON_S:
        job.feedback.warn(
            f"The hazard '{raster.name}' states no unit. As seconds, it has stopped spreading by {last_s:.0f} s. "
            "Set HAZARD_UNIT if it holds minutes or hours, or to confirm the seconds."
        )
    return raster


def _terrain(job: Job, bounds: Array) -> Raster:
    (layer,), chosen_m = job.inputs.map_layers("DEM"), chosen_unit(job, "DEM_UNIT", DEM_UNITS_M)
    unit_m = (band := Band.of(layer)).metres(chosen_m)
    _warn_if_overruled(job, "DEM_UNIT", layer, chosen_m, unit_m)
    if unit_m != 1:
        job.feedback.note(f"The heights of '{layer.name()}' are multiplied by {unit_m:.4g} to give metres.")
    return read_raster(layer, job.inputs.crs, bounds, True, lambda heights: band.checked_heights(heights, unit_m))


def chosen_unit(job: Job, name: str, factors: dict[str, float]) -> float | None:
    return list(factors.values())[job.choice(name)] if job.is_given(name) else None


def _warn_if_overruled(job: Job, name: str, layer: Any, chosen: float | None, used: float | None) -> None:
    if chosen and used and not np.isclose(chosen, used, rtol=1e-3):
        job.feedback.warn(f"{name} is not used, as layer '{layer.name()}' states another unit.")


def _raster(name: str, label: str, help_text: str, advanced: bool = False) -> Any:
    return p.explained(QgsProcessingParameterRasterLayer(name, label, optional=True), help_text, advanced)
