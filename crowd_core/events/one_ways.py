"""One-way streets. Each gets transects from wall to wall along its line, which may be crossed one way only."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.ndimage import percentile_filter

from ..arrays import Array, left_of, ragged_range, rows_by_key, unit
from ..city import tags
from ..city.thresholds import in_atlas
from ..city.times import time_spans_s
from ..city.transects import Transects
from ..city.walkable import Walkable
from ..errors import InputError
from ..features import Features
from ..feedback import Feedback
from ..region import Sieve
from ..shapes import LINE, coordinates, points, segments, straight_lines, usable
from ..words import counted
from .closures import MOST_TIMES
from .placing import with_twins

SPACING_M = 1.5
FARTHEST_WALL_M = 30.0
USUAL_OVER, USUAL_PERCENTILE = 31, 30  # of so many transects: the width of the street there
WIDER_SHARE, WIDER_M = 1.25, 0.5  # beyond the usual; any wider is the mouth of a side street
BESIDE_M = 2.0  # that a line may be drawn off its way
INTO_WALL_M = 0.05
LEAST_GUARDED_SHARE = 0.5


@dataclass(frozen=True)
class OneWays:
    features: Features  # as they were drawn, one part each
    from_s: Array
    to_s: Array  # infinite for one that never ends
    transects: Transects  # in the atlas; the way to walk is to their left
    transect_way: Array

    def __len__(self) -> int:
        return len(self.from_s)

    def holding_at(self, t_s: float) -> Array:
        return np.asarray((self.from_s <= t_s) & (t_s < self.to_s))

    def transects_of(self, is_chosen: Array) -> Transects | None:
        rows = np.flatnonzero(is_chosen[self.transect_way])
        return Transects(self.transects.start[:, rows], self.transects.end[:, rows]) if len(rows) else None

    def barred(self, start: Array, end: Array) -> tuple[Array, Array]:
        """Pairs of a straight leg and a one-way street that it runs against."""
        leg, transect, sign = self.transects.crossed_by(start, end)
        return leg[sign < 0], self.transect_way[transect[sign < 0]]

    def barred_edges(self, walkable: Walkable, xy: Array, edges: Array, longest_m: float) -> tuple[Array, Array]:
        """The same for the edges (2, n) of a graph."""
        along = coordinates(shapely.segmentize(self.transects.lines, longest_m / 2))
        rows = np.flatnonzero(Sieve(along / (2 * longest_m)).may_hold(xy / (2 * longest_m))[edges[0]])
        rows = rows[np.equal(*walkable.sheet_of(xy)[edges[:, rows]])]
        leg, way = self.barred(xy[:, edges[0, rows]], xy[:, edges[1, rows]])
        return rows[leg], way


def place_one_ways(walkable: Walkable, layer: Features | None, feedback: Feedback) -> OneWays:
    drawn = usable(Features.of([]) if layer is None else layer, (LINE,), feedback)
    from_s, to_s = time_spans_s(drawn, "from_s", "to_s", "One-way")
    if (count := len(np.unique([from_s, to_s]))) > MOST_TIMES:
        raise InputError(
            f"The one-ways in '{drawn.name}' change at {count:,} different times; the limit is {MOST_TIMES:,}."
        )
    in_atlas(walkable, drawn, "One-way")
    way, xy, forward = _along(walkable, drawn)
    sides_m = walkable.walls.room_beside(xy - 0.01 * forward, xy + 0.01 * forward, FARTHEST_WALL_M)
    is_kept = (sides_m < FARTHEST_WALL_M).all(axis=0)
    for rows in rows_by_key(way).values():
        usual_m = percentile_filter(sides_m[:, rows], USUAL_PERCENTILE, (1, USUAL_OVER), mode="reflect")
        is_kept[rows] &= (sides_m[:, rows] <= WIDER_SHARE * usual_m + WIDER_M).all(axis=0)

    guarded = np.bincount(way, is_kept, len(drawn)) / np.maximum(np.bincount(way, minlength=len(drawn)), 1)
    remedy = "Draw it along the middle of a street; on a square, add fences as obstacles to make a lane."
    for row in np.flatnonzero(guarded == 0)[:1]:
        raise InputError(
            f"{drawn.label(row, 'One-way')} has no walls within {FARTHEST_WALL_M:g} m of both sides. {remedy}"
        )
    if len(rows := np.flatnonzero(guarded < LEAST_GUARDED_SHARE)):
        feedback.warn(
            f"For most of their length, {counted(len(rows), 'one-way lies', 'one-ways lie')} on open ground, where "
            f"people may walk both ways. The first: {drawn.label(rows[0], 'One-way')}. {remedy}"
        )
    left, right = (sides_m + INTO_WALL_M)[:, None] * left_of(forward)
    lines, row = with_twins(walkable, straight_lines(xy + left, xy - right)[is_kept])
    return OneWays(drawn, from_s, to_s, Transects(*segments(lines)[:2]), way[is_kept][row])


def _along(walkable: Walkable, drawn: Features) -> tuple[Array, Array, Array]:
    """Standing places along the lines, each on its own level: its line, the place and the direction there."""
    lines = walkable.near_part(drawn.shapes)
    lines = np.where(shapely.get_type_id(lines) == shapely.GeometryType.LINESTRING, lines, drawn.shapes)
    counts = np.ceil(shapely.length(lines) / SPACING_M).astype(int)
    way, rank = ragged_range(counts)
    behind, xy, ahead = (
        coordinates(shapely.line_interpolate_point(lines[way], (rank + part) / counts[way], normalized=True))
        for part in (0, 0.5, 1)
    )
    sheet = walkable.locate(points(xy), tags.stated_levels(drawn)[way], BESIDE_M)
    rows = np.flatnonzero(sheet >= 0)
    xy = walkable.nearest_standing_place(walkable.atlas_xy(xy[:, rows] - walkable.origin, sheet[rows]))
    return way[rows], xy, unit(ahead - behind)[:, rows]
