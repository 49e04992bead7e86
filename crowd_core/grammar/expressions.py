"""The attributes and functions that rules may use, and their values for a batch of pieces."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from ..arrays import Array
from ..city.buildings import spelled
from .chance import uniform
from .colours import shaded
from .pieces import Pieces
from .sites import Sites
from .syntax import NUMBER, TEXT, TRUTH, Expression, RuleSet

ALIKE = "of one kind"  # any kind, but the same wherever it stands in a signature
FIELD = "a field's name in quotes"


@dataclass(frozen=True)
class Attribute:
    kind: str
    read: Callable[[Sites, Pieces], Array]


@dataclass(frozen=True)
class Function:
    takes: tuple[str, ...]
    gives: str
    apply: Callable[..., Any]
    takes_more: bool = False  # of the last kind
    is_random: bool = False  # a draw from 0 to 1 comes before the arguments


def _of_building(kind: str, column: str) -> Attribute:
    return Attribute(kind, lambda sites, pieces: getattr(sites, column)[pieces.building])


ATTRIBUTES = {
    "kind": _of_building(TEXT, "kind"),
    "height": _of_building(NUMBER, "height_m"),
    "levels": _of_building(NUMBER, "storeys"),
    "min_height": _of_building(NUMBER, "base_m"),
    "measured": _of_building(TRUTH, "is_measured"),
    "guessed": _of_building(TRUTH, "is_guessed"),
    "generated": _of_building(TRUTH, "is_generated"),
    "area": _of_building(NUMBER, "area_m2"),
    "span": _of_building(NUMBER, "span_m"),
    "roof_shape": _of_building(TEXT, "roof_shape"),
    "roof_height": _of_building(NUMBER, "roof_height_m"),
    "roof_colour": _of_building(TEXT, "roof_colour"),
    "building_colour": _of_building(TEXT, "wall_colour"),
    "detail": Attribute(TEXT, lambda sites, pieces: np.full(len(pieces), sites.detail, object)),
    "neighbours": _of_building(NUMBER, "neighbour_count"),
    "terraced": _of_building(NUMBER, "terraced_share"),
    "size_x": Attribute(NUMBER, lambda _, pieces: pieces.size_m[0]),
    "size_y": Attribute(NUMBER, lambda _, pieces: pieces.size_m[1]),
    "size_z": Attribute(NUMBER, lambda _, pieces: np.abs(pieces.size_m[2])),
    "elevation": Attribute(NUMBER, lambda _, pieces: pieces.origin[2]),
    "index": Attribute(NUMBER, lambda _, pieces: pieces.index.astype(float)),
    "count": Attribute(NUMBER, lambda _, pieces: pieces.count.astype(float)),
    "hidden": Attribute(NUMBER, Sites.hidden_m),
    "street": Attribute(TRUTH, Sites.faces_street),
}


def _picked(draw: Array, *options: Array) -> Array:
    return np.array(options)[(draw * len(options)).astype(int), np.arange(len(draw))]


def _folding(pair: Callable[[Array, Array], Array], kind: str) -> Function:
    return Function((kind, kind), kind, lambda *values: reduce(pair, values), takes_more=True)


_ARITHMETIC: dict[str, np.ufunc] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "%": np.mod}
_ORDER: dict[str, np.ufunc] = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
FUNCTIONS = {
    **{name: Function((NUMBER, NUMBER), NUMBER, apply) for name, apply in _ARITHMETIC.items()},
    **{name: Function((NUMBER, NUMBER), TRUTH, apply) for name, apply in _ORDER.items()},
    "==": Function((ALIKE, ALIKE), TRUTH, np.equal),
    "!=": Function((ALIKE, ALIKE), TRUTH, np.not_equal),
    "in": Function((ALIKE, ALIKE), TRUTH, lambda value, *options: (np.array(options) == value).any(axis=0), True),
    "and": _folding(np.logical_and, TRUTH),
    "or": _folding(np.logical_or, TRUTH),
    "not": Function((TRUTH,), TRUTH, np.logical_not),
    "if": Function((TRUTH, ALIKE, ALIKE), ALIKE, np.where),
    "min": _folding(np.minimum, NUMBER),
    "max": _folding(np.maximum, NUMBER),
    "floor": Function((NUMBER,), NUMBER, np.floor),
    "first": _folding(lambda text, other: np.where(text == "", other, text), TEXT),
    "shade": Function((TEXT, NUMBER), TEXT, shaded),
    "random": Function((NUMBER, NUMBER), NUMBER, lambda draw, low, high: low + draw * (high - low), is_random=True),
    "pick": Function((ALIKE,), ALIKE, _picked, takes_more=True, is_random=True),
    "tag": Function((FIELD,), TEXT, lambda footprints, key: footprints.texts(key)),
    "number": Function((FIELD,), NUMBER, lambda footprints, key: np.nan_to_num(footprints.loose_numbers(key))),
}


class Evaluator:
    """For one rule set on some consecutive buildings. Each `let` is worked out once, on their lots."""

    def __init__(self, rule_set: RuleSet, sites: Sites, lots: Pieces) -> None:
        self._sites, self._rows = sites, lots.building
        self._values: dict[str, Array] = {}
        for name, expression in rule_set.values.items():
            self._values[name] = self.value(expression, lots)

    def value(self, expression: Expression, pieces: Pieces) -> Array:
        name, arguments = expression.name, expression.arguments
        if expression.value is not None:
            return np.full(len(pieces), expression.value, object if isinstance(expression.value, str) else float)
        if arguments is None and name in ATTRIBUTES:
            return ATTRIBUTES[name].read(self._sites, pieces)
        if arguments is None:
            return self._values[name][pieces.building - self._rows[0]]
        function = FUNCTIONS[name]
        if function.takes == (FIELD,):
            footprints = self._sites.footprints.take(self._rows)
            column = function.apply(footprints, spelled(footprints, str(arguments[0].value)))
            return np.asarray(column[pieces.building - self._rows[0]])
        draws = [uniform(pieces.key, expression.salt)] if function.is_random else []
        with np.errstate(all="ignore"):  # an operation refuses a result that is no number, and says where
            return np.asarray(function.apply(*draws, *(self.value(argument, pieces) for argument in arguments)))
