"""One call of an algorithm: the values of its parameters, its inputs and outputs, and its feedback."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from copy import copy
from typing import Any

import numpy as np
from qgis.core import QgsProcessingContext

from ...crowd_core import Features, Feedback, InputError
from ...crowd_core.city.problems import problem_layer
from ...crowd_core.schema.numbers import Written
from ..layers import styles
from .caching import profile_cache
from .inputs import Inputs
from .outputs import Outputs
from .parameters import is_given
from .watch import Watch


class Job(ExitStack):
    def __init__(
        self, algorithm: Any, parameters: dict[str, Any], context: QgsProcessingContext, feedback: Any, watch: Watch
    ) -> None:
        super().__init__()
        self.algorithm, self.parameters, self.context = algorithm, parameters, context
        self.results: dict[str, Any] = {}
        self.last_words = ""
        self.cache = profile_cache()
        self._watch, self._feedback, self._percent = self.enter_context(closing(watch)), feedback, 0
        self._marks: list[Features] = []
        on_problems = self._marks.append if self.is_given("PROBLEMS") else None
        self.feedback = Feedback(
            self._report, feedback.pushInfo, feedback.pushWarning, feedback.isCanceled, on_problems
        )
        self.inputs = Inputs(algorithm, watch, parameters, context, self.feedback)
        self.outputs = self.enter_context(closing(Outputs(watch, context, lambda: self.inputs.crs, self.feedback)))

    def begin(self) -> None:
        for definition in self.algorithm.destinationParameterDefinitions():
            if self.is_given(definition.name()):
                self.outputs.open(definition, self.parameters[definition.name()])

    def finish(self) -> dict[str, Any]:
        self.outputs.write("PROBLEMS", problem_layer(self._marks), styles.PROBLEMS)
        self.results.update(self.outputs.publish())
        for name in self._watch.removed:
            self.feedback.warn(f"Layer '{name}' was removed from the project meanwhile. The result still rests on it.")
        if self.last_words:
            self.feedback.note(self.last_words)
        return self.results

    def with_layers(self, values: dict[str, Any]) -> Job:
        """The same job with other layers for some parameters, or none."""
        job = copy(self)
        job.parameters, job.inputs = {**self.parameters, **values}, self.inputs.with_layers(values)
        return job

    def is_given(self, name: str) -> bool:
        return is_given(self.parameters.get(name))

    def number(self, name: str) -> Any:
        """The value, else the default, else None."""
        definition = self.algorithm.parameterDefinition(name)
        if not self.is_given(name):
            return definition.defaultValue()
        value = self.algorithm.parameterAsDouble(self.parameters, name, self.context)
        if definition.dataType() != definition.Type.Integer:
            return value
        if isinstance(typed := self.parameters[name], str) and Written.of(typed).is_doubtful:
            raise InputError(f"{name} is '{typed}'. Enter a whole number with no thousands separator.")
        return round(value)

    def choice(self, name: str) -> int:
        return int(self.algorithm.parameterAsEnum(self.parameters, name, self.context))

    def text(self, name: str) -> str:
        return str(self.algorithm.parameterAsString(self.parameters, name, self.context))

    def table(self, name: str, columns: Sequence[str]) -> Features:
        """A table that was typed into the dialog."""
        cells = self.algorithm.parameterAsMatrix(self.parameters, name, self.context)
        label = self.algorithm.parameterDefinition(name).description()
        if len(cells) % len(columns):
            raise InputError(f"Each row of '{label}' has {len(columns)} cells: {', '.join(columns)}.")
        cells = [cell if isinstance(cell, (str, int, float)) else None for cell in cells]
        rows = np.array(cells, object).reshape(-1, len(columns))
        return Features(np.full(len(rows), None), dict(zip(columns, rows.T)), label)

    def _report(self, share: float) -> None:
        if (percent := int(100 * share)) > self._percent:
            self._percent = percent
            self._feedback.setProgress(percent)
