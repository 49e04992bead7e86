"""Random numbers by hashing. Each piece carries a key, so its luck does not depend on what else is being built."""

from __future__ import annotations

import numpy as np

from ..arrays import Array


def mixed(keys: Array, salt: Array | int) -> Array:
    """New keys from old ones, by SplitMix64's finaliser."""
    bits = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.asarray(salt).astype(np.uint64) + np.uint64(1)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def uniform(keys: Array, salt: Array | int) -> Array:
    """From 0 to just under 1."""
    return (mixed(keys, salt) >> np.uint64(11)) / 2.0**53


def keys_at(xy: Array, seed: int) -> Array:
    """Keys for places (2, n), which stay the same when a layer is sorted or added to."""
    x_dm, y_dm = np.rint(10 * xy).astype(np.int64)
    return mixed(mixed(x_dm, y_dm), seed % 2**63)
