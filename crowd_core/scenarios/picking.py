"""A cell of the scenario table that names features, such as exits or closures."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..features import Features

NAMING_FIELDS = ("layout", "name", "street")
NAMES_LISTED = 30


def labels_of(layer: Features) -> Array:
    """What each feature answers to, (labels, features): its naming fields and its layer's name."""
    return np.array([*map(layer.texts, NAMING_FIELDS), np.full(len(layer), layer.name, object)])


def picked(table: Features, row: int, column: str, labels: Array) -> Array:
    """Which features a cell names, in any letter case. `all` and `none` are names too."""
    folded, known = np.char.lower(labels.astype(str)), _known(labels)
    words = listed(table.texts(column)[row].lower(), known)
    for word in sorted(set(words) - known)[:1]:
        names = [name for name in dict.fromkeys(labels.ravel()) if name]
        choice = ", ".join(names[:NAMES_LISTED]) + (", ..." if len(names) > NAMES_LISTED else "")
        remedy = f"Choose from: {choice}." if names else "Give a layer that has it."
        remedy += "" if column == "closed_exits" else " Or name a layer of the project, or a file beside the table."
        raise InputError(f"{table.label(row, 'Row')} has '{word}' under '{column}', but nothing is named so. {remedy}")
    return np.asarray(np.isin(folded, words).any(axis=0) | ("all" in words and "all" not in folded))


def is_named(cell: str, labels: Array) -> bool:
    """Whether every name in a cell is that of some feature."""
    known = _known(labels)
    return known.issuperset(listed(cell.lower(), known))


def _known(labels: Array) -> set[str]:
    return {"all", "none", *np.char.lower(labels.astype(str)).ravel().tolist()}


def listed(cell: str, known: Sequence[str] | set[str] = ()) -> list[str]:
    """Names parted by `|`, `;` or `,`. A known name may hold one of those itself."""
    words = [cell.strip()]
    for mark in "|;,":
        words = [part.strip() for word in words for part in ([word] if word in known else word.split(mark))]
    return [word for word in words if word]


def column_key(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().lower())
