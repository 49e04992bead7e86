"""Stepping a run, its frozen result, and the memory that its routes take."""

from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from shapely import box

from crowd_core import (
    Events,
    Flow,
    Place,
    Scenario,
    Settings,
    Simulation,
    Walkable,
    build_topology,
    clearance_at_design_flow,
    evacuate,
    headline,
    place_exits,
    run_ensemble,
)
from crowd_core.routes import router
from crowd_core.run import wayfinding
from tests.scenes import layer, line, scattered, simulate, spots, union
from tests.what_if_scenes import ACROSS, CORRIDOR, EAST, LOOP

GRID = box(0, 0, 123, 123) - union(*(box(x, y, x + 17, y + 17) for x in range(3, 120, 20) for y in range(3, 120, 20)))


def arguments(scene, people, exits):
    walkable = Walkable(scene)
    return build_topology(walkable), people, place_exits(walkable, exits)


def test_stepping_gives_the_run_of_one_call_and_says_how_things_stand():
    given = arguments(LOOP, scattered(box(0, 0, 50, 3), 40, depart_s=np.arange(40)), layer(EAST))
    events = Events(closures=layer(ACROSS, from_s=10))
    whole, simulation, so_far = evacuate(*given, events=events), Simulation(*given, events=events), []
    while simulation.advance():
        so_far.append((simulation.t_s, simulation.result))
    assert not simulation.advance()
    np.testing.assert_array_equal(simulation.result.arrive_s, whole.arrive_s)
    for t_s, result in so_far:
        assert result.count("evacuated") == (whole.arrive_s <= t_s + 1e-6).sum() == 40 - result.count("inside")
    assert "still inside so far (20 s)" in headline(so_far[39][1])


def test_a_result_cannot_be_changed():
    result = evacuate(*arguments(CORRIDOR, spots(50, 1), layer(EAST)))
    with pytest.raises(FrozenInstanceError):
        result.end_s = 0
    with pytest.raises(ValueError, match="read-only"):
        result.arrive_s[0] = 0


def test_an_exit_saves_up_no_places_while_the_scene_is_empty():
    people = spots(*((59, y) for y in (0.5, 1, 1.5, 2, 2.5)), depart_s=100)
    result = simulate(CORRIDOR, people, layer(EAST, max_flow=0.5)).result
    assert np.diff(np.sort(result.arrive_s)) == pytest.approx(2, abs=0.11)


def flickering_run():
    """Streets close and open in turn all the while, so that the routes are searched again and again."""
    fences = [line((x + 1.5, y + 9), (x + 1.5, y + 10)).buffer(2) for x in (20, 60, 100) for y in (20, 60, 100)] * 5
    closures = layer(*fences, from_s=2 * np.arange(45), to_s=2 * np.arange(45) + 5)
    given = arguments(layer(GRID), scattered(GRID, 120, speed_mps=0.5), spots(1, 1))
    simulation, counts = Simulation(*given, Settings(detour_share=0.5), events=Events(closures=closures)), []
    while simulation.advance() and simulation.t_s < 80:
        counts.append(simulation.waypoints.count)
    return simulation.result, np.array(counts)


def test_routes_that_nobody_follows_are_freed_and_that_changes_nothing(monkeypatch):
    freed, counts = flickering_run()
    monkeypatch.setattr(wayfinding, "MOST_WAYPOINT_GROWTH", np.inf)
    kept, all_counts = flickering_run()
    assert counts[len(counts) // 2 :].max() < 1.2 * counts[: len(counts) // 4].max()
    assert all_counts[-1] > 2 * counts.max()
    np.testing.assert_array_equal(freed.distance_m, kept.distance_m)
    np.testing.assert_array_equal(freed.routes.route_m, kept.routes.route_m)


def test_the_time_at_design_flow_does_not_hang_on_when_routes_are_freed(monkeypatch):
    def design_s():
        scene, people = layer(LOOP.shapes[0] - box(20, 0.7, 21, 3)), scattered(box(0, 0, 18, 3), 100)
        return clearance_at_design_flow(simulate(scene, people, layer(EAST), detour_share=1).result).time_s

    monkeypatch.setattr(wayfinding, "MOST_WAYPOINT_GROWTH", 0)
    freed_s = design_s()
    monkeypatch.setattr(wayfinding, "MOST_WAYPOINT_GROWTH", np.inf)
    assert freed_s == pytest.approx(design_s())


@pytest.mark.parametrize("events", [{}, {"closures": layer(box(55, 55, 70, 70), from_s=15, to_s=40)}])
def test_people_with_their_own_exits_get_there_when_fields_keep_only_their_corridors(monkeypatch, events):
    names = np.array([f"exit {number}" for number in range(12)])
    exits = spots(*((x, y) for x in (10, 50, 110) for y in (1.5, 41.5, 81.5, 121.5)), name=names)
    people = scattered(GRID, 96, exit=np.tile(names, 8), speed_mps=1.6)
    whole = simulate(layer(GRID), people, exits, events=events).result
    monkeypatch.setattr(router, "MOST_WHOLE_ROWS", 0)
    trimmed = simulate(layer(GRID), people, exits, events=events).result
    assert trimmed.outcomes().column("exit").tolist() == people.column("exit").tolist()
    assert trimmed.arrive_s == pytest.approx(whole.arrive_s, rel=0.03)


def test_people_go_on_from_their_stops_by_the_same_ways_when_fields_keep_only_those(monkeypatch):
    names = np.array([f"stop {number}" for number in range(6)], object)
    stops = spots(*((x, y) for x in (10, 70) for y in (1.5, 41.5, 101.5)), name=names)
    first, second = np.random.default_rng(1).choice(names, (2, 40))
    walkable = Walkable(layer(GRID))
    topology, exits = build_topology(walkable), place_exits(walkable, spots((110, 121.5)))
    people = scattered(GRID, 40, via=first + ">" + second)

    def arrivals_s():
        return evacuate(topology, people, exits, Settings(model=Flow()), events=Events(stops=stops)).arrive_s

    whole_s = arrivals_s()
    monkeypatch.setattr(router, "MOST_WHOLE_ROWS", 0)
    assert np.isfinite(whole_s).all()
    assert arrivals_s() == pytest.approx(whole_s)


def test_an_ensemble_needs_no_executor():
    place = Place(CORRIDOR, layer(EAST))
    (trials,) = run_ensemble([Scenario("As it is", place, 10)], runs=3)
    assert [(trial.seed, trial.measures["evacuated"]) for trial in trials] == [(1, 10), (2, 10), (3, 10)]
