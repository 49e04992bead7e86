"""Queues, streams that meet, and shelters that fill. Cases 43 to 46, 49 and 50."""

import re

import numpy as np
import pytest
from shapely import Polygon, affinity, box

from crowd_core import (
    Boids,
    Crowding,
    Features,
    Headway,
    Rvo,
    Settings,
    Simulation,
    Walkable,
    build_topology,
    evacuate,
    headline,
    place_exits,
)
from tests.scenes import layer, line, scattered, simulate, spots, union, with_openings
from tests.validation import held_out
from tests.validation.replays import recorded, replay
from tests.validation.stress import clears
from tests.validation.trial import Trial, flow_per_s, packed
from tests.what_if_scenes import CORRIDOR, EAST, WEST

both_models = pytest.mark.parametrize(("model", "angle_deg"), [(Rvo(), 0), (Boids(), 37)], ids=["RVO", "Boids turned"])


def crowding_of(scene, people, exits, **settings):
    walkable = Walkable(scene)
    crowding = Crowding(walkable)
    evacuate(build_topology(walkable), people, place_exits(walkable, exits), Settings(**settings), observers=[crowding])
    return crowding


@pytest.mark.parametrize("model", [Rvo(), Boids()], ids=["RVO", "Boids"])
def test_a_queue_for_a_gate_is_as_dense_as_the_crowd_is_urgent(model):
    given = (
        layer(box(0, 0, 100, 100)),
        scattered(box(35, 80, 65, 98), 200),
        layer(line((49, 100), (51, 100)), open_s=50),
    )
    calm, keen, pressing = (
        crowding_of(*given, model=model, headway=Headway(urgency=urgency), time_limit_s=50).peak.max()
        for urgency in (0, 0.5, 1)
    )
    assert 2.3 < calm <= 4 < keen < pressing
    assert pressing > 7


def test_a_pen_has_its_density_for_as_long_as_it_waits():
    crowding = crowding_of(layer(box(0, 0, 45, 10)), packed(20, 10, 4, 1, depart_s=300), spots(44, 5), time_limit_s=299)
    assert np.median(crowding.peak[crowding.spent_s > 0]) == pytest.approx(4, rel=0.05)
    assert crowding.spent_s.sum() == pytest.approx(800 * 299, rel=0.01)
    assert not crowding.wait_s.any()


@both_models
def test_an_exit_that_crosses_a_street_at_a_slant_passes_as_many(model, angle_deg):
    street, people = layer(box(0, 0, 70, 8)), scattered(box(0, 0, 25, 8), 500)
    square, slanting = (
        simulate(street, people, layer(exit), model=model, angle_deg=angle_deg, frame_interval_s=5).result.arrive_s
        for exit in (line((50, -1), (50, 9)), line((41.3, -1), (58.7, 9)))
    )
    assert flow_per_s(slanting) == pytest.approx(flow_per_s(square), rel=0.08)


@pytest.mark.parametrize("top_x", [28, 30, 32])
def test_the_way_stays_wide_on_both_sides_of_an_exit_across_a_street(top_x):
    walkable = Walkable(layer(box(0, 0, 60, 8)))
    people, exits = scattered(box(15, 0, 45, 8), 100), place_exits(walkable, layer(line((30, 0), (top_x, 8))))
    waypoints = Simulation(build_topology(walkable), people, exits).waypoints
    near = np.flatnonzero(waypoints.remaining_m[: waypoints.count] < 10)
    assert (waypoints.left_m + waypoints.right_m)[near].min() > 6


def two_ways(width_m, count, has_landing=False, **settings):
    """Two crowds swap rooms through a passage 6 m long."""
    west, east = box(-14, -5, 0, 5), box(6, -5, 20, 5)
    passage = [box(x, -width_m / 2, x + 2, width_m / 2) for x in (0, 2, 4)]
    levels = {"level": [0, 0, 0, 1, 1], "joins_level": [None, None, 1, None, None]} if has_landing else {}
    crowds = [scattered(box(-12, -5, -2, 5), count, exit="east"), scattered(box(8, -5, 18, 5), count, exit="west")]
    exits = layer(line((19, -5), (19, 5)), line((-13, -5), (-13, 5)), name=["east", "west"])
    scene = layer(west, *passage, east, **levels)
    return simulate(scene, Features.joined(crowds, "people"), exits, frame_interval_s=2, **settings)


@both_models
@pytest.mark.parametrize(("width_m", "count"), [(0.5, 4), (0.8, 15)])
def test_two_streams_take_turns_where_they_cannot_pass(width_m, count, model, angle_deg):
    assert two_ways(width_m, count, model=model, angle_deg=angle_deg).all_out


@both_models
def test_two_streams_pass_on_a_landing_as_on_one_level(model, angle_deg):
    flat, landing = (two_ways(1.8, 70, has_landing, model=model, angle_deg=angle_deg) for has_landing in (False, True))
    assert flat.all_out
    assert landing.all_out
    assert landing.result.time_to_clear_s(0.9) < 1.4 * flat.result.time_to_clear_s(0.9)


def test_a_gridlock_ends_the_run_within_minutes_and_is_named():
    """A family for whom the shelter has no room stands in the lane before it, and shuts out those behind."""
    scene = layer(union(box(0, 0, 10, 10), box(10, 4.75, 20, 5.25)))
    people = Features.joined([spots((17, 5), (16, 5), (15, 5), group=1), scattered(box(0, 0, 8, 10), 30)], "people")
    result = simulate(scene, people, layer(line((19, 4), (19, 6)), capacity=2), frame_interval_s=5).result
    assert result.ending.name == "STALLED"
    assert result.end_s < 300
    assert re.search(r"making progress \(.*\), the most of them at \(\d+, [3-7]\)", headline(result))


