"""What a rule file is made of, once it has been read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches

from ..errors import InputError

NUMBER, TEXT, TRUTH = "a number", "text", "a condition"
START = "Lot"


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    column: int

    def error(self, cause: str) -> InputError:
        return InputError(f"Rule file '{self.file}', line {self.line}, column {self.column}: {cause}")

    def unknown(self, noun: str, name: str, known: Iterable[str]) -> InputError:
        names = sorted(known)
        close = get_close_matches(name[:40], names, 1)
        remedy = f"Did you mean '{close[0]}'?" if close else f"Use one of these: {', '.join(names[:40])}."
        return self.error(f"there is no {noun} '{name[:40]}'. {remedy}")


@dataclass(frozen=True)
class Expression:
    """A literal if it has a `value`, a function or operator if it has `arguments`, else a name."""

    place: Place
    name: str = ""
    value: float | str | None = None
    arguments: tuple[Expression, ...] | None = None
    salt: int = 0  # tells its random numbers from those of the others
    depth: int = 0


@dataclass(frozen=True)
class Branch:
    label: Expression
    is_flexible: bool
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Step:
    """An operation, or the name of the rule that takes over."""

    place: Place
    name: str
    arguments: tuple[Expression, ...]
    branches: tuple[Branch, ...]
    salt: int

    @property
    def is_rule(self) -> bool:
        return self.name[0].isupper()


@dataclass(eq=False)
class RuleSet:
    rules: dict[str, tuple[Step, ...]] = field(default_factory=dict)
    values: dict[str, Expression] = field(default_factory=dict)  # from `let`
    uses: list[Expression] = field(default_factory=list)
