"""The code blocks of the README and the docs, and which test runs each."""

import re
import textwrap
from dataclasses import dataclass

from tests.checkouts import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
# The first that fits a block's page, language and text. Each of these tests takes its blocks from `run_by`.
RUNNERS = {
    "study": ("docs/study.md", "sh", ""),  # in_qgis/test_study.py
    "seaside": ("docs/seaside.md", "sh", ""),  # in_qgis/test_seaside.py
    "senate square": ("docs/senate_square.md", "sh", ""),  # in_qgis/test_senate_square.py
    "engine": ("docs/python.md", "sh|python", ""),  # release/test_wheel.py
    "remedy": ("docs/install.md", "sh", "sudo apt-get "),  # in_qgis/test_dependencies.py
    "rules": ("docs/rules.md", "rules", ""),  # core/test_rules.py
    # The rest are in in_qgis/test_manual.py.
    "rule error": (".*", "", "Rule file "),
    "dask": (".*", "sh", r"export PYTHONPATH=.*\ndask "),
    "make": (".*", "sh", r"(make .*\n)+\Z"),
    "qgis_process": (".*", "sh", r"(cd .*\n)?qgis_process "),
}


@dataclass(frozen=True)
class Block:
    page: str
    language: str
    text: str

    @property
    def runner(self):
        for name, (page, language, start) in RUNNERS.items():
            if re.fullmatch(page, self.page) and re.fullmatch(language, self.language) and re.match(start, self.text):
                return name
        return None


BLOCKS = [
    Block(page, language, textwrap.dedent(text))
    for page, whole in PAGES.items()
    for _, language, text in re.findall(r"^ *(```+|~~~+)(.*?)\n(.*?)^ *\1", whole, re.DOTALL | re.MULTILINE)
]


def run_by(runner):
    return [block for block in BLOCKS if block.runner == runner]
