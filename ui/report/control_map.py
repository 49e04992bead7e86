"""A map of the stops, gates, one-way streets and trains, with their names, as SVG."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import shapely

from ...crowd_core import Features, Result
from ...crowd_core.arrays import Array
from ...crowd_core.shapes import POLYGON, coordinates
from ..layers.arrows import arrows
from ..layers.colours import EXIT, GATE, ONE_WAY, STOP, TRAIN
from .jam_map import GROUND, WIDTH, Sheet, credit_line, scale_bar
from .page import Element, drawing, figure, legend_key, tag

ARROW_PX = 9
LETTER_PX, LINE_PX = 6.5, 13


def control_map(result: Result, stops: Features, gates: Features, trains: Features, credit: str) -> Element:
    walkable, site = result.walkable, result.study.site
    exits, one_ways = walkable.to_world(result.exits.lines), site.one_ways.features.shapes
    stop_shapes, gate_lines = walkable.to_world(site.stops.shapes), walkable.to_world(site.gates.lines)
    starts = result.crowd.people.shapes[result.crowd.is_placed]
    sheet = Sheet(coordinates(np.concatenate([exits, starts, stop_shapes, gate_lines, one_ways])))
    is_area = shapely.get_dimensions(stop_shapes) == POLYGON
    lines = [(exits, EXIT, 4), (trains.shapes, TRAIN, 8), (stop_shapes[~is_area], STOP, 4), (gate_lines, GATE, 4)]
    named = [(trains, trains.shapes, TRAIN), (gates, gate_lines, GATE), (stops, stop_shapes, STOP)]
    picture = drawing(
        WIDTH,
        sheet.height,
        "Map of the stops, gates, one-way streets and trains",
        tag("path", d=sheet.path(walkable.world_scene.shapes), fill=GROUND),
        tag("path", d=sheet.path(stop_shapes[is_area]), fill=STOP, fill_opacity="0.2", stroke=STOP, stroke_width=1.5),
        tag("path", d=sheet.path(arrows(one_ways, ARROW_PX / sheet.scale)), fill=ONE_WAY),
        *(
            tag("path", d=sheet.path(shapes), stroke=colour, stroke_width=width, fill="none", stroke_linecap="round")
            for shapes, colour, width in lines
        ),
        *names_beside(sheet, named),
        *scale_bar(sheet),
        credit_line(sheet, credit),
    )
    kinds = [("Stop", STOP), ("Gate", GATE), ("One-way", ONE_WAY), ("Train", TRAIN), ("Exit", EXIT)]
    shown = (stop_shapes, gate_lines, one_ways, trains.shapes, exits)
    keys = [legend_key(*kind, 4) for kind, shapes in zip(kinds, shown) if len(shapes)]
    return figure(picture, keys, "All levels are shown together. North is up.")


def names_beside(sheet: Sheet, named: list[tuple[Features, Array, str]]) -> Iterator[Element]:
    """Each stands at the nearest free place above or below the middle of its shape, or is left out."""
    taken: Array = np.empty((0, 3))  # x, y and half the width
    for layer, shapes, colour in named:
        for name, (x, middle_y) in zip(layer.texts("name"), sheet.place(coordinates(shapely.centroid(shapes))).T):
            half_px = LETTER_PX * len(name) / 2
            x = np.clip(x, half_px, WIDTH - half_px)
            in_column = taken[np.abs(taken[:, 0] - x) < taken[:, 2] + half_px]
            places_y = middle_y + LINE_PX * np.array([-0.8, 1.4, 0.3, -1.9, 2.5])
            is_free = (np.abs(places_y[:, None] - in_column[:, 1]) >= LINE_PX).all(axis=1)
            if is_free.any():
                y = places_y[is_free.argmax()]
                taken = np.vstack([taken, (x, y, half_px)])
                yield tag("text", name, x=x, y=y, text_anchor="middle", font_size=11, fill=colour, class_="halo")
