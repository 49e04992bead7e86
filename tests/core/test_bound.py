"""The lower bound: no run beats it, and it is near what the best run does."""

import numpy as np
import pytest
from shapely import box

from crowd_core import Boids, Flow, Rvo, Settings, Walkable, build_topology, place_exits
from tests.scenes import layer, line, room_with_door, scattered, spots
from tests.validation.bounds import bound_of, margins, random_scene


@pytest.mark.parametrize("seed", range(4))
def test_no_model_beats_it_on_a_random_scene_with_this_seed_or_another(seed):
    assert min(margins(random_scene(seed, most_people=80), [(Rvo(), 1), (Boids(), 2), (Flow(), 3)])) >= 1


def bound_in(scene, people, exits, **settings):
    walkable = Walkable(scene)
    return bound_of(build_topology(walkable), people, place_exits(walkable, exits), Settings(**settings))


def test_a_long_walk_sets_it_for_a_few():
    people = spots(*[(x, 2) for x in range(1, 11)], speed_mps=1.0, depart_s=30)
    bound = bound_in(layer(box(0, 0, 203, 4)), people, layer(line((202, 0), (202, 4))))
    assert 0.95 * 230 < bound.time_s <= 230
    assert not bound.is_set_by_queues


def test_a_wider_door_lowers_it_by_the_gain_that_the_cut_gives():
    narrow, wide = (
        bound_in(scene, scattered(room, 400), exits)
        for room, scene, exits in (room_with_door(14, m, 14) for m in (1, 2))
    )
    assert list(narrow.cut.column("width_m")) == [pytest.approx(1, abs=0.05)]
    assert narrow.cut.column("gain_s")[0] == pytest.approx(narrow.time_s - wide.time_s, rel=0.1)


@pytest.mark.parametrize(
    ("limits", "best_s"),
    [({"batch": 50, "every_s": 60}, 240), ({"open_s": 300, "max_flow": 2}, 390), ({"max_flow": 0.1}, 1790)],
)
def test_it_counts_trains_and_the_times_and_flows_of_exits(limits, best_s):
    hall = box(0, 0, 20, 10)
    bound = bound_in(layer(hall), scattered(hall, 200), layer(line((19.7, 2), (19.7, 8)), **limits))
    assert 0.96 * best_s < bound.time_s <= best_s


def test_a_full_shelter_sends_the_rest_to_the_far_exit():
    exits = layer(line((20, 0), (20, 6)), line((220, 0), (220, 6)), capacity=[50, np.nan])
    bound = bound_in(layer(box(0, 0, 221, 6)), scattered(box(0, 0, 15, 6), 100, speed_mps=1.0), exits)
    assert 0.9 * 210 < bound.time_s < 270
    assert "full exit" in bound.cut.column("kind")
