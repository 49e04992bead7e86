"""The operations of the rule language: what each takes, and what it does to a batch of pieces."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ..arrays import Array
from ..feedback import Feedback
from . import dormers, volumes
from .chance import uniform
from .colours import UNREADABLE, rgbs_of
from .pieces import Pieces
from .roofs import ROOF_SHAPES, roofs_on
from .sites import Sites
from .splits import repeats_in, split
from .syntax import NUMBER, TEXT, TRUTH, Expression, Place, Step

AXES = ("x", "y", "z")
AXIS, SIZE, STYLE = "x, y or z", "a size", "the name of a built-in rule set in quotes"
LONGEST_M = 10_000.0
NO_COLOUR = 'is no colour. Write it as "#rrggbb".'
NO_ROOF = f"is no roof shape. Use one of these: {', '.join(ROOF_SHAPES)}."
NO_PART = "cannot name a part. Choose another word."
RESERVED_PARTS = ("", "body")
Outcome = Iterator[tuple[Pieces, tuple[Step, ...]]]  # pieces, and the branch that each batch goes on to


class Workshop(Protocol):
    """What an operation may ask of the derivation that it is part of."""

    sites: Sites
    feedback: Feedback
    left_flat: set[int]

    def value(self, expression: Expression, pieces: Pieces) -> Array: ...
    def part_numbers(self, names: Array) -> Array: ...
    def reserve(self, place: Place, pieces: Pieces, made: Array | int) -> None: ...
    def refuse(self, place: Place, pieces: Pieces, is_bad: Array, cause: str, shown: Array | None = None) -> None: ...


@dataclass(frozen=True)
class Operation:
    apply: Callable[[Workshop, Step, Pieces], Outcome]
    example: str
    takes: tuple[str, ...] = ()
    optional: int = 0  # of the last arguments
    labels: tuple[str, ...] | str = ()  # the words that its branches may have, or their kind
    needs_branches: bool = False
    shapes: bool = False  # it changes geometry, and so leaves walls alone unless facades are wanted


def _metres(shop: Workshop, expression: Expression, pieces: Pieces, least: float = 0) -> Array:
    values = shop.value(expression, pieces)
    cause = f"is not from {least:,.0f} to {LONGEST_M:,.0f}. Keep it in range with max(...) or a 'case'."
    shop.refuse(expression.place, pieces, ~((values >= least - 1e-9) & (values <= LONGEST_M)), cause, values)
    return np.maximum(values, least)


def _depths_m(shop: Workshop, expression: Expression, faces: Pieces) -> Array:
    return shop.sites.depths_that_fit(faces, _metres(shop, expression, faces, -LONGEST_M))


def _need_faces(shop: Workshop, step: Step, pieces: Pieces) -> None:
    cause = f"'{step.name}' needs a face, but this is a volume. Take it apart first: faces {{ top: ... }}."
    shop.refuse(step.place, pieces, pieces.is_volume, cause)


def _labelled(step: Step, **batches: Pieces) -> Outcome:
    steps = {branch.label.name: branch.steps for branch in step.branches}
    return ((pieces, steps.get(label, ())) for label, pieces in batches.items())


def _numbered(step: Step, pieces: Pieces, number: Array) -> Outcome:
    """A number past the last branch has none."""
    steps = [*(branch.steps for branch in step.branches), ()]
    return ((pieces.where(number == each), steps[each]) for each in np.flatnonzero(np.bincount(number)))


def _keep(shop: Workshop, step: Step, pieces: Pieces) -> Outcome:
    yield pieces, ()


def _extrude(shop: Workshop, step: Step, pieces: Pieces) -> Outcome:
    _need_faces(shop, step, pieces)
    shop.reserve(step.place, pieces, 5)
    yield volumes.extruded(pieces, _depths_m(shop, step.arguments[0], pieces)), ()


def _faces(shop: Workshop, step: Step, pieces: Pieces) -> Outcome:
    sides, tops = volumes.sides_and_tops(pieces)
    shop.reserve(step.place, sides, 1)
    return _labelled(step, side=sides, top=tops)


def _split(shop: Workshop, step: Step, pieces: Pieces) -> Outcome:
    axis, is_flexible = AXES.index(step.arguments[0].name), np.array([branch.is_flexible for branch in step.branches])
    if axis == 2:
        shop.refuse(step.place, pieces, ~pieces.is_volume, "a face has no z to cut. A wall's height is its y.")
    shop.reserve(step.place, pieces, len(step.branches))
    sizes_m = np.array([_metres(shop, branch.label, pieces) for branch in step.branches])
    repeats = np.ones(len(pieces))
    if step.name == "repeat":
        repeats = repeats_in(np.abs(pieces.size_m[axis]), sizes_m, is_flexible)
        shop.reserve(step.place, pieces, (repeats - 1) * len(step.branches))
    slices, place = split(pieces, axis, sizes_m, is_flexible, repeats.astype(int), step.name == "repeat")
    return _numbered(step, slices, place)


def _inset(shop: Workshop, step: Step, pieces: Pieces) -> Outcome:
    _need_faces(shop, step, pieces)
    shop.reserve(step.place, pieces, 5)
    margin, *depth = step.arguments
    depth_m = _depths_m(shop, depth[0], pieces) if depth else np.zeros(len(pieces))
    borders, inner = volumes.inset(pieces, _metres(shop, margin, pieces), depth_m)
    return _labelled(step, border=borders, inner=inner)


def _roof(shop: Workshop, step: Step, pieces: Pieces) -> Outcome:
    _need_faces(shop, step, pieces)
    shop.reserve(step.place, replace(pieces, outline=pieces.polygons()), 5)
    shape, rise_m = shop.value(step.arguments[0], pieces), _metres(shop, step.arguments[1], pieces)
    shop.refuse(step.arguments[0].place, pieces, ~np.isin(shape, ROOF_SHAPES), NO_ROOF, shape)
    if shop.sites.detail != "mass":
        roofs = roofs_on(pieces, shape, rise_m, shop.feedback)
        shop.left_flat.update(roofs.given_up.tolist())
        gables, slopes = roofs.gables, roofs.slopes
    else:
        gables, slopes = volumes.sides_and_tops(volumes.extruded(pieces, np.where(shape == "flat", 0, rise_m)))
    slopes = replace(slopes, part=shop.part_numbers(np.full(len(slopes), "roof", object)))
    return _labelled(step, slope=slopes, gable=gables)


def _patches(shop: Workshop, step: Step, pieces: Pieces) -> Outcome:
    _need_faces(shop, step, pieces)
    width_m, length_m, up_m, spacing_m = (_metres(shop, argument, pieces) for argument in step.arguments)
    counts = dormers.patch_counts(pieces, width_m, spacing_m).astype(int) * (shop.sites.detail == "facade")
    shop.reserve(step.place, pieces, counts)
    rest, patches = dormers.patched(pieces, np.array([width_m, length_m]), up_m, counts)
    return _labelled(step, patch=patches, rest=rest)


def _upright(shop: Workshop, step: Step, pieces: Pieces) -> Outcome:
    cause = "'upright' needs a rectangle on a roof. Cut one out first: patches(...) { patch: ... }."
    shop.refuse(step.place, pieces, ~dormers.can_stand(pieces), cause)
    shop.reserve(step.place, pieces, 50)
    front, sides, tops = dormers.upright(pieces, _metres(shop, step.arguments[0], pieces))
    return _labelled(step, front=front, side=sides, top=tops)


def _colour(shop: Workshop, step: Step, pieces: Pieces) -> Outcome:
    rgb = rgbs_of(texts := shop.value(step.arguments[0], pieces))
    shop.refuse(step.arguments[0].place, pieces, rgb == UNREADABLE, NO_COLOUR, texts)
    yield replace(pieces, rgb=rgb), ()


def _part(shop: Workshop, step: Step, pieces: Pieces) -> Outcome:
    names = shop.value(step.arguments[0], pieces)
    shop.refuse(step.arguments[0].place, pieces, np.isin(names, RESERVED_PARTS), NO_PART, names)
    yield replace(pieces, part=shop.part_numbers(names)), ()


def _case(shop: Workshop, step: Step, pieces: Pieces) -> Outcome:
    for branch in step.branches:
        holds = np.ones(len(pieces), bool) if branch.label.name == "else" else shop.value(branch.label, pieces)
        yield pieces.where(holds), branch.steps
        if not len(pieces := pieces.where(~holds)):
            return
    yield pieces, ()


def _choose(shop: Workshop, step: Step, pieces: Pieces) -> Outcome:
    bounds = np.cumsum([_metres(shop, branch.label, pieces) for branch in step.branches], axis=0)
    return _numbered(step, pieces, (uniform(pieces.key, step.salt) * bounds[-1] >= bounds).sum(axis=0))


OPERATIONS = {
    "keep": Operation(_keep, "keep"),
    "style": Operation(_keep, 'style("old_town")', (STYLE,)),
    "colour": Operation(_colour, 'colour("#c0ffee")', (TEXT,)),
    "part": Operation(_part, 'part("window")', (TEXT,)),
    "extrude": Operation(_extrude, "extrude(height)", (NUMBER,), shapes=True),
    "faces": Operation(_faces, "faces { side: A | top: B }", labels=("side", "top"), needs_branches=True, shapes=True),
    "split": Operation(_split, "split(y) { 3: A | ~1: B }", (AXIS,), labels=SIZE, needs_branches=True, shapes=True),
    "repeat": Operation(_split, "repeat(x) { ~3: A }", (AXIS,), labels=SIZE, needs_branches=True, shapes=True),
    "inset": Operation(
        _inset, "inset(0.2) { border: A | inner: B }", (NUMBER, NUMBER), 1, ("border", "inner"), True, shapes=True
    ),
    "roof": Operation(_roof, 'roof("gabled", 3)', (TEXT, NUMBER), labels=("slope", "gable"), shapes=True),
    "patches": Operation(
        _patches, "patches(1, 2, 0.5, 4) { patch: A | rest: B }", (NUMBER,) * 4, 0, ("patch", "rest"), True, shapes=True
    ),
    "upright": Operation(_upright, "upright(1)", (NUMBER,), labels=("front", "side", "top"), shapes=True),
    "case": Operation(_case, "case { area > 90: A | else: B }", labels=TRUTH, needs_branches=True),
    "choose": Operation(_choose, "choose { 3: A | 1: B }", labels=NUMBER, needs_branches=True),
}
