"""New routes for a sector: a way round the busy narrows, and the few waypoints that make people take it."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array
from ..shapes import coordinates
from .orders import Order, Orders, Waypoint
from .outlook import COUNTERFLOW_S, Outlook

MOVED_SHARES = (0.3, 0.5, 1.0)
TOLL_WEIGHTS = (0.03, 0.6)  # drawn between these, so that each try finds another way
TOLL_POWER = 4  # so that the tolls along a way add up to little more than the highest
HAZARD_COST = 4.0  # on the ground that the hazard reaches early
MOST_WAYPOINTS = 3
SAME_WAY_SHARE = 0.04
BEYOND_FORK_S = 12.0  # a waypoint stands so far past the last place from which people would turn back
WAYPOINT_RANGE_M = (0.7, 15.0)  # of its width; a wider one is the last resort


class RouteFinder:
    def __init__(self, orders: Orders, rng: np.random.Generator) -> None:
        self._orders = orders
        self._ways = orders.ways
        self._rng = rng

    def for_sector(self, members: Array, order: int, now: Outlook, is_allowed: Array) -> Order | None:
        """For a part of these blocks, which now follow `order`. `is_allowed` is by exit."""
        orders, ways, blocks = self._orders, self._ways, self._orders.blocks
        share = self._rng.choice(MOVED_SHARES)
        moved = share * blocks.size[members].sum()
        block, passage, *_ = orders.passages_of(order, members)
        own = np.bincount(passage, blocks.size[members[block]], len(now.load))
        others = now.load - share * own
        has_room = orders.room - others[2 * orders.narrows.first_exit :: 2] > np.minimum(moved, orders.room) / 4
        cost_s = self._tolled_s(others, moved, (own / orders.narrows.flow_per_s).max())
        cost_s += self._slowed_s(now)
        cost_s += self._hazard_s(members, now)
        tree = ways.to_exits(is_allowed & has_room, cost_s)

        # The waypoints must hold for the last of those who are to follow them.
        extra_s = tree.cost_s[blocks.vertex[members]] - orders.walks.rank_s[order, members]
        start = blocks.vertex[members[np.argsort(extra_s)[[int(0.8 * share * len(members))]]]]
        path = ways.follow([tree], start)
        if not len(path.edge):
            return None
        exit = int(orders.namesake[ways.target_exit[path.end[0]]])
        return Order(self._waypoints(path.edge, cost_s, exit), exit)

    def _tolled_s(self, others: Array, moved: float, usual_s: float) -> Array:
        """By edge. `usual_s` is how long the sector's narrowest place needs to pass it now."""
        ways, narrows = self._ways, self._orders.narrows
        against = others.reshape(-1, 2)[:, ::-1].ravel()
        busy_s = (others + against + moved) / narrows.flow_per_s
        usual_s = max(usual_s, 1)
        weight = np.exp(self._rng.uniform(*np.log(TOLL_WEIGHTS)))
        toll_s = weight * usual_s * (busy_s / usual_s) ** TOLL_POWER + COUNTERFLOW_S * np.minimum(against / moved, 1)
        edge_s = np.bincount(narrows.crossing_edge, toll_s[narrows.crossing_passage], len(ways.start_cost_s))
        target, edge = ways.graph.edges_into(np.arange(len(ways.target_exit)))
        edge_s[edge] += toll_s[2 * (narrows.first_exit + ways.target_exit[target])]
        return np.asarray(ways.start_cost_s + edge_s)

    def _slowed_s(self, now: Outlook) -> Array:
        """By edge: one who joins a stream is slowed by it, and slows it."""
        narrows, graph = self._orders.narrows, self._ways.graph
        slowing = np.maximum(now.slowing[::2], now.slowing[1::2])[narrows.crossing_passage // 2]
        rows, by_place = np.flatnonzero(slowing), np.zeros(narrows.place.max() + 2)
        np.maximum.at(by_place, narrows.place[graph.edges[1, narrows.crossing_edge[rows]]], slowing[rows])
        return np.asarray(2 * graph.walk_s * by_place[narrows.place][graph.edges[1]])

    def _hazard_s(self, members: Array, now: Outlook) -> Array | float:
        """By edge, for a sector that loses people."""
        orders, graph, lost = self._orders, self._ways.graph, now.lost[members]
        if orders.reached_s is None or not lost.any():
            return 0.0
        block = self._rng.choice(members, p=lost / lost.sum())
        by_s = orders.blocks.ready_s[block] + self._rng.uniform(0.3, 1.5) * now.time_s[block]
        return np.asarray(HAZARD_COST * graph.walk_s * (orders.reached_s < by_s)[graph.edges[1]])

    def _waypoints(self, edges: Array, cost_s: Array, exit: int) -> tuple[Waypoint, ...]:
        """Backwards from the exit: each is the earliest place from which people take the path of their own accord."""
        orders, narrows, graph = self._orders, self._orders.narrows, self._ways.graph
        tolerance_s = SAME_WAY_SHARE * graph.walk_s[edges].sum() + 2
        via: list[Waypoint] = []
        while len(edges) and len(via) < MOST_WAYPOINTS:
            own = self._ways.follow([orders.tree(via[0] if via else exit)], graph.edges[0, edges])
            regret_s = np.bincount(own.walker, cost_s[own.edge], len(edges)) - np.cumsum(cost_s[edges][::-1])[::-1]
            if regret_s[0] <= tolerance_s:
                break
            fork = np.flatnonzero(regret_s > tolerance_s)[-1]
            crosses, passage = narrows.crossed_on(edges[fork + 1 : -1])
            middles = coordinates(shapely.centroid(narrows.lines[passage // 2]))
            has_room = (narrows.width_m[passage // 2] >= WAYPOINT_RANGE_M[0]) & graph.walkable.in_room(middles)
            if not has_room.any():
                break
            crosses, passage = crosses[has_room] + fork + 1, passage[has_room]
            so_far_s = np.cumsum(graph.walk_s[edges])
            is_beyond = so_far_s[crosses] > so_far_s[fork] + BEYOND_FORK_S
            best = np.argmax(2 * (narrows.width_m[passage // 2] <= WAYPOINT_RANGE_M[1]) + is_beyond)
            via.insert(0, Waypoint(int(passage[best])))
            edges = edges[: crosses[best] + 1]
        return tuple(via)