@both_models
@pytest.mark.parametrize("wedge_deg", [12, 30])
def test_nobody_stays_in_the_wedge_between_a_fence_and_a_house(wedge_deg, model, angle_deg):
    fence = affinity.rotate(box(0, 9.95, 14.2, 10), wedge_deg, (14, 10))
    scene = layer(box(-6, 0, 30, 14) - union(box(2, 10, 20, 14), fence))
    people = scattered(scene.shapes[0] & box(-6, 4, 14, 14), 200)
    assert simulate(scene, people, layer(line((29, 0), (29, 14))), model=model, angle_deg=angle_deg).all_out


@pytest.mark.parametrize("seed", [229, 267])
def test_someone_who_runs_into_a_wedge_of_thin_fences_comes_out_again(seed):
    assert clears(seed)


def test_someone_who_starts_deep_in_a_wedge_stays_on_their_side_of_the_fence():
    scene = layer(box(-5, 0, 20, 10) - affinity.rotate(box(-1, 0, 15, 0.05), 8, (0, 0)))
    run = simulate(scene, spots(1.5, 0.1), layer(line((-4, 0), (-4, 10))))
    assert run.result.distance_m[0] > 25


@pytest.mark.parametrize("model", [Rvo(), Boids()], ids=["RVO", "Boids"])
def test_nobody_stays_in_the_notch_behind_a_sharp_corner(model):
    street = Polygon([(10, 17), (19.57, 35.36), (33.6, 50.7), (36.6, 43.3), (25.32, 31.39), (26.41, 31.77), (18.3, 17)])
    rng = np.random.default_rng(1)
    xy = np.array([25, 30]) + rng.uniform(-1, 1, (60, 2))
    people = spots(*xy, speed_mps=rng.uniform(0.8, 1.8, 60), appear_s=np.arange(60) // 3 * 4)
    assert simulate(layer(street), people, layer(line((28, 48), (36, 40))), model=model).all_out


@both_models
@pytest.mark.parametrize(("singles", "sheltered"), [(0, 8), (3, 10)])
def test_a_shelter_splits_no_family(singles, sheltered, model, angle_deg):
    xy = [(50 - 2 * family - 0.6 * (n // 2), 1 + n % 2) for family in range(5) for n in range(4)]
    group = [*np.repeat(np.arange(5), 4), *[None] * singles]
    people = spots(*xy, *((36 - n, 1.5) for n in range(singles)), group=group, speed_mps=1.3)
    exits = layer(EAST, WEST, capacity=[10, None])
    run = simulate(CORRIDOR, people, exits, model=model, angle_deg=angle_deg)
    assert run.all_out
    assert (np.ptp(run.result.exit[:20].reshape(5, 4), axis=1) == 0).all()
    assert (run.result.exit == 0).sum() == sheltered


def test_a_family_that_fits_in_no_shelter_has_no_way_out():
    people = spots((50, 1), (50, 2), (49, 1.5), (40, 1.5), group=[1, 1, 1, None])
    result = simulate(CORRIDOR, people, layer(EAST, capacity=2)).result
    assert result.status.tolist() == ["unreachable"] * 3 + ["evacuated"]


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_an_open_door_is_never_left_idle_by_people_who_wait_for_each_other(seed):
    scene, exits = with_openings(box(0, 0, 14, 10), [line((9, 10), (10, 10))])
    result = simulate(scene, scattered(box(0, 0, 8, 10), 200, seed), exits, seed=seed, frame_interval_s=5).result
    assert np.diff(np.sort(result.arrive_s))[:-5].max() < 4


@pytest.mark.parametrize("model", [Rvo(), Boids()], ids=["RVO", "Boids"])
def test_a_large_calm_crowd_with_different_exits_does_not_pack_itself_into_a_crush(model):
    """Those bound for different exits merge at the mouth of one street, and are no counterflow."""
    scene = layer(union(box(0, 0, 40, 30), box(40, 13, 60, 17), box(60, 0, 64, 30)))
    exits = layer(line((60, 1), (64, 1)), line((60, 29), (64, 29)), name=["south", "north"])
    people = scattered(box(0, 0, 40, 30), 1500, exit=["south", "north"] * 750)
    run = simulate(scene, people, exits, model=model, time_limit_s=60, frame_interval_s=20)
    x, y = run.frames[-1].xy
    assert 2.3 < ((x > 33) & (x < 38) & (np.abs(y - 15) < 5)).sum() / 50 < 3.8


def test_two_who_are_wedged_in_a_narrow_door_get_free():
    """In this replay one of them has been pushed past their waypoint, and turns back into the other."""
    experiment = held_out.EXPERIMENTS[0]
    assert replay(Trial(Rvo()), experiment, recorded(experiment), 5).all_out


def test_neighbours_who_go_one_way_are_seen_to_merge_wherever_their_waypoints_lie():
    walkable = Walkable(layer(box(0, 0, 60, 3)))
    exits = place_exits(walkable, layer(line((59, 0), (59, 3))))
    simulation = Simulation(build_topology(walkable), scattered(box(0, 0, 30, 3), 60), exits)
    simulation.advance()
    walkers = simulation.walkers
    further_xy = simulation.waypoints.further_on(walkers.goal, walkable.atlas_xy(walkers.xy, walkers.sheet), 12)[1]
    assert walkable.local_xy(further_xy)[0] - walkers.xy[0] == pytest.approx(12, abs=0.7)
