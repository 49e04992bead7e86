"""A map is prepared only once while it is unchanged, and again after any change."""

import shutil
from pathlib import Path

import pytest
from qgis.core import QgsApplication, QgsProcessingFeatureSourceDefinition, QgsProject

from scripts.qgis_host import CACHE, QgisHost
from tests.in_qgis.layers import Log, corridor, files_in, memory, opened, run, saved
from tests.in_qgis.test_qgis_process import numbers


def entries(folder):
    """One that is written again is another file."""
    return {(path.name, path.stat().st_ino) for path in folder.iterdir()}


def content(file):
    return [(feature.geometry().asWkb(), feature.attributes()) for feature in opened(file).getFeatures()]


def test_a_second_run_prepares_nothing_and_gives_the_same(town, tmp_path):
    cache, runs = Path(QgsApplication.qgisSettingsDirPath()) / CACHE, []
    shutil.rmtree(cache, ignore_errors=True)
    for _ in range(2):
        files, log = files_in(tmp_path, "OUTCOMES", "SCENE", "PROBLEMS", "USED_EXITS", "BOTTLENECKS"), Log()
        headline = run("evacuatemap", log, MAP=town, COUNT=300, MODEL=2, **files)["HEADLINE"]
        runs.append((entries(cache), headline, log.notes, log.warnings, [content(file) for file in files.values()]))
    assert len(runs[0][0]) == 9  # the file, its layers, roads, scene, area, topology, gaps, places and their flows
    assert runs[0] == runs[1]


@pytest.mark.parametrize("change", ["unsaved edit", "filter", "selection"])
def test_a_changed_layer_is_prepared_again(change, tmp_path):
    halves = memory("Polygon", "POLYGON((0 0, 20 0, 20 3, 0 3, 0 0))", "POLYGON((20 0, 40 0, 40 3, 20 3, 20 0))")
    layer = scene = QgsProject.instance().addMapLayer(opened(saved(halves, tmp_path / "scene.gpkg")))
    given = {"EXITS": corridor()["EXITS"], "PEOPLE": memory("Point", "POINT(5 1.5)", "POINT(35 1.5)"), "MODEL": 2}
    before_s = run("runevacuation", SCENE=scene, **given)["T_LAST"]
    if change == "unsaved edit":
        assert layer.startEditing()
        assert layer.deleteFeature(1)
    elif change == "filter":
        assert layer.setSubsetString("fid = 2")
    else:
        layer.selectByIds([2])
        scene = QgsProcessingFeatureSourceDefinition(layer.id(), True)
    changed = run("runevacuation", SCENE=scene, **given)["T_LAST"]
    alone = memory("Polygon", "POLYGON((20 0, 40 0, 40 3, 20 3, 20 0))")
    assert before_s != changed == run("runevacuation", SCENE=alone, **given)["T_LAST"]


def test_the_real_program_prepares_again_only_when_its_code_has_changed(tmp_path):
    host, found = QgisHost(tmp_path), []
    given = {name: saved(layer, tmp_path / f"{name}.gpkg") for name, layer in corridor().items()}
    for addition in ("", "", "RAIL_M = 0.06\n"):
        with (host.plugin / "crowd_core" / "city" / "flights.py").open("a") as source:
            source.write(addition)
        found.append((numbers(host.process("crowd:runevacuation", **given, COUNT=3)), entries(host.profile / CACHE)))
    assert found[0] == found[1]
    assert len(found[2][1]) == 2 * len(found[0][1]) > 0
