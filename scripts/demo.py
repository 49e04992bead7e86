"""Evacuates a map with the real qgis_process, and leaves a QGIS project and a picture."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsProject,
    QgsRectangle,
    QgsReferencedRectangle,
    QgsTemporalNavigationObject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QRect, QSize, Qt
from qgis.PyQt.QtGui import QColor, QFont, QPainter

from crowd_core.city.sample_town import write_sample_town

from .qgis_host import QgisHost, start_qgis

LAYERS = {"OUTPUT": "Crowd", "OUTCOMES": "Outcomes", "USED_EXITS": "Exits", "SCENE": "Scene", "BUILDINGS": "Buildings"}
PICTURE_WIDTH_PX = 1400
CAPTION_PX = 40


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map", type=Path)
    parser.add_argument("--count", default="5000")
    parser.add_argument("--out", type=Path, default=Path("build/demo"))
    given = parser.parse_args()
    folder = given.out.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if not given.map:
        write_sample_town(folder / "sample_town.osm")

    host = QgisHost(folder / ".qgis")
    files = {name: folder / f"{label.lower()}.gpkg" for name, label in LAYERS.items()}
    street_map = given.map.expanduser().resolve() if given.map else folder / "sample_town.osm"
    if host.process("crowd:evacuatemap", False, MAP=street_map, COUNT=given.count, **files).returncode:
        return 1

    application = start_qgis()
    host.load_here()
    layers = [QgsVectorLayer(str(files[name]), label, "ogr") for name, label in LAYERS.items()]
    for layer in layers:
        layer.loadDefaultStyle()
    from crowd_evacuation.ui.layers.timeline import Timeline

    timeline = Timeline.of(layers[0])
    draw_picture(layers, timeline, folder / "demo.png", "Map data © OpenStreetMap contributors" if given.map else "")
    save_project(layers, timeline, folder / "demo.qgz")
    print(f"\nPicture: {folder / 'demo.png'}\nProject: {folder / 'demo.qgz'}")
    print("Open the project in QGIS, and press play in the Temporal Controller (the clock in the toolbar).")
    application.exitQgis()
    return 0


def view_of(layers: list[QgsVectorLayer]) -> QgsRectangle:
    """Where people start and leave. The scene itself can run on for kilometres."""
    extent = QgsRectangle(layers[1].extent())
    extent.combineExtentWith(layers[2].extent())
    extent.grow(0.03 * extent.width())
    return extent


def save_project(layers: list[QgsVectorLayer], timeline: Any, path: Path) -> None:
    from crowd_evacuation.ui.playback.controller import FRAMES_PER_S

    project = QgsProject.instance()
    project.setCrs(layers[0].crs())
    project.addMapLayers(layers, False)
    for layer in layers:
        project.layerTreeRoot().addLayer(layer)
    project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(view_of(layers), layers[0].crs()))
    time = project.timeSettings()
    time.setTemporalRange(timeline.range)
    time.setTimeStep(timeline.step.originalDuration())
    time.setTimeStepUnit(timeline.step.originalUnit())
    time.setFramesPerSecond(FRAMES_PER_S)
    project.writeEntry("TemporalControllerWidget", "/NavigationMode", 1)  # animated
    project.write(str(path))


def draw_picture(layers: list[QgsVectorLayer], timeline: Any, path: Path, credit: str) -> None:
    """The moment at which a fifth of those who get out have done so: by then the jams have formed."""
    from crowd_evacuation.ui.layers.styles import SPEED_CLASSES
    from crowd_evacuation.ui.playback.controller import set_controller

    controller, extent = QgsTemporalNavigationObject(), view_of(layers)
    arrivals_s = sorted(row["arrive_s"] for row in layers[1].getFeatures("status = 'evacuated'")) or [0]
    frame = int(arrivals_s[len(arrivals_s) // 5] / timeline.frame_interval_s)
    set_controller(controller, timeline)

    settings = QgsMapSettings()
    settings.setLayers(layers)
    settings.setDestinationCrs(layers[0].crs())
    settings.setEllipsoid("EPSG:7030")
    height_px = round(PICTURE_WIDTH_PX * min(extent.height() / extent.width(), 1))
    settings.setOutputSize(QSize(PICTURE_WIDTH_PX, height_px))
    settings.setExtent(extent)
    settings.setIsTemporal(True)
    settings.setTemporalRange(controller.dateTimeRangeForFrameNumber(frame))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()

    picture = job.renderedImage().copy(0, 0, PICTURE_WIDTH_PX, height_px + CAPTION_PX)
    painter, caption = QPainter(picture), QRect(0, height_px, PICTURE_WIDTH_PX, CAPTION_PX)
    painter.fillRect(caption, QColor("white"))
    painter.setFont(QFont("DejaVu Sans", 11))
    caption.adjust(16, 0, -16, 0)
    painter.drawText(caption, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, credit)
    clock = ("black", f"After {frame * timeline.frame_interval_s:.0f} s")
    for colour, text in [clock, *((colour, f"● {label}") for _, _, colour, label in SPEED_CLASSES)]:
        painter.setPen(QColor(colour))
        caption.setLeft(painter.drawText(caption, Qt.AlignmentFlag.AlignVCenter, text).right() + 28)
    painter.end()
    picture.save(str(path))


if __name__ == "__main__":
    sys.exit(main())
