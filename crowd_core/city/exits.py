"""Exits placed on the scene: those that were drawn, and those where a way leads out of the zone."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import shapely

from ..arrays import Array
from ..errors import InputError
from ..features import Features
from ..feedback import WARNINGS_ONLY, Feedback
from ..shapes import LINE, POINT, POLYGON, Shape, coordinates, usable
from . import tags
from .doorways import NO_LIMITS, NO_SHARE, Exit, Limits, one_to_a_doorway
from .thresholds import (
    capacities,
    gate_across,
    in_atlas,
    in_one_part,
    max_flows_per_s,
    mouth_m,
    on_scene,
    refuse_too_narrow,
    threshold_segments,
    undivided,
    with_names,
)
from .times import LATEST_S, time_spans_s
from .walkable import Walkable
from .zones import ways_out, zone_in_atlas

EVERY_RANGE_S = (1, LATEST_S)
SHARES_ROUNDING = 0.011
GIVEN_SHARE = "set_share"  # in a run's output, where `share` is the share who took the exit


@dataclass(frozen=True)
class Exits:
    """Shapes are in the atlas. A *threshold* is a straight piece of an exit that a body's centre can reach."""

    lines: Array
    names: Array
    streets: Array
    width_m: Array
    threshold_start: Array
    threshold_end: Array
    threshold_exit: Array
    refuges: Array  # of each exit: the polygon in which one is out already, or None
    zone: Shape | None
    former_names: dict[str, int]  # of the exits that became part of another, which is the row
    open_s: Array
    close_s: Array  # this and the next three are infinite where there is no limit
    capacity: Array
    max_flow_per_s: Array
    batch: Array
    every_s: Array  # between two batches, or 0 for an exit that takes people all the time
    share: Array  # or NO_SHARE

    @property
    def keys(self) -> Array:
        """The names in lower case. Exits with one key are one choice."""
        return np.array([name.lower() for name in self.names], object)

    @property
    def rows_by_name(self) -> dict[str, int]:
        """The first exit that each lower-case name leads to."""
        rows: dict[str, int] = {}
        for name, row in (*zip(self.names, range(len(self.names))), *self.former_names.items()):
            rows.setdefault(name.lower(), row)
        return rows

    @property
    def sustained_flow_per_s(self) -> Array:
        """What `max_flow` and the batches allow in the long run."""
        return np.minimum(self.max_flow_per_s, self.batch / np.maximum(self.every_s, EVERY_RANGE_S[0]))

    @property
    def can_shut(self) -> Array:
        return np.asarray((self.open_s > 0) | np.isfinite(self.close_s) | np.isfinite(self.capacity))

    @property
    def has_amounts(self) -> Array:
        """A capacity, a flow, a batch or a share, which cannot be given to each of several parts."""
        return np.asarray(
            np.isfinite([self.capacity, self.max_flow_per_s, self.batch]).any(0) | (self.share != NO_SHARE)
        )

    def stated_limits(self) -> dict[str, Array]:
        """The fields that give these exits their limits again, as far as any has one."""
        names = {"max_flow_per_s": "max_flow", "share": GIVEN_SHARE}
        stated = {key: getattr(self, key) != default for key, default in NO_LIMITS._asdict().items()}
        return {
            names.get(key, key): np.where(is_stated, getattr(self, key), np.nan)
            for key, is_stated in stated.items()
            if is_stated.any()
        }

    @property
    def lines_to_redraw(self) -> Array:
        """Lines from which these exits are placed again. Each is in one part, as an exit with limits must be."""
        return Features.of([in_one_part(line) for line in self.lines]).shapes

    def flow_per_s(self, flow_per_m_s: float) -> Array:
        return np.minimum(flow_per_m_s * self.width_m, self.max_flow_per_s)


