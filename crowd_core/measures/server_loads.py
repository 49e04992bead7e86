"""How hard each stop, gate and train worked: the people whom it served, its longest queue, and the waits."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..features import Features
from ..run.result import Result


def stop_loads(result: Result) -> Features:
    """The stops as drawn. `queue` and the waits are before a stop; `most_in` and `stay_max_s` are at it."""
    stops, visits = result.study.site.stops, result.visits
    rows = np.flatnonzero((visits.server < len(stops)) & ~np.isnan(visits.served_s))
    stop, served_s, left_s = visits.server[rows], visits.served_s[rows], np.fmin(visits.left_s[rows], result.end_s)
    return stops.features.with_fields(
        name=stops.names,
        level=result.walkable.level_of(stops.shapes),
        **_loads(result, 0, len(stops)),
        most_in=_most_at_once(stop, served_s, left_s, len(stops)),
        stay_max_s=_longest_s(stop, left_s - served_s, len(stops)),
    )


def gate_loads(result: Result) -> Features:
    """The gates as drawn."""
    site = result.study.site
    level = result.walkable.level_of(site.gates.lines)
    loads = _loads(result, len(site.stops), len(site.gates))
    return site.gates.features.with_fields(name=site.gates.names, level=level, **loads)


def train_loads(result: Result) -> Features:
    """The exits that take people in batches."""
    site = result.study.site
    loads = _loads(result, len(site.stops) + len(site.gates), len(site.exits.names))
    return result.used_exits().with_fields(**loads).take(np.flatnonzero(site.exits.every_s))


def _loads(result: Result, first: int, count: int) -> dict[str, Array]:
    """Those who were never served count as waiting until the end."""
    visits = result.visits
    rows = np.flatnonzero((visits.server >= first) & (visits.server < first + count))
    server, joined_s = visits.server[rows] - first, visits.joined_s[rows]
    served_s = np.where(np.isnan(visits.served_s[rows]), result.end_s, visits.served_s[rows])
    total_s = np.bincount(server, served_s - joined_s, count)
    return {
        "people": np.bincount(server[~np.isnan(visits.served_s[rows])], minlength=count),
        "queue": _most_at_once(server, joined_s, served_s, count),
        "wait_max_s": _longest_s(server, served_s - joined_s, count),
        "wait_avg_s": (total_s / np.maximum(np.bincount(server, minlength=count), 1)).round(1),
    }


def _most_at_once(server: Array, from_s: Array, to_s: Array, count: int) -> Array:
    server, change = np.tile(server, 2), np.repeat([1, -1], len(server))
    order = np.lexsort((change, np.append(from_s, to_s), server))
    most = np.zeros(count, int)
    np.maximum.at(most, server[order], np.cumsum(change[order]))
    return most


def _longest_s(server: Array, time_s: Array, count: int) -> Array:
    longest_s = np.zeros(count)
    np.maximum.at(longest_s, server, time_s)
    return longest_s.round(1)
