"""What QGIS loads and unloads."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsApplication

from .ui.dependencies import HAS_3D, dependency_problem, report_problem
from .ui.playback.controller import Playback


class CrowdEvacuationPlugin:
    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self._provider: Any = None
        self._playback: Playback | None = None
        self._views_3d: Any = None

    def initProcessing(self) -> None:
        if self._provider:
            return
        if problem := dependency_problem():
            report_problem(problem, self._iface)
            return
        from .ui.provider import CrowdProvider

        self._provider = CrowdProvider()
        QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        self.initProcessing()
        self._playback = Playback(self._iface)
        if self._provider and HAS_3D:
            from .ui.playback.views_3d import Views3d

            self._views_3d = Views3d(self._iface)

    def unload(self) -> None:
        if self._views_3d:
            self._views_3d.close()
        if self._playback:
            self._playback.disconnect()
        if self._provider:
            QgsApplication.processingRegistry().removeProvider(self._provider)
        self._provider = self._playback = self._views_3d = None
