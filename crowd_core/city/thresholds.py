"""What exits, stops and gates share: a drawn shape is put on its level, and across the way that it lies on."""

from __future__ import annotations

from collections import Counter

import numpy as np
import shapely

from ..arrays import Array, cross, dot, from_segment, left_of, norm, unit
from ..body import EDGE_CLEARANCE_M, STANDING_CLEARANCE_M
from ..errors import InputError
from ..features import Features
from ..shapes import LINE, Shape, coordinates, multiline, points, segments, shifted, single_parts, straight_lines
from . import tags
from .walkable import Walkable
from .zones import open_parts

SNAP_M = 10.0
WIDEST_GATE_M = 10.0
AT_WALL_M = 0.5
ALONG_WALL_COS = 0.95
FLOW_RANGE_PER_S = (0.01, 1e6)  # any less would look like a run that has stalled
LARGEST_CAPACITY = 1e9


def in_atlas(walkable: Walkable, drawn: Features, noun: str) -> Array:
    """Each shape on the level that it states, or else on the nearest."""
    level = tags.stated_levels(drawn)
    sheet = walkable.locate(drawn.shapes, level, SNAP_M)
    for row in np.flatnonzero(sheet < 0)[:1]:
        distance_m = shapely.distance(drawn.shapes[row], walkable.world_scene.shapes).min()
        problem = (
            f"is {distance_m:,.0f} m from the nearest walkable area. Move it onto the scene, and check the layer's CRS."
            if distance_m > SNAP_M
            else f"has no walkable area of level {level[row]:g} near it. Correct its 'level', or leave that empty."
        )
        raise InputError(f"{drawn.label(row, noun)} {problem}")
    return walkable.to_atlas(walkable.near_part(drawn.shapes), sheet)


def undivided(drawn: Features, key: str, values: Array, noun: str, default: float = np.inf) -> Array:
    """The values of a limit, with a default for the empty ones. A feature that has one must be in one part."""
    if drawn.ids is not None:
        for row in np.flatnonzero(~np.isnan(values[1:]) & (np.diff(drawn.ids) == 0))[:1]:
            raise InputError(
                f"{drawn.label(row, noun)} has several parts, and each would get its whole '{key}'. "
                "Draw it in one part, or split it and share that out."
            )
    return np.nan_to_num(values, nan=default)


def capacities(drawn: Features, noun: str, key: str = "capacity") -> Array:
    return undivided(drawn, key, np.floor(drawn.head_counts(key, LARGEST_CAPACITY)), noun)


def max_flows_per_s(drawn: Features, noun: str) -> Array:
    return undivided(drawn, "max_flow", drawn.numbers("max_flow", *FLOW_RANGE_PER_S), noun)


def refuse_too_narrow(walkable: Walkable, line: Shape, open_m: float, label: str) -> None:
    if open_m < 2 * STANDING_CLEARANCE_M or thresholds(walkable, np.full(1, line))[0].length == 0:
        raise InputError(
            f"{label} opens {open_m:.2f} m onto the scene, or lies where no body fits. "
            f"Draw it at least {2 * STANDING_CLEARANCE_M:g} m wide, across a way or along a wall."
        )


def threshold_segments(walkable: Walkable, lines: Array) -> tuple[Array, Array, Array]:
    """The starts and ends of the straight pieces that a centre can reach, and the line of each."""
    pieces, owner = single_parts(thresholds(walkable, lines), LINE)
    start, end, piece = segments(pieces)
    return start, end, owner[piece]


def gate_across(walkable: Walkable, xy: Array, width_m: float) -> Shape:
    """A line across the way at a point; or, for a point with a width that lies at a wall, a door in that wall."""
    walls, spot = walkable.walls, walkable.nearest_standing_place(xy)
    wall = walls.tree.nearest(points(spot))
    to_spot = from_segment(spot - walls.start[:, wall], walls.end[:, wall] - walls.start[:, wall])
    directions = np.hstack([left_of(unit(to_spot)), unit(to_spot)])  # along the nearest wall, and away from it
    step = 0.01 * left_of(directions)
    ahead_m, behind_m = walls.room_beside(spot + step, spot - step, tags.WIDEST_ROAD_M)
    is_door = width_m > 0 and norm(to_spot)[0] < AT_WALL_M
    chord_m = ahead_m + behind_m
    way = 0 if is_door or (chord_m.min() > WIDEST_GATE_M and norm(to_spot)[0] < AT_WALL_M) else chord_m.argmin()
    length_m = min(chord_m[way], width_m if width_m > 0 else WIDEST_GATE_M)
    start_m = np.clip(-length_m / 2, -behind_m[way], ahead_m[way] - length_m)
    direction = directions[:, [way]]
    return straight_lines(spot + start_m * direction, spot + (start_m + length_m) * direction)[0]


