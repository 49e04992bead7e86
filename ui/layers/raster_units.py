"""What the numbers in a raster are: times or heights, and in which unit."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from osgeo import osr
from scipy.ndimage import binary_dilation, minimum_filter

from ...crowd_core import Feedback, InputError, Raster
from ...crowd_core.arrays import Array
from ...crowd_core.units import LENGTH, TIME, Quantity, words_of
from .crs import unit_m as crs_unit_m
from .rasters import open_raster

GROUND_RANGE_M = (-500.0, 9_000.0)  # from below the Dead Sea to above Everest
DEEPEST_ON_STREETS_M, DEEPEST_NEARBY_M = 10.0, 60.0
COVERED_AT_ONCE = 0.1  # where more of the scene holds 0, that may well mean dry ground
MOST_COVERED_AT_ONCE = 1 / 3
# In a model of a tsunami at Seaside, Oregon, 1 to 2% of the depths are lower than all their neighbours, and no time is.
MOST_HOLLOWS_SHARE, MOST_HOLLOWS = 0.004, 4
DEEPEST_PIT_M = 50.0  # a height of 0 or less that lies further below all others marks missing data
LONGER_TIMES, FEET = ("min", "mins", "minute", "minutes", "hr", "hrs", "hour", "hours"), ("ft", "feet", "foot", "usft")
SMALL_LENGTHS = ("cm", "mm", "centimeters", "centimetres", "millimeters", "millimetres")
SOON_S = 120  # a hazard that is over by then may well be in minutes
ZERO_IS_A_TIME = "zero_is_a_time"  # among the notes of a raster from 'Hazard from flood depths'
UNIT_KEYS, TITLE_KEYS = ("units", "unit", "unittype"), ("long_name", "standard_name", "description")


class Band:
    """What the first band says of itself."""

    def __init__(self, file: Any, name: str, crs: Any) -> None:
        band, system = file.GetRasterBand(1), file.GetSpatialRef() or osr.SpatialReference()
        notes = {key.lower(): text for key, text in {**file.GetMetadata(), **band.GetMetadata()}.items()}
        self.name, self._crs = name, crs
        self.zero_is_a_time = ZERO_IS_A_TIME in notes
        self.title = " ".join([band.GetDescription(), *(notes.get(key, "") for key in TITLE_KEYS)]).strip()
        self._units = [text for text in (band.GetUnitType(), *map(notes.get, UNIT_KEYS)) if text]
        self._height_unit_m = system.GetTargetLinearUnits("VERT_CS") if system.IsCompound() else None

    @classmethod
    def of(cls, layer: Any) -> Band:
        return cls(open_raster(layer), layer.name(), layer.crs())

    def seconds(self, chosen_s: float | None) -> float | None:
        """Its unit of time, else the chosen one. A raster that says that it holds something else is refused."""
        if stated_s := self._factor(TIME):
            return stated_s
        # GDAL gives a band the unit of a vertical CRS, whatever it holds.
        units = [unit for unit in self._units if not (self._height_unit_m and _factor(unit, LENGTH))]
        is_length = any(_factor(unit, LENGTH) for unit in units)
        is_named_so = "depth" in f"{self.title} {self.name}".lower() or self._named(SMALL_LENGTHS)
        if is_length or (chosen_s is None and is_named_so):
            says = f"its unit is '{units[0]}'" if is_length else "its name says so"
            raise InputError(
                f"The hazard '{self.name}' seems to hold depths, as {says}. It must hold the time at which the hazard "
                "reaches each cell. If it does, set HAZARD_UNIT, and correct any unit that the file states. "
                "'Hazard from flood depths' makes such times from depths."
            )
        if units and chosen_s is None:
            raise InputError(f"The hazard '{self.name}' is in '{units[0]}', which is no known time. Set HAZARD_UNIT.")
        if chosen_s is None and (word := self._named(LONGER_TIMES)):
            raise InputError(f"The hazard '{self.name}' states no unit, but has '{word}' in its name. Set HAZARD_UNIT.")
        return chosen_s

    def metres(self, chosen_m: float | None) -> float:
        """Its unit of height, else the chosen one, else the metre unless something speaks against that."""
        return self._length_m(chosen_m, FEET, "elevation model", "heights", "DEM_UNIT") or 1.0

    def depth_unit_m(self, chosen_m: float | None) -> float | None:
        """The same for depths, but None where the metre is only assumed."""
        return self._length_m(chosen_m, FEET + SMALL_LENGTHS, "raster", "depths", "DEPTH_UNIT")

    def checked_heights(self, heights: Array, unit_m: float) -> Array:
        (low_m, high_m), heights_m = GROUND_RANGE_M, heights * unit_m
        is_void = (heights_m < low_m) | (heights_m > high_m)
        if (lowest_m := np.fmin.reduce(heights_m, axis=None)) <= 0 and (is_higher := heights_m > lowest_m).any():
            is_void |= (heights_m == lowest_m) & (heights_m[is_higher].min() - lowest_m > DEEPEST_PIT_M)
        for height_m in heights_m[is_void][:1]:
            raise InputError(
                f"The elevation model '{self.name}' holds {height_m / unit_m:g}, which is no height of the ground "
                "there. If it means 'no data', set it as the layer's no-data value, under Layer Properties > "
                "Transparency."
            )
        return heights_m

    def _length_m(
        self, chosen_m: float | None, doubtful: tuple[str, ...], kind: str, values: str, parameter: str
    ) -> float | None:
        if factor := self._factor(LENGTH) or self._height_unit_m or chosen_m:
            return float(factor)
        if self._units:
            raise InputError(f"The {kind} '{self.name}' is in the unknown '{self._units[0]}'. Set {parameter}.")
        if word := self._named(doubtful):
            raise InputError(f"The {kind} '{self.name}' states no unit, but has '{word}' in its name. Set {parameter}.")
        if not self._crs.isGeographic() and crs_unit_m(self._crs) != 1:
            raise InputError(
                f"The {kind} '{self.name}' has a CRS that is not in metres, and does not say whether its "
                f"{values} are. Set {parameter}."
            )
        return None

    def _named(self, words: tuple[str, ...]) -> str | None:
        """A name is no proof: `min` may be a minimum, and `ft` a fort."""
        return next((word for word in words_of(f"{self.name} {self.title}") if word in words), None)

    def _factor(self, quantity: Quantity) -> float | None:
        in_title = re.findall(r"[(\[]([^)\]]+)|\bin (\w+)", self.title)
        texts = [*self._units, *map("".join, in_title)]
        return next(filter(None, (_factor(text, quantity) for text in texts)), None)


def _factor(unit: str, quantity: Quantity) -> float | None:
    """NetCDF writes `minutes since` and a date."""
    return quantity.factor(words_of(unit.partition(" since ")[0]))


def looks_like_depths(on_scene: Array, around: Array) -> bool:
    """As seconds, such values would have the hazard come before anyone has taken twenty steps."""
    is_small = (
        0 < on_scene.max(initial=0) <= DEEPEST_ON_STREETS_M and np.fmax.reduce(around, axis=None) <= DEEPEST_NEARBY_M
    )
    return bool(is_small and ((on_scene % 1 > 0).any() or on_scene.min() == 0))


def is_shaped_like_depths(cells: Array) -> bool:
    """In any unit, depths fall away towards dry ground, where times are latest; and they have more hollows.

    `cells` are the file's own, so that its edge is not taken for dry ground.
    """
    is_reached = cells > 0
    if not is_reached.any():
        return False
    usual = np.median(cells[is_reached])
    rim = cells[binary_dilation(np.isnan(cells)) & is_reached]
    if len(rim) and np.quantile(rim, 0.75) < usual / 2:
        return True
    if np.nanmin(cells) > usual / 2:
        return False
    lowest_around = minimum_filter(np.nan_to_num(cells), footprint=np.arange(9).reshape(3, 3) != 4)
    return bool((is_reached & (cells < lowest_around)).sum() > max(MOST_HOLLOWS_SHARE * is_reached.sum(), MOST_HOLLOWS))


def check_zeros(hazard: Raster, on_scene: Array, is_confirmed: bool, feedback: Feedback) -> None:
    """Many models write 0 where the hazard never comes. Where 0 is a time, the first of the others lie beside it."""
    if not (covered := np.mean(on_scene == 0)):
        return
    is_later = hazard.values > 0
    beside_zeros = hazard.values[binary_dilation(hazard.values == 0) & is_later]
    spreads = len(beside_zeros) > 0 and np.median(beside_zeros) < np.median(hazard.values[is_later])
    is_doubtful = covered > MOST_COVERED_AT_ONCE or not spreads
    problem = (
        f"The hazard '{hazard.name}' holds 0 on {max(covered, 0.01):.0%} of the ground that it reaches, so it is there "
        "from the start. If 0 means 'never', set it as the layer's no-data value. Depths cannot be used."
    )
    if is_doubtful and not is_confirmed:
        raise InputError(f"{problem} If 0 is a time, set HAZARD_UNIT.")
    if is_doubtful or covered > COVERED_AT_ONCE:
        feedback.warn(problem)
