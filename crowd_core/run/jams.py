"""The jams at one moment, and the time that walking through them costs."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array, clamped, norm, ragged_range
from ..routes.paths import Network

JAM_COUNT, JAM_M = 5, 1.0  # so many within this radius are 1.6 persons/m²
JAMMED_SHARE, SLOWEST_SHARE = 0.5, 0.03  # of the free speed
AVERAGED_COUNT, AVERAGED_M = 16, 2.0
SAMPLE_M = 1.0


class Jams:
    """Delays are lengths at free speed."""

    def __init__(self, atlas_xy: Array, speed_share: Array) -> None:
        slow = np.flatnonzero(speed_share < JAMMED_SHARE)
        reach_m = cKDTree(atlas_xy.T).query(atlas_xy[:, slow].T, [JAM_COUNT], distance_upper_bound=JAM_M)[0][:, 0]
        jammed = slow[np.isfinite(reach_m)]
        self._jammed, self._share = cKDTree(atlas_xy[:, jammed].T), np.append(speed_share[jammed], 0)

    def delays_m(self, start: Array, end: Array) -> Array:
        length_m = norm(end - start)
        counts = np.ceil(length_m / SAMPLE_M).astype(int) * self._are_within((start + end) / 2, length_m / 2 + JAM_M)
        line, rank = ragged_range(counts)
        places = start[:, line] + (end - start)[:, line] * ((rank + 0.5) / counts[line])
        # A mean over many, or the search would find the one lane that happens to be moving.
        distance_m, near = self._jammed.query(places.T, AVERAGED_COUNT, distance_upper_bound=AVERAGED_M)
        share = self._share[near].sum(axis=1) / np.maximum(np.isfinite(distance_m).sum(axis=1), 1)
        slowness = np.where(distance_m[:, 0] < JAM_M, 1 / clamped(share, SLOWEST_SHARE, 1) - 1, 0)
        return np.bincount(line, slowness * length_m[line] / counts[line], len(counts))

    def by_edge_m(self, network: Network) -> Array:
        is_near, sheet = self._are_within(network.xy, network.reach_m + JAM_M), network.walkable.sheet_of(network.xy)
        edges = np.flatnonzero(is_near[network.edges[0]] & is_near[network.edges[1]])
        edges = edges[np.equal(*sheet[network.edges[:, edges]])]
        delay_m = np.zeros(len(network.effort_m))
        delay_m[edges] = self.delays_m(*network.xy[:, network.edges[:, edges]].swapaxes(0, 1))
        return delay_m

    def _are_within(self, xy: Array, distance_m: Array | float) -> Array:
        return np.asarray(self._jammed.query(xy.T, distance_upper_bound=np.max(distance_m, initial=0))[0] < distance_m)
