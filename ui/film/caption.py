"""The clock, the count and the legend."""

from __future__ import annotations

from itertools import chain

import numpy as np
from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QFontMetricsF, QPainter

from ...crowd_core import Features, InputError
from ...crowd_core.arrays import Array
from ...crowd_core.run.result import CAUGHT, EVACUATED, INSIDE, STATUSES, STAYED, UNPLACED, UNREACHABLE
from ..layers.styles import SPEED_CLASSES
from . import palette
from .controls import Controls
from .motion import Moment
from .painting import font, painting_on, text_px
from .settings import FilmSettings
from .town import Town

PAPER = QColor(255, 255, 255, 228)
BAR_LINES = 2.0  # the height of the legend, in heights of its text
NOT_WALKING = {UNREACHABLE: "with no way out", UNPLACED: "not placed", CAUGHT: "get caught", STAYED: "stay behind"}


class Tally:
    """The count. The frames hold only those who are on the scene; the outcomes tell of the others."""

    def __init__(self, outcomes: Features | None) -> None:
        self._outcomes = outcomes
        self.ends_empty = False  # the frames alone do not say whether the last walkers left or the run was stopped
        if outcomes is None:
            return
        for name in ("person", "status", "depart_s", "arrive_s"):
            if not outcomes.has(name):
                raise InputError(f"Layer '{outcomes.name}' has no field '{name}'. Choose the run's 'Outcomes'.")
        status = np.array([*STATUSES, ""])[outcomes.choices("status", STATUSES)]
        self._depart_s = np.sort(outcomes.numbers("depart_s", 0, 1e9)[np.isin(status, [EVACUATED, INSIDE])])
        self._arrive_s = np.sort(outcomes.numbers("arrive_s", 0, 1e9)[status == EVACUATED])
        self._others = [f"{n:,} {words}" for key, words in NOT_WALKING.items() if (n := (status == key).sum())]
        self.ends_empty = not (status == INSIDE).any()

    def check(self, sightings: Array) -> None:
        """Outcomes of another run would put a wrong count on a film that looks right."""
        if (outcomes := self._outcomes) is None:
            return
        person, last_s = outcomes.loose_numbers("person"), outcomes.loose_numbers("arrive_s")
        order = np.argsort(person)
        row = np.append(order, -1)[np.searchsorted(person[order], sightings["person"])]
        is_known = np.append(person, np.nan)[row] == sightings["person"]
        for seen in sightings[~is_known | (sightings["t_s"] > np.append(last_s, 0)[row] + 0.01)][:1]:
            raise InputError(
                f"Person {seen['person']} is walking at {seen['t_s']:g} s, but not by layer '{outcomes.name}'. "
                "Give the outcomes of the same run."
            )

    def lines(self, t_s: float, in_frame: int) -> list[str]:
        if self._outcomes is None:
            return [f"{in_frame:,} on their way"]
        set_off, out = (np.searchsorted(times_s, t_s, "right") for times_s in (self._depart_s, self._arrive_s))
        return [f"{out:,} of {len(self._outcomes):,} out", *self._others, f"{set_off - out:,} on their way"]


class Caption:
    def __init__(
        self,
        tally: Tally,
        town: Town,
        controls: Controls,
        times_s: Array,
        settings: FilmSettings,
        credit: str,
        pale_means: str,
    ) -> None:
        self._tally, self._town, self._credit = tally, town, " ".join(credit.split())
        self._controls = controls
        self._keys = [(colour, label) for _, _, colour, label in SPEED_CLASSES]
        self._keys += dict(controls.keys + ([(palette.CLOSED, "Closed")] if len(town.closed) else [])).items()
        self._keys += [(palette.PALE_KEY, f"Pale: {pale_means}")] if pale_means else []
        self._text_px, pace = text_px(*settings.size_px), np.ptp(times_s) * settings.pictures_per_s / len(times_s)
        self._pace = f"at {float(f'{pace:.2g}'):,g}× speed" if pace else ""
        self._panel_px = 0.0  # it never shrinks, or it would flicker

    def add(self, picture: Array, moment: Moment) -> Array:
        with painting_on(picture) as painter:
            self._paint_panel(painter, moment)
            self._paint_legend(painter, *picture.shape[1::-1])
        return picture

    def _paint_panel(self, painter: QPainter, moment: Moment) -> None:
        em, lines = self._text_px, self._tally.lines(moment.t_s, len(moment.person))
        if below := self._town.is_below(moment.level, moment.z_m).sum():
            lines[-1] += f", {below:,} below ground"
        lines += self._controls.countdowns(moment.t_s)
        minutes, seconds = divmod(int(moment.t_s + 1e-6), 60)
        clock = f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02} min"
        large, bold, plain = font(1.8 * em, True), font(1.1 * em, True), font(em)
        clock_px = QFontMetricsF(large).horizontalAdvance(f"{clock} ")
        fonts = [bold, *[plain] * (len(lines) - 1)]
        self._panel_px = max(
            self._panel_px,
            clock_px + QFontMetricsF(plain).horizontalAdvance(self._pace),
            *(QFontMetricsF(own).horizontalAdvance(line) for own, line in zip(fonts, lines)),
        )
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(PAPER)
        painter.drawRoundedRect(QRectF(em, em, self._panel_px + 1.6 * em, (3 + 1.45 * len(lines)) * em), em / 3, em / 3)
        painter.setPen(QColor(palette.INK))
        texts = [(large, 0, 0, clock), (plain, clock_px, 0, self._pace)]
        for own, x_px, row, text in texts + [(fonts[n], 0, n + 1.1, line) for n, line in enumerate(lines)]:
            painter.setFont(own)
            painter.drawText(QPointF(1.8 * em + x_px, (3.15 + 1.45 * row) * em), text)

    def _paint_legend(self, painter: QPainter, width_px: int, height_px: int) -> None:
        em = self._text_px
        bar = QRectF(0, height_px - BAR_LINES * em, width_px, BAR_LINES * em)
        painter.fillRect(bar, PAPER)
        keys = self._keys
        needed_px = QFontMetricsF(font(em)).horizontalAdvance("".join(f"●  {label}    " for _, label in keys))
        painter.setFont(font(em * min(0.9, (width_px - em) / needed_px)))
        bar.adjust(em, 0, -em / 2, 0)
        for colour, text in chain(*(((dot, "● "), (palette.INK, f"{label}    ")) for dot, label in keys)):
            painter.setPen(QColor(colour))
            painter.drawText(bar, Qt.AlignmentFlag.AlignVCenter, text)
            bar.setLeft(bar.left() + QFontMetricsF(painter.font()).horizontalAdvance(text))

        if self._credit:
            painter.setFont(font(0.8 * em))
            credit_px = QFontMetricsF(painter.font()).horizontalAdvance(self._credit)
            box = QRectF(0, bar.top() - 1.3 * em, credit_px + 1.5 * em, 1.3 * em)
            painter.fillRect(box, PAPER)
            painter.drawText(box.adjusted(em, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, self._credit)
