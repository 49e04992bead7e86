"""The commands of docs/senate_square.md, in the real program. Fewer and faster people, and less time, keep it short."""

import pytest

from tests.in_qgis.layers import rows
from tests.in_qgis.pages import Page
from tests.in_qgis.studies import run_study

BRISK = "SPEED_MEAN=5 SPEED_SD=0"
SMALLER = {
    ",3000,": ",20,",
    "Middle,6,": "Middle,0.5,",
    "East,12,": "East,1,",
    "30%,450,3": "30%,12,1",
    "EXITS=stations.csv": f"EXITS=stations.csv {BRISK}",
    "DURATION=20": "DURATION=0.2 FPS=10 WIDTH=320 HEIGHT=180",
    "RUNS=5": "RUNS=1",
}


def test_phases_hold_the_pens_and_the_last_leave_later(host, tmp_path):
    run_study("senate square", "helsinki_centre.osm.pbf", SMALLER, host, tmp_path)

    stays = rows(tmp_path / "used_stops.gpkg", "name", "people", "stay_max_s")
    assert stays == [("West", 20, 0), ("Middle", 20, 30), ("East", 20, 60)]
    assert rows(tmp_path / "used_exits.gpkg", "name", "people")[0] == ("Metro", 18)
    at_once, phases = (tuple(map(float, row)) for row in rows(tmp_path / "comparison.csv", "evacuated", "t100"))
    assert at_once[0] == phases[0] == 60
    assert phases[1] - at_once[1] == pytest.approx(60, abs=8)
    assert Page(tmp_path / "at_once.html").row("Metro")[1:3] == ["takes 12, every 1 min 0 s", "18"]
    assert (tmp_path / "phases.mp4").stat().st_size > 1_000
