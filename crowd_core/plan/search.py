"""The search for sectors. A *sector* is a connected piece of blocks that have one order.

It begins with everyone bound for their nearest exit. Then it moves the borders between sectors, and gives a part of one
sector a new route, for as long as the outlook improves by more than another sector is worth.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np

from ..arrays import Array, rows_by_key
from ..feedback import Feedback
from .orders import OWN, Order, Orders
from .outlook import Outlook, Reckoner
from .routes import RouteFinder

SECTOR_SHARE, SIGN_SHARE = 0.004, 0.001  # of the mean time: what each must gain
LEAST_GAIN_SHARE = 0.0002
MOST_ROUNDS, MOST_FAILURES = 24, 5
NEW_ROUTES, OFFERS = 3, 7  # in each round
MOST_SWEEPS = 4
SHIFT_SHARE, OFFER_SHARE = 0.04, 0.15  # of the blocks in question: the first step of a border
SMALL_SIDE_SHARE = 0.25
LEAST_WAIT_SHARE = 0.02  # of the time; with less there is no need of a new route


@dataclass(frozen=True)
class Layout:
    choice: Array  # by block: its order
    sector: Array  # by block, or -1 for one with a journey of its own
    outlook: Outlook

    @property
    def count(self) -> int:
        return int(self.sector.max() + 1)

    @property
    def score(self) -> float:
        return self.outlook.cost_s + SECTOR_SHARE * self.count * self.outlook.mean_s

    def beats(self, other: Layout, by_share: float = LEAST_GAIN_SHARE) -> bool:
        return other.score - self.score > by_share * other.outlook.mean_s

    def members(self) -> dict[int, Array]:
        """The blocks of each sector."""
        return {sector: rows for sector, rows in rows_by_key(self.sector).items() if sector >= 0}


@dataclass(frozen=True)
class Offer:
    order: int
    members: Array  # the blocks of a sector
    worth_s: float  # a guess at the time that it would save them all

    @property
    def key(self) -> tuple[int, int]:
        return self.order, self.members[0]


class Search:
    def __init__(self, orders: Orders, is_allowed: Array, most: int, rng: np.random.Generator) -> None:
        """`is_allowed` is by exit."""
        self._orders = orders
        self.blocks = orders.blocks
        self._most = most
        self._rng = rng
        self._routes = RouteFinder(orders, rng)
        self.is_allowed = is_allowed
        self.nearest = self._nearest_exits()
        self.reckoner = Reckoner(orders)

    def layout(self, choice: Array) -> Layout:
        return Layout(choice, self.blocks.pieces(choice), self.reckoner(choice))

    def improved(self, layout: Layout, feedback: Feedback, rounds: int = MOST_ROUNDS) -> Layout:
        best, failures, tried = self.settled(layout), 0, set[tuple[int, int]]()
        for done in range(rounds):
            feedback.progress(done / rounds)
            self._find_routes(best)
            numbers = [n for n, order in enumerate(self._orders.known) if order != OWN and self.is_allowed[order.exit]]
            offers = [offer for offer in self.offers(best, numbers) if offer.key not in tried][:OFFERS]
            trials = [(trial, offer) for offer in offers if (trial := self.taken_up(best, offer))]
            failures += 1
            if trials:
                trial, offer = min(trials, key=lambda pair: pair[0].score)
                tried.add(offer.key)
                if (trial := self.settled(trial, offer.members)).beats(best):
                    best, failures = trial, 0
            if failures == MOST_FAILURES:
                break
        return self.settled(self._with_fewer_signs(best))

    def taken_up(self, layout: Layout, offer: Offer) -> Layout | None:
        """By the share of the sector that gains most, if any does. The gain need not yet be worth a sector."""
        line = _Line(self, layout, offer.members, offer.order, layout.choice[offer.members[0]])
        cut = line.descend(0, OFFER_SHARE, lambda trial: trial.outlook.cost_s)
        return min(line.cut(cut), line.cut(len(line)), key=lambda trial: trial.score) if cut else None

    def settled(self, layout: Layout, changed: Array | None = None) -> Layout:
        """With the borders moved, beginning at the `changed` blocks; and with no more sectors than are allowed."""
        rows = np.arange(len(self.blocks))
        layout = self._balanced(layout, np.isin(rows, rows if changed is None else changed))
        while layout.count > self._most and (merged := self._merged(layout)):
            layout = self._balanced(merged, merged.choice != layout.choice)
        return layout

    def _with_fewer_signs(self, layout: Layout) -> Layout:
        """Without the waypoints that gain next to nothing."""
        for rows in layout.members().values():
            for waypoint in self._orders.known[layout.choice[rows[0]]].via:
                order, choice = self._orders.known[layout.choice[rows[0]]], layout.choice.copy()
                choice[rows] = self._orders.add(Order(tuple(it for it in order.via if it != waypoint), order.exit))
                trial = self.layout(choice)
                layout = layout if layout.beats(trial, SIGN_SHARE) else trial
        return layout

    def _nearest_exits(self) -> Array:
        """Of those exits that are nearest for the most people."""
        orders, ways, blocks = self._orders, self._orders.ways, self.blocks
        is_kept, exit = self.is_allowed, np.full(len(blocks), orders.namesake[self.is_allowed.argmax()])
        size = blocks.size * blocks.is_free
        while True:
            root = ways.to_exits(is_kept, ways.start_cost_s).root[blocks.vertex]
            exit[root >= 0] = orders.namesake[ways.target_exit[root[root >= 0]]]
            load = np.bincount(exit[root >= 0], size[root >= 0], len(is_kept))
            if (used := np.count_nonzero(load)) <= self._most:
                break
            is_kept = np.isin(orders.namesake, np.argsort(-load)[: max(self._most, 2 * used // 3)])
        used, which = np.unique(np.where(blocks.is_free, exit, OWN.exit), return_inverse=True)
        return np.array([orders.add(Order((), it)) for it in used.tolist()])[which]

    def _find_routes(self, layout: Layout) -> None:
        """For a few sectors, drawn by what they lose."""
        now, members, size = layout.outlook, layout.members(), self.blocks.size
        exit = self._orders.walks.exit[layout.choice, np.arange(len(size))]
        is_full = now.load[2 * (self._orders.narrows.first_exit + exit)] > self._orders.room[exit]
        waiting, at_risk = (
            np.array([values[rows].sum() for rows in members.values()])
            for values in (size * now.wait_s, now.at_risk + size * is_full)
        )
        need = waiting / max(waiting.sum(), 1) * (waiting.sum() > LEAST_WAIT_SHARE * (size @ now.time_s))
        need += 2 * at_risk / max(at_risk.sum(), 1)
        if not need.any():
            return
        for sector in self._rng.choice(len(need), NEW_ROUTES, p=need / need.sum()).tolist():
            rows = members[sector]
            if order := self._routes.for_sector(rows, layout.choice[rows[0]], now, self.is_allowed):
                self._orders.add(order)

    def offers(self, layout: Layout, numbers: Iterable[int]) -> list[Offer]:
        """Of these orders, to each sector that would gain. The most promising come first."""
        orders, size, now = self._orders, self.blocks.size, layout.outlook
        members, now_s = layout.members(), np.zeros(len(size))
        for rows in members.values():
            now_s[rows] = self.reckoner.marginal_s(now, layout.choice[rows[0]])[rows]
        offers = []
        for order in numbers:
            gain_s, room = now_s - self.reckoner.marginal_s(now, order), orders.room[orders.known[order].exit]
            for rows in members.values():
                # Those who gain most change first, and each lengthens the new queue for the next.
                line = rows[np.argsort(-gain_s[rows])]
                ahead = np.cumsum(size[line]) - size[line]
                left_s = gain_s[line] - ahead / orders.walks.least_per_s[order, line]
                if (worth_s := left_s.clip(0) @ (size[line] * (ahead < room))) > 0:
                    offers.append(Offer(order, rows, worth_s))
        return sorted(offers, key=lambda offer: -offer.worth_s)

    def _balanced(self, layout: Layout, is_due: Array) -> Layout:
        for _ in range(MOST_SWEEPS):
            before = layout
            due = np.unique(layout.sector[is_due])
            for link in self._borders(layout).T:
                one, other = layout.sector[link]
                if one != other and np.isin(before.sector[link], due).any():
                    members = np.flatnonzero((layout.sector == one) | (layout.sector == other))
                    layout = self._shifted(layout, members, *layout.choice[link])
            if layout is before:
                break
            has_changed = layout.choice != before.choice
            is_due = has_changed | np.isin(layout.choice, before.choice[has_changed])
        return layout

    def _borders(self, layout: Layout) -> Array:
        """One link (2, n) for each two sectors that are neighbours."""
        links = self.blocks.links[:, np.not_equal(*layout.sector[self.blocks.links])]
        return np.asarray(links[:, np.unique(np.sort(layout.sector[links], axis=0), axis=1, return_index=True)[1]])

    def _merged(self, layout: Layout) -> Layout | None:
        """With the one sector given to a neighbour that costs least."""
        borders = self._borders(layout)
        trials = [
            self.layout(np.where(layout.sector == layout.sector[given], layout.choice[taker], layout.choice))
            for given, taker in np.hstack([borders, borders[::-1]]).T
        ]
        best = min(trials, key=lambda trial: trial.score, default=None)
        # Nobody is given up to keep the sectors few.
        return best if best and best.outlook.lost.sum() < layout.outlook.lost.sum() + 1 else None

    def _shifted(self, layout: Layout, members: Array, one: int, other: int) -> Layout:
        """With the border between two sectors moved, or one of them given up."""
        line = _Line(self, layout, members, one, other)
        cut = line.descend(int((layout.choice[members] == one).sum()), SHIFT_SHARE, lambda trial: trial.score)
        ends = [end for end in (0, len(line)) if abs(end - cut) < SMALL_SIDE_SHARE * len(line)]
        best = min(map(line.cut, [cut, *ends]), key=lambda trial: trial.score)
        return best if best.beats(layout) and best.count <= max(layout.count, self._most) else layout


class _Line:
    """Some blocks, from those that lie best for one order to those that lie best for another."""

    def __init__(self, search: Search, layout: Layout, members: Array, one: int, other: int) -> None:
        self._search = search
        self._layout = layout
        self._orders = one, other
        rank_s = search.reckoner.rank_s(one) - search.reckoner.rank_s(other)
        self._blocks = members[np.argsort(rank_s[members])]
        self._trials: dict[int, Layout] = {}

    def __len__(self) -> int:
        return len(self._blocks)

    def descend(self, cut: int, step_share: float, cost: Callable[[Layout], float]) -> int:
        """From one cut to a better one, by steps that grow for as long as they gain, and then shrink."""
        start, step, grows = cut, max(1, round(step_share * len(self))), True
        for tries in count(1):
            best = min((cut, max(cut - step, 0), min(cut + step, len(self))), key=lambda it: cost(self.cut(it)))
            grows &= best != cut
            cut, step = best, 2 * step if grows else step // 2
            # Only the room in a shelter or a hazard makes the last few people matter.
            if not step or (cut == start and tries == 2 and not self._search.reckoner.has_deadlines):
                break
        return cut

    def cut(self, cut: int) -> Layout:
        """So many take the one order. Whatever is then cut off from the main part of its side goes over."""
        if cut not in self._trials:
            blocks, choice = self._search.blocks, self._layout.choice.copy()
            sides = self._blocks[:cut], self._blocks[cut:]
            choice[sides[0]], choice[sides[1]] = self._orders
            sector = blocks.pieces(choice)
            size = np.bincount(sector + 1, blocks.size)[sector + 1]
            strays = [side[size[side] < size[side].max(initial=0)] for side in sides]
            if any(map(len, strays)):
                choice[strays[1]], choice[strays[0]] = self._orders
                sector = blocks.pieces(choice)
            is_same = (choice == self._layout.choice).all()
            self._trials[cut] = self._layout if is_same else Layout(choice, sector, self._search.reckoner(choice))
        return self._trials[cut]
