"""crowd:generatebuildings"""

import numpy as np
import pytest
import shapely
from qgis.core import QgsProcessingException
from qgis.PyQt.QtXml import QDomDocument

from crowd_core import Features
from tests.in_qgis.layers import Log, files_in, memory, opened, rows, run
from tests.shared_files import shared_file
from tests.solids import corners_of, each_building, gap_m

TEMPORARY = "TEMPORARY_OUTPUT"
YARD = "POLYGON((0 2, 24 2, 24 22, 0 22, 0 2), (8 9, 16 9, 16 15, 8 15, 8 9))"


def houses():
    return memory("Polygon", YARD, "POLYGON((30 1, 40 2, 39 12, 30 9, 30 1))", building_levels=[2, 4])


def shapes_in(layer):
    return shapely.from_wkb([feature.geometry().asWkb().data() for feature in opened(layer).getFeatures()])


def test_the_saved_layer_is_coloured_in_3d_with_no_set_up(tmp_path):
    pytest.importorskip("qgis._3d").Qgs3D.initialize()
    layer = opened(run("generatebuildings", INPUT=houses(), **files_in(tmp_path, "OUTPUT"))["OUTPUT"])
    layer.exportNamedStyle(document := QDomDocument())
    as_qgis_read_it = document.toString().partition("<renderer-3d")[2].partition("</renderer-3d")[0]
    assert 'material_type="gooch"' in as_qgis_read_it
    assert 'value="colour"' in as_qgis_read_it
    assert {"body", "roof", "window", "door"} <= {part for (part,) in rows(layer, "part")}
    assert [row for row in rows(layer, "building_id", "floor_area_m2") if row[1]] == [(1, 864), (2, 346)]


@pytest.mark.parametrize(("suffix", "detail"), [("gpkg", 2), ("shp", 0), ("shp", 2), ("geojson", 2)])
def test_solids_give_the_scene_that_their_footprints_give(tmp_path, suffix, detail):
    ground = memory("Polygon", "POLYGON((-5 0, 50 0, 50 30, -5 30, -5 0))")
    solids = run("generatebuildings", INPUT=houses(), DETAIL=detail, OUTPUT=str(tmp_path / f"solids.{suffix}"))[
        "OUTPUT"
    ]
    plain, generated = (
        shapely.union_all(shapes_in(run("buildscene", AREAS=ground, BUILDINGS=layer, OUTPUT=TEMPORARY)["OUTPUT"]))
        for layer in (houses(), solids)
    )
    assert plain.area == pytest.approx(55 * 30 - 432 - 86.5)
    assert plain.symmetric_difference(generated).area < 1e-6


def test_the_parameters_reach_the_grammar(tmp_path):
    (rules := tmp_path / "box.rules").write_text('Lot -> colour("navy") extrude(height)')
    changes = [{}, {"SEED": 2}, {"STYLE": 3}, {"DETAIL": 1}, {"RULES": str(rules)}]
    looks = [rows(run("generatebuildings", INPUT=houses(), OUTPUT=TEMPORARY, **c)["OUTPUT"], "colour") for c in changes]
    assert len(set(map(tuple, looks))) == len(changes)
    assert looks[-1] == [("#000080",)] * 2


def test_a_faulty_rule_file_writes_nothing(tmp_path):
    (rules := tmp_path / "bad.rules").write_text("# houses\nLot -> extrude(height) Wals")
    with pytest.raises(QgsProcessingException, match=r"'bad\.rules', line 2, column 24: there is no rule 'Wals'"):
        run("generatebuildings", INPUT=houses(), RULES=str(rules), **files_in(tmp_path, "OUTPUT"))
    assert list(tmp_path.iterdir()) == [rules]


def test_streets_alone_get_buildings_that_are_marked():
    lines, log = memory("LineString", "LINESTRING(0 0, 90 0, 90 60, 0 60, 0 0)"), Log()
    roads = run("reconstructroads", INPUT=lines, OUTPUT=TEMPORARY)["OUTPUT"]
    solids = run("generatebuildings", log, ROADS=roads, DETAIL=0, OUTPUT=TEMPORARY)["OUTPUT"]
    assert set(rows(solids, "generated", "guessed")) == {(True, True)}
    assert f"Made up {solids.featureCount()} buildings" in log.warnings[0]


@pytest.mark.parametrize("name", ["heidelberg_oldtown", "helsinki_centre"])
def test_every_building_of_a_real_map_is_closed_and_as_high_as_mapped(name):
    footprints = run("loadmap", MAP=str(shared_file(f"maps/{name}.osm.pbf")), BUILDINGS=TEMPORARY)["BUILDINGS"]
    solids = run("generatebuildings", INPUT=footprints, DETAIL=1, OUTPUT=TEMPORARY)["OUTPUT"]
    buildings = each_building(Features.of(shapes_in(solids), building_id=np.ravel(rows(solids, "building_id"))))
    assert len(buildings) == footprints.featureCount()
    assert max(map(gap_m, buildings)) < 1e-3
    mapped = [(shapes, height) for shapes, (height,) in zip(buildings, rows(footprints, "height")) if height]
    assert len(mapped) > 5
    for shapes, height in mapped:
        assert corners_of(shapes)[:, 2].max() == pytest.approx(float(height.removesuffix("m")))