def place_exits(
    walkable: Walkable,
    drawn: Features | None = None,
    zone: Features | None = None,
    feedback: Feedback = WARNINGS_ONLY,
    closed: Collection[str] | None = (),
) -> Exits:
    """`closed` names those that never open; None stands for all. Open ones in one doorway become one."""
    if drawn is None and zone is None:
        raise InputError("There is nowhere to go. Give exits, or a zone that people must leave.")
    placed = [] if drawn is None else _drawn_exits(walkable, drawn, feedback)
    atlas_zone = None if zone is None else zone_in_atlas(walkable, zone, feedback)
    if zone is not None:
        placed += map(Exit, *ways_out(walkable, zone, atlas_zone, feedback))
        if not placed:
            raise InputError(
                f"No way leads out of the zone '{zone.name}', so there is no exit. "
                "Choose a smaller zone or extent, so that streets cross its edge, or give exits."
            )
    streets = walkable.field_at(_middles(Features.of([exit.line for exit in placed]).shapes), "street")
    named = [
        replace(
            exit,
            name=name,
            limits=exit.limits._replace(open_s=0, close_s=0) if closed is None or name in closed else exit.limits,
        )
        for exit, name in zip(placed, with_names([exit.name for exit in placed], streets, "Exit"))
    ]
    merged = one_to_a_doorway(walkable, named, feedback)
    placed, streets = list(filter(None, merged)), streets[[exit is not None for exit in merged]]
    lines = Features.of([exit.line for exit in placed]).shapes
    start, end, owner = threshold_segments(walkable, lines)
    exits = Exits(
        lines=lines,
        names=np.array([exit.name for exit in placed], object),
        streets=streets,
        width_m=np.array([exit.width_m for exit in placed]),
        threshold_start=start,
        threshold_end=end,
        threshold_exit=owner,
        refuges=Features.of([exit.refuge for exit in placed]).shapes,
        zone=atlas_zone,
        former_names={name: row for row, exit in enumerate(placed) for name in exit.former_names},
        **dict(zip(Limits._fields, np.array([exit.limits for exit in placed], float).T)),
    )
    if drawn is not None:
        _check_shares(exits, drawn)
    return exits


def _drawn_exits(walkable: Walkable, layer: Features, feedback: Feedback) -> list[Exit]:
    drawn = usable(layer, (POINT, LINE, POLYGON), feedback)
    if not len(drawn):
        raise InputError(f"Layer '{layer.name}' has no exits. Draw at least one on the scene.")
    width_m, names = drawn.lengths_m("width"), drawn.texts("name")
    drawn.take(np.flatnonzero(~(width_m <= tags.WIDEST_ROAD_M))).refuse_filled("width", "a width in metres")
    placed, shapes, limits = [], in_atlas(walkable, drawn, "Exit"), _limits(drawn)
    for row, shape in enumerate(shapes):
        dimension = shapely.get_dimensions(shape)
        if dimension == POINT:
            line = gate_across(walkable, coordinates(shape), width_m[row])
        else:
            line = on_scene(walkable, shape if dimension == LINE else shape.boundary)
        open_m = mouth_m(line) if dimension == POLYGON else line.length
        refuse_too_narrow(walkable, line, open_m, drawn.label(row, "Exit"))
        refuge = shape if dimension == POLYGON else None
        placed.append(Exit(line, np.fmin(open_m, width_m[row]), names[row], refuge, Limits(*limits[:, row]), True))
    return placed


def _limits(drawn: Features) -> Array:
    """The rows are those of `Limits`."""
    batch, every_s = capacities(drawn, "Exit", "batch"), np.nan_to_num(drawn.numbers("every_s", *EVERY_RANGE_S))
    for row in np.flatnonzero((np.isfinite(batch) & (every_s == 0)) | (batch < 1))[:1]:
        raise InputError(
            f"{drawn.label(row, 'Exit')} takes a 'batch' of {batch[row]:,.0f}. Enter at least 1 there, and the time "
            "between two batches in 'every_s'; or leave both empty."
        )
    return np.array(
        [
            *time_spans_s(drawn, "open_s", "close_s", "Exit"),
            capacities(drawn, "Exit"),
            max_flows_per_s(drawn, "Exit"),
            batch,
            every_s,
            undivided(drawn, "share", drawn.numbers("share", 0, 1), "Exit", NO_SHARE),
        ]
    )


def _check_shares(exits: Exits, layer: Features) -> None:
    has_share = exits.share != NO_SHARE
    total, all_have = exits.share[has_share].sum(), np.isin(exits.keys, exits.keys[has_share]).all()
    if total > 1 + SHARES_ROUNDING or (all_have and total < 1 - SHARES_ROUNDING):
        listed = ", ".join(
            f"'{name}' {share:g}" for name, share in zip(exits.names[has_share][:12], exits.share[has_share])
        )
        raise InputError(
            f"The shares of the exits in layer '{layer.name}' add up to {total:.3g}: {listed}. Make 'share' add up "
            "to 1; or to less, and leave it empty for the exits that take the rest."
        )


def _middles(lines: Array) -> Array:
    return np.asarray(shapely.line_interpolate_point(lines, 0.5, normalized=True))
