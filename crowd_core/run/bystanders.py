"""Those who stand on the scene, at their start or a stop. They cost a step nothing, unless somebody comes near."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array, capped, cross, dot, left_of, norm, side_by_side, unit, where_true
from ..city.walkable import Walkable
from ..motion.walkers import Walkers
from ..region import Sieve

MAKING_WAY_M = 1.2  # from someone who wants to pass
PATH_HALF_WIDTH_M = 0.6
ASIDE_MPS = 0.5
ARRIVAL_S = 0.7  # in which one would reach one's place at the present pace
BYSTANDER_HALTED = 0.2  # one passes them closely, and does not queue behind them
FARTHEST_ASIDE_M = 1.5  # from their own place, or a stream would carry them off


@dataclass(frozen=True)
class Standing:
    """Some of the bystanders."""

    person: Array
    xy: Array  # (2, n), local
    sheet: Array


NOBODY_STANDING = Standing(np.empty(0, int), np.empty((2, 0), np.float32), np.empty(0, int))


@dataclass(frozen=True)
class Passers:
    """The walkers, and those who are waiting to step onto the scene. The heading of the latter is zero."""

    xy: Array  # (2, n), local
    sheet: Array
    heading: Array
    is_halted: Array


@dataclass(frozen=True)
class Stirred(Standing):
    """The bystanders who have a passer near them."""

    velocity: Array
    aside: Array  # (2, n): the direction in which each makes way or goes to their place, or zero
    pace_mps: Array  # 0 for one who may not move


class Bystanders:
    def __init__(self, walkable: Walkable, start_xy: Array) -> None:
        """`start_xy` is everyone's first place, in the atlas."""
        self._walkable = walkable
        self._xy = np.ascontiguousarray(walkable.local_xy(start_xy), np.float32)
        self._sheet = walkable.sheet_of(start_xy)
        self._velocity = np.zeros_like(self._xy)
        self._start_xy = start_xy
        self._own_xy = self._xy.copy()  # the place from which one makes way
        self._has_moved = np.zeros(len(self._sheet), bool)
        self.is_standing = np.zeros(len(self._sheet), bool)
        self.people = np.empty(0, int)
        self.moving = np.empty(0, int)  # the people who are on the way to their places at a stop
        self._aim_xy = np.empty((2, 0))

    def add(self, people: Array) -> None:
        self.is_standing[people] = True
        self.people = np.append(self.people, people)

    def take_over(self, walkers: Walkers) -> None:
        self.add(walkers.person)
        self.note_places(walkers)
        self._has_moved[walkers.person] = True
        self._sheet[walkers.person] = walkers.sheet
        self._own_xy[:, walkers.person] = walkers.xy

    def send(self, people: Array, atlas_xy: Array) -> None:
        """These, and no others, head for these places until the next review."""
        self._own_xy[:, self.moving] = self._xy[:, self.moving]
        self.moving, self._aim_xy = people, self._walkable.local_xy(atlas_xy)

    def remove(self, people: Array) -> None:
        if self.is_standing[people].any():
            self.is_standing[people] = False
            self.people = self.people[self.is_standing[self.people]]

    def glide(self, speed_mps: Array, step_s: float) -> Array:
        """With no bodies in the way, those who were sent somewhere go straight there. `speed_mps` is by person.

        Gives how far each of them went.
        """
        move = capped(self._aim_xy - self._xy[:, self.moving], speed_mps[self.moving] * step_s)
        self._xy[:, self.moving] += move
        return norm(move)

    def atlas_xy(self, people: Array) -> Array:
        """Where these people stand, or will step onto the scene."""
        moved_xy = self._walkable.atlas_xy(self._xy[:, people], self._sheet[people])
        return np.where(self._has_moved[people], moved_xy, self._start_xy[:, people])

    def standing(self, but: Array | None = None) -> Standing:
        if not len(self.people):
            return NOBODY_STANDING
        is_other = self.is_standing.copy()
        if but is not None:
            is_other[but] = False
        others = where_true(is_other)
        return Standing(others, self._xy.take(others, 1), self._sheet[others])

    def stirred_by(self, passers: Passers, range_m: float) -> Stirred:
        """On any level, as a passer may be about to change to theirs."""
        moving, to_aim = self.moving, self._aim_xy - self._xy[:, self.moving]
        passers = side_by_side(
            [Passers(self._xy[:, moving], self._sheet[moving], unit(to_aim), np.zeros(len(moving), bool)), passers]
        )
        people = self.people[Sieve(passers.xy / range_m).may_hold(self._xy.take(self.people, 1) / range_m)]
        tree = cKDTree(passers.xy.T, balanced_tree=False, compact_nodes=False)
        distance_m, nearest = tree.query(self._xy.take(people, 1).T, distance_upper_bound=range_m)
        people, nearest = people[np.isfinite(distance_m)], nearest[np.isfinite(distance_m)]
        xy, sheet = self._xy.take(people, 1), self._sheet[people]

        offset, heading = xy - passers.xy[:, nearest], passers.heading[:, nearest]
        may_move = (norm(offset) < MAKING_WAY_M) & (sheet == passers.sheet[nearest])
        left_m = cross(heading, offset)
        is_in_path = may_move & (dot(heading, offset) >= 0) & (np.abs(left_m) < PATH_HALF_WIDTH_M)
        # Someone who stands on the very spot of a newcomer has to choose a direction.
        away = unit(offset + np.array([[1e-3], [0]]))
        aside = np.where(heading.any(axis=0), left_of(heading) * np.where(left_m < 0, -1, 1), away) * is_in_path
        from_start = xy - self._own_xy[:, people]
        is_at_limit = (norm(from_start) >= FARTHEST_ASIDE_M) & (dot(aside, from_start) >= 0)
        goes_back = is_at_limit & is_in_path & passers.is_halted[nearest]  # or they would bar the way for good
        aside = np.where(goes_back, -unit(from_start), aside)
        may_move &= ~is_at_limit | goes_back
        pace_mps = ASIDE_MPS * may_move
        rows = np.flatnonzero(nearest < len(moving))
        rows = rows[moving[nearest[rows]] == people[rows]]  # the nearest passer is oneself
        aside[:, rows], pace_mps[rows] = heading[:, rows], norm(to_aim)[nearest[rows]] / ARRIVAL_S
        velocity = self._velocity.take(people, 1) * (pace_mps > 0)
        return Stirred(people, xy, sheet, velocity, aside.astype(np.float32), pace_mps)

    def note_places(self, stirred: Walkers) -> None:
        self._has_moved[stirred.person] |= stirred.walked_m > 0
        self._xy[:, stirred.person] = stirred.xy
        self._velocity[:, stirred.person] = stirred.velocity
