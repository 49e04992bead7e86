"""'Plan an evacuation' in QGIS: its layers replay it, and its report gives the orders."""

import pytest
from qgis.core import QgsProcessingException

from tests.in_qgis.layers import corridor, files_in, memory, opened, rows, run, saved
from tests.in_qgis.pages import MARKUP, Page
from tests.in_qgis.test_qgis_process import numbers

LAYERS = ("OUTPUT", "USED_STOPS", "USED_EXITS", "CHOSEN", "SECTORS", "ROUTES", "CUT")
# A square, a slit to the yard, and a wide way round.
GROUND = (
    "POLYGON((0 0, 14 0, 14 2, 20 2, 20 0, 26 0, 26 24, 8 24, 8 12, 0 12, 0 0), (14 2.8, 14 20, 20 20, 20 2.8, 14 2.8))"
)


def replayed(found):
    return {"PEOPLE": found["OUTPUT"], "STOPS": found["USED_STOPS"], "EXITS": found["USED_EXITS"]}


def test_the_real_program_plans_and_a_run_of_its_layers_gives_the_same_time(host, tmp_path):
    given = {
        "SCENE": memory("Polygon", GROUND),
        "EXITS": memory("Point", "POINT(23 0.1)", name="gates", width=[4.0]),
        "PEOPLE": memory("Point", "POINT(6 6)", count=[100]),
    }
    given = {name: saved(layer, tmp_path / f"given_{name}.gpkg") for name, layer in given.items()}
    files, report = files_in(tmp_path, *LAYERS), tmp_path / "plan.html"
    found = numbers(host.process("crowd:planevacuation", **given, DETOUR_SHARE=0, **files, REPORT=report))
    assert found["T90_BOUND"] < found["T90"] < 0.8 * found["T90_BEFORE"]
    again = numbers(host.process("crowd:runevacuation", SCENE=given["SCENE"], **replayed(files), DETOUR_SHARE=0))
    assert again["T90"] == found["T90"]

    page, sectors = Page(report), rows(files["SECTORS"], "sector", "people", "orders")
    assert len(sectors) == len(rows(files["ROUTES"])) == 2
    assert sum(people for _, people, _ in sectors) == len(rows(files["OUTPUT"])) == 100
    assert all(orders in page.text for _, _, orders in sectors)
    (sign, *_), led = rows(files["USED_STOPS"], "name")[0], dict(rows(files["SECTORS"], "sector", "via"))
    assert page.row(sign)[-1] == ", ".join(sector for sector, via in led.items() if via and sign in via)
    assert len(opened(files["SECTORS"]).renderer().rootRule().children()) == 2


def test_a_shelter_is_built_and_a_zone_a_hazard_and_the_users_stops_replay_too(tmp_path):
    given = {
        "SCENE": memory("Polygon", "POLYGON((0 0, 300 0, 300 6, 0 6, 0 0))"),
        "ZONE": memory("Polygon", "POLYGON((-5 -5, 200 -5, 200 10, -5 10, -5 -5))"),
        "HAZARD_AREAS": memory("Polygon", "POLYGON((0 0, 190 0, 190 6, 0 6, 0 0))", arrival_s=[70.0]),
        "MODEL": 2,
    }
    own = {
        "PEOPLE": memory(
            "Point", "POINT(20 3)", "POINT(170 3)", "POINT(250 3)", count=[30, 5, 3], via=["", "Desk", ""]
        ),
        "STOPS": memory("Point", "POINT(180 3)", Name=["Desk"], wait_s=[1.0]),
    }
    shelters = ("POLYGON((40 0, 46 0, 46 2, 40 2, 40 0))", "POLYGON((140 0, 146 0, 146 2, 140 2, 140 0))")
    candidates = memory("Polygon", *shelters, Name=[MARKUP, "Far"], capacity=[40, 40])
    files, report = files_in(tmp_path, *LAYERS), tmp_path / "plan.html"
    found = run("planevacuation", **given, **own, CANDIDATES=candidates, BUILD=1, **files, REPORT=str(report))
    assert (found["CAUGHT_BEFORE"], found["CAUGHT"]) == (30, 0)
    assert rows(found["CHOSEN"], "name", "people") == [(MARKUP, 30)]
    assert Page(report).stands_alone
    assert Page(report).row(MARKUP) == [MARKUP, "40", "30"]
    again = run("runevacuation", **given, **replayed(found))
    assert (again["T90"], again["CAUGHT"]) == (found["T90"], 0)


def test_with_no_gain_the_layers_replay_the_crowd_as_it_was(tmp_path):
    given, report = {**corridor(), "DELAY_PRESET": 6}, tmp_path / "plan.html"
    found = run("planevacuation", **given, COUNT=12, **files_in(tmp_path, *LAYERS), REPORT=str(report))
    assert "No change is proposed." in Page(report).text
    assert rows(found["SECTORS"]) == rows(found["CHOSEN"]) == []
    as_it_was = run("runevacuation", **given, COUNT=12)["T90"]
    assert found["T90"] == found["T90_BEFORE"] == as_it_was == run("runevacuation", **given | replayed(found))["T90"]


def test_a_number_to_build_needs_candidates(tmp_path):
    with pytest.raises(QgsProcessingException, match="There is nothing to build"):
        run("planevacuation", **corridor(), COUNT=5, BUILD=2, **files_in(tmp_path, *LAYERS))
    assert not list(tmp_path.iterdir())


def test_a_small_square_that_is_split_is_shown_close_up_without_the_far_exits(tmp_path):
    given = {
        "SCENE": memory("Polygon", "POLYGON((0 0, 400 0, 400 12, 0 12, 0 0))"),
        "EXITS": memory("Point", "POINT(10 6)", "POINT(399 6)", Name=["Near", "Far"], max_flow=[0.3, 0.3]),
        "PEOPLE": memory("Point", "POINT(190 6)", count=[150]),
    }
    run("planevacuation", **given, MODEL=2, DETOUR_SHARE=0, REPORT=str(report := tmp_path / "plan.html"))
    assert "Sectors A and B, close up." in Page(report).text
    assert report.read_text().count(">Far</text>") == 1
