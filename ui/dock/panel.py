"""The panel itself: its parts from top to bottom, and the Run button."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsProject
from qgis.gui import QgsDockWidget, QgsScrollArea
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QCheckBox, QFrame, QGridLayout, QGroupBox, QPushButton, QSpinBox, QVBoxLayout, QWidget

from ...crowd_core.people.sources import MOST_PEOPLE
from ..dependencies import TITLE
from ..resources import ICON
from ..translation import tr
from . import plan, runs, settings, steps
from .background import Chain
from .drawing_row import DrawingRow
from .drawings import DRAWINGS
from .map_choice import MapChoice
from .results import Results
from .status import Status, Work
from .widgets import column, row

LAYOUT_MS = 400  # for the results to get their size


class Panel(QgsDockWidget):
    def __init__(self, iface: Any) -> None:
        super().__init__(TITLE, iface.mainWindow())
        self.setObjectName("CrowdEvacuationPanel")
        self._status = Status()
        self._sample = QPushButton(tr("Try the sample town"), objectName="sample", clicked=self._try_sample)
        self._map, self._results = MapChoice(iface, self._status), Results(iface, self._status)
        self._plan = QGroupBox(tr("2. Plan (optional)"))
        grid = QGridLayout(self._plan)
        grid.setColumnStretch(1, 1)
        self._rows = [DrawingRow(iface, drawing, self._status, grid) for drawing in DRAWINGS]
        self._count = QSpinBox(objectName="count", minimum=1, maximum=MOST_PEOPLE, singleStep=500, suffix=tr(" people"))
        self._count.setToolTip(tr("They start spread evenly over the streets and squares."))
        self._run = QPushButton(QIcon(ICON), tr("Run"), objectName="run", clicked=lambda: self._evacuate())
        self._quick = QCheckBox(tr("Quick estimate, with no densities"), objectName="quick")
        self._quick.setToolTip(tr("The flow model has routes, capacities and queues, but no bodies."))
        self._crowd = QGroupBox(tr("3. Crowd"))
        QVBoxLayout(self._crowd).addWidget(column(row(self._count, self._run), self._quick))
        self._lay_out()

        self._soon_refresh = QTimer(self, singleShot=True, timeout=self._refresh)
        project, tree = QgsProject.instance(), QgsProject.instance().layerTreeRoot()
        for signal in (tree.addedChildren, tree.removedChildren, tree.visibilityChanged, tree.nameChanged):
            signal.connect(self._refresh_soon)
        project.readProject.connect(self._refresh_soon)
        project.cleared.connect(self._on_project_closed)
        self._count.valueChanged.connect(self._remember_count)
        self._quick.toggled.connect(self._remember_quick)
        self._status.changed.connect(self._refresh)
        self._status.failed.connect(lambda: self.setUserVisible(True))
        self.closed.connect(self._stop_drawing)
        self._refresh()

    def unload(self) -> None:
        self._status.unload()
        for drawing in self._rows:
            drawing.unload()

    def _lay_out(self) -> None:
        """The status stays in sight, however far the rest is scrolled."""
        layout = QVBoxLayout(page := QWidget())
        for part in (self._sample, self._map, self._plan, self._crowd, self._results):
            layout.addWidget(part)
        layout.addStretch()
        self._scroll = QgsScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setWidget(page)
        self._scroll.setMinimumWidth(
            page.minimumSizeHint().width() + self._scroll.verticalScrollBar().sizeHint().width()
        )
        self.setWidget(column(self._scroll, self._status))

    def _refresh_soon(self, *_: Any) -> None:
        self._soon_refresh.start()

    def _refresh(self) -> None:
        is_idle, has_streets = not self._status.is_busy, bool(self._map.map_file) or self._map.streets is not None
        self._sample.setVisible(not has_streets)
        self._sample.setEnabled(is_idle)
        self._map.setEnabled(is_idle)
        self._plan.setEnabled(has_streets)
        self._crowd.setEnabled(has_streets and is_idle)
        self._count.setValue(settings.count())
        self._quick.setChecked(settings.is_quick())
        self._map.refresh()
        self._results.refresh()
        for drawing in self._rows:
            drawing.refresh()

    def _remember_count(self, count: int) -> None:
        if count != settings.count():  # or an untouched project would ask to be saved
            settings.write(settings.COUNT, str(count))

    def _remember_quick(self, is_quick: bool) -> None:
        if is_quick != settings.is_quick():
            settings.write(settings.QUICK, "yes" if is_quick else "")

    def _on_project_closed(self) -> None:
        self._status.say("")
        self._status.cancel(tr("The work was stopped, because its project was closed. Earlier runs are untouched."))
        self._stop_drawing()
        self._refresh()

    def _stop_drawing(self) -> None:
        for drawing in self._rows:
            drawing.stop()

    def _scroll_to_results(self) -> None:
        self._scroll.verticalScrollBar().setValue(self._crowd.y())

    def _try_sample(self) -> None:
        self._map.load_sample(lambda: self._evacuate(self._results.play))

    def _evacuate(self, then: Callable[[], None] = lambda: None) -> None:
        count, source, place, credit = self._count.value(), self._map, self._map.place, self._map.credit
        is_quick = self._quick.isChecked()

        def prepare(chain: Chain, folder: Path) -> Work:
            drawn = plan.copy_to(folder)
            if source.map_file:
                planned = steps.evacuate_map(source.map_file, drawn, count, folder)
            else:
                planned = steps.evacuate_layers(source.streets, source.buildings, drawn, count, folder, chain.inputs)
            return steps.by_flow_model(planned) if is_quick else planned, lambda: show(chain, folder)

        def show(chain: Chain, folder: Path) -> None:
            label = tr("{place}, quick estimate").format(place=place) if is_quick else place
            self._results.present(runs.add_run(folder, label, count, chain.results, chain.log.warnings, credit))
            QTimer(self, singleShot=True, timeout=self._scroll_to_results).start(LAYOUT_MS)
            then()

        self._stop_drawing()
        self._status.work("run", prepare)
