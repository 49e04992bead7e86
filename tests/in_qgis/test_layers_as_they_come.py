"""Cases 17 to 23: geometry flavours, units, project settings, tables of points, and time zones."""

import time

import numpy as np
import pytest
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsPointXY,
    QgsProcessingException,
    QgsProject,
    QgsTemporalNavigationObject,
)

from tests.in_qgis.layers import CRS, Log, corridor, memory, opened, reprojected, rows, run, shown_features

TEMPORARY = "TEMPORARY_OUTPUT"


def town_times_s(crs_of, own_crs, origin):
    """A street that narrows, with a stall in it: the half time of three seeds."""
    drawn = {"crs": own_crs, "origin": origin}
    layers = [
        memory("LineString", "LINESTRING(0 0, 30 0)", "LINESTRING(30 0, 60 10)", width=[6.0, 2.0], **drawn),
        memory("LineString", "LINESTRING(20 -4, 20 0)", **drawn),
        memory("Point", "POINT(57 9)", **drawn),
        memory("Polygon", "POLYGON((0 -5, 18 -5, 18 5, 0 5, 0 -5))", density=[1.0], **drawn),
    ]
    lines, stall, gate, crowd = map(reprojected, layers, crs_of)
    roads = run("reconstructroads", INPUT=lines, OUTPUT=TEMPORARY)["OUTPUT"]
    scene = run("buildscene", ROADS=roads, OBSTACLES=[stall], OUTPUT=TEMPORARY)["OUTPUT"]
    people = (
        run("placepeople", SCENE=scene, SOURCES=crowd, SEED=seed, OUTPUT=TEMPORARY)["OUTPUT"] for seed in (1, 2, 3)
    )
    return [
        run("runevacuation", SCENE=scene, EXITS=gate, PEOPLE=some, SEED=seed)["T50"] for seed, some in enumerate(people)
    ]


@pytest.mark.parametrize(
    ("own_crs", "origin", "others"),
    [
        (CRS, (500_000, 6_650_000), [["EPSG:3857"] * 4, ["EPSG:4326", "EPSG:3857", "EPSG:3035", "EPSG:4326"]]),
        ("EPSG:32618", (585_000, 4_510_000), [["EPSG:2263"] * 4]),
    ],
    ids=["60 degrees north", "US feet"],
)
def test_the_same_town_in_other_units_takes_the_same_time(own_crs, origin, others):
    plain_s = town_times_s([own_crs] * 4, own_crs, origin)
    for crs_of in others:
        assert min(plain_s) - 0.5 <= sum(town_times_s(crs_of, own_crs, origin)) / 3 <= max(plain_s) + 0.5


def test_the_project_s_crs_and_ellipsoid_change_nothing():
    def arrivals():
        return rows(run("runevacuation", **corridor(), COUNT=20, OUTCOMES=TEMPORARY)["OUTCOMES"], "arrive_s")

    plain = arrivals()
    QgsProject.instance().setCrs(QgsCoordinateReferenceSystem("EPSG:2263"))
    QgsProject.instance().setEllipsoid("EPSG:7008")
    assert arrivals() == plain


def test_lines_with_no_length_or_no_geometry_are_counted_and_a_filter_is_honoured():
    lines = memory(
        "LineString", "LINESTRING(0 0, 9 0)", "LINESTRING(1 1, 1 1)", "", "LINESTRING(0 9, 9 9)", open=[1, 1, 1, 0]
    )
    lines.setSubsetString("open = 1")
    log = Log()
    assert run("reconstructroads", log, INPUT=lines, OUTPUT=TEMPORARY)["OUTPUT"].featureCount() == 1
    assert "Left out 2" in log.warnings[0]


def lon_lat(x_m, y_m):
    systems = map(QgsCoordinateReferenceSystem, (CRS, "EPSG:4326"))
    place = QgsCoordinateTransform(*systems, QgsProject.instance()).transform(
        QgsPointXY(500_000 + x_m, 5_400_000 + y_m)
    )
    return f"{place.x():.8f}", f"{place.y():.8f}"


