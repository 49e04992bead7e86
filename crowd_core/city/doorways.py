"""Exits that lie in one doorway. It is no wider for being drawn twice, so they become one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import shapely

from ..arrays import norm
from ..body import STANDING_CLEARANCE_M
from ..errors import InputError
from ..feedback import Feedback
from ..shapes import Shape, coordinates, multiline, nearest_places
from ..words import counted
from .walkable import Walkable

SAME_DOORWAY_M = 0.5
LEAST_SHARED_M = 0.1
LEAST_REST_M = 2 * STANDING_CLEARANCE_M
NO_SHARE = -1.0


class Limits(NamedTuple):
    open_s: float = 0
    close_s: float = np.inf
    capacity: float = np.inf
    max_flow_per_s: float = np.inf
    batch: float = np.inf
    every_s: float = 0
    share: float = NO_SHARE


NO_LIMITS = Limits()


@dataclass(frozen=True)
class Exit:
    line: Shape
    width_m: float
    name: str = ""
    refuge: Shape | None = None
    limits: Limits = NO_LIMITS
    is_drawn: bool = False
    former_names: tuple[str, ...] = ()  # of those that are now part of it


def one_to_a_doorway(walkable: Walkable, exits: list[Exit], feedback: Feedback) -> list[Exit | None]:
    """None for each that is now part of an earlier one. Those that are never open together stay apart."""
    kept: list[Exit | None] = list(exits)
    lines, twice = np.array([exit.line for exit in exits], object), []
    pairs = shapely.STRtree(lines).query(lines, "dwithin", SAME_DOORWAY_M)
    heir = np.arange(len(exits))  # the exit that each is now part of
    for pair in sorted(pairs.T[pairs[0] < pairs[1]].tolist()):
        earlier, later = sorted(heir[pair].tolist())
        first, second = kept[earlier], kept[later]
        if not (first and second and first.is_drawn and earlier != later and _share_a_doorway(walkable, first, second)):
            continue
        if first.limits == second.limits:
            kept[earlier], kept[later] = _joined(first, second), None
            heir[heir == later] = earlier
        elif second.is_drawn:
            raise InputError(
                f"The exits '{first.name}' and '{second.name}' lie in one doorway and are open together, but their "
                "times, 'capacity', 'max_flow', 'batch' or 'share' differ. Delete one, or move them apart."
            )
        else:  # the drawn one's limits hold for that part of the zone's edge
            kept[later] = _rest(second, first)
            kept[earlier] = first if kept[later] else _taking_in(first, second)
        twice += [(first.name, second.name)] * second.is_drawn
    if twice:
        feedback.warn(
            f"{counted(len(twice), 'exit lies', 'exits lie')} in the doorway of another. Width and capacity count "
            f"once there. The first: '{twice[0][1]}' is now part of '{twice[0][0]}'."
        )
    return kept


def _share_a_doorway(walkable: Walkable, first: Exit, second: Exit) -> bool:
    if min(first.limits.close_s, second.limits.close_s) <= max(first.limits.open_s, second.limits.open_s):
        return False
    shared = multiline(shapely.intersection(second.line, _doorway(first)))
    if shared.length < LEAST_SHARED_M:
        return False
    spots = shapely.line_interpolate_point(shared, np.linspace(0.05, 0.95, 10), normalized=True)
    xy, across = coordinates(spots), nearest_places(np.full(len(spots), first.line), spots)
    runs_along = norm(np.diff(across)).sum() > 0.7 * norm(np.diff(xy)).sum()  # unlike two that meet in a corner
    is_open = (norm(xy - across) < 1e-6) | shapely.covers(walkable.area, shapely.shortest_line(spots, first.line))
    return bool(runs_along and is_open.any())


def _joined(first: Exit, second: Exit) -> Exit:
    longer, shorter = sorted((first, second), key=lambda exit: -exit.line.length)
    if rest := _rest(shorter, longer):
        line, width_m = multiline(np.array([longer.line, rest.line])), longer.width_m + rest.width_m
    else:
        line, width_m = longer.line, longer.width_m if _rest(longer, shorter) else min(first.width_m, second.width_m)
    refuge = shapely.union_all([first.refuge, second.refuge]) or None
    return _taking_in(replace(first, line=line, width_m=width_m, refuge=refuge), second)


def _taking_in(exit: Exit, other: Exit) -> Exit:
    return replace(exit, former_names=(*exit.former_names, other.name, *other.former_names))


def _rest(exit: Exit, other: Exit) -> Exit | None:
    """What an exit has beyond another's doorway, if a body fits through that."""
    line = multiline(shapely.difference(exit.line, _doorway(other)))
    share = line.length / exit.line.length
    return replace(exit, line=line, width_m=share * exit.width_m) if line.length >= LEAST_REST_M else None


def _doorway(exit: Exit) -> Shape:
    return exit.line.buffer(SAME_DOORWAY_M, cap_style="flat")
