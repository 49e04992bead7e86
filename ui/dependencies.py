"""Whether the plugin can run in this QGIS. This module itself needs nothing that it checks."""

from __future__ import annotations

import html
import re
import shutil
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsMessageLog
from qgis.PyQt.QtWidgets import QApplication, QPushButton

from .remedies import LEAST_VERSIONS, Installation, System, this_system
from .translation import tr

TITLE = "Crowd Evacuation"
HAS_3D = find_spec("qgis._3d") is not None
COMPILED_PARTS = {"scipy": "scipy.spatial"}  # which fail if they were built for another numpy
MISSING = "is missing"


def dependency_problem() -> str | None:
    """What is wrong and what to do; on a second line, the command that does it."""
    faults = {name: fault for name in LEAST_VERSIONS if (fault := _fault(name))}
    if not faults:
        return None
    if "numpy" in faults:  # the others need it to load
        faults = {name: fault for name, fault in faults.items() if name == "numpy" or fault == MISSING}
    what = " ".join(f"The Python package {name} {fault}." for name, fault in faults.items())
    unfit = [name for name, fault in faults.items() if fault != MISSING]
    return f"{what} {_installation().for_packages(list(faults), unfit)}"


def film_problem(is_3d: bool) -> str | None:
    """What a film needs beyond the engine."""
    if not shutil.which("ffmpeg"):
        return f"A film needs the program ffmpeg, which is missing. {_installation().for_ffmpeg()}"
    if is_3d and not find_spec("moderngl"):
        remedy = _installation().for_packages(["moderngl"])
        return f"A 3D film needs the Python package moderngl, which is missing. The map view works without it. {remedy}"
    return None


def plan_problem() -> str | None:
    """What a plan needs beyond a run."""
    if find_spec("networkx"):
        return None
    return f"A plan needs the Python package networkx, which is missing. {_installation().for_packages(['networkx'])}"


def report_problem(problem: str, iface: Any) -> None:
    QgsMessageLog.logMessage(problem, TITLE, Qgis.MessageLevel.Critical, notifyUser=False)
    if not iface:
        print(f"{TITLE}: {problem}", file=sys.stderr)
        return
    words, _, command = problem.partition("\n")
    message = iface.messageBar().createMessage(TITLE, f"{html.escape(words)} <code>{html.escape(command)}</code>")
    if command:
        copy = QPushButton(tr("Copy the command"))
        copy.clicked.connect(lambda: QApplication.clipboard().setText(command))
        message.layout().addWidget(copy)
    iface.messageBar().pushWidget(message, Qgis.MessageLevel.Critical, 0)


def _fault(name: str) -> str | None:
    spec = find_spec(name)
    if not (spec and spec.origin):
        return MISSING
    folder = Path(spec.origin).parent
    if name == "shapely" and _has_clashing_geos(folder):
        return f"in {folder} brings its own GEOS library, which crashes QGIS"
    try:
        version = import_module(name).__version__
        import_module(COMPILED_PARTS.get(name, name))
    except Exception as error:  # a broken package can raise anything
        return f"in {folder} cannot be loaded ({' '.join(str(error).split())[:200]})"
    if _numbers(version) < _numbers(LEAST_VERSIONS[name]):
        return f"in {folder} is version {version}, and {LEAST_VERSIONS[name]} or later is needed"
    return None


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _has_clashing_geos(shapely: Path) -> bool:
    """The Linux wheel's GEOS clashes with that of a QGIS program. When Python is the program, it does not."""
    is_wheel = any(b"hapely.libs" in library.read_bytes() for library in shapely.glob("lib*.so"))
    return is_wheel and not Path(QgsApplication.applicationFilePath()).name.startswith("python")


def _installation() -> Installation:
    system, program_folder = this_system(), Path(QgsApplication.applicationDirPath())
    # Inside QGIS, sys.executable can be QGIS itself.
    bundled = (path for name in ("python", "bin/python3") if (path := program_folder / name).exists())
    pythons = {System.WINDOWS: "python", System.MACOS: str(next(bundled, "python3"))}
    return Installation(
        system,
        pythons.get(system, f"{sys.base_prefix}/bin/python3"),
        sys.version_info[:2],
        str(Path(QgsApplication.qgisSettingsDirPath()) / "python"),
        getattr(sys.modules.get("numpy"), "__version__", ""),
    )
