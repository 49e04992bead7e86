"""The map view of a film."""

from __future__ import annotations

import numpy as np
import shapely
from qgis.core import QgsGeometry
from qgis.PyQt.QtCore import QLineF, QPointF, Qt
from qgis.PyQt.QtGui import QColor, QFontMetricsF, QPainter, QPen, QPolygonF

from ...crowd_core import Features, Feedback
from ...crowd_core.arrays import Array
from ...crowd_core.body import BODY_RADIUS_M
from ...crowd_core.shapes import POLYGON, polygon_union, single_parts
from ..layers.colours import ONE_WAY, TRAIN
from ..layers.styles import SPEED_CLASSES, speed_class
from ..ticks import ticks
from . import palette
from .caption import BAR_LINES, PAPER
from .controls import Controls
from .motion import Moment
from .painting import font, painting_on, text_px
from .town import Town

FILLED_SHARE = 0.94  # of the picture
CLOCK_SHARE = 0.22
LEAST_DOT_SHARE = 0.005  # of the picture's height
BELOW_GROUND_OPACITY = 0.25
ARROW_DOTS = 3.5  # the length of an arrow's head
MOST_NAMES = 12  # more would hide the crowd


class MapView:
    def __init__(
        self, town: Town, controls: Controls, bounds: Array, size_px: tuple[int, int], feedback: Feedback
    ) -> None:
        """`bounds` is the low and the high corner of what must show, above the legend."""
        self._town, self._free_px = town, np.array(size_px) - [0, BAR_LINES * text_px(*size_px)]
        self._centre = bounds.mean(axis=0)
        self._px_per_m = FILLED_SHARE * (self._free_px / np.ptp(bounds, axis=0)).min()
        # Spare room goes to the top and the left, where the clock is.
        spare_px = FILLED_SHARE * self._free_px - np.ptp(bounds, axis=0) * self._px_per_m
        self._centre_px = (self._free_px + np.minimum(spare_px, CLOCK_SHARE * self._free_px)) / 2
        self._dot_px = max(2 * BODY_RADIUS_M * self._px_per_m, LEAST_DOT_SHARE * size_px[1], 2.5)
        self._controls, self._marks = controls, controls.marks(ARROW_DOTS * self._dot_px / self._px_per_m)
        self._text_px = text_px(*size_px)
        self._background = np.full((size_px[1], size_px[0], 4), 255, np.uint8)
        self._background[..., :3] = np.rint(255 * palette.rgb(palette.MAP_LAND))

        def ways(is_chosen: Array) -> Array:
            return np.array([polygon_union(town.scene.shapes[is_chosen])])

        above = [ways(town.level == level) for level in np.unique(town.level[town.level > town.surface_level])]
        layers = [
            (town.obstacles.shapes[town.is_water], palette.WATER, palette.WATER),
            (town.footprints.shapes, palette.WALL, palette.MAP_OUTLINE),
            (ways(town.level < town.surface_level), palette.MAP_TUNNEL, palette.MAP_TUNNEL),
            (ways(town.level == town.surface_level), palette.MAP_PAVING, palette.MAP_EDGE),
            (town.obstacles.shapes[~town.is_water], palette.STONE, palette.STONE),
            *((deck, palette.MAP_PAVING, palette.INK) for deck in above),
        ]
        with painting_on(self._background) as painter:
            for number, (shapes, fill, outline) in enumerate(layers):
                feedback.progress(number / len(layers))
                self._paint(painter, shapes, fill, QPen(QColor(outline), 0.6))
            self._paint(painter, town.closed, palette.CLOSED, QPen(QColor(palette.CLOSED), self._dot_px))
            self._paint(painter, town.exits.shapes, palette.EXIT, QPen(QColor(palette.EXIT), self._dot_px))
            self._paint_scale(painter, self._text_px)

    def draw(self, moment: Moment) -> Array:
        picture, xy_px = self._background.copy(), self._to_px(moment.xy.T)
        kind, is_below = speed_class(moment.speed_mps), self._town.is_below(moment.level, moment.z_m)
        marks = self._marks.take(self._controls.shown_at(moment.t_s))
        with painting_on(picture) as painter:
            for colour in dict.fromkeys(marks.column("colour").tolist()):
                pen = QPen(QColor(colour), 0.5 if colour == ONE_WAY else self._dot_px * (2 if colour == TRAIN else 0.6))
                self._paint(painter, marks.shapes[marks.column("colour") == colour], colour, pen)
            for is_layer, opacity in ((is_below, BELOW_GROUND_OPACITY), (~is_below, 1)):
                painter.setOpacity(opacity)
                for number, (_, _, colour, _) in reversed(list(enumerate(SPEED_CLASSES))):  # a jam goes on top
                    painter.setPen(QPen(QColor(colour), self._dot_px, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
                    painter.drawPoints(_qt_points(xy_px[is_layer & (kind == number)]))
            self._paint_names(painter, marks.take(np.flatnonzero(marks.is_filled("name"))))
        return picture

    def _to_px(self, xy: Array) -> Array:
        return (xy - self._centre) * [self._px_per_m, -self._px_per_m] + self._centre_px

    def _paint(self, painter: QPainter, shapes: Array, fill: str, outline: QPen) -> None:
        painter.setBrush(QColor(fill))
        painter.setPen(outline)
        polygons = single_parts(shapely.transform(shapes, self._to_px), POLYGON)[0]
        picture = shapely.box(0, 0, *self._background.shape[1::-1])
        for blob in shapely.to_wkb(polygons[shapely.intersects(picture, polygons)]):
            geometry = QgsGeometry()
            geometry.fromWkb(blob)
            geometry.constGet().draw(painter)

    def _paint_names(self, painter: QPainter, marks: Features) -> None:
        if len(marks) > MOST_NAMES:
            return
        painter.setFont(font(0.75 * self._text_px, is_bold=True))
        west, _, east, north = shapely.bounds(marks.shapes).T
        tops_px = self._to_px(np.column_stack([(west + east) / 2, north]))
        for name, colour, (x, y) in zip(marks.texts("name"), marks.column("colour").tolist(), tops_px):
            box = QFontMetricsF(painter.font()).boundingRect(name).adjusted(-3, 0, 3, 0)
            box.moveCenter(QPointF(x, y - box.height() / 2 - 1.5 * self._dot_px))
            painter.fillRect(box, PAPER)
            painter.setPen(QColor(colour))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, name)

    def _paint_scale(self, painter: QPainter, text_px: int) -> None:
        length_m, (right, bottom) = ticks(self._free_px[0] / self._px_per_m, 20)[1], self._free_px - text_px
        left = right - length_m * self._px_per_m
        painter.setPen(QPen(QColor(palette.INK), text_px / 8))
        painter.setFont(font(text_px))
        painter.drawLine(QLineF(left, bottom, right, bottom))
        painter.drawText(QPointF(left, bottom - text_px / 2), f"{length_m:,g} m")


def _qt_points(xy: Array) -> QPolygonF:
    points = QPolygonF()
    points.fill(QPointF(), len(xy))
    if len(xy):
        np.frombuffer(points.data().asarray(xy.nbytes))[:] = xy.ravel()
    return points
