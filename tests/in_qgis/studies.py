"""The commands of a worked study in the manual, run in the real program on a real map."""

from tests.checkouts import shell
from tests.manual import run_by
from tests.shared_files import shared_file


def run_study(runner, map_name, smaller, host, folder):
    """`smaller` holds what to put in the place of some words, to keep it short."""
    script = "".join(block.text for block in run_by(runner))
    for words, others in {**smaller, "qgis_process": host.program}.items():
        assert words in script
        script = script.replace(words, others)
    shell(script, folder, {**host.environment, "MAP": str(shared_file(f"maps/{map_name}")), "LC_ALL": "C.UTF-8"})
