"""Whether the engine can run in this QGIS. Nothing here imports what it checks."""

from __future__ import annotations

import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsMessageLog

TITLE = "Crowd Evacuation"
HAS_3D = find_spec("qgis._3d") is not None
LINUX_REMEDY = "Run 'make install' in the plugin's source folder, then restart QGIS."
OTHER_REMEDY = "Install numpy, scipy and shapely 2 for the Python that QGIS uses, then restart QGIS."


def dependency_problem() -> str | None:
    remedy = LINUX_REMEDY if sys.platform == "linux" else OTHER_REMEDY
    specs = {name: find_spec(name) for name in ("numpy", "scipy", "shapely")}
    if missing := [name for name, spec in specs.items() if spec is None]:
        return f"The Python package {' and '.join(missing)} is missing. {remedy}"
    shapely = specs["shapely"]
    assert shapely is not None
    folder = Path(shapely.origin or "").parent
    if not (folder / "creation.py").exists():
        return f"The Python package shapely in {folder} is older than version 2. {remedy}"
    # The wheel's own GEOS clashes with that of a QGIS program. When Python is the program, it does not.
    is_wheel = any(folder.parent.glob("[sS]hapely.libs/libgeos*.so*"))
    if is_wheel and not Path(QgsApplication.applicationFilePath()).name.startswith("python"):
        return f"The shapely wheel in {folder} brings its own GEOS library, which crashes QGIS. {remedy}"
    return None


def film_problem(is_3d: bool) -> str | None:
    """What a film needs beyond the engine."""
    if not shutil.which("ffmpeg"):
        remedy = LINUX_REMEDY if sys.platform == "linux" else "Install it on the PATH, then restart QGIS."
        return f"A film needs the program ffmpeg, which is missing. {remedy}"
    if is_3d and not find_spec("moderngl"):
        remedy = LINUX_REMEDY if sys.platform == "linux" else "Install it for the Python that QGIS uses."
        return f"A 3D film needs the Python package moderngl, which is missing. {remedy} The map view works without it."
    return None


def report_problem(problem: str, iface: Any) -> None:
    QgsMessageLog.logMessage(problem, TITLE, Qgis.MessageLevel.Critical)
    if iface:
        iface.messageBar().pushCritical(TITLE, problem)
    else:
        print(f"{TITLE}: {problem}", file=sys.stderr)
