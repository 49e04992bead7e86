"""The layers that manage a crowd: stops, gates and one-way streets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from qgis.core import QgsProcessing

from ...crowd_core import Events, Result, gate_loads, stop_loads
from ..layers import control_looks
from ..translation import tr
from . import parameters as p
from .job import Job

ANY_SHAPES = QgsProcessing.SourceType.TypeVectorAnyGeometry


def control_definitions() -> Iterator[Any]:
    help_text = tr(
        "Places that people go to on their way, as their field 'via' lists them. They stay 'wait_s', and at least "
        "until 'until_s'. A stop with only a name is a waypoint."
    )
    yield p.stops(help_text, advanced=True)
    help_text = tr("Lines across a way. Each passes at most 'max_flow' a second, and only from 'open_s' to 'close_s'.")
    yield p.gates(help_text, advanced=True)
    help_text = tr("Lines along a way. From 'from_s' to 'to_s' its whole width is walked only in the direction drawn.")
    yield p.one_ways(help_text, advanced=True)


def control_outputs() -> Iterator[Any]:
    help_text = tr("Each with the people whom it served, its longest queue and the waits. It can be an input again.")
    yield p.output("USED_STOPS", tr("Stops"), ANY_SHAPES, help_text, by_default=False)
    yield p.output("USED_GATES", tr("Gates"), ANY_SHAPES, help_text, by_default=False)
    help_text = tr("The one-way streets, drawn as arrows.")
    yield p.output("USED_ONE_WAYS", tr("One-way streets"), p.LINES, help_text, by_default=False)


def with_controls(job: Job, events: Events) -> Events:
    stops, gates, one_ways = map(job.inputs.optional_layer, ("STOPS", "GATES", "ONE_WAYS"))
    return replace(events, stops=stops, gates=gates, one_ways=one_ways)


def write_controls(job: Job, result: Result) -> None:
    stops, gates = stop_loads(result), gate_loads(result)
    job.outputs.write("USED_STOPS", stops, control_looks.stops(stops))
    job.outputs.write("USED_GATES", gates, control_looks.gates(gates))
    job.outputs.write("USED_ONE_WAYS", result.study.site.one_ways.features, control_looks.ONE_WAYS)
