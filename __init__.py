"""Crowd Evacuation, a QGIS plugin. Free software under the GNU GPL, version 2 or later."""

from __future__ import annotations

from typing import Any


def classFactory(iface: Any) -> Any:
    from .plugin import CrowdEvacuationPlugin

    return CrowdEvacuationPlugin(iface)
