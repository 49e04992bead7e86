"""While nobody is in a crowd or held up, steps and reviews are stretched. That halves the work for a thin crowd."""

from __future__ import annotations

import numpy as np

from ..arrays import dot, gathered, where_true
from ..motion.pace import Pace
from ..motion.walkers import Walkers
from .progress import Progress
from .study import Study

LONG_WALK_M = 200.0  # on average; on a shorter one, the time lost at corners and doors would count
HELD_UP_S = 20.0  # with no progress
CROWD_COUNT = 20  # people whose lists of neighbours are full
QUEUE_COUNT = 5  # people who have three neighbours and are slowed
QUEUE_CROWDING, QUEUE_PACE = 0.375, 0.6


class Pacing:
    def __init__(self, study: Study, pace: Pace, progress: Progress) -> None:
        self._site = site = study.site
        self._pace, self._progress = pace, progress
        serves_at_reviews = len(site.stops) or len(site.gates) or site.exits.every_s.any()
        may_stretch = progress.mean_route_m > LONG_WALK_M and not serves_at_reviews
        self._stretched = pace.stretched(study.settings.stretch if may_stretch else 1)

    def for_review(self, walkers: Walkers, t_s: float) -> Pace:
        if self._stretched.stretch == 1:
            return self._pace
        needs_care = (
            _has_crowd(walkers)
            or self._progress.longest_held_up_s(walkers.person, t_s) > HELD_UP_S
            or self._site.next_change_s(t_s) < t_s + self._stretched.review_s
        )
        return self._pace if needs_care else self._stretched


def _has_crowd(walkers: Walkers) -> bool:
    rows = where_true((walkers.crowding >= QUEUE_CROWDING) & (walkers.accepted_density > 0))  # no newcomers
    gain_mps = dot(gathered(walkers.velocity, rows), gathered(walkers.heading, rows))
    queueing = np.count_nonzero(gain_mps < QUEUE_PACE * walkers.free_speed_mps[rows])
    return bool(queueing >= QUEUE_COUNT or np.count_nonzero(walkers.crowding[rows] == 1) >= CROWD_COUNT)
