"""A cheap first cut of the samples of a window: most people walk where nothing can be a jam or a new peak.

Cells are counted in a small table that wraps round. Two that share a slot only let more samples pass.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array

SLOTS_PER_SAMPLE = 4
ROW_SHARE, SHEET_STRIDE = 0.381966, 10_007  # the golden section, so that near rows never share slots


def may_matter(cell: Array, sheet: Array, is_slow: Array, most: float, reach: int) -> Array:
    """Every sample in a block with a slow one or with more than `most`, and few others. `cell` is (2, n)."""
    slots = 1 << max(12, (SLOTS_PER_SAMPLE * len(sheet)).bit_length())
    stride = int(ROW_SHARE * slots) | 1
    slot = (cell[0] + cell[1].astype(np.intp) * stride + sheet * SHEET_STRIDE) & (slots - 1)
    counts = np.bincount(slot, minlength=slots).astype(np.int32)
    counts[slot[is_slow]] = int(most) + 1

    def over_blocks(values: Array) -> Array:
        """Sums, or for flags whether any is set."""
        for step in (1, stride):
            single, values = values, values.copy()
            for shift in (n * step % slots for n in range(-reach, reach + 1) if n):
                values[shift:] += single[: slots - shift]
                values[:shift] += single[slots - shift :]
        return values

    return np.asarray(over_blocks(over_blocks(counts) > int(most)).take(slot))
