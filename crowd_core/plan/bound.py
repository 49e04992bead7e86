"""A time before which no plan can have 90% out: the greatest of what the walks, the narrows and the streets allow."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..features import Features
from ..feedback import Feedback
from ..run.study import Study
from .cut import Cut, Throughput
from .limits import Leavers, find_leavers
from .narrows import Narrows
from .passages import Passages
from .setups import NOISE_SHARE, SHARE
from .streams import Quickest, Streams
from .ways import Ways

FULL = "full exit"
NEAREST_SHARES = (0, 0.25, 0.45)  # of those behind the cut, who are taken to be out and in nobody's way
NO_CUT = Features.of([], "cut", name="", kind="", street="", level=0, width_m=0.0, share=0.0, gain_s=0.0)


@dataclass(frozen=True)
class Bound:
    """The times are None if 90% can never be out."""

    time_s: float | None
    alone_s: float | None  # if nobody were in anyone's way
    cut: Features

    @property
    def is_set_by_queues(self) -> bool:
        return bool(self.time_s and self.time_s > (1 + NOISE_SHARE) * (self.alone_s or 0))


def lower_bound(study: Study, ways: Ways, narrows: Narrows, feedback: Feedback) -> Bound:
    exits = study.site.exits
    to_exit_s = ways.to_exits(exits.capacity > 0, ways.least_cost_s).cost_s
    leavers = find_leavers(study, ways, to_exit_s, SHARE)
    if leavers.wanted <= 0:
        return Bound(0.0, 0.0, NO_CUT)
    if np.isinf(alone_s := leavers.alone_bound_s):
        return Bound(None, None, NO_CUT)

    passages = Passages(ways, narrows, leavers, to_exit_s, study.settings.exit_flow_per_m_s)
    throughput = Throughput(passages, leavers)
    feedback.progress(0.2)
    if np.isinf(time_s := throughput.earliest_s()):
        return Bound(None, alone_s, NO_CUT)
    feedback.progress(0.3)
    cut = throughput.minimum_cut(1.01 * time_s + 1)
    limits = [Quickest(time_s, passages.flow_per_s)]
    if np.isfinite(leavers.flow_factor):
        limits += _quickest_streams(
            Streams(ways, narrows, passages, leavers), passages, leavers, cut, feedback.stage(0.4, 1)
        )
    limit = max(limits, key=lambda it: it.time_s)
    time_s, alone_s = (float(np.floor(10 * it) / 10) for it in (limit.time_s, alone_s))
    return Bound(time_s, alone_s, _cut_layer(ways, narrows, passages, cut, limit, time_s - alone_s))


def _quickest_streams(
    streams: Streams, passages: Passages, leavers: Leavers, cut: Cut, feedback: Feedback
) -> Iterator[Quickest]:
    """Any part of the crowd gives a bound, if all the others count as out. Those nearest to an exit weaken it."""
    behind = np.flatnonzero(cut.is_behind)
    behind = behind[np.argsort((leavers.ready_s + leavers.walk_s)[behind])]
    is_shut = np.isin(np.arange(len(passages.narrow)), cut.passage[cut.is_full])
    granted = np.where(cut.is_full, passages.room[cut.passage], passages.at_once[cut.passage]).sum()
    for done, share in enumerate(NEAREST_SHARES):
        feedback.progress(done / len(NEAREST_SHARES))
        rest = behind[int(share * len(behind)) :]
        if (count := leavers.wanted - (len(leavers.vertex) - len(rest)) - granted) >= 1:
            stream = streams.quickest(leavers.vertex[rest], count, is_shut)
            yield replace(stream, time_s=leavers.ready_s[rest].min() + stream.time_s)


def _cut_layer(
    ways: Ways, narrows: Narrows, passages: Passages, cut: Cut, limit: Quickest, most_gain_s: float
) -> Features:
    """The busiest first. One more metre raises a narrow's flow in proportion, which shortens every queue."""
    narrow, walkable = passages.narrow[cut.passage], ways.site.walkable
    lines, width_m, set_per_s = narrows.lines[narrow], narrows.width_m[narrow], narrows.sustained_per_s[narrow]
    flow_per_s = np.minimum(limit.flow_per_s[cut.passage], set_per_s) * ~cut.is_full
    busy_s = (limit.time_s - passages.first_out_s[cut.passage]).clip(0)
    added_per_s = flow_per_s / width_m * (flow_per_s < (1 - NOISE_SHARE) * set_per_s)
    gain_s = np.minimum(busy_s * added_per_s / np.maximum(flow_per_s.sum() + added_per_s, 1e-9), most_gain_s)
    passed = np.where(cut.is_full, passages.room[cut.passage], flow_per_s * busy_s)
    layer = Features.of(
        walkable.to_world(lines),
        "cut",
        name=narrows.names[narrow],
        kind=np.where(cut.is_full, FULL, narrows.kind[narrow]).astype(object),
        street=narrows.streets(narrow),
        level=walkable.level_of(lines),
        width_m=width_m.round(2),
        share=(passed / max(passed.sum(), 1)).round(3),
        gain_s=gain_s.round(1),
    )
    return layer.take(np.argsort(-passed, kind="stable"))
