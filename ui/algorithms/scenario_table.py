"""A table with a row for each scenario. Its columns are the algorithm's own parameters, and its layers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ...crowd_core import Criteria, Features, Feedback, InputError
from ...crowd_core.arrays import Array
from ...crowd_core.people.sources import check_head_count, head_count
from ...crowd_core.scenarios.picking import column_key, listed
from ...crowd_core.scenarios.scenario import Scenario
from ...crowd_core.schema.fields import Field
from ...crowd_core.units import PERSONS, PLAIN, QUANTITIES, SHARE
from ..layers.tables import SUMS
from .job import Job
from .run_evacuation import read_head_count
from .run_parameters import ABOUT, read_grouping, read_settings
from .scenario_layers import LAYER_COLUMNS, NO, YES, ScenarioLayers

MOST_ROWS = 1_000
NAMES, NOTES = ("scenario", "name"), ("note", "notes", "comment", "comments", "remarks", "description", "fid", "id")
# The three ways to give a delay. A row that takes one of them drops the others that the algorithm was given.
DELAY_WAYS = (("DELAY", "DELAY_DISTRIBUTION", "DELAY_SPREAD", "DELAY_SHAPE"), ("DELAY_PRESET",), ("DELAY_TABLE",))
FOOTNOTE = re.compile(r"[*†]|(notes?|sources?|n\.?b\.?)\s*:", re.IGNORECASE)


def read_scenarios(job: Job, varying: Sequence[str]) -> list[Scenario]:
    """`varying` are the parameters that a column may set."""
    definitions = list(map(job.algorithm.parameterDefinition, varying))
    numbers = [_number_field(definition) for definition in definitions if definition.type() == "number"]
    table = _read_table(job, numbers, [name.lower() for name in varying])
    names = _names(table)
    _check_stray_text(table, names, job.feedback)
    values = {it.name(): _parameter_values(table, it) for it in definitions if _is_value(table, it)}
    layers = ScenarioLayers(job, table)

    scenarios = []
    for row, name in enumerate(names):
        cells = {key: column[row] for key, column in values.items()}
        swapped = layers.parameters(row)
        if table.texts("delay_table")[row]:
            cells["DELAY_TABLE"] = swapped.get("DELAY_TABLE", True) or False
        own = copy(job)
        own.parameters = _overruled({**job.parameters, **swapped}, cells)
        if "PEOPLE" in swapped:
            own.parameters["COUNT"] = cells.get("COUNT")
        try:
            found = layers.of(row)
            has_table = own.parameters.get("DELAY_TABLE", False) is not False
            settings = read_settings(own, found.delay_table if has_table else None)
            grouping, count = read_grouping(own), read_head_count(own)
            target_time_s = Criteria(own.number("TARGET_TIME")).target_time_s
            check_head_count(count if found.people is None else head_count(found.people))
        except InputError as error:
            raise InputError(f"Scenario '{name}' of layer '{table.name}': {error}") from error
        texts = {key: table.texts(key)[row] for key in table.fields if key not in (*NAMES, "fid", "id")}
        scenarios.append(
            Scenario(
                name=name,
                place=found.place,
                people=count if found.people is None else found.people,
                settings=settings,
                events=found.events,
                grouping=grouping,
                closed_exits=found.closed_exits,
                target_time_s=target_time_s,
                description="; ".join(f"{key}: {text}" for key, text in texts.items() if text),
            )
        )
    job.outputs.spare_inputs()
    return scenarios


def _is_value(table: Features, definition: Any) -> bool:
    return table.has(definition.name()) and definition.name().lower() not in LAYER_COLUMNS


def _overruled(given: dict[str, Any], cells: dict[str, Any]) -> dict[str, Any]:
    """An empty cell is None, and a switch that is off is False."""
    filled = {key: value for key, value in cells.items() if value is not None}
    taken = [way for way in DELAY_WAYS if any(filled.get(key, False) is not False for key in way)]
    dropped = [key for way in DELAY_WAYS if taken and way not in taken for key in way]
    return {**{key: value for key, value in given.items() if key not in dropped}, **filled}


def _read_table(job: Job, numbers: list[Field], others: list[str]) -> Features:
    """Under the parameters' own names, and in their units."""
    known = {*NAMES, *LAYER_COLUMNS, *others, *(field.name for field in numbers)}

    def key_of(heading: str) -> str:
        key = column_key(heading)
        return key if key in known else next((field.name for field in numbers if field.heading(heading)), key)

    def fitness(headings: list[str]) -> float:
        keys = [key_of(heading) for heading in headings]
        return len(known.intersection(keys)) - sum(key not in {*known, *NOTES} for key in keys) / (len(keys) + 1)

    raw = job.inputs.table("SCENARIOS", fitness, "row of headings such as 'scenario', 'count' or 'closures'")
    keys = {heading: key_of(heading) for heading in raw.fields}
    for heading, key in ((heading, key) for heading, key in keys.items() if raw.is_filled(heading).any()):
        if key not in known and key not in NOTES:
            raise InputError(
                f"Layer '{raw.name}' has values under '{heading}', which a scenario cannot set. Name the column after "
                f"a parameter, such as COUNT or SPEED_MEAN, or one of: {', '.join(LAYER_COLUMNS)}, note."
            )
        if list(keys.values()).count(key) > 1:
            raise InputError(f"Layer '{raw.name}' has two columns '{key}'. Delete one.")
    if not 0 < len(raw) <= MOST_ROWS:
        raise InputError(
            f"Layer '{raw.name}' has {len(raw):,} scenarios. Give from 1 to {MOST_ROWS:,}, one in each row."
        )
    columns = {key: raw.fields[heading] for heading, key in keys.items() if key in {*known, *NOTES}}
    for field in numbers:
        for found in filter(None, (field.heading(heading) for heading, key in keys.items() if key == field.name)):
            values = np.array(field.read(raw, found, job.feedback), float)
            columns[field.name] = np.where(np.isnan(values), "", np.char.mod("%.15g", values))
    return replace(raw, fields=columns)


