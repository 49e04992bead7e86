"""What-if layers and rasters, through Processing."""

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsProject, QgsRasterLayer, QgsRasterRange, QgsRenderContext

from tests.in_qgis.layers import CRS, RUN_OUTPUTS, Log, corridor, files_in, memory, opened, rows, run

TEMPORARY = "TEMPORARY_OUTPUT"
X_M = np.arange(-20, 60, 0.5) + 0.25


def raster_file(path, along_x, crs=CRS, kind=gdal.GDT_Float32, scale=1.0):
    """Values by X_M, over the corridor. NaN is stored as -9999."""
    source = gdal.GetDriverByName("MEM").Create("", len(X_M), 80, 1, kind)
    source.SetGeoTransform((500_000 - 20, 0.5, 0, 5_400_020, 0, -0.5))
    values = np.tile(np.nan_to_num(along_x / scale, nan=-9999), (80, 1))
    source.WriteRaster(0, 0, len(X_M), 80, values.tobytes(), buf_type=gdal.GDT_Float64)
    source.GetRasterBand(1).SetNoDataValue(-9999)
    source.GetRasterBand(1).SetScale(scale)
    gdal.Warp(str(path), source, srcSRS=CRS, dstSRS=crs, resampleAlg="bilinear")
    return str(path)


def walkers(*x_m):
    return memory("Point", *(f"POINT({x} 1.5)" for x in x_m), speed_mps=[1.0] * len(x_m))


@pytest.mark.parametrize("crs", [CRS, "EPSG:4326", "EPSG:3857"])
def test_rasters_are_read_in_any_crs_with_their_no_data_and_scale(tmp_path, crs):
    flood = raster_file(tmp_path / "flood.tif", np.where(X_M < 30, np.maximum(X_M, 0) / 2, np.nan), crs)
    found = run("runevacuation", **corridor(), PEOPLE=walkers(5, 13, 17), HAZARD=flood, OUTCOMES=TEMPORARY)
    assert [status for (status,) in rows(found["OUTCOMES"], "status")] == ["caught", "caught", "evacuated"]
    assert [t_s for (t_s,) in rows(found["OUTCOMES"], "caught_s")][:2] == pytest.approx([5, 13], abs=1.2)
    assert (found["CAUGHT"], found["T100"]) == (2, None)
    assert [found["T_LAST"], found["T_DESIGN"]] == pytest.approx([22, 22], abs=0.5)  # of the one who can leave

    hill = raster_file(tmp_path / "hill.tif", 100 + 0.2 * X_M, crs, gdal.GDT_Int16, 0.01)
    assert run("runevacuation", **corridor(), PEOPLE=walkers(29), DEM=hill)["T100"] == pytest.approx(20.1, rel=0.03)


def test_no_data_that_is_set_in_qgis_counts(tmp_path):
    flood = QgsRasterLayer(raster_file(tmp_path / "flood.tif", np.where(X_M < 9, 1.0, -1)), "flood")
    QgsProject.instance().addMapLayer(flood)  # the exception would keep it alive beyond QGIS
    with pytest.raises(QgsProcessingException, match="'flood' holds -1"):
        run("runevacuation", **corridor(), PEOPLE=walkers(2, 30), HAZARD=flood)
    flood.dataProvider().setUserNoDataValue(1, [QgsRasterRange(-1, -1)])
    assert run("runevacuation", **corridor(), PEOPLE=walkers(2, 30), HAZARD=flood)["CAUGHT"] == 1


@pytest.mark.parametrize("model", [0, 1])
def test_the_referee_accepts_a_run_with_every_kind_of_event(tmp_path, referee, model):
    scene = memory("Polygon", "POLYGON((0 0, 40 0, 40 20, 0 20, 0 0), (4 4, 36 4, 36 16, 4 16, 4 4))")
    files = {"SCENE": run("buildscene", AREAS=scene, **files_in(tmp_path, "OUTPUT"))["OUTPUT"]}
    (folder := tmp_path / "run").mkdir()
    found = run(
        "runevacuation",
        **files,
        EXITS=memory("Point", "POINT(38 2)", "POINT(38 18)", CAPACITY=[15, 500], open_s=[0, 20]),
        CLOSURES=memory("LineString", "LINESTRING(30 15, 30 21)", from_s=[3], to_s=["25,5"]),
        HAZARD_AREAS=memory("Polygon", "POLYGON((-1 -1, 22 -1, 22 8, -1 8, -1 -1))", arrival_s=[6.0]),
        DEM=raster_file(tmp_path / "hill.tif", 0.05 * X_M),
        COUNT=120,
        MODEL=model,
        DETOUR_SHARE=0.5,
        FRAME_INTERVAL=0.2,
        REPORT=str(folder / "report.html"),
        **files_in(folder, *RUN_OUTPUTS, "TRACKS", "STREETS"),
    )
    referee({**found, **files}, "--events")
    assert found["CAUGHT"] > 0
    assert found["EVACUATED"] + found["CAUGHT"] == 120
    (taken, turned_away), _ = rows(found["USED_EXITS"], "people", "turned_away")
    assert taken == 15
    assert turned_away > 0


def test_walking_times_are_saved_with_a_style_that_draws_every_feature(tmp_path):
    log, flood = Log(), raster_file(tmp_path / "flood.tif", np.maximum(X_M, 0) / 2)
    outputs = files_in(tmp_path, "OUTPUT", "CATCHMENTS", "NEEDED_SPEED")
    place = {**corridor(), "EXITS": memory("LineString", "LINESTRING(39 0, 39 3)", name="gates", NAME=["St John's"])}
    found = run("mapwalkingtimes", log, **place, PEOPLE=walkers(5, 22, 36), SPEED=1, HAZARD=flood, **outputs)
    assert (found["EVACUATED"], found["CAUGHT"], found["T100"]) == (2, 1, None)
    assert found["HEADLINE"] in log.notes
    assert rows(found["CATCHMENTS"], "exit", "people") == [("St John's", 2)]
    for name in outputs:
        layer, context = opened(found[name]), QgsRenderContext()
        layer.renderer().startRender(context, layer.fields())
        for feature in layer.getFeatures():
            context.expressionContext().setFeature(feature)
            assert len(layer.renderer().symbolsForFeature(feature, context)) == 1
        layer.renderer().stopRender(context)
        assert sum(people for (people,) in rows(layer, "people")) == (2 if name == "CATCHMENTS" else 3)


def test_the_map_of_walking_times_takes_foresight_gates_and_one_ways():
    def longest_s(**given):
        return run("mapwalkingtimes", **corridor(), PEOPLE=walkers(5), SPEED=1, BAND=10, **given)["T100"]

    gate = memory("LineString", "LINESTRING(20 -1, 20 4)", open_s=[52.0])
    assert longest_s(GATES=gate) == pytest.approx(52 + 19, abs=1.5)
    assert longest_s(GATES=gate, FORESIGHT=True) == 80
    assert longest_s(ONE_WAYS=memory("LineString", "LINESTRING(30 1.5, 10 1.5)")) is None
