"""Finds the faults of a rule set before anything is built, in rules that no building reaches too."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from .colours import UNREADABLE, rgb_of
from .expressions import ALIKE, ATTRIBUTES, FIELD, FUNCTIONS
from .operations import AXES, AXIS, NO_COLOUR, NO_ROOF, OPERATIONS, SIZE, STYLE, Operation
from .roofs import ROOF_SHAPES
from .syntax import NUMBER, TEXT, TRUTH, Expression, RuleSet, Step


def checked(rule_set: RuleSet, styles: Collection[str]) -> RuleSet:
    """The same rules, with each `let` after those that it needs."""
    checker, values = _Checker(rule_set.rules, styles), rule_set.values
    needs = {name: [other for other in _names_in(values[name]) if other in values] for name in values}
    for name in (name for name in values if name in ATTRIBUTES or name == "else"):
        raise values[name].place.error(f"'{name}' is built in, and cannot be set. Choose another name.")
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        circle = error.args[1][::-1]
        cause = f"'{circle[0]}' depends on itself ({' needs '.join(circle[:8])}). Break the circle."
        raise values[circle[0]].place.error(cause) from None
    for name in order:
        checker.kinds[name] = checker.kind_of(values[name])
    for steps in rule_set.rules.values():
        checker.check(steps)
    return RuleSet(rule_set.rules, {name: values[name] for name in order})


def _names_in(expression: Expression) -> Iterator[str]:
    if expression.arguments is None:
        yield expression.name
    for argument in expression.arguments or ():
        yield from _names_in(argument)


class _Checker:
    def __init__(self, rules: Collection[str], styles: Collection[str]) -> None:
        self._rules, self._styles = rules, styles
        self.kinds = {name: attribute.kind for name, attribute in ATTRIBUTES.items()}

    def check(self, steps: Sequence[Step]) -> None:
        for step in steps:
            if step.is_rule and step.name not in self._rules:
                raise step.place.unknown("rule", step.name, {*self._rules, *OPERATIONS})
            if step.is_rule and (step.arguments or step.branches):
                raise step.place.error(f"the rule '{step.name}' takes no brackets. Remove them.")
            if step.name == "style" and step is not steps[-1]:
                raise step.place.error("'style' hands the shape on, so nothing can follow it. Put it last.")
            if not step.is_rule:
                self._check_operation(step)

    def kind_of(self, expression: Expression) -> str:
        name, place, arguments = expression.name, expression.place, expression.arguments
        if expression.value is not None:
            return TEXT if isinstance(expression.value, str) else NUMBER
        if arguments is None:
            if name not in self.kinds:
                raise place.unknown("value named", name, self.kinds)
            return self.kinds[name]
        if name not in FUNCTIONS:
            raise place.unknown("function", name, filter(str.isalpha, FUNCTIONS))
        function = FUNCTIONS[name]
        extra = len(arguments) - len(function.takes)
        if extra < 0 or (extra and not function.takes_more):
            wanted = f"{len(function.takes)}{' or more' * function.takes_more}"
            raise place.error(f"'{name}' takes {wanted} in its brackets, not {len(arguments)}.")
        alike = ALIKE
        for argument, kind in zip(arguments, function.takes + function.takes[-1:] * extra):
            if kind == alike == ALIKE:
                alike = self.kind_of(argument)
            else:
                self._expect(argument, alike if kind == ALIKE else kind, name)
        return alike if function.gives == ALIKE else function.gives

    def _check_operation(self, step: Step) -> None:
        if step.name not in OPERATIONS:
            raise step.place.unknown("operation", step.name, {*OPERATIONS, *self._rules})
        operation = OPERATIONS[step.name]
        fits = 0 <= len(operation.takes) - len(step.arguments) <= operation.optional
        if not fits or (not operation.labels if step.branches else operation.needs_branches):
            raise step.place.error(f"'{step.name}' is written like this: {operation.example}")
        for argument, kind in zip(step.arguments, operation.takes):
            self._expect(argument, kind, step.name)
            if isinstance(text := argument.value, str):
                if step.name == "colour" and rgb_of(text) == UNREADABLE:
                    raise argument.place.error(f"'{text[:40]}' {NO_COLOUR}")
                if step.name == "roof" and text not in ROOF_SHAPES:
                    raise argument.place.error(f"'{text[:40]}' {NO_ROOF}")
        self._check_branches(step, operation)

    def _check_branches(self, step: Step, operation: Operation) -> None:
        seen = set()
        for branch in step.branches:
            label, labels = branch.label, operation.labels
            word = label.name if label.arguments is None else ""
            if branch.is_flexible and labels != SIZE:
                raise label.place.error("'~' marks a flexible size, in 'split' and 'repeat' only. Remove it.")
            if word in seen or (labels == TRUTH and "else" in seen):
                raise label.place.error("this branch is never reached. Remove it, or move it up.")
            if isinstance(labels, tuple) and word not in labels:
                raise label.place.error(f"a branch of '{step.name}' starts with {' or '.join(map(repr, labels))}.")
            if isinstance(labels, tuple) or (labels, word) == (TRUTH, "else"):
                seen.add(word)
            else:
                self._expect(label, NUMBER if labels == SIZE else labels, step.name)
            self.check(branch.steps)

    def _expect(self, expression: Expression, wanted: str, user: str) -> None:
        if wanted == STYLE and isinstance(expression.value, str) and expression.value not in self._styles:
            raise expression.place.unknown("built-in rule set", expression.value, self._styles)
        if wanted in (AXIS, FIELD, STYLE):
            is_axis = expression.name in AXES and expression.arguments is None
            if not (is_axis if wanted == AXIS else isinstance(expression.value, str)):
                raise expression.place.error(f"'{user}' needs {wanted} here.")
        elif (kind := self.kind_of(expression)) != wanted:
            raise expression.place.error(f"'{user}' needs {wanted} here, but this is {kind}.")
