"""A cheap first cut of the samples of a window: most people walk where nothing can be a jam or a new peak.

Cells are counted in a small table that wraps round. Two that share a slot only let more samples pass.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array

SLOTS_PER_SAMPLE = 3
ROW_SHARE, SHEET_STRIDE = 0.381966, 10_007  # the golden section, so that near rows never share slots


class Screen:
    """Of samples in these cells (2, n). A sample's block is that round its cell."""

    def __init__(self, cell: Array, sheet: Array, reach: int) -> None:
        self._slots, self._reach = 1 << max(12, (SLOTS_PER_SAMPLE * len(sheet)).bit_length()), reach
        self._stride = int(ROW_SHARE * self._slots) | 1
        self._slot = (cell[0] + cell[1].astype(np.intp) * self._stride + sheet * SHEET_STRIDE) & (self._slots - 1)

    def counts(self) -> Array:
        """The most samples that each one's block can hold."""
        slots = self._slots
        counts = np.bincount(self._slot, minlength=slots).astype(np.int32)
        for step in (1, self._stride):
            single, counts = counts, counts.copy()
            for shift in (n * step % slots for n in range(-self._reach, self._reach + 1) if n):
                counts[shift:] += single[: slots - shift]
                counts[:shift] += single[slots - shift :]
        return counts.take(self._slot)

    def in_blocks_of(self, rows: Array) -> Array:
        """Whether each sample can lie in the block of any of these."""
        steps = np.arange(-self._reach, self._reach + 1)
        is_in, middles = np.zeros(self._slots, bool), self._slot[rows]
        for offset in (steps[:, None] * self._stride + steps).ravel():
            is_in[(middles + offset) & (self._slots - 1)] = True
        return is_in.take(self._slot)
