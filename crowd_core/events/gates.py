"""Gates: lines across a way that pass so many people a second, and only while they are open."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from ..arrays import Array, left_of, unit
from ..city.thresholds import gate_across, in_atlas, max_flows_per_s, refuse_too_narrow, with_names
from ..city.times import time_spans_s
from ..city.transects import Transects
from ..city.walkable import Walkable
from ..city.zones import open_parts
from ..errors import InputError
from ..features import Features
from ..feedback import Feedback
from ..shapes import LINE, POINT, Shape, coordinates, grown, multiline, segments, usable
from ..words import counted
from .closures import MOST_TIMES, Closures, divide
from .placing import with_twins

SHORT_OF_WALL_M = 1.0  # a gate that ends so near a wall was meant to reach it
INTO_WALL_M = 0.05
HALF_THICKNESS_M = 0.05
IN_ONE_ROW_M = 0.6


@dataclass(frozen=True)
class Gates:
    """Shapes are in the atlas. A *leaf* is a straight piece of a gate; on a landing, each level has its own."""

    features: Features  # as they were drawn, one part each
    lines: Array
    names: Array
    width_m: Array
    max_flow_per_s: Array  # this and `close_s` are infinite where there is no limit
    open_s: Array
    close_s: Array
    row: Array  # a number that gates share which stand side by side
    leaves: Transects
    leaf_gate: Array

    def __len__(self) -> int:
        return len(self.names)

    @property
    def fences(self) -> Array:
        """A thin polygon for each leaf."""
        return grown(self.leaves.lines, HALF_THICKNESS_M, cap_style="square")

    def added_to(self, closures: Closures) -> Closures:
        """A gate is a closure until it opens, and from when it closes."""
        gate, fences = self.leaf_gate, self.fences
        opens, closes = self.open_s[gate] > 0, np.isfinite(self.close_s[gate])
        return closures.with_others(
            np.append(fences[opens], fences[closes]),
            np.append(np.zeros(opens.sum()), self.close_s[gate[closes]]),
            np.append(self.open_s[gate[opens]], np.full(closes.sum(), np.inf)),
        )


def place_gates(walkable: Walkable, layer: Features | None, feedback: Feedback) -> Gates:
    drawn = usable(Features.of([]) if layer is None else layer, (POINT, LINE), feedback)
    if len(drawn) > MOST_TIMES:
        raise InputError(f"Layer '{drawn.name}' has {len(drawn):,} gates; the limit is {MOST_TIMES:,}.")
    lines, width_m = in_atlas(walkable, drawn, "Gate"), np.empty(len(drawn))
    for row, shape in enumerate(lines):
        is_point = shapely.get_dimensions(shape) == POINT
        lines[row] = _to_the_walls(walkable, gate_across(walkable, coordinates(shape), np.nan) if is_point else shape)
        across = multiline(open_parts(walkable, lines[row]))
        refuse_too_narrow(walkable, across, across.length, drawn.label(row, "Gate"))
        width_m[row] = across.length

    both, twin_of = with_twins(walkable, lines)
    start, end, line = segments(both)
    fences = grown(lines, IN_ONE_ROW_M / 3, cap_style="square")
    if len(leaky := np.flatnonzero(~divide(walkable, fences, np.ones(len(lines), bool), feedback))):
        feedback.warn(
            f"People can walk round {counted(len(leaky), 'gate that does', 'gates that do')} not reach from wall to "
            f"wall. The first: {drawn.label(leaky[0], 'Gate')}. Draw it right across the way, or add a fence."
        )
    return Gates(
        drawn,
        lines,
        with_names(list(drawn.texts("name")), np.full(len(drawn), ""), "Gate"),
        width_m,
        max_flows_per_s(drawn, "Gate"),
        *time_spans_s(drawn, "open_s", "close_s", "Gate"),
        _rows(lines),
        Transects(start, end),
        twin_of[line],
    )


def _to_the_walls(walkable: Walkable, line: Shape) -> Shape:
    xy = coordinates(shapely.remove_repeated_points(line))
    ends, outwards = xy[:, [0, -1]], unit(xy[:, [0, -1]] - xy[:, [1, -2]])
    step = 0.01 * left_of(outwards)
    ahead_m = walkable.walls.room_beside(ends + step, ends - step, SHORT_OF_WALL_M)[0]
    xy[:, [0, -1]] += outwards * (ahead_m + INTO_WALL_M) * (walkable.in_area(ends) & (ahead_m < SHORT_OF_WALL_M))
    return shapely.LineString(xy.T)


def _rows(lines: Array) -> Array:
    pairs = shapely.STRtree(lines).query(shapely.boundary(lines), "dwithin", IN_ONE_ROW_M)
    links = csr_matrix((np.ones(pairs.shape[1]), tuple(pairs)), (len(lines),) * 2)
    return np.asarray(connected_components(links, directed=False)[1])
