"""Copies the plugin into a QGIS profile and switches it on. Usage: install.py [PROFILE_FOLDER]"""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

import shapely
from qgis.core import Qgis
from qgis.PyQt.QtCore import QSettings

ROOT = Path(__file__).resolve().parent.parent
NAME = "crowd_evacuation"
SHIPPED = ("__init__.py", "plugin.py", "metadata.txt", "LICENSE", "crowd_core", "ui", "resources")
APPLICATION = f"QGIS{Qgis.QGIS_VERSION_INT // 10000}"


def default_profile() -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    home = Path(os.environ.get("QGIS_CUSTOM_CONFIG_PATH") or data / "QGIS" / APPLICATION)
    return home / "profiles" / "default"


def copy(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__", "tests"))
    else:
        shutil.copy(source, target)


def install(profile: Path) -> Path:
    plugin = profile / "python" / "plugins" / NAME
    if plugin.resolve() != ROOT:  # a checkout that lives in the profile is the plugin already
        plugin.mkdir(parents=True, exist_ok=True)
        for name in SHIPPED:
            copy(ROOT / name, plugin / name)
    # QGIS does not see the venv, but it does look in the profile's python folder.
    if Path(sys.prefix) in (built := Path(shapely.__file__).parent).parents and sys.prefix != sys.base_prefix:
        copy(built, profile / "python" / "shapely")
    settings = QSettings(str(profile / "QGIS" / f"{APPLICATION}.ini"), QSettings.Format.IniFormat)
    settings.setValue(f"PythonPlugins/{NAME}", True)
    settings.sync()
    return plugin


if __name__ == "__main__":
    print(f"Installed in {install(Path(sys.argv[1]) if sys.argv[1:] else default_profile())}")
