"""The 3D view exists only in the desktop program, so that is started, on a display of its own."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.in_qgis.layers import files_in, memory, opened, run
from tests.in_qgis.pictures import on_the_ground, pixels

ROOT = Path(__file__).parents[2]
START = f"""
import sys
from qgis.PyQt.QtCore import QTimer
sys.path.append({str(ROOT)!r})
from tests.in_qgis.desktop_user import carry_on, use_qgis
QTimer.singleShot(0, lambda: carry_on(use_qgis()))
"""


def test_the_3d_crowd_moves_with_the_controller_and_stands_where_the_frames_say(host, tmp_path):
    hall = memory("Polygon", "POLYGON((0 0, 40 0, 40 30, 0 30, 0 0))")
    files = files_in(tmp_path, "OUTPUT", "USED_EXITS")
    run(
        "runevacuation",
        SCENE=run("buildscene", AREAS=hall, OUTPUT=str(tmp_path / "scene.gpkg"))["OUTPUT"],
        EXITS=memory("LineString", "LINESTRING(39 0, 39 30)", "LINESTRING(1 28, 1 30)"),
        PEOPLE=memory("Point", "POINT(17 5)", "POINT(22 20)", speed_mps=[1.2, 0.5]),
        FRAME_INTERVAL=1,
        **files,
    )
    (tmp_path / "start.py").write_text(START)
    program = shutil.which("qgis.bin") or "qgis"
    options = ["--nologo", "--noversioncheck", "--profiles-path", host.profile.parents[1], "--code", "start.py"]
    subprocess.run(
        ["xvfb-run", "-a", "-s", "-screen 0 1280x900x24", "timeout", "-s", "KILL", "300", program, *options],
        env={**host.environment, "QT_QPA_PLATFORM": "xcb"},
        cwd=tmp_path,
        check=True,
    )

    marks, seen = opened(files["USED_EXITS"]).extent().toRectF().getCoords(), {}
    for t_s in (2, 15):
        picture = np.load(tmp_path / f"frame_{t_s}.npy")
        for point, hue in zip(opened(files["OUTPUT"]).getFeatures(f"t_s = {t_s}"), ("blue", "orange")):
            seen[t_s, hue] = figure = on_the_ground(picture, hue, marks)
            assert figure.mean(axis=1) == pytest.approx(list(point.geometry().asPoint()), abs=0.8)
            assert np.ptp(figure, axis=1).max() < 1.5  # one frame, and no trail of the others
    assert seen[15, "blue"][0].mean() - seen[2, "blue"][0].mean() > 13
    assert len(seen) == 4
    assert files["OUTPUT"] in json.loads((tmp_path / "map.json").read_text())
    assert not pixels(np.load(tmp_path / "removed.npy"), "blue").size
