"""Parameter factories, and the parameters that several algorithms share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
)

from ..translation import tr

POINTS = QgsProcessing.SourceType.TypeVectorPoint
LINES = QgsProcessing.SourceType.TypeVectorLine
POLYGONS = QgsProcessing.SourceType.TypeVectorPolygon
TABLES = QgsProcessing.SourceType.TypeVector  # with coordinates in their columns


def is_given(value: Any) -> bool:
    """The batch dialog wraps even the empty cell of an output."""
    if isinstance(value, QgsProcessingOutputLayerDefinition):
        return bool(value.sink.staticValue() or value.sink.expressionString())
    return value not in (None, "", [])


def explained(parameter: Any, help_text: str, advanced: bool = False) -> Any:
    parameter.setHelp(help_text)
    if advanced:
        parameter.setFlags(parameter.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
    return parameter


def layer(
    name: str, label: str, types: list[Any], help_text: str, optional: bool = True, advanced: bool = False
) -> Any:
    return explained(QgsProcessingParameterFeatureSource(name, label, types, optional=optional), help_text, advanced)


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


def choice(
    name: str, label: str, options: Iterable[str], help_text: str, advanced: bool = False, default: int | None = 0
) -> Any:
    return explained(QgsProcessingParameterEnum(name, label, list(options), False, default, True), help_text, advanced)


def output(name: str, label: str, kind: Any, help_text: str, optional: bool = True, by_default: bool = True) -> Any:
    sink = QgsProcessingParameterFeatureSink(name, label, kind, optional=optional, createByDefault=by_default)
    return explained(sink, help_text)


def file_output(name: str, label: str, file_filter: str, help_text: str, by_default: bool = True) -> Any:
    return explained(QgsProcessingParameterFileDestination(name, label, file_filter, None, True, by_default), help_text)


def page_output(name: str, label: str, help_text: str) -> Any:
    alone = tr("It is one file, and needs no network.")
    return file_output(name, label, "HTML files (*.html)", f"{help_text} {alone}")


def scene() -> Any:
    return layer(
        "SCENE",
        tr("Scene (walkable ground)"),
        [POLYGONS],
        tr("The ground that people can walk on: from 'Build scene' or 'Evacuate a map', or any polygons."),
        optional=False,
    )


def zone() -> Any:
    help_text = tr(
        "The area that people must leave. They start inside it, and every way that leads out of it is an exit."
    )
    return layer("ZONE", tr("Zone to leave"), [POLYGONS], help_text)


def exits() -> Any:
    help_text = tr(
        "Where people are safe. An exit is as wide as it is drawn. "
        "A point is a gate across the way: 'width' wide, else up to 10 m."
    )
    return layer("EXITS", tr("Exits"), [POINTS, LINES, POLYGONS, TABLES], help_text)


def stops(help_text: str, advanced: bool = False) -> Any:
    return layer("STOPS", tr("Stops"), [POINTS, LINES, POLYGONS, TABLES], help_text, advanced=advanced)


def gates(help_text: str, advanced: bool = False) -> Any:
    return layer("GATES", tr("Gates"), [LINES, POINTS, TABLES], help_text, advanced=advanced)


def one_ways(help_text: str, advanced: bool = False) -> Any:
    return layer("ONE_WAYS", tr("One-way streets"), [LINES, TABLES], help_text, advanced=advanced)


def topology() -> Any:
    help_text = tr("The edges from 'Build path topology'. If empty, it is built.")
    return layer("TOPOLOGY", tr("Path topology"), [LINES], help_text, advanced=True)


def obstacles(label: str | None = None) -> Any:
    kind = QgsProcessing.SourceType.TypeVectorAnyGeometry
    help_text = tr(
        "Polygons or lines that nobody can cross. A line is 'width' wide, else 0.2 m; 'level' is 0 if absent."
    )
    return explained(
        QgsProcessingParameterMultipleLayers("OBSTACLES", label or tr("Obstacles"), kind, optional=True), help_text
    )


def count(help_text: str | None = None) -> Any:
    usual = tr("Spread evenly over the walkable area, or shared among the places of 'Where people are', if given.")
    return number("COUNT", tr("Number of people"), None, help_text or usual, whole=True)


def sources() -> Any:
    help_text = tr("Points or zones where people start. Each holds its head count, or its 'density' per walkable m².")
    return layer("SOURCES", tr("Where people are (a layer with head counts)"), [POINTS, POLYGONS, TABLES], help_text)


def count_field() -> Any:
    return field(
        "COUNT_FIELD", tr("Field with the head count"), "SOURCES", tr("If empty, a field named 'count' is read.")
    )


def problems() -> Any:
    help_text = tr("Each repair, guess and cut-off piece, to check on the map.")
    return output("PROBLEMS", tr("Problems"), POLYGONS, help_text)


def seed(advanced: bool = False) -> Any:
    help_text = tr("The same seed gives the same result. Try others to see how much is chance.")
    return number("SEED", tr("Random seed"), 1, help_text, advanced, whole=True)


def counts_by_status(statuses: Iterable[str]) -> Iterator[Any]:
    """A status is a value in the outcomes, and so is not translated."""
    for status in statuses:
        yield QgsProcessingOutputNumber(status.upper(), tr("People: {status}").format(status=status))


def headline() -> Any:
    return QgsProcessingOutputString("HEADLINE", tr("The result in words"))
