"""Sets the Temporal Controller to a run when its frames join the project, from an algorithm or from a file."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProject, QgsTemporalNavigationObject
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QDockWidget

from ..layers.timeline import Timeline

FRAMES_PER_S = 10


class Playback:
    def __init__(self, iface: Any) -> None:
        self._iface = iface
        # Unlike layersAdded, this signal stays quiet while a project opens with its own saved settings.
        QgsProject.instance().legendLayersAdded.connect(self._on_added)

    def disconnect(self) -> None:
        QgsProject.instance().legendLayersAdded.disconnect(self._on_added)

    def _on_added(self, layers: list[Any]) -> None:
        ids = [layer.id() for layer in layers]
        QTimer.singleShot(0, lambda: self._follow(ids))  # some ways of adding a layer load its style afterwards

    def _follow(self, layer_ids: list[str]) -> None:
        for layer in filter(None, map(QgsProject.instance().mapLayer, layer_ids)):
            if timeline := Timeline.of(layer):
                timeline.attach(layer)  # a layer that a script makes gets its style, but not its time
                set_controller(self._iface.mapCanvas().temporalController(), timeline)
                for panel in self._iface.mainWindow().findChildren(QDockWidget, "Temporal Controller"):
                    panel.show()


def set_controller(controller: Any, timeline: Timeline) -> None:
    if not isinstance(controller, QgsTemporalNavigationObject):
        return
    controller.setNavigationMode(QgsTemporalNavigationObject.NavigationMode.Animated)
    controller.setTemporalRangeCumulative(False)
    controller.setTemporalExtents(timeline.range)
    controller.setFrameDuration(timeline.step)
    controller.setFramesPerSecond(FRAMES_PER_S)
    controller.rewindToStart()
