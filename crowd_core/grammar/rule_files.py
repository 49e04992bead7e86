"""Finding and reading rule files. A file can draw on the built-in sets, and on no other file."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from ..errors import InputError
from .checker import checked
from .parser import parse
from .syntax import START, Place, RuleSet

FOLDER = Path(__file__).parent / "rules"
STYLES = ("default", "old_town", "housing", "offices", "common")
LARGEST_FILE_BYTES = 100_000


def load_rules(rules: Path | str) -> RuleSet:
    """A built-in set by its name, or a file."""
    if rules in STYLES:
        return built_in(str(rules))
    path = Path(rules)
    try:
        if not path.is_file():
            raise InputError(f"There is no rule file '{path}'. Choose a file, or one of these: {', '.join(STYLES)}.")
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise InputError(f"'{path.name}' is over {LARGEST_FILE_BYTES // 1000} kB. Choose a smaller rule file.")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"Rule file '{path.name}' is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"Rule file '{path}' cannot be read: {error.strerror}. Choose another.") from error
    return read_rules(text, path.name)


@cache
def built_in(name: str) -> RuleSet:
    return load_rules(FOLDER / f"{name}.rules")


def read_rules(text: str, file: str) -> RuleSet:
    """What a file defines replaces what it uses."""
    own, whole = parse(text, file), RuleSet()
    for use in own.uses:
        if not isinstance(use.value, str):
            raise use.place.error("'use' is written like this: use \"old_town\"")
        if use.value not in STYLES:
            raise use.place.unknown("built-in rule set", use.value, STYLES)
    for rule_set in [*(built_in(str(use.value)) for use in own.uses), own]:
        whole.rules.update(rule_set.rules)
        whole.values.update(rule_set.values)
    if START not in whole.rules:
        raise Place(file, 1, 1).error(f"there is no rule '{START}' to start from. Add one: {START} -> extrude(height)")
    return checked(whole, STYLES)
