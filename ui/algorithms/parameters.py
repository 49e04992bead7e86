"""Parameter factories, and the parameters that several algorithms share."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
)

POINTS = QgsProcessing.SourceType.TypeVectorPoint
LINES = QgsProcessing.SourceType.TypeVectorLine
POLYGONS = QgsProcessing.SourceType.TypeVectorPolygon
TABLES = QgsProcessing.SourceType.TypeVector  # with coordinates in their columns


def explained(parameter: Any, help_text: str, advanced: bool = False) -> Any:
    parameter.setHelp(help_text)
    if advanced:
        parameter.setFlags(parameter.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
    return parameter


def layer(name: str, label: str, types: list[Any], help_text: str, optional: bool = True) -> Any:
    return explained(QgsProcessingParameterFeatureSource(name, label, types, optional=optional), help_text)


def field(name: str, label: str, of_layer: str, help_text: str) -> Any:
    return explained(
        QgsProcessingParameterField(name, label, parentLayerParameterName=of_layer, optional=True), help_text
    )


def number(
    name: str, label: str, default: float | None, help_text: str, advanced: bool = False, whole: bool = False
) -> Any:
    """The engine checks the rest of the range, because it can say what is wrong."""
    kind = QgsProcessingParameterNumber.Type.Integer if whole else QgsProcessingParameterNumber.Type.Double
    parameter = QgsProcessingParameterNumber(name, label, kind, default, optional=True, minValue=0)
    parameter.setMetadata({"widget_wrapper": {"decimals": 0 if whole else 3}})
    return explained(parameter, help_text, advanced)


def output(name: str, label: str, kind: Any, help_text: str, optional: bool = True, by_default: bool = True) -> Any:
    sink = QgsProcessingParameterFeatureSink(name, label, kind, optional=optional, createByDefault=by_default)
    return explained(sink, help_text)


def file_output(name: str, label: str, file_filter: str, help_text: str, by_default: bool = True) -> Any:
    return explained(QgsProcessingParameterFileDestination(name, label, file_filter, None, True, by_default), help_text)


def page_output(name: str, label: str, help_text: str) -> Any:
    return file_output(name, label, "HTML files (*.html)", f"One file that needs no network. {help_text}")


def scene() -> Any:
    return layer(
        "SCENE", "Scene", [POLYGONS], "Walkable polygons: from 'Build scene', or drawn by hand.", optional=False
    )


def zone() -> Any:
    help_text = "The area that people must leave. They start inside it, and every way that leads out of it is an exit."
    return layer("ZONE", "Zone to leave", [POLYGONS], help_text)


def exits() -> Any:
    help_text = "An exit is as wide as it is drawn. A point is a gate across the way: 'width' wide, else up to 10 m."
    return layer("EXITS", "Exits", [POINTS, LINES, POLYGONS, TABLES], help_text)


def topology() -> Any:
    return layer("TOPOLOGY", "Path topology", [LINES], "The edges from 'Build path topology'. If empty, it is built.")


def obstacles(label: str = "Obstacles") -> Any:
    kind = QgsProcessing.SourceType.TypeVectorAnyGeometry
    help_text = "Polygons or lines that nobody can cross. A line is 'width' wide, else 0.2 m; 'level' is 0 if absent."
    return explained(QgsProcessingParameterMultipleLayers("OBSTACLES", label, kind, optional=True), help_text)


def count() -> Any:
    help_text = "Spread evenly over the walkable area, or shared among the sources if there are any."
    return number("COUNT", "Number of people", None, help_text, whole=True)


def sources() -> Any:
    help_text = "Points or zones where people start. Each holds its head count, or its 'density' per walkable m²."
    return layer("SOURCES", "Where people are", [POINTS, POLYGONS, TABLES], help_text)


def count_field() -> Any:
    return field("COUNT_FIELD", "Field with the head count", "SOURCES", "If empty, a field named 'count' is read.")


def problems() -> Any:
    help_text = "Each repair, guess and cut-off piece, to check on the map."
    return output("PROBLEMS", "Problems", POLYGONS, help_text, by_default=False)


def seed() -> Any:
    return number("SEED", "Random seed", 1, "The same seed gives the same result.", whole=True)
