"""What rules can know of each building: its data, and what stands round it."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ..arrays import Array, least_by, left_of, norm, run_starts
from ..city.buildings import STOREY_M, is_buried, is_canopy, sizes_of, spelled
from ..features import Features
from ..feedback import Feedback
from ..shapes import coordinates, points, straight_lines
from ..words import counted
from . import colours
from .chance import keys_at
from .pieces import Pieces, Rings, direction_and_length

PLAIN_RGB = 0xE6D5BD
CANOPY_M = 0.4
COVER_M = 0.3  # of earth over a building that is underground
TOUCHING_M = 0.4
FLUSH_M = 0.002
QUARTER_BUILDINGS = 24
STREET_WITHIN_M = 8.0
OPEN_GROUND_M = 3.5
_NEAREST_ROOF_SHAPE = {
    **dict.fromkeys(["flat", "skillion", "lean_to"], "flat"),
    **dict.fromkeys(["gabled", "gable", "pitched", "saltbox", "double_saltbox", "gambrel", "round"], "gabled"),
    **dict.fromkeys(["hipped", "hip", "half-hipped", "side_hipped", "mansard", "quadruple_saltbox"], "hipped"),
    **dict.fromkeys(["pyramidal", "pyramid", "dome", "onion", "cone", "conical"], "pyramidal"),
}


class Sites:
    def __init__(
        self, footprints: Features, roads: Features | None, seed: int, detail: str, feedback: Feedback
    ) -> None:
        self.footprints, self._seed, self.detail, sizes = footprints, seed, detail, sizes_of(footprints)
        base_m = np.where(
            is_canopy(footprints) & (sizes.base_m == 0), np.maximum(sizes.top_m - CANOPY_M, 0), sizes.base_m
        )
        self.height_m = sizes.top_m - base_m
        self.base_m = np.where(is_buried(footprints), -self.height_m - COVER_M, base_m)
        self.storeys, self.is_measured = sizes.storeys, sizes.is_measured | is_buried(footprints)
        self.is_generated = np.isin(footprints.tags("generated"), ["true", "1"])
        self.is_guessed = sizes.is_guessed | self.is_generated
        self.kind, self.area_m2 = footprints.tags("building"), shapely.area(footprints.shapes)
        self.perimeter_m = shapely.length(footprints.shapes)
        # The short side of the rectangle that has the same area and perimeter.
        quarter_m = self.perimeter_m / 4
        self.span_m = np.minimum(quarter_m - np.sqrt(np.maximum(quarter_m**2 - self.area_m2, 0)), np.sqrt(self.area_m2))

        rise_m = footprints.lengths_m(spelled(footprints, "roof:height"))
        by_levels_m = STOREY_M * footprints.loose_numbers(spelled(footprints, "roof:levels"))
        rise_m = np.where(np.isnan(rise_m), by_levels_m, rise_m)
        rise_m = np.where((rise_m > 0) & (rise_m < 200), rise_m, 0)
        self.roof_height_m = np.where(self.is_measured, np.minimum(rise_m, 0.98 * self.height_m), rise_m)
        self.roof_shape = self._understood("roof:shape", feedback)
        self.roof_colour = self._understood("roof:colour", feedback)
        self.wall_colour = self._understood("building:colour", feedback)
        self._buildings = shapely.STRtree(footprints.shapes)
        self._roads = None if roads is None else shapely.STRtree(roads.shapes)

    def lots(self, rows: Array) -> Pieces:
        """The footprints as faces that look up, with x along their longest edge."""
        shapes, (zeros, ones) = self.footprints.shapes[rows], np.outer([0.0, 1.0], np.ones(len(rows)))
        rings, centre = Rings.of(shapes), coordinates(shapely.centroid(shapes))
        owner, span = rings.owner, rings.xyz[:2, rings.following] - rings.xyz[:2]
        along = direction_and_length(span[:, np.lexsort([-norm(span), owner])[run_starts(owner)]])[0]
        (x, y), (cos, sin) = rings.xyz[:2] - centre[:, owner], along[:, owner]
        outlines = Rings(
            np.array([x * cos + y * sin, y * cos - x * sin, 0 * x]), rings.ring, rings.ring_owner
        ).polygons()
        key, whole = keys_at(centre, self._seed), zeros.astype(int)
        unplaced = Pieces(
            origin=np.vstack([centre, self.base_m[rows]]),
            x_axis=np.vstack([along, zeros]),
            y_axis=np.vstack([left_of(along), zeros]),
            size_m=np.zeros((3, len(rows))),
            outline=outlines,
            taper_m=zeros,
            has_top=ones > 0,
            plane=key,
            building=rows,
            key=key,
            rgb=whole + PLAIN_RGB,
            part=whole,
            index=whole,
            count=whole + 1,
        )
        return unplaced.outlined(outlines)[0]

    @cached_property
    def neighbour_count(self) -> Array:
        own, _ = self._buildings.query(self.footprints.shapes, "dwithin", TOUCHING_M)
        return np.bincount(own, minlength=len(self.footprints)) - 1.0

    @cached_property
    def terraced_share(self) -> Array:
        """Of the nearest buildings, those that touch another."""
        centres = coordinates(shapely.centroid(self.footprints.shapes)).T
        nearest = cKDTree(centres).query(centres, np.arange(min(QUARTER_BUILDINGS, len(centres))) + 1)[1]
        return np.asarray((self.neighbour_count[nearest] > 0).mean(axis=1))

    def hidden_m(self, walls: Pieces) -> Array:
        """How far up a neighbour covers the whole width of each wall."""
        covered_m, footprints = np.where(walls.is_wall, walls.size_m[1], 0), self.footprints.shapes
        shapely.prepare(footprints)
        for share in (0.1, 0.5, 0.9):
            rows, xy = np.flatnonzero(covered_m > 0), _before(walls, share, TOUCHING_M)
            row, other = self._buildings.query(points(xy[:, rows]))
            wall = rows[row]
            counts = (other != walls.building[wall]) & (self.base_m[other] <= walls.origin[2, wall] + TOUCHING_M)
            counts[counts] = shapely.contains_xy(footprints[other[counts]], *xy[:, wall[counts]])
            reach_m = (self.base_m + self.height_m)[other] - walls.origin[2, wall]
            covered_m = np.minimum(covered_m, -least_by(wall[counts], -reach_m[counts], len(walls), 0))
        return np.asarray(covered_m)

    def faces_street(self, walls: Pieces) -> Array:
        """With no roads to go by, any wall that has open ground before it."""

        def meets(tree: shapely.STRtree, reach_m: float) -> Array:
            rays = straight_lines(_before(walls, 0.5, 0.1), _before(walls, 0.5, reach_m))
            return np.bincount(tree.query(rays, "intersects")[0], minlength=len(walls)) > 0

        if self._roads is None:
            return walls.is_wall & ~meets(self._buildings, OPEN_GROUND_M)
        return walls.is_wall & meets(self._roads, STREET_WITHIN_M) & ~meets(self._buildings, 1.0)

    def depths_that_fit(self, faces: Pieces, depth_m: Array) -> Array:
        """No recess where a wall has less than twice its depth behind it, as at a sharp corner."""
        rows = np.flatnonzero((depth_m < 0) & faces.is_wall)
        walls, footprints = faces.take(rows), self.footprints.shapes[faces.building[rows]]
        shapely.prepare(footprints)
        front_m, back_m = -FLUSH_M, 2 * depth_m[rows] - FLUSH_M
        corners = [
            _before(walls, *place) for place in ((0.001, front_m), (0.999, front_m), (0.999, back_m), (0.001, back_m))
        ]
        unfit = np.flatnonzero(~shapely.contains(footprints, shapely.polygons(np.transpose(corners, (2, 0, 1)))))
        juts_out = shapely.distance(footprints[unfit], points(_before(walls, 0.5, 0)[:, unfit])) > FLUSH_M  # a balcony
        return np.where(np.isin(np.arange(len(faces)), rows[unfit[~juts_out]]), 0, depth_m)

    def _understood(self, tag: str, feedback: Feedback) -> Array:
        """A roof shape or colour in the rules' own words, else ""."""
        texts = self.footprints.tags(spelled(self.footprints, tag))
        if tag == "roof:shape":
            known = np.array([_NEAREST_ROOF_SHAPE.get(text, "") for text in texts], object)
        else:
            known = colours.written(colours.rgbs_of(texts))
        if len(unread := np.flatnonzero((texts != "") & (known == ""))):
            feedback.warn(
                f"The rules choose '{tag}' for {counted(len(unread), 'building')} whose own is not understood. "
                f"The first: {self.footprints.label(unread[0])} has '{texts[unread[0]]}'."
            )
        return known


def _before(walls: Pieces, share: float, distance_m: Array | float) -> Array:
    return (walls.origin + walls.x_axis * walls.size_m[0] * share + walls.z_axis * distance_m)[:2]
