"""Places to check on the map: each repair, each guess, and what is cut off."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, cross, from_segment, left_of, norm, unit
from ..body import STANDING_CLEARANCE_M
from ..features import Features
from ..feedback import Feedback
from ..shapes import POLYGON, grown, points, single_parts, straight_lines
from .walkable import Walkable

MARK_M = 0.3  # round a line or a point, so that it shows
LEAST_MARK_M2 = 0.01
BESIDE_GAP_M = 0.7


def problem_layer(marks: list[Features]) -> Features:
    """One polygon for each place that `Feedback.mark` was given."""
    empty = Features.of([], problem="", detail="", level=0)
    marked = Features.joined([empty, *marks], "problems")
    shapes, is_flat = marked.shapes.copy(), shapely.area(marked.shapes) == 0
    shapes[is_flat] = grown(shapes[is_flat], MARK_M)
    parts, rows = single_parts(shapes, POLYGON)
    return marked.take(rows, parts).take(np.flatnonzero(shapely.area(parts) > LEAST_MARK_M2))


def mark_cut_off(walkable: Walkable, exit_lines: Array | None, feedback: Feedback) -> None:
    """Ground that is joined to no exit or, with no exits, not to the largest network; and gaps that no body passes."""
    if not feedback.on_problems:
        return
    parts, network = walkable.networks(walkable.roomy)
    if exit_lines is None:
        joined, detail = np.bincount(network, shapely.area(parts)).argmax(), "Not joined to the largest network."
    else:
        joined, detail = network[shapely.STRtree(exit_lines).query(parts, "intersects")[0]], "Joined to no exit."
    cut_off = grown(parts[~np.isin(network, joined)], STANDING_CLEARANCE_M, join_style="mitre", mitre_limit=1.5)
    feedback.mark("cut off", lambda: walkable.to_world(cut_off), detail, walkable.level_of(cut_off))
    gaps, detail = _tight_gaps(walkable), f"Under {2 * STANDING_CLEARANCE_M:g} m wide, so it is no route."
    feedback.mark("too narrow", lambda: walkable.to_world(gaps), detail, walkable.level_of(gaps))


def _tight_gaps(walkable: Walkable) -> Array:
    walls = walkable.walls
    corner, wall = walls.tree.query(points(walls.start), "dwithin", 2 * STANDING_CLEARANCE_M)
    here, along = walls.start[:, corner], walls.end[:, wall] - walls.start[:, wall]
    span = -from_segment(here - walls.start[:, wall], along)
    is_gap = cross(unit(along), unit(span)) * (norm(span) > 0.02) > 0.5  # walls have the walkable side on their right
    here, span = here[:, is_gap], span[:, is_gap]
    middle, aside = here + span / 2, BESIDE_GAP_M * left_of(unit(span))
    is_gap = walkable.in_area(middle) & walkable.in_area(middle + aside) & walkable.in_area(middle - aside)
    is_gap &= walkable.in_room(middle + aside) | walkable.in_room(middle - aside)
    return straight_lines(here[:, is_gap], (here + span)[:, is_gap])
