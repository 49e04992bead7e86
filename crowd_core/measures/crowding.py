"""How dense each place got, and how much time people lost there.

Density is Edie's: the time that people spend in a block of 3 by 3 cells during 3 s, over its walkable area and those
3 s. Heads counted in one cell at one instant would call two people passing each other a crush.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from ..arrays import Array, dot, gathered, run_starts, where_true
from ..city.walkable import Walkable
from ..errors import InputError
from ..feedback import WARNINGS_ONLY, Feedback
from ..motion.walkers import Walkers
from ..run.bystanders import NOBODY_STANDING, Standing
from ..run.result import Result
from ..run.settings import EPSILON_S
from .criteria import CRUSH_DENSITIES, SERVICE_LEVELS, Criteria
from .plots import Plots
from .queues import Queues, Tally
from .screening import Screen
from .streets import StreetUse

WINDOW_S = 3.0
SAMPLE_S = 0.6  # out of step with the reviews, so that it meets every phase of them
LEAST_BLOCK_M2 = 2.0  # three people in a nook are no crush
MOST_FINE_CELLS = 8_000_000
JAM_DENSITY = SERVICE_LEVELS["C"]  # a jam is denser than this,
JAM_LOST_SHARE = 0.5  # and its people lose more than this share of their time
ROUNDING = 1e-4
LEAST_FREE_MPS = np.float32(1e-3)


@dataclass(frozen=True)
class DensityMap:
    """The cells that someone stood in, seen from above: of several levels, the worst. Sorted by row, then column."""

    corner: Array  # (2, 1): the lower left of column 0 and row 0
    cell_m: float
    column: Array
    row: Array
    peak: Array  # persons/m²
    above_s: Array  # the density limit
    crush_s: Array  # (2, n): above each of CRUSH_DENSITIES


class Crowding:
    """An observer. Its arrays are by plot, but for `wait_s`, which is by person.

    With `worst_only` it is quicker, and finds the same jams, waits, peak and crushes, but can give no map.
    """

    def __init__(
        self,
        walkable: Walkable,
        criteria: Criteria | None = None,
        by_street: bool = False,
        feedback: Feedback = WARNINGS_ONLY,
        worst_only: bool = False,
    ) -> None:
        criteria = criteria or Criteria()
        self.cells = cells = Plots(walkable, criteria.cell_m or _fitting_cell_m(walkable, feedback))
        self.streets = StreetUse(cells) if by_street else None
        self.peak, self.above_s, self.jam_s, self.jam_from_s, self.jam_to_s = np.zeros((5, len(cells)), np.float32)
        self.spent_s, self.lost_s, self.jam_lost_s = np.zeros((3, len(cells)), np.float32)
        self.crush_s = np.zeros((len(CRUSH_DENSITIES), len(cells)), np.float32)
        self.crush_person_s = np.zeros(len(CRUSH_DENSITIES))
        self.queues = Queues(Tally(), Tally())
        self._limit = criteria.density_limit
        self._worst_only = worst_only
        self._highest = 0.0
        self._row = np.zeros(len(cells), np.int32)  # among the plots of one window, from 1; else 0
        self._block_m2 = np.zeros(len(cells), np.float32)  # 0 until it is needed
        self._seen: list[tuple[Array, ...]] = []
        self._standing = NOBODY_STANDING
        self._steps = 0
        self._windows = 0
        self._t_s = 0.0

    def start(self, outset: Result, step_s: float) -> None:
        if not outset.settings.has_bodies:
            raise InputError("The flow model has no bodies, and so no density. Leave out the observer 'Crowding'.")
        self._stride = max(1, int(SAMPLE_S / step_s + 1e-9))
        self._sample_s = self._stride * step_s
        # A sample lies in the middle of the time that it stands for, and even the shortest run has one.
        self._phase = int(min(self._stride // 2, outset.settings.limit_s / step_s + 1e-9)) % self._stride
        self.wait_s = np.zeros(len(outset.status))
        if self.streets:
            self.streets.start(len(outset.status))

    def watch(self, walkers: Walkers, t_s: float) -> None:
        self._steps += 1
        self._t_s = t_s
        if self.streets:
            self.streets.note(walkers.person, self.cells.cells_under(walkers.xy, walkers.sheet) * ~walkers.is_out)
        if self._steps % self._stride != self._phase:
            return
        self._seen.append(self._sample(walkers))
        if len(self._seen) * self._sample_s > WINDOW_S - 1e-6:
            self._close_window(self._sample_s)

    def note_standing(self, standing: Standing, t_s: float) -> None:
        """They count in the density, and lose no time. While nobody walks, one sample stands for all the time."""
        if t_s - self._t_s > EPSILON_S and len(self._standing.person):
            self._close_long_window(self._standing_sample(), t_s)
        self._standing = standing
        self._t_s = t_s

    def note_pause(self, walkers: Walkers, t_s: float) -> None:
        self._close_long_window(self._sample(walkers), t_s)

    def _close_long_window(self, sample: tuple[Array, ...], t_s: float) -> None:
        if self._seen:
            self._close_window(self._sample_s)
        self._seen.append(sample)
        window_s, self._t_s = t_s - self._t_s, t_s
        self._close_window(window_s)

    def _sample(self, walkers: Walkers) -> tuple[Array, ...]:
        # Only the way made along the route counts: shuffling sideways in a queue gains nothing.
        gain = dot(walkers.velocity, walkers.heading)
        gain /= np.maximum(walkers.free_speed_mps, LEAST_FREE_MPS)
        gain[walkers.is_waiting] = 1
        rows = where_true(~walkers.is_out)
        sample = tuple(gathered(it, rows) for it in (walkers.xy, walkers.sheet, gain, walkers.person))
        if len(self._standing.person):
            return tuple(np.concatenate(both, axis=-1) for both in zip(sample, self._standing_sample()))
        return sample

    def _standing_sample(self) -> tuple[Array, ...]:
        standing = self._standing
        return standing.xy, standing.sheet, np.ones(len(standing.person), np.float32), standing.person

    def finish(self, result: Result) -> None:
        if self._seen:
            self._close_window(self._sample_s)

    def density_map(self) -> DensityMap:
        cells, used = self.cells, np.flatnonzero(self.spent_s)
        key = cells.row[used].astype(int) * (int(cells.column.max()) + 1) + cells.column[used]
        used, starts = used[np.argsort(key, kind="stable")], run_starts(np.sort(key))
        worst = (np.maximum.reduceat(it[..., used], starts, axis=-1) for it in (self.peak, self.above_s, self.crush_s))
        first = used[starts]
        return DensityMap(cells.world_corner, cells.size_m, cells.column[first], cells.row[first], *worst)

    def _close_window(self, sample_s: float) -> None:
        """The work follows the people alone, and not the size of the scene."""
        samples, window_s = len(self._seen), len(self._seen) * sample_s
        xy, sheet, gain, person = (np.concatenate(column, axis=-1) for column in zip(*self._seen))
        self._seen = []
        self._windows += 1
        if self._worst_only:
            rows = self._may_matter(xy, sheet, where_true(gain < 1 - JAM_LOST_SHARE), samples)
            if not len(rows):
                return
            xy, sheet, gain, person = (gathered(column, rows) for column in (xy, sheet, gain, person))
        seen_in = self.cells.under(xy, sheet)
        cell, row = self._numbered(seen_in)
        blocks = self.cells.blocks(cell)
        beside = self._row.take(blocks)
        self._row[cell] = 0
        spent_s = np.bincount(row, minlength=len(cell) + 1) * sample_s
        lost_s = spent_s - np.bincount(row, gain, len(cell) + 1) * sample_s
        times_s = (spent_s + 1j * lost_s).astype(np.complex64)  # to be fetched as one
        times_s[0] = 0
        block, spent_s, lost_s = times_s.take(beside).sum(axis=1), spent_s[1:], lost_s[1:]
        density = block.real / self._blocks_m2(cell) / window_s

        self.spent_s[cell] += spent_s
        self.lost_s[cell] += lost_s
        self.peak[cell] = np.maximum(self.peak[cell], density)
        self._highest = max(self._highest, float(density.max(initial=0)))
        self.above_s[cell[density > self._limit]] += window_s
        for number, least in enumerate(CRUSH_DENSITIES):
            rows = np.flatnonzero(density > least)
            self.crush_s[number, cell[rows]] += window_s
            self.crush_person_s[number] += spent_s[rows].sum()

        rows = np.flatnonzero((density > JAM_DENSITY) & (block.imag > JAM_LOST_SHARE * block.real))
        jammed, lost_share = cell[rows], np.minimum(1 - gain, 1)
        is_wait = (lost_share > JAM_LOST_SHARE) & (seen_in > 0)
        if len(jammed):
            self._note_jams(jammed, lost_s[rows], window_s)
            jam_row = np.full(len(cell) + 1, -1)
            jam_row[rows + 1] = np.arange(len(rows))
            is_wait[
                self._note_queues(jammed, jam_row[beside[rows]], jam_row[row], person, lost_share * sample_s, samples)
            ] = True
        if len(rows := np.flatnonzero(is_wait)):
            self.wait_s += np.bincount(person[rows], lost_share[rows] * sample_s, len(self.wait_s))

    def _may_matter(self, xy: Array, sheet: Array, slow: Array, samples: int) -> Array:
        """The rows of the slow samples, and of all those in a block that may be as dense as a jam, or a new peak."""
        screen = Screen(self.cells.column_and_row(xy), sheet, self.cells.reach)
        # The largest area over which a block's people would be dense enough. Most are too few for any block.
        most_m2 = screen.counts() / max(samples * min(self._highest, JAM_DENSITY) * (1 - ROUNDING), 1e-9)
        rows = where_true(most_m2 > LEAST_BLOCK_M2)
        rows = rows[most_m2[rows] > self._blocks_m2(self.cells.under(gathered(xy, rows), sheet[rows]))]
        matters = screen.in_blocks_of(rows)
        matters[slow] = True
        return where_true(matters)

    def _blocks_m2(self, plots: Array) -> Array:
        if len(new := plots[self._block_m2.take(plots) == 0]):
            self._block_m2[new] = np.maximum(
                self.cells.area_m2.take(self.cells.blocks(new)).sum(axis=1), LEAST_BLOCK_M2
            )
        return self._block_m2.take(plots)

    def _numbered(self, seen_in: Array) -> tuple[Array, Array]:
        """The distinct plots but 0, and the number of each sample's. It leaves those numbers in `_row`."""
        each = np.arange(1, len(seen_in) + 1, dtype=np.int32)
        self._row[seen_in] = each
        self._row[0] = 0
        cell = np.sort(seen_in[self._row.take(seen_in) == each]).astype(np.intp)
        self._row[cell] = each[: len(cell)]
        return cell, self._row.take(seen_in)

    def _note_jams(self, jammed: Array, lost_s: Array, window_s: float) -> None:
        self.jam_from_s[jammed[self.jam_s[jammed] == 0]] = max(self._t_s - window_s, 0)
        self.jam_to_s[jammed] = self._t_s
        self.jam_s[jammed] += window_s
        self.jam_lost_s[jammed] += lost_s

    def _note_queues(
        self, jammed: Array, beside: Array, row: Array, person: Array, lost_s: Array, samples: int
    ) -> Array:
        """Gives the samples that lose time in a queue. That is a patch of jammed plots, and goes by its oldest.

        The blocks `beside` those plots, and the `row` of each sample, refer to rows of `jammed`, or are -1.
        """
        own = np.nonzero(beside >= 0)[0]
        links = csr_matrix((np.ones(len(own)), (own, beside[beside >= 0])), (len(jammed),) * 2)
        count, patch = connected_components(links, directed=False)
        order = np.lexsort((-self.jam_s[jammed], patch))
        oldest = jammed[order[run_starts(patch[order])]]
        queueing = np.flatnonzero((row >= 0) & (lost_s > 0))
        queue = patch[row[queueing]]
        self.queues.waits_s.add(oldest[queue], person[queueing], lost_s[queueing])
        self.queues.heads.add(oldest, np.full(count, self._windows), np.bincount(queue, minlength=count) / samples)
        return queueing


def _fitting_cell_m(walkable: Walkable, feedback: Feedback) -> float:
    area_m2 = walkable.area.area
    cell_m = float(np.ceil(np.sqrt(area_m2 / MOST_FINE_CELLS)))
    if cell_m > 1:
        feedback.warn(
            f"The scene has {area_m2 / 1e6:.1f} km², so density is taken over squares of {3 * cell_m:g} m, which "
            "understates a small crush. Set 'Cell of the density raster' lower, or cut out a smaller district."
        )
    return cell_m
