"""What manages the crowd in a film: stops, gates, one-way streets and trains. Their marks change with the time."""

from __future__ import annotations

import numpy as np
import shapely

from ...crowd_core import Features, Feedback
from ...crowd_core.arrays import Array
from ...crowd_core.city import tags
from ...crowd_core.city.times import LATEST_S, time_spans_s
from ...crowd_core.shapes import LINE, POINT, POLYGON, usable
from ..layers import colours
from ..layers.arrows import arrows
from . import palette
from .town import Town

HALF_LINE_M = 0.3
POINT_RADIUS_M = 1.5
MOST_COUNTDOWNS = 3
KEYS = {
    colours.STOP: "Stop",
    colours.GATE: "Gate",
    colours.ONE_WAY: "One-way",
    colours.TRAIN: "Train",
    palette.CLOSED: "Closed",
}


class Controls:
    """Each mark has a `colour`, a `level` and a `name`, and shows from `from_s` until `to_s`."""

    def __init__(
        self, town: Town, stops: Features | None, gates: Features | None, one_ways: Features | None, feedback: Feedback
    ) -> None:
        stops, gates, one_ways = (
            town.local(usable(layer or Features.of([]), kinds, feedback))
            for layer, kinds in ((stops, (POINT, LINE, POLYGON)), (gates, (POINT, LINE)), (one_ways, (LINE,)))
        )
        self._trains = town.exits.take(np.flatnonzero(town.exits.numbers("every_s", 0, LATEST_S) > 0))
        until_s = np.nan_to_num(stops.numbers("until_s", 0, LATEST_S))
        open_s, close_s = time_spans_s(gates, "open_s", "close_s", "Gate")
        rings, bars = _outlines(stops.shapes), _outlines(gates.shapes)
        kinds = [
            (one_ways, one_ways.shapes, colours.ONE_WAY, *time_spans_s(one_ways, "from_s", "to_s", "One-way")),
            (stops, rings, colours.STOP, until_s, np.inf),
            (stops, rings, palette.CLOSED, 0.0, until_s),
            (gates, bars, colours.GATE, open_s, close_s),
            (gates, bars, palette.CLOSED, 0.0, open_s),
            (gates, bars, palette.CLOSED, close_s, np.inf),
            (self._trains, self._trains.shapes, colours.TRAIN, 0.0, np.inf),
        ]
        parts = [
            Features.of(
                shapes, name=own.texts("name"), level=tags.levels_or_ground(own), colour=colour, from_s=start, to_s=end
            )
            for own, shapes, colour, start, end in kinds
        ]
        marks = Features.joined(parts, "marks")
        self._marks = marks.take(np.flatnonzero(marks.column("from_s") < marks.column("to_s")))

    def marks(self, arrow_m: float) -> Features:
        """As polygons, with arrows of this size."""
        shapes, is_way = self._marks.shapes.copy(), self._marks.column("colour") == colours.ONE_WAY
        shapes[is_way] = arrows(shapes[is_way], arrow_m)
        return self._marks.take(np.arange(len(shapes)), shapes)

    def shown_at(self, t_s: float) -> Array:
        """Rows of the marks."""
        return np.flatnonzero((self._marks.column("from_s") <= t_s) & (t_s < self._marks.column("to_s")))

    @property
    def keys(self) -> list[tuple[str, str]]:
        return [(colour, label) for colour, label in KEYS.items() if colour in self._marks.column("colour")]

    def countdowns(self, t_s: float) -> list[str]:
        trains = self._trains
        every_s = trains.loose_numbers("every_s")
        open_s, close_s = time_spans_s(trains, "open_s", "close_s", "Exit")
        next_s = np.maximum(t_s // every_s + 1, np.ceil(open_s / every_s)) * every_s
        lines = [
            f"{name or 'Exit'}: " + ("no more trains" if is_over else f"next in {left_s // 60}:{left_s % 60:02}")
            for name, left_s, is_over in zip(trains.texts("name"), np.ceil(next_s - t_s).astype(int), next_s > close_s)
        ]
        return list(dict.fromkeys(lines))[:MOST_COUNTDOWNS]


def _outlines(shapes: Array) -> Array:
    """Thin polygons, so that the ground and the people inside stay in sight."""
    is_point = shapely.get_dimensions(shapes) == POINT
    shapes = np.where(is_point, shapely.buffer(shapes, POINT_RADIUS_M), shapes)
    lines = np.where(shapely.get_dimensions(shapes) == POLYGON, shapely.boundary(shapes), shapes)
    return np.asarray(shapely.buffer(lines, HALF_LINE_M, quad_segs=2))
