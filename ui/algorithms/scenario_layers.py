"""The layers of each scenario: features picked from the algorithm's own, or other layers in their place."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...crowd_core import DelayTable, Events, Features, InputError, Walkable, place_exits
from ...crowd_core.arrays import Array
from ...crowd_core.city.strays import warn_of_stray_levels
from ...crowd_core.scenarios.picking import is_named, labels_of, picked
from ...crowd_core.scenarios.scenario import Place
from ..layers.storage import stored
from .controls import with_controls
from .events import read_events
from .job import Job
from .run_parameters import read_delay_table

T = TypeVar("T")
# Each column is named after its parameter, and its cells may name another layer. Besides that:
WHOLE = ("scene", "zone", "people", "topology")  # an empty cell keeps the given layer
EVENT_LAYERS = ("closures", "hazard_areas", "stops", "gates", "one_ways")  # also fields of the events
PICKED = (*EVENT_LAYERS, "obstacles")  # a cell may name features, and an empty one means none
RASTERS = ("hazard", "dem")  # a cell may say yes or no, and an empty one means no
LAYER_COLUMNS = (*WHOLE, "exits", "closed_exits", *PICKED, *RASTERS, "delay_table")
NO, YES = ("no", "false", "0", "off"), ("yes", "true", "1", "on")


@dataclass(frozen=True)
class Layers:
    """Of one scenario."""

    place: Place
    closed_exits: tuple[str, ...]
    people: Features | None
    events: Events
    delay_table: DelayTable | None


class ScenarioLayers:
    """What several scenarios share is read once."""

    def __init__(self, job: Job, table: Features) -> None:
        self._job, self._table = job, table
        self._read: dict[tuple[Any, ...], Any] = {}
        self._swaps: list[dict[str, str | None]] = [{} for _ in range(len(table))]
        self._picks: dict[str, list[Array]] = {}
        walkable = self._ground({})[2]
        for column in WHOLE:
            self._note_swaps(column, lambda cell: False)
        has_exits = job.is_given("EXITS") or job.is_given("ZONE")
        exit_names = self._exits({}, walkable)[2] if has_exits and table.has("exits") else np.empty(0, object)
        self._note_swaps("exits", lambda cell: is_named(cell, exit_names), or_names=True)
        for column in PICKED:
            self._note_picks(column)
        for column in (*RASTERS, "delay_table"):
            self._note_switches(column)

    def parameters(self, row: int) -> dict[str, str | None]:
        """Those that the row replaces; None where it does without."""
        return {column.upper(): source for column, source in self._swaps[row].items()}

    def of(self, row: int) -> Layers:
        swaps = self._swaps[row]
        _, scene, walkable = self._ground(swaps)
        drawn, zone, names = self._exits(swaps, walkable)
        is_open = np.ones(len(names), bool)
        if "exits" not in swaps and self._table.texts("exits")[row]:
            is_open = picked(self._table, row, "exits", names[None])
        is_open &= ~picked(self._table, row, "closed_exits", names[None])

        obstacles = self._pick(row, "obstacles", self._once(swaps, ["obstacles"], lambda job: _obstacles(job, scene)))
        edges = None if "scene" in swaps and "topology" not in swaps else self._layer(swaps, "topology")
        if edges is not None and obstacles is not None:
            raise InputError("A path topology that was built before knows nothing of the obstacles. Leave it out.")
        parts = scene, drawn, zone, obstacles, edges
        place = self._read.setdefault(("place", *map(id, parts)), Place(*parts, walkable.cache))

        events = self._once(
            swaps, [*EVENT_LAYERS, *RASTERS], lambda job: with_controls(job, read_events(job, walkable))
        )
        chosen: dict[str, Any] = {it: self._pick(row, it, getattr(events, it)) for it in EVENT_LAYERS}
        events = replace(events, **chosen)
        delay_table = self._once(swaps, ["delay_table"], read_delay_table)
        return Layers(place, tuple(names[~is_open]), self._layer(swaps, "people"), events, delay_table)

    def _note_swaps(self, column: str, is_no_layer: Callable[[str], bool], or_names: bool = False) -> None:
        for row, cell in enumerate(self._table.texts(column)):
            if not cell or is_no_layer(cell):
                continue
            if source := self._source(row, column, cell):
                self._swaps[row][column] = source
            elif not or_names:
                raise InputError(
                    f"{self._table.label(row, 'Row')} has '{cell}' under '{column}', but the project has no such "
                    f"layer, and there is no such file in '{self._folder()}'. Enter a layer's name or a file's path."
                    + (" A number of people goes under 'count'." if column == "people" else "")
                )

    def _note_picks(self, column: str) -> None:
        if not self._table.has(column):
            return
        labels = np.hstack([labels_of(layer) for layer in [Features.of([]), *self._job.inputs.layers(column.upper())]])
        self._note_swaps(column, lambda cell: is_named(cell, labels), or_names=True)
        self._picks[column] = masks = [
            np.zeros(labels.shape[1], bool) if column in swaps else picked(self._table, row, column, labels)
            for row, swaps in enumerate(self._swaps)
        ]
        if unused := int((~np.any(masks, axis=0)).sum()):
            self._job.feedback.warn(
                f"{unused:,} of the {labels.shape[1]:,} features of {column.upper()} are in no scenario."
            )

    def _note_switches(self, column: str) -> None:
        self._note_swaps(column, lambda cell: cell.lower() in (*NO, *YES))
        for swaps, cell in zip(self._swaps, self._table.tags(column)):
            if cell in YES and not self._job.is_given(column.upper()):
                raise InputError(
                    f"Layer '{self._table.name}' asks for a '{column}', but {column.upper()} is empty. "
                    "Give that layer, or enter a file's path in the cell."
                )
            if cell in NO or (not cell and column in RASTERS and self._table.has(column)):
                swaps[column] = None

    def _source(self, row: int, column: str, cell: str) -> str | None:
        """A layer of the project by its id, or a file. A table is passed round, so it may name no server."""
        project = self._job.context.project()
        layers = [it for it in project.mapLayers().values() if it.name().lower() == cell.lower()] if project else []
        if len(layers) > 1:
            raise InputError(
                f"{self._table.label(row, 'Row')} has '{cell}' under '{column}', but the project has {len(layers)} "
                "layers of that name. Rename one."
            )
        if layers:
            return str(layers[0].id())
        name, bar, options = cell.partition("|")
        path = self._folder() / name.strip().replace("\\", "/")
        is_file = os.path.isfile(path)  # noqa: PTH113 # a list of names may be too long for a path, and Path would raise
        return f"{path}{bar}{options}" if is_file else None

    def _folder(self) -> Path:
        place = stored(self._job.inputs.map_layers("SCENARIOS")[0])
        return place.file.absolute().parent if place else Path.cwd()

    def _ground(self, swaps: dict[str, str | None]) -> tuple[Job, Features, Walkable]:
        """A job that works in the scene's CRS, and the scene."""
        if (key := ("ground", swaps.get("scene"))) not in self._read:
            job = self._job.with_layers({"SCENE": swaps["scene"]}) if "scene" in swaps else self._job
            scene = job.inputs.layer("SCENE")
            self._read[key] = job, scene, Walkable(scene, job.feedback.unmeasured(), job.cache)
        return self._read[key]

    def _once(self, swaps: dict[str, str | None], columns: list[str], read: Callable[[Job], T]) -> T:
        own = {column.upper(): swaps[column] for column in columns if column in swaps}
        if (key := (*columns, swaps.get("scene"), *own.items())) not in self._read:
            self._read[key] = read(self._ground(swaps)[0].with_layers(own))
        return self._read[key]

    def _layer(self, swaps: dict[str, str | None], column: str) -> Features | None:
        return self._once(swaps, [column], lambda job: job.inputs.optional_layer(column.upper()))

    def _exits(
        self, swaps: dict[str, str | None], walkable: Walkable
    ) -> tuple[Features | None, Features | None, Array]:
        """The drawn exits, the zone, and the names of all exits."""
        drawn, zone = self._layer(swaps, "exits"), self._layer(swaps, "zone")
        names = self._once(
            swaps, ["exits", "zone"], lambda job: place_exits(walkable, drawn, zone, job.feedback, closed=None).names
        )
        return drawn, zone, names

    def _pick(self, row: int, column: str, layer: Features | None) -> Features | None:
        """With no such column, all have all. Rows that choose alike get the same object."""
        if layer is None or column not in self._picks or column in self._swaps[row]:
            return layer
        mask = self._picks[column][row]
        chosen = layer.take(np.flatnonzero(mask)) if mask.any() else None
        return self._read.setdefault(("pick", id(layer), mask.tobytes()), chosen)


def _obstacles(job: Job, scene: Features) -> Features | None:
    layers = job.inputs.layers("OBSTACLES")
    for layer in layers:
        warn_of_stray_levels(layer, scene, job.feedback)
    whole = layers[0] if len(layers) == 1 else Features.joined([Features.of([]), *layers], "obstacles")
    return whole if len(whole) else None
