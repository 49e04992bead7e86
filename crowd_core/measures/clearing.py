"""Clearing time by starting place: when the last of those who started in each square was out."""

from __future__ import annotations

import numpy as np
import shapely

from ..arrays import run_starts
from ..features import Features
from ..run.result import Result
from ..shapes import coordinates


def clearing_times(result: Result, square_m: float) -> Features:
    """`clear_s` is empty where anyone was left behind, so that such a place never looks quick."""
    starts = result.crowd.people
    column, row = np.floor(coordinates(starts.shapes) / square_m)
    order = np.lexsort((column, row))
    first = run_starts((column + 1j * row)[order])
    arrive_s, people = result.arrive_s[starts.is_drawn()][order], np.diff(first, append=len(order))
    left = np.add.reduceat(np.isnan(arrive_s).astype(int), first)
    corner = np.array([column, row])[:, order[first]] * square_m
    return Features.of(
        shapely.box(*corner, *(corner + square_m)),
        "clearing times",
        people=people,
        left=left,
        clear_s=np.where(left > 0, np.nan, np.fmax.reduceat(arrive_s, first)).round(1),
        last_s=np.fmax.reduceat(arrive_s, first).round(1),
    )
