"""Profiles, delays, groups and assigned exits."""

import numpy as np
import pytest
import shapely
from shapely import box

from crowd_core import Delay, Grouping, InputError, Population, Profile, Walkable, place_people
from tests.scenes import layer, line, simulate, spots
from tests.validation.trial import MODELS

FIELD, GATE = layer(box(0, 0, 150, 150)), spots((1, 1))
STREET = layer(box(0, 0, 60, 6))
ENDS = layer(line((1, 0), (1, 6)), line((59, 0), (59, 6)), name=["West", "East"])


def drawn(people=10_000, **population):
    return simulate(FIELD, people, GATE, population=Population(**population), time_limit_s=0.1).result


def test_profiles_are_mixed_by_share_and_a_field_overrules_the_mix():
    profiles = (Profile("adult", 3), Profile("elderly", 1, 1.07, 0.2))
    outcomes = drawn(profiles=profiles).outcomes()
    is_elderly = outcomes.column("profile") == "elderly"
    assert is_elderly.sum() == 2500
    assert outcomes.column("speed_mps")[is_elderly].mean() == pytest.approx(1.07, abs=0.015)
    assert outcomes.column("speed_mps")[~is_elderly].mean() == pytest.approx(1.34, abs=0.015)
    assert drawn(spots((5, 5), (9, 9), profile=[" Child", None])).crowd.profile.tolist() == ["child", "adult"]


@pytest.mark.parametrize(
    ("distribution", "mean_s", "sd_s", "least_s"),
    [("uniform", 75, 30 / 12**0.5, 60), ("lognormal", 60, 30, 0), ("Rayleigh", 60 + 30 * 1.2533, 30 * 0.6551, 60)],
)
def test_delays(distribution, mean_s, sd_s, least_s):
    delay_s = drawn(delay=Delay(distribution, 60, 30)).crowd.delay_s
    assert (delay_s.mean(), delay_s.std()) == pytest.approx((mean_s, sd_s), rel=0.03)
    assert delay_s.min() >= least_s


def test_a_constant_delay_shifts_the_run():
    now, later = (simulate(STREET, 20, ENDS, population=Population(delay=Delay(delay_s=s))).result for s in (0, 90))
    assert later.end_s - now.end_s == pytest.approx(90, abs=0.5)


def test_groups_have_their_share_their_size_and_start_side_by_side():
    people = place_people(Walkable(FIELD), 10_000, grouping=Grouping(share=0.6, mean_size=3))
    group, xy = people.loose_numbers("group"), shapely.get_coordinates(people.shapes)
    _, first, sizes = np.unique(group[group > 0], return_index=True, return_counts=True)
    assert (sizes.sum() / 10_000, sizes.mean(), sizes.min()) == pytest.approx((0.6, 3, 2), rel=0.04)
    assert np.hypot(*(xy[group > 0] - np.repeat(xy[group > 0][first], sizes, axis=0)).T).max() < 1.6
    assert set(people.column("relation")[group > 0]) == {"family", "friends", "colleagues"}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_group_sets_off_together_and_takes_one_exit_even_from_either_side_of_the_divide(model):
    people = spots((29, 2), (31.5, 2), (10, 4), (48, 4), group=["a", "a", "b", "b"], depart_s=[0, 9, None, None])
    result = simulate(STREET, people, ENDS, model=model, population=Population(delay=Delay("uniform", 0, 60))).result
    assert result.outcomes().column("exit").tolist() == ["East", "East", "West", "West"]
    assert result.depart_s[0] == result.depart_s[1] == pytest.approx(9, abs=0.31)
    assert result.depart_s[2] == result.depart_s[3]


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_group_takes_one_way_round_a_block(model):
    scene = layer(box(0, 0, 60, 20).difference(box(20, 4, 40, 16)))
    run = simulate(scene, spots((10, 9.4), (10, 10.6), group=1), spots((59, 10), width=2), model=model)
    beside_block = (np.abs(run.tracks[:, 0] - 30) < 5).all(axis=1)
    assert np.ptp(run.tracks[beside_block, 1]) < 4


def test_an_assigned_exit_is_kept_past_a_nearer_one_and_may_be_out_of_reach():
    exits = layer(
        line((20, 0), (20, 6)), line((59, 0), (59, 6)), line((2, 10), (2, 12)), name=["near", "far", "island"]
    )
    result = simulate(
        layer(box(0, 0, 60, 6), box(0, 10, 9, 12)), spots((5, 1), (5, 3), (5, 5), exit=["FAR", None, "island"]), exits
    ).result
    assert result.outcomes().column("exit").tolist() == ["far", "near", "island"]
    assert result.status.tolist() == ["evacuated", "evacuated", "unreachable"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"exit": "North"}, r"Feature 1 .* has 'North' in field 'exit'. Enter one of these \(west, east\)"),
        ({"profile": "giant"}, "has 'giant' in field 'profile'"),
        ({"group": 1, "relation": "rivals"}, "has 'rivals' in field 'relation'"),
        ({"group": 1, "exit": ["West", "East"]}, "A group leaves together"),
    ],
)
def test_a_value_that_means_nothing_is_named(fields, message):
    with pytest.raises(InputError, match=message):
        simulate(STREET, spots((5, 1), (5, 3), **fields), ENDS)


def test_a_spread_is_never_ignored():
    with pytest.raises(InputError, match="no spread"):
        Delay("constant", 60, 30)
