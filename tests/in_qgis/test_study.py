"""The commands of docs/study.md, in the real program. Fewer and faster people keep it short."""

from tests.in_qgis.layers import rows
from tests.in_qgis.pages import Page
from tests.in_qgis.studies import run_study

SMALLER = {"COUNT=3000": "COUNT=80 SPEED_MEAN=2.2 SPEED_SD=0 TIME_LIMIT=150", "RUNS=5": "RUNS=2"}


def test_closing_the_main_street_lengthens_the_way_out(host, tmp_path):
    run_study("study", "heidelberg_oldtown.osm.pbf", SMALLER, host, tmp_path)

    as_it_is, closed = (tuple(map(float, row)) for row in rows(tmp_path / "comparison.csv", "runs", "evacuated"))
    assert as_it_is[0] == closed[0] == 2
    assert as_it_is[1] > closed[1] > 40
    assert all(Page(tmp_path / f"{name}.html").stands_alone for name in ("open", "closed", "comparison"))
    assert sum(people for (people,) in rows(tmp_path / "clearing.gpkg", "people")) == 80
