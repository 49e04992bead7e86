"""Closures, exits that shut, hazards, slopes and detours, each against arithmetic."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import shapely
from shapely import Point, box

from crowd_core import (
    Boids,
    Events,
    Feedback,
    InputError,
    Population,
    Rvo,
    Walkable,
    build_topology,
    clearance_at_design_flow,
    evacuate,
    headline,
    place_exits,
)
from tests.scenes import layer, line, scattered, simulate, spots, streets, union
from tests.what_if_scenes import ACROSS, CORRIDOR, EAST, LOOP, WEST, raster, walker

MODELS = pytest.mark.parametrize("model", [Rvo(), Boids()], ids=["rvo", "boids"])


def assert_nobody_enters(run, shape, from_s=0.0, to_s=np.inf):
    """Of those who have been clear of it since it closed."""
    x, y = np.nan_to_num(run.tracks[(run.times_s >= from_s) & (run.times_s <= to_s)], nan=1e6).swapaxes(0, 1)
    was_clear = np.maximum.accumulate(~shapely.contains_xy(shape.buffer(0.6), x, y) & (x < 1e6))
    assert not (was_clear & shapely.contains_xy(shape, x, y)).any()


def warnings_of(scene, people, exits, **events):
    walkable, warnings = Walkable(scene), []
    topology, exits = build_topology(walkable), place_exits(walkable, exits)
    evacuate(topology, people, exits, feedback=Feedback(warn=warnings.append), events=Events(**events))
    return " ".join(warnings)


@pytest.mark.parametrize(
    "closures",
    [
        layer(ACROSS),
        layer(box(20, -1, 40, 4)),
        layer(Point(30, 1)),
        layer(line((20, 1.5), (40, 1.5)), highway="service"),
    ],
    ids=["fence", "polygon", "point", "road"],
)
def test_a_closed_street_gives_the_detours_length(closures):
    result = simulate(LOOP, walker(2), layer(EAST), angle_deg=37, events={"closures": closures}).result
    detour_m = line((2, 1.5), (9.8, 3.2), (12.8, 20.2), (47.2, 20.2), (49.8, 2.8), (59, 2.8)).length
    shortest_m = line((2, 1.5), (10, 3), (13, 20), (47, 20), (50, 3), (59, 3)).length
    assert shortest_m - 0.5 < result.distance_m[0] < 1.03 * detour_m
    assert clearance_at_design_flow(result).time_s == pytest.approx(detour_m, rel=0.02)


def test_someone_turns_back_when_the_street_ahead_closes():
    result = simulate(LOOP, walker(2), layer(EAST), events={"closures": layer(ACROSS, from_s=20)}).result
    expected_m = 20 + line((22, 1.5), (12.8, 2.8), (12.8, 20.2), (47.2, 20.2), (49.8, 2.8), (59, 2.8)).length
    assert result.arrive_s[0] == pytest.approx(expected_m, rel=0.03)
    assert clearance_at_design_flow(result).time_s == pytest.approx(expected_m, rel=0.03)


def test_people_wait_at_a_closure_that_will_open_however_long_that_takes():
    run = simulate(CORRIDOR, walker(22), layer(EAST), events={"closures": layer(ACROSS, to_s=220)})
    assert run.result.arrive_s[0] == pytest.approx(220 + 29, abs=2)
    assert clearance_at_design_flow(run.result).time_s == pytest.approx(220 + 29, abs=2)


@MODELS
def test_a_crowd_presses_against_a_closure_but_never_enters_it(model):
    closure, people = box(30, -1, 30.1, 4), scattered(box(15, 0, 29, 3), 80)
    run = simulate(
        CORRIDOR, people, layer(line((35, 0), (35, 3))), None, 21, {"closures": layer(closure, to_s=30)}, model=model
    )
    assert run.all_out
    assert run.crossing_times_s(30).min() > 30


@MODELS
def test_a_closure_that_leaves_a_gap_acts_like_a_wall_with_a_door(model):
    closure, people = box(30, 1, 31, 4), scattered(box(15, 0, 29, 3), 60)
    closed = simulate(CORRIDOR, people, layer(line((35, 0), (35, 3))), events={"closures": layer(closure)}, model=model)
    built = simulate(layer(CORRIDOR.shapes[0] - closure), people, layer(line((35, 0), (35, 3))), model=model)
    assert_nobody_enters(closed, closure)
    assert closed.result.time_to_clear_s(1) == pytest.approx(built.result.time_to_clear_s(1), rel=0.15)


def test_whoever_is_on_a_closure_walks_off_it_and_whoever_is_behind_it_is_left_there():
    closures = layer(box(20, -1, 30, 4), box(30, -1, 40, 4), from_s=10)
    run = simulate(CORRIDOR, spots(15, 1, 2, 2, speed_mps=1.0), layer(EAST), events={"closures": closures})
    assert run.result.status.tolist() == ["evacuated", "unreachable"]
    assert run.result.arrive_s[0] == pytest.approx(44, abs=1)
    assert run.result.time_to_clear_s(1) is None
    assert "1 with no way to an exit" in headline(run.result)


@pytest.mark.parametrize("strip_m", [0.25, 0.33, 0.42, 0.55])
def test_nobody_is_wedged_in_the_strip_that_a_closure_leaves_along_a_wall(strip_m):
    people, closures = spots(42, 2, 46, 0.22, speed_mps=1.0), layer(box(38, strip_m, 52, 4))
    assert simulate(CORRIDOR, people, layer(EAST), events={"closures": closures}).all_out


def test_nobody_on_their_way_off_a_closure_is_trapped_in_a_dead_end_beside_it():
    scene = layer(union(box(0, 0, 30, 3), *(box(x, 3, x + 2, 6) for x in range(2, 26, 3))))
    people, closures = scattered(box(0, 0, 8, 2.8), 50), layer(box(-1, -1, 27, 2.9))
    assert simulate(scene, people, layer(line((29, 0), (29, 3))), events={"closures": closures}).all_out


def test_a_closed_street_is_left_by_its_nearer_end():
    result = simulate(LOOP, walker(16), layer(EAST), events={"closures": layer(box(14, -1, 46, 4))}).result
    assert result.distance_m[0] > 3 + 17 + 34 + 17 + 9


def test_a_closure_holds_on_its_level_or_else_on_all():
    scene = streets(line((0, 0), (40, 0)), line((20, -20), (20, 20)), width=3.0, layer=[0, 1])
    people, exits = spots(2, 0, 20, -18), spots(38, 0, 20, 18)
    for level, expected in ((1, ["evacuated", "unreachable"]), (None, ["unreachable"] * 2)):
        closures = layer(box(17, -3, 23, 3), level=level)
        assert simulate(scene, people, exits, events={"closures": closures}).result.status.tolist() == expected


def test_a_shelter_for_15_takes_15():
    exits = layer(WEST, EAST, capacity=[15, None])
    result = simulate(CORRIDOR, scattered(box(5, 0, 20, 3), 40), exits).result
    used = result.used_exits()
    assert used.column("people").tolist() == [15, 25]
    assert used.column("turned_away").tolist() == [25, 0]
    assert "25 were turned away" in headline(result)


def test_those_who_start_in_a_shelter_take_its_places():
    people = spots(1, 1, 2, 1, 3, 2, 9, 1)
    result = simulate(CORRIDOR, people, layer(box(0, 0, 4, 3), capacity=2)).result
    assert result.status.tolist() == ["evacuated"] * 2 + ["unreachable"] * 2


def test_someone_whose_own_exit_closes_takes_another():
    exits = layer(WEST, EAST, name=["west", "east"], close_s=[10, None])
    result = simulate(CORRIDOR, walker(40, exit="west"), exits).result
    assert result.arrive_s[0] == pytest.approx(10 + 29, abs=1.5)
    assert result.routes.turned_away.tolist() == [1, 0]


def test_people_wait_for_an_exit_only_if_no_other_is_open():
    result = simulate(CORRIDOR, walker(10), layer(WEST, open_s=30.1)).result
    assert result.arrive_s[0] == clearance_at_design_flow(result).time_s == pytest.approx(30.1)
    result = simulate(CORRIDOR, walker(10), layer(WEST, EAST, open_s=[5, None])).result
    assert result.arrive_s[0] == pytest.approx(5 + 14, abs=1.5)


def test_an_exit_passes_no_more_than_its_greatest_flow():
    result = simulate(CORRIDOR, scattered(box(2, 0, 8, 3), 21), layer(WEST, max_flow=0.5)).result
    assert np.diff(np.sort(result.arrive_s)) == pytest.approx(2, abs=0.11)
    assert clearance_at_design_flow(result).time_s == pytest.approx(41, abs=1)


@pytest.mark.parametrize(
    "flood",
    [
        {"hazard": raster(lambda x, y: np.where(x < 62, np.maximum(x, 0) / 2, np.nan))},
        {"hazard_areas": layer(*(box(-5, -5, x + 0.5, 8) for x in range(62)), arrival_s=np.arange(62) / 2)},
    ],
    ids=["raster", "areas"],
)
def test_a_flood_at_2_mps_catches_those_whom_it_must(flood):
    """From x at 1 m/s, one is overtaken at 2x after x seconds. So 29.5 m is where it stops mattering."""
    start_m = np.array([5, 12, 20, 27, 32, 40, 50])
    result = simulate(CORRIDOR, spots(*((x, 1.5) for x in start_m), speed_mps=1.0), layer(EAST), events=flood).result
    assert result.status.tolist() == ["caught"] * 4 + ["evacuated"] * 3
    assert result.caught_s[:4] == pytest.approx(start_m[:4], abs=1.2)
    assert result.time_to_clear_s(0.5) is None
    assert "4 caught by the hazard" in headline(result)


def test_a_hazard_catches_those_who_have_not_set_off_who_stay_or_who_are_cut_off():
    people = spots(5, 1, 5, 2, 5, 30, 7, 1, 50, 1, depart_s=[200, 0, 80, 74, 0], stay_share=[0, 1, 0, 0, 1])
    areas = layer(box(0, -5, 10, 40), box(20, -5, 22, 5), arrival_s=[100, 75])
    for limit_s, expected in ((None, ["caught"] * 4), (90, ["inside", "stayed", "inside", "unreachable"])):
        result = simulate(CORRIDOR, people, layer(EAST), events={"hazard_areas": areas}, time_limit_s=limit_s).result
        assert result.status.tolist() == [*expected, "stayed"]
        assert limit_s or (result.caught_s[:3] == 100).all()


@pytest.mark.parametrize(("kind", "model"), [("hazard", Boids()), ("hazard_areas", Rvo())], ids=["raster", "areas"])
def test_a_crowd_goes_round_what_the_hazard_covers_and_nobody_walks_into_it(model, kind):
    pools = [box(28, -1, 32, 4), box(25, 21.5, 35, 30)]
    as_raster = raster(lambda x, y: np.where(shapely.contains_xy(union(*pools), x, y), 5, np.nan))
    events = {kind: as_raster if kind == "hazard" else layer(*pools, arrival_s=5)}
    run = simulate(LOOP, scattered(box(0, 0, 15, 3), 50), layer(EAST), events=events, model=model)
    assert run.all_out
    assert run.result.distance_m.min() > 3 + 17 + 34 + 17


def test_a_hazard_that_is_everywhere_or_only_in_the_houses():
    everywhere = simulate(CORRIDOR, walker(9), layer(EAST), events={"hazard": raster(lambda x, y: 0 * x)}).result
    assert "1 was caught at 0 s" in headline(everywhere)
    pond, people = box(20, 8, 40, 15), spots(30, 10, 55, 1, depart_s=9)
    as_raster = raster(lambda x, y: np.where(shapely.contains_xy(pond, x, y), 5, np.nan))
    for events in ({"hazard_areas": layer(pond, arrival_s=5)}, {"hazard": as_raster}):
        assert simulate(LOOP, people, layer(EAST), events=events).result.status.tolist() == ["caught", "evacuated"]


def test_a_flood_under_a_bridge_spares_it_only_if_it_has_a_level():
    ways = [line((0, 0), (10, 0)), line((10, 0), (30, 0)), line((30, 0), (40, 0))]
    scene, river = streets(*ways, width=4.0, bridge=["", "yes", ""]), box(17, -9, 23, 9)
    for level, status in ((0, "evacuated"), (None, "unreachable")):
        events = {"hazard_areas": layer(river, arrival_s=0, level=level)}
        assert simulate(scene, walker(2, 0), spots(38, 0), events=events).result.status[0] == status
    flood = raster(lambda x, y: np.where(shapely.contains_xy(river, x, y), 0, np.nan))
    assert "under bridges" in warnings_of(scene, walker(2, 0), spots(38, 0), hazard=flood)


def test_the_headline_says_when_the_hazard_comes_to_an_exit_that_was_used():
    events = {"hazard_areas": layer(box(50, -5, 70, 5), arrival_s=600)}
    assert "later reaches 1 of the exits" in headline(simulate(CORRIDOR, walker(55), layer(EAST), events=events).result)


@pytest.mark.parametrize("slope", [0.2, 0, -0.05, -0.3])
def test_speed_on_a_slope_is_toblers(slope):
    result = simulate(CORRIDOR, walker(9), layer(EAST), events={"terrain": raster(lambda x, y: slope * x, 5)}).result
    expected_s = 50 / np.exp(-3.5 * (abs(slope + 0.05) - 0.05))
    assert result.arrive_s[0] == pytest.approx(expected_s, rel=0.015)
    assert result.routes.route_m[0] == pytest.approx(expected_s, rel=0.08)


def test_a_longer_way_downhill_beats_a_shorter_one_uphill():
    terrain = raster(lambda x, y: 0.2 * x, 5)
    assert simulate(CORRIDOR, walker(33), layer(WEST, EAST), events={"terrain": terrain}).result.exit[0] == 0


def test_a_bridge_runs_evenly_between_its_ends_whatever_lies_below():
    ways = [line((0, 0), (20, 0)), line((20, 0), (80, 0)), line((80, 0), (100, 0))]
    terrain = raster(lambda x, y: 0.1 * x - 30 * (np.abs(x - 50) < 15), 2)
    run = simulate(
        streets(*ways, width=4.0, bridge=["", "yes", ""]), walker(2, 0), spots(98, 0), events={"terrain": terrain}
    )
    assert run.result.arrive_s[0] == pytest.approx(96 / np.exp(-0.35), rel=0.03)


def test_the_share_that_is_set_goes_round_a_jam():
    """A door of 0.7 m takes nearly two minutes to pass them all, and the loop takes 22 s longer than the street."""
    scene, people = (
        layer(LOOP.shapes[0] - box(20, 0.7, 21, 3)),
        scattered(box(0, 0, 9, 3), 120, appear_s=np.arange(120) / 2.5, speed_mps=1.4),
    )
    runs = [simulate(scene, people, layer(line((52, 0), (52, 3))), detour_share=share) for share in (0, 0.3, 1)]
    none, some, many = (int((np.nanmax(run.tracks[:, 1], axis=0) > 19).sum()) for run in runs)
    assert none == 0
    assert 0 < some < many / 2
    assert all(run.all_out for run in runs)
    assert runs[2].result.end_s < runs[0].result.end_s


@pytest.mark.parametrize("seed", [0, 2, 77, 145])
def test_random_events_leave_everyone_accounted_for(seed):
    rng = np.random.default_rng(seed)
    blocks = union(*(box(x, y, x + 9, y + 9) for x in (3, 15, 27) for y in (3, 15)))
    corners, from_s = rng.uniform(0, [36, 24], (4, 2)), rng.uniform(0, 15, 4).round(1)
    shapes = [box(*corner, *(corner + rng.uniform(1, 9, 2))) for corner in corners]
    to_s = np.where(rng.random(4) < 0.6, from_s + rng.uniform(1, 20, 4), np.nan)
    centre, start_s = rng.uniform(0, [39, 27]), rng.uniform(0, 20)
    fire = raster(lambda x, y: np.where((r := np.hypot(x - centre[0], y - centre[1])) < 12, start_s + 2 * r, np.nan), 1)
    exits = spots(1, 1, 38, 26, 38, 1, capacity=[20, None, None], open_s=[0, 25, 0], close_s=[None, None, 12])
    people = scattered(
        box(0, 0, 39, 27), 70, seed, depart_s=rng.uniform(0, 10, 70), group=np.arange(70) // (1 + seed % 3)
    )
    run = simulate(
        layer(box(0, 0, 39, 27) - blocks),
        people,
        exits,
        events={"closures": layer(*shapes, from_s=from_s, to_s=to_s), "hazard": fire},
        model=[Rvo(), Boids()][seed % 2],
        population=Population(stay_share=0.1),
        detour_share=0.5,
        seed=seed,
    )
    result = run.result
    assert result.ending.name == "CLEARED"
    assert not result.count("inside")
    assert (result.exit == 0).sum() <= 20
    assert (result.arrive_s[result.exit == 1] >= 25).all()
    assert (result.arrive_s[result.exit == 2] < 12).all()
    assert (np.isnan(result.caught_s) == (result.status != "caught")).all()
    for frame in run.frames:
        assert not (fire.at(frame.xy) < frame.t_s - 3.61).any()  # routes lag 3 s, and two reviews, behind the front
    for shape, start, end in zip(shapes, from_s, np.nan_to_num(to_s, nan=np.inf)):
        if not any(shape.distance(other) < 1 for other in shapes if other is not shape):
            assert_nobody_enters(run, shape, start, end)


def test_events_can_be_sent_to_another_process_and_give_the_same_run():
    events = {"closures": layer(ACROSS, from_s=5), "hazard": raster(lambda x, y: np.maximum(x, 0) * 3)}
    first, second = (
        simulate(LOOP, 30, layer(EAST), events=given, detour_share=0.5, time_limit_s=20)
        for given in (events, vars(pickle.loads(pickle.dumps(Events(**events)))))
    )
    np.testing.assert_array_equal(first.tracks, second.tracks)


@pytest.mark.parametrize(
    ("exits", "events", "message"),
    [
        ({}, {"closures": layer(ACROSS, from_s=9, to_s=3)}, "Closure 1 .* 'to_s' 3, which is not after"),
        ({}, {"closures": layer(ACROSS, from_s="12:30")}, "'12:30' in field 'from_s'"),
        ({}, {"closures": layer(box(900, 0, 910, 9))}, "No closure .* lies on the scene"),
        ({}, {"closures": layer(*[ACROSS] * 1001, from_s=np.arange(1001))}, "the limit is 1,000"),
        ({}, {"hazard_areas": layer(box(0, 0, 9, 9))}, "Area 1 .* no 'arrival_s'"),
        ({}, {"hazard_areas": layer(box(900, 0, 910, 9), arrival_s=1)}, "No area .* lies on the scene"),
        ({}, {"hazard": raster(lambda x, y: np.where(x > 9, -9999, 1))}, "-9999.* no-data"),
        ({}, {"hazard": raster(lambda x, y: np.where(y > 50, 1, np.nan))}, "no arrival time on the scene"),
        ({}, {"terrain": raster(lambda x, y: x * np.nan)}, "no height"),
        ({"capacity": -1}, {}, "'-1' in field 'capacity'"),
        ({"max_flow": 0}, {}, "'0' in field 'max_flow'"),
        ({"open_s": 9, "close_s": 9}, {}, "Exit 1 .* not after"),
    ],
)
def test_bad_events_are_refused_with_the_cause(exits, events, message):
    with pytest.raises(InputError, match=message):
        simulate(CORRIDOR, walker(2), layer(EAST, **exits), events=events)


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ({"closures": layer(line((10, 1.5), (40, 1.5)))}, "can walk round"),
        (
            {"closures": layer(ACROSS, ACROSS, level=[0, 2])},
            "1 closure on no walkable area of its level. The first: Closure 2",
        ),
        ({"terrain": raster(lambda x, y: np.where(x < 30, 0, np.nan))}, "no height for 5"),
        ({"terrain": raster(lambda x, y: x)}, "in metres"),
        ({"closures": layer(ACROSS), "terrain": raster(lambda x, y: x / 9)}, ""),
    ],
)
def test_doubtful_events_are_warned_of(events, message):
    said = warnings_of(CORRIDOR, walker(57), layer(EAST), **events)
    assert message in said
    assert bool(said) == bool(message)


@pytest.mark.parametrize("is_area", [False, True], ids=["line", "polygon"])
def test_the_used_exits_can_be_given_again_where_kiosks_part_one_with_a_capacity(is_area):
    street = layer(box(0, 0, 30, 12) - box(19, 2, 21, 4) - box(19, 8, 21, 9))
    shelter = box(20, -1, 31, 13) if is_area else line((20, 12), (20, 0))
    people = spots(16, 1, 16, 6, 16, 11)
    first = simulate(street, people, layer(shelter, capacity=2)).result
    again = simulate(street, people, replace(first.used_exits(), ids=np.array([1]))).result
    assert again.exits.capacity.tolist() == [2]
    assert again.exits.lines[0].hausdorff_distance(first.exits.lines[0]) < 0.01
    assert again.status.tolist() == first.status.tolist()


def test_a_slanting_edge_of_the_zone_stays_where_it_is_when_the_used_exits_are_given_again():
    street, zone = layer(box(0, 0, 60, 3)), layer(shapely.Polygon([(-1, -1), (20, -1), (45, 4), (-1, 4)]))
    first = simulate(street, spots(20, 2), zone=zone).result
    again = simulate(street, spots(20, 2), first.used_exits()).result
    assert again.exits.lines[0].hausdorff_distance(first.exits.lines[0]) < 0.01
