"""A map of when the hazard comes, and of where it caught people, as SVG."""

from __future__ import annotations

import numpy as np

from ...crowd_core import Result
from ...crowd_core.arrays import Array
from ...crowd_core.city.walkable import FARTHEST_SNAP_M
from ...crowd_core.events.hazard import Hazard
from ...crowd_core.measures.caught import Caught
from ...crowd_core.shapes import coordinates
from ..layers.arrivals import arrival_classes
from ..layers.colours import DENSE, EXIT
from .jam_map import MARGIN, WIDTH, Sheet, badges, coloured_cells, credit_line, scale_bar
from .page import Element, drawing, figure, legend_key, tag

STREET, START = "#525c69", "#fdb863"
CELL_PX, CAUGHT_SQUARE_PX, START_SQUARE_PX = 1.5, 7, 3
LEAST_RADIUS_PX, RADIUS_OF_ONE_PX, MOST_RADIUS_PX = 2.0, 4.0, 11.0
MOST_RED_PX2 = 12_000  # of all the circles, so that a great many do not hide the map


class HazardMap:
    def __init__(self, result: Result, hazard: Hazard, caught: Caught) -> None:
        self._result, self._hazard, self._caught = result, hazard, caught
        self._exits = result.walkable.to_world(result.exits.lines)
        starts = result.crowd.people.shapes[result.crowd.is_placed]
        self._shown_xy = np.hstack([coordinates(self._exits), coordinates(starts), _known(caught.xy)])
        self.sheet = Sheet(self._shown_xy)

    def figure(self, numbered_xy: Array, credit: str) -> Element:
        sheet, caught = self.sheet, self._caught
        cells, keys = self._arrivals()
        start_xy = self._merged(caught.start_xy[:, caught.has_set_off], START_SQUARE_PX)[0]
        starts = "".join(f"M{x:.1f} {y:.1f}h.1" for x, y in start_xy.T)
        stroke = {"fill": "none", "stroke_linecap": "round"}
        ground = sheet.path(self._result.walkable.world_scene.shapes)
        picture = drawing(
            WIDTH,
            sheet.height,
            "Map of the hazard and the caught",
            *cells,
            tag("path", d=ground, fill=STREET, fill_opacity="0.2", stroke=STREET, stroke_width=0.4),
            tag("path", d=starts, stroke=START, stroke_width=3, **stroke),
            *self._circles(),
            tag("path", d=sheet.path(self._exits), stroke="white", stroke_width=10, **stroke),
            tag("path", d=sheet.path(self._exits), stroke=EXIT, stroke_width=7, **stroke),
            *badges(sheet.place(numbered_xy)),
            *scale_bar(sheet),
            credit_line(sheet, credit),
        )
        keys += [legend_key("Walkable ground", STREET, 2), legend_key("Exit", EXIT, 4)]
        caption = (
            "When the hazard comes to each place, on any level. What is white in the frame is spared, or lies beyond "
            "the hazard's data. North is up."
        )
        if len(caught):
            keys += [_dot_key("Start of someone caught", START), _dot_key("Caught here", DENSE)]
            caption += " The larger a red circle, the more were caught there."
        return figure(picture, keys, caption)

    def _arrivals(self) -> tuple[list[Element], list[Element]]:
        """The cells in a frame, and their keys. A raster is not read further from the scene than that frame."""
        sheet, cell_m = self.sheet, CELL_PX / self.sheet.scale
        margin_m = min((MARGIN - 5) / sheet.scale, FARTHEST_SNAP_M)
        low = self._shown_xy.min(axis=1, keepdims=True) - margin_m
        columns, rows = ((np.ptp(self._shown_xy, axis=1) + 2 * margin_m) // cell_m).astype(int)
        row, column = np.indices((rows, columns)).reshape(2, -1)
        xy, arrival_s = low + cell_m * (np.array([column, row]) + 0.5), np.full(len(row), np.inf)
        for level in self._result.walkable.levels:
            arrival_s = np.minimum(arrival_s, self._hazard.world_arrival_s(xy, np.full(len(row), level)))
        reached = np.flatnonzero(np.isfinite(arrival_s))
        classes = arrival_classes(arrival_s[reached]) if len(reached) else []
        kind = np.searchsorted([end_s for end_s, _, _ in classes], arrival_s[reached])
        colours = [colour for _, _, colour in classes]
        left, bottom = sheet.place(low)[:, 0]
        outline = f"M{left:.1f} {bottom:.1f}h{columns * CELL_PX}v{-rows * CELL_PX}H{left:.1f}z"
        cells = coloured_cells(sheet, low, cell_m, column[reached], row[reached], kind, colours)
        keys = [legend_key(label, colour) for _, label, colour in classes]
        return [*cells, tag("path", d=outline, fill="none", stroke="#c9ced6")], keys

    def _circles(self) -> list[Element]:
        xy, count = self._merged(_known(self._caught.xy), CAUGHT_SQUARE_PX)
        each_px2 = min(MOST_RADIUS_PX**2 / count.max(initial=1), MOST_RED_PX2 / np.pi / max(count.sum(), 1))
        radius = np.sqrt(count * min(RADIUS_OF_ONE_PX**2, each_px2))
        return [
            tag("circle", cx=x, cy=y, r=max(r, LEAST_RADIUS_PX), fill=DENSE, stroke="white", stroke_width=0.6)
            for x, y, r in np.vstack([xy, radius]).T[np.argsort(-count, kind="stable")].tolist()
        ]

    def _merged(self, world_xy: Array, square_px: float) -> tuple[Array, Array]:
        """The middle of the points in each square of the picture, and their number."""
        xy = self.sheet.place(world_xy)
        _, square, count = np.unique([1, 1j] @ (xy // square_px), return_inverse=True, return_counts=True)
        return np.array([np.bincount(square, axis) for axis in xy]) / count, count


def _known(xy: Array) -> Array:
    return xy[:, np.isfinite(xy[0])]


def _dot_key(label: str, colour: str) -> Element:
    return tag(
        "span", tag("svg", tag("circle", cx=18, cy=5.5, r=4, fill=colour), viewBox="0 0 26 11"), label, class_="key"
    )
