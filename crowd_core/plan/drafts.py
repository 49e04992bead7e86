"""A *draft* is sectors with their orders, not yet proved. The drafter makes one with the flow model's help."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..city.exits import Exits
from ..events.stops import SEPARATOR
from ..features import Features
from ..feedback import Feedback
from ..people.streams import Stream, random_stream
from ..run.result import Result
from .blocks import find_blocks
from .narrows import Narrows
from .orders import Order, Orders
from .releases import Releases
from .search import Layout, Search
from .setups import NOISE_SHARE, Setup, Standing
from .ways import Ways

CORRECTIONS = 3
CORRECTED_ROUNDS = 6


@dataclass(frozen=True)
class Draft:
    setup: Setup
    sector: Array  # by block, or -1; they are numbered as they are released
    orders: list[Order]  # by sector, like the next
    release_s: Array


class Drafter:
    def __init__(self, setup: Setup, feedback: Feedback, exits: Exits | None = None) -> None:
        """With `exits`, it plans on those in place of the setup's."""
        feedback = feedback.unmeasured()
        self._setup = setup
        self._rng = random_stream(setup.settings.seed, Stream.PLANNING)
        self.study = study = setup.study(feedback, exits)
        self.ways = Ways(study.site, feedback)
        self.narrows = Narrows(self.ways, setup.settings, feedback)
        self.blocks = find_blocks(study, self.ways, self._rng)
        self.orders = Orders(study, self.ways, self.narrows, self.blocks)

    def search(self, is_allowed: Array, most: int) -> Search:
        return Search(self.orders, is_allowed & (self.orders.room > 0), most, self._rng)

    def best_draft(self, most: int, feedback: Feedback) -> Draft | None:
        """None if there is nobody to give orders to, or nowhere to send them."""
        if not (self.blocks.is_free.any() and (self.orders.room > 0).any()):
            return None
        search = self.search(np.array(True), most)
        layout = search.improved(search.layout(search.nearest), feedback.stage(0, 0.3))
        tried: list[tuple[Standing, Layout]] = []
        for done in range(CORRECTIONS):
            stage = feedback.stage(0.3 + 0.55 * done / CORRECTIONS, 0.3 + 0.55 * (done + 1) / CORRECTIONS)
            result = _as_signed(self.draft(layout), stage.stage(0, 0.7))
            tried.append((Standing.of(result), layout))
            if done == CORRECTIONS - 1:
                break
            self._correct(search, layout, result)
            corrected = search.layout(layout.choice)
            layout = search.improved(corrected, stage.stage(0.7, 1), CORRECTED_ROUNDS)
            if not layout.beats(corrected, NOISE_SHARE / 10):
                break
        standing, layout = min(tried, key=lambda pair: pair[0].rank)

        search.reckoner.correction_s.clear()
        releases = Releases(self.study.crowd, self.orders, search.reckoner, search.layout(layout.choice))
        releases.hold(most)
        if releases.release_s.any():
            held = self.draft(replace(layout, sector=releases.sector), releases.release_s)
            later = Standing.of(_as_signed(held, feedback.stage(0.85, 1)))
            if later.rank <= replace(standing, most_s=standing.most_s * (1 + NOISE_SHARE / 2)).rank:
                return held
        return self.draft(layout)

    def draft(self, layout: Layout, release_s: Array | None = None) -> Draft:
        """`release_s` is by block."""
        blocks, site, setup = self.blocks, self.study.site, self._setup
        release_s = np.zeros(len(blocks)) if release_s is None else release_s
        first = np.array([rows[0] for rows in layout.members().values()])
        west_m = site.walkable.local_xy(self.ways.graph.xy[:, blocks.vertex])[0]
        free = layout.sector[blocks.is_free]
        in_turn = np.lexsort((np.bincount(free, west_m[blocks.is_free]) / np.bincount(free), release_s[first]))
        sector, first = np.append(np.argsort(in_turn), -1)[layout.sector], first[in_turn]
        orders = [self.orders.known[number] for number in layout.choice[first]]

        signs = list(dict.fromkeys(waypoint.narrow for order in orders for waypoint in order.via))
        taken = {name.lower() for name in (*site.stops.names, *site.exits.names)}
        numbered = (f"Sign {number}" for number in range(1, len(signs) + len(taken) + 1))
        names = dict(zip(signs, (name for name in numbered if name.lower() not in taken)))
        lines = self.narrows.lines[signs]
        waypoints = Features.of(
            site.walkable.to_world(lines),
            name=np.array([*names.values()], object),
            street=self.narrows.streets(np.array(signs, int)),
            level=site.walkable.level_of(lines),
        )

        of_person = self.sector_of_people(sector)
        people, rows = setup.people, np.flatnonzero(of_person >= 0)
        exit, via, depart_s = (people.column(key).copy() for key in ("exit", "via", "depart_s"))
        exit[rows] = site.exits.names[[order.exit for order in orders]][of_person[rows]]
        routes = [f" {SEPARATOR} ".join(names[it.narrow] for it in order.via) or None for order in orders]
        via = via.astype(object)
        via[rows] = np.array(routes, object)[of_person[rows]]
        depart_s[rows] = np.maximum(depart_s[rows], release_s[first][of_person[rows]])
        ordered = replace(setup, people=people.with_fields(exit=exit, via=via, depart_s=depart_s))
        return Draft(ordered.with_waypoints(waypoints), sector, orders, release_s[first])

    def sector_of_people(self, sector: Array) -> Array:
        """From that of the blocks. It is -1 for those who get no orders."""
        of_person = np.full(len(self.study.crowd), -1)
        of_person[self.blocks.people] = sector[self.blocks.of_people]
        return of_person

    def _correct(self, search: Search, layout: Layout, result: Result) -> None:
        """From now on, the outlook for each order is off by as much as the flow model has found it to be."""
        blocks, correction_s = self.blocks, search.reckoner.correction_s
        correction_s.clear()
        reckoned_s = search.reckoner(layout.choice).time_s[blocks.of_people]
        missed_s = (result.arrive_s - self.study.crowd.ready_s)[blocks.people] - reckoned_s
        is_out = np.isfinite(missed_s)
        orders, order = np.unique(layout.choice[blocks.of_people[is_out]], return_inverse=True)
        correction_s.update(zip(orders.tolist(), np.bincount(order, missed_s[is_out]) / np.bincount(order)))


def _as_signed(draft: Draft, feedback: Feedback) -> Result:
    """In the flow model, with nobody leaving their route. A plan should not depend on that, and it is far quicker."""
    setup = draft.setup
    return replace(setup, settings=replace(setup.settings, detour_share=0)).estimate(feedback)
