"""Work is saved on a thin crowd and on one that stands still, and the result does not show it."""

import numpy as np
import pytest
from shapely import box

from crowd_core import (
    Crowding,
    Events,
    Features,
    Settings,
    Simulation,
    Walkable,
    build_topology,
    gate_loads,
    place_exits,
)
from crowd_core.run import standstill
from tests.scenes import layer, line, scattered, simulate, streets, union
from tests.validation.trial import MODELS
from tests.what_if_scenes import raster

HOUR_S = 3600
STREET, ACROSS = layer(box(0, 0, 30, 4)), line((15, 0), (15, 4))


def run_counting(scene, people, exits, events=None, **settings):
    """The result, the crowding and the number of reviews."""
    walkable = Walkable(scene)
    crowding, exits = Crowding(walkable), place_exits(walkable, exits)
    simulation = Simulation(
        build_topology(walkable),
        people,
        exits,
        Settings(**settings),
        events=Events(**events or {}),
        observers=[crowding],
    )
    reviews = sum(1 for _ in iter(simulation.advance, False))
    return simulation.result, crowding, reviews


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_thin_crowd_takes_half_the_reviews_and_little_longer_round_corners_and_over_a_bridge(model):
    ways = [line((0, 0), (80, 0), (80, 60)), line((80, 60), (80, 90)), line((80, 90), (80, 120), (140, 100))]
    scene = streets(*ways, line((60, 75), (100, 75)), width=4, bridge=[None, "yes", None, None])
    exits = layer(line((138, 98), (139, 103)), line((1, -2), (1, 2)), name=["far", "near"])
    ends = {"far": box(2, -2, 40, 2), "near": box(78, 100, 82, 118)}
    people = Features.joined(
        [scattered(area, 5, exit=name, speed_mps=np.linspace(1.4, 2, 5)) for name, area in ends.items()], "p"
    )
    (fine, _, many), (_, _, few) = (run_counting(scene, people, exits, model=model, step_stretch=k) for k in (1, 2))
    stretched = simulate(scene, people, exits, model=model, frame_interval_s=1).result
    assert few < 0.55 * many
    assert stretched.arrive_s.mean() == pytest.approx(fine.arrive_s.mean(), rel=0.025)


def test_a_door_far_down_a_street_passes_a_crowd_as_it_does_with_short_steps():
    scene = layer(union(box(0, 0, 20, 8), box(20, 3.5, 21, 4.5), box(21, 0, 230, 8)))
    people, exits = scattered(box(5, 0, 20, 8), 120), layer(line((229, 0), (229, 8)))
    runs = [simulate(scene, people, exits, step_stretch=k, time_limit_s=60) for k in (1, 2)]
    fine, stretched = (len(run.crossing_times_s(21)) for run in runs)
    assert stretched == pytest.approx(fine, rel=0.08)


@pytest.mark.parametrize(
    ("events", "exit"),
    [
        ({"closures": layer(box(15, -1, 16, 5), to_s=HOUR_S)}, {}),
        ({"gates": layer(ACROSS, open_s=HOUR_S)}, {}),
        ({}, {"open_s": HOUR_S}),
        ({}, {"every_s": HOUR_S, "batch": 10}),
    ],
    ids=["closure", "gate", "exit", "train"],
)
def test_an_hour_of_waiting_takes_few_reviews_and_counts_as_an_hour(events, exit):
    people = scattered(box(0, 0, 5, 4), 3)
    result, crowding, reviews = run_counting(STREET, people, layer(line((29, 0), (29, 4)), **exit), events)
    assert reviews < 250
    assert (result.arrive_s >= HOUR_S).all()
    assert (result.arrive_s < HOUR_S + 20).all()
    assert crowding.wait_s == pytest.approx(HOUR_S, abs=40)


def test_a_queue_that_stands_gives_the_same_figures_as_when_every_step_is_taken(monkeypatch):
    people, exits, events = (
        scattered(box(0, 0, 12, 4), 40),
        layer(line((29, 0), (29, 4))),
        {"gates": layer(ACROSS, open_s=240)},
    )
    assert simulate(STREET, people, exits, events=events, frame_interval_s=5).all_out
    runs = [run_counting(STREET, people, exits, events)]
    monkeypatch.setattr(standstill, "STILL_S", np.inf)
    runs.append(run_counting(STREET, people, exits, events))
    skipped, whole = (
        [
            result.arrive_s.mean(),
            crowding.wait_s.mean(),
            crowding.jam_s.max(),
            gate_loads(result).column("wait_avg_s")[0],
        ]
        for result, crowding, _ in runs
    )
    assert runs[0][2] < 0.7 * runs[1][2]
    assert skipped == pytest.approx(whole, rel=0.02)


def test_a_gate_that_passes_one_in_100_s_is_no_standstill():
    events = {"gates": layer(ACROSS, max_flow=0.01), "closures": layer(box(0, 0, 1, 1), from_s=HOUR_S)}
    result = run_counting(STREET, scattered(box(8, 0, 12, 4), 2), layer(line((29, 0), (29, 4))), events)[0]
    assert np.ptp(result.arrive_s) == pytest.approx(100, abs=5)


@pytest.mark.parametrize("front_m", [15, np.inf])
def test_the_hazard_catches_those_who_stand_waiting_when_it_comes(front_m):
    hazard = raster(lambda x, y: np.where(x < front_m, 900, np.nan))
    events = {"closures": layer(box(15, -1, 16, 5), to_s=HOUR_S), "hazard": hazard}
    result, _, reviews = run_counting(STREET, scattered(box(8, 0, 12, 4), 2), layer(line((29, 0), (29, 4))), events)
    assert result.caught_s == pytest.approx([900, 900], abs=0.5)
    assert reviews < 250
