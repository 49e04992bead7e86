"""The text of a rule file into its syntax. Nothing in it is ever run as code."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .syntax import Branch, Expression, Place, RuleSet, Step

DEEPEST_NESTING = 50
_TOKEN = re.compile(
    r"""(?P<skip>\s+|\#.*) | (?P<number>[0-9]+\.?[0-9]*|\.[0-9]+) | (?P<word>[^\W\d]\w*) | (?P<text>"[^"]*")
    | (?P<mark>->|[=!<>]=|[-+*/%<>=(){}|:,~]) | (?P<stray>.)""",
    re.VERBOSE,
)
_BINDING = {
    "or": 1,
    "and": 2,
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">=", "in"], 4),
    "+": 5,
    "-": 5,
    "*": 6,
    "/": 6,
    "%": 6,
}
_PREFIX_BINDING = {"not": 3, "-": 7}
_RESERVED = ("let", "use", "and", "or", "not", "in")
_TOO_DEEP = f"this is nested more than {DEEPEST_NESTING} deep. Move part of it to a rule or a 'let' of its own."


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    place: Place

    @property
    def is_name(self) -> bool:
        return self.kind == "word" and self.text not in _RESERVED


def parse(text: str, file: str) -> RuleSet:
    return _Parser(list(_tokens(text, file))).rule_set()


def _tokens(text: str, file: str) -> Iterator[_Token]:
    end = Place(file, 1, 1)
    for number, line in enumerate(text.split("\n"), 1):
        for found in _TOKEN.finditer(line):
            kind, place = str(found.lastgroup), Place(file, number, found.start() + 1)
            if kind == "stray" and found[0] == '"':
                raise place.error('this text does not end on its line. Close it with ".')
            if kind == "stray":
                remedy = 'Put text between plain " marks.' if found[0] in "'‘’“”„" else "Remove it."
                raise place.error(f"{found[0]!r} has no meaning here. {remedy}")
            if kind != "skip":
                end = Place(file, number, found.end() + 1)
                yield _Token(kind, found[0], place)
    yield _Token("end", "", end)


class _Parser:
    def __init__(self, tokens: list[_Token]) -> None:
        self._tokens, self._at, self._depth, self._salt = tokens, 0, 0, 0

    def rule_set(self) -> RuleSet:
        found = RuleSet()
        while self._peek().kind != "end":
            if self._accept("use"):
                found.uses.append(self._operand())
                continue
            is_value = self._accept("let")
            name = self._peek()
            if not name.is_name or name.text[0].isupper() == is_value:
                raise self._expected("a name in small letters" if is_value else "'let', 'use' or a rule ('Name ->')")
            if name.text in found.values or name.text in found.rules:
                raise name.place.error(f"'{name.text}' is defined twice. Rename or remove one.")
            # Salts start from the name, so that editing one rule leaves the luck of the others alone.
            self._salt = zlib.crc32(self._next().text.encode())
            self._expect("=" if is_value else "->")
            if is_value:
                found.values[name.text] = self._expression()
            else:
                found.rules[name.text] = self._steps()
        return found

    def _steps(self) -> tuple[Step, ...]:
        steps: list[Step] = []
        while self._peek().is_name and self._peek(1).text != "->":
            name = self._next()
            if steps and (steps[-1].is_rule or steps[-1].branches):
                raise name.place.error(
                    f"'{name.text}' cannot follow '{steps[-1].name}', which hands the shape on. "
                    "Is a '|' or a '->' missing?"
                )
            arguments = self._arguments() if self._peek().text == "(" else ()
            branches = self._branches() if self._peek().text == "{" else ()
            steps.append(Step(name.place, name.text, arguments, branches, self._new_salt()))
        if not steps:
            raise self._expected("an operation, the name of a rule, or 'keep'")
        return tuple(steps)

    def _branches(self) -> tuple[Branch, ...]:
        opening = self._peek().place
        branches: list[Branch] = []
        with self._nested():
            while self._accept("|" if branches else "{"):
                is_flexible, label = self._accept("~"), self._expression()
                self._expect(":")
                branches.append(Branch(label, is_flexible, self._steps()))
        if not self._accept("}"):
            raise self._expected(f"'|', or '}}' to close the '{{' of line {opening.line}")
        return tuple(branches)

    def _arguments(self) -> tuple[Expression, ...]:
        self._expect("(")
        arguments = [] if self._peek().text == ")" else [self._expression()]
        while self._accept(","):
            arguments.append(self._expression())
        self._expect(")")
        return tuple(arguments)

    def _expression(self, binding: int = 0) -> Expression:
        with self._nested():
            left = self._operand()
            while _BINDING.get(self._peek().text, 0) > binding:
                operator = self._next()
                right = self._arguments() if operator.text == "in" else (self._expression(_BINDING[operator.text]),)
                left = self._call(operator.place, operator.text, (left, *right))
            return left

    def _operand(self) -> Expression:
        token = self._peek()
        if self._accept("("):
            inner = self._expression()
            self._expect(")")
            return inner
        if token.text in _PREFIX_BINDING:
            operand = self._expression(_PREFIX_BINDING[self._next().text])
            zero = Expression(token.place, value=0.0)
            return self._call(token.place, token.text, (zero, operand) if token.text == "-" else (operand,))
        if token.kind in ("number", "text"):
            self._next()
            return Expression(token.place, value=float(token.text) if token.kind == "number" else token.text[1:-1])
        if not token.is_name or self._peek(1).text == "->":
            raise self._expected('a number, "text" or a name')
        self._next()
        if self._peek().text == "(":
            return self._call(token.place, token.text, self._arguments())
        return Expression(token.place, token.text)

    def _call(self, place: Place, name: str, arguments: tuple[Expression, ...]) -> Expression:
        if (depth := 1 + max((argument.depth for argument in arguments), default=0)) > DEEPEST_NESTING:
            raise place.error(_TOO_DEEP)
        return Expression(place, name, None, arguments, self._new_salt(), depth)

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > DEEPEST_NESTING:
            raise self._peek().place.error(_TOO_DEEP)
        yield
        self._depth -= 1

    def _new_salt(self) -> int:
        self._salt += 1
        return self._salt

    def _peek(self, ahead: int = 0) -> _Token:
        return self._tokens[min(self._at + ahead, len(self._tokens) - 1)]

    def _next(self) -> _Token:
        self._at += 1
        return self._tokens[self._at - 1]

    def _accept(self, text: str) -> bool:
        is_there = self._peek().text == text
        self._at += is_there
        return is_there

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            raise self._expected(f"'{text}'")

    def _expected(self, wanted: str) -> Exception:
        token = self._peek()
        found = "the end of the file" if token.kind == "end" else f"'{token.text[:40]}'"
        return token.place.error(f"expected {wanted}, but found {found}.")
