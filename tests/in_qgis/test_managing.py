"""Stops, gates, one-way streets and trains, in a corridor of 40 by 3 m whose people walk at 2 m/s."""

import numpy as np
import pytest
from qgis.core import QgsMapRendererSequentialJob, QgsMapSettings, QgsProcessingException
from qgis.PyQt.QtCore import QSize
from shapely import box

from tests.in_qgis.layers import Log, corridor, files_in, memory, opened, rows, run, saved
from tests.in_qgis.pages import MARKUP, Page

BRISK = {"SPEED_MEAN": 2, "SPEED_SD": 0}
BOTH_ENDS = ("LINESTRING(1 0, 1 3)", "LINESTRING(39 0, 39 3)")
USED = ("USED_STOPS", "USED_GATES", "USED_ONE_WAYS", "USED_EXITS")


def crowd(count=20, **fields):
    return {**corridor(), **BRISK, "PEOPLE": memory("Point", "POINT(5 1.5)", name="crowd", count=[count], **fields)}


def managed():
    """A pen lets 20 out at 10 s, and a gate passes one a second. Trains take 12 at 50 s and 8 at 100 s."""
    return {
        **crowd(via=["pen"]),
        "STOPS": memory("Polygon", box(0, 0, 10, 3).wkt, Name=["Pen"], until_s=[10]),
        "GATES": memory("LineString", "LINESTRING(20 0, 20 3)", Name=[MARKUP], flow_per_min=[60]),
        "ONE_WAYS": memory("LineString", "LINESTRING(22 1.5, 30 1.5)", name="lanes"),
        "EXITS": memory("LineString", BOTH_ENDS[1], Name=["Tram"], batch=[12], every_s=[50]),
    }


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("managed")
    return run("runevacuation", **managed(), **files_in(folder, *USED), REPORT=str(folder / "report.html"))


def test_each_stop_gate_and_train_tells_whom_it_served_and_how_long_they_waited(found):
    assert found["T100"] == pytest.approx(102, abs=2)
    assert rows(found["USED_STOPS"], "name", "people", "most_in", "wait_max_s") == [("Pen", 20, 20, 0)]
    ((people, queue, longest_s),) = rows(found["USED_GATES"], "people", "queue", "wait_max_s")
    assert (people, queue, longest_s) == pytest.approx((20, 15, 16), abs=3)
    ((people, queue, longest_s),) = rows(found["USED_EXITS"], "people", "queue", "wait_max_s")
    assert (people, queue) == (20, 20)
    assert 100 - 47 <= longest_s <= 102 - 22  # from the last to come, and from the first


def test_the_report_has_a_row_for_each_and_keeps_names_as_text(found):
    page = Page(found["REPORT"])
    assert page.stands_alone
    assert page.row("Pen")[1:3] == ["holds until 10 s", "20"]
    assert page.row(MARKUP)[1:3] == ["60 a minute", "20"]
    assert page.row("Tram")[1:4] == ["takes 12, every 50 s", "20", "20"]
    assert page.row("Feature 1 of layer 'lanes'")[1] == "always"
    assert all(words in page.text for words in ("People in the queue", "ONE_WAYS=", "GATES=", "STOPS="))


def test_the_outputs_serve_as_inputs_and_give_the_same_run(found):
    inputs = {name.removeprefix("USED_"): found[name] for name in USED}
    again = run("runevacuation", log := Log(), **{**managed(), **inputs})
    assert (again["T50"], again["T100"]) == (found["T50"], found["T100"])
    assert not log.warnings
    assert not [note for note in log.notes if "not read" in note]


@pytest.mark.parametrize("ending", ["gpkg", "geojson"])
def test_stops_of_mixed_shapes_in_a_table_are_written_and_read_again(tmp_path, ending):
    (tmp_path / "stops.csv").write_text(
        "Name;Wait (min);WKT\nDesk;0,5;POINT(500010 5400001)\n"
        "Pen;1;POLYGON((500020 5400000, 500030 5400000, 500030 5400003, 500020 5400003, 500020 5400000))\n"
    )
    given = crowd(1, via=["desk > pen"])
    first = run("runevacuation", **given, STOPS=str(tmp_path / "stops.csv"), USED_STOPS=str(tmp_path / f"a.{ending}"))
    assert first["T100"] == pytest.approx(17 + 90, abs=3)
    assert run("runevacuation", **given, STOPS=first["USED_STOPS"])["T100"] == pytest.approx(first["T100"], abs=0.5)


