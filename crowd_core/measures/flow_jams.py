"""The jams of the flow model, ranked by the time lost in them. A jam is a queue, with those that it holds up."""

from __future__ import annotations

import numpy as np
import shapely
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from ..arrays import Array, run_starts
from ..city.exits import Exits
from ..features import Features
from ..flow.capacity import CALM_DENSITY
from ..flow.places import LONGEST_PLACE_M
from ..flow.queue_log import FlowQueues
from ..shapes import coordinates, multipolygon, union_by
from .bottlenecks import LEAST_DELAY_S, LEAST_JAM_S, ON_STREET_M, exits_at, jam_layer, names_at
from .queues import Queues, Tally


def flow_jams(queues: FlowQueues, exits: Exits) -> Features:
    """With the fields of the crowd's jams. Those that need bodies are empty."""
    lengths, waits, walkable = queues.lengths, queues.waits, queues.network.walkable
    jam, delay_s = _ranked(queues)
    count, rows = len(delay_s), np.flatnonzero(jam[lengths.passage] >= 0)
    rows = rows[np.argsort(jam[lengths.passage[rows]], kind="stable")]
    starts = run_starts(jam[lengths.passage[rows]])

    passages = np.flatnonzero(jam >= 0)
    at_head_s = np.bincount(waits.passage, waits.wait_s, len(jam))[passages]
    passages = passages[np.lexsort((-at_head_s, jam[passages]))]
    heads = queues.passage_lines[passages[run_starts(jam[passages])]]
    middles = shapely.line_interpolate_point(heads, 0.5, normalized=True)

    tallies = Queues(Tally(), Tally())
    tallies.waits_s.add(waits.passage, waits.person, waits.wait_s.astype(float))
    tallies.heads.add(lengths.passage, np.unique(lengths.from_s, return_inverse=True)[1], lengths.people)
    return jam_layer(
        _outlines(queues, rows, jam, count),
        names_at(walkable, coordinates(middles), ON_STREET_M),
        exits_at(exits, middles, np.arange(count), count),
        delay_s,
        np.minimum.reduceat(lengths.from_s[rows], starts),
        np.maximum.reduceat(lengths.to_s[rows], starts),
        tallies.fields(jam, count),
    )


def _ranked(queues: FlowQueues) -> tuple[Array, Array]:
    """The jam of each passage, or -1; and the time lost in each jam."""
    lengths, count = queues.lengths, len(queues.passage_lines)
    lasts_s = lengths.to_s - lengths.from_s
    # A full place is put down to its longest queue.
    place = np.append(lengths.place, queues.spills[1]) + 1
    person_s = csr_matrix(
        (lengths.people * lasts_s, (lengths.place + 1, lengths.passage)), (place.max(initial=0) + 1, count)
    )
    held, full = queues.spills[:, person_s.getnnz(axis=1)[queues.spills[1] + 1] > 0]
    cause = np.asarray(person_s.argmax(axis=1)).ravel()[full + 1]
    patches, patch = connected_components(csr_matrix((np.ones(len(held)), (held, cause)), (count, count)), False)

    delay_s = np.bincount(patch[queues.waits.passage], queues.waits.wait_s, patches)
    is_jam = (delay_s >= LEAST_DELAY_S) & (np.bincount(patch[lengths.passage], lasts_s, patches) > LEAST_JAM_S)
    order = np.flatnonzero(is_jam)[np.argsort(-delay_s[is_jam], kind="stable")]
    jam = np.full(patches, -1)
    jam[order] = np.arange(len(order))
    return jam[patch], delay_s[order]


def _outlines(queues: FlowQueues, rows: Array, jam: Array, count: int) -> Array:
    """About as much of each place as its queue needs when it is longest. `rows` are of the lengths, sorted by jam."""
    network, lengths = queues.network, queues.lengths
    rows = rows[np.lexsort((-lengths.people[rows], lengths.passage[rows], jam[lengths.passage[rows]]))]
    rows = rows[run_starts(lengths.passage[rows])]
    passage, place, needed_m2 = lengths.passage[rows], lengths.place[rows], lengths.people[rows] / CALM_DENSITY
    reach_m = np.maximum(np.sqrt(2 * needed_m2 / np.pi), LONGEST_PLACE_M * needed_m2 / network.area_m2[place].clip(1))
    around = shapely.buffer(queues.passage_lines[passage], np.minimum(reach_m, 4 * LONGEST_PLACE_M), quad_segs=4)
    used, which = np.unique(place, return_inverse=True)
    owner = np.full(len(network.area_m2) + 1, -1)
    owner[used] = np.arange(len(used))
    ground = np.where(place < 0, around, network.outlines(owner[:-1], len(used))[which])
    whole = union_by(shapely.intersection(ground, around), jam[passage], count)
    return network.walkable.to_world(Features.of(list(map(multipolygon, whole))).shapes)