@pytest.mark.parametrize(
    "text",
    [
        "name,x,y,speed_mps\nAl,500001,5400001,0.5\n",
        "Name;X;Y;Speed MPS\r\n\r\nAl;500001,000;5400001,000;0,5\r\n;;;\r\n",
        "\ufeffStaff list;;;\n;;;\nname;Easting;Northing;speed_mps\nAl;500001;5400001;0,5\n",
        "name\tLatitude\tLongitude\tspeed_mps\nAl\t{1}\t{0}\t0.5\n",
        "name,x,y,speed_mps\nAl,{0},{1},0.5\n",
    ],
)
def test_people_and_exits_from_a_csv_file(tmp_path, text):
    (tmp_path / "people.csv").write_text(text.format(*lon_lat(1, 1)), encoding="utf-8")
    (tmp_path / "exits.csv").write_text("lon,lat,name\n{},{},Gate\n".format(*lon_lat(39, 1)))
    tables = {"PEOPLE": str(tmp_path / "people.csv"), "EXITS": str(tmp_path / "exits.csv")}
    found = run("runevacuation", SCENE=corridor()["SCENE"], **tables, OUTCOMES=TEMPORARY)
    assert rows(found["OUTCOMES"], "name", "exit", "arrive_s") == [("Al", "Gate", pytest.approx(76, abs=0.5))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,place\nAl,hall\n", "no columns 'lon' and 'lat', or 'x' and 'y'"),
        ("name,x,y\nAl,500001,\n", "Row 1 of layer 'people' lacks its 'x' or 'y'"),
        ("name,x,y\nAl,east,5400001\n", "has 'east' in field 'x'"),
        ("name,x,y\nAl,500001,5400001\nTotal,500001,5400001\n", "Row 2 of layer 'people' looks like a total"),
        ("name,lon,lat\nAl,500001,5400001\n", "do not fit its CRS"),
    ],
)
def test_a_csv_file_with_no_clear_places_is_refused(tmp_path, text, message):
    (tmp_path / "people.csv").write_text(text)
    with pytest.raises(QgsProcessingException, match=message):
        run("runevacuation", **corridor(), PEOPLE=str(tmp_path / "people.csv"))


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "Atlantic/Azores", "Pacific/Chatham"])
def test_each_frame_of_a_saved_run_shows_each_person_where_they_were(tmp_path, monkeypatch, zone):
    """A run starts at midnight UTC on 1 January, when no zone changes its clocks. Chatham is on summer time."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        people = memory("Point", "POINT(1 0.7)", "POINT(1 2.3)", speed_mps=[1.0, 2.0])
        path = run(
            "runevacuation", **corridor(), PEOPLE=people, FRAME_INTERVAL=0.25, OUTPUT=str(tmp_path / "a b.gpkg")
        )["OUTPUT"]
        frames, controller = opened(path), QgsTemporalNavigationObject()
        from crowd_evacuation.ui.layers.timeline import Timeline
        from crowd_evacuation.ui.playback.controller import set_controller

        set_controller(controller, Timeline.of(frames))
        steps = [
            {
                f["person"]: f.geometry().asPoint().x() - 500_001
                for f in shown_features(frames, controller.dateTimeRangeForFrameNumber(n))
            }
            for n in range(controller.totalFrameCount())
        ]
    time.tzset()
    assert steps[0] == {1: pytest.approx(0), 2: pytest.approx(0)}
    assert sum(map(len, steps)) == frames.featureCount()
    for person, speed_mps in ((1, 1.0), (2, 2.0)):
        track_m = [step[person] for step in steps if person in step]
        assert np.diff(track_m[8:-2]) == pytest.approx(0.25 * speed_mps, abs=0.02)
        assert track_m[-1] == pytest.approx(38, abs=0.7)
