"""Routes as the flow model sees them: a *checkpoint* wherever a path passes a line, and one at its end."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from ..arrays import Array, first_marked, norm, run_starts
from ..routes.gaps import Gaps
from ..routes.graph import Graph
from .network import Network, crossings_of

UNKNOWN = -1
SPARE_SHARE = 0.5  # of rows at the table's end, so that adding a few does not copy them all


class Paths(Protocol):
    """A forest of the graph's vertices, such as the waypoints."""

    vertex: Array
    onward: Array
    destination: Array
    remaining_m: Array


class Checkpoints:
    """A forest that only grows. What one passes at a checkpoint is a *passage*: a line, or after them a destination.

    The lines are the network's, and then the `other_lines`, which part no places.
    """

    def __init__(self, network: Network, graph: Graph, other_lines: Gaps) -> None:
        self._network = network
        self._graph = graph
        self._lines = [network.lines, other_lines]
        self.first_destination = len(network.lines.lines) + len(other_lines.lines)
        self._count = 0
        self.passage = np.empty(0, np.int32)
        self.way = np.empty(0, np.int8)  # through its line: 0 or 1
        self.place = np.empty(0, np.int32)  # in which one waits for it
        self.onward = np.empty(0, np.int32)  # the last one's is itself
        self.remaining_m = np.empty(0)  # as for waypoints
        self.pace = np.empty(0, np.float32)  # the share of one's speed that slope and cover leave there
        self.forget_paths()

    def forget_paths(self) -> None:
        """Due when the rows of the paths have changed their meaning."""
        self._after_row = np.empty(0, np.int32)

    def first_on(self, paths: Paths, row: Array, atlas_xy: Array) -> Array:
        """For those who walk from these places straight to a row of the paths, and on from there."""
        then = self.first_from(paths, row)
        end, to_m = self._graph.xy[:, paths.vertex[row]], paths.remaining_m[row]
        from_m, own = to_m + norm(end - atlas_xy), np.arange(len(row))
        return self._add_legs(atlas_xy, end, from_m, to_m, np.ones(len(row)), own, then)

    def first_from(self, paths: Paths, row: Array) -> Array:
        self._follow(paths, row)
        return np.asarray(self._after_row[row])

    def _follow(self, paths: Paths, starts: Array) -> None:
        """Give checkpoints to those parts of these paths that have none yet."""
        if missing := len(paths.onward) - len(self._after_row):
            self._after_row = np.append(self._after_row, np.full(missing, UNKNOWN, np.int32))
        after, found = self._after_row, []
        while len(starts := np.unique(starts[after[starts] == UNKNOWN])):
            after[starts] = UNKNOWN - 1
            found.append(starts)
            starts = paths.onward[starts]
        if not found:
            return
        graph, rows = self._graph, np.sort(np.concatenate(found))
        is_root = paths.onward[rows] == rows
        if len(roots := rows[is_root]):
            place = self._network.places_at(graph.xy[:, paths.vertex[roots]])
            own = self._count + np.arange(len(roots))
            self._append(self.first_destination + paths.destination[roots], 0, place, own, 0.0, 1.0)
            after[roots] = own

        rows = rows[~is_root]
        onward = paths.onward[rows]
        start, end = (graph.xy[:, paths.vertex[ends]] for ends in (rows, onward))
        end = np.where(graph.walkable.sheet_of(start) == graph.walkable.sheet_of(end), end, start)
        from_m, to_m = paths.remaining_m[rows], paths.remaining_m[onward]
        # Steps are the business of the openings on them.
        pace = np.where(graph.near_steps[paths.vertex[rows]], 1, norm(end - start) / np.maximum(from_m - to_m, 1e-6))
        following = np.where(after[onward] < 0, np.searchsorted(rows, onward), np.arange(len(rows)))
        after[rows] = self._add_legs(start, end, from_m, to_m, pace, following, after[onward])

    def _add_legs(
        self, start: Array, end: Array, from_m: Array, to_m: Array, pace: Array, following: Array, then: Array
    ) -> Array:
        """The first checkpoint from the start of each leg. A leg that follows itself leads on to checkpoint `then`."""
        network, opening_count = self._network, len(self._network.lines.lines)
        at_openings, at_others = (crossings_of(lines, start, end) for lines in self._lines)
        leg, share = np.append(at_openings.leg, at_others.leg), np.append(at_openings.share, at_others.share)
        place = network.sides[at_openings.way, at_openings.opening]
        if len(own := at_others.leg):
            place = np.append(place, network.places_at(start[:, own] + at_others.share * (end - start)[:, own]))
        passage = np.append(at_openings.opening, opening_count + at_others.opening)
        order = np.lexsort((share, leg))
        leg, share, way = leg[order], share[order], np.append(at_openings.way, at_others.way)[order]

        is_last, firsts = following == np.arange(len(following)), run_starts(leg)
        first = np.where(is_last, then, UNKNOWN)
        first[leg[firsts]] = self._count + firsts
        first = first[first_marked(following, first != UNKNOWN)]
        onward = np.where(is_last, then, first[following])[leg]
        within = np.flatnonzero(np.diff(leg) == 0)
        onward[within] = self._count + within + 1
        self._append(passage[order], way, place[order], onward, from_m[leg] + share * (to_m - from_m)[leg], pace[leg])
        return first

    def _append(self, passage: Array, *others: Array | float) -> None:
        rows = slice(self._count, self._count + len(passage))
        self._count = rows.stop
        for name, values in zip(("passage", "way", "place", "onward", "remaining_m", "pace"), (passage, *others)):
            if self._count > len(getattr(self, name)):
                setattr(self, name, np.resize(getattr(self, name), int(self._count * (1 + SPARE_SHARE))))
            getattr(self, name)[rows] = values
