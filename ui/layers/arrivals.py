"""The raster of a flood's arrival times: a GeoTIFF that says what it holds, and its style."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...crowd_core import Feedback, InputError
from ...crowd_core.arrays import Array
from ...crowd_core.events.depths import FloodArrival, Flooding
from ...crowd_core.measures.headline import clock
from ..ticks import ROUND_TIMES_S
from .depth_series import DepthSeries
from .raster_files import RasterWriter, write_style
from .raster_units import DEEPEST_NEARBY_M, ZERO_IS_A_TIME

NO_DATA = -9999.0
HIGHEST_WAVE_M = 600.0  # the run-up in Lituya Bay was 524 m
DEEPEST_SEA_M = 9_000.0  # short of the 9999 that often marks no data
FLOOD_RAMP = np.array([[58, 135, 200], [134, 188, 226], [218, 235, 249]])  # the sooner, the darker
MOST_CLASSES = 7


@dataclass
class FloodSummary:
    wet_at_first: int = 0
    reached: int = 0
    deepest_m: float = 0.0
    spans_s: list[float] = field(default_factory=list)  # the first and last time of each window


def write_arrivals(path: Path, series: DepthSeries, flooding: Flooding, feedback: Feedback) -> FloodSummary:
    windows, summary = series.windows(), FloodSummary()
    notes = {ZERO_IS_A_TIME: "yes", "threshold_m": f"{flooding.threshold_m:g}"}
    with RasterWriter(path, series.grid, NO_DATA, ["Arrival time"], "s", **notes) as raster:
        for number, window in enumerate(windows):
            depths = series.depths_m(window, feedback.stage(number / len(windows), (number + 1) / len(windows)))
            flood = FloodArrival(flooding, *next(depths))
            for t_s, depth_m in depths:
                flood.add(t_s, depth_m)
            _check_depths(flood, None not in series.units_m)
            reached_s = flood.arrival_s[np.isfinite(flood.arrival_s)]
            summary.wet_at_first += int(flood.is_wet_at_first.sum())
            summary.reached += len(reached_s)
            summary.deepest_m = max(summary.deepest_m, float(flood.deepest_m.max()))
            summary.spans_s += [float(reached_s.min()), float(reached_s.max())] if len(reached_s) else []
            raster.write(window.left, window.top, np.nan_to_num(flood.arrival_s[None], nan=NO_DATA))
    if not summary.reached:
        raise InputError(
            f"The water nowhere {'rises by' if flooding.has_standing_water else 'reaches'} {flooding.threshold_m:g} m: "
            f"its greatest depth is {summary.deepest_m:.3g} m. Lower THRESHOLD, or check the rasters and their unit."
        )
    write_style(path, arrival_classes(np.array(summary.spans_s)))
    return summary


def arrival_classes(times_s: Array) -> list[tuple[float, str, str]]:
    """The latest time of each class, its label and its colour. The classes end at round times, and span these."""
    first_s, last_s = times_s.min(), times_s.max()
    least_step_s = (last_s - first_s) / (MOST_CLASSES - 1)
    step_s = next((step_s for step_s in ROUND_TIMES_S if step_s >= least_step_s), least_step_s)
    ends_s = step_s * np.arange(np.ceil(first_s / step_s), np.ceil(last_s / step_s) + 1)
    places = np.linspace(0, len(FLOOD_RAMP) - 1, len(ends_s))
    colours = np.array([np.interp(places, range(len(FLOOD_RAMP)), part) for part in FLOOD_RAMP.T], int).T
    return [
        (
            end_s,
            f"By {clock(end_s)}".removesuffix(" 0 s") if end_s else "From the start",
            "#{:02x}{:02x}{:02x}".format(*colour),
        )
        for end_s, colour in zip(ends_s.tolist(), colours)
    ]


def _check_depths(flood: FloodArrival, has_unit: bool) -> None:
    deepest_m = flood.deepest_m.max()
    if deepest_m > DEEPEST_SEA_M or flood.greatest_change_m() > (HIGHEST_WAVE_M if has_unit else DEEPEST_NEARBY_M):
        raise InputError(
            f"The rasters hold depths of up to {deepest_m:,.6g} m, which no flood has. If such a value means "
            "'no data', give it as NO_DATA. If the depths are in another unit, or really are metres, set DEPTH_UNIT."
        )
