"""The commands of docs/study.md, in the real program. Fewer and faster people keep it short."""

import re
import subprocess
from pathlib import Path

from tests.in_qgis.layers import rows
from tests.in_qgis.pages import Page
from tests.shared_files import shared_file

STUDY = Path(__file__).parents[2] / "docs" / "study.md"
SMALLER = {"COUNT=3000": "COUNT=80 SPEED_MEAN=2.2 SPEED_SD=0 TIME_LIMIT=150", "RUNS=5": "RUNS=2"}


def test_closing_the_main_street_lengthens_the_way_out(host, tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", STUDY.read_text(encoding="utf-8"), re.DOTALL))
    for words, smaller in {**SMALLER, "qgis_process": host.command("")[0]}.items():
        assert words in script
        script = script.replace(words, smaller)
    environment = {**host.environment, "MAP": str(shared_file("maps/heidelberg_oldtown.osm.pbf")), "LC_ALL": "C.UTF-8"}
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()

    as_it_is, closed = (tuple(map(float, row)) for row in rows(tmp_path / "comparison.csv", "runs", "evacuated"))
    assert as_it_is[0] == closed[0] == 2
    assert as_it_is[1] > closed[1] > 40
    assert all(Page(tmp_path / f"{name}.html").stands_alone for name in ("open", "closed", "comparison"))
    assert sum(people for (people,) in rows(tmp_path / "clearing.gpkg", "people")) == 80
