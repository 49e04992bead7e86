"""An OpenStreetMap file, read by GDAL."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import shapely
from osgeo import gdal
from qgis.core import QgsCoordinateReferenceSystem

from ...crowd_core import Features, Feedback, InputError
from ...crowd_core.cache import NO_CACHE, Cache
from ...crowd_core.shapes import Shape, coordinates
from ..resources import RESOURCES
from .crs import reprojected, utm_zone, wgs84
from .geopackage import gdal_messages
from .osm_gaps import check_nodes
from .osm_listing import Listing
from .osm_outlines import with_lost_areas
from .osm_xml import is_xml, stated_bounds, tidied

LAYERS = ("points", "lines", "multipolygons")
CONFIGURATION = RESOURCES / "osmconf.ini"
OPEN_OPTIONS = [f"CONFIG_FILE={CONFIGURATION}", "USE_CUSTOM_INDEXING=NO"]  # ids may be out of order
USED_POINTS = "entrance IS NOT NULL OR barrier IS NOT NULL OR highway = 'elevator'"
LARGEST_FILE_MB = 1_000
FEATURES_BETWEEN_REPORTS = 2_000

Content = tuple[list[Features], Shape]  # the layers, and the bounds in the header or None


class OsmFile:
    """The tagged features of a file, in longitude and latitude."""

    def __init__(
        self, path: Path, window: tuple[float, ...] | None, feedback: Feedback, cache: Cache = NO_CACHE
    ) -> None:
        """`window` is west, south, east and north; features outside it are skipped."""
        if not path.is_file():
            raise InputError(f"The map '{path}' does not exist. Choose an .osm or .osm.pbf file.")
        if (size_mb := path.stat().st_size / 1e6) > LARGEST_FILE_MB:
            raise InputError(
                f"The map '{path.name}' has {size_mb:,.0f} MB; the limit is {LARGEST_FILE_MB:,} MB. "
                "Cut out the town first, for example with 'osmium extract'."
            )
        self.layers, self.header_bounds = cache.call(_read, path, window, feedback=feedback)
        xy = coordinates(self.layers[1].shapes)
        # A point of the map itself: between the two sides of the 180th meridian lies the far side of the Earth.
        self.utm = utm_zone(*np.sort(xy)[:, xy.shape[1] // 2] if xy.size else (0, 0))

    def projected(self, crs: QgsCoordinateReferenceSystem) -> tuple[list[Features], Shape | None]:
        """The points, lines and polygons, and the bounds in the header, in another CRS."""
        bounds = self.header_bounds and reprojected(shapely.segmentize(self.header_bounds, 0.01), wgs84(), crs)
        return [replace(layer, shapes=reprojected(layer.shapes, wgs84(), crs)) for layer in self.layers], bounds


def _read(path: Path, window: tuple[float, ...] | None, feedback: Feedback) -> Content:
    with TemporaryDirectory() as scratch, gdal_messages() as messages:
        try:
            is_text = is_xml(path)
            tidy = tidied(path, Path(scratch) / "tidy.osm", feedback) if is_text else path
            layers, header_bounds = _read_tidy(tidy, path.name, window, feedback)
            header_bounds = (is_text and stated_bounds(path)) or header_bounds
        except InputError:
            raise
        except (RuntimeError, SyntaxError, KeyError, ValueError) as error:  # from GDAL, or from damaged XML
            messages.append((gdal.CE_Failure, str(error)))
        for failure in [text for kind, text in messages if kind >= gdal.CE_Failure][:1]:
            raise InputError(
                f"The map '{path.name}' is damaged, or is no OpenStreetMap file ({failure.strip()}). "
                "Unpack it if it is compressed, or download it again as .osm or .osm.pbf; from Overpass, as XML."
            )
        listing = Listing(tidy)
        check_nodes(listing, header_bounds, path.name, feedback)
        layers[2] = with_lost_areas(tidy, listing.multipolygons, layers[2], window)
    return layers, header_bounds


def _read_tidy(path: Path, map_name: str, window: tuple[float, ...] | None, feedback: Feedback) -> Content:
    source = gdal.OpenEx(str(path), gdal.OF_VECTOR, ["OSM"], OPEN_OPTIONS)
    if source is None:
        raise RuntimeError("GDAL cannot open it")
    bounds = source.GetLayerByName("lines").GetExtent(force=False, can_return_null=True)
    header_bounds = bounds and shapely.box(bounds[0], bounds[2], bounds[1], bounds[3])
    source.GetLayerByName("points").SetAttributeFilter(USED_POINTS)
    for name in LAYERS if window else ():
        source.GetLayerByName(name).SetSpatialFilterRect(*window or ())

    rows: dict[str, list[Any]] = {name: [] for name in LAYERS}
    for number, (feature, layer, share) in enumerate(_all_features(source)):
        if number % FEATURES_BETWEEN_REPORTS == 0:
            feedback.progress(max(share, 0))
        if layer.GetName() in rows and (geometry := feature.GetGeometryRef()):
            geometry.CloseRings()
            values = map(feature.GetFieldAsString, range(feature.GetFieldCount()))
            rows[layer.GetName()].append([bytes(geometry.ExportToWkb()), *values])
    return [_features(source.GetLayerByName(name), rows[name], map_name) for name in LAYERS], header_bounds


def _all_features(source: Any) -> Any:
    while (found := source.GetNextFeature(include_layer=True, include_pct=True))[0] is not None:
        yield found


def _features(layer: Any, rows: list[Any], name: str) -> Features:
    names = [field.GetName() for field in layer.schema]
    blobs, *columns = np.array(rows, object).reshape(-1, len(names) + 1).T
    fields = dict(zip(names, columns))
    fields["osm_id"] = np.where(fields["osm_id"] == "", fields.get("osm_way_id", ""), fields["osm_id"])
    fields = {key: np.where(values == "", np.array(None), values) for key, values in fields.items()}
    return Features(shapely.from_wkb(blobs, on_invalid="ignore"), fields, name, fields["osm_id"])
