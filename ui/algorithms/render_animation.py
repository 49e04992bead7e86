"""crowd:renderanimation"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
from qgis.core import (
    QgsExpression,
    QgsFeatureRequest,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterPoint,
    QgsProcessingParameterString,
)

from ...crowd_core import Feedback, InputError, Walkable
from ...crowd_core.arrays import Array
from ...crowd_core.events.closures import place_closures
from ..dependencies import film_problem
from ..film import camera
from ..film.caption import Caption, Tally
from ..film.controls import Controls
from ..film.encoding import encode
from ..film.map_view import MapView
from ..film.motion import FrameGrid, Motion
from ..film.places import busiest_place, in_sight
from ..film.settings import FilmSettings
from ..film.town import Town
from ..layers.frames import frame_times_s, read_sightings
from ..translation import tr
from . import groups
from . import parameters as p
from .base import CrowdAlgorithm
from .job import Job
from .run_parameters import number_definitions, read_numbers

MOST_POINTS = 30_000_000
SMOOTH_INTERVAL_S = 2.0
LEAST_VIEW_M = 20.0
FARTHEST_POINT_M = 5_000.0  # from the crowd
AIM_HEIGHT_M = 2.5


class RenderAnimation(CrowdAlgorithm):
    ID = "renderanimation"
    TITLE = tr("Render animation")
    GROUP = groups.RESULTS
    TAGS = tr("film,video,movie,mp4,gif,3d,export")
    HELP = tr(
        "Makes a film of a run, as a map or in 3D, with a clock, a count and a legend.\n"
        "Choose the 'Crowd' and the 'Scene' of the run. The whole run is sped up to fit the film.\n"
        "The 3D camera orbits, and closes in on the busiest place; give it a point to look from for a view from the "
        "street.\n"
        "It needs ffmpeg, and for 3D the Python package moderngl."
    )

    def definitions(self) -> Iterator[Any]:
        yield p.layer("INPUT", tr("Crowd"), [p.POINTS], tr("The output 'Crowd' of a run."), optional=False)
        yield p.scene()
        yield p.layer("BUILDINGS", tr("Buildings"), [p.POLYGONS], tr("From 'Generate buildings', or flat footprints."))
        help_text = tr("The map shows everyone at once. 3D has sunlight, shadows and walking figures.")
        yield p.choice("VIEW", tr("View"), [tr("Map"), tr("3D")], help_text)
        yield p.layer(
            "OUTCOMES",
            tr("Outcomes"),
            [p.POINTS],
            tr("Of the same run. The count then tells who is out, and who cannot be."),
        )
        yield p.layer(
            "EXITS", tr("Exits"), [p.POINTS, p.LINES, p.POLYGONS], tr("Marked in green. Give the run's 'Exits'.")
        )
        help_text = tr("The run's closures. Those on the ground that last through the whole film are drawn.")
        yield p.layer("CLOSURES", tr("Closures"), [p.POLYGONS, p.LINES, p.POINTS], help_text)
        help_text = tr("The run's stops. One that holds people until a time is drawn as closed until then.")
        yield p.stops(help_text, advanced=True)
        yield p.gates(tr("The run's gates. Each is drawn as closed outside its opening times."), advanced=True)
        yield p.one_ways(tr("The run's one-way streets. Each is drawn as arrows while it applies."), advanced=True)
        help_text = tr("Drawn as low walls, or by 'kind' as water or hedges. If empty, those saved with the scene.")
        yield p.layer("OBSTACLES", tr("Obstacles"), [p.LINES, p.POLYGONS], help_text, advanced=True)
        extent = QgsProcessingParameterExtent("EXTENT", tr("Extent to show"), optional=True)
        yield p.explained(extent, tr("If empty, wherever people walk."))
        help_text = tr("A fixed camera shows the extent, or the point to look at from close by.")
        yield p.choice("CAMERA", tr("3D camera"), [tr("Orbit"), tr("Fixed")], help_text)
        look_at = QgsProcessingParameterPoint("LOOK_AT", tr("Point to look at"), optional=True)
        yield p.explained(look_at, tr("For 3D. If empty, the busiest place."))
        look_from = QgsProcessingParameterPoint("LOOK_FROM", tr("Point to look from"), optional=True)
        yield p.explained(look_from, tr("For 3D. The camera stays at this point, at the height below."))
        yield from number_definitions(FilmSettings, everyday={"DURATION", "START", "END", "CAMERA_HEIGHT"})
        credit = QgsProcessingParameterString("CREDIT", tr("Credit"), optional=True)
        yield p.explained(credit, tr("A line in the corner. OpenStreetMap asks for: © OpenStreetMap contributors"))
        film = QgsProcessingParameterFileDestination("OUTPUT", tr("Film"), "MP4 video (*.mp4);;GIF (*.gif)")
        yield p.explained(film, tr("An MP4 for a slide, or a GIF for a web page."))

    def work(self, job: Job) -> None:
        stage, settings, is_3d = job.feedback.stage, read_numbers(job, FilmSettings), job.choice("VIEW") == 1
        if problem := film_problem(is_3d):
            raise InputError(problem)
        walkable = Walkable(job.inputs.layer("SCENE"), stage(0, 0.01), job.cache)
        tally = Tally(job.inputs.optional_layer("OUTCOMES"))
        motion, times_s = _read_motion(job, walkable, settings, tally.ends_empty, stage(0.01, 0.12))
        if not job.is_given("OUTCOMES"):
            job.feedback.note("The count holds only those who walk. Give the outcomes to count any with no way out.")
        tally.check(motion.sightings)
        buildings, obstacles, exits = (job.inputs.optional_layer(name) for name in ("BUILDINGS", "OBSTACLES", "EXITS"))
        closures = place_closures(walkable, job.inputs.optional_layer("CLOSURES"), job.feedback.unmeasured())
        closed = closures.shapes[(closures.from_s <= times_s[0]) & (closures.to_s >= times_s[-1])]
        town = Town(walkable, buildings, obstacles or job.inputs.annex("SCENE"), exits, closed, stage(0.12, 0.16))

        stops, gates, one_ways = map(job.inputs.optional_layer, ("STOPS", "GATES", "ONE_WAYS"))
        controls = Controls(town, stops, gates, one_ways, job.feedback.unmeasured())

        bounds, moments = _bounds(job, motion.sightings, town), motion.moments(times_s, settings.pictures_per_s)
        pale_means = _pale_means(job, town, is_3d)
        caption = Caption(tally, town, controls, times_s, settings, job.text("CREDIT"), pale_means)
        if is_3d:
            from ..film.graphics import Graphics
            from ..film.solid_view import SolidView

            poses, focus = _shots(job, settings, town, motion.sightings, bounds, times_s)
            graphics = job.enter_context(closing(Graphics()))
            solid = SolidView(graphics, town, controls, settings.size_px, focus, stage(0.16, 0.2))
            pictures = (caption.add(solid.draw(now, pose, bool(pale_means)), now) for now, pose in zip(moments, poses))
        else:
            flat = MapView(town, controls, bounds, settings.size_px, stage(0.16, 0.2))
            pictures = (caption.add(flat.draw(now), now) for now in moments)
        with job.outputs.file("OUTPUT") as path:
            encode(pictures, len(times_s), settings, path, stage(0.2, 1))
        job.last_words = f"The film shows the run from {times_s[0]:g} to {times_s[-1]:g} s."


def _read_motion(
    job: Job, walkable: Walkable, settings: FilmSettings, ends_empty: bool, feedback: Feedback
) -> tuple[Motion, Array]:
    """Only the frames that lie next to a picture are read."""
    source = job.inputs.source("INPUT")
    written_s = frame_times_s(source)
    grid = FrameGrid(written_s)
    times_s = settings.times_s(written_s[0], grid.times_s[-1] if ends_empty else written_s[-1])
    needed_s = np.intersect1d(written_s, grid.around(times_s)[:2])
    if (points := source.featureCount() * len(needed_s) / len(written_s)) > MOST_POINTS:
        raise InputError(
            f"This film would read about {points:,.0f} points of layer '{source.sourceName()}'; the limit is "
            f"{MOST_POINTS:,}. Make it shorter, or give it fewer pictures a second."
        )
    if grid.interval_s > SMOOTH_INTERVAL_S:
        feedback.warn(
            f"The frames are {grid.interval_s:g} s apart, so the ways between them are guessed, and some people jump. "
            f"For a smooth film, run again with at most {SMOOTH_INTERVAL_S:g} s between frames."
        )
    field = QgsExpression.quotedColumnRef(source.fields().at(source.fields().lookupField("t_s")).name())
    listed = ", ".join(map(repr, needed_s.tolist())) or "NULL"
    request = QgsFeatureRequest().setFilterExpression(f"{field} IN ({listed})")
    request.setDestinationCrs(job.inputs.crs, job.context.transformContext())
    sightings = read_sightings(source, request, points, feedback)
    if not len(sightings):
        raise InputError(f"Nobody walks between {times_s[0]:g} and {times_s[-1]:g} s. Change the film's start and end.")
    return Motion(sightings, grid, walkable), times_s


def _pale_means(job: Job, town: Town, is_3d: bool) -> str:
    if is_3d:
        return "behind a building" if len(town.buildings) and not job.is_given("LOOK_FROM") else ""
    return "below ground" if town.is_below(town.level, town.z_m).any() else ""


def _bounds(job: Job, sightings: Array, town: Town) -> Array:
    """The low and the high corner of what to show."""
    low, high = sightings["xy"].min(axis=0), sightings["xy"].max(axis=0)
    if not job.is_given("EXTENT"):
        margin_m = np.maximum(LEAST_VIEW_M - (high - low), 2) / 2
        return np.array([low - margin_m, high + margin_m])
    extent = job.algorithm.parameterAsExtent(job.parameters, "EXTENT", job.context, job.inputs.crs)
    corners = np.array([[extent.xMinimum(), extent.yMinimum()], [extent.xMaximum(), extent.yMaximum()]])
    corners -= town.walkable.origin.T
    if extent.isEmpty() or not _is_within(sightings, corners).any():
        raise InputError("Nobody walks in the extent to show. Check it and its CRS, or leave it empty.")
    return corners


def _is_within(sightings: Array, bounds: Array) -> Array:
    return np.asarray(((sightings["xy"] >= bounds[0]) & (sightings["xy"] <= bounds[1])).all(axis=1))


def _point(job: Job, name: str, town: Town, bounds: Array) -> Array | None:
    if not job.is_given(name):
        return None
    point = job.algorithm.parameterAsPoint(job.parameters, name, job.context, job.inputs.crs)
    xy = np.array([point.x(), point.y()]) - town.walkable.origin[:, 0]
    if not (gap_m := np.linalg.norm(xy - np.clip(xy, *bounds))) <= FARTHEST_POINT_M:
        raise InputError(
            f"'{job.algorithm.parameterDefinition(name).description()}' is {gap_m / 1000:,.0f} km from the crowd. "
            "Pick it on the map, or give its CRS as in '8.71,49.41 [EPSG:4326]'."
        )
    return xy


def _shots(
    job: Job, settings: FilmSettings, town: Town, sightings: Array, bounds: Array, times_s: Array
) -> tuple[list[camera.Pose], Array]:
    """The camera in each picture, and the place that is seen closest."""
    look_at, look_from = (_point(job, name, town, bounds) for name in ("LOOK_AT", "LOOK_FROM"))
    is_within = _is_within(sightings, bounds)
    is_seen = is_within & ~town.is_below(sightings["level"], sightings["z_m"])
    shown = sightings[is_seen if is_seen.any() else is_within]
    if look_from is not None:
        eye = np.append(look_from, town.ground_m + settings.eye_height_m)
        if town.is_indoors(eye):
            raise InputError("The point to look from is inside a building. Move it, or raise the camera.")
        place = busiest_place(in_sight(shown, town, eye), town, look_at)
        if np.linalg.norm(look_from - place.xyz[:2]) < 0.01:
            raise InputError("The points to look from and at are the same. Move one of them.")
        pose = camera.Pose(eye, place.xyz + camera.UP * AIM_HEIGHT_M)
        return [pose] * len(times_s), pose.foreground
    aspect, place = settings.width_px / settings.height_px, busiest_place(shown, town, look_at)
    if job.choice("CAMERA") == 0:
        return camera.orbit(bounds, town.ground_m, aspect, place, times_s), place.xyz
    pose = camera.overview(bounds, town.ground_m, aspect) if look_at is None else camera.close_view(place)
    return [pose] * len(times_s), pose.target
