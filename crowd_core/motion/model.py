"""What a crowd model is. Routing, headway, walls and contact are shared; a model only chooses velocities."""

from __future__ import annotations

from typing import Protocol

from ..arrays import Array
from .neighbours import Nearby
from .walkers import Walkers


class Model(Protocol):
    def velocities(self, own: Walkers, everyone: Walkers, near: Nearby, preferred: Array, step_s: float) -> Array:
        """New velocities (2, n) for one block of walkers. It changes no state: all decide, then all move."""
        ...
