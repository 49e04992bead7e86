"""The straight skeleton of many polygons at once: the ridges, hips and valleys of a roof of one pitch.

Every edge moves inwards at the same speed. In each round, every polygon goes on to its next event: an edge shrinks to
nothing, or a reflex corner runs into an edge and cuts it in two. No two events may coincide, so the caller shakes the
corners a little.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, cross, dot, least_by, left_of, ragged_range, run_starts, slices
from ..feedback import Feedback
from .pieces import direction_and_length

_SLACK_M = 1e-9
_PAIRS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Skeleton:
    """Edge i starts at corner i. The first nodes are the corners; a node's z is its distance from its edges."""

    nodes: Array  # (3, m)
    node_owner: Array
    arcs: Array  # (4, k): the older node, the newer node, and the edges on the left and on the right


def straight_skeleton(xy: Array, following: Array, owner: Array, feedback: Feedback) -> Skeleton:
    """Corners (2, n) sorted by owner, with the inside on the left. The caller must check the result."""
    front = _Front(xy, following, owner)
    for _ in range(2 * np.bincount(owner).max()):
        feedback.progress(0)
        if not front.is_live.any():
            break
        front.advance()
    return Skeleton(np.hstack(front.nodes), np.concatenate(front.node_owner), np.hstack(front.arcs))


def corner_velocity(normal_in: Array, normal_out: Array) -> Array:
    """How the meeting point of two edges moves."""
    both = normal_in + normal_out
    return 2 * both / np.maximum(dot(both, both), 1e-30)


