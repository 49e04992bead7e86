"""Processing loads outputs in the order of their names, which can bury the crowd under the streets."""

from __future__ import annotations

from typing import Any, ClassVar

from qgis.core import QgsProcessingContext, QgsProcessingLayerPostProcessorInterface, QgsProject
from qgis.PyQt.QtCore import QTimer


class Stacker(QgsProcessingLayerPostProcessorInterface):
    """Sorts one job's layers by height once they are all in the project."""

    _alive: ClassVar[set[Stacker]] = set()  # QGIS keeps no reference to the Python object

    def __init__(self, height: int, heights: dict[str, int]) -> None:
        super().__init__()
        self._height, self._heights = height, heights
        self._alive.add(self)

    def postProcessLayer(self, layer: Any, context: QgsProcessingContext, feedback: Any) -> None:
        self._alive.discard(self)
        if not self._heights:
            heights, project = self._heights, context.project()
            QTimer.singleShot(0, lambda: _stack(project, heights))
        self._heights[layer.id()] = self._height


def _stack(project: QgsProject, heights: dict[str, int]) -> None:
    nodes = [node for node in map(project.layerTreeRoot().findLayer, sorted(heights, key=heights.__getitem__)) if node]
    if nodes:
        group = nodes[0].parent()
        top = min(group.children().index(node) for node in nodes if node.parent() == group)
        for node in nodes:
            group.insertChildNode(top, node.clone())
            node.parent().removeChildNode(node)
