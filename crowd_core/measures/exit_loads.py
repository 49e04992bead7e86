"""How hard each exit worked."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import run_starts
from ..features import Features
from ..run.result import Result
from .server_loads import train_loads

BUSY_S = 10.0


def exit_loads(result: Result) -> Features:
    """The used exits, with their share of the people, their first and last, and the flow of their busiest 10 s."""
    exits = result.used_exits()
    rows = np.flatnonzero((result.exit >= 0) & (result.arrive_s > 0))  # the others started in safety
    rows = rows[np.lexsort((result.arrive_s[rows], result.exit[rows]))]
    exit, arrive_s = result.exit[rows], result.arrive_s[rows]
    in_turn_s = arrive_s + exit * (arrive_s.max(initial=0) + 2 * BUSY_S)
    soon_after = np.searchsorted(in_turn_s, in_turn_s + BUSY_S - 1e-6) - np.arange(len(rows))
    starts, (first_s, last_s, flow_per_s) = run_starts(exit), np.full((3, len(exits)), np.nan)
    first_s[exit[starts]], last_s[exit[starts]] = arrive_s[starts], np.maximum.reduceat(arrive_s, starts)
    flow_per_s[exit[starts]] = np.maximum.reduceat(soon_after, starts) / BUSY_S
    share = (exits.column("people") / len(result.status)).round(4)
    loads = {"share": share, "first_s": first_s, "last_s": last_s, "peak_flow": flow_per_s}
    if (is_train := result.exits.every_s > 0).any():
        trains = train_loads(result)
        for key in ("queue", "wait_max_s", "wait_avg_s"):
            loads[key] = np.full(len(exits), np.nan)
            loads[key][is_train] = trains.column(key)
    return replace(exits, fields={**exits.fields, **loads})
