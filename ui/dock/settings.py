"""The panel's choices, as entries of the project."""

from __future__ import annotations

from qgis.core import QgsProject, QgsVectorLayer

SCOPE = "CrowdEvacuation"
MAP_FILE, FROM_LAYERS, STREETS, BUILDINGS, COUNT = "map_file", "from_layers", "streets", "buildings", "count"
QUICK = "quick"
DEFAULT_COUNT = 2_000


def read(key: str) -> str:
    return str(QgsProject.instance().readEntry(SCOPE, key)[0])


def write(key: str, value: str) -> None:
    QgsProject.instance().writeEntry(SCOPE, key, value)


def layer(key: str) -> QgsVectorLayer | None:
    return QgsProject.instance().mapLayer(read(key))


def count() -> int:
    return int(read(COUNT) or DEFAULT_COUNT)


def is_quick() -> bool:
    return bool(read(QUICK))
