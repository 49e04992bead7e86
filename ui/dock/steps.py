"""Which algorithms the panel's choices call, and with what."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingFeatureSourceDefinition, QgsProject, QgsReferencedRectangle, QgsVectorLayer

from ...crowd_core import Flow, InputError
from ...crowd_core.city.streetmap import EXTENT_MARGIN_M
from ..algorithms.evacuate_map import OUTDOORS, STARTS
from ..algorithms.generate_buildings import DETAILS
from ..algorithms.run_parameters import MODELS
from ..layers.crs import metric_crs
from ..layers.reading import check_crs
from ..translation import tr
from .background import Step
from .drawings import AREA, CLOSURES, EXITS, Drawing
from .folders import files_in
from .places import extent_of, moved

Drawn = dict[Drawing, QgsVectorLayer]
MAP_OUTPUTS = ("ROADS", "AREAS", "BUILDINGS", "OBSTACLES", "ZONE")
RUN_OUTPUTS = ("OUTPUT", "OUTCOMES", "USED_EXITS", "BOTTLENECKS", "PROBLEMS")
REPORT = "report.html"
FITTING_DETAIL = list(DETAILS.values()).index(None)


def show_map(map_file: str, folder: Path) -> list[Step]:
    return [Step("loadmap", tr("Reading the map"), {"MAP": map_file, **files_in(folder, *MAP_OUTPUTS)})]


def evacuate_map(map_file: str, drawn: Drawn, count: int, folder: Path) -> list[Step]:
    parameters = {"MAP": map_file, "COUNT": count, "DETAIL": FITTING_DETAIL, **files_in(folder, "SCENE", "BUILDINGS")}
    if AREA in drawn:
        parameters["EXTENT"] = _district(drawn)
        if EXITS in drawn:  # the extent then reaches out to them, and people start in the area alone
            parameters.update(SOURCES=drawn[AREA].source(), START=STARTS.index(OUTDOORS))
    return [Step("evacuatemap", tr("Evacuating"), {**parameters, **_run_parameters(drawn, folder)})]


def evacuate_layers(
    streets: QgsVectorLayer,
    buildings: QgsVectorLayer | None,
    drawn: Drawn,
    count: int,
    folder: Path,
    inputs: QgsProject,
) -> list[Step]:
    """The steps read copies of the layers, which are put in `inputs`."""
    if AREA not in drawn and EXITS not in drawn:
        raise InputError(tr("People need somewhere to go. Drag an area for them to leave, or click exits."))
    if (lines := _copy(streets, drawn, inputs)) is None:
        raise InputError(
            tr("Layer '{name}' has no streets here. Choose another, or drag the area again.").format(
                name=streets.name()
            )
        )
    footprints = None if buildings is None else _copy(buildings, drawn, inputs)
    roads, scene, people, solids = files_in(folder, "ROADS", "SCENE", "PEOPLE", "BUILDINGS").values()
    area = drawn[AREA].source() if AREA in drawn else None
    crowd = {"SCENE": scene, "PEOPLE": people, "ZONE": None if EXITS in drawn else area}
    houses = Step("generatebuildings", tr("Raising buildings"), {"INPUT": footprints, "OUTPUT": solids})
    return [
        Step("reconstructroads", tr("Paving streets"), {"INPUT": lines, "OUTPUT": roads}),
        Step("buildscene", tr("Building the scene"), {"ROADS": roads, "BUILDINGS": footprints, "OUTPUT": scene}),
        *([] if footprints is None else [houses]),
        Step("placepeople", tr("Placing people"), {"SCENE": scene, "COUNT": count, "ZONE": area, "OUTPUT": people}),
        Step("runevacuation", tr("Evacuating"), {**crowd, **_run_parameters(drawn, folder)}),
    ]


def by_flow_model(planned: list[Step]) -> list[Step]:
    """The run is the last of the steps."""
    *before, run = planned
    return [*before, replace(run, parameters={**run.parameters, "MODEL": list(MODELS.values()).index(Flow)})]


def film(folder: Path, is_3d: bool, credit: str, path: str) -> list[Step]:
    files = files_in(folder, "OUTPUT", "USED_EXITS", "SCENE", "BUILDINGS", "OUTCOMES")
    files.update(INPUT=files.pop("OUTPUT"), EXITS=files.pop("USED_EXITS"))
    optional = {"BUILDINGS": files.pop("BUILDINGS"), "CLOSURES": str(CLOSURES.file_in(folder))}
    present = {**files, **{name: file for name, file in optional.items() if Path(file).exists()}}
    return [Step("renderanimation", tr("Filming"), {**present, "VIEW": int(is_3d), "CREDIT": credit, "OUTPUT": path})]


def _run_parameters(drawn: Drawn, folder: Path) -> dict[str, Any]:
    given = {name: drawn[kind].source() for name, kind in (("EXITS", EXITS), ("CLOSURES", CLOSURES)) if kind in drawn}
    return {**given, **files_in(folder, *RUN_OUTPUTS), "REPORT": str(folder / REPORT)}


def _district(drawn: Drawn) -> QgsReferencedRectangle:
    crs = drawn[AREA].crs()
    return QgsReferencedRectangle(extent_of([drawn[kind] for kind in (AREA, EXITS) if kind in drawn], crs), crs)


def _copy(layer: QgsVectorLayer, drawn: Drawn, inputs: QgsProject) -> QgsProcessingFeatureSourceDefinition | None:
    """What a layer has round the district, as much as is kept of a map file. None if that is nothing."""
    check_crs(layer)
    if layer.isModified():
        raise InputError(tr("Layer '{name}' has unsaved edits. Save or discard them first.").format(name=layer.name()))
    copy = inputs.addMapLayer(layer.clone(), False)
    if AREA in drawn:
        district = _district(drawn)
        metres = metric_crs(district.crs(), district, AREA.title)
        copy.selectByRect(moved(moved(district, district.crs(), metres).buffered(EXTENT_MARGIN_M), metres, copy.crs()))
    is_empty = not (copy.selectedFeatureCount() if AREA in drawn else copy.featureCount())
    return None if is_empty else QgsProcessingFeatureSourceDefinition(copy.id(), AREA in drawn)
