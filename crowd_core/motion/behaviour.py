"""All that says how people walk."""

from __future__ import annotations

from dataclasses import dataclass, field

from .bodies import Bodies
from .counterflow import Counterflow
from .headway import Headway
from .model import Model
from .rvo import Rvo


@dataclass(frozen=True)
class Behaviour:
    model: Model = field(default_factory=Rvo)
    headway: Headway = field(default_factory=Headway)
    counterflow: Counterflow = field(default_factory=Counterflow)
    bodies: Bodies = field(default_factory=Bodies)
    is_literal: bool = False  # the patents' equations, without what we add to make them true to measured crowds