def on_scene(walkable: Walkable, line: Shape) -> Shape:
    """The part of a line that is on the scene. One that lies along a wall, or short of it, is moved there."""
    walls, ends = walkable.walls, coordinates(line)
    if ends.shape[1] == 2 and not shapely.covers(walkable.roomy, line):
        wall = [walls.tree.nearest(line.centroid)]
        along = unit(walls.end[:, wall] - walls.start[:, wall])
        inside_m = cross(ends - walls.start[:, wall], along)
        if abs(dot(unit(np.diff(ends)), along)[0]) > ALONG_WALL_COS and inside_m.min() < STANDING_CLEARANCE_M:
            line = shapely.LineString((ends + (inside_m - STANDING_CLEARANCE_M - 0.01) * left_of(along)).T)
    if not shapely.intersects(walkable.roomy, line):
        gap = np.diff(coordinates(shapely.shortest_line(line, walkable.roomy)))
        line = shifted(np.full(1, line), gap * (1 + 0.01 / norm(gap)))[0]
    return multiline(open_parts(walkable, line))


def in_one_part(line: Shape) -> Shape:
    """The line that `on_scene` turns into this one. What joins the parts is off the ground, and is cut away again."""
    parts = [coordinates(part) for part in single_parts(line, LINE)[0]]
    xy = coordinates(line)
    path = xy[:, [norm(xy - xy[:, -1:]).argmax() if len(parts) > 1 else 0]]
    both_ways = [way for part in parts for way in (part, part[:, ::-1])]
    while both_ways:
        nearest = int(np.argmin([norm(way[:, :1] - path[:, -1:]) for way in both_ways]))
        path = np.hstack([path, both_ways[nearest]])
        del both_ways[nearest - nearest % 2 : nearest - nearest % 2 + 2]
    # With a third point, a slanting line is not taken for a door and moved onto the wall beside it.
    joined = shapely.LineString(path[:, 1:].T)
    return shapely.segmentize(joined, 0.75 * joined.length)


def thresholds(walkable: Walkable, lines: Array) -> Array:
    """Each line, moved to where a centre can be. It keeps clear of walls, so nobody reaches it through one."""
    parts, line = single_parts(lines, LINE)
    parts = shapely.segmentize(parts, STANDING_CLEARANCE_M)
    start, end, part = segments(shapely.transform(parts, lambda xy: walkable.nearest_standing_place(xy.T).T))
    is_open = walkable.walls.is_clear(start, end, STANDING_CLEARANCE_M / 2)
    pieces = np.full(len(lines), shapely.MultiLineString())
    if is_open.any():
        shapely.multilinestrings(straight_lines(start, end)[is_open], indices=line[part[is_open]], out=pieces)
    pieces = shapely.line_merge(pieces)
    # A slanting line ends in a stub along the wall, at which a whole crowd would aim.
    straight = shapely.simplify(pieces, STANDING_CLEARANCE_M, preserve_topology=False)
    parts, line = single_parts(straight, LINE)
    start, end, part = segments(parts)
    serves = shapely.length(straight) > 0.9 * shapely.length(pieces)
    serves[line[part[~walkable.walls.is_clear(start, end, EDGE_CLEARANCE_M)]]] = False
    return np.where(serves, straight, shapely.simplify(pieces, 0.01, preserve_topology=False))


def mouth_m(outline: Shape) -> float:
    """How wide a polygon opens: from wall to wall where it meets walls, else along its longest side."""
    parts = single_parts(outline, LINE)[0]
    chord_m = shapely.distance(shapely.get_point(parts, 0), shapely.get_point(parts, -1)).max(initial=0)
    sides_m = norm(np.diff(coordinates(shapely.oriented_envelope(outline))))
    return float(chord_m if chord_m >= 2 * STANDING_CLEARANCE_M else sides_m.max(initial=0))


def with_names(given: list[str], streets: Array, noun: str) -> Array:
    """A given name stays; the others are named after their street, and numbered where that is not enough."""
    taken, counts, names = set(given), Counter[str](), []
    for name, street in zip(given, streets):
        while not name:
            counts[street] += 1
            name = street if street and counts[street] == 1 else f"{street or noun} {counts[street]}"
            name = "" if name in taken else name
        taken.add(name)
        names.append(name)
    return np.array(names, object)
