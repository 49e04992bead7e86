"""The statistics of a comparison, on runs whose figures are given."""

import numpy as np
import pytest

from crowd_core.scenarios.comparison import MEASURES, compare, comparison_table
from crowd_core.scenarios.scenario import Place, Scenario, Trial
from tests.scenes import layer

T_975_OF_2 = 4.3027  # Student's t with two degrees of freedom


def runs(last_s, left=(0, 0, 0)):
    usual = {**dict.fromkeys(MEASURES, 0.0), "people": 100}
    return [
        Trial(seed, "broken")
        if time_s is None
        else Trial(
            seed, "", {**usual, "evacuated": 100 - n, "left": n, "last": time_s, "t100": np.nan if n else time_s}
        )
        for seed, (time_s, n) in enumerate(zip(last_s, left))
    ]


def second_row(first, second):
    table = comparison_table(compare([Scenario(name, Place(layer()), 100) for name in "ab"], [first, second]))
    return {key: values[1] for key, values in table.fields.items()}


def test_the_interval_is_students_and_the_change_is_paired():
    row = second_row(runs([100, 200, 300]), runs([109, 210, 311]))
    margin = T_975_OF_2 * 101 / np.sqrt(3)
    assert (row["t100"], row["t100_high"], row["t100_worst"]) == pytest.approx((210, 210 + margin, 311), abs=0.02)
    assert (row["t100_change"], row["t100_noise"]) == pytest.approx((10, T_975_OF_2 / np.sqrt(3)), abs=0.01)
    assert (row["verdict"], row["within_noise"]) == ("The last is out 10 s later.", False)


def test_a_change_inside_its_interval_is_noise():
    row = second_row(runs([100, 100, 100]), runs([105, 110, 115]))  # 10 ± 12.4
    assert (row["verdict"], row["within_noise"]) == ("The difference is within the noise.", True)


def test_a_verdict_of_noise_says_how_large_the_noise_is():
    first, second = runs([100] * 3), runs([100] * 3)
    for trial, t90_s in zip(second, (5, 10, 15)):
        trial.measures["t90"] = t90_s
    assert second_row(first, second)["verdict"].endswith("noise, which is ± 13 s on the time until 90% are out.")


def test_more_who_miss_the_target_are_a_difference():
    second = runs([100] * 3)
    for trial in second:
        trial.measures["late"] = 6
    assert second_row(runs([100] * 3), second)["verdict"] == "6 more not out by the target."


def test_the_caught_and_a_long_wait_are_differences_with_their_intervals():
    first, second = runs([100] * 3, left=[9, 9, 9]), runs([100] * 3, left=[9, 9, 9])
    for trial, caught in zip(second, (4, 5, 6)):
        trial.measures.update(caught=caught, wait=120)
    row = second_row(first, second)
    assert row["verdict"] == "5 more caught by the hazard; the longest wait is 2 min 0 s against 0 s."
    assert (row["caught"], row["caught_high"]) == pytest.approx((5, 5 + T_975_OF_2 / np.sqrt(3)), abs=0.01)


def test_a_wait_that_was_only_moved_into_a_pen_is_told_of():
    first, second = runs([100] * 3), runs([100] * 3)
    for at_once, in_phases in zip(first, second):
        at_once.measures["wait"], in_phases.measures["stay"] = 300, 90
    assert second_row(first, second)["verdict"].endswith("against 5 min 0 s, besides up to 1 min 30 s at a stop.")


def test_leaving_people_behind_never_looks_fast():
    row = second_row(runs([100, 100, 100]), runs([50, 51, 52], left=[5, 5, 6]))
    assert row["verdict"] == "5.3 more left behind."
    assert np.isnan(second_row(runs([100] * 3), runs([50] * 3, left=[0, 0, 1]))["t100"])


def test_people_left_behind_in_one_run_only_are_still_told_of():
    row = second_row(runs([100, 100, 100]), runs([100, 100, 100], left=[0, 0, 30]))
    assert row["verdict"].endswith("In one run 30 more were left behind.")


def test_one_run_gives_no_verdict_and_a_failed_one_is_not_counted():
    row = second_row(runs([100, 100, 100]), runs([None, 500, None]))
    assert (row["runs"], row["failed"], row["t100"], row["within_noise"]) == (1, 2, 500, None)
    assert row["verdict"].startswith("Too few runs")
    assert row["verdict"].endswith("2 of 3 runs failed, and are not counted.")
