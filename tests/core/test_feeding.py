"""Sources that feed their people over time."""

import numpy as np
import pytest
from shapely import Point, box

from crowd_core import Feedback, Grouping, Housing, InputError, Walkable, place_people
from tests.scenes import layer, line, simulate

GROUND = Walkable(layer(box(0, 0, 60, 20)))


def placed(sources, **more):
    warnings = []
    return place_people(GROUND, sources=sources, feedback=Feedback(warn=warnings.append), **more), warnings


def test_each_source_spreads_its_own_people_evenly_and_hands_on_its_stops():
    shapes = box(0, 0, 10, 10), Point(30, 5), Point(40, 5)
    times = {"from_s": [100, None, None], "to_s": [200, 8, None]}
    people, _ = placed(layer(*shapes, count=[50, 4, 2], via=["a > b", "b", None], **times))
    appear_s = people.column("appear_s")
    assert np.sort(appear_s[:50]) == pytest.approx(np.arange(101, 200, 2))
    assert sorted(appear_s[50:54]) == [1, 3, 5, 7]
    assert np.isnan(appear_s[54:]).all()
    assert people.texts("via").tolist() == ["a > b"] * 50 + ["b"] * 4 + [""] * 2


def test_many_small_sources_with_the_same_times_take_turns():
    people, _ = placed(layer(*(Point(x, 5) for x in range(1, 11)), to_s=20))
    assert sorted(people.column("appear_s")) == list(range(1, 20, 2))


def test_a_group_appears_together_and_the_rate_stays_even():
    people, _ = placed(layer(box(0, 0, 40, 20), count=1000, to_s=1000), grouping=Grouping(share=0.7))
    appear_s, group = people.column("appear_s"), people.loose_numbers("group")
    assert all(np.ptp(appear_s[group == number]) == 0 for number in np.unique(group[group > 0]))
    assert np.abs(np.sort(appear_s) - np.arange(1000)).max() < 10
    assert appear_s[group > 0].mean() == pytest.approx(500, abs=40)


def test_a_source_is_overfull_only_by_those_whom_it_holds_at_once():
    mouth = box(-20, 0, 2, 5)
    people, warnings = placed(layer(mouth, count=400, to_s=400))
    assert not warnings
    assert min(spot.x for spot in people.shapes) > 0
    assert placed(layer(mouth, count=400, to_s=400, depart_s=300))[1]


def test_the_buildings_of_a_zone_share_its_rate_and_add_no_delay():
    houses = Housing(buildings=layer(*(box(x, 21, x + 8, 29) for x in range(0, 60, 10))))
    people, _ = placed(layer(box(0, 20, 60, 30), count=6, to_s=60), housing=houses)
    assert sorted(people.column("appear_s")) == [5, 15, 25, 35, 45, 55]
    result = simulate(layer(box(0, 0, 60, 20)), people, layer(line((0, 18), (60, 18)))).result
    assert (result.depart_s - people.column("appear_s")).max() < 10


def test_a_point_feeds_as_fast_as_it_is_told():
    people = layer(Point(10, 10), count=180, from_s=10, to_s=40)
    result = simulate(layer(box(0, 0, 30, 20)), people, layer(line((20, 0), (20, 20)))).result
    assert np.sort(result.depart_s) == pytest.approx(np.linspace(10, 40, 180), abs=2)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ({"from_s": 60}, "no later 'to_s'"),
        ({"from_s": 60, "to_s": 30}, "no later"),
        ({"to_s": 9, "appear_s": 5}, "both"),
    ],
)
def test_times_that_contradict_are_refused(times, message):
    with pytest.raises(InputError, match=f"Feature 1 .*{message}"):
        placed(layer(Point(5, 5), count=5, **times))
