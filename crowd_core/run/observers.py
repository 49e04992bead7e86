"""Measures for the record are taken from every step of a run, and not from its sparse frames."""

from __future__ import annotations

from typing import Protocol, runtime_checkable

from ..arrays import Array
from ..motion.walkers import Walkers
from .bystanders import Standing
from .result import Result


class Observer(Protocol):
    def start(self, outset: Result, step_s: float) -> None:
        """How things stand before the first step."""

    def watch(self, walkers: Walkers, t_s: float) -> None:
        """The end of a step. Those marked `is_out` left before it. The columns change, so copy what is kept."""

    def note_standing(self, standing: Standing, t_s: float) -> None:
        """The bystanders who stand still from now until the next call. `watch` sees those who may move."""

    def finish(self, result: Result) -> None:
        """The run has ended."""


@runtime_checkable
class CornerObserver(Protocol):
    """An observer that also wants the corners which people turn within one of the flow model's long steps."""

    def note_corners(self, person: Array, xy: Array, sheet: Array) -> None:
        """Their local places."""


@runtime_checkable
class PauseObserver(Protocol):
    """An observer that also counts the time for which everyone stands still, and no steps are taken."""

    def note_pause(self, walkers: Walkers, t_s: float) -> None:
        """They have stood as they are from the last step until now."""
