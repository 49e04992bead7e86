"""A cost field brought up to date after a change of some edges. Only the vertices that it may concern are searched.

Those are the ones whose path used a changed edge, and the ones for which a way by a cheaper edge could be quicker.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from ..arrays import Array, behind, first_marked, norm, onward_within, rows_by_key, run_starts
from .destinations import Destinations, DestinationSet
from .fields import CostField, mean_directions
from .graph import LONGEST_SEARCH_S, Conditions

SAME_COST_S = 1e-6  # a path stays as it is unless another is quicker by more
TOGETHER_M = 128.0  # cheaper edges in one square of this size are judged as one


def repair_field(
    field: CostField,
    destinations: Destinations,
    wanted: DestinationSet,
    conditions: Conditions,
    changed: Array,
    least_s: Array | float = 0.0,
) -> tuple[Array, Array]:
    """Changes a whole field in place. `least_s` is a cost that each vertex cannot get below.

    Gives the vertices that now take another edge, and those whose edge has changed or whose approach has.
    """
    graph, extra_s = field.graph, conditions.extra_s
    targets = destinations.targets(wanted)
    arrival_s = extra_s[graph.arrival_edges[targets]]
    start, end = graph.edges[:, changed]
    is_arrival = np.isin(changed, graph.arrival_edges[targets])
    broken = start[(field.edge[start] == changed) | is_arrival]
    offer_s = graph.walk_s[changed] + extra_s[changed] + np.where(is_arrival, 0, field.cost_s[end])
    gains = offer_s + SAME_COST_S < field.cost_s[start]
    rows = np.union1d(
        behind(field.onward, broken, field.destination), _may_gain(field, start[gains], offer_s[gains], least_s)
    )
    field.sight = conditions.sight
    if not len(rows):
        return rows, rows

    old_edge, old_onward, had_way = field.edge[rows], field.onward[rows], np.isfinite(field.cost_s[rows])
    _search_again(field, rows, targets, arrival_s, extra_s)
    field.opens_s[rows] = conditions.opens_s[field.edge[rows]]
    _name_destinations(field, rows, destinations)
    has_turned = (field.edge[rows] != old_edge) | (field.onward[rows] != old_onward)
    has_turned |= had_way != np.isfinite(field.cost_s[rows])  # a lost target may keep its edge
    turned = rows[has_turned]
    joined = np.union1d(old_onward[has_turned], field.onward[turned])
    row, edge = graph.edges_into(joined)
    feeder = graph.edges[0, edge]
    feeds = field.onward[feeder] == joined[row]
    field.approach[:, joined] = mean_directions(graph, feeder[feeds], joined[row[feeds]], row[feeds], len(joined))
    return turned, np.union1d(broken, joined)


def _may_gain(field: CostField, start: Array, offer_s: Array, least_s: Array | float) -> Array:
    """The vertices that would gain by one of these new costs if they could walk to its vertex in a straight line."""
    if not len(start):
        return start
    graph = field.graph
    rows = np.flatnonzero(field.cost_s > np.maximum(least_s, offer_s.min()) + SAME_COST_S / 2)
    xy, cost_s, gains = graph.local_xy.take(rows, 1), field.cost_s[rows], np.zeros(len(rows), bool)
    start_xy = graph.local_xy[:, start]
    column, row = np.floor(start_xy / TOGETHER_M).astype(int)
    for some in rows_by_key((column << 32) + row).values():
        low, high = start_xy[:, some].min(axis=1, keepdims=True), start_xy[:, some].max(axis=1, keepdims=True)
        gains |= cost_s > offer_s[some].min() + norm(xy - np.clip(xy, low, high)) / graph.fastest_mps
    return rows[gains]


def _search_again(field: CostField, rows: Array, targets: Array, arrival_s: Array, extra_s: Array) -> None:
    """New costs and edges for these vertices, given those of all the others.

    As in a whole search, a way ends at the first target that it comes to, and none leads to a target that is lost.
    """
    graph, count = field.graph, len(rows)
    roots, lost = targets[np.isfinite(arrival_s)], targets[np.isinf(arrival_s)]
    is_lost, row_of = np.zeros(len(field), bool), np.full(len(field), -1, np.int32)
    is_lost[lost], row_of[rows] = True, np.arange(count)

    def weight_s(edge: Array) -> Array:
        return np.where(is_lost[graph.edges[1, edge]], np.inf, graph.walk_s[edge] + extra_s[edge])

    # Each vertex at the rim starts with its best edge to the outside, and each root with its cost of arriving.
    end, edge = graph.edges_into(rows)
    start = row_of[graph.edges[0, edge]]
    rim, outside = end[start < 0], graph.edges[0, edge[start < 0]]
    outward = graph.edges_between(rows[rim], outside)
    outward_s = weight_s(outward) + field.cost_s[outside]
    best = np.lexsort((outward_s, rim))[run_starts(rim)]
    first_s, first_edge = np.full(count, np.inf), np.zeros(count, int)
    first_s[rim[best]], first_edge[rim[best]] = outward_s[best], outward[best]
    roots = roots[row_of[roots] >= 0]
    is_root = np.zeros(count, bool)
    is_root[row_of[roots]] = True
    first_edge[row_of[roots]] = graph.arrival_edges[roots]
    first_s[row_of[roots]] = extra_s[graph.arrival_edges[roots]]

    # One more vertex, from which the search starts, has an edge of that cost to each of them.
    inner = np.flatnonzero((start >= 0) & ~is_root[start])
    seeds = np.flatnonzero(np.isfinite(first_s))
    first = np.append(np.searchsorted(end[inner], np.arange(count + 1)), len(inner) + len(seeds))
    weights_s, columns = np.append(weight_s(edge[inner]), first_s[seeds]), np.append(start[inner], seeds)
    matrix = csr_matrix((weights_s, columns, first), (count + 1,) * 2)
    cost_s, before, _ = dijkstra(matrix, True, count, True, limit=LONGEST_SEARCH_S, min_only=True)
    cost_s, before = cost_s[:count], before[:count]
    field.cost_s[rows] = cost_s

    edge, onward, has_way = field.edge[rows], field.onward[rows], np.isfinite(cost_s)
    stays = (onward != rows) & ~is_root & (weight_s(edge) + field.cost_s[onward] <= cost_s + SAME_COST_S)
    edge = np.where(stays, edge, first_edge)
    within = np.flatnonzero(has_way & ~stays & (before < count))
    edge[within] = graph.edges_between(rows[within], rows[before[within]])
    field.edge[rows] = np.where(has_way, edge, graph.no_edge)
    field.onward[rows] = np.where(has_way, graph.edges[1, edge], rows)


def _name_destinations(field: CostField, rows: Array, destinations: Destinations) -> None:
    """Each of these vertices takes that of the target or the outside vertex at which its path leaves them."""
    has_way = np.isfinite(field.cost_s[rows])
    roots = rows[has_way & (field.onward[rows] == rows)]
    field.destination[rows[~has_way]] = -1
    field.destination[roots] = destinations.of_target[roots]
    onward = onward_within(field.onward, rows)
    last = rows[first_marked(onward, onward == np.arange(len(rows)))]
    field.destination[rows] = field.destination[field.onward[last]]
