"""Where a run says that people were caught."""

import pytest
from shapely import box

from crowd_core.measures.caught import find_caught
from tests.scenes import layer, simulate
from tests.what_if_scenes import CORRIDOR, EAST, walker


def test_someone_who_waits_at_a_stop_is_caught_there():
    events = {
        "stops": layer(box(20, 0, 24, 3), name="pen", until_s=500),
        "hazard_areas": layer(box(0, 0, 40, 3), arrival_s=60),
    }
    caught = find_caught(simulate(CORRIDOR, walker(10, via="pen"), layer(EAST), events=events).result)
    assert (caught.t_s[0], caught.xy[0, 0] - caught.start_xy[0, 0]) == pytest.approx((60, 12), abs=2.5)
