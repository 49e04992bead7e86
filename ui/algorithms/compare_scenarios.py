"""crowd:comparescenarios"""

from __future__ import annotations

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

from qgis.core import QgsProcessingOutputNumber, QgsProcessingOutputString, QgsProcessingParameterString

from ...crowd_core import Criteria, InputError
from ...crowd_core.scenarios.cluster import dask_executor
from ...crowd_core.scenarios.comparison import compare, comparison_table, trial_table
from ...crowd_core.scenarios.ensemble import run_ensemble
from ..layers import styles
from ..report.comparison_report import write_comparison_report
from . import parameters as p
from .base import CrowdAlgorithm
from .events import event_definitions
from .job import Job
from .provenance import credit_definition, provenance
from .run_evacuation import input_definitions
from .run_parameters import group_definitions, number_definitions, setting_definitions
from .scenario_table import read_scenarios


class CompareScenarios(CrowdAlgorithm):
    """Runs each scenario of a table with several seeds, and says which differences from the first are more than chance.

    The table has a column 'scenario' with names. Any other column is named after a parameter, such as COUNT, MODEL
    or SPEED_MEAN; an empty cell keeps the value given here.

    'exits' lists the exits that are open, and 'closed_exits' those that are not. 'closures', 'hazard_areas' and
    'obstacles' list the features of those layers that a scenario has, by their 'name', 'layout' or 'street', or by
    their layer's name; an empty cell means none. 'hazard' and 'dem' are yes or no.
    """

    ID = "comparescenarios"
    TITLE = "Compare scenarios"
    GROUP = "Answers"

    def definitions(self) -> Iterator[Any]:
        yield p.layer(
            "SCENARIOS", "Scenarios", [p.TABLES], "A row for each; the first is the baseline.", optional=False
        )
        yield p.number("RUNS", "Runs of each scenario", 5, "Their seeds count up from the random seed.", whole=True)
        yield from (*input_definitions(), p.obstacles("Obstacles, such as layouts of stalls"), *event_definitions())
        yield from (*_varying_definitions(), credit_definition())
        yield p.number("WORKERS", "Runs at once", None, "If empty, one for each core.", advanced=True, whole=True)
        scheduler = QgsProcessingParameterString("SCHEDULER", "Address of a Dask scheduler", optional=True)
        yield p.explained(scheduler, "Such as tcp://host:8786. It and its workers need this plugin.", advanced=True)
        yield p.output(
            "OUTPUT", "Comparison", p.TABLES, "A row for each scenario, with means, intervals and a verdict."
        )
        yield p.output("EACH_RUN", "Runs", p.TABLES, "A row for each run, with why it failed.", by_default=False)
        yield p.page_output("REPORT", "Report", "It has the verdicts, and the curves laid over each other.")
        yield QgsProcessingOutputNumber("FAILED", "Runs that failed")
        yield QgsProcessingOutputString("HEADLINE", "The verdicts")

    def checkParameterValues(self, parameters: dict[str, Any], context: Any) -> tuple[bool, str]:
        """GDAL does not open a CSV file of one column, and QGIS then says that it was not found."""
        is_sound, problem = super().checkParameterValues(parameters, context)
        hint = ". A CSV file needs at least two columns, such as 'scenario' and 'count'."
        return is_sound, problem + (hint if "SCENARIOS" in problem else "")

    def work(self, job: Job) -> None:
        scenarios = read_scenarios(job, ["COUNT", *(definition.name() for definition in _varying_definitions())])
        with _executor(job) as executor:
            trials = run_ensemble(scenarios, job.number("RUNS"), executor, job.feedback.stage(0.02, 0.98))
        standings = compare(scenarios, trials)
        if not any(standing.done for standing in standings):
            raise InputError(standings[0].verdict)
        job.write("OUTPUT", comparison_table(standings), styles.TABLE)
        job.write("EACH_RUN", trial_table(standings), styles.TABLE)
        if job.wants("REPORT"):
            write_comparison_report(job.draft("REPORT"), standings, provenance(job))
        job.results["FAILED"] = sum(len(standing.trials) - len(standing.done) for standing in standings)
        job.results["HEADLINE"] = job.last_words = " ".join(f"'{it.scenario.name}': {it.verdict}" for it in standings)


def _varying_definitions() -> Iterator[Any]:
    yield from (*group_definitions(), *setting_definitions())
    yield from (definition for definition in number_definitions(Criteria) if definition.name() == "TARGET_TIME")


def _executor(job: Job) -> AbstractContextManager[Executor]:
    """Threads, not processes: inside QGIS, `sys.executable` may be QGIS itself."""
    if job.is_given("SCHEDULER"):
        return dask_executor(job.text("SCHEDULER").strip())
    return ThreadPoolExecutor(job.number("WORKERS") or os.cpu_count())
