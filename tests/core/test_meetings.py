"""The lists of pairs, against a look at every two people."""

from dataclasses import fields

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from shapely import box

from crowd_core import Walkable
from crowd_core.arrays import from_segment, norm
from crowd_core.body import LEAST_SPACING_M
from crowd_core.motion.deadlock import deadlocked
from crowd_core.motion.meetings import foresee_meetings
from crowd_core.motion.nearest import NOWHERE_M, OneByOne, PairByPair
from crowd_core.motion.neighbours import NeighbourSearch
from crowd_core.motion.segment_grid import SegmentGrid
from crowd_core.motion.walkers import Walkers
from crowd_core.threads import Threads
from tests.scenes import layer

REVIEW_S, THREADS = 0.5, Threads(1)
GROUND = Walkable(layer(box(-20, -20, 20, 20)))


def search(xy, was_thin=False):
    searching = NeighbourSearch(8, THREADS)
    if was_thin:
        searching.begin(1000 * xy, 2.5)()
    return searching.begin(xy, 2.5)()


@given(st.integers(0, 10**6), st.integers(1, 150), st.floats(2, 40), st.just(0))
@example(1, 100, 10, 70_000)
def test_both_ways_of_searching_give_the_same_lists(seed, count, side_m, far_off):
    """With many people, a distance must give up some of its bits."""
    xy = np.hstack(
        [side_m * np.random.default_rng(seed).random((2, count)), 50 + 3 * np.tile(np.arange(far_off), (2, 1))]
    )
    searches, rows = [kind(xy, 2.5, THREADS) for kind in (OneByOne, PairByPair)], np.arange(0, count, 2)
    for places in (range(8), range(8, 20)):
        (_, wanted_m), (index, found_m) = (nearest.search(rows, places)() for nearest in searches)
        assert found_m == pytest.approx(wanted_m, abs=1e-5)
        assert np.hypot(*(xy[:, index] - xy[:, None, rows])) == pytest.approx(found_m % NOWHERE_M, abs=1e-5)


@given(st.integers(0, 10**6), st.integers(2, 150), st.floats(2, 20), st.booleans())
def test_whoever_could_meet_is_listed_once_and_a_neighbour_stays_seen(seed, count, side_m, was_thin):
    rng = np.random.default_rng(seed)
    xy = side_m * rng.random((2, count))
    neighbours = search(xy, was_thin)
    first, second, is_seen, safe_mps = foresee_meetings(neighbours, 2 * rng.random(count), REVIEW_S)
    listed = {frozenset(pair): seen for *pair, seen in zip(first, second, is_seen)}
    assert len(listed) == len(first)
    assert (first != second).all()
    for one, other, distance_m in zip(*np.triu_indices(count, 1), pdist(xy.T)):
        pair = frozenset((one, other))
        assert pair in listed or distance_m - (safe_mps[one] + safe_mps[other]) * REVIEW_S > LEAST_SPACING_M - 1e-5
        assert listed.get(pair, False) == (one in neighbours.index[:, other] or other in neighbours.index[:, one])


def test_a_dense_stream_is_not_held_back_by_short_lists():
    xy = 0.55 * np.indices((20, 20)).reshape(2, -1) + np.random.default_rng(0).uniform(0, 0.05, (2, 400))
    neighbours = search(xy)
    standing, walking = (foresee_meetings(neighbours, np.full(400, mps), REVIEW_S)[3] for mps in (0, 0.8))
    assert np.median(standing) < 0.6
    assert walking.min() > 0.9


@given(st.floats(0.4, 0.7), st.floats(-20, 20), st.booleans())
def test_nobody_is_missed_on_a_lattice_where_many_are_equally_near(spacing_m, shift_m, was_thin):
    column, row = np.indices((12, 12)).reshape(2, -1)
    xy = (shift_m + spacing_m * np.array([column + row % 2 / 2, 0.866 * row])).astype(np.float32).astype(float)
    first, second, _, safe_mps = foresee_meetings(search(xy, was_thin), np.ones(144), REVIEW_S)
    is_listed, (one, other) = np.zeros((144, 144), bool), np.triu_indices(144, 1)
    is_listed[first, second] = is_listed[second, first] = True
    could_meet = pdist(xy.T) - (safe_mps[one] + safe_mps[other]) * REVIEW_S < LEAST_SPACING_M - 1e-5
    assert is_listed[one, other][could_meet].all()


def test_only_those_who_wait_for_nobody_or_in_a_ring_are_deadlocked():
    """Queues of ten with a head who walks, one who is held, and one who does neither; and a ring of eight."""
    turn = np.arange(8) * np.pi / 4
    ring = np.array([np.cos(turn), np.sin(turn)])
    xy = np.hstack([[np.tile(0.8 * np.arange(10), 3), np.repeat([0.0, 10, 20], 10)], 0.8 * ring + 40])
    heading = np.hstack([np.tile([[-1], [0]], 30), [-ring[1], ring[0]]])
    halted, is_held = np.minimum(np.arange(38), 1), np.arange(38) == 10
    columns = dict.fromkeys((field.name for field in fields(Walkers)), np.zeros(38))
    walkers = Walkers(**{**columns, "xy": xy, "heading": heading, "halted": halted, "is_held": is_held})
    assert deadlocked(walkers, search(xy), 0.83).tolist() == [20, *range(30, 38)]


@given(st.integers(0, 10**6), st.floats(0.3, 4), st.integers(1, 3))
def test_every_wall_within_reach_is_found_once(seed, reach_m, cell_m):
    """Some run along the grid, and some have no length."""
    rng = np.random.default_rng(seed)
    start, xy = rng.uniform(-8, 8, (2, 30)), rng.uniform(-19, 19, (2, 1000)).astype(np.float32)
    span = rng.uniform(-12, 12, (2, 30)) * (rng.random((2, 30)) > 0.2)
    near = SegmentGrid(GROUND, start, start + span, reach_m, cell_m).near(xy, np.zeros(1000, int), reach_m)
    found = np.bincount(30 * near.walker + near.segment, minlength=30_000).reshape(-1, 30)
    distance_m = norm(from_segment(xy[:, :, None] - start[:, None], span[:, None]))
    is_clear_case = np.abs(distance_m - reach_m) > 1e-4
    assert (found == (distance_m < reach_m))[is_clear_case].all()
