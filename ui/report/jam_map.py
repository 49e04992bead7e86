"""A map of the peak density, with the jams numbered, as SVG. Its size does not grow with the scene's detail."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import shapely

from ...crowd_core import Features, Result
from ...crowd_core.arrays import Array, norm, run_starts
from ...crowd_core.measures.cells import strips
from ...crowd_core.measures.crowding import DensityMap
from ...crowd_core.run.result import EVACUATED
from ...crowd_core.shapes import POLYGON, coordinates, single_parts
from ..layers.colours import EXIT, JAM, LEFT_BEHIND, QUEUE
from ..layers.density import CLASSES
from ..ticks import ticks
from .page import Element, drawing, figure, legend_key, tag

WIDTH, TALLEST, MARGIN = 760, 620, 30
GROUND, CLOSED = "#e4e7eb", "#111111"
BADGE_RADIUS = 9


class Sheet:
    """From the world to the picture."""

    def __init__(self, shown_xy: Array) -> None:
        low, high = shown_xy.min(axis=1), shown_xy.max(axis=1)
        self.scale = float(((np.array([WIDTH, TALLEST]) - 2 * MARGIN) / np.maximum(high - low, 1)).min())
        self.height = (high - low)[1] * self.scale + 2 * MARGIN + 20
        self._middle = (low + high)[:, None] / 2

    def place(self, world_xy: Array) -> Array:
        return (world_xy - self._middle) * [[self.scale], [-self.scale]] + [[WIDTH / 2], [self.height / 2 - 10]]

    def path(self, world_shapes: Array) -> str:
        """Of the shapes that show, without what is finer than the picture."""
        parts = single_parts(world_shapes)[0]
        parts = shapely.normalize(shapely.transform(parts, lambda xy: self.place(xy.T).T))
        parts = shapely.simplify(parts[shapely.intersects(shapely.box(0, 0, WIDTH, self.height), parts)], 0.2)
        is_area = shapely.get_dimensions(parts) == POLYGON
        xy, line = shapely.get_coordinates([*shapely.get_rings(parts[is_area]), *parts[~is_area]], return_index=True)
        moves = np.where(np.diff(line, prepend=-1), "M", " ")
        return "".join(f"{move}{x:.1f} {y:.1f}" for move, (x, y) in zip(moves, xy.tolist()))


def jam_map(
    result: Result, density: DensityMap | None, jams: Features, closures: Features | None, credit: str
) -> Element:
    """With no density, it shows the ground that the queues take."""
    walkable = result.walkable
    exits, starts = walkable.to_world(result.exits.lines), result.crowd.people.shapes[result.crowd.is_placed]
    if density:
        walked_xy = density.corner + density.cell_m * np.array([density.column, density.row])
    else:
        walked_xy = walkable.world_xy(result.study.site.graph.xy[:, result.routes.paths.vertex])
    sheet = Sheet(np.hstack([coordinates(exits), coordinates(starts), walked_xy]))
    left_xy = sheet.place(coordinates(starts[result.status[result.crowd.is_placed] != EVACUATED]))
    crosses = "".join(
        f"M{x - 2:.0f} {y - 2:.0f}l4 4m0 -4l-4 4" for x, y in np.unique((left_xy / 4).round(), axis=1).T * 4
    )
    closed = "" if closures is None else sheet.path(_with_area(closures.shapes[closures.is_drawn()], 2 / sheet.scale))
    stroke = {"fill": "none", "stroke_linecap": "round"}
    picture = drawing(
        WIDTH,
        sheet.height,
        "Map of the peak density and the jams" if density else "Map of the jams",
        tag("path", d=sheet.path(walkable.world_scene.shapes), fill=GROUND),
        *(_levels(sheet, density) if density else [tag("path", d=sheet.path(jams.shapes), fill=QUEUE)]),
        tag("path", d=sheet.path(exits), stroke=EXIT, stroke_width=4, **stroke),
        tag("path", d=closed, stroke=CLOSED, stroke_width=2, **stroke),
        tag("path", d=crosses, stroke=LEFT_BEHIND, **stroke),
        *badges(sheet.place(np.array([jams.column("x"), jams.column("y")]))),
        *scale_bar(sheet),
        credit_line(sheet, credit),
    )
    keys = [legend_key(label, colour) for _, label, colour in CLASSES] if density else [legend_key("Queue", QUEUE)]
    keys += [legend_key("Nobody came here" if density else "Walkable ground", GROUND), legend_key("Exit", EXIT, 4)]
    keys += [legend_key("Closure", CLOSED, 2)] if closed else []
    keys += (
        [tag("span", tag("b", "× ", style=f"color: {LEFT_BEHIND}"), "Start of someone left behind")] if crosses else []
    )
    caption = (
        "The highest density at each place in persons/m². A to F are Fruin's levels of service: at A people walk "
        "freely, at E they shuffle, and at F they queue. Red is denser than a calm queue. North is up."
    )
    return figure(picture, keys, caption if density else "About where the queues reach at their longest. North is up.")


def _with_area(shapes: Array, radius_m: float) -> Array:
    return np.where(shapely.get_dimensions(shapes) == 0, shapely.buffer(shapes, radius_m), shapes)


def _levels(sheet: Sheet, density: DensityMap) -> Iterator[Element]:
    """Cells finer than the picture are merged, and show their worst."""
    merged = int(np.ceil(1 / (sheet.scale * density.cell_m)))
    column, row = density.column // merged, density.row // merged
    order = np.lexsort((-density.peak, column, row))
    worst = order[run_starts((column + 1j * row)[order])]
    column, row = column[worst], row[worst]
    level = np.searchsorted([most for most, _, _ in CLASSES], density.peak[worst])
    colours = [colour for _, _, colour in CLASSES]
    return coloured_cells(sheet, density.corner, merged * density.cell_m, column, row, level, colours)


def coloured_cells(
    sheet: Sheet, corner: Array, cell_m: float, column: Array, row: Array, level: Array, colours: list[str]
) -> Iterator[Element]:
    """Cells count from the south-west `corner`, and are sorted by row, then column."""
    first, length = strips(column, row, level)
    (left, bottom), size = sheet.place(corner)[:, 0], cell_m * sheet.scale
    for number, colour in enumerate(colours):
        own = level[first] == number
        runs = zip(column[first[own]].tolist(), row[first[own]].tolist(), length[own].tolist())
        path = "".join(f"M{x} {y}h{cells}v1h-{cells}z" for x, y, cells in runs)
        yield tag("path", d=path, fill=colour, transform=f"matrix({size:.6f} 0 0 {-size:.6f} {left:.2f} {bottom:.2f})")


def badges(xy: Array) -> Iterator[Element]:
    """Each number stands beside its jam, as far as can be from the other jams and numbers."""
    turns = np.radians(np.arange(-45, 315, 45))
    taken = xy
    for rank, spot in enumerate(xy.T, 1):
        places = spot[:, None] + 2.2 * BADGE_RADIUS * np.array([np.cos(turns), np.sin(turns)])
        room = np.minimum(norm(places[:, :, None] - taken[:, None]).min(axis=1), 2.1 * BADGE_RADIUS)
        x, y = places[:, room.argmax()]
        taken = np.column_stack([taken, (x, y)])
        yield tag("path", d=f"M{spot[0]:.1f} {spot[1]:.1f}L{x:.1f} {y:.1f}", stroke=CLOSED)
        yield tag("circle", cx=x, cy=y, r=BADGE_RADIUS, fill="white", stroke=JAM, stroke_width=1.5)
        yield tag("text", str(rank), x=x, y=y + 4, text_anchor="middle", font_size=11, font_weight="bold", fill=JAM)


def scale_bar(sheet: Sheet) -> Iterator[Element]:
    length_m = ticks(WIDTH / sheet.scale, 10)[1]
    yield tag("path", d=f"M6 {sheet.height - 14:.0f}v6h{length_m * sheet.scale:.1f}v-6", fill="none", stroke=CLOSED)
    yield tag("text", f"{length_m:,g} m", x=12 + length_m * sheet.scale, y=sheet.height - 6, class_="halo")


def credit_line(sheet: Sheet, credit: str) -> Element:
    return tag("text", credit, x=WIDTH - 4, y=sheet.height - 6, text_anchor="end", font_size=11, class_="halo")
