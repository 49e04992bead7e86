"""Time bands, catchments and needed speeds, against arithmetic."""

import re

import numpy as np
import pytest
import shapely
from shapely import Point, box

from crowd_core import Events, InputError, Walk, Walkable, WalkingTimes, build_topology, place_exits
from tests.scenes import layer, line, simulate, spots, streets
from tests.what_if_scenes import ACROSS, CORRIDOR, EAST, LOOP, WEST, raster, walker


def mapped(scene=CORRIDOR, exits=None, zone=None, people=None, walk=None, **events):
    walkable = Walkable(scene)
    exits = place_exits(walkable, exits or (None if zone else layer(EAST)), zone)
    walk = Walk(**{"speed_mps": 1.0, "band_s": 5.0, **(walk or {})})
    return WalkingTimes(build_topology(walkable), exits, walk, people, Events(**events))


def at(features, key, x, y=1.6):
    (row,) = np.flatnonzero(shapely.intersects(features.shapes, Point(x + 0.01, y)))
    return features.column(key)[row]


def test_bands_are_as_wide_as_one_walks_in_their_time_and_count_their_people():
    people = spots(58, 1, 50, 1, 45, 2, 10, 1, 50, 33, 900, 9)
    times = mapped(people=people, walk={"speed_mps": 2.0, "delay_s": 20, "band_s": 10})
    bands = times.bands()
    assert bands.column("from_s").tolist() == [20, 30, 40]
    assert bands.column("area_m2") == pytest.approx([63, 60, 57], abs=1.5)
    assert bands.column("people").tolist() == [3, 1, 1]
    assert times.counts() == {"evacuated": 5, "unreachable": 0, "caught": 0, "unplaced": 1}
    assert times.longest_s is None


def test_catchments_meet_where_the_times_are_equal():
    """Up a slope of 0.2 one walks at exp(-0.7), and down it at exp(-0.35)."""
    exits = layer(WEST, EAST, name=["west", "east"])
    assert mapped(exits=exits).catchments().column("area_m2") == pytest.approx([90, 90], abs=1)
    west_m = 58 / (1 + np.exp(-0.35))
    sloped = mapped(exits=exits, terrain=raster(lambda x, y: 0.2 * x, 5)).catchments()
    assert sloped.column("exit").tolist() == ["west", "east"]
    assert sloped.column("area_m2")[0] == pytest.approx(3 * (1 + west_m), abs=6)


def test_the_map_agrees_with_a_lone_walker_in_a_run():
    events = {"closures": layer(ACROSS), "terrain": raster(lambda x, y: 0.1 * y, 5)}
    arrive_s = simulate(LOOP, walker(25), layer(EAST), events=events).result.arrive_s[0]
    assert mapped(LOOP, people=walker(25), **events).longest_s == pytest.approx(arrive_s, rel=0.03)


def test_only_the_zone_is_mapped_and_a_part_with_no_way_out_is_marked():
    times = mapped(zone=layer(box(-9, -9, 40, 9)), closures=layer(box(10, -1, 11, 4)))
    bands = times.bands()
    assert bands.column("area_m2").sum() == pytest.approx(120, abs=1)
    assert (at(bands, "status", 5), at(bands, "to_s", 17)) == ("unreachable", 25)
    assert times.longest_s is None
    assert re.search(r"not at all from 2[45]\.\d% of the ground", times.headline())


def test_each_level_has_its_own_bands():
    scene = streets(line((0, 0), (40, 0)), line((20, -20), (20, 20)), width=3.0, layer=[0, 1])
    bands = mapped(scene, spots(38, 0)).bands()
    crossing = bands.take(np.flatnonzero(shapely.intersects(bands.shapes, Point(20, 0))))
    assert list(zip(crossing.column("level"), crossing.column("status"))) == [(0, "evacuated"), (1, "unreachable")]


@pytest.mark.parametrize(("has_foresight", "round_s"), [(True, 85), (False, 110)])
def test_one_waits_for_what_opens_and_hurries_past_what_closes(has_foresight, round_s):
    walk = {"has_foresight": has_foresight}
    assert at(mapped(walk=walk, closures=layer(ACROSS, to_s=102)).bands(), "to_s", 5) == 135
    assert at(mapped(walk=walk, exits=layer(EAST, open_s=83)).bands(), "to_s", 40) == 85
    bands = mapped(LOOP, walk=walk, closures=layer(ACROSS, from_s=12)).bands()
    assert at(bands, "to_s", 21) == 40
    # 2.7 m back, 17.4 up, 34.4 along, 17.6 down and 9.2 on; with no foresight, first 12 m there and back.
    assert at(bands, "to_s", 15.5) == round_s


