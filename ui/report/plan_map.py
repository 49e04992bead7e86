"""A map of a plan, as SVG: the sectors, their routes and signs, the exits, and the narrow places of the cut."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import shapely

from ...crowd_core import Plan
from ...crowd_core.arrays import Array, left_of, norm, unit
from ...crowd_core.shapes import coordinates, polygon_union, single_parts
from ..layers.colours import EXIT, JAM
from ..layers.plan_looks import NO_ORDERS, sector_colours
from .control_map import names_beside
from .jam_map import GROUND, WIDTH, Sheet, credit_line, scale_bar
from .page import Element, drawing, figure, legend_key, tag

LETTER_RADIUS, HEAD_PX, HEAD_SPACING_PX, APART_PX = 8, 5.0, 70, 1.6
SURROUNDINGS_M, LEAST_ENLARGEMENT = 10.0, 2.5  # of a close-up
STROKE = {"fill": "none", "stroke_linecap": "round", "stroke_linejoin": "round"}


def plan_maps(plan: Plan, numbered: int, credit: str) -> Iterator[Element]:
    """The whole, and then each small place that is split. The first `numbered` places of the cut get their numbers."""
    crowd, exits = plan.before.result.crowd, plan.exits
    is_used, cut = exits.column("people") > 0, plan.bound.cut.shapes[:numbered]
    shown = [crowd.people.shapes[crowd.is_placed], exits.shapes[is_used | ~is_used.any()], plan.routes.shapes, cut]
    whole = Sheet(coordinates(np.concatenate(shown)))
    keys = [legend_key("Exit", EXIT, 4)]
    keys += [legend_key("Narrow place", JAM, 3)] if len(cut) else []
    keys += [legend_key("People without orders", NO_ORDERS, 3, "1 4")] if len(_without_orders(plan)) else []
    caption = "A sector and its route have one colour. " if len(plan.sectors) else ""
    caption += "A numbered square is a sign, where a steward should stand. " if len(plan.signs) else ""
    picture = _picture(plan, whole, cut, "Map of the sectors and their routes", credit)
    yield figure(picture, keys, f"{caption}All levels are shown together. North is up.")

    for place in single_parts(polygon_union(shapely.buffer(plan.sectors.shapes, SURROUNDINGS_M)))[0]:
        names, close = (
            plan.sectors.column("sector")[shapely.intersects(place, plan.sectors.shapes)],
            Sheet(coordinates(place)),
        )
        if len(names) > 1 and close.scale > LEAST_ENLARGEMENT * whole.scale:
            label = f"Sectors {', '.join(names[:-1])} and {names[-1]}, close up"
            yield figure(_picture(plan, close, cut[:0], label, credit), [], f"{label}.")


def _without_orders(plan: Plan) -> Array:
    crowd = plan.before.result.crowd
    return np.asarray(crowd.people.shapes[crowd.is_placed & ~plan.people.is_filled("sector")])


def _picture(plan: Plan, sheet: Sheet, cut: Array, label: str, credit: str) -> Element:
    exits, colours = plan.exits, list(sector_colours(plan.sectors).values())
    middles = sheet.place(coordinates(shapely.centroid(exits.shapes)))
    is_shown = shapely.contains_xy(shapely.box(0, 0, WIDTH, sheet.height), *middles)
    used = exits.take(np.flatnonzero(is_shown & (exits.column("people") > 0)))
    dots = np.unique(sheet.place(coordinates(_without_orders(plan))).round(), axis=1)
    return drawing(
        WIDTH,
        sheet.height,
        label,
        tag("path", d=sheet.path(plan.before.result.walkable.world_scene.shapes), fill=GROUND),
        tag("path", d="".join(f"M{x:.0f} {y:.0f}h.1" for x, y in dots.T), stroke=NO_ORDERS, stroke_width=2, **STROKE),
        *(
            tag("path", d=sheet.path(np.full(1, shape)), fill=colour, fill_opacity="0.35", stroke=colour)
            for shape, colour in zip(plan.sectors.shapes, colours)
        ),
        *_routes(sheet, plan.routes.shapes, colours),
        tag("path", d=sheet.path(exits.shapes), stroke=EXIT, stroke_width=5, **STROKE),
        tag("path", d=sheet.path(cut), stroke=JAM, stroke_width=3, **STROKE),
        *_signs(sheet, plan.signs.shapes, plan.signs.texts("name")),
        *_numbers(sheet, cut),
        *names_beside(sheet, [(used, used.shapes, EXIT)]),
        *_letters(sheet, plan.sectors.shapes, plan.sectors.column("sector"), colours),
        *scale_bar(sheet),
        credit_line(sheet, credit),
    )


def _routes(sheet: Sheet, lines: Array, colours: list[str]) -> Iterator[Element]:
    """Each is drawn a little to one side, so that those in one street all show."""
    for number, (line, colour) in enumerate(zip(lines, colours)):
        aside_px = APART_PX * (number % 5 - 2)
        xy = sheet.place(coordinates(shapely.simplify(line, 1 / sheet.scale))) + aside_px
        drawn = shapely.LineString(xy.T)
        at_px = np.arange(drawn.length - HEAD_PX, HEAD_PX, -HEAD_SPACING_PX)
        tip, back = (coordinates(shapely.line_interpolate_point(drawn, at_px - it)) for it in (0, HEAD_PX))
        wing = 0.7 * HEAD_PX * left_of(unit(tip - back))
        heads = np.stack([back + wing, tip, back - wing]).transpose(2, 0, 1)
        path = "".join("M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in corners) for corners in (xy.T, *heads))
        yield tag("path", d=path, stroke=colour, stroke_width=2, **STROKE)


def _numbers(sheet: Sheet, lines: Array) -> Iterator[Element]:
    """Below each narrow place, since the name of an exit stands above it."""
    for number, (x, y) in enumerate(sheet.place(coordinates(shapely.centroid(lines))).T, 1):
        yield tag("circle", cx=x, cy=y + 13, r=7, fill="white", stroke=JAM)
        yield tag("text", str(number), x=x, y=y + 16.5, text_anchor="middle", font_size=10, fill=JAM)


def _signs(sheet: Sheet, shapes: Array, names: Array) -> Iterator[Element]:
    for name, (x, y) in zip(names, sheet.place(coordinates(shapely.centroid(shapes))).T):
        yield tag("rect", x=x - 7, y=y - 6, width=14, height=12, fill="white", stroke="#1c2430")
        yield tag("text", name.split()[-1], x=x, y=y + 3.5, text_anchor="middle", font_size=10)


def _letters(sheet: Sheet, shapes: Array, names: Array, colours: list[str]) -> Iterator[Element]:
    """In its sector; or beside it with a line, where an earlier letter is in the way."""
    turns = np.radians(np.arange(0, 360, 30))
    taken = np.empty((2, 0))
    for name, spot, colour in zip(names, sheet.place(coordinates(shapely.point_on_surface(shapes))).T, colours):
        ring = LETTER_RADIUS * np.array([np.cos(turns), np.sin(turns)])
        places = spot[:, None] + np.hstack([np.zeros((2, 1)), ring, 2 * ring, 3 * ring])
        room = norm(places[:, :, None] - taken[:, None]).min(axis=1, initial=2 * LETTER_RADIUS)
        x, y = places[:, room.argmax()]
        taken = np.column_stack([taken, (x, y)])
        yield tag("path", d=f"M{spot[0]:.1f} {spot[1]:.1f}L{x:.1f} {y:.1f}", stroke=colour)
        yield tag("circle", cx=x, cy=y, r=LETTER_RADIUS, fill=colour, stroke="white")
        yield tag("text", name, x=x, y=y + 4, text_anchor="middle", font_size=11, font_weight="bold", fill="white")
