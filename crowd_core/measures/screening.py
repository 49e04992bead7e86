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
        return self._over_blocks(np.bincount(self._slot, minlength=self._slots).astype(np.int32)).take(self._slot)

    def in_blocks_of(self, rows: Array) -> Array:
        """Whether each sample can lie in the block of any of these."""
        is_middle = np.zeros(self._slots, bool)
        is_middle[self._slot[rows]] = True
        return self._over_blocks(is_middle).take(self._slot)

    def _over_blocks(self, values: Array) -> Array:
        """Sums, or for flags whether any is set."""
        slots = self._slots
        for step in (1, self._stride):
            single, values = values, values.copy()
            for shift in (n * step % slots for n in range(-self._reach, self._reach + 1) if n):
                values[shift:] += single[: slots - shift]
                values[:shift] += single[slots - shift :]
        return values
