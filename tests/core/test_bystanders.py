"""People outdoors are bodies until they set off. Case 47."""

import numpy as np
import pytest
from shapely import box

from crowd_core import Boids, Features, Rvo, Settings, Simulation, Walkable, build_topology, place_exits
from tests.scenes import layer, line, scattered, simulate, spots, streets
from tests.validation.trial import packed
from tests.what_if_scenes import CORRIDOR, EAST, raster

both_models = pytest.mark.parametrize(("model", "angle_deg"), [(Rvo(), 0), (Boids(), 37)], ids=["RVO", "Boids turned"])
HALL, END = layer(box(-15, 0, 45, 10)), layer(line((44, 0), (44, 10)))


def behind(waiting, count=30):
    return Features.joined([waiting, scattered(box(-15, 0, -3, 10), count, depart_s=0)], "people")


@both_models
def test_nobody_walks_through_a_packed_pen(model, angle_deg):
    people = behind(packed(20, 10, 4, 1, depart_s=300), 100)
    run = simulate(HALL, people, END, model=model, angle_deg=angle_deg, time_limit_s=40, frame_interval_s=1)
    assert all(len(frame.person) == 900 for frame in run.frames)
    assert run.tracks[-1, 0, 800:].max() < 10


@both_models
def test_people_get_past_a_loose_crowd_which_stays_about_where_it_was(model, angle_deg):
    people = behind(scattered(box(0, 0, 20, 10), 200, depart_s=150))
    run = simulate(HALL, people, END, model=model, angle_deg=angle_deg, frame_interval_s=1)
    assert run.all_out
    assert run.result.arrive_s[200:].max() < 120
    assert np.hypot(*(run.tracks[149] - run.tracks[0])[:, :200]).max() < 2
    assert run.result.depart_s[:200] == pytest.approx(150, abs=0.5)


@both_models
def test_someone_in_a_narrow_lane_makes_way(model, angle_deg):
    people = spots((10, 0.55), (2, 0.55), depart_s=[100, 0], speed_mps=1.3)
    run = simulate(layer(box(0, 0, 20, 1.1)), people, layer(line((19, 0), (19, 1.1))), model=model, angle_deg=angle_deg)
    assert run.result.arrive_s[1] < 20


def test_someone_who_appears_later_is_in_no_frame_before_and_stands_from_then():
    run = simulate(CORRIDOR, spots((5, 1), (9, 1), appear_s=[20, 30], depart_s=[None, 50]), layer(EAST))
    first_seen_s = run.times_s[np.isfinite(run.tracks[:, 0]).argmax(axis=0)]
    assert first_seen_s == pytest.approx([20, 30], abs=0.5)
    assert run.result.depart_s == pytest.approx([20, 50], abs=0.5)


def test_a_newcomer_whose_place_is_taken_is_let_in():
    result = simulate(CORRIDOR, spots((5, 1.5), (5.1, 1.5), appear_s=[0, 10], depart_s=[500, 0]), layer(EAST)).result
    assert result.depart_s[1] < 13


def test_the_hazard_takes_those_who_wait_off_the_scene_and_spares_those_who_are_not_there_yet():
    people = spots((5, 1), (5, 2), (50, 1), appear_s=[0, 60, 0], depart_s=100)
    run = simulate(CORRIDOR, people, layer(EAST), events={"hazard": raster(lambda x, y: np.where(x < 9, 30, np.nan))})
    assert run.result.caught_s == pytest.approx([30, 60, np.nan], nan_ok=True)
    assert run.times_s[np.isfinite(run.tracks[:, 0, 0])].max() == pytest.approx(30, abs=0.5)


def test_nobody_changes_level_onto_someone_who_waits():
    scene = streets(line((0, 0), (20, 0)), line((20, 0), (40, 0)), width=3.0, bridge=["", "yes"])
    waiting = spots(*((x, y) for x in (19.5, 20.2, 20.9) for y in (-0.8, 0, 0.8)), depart_s=40, level=1)
    people = Features.joined([waiting, scattered(box(0, -1.5, 15, 1.5), 20, depart_s=0, level=0)], "people")
    assert simulate(scene, people, spots(39, 0)).all_out


def test_waiting_alone_takes_no_steps():
    walkable = Walkable(CORRIDOR)
    given = build_topology(walkable), spots((58, 1), depart_s=3600), place_exits(walkable, layer(EAST))
    simulation = Simulation(*given, Settings())
    assert sum(1 for _ in iter(simulation.advance, False)) < 10
    assert simulation.result.arrive_s[0] > 3600


@pytest.mark.parametrize(
    ("count", "depart_s", "detour_share", "goes_round"),
    [(360, 900, 1, True), (360, 20, 1, False), (360, 900, 0, False), (30, 900, 1, False)],
    ids=["packed", "about to leave", "heedless", "loose"],
)
def test_walkers_take_the_next_street_if_a_crowd_will_fill_theirs_for_long(count, depart_s, detour_share, goes_round):
    ring = layer(box(0, 0, 60, 26) - box(6, 6, 54, 20))
    walking = scattered(box(0, 0, 6, 6), 5, speed_mps=1.5)
    people = Features.joined([walking, scattered(box(20, 0, 40, 6), count, depart_s=depart_s)], "people")
    run = simulate(ring, people, layer(line((59, 0), (59, 4))), time_limit_s=25, detour_share=detour_share)
    assert (run.tracks[-1, 1, :5] > 20).tolist() == [goes_round] * 5
