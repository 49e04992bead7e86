"""What a crowd model is. Routing, headway, walls and contact are shared; a model only chooses velocities."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..city.walkable import Walkable
from ..constants import Constants
from .neighbours import Nearby
from .walkers import Walkers
from .walls import NearestWall


@dataclass(frozen=True)
class Situation:
    """What one block of walkers has round it at one step."""

    own: Walkers
    everyone: Walkers
    near: Nearby
    wall: NearestWall
    side_walls: NearestWall  # to the right and to the left
    touch_m: float  # between the centres of two bodies that touch
    step_s: float
    rng: np.random.Generator
    is_literal: bool  # follow the patents' equations, without what we add to them


@dataclass(frozen=True)
class Model(Constants):
    def review(self, walkers: Walkers, walkable: Walkable) -> None:
        """Work that need not be done at every step."""

    def velocities(self, now: Situation, preferred: Array) -> Array:
        """New velocities (2, n) for the block. It changes no state: all decide, then all move."""
        raise NotImplementedError