def _number_field(definition: Any) -> Field:
    name, is_whole = definition.name().lower(), definition.dataType() == definition.Type.Integer
    about = definition.metadata().get(ABOUT, {})
    quantity = PERSONS if name == "count" else SHARE if "share" in name else QUANTITIES.get(about.get("unit"), PLAIN)
    return Field(name, definition.description(), quantity, (0, about.get("most", 2**31 - 1)), is_whole=is_whole)


def _names(table: Features) -> list[str]:
    given = zip(*map(table.texts, NAMES))
    names = [scenario or name or f"Scenario {number}" for number, (scenario, name) in enumerate(given, 1)]
    for row, name in enumerate(names):
        if name.lower() in SUMS:
            raise InputError(f"{table.label(row, 'Row')} looks like a total. Delete that row, or give it another name.")
        if name in names[:row]:
            raise InputError(f"{table.label(row, 'Row')} is a second scenario '{name}'. Give each its own name.")
    return names


def _check_stray_text(table: Features, names: list[str], feedback: Feedback) -> None:
    """A name alone is how one writes the baseline, but a remark under the table looks the same. No row is dropped."""

    def cells(keys: Iterable[str]) -> Array:
        return sum((table.is_filled(key) for key in keys), np.zeros(len(table), int))

    sets_nothing = cells(table.fields.keys() - {*NAMES, *NOTES}) == 0
    is_lone = sets_nothing & (cells(table.fields.keys() - {"fid", "id"}) <= 1)
    for row in np.flatnonzero(is_lone[1:]) + 1:
        text = "".join(table.texts(key)[row] for key in table.fields if key not in ("fid", "id"))
        problem = f"{table.label(row, 'Row')} holds only '{text[:80] or names[row]}', and sets nothing."
        remedy = "If it is a remark, delete it. If it is a scenario, give it both a name and a 'note', or a setting."
        for same in np.flatnonzero(sets_nothing[:row])[:1]:
            raise InputError(f"{problem} It would repeat scenario '{names[same]}'. {remedy}")
        if FOOTNOTE.match(text):
            raise InputError(f"{problem} {remedy}")
        if is_lone[row:].all():
            feedback.warn(f"{problem} It is run as a scenario. {remedy}")


def _parameter_values(table: Features, definition: Any) -> list[Any]:
    """As the dialog would give them; None for an empty cell."""
    key, kind = definition.name().lower(), definition.type()
    if kind == "number":
        return [None if np.isnan(number) else number for number in table.loose_numbers(key).tolist()]
    if kind == "boolean":
        return [None if chosen < 0 else chosen >= len(NO) for chosen in table.choices(key, (*NO, *YES)).tolist()]
    if kind != "enum":
        return [text or None for text in table.texts(key)]
    options = [option.lower() for option in definition.options()]
    names = [option.partition(" (")[0] for option in options]
    words = [*names, *(name.split()[0] for name in names), *map(str, range(len(options))), *options]
    if not definition.allowMultiple():
        return [None if chosen < 0 else chosen % len(options) for chosen in table.choices(key, words).tolist()]
    cells = [listed(text) for text in table.texts(key)]
    return [
        (
            table.take(np.full(len(cell), row)).with_fields(**{key: np.array(cell)}).choices(key, words) % len(options)
        ).tolist()
        or None
        for row, cell in enumerate(cells)
    ]
