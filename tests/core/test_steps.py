"""Steps slow people, up more than down; and stairs join the floors of a hand-drawn plan."""

import numpy as np
import pytest
from shapely import box

from crowd_core import Features, Feedback, InputError, Walkable, clearance_at_design_flow
from tests.scenes import layer, line, scattered, simulate, spots, streets

FLAT_S, UP_S, DOWN_S = 1, 1 / 0.5, 1 / 0.7  # for each metre, at 1 m/s


def walk_s(scene, start, end, angle_deg=0, start_level=None, end_level=None):
    person, gate = (
        spots(start, speed_mps=1, level=start_level),
        layer(box(*np.add(end, -0.3), *np.add(end, 0.3)), level=end_level),
    )
    run = simulate(scene, person, gate, angle_deg=angle_deg)
    assert run.all_out
    return run.result.end_s


@pytest.mark.parametrize(
    ("fields", "there_s", "back_s"),
    [
        ({"incline": [None, "up", None]}, UP_S, DOWN_S),
        ({"incline": [None, "-30%", None]}, DOWN_S, UP_S),
        ({"layer": [0, 0, -1]}, DOWN_S, UP_S),
        ({}, UP_S, UP_S),
    ],
)
def test_mapped_steps_that_turn_back_on_themselves(fields, there_s, back_s):
    ways = [line((-10, 0), (0, 0)), line((0, 0), (20, 0), (20, 6), (0, 6)), line((0, 6), (-10, 6))]
    flat = streets(*ways, highway="footway", width=1.5, **fields)
    steps = streets(*ways, highway=["footway", "steps", "footway"], width=1.5, **fields)
    for start, end, per_m_s in (((-9, 0), (-9, 6), there_s), ((-9, 6), (-9, 0), back_s)):
        assert walk_s(steps, start, end) - walk_s(flat, start, end) == pytest.approx(44 * (per_m_s - FLAT_S), rel=0.08)


def test_steps_do_not_slow_the_street_that_they_start_from():
    ways = [line((-20, 0), (0, 0), (20, 0)), line((0, 0), (0, 9))]
    scene = streets(*ways, highway=["residential", "steps"], width=[4, 6])
    assert walk_s(scene, (-15, 1), (15, 1)) == pytest.approx(30, abs=0.5)


def floors(count, floor, flights, **fields):
    level, joins = [*range(count), *range(len(flights))], [None] * count + list(range(1, len(flights) + 1))
    fields = {key: [None] * count + values for key, values in fields.items()}
    return layer(
        *[floor] * count,
        *flights,
        level=level,
        joins_level=joins,
        kind=[None] * count + ["Stairs"] * len(flights),
        **fields,
    )


@pytest.mark.parametrize(
    "floor", [box(0, 0, 30, 10), box(0, 0, 30, 10) - box(10, 4, 20, 6)], ids=["whole", "stairwell"]
)
def test_nobody_steps_onto_a_flight_from_its_side(floor):
    """From beside its top to beside its foot is twice along the floor and once down the flight."""
    scene = floors(2, floor, [box(10, 4, 20, 6)], up_deg=[90])
    assert walk_s(scene, (21, 5), (9, 5), start_level=1, end_level=0) == pytest.approx(2 + 10 * DOWN_S, abs=1.5)
    assert walk_s(scene, (21, 5), (22, 5), start_level=0, end_level=1) == pytest.approx(14 + 10 * UP_S, abs=2)


def test_flights_over_each_other_are_each_walked():
    scene, warnings = floors(4, box(0, 0, 30, 10), [box(10, 4, 20, 6)] * 3), []
    assert walk_s(scene, (21, 5), (9, 5), start_level=3, end_level=0) > 3 * 8 * DOWN_S
    Walkable(scene, Feedback(warn=warnings.append))
    assert "Staircase 5 of layer 'input' does not show which end is its top" in warnings[0]
    with pytest.raises(InputError, match=r"Staircase 5 .* ends on top of staircase 4"):
        Walkable(floors(3, box(0, 0, 30, 10), [box(10, 4, 20, 6)] * 2, up_deg=[90, 90]))


@pytest.mark.parametrize("angle_deg", [0, 143])
@pytest.mark.parametrize(
    "fields",
    [
        {"z_m": [7, None, 3]},
        {"level": [1, 0, 0], "joins_level": [None, 1, None]},
        {"level": [0, 0, -1], "joins_level": [None, -1, None]},
    ],
)
def test_the_top_of_drawn_steps_follows_from_their_neighbours(fields, angle_deg):
    scene = layer(box(-5, 0, 0, 12), box(0, 0, 10, 12), box(10, 0, 15, 12), kind=[None, "steps", None], **fields)
    assert walk_s(scene, (-3, 6), (13, 6), angle_deg) == pytest.approx(6 + 10 * DOWN_S, abs=0.8)
    assert walk_s(scene, (13, 6), (-3, 6), angle_deg) == pytest.approx(6 + 10 * UP_S, abs=0.8)


def test_a_stair_drawn_as_a_line_leads_to_the_floor_that_it_names():
    from_line = streets(line((0, 1), (10, 1)), kind="steps", width=2, joins_level=1)
    scene = Features.joined([from_line, layer(box(-5, 0, 0.2, 2), box(9.5, 0, 15, 2), level=[0, 1])], "plan")
    assert walk_s(scene, (-3, 1), (13, 1)) == pytest.approx(6 + 9.5 * UP_S, abs=1.2)


def test_the_design_flow_is_lower_on_steps():
    def design_s(kind):
        scene = layer(box(-20, -10, 0, 10), box(0, -1, 3, 1), box(3, -5, 9, 5), kind=[None, kind, None])
        run = simulate(scene, scattered(box(-20, -10, 0, 10), 600), layer(line((8, -5), (8, 5))), time_limit_s=0.1)
        return clearance_at_design_flow(run.result).time_s

    assert design_s("steps") / design_s(None) == pytest.approx(1.3 / 1.01, rel=0.03)


def test_people_rise_with_a_bridge_and_come_down_again():
    ways = [line((-20, 0), (0, 0)), line((0, 0), (40, 0)), line((40, 0), (60, 0))]
    run = simulate(streets(*ways, width=3, bridge=[None, "yes", None]), spots((-10, 0)), spots((55, 0)))
    z_m = np.concatenate([frame.z_m for frame in run.frames])
    assert (z_m[0], z_m.max(), z_m[-1]) == (0, 4, 0)
    assert np.abs(np.diff(z_m)).max() < 0.81
