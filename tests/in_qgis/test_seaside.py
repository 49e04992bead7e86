"""The commands of docs/seaside.md, in the real program, against a plain network calculation.

The maps are those of the page. To keep the run short, its people set off just before the wave, and it ends soon after.
"""

import re

import numpy as np
import shapely

from tests import seaside
from tests.checkouts import shell
from tests.in_qgis.pages import Page
from tests.manual import run_by
from tests.shared_files import shared_file

DELAY_S, LIMIT_S = 2_200, 2_320


def test_the_run_and_the_map_catch_whom_a_network_calculation_catches(host, tmp_path):
    script = "".join(block.text for block in run_by("seaside"))
    for words, smaller in {
        "DELAY_PRESET=7": f"DELAY={DELAY_S} TIME_LIMIT={LIMIT_S}",
        "qgis_process": host.program,
    }.items():
        assert words in script
        script = script.replace(words, smaller)
    done = shell(script, tmp_path, {**host.environment, "SEASIDE": str(shared_file("seaside")), "LC_ALL": "C.UTF-8"})
    by_run, by_map, with_foresight, _ = map(int, re.findall(r"^CAUGHT:\t(\d+)", done.stdout, re.MULTILINE))

    network, outcomes = seaside.Network(), seaside.read(tmp_path / "outcomes.gpkg")
    start_xy, speed_mps = shapely.get_coordinates(outcomes.shapes), outcomes.column("speed_mps").astype(float)
    expected = np.isnan(network.out_s(start_xy, DELAY_S, speed_mps, recedes=False, until_s=LIMIT_S))
    assert expected.sum() > 500
    assert (expected != (outcomes.column("status") == "caught")).sum() < 0.05 * expected.sum()
    assert f"It caught {by_run:,} people" in Page(tmp_path / "seaside.html").text
    assert min(shapely.get_x(seaside.read(tmp_path / "inland.gpkg").shapes)) > 429_000

    # A network has no corners to cut, so its walks are a little longer.
    slower, faster = (np.isnan(network.out_s(start_xy, 717, np.full(len(start_xy), mps))).sum() for mps in (1.22, 1.25))
    assert slower > by_map > faster > with_foresight == 0
