"""Where an output goes. It is made in a hidden folder, and reaches its place only when the whole job has succeeded."""

from __future__ import annotations

import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from osgeo import gdal, ogr
from qgis.core import (
    QgsDataSourceUri,
    QgsFeatureSink,
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameters,
    QgsProcessingUtils,
    QgsProperty,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ...crowd_core import InputError
from .geopackage import checked, dress
from .timeline import TIME_FIELD

FORMAT_OPTIONS = {"CSV": ["GEOMETRY=AS_WKT"], "ESRI Shapefile": ["ENCODING=UTF-8"]}
RESERVED_TABLES = ("gpkg", "sqlite_", "layer_styles")
SHAPEFILE_INDEXES = (".qix", ".sbn", ".sbx")


class Draft:
    """What every output has: a label, perhaps a file, and a hidden folder beside that file."""

    label: str
    file: Path | None
    table = ""
    is_table = False

    @property
    def is_safe_to_publish(self) -> bool:
        """A renamed file hardly fails, so these go last: a table that fails then leaves none of them behind."""
        return self.file is not None and not self.is_table

    def replaces(self, file: Path, table: str | None) -> bool:
        """Whether publishing would destroy this file, or this table of it."""
        if self.file is None or self.file.resolve() != file.resolve():
            return False
        return not self.is_table or table is None or table.lower() == self.table.lower()

    def discard_draft(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _make_folder(self, asked_for: str) -> None:
        try:
            self._folder = Path(tempfile.mkdtemp(prefix=".crowd-", dir=self.file and self.file.parent))
        except OSError as error:
            raise InputError(
                f"'{self.label}' cannot be saved as '{asked_for}': {error.strerror}. Choose another folder."
            ) from error


class FileDestination(Draft):
    """A file that is no layer. Its name must end as one of the parameter's file filters does."""

    file: Path

    def __init__(self, definition: Any, value: Any, context: QgsProcessingContext) -> None:
        self.label = definition.description()
        self.file = Path(QgsProcessingParameters.parameterAsFileOutput(definition, value, context))
        suffixes = self._suffixes(definition)
        if self.file.suffix.lower() not in suffixes or self.file.is_dir():
            raise InputError(
                f"'{self.label}' cannot be saved as '{self.file}'. "
                f"Give a file name that ends in {' or '.join(suffixes)}."
            )
        self._make_folder(str(self.file))
        self.draft = self._folder / f"draft{self.file.suffix.lower()}"

    def publish(self) -> str:
        self.draft.replace(self.file)
        return str(self.file)

    def _suffixes(self, definition: Any) -> list[str]:
        return re.findall(r"\*(\.\w+)", definition.fileFilter())


class RasterDestination(FileDestination):
    """A GeoTIFF. Its style is a .qml file beside the draft."""

    def __init__(self, definition: Any, value: Any, context: QgsProcessingContext) -> None:
        super().__init__(definition, value, context)
        self._definition, self._value, self._context = definition, value, context

    def publish(self) -> str:
        for stale in (".aux.xml", ".ovr"):  # the statistics and overviews of the file that is replaced
            Path(f"{self.file}{stale}").unlink(missing_ok=True)
        self.draft.with_suffix(".qml").replace(self.file.with_suffix(".qml"))
        _load_on_completion(key := super().publish(), self._definition, self._value, self._context)
        return key

    def _suffixes(self, definition: Any) -> list[str]:
        return [".tif", ".tiff"]


class Destination(Draft):
    """A file, a table in a GeoPackage, a temporary layer, or anything else that a feature sink can write."""

    def __init__(self, definition: Any, value: Any, context: QgsProcessingContext) -> None:
        self._definition, self._value, self._context = definition, value, context
        sink = value.sink if isinstance(value, QgsProcessingOutputLayerDefinition) else value
        self._text = text = (
            sink.valueAsString(context.expressionContext())[0] if isinstance(sink, QgsProperty) else str(sink)
        )
        self.label, self.table, self.file = definition.description(), definition.name().lower(), None
        self.is_temporary = text in (QgsProcessing.TEMPORARY_OUTPUT, "") or text.startswith("memory:")

        provider, _, address = text.partition(":")
        if self.is_temporary:
            # Even a temporary result is a GeoPackage: a memory layer has no index to find a frame by.
            self.file = Path(QgsProcessingUtils.generateTempFilename(f"{self.table}.gpkg"))
        elif provider == "ogr" and (uri := QgsDataSourceUri(address)).database().lower().endswith(".gpkg"):
            self.file, self.table, self.is_table = Path(uri.database()), uri.table() or self.table, True
        elif not (address and len(provider) > 2 and provider.isalnum()):
            self.file = Path(text) if Path(text).suffix else Path(f"{text}.gpkg")
            self.table = (
                self.file.stem
                if self.file.stem.isidentifier() and not self.file.stem.startswith(RESERVED_TABLES)
                else self.table
            )
        self._driver = self.file and QgsVectorFileWriter.driverForExtension(self.file.suffix.lower())
        if self.file and (not self._driver or self.file.is_dir()):
            raise InputError(f"'{self.label}' cannot be saved as '{self.file}'. Give a file name that ends in .gpkg.")
        if self.is_table and self.table.lower().startswith(RESERVED_TABLES):
            raise InputError(f"A GeoPackage keeps the table name '{self.table}' for itself. Choose another name.")
        self._make_folder(text)
        self.draft = self._folder / "draft.gpkg"
        self._ready = self._folder / "ready"

    @property
    def plays_well(self) -> bool:
        return self._driver == "GPKG"

    @property
    def is_spreadsheet(self) -> bool:
        """Whether text could turn into a formula. An XLSX file marks its cells as text."""
        return self._driver in ("CSV", "ODS")

    def prepare(self, style_qml: str, is_timed: bool) -> None:
        """Bring the finished draft into its final format, still out of sight."""
        self._style, self._indexed = style_qml, TIME_FIELD if is_timed else None
        self._ready.mkdir()
        if self.file is None or self.is_table:
            return
        ready = self._ready / self.file.name
        if self._driver == "GPKG":
            dress(self.draft, self.table, style_qml, self._indexed)
            self.draft.rename(ready)
        else:
            self._convert(ready)
            ready.with_suffix(".qml").write_text(style_qml, encoding="utf-8")

    def publish(self) -> str:
        """Put the output in its place, and return what Processing knows it by."""
        if self.file is None:
            return self._through_sink()
        if self.is_table:
            mode = "overwrite" if self.file.exists() else None
            checked(
                gdal.VectorTranslate(
                    str(self.file),
                    str(self.draft),
                    format="GPKG",
                    accessMode=mode,
                    layerCreationOptions=["SPATIAL_INDEX=NO"],
                )
            )
            dress(self.file, self.table, self._style, self._indexed)
        else:
            # What belonged to the file that is replaced would be applied to the new one.
            indexes = [
                self.file.with_suffix(suffix) for suffix in SHAPEFILE_INDEXES if self._driver == "ESRI Shapefile"
            ]
            for stale in (*indexes, Path(f"{self.file}-wal"), Path(f"{self.file}-shm")):
                stale.unlink(missing_ok=True)
            for ready in self._ready.iterdir():
                ready.replace(self.file.parent / ready.name)
        key = f"{self.file}|layername={self.table}" if self.is_table else str(self.file)
        if self.is_temporary:
            layer = QgsVectorLayer(key, self.label, "ogr")
            layer.loadDefaultStyle()
            key = self._context.temporaryLayerStore().addMapLayer(layer).id()
        _load_on_completion(key, self._definition, self._value, self._context)
        return key

    def _convert(self, ready: Path) -> None:
        options = FORMAT_OPTIONS.get(str(self._driver), [])
        with suppress(RuntimeError):  # GDAL raises if any plugin has asked it to
            gdal.VectorTranslate(str(ready), str(self.draft), format=self._driver, layerCreationOptions=options)
        problem = gdal.GetLastErrorMsg() or "some features were lost"
        if not ready.exists() or _feature_count(ready) != _feature_count(self.draft):
            raise InputError(f"'{self.label}' could not be saved as {self._driver} ({problem}). Save it as .gpkg.")

    def _through_sink(self) -> str:
        draft = QgsVectorLayer(str(self.draft), self.label, "ogr")
        sink, key = QgsProcessingParameters.parameterAsSink(
            self._definition, self._value, draft.fields(), draft.wkbType(), draft.crs(), self._context
        )
        if not sink.addFeatures(draft.getFeatures(), QgsFeatureSink.Flag.FastInsert):
            raise OSError(sink.lastError())
        return str(key)


def _load_on_completion(key: str, definition: Any, value: Any, context: QgsProcessingContext) -> None:
    if project := getattr(value, "destinationProject", None):
        label = value.destinationName or definition.description()
        context.addLayerToLoadOnCompletion(key, QgsProcessingContext.LayerDetails(label, project, definition.name()))


def _feature_count(path: Path) -> int:
    source = ogr.Open(str(path))
    return int(source.GetLayer(0).GetFeatureCount()) if source and source.GetLayerCount() else 0
