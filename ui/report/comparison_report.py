"""The report of 'Compare scenarios'."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from ...crowd_core.measures.headline import clock
from ...crowd_core.scenarios.comparison import CONFIDENCE, CRUSH, MEASURES, TIMES, Estimate, Standing
from .charts import Curve, time_chart
from .page import NOTHING, Element, amount, aside, duration, sentence, table, tag, warning, write_page
from .provenance import Provenance
from .run_report import MODEL_LIMITS, WHY_NOT_OUT

CURVE_POINTS = 300
READING = (
    f"Each figure is the mean over the runs, and ± its {CONFIDENCE:.0%} interval. A change smaller than its own ± is "
    "within the noise: these runs cannot tell it from chance, and more runs might. The intervals cover chance alone, "
    "not an error in the widths, the head count or the model."
)


def write_comparison_report(path: Path, standings: Sequence[Standing], source: Provenance) -> None:
    runs = len(standings[0].trials)
    subtitle = f"{source.subject}. {runs} {'run' if runs == 1 else 'runs'} of each scenario."
    parts = chain(_verdicts(standings), _curves(standings), _figures(standings), _scenarios(standings), source.parts())
    write_page(path, "Evacuation scenarios compared", subtitle, parts)


def _verdicts(standings: Sequence[Standing]) -> Iterator[Element]:
    for standing in standings:
        yield tag("h3", standing.scenario.name)
        if standing.done:
            people, out, last = (standing.estimate(key).mean for key in ("people", "evacuated", "last"))
            t90_s = standing.estimate("t90").mean
            times = [f"90% by {clock(t90_s)}"] if t90_s >= 0 else []
            times += [f"the last{'' if out == people else ' of them'} at {clock(last)}"] if last >= 0 else []
            # Rounded down, so that one left behind in one run never reads as everyone out.
            yield sentence(
                f"On average {int(out):,} of {people:,.0f} get out{': ' if times else ''}{', '.join(times)}."
            )
            if target_s := standing.scenario.target_time_s:
                late = np.ceil(standing.estimate("late").mean)
                yield sentence(f"On average {late:,.0f} are not out by the target of {clock(target_s)}.")
        if standing.first and standing.done:
            yield tag("p", f"Against '{standing.first.scenario.name}': ", tag("b", standing.verdict))
        for problem in dict.fromkeys(trial.problem for trial in standing.trials if trial.problem):
            seeds = ", ".join(str(trial.seed) for trial in standing.trials if trial.problem == problem)
            yield warning(f"Failed with seed {seeds}: {problem}")


def _curves(standings: Sequence[Standing]) -> Iterator[Element]:
    end_s = max(trial.curve[0].max(initial=1) for standing in standings for trial in standing.trials)
    t_s, curves = np.linspace(0, end_s, CURVE_POINTS), []
    for standing in standings:
        out = 100 * np.array(
            [np.append(0, trial.curve[1])[np.searchsorted(trial.curve[0], t_s, "right")] for trial in standing.done]
        )
        if len(out):
            curves.append(Curve(standing.scenario.name, t_s, out.mean(axis=0), np.array([out.min(0), out.max(0)])))
    targets_s = {standing.scenario.target_time_s for standing in standings}
    caption = "A line is the mean of a scenario's runs, and its band reaches from the slowest run to the fastest."
    yield tag("h2", "How fast the place empties")
    moments = [("Target", time_s) for time_s in targets_s if time_s]
    yield time_chart(curves, "Per cent out", caption, levels=[("", 100)], moments=moments)


def _figures(standings: Sequence[Standing]) -> Iterator[Element]:
    yield tag("h2", "How sure this is")
    yield aside(READING)
    is_all_out = all(standing.estimate("left").worst == 0 for standing in standings if standing.done)
    for key, label in MEASURES.items():
        has_target = any(standing.scenario.target_time_s for standing in standings)
        if (key == "late" and not has_target) or (key == "last" and is_all_out):
            continue
        if key in (*CRUSH, "caught", "stay") and not any(standing.estimate(key).worst > 0 for standing in standings):
            continue
        rows = []
        for standing in (standing for standing in standings if standing.done):
            own, change = standing.estimate(key), standing.change(key)
            mean = "not reached" if key in TIMES and np.isnan(own.mean) else _with_margin(own, key)
            if key in (*CRUSH, "density") and not standing.scenario.settings.has_bodies:
                mean = "not computed"
            worst = duration(own.worst) if key in TIMES else amount(own.worst, int(key == "density"))
            sign = "" if np.isnan(change.mean) else "−" if change.mean < 0 else "+"
            judged = "" if np.isnan(change.margin) else "beyond noise" if standing.differs(key) else "within noise"
            rows.append((standing.scenario.name, mean, worst, sign + _with_margin(change, key), judged))
        yield tag("div", table([label, "Mean", "Worst run", "Change", ""], rows, range(1, 4)), class_="measure")

    statuses = [status for status in WHY_NOT_OUT if any(it.estimate(status).mean > 0 for it in standings)]
    if statuses:
        yield tag("h2", "Who did not get out, on average")
        means = [[it.scenario.name, *(amount(it.estimate(key).mean, 1) for key in statuses)] for it in standings]
        yield table(["Scenario", *map(WHY_NOT_OUT.__getitem__, statuses)], means, range(1, len(statuses) + 1))


def _with_margin(estimate: Estimate, key: str) -> str:
    if np.isnan(estimate.mean):
        return NOTHING
    values = [abs(value) for value in (estimate.mean, estimate.margin) if not np.isnan(value)]
    return " ± ".join(clock(value) if key in TIMES else amount(value, 1) for value in values)


def _scenarios(standings: Sequence[Standing]) -> Iterator[Element]:
    yield tag("h2", "What the scenarios suppose")
    rows = [
        (it.scenario.name, it.scenario.description or NOTHING, f"{it.trials[0].seed} to {it.trials[-1].seed}")
        for it in standings
    ]
    yield table(["Scenario", "Its row of the table", "Seeds"], rows, [2])
    said: dict[str, list[str]] = {}
    for standing in standings:
        for words in dict.fromkeys(
            chain(*(it.notes for it in standing.done[:1]), *(it.warnings for it in standing.done))
        ):
            said.setdefault(words, []).append(standing.scenario.name)
    for words, names in said.items():
        yield sentence(words if len(names) == len(standings) else f"{', '.join(names)}: {words}")
    if any(it.scenario.settings.has_bodies for it in standings):
        yield aside(MODEL_LIMITS)
