"""Writing frames, and drawing one of them."""

from contextlib import closing

import numpy as np
from qgis.core import (
    QgsFeature,
    QgsFeatureSink,
    QgsGeometry,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsPointXY,
    QgsProcessingContext,
    QgsProcessingUtils,
    QgsTemporalNavigationObject,
)
from qgis.PyQt.QtCore import QDateTime, QSize

from tests.benchmarks.step import engine
from tests.benchmarks.timing import figure, judged, table, timed
from tests.in_qgis.layers import memory, opened, run

COUNT, FRAMES, WRITTEN_FRAMES, ROUNDS = 5_000, 400, 40, 7


def result(folder, frame_count):
    """A run in which nobody gets out in time, so that every frame holds everyone."""
    field = memory("Polygon", "POLYGON((0 0, 500 0, 500 300, 0 300, 0 0))")
    start = memory("Polygon", "POLYGON((0 0, 300 0, 300 300, 0 300, 0 0))")
    people = run("placepeople", SCENE=field, ZONE=start, COUNT=COUNT, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
    given = {"SCENE": field, "PEOPLE": people, "EXITS": memory("LineString", "LINESTRING(499 0, 499 300)")}
    given |= {"FRAME_INTERVAL": 0.2, "TIME_LIMIT": 0.2 * frame_count - 0.1}
    return opened(run("runevacuation", **given, OUTPUT=str(folder / f"{frame_count}.gpkg"))["OUTPUT"])


def writing_us(folder, like):
    """For each point: our writer with its index, then a plain feature sink."""
    from crowd_evacuation.ui.layers.geopackage import dress
    from crowd_evacuation.ui.layers.writing import FrameWriter

    rng, zeros = np.random.default_rng(0), np.zeros(COUNT)
    frames = [
        engine().Frame(
            n, np.arange(COUNT), rng.random((2, COUNT)) * 300, zeros.astype(int), zeros, *rng.random((2, COUNT))
        )
        for n in range(WRITTEN_FRAMES)
    ]

    def ours():
        with closing(FrameWriter(folder / "ours.gpkg", "crowd", like.crs())) as writer:
            list(map(writer.record, frames))
            writer.finish()
        dress(folder / "ours.gpkg", "crowd", "", "time")

    def sink():
        context, when = QgsProcessingContext(), QDateTime.currentDateTimeUtc()
        plain, _ = QgsProcessingUtils.createFeatureSink(
            str(folder / "sink.gpkg"), context, like.fields(), like.wkbType(), like.crs()
        )
        for frame in frames:
            columns = (*frame.xy, frame.person, frame.level, frame.z_m, frame.speed_mps, frame.heading_deg)
            for x, y, person, *values in zip(*(column.tolist() for column in columns)):
                feature = QgsFeature()
                feature.setGeometry(QgsGeometry.fromPointXY(QgsPointXY(x, y)))
                feature.setAttributes([None, person, frame.t_s, *values, when])
                plain.addFeature(feature, QgsFeatureSink.Flag.FastInsert)

    return [timed(work)[1][0] * 1e6 / COUNT / WRITTEN_FRAMES for work in (ours, sink)]


def drawing_ms(layer, number):
    """One frame on the map, and made into figures for the 3D view."""
    from crowd_evacuation.ui.layers.timeline import Timeline
    from crowd_evacuation.ui.playback.controller import set_controller
    from crowd_evacuation.ui.playback.figures import Figures

    controller, settings = QgsTemporalNavigationObject(), QgsMapSettings()
    set_controller(controller, Timeline.of(layer))
    now = controller.dateTimeRangeForFrameNumber(number)
    settings.setLayers([layer])
    settings.setDestinationCrs(layer.crs())
    settings.setOutputSize(QSize(1280, 720))
    settings.setExtent(layer.extent())
    settings.setIsTemporal(number > 0)
    settings.setTemporalRange(now)

    def draw():
        job = QgsMapRendererSequentialJob(settings)
        job.start()
        job.waitForFinished()

    works = (draw, lambda: Figures(layer, Timeline.of(layer)).advance(now))
    return [1e3 * np.median([timed(work)[1][0] for _ in range(ROUNDS)]) for work in works]


def frames(folder, host):
    """Writing and drawing frames

    Wall times. A frame of 5,000 people is drawn at 1280 × 720 from a result of 2 million points, and from a layer of
    5,000 alone. For the 3D view it is the time to read a frame and make its figures; what the graphics card then takes
    is not included.
    """
    large, alone = result(folder, FRAMES), result(folder, 1)
    assert (large.featureCount(), alone.featureCount()) == (COUNT * FRAMES, COUNT)
    cases = [("Writing a point, µs", "a plain feature sink", *writing_us(folder, alone), 0.5)]
    for what, *pair in zip(
        ("A frame on the map, ms", "A frame for the 3D view, ms"), drawing_ms(large, FRAMES // 2), drawing_ms(alone, 0)
    ):
        cases.append((what, "that frame alone", *pair, 2.5))
    rows = [
        [what, figure(ours), other, figure(theirs), judged(ours / theirs, most=most), f"{most:g}"]
        for what, other, ours, theirs, most in cases
    ]
    return table(["What", "Ours", "Against", "Its time", "Ratio", "Target"], rows)
