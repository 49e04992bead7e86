"""What stands still in a film, in the scene's local frame."""

from __future__ import annotations

import numpy as np
import shapely

from ...crowd_core import Features, Feedback, Walkable, generate_buildings
from ...crowd_core.arrays import Array, norm
from ...crowd_core.city import tags
from ...crowd_core.city.buildings import footprints_of, sizes_of, spelled
from ...crowd_core.city.heights import heights_m
from ...crowd_core.city.land import THICKET
from ...crowd_core.city.scene import obstacle_polygons
from ...crowd_core.shapes import LINE, POINT, POLYGON, points, single_parts, straight_lines, usable
from .figure import HEIGHT_M

EXIT_MARK_M = 0.6  # round the exit


class Town:
    def __init__(
        self,
        walkable: Walkable,
        buildings: Features | None,
        obstacles: Features | None,
        exits: Features | None,
        closed: Array,
        feedback: Feedback,
    ) -> None:
        """`closed` are polygons in the atlas."""
        self.walkable, nothing = walkable, Features.of([])
        self.scene = self.local(walkable.world_scene)
        self.level, self.z_m = tags.levels_or_ground(self.scene), heights_m(self.scene)
        self.joins_level = tags.stated_levels(self.scene, "joins_level")
        # A scene that is all below ground, such as a station, is shown from its top floor.
        self.surface_level = min(self.level.max(), 0)
        self.ground_m = _commonest(self.z_m, shapely.area(self.scene.shapes) * (self.level == self.surface_level))

        self.buildings = self.local(_solids(buildings, feedback)) if buildings else nothing
        ids = self.buildings.texts(spelled(self.buildings, "building_id"))
        self.house = np.unique(np.append("", ids), return_inverse=True)[1][1:]  # or 0
        self.footprints = footprints_of(self.buildings.with_fields(house=self.house))
        self._sizes, self._houses = sizes_of(self.footprints), shapely.STRtree(self.footprints.shapes)
        self.obstacles = self.local(obstacle_polygons(obstacles or nothing, feedback))
        self.obstacles = self.obstacles.take(
            np.flatnonzero((tags.levels_or_ground(self.obstacles) == 0) & (self.obstacles.tags("kind") != THICKET))
        )
        self.is_water = self.obstacles.tags("kind") == "water"
        marks = self.local(usable(exits or nothing, (POINT, LINE, POLYGON), feedback))
        self.exits = marks.take(np.arange(len(marks)), shapely.buffer(marks.shapes, EXIT_MARK_M, quad_segs=2))
        on_scene = shapely.intersection(closed[walkable.level_of(closed) == self.surface_level], walkable.area)
        self.closed = single_parts(self.local(Features.of(walkable.to_world(on_scene))).shapes, POLYGON)[0]

    def is_below(self, level: Array, z_m: Array) -> Array:
        """Whether the ground hides these people or polygons."""
        return np.asarray((level < self.surface_level) | (z_m < self.ground_m - HEIGHT_M))

    def is_indoors(self, xyz: Array) -> bool:
        is_over = shapely.contains_xy(self.footprints.shapes, *xyz[:2])
        return bool((is_over & (self._sizes.base_m < xyz[2]) & (xyz[2] < self._sizes.top_m)).any())

    def hides(self, spots: Array, eye: Array) -> Array:
        """Whether a house stands between each spot (n, 3) and the eye. It errs towards yes."""
        xy, towards = spots[:, :2].T, eye - spots
        spot, house = self._houses.query(straight_lines(xy, xy + towards.T[:2]), predicate="intersects")
        share = shapely.distance(points(xy)[spot], self.footprints.shapes[house]) / (norm(towards.T)[spot] + 1e-9)
        line_m = np.minimum(spots[spot, 2] + share * towards[spot, 2], eye[2])
        return np.bincount(spot[line_m < self._sizes.top_m[house]], minlength=len(spots)) > 0

    def local(self, features: Features) -> Features:
        shapes, has_z = features.shapes.copy(), shapely.has_z(features.shapes)
        origin = np.append(self.walkable.origin, 0)
        shapes[has_z] = shapely.transform(shapes[has_z], lambda xyz: xyz - origin, include_z=True)
        shapes[~has_z] = shapely.transform(shapes[~has_z], lambda xy: xy - origin[:2])
        return features.take(np.arange(len(features)), shapes)


def _commonest(z_m: Array, area_m2: Array) -> float:
    distinct_m, which = np.unique(np.append(z_m, 0), return_inverse=True)
    return float(distinct_m[np.bincount(which, np.append(area_m2, 1e-9)).argmax()])


def _solids(buildings: Features, feedback: Feedback) -> Features:
    """A layer of solids has upright faces. One without is footprints, and is raised."""
    faces: Array = single_parts(buildings.shapes, POLYGON)[0]
    is_upright = shapely.has_z(faces) & (shapely.area(faces) < 1e-3 * shapely.length(faces))
    return buildings if len(faces) and is_upright.mean() > 0.1 else generate_buildings(buildings, feedback=feedback)
