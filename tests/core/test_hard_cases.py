"""Faults that users of other crowd simulators report, each as a small scene. `simulate` checks every run's rules."""

from functools import partial
from itertools import product

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import Point, Polygon, affinity, box

from crowd_core import Features
from tests import scenes
from tests.scenes import layer, line, room_with_door, scattered, spots, streets, union
from tests.validation.stress import clears
from tests.validation.trial import MODELS


@pytest.fixture(params=list(product(MODELS, [0, 37])), ids=str)
def simulate(request):
    model, angle_deg = request.param
    return partial(scenes.simulate, model=MODELS[model], angle_deg=angle_deg)


@pytest.mark.parametrize("turn_deg", [90, 135, 170])
def test_sharp_corner(simulate, turn_deg):
    leg_m, back = 30, np.array([np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))])
    scene = streets(line((-leg_m, 0), (0, 0), leg_m * back), width=2)
    gate = layer(Point((leg_m - 1) * back))
    inner = np.array([-np.tan(np.radians(turn_deg / 2)), 1])
    shortest_m = np.hypot(*(inner - (1 - leg_m, 0))) + leg_m - 1 + inner[0]
    assert simulate(scene, spots((1 - leg_m, 0)), gate).result.distance_m[0] <= 1.1 * shortest_m
    assert simulate(scene, scattered(box(-leg_m, -1, -12, 1), 100), gate).all_out


def test_pushed_into_a_thin_wall(simulate):
    room = box(0, 0, 15, 15)
    scene = union(room, box(15, 7, 15.05, 7.9), box(15.05, 0, 17, 30))
    assert simulate(layer(scene), scattered(room, 400), layer(line((15, 29), (17, 29)))).all_out


@pytest.mark.parametrize(
    "obstacle", [box(9, -1, 11, 1), Polygon([(8, 0), (18, -1.5), (18, 1.5)])], ids=["pillar", "wedge"]
)
def test_dead_ahead(simulate, obstacle):
    run = simulate(layer(box(0, -4, 25, 4).difference(obstacle)), spots((1, 0)), spots((24, 0), width=1))
    assert run.all_out
    assert run.result.distance_m[0] < 25


def test_swept_off_the_route(simulate):
    scene = layer(union(box(0, 0, 70, 6), box(34, 0, 35.5, 20)))
    stream, loner = scattered(box(0, 0, 30, 6), 300, exit="on"), spots((20, 0.6), exit="alley")
    exits = layer(line((69, 0), (69, 6)), line((34, 19), (35.5, 19)), name=["on", "alley"])
    run = simulate(scene, Features.joined([loner, stream], "people"), exits)
    assert run.all_out
    assert run.result.outcomes().column("exit").tolist() == ["alley"] + ["on"] * 300


@pytest.mark.parametrize(("width_m", "count", "limit_s"), [(3, 100, 180), (1.2, 10, 90), (1.2, 1, 50)])
def test_counterflow(simulate, width_m, count, limit_s):
    ends = [line((x, 0), (x, width_m)) for x in (-19, 19)]
    sides = [scattered(box(x, 0, x + 14, width_m), count, exit=name) for x, name in ((-16, "east"), (2, "west"))]
    if count == 1:
        sides = [spots((-5, 0.6), (5, 0.6), exit=["east", "west"], speed_mps=1.3)]
    exits = layer(*ends, name=["west", "east"])
    assert simulate(
        layer(box(-20, 0, 20, width_m)), Features.joined(sides, "people"), exits, time_limit_s=limit_s
    ).all_out


def test_four_streams_at_a_crossing(simulate):
    arms = [affinity.rotate(box(4, -2, 20, 2), 90 * n, (0, 0)) for n in range(4)]
    people = Features.joined([scattered(arm, 60, n, exit=str((n + 2) % 4)) for n, arm in enumerate(arms)], "people")
    exits = layer(*(affinity.rotate(line((21, -2), (21, 2)), 90 * n, (0, 0)) for n in range(4)), name=list("0123"))
    assert simulate(layer(box(-22, -2, 22, 2), box(-2, -22, 2, 22)), people, exits, time_limit_s=200).all_out


def test_a_jam_that_is_stopped_keeps_everyone(simulate):
    room, scene, exits = room_with_door(30, 1.0, 25)
    run = simulate(scene, scattered(room, 2000), exits, time_limit_s=60, frame_interval_s=1)
    assert 80 < run.result.count("evacuated") < 125
    assert run.result.count("inside") == 2000 - run.result.count("evacuated") == len(run.frames[-1].person)


def test_bad_starts(simulate):
    scene = layer(box(0, 0, 40, 20).difference(box(10, 5, 20, 15)))
    run = simulate(scene, spots((10, 10), (10.1, 8), (15, 13), (5, 520)), spots((39, 10)))
    assert run.result.status.tolist() == ["evacuated"] * 3 + ["unplaced"]
    first = run.tracks[np.isfinite(run.tracks[:, 0, :3]).argmax(axis=0), :, range(3)]
    assert first == pytest.approx(np.array([(9.78, 10), (9.78, 8), (15, 15.22)]), abs=0.1)


def test_same_start(simulate):
    assert simulate(layer(box(0, 0, 20, 10)), spots(*[(5, 5)] * 200), spots((19, 5))).all_out


