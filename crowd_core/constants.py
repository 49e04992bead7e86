"""Numbers that a user may set. Each is declared once, with its unit, range and source; the checks,
the Processing parameters and their help all come from that."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from .errors import InputError


@dataclass(frozen=True)
class Constant:
    name: str  # of the Processing parameter
    label: str
    unit: str
    least: float
    most: float
    help: str  # what it does, and where its default comes from


def constant(default: float | None, name: str, label: str, unit: str, span: tuple[float, float], help: str) -> Any:
    return field(default=default, metadata={"about": Constant(name, label, unit, *span, help)})


@dataclass(frozen=True)
class Constants:
    """A frozen dataclass whose `constant` fields check themselves."""

    @classmethod
    def described(cls) -> dict[str, Constant]:
        return {item.name: item.metadata["about"] for item in fields(cls) if item.metadata}

    @classmethod
    def same_constant(cls, key: str) -> Any:
        """A field that lets another class have one of these constants."""
        return field(default=getattr(cls, key), metadata={"about": cls.described()[key]})

    def __post_init__(self) -> None:
        for key, about in self.described().items():
            if (value := getattr(self, key)) is not None and not about.least <= value <= about.most:
                span = f"{about.least:,.10g} to {about.most:,.10g} {about.unit}".rstrip()
                raise InputError(f"'{about.label}' must be from {span}, not {value:g}.")
