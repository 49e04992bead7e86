"""Stairs in a hand-drawn plan: which end is the top, and making people walk their whole length."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, dot, left_of, norm, rows_by_key, unit
from ..body import STANDING_CLEARANCE_M
from ..errors import InputError
from ..features import Features
from ..feedback import Feedback
from ..shapes import POLYGON, Shape, coordinates, single_parts
from . import tags
from .heights import heights_m

CONTACT_M = 0.05
HEAD_M = 1.0  # of a flight that joins two levels: the only part on which one changes level
RAIL_M = 0.05
SIDE_ENTRY_M = 2.0  # the most, for a flight that is entered from its side
LEAST_RISE_SHARE = 0.25  # of a flight's length, between its lowest and highest neighbour


def with_flights(scene: Features, feedback: Feedback) -> Features:
    """The scene with an `up_deg` for drawn steps, and with steps that are landings made to be climbed."""
    kind = np.where(np.isin(scene.tags("kind"), tags.STEPS), "steps", scene.tags("kind"))
    level, joins_level = tags.levels_or_ground(scene), tags.stated_levels(scene, "joins_level")
    sides = np.sort([level, np.where(np.isnan(joins_level), level, joins_level)], axis=0)
    up_deg, z_m, shapes = scene.numbers("up_deg", 0, 360), heights_m(scene), scene.shapes
    is_flight = (kind == "steps") & (sides[0] < sides[1])
    # Steps that were made from a line have a width, and their direction from that line.
    drawn = np.flatnonzero(is_flight | ((kind == "steps") & np.isnan(scene.lengths_m("width"))))
    if not len(drawn):
        return scene.with_fields(kind=kind)
    rank_m = np.where(
        np.isnan(scene.loose_numbers("z_m")) | (sides[0] < sides[1]), sides.mean(axis=0) * tags.LEVEL_HEIGHT_M, z_m
    )
    storeys = _Storeys(shapes, sides)
    for row in drawn[np.isnan(up_deg[drawn])]:
        near = storeys.touching(shapes[row], sides[:, row])
        near = near[near != row]
        up_deg[row] = _up_deg(shapes[row], shapes[near], rank_m[near])
    for row in np.flatnonzero(is_flight & np.isnan(up_deg)):
        near = storeys.touching(shapes[row], sides[:1, row])
        up_deg[row] = _guessed_up_deg(shapes[row], shapes[near[sides[0, near] == sides[1, near]]], sides[0, row])
        feedback.warn(
            f"{scene.label(row, 'Staircase')} does not show which end is its top; it is taken to rise towards "
            f"{up_deg[row]:.0f}°. Set its 'up_deg', clockwise from north."
        )

    added, rails = [], []
    heads = np.full(len(scene), shapely.Polygon())
    for row in np.flatnonzero(is_flight):
        flight, (low, high), up = scene.shapes[row], sides[:, row], _direction(up_deg[row])
        heads[row] = flight & _stretch(flight, up, -HEAD_M)
        near = storeys.touching(flight, sides[:, row])
        for other in near[is_flight[near]]:
            if other < row and heads[other].intersection(heads[row]).area > 0:
                raise InputError(
                    f"{scene.label(row, 'Staircase')} ends on top of {scene.label(other, 'staircase')}, so one could "
                    "skip a storey. Draw the flights side by side, or let them rise in opposite directions."
                )
        floors = near[(kind[near] != "steps") & (sides[0, near] == sides[1, near])]
        rails.append((row, low, _rails(flight, up, shapes[floors[sides[0, floors] == low]])))
        added.append(Features.of([heads[row]], level=int(low), joins_level=int(high), z_m=z_m[row]))
        if not shapely.intersects(
            shapes[floors[sides[0, floors] == high]], flight.point_on_surface()
        ).any():  # the way back from the top, as in a stairwell
            added.append(Features.of([flight], level=int(high), kind="steps", up_deg=(up_deg[row] + 180) % 360))
    fields = {"level": np.where(is_flight, sides[0], level), "joins_level": np.where(is_flight, np.nan, joins_level)}
    scene = scene.with_fields(**fields, kind=kind, up_deg=up_deg)
    whole = Features.joined([scene, *added], scene.name)
    floor_level = np.where(np.isnan(whole.loose_numbers("joins_level")), tags.levels_or_ground(whole), np.nan)
    storeys = _Storeys(whole.shapes, np.tile(tags.levels_or_ground(whole), (2, 1)))
    for row, low, outline in rails:
        cut = storeys.touching(outline, np.array([low]))
        cut = cut[(floor_level[cut] == low) & (cut != row)]
        whole.shapes[cut] = shapely.difference(whole.shapes[cut], outline)
    parts, rows = single_parts(whole.shapes, POLYGON)
    return whole.take(rows, parts)


class _Storeys:
    """An index for each level. In a tower, one for all would give every floor for every search."""

    def __init__(self, shapes: Array, sides: Array) -> None:
        self._rows = {level: np.unique(at % len(shapes)) for level, at in rows_by_key(sides.ravel()).items()}
        self._trees = {level: shapely.STRtree(shapes[rows]) for level, rows in self._rows.items()}

    def touching(self, shape: Shape, levels: Array) -> Array:
        found = [self._rows[level][self._trees[level].query(shape, "dwithin", CONTACT_M)] for level in levels]
        return np.unique(np.concatenate(found))


def _rails(flight: Shape, up: Array, lower_floors: Array) -> Shape:
    """The flight and a rim that is open at its foot. Without it, one would step onto its top from the floor below."""
    outline = flight.buffer(RAIL_M, join_style="mitre")
    doorstep = outline - _stretch(flight, up, 0)
    is_open = shapely.area(shapely.intersection(lower_floors, doorstep)).sum() > RAIL_M * 2 * STANDING_CLEARANCE_M
    return outline & _stretch(flight, up, 0.01 if is_open else min(norm(_axes(flight)).min(), SIDE_ENTRY_M))


def _up_deg(steps: Shape, neighbours: Array, height_m: Array) -> float:
    """From where the lowest neighbours touch to where the highest do, along the nearest side of the steps."""
    if not len(neighbours) or height_m.min() == height_m.max():
        return np.nan
    contacts = shapely.intersection(neighbours, steps.buffer(2 * CONTACT_M))
    foot, top = (
        coordinates(shapely.union_all(contacts[height_m == end]).centroid) for end in (height_m.min(), height_m.max())
    )
    axes = _axes(steps)
    axis = axes[:, [dot(unit(axes), top - foot).argmax()]]
    return _azimuth_deg(axis) if dot(top - foot, unit(axis))[0] > LEAST_RISE_SHARE * norm(axis)[0] else np.nan


def _guessed_up_deg(flight: Shape, lower_floors: Array, low: float) -> float:
    """Along its length: away from where the lower floor touches it, or else each storey the other way."""
    axes = _axes(flight)
    foot = shapely.union_all(lower_floors) & flight.buffer(2 * CONTACT_M)
    axis = axes[:, [norm(axes).argmax()]]
    away_m = 0 if foot.is_empty else dot(coordinates(flight.centroid) - coordinates(foot.centroid), unit(axis))[0]
    return _azimuth_deg(axis * (np.sign(away_m) if abs(away_m) > HEAD_M / 2 else 1 - 2 * (low % 2)))


def _axes(shape: Shape) -> Array:
    return np.diff(coordinates(shapely.normalize(shapely.oriented_envelope(shape))))


def _stretch(flight: Shape, up: Array, from_m: float) -> Shape:
    """All that lies beyond a distance from the flight's foot; a negative one counts from its top."""
    centre = coordinates(flight.centroid)
    along_m, half_m = dot(coordinates(flight) - centre, up), flight.length
    low_m, high_m = (along_m.max() if from_m < 0 else along_m.min()) + from_m, half_m
    corners = [(low_m, -half_m), (high_m, -half_m), (high_m, half_m), (low_m, half_m)]
    return shapely.Polygon([(centre + ahead * up + aside * left_of(up)).ravel() for ahead, aside in corners])


def _direction(azimuth_deg: float) -> Array:
    return np.array([[np.sin(np.radians(azimuth_deg))], [np.cos(np.radians(azimuth_deg))]])


def _azimuth_deg(axis: Array) -> float:
    return float(np.degrees(np.arctan2(*axis[:, 0])) % 360)
