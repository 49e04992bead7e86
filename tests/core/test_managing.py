"""Gates, trains, shares and one-way streets. Each answer comes from arithmetic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import Point, box

from crowd_core import Boids, Features, InputError, InputWarning, Rvo, clearance_at_design_flow, gate_loads, train_loads
from tests.scenes import layer, line, scattered, simulate, spots, union

both_models = pytest.mark.parametrize("model", [Rvo(), Boids()], ids=["RVO", "Boids"])
STREET = layer(box(0, 0, 80, 8))
EAST = layer(line((75, 0), (75, 8)))


def across(x, **fields):
    return layer(line((x, 0), (x, 8)), **fields)


def down_the_street(count, exits=EAST, **rest):
    return simulate(STREET, scattered(box(0, 0, 45, 8), count), exits, **{"frame_interval_s": 1, **rest})


@both_models
def test_a_gate_of_2_a_second_passes_600_in_300_s(model):
    run = down_the_street(600, model=model, events={"gates": across(50, max_flow=2, name="Turnstiles")})
    crossed_s, loads = np.sort(run.crossing_times_s(50)), gate_loads(run.result)
    assert run.all_out
    assert np.ptp(crossed_s) == pytest.approx(300, rel=0.02)
    assert (crossed_s[40:] - crossed_s[:-40]).min() > 17
    assert loads.column("people")[0] == 600
    assert 480 < loads.column("queue")[0] < 600
    assert loads.column("wait_max_s")[0] == pytest.approx(275, abs=25)
    assert loads.column("wait_avg_s")[0] == pytest.approx(135, abs=20)
    design = clearance_at_design_flow(run.result)
    assert design.place == "gate 'Turnstiles'"
    assert design.time_s == pytest.approx(run.result.end_s, rel=0.1)


def test_a_gate_with_room_slows_nobody():
    free, gated = (down_the_street(60, events=events).result for events in ({}, {"gates": across(50, max_flow=50)}))
    assert np.mean(gated.arrive_s) == pytest.approx(np.mean(free.arrive_s), rel=0.01)
    assert gate_loads(gated).column("wait_max_s")[0] == 0
    assert gate_loads(gated).column("people")[0] == 60


@both_models
def test_a_gate_passes_people_only_while_it_is_open(model):
    run = down_the_street(100, model=model, events={"gates": across(50, max_flow=1, open_s=40, close_s=100)})
    crossed_s = run.crossing_times_s(50)
    assert crossed_s.min() >= 40
    assert crossed_s.max() <= 100
    assert len(crossed_s) == pytest.approx(60, abs=3)
    assert run.result.count("unreachable") == 100 - run.result.count("evacuated") == pytest.approx(40, abs=3)


@pytest.mark.parametrize(
    "gate",
    [line((50, 0.7), (50, 7.4)), Point(50, 3), line((48, -1), (52, 4), (49, 9)), line((75, 0), (75, 8))],
    ids=["short of the walls", "a point", "bent", "on the exit"],
)
def test_a_gate_binds_everyone_however_it_is_drawn(gate):
    result = down_the_street(80, events={"gates": layer(gate, max_flow=0.8)}).result
    assert gate_loads(result).column("people")[0] == 80
    assert result.count("evacuated") == 80
    assert np.ptp(result.arrive_s) > 92


def test_gates_side_by_side_add_up():
    gates = layer(*(line((50, y), (50, y + 2)) for y in range(0, 8, 2)), max_flow=0.5)
    run = down_the_street(200, events={"gates": gates})
    assert run.all_out
    assert np.ptp(run.crossing_times_s(50)) == pytest.approx(100, rel=0.15)
    assert gate_loads(run.result).column("people").sum() == 200


def test_a_gate_binds_both_ways_and_not_those_who_walk_past_it():
    scene = layer(union(box(0, 0, 40, 4), box(18, 4, 22, 30)))
    exits = layer(line((39, 0), (39, 4)), line((18, 29), (22, 29)), line((1, 0), (1, 4)), name=["e", "n", "w"])
    parts = [(box(2, 0, 14, 4), "e"), (box(24, 0, 36, 4), "n"), (box(18, 10, 22, 26), "w")]
    people = Features.joined([scattered(area, 20, exit=name) for area, name in parts], "people")
    result = simulate(scene, people, exits, events={"gates": layer(line((18, 4), (22, 4)), max_flow=0.5)}).result
    assert gate_loads(result).column("people")[0] == 40
    assert result.arrive_s[20:].max() > 80
    assert np.median(result.arrive_s[:20]) < 40


def test_people_share_out_between_two_gates_by_their_flows():
    scene = layer(box(0, 0, 60, 20) - box(39, 4, 41, 16))
    gates = layer(line((40, 0), (40, 4)), line((40, 16), (40, 20)), max_flow=[0.5, 2])
    people, exits = scattered(box(10, 0, 36, 20), 400), layer(line((55, 0), (55, 20)))
    result = simulate(scene, people, exits, events={"gates": gates}, frame_interval_s=5).result
    assert gate_loads(result).column("people") == pytest.approx([80, 320], abs=25)


def test_a_gate_on_a_stair_holds_on_both_of_its_levels():
    scene = layer(box(0, 0, 20, 3), box(20, 0, 26, 3), box(26, 0, 40, 3), level=[0, 0, 1], joins_level=[None, 1, None])
    people, exits = scattered(box(0, 0, 18, 3), 40), layer(line((39, 0), (39, 3)))
    run = simulate(scene, people, exits, events={"gates": layer(line((24, 0), (24, 3)), max_flow=0.5)})
    assert run.all_out
    assert np.ptp(run.crossing_times_s(24)) == pytest.approx(78, abs=3)


def test_a_gate_that_people_can_walk_round_is_named():
    with pytest.warns(InputWarning, match="walk round 1 gate.*Gate 1 of layer"):
        down_the_street(5, events={"gates": layer(line((50, 0), (50, 4)), max_flow=1)})


@both_models
def test_trains_of_200_every_120_s_take_500_on_the_third(model):
    result = down_the_street(500, across(75, batch=200, every_s=120), model=model, frame_interval_s=5).result
    train, boarding_s = np.divmod(result.arrive_s, 120)
    assert np.bincount(train.astype(int)).tolist() == [0, 200, 200, 100]
    loads = {key: values[0] for key, values in train_loads(result).fields.items()}
    assert (loads["people"], loads["batch"], loads["every_s"]) == (500, 200, 120)
    assert loads["queue"] == pytest.approx(500, rel=0.03)
    assert loads["wait_max_s"] == pytest.approx(320, abs=20)
    assert boarding_s.max() < 200 / (1.1 * 8) + 2
    assert clearance_at_design_flow(result).time_s == pytest.approx(360 + 100 / (1.3 * 7.7), abs=1)


@pytest.mark.parametrize("holder", ["train", "gate"])
def test_a_queue_that_takes_long_to_drain_is_counted_to_its_last(holder):
    """120 people wait until 60 s at a wide door. The passage of 1 m before it then feeds it for over a minute."""
    scene = layer(union(box(0, 0, 10, 10), box(10, 4.5, 14, 5.5), box(14, 3.5, 18, 6.5)))
    people, door = scattered(box(2, 1, 9, 9), 120), line((15, 3.5), (15, 6.5))
    if holder == "train":
        result = simulate(scene, people, layer(door, batch=200, every_s=60), frame_interval_s=5).result
    else:
        gates = {"gates": layer(door, open_s=60)}
        result = simulate(scene, people, layer(line((17, 3), (17, 7))), events=gates, frame_interval_s=5).result
    loads = train_loads(result) if holder == "train" else gate_loads(result)
    assert result.end_s > 120
    assert loads.column("queue")[0] == pytest.approx(120, abs=3)
    assert loads.column("wait_max_s")[0] == pytest.approx(result.end_s, abs=12)


def test_a_train_does_not_wait_for_latecomers_and_keeps_no_places():
    people = spots((70, 2), (70, 5), (70, 4), depart_s=[0, 330, 340])
    result = simulate(STREET, people, across(75, batch=5, every_s=300), frame_interval_s=30).result
    assert result.arrive_s == pytest.approx([300, 600, 600], abs=1)


def two_ends(**fields):
    return layer(line((1, 0), (1, 8)), line((40, 0), (40, 8)), line((75, 0), (75, 8)), name=["a", "b", "c"], **fields)


@pytest.mark.parametrize(("share", "taken"), [([0.2, 0.3, 0.5], [20, 30, 50]), ([None, None, 0.25], [75, 0, 25])])
def test_exits_take_their_share_of_those_who_have_no_exit(share, taken):
    people = scattered(box(3, 0, 19, 8), 110, exit=["b"] * 10 + [None] * 100)
    result = simulate(STREET, people, two_ends(share=share), frame_interval_s=5, detour_share=0).result
    assert (result.exit[:10] == 1).all()
    assert np.bincount(result.exit[10:], minlength=3).tolist() == taken


def test_shares_keep_groups_together():
    people = scattered(box(3, 0, 19, 8), 60, group=np.arange(60) // 3)
    exit = simulate(STREET, people, two_ends(share=[0.5, 0, 0.5]), frame_interval_s=5).result.exit.reshape(-1, 3)
    assert not np.ptp(exit, axis=1).any()
    assert (exit == 0).sum() == 30


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"share": [0.5, 0.3, 0.1]}, "add up to 0.9: 'a' 0.5"),
        ({"share": [0.7, 0.7, None]}, "add up to 1.4"),
        ({"batch": [None, 50, None]}, "Exit 2 .* 'every_s'"),
    ],
)
def test_exits_that_cannot_work_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        down_the_street(5, two_ends(**fields))


BLOCK = layer(box(0, 0, 70, 30) - box(6, 6, 64, 24))
CORNER = layer(line((0, 0.5), (0.5, 0)).buffer(1))
SOUTH_EASTWARDS = line((6, 3), (64, 3))


def against_m(run, from_s=0):
    """The most that anyone went west in the south street, from the farthest east that they had been."""
    x, y = run.tracks[run.times_s >= from_s].transpose(1, 0, 2)
    x = np.where((y < 6) & (x > 6) & (x < 64), x, np.nan)
    return np.nan_to_num(np.fmax.accumulate(x) - x).max()


@both_models
def test_nobody_walks_against_a_one_way_street(model):
    people = scattered(box(8, 0, 70, 6), 150)
    assert against_m(simulate(BLOCK, people, CORNER, model=model, frame_interval_s=2)) > 50
    run = simulate(BLOCK, people, CORNER, model=model, events={"one_ways": layer(SOUTH_EASTWARDS)}, frame_interval_s=1)
    assert run.all_out
    assert against_m(run) < 1


def test_a_one_way_street_holds_only_between_its_times():
    people = spots((60, 3), (66, 3), (66, 4), depart_s=[0, 30, 200], speed_mps=1)
    run = simulate(BLOCK, people, CORNER, events={"one_ways": layer(SOUTH_EASTWARDS, from_s=20, to_s=100)})
    assert run.result.distance_m == pytest.approx([20 + 24 + 18 + 58 + 23, 21 + 58 + 23, 65], abs=4)


def test_people_wait_for_a_one_way_street_to_end_if_there_is_no_other_way():
    one_way = layer(line((70, 4), (50, 4)), to_s=90)
    run = down_the_street(30, events={"one_ways": one_way})
    assert run.all_out
    assert 90 < run.crossing_times_s(53).min() < 95


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.floats(0.3, 5.7), st.floats(0.3, 5.7), st.floats(0, 360), st.floats(10, 60))
def test_a_one_way_binds_the_whole_width_wherever_it_is_drawn_and_past_a_kiosk(start_y, end_y, angle_deg, kiosk_x):
    scene = layer(BLOCK.shapes[0] - box(kiosk_x, 2.5, kiosk_x + 2, 3.5))
    one_ways = layer(line((6, start_y), (64, end_y)))
    people = spots((66, 1), (66, 5), (30, 0.5), (30, 5.5), speed_mps=2)
    run = simulate(scene, people, CORNER, angle_deg=angle_deg, events={"one_ways": one_ways}, frame_interval_s=1)
    assert run.all_out
    assert against_m(run) < 1


def test_a_one_way_street_may_be_crossed():
    scene = layer(union(box(0, 20, 60, 26), line((40, 0), (20, 46)).buffer(2, cap_style="flat")))
    events = {"one_ways": layer(line((0, 23), (60, 23)))}
    result = simulate(scene, spots((39, 3)), layer(Point(21, 44)), events=events).result
    assert result.distance_m[0] == pytest.approx(44.5, abs=1.5)


def test_one_way_streets_that_shut_people_in_are_named():
    one_ways = layer(line((10, 4), (20, 4)), line((70, 4), (50, 4)))
    with pytest.raises(InputError, match=r"One-way 2 of layer .* shuts people in: 30 people have no way to .*exit"):
        down_the_street(30, events={"one_ways": one_ways})
    with pytest.warns(InputWarning, match="are trapped. One-way 1"):
        result = down_the_street(30, events={"one_ways": layer(line((70, 4), (50, 4)), from_s=20)}).result
    assert result.count("unreachable") > 10
    assert not result.count("inside")


def test_a_one_way_on_open_ground_is_refused():
    with pytest.raises(InputError, match=r"One-way 1 .* no walls"):
        simulate(layer(box(0, 0, 80, 80)), 3, EAST, events={"one_ways": layer(line((30, 40), (50, 40)))})
