"""A job's outputs. They appear together or not at all, and never in the place of a layer that is in use."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from qgis.core import QgsCoordinateReferenceSystem, QgsProcessingContext

from ...crowd_core import Features, Feedback, InputError
from ...crowd_core.city.streets import annexes_of
from ...crowd_core.run.frames import Recorder
from ..layers import styles
from ..layers.annex import add_annex
from ..layers.destination import Destination, FileDestination, RasterDestination
from ..layers.layer_destination import LayerDestination, move_all_in
from ..layers.spreadsheets import defused
from ..layers.stacking import Stacker
from ..layers.storage import STYLE
from ..layers.timeline import Timeline
from ..layers.writing import FrameWriter, write_features
from .watch import Watch

RASTER_HEIGHT = 2  # over the scene, and under lines and people


class Outputs:
    def __init__(
        self,
        watch: Watch,
        context: QgsProcessingContext,
        crs: Callable[[], QgsCoordinateReferenceSystem],
        feedback: Feedback,
    ) -> None:
        self._watch, self._context, self._crs, self._feedback = watch, context, crs, feedback
        self._layers: dict[str, LayerDestination] = {}
        self._files: dict[str, FileDestination] = {}
        self._heights: dict[str, int] = {}  # of those that are written

    def open(self, definition: Any, value: Any) -> None:
        """Before any work, so that an output which cannot be saved is refused at once."""
        others, name = list(self._all().values()), definition.name()
        if definition.type() == "sink":
            self._layers[name] = LayerDestination(definition, value, self._context)
        else:
            kind = RasterDestination if definition.type() == "rasterDestination" else FileDestination
            self._files[name] = kind(definition, value, self._context)
        new = self._all()[name]
        for other in others:
            if (other.file and new.replaces(other.file, other.table)) or (
                new.file and other.replaces(new.file, new.table)
            ):
                raise InputError(
                    f"'{new.label}' and '{other.label}' would both be saved as '{new.file}'. "
                    "Give each its own file or table."
                )
        self._spare_inputs(new)
        if user := self._user_of(new):
            raise InputError(
                f"'{new.label}' would replace '{new.file or value}', which is open {user}. "
                "Remove or close it there, or save under another name."
            )

    def spare_inputs(self, *files: Path) -> None:
        """Check again, after more inputs have become known."""
        self._watch.files += files
        for destination in self._all().values():
            self._spare_inputs(destination)

    def close(self) -> None:
        for destination in self._all().values():
            destination.discard_draft()

    def wants(self, name: str) -> bool:
        return name in self._all()

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """Where to write an output that is no vector layer. Its folder may hold scratch files too."""
        with self._files[name].saving():
            yield self._files[name].draft
        self._heights[name] = RASTER_HEIGHT

    def write(
        self,
        name: str,
        features: Features,
        look: styles.Look,
        feedback: Feedback | None = None,
    ) -> None:
        """A layer's annexes are kept in a GeoPackage."""
        if not (layer := self._layers.get(name)):
            return
        feedback = feedback or self._feedback.unmeasured()
        annexes = annexes_of(features)
        features = defused(features) if layer.is_spreadsheet else features
        with layer.saving():
            place = layer.draft, layer.draft_table, self._crs()
            write_features(*place, look.geometry_type, features, feedback.stage(0, 0.6))
            if layer.annex_place:
                for annex_name, shapes in annexes.items():
                    add_annex(*layer.annex_place, self._crs(), annex_name, shapes, feedback.unmeasured())
            layer.prepare(look.qml(), False, feedback.unmeasured())
        self._heights[name] = look.height

    @contextmanager
    def recording(self, name: str, has_bodies: bool) -> Iterator[Recorder | None]:
        """A recorder for the frames, if they are wanted. `finish_frames` must follow."""
        if not (layer := self._layers.get(name)):
            yield None
            return
        if not layer.is_geopackage:
            self._feedback.warn(
                f"'{layer.label}' will not play well: only a GeoPackage keeps indexed times "
                "to the millisecond. Save it as .gpkg to play it."
            )
        with layer.saving():
            writer = FrameWriter(layer.draft, layer.draft_table, self._crs(), has_bodies)
        with closing(writer):
            yield layer.saving()(writer.record)
            with layer.saving():
                writer.finish()

    def finish_frames(self, name: str, timeline: Timeline) -> None:
        if layer := self._layers.get(name):
            with layer.saving():
                layer.prepare(styles.FRAMES.qml(timeline), True, self._feedback.unmeasured())
            self._heights[name] = styles.FRAMES.height

    def publish(self) -> dict[str, str]:
        """Put all that was written in its place, and return what Processing knows each by."""
        written = {name: self._all()[name] for name in self._heights}
        for destination in written.values():
            if destination.file and (user := self._user_of(destination)):
                asked_for = destination.file
                destination.step_aside()
                self._feedback.warn(
                    f"'{asked_for}' is now open {user}, so '{destination.label}' is saved as '{destination.file}'."
                )
        move_all_in(list(written.values()), self._feedback)
        keys = {name: destination.hand_over() for name, destination in written.items()}
        for name, key in keys.items():
            if self._context.willLoadLayerOnCompletion(key):
                self._context.layerToLoadOnCompletionDetails(key).setPostProcessor(Stacker(key, self._heights[name]))
        return keys

    def _spare_inputs(self, new: Destination) -> None:
        for layer in self._watch.stored_inputs:
            if new.replaces(layer.file, layer.table):
                raise InputError(
                    f"'{new.label}' would overwrite the input layer '{layer.name}'. Save it under another name."
                )
            if new.restyles(layer.file):
                raise InputError(
                    f"'{new.label}' would overwrite the style of the input layer '{layer.name}', as both keep theirs "
                    f"in '{layer.file.stem}{STYLE}'. Save it under another name, or as .gpkg."
                )
        for file in self._watch.files:
            if new.replaces(file, None):
                raise InputError(f"'{new.label}' would overwrite the input '{file}'. Save it under another name.")

    def _all(self) -> dict[str, Destination]:
        return {**self._layers, **self._files}

    def _user_of(self, destination: Destination) -> str | None:
        """Whoever has the earlier file open would go on seeing it, even in a layer loaded afresh."""
        for layer in self._watch.open_layers:
            if destination.replaces(layer.file, layer.table):
                return f"in QGIS as the layer '{layer.name}'"
        return "in another project or program" if destination.is_open_elsewhere() else None
