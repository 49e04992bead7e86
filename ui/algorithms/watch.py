"""A job's hold on the project, in which the user may go on adding and removing layers while it runs."""

from __future__ import annotations

from copy import copy
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingFeatureSourceDefinition, QgsProcessingUtils, QgsVectorLayer
from qgis.PyQt.QtCore import Qt

from ..layers.annex import annex_tables
from ..layers.storage import Stored, stored, with_members
from ..layers.text_files import is_text_file, open_text_file
from .parameters import is_given


class Watch:
    """Made as the job is started, before it goes into the background."""

    def __init__(self, algorithm: Any, parameters: dict[str, Any], context: QgsProcessingContext) -> None:
        given = [it for it in algorithm.parameterDefinitions() if is_given(parameters.get(it.name()))]
        self.sources = {
            it.name(): algorithm.parameterAsSource(parameters, it.name(), context)
            for it in given
            if it.type() == "source"
        }
        self.layers = {it.name(): _layers(algorithm, it, parameters[it.name()], context) for it in given}
        self.files = [
            Path(algorithm.parameterAsFile(parameters, it.name(), context)) for it in given if it.type() == "file"
        ]
        self._swapped_in: list[Any] = []
        self.stored_inputs = [part for layer in self.inputs for part in _parts_of(layer)]
        self.removed: list[str] = []
        self._open: dict[str, Stored | None] = {}
        self._signals = []
        if project := context.project():
            self._add(list(project.mapLayers().values()))
            self._signals = [(project.layersAdded, self._add), (project.layersWillBeRemoved, self._remove)]
        for signal, slot in self._signals:
            signal.connect(slot, Qt.ConnectionType.DirectConnection)

    @property
    def inputs(self) -> list[Any]:
        return [layer for layers in self.layers.values() for layer in layers] + self._swapped_in

    @property
    def open_layers(self) -> list[Stored]:
        return list(filter(None, self._open.copy().values()))

    def with_layers(self, algorithm: Any, values: dict[str, Any], context: QgsProcessingContext) -> Watch:
        """A view in which some parameters have other layers, or none. This watch guards those too."""
        view, opened = copy(self), with_tables_opened(algorithm, values, context)
        view.sources = dict(self.sources)
        view.layers = {name: layers for name, layers in self.layers.items() if name not in values}
        for name in filter(values.get, values):
            definition = algorithm.parameterDefinition(name)
            view.layers[name] = _layers(algorithm, definition, opened[name], context)
            if definition.type() == "source":
                view.sources[name] = algorithm.parameterAsSource(opened, name, context)
            self._swapped_in += view.layers[name]
            self.stored_inputs += [part for layer in view.layers[name] for part in _parts_of(layer)]
        return view

    def close(self) -> None:
        for signal, slot in self._signals:
            signal.disconnect(slot)
        self.sources, self.layers, self._swapped_in = {}, {}, []

    def _add(self, layers: list[Any]) -> None:
        self._open.update({layer.id(): stored(layer) for layer in layers})

    def _remove(self, ids: list[str]) -> None:
        for key in ids:
            self._open.pop(key, None)
        for layer in set(self.inputs):
            if layer.id() in ids:
                layer.setParent(None)  # a project deletes only its children, so this one now lives as long as the job
                self.removed.append(layer.name())


def with_tables_opened(algorithm: Any, parameters: dict[str, Any], context: QgsProcessingContext) -> dict[str, Any]:
    """With a layer in the place of each text file's path that QGIS would not open."""

    def opened(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(opened, value))
        if not (isinstance(value, str) and is_text_file(Path(value))):
            return value
        is_known = QgsProcessingUtils.mapLayerFromString(value, context, True, QgsProcessingUtils.LayerHint.Vector)
        return value if is_known is not None else open_text_file(Path(value))

    names = [it.name() for it in algorithm.parameterDefinitions() if it.type() in ("source", "multilayer")]
    return {name: opened(value) if name in names else value for name, value in parameters.items()}


def _parts_of(layer: Any) -> list[Stored]:
    """All the files and tables that an input rests on."""
    if not (place := stored(layer)):
        return []
    is_scene = isinstance(layer, QgsVectorLayer) and layer.fields().lookupField("joins_level") >= 0
    annexes = annex_tables(place.table) if place.table and is_scene else []
    return [*with_members(place), *(place._replace(table=table) for table in annexes)]


def _layers(algorithm: Any, definition: Any, value: Any, context: QgsProcessingContext) -> list[Any]:
    """Those that could be found. A parameter that is no layer has none."""
    value = value.source if isinstance(value, QgsProcessingFeatureSourceDefinition) else value
    arguments = {definition.name(): value}, definition.name(), context
    if definition.type() == "multilayer":
        return list(algorithm.parameterAsLayerList(*arguments))
    find = {"source": algorithm.parameterAsVectorLayer, "raster": algorithm.parameterAsRasterLayer}
    layer = find[definition.type()](*arguments) if definition.type() in find else None
    return [] if layer is None else [layer]
