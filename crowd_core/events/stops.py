"""Stops: the places that people go to on their way, to wait there or only to pass."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ..arrays import Array
from ..city.thresholds import (
    capacities,
    gate_across,
    in_atlas,
    max_flows_per_s,
    mouth_m,
    on_scene,
    refuse_too_narrow,
    threshold_segments,
    with_names,
)
from ..city.times import LATEST_S
from ..city.walkable import Walkable
from ..city.zones import open_parts
from ..errors import InputError
from ..features import Features
from ..feedback import Feedback
from ..shapes import LINE, POINT, POLYGON, Shape, coordinates, multiline, multipolygon, usable

SEPARATOR = ">"  # between the names in `via`
COUNTER_M = 1.0  # the width of a point at which people wait
WELL_INSIDE_M = 0.6
MOST_STOPS = 10_000


@dataclass(frozen=True)
class Stops:
    """Shapes are in the atlas. Limits are infinite where there is none."""

    features: Features  # as they were drawn, one part each
    shapes: Array  # a polygon, or a line across the way
    names: Array
    wait_s: Array
    until_s: Array
    capacity: Array
    max_flow_per_s: Array
    width_m: Array
    threshold_start: Array
    threshold_end: Array
    threshold_stop: Array

    def __len__(self) -> int:
        return len(self.names)

    @property
    def is_area(self) -> Array:
        return np.asarray(shapely.get_dimensions(self.shapes) == POLYGON)

    @property
    def sustained_flow_per_s(self) -> Array:
        """What `max_flow`, and `capacity` with `wait_s`, allow in the long run."""
        turnover_per_s = np.divide(self.capacity, self.wait_s, np.full(len(self), np.inf), where=self.wait_s > 0)
        return np.minimum(self.max_flow_per_s, turnover_per_s)


def place_stops(walkable: Walkable, layer: Features | None, feedback: Feedback) -> Stops:
    drawn = usable(Features.of([]) if layer is None else layer, (POINT, LINE, POLYGON), feedback)
    if len(drawn) > MOST_STOPS:
        raise InputError(f"Layer '{drawn.name}' has {len(drawn):,} stops; the limit is {MOST_STOPS:,}.")
    names = with_names(list(drawn.texts("name")), np.full(len(drawn), ""), "Stop")
    for row in np.flatnonzero([SEPARATOR in name for name in names])[:1]:
        raise InputError(f"{drawn.label(row, 'Stop')} has '{SEPARATOR}' in its name, which parts the stops in 'via'.")
    wait_s, until_s = (np.nan_to_num(drawn.numbers(key, 0, LATEST_S)) for key in ("wait_s", "until_s"))
    capacity = capacities(drawn, "Stop")
    for row in np.flatnonzero(capacity < 1)[:1]:
        raise InputError(f"{drawn.label(row, 'Stop')} has room for nobody. Raise its 'capacity', or leave that empty.")

    shapes, lines, width_m = in_atlas(walkable, drawn, "Stop"), np.empty(len(drawn), object), np.empty(len(drawn))
    for row, shape in enumerate(shapes):
        feedback.unmeasured().progress(0)
        if shapely.get_dimensions(shape) == POLYGON:
            shapes[row] = multipolygon(shapely.intersection(shape, walkable.area))
            lines[row] = _way_in(walkable, shape, drawn.label(row, "Stop"))
            width_m[row] = max(mouth_m(lines[row]), COUNTER_M)
            continue
        if shapely.get_dimensions(shape) == POINT:
            line = gate_across(walkable, coordinates(shape), COUNTER_M if wait_s[row] or until_s[row] else np.nan)
        else:
            line = on_scene(walkable, shape)
        refuse_too_narrow(walkable, line, line.length, drawn.label(row, "Stop"))
        shapes[row], lines[row], width_m[row] = line, line, line.length
    shapely.prepare(shapes)
    max_flow_per_s = max_flows_per_s(drawn, "Stop")
    return Stops(
        drawn, shapes, names, wait_s, until_s, capacity, max_flow_per_s, width_m, *threshold_segments(walkable, lines)
    )


def _way_in(walkable: Walkable, polygon: Shape, label: str) -> Shape:
    """The lines at which routes into a polygon end. They lie within it, so that people really step in."""
    for depth_m in (WELL_INSIDE_M, WELL_INSIDE_M / 3, 0):
        if len(parts := open_parts(walkable, polygon.buffer(-depth_m, join_style="mitre").boundary)):
            return multiline(parts)
    if (ground := shapely.intersection(polygon, walkable.roomy)).is_empty:
        raise InputError(f"{label} holds no place where a body fits. Draw it over the scene, and check its 'level'.")
    return gate_across(walkable, coordinates(ground.point_on_surface()), COUNTER_M)
