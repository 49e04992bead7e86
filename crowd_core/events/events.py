"""What a run is to suppose, beyond its scene, people and exits."""

from __future__ import annotations

from dataclasses import dataclass

from ..features import Features
from ..raster import Raster


@dataclass(frozen=True)
class Events:
    """All in the layers' CRS. When an exit opens, closes or fills is told by its own fields."""

    closures: Features | None = None  # with `from_s`, `to_s` and `level`
    hazard: Raster | None = None  # arrival times in seconds
    hazard_areas: Features | None = None  # with `arrival_s` and `level`
    terrain: Raster | None = None  # heights in metres
    stops: Features | None = None  # that people go `via`
    gates: Features | None = None
    one_ways: Features | None = None


NO_EVENTS = Events()
