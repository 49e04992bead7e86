"""MODEL=2 in the algorithms: the same outputs where they have a meaning, and no density anywhere."""

from pathlib import Path

import pytest
from qgis.core import QgsProcessingException

from tests.in_qgis.layers import Log, files_in, memory, opened, rows, run
from tests.in_qgis.pages import Page
from tests.in_qgis.test_answers import LAYERS, all_answers, funnel_inputs


@pytest.fixture(scope="module")
def log():
    return Log()


@pytest.fixture(scope="module")
def quick(tmp_path_factory, log):
    folder = tmp_path_factory.mktemp("quick")
    return run("runevacuation", log, **funnel_inputs(), MODEL=2, **all_answers(folder), **files_in(folder, "OUTPUT"))


def test_it_gives_the_outputs_of_the_crowd(quick, tmp_path):
    crowd = run("runevacuation", **funnel_inputs(), **all_answers(tmp_path))
    assert (quick["EVACUATED"], quick["UNREACHABLE"]) == (80, 1)
    for name in ("T50", "T90", "T_DESIGN", "LONGEST_WAIT", "LARGEST_QUEUE"):
        assert quick[name] == pytest.approx(crowd[name], rel=0.2)
    for name in LAYERS:
        assert opened(quick[name]).fields().names() == opened(crowd[name]).fields().names()
        assert len(opened(quick[name])) == len(opened(crowd[name]))
    people, delay_s = zip(*(rows(found["STREETS"], "people", "delay_s")[0] for found in (quick, crowd)))
    assert people == (80, 80)
    assert delay_s[0] == pytest.approx(delay_s[1], rel=0.3)


def test_it_says_that_it_has_no_density(quick, log):
    assert [quick[name] for name in ("PEAK_DENSITY", "AREA_ABOVE_4", "TIME_ABOVE_5")] == [None] * 3
    assert not (Path(quick["REPORT"]).parent / "density.tif").exists()
    assert any("computes no density" in warning for warning in log.warnings)
    assert set(rows(quick["STREETS"], "peak_density") + rows(quick["BOTTLENECKS"], "peak_density")) == {(None,)}
    page = Page(quick["REPORT"])
    assert page.stands_alone
    assert "cannot say whether there is a risk of a crush" in page.text
    assert "persons/m²" not in page.text.partition("Density limit")[0]


def test_its_frames_give_flows_but_no_densities(quick):
    door = memory("LineString", "LINESTRING(11 4, 11 6)")
    assert rows(run("measurecrowd", INPUT=quick["OUTPUT"], LINES=door, OUTPUT="memory:")["OUTPUT"], "people") == [(80,)]
    with pytest.raises(QgsProcessingException, match="flow model"):
        run("measurecrowd", INPUT=quick["OUTPUT"], AREAS=funnel_inputs()["SCENE"], OUTPUT="memory:")


def test_a_table_of_scenarios_can_name_it(tmp_path):
    (table := tmp_path / "cases.csv").write_text("scenario,model\ncrowd,\nquick,Flow\n")
    outputs = {**files_in(tmp_path, "OUTPUT"), "REPORT": str(tmp_path / "report.html")}
    found = run("comparescenarios", **funnel_inputs(), SCENARIOS=str(table), RUNS=2, **outputs)
    (crowd_s, density), (quick_s, no_density) = rows(found["OUTPUT"], "t90", "density")
    assert quick_s == pytest.approx(crowd_s, rel=0.2)
    assert density > 2
    assert no_density is None
    assert ["quick", "not computed"] in [row[:2] for row in Page(found["REPORT"]).rows]
