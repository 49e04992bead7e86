"""Symbols for QGIS's 3D view. A QGIS can be built without it, so import this only if `HAS_3D`."""

from __future__ import annotations

from typing import Any

from qgis._3d import QgsPhongMaterialSettings
from qgis.PyQt.QtGui import QColor


def painted(symbol: Any, colour: str) -> Any:
    """Matt, and about this colour in the view's own light."""
    material = QgsPhongMaterialSettings()
    material.setDiffuse(QColor(colour).darker(220))
    material.setAmbient(QColor(colour).darker(130))
    material.setSpecular(QColor("black"))
    (getattr(symbol, "setMaterialSettings", None) or symbol.setMaterial)(material)  # renamed in QGIS 3.30
    return symbol
