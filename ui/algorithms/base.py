"""What all the algorithms share."""

from __future__ import annotations

import inspect
import sqlite3
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from qgis.core import QgsProcessingAlgorithm, QgsProcessingContext, QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtGui import QIcon

from ...crowd_core import Cancelled, InputError
from ..resources import ICON
from .job import Job


class CrowdAlgorithm(QgsProcessingAlgorithm):
    """A subclass's docstring is its help."""

    ID: ClassVar[str]
    TITLE: ClassVar[str]
    GROUP: ClassVar[str] = "Step by step"

    def definitions(self) -> Iterator[Any]:
        """The parameters, and the outputs that are not layers."""
        raise NotImplementedError

    def work(self, job: Job) -> None:
        raise NotImplementedError

    def name(self) -> str:
        return self.ID

    def displayName(self) -> str:
        return self.TITLE

    def group(self) -> str:
        return self.GROUP

    def groupId(self) -> str:
        return self.GROUP.lower().replace(" ", "")

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def shortHelpString(self) -> str:
        return "\n".join(" ".join(paragraph.split()) for paragraph in (inspect.getdoc(self) or "").split("\n\n"))

    def createInstance(self) -> CrowdAlgorithm:
        return type(self)()

    def initAlgorithm(self, configuration: Any = None) -> None:
        for definition in self.definitions():
            (self.addParameter if hasattr(definition, "defaultValue") else self.addOutput)(definition)

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: Any
    ) -> dict[str, Any]:
        try:
            # GEOS leaves the processor's error flags set after sound operations, and numpy would warn of each.
            with Job(self, parameters, context, feedback or QgsProcessingFeedback()) as job, np.errstate(all="ignore"):
                job.open_outputs()
                self.work(job)
                return job.publish()
        except InputError as error:
            problem = str(error)
        except Cancelled:
            problem = "Cancelled. Nothing was written."
        except (OSError, sqlite3.Error) as error:
            problem = f"The results could not be saved: {error}. Check the folder's free space and permissions."
        raise QgsProcessingException(problem)
