"""The measures of a run, on scenes whose answers can be worked out by hand."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely import affinity, box

from crowd_core import (
    Criteria,
    Crowding,
    Delay,
    InputError,
    Population,
    Settings,
    Tracks,
    Walkable,
    against_target,
    bottlenecks,
    build_topology,
    clearing_times,
    evacuate,
    exit_loads,
    place_exits,
)
from crowd_core.measures.cells import Cells
from crowd_core.measures.plots import Plots
from tests.scenes import layer, line, room_with_door, scattered, spots, streets, turned, union


def observed(scene, people, exits, criteria=None, **settings):
    walkable = Walkable(scene)
    crowding, tracks = Crowding(walkable, criteria, by_street=True), Tracks()
    placed = place_exits(walkable, exits)
    result = evacuate(build_topology(walkable), people, placed, Settings(**settings), observers=[crowding, tracks])
    return result, crowding, tracks


def by(features, key, value):
    return dict(zip(features.column(key), features.column(value)))


@given(st.floats(0, 360), st.floats(-3, 3), st.sampled_from([0.5, 0.7, 1.0, 2.5]))
def test_each_cell_knows_its_walkable_area(angle_deg, shift_m, size_m):
    yard = affinity.rotate(box(shift_m, 0, 21, 13) - box(5, 4, 9.5, 7) - box(12, 2, 12.2, 11), angle_deg, (0, 0))
    cells = Cells(Walkable(layer(yard)), size_m)
    corner = cells.world_corner + size_m * np.array([cells.column[1:], cells.row[1:]])
    expected_m2 = shapely.area(shapely.intersection(shapely.box(*corner, *(corner + size_m)), yard))
    assert cells.area_m2[1:] == pytest.approx(expected_m2, abs=0.03)  # the walkable area is sealed by 2 mm
    assert expected_m2.sum() == pytest.approx(yard.area, abs=0.01)


@pytest.mark.parametrize(("seed", "size_m"), [(0, 1), (1, 1), (2, 0.5), (3, 2)])
def test_a_cell_that_fences_cut_has_its_second_largest_piece_as_a_plot(seed, size_m):
    ends = np.random.default_rng(seed).uniform(0, 20, (8, 2, 2))
    fences = shapely.buffer(shapely.linestrings(ends if seed else ends.round()), 0.1, quad_segs=1)
    walkable = Walkable(layer(box(0, 0, 20, 20) - union(*fences)))
    plots = Plots(walkable, size_m)
    sides = np.flatnonzero(plots.cell != np.arange(len(plots)))
    assert len(sides) > 10
    middles = plots.atlas_middles(sides)
    cut = shapely.intersection(shapely.box(*(middles - size_m / 2), *(middles + size_m / 2)), walkable.area)
    second_m2 = [np.sort(shapely.area(shapely.get_parts(pieces)))[-2] for pieces in cut]
    assert plots.area_m2[sides] == pytest.approx(second_m2, abs=1e-4)
    assert plots.area_m2.sum() == pytest.approx(walkable.area.area, rel=1e-4)


@pytest.mark.parametrize(("width_m", "step_s"), [(1.0, 0.1), (0.8, 0.1), (1.0, 0.025)])
def test_a_single_file_has_the_density_of_its_spacing(width_m, step_s):
    """30 people 3 m apart at 1 m/s are 1/3 per metre, and take 90 s to pass."""
    people = spots(*[(1 + 3 * n, width_m / 2) for n in range(30)], speed_mps=1.0)
    scene, gate = layer(box(0, 0, 110, width_m)), layer(line((109, 0), (109, width_m)))
    _, crowding, _ = observed(scene, people, gate, Criteria(density_limit=0.2), time_step_s=step_s)
    density = crowding.density_map()
    passed_by_all = np.abs(density.corner[0] + density.column - 98) < 5
    assert np.median(density.peak[passed_by_all]) == pytest.approx(1 / 3 / width_m, rel=0.04)
    assert density.peak[passed_by_all] == pytest.approx(1 / 3 / width_m, rel=0.21)  # a sample more than a window's five
    assert density.above_s[passed_by_all] == pytest.approx(90, abs=3.1)
    assert not len(bottlenecks(crowding, place_exits(crowding.cells.walkable, gate)))


@pytest.mark.parametrize(("angle_deg", "shift_m"), [(0, 0), (0, 0.45), (90, 0.8)])
def test_empty_ground_behind_a_fence_does_not_dilute_a_lane(angle_deg, shift_m):
    fences = union(box(0, -0.1, 108, 0), box(0, 1, 108, 1.1))
    scene, gate = layer(box(0, -9 - shift_m, 110, 10 - shift_m) - fences), layer(line((107, 0), (107, 1)))
    people = spots(*[(1 + 3 * n, 0.5) for n in range(30)], speed_mps=1.0)
    _, crowding, _ = observed(*(turned(given, angle_deg) for given in (scene, people, gate)))
    density = crowding.density_map()
    assert np.median(density.peak) == pytest.approx(1 / 3, rel=0.04)
    assert density.peak.max() < 0.5


def test_a_bridge_does_not_add_to_the_street_below():
    people = spots(*[(1 + 3 * n, 0.5) for n in range(10)] * 2, speed_mps=1.0, level=[0] * 10 + [1] * 10)
    scene, gates = layer(*[box(0, 0, 50, 1)] * 2, level=[0, 1]), layer(*[line((49, 0), (49, 1))] * 2, level=[0, 1])
    _, crowding, _ = observed(scene, people, gates)
    assert np.median(crowding.density_map().peak) == pytest.approx(1 / 3, rel=0.04)


@pytest.fixture(scope="module")
def two_rooms():
    """120 people behind a door of 1 m, and 50 behind another, 30 m further north."""
    room, scene, gate = room_with_door(8, 1, 8)
    north = [affinity.translate(shape, 0, 30) for shape in (room, scene.shapes[0], gate.shapes[0])]
    people = layer(*scattered(room, 120).shapes, *scattered(north[0], 50).shapes, speed_mps=1.3)
    scene = layer(scene.shapes[0], north[1], street=["South hall", "North hall"])
    return observed(scene, people, layer(gate.shapes[0], north[2], name=["south", "north"]))


def test_the_longer_queue_is_the_first_bottleneck_and_lies_at_its_door(two_rooms):
    result, crowding, _ = two_rooms
    jams = bottlenecks(crowding, result.exits)
    assert jams.column("street").tolist() == ["South hall", "North hall"]
    assert np.hypot(jams.column("x"), jams.column("y") - [0, 30]).max() < 3
    # A queue of n that drains in time t waits n·t/2 in all, less the few seconds of walking.
    assert jams.column("delay_s")[0] == pytest.approx(120 * result.end_s / 2, rel=0.3)
    assert jams.column("to_s")[0] == pytest.approx(result.end_s, abs=12)
    assert 2.17 < jams.column("peak_density")[0] < 7


def test_the_delay_is_the_time_taken_less_that_of_a_free_walk(two_rooms):
    result, crowding, _ = two_rooms
    assert crowding.spent_s.sum() == pytest.approx((result.arrive_s - result.depart_s).sum(), rel=0.005)
    lost_s = result.arrive_s - result.routes.route_m / 1.3
    found = by(crowding.streets.features(crowding.lost_s, crowding.peak), "street", "delay_s")
    assert found == pytest.approx({"South hall": lost_s[:120].sum(), "North hall": lost_s[120:].sum()}, rel=0.08)


def test_a_street_counts_each_person_once_and_a_lane_none_who_pass_its_mouth():
    ways = [line((0, 0), (30, 0)), line((30, 0), (60, 0)), line((20, 0), (20, 25)), line((40, 0), (40, -25))]
    scene = streets(*ways, name=["High Street", "High Street", "Lane", "Alley"], width=[6, 6, 2.5, 2.5])
    people = spots(*[(2 + n, -2.4) for n in range(7)], (20, 20), (20, 22), (20, 24), speed_mps=1.3)
    _, crowding, _ = observed(scene, people, layer(line((59, -3), (59, 3))))
    found = crowding.streets.features(crowding.lost_s, crowding.peak)
    assert by(found, "street", "people") == {"High Street": 10, "Lane": 3, "Alley": 0}
    assert by(found, "street", "mean_delay_s")["High Street"] < 2


def test_a_track_goes_round_the_corner_in_few_points():
    floor = union(box(0, 0, 30, 2), box(28, 0, 30, 30))
    _, _, tracks = observed(layer(floor), spots((1, 1), (900, 900)), layer(line((28, 29), (30, 29))))
    (track,) = tracks.features().shapes
    assert track.length == pytest.approx(np.hypot(27, 1) + 27, abs=0.7)
    assert track.coords[0] == (1, 1)
    assert track.coords[-1][1] == pytest.approx(29, abs=0.2)
    assert floor.contains(track)
    assert len(track.coords) < 20


def test_tracks_in_a_crush_stay_on_the_scene(two_rooms):
    result, _, tracks = two_rooms
    lines = tracks.features().shapes
    assert len(lines) == 170
    assert shapely.contains(shapely.union_all(result.walkable.world_scene.shapes), lines).all()
    assert (shapely.length(lines) >= result.routes.route_m - 0.5).all()


@pytest.fixture(scope="module")
def three_walkers():
    """They are 90, 50 and 45 m from the exit, at 1 m/s. A fourth is on an island."""
    scene, people = (
        layer(box(0, 0, 100, 4), box(40, 10, 50, 14)),
        spots((9, 1), (49, 1), (54, 3), (45, 12), speed_mps=1.0),
    )
    return observed(scene, people, layer(line((99, 0), (99, 4))))[0]


def test_a_square_is_clear_when_its_last_is_out_and_never_if_one_is_left(three_walkers):
    squares = clearing_times(three_walkers, 10)
    assert shapely.bounds(squares.shapes)[:, :2].tolist() == [[0, 0], [40, 0], [50, 0], [40, 10]]
    assert squares.column("clear_s") == pytest.approx([90, 50, 45, np.nan], abs=0.5, nan_ok=True)
    squares = clearing_times(three_walkers, 20)
    assert (squares.column("people").tolist(), squares.column("left").tolist()) == ([1, 3], [0, 1])
    assert np.isnan(squares.column("clear_s")[1])


def test_exit_loads(three_walkers):
    loads = exit_loads(three_walkers)
    found = [loads.column(key)[0] for key in ("share", "first_s", "last_s", "peak_flow")]
    assert found == pytest.approx([0.75, 45, 90, 0.2], rel=0.01)


def test_whoever_never_gets_out_is_late_and_one_exit_holds_nobody(three_walkers):
    target = against_target(three_walkers, 60)
    assert target.is_late.tolist() == [True, False, False, True]
    assert target.occupancy == 0


@pytest.mark.parametrize(("delay_s", "expected"), [(0, 1.3 * (1 + 2) * 100), (40, 1.3 * (1 + 2) * 60)])
def test_the_occupancy_leaves_out_the_widest_exit_and_those_out_of_reach(delay_s, expected):
    doors = [line((x, 19), (x + width_m, 19)) for x, width_m in ((1, 1.3), (5, 2.3), (10, 4.3), (51, 3.3), (55, 3.3))]
    scene, population = layer(box(0, 0, 20, 20), box(50, 0, 60, 20)), Population(delay=Delay(delay_s=delay_s))
    result, _, _ = observed(scene, spots((3, 15)), layer(*doors, name=list("abcde")), population=population)
    target = against_target(result, 100)
    assert (target.occupancy, target.lost_exits) == (pytest.approx(expected, abs=1), ("c",))


def test_too_many_cells_are_refused():
    with pytest.raises(InputError, match="Raise 'Cell of the density raster'"):
        Crowding(Walkable(layer(box(0, 0, 5000, 5000))), Criteria(cell_m=1))
