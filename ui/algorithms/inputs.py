"""A job's input layers, read into one CRS with true metres, and with their fields as the engine knows them."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from qgis.core import QgsCoordinateReferenceSystem, QgsProcessingContext, QgsRectangle, QgsVectorLayer

from ...crowd_core import Features, Feedback, InputError
from ...crowd_core.city.streets import OBSTACLES, Ground
from ...crowd_core.city.walkable import FARTHEST_SNAP_M
from ..layers.annex import GROUND_ANNEXES, find_annex
from ..layers.crs import check_same_world, is_plan, metric_crs, reprojected, wgs84
from ..layers.reading import check_crs, crs_of, is_table, read_features
from ..layers.storage import stored
from ..layers.tables import Fitness, read_located, read_table
from ..layers.text_files import as_typed, check_decoding, check_rows, is_text
from .schemas import CHOSEN_FIELDS, schema_of
from .watch import Watch


class Inputs:
    def __init__(
        self,
        algorithm: Any,
        watch: Watch,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: Feedback,
    ) -> None:
        self.crs: QgsCoordinateReferenceSystem | None = None  # from the first layer read
        self._algorithm, self._watch, self._parameters = algorithm, watch, parameters
        self._context, self._feedback = context, feedback
        self._has_metres = False
        self._first: tuple[QgsCoordinateReferenceSystem, QgsRectangle] | None = None  # as its file has them

    def with_layers(self, values: dict[str, Any]) -> Inputs:
        """With other layers for some parameters, or none. Another scene chooses its own CRS."""
        inputs = copy(self)
        inputs._watch = self._watch.with_layers(self._algorithm, values, self._context)
        inputs._parameters = {**self._parameters, **values}
        if "SCENE" in values:
            inputs.crs, inputs._has_metres, inputs._first = None, False, None
        return inputs

    def work_in(self, metric: QgsCoordinateReferenceSystem) -> None:
        """Choose the CRS, unless an earlier layer has."""
        if not self._has_metres:
            self.crs, self._has_metres = metric, True

    def map_layers(self, name: str) -> list[Any]:
        """As QGIS has them; none if the parameter is empty."""
        if name not in self._watch.layers:
            return []
        found, given = self._watch.layers[name], self._parameters[name]
        if len(found) < (len(given) if isinstance(given, list) else 1):
            raise InputError(f"A layer of {name} could not be loaded. Check these: {given}")
        for layer in found:
            if not layer.isValid():
                raise InputError(f"Layer '{layer.name()}' has lost its data. Repair its source, or choose another.")
        return found

    def source(self, name: str) -> Any:
        """A layer unread, for one that is too large to read whole."""
        if not self.map_layers(name):
            raise InputError(f"{name} is empty. Choose a layer.")
        return self._watch.sources[name]

    def layer(self, name: str, feedback: Feedback | None = None) -> Features:
        features = self._with_fields(name, self.source(name), self.map_layers(name)[0], feedback)
        if not features.has("way"):
            return features
        annexes = {annex: self.annex(name, annex) for annex in GROUND_ANNEXES}
        return Ground.beside(features, {annex: found for annex, found in annexes.items() if found is not None})

    def optional_layer(self, name: str, feedback: Feedback | None = None) -> Features | None:
        return self.layer(name, feedback) if self.map_layers(name) else None

    def layers(self, name: str) -> list[Features]:
        return [self._with_fields(name, layer, layer) for layer in self.map_layers(name)]

    def table(self, name: str, fitness: Fitness, wanted: str = "known heading") -> Features:
        """A layer whose places, if it has any, do not matter. `fitness` tells the `wanted` headings from a title."""
        source, layer, feedback = self.source(name), self.map_layers(name)[0], self._feedback.unmeasured()
        return as_typed(layer, read_table(source, layer, fitness, wanted, feedback), lambda _: True, feedback)

    def annex(self, name: str, annex: str = OBSTACLES) -> Features | None:
        """A layer that was saved with this input."""
        place = stored(self.map_layers(name)[0])
        if not place or not (uri := find_annex(place.file, place.table, annex)):
            return None
        layer = QgsVectorLayer(uri, annex, "ogr")
        return self._in_metres(layer, layer, self._feedback.unmeasured())

    def _with_fields(self, name: str, source: Any, layer: Any, feedback: Feedback | None = None) -> Features:
        schema, unmeasured = schema_of(self._algorithm, name), self._feedback.unmeasured()
        chosen = {
            field: self._algorithm.parameterAsString(self._parameters, parameter, self._context)
            for parameter, field in CHOSEN_FIELDS.items()
            if (picker := self._algorithm.parameterDefinition(parameter)) and picker.parentLayerParameterName() == name
        }
        features = self._in_metres(source, layer, feedback or unmeasured)
        features.check_coordinates()
        features = as_typed(layer, features, lambda key: schema.reads(key) or key in chosen.values(), unmeasured)
        return schema.read(features, unmeasured, chosen)

    def _in_metres(self, source: Any, layer: Any, feedback: Feedback) -> Features:
        if is_table(source):
            return self._placed(*read_located(source, layer, feedback))
        if is_text(layer) and self.crs is not None and not crs_of(layer).isValid():
            return self._placed(self._read(source, layer, feedback), in_degrees=False)
        own_crs, extent = check_crs(layer), source.sourceExtent()
        # QGIS transforms neither plans nor collections, and may not know the extent of an OpenStreetMap file.
        if is_plan(own_crs) or not source.sourceCrs().isValid() or extent.isNull() or source.featureCount() <= 0:
            features = self._read(source, layer, feedback)
            self._take_note(own_crs, _extent_of(features), features.name)
            is_drawn = features.is_drawn().any()
            return replace(features, shapes=reprojected(features.shapes, own_crs, self.crs)) if is_drawn else features
        self._take_note(own_crs, extent, source.sourceName())
        return self._read(source, layer, feedback, self.crs)

    def _read(self, source: Any, layer: Any, feedback: Feedback, crs: Any = None) -> Features:
        check_rows(layer)
        features = read_features(source, feedback, crs, self._context.transformContext())
        check_decoding(layer, features, feedback)
        return features.without_empty_rows() if is_text(layer) else features

    def _take_note(self, own_crs: QgsCoordinateReferenceSystem, extent: QgsRectangle | None, name: str) -> None:
        if extent is not None:
            self._first = self._first or (own_crs, extent)
            self.work_in(metric_crs(own_crs, extent, name))  # also checks that the coordinates fit
            check_same_world(own_crs, self.crs, name)
        elif self.crs is None:
            self.crs = own_crs  # until a layer with something in it comes

    def _placed(self, table: Features, in_degrees: bool) -> Features:
        """Coordinates that state no CRS are in that of the first layer, or of the map; else in degrees."""
        if self.crs is None:
            raise InputError(f"Layer '{table.name}' is a table, but lines or polygons with a CRS are needed here.")
        if (extent := _extent_of(table)) is None:
            return table
        own_crs, is_on_first = self.crs, is_plan(self.crs)
        if self._first and not self._first[0].isGeographic():
            own_crs = self._first[0]
            is_on_first |= self._first[1].buffered(FARTHEST_SNAP_M).intersects(extent)
        if in_degrees or (not is_on_first and QgsRectangle(-180, -90, 180, 90).contains(extent)):
            own_crs = wgs84()
        metric_crs(own_crs, extent, table.name)
        check_same_world(own_crs, self.crs, table.name)
        self._feedback.note(
            f"The coordinates in '{table.name}' are read as {own_crs.authid() or own_crs.description()}."
        )
        return replace(table, shapes=reprojected(table.shapes, own_crs, self.crs))


def _extent_of(features: Features) -> QgsRectangle | None:
    bounds = shapely.total_bounds(features.shapes) if len(features) else np.full(4, np.nan)
    # QGIS takes a rectangle of four zeros for none.
    return QgsRectangle(*bounds).buffered(1e-9) if np.isfinite(bounds).all() else None
