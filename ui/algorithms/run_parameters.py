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
    Grouping,
    Headway,
    Population,
    Profile,
    Rvo,
    Settings,
    Stairs,
)
from ...crowd_core.constants import Constants
from ...crowd_core.people.delays import DISTRIBUTIONS
from ...crowd_core.people.groups import RELATIONS
from ...crowd_core.people.profiles import PROFILE_COLUMNS, PROFILES, read_profiles
from . import parameters as p
from .job import Job

Kind = TypeVar("Kind", bound=Constants)
MODELS: dict[str, type[Rvo | Boids]] = {"RVO (velocity obstacles)": Rvo, "Boids (social forces)": Boids}
EVERYDAY = {
    "SPEED_MEAN",
    "SPEED_SD",
    "DELAY",
    "DELAY_SPREAD",
    "TIME_LIMIT",
    "GROUP_SHARE",
    "STAY_SHARE",
    "TARGET_TIME",
    "DETOUR_SHARE",
}


def group_definitions() -> Iterator[Any]:
    yield from number_definitions(Grouping)
    default = [RELATIONS.index(name) for name in Grouping().relations]
    relations = QgsProcessingParameterEnum("GROUP_RELATIONS", "Relationships", list(RELATIONS), True, default, True)
    yield p.explained(relations, "Each group is of one of these, by equal chance.", advanced=True)


def setting_definitions() -> Iterator[Any]:
    model = QgsProcessingParameterEnum("MODEL", "Crowd model", list(MODELS), False, 0, True)
    yield p.explained(model, "Both are calibrated to the same measurements. Run both to see what the choice changes.")
    yield p.seed()
    yield from number_definitions(Population)
    table = ["" if value is None else str(value) for profile in PROFILES for value in astuple(profile)]
    headers = ["Profile", "Share", "Mean speed (m/s)", "Spread (m/s)"]
    profiles = QgsProcessingParameterMatrix("PROFILES", "Mix of people", len(PROFILES), False, headers, table, True)
    yield p.explained(profiles, "Shares count relative to their sum. An empty speed is the mean walking speed above.")
    delay = QgsProcessingParameterEnum(
        "DELAY_DISTRIBUTION", "Distribution of delays", list(DISTRIBUTIONS), False, 0, True
    )
    yield p.explained(delay, "How long people take to set off. Rayleigh, after a fixed delay, is usual for tsunamis.")
    yield from number_definitions(Delay)
    yield from number_definitions(Settings)
    literal = QgsProcessingParameterBoolean("LITERAL", "Use the patents' literal equations", False, True)
    yield p.explained(literal, "For study only: doors then pass far more people than real ones do.", advanced=True)
    for kind in (Stairs, Bodies, Headway, Counterflow, *MODELS.values()):
        yield from number_definitions(kind)


def read_grouping(job: Job) -> Grouping:
    chosen = job.algorithm.parameterAsEnums(job.parameters, "GROUP_RELATIONS", job.context)
    relations = (
        tuple(RELATIONS[number] for number in chosen) if job.is_given("GROUP_RELATIONS") else Grouping().relations
    )
    return read_numbers(job, Grouping, relations=relations)


def read_settings(job: Job) -> Settings:
    delay = read_numbers(job, Delay, distribution=DISTRIBUTIONS[job.choice("DELAY_DISTRIBUTION")])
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
    for key, about in kind.described().items():
        default, label = getattr(kind, key), f"{about.label} ({about.unit})" if about.unit else about.label
        yield p.number(about.name, label, default, about.help, about.name not in everyday, isinstance(default, int))


def read_numbers(job: Job, kind: type[Kind], **others: Any) -> Kind:
    return kind(**{key: job.number(about.name) for key, about in kind.described().items()}, **others)


def _profiles(job: Job) -> tuple[Profile, ...]:
    return read_profiles(job.table("PROFILES", PROFILE_COLUMNS)) if job.is_given("PROFILES") else PROFILES
