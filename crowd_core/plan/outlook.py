"""What a choice of orders will cost, by a hand calculation that is quick enough to be made thousands of times.

Each narrow serves people in the order in which they would come to it if alone. A block loses the longest wait on its
way. The times at a narrow include the walk from there to the nearest exit, so that one scale of time fits all narrows.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, clamped, least_by
from .orders import Orders

TIME_STEPS = 14  # of equal length; and as many again that hold equal numbers of people
LATER_STEPS = (1.2, 1.5, 2, 3, 4.5)  # times the span of those, for sectors that are held
SPREADING_SHARE = 0.15  # of a walk: how much longer a stream lasts for the spread of its speeds
TAIL_SHARE = 0.1  # on a walk, as its slow people are among the last; in a queue they lose no more than others
LEAST_LOAD_S = 4.0  # a narrow with less to do holds nobody up
LIFE_S = 1_000.0  # on everyone's time, for each one who is lost; so no time is ever bought with a life
NO_WAY = 2  # lives: an order that cannot be followed is worse than a hopeless one
SENT_ON_S = 600.0  # for someone who finds their way shut or their exit full
COUNTERFLOW_S = 10.0  # for each one who meets a stream at a narrow
DOUBT_S, DOUBT_SHARE = 5.0, 0.05  # of a walk: someone with less than this in hand may be caught or not


@dataclass(frozen=True)
class Outlook:
    mean_s: float  # the time of the people, with what counterflow and being sent on cost
    loss_s: float  # for those who are lost
    time_s: Array  # by block: from being ready until being out
    wait_s: Array  # in queues, and slowed in streams
    lost: Array  # the people who are caught, or have no way
    at_risk: Array  # those, and the people who are sent on from a way that shuts
    load: Array  # people by passage
    clear_s: Array  # by narrow: when the last who has queued there could be out
    slowing: Array  # by passage: the share by which the walk there takes longer

    @property
    def cost_s(self) -> float:
        return self.mean_s + self.loss_s


class Reckoner:
    def __init__(self, orders: Orders) -> None:
        """`orders` must hold the first orders already."""
        self._orders = orders
        self._blocks = blocks = orders.blocks
        self._rows = np.arange(len(blocks))
        self._heads = blocks.size.sum()
        self.has_deadlines = orders.ways.site.has_events
        self._is_full_fatal = orders.reached_s is not None  # to be sent on from a shelter, with a hazard coming
        self.correction_s: dict[int, float] = {}  # by order: what the flow model has shown this calculation to miss
        self._ranks_s: dict[int, Array] = {}
        walks = orders.walks
        free_s = np.maximum(blocks.ready_s + walks.walk_s, walks.not_before_s)
        free_s = np.where(walks.exit >= 0, free_s, free_s.max()).min(axis=0)
        start_s, shares = blocks.ready_s.min(), np.linspace(0, 1, TIME_STEPS)
        evenly_s = start_s + (2 * (free_s.max() - start_s) + 60) * np.append(shares, LATER_STEPS)
        self._times_s = np.union1d(evenly_s, np.quantile(free_s, shares))

    def __call__(self, choice: Array, release_s: Array | float = 0.0) -> Outlook:
        """Both are by block."""
        orders, blocks, walks, own = self._orders, self._blocks, self._orders.walks, (choice, self._rows)
        block, passage, stretch_s, detour_s = orders.passages_of(*own)
        load = np.bincount(passage, blocks.size[block], 2 * len(orders.narrows))
        free_s = np.maximum(np.maximum(blocks.ready_s, release_s) + walks.walk_s[own], walks.not_before_s[own])
        wait_s, clear_s = self._waits_s(block, passage, load, free_s[block] - detour_s)
        slowing = _slowing(self._fullness(block, passage, load, free_s, walks.walk_s[own]))
        slowed_s = np.bincount(block, stretch_s * slowing, len(blocks))
        time_s = free_s + wait_s + slowed_s - blocks.ready_s + self._corrections_s()[choice]

        lost, sent_on = self._risks(choice, time_s - walks.walk_s[own])
        overflow = self._overflow(load).clip(0).sum()
        total_s = blocks.size @ (time_s + TAIL_SHARE * walks.walk_s[own]) + SENT_ON_S * (sent_on.sum() + overflow)
        total_s += COUNTERFLOW_S * np.minimum(load[::2], load[1::2]).sum()
        by_passage = np.zeros(len(load))
        by_passage[passage] = slowing
        mean_s, loss_s = float(total_s / self._heads), LIFE_S * (lost.sum() + self._is_full_fatal * overflow)
        return Outlook(
            mean_s, float(loss_s), time_s, wait_s + slowed_s, lost, lost + sent_on, load, clear_s, by_passage
        )

    def rank_s(self, order: int) -> Array:
        """By block: the lower, the better it lies for an order."""
        if order not in self._ranks_s:
            self._ranks_s[order] = self._orders.walks.rank_s[order] + self._penalty_s(order, np.zeros(len(self._rows)))
        return self._ranks_s[order]

    def marginal_s(self, now: Outlook, order: int) -> Array:
        """By block: what one more of its people would cost everyone under an order, with all else as it is now."""
        orders, blocks, walks = self._orders, self._blocks, self._orders.walks
        block, passage, stretch_s, detour_s = orders.passages_of(order, self._rows)
        free_s = np.maximum(blocks.ready_s + walks.walk_s[order], walks.not_before_s[order])
        out_s = np.maximum(free_s, -least_by(block, -now.clear_s[passage // 2] - detour_s, len(blocks), 0))
        out_s += 2 * np.bincount(block, stretch_s * now.slowing[passage], len(blocks))  # one is slowed, and slows
        delay_s = out_s - blocks.ready_s - walks.walk_s[order]
        is_full = (self._overflow(now.load) >= 0)[walks.exit[order]]
        full_s = is_full * (SENT_ON_S + self._is_full_fatal * LIFE_S * self._heads)
        out_s += TAIL_SHARE * walks.walk_s[order]
        return np.asarray(out_s + self._corrections_s()[order] + self._penalty_s(order, delay_s / 2) + full_s)

    def _penalty_s(self, order: int, delay_s: Array) -> Array:
        """By block, for each of its people."""
        lost, sent_on = self._risks(np.full(len(self._rows), order), delay_s)
        return np.asarray((LIFE_S * self._heads * lost + SENT_ON_S * sent_on) / self._blocks.size)

    def _risks(self, choice: Array, delay_s: Array) -> tuple[Array, Array]:
        """By block, if it is so much later than alone: the people who are lost, and those who are sent on."""
        blocks, walks = self._blocks, self._orders.walks
        lost = NO_WAY * blocks.size * (walks.exit[choice, self._rows] < 0)
        sent_on: Array = np.zeros(len(blocks))
        if self.has_deadlines:
            block, own = blocks.of_people, (choice[blocks.of_people], np.arange(len(blocks.people)))
            doubt_s = DOUBT_S + DOUBT_SHARE * (walks.walk_s[choice, self._rows] + delay_s.clip(0))
            caught, sent_on = (
                np.bincount(block, clamped(0.75 + (delay_s[block] - spare_s[own]) / (2 * doubt_s[block]), 0, 1))
                for spare_s in (walks.before_hazard_s, walks.before_closing_s)
            )
            lost = lost + caught
        return lost, sent_on

    def _overflow(self, load: Array) -> Array:
        """By exit."""
        return np.asarray(load[2 * self._orders.narrows.first_exit :: 2] - self._orders.room)

    def _corrections_s(self) -> Array:
        by_order_s = np.full(len(self._orders.known), np.mean([*self.correction_s.values()] or 0.0))
        by_order_s[list(self.correction_s)] = list(self.correction_s.values())
        return by_order_s

    def _fullness(self, block: Array, passage: Array, load: Array, free_s: Array, walk_s: Array) -> Array:
        """At each passage of each block: the stream's flow, as a share of the most that can pass there."""
        work_s = (load / self._orders.narrows.flow_per_s)[passage]
        size, own_s = self._blocks.size[block], free_s[block]
        mean_s, square_s2 = (
            np.bincount(passage, size * it, len(load)) / np.maximum(load, 1) for it in (own_s, own_s**2)
        )
        spread_s = np.sqrt(12 * (square_s2 - mean_s**2).clip(0))
        # A stream lasts as long as its narrowest place needs, and spreads out as it walks.
        lasts_s = -least_by(block, -work_s, len(free_s), 0)
        return np.asarray(work_s / (np.maximum(lasts_s[block], spread_s[passage]) + SPREADING_SHARE * walk_s[block]))

    def _waits_s(self, block: Array, passage: Array, load: Array, due_s: Array) -> tuple[Array, Array]:
        """By block; and the time at which each narrow is clear. `due_s` is when each block comes to each passage."""
        flow_per_s, times_s = self._orders.narrows.flow_per_s, self._times_s
        work_s = load / flow_per_s
        is_busy = work_s[::2] + work_s[1::2] > LEAST_LOAD_S
        rows = np.flatnonzero(is_busy[passage >> 1])
        block, passage, steps = block[rows], passage[rows], len(times_s) - 1
        step = np.searchsorted(times_s[1:-1], due_s[rows])
        cell = (np.cumsum(is_busy) - 1)[passage >> 1] * steps + step
        arriving_s = np.bincount(cell, self._blocks.size[block] / flow_per_s[passage], is_busy.sum() * steps)
        surplus_s = np.cumsum(arriving_s.reshape(-1, steps) - np.diff(times_s), axis=1)
        backlog_s = surplus_s - np.minimum(np.minimum.accumulate(surplus_s, axis=1), 0)
        mean_s = backlog_s / 2
        mean_s[:, 1:] += backlog_s[:, :-1] / 2
        clear_s = np.zeros(len(is_busy))
        clear_s[is_busy] = ((times_s[1:] + backlog_s) * (backlog_s > 0)).max(axis=1)
        return -least_by(block, -mean_s.ravel()[cell], len(self._rows), 0), clear_s


def _slowing(fullness: Array) -> Array:
    """From the models' speed against density: 9% at half the greatest flow, and a half at the greatest."""
    return np.asarray(fullness * (0.15 + 0.35 * fullness * fullness * fullness))
