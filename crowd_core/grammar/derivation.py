"""Applying rules to lots until only faces are left. All the pieces that wait for one rule go through it together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from ..arrays import Array
from ..feedback import Feedback
from .chance import mixed
from .expressions import Evaluator
from .operations import OPERATIONS
from .pieces import Pieces
from .rule_files import built_in
from .sites import Sites
from .syntax import START, Expression, Place, RuleSet, Step
from .volumes import sides_and_tops

DEEPEST_RULES = 64
MOST_SHAPES = 1_000_000  # for one building
CORNER_WEIGHT = 8  # cutting a polygon costs about as much, for each corner, as this many rectangles
STEP_WEIGHT = 50  # and so does any step, however few its pieces


class Overfull(Exception):
    """These buildings must be made in smaller batches."""

    def __init__(self, busiest: int) -> None:
        self.busiest = busiest


class Derivation:
    def __init__(self, sites: Sites, rows: Array, feedback: Feedback) -> None:
        self.feedback = feedback
        self.left_flat: set[int] = set()
        self.parts = {"wall": 0}
        self.sites, self._lots = sites, sites.lots(rows)
        self._spent = np.zeros(len(rows))
        self._evaluators: dict[RuleSet, Evaluator] = {}
        self._waiting: dict[tuple[RuleSet, str], list[Pieces]] = defaultdict(list)
        self._finished: list[Pieces] = []
        self._last_call: tuple[Step, Pieces] | None = None

    def faces(self, rule_set: RuleSet) -> Pieces:
        self._waiting[rule_set, START].append(self._lots)
        for _ in range(DEEPEST_RULES):
            due, self._waiting, self._last_call = self._waiting, defaultdict(list), None
            for (self._rule_set, name), batches in due.items():
                self._follow(self._rule_set.rules[name], Pieces.joined(batches))
        if self._last_call:
            step, pieces = self._last_call
            cause = (
                f"rules call each other more than {DEEPEST_RULES} deep at '{step.name}'. Give them a 'case' that ends."
            )
            self.refuse(step.place, pieces, np.ones(len(pieces), bool), cause)
        left = Pieces.joined(self._finished or [self._lots])
        return Pieces.joined([left.where(~left.is_volume), *sides_and_tops(left.where(left.is_volume))])

    def value(self, expression: Expression, pieces: Pieces) -> Array:
        if self._rule_set not in self._evaluators:
            self._evaluators[self._rule_set] = Evaluator(self._rule_set, self.sites, self._lots)
        return self._evaluators[self._rule_set].value(expression, pieces)

    def part_numbers(self, names: Array) -> Array:
        for name in sorted(set(names)):
            self.parts.setdefault(name, len(self.parts))
        return np.fromiter(map(self.parts.__getitem__, names), int, len(names))

    def reserve(self, place: Place, pieces: Pieces, made: Array | int) -> None:
        """Count the shapes that each piece is about to be made into, before they take any time or memory."""
        weight = made * np.maximum(
            CORNER_WEIGHT * (shapely.get_num_coordinates(pieces.outline) + 5 * (pieces.taper_m > 0)), 1
        )
        weight = weight + STEP_WEIGHT / max(len(pieces), 1)
        self._spent += np.bincount(pieces.building - self._lots.building[0], weight, len(self._spent))
        if self._spent.sum() > MOST_SHAPES and len(self._spent) > 1:
            raise Overfull(int(self._spent.argmax()))
        cause = f"this makes more than {MOST_SHAPES:,} shapes. Use larger sizes, less recursion or less detail."
        self.refuse(place, pieces, np.full(len(pieces), self._spent.sum() > MOST_SHAPES), cause)

    def refuse(self, place: Place, pieces: Pieces, is_bad: Array, cause: str, shown: Array | None = None) -> None:
        for row in np.flatnonzero(is_bad)[:1]:
            value = "" if shown is None else f"'{shown[row][:40]}' " if shown.dtype == object else f"{shown[row]:g} "
            raise place.error(f"{value}{cause} ({self.sites.footprints.label(pieces.building[row])})")

    def _follow(self, steps: Sequence[Step], pieces: Pieces) -> None:
        for step in steps:
            if not len(pieces):
                return
            self.feedback.progress(0)
            self.reserve(step.place, pieces, 0)
            if step.is_rule or step.name == "style":
                rule = (self._rule_set, step.name) if step.is_rule else (built_in(str(step.arguments[0].value)), START)
                self._waiting[rule].append(replace(pieces, key=mixed(pieces.key, step.salt)))
                self._last_call = step, pieces
                return
            operation = OPERATIONS[step.name]
            if operation.shapes and self.sites.detail != "facade":
                self._finished.append(pieces.where(is_wall := pieces.is_wall))
                pieces = pieces.where(~is_wall)
            outcome = operation.apply(self, step, pieces)
            if step.branches:
                for batch, branch in outcome:
                    self._follow(branch, batch)
                return
            pieces = Pieces.joined([batch for batch, _ in outcome])
        self._finished.append(pieces)