@pytest.mark.parametrize(
    "flood",
    [
        {"hazard": raster(lambda x, y: np.maximum(x, 0) / 2)},
        {"hazard_areas": layer(*(box(-5, -5, x + 0.5, 8) for x in range(62)), arrival_s=np.arange(62) / 2)},
    ],
    ids=["raster", "areas"],
)
@pytest.mark.parametrize("has_foresight", [True, False])
def test_the_needed_speed_is_the_way_left_over_the_time_left(flood, has_foresight):
    times = mapped(people=spots(20, 1, 45, 1), walk={"delay_s": 4.5, "has_foresight": has_foresight}, **flood)
    speeds = times.needed_speeds()
    for x in (12.8, 25.3, 40.3, 52.8):
        assert at(speeds, "speed_mps", x) == pytest.approx(np.ceil(10 * (59 - x) / (59 / 2 - 4.5)) / 10)
    assert at(speeds, "status", 7) == "caught"
    assert [at(times.bands(), "status", x) for x in (32, 36)] == ["caught", "evacuated"]
    assert times.counts()["caught"] == 1


def test_the_needed_speed_heeds_a_place_on_the_way_that_floods_first_and_the_way_round_it():
    dip = layer(box(28, -1, 30, 4), arrival_s=10)
    assert at(mapped(hazard_areas=dip).needed_speeds(), "speed_mps", 15.6) == 1.5
    assert at(mapped(LOOP, walk={"has_foresight": True}, hazard_areas=dip).needed_speeds(), "speed_mps", 15.6) == 0.1
    # With no foresight the slow turn back in time, but at 1.3 m/s one is in the dip when it floods.
    assert at(mapped(LOOP, hazard_areas=dip).needed_speeds(), "speed_mps", 15.6) == 1.5


@pytest.mark.parametrize("has_foresight", [True, False])
def test_one_way_streets_and_the_times_of_gates_bind_the_map(has_foresight):
    def out_s(scene, x, **events):
        return at(mapped(scene, walk={"has_foresight": has_foresight}, **events).bands(), "to_s", x)

    westwards = line((40, 1.5), (20, 1.5))
    assert (out_s(LOOP, 15.5), out_s(LOOP, 15.5, one_ways=layer(westwards))) == (45, 85)
    assert out_s(CORRIDOR, 5, one_ways=layer(line((20, 1.5), (40, 1.5)))) == 55
    assert out_s(CORRIDOR, 5, one_ways=layer(line((40, 1.5), (30, 1.5)), to_s=102)) == 135
    assert out_s(CORRIDOR, 5, gates=layer(ACROSS, open_s=102), stops=spots(9, 1, name="kiosk", wait_s=50)) == 135


def test_the_hazard_catches_someone_on_their_way_to_the_scene():
    people, ditch = spots(50, -60, 55, -25), layer(box(40, -40, 58, -30), box(0, 0, 1, 1), arrival_s=15)
    counts = mapped(people=people, hazard_areas=ditch).counts()
    assert (counts["caught"], counts["evacuated"]) == (1, 1)


@pytest.mark.parametrize("seed", range(6))
def test_with_no_foresight_the_map_tells_the_fate_of_a_lone_walker_in_a_run(seed):
    """A grid of streets, with fences that come and go, an exit that shuts, and a fire that spreads."""
    rng, marks = np.random.default_rng(seed), (0, 23, 60)
    scene = streets(*(line((0, n), (60, n)) for n in marks), *(line((n, 0), (n, 60)) for n in marks), width=3.0)
    exits = layer(Point(60, 45), Point(48, 0), close_s=[rng.uniform(20, 80), None])
    fences = [Point(rng.permutation([rng.choice(marks), rng.choice([11, 35])])) for _ in range(4)]
    from_s, (fire_x, fire_y) = rng.uniform(0, 25, 4), rng.uniform(0, 60, 2)
    events = {
        "closures": layer(*fences, from_s=from_s, to_s=from_s + rng.choice([20, np.nan], 4)),
        "hazard_areas": layer(*shapely.buffer(Point(fire_x, fire_y), [6, 12, 20]), arrival_s=[15, 25, 35]),
    }
    person, range_m = spots(0, rng.uniform(2, 58), speed_mps=2.0, depart_s=4), rng.choice([10, 100])
    run = simulate(scene, person, exits, events=events, news_range_m=range_m).result

    def agrees(speed_mps):
        walk = {"speed_mps": speed_mps, "delay_s": 4, "news_range_m": range_m}
        times = mapped(scene, exits, people=person, walk=walk, **events)
        return times.counts()[run.status[0]] and (times.longest_s or 0) == pytest.approx(
            run.last_arrival_s or 0, rel=0.05
        )

    assert any(map(agrees, (1.9, 2.0, 1.8)))  # a body loses a little time at each turn


def test_someone_whom_the_hazard_cuts_off_on_their_way_does_not_get_out():
    """It comes to the middle of the street before they do, and to the rest of it later."""
    flood = raster(lambda x, y: np.where(np.abs(x - 40) < 5, 10, np.where(x < 40, 200, np.nan)))
    assert mapped(people=spots(5, 1, 50, 1), hazard=flood).counts() == {
        "evacuated": 1,
        "unreachable": 0,
        "caught": 1,
        "unplaced": 0,
    }


def test_too_many_bands_are_refused():
    with pytest.raises(InputError, match="over 200"):
        mapped(walk={"band_s": 0.1})