def test_a_run_with_none_of_them_writes_empty_layers_that_change_nothing(tmp_path):
    first = run("runevacuation", **crowd(2), **files_in(tmp_path, *USED), REPORT=str(tmp_path / "report.html"))
    assert "is managed" not in Page(first["REPORT"]).text
    inputs = {name.removeprefix("USED_"): first[name] for name in USED}
    assert run("runevacuation", **{**crowd(2), **inputs})["T100"] == first["T100"]


def test_shares_in_per_cent_bind_and_are_kept_but_the_share_who_came_binds_only_if_edited(tmp_path):
    def taken(exits, name):
        used = run("runevacuation", **{**crowd(10), "EXITS": exits}, USED_EXITS=str(tmp_path / f"{name}.gpkg"))
        return [people for (people,) in rows(used["USED_EXITS"], "people")]

    def as_a_run_wrote(*share):
        return memory("LineString", *BOTH_ENDS, people=[1, 2], peak_flow=[0.1, 0.2], share=share)

    assert taken(memory("LineString", *BOTH_ENDS, Share=[30, 70]), "shared") == [3, 7]
    assert taken(str(tmp_path / "shared.gpkg"), "again") == [3, 7]
    assert taken(as_a_run_wrote(0.3333, 0.6667), "measured") == [10, 0]
    assert taken(as_a_run_wrote(0.5, 0.5), "edited") == [5, 5]


def test_a_one_way_is_drawn_with_arrows_that_point_its_way(found):
    settings, layer = QgsMapSettings(), opened(found["USED_ONE_WAYS"])
    settings.setLayers([layer])
    settings.setExtent(layer.extent().buffered(10))
    settings.setOutputSize(QSize(100, 100))
    (job := QgsMapRendererSequentialJob(settings)).start()
    job.waitForFinished()
    image = job.renderedImage()
    thickness = np.array([sum(image.pixelColor(x, y).lightness() < 200 for y in range(100)) for x in range(100)])
    widest, inked = thickness.argmax(), np.flatnonzero(thickness)
    assert thickness[widest] > 3 * thickness[inked[2]]
    assert thickness[widest - 2] < thickness[widest + 2]  # the head narrows eastwards
    assert widest > inked.mean()


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (lambda: crowd(via=["Pen > Bar"]), "layer 'crowd' has the stop 'Bar' in field 'via'.* the stops are 'Pen'"),
        (
            lambda: {"EXITS": memory("LineString", *BOTH_ENDS, name="doors", share=[60, 60])},
            "shares of the exits in layer 'doors' add up to 1.2.* Make 'share' add up to 1",
        ),
        (
            lambda: {"ONE_WAYS": memory("LineString", "LINESTRING(30 1.5, 22 1.5)", name="lanes")},
            "One-way 1 of layer 'lanes' shuts people in.* Turn it round",
        ),
    ],
    ids=["stop", "shares", "one-way"],
)
def test_a_plan_that_cannot_work_is_refused_with_its_cause(inputs, message, tmp_path):
    with pytest.raises(QgsProcessingException, match=message):
        run("runevacuation", **{**managed(), **inputs()}, **files_in(tmp_path, *USED))
    assert not list(tmp_path.iterdir())


def test_scenarios_pick_and_swap_stops_gates_and_one_ways(tmp_path):
    saved(memory("LineString", "LINESTRING(6 0, 6 3)", open_s=[20]), tmp_path / "late.gpkg")
    (table := tmp_path / "plans.csv").write_text(
        "scenario,stops,gates,one-ways\nfree,short,,\nheld,long,,\ngated,short,late.gpkg,\nround,short,,all\n"
    )
    given = {
        **corridor(),
        **BRISK,
        "EXITS": memory("LineString", *BOTH_ENDS),
        "PEOPLE": memory("Point", "POINT(11 1.5)", via=["pen"]),
        "STOPS": memory(
            "Polygon", *[box(10, 0, 12, 3).wkt] * 2, Name=["pen"] * 2, layout=["short", "long"], wait_s=[1, 30]
        ),
        "ONE_WAYS": memory("LineString", "LINESTRING(2 1.5, 8 1.5)"),
    }
    table = run("comparescenarios", **given, SCENARIOS=str(table), RUNS=1, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
    assert rows(table, "stay") == [(1,), (30,), (1,), (1,)]
    assert dict(rows(table, "scenario", "t100")) == pytest.approx(
        {"free": 6, "held": 35, "gated": 15, "round": 15}, abs=1.5
    )
