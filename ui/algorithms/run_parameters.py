"""The parameters that say who the people are and how they walk, and the settings that they make."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple
from typing import Any, TypeVar

from qgis.core import QgsProcessingParameterBoolean, QgsProcessingParameterEnum, QgsProcessingParameterMatrix

from ...crowd_core import (
    Bodies,
    Boids,
    Counterflow,
    Delay,
    DelayTable,
    Flow,
    Grouping,
    Headway,
    Population,
    Profile,
    Rvo,
    Settings,
    Stairs,
)
from ...crowd_core.constants import Constants
from ...crowd_core.people.delays import DISTRIBUTIONS, INDOOR_PRESET, PRESETS
from ...crowd_core.people.groups import RELATIONS
from ...crowd_core.people.profiles import PROFILE_COLUMNS, PROFILES, read_profiles
from ...crowd_core.schema.curves import plain_heading
from ...crowd_core.schema.layers import DELAYS
from ..translation import tr
from . import parameters as p
from .job import Job

Kind = TypeVar("Kind", bound=Constants)
# A table of scenarios names the options of a run, so these are not translated.
MODELS: dict[str, type[Rvo | Boids | Flow]] = {
    "RVO (velocity obstacles)": Rvo,
    "Boids (social forces)": Boids,
    "Flow (quick estimate)": Flow,
}
ABOUT = "crowd"  # in a parameter's metadata: what a table of scenarios needs to read its column
DELAY_PRESETS = {
    f"automatic ('{INDOOR_PRESET}' for people in buildings, unless a delay is given)": None,
    **{f"{name} ({preset.basis})": name for name, preset in PRESETS.items()},
}
EVERYDAY = {"SPEED_MEAN", "DELAY", "TIME_LIMIT", "TARGET_TIME"}


def group_definitions() -> Iterator[Any]:
    yield from number_definitions(Grouping)
    default = [RELATIONS.index(name) for name in Grouping().relations]
    relations = QgsProcessingParameterEnum(
        "GROUP_RELATIONS", tr("Relationships in groups"), list(RELATIONS), True, default, True
    )
    yield p.explained(relations, tr("Each group is of one of these, by equal chance."), advanced=True)


def setting_definitions() -> Iterator[Any]:
    """What a planner may change."""
    yield p.seed(advanced=True)
    help_text = tr("How the delays before setting off vary. Rayleigh, after a fixed delay, is usual for tsunamis.")
    yield p.choice("DELAY_DISTRIBUTION", tr("Distribution of delays"), DISTRIBUTIONS, help_text, advanced=True)
    yield from number_definitions(Delay)
    help_text = tr("A published distribution for everyone with no 'depart_s', in place of the delay's numbers.")
    yield p.choice("DELAY_PRESET", tr("Published delays"), DELAY_PRESETS, help_text, advanced=True)
    help_text = tr("The share who have set off by each time, in place of the delay's numbers. Any others stay.")
    yield p.layer("DELAY_TABLE", tr("Table of delays"), [p.TABLES], help_text, advanced=True)
    table = ["" if value is None else str(value) for profile in PROFILES for value in astuple(profile)]
    headers = [tr("Profile"), tr("Share"), tr("Mean speed (m/s)"), tr("Spread (m/s)")]
    profiles = QgsProcessingParameterMatrix("PROFILES", tr("Mix of people"), len(PROFILES), False, headers, table, True)
    help_text = tr(
        "Such as adults and children. Shares count relative to their sum. An empty speed is the mean walking speed."
    )
    yield p.explained(profiles, help_text, advanced=True)
    yield from (*number_definitions(Population), *number_definitions(Settings))


def model_definitions() -> Iterator[Any]:
    """What only a researcher would change. These come last in a dialog."""
    help_text = tr(
        "RVO and Boids move bodies, and are calibrated to the same measurements. Flow has only routes, capacities and "
        "queues: it is far quicker, and computes no density."
    )
    yield p.choice("MODEL", tr("Crowd model"), MODELS, help_text, advanced=True)
    literal = QgsProcessingParameterBoolean("LITERAL", tr("Use the patents' literal equations"), False, True)
    yield p.explained(literal, tr("For study only: doors then pass far more people than real ones do."), advanced=True)
    for kind in (Stairs, Bodies, Headway, Counterflow, *MODELS.values()):
        yield from number_definitions(kind)


def read_grouping(job: Job) -> Grouping:
    chosen = job.algorithm.parameterAsEnums(job.parameters, "GROUP_RELATIONS", job.context)
    relations = (
        tuple(RELATIONS[number] for number in chosen) if job.is_given("GROUP_RELATIONS") else Grouping().relations
    )
    return read_numbers(job, Grouping, relations=relations)


def read_delay_table(job: Job) -> DelayTable | None:
    if not job.is_given("DELAY_TABLE"):
        return None
    table = job.inputs.table("DELAY_TABLE", lambda headings: sum(DELAYS.reads(plain_heading(it)) for it in headings))
    return DelayTable.of(DELAYS.read(table, job.feedback), job.feedback)


def read_settings(job: Job, delay_table: DelayTable | None) -> Settings:
    delay = read_numbers(
        job,
        Delay,
        distribution=DISTRIBUTIONS[job.choice("DELAY_DISTRIBUTION")],
        preset=list(DELAY_PRESETS.values())[job.choice("DELAY_PRESET")],
        table=delay_table,
    )
    return read_numbers(
        job,
        Settings,
        model=read_numbers(job, list(MODELS.values())[job.choice("MODEL")]),
        population=read_numbers(job, Population, profiles=_profiles(job), delay=delay),
        stairs=read_numbers(job, Stairs),
        bodies=read_numbers(job, Bodies),
        headway=read_numbers(job, Headway),
        counterflow=read_numbers(job, Counterflow),
        is_literal=job.algorithm.parameterAsBoolean(job.parameters, "LITERAL", job.context),
        seed=job.number("SEED"),
    )


def number_definitions(kind: type[Constants], everyday: set[str] = EVERYDAY) -> Iterator[Any]:
    """A label shows the unit, or the range if there is none. All but the `everyday` ones are folded away."""
    for key, about in kind.described().items():
        span = tr("{least:,.10g} to {most:,.10g}").format(least=about.least, most=about.most)
        label = f"{tr(about.label)} ({tr(about.unit) or span})"
        help_text = f"{tr(about.help)} ({span} {tr(about.unit)})" if about.unit else tr(about.help)
        is_whole = str(kind.__dataclass_fields__[key].type).startswith("int")
        number = p.number(about.name, label, getattr(kind, key), help_text, about.name not in everyday, is_whole)
        number.setMetadata({**number.metadata(), ABOUT: {"unit": about.unit, "most": about.most}})
        yield number


def read_numbers(job: Job, kind: type[Kind], **others: Any) -> Kind:
    return kind(**{key: job.number(about.name) for key, about in kind.described().items()}, **others)


def _profiles(job: Job) -> tuple[Profile, ...]:
    return read_profiles(job.table("PROFILES", PROFILE_COLUMNS)) if job.is_given("PROFILES") else PROFILES
