"""Who used each street. Polygons of one name are one street, and each feature with no name is its own."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import Array, run_starts
from ..features import Features
from ..shapes import union_by
from .plots import Plots

CLAIMING_SHARE = 0.25  # of a cell
LEAST_UNSORTED = 100_000


def street_names(pieces: Features) -> Array:
    return np.where(pieces.texts("street") != "", pieces.texts("street"), pieces.texts("name"))


class StreetUse:
    """Street 0 is no street."""

    def __init__(self, cells: Plots) -> None:
        self._walkable, pieces = cells.walkable, cells.walkable.pieces
        names = street_names(pieces)
        number = np.where(names == "", np.asarray(pieces.ids), 0).astype(str).astype(object)
        _, self._first, self._street = np.unique(names + "\n" + number, return_index=True, return_inverse=True)

        # A junction belongs to the wider street, or a lane would count all who pass its mouth.
        found = cells.covered_by(pieces.shapes)
        piece, sheet = np.divmod(found.owner, len(self._walkable.levels))
        cell = cells.at(sheet, found.column, found.row)
        rank = np.argsort(np.lexsort((shapely.area(pieces.shapes), -np.nan_to_num(pieces.lengths_m("width")))))
        order = np.argsort((2 * cell.astype(int) + (found.share < CLAIMING_SHARE)) * len(rank) + rank[piece])
        best = order[run_starts(cell[order])]
        self.of_cell = np.zeros(len(cells), np.int32)
        self.of_cell[cell[best]] = self._street[piece[best]] + 1
        self.of_cell[0] = 0
        self.of_cell = self.of_cell[cells.cell]

    def start(self, people: int) -> None:
        self._last = np.zeros(people, np.int32)
        self._visits: list[Array] = [np.empty(0, int)]  # street * people + person
        self._unsorted = 0

    def note(self, person: Array, cell: Array) -> None:
        street = self.of_cell.take(cell)
        if len(rows := np.flatnonzero(street != self._last.take(person))):
            self._last[person[rows]] = street[rows]
            self._visits.append(street[rows].astype(int) * len(self._last) + person[rows])
            self._unsorted += len(rows)
            if self._unsorted > max(len(self._visits[0]), LEAST_UNSORTED):
                self._drop_repeats()

    def features(self, lost_s: Array, peak: Array | None) -> Features:
        """Given the time lost and the peak density by cell. The street that cost most time comes first."""
        self._drop_repeats()
        pieces, count = self._walkable.pieces, len(self._first)
        people = np.bincount(self._visits[0] // len(self._last), minlength=count + 1)[1:]
        delay_s = np.maximum(np.bincount(self.of_cell, lost_s, count + 1)[1:], 0)
        highest = np.full(count + 1, np.nan if peak is None else 0.0)
        if peak is not None:
            used = np.flatnonzero(peak)
            used = used[np.argsort(peak[used])]
            highest[self.of_cell[used]] = peak[used]
        order = np.argsort(self._street, kind="stable")
        return Features.of(
            union_by(shapely.make_valid(self._walkable.to_world(pieces.shapes[order])), self._street[order], count),
            "streets",
            street=street_names(pieces)[self._first],
            people=people,
            delay_s=delay_s.round(1),
            mean_delay_s=(delay_s / np.where(people > 0, people, np.nan)).round(1),
            peak_density=highest[1:].round(2),
        ).take(np.lexsort((-people, -delay_s.round(1))))

    def _drop_repeats(self) -> None:
        self._visits, self._unsorted = [np.unique(np.concatenate(self._visits))], 0
