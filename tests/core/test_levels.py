"""Bridges and tunnels cross streets without meeting them; their ramps do connect."""

import numpy as np
import pytest
from shapely import Point, box

from crowd_core import Features, Population
from tests.scenes import layer, line, scattered, simulate, spots, streets
from tests.validation.trial import MODELS

TAGS = [{"bridge": "yes"}, {"tunnel": "yes"}, {"layer": 2}]
EAST, NORTH = line((58, -3), (58, 3)), line((-3, 38), (3, 38))


def crossing(tags, half_span_m=10):
    ramps = [line((0, -40), (0, -half_span_m)), line((0, half_span_m), (0, 40))]
    fields = {key: [None, None, None, value] for key, value in tags.items()}
    return streets(line((-40, 0), (60, 0)), *ramps, line((0, -half_span_m), (0, half_span_m)), width=4, **fields)


@pytest.mark.parametrize("angle_deg", [0, 37])
@pytest.mark.parametrize("tags", TAGS)
def test_nobody_changes_way_and_the_streams_do_not_meet(tags, angle_deg):
    below, above = (
        scattered(box(-38, -2, -8, 2), 120, speed_mps=1.3),
        scattered(box(-2, -38, 2, -12), 120, speed_mps=1.3),
    )
    exits = layer(EAST, NORTH, name=["east", "north"])
    both = simulate(crossing(tags), Features.joined([below, above], "people"), exits, angle_deg=angle_deg)
    alone = simulate(crossing(tags), below, exits, angle_deg=angle_deg)

    assert both.result.outcomes().column("exit").tolist() == ["east"] * 120 + ["north"] * 120
    assert both.result.arrive_s[:120].mean() == pytest.approx(alone.result.arrive_s.mean(), rel=0.01)
    closest_m = min(np.nanmin(np.hypot(*(xy[:, :120, None] - xy[:, None, 120:]))) for xy in both.tracks[:150:5])
    assert closest_m < 0.15, "the streams should pass over each other"
    levels = np.concatenate([frame.level[(frame.person > 120) & (np.hypot(*frame.xy) < 5)] for frame in both.frames])
    assert len(levels)
    assert (levels != 0).all()


@pytest.mark.parametrize("tags", TAGS)
@pytest.mark.parametrize("half_span_m", [1.5, 2.5, 3.5, 10])
def test_a_crossed_street_has_no_way_up_or_down_and_stays_open(tags, half_span_m):
    scene, people = crossing(tags, half_span_m), spots((-20, 0), (0, -20))
    assert simulate(scene, people, layer(NORTH), angle_deg=20).result.status.tolist() == ["unreachable", "evacuated"]
    assert simulate(scene, people, layer(EAST), angle_deg=20).result.status.tolist() == ["evacuated", "unreachable"]


@pytest.mark.parametrize(
    "fields", [{"bridge": "yes", "layer": [1, 2]}, {"bridge": "yes"}, {"tunnel": "yes", "layer": -1}]
)
def test_two_bridges_or_tunnels_over_each_other_do_not_meet(fields):
    scene = streets(line((-20, 0), (20, 0)), line((0, -20), (0, 20)), width=4, **fields)
    run = simulate(scene, spots((-10, 0), (0, -10)), layer(Point(0, 18)))
    assert run.result.status.tolist() == ["unreachable", "evacuated"]


def test_a_node_in_the_middle_of_a_bridge_joins_it():
    scene = streets(line((-20, 0), (0, 0), (20, 0)), line((0, -20), (0, 0), (0, 20)), width=4, bridge=[None, "yes"])
    assert simulate(scene, scattered(box(-20, -2, -5, 2), 60), layer(Point(0, 18))).all_out


def test_a_bridge_drawn_a_little_short_of_its_ramp_joins_it():
    scene = streets(line((0, -20), (0, 0)), line((0, 0.2), (0, 40)), width=3, bridge=[None, "yes"])
    assert simulate(scene, spots((0, -10)), layer(NORTH)).all_out


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_crowd_that_surrounds_a_tunnel_mouth_does_not_shut_it(model):
    ways = [line((0, -30), (0, 0), (0, 30)), line((0, 0), (-30, 0))]
    scene = streets(*ways, width=[7, 1.8], tunnel=[None, "yes"])
    run = simulate(scene, scattered(box(-3.5, -20, 3.5, 20), 300), spots((-29, 0)), model=model, time_limit_s=220)
    assert run.all_out


def test_opposing_streams_get_past_each_other_on_a_landing():
    scene = streets(line((0, -40), (0, 0)), line((0, 0), (0, 40)), width=3, bridge=[None, "yes"])
    sides = [scattered(box(-1.5, y, 1.5, y + 20), 80, exit=name) for y, name in ((-23, "north"), (3, "south"))]
    exits = spots((0, -39), (0, 39), name=["south", "north"])
    assert simulate(scene, Features.joined(sides, "people"), exits, time_limit_s=200).all_out


def test_a_landing_is_no_bottleneck():
    def clearance_s(bridge):
        scene = streets(line((0, -40), (0, 0)), line((0, 0), (0, 40)), width=4, bridge=[None, bridge])
        return simulate(
            scene, scattered(box(-2, -40, 2, -5), 350), layer(NORTH), population=Population(speed_sd_mps=0)
        ).result.end_s

    assert clearance_s("yes") == pytest.approx(clearance_s(None), rel=0.05)
