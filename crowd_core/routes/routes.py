"""All the shortest-path trees of a run as one set of arrays, so that one step serves people with different exits."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..feedback import SILENT, Feedback
from .paths import Network, Paths
from .portals import open_portals

MOST_VERTICES = 30_000_000


class Routes:
    """Arrays are by vertex, and are those of `Paths` and `Portals`. They grow as trees are asked for."""

    atlas_xy: Array
    onward: Array
    remaining_m: Array
    near_steps: Array
    exit: Array
    landing: Array
    must_reach: Array  # exits and landings are not passed by walking past them: one has to get there
    xy: Array
    forward: Array
    left_m: Array
    right_m: Array

    def __init__(self, network: Network) -> None:
        self._network, self.walkable, self.exits = network, network.walkable, network.exits
        self.stairs = network.stairs
        self._numbers: dict[tuple[tuple[int, ...], float], int] = {}
        self._trees: list[Paths] = []
        self._first = [0]
        self.trees_to([tuple(range(len(self.exits.names)))])

    def trees_to(self, exit_sets: list[tuple[int, ...]], within_m: float = np.inf) -> Array:
        """The number of the tree that leads to the nearest exit of each set."""
        new = [key for key in dict.fromkeys((exits, within_m) for exits in exit_sets) if key not in self._numbers]
        if np.isinf(within_m) and self._first[-1] + len(new) * self._network.xy.shape[1] > MOST_VERTICES:
            raise InputError(
                f"People are bound for {len(new):,} different exits, too many for a scene of this size. "
                "Give exits that belong together one name, or cut out a smaller district."
            )
        if parts := [self._grow(*key) for key in new]:
            for name in parts[0]:
                earlier = [getattr(self, name)] if hasattr(self, name) else []
                setattr(self, name, np.concatenate([*earlier, *(part[name] for part in parts)], axis=-1))
        return np.array([self._numbers[exits, within_m] for exits in exit_sets], int)

    def tree_of(self, vertex: Array) -> Array:
        return np.searchsorted(self._first, vertex, "right") - 1

    def best_vertex(self, xy: Array, tree: Array, keep_exit: Array | int = -1, feedback: Feedback = SILENT) -> Array:
        """`Paths.best_vertex`, for points that each have their own tree."""
        best, keep_exit = np.full(len(tree), -1), np.broadcast_to(keep_exit, len(tree))
        for number in np.unique(tree):
            rows = np.flatnonzero(tree == number)
            vertex = self._trees[number].best_vertex(xy[:, rows], keep_exit[rows], feedback)
            best[rows] = np.where(vertex >= 0, vertex + self._first[number], -1)
        return best

    def _grow(self, exits: tuple[int, ...], within_m: float) -> dict[str, Array]:
        paths, first = self._network.shortest_paths(exits, within_m), self._first[-1]
        self._numbers[exits, within_m] = len(self._trees)
        self._trees.append(paths)
        self._first.append(first + len(paths.onward))
        return {
            "atlas_xy": paths.xy,
            "onward": paths.onward + first,
            "remaining_m": paths.remaining_m,
            "near_steps": paths.near_steps,
            "exit": paths.exit,
            "landing": paths.landing,
            "must_reach": (paths.landing >= 0) | (paths.onward == np.arange(len(paths.onward))),
            **vars(open_portals(paths, self.exits)),
        }
