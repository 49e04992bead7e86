"""A name stays text in a spreadsheet, which would run one that begins like a formula."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np

from ...crowd_core import Features

_FORMULA = re.compile(r"\s*(?![+-][\d.,]+$)(of:=|[=+\-@])")


def defused(features: Features) -> Features:
    """With an apostrophe before each such text, as a spreadsheet's user would type it."""
    each = np.frompyfunc(_as_text, 1, 1)
    fields = {
        _as_text(key): each(values) if values.dtype.kind in "OU" else values for key, values in features.fields.items()
    }
    return replace(features, fields=fields)


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