@pytest.mark.parametrize(
    "exit", [line((20, 0), (20, 2)), box(20, 0, 20.02, 2), Point(20, 1)], ids=["line", "polygon", "point"]
)
def test_thin_exit(simulate, exit):
    # The corridor doubles back behind a thin wall, and so passes the exit once on the wrong side.
    scene = layer(union(box(0, 0, 30, 2), box(28, 0, 30, 4), box(0, 2.05, 30, 4)))
    run = simulate(
        scene, scattered(box(0, 2.05, 12, 4), 20, speed_mps=5), layer(exit), time_step_s=1, frame_interval_s=0.05
    )
    assert run.all_out
    assert run.result.distance_m.min() > 24
    assert np.nanmin(run.tracks[:, 0][run.tracks[:, 1] < 2]) > 19.5


def test_too_narrow(simulate):
    wall = box(10, 0, 10.3, 16).difference(box(9, 4.9, 11, 5.1))
    run = simulate(layer(box(0, 0, 20, 18).difference(wall)), scattered(box(5, 3, 9, 7), 20), spots((19, 5), width=1))
    assert run.all_out
    assert run.result.distance_m.min() > 22


def test_obstacles_that_touch_at_a_point_let_nobody_through(simulate):
    scene = box(0, 0, 20, 10).difference(union(box(8, 0, 10, 5), box(10, 5, 12, 10)))
    assert simulate(layer(scene), spots((2, 5)), spots((19, 5))).result.status[0] == "unreachable"


def test_ring_direction_changes_nothing(simulate):
    scene = box(0, 0, 25, 8).difference(box(9, 3, 11, 5))
    first, second = (simulate(layer(shape), 40, spots((24, 4))).result.arrive_s for shape in (scene, scene.reverse()))
    assert np.array_equal(first, second)


place, size = st.floats(0, 30), st.floats(0.05, 16)
blocks = st.builds(
    lambda x, y, w, h, a: affinity.rotate(box(x, y, x + w, y + h / 4), a), place, place, size, size, st.integers(0, 179)
)


@settings(max_examples=25)
@given(st.lists(blocks, min_size=4, max_size=16), st.integers(0, 1000), st.sampled_from(list(MODELS.values())))
def test_on_random_ground_nobody_is_stuck_lost_or_through_a_wall(obstacles, seed, model):
    ground = union(box(0, 0, 30, 30).difference(union(*obstacles)), box(-6, -3, 0, 30))
    run = scenes.simulate(layer(ground), 150, layer(line((-6, -2), (0, -2))), seed=seed, model=model)
    assert run.result.count("inside") == 0
    open_part = next(part for part in shapely.get_parts(ground.buffer(-0.35)) if part.contains(Point(-3, 0)))
    assert (run.result.status[shapely.contains(open_part, run.result.outcomes().shapes)] == "evacuated").all()


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_fast_walker_does_not_swing_about_a_corner_from_which_the_next_is_barely_seen(model):
    """Each stub leaves a fork at a sharp angle, and the way on squeezes between two corners."""
    fork = shapely.Polygon(
        [(5, 5.67), (5.9, 7.17), (7.45, 6.25), (5.8, 3.45), (5.1, 0.8), (3.3, 0.8), (4, 3.68), (2.66, 6.3), (2.1, 6.6),
         (-4, 1.1), (-6, 4), (1, 10), (3.6, 8.8), (3.13, 8.1), (4, 7.65)]
    )  # fmt: skip
    speeds_mps = np.linspace(1.2, 2.2, 60)
    people = scattered(shapely.Point(6.3, 6).buffer(0.7), 60, speed_mps=speeds_mps, appear_s=12 * np.arange(60))
    result = scenes.simulate(
        layer(fork), people, layer(line((-3, 2), (-5, 4.8))), model=model, frame_interval_s=2
    ).result
    assert (result.distance_m / result.routes.route_m).max() < 1.3
    assert result.count("evacuated") == 60


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_fast_walker_does_not_run_across_a_narrow_corridor_into_the_room_opposite(model):
    rooms = [shapely.box(0, y, 3, y + 4) for y in (1.1, -4.1)]
    scene = shapely.union_all([shapely.box(0, 0, 9, 1), shapely.box(0.4, -0.2, 1.3, 1.2), *rooms])
    people = scattered(rooms[0], 40, speed_mps=np.linspace(1.2, 2.1, 40), appear_s=15 * np.arange(40))
    run = scenes.simulate(layer(scene), people, layer(line((8, 0), (8, 1))), model=model)
    assert run.all_out
    assert np.nanmin(run.tracks[:, 1]) > -0.1


def test_nobody_stays_wedged_in_a_crack_behind_the_tip_of_a_thin_wall():
    blocks = [box(0, 0, 16, 3.651186735756357), box(0, 3.9594729895093477, 4.627476468768555, 3.971972989509348)]
    blocks.append(affinity.rotate(box(0, 21.046886637812687, 12.928592273148755, 21.059386637812687), 96))
    ground = union(box(0, 0, 30, 30).difference(union(*blocks)), box(-6, -3, 0, 30))
    assert scenes.simulate(layer(ground), 150, layer(line((-6, -2), (0, -2))), seed=0).all_out


def test_nobody_stays_in_a_dead_end_because_another_who_has_lost_their_way_is_walking_into_it():
    assert clears(982)


def test_a_speck_of_standing_room_is_no_error(simulate):
    speck = shapely.Point(30, 0).buffer(0.219, 64)
    assert simulate(layer(box(0, 0, 20, 2), speck), spots((1, 1)), spots((19, 1))).all_out
