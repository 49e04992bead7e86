"""The report of 'Plan an evacuation': the verdict, the map, the orders, the proof, and what limits any plan."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from ...crowd_core import Features, Plan, verdict
from ...crowd_core.events.stops import SEPARATOR
from ...crowd_core.measures.headline import assumptions, clock
from ...crowd_core.plan.bound import FULL
from ...crowd_core.plan.setups import SHARE, Replay
from ..layers.plan_looks import sector_colours
from .charts import Curve, time_chart
from .page import NOTHING, Element, amount, aside, duration, legend_key, sentence, table, tag, unbroken, write_page
from .plan_map import plan_maps
from .provenance import Provenance
from .run_report import CURVE_POINTS, MODEL_LIMITS

MOST_NARROWS = 8
OBEDIENCE = (
    "Times count from the alarm. Nobody sets off before they are ready, and everyone is taken to obey. "
    "People make for the first sign, or for their exit, by the quickest way from where they stand."
)
ONE_RUN = "Each column is one run with the same people. Another seed changes such times by a few per cent."


def write_plan_report(path: Path, plan: Plan, source: Provenance) -> None:
    numbered = min(MOST_NARROWS, len(plan.bound.cut)) if plan.bound.is_set_by_queues else 0
    parts = chain(
        map(sentence, verdict(plan)),
        [tag("h2", "The plan" if len(plan.sectors) else "The place")],
        plan_maps(plan, numbered, source.credit),
        _orders(plan),
        _signs(plan),
        _chosen(plan.chosen),
        _proof(plan),
        _limits(plan, numbered),
        source.parts(),
    )
    write_page(path, "Evacuation plan", f"{source.subject}. Seed {plan.before.result.settings.seed}.", parts)


def _orders(plan: Plan) -> Iterator[Element]:
    if not len(sectors := plan.sectors):
        return
    yield tag("h2", "Orders")
    columns = sector_colours(sectors).values(), sectors.column("orders"), sectors.column("clear_s")
    rows = [(legend_key("", colour), unbroken(orders), duration(clear_s)) for colour, orders, clear_s in zip(*columns)]
    yield table(["", "Sector and orders", "Last out"], rows, [2])
    if others := int((~plan.people.is_filled("sector")).sum()):
        yield sentence(f"The other {others:,} get no orders: they have their own, are safe, stay, or have no way.")
    yield aside(OBEDIENCE)


def _signs(plan: Plan) -> Iterator[Element]:
    if len(signs := plan.signs):
        yield tag("h2", "Signs")
        routes = [(name, via.split(f" {SEPARATOR} ")) for name, via in zip(*map(plan.sectors.texts, ("sector", "via")))]
        rows = [
            (name, _place("", "", street, level), ", ".join(sector for sector, via in routes if name in via))
            for name, street, level in zip(signs.column("name"), signs.texts("street"), signs.column("level"))
        ]
        yield table(["Sign", "Where it stands", "Sectors that are to pass it"], rows, [])


def _chosen(chosen: Features) -> Iterator[Element]:
    if len(chosen):
        yield tag("h2", "To be built")
        columns = chosen.column("name"), chosen.loose_numbers("capacity"), chosen.column("people")
        rows = [(name, amount(capacity), amount(people)) for name, capacity, people in zip(*columns)]
        yield table(["Candidate", "Capacity", "People who use it"], rows, [1, 2])


def _proof(plan: Plan) -> Iterator[Element]:
    labels = ("Left to itself", "Built, with no orders", "Built, with orders" if plan.built else "With orders")
    runs = {
        label + (" (proposed)" if run is plan.proposed else ""): run
        for label, run in zip(labels, (plan.before, plan.built, plan.ordered))
        if run
    }
    yield tag("h2", "The proof")
    figures = [_figures(run) for run in runs.values()]
    rows = [[label, *(column[label] for column in figures)] for label in figures[0]]
    yield table(["", *runs], rows, range(1, len(runs) + 1))
    t_s = np.linspace(0, max(run.result.end_s for run in runs.values()), CURVE_POINTS)
    curves = [Curve(label, t_s, np.sort(run.result.arrive_s).searchsorted(t_s, "right")) for label, run in runs.items()]
    moments = [("Bound", plan.bound.time_s)] if plan.bound.time_s else []
    yield time_chart(curves, "People out", "", [("90%", SHARE * len(plan.people))], moments, least_step=1)
    yield aside(f"{ONE_RUN} {assumptions(plan.before.result)} {MODEL_LIMITS}")


def _figures(run: Replay) -> dict[str, str]:
    result, risk = run.result, run.risk
    return {
        **({"Caught by the hazard": amount(run.standing.caught)} if result.study.site.hazard else {}),
        "Not out, in all": amount(run.standing.left),
        "Half are out": duration(result.time_to_clear_s(0.5)),
        "90% are out": duration(result.time_to_clear_s(SHARE)),
        "The last is out": duration(result.last_arrival_s),
        "Longest wait in queues": clock(risk.longest_wait_s),
        "Largest queue": amount(risk.largest_queue),
        "Highest density, persons/m²": amount(risk.peak_density, 1),
    }


def _limits(plan: Plan, numbered: int) -> Iterator[Element]:
    bound = plan.bound
    if bound.time_s is None or bound.alone_s is None:
        return
    yield tag("h2", "What limits any plan")
    alone = f"If nobody were in anyone's way, 90% could be out by {clock(bound.alone_s // 1)} at best."
    if not bound.is_set_by_queues:
        yield sentence(f"{alone} That sets the bound, so wider ways would not lower it. Nearer exits would.")
        return
    yield sentence(
        f"{alone} The narrow places below, and the streets that lead to them, raise that to {clock(bound.time_s // 1)}."
    )
    cut = bound.cut.take(np.arange(numbered))
    columns = map(cut.column, ("kind", "name", "street", "level", "width_m", "share", "gain_s"))
    rows = [
        (str(number), _place(kind, name, street, level), amount(width_m, 1), f"{share:.0%}", _gain(kind, gain_s))
        for number, (kind, name, street, level, width_m, share, gain_s) in enumerate(zip(*columns), 1)
    ]
    yield table(["", "Narrow place", "Width, m", "Share of the people", "One more metre gains"], rows, [2, 3, 4])
    rest = f"The layer of narrow places has {len(bound.cut) - numbered:,} more. " * (len(bound.cut) > numbered)
    yield aside(
        f"{rest}A gain is about what the bound would fall by, if the way were widened wherever it is as narrow. "
        "Width gains nothing where a set flow, a train or a capacity is the limit."
    )


def _place(kind: str, name: str, street: str, level: int) -> str:
    words = [f"{kind.capitalize()} '{name}'" if name else "", "" if street in name else street]
    return ", ".join(filter(None, [*words, f"level {level}" if level else ""])) or "A way with no name"


def _gain(kind: str, gain_s: float) -> str:
    return NOTHING if kind == FULL or gain_s < 0.5 else clock(round(gain_s))
