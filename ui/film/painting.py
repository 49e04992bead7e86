"""Painting with Qt on a picture that is an array."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from qgis.PyQt import sip
from qgis.PyQt.QtGui import QFont, QImage, QPainter

from ...crowd_core.arrays import Array

TEXT_SHARE = 0.022  # of the picture's height
LEAST_TEXT_PX = 11


@contextmanager
def painting_on(picture: Array) -> Iterator[QPainter]:
    height_px, width_px, _ = picture.shape
    image = QImage(sip.voidptr(picture.ctypes.data), width_px, height_px, QImage.Format.Format_RGBX8888)
    painter = QPainter(image)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    try:
        yield painter
    finally:
        painter.end()


def text_px(width_px: int, height_px: int) -> int:
    return max(round(TEXT_SHARE * min(height_px, width_px * 9 / 16)), LEAST_TEXT_PX)


def font(size_px: float, is_bold: bool = False) -> QFont:
    chosen = QFont("DejaVu Sans")
    chosen.setPixelSize(round(size_px))
    chosen.setBold(is_bold)
    return chosen
