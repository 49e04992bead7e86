"""Case 63: a door that is drawn twice is one door."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import LineString, Point, box

from crowd_core import Features, InputError, InputWarning, Walkable, place_exits
from crowd_core.feedback import SILENT, Feedback
from tests.scenes import layer, line, simulate, spots

HALL = Walkable(Features.of([box(0, 0, 20, 12)]))
DOOR = LineString([(20, 5), (20, 7)])


def placed(*shapes, zone=None, closed=(), feedback=SILENT, **fields):
    return place_exits(HALL, Features.of(shapes, **fields), zone, feedback, closed)


@pytest.mark.parametrize(
    ("twin", "width_m"),
    [
        (DOOR, 2),
        (DOOR.reverse(), 2),
        (LineString([(19.7, 5.05), (19.8, 7.05)]), 2),
        (LineString([(20, 5.5), (20, 6.5)]), 2),
        (LineString([(20, 6), (20, 8)]), 3),
        (LineString([(20, 4), (20, 8)]), 4),
        (Point(20, 6), 2),
    ],
)
def test_a_doorway_counts_once(twin, width_m):
    warnings = []
    stated_m = [None, 2 if twin.geom_type == "Point" else None]
    exits = placed(DOOR, twin, name=["Main", "Copy"], width=np.array(stated_m), feedback=Feedback(warn=warnings.append))
    assert (exits.names.tolist(), exits.width_m) == (["Main"], pytest.approx([width_m], abs=0.01))
    assert "'Copy' is now part of 'Main'" in warnings[0]


def test_a_shelter_drawn_three_times_keeps_its_capacity_and_its_ground():
    exits = placed(*[box(8, 4, 12, 8)] * 3, capacity=50)
    assert (exits.capacity.tolist(), exits.width_m.tolist(), shapely.area(exits.refuges).tolist()) == ([50], [4], [16])


def test_neighbours_and_doors_that_take_turns_stay_apart():
    assert len(placed(DOOR, LineString([(20, 7), (20, 9)])).names) == 2
    assert len(placed(LineString([(20, 0), (20, 2)]), LineString([(18, 0), (20, 0)])).names) == 2
    assert len(placed(DOOR, DOOR, open_s=[0, 60], close_s=[60, 120]).names) == 2
    both_sides = Walkable(Features.of([box(0, 0, 10, 4), box(10.05, 0, 20, 4)]))
    doors = Features.of([LineString([(x, 1), (x, 3)]) for x in (9.78, 10.27)])
    assert len(place_exits(both_sides, doors).names) == 2


def test_of_two_designs_for_a_door_the_one_that_is_not_closed_holds():
    exits = placed(DOOR, LineString([(20, 4), (20, 8)]), name=["old", "wide"], closed=["wide"])
    assert exits.width_m[exits.close_s > 0].tolist() == [2]


def test_twins_with_other_limits_are_refused():
    with pytest.raises(InputError, match="'Exit 1' and 'Exit 2' lie in one doorway"):
        placed(DOOR, DOOR, capacity=[50, 80])


@pytest.mark.parametrize("limits", [{}, {"max_flow": 1}])
def test_an_exit_drawn_on_the_edge_of_the_zone_is_that_way_out(limits):
    exits = placed(LineString([(10, 0), (10, 12)]), zone=Features.of([box(-5, -5, 10, 20)]), **limits)
    assert (exits.width_m, exits.max_flow_per_s.tolist()) == (
        pytest.approx([12], abs=0.05),
        [limits.get("max_flow", np.inf)],
    )


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 7), st.integers(1, 4)), min_size=1, max_size=4))
def test_doors_along_a_wall_are_together_as_wide_as_what_they_cover(spans):
    doors = [LineString([(20, start), (20, start + width)]) for start, width in spans]
    assert placed(*doors).width_m.sum() == pytest.approx(shapely.union_all(doors).length, abs=0.02)


def test_the_name_of_an_exit_that_became_part_of_another_still_leads_there():
    doors = layer(*(line((x, 0), (x, 3)) for x in (1, 19, 19.2)), name=["West", "East", "Old east"])
    with pytest.warns(InputWarning, match="now part of 'East'"):
        result = simulate(layer(box(0, 0, 20, 3)), spots((3, 1), exit="old east"), doors).result
    assert result.exits.names[result.exit[0]] == "East"
