"""One call of an algorithm: its inputs in one metric CRS, and outputs that appear together or not at all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterRasterDestination,
    QgsProviderRegistry,
    QgsRectangle,
    QgsVectorLayer,
)

from ...crowd_core import Features, Feedback, InputError
from ...crowd_core.city.problems import problem_layer
from ...crowd_core.run.frames import Recorder
from ..layers import styles
from ..layers.annex import add_annex, find_annex
from ..layers.crs import metric_crs, reprojected, wgs84
from ..layers.destination import Destination, Draft, FileDestination, RasterDestination
from ..layers.reading import check_crs, is_table, read_features
from ..layers.spreadsheets import defused
from ..layers.stacking import Stacker
from ..layers.tables import located
from ..layers.timeline import Timeline
from ..layers.writing import FrameWriter, write_features

RASTER_HEIGHT = 2  # over the scene, and under lines and people


class Job(ExitStack):
    def __init__(
        self, algorithm: Any, parameters: dict[str, Any], context: QgsProcessingContext, feedback: Any
    ) -> None:
        super().__init__()
        self.algorithm, self.parameters, self.context = algorithm, parameters, context
        self.crs: QgsCoordinateReferenceSystem | None = None  # from the first layer read
        self._has_metres = False
        self._first_crs: QgsCoordinateReferenceSystem | None = None
        self.last_words = ""
        self.results: dict[str, Any] = {}
        self._destinations: dict[str, Destination] = {}
        self._files: dict[str, FileDestination] = {}
        self._written: dict[str, styles.Look] = {}
        self._feedback, self._percent = feedback, 0
        self._marks: list[Features] = []
        on_problems = self._marks.append if self.is_given("PROBLEMS") else None
        self.feedback = Feedback(
            self._report, feedback.pushInfo, feedback.pushWarning, feedback.isCanceled, on_problems
        )

    def work_in(self, metric: QgsCoordinateReferenceSystem) -> None:
        """Choose the CRS, unless an earlier layer has."""
        if not self._has_metres:
            self.crs, self._has_metres = metric, True

    def is_given(self, name: str) -> bool:
        return self.parameters.get(name) not in (None, "", [])

    def number(self, name: str) -> Any:
        """The value, else the default, else None."""
        definition = self.algorithm.parameterDefinition(name)
        if not self.is_given(name):
            return definition.defaultValue()
        value = self.algorithm.parameterAsDouble(self.parameters, name, self.context)
        return round(value) if definition.dataType() == definition.Type.Integer else value

    def choice(self, name: str) -> int:
        return int(self.algorithm.parameterAsEnum(self.parameters, name, self.context))

    def text(self, name: str) -> str:
        return str(self.algorithm.parameterAsString(self.parameters, name, self.context))

    def layer(self, name: str, feedback: Feedback | None = None) -> Features:
        return self._read(self.source(name), feedback)

    def source(self, name: str) -> Any:
        """A layer unread, for one that is too large to read whole."""
        source = self.algorithm.parameterAsSource(self.parameters, name, self.context)
        if source is None:
            raise InputError(self.algorithm.invalidSourceError(self.parameters, name))
        self.protect(self._whole_layer(name))
        return source

    def annex(self, name: str) -> Features | None:
        """The layer that was saved beside this input, in the same GeoPackage."""
        path, table = _file_and_table(self._whole_layer(name))
        if not path.lower().endswith(".gpkg") or not (uri := find_annex(Path(path), table)):
            return None
        return self._read(QgsVectorLayer(uri, "annex", "ogr"), None)

    def table(self, name: str, columns: Sequence[str]) -> Features:
        """A table that was typed into the dialog."""
        cells = self.algorithm.parameterAsMatrix(self.parameters, name, self.context)
        label = self.algorithm.parameterDefinition(name).description()
        if len(cells) % len(columns):
            raise InputError(f"Each row of '{label}' has {len(columns)} cells: {', '.join(columns)}.")
        cells = [cell if isinstance(cell, (str, int, float)) else None for cell in cells]
        rows = np.array(cells, object).reshape(-1, len(columns))
        return Features(np.full(len(rows), None), dict(zip(columns, rows.T)), label)

    def attributes(self, name: str) -> Features:
        """A layer whose places, if it has any, do not matter."""
        return read_features(self.source(name), wgs84(), self.context.transformContext(), self.feedback.unmeasured())

    def optional_layer(self, name: str, feedback: Feedback | None = None) -> Features | None:
        return self.layer(name, feedback) if self.is_given(name) else None

    def layers(self, name: str) -> list[Features]:
        found = self.algorithm.parameterAsLayerList(self.parameters, name, self.context) if self.is_given(name) else []
        given = self.parameters.get(name)
        if self.is_given(name) and len(found) < (len(given) if isinstance(given, list) else 1):
            raise InputError(f"A layer of {name} could not be loaded. Check these: {given}")
        for layer in found:
            self.protect(layer)
        return [self._read(layer, None) for layer in found]

    def open_outputs(self) -> None:
        """Before any work, so that a folder which cannot be written to is refused at once."""
        for definition in self.algorithm.destinationParameterDefinitions():
            if self.is_given(definition.name()):
                others, new = self._drafts(), self._open_output(definition)
                self.callback(new.discard_draft)
                for other in others:
                    if new.file and other.file and new.replaces(other.file, other.table if other.is_table else None):
                        raise InputError(
                            f"'{new.label}' and '{other.label}' would both be saved as '{new.file}'. "
                            "Give each its own file or table."
                        )

    def wants(self, name: str) -> bool:
        return name in self._destinations or name in self._files

    def draft(self, name: str) -> Path:
        """Where to write an output that is no layer. Its folder may hold scratch files too."""
        return self._files[name].draft

    def write(
        self,
        name: str,
        features: Features,
        look: styles.Look,
        feedback: Feedback | None = None,
        annex: Features | None = None,
    ) -> None:
        """`annex` is a layer of polygons that travels with this one, if that is saved in a GeoPackage."""
        if destination := self._destinations.get(name):
            feedback = feedback or self.feedback.unmeasured()
            features = defused(features) if destination.is_spreadsheet else features
            write_features(
                destination.draft, destination.table, self.crs, look.geometry_type, features, feedback.stage(0, 0.6)
            )
            if annex is not None and destination.plays_well:
                add_annex(destination.draft, destination.table, self.crs, annex, feedback.unmeasured())
            destination.prepare(look.qml(), is_timed=False)
            self._written[name] = look

    @contextmanager
    def recording(self, name: str) -> Iterator[Recorder | None]:
        """A recorder for the frames, if they are wanted. `finish_frames` must follow."""
        if not (destination := self._destinations.get(name)):
            yield None
            return
        if not destination.plays_well:
            self.feedback.warn(
                f"'{destination.label}' will not play well: only a GeoPackage keeps indexed times "
                "to the millisecond. Save it as .gpkg to play it."
            )
        with closing(FrameWriter(destination.draft, destination.table, self.crs)) as writer:
            yield writer.record
            writer.finish()

    def finish_frames(self, name: str, timeline: Timeline) -> None:
        if destination := self._destinations.get(name):
            destination.prepare(styles.FRAMES.qml(timeline), is_timed=True)
            self._written[name] = styles.FRAMES

    def publish(self) -> dict[str, Any]:
        self.write("PROBLEMS", problem_layer(self._marks), styles.PROBLEMS)
        self.feedback.progress(1)  # the last chance to cancel
        heights: dict[str, int] = {}
        for name, look in sorted(
            self._written.items(), key=lambda item: self._destinations[item[0]].is_safe_to_publish
        ):
            self.results[name] = key = self._destinations[name].publish()
            if self.context.willLoadLayerOnCompletion(key):
                self.context.layerToLoadOnCompletionDetails(key).setPostProcessor(Stacker(look.height, heights))
        for name, file in self._files.items():
            self.results[name] = key = file.publish()
            if self.context.willLoadLayerOnCompletion(key):
                self.context.layerToLoadOnCompletionDetails(key).setPostProcessor(Stacker(RASTER_HEIGHT, heights))
        if self.last_words:
            self.feedback.note(self.last_words)
        return self.results

    def _open_output(self, definition: Any) -> Draft:
        name = definition.name()
        if isinstance(definition, QgsProcessingParameterFileDestination):
            return self._files.setdefault(name, FileDestination(definition, self.parameters[name], self.context))
        if isinstance(definition, QgsProcessingParameterRasterDestination):
            return self._files.setdefault(name, RasterDestination(definition, self.parameters[name], self.context))
        return self._destinations.setdefault(name, Destination(definition, self.parameters[name], self.context))

    def _drafts(self) -> list[Draft]:
        return [*self._destinations.values(), *self._files.values()]

    def _whole_layer(self, name: str) -> Any:
        value = self.parameters[name]
        value = value.source if isinstance(value, QgsProcessingFeatureSourceDefinition) else value
        return self.algorithm.parameterAsVectorLayer({name: value}, name, self.context)

    def _read(self, source: Any, feedback: Feedback | None) -> Features:
        if is_table(source):
            return self._read_table(source, feedback)
        own_crs, extent = check_crs(source), source.sourceExtent()
        self._first_crs = self._first_crs or own_crs
        if source.featureCount() != 0 and not extent.isNull():
            self.work_in(metric_crs(own_crs, extent, source.sourceName()))  # also checks that the coordinates fit
        elif self.crs is None:
            self.crs = own_crs  # until a layer with something in it comes
        return read_features(source, self.crs, self.context.transformContext(), feedback or self.feedback.unmeasured())

    def _read_table(self, source: Any, feedback: Feedback | None) -> Features:
        """Coordinates are degrees if they can be; else they are in the CRS of the first layer, or of the map."""
        table = read_features(source, wgs84(), self.context.transformContext(), feedback or self.feedback.unmeasured())
        spots, in_degrees = located(table)
        if self.crs is None:
            raise InputError(f"Layer '{table.name}' is a table of points, but lines or polygons are needed here.")
        own_crs = (
            wgs84()
            if in_degrees
            else self._first_crs
            if self._first_crs and not self._first_crs.isGeographic()
            else self.crs
        )
        if len(spots):
            metric_crs(own_crs, QgsRectangle(*shapely.total_bounds(spots.shapes)), table.name)
        self.feedback.note(
            f"The coordinates in '{table.name}' are read as {own_crs.authid() or own_crs.description()}."
        )
        return replace(spots, shapes=reprojected(spots.shapes, own_crs, self.crs))

    def protect(self, layer: Any) -> None:
        path, table = _file_and_table(layer)
        for destination in self._drafts():
            if path and destination.replaces(Path(path), table):
                raise InputError(
                    f"'{destination.label}' would overwrite the input layer '{layer.name()}'. "
                    "Save it under another name."
                )

    def _report(self, share: float) -> None:
        if (percent := int(100 * share)) > self._percent:
            self._percent = percent
            self._feedback.setProgress(percent)


def _file_and_table(layer: Any) -> tuple[str, str | None]:
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()) if layer else {}
    return parts.get("path") or "", parts.get("layerName") or None
