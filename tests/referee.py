"""The rules that every run must keep, checked at every step, on geometry that the engine has not touched."""

import numpy as np
import shapely
from scipy.spatial import cKDTree

SPACING_M, WALL_DISTANCE_M = 0.27, 0.125  # of centres, as docs/method.md promises
ROUNDING_M = 0.001  # walkers are float32
SEAM_M = 0.005  # the engine closes cracks between polygons, and straightens their outlines, by this much at most
POINTS_AT_ONCE = 200_000


class Referee:
    """An observer. Nobody comes too near a wall or another body, crosses a wall, or jumps."""

    def __init__(self, scene):
        on_level = np.array([np.nan_to_num(scene.loose_numbers("level")), scene.loose_numbers("joins_level")])
        self._ground = {}
        for level in np.unique(on_level[~np.isnan(on_level)]):
            pieces = shapely.make_valid(scene.shapes[(on_level == level).any(axis=0)])
            area = shapely.union_all(shapely.buffer(pieces, SEAM_M, join_style="mitre"))
            self._ground[level] = area, area.buffer(ROUNDING_M - WALL_DISTANCE_M)
            shapely.prepare(self._ground[level])

    def start(self, outset, step_s):
        self._walkable = outset.walkable
        self._top_m = outset.settings.bodies.top_speed_ratio * outset.crowd.speed_mps * step_s + ROUNDING_M
        self._last_xy = self._walkable.world_xy(outset.crowd.xy)
        self._steps, self._points, self._standing = [], 0, None

    def note_standing(self, standing, t_s):
        self._standing = standing

    def watch(self, walkers, t_s):
        rows = np.flatnonzero(~walkers.is_out)
        person, xy, sheet = walkers.person[rows], walkers.xy[:, rows], walkers.sheet[rows]
        if still := self._standing:
            person, xy, sheet = (
                np.append(person, still.person),
                np.hstack([xy, still.xy]),
                np.append(sheet, still.sheet),
            )
        step, xy = np.full(len(person), len(self._steps)), xy + self._walkable.origin
        self._steps.append((person, self._walkable.levels[sheet], step, self._last_xy[:, person], xy))
        self._last_xy[:, person] = xy
        self._points += len(person)
        if self._points > POINTS_AT_ONCE:
            self._judge()

    def finish(self, result):
        if self._steps:
            self._judge()

    def _judge(self):
        person, level, step, before, xy = (np.concatenate(column, axis=-1) for column in zip(*self._steps))
        self._steps, self._points = [], 0
        move_m = np.hypot(*(xy - before))
        assert (move_m <= self._top_m[person]).all(), "a jump"
        apart = xy.T + np.outer(step, [np.ptp(xy[0]) + 1, 0]) + np.outer(level, [0, np.ptp(xy[1]) + 1])
        tree = cKDTree(apart, balanced_tree=False, compact_nodes=False)
        assert not len(tree.query_pairs(SPACING_M - ROUNDING_M, output_type="ndarray")), "bodies too close"
        for number in np.unique(level):
            area, clear_of_walls = self._ground[number]
            assert shapely.contains_xy(clear_of_walls, *xy[:, level == number]).all(), "too near a wall"
            # A shorter move cannot lead from the clear ground on one side of a wall to that on the other.
            long = (level == number) & (move_m > 2 * (WALL_DISTANCE_M - SEAM_M - ROUNDING_M))
            moves = shapely.linestrings(np.stack([before[:, long].T, xy[:, long].T], axis=1))
            assert shapely.covers(area, moves).all(), "through a wall"


class FlowReferee(Referee):
    """For the flow model, in which people take no room. Nobody crosses a wall."""

    def note_standing(self, standing, t_s):
        self._last_xy[:, standing.person] = standing.xy + self._walkable.origin

    def watch(self, walkers, t_s):
        self.note_corners(walkers.person, walkers.xy, walkers.sheet)

    def note_corners(self, person, xy, sheet):
        xy = xy + self._walkable.origin
        moves = shapely.linestrings(np.stack([self._last_xy[:, person].T, xy.T], axis=1))
        self._last_xy[:, person] = xy
        for level, (area, _) in self._ground.items():
            own = moves[(self._walkable.levels[sheet] == level) & (shapely.length(moves) > 0)]
            assert shapely.covers(area, own).all(), "through a wall"
