"""Which of some candidates to build as exits. They are chosen one by one, each the best beside those before it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..city.exits import Exits, place_exits
from ..city.walkable import Walkable
from ..errors import InputError
from ..features import Features
from ..feedback import Feedback
from .drafts import Drafter
from .orders import Order, Walks
from .search import Layout, Search
from .setups import Setup, Standing, exit_layer

MOST_CANDIDATES = 1_000
FIRST_ROUNDS = 6
SHORT_LIST, FINALISTS = 5, 4


class Candidates:
    def __init__(self, walkable: Walkable, layer: Features, exits: Exits, feedback: Feedback) -> None:
        """Each gets a name that no exit and no other candidate has, since orders go by name."""
        if not 0 < len(layer) <= MOST_CANDIDATES:
            raise InputError(
                f"Layer '{layer.name}' has {len(layer):,} candidates. Give from 1 to {MOST_CANDIDATES:,}, or no layer."
            )
        ids = np.arange(1, len(layer) + 1) if layer.ids is None else layer.ids
        names, keys = layer.texts("name"), layer.tags("name")
        _, same, counts = np.unique(keys, return_inverse=True, return_counts=True)
        is_own = (keys != "") & (counts[same] == 1) & ~np.isin(keys, exits.keys)
        numbered = np.array([f"{name or 'Candidate'} {number}" for name, number in zip(names, ids)], object)
        self.layer = layer.with_fields(name=np.where(is_own, names, numbered))
        # Alone, since two that lie in one doorway are still two choices.
        unshared = self.layer.set_aside("share")
        self.placed = [
            place_exits(walkable, unshared.take(np.array([row])), feedback=feedback) for row in range(len(layer))
        ]
        self._walkable = walkable

    def built(self, setup: Setup, rows: list[int]) -> Setup:
        layers = [exit_layer(self._walkable, self.placed[row]) for row in rows]
        return setup.with_exits(Features.joined(layers, self.layer.name))


def choose_sites(setup: Setup, candidates: Candidates, count: int, most_sectors: int, feedback: Feedback) -> list[int]:
    """The rows of the chosen. All are weighed by the outlook, and the best few are run in the flow model.

    A site counts as much with no orders as with them. Not everyone obeys, and a tower can draw people into the flood.
    """
    parts = [setup.placed_exits(), *candidates.placed]
    drafter = Drafter(setup, feedback, _together(parts))
    if not drafter.blocks.is_free.any():
        raise InputError(
            f"Nobody could use the candidates in '{candidates.layer.name}', as all who can leave have an exit or stops "
            "of their own. Clear their 'exit' and 'via', and the exits' 'share'; or leave the candidates out."
        )
    owner = np.repeat(np.arange(-1, len(parts) - 1), [len(part.names) for part in parts])
    search = drafter.search(owner < 0, most_sectors + count)
    layout = search.improved(search.layout(search.nearest), feedback.stage(0, 0.1), FIRST_ROUNDS)
    orders = []
    for row, exit in enumerate(np.searchsorted(owner, np.arange(len(candidates.placed))).tolist()):
        feedback.progress(0.1 + 0.2 * row / len(candidates.placed))
        orders.append(drafter.orders.add(Order((), exit)))

    chosen: list[int] = []
    nearest = search.nearest
    for done in range(count):
        stage = feedback.stage(0.3 + 0.7 * done / count, 0.3 + 0.7 * (done + 1) / count)
        left = {row: order for row, order in enumerate(orders) if row not in chosen}
        unordered = {row: _nearest_with(drafter.orders.walks, nearest, order) for row, order in left.items()}
        unordered_s = {row: search.reckoner(choice).cost_s for row, choice in unordered.items()}
        finalists, ranks = _finalists(search, layout, left, unordered_s, stage.stage(0, 0.3)), {}
        for number, (row, trial) in enumerate(finalists.items()):
            stage.progress(0.3 + 0.7 * number / len(finalists))
            both = [candidates.built(it, [*chosen, row]) for it in (setup, drafter.draft(trial).setup)]
            alone, ordered = (Standing.of(it.estimate(stage.unmeasured())).rank for it in both)
            ranks[row] = tuple(np.add(alone, min(alone, ordered)))
        chosen.append(best := min(ranks, key=ranks.__getitem__))
        layout, nearest = finalists[best], unordered[best]
    return chosen


def _nearest_with(walks: Walks, nearest: Array, order: int) -> Array:
    """By block: the order that leads to the nearest exit, when there is one more. One's own journey stays."""
    rows = np.arange(len(nearest))
    is_nearer = (walks.rank_s[order] < walks.rank_s[nearest, rows]) | (walks.exit[nearest, rows] < 0)
    return np.where(is_nearer & (walks.exit[order] >= 0) & (nearest > 0), order, nearest)


def _finalists(
    search: Search, layout: Layout, orders: dict[int, int], unordered_s: dict[int, float], feedback: Feedback
) -> dict[int, Layout]:
    """By candidate: the sectors with it. The dictionaries have its order, and what it costs with no orders."""
    offers = search.offers(layout, orders.values())
    of_row = {row: [offer for offer in offers if offer.order == order] for row, order in orders.items()}
    by_worth = sorted(orders, key=lambda row: -sum(offer.worth_s for offer in of_row[row]))
    short_list = {*by_worth[:SHORT_LIST], *sorted(orders, key=unordered_s.__getitem__)[:SHORT_LIST]}
    trials = {}
    for done, row in enumerate(sorted(short_list)):
        feedback.progress(done / len(short_list))
        taken = [trial for offer in of_row[row][:2] if (trial := search.taken_up(layout, offer))]
        trial = min(taken, key=lambda it: it.score, default=layout)
        trials[row] = search.settled(trial, np.flatnonzero(trial.choice != layout.choice))
    return dict(sorted(trials.items(), key=lambda pair: pair[1].score + unordered_s[pair[0]])[:FINALISTS])


def _together(parts: list[Exits]) -> Exits:
    """One after the other, with the zone of the first."""
    columns: dict[str, Any] = {
        key: np.concatenate([vars(part)[key] for part in parts], axis=-1)
        for key, value in vars(parts[0]).items()
        if isinstance(value, np.ndarray)
    }
    before = np.cumsum([0, *(len(part.names) for part in parts)])
    columns["threshold_exit"] = np.concatenate([part.threshold_exit + first for part, first in zip(parts, before)])
    return replace(parts[0], **columns)
