"""QGIS with the plugin, in a profile of its own: as the real qgis_process, or inside this Python."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import qgis.utils
from qgis.core import QgsApplication

from .install import install
from .package import NAME

NOT_INHERITED = ("VIRTUAL_ENV", "PYTHONPATH", "DISPLAY", "WAYLAND_DISPLAY")
CACHE = "crowd_evacuation_cache"  # in a profile


class QgisHost:
    def __init__(self, folder: Path) -> None:
        self.profile = folder / "profiles" / "default"
        self.plugin = install(self.profile)
        # Debian 12's wrapper passes an option that the program does not know.
        self.program = shutil.which("qgis_process.bin") or "qgis_process"
        (runtime := folder / "runtime").mkdir(mode=0o700, exist_ok=True)
        # Without the venv, as a user's QGIS runs; and without a display, as on a server.
        inherited = {key: value for key, value in os.environ.items() if key not in NOT_INHERITED}
        self.environment = {
            **inherited,
            "PATH": "/usr/bin:/bin",
            "QGIS_CUSTOM_CONFIG_PATH": str(folder),
            "QT_QPA_PLATFORM": "offscreen",
            "XDG_RUNTIME_DIR": str(runtime),
        }

    def command(self, algorithm: str, **parameters: object) -> list[str]:
        return [self.program, "run", algorithm, "--", *(f"{name}={value}" for name, value in parameters.items())]

    def process(self, algorithm: str, capture: bool = True, **parameters: object) -> subprocess.CompletedProcess[str]:
        command = self.command(algorithm, **parameters)
        return subprocess.run(command, env=self.environment, capture_output=capture, text=True, check=False)

    def load_here(self) -> Any:
        """Load the installed plugin into a QGIS that this Python has started, and return the plugin object."""
        sys.path += [str(self.plugin.parent), str(Path(QgsApplication.pkgDataPath()) / "python" / "plugins")]
        qgis.utils.plugin_paths = [str(self.plugin.parent)]
        qgis.utils.updateAvailablePlugins()
        if not (qgis.utils.loadPlugin(NAME) and qgis.utils.startProcessingPlugin(NAME)):
            raise RuntimeError("The plugin did not load.")
        return qgis.utils.plugins[NAME]


def start_qgis() -> QgsApplication:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application = QgsApplication([], False)
    application.initQgis()
    return application
