"""The people gathered into *blocks*: small pieces of the crowd that lie together, and get their orders as one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from ..arrays import Array, run_starts
from ..people.groups import highest_in_group
from ..people.journeys import ANY_EXIT
from ..routes.graph import STANDARD_SPEED_MPS
from ..run.states import State, first_states
from ..run.study import Study
from .ways import Tree, Ways

MOST_CELLS = 600
APART_S = 20.0  # of empty ground between two crowds
SMALL_CROWD_SHARE = 0.08  # a smaller one belongs with its neighbours, however far off
CLOSED_S = 1e4


@dataclass(frozen=True)
class Blocks:
    """Of the people who will set off and have a way."""

    people: Array
    of_people: Array  # the block of each of those
    vertex_of_people: Array
    vertex: Array  # by block, like the rest: where it lies
    size: Array
    is_free: Array  # its people have no exit and no stops of their own; else they all have the same
    person: Array  # one of its people
    ready_s: Array  # of that one, so that the blocks' times spread as the people's do
    slowness: Array  # the time that its people take over that at the standard speed
    links: Array  # (2, n): the free blocks that are neighbours

    def __len__(self) -> int:
        return len(self.size)

    def pieces(self, kind: Array) -> Array:
        """The connected pieces of free blocks of one kind, numbered from 0. Any other block has -1."""
        links = self.links[:, np.equal(*kind[self.links])]
        piece = np.full(len(self), -1)
        piece[self.is_free] = np.unique(_components(links, len(self))[self.is_free], return_inverse=True)[1]
        return piece


def find_blocks(study: Study, ways: Ways, rng: np.random.Generator) -> Blocks:
    """Some people are drawn, and everyone joins the nearest of them on foot. So blocks are small in a crowd."""
    crowd, journeys, graph = study.crowd, study.journeys, ways.graph
    people = np.flatnonzero(first_states(study).state == State.WAITING)
    vertex = ways.nearest_vertices(crowd.xy[:, people], np.isfinite(ways.to_nearest_exit.cost_s))
    people, vertex = people[vertex >= 0], vertex[vertex >= 0]

    cost_s = np.minimum(ways.start_cost_s, CLOSED_S)
    drawn = rng.permutation(vertex)
    seeds = drawn[np.sort(np.unique(drawn, return_index=True)[1])[:MOST_CELLS]]
    # Every piece of ground that is joined to no other needs a seed of its own.
    while len(lost := vertex[(cell := ways.towards(seeds, cost_s).root[vertex]) < 0]):
        seeds = np.append(seeds, np.unique(lost)[:MOST_CELLS])
    leader = highest_in_group(np.arange(len(people)), crowd.group[people])
    journey = (journeys.first_stage * len(journeys.sets) + journeys.choice)[people]
    key = journey * graph.xy.shape[1] + cell[leader]
    _, first, block, size = np.unique(key, return_index=True, return_inverse=True, return_counts=True)
    is_free = journey[first] == ANY_EXIT

    at_home = np.flatnonzero((cell == cell[leader]) & is_free[block])
    of_vertex = np.full(graph.xy.shape[1], -1)
    of_vertex[vertex[at_home]] = block[at_home]
    return Blocks(
        people=people,
        of_people=block,
        vertex_of_people=vertex,
        vertex=cell[leader[first]],
        size=size,
        is_free=is_free,
        person=people[first],
        ready_s=crowd.ready_s[people[first]],
        slowness=np.bincount(block, STANDARD_SPEED_MPS / crowd.speed_mps[people], len(size)) / size,
        links=_links(ways, ways.towards(np.unique(vertex[at_home]), cost_s), of_vertex, size * is_free),
    )


def _links(ways: Ways, nearest: Tree, of_vertex: Array, size: Array) -> Array:
    """Blocks are neighbours where the ground nearest to the one meets that nearest to the other."""
    edges = ways.graph.edges
    owner = np.where(nearest.root >= 0, of_vertex[nearest.root.clip(0)], -1).astype(np.int32)[edges]
    rows = np.flatnonzero((owner[0] >= 0) & (owner[0] < owner[1]))
    is_open = np.minimum(ways.least_cost_s[rows], ways.least_cost_s[ways.reverse[rows]]) < np.inf
    rows = rows[is_open]
    gap_s = nearest.cost_s[edges[:, rows]].sum(axis=0) + ways.graph.walk_s[rows]
    pair = owner[0, rows].astype(int) * len(size) + owner[1, rows]
    order = np.lexsort((gap_s, pair))
    closest = order[run_starts(pair[order])]
    links, is_close = owner[:, rows[closest]], gap_s[closest] <= APART_S
    crowd = _components(links[:, is_close], len(size))
    is_small = np.bincount(crowd, size, len(size))[crowd] < SMALL_CROWD_SHARE * size.sum()
    return np.asarray(links[:, is_close | is_small[links].any(axis=0)])


def _components(links: Array, count: int) -> Array:
    """`links` must be sorted by their first row."""
    first = np.searchsorted(links[0], np.arange(count + 1))
    matrix = csr_matrix((np.ones(links.shape[1]), np.ascontiguousarray(links[1]), first), (count, count))
    return np.asarray(connected_components(matrix, connection="weak")[1])