class _Front:
    """The moving corners, linked into loops. Each polygon has spare slots behind its own, for the cuts."""

    def __init__(self, xy: Array, following: Array, owner: Array) -> None:
        corners, counts = np.arange(len(owner)), np.bincount(owner)
        first = np.cumsum(counts) - counts
        slots, size = corners + first[owner], 2 * len(owner)
        self.along = direction_and_length(xy[:, following] - xy)[0]
        self.normal = left_of(self.along)
        self.nodes, self.node_owner = [np.vstack([xy, np.zeros(len(owner))])], [owner]
        self.arcs = [np.empty((4, 0), int)]
        self.node_count, self.spare, self.time = len(owner), 2 * first + counts, np.zeros(len(counts))
        self.owner, self.last_slot = np.repeat(owner, 2), 2 * (first + counts) - 1
        self.xy, self.velocity = np.zeros((2, 2, size))
        self.is_live, self.is_reflex = np.zeros((2, size), bool)
        self.node, self.edge_in, self.edge_out, self.before, self.after = np.zeros((5, size), int)
        self.edge_out[slots] = corners
        self._link(slots, slots[following])
        self._start(slots, corners, xy)

    def advance(self) -> None:
        live = np.flatnonzero(self.is_live)
        wait, target = self._collapse_waits(live), np.full(len(live), -1)
        self._note_cuts(live, wait, target)
        owner = self.owner[live]
        least = least_by(owner, wait, len(self.time), np.inf)
        is_stuck = np.isinf(least) | (self.spare > self.last_slot)
        self.is_live[live[is_stuck[owner]]] = False
        least[is_stuck] = 0
        due = np.flatnonzero((wait == least[owner]) & ~is_stuck[owner])
        due = due[run_starts(owner[due])]
        self.time += least
        self.xy[:, live] += self.velocity[:, live] * least[owner]
        is_cut = target[due] >= 0
        self._collapse(live[due[~is_cut]])
        self._cut(live[due[is_cut]], target[due[is_cut]])

    def _collapse_waits(self, start: Array) -> Array:
        end, along = self.after[start], self.along[:, self.edge_out[start]]
        length_m = np.maximum(dot(self.xy[:, end] - self.xy[:, start], along), 0)
        closing = dot(self.velocity[:, start] - self.velocity[:, end], along)
        return np.divide(length_m, closing, out=np.full(len(start), np.inf), where=closing > 1e-12)

    def _note_cuts(self, live: Array, wait: Array, target: Array) -> None:
        """Where a corner hits an edge before its own edge is gone, shorten its wait and note that edge's start."""
        owner, reflex = self.owner[live], np.flatnonzero(self.is_reflex[live])
        counts = np.bincount(owner)
        for some in slices(len(reflex), max(_PAIRS_AT_ONCE // counts.max(), 1)):
            which, rank = ragged_range(counts[owner[reflex[some]]])
            row = reflex[some][which]
            corner, start = live[row], live[(np.cumsum(counts) - counts)[owner[row]] + rank]
            normal = self.normal[:, self.edge_out[start]]
            gap_m, closing = (
                dot(self.xy[:, corner] - self.xy[:, start], normal),
                1 - dot(self.velocity[:, corner], normal),
            )
            near = np.flatnonzero((gap_m > -_SLACK_M) & (closing > 1e-9))
            row, corner, start, until = row[near], corner[near], start[near], np.maximum(gap_m[near], 0) / closing[near]
            end, along = self.after[start], self.along[:, self.edge_out[start]]
            at, low, high = (dot(self.xy[:, i] + self.velocity[:, i] * until, along) for i in (corner, start, end))
            is_apart = (
                (start != corner) & (end != corner) & (start != self.after[corner]) & (end != self.before[corner])
            )
            hits = np.flatnonzero(is_apart & (at >= low) & (at <= high) & (until < wait[row]))
            hits = hits[np.lexsort([until[hits], row[hits]])]
            hits = hits[run_starts(row[hits])]
            wait[row[hits]], target[row[hits]] = until[hits], start[hits]

    def _collapse(self, start: Array) -> None:
        end = self.after[start]
        beyond, is_slower = self.after[end], (self.velocity[:, start] ** 2 - self.velocity[:, end] ** 2).sum(axis=0) < 0
        xy = self.xy[:, np.where(is_slower, start, end)]  # a fast corner's place is less exact
        node = self._new_nodes(xy, self.owner[start])
        is_last = self.after[beyond] == start  # a triangle ends in one point
        self._stop(np.concatenate([start, end, beyond[is_last]]), np.concatenate([node, node, node[is_last]]))
        start, end, beyond = start[~is_last], end[~is_last], beyond[~is_last]
        self.edge_out[start] = self.edge_out[end]
        self._link(start, beyond)
        self._start(start, node[~is_last], xy[:, ~is_last])

    def _cut(self, corner: Array, start: Array) -> None:
        xy, owner, end, beyond = self.xy[:, corner], self.owner[corner], self.after[start], self.after[corner]
        node, twin = self._new_nodes(xy, owner), self.spare[owner]
        self.spare[owner] += 1
        self._stop(corner, node)
        self.edge_out[twin], self.edge_out[corner] = self.edge_out[corner], self.edge_out[start]
        for before, after in ((corner, end), (start, twin), (twin, beyond)):
            self._link(before, after)
        self._start(np.concatenate([corner, twin]), np.tile(node, 2), np.tile(xy, 2))

    def _link(self, before: Array, after: Array) -> None:
        self.after[before], self.before[after] = after, before

    def _start(self, slots: Array, node: Array, xy: Array) -> None:
        self.edge_in[slots] = self.edge_out[self.before[slots]]
        normal_in, normal_out = self.normal[:, self.edge_in[slots]], self.normal[:, self.edge_out[slots]]
        self.xy[:, slots], self.velocity[:, slots] = xy, corner_velocity(normal_in, normal_out)
        self.node[slots], self.is_live[slots], self.is_reflex[slots] = node, True, cross(normal_in, normal_out) < 0

    def _stop(self, slots: Array, node: Array) -> None:
        self.arcs.append(np.array([self.node[slots], node, self.edge_in[slots], self.edge_out[slots]]))
        self.is_live[slots] = False

    def _new_nodes(self, xy: Array, owner: Array) -> Array:
        self.nodes.append(np.vstack([xy, self.time[owner]]))
        self.node_owner.append(owner)
        self.node_count += len(owner)
        return np.arange(self.node_count - len(owner), self.node_count)
