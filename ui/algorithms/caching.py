"""Where the plugin keeps prepared maps, and for which version of the code."""

from __future__ import annotations

import platform
import sys
from hashlib import sha256
from pathlib import Path

import numpy as np
import scipy
import shapely
from osgeo import gdal
from qgis.core import QgsApplication

from ...crowd_core.cache import Cache
from ..layers.osm import CONFIGURATION
from ..resources import RESOURCES

FOLDER = "crowd_evacuation_cache"


def _version() -> str:
    libraries = [np.__version__, scipy.__version__, shapely.__version__, shapely.geos_version, gdal.__version__]
    total = sha256(repr([sys.version, platform.machine(), libraries]).encode())
    sources = [path for folder in ("crowd_core", "ui/layers") for path in (RESOURCES.parent / folder).rglob("*.py")]
    for path in [CONFIGURATION, *sorted(sources)]:
        total.update(path.read_bytes())
    return total.hexdigest()


VERSION = _version()  # as the code is loaded: an upgrade changes the files under a running QGIS


def profile_cache() -> Cache:
    return Cache(Path(QgsApplication.qgisSettingsDirPath()) / FOLDER, VERSION)
