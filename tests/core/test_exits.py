import numpy as np
import pytest
from shapely import Point, box

from crowd_core import Features, InputError, Walkable, place_exits
from tests.scenes import layer, line, scattered, simulate, spots, streets

STREET, ROOM = layer(box(0, 0, 40, 4)), layer(box(0, 0, 30, 30))


@pytest.mark.parametrize(
    ("scene", "drawn", "width_m"),
    [
        (STREET, spots((20, 1)), 4),
        (STREET, spots((20, 6)), 4),
        (STREET, spots((40, 2)), 4),
        (STREET, spots((20, 2), width=1.5), 1.5),
        (STREET, layer(line((20, -9), (20, 9))), 4),
        (STREET, layer(box(20, -1, 20.02, 5)), 4),
        (STREET, layer(box(20, -5, 35, 9)), 4),
        (ROOM, layer(box(27, 9.5, 35, 10.5)), 1),
        (ROOM, layer(line((29.6, 8), (30.4, 12))), 4),
        (ROOM, spots((15, 15)), 10),
        (ROOM, spots((15, 0), width="1,2 m"), 1.2),
        (ROOM, layer(line((14, 0), (16, 0))), 2),
        (ROOM, layer(line((14, -0.3), (16, -0.2))), 2),
        (ROOM, layer(line((14, -0.02), (16, 0.02))), 2),
    ],
)
def test_an_exit_is_as_wide_as_it_is_drawn_or_as_the_way(scene, drawn, width_m):
    run = simulate(scene, spots((2, 2)), drawn, angle_deg=23)
    assert run.all_out
    assert run.result.used_exits().column("width").tolist() == pytest.approx([width_m], abs=0.02)


@pytest.mark.parametrize("width_m", [1, 3])
def test_a_door_in_a_wall_passes_what_a_real_one_does(width_m):
    count = 150 * width_m
    run = simulate(layer(box(0, -8, 16, 8)), count, layer(line((0, -width_m / 2), (0, width_m / 2))))
    first_s, last_s = np.quantile(run.result.arrive_s, [0.1, 0.9])
    assert 1.6 < 0.8 * count / (last_s - first_s) / width_m < 1.95


def test_a_zone_has_an_exit_wherever_a_way_leads_out_and_nowhere_else():
    ways = [
        line((-60, 0), (0, 0), (60, 0)),
        line((0, 0), (0, 20)),
        line((10, 0), (10, -29), (-20, -29)),
        line((20, 0), (20, 32)),
    ]
    scene = streets(*ways, width=4, name=["High Street", "Dead End", "Shore", "Close"])
    exits = simulate(scene, 40, zone=layer(box(-30, -30, 30, 30))).result.used_exits()
    assert sorted(exits.column("name")) == ["High Street", "High Street 2"]
    assert exits.column("width") == pytest.approx(4, abs=0.02)
    assert exits.column("people").sum() == 40


def test_a_street_that_leaves_the_zone_at_a_slant_is_no_wider_for_it():
    run = simulate(streets(line((5, 40), (200, 70)), width=4), 5, zone=layer(box(0, 0, 150, 50)))
    assert run.result.used_exits().column("width") == pytest.approx([4], abs=0.05)


def test_a_hole_in_the_zone_is_a_refuge():
    assert simulate(ROOM, 20, zone=layer(box(-9, -9, 39, 39).difference(box(10, 10, 14, 14)))).all_out


def test_someone_in_the_zone_whose_nearest_street_is_outside_it_still_has_to_get_there():
    scene, people = layer(box(0, 0, 100, 4), box(60, 0, 64, 100)), spots((20, 80), depart_s=120, speed_mps=1)
    assert simulate(scene, people, zone=layer(box(-5, -5, 58, 105))).result.end_s == pytest.approx(160.2, abs=0.1)


def test_whoever_starts_in_a_refuge_or_outside_the_zone_is_out_at_once():
    run = simulate(STREET, spots((2, 2), (15, 2), (38, 2)), layer(box(0, 0, 5, 4)), layer(box(-9, -9, 30, 9)))
    assert run.all_out
    assert (run.result.arrive_s == 0).tolist() == [True, False, True]


def test_each_takes_the_nearest_exit_on_foot():
    ground = layer(box(0, 0, 40, 20).difference(box(4, -1, 5, 18)))
    run = simulate(
        ground, scattered(box(5.5, 0, 9, 3), 5), layer(box(0, 0, 2, 2), box(30, 0, 32, 2), name=["near", "far"])
    )
    assert set(run.result.outcomes().column("exit")) == {"far"}


@pytest.mark.parametrize(
    ("drawn", "message"),
    [
        (Features.of([], "gates"), "'gates' has no exits"),
        (Features.of([Point()], "gates"), "'gates' has no exits"),
        (Features.of([Point(1, 1), Point(20, 304)], "gates"), "Exit 2 of layer 'gates' is 300 m from"),
        (Features.of([Point(9e5, 9e6)], "gates"), "Exit 1 of layer 'gates' is 9,0"),
        (spots((1, 1), level=3), "no walkable area of level 3"),
        (spots((9, 1), width="wide"), "'wide' in field 'width'"),
        (layer(line((9, 1), (9, 1.2))), "at least 0.44 m wide"),
    ],
)
def test_a_bad_exit_is_named(drawn, message):
    with pytest.raises(InputError, match=message):
        place_exits(Walkable(STREET), drawn)


def test_no_exit_at_all_is_an_error():
    with pytest.raises(InputError, match="nowhere to go"):
        place_exits(Walkable(STREET))
    with pytest.raises(InputError, match="No way leads out"):
        place_exits(Walkable(STREET), zone=layer(box(-9, -9, 99, 9)))
