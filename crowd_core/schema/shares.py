"""The `share` of exits: per cent with no sign, and the field of that name in a run's own output."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..city.exits import GIVEN_SHARE
from ..features import Features
from ..feedback import Feedback
from ..units import PLAIN
from .numbers import read_numbers
from .schema import Schema

ROUNDING = 2e-4  # of the share who took an exit


def without_measured_shares(schema: Schema, exits: Features, feedback: Feedback) -> Features:
    """The exits of an earlier run tell the next where people may go, not where they went. An edited share counts."""
    share, people = exits.loose_numbers("share"), exits.loose_numbers("people")
    if not exits.has("peak_flow") or not np.allclose(share, people * share.sum() / max(people.sum(), 1), 0, ROUNDING):
        return exits
    exits = exits.set_aside("share")
    return exits.with_fields(share=exits.column(GIVEN_SHARE)) if exits.has(GIVEN_SHARE) else exits


def with_per_cent_as_shares(schema: Schema, exits: Features, feedback: Feedback) -> Features:
    """If any share is above 1, all that state no unit are per cent."""
    field, fields = next(field for field in schema.fields if field.name == "share"), dict(exits.fields)
    for key in exits.fields:
        if not (heading := field.heading(key)) or heading.factor not in (None, 1):
            continue
        numbers = read_numbers(exits, key, PLAIN, 1.0, (0, 100))[0]
        if (numbers > 1).any():
            texts = exits.texts(key)
            fields[key] = np.where(np.isnan(numbers), texts, texts + " %")
            feedback.note(f"Column '{key}' of layer '{exits.name}' is read as per cent.")
    return replace(exits, fields=fields)
