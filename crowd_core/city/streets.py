"""The street graph: the centre lines that road polygons were made from, kept beside those polygons.

A line has the fields `way` (its number, which its polygons carry too), `osm_id`, `highway`, `street`, `level`, `kind`,
`width`, `guessed`, `basis`, `pavement`, `parked_l`, `parked_r`, `oneway` (of the traffic) and `direction` (of walkers).
The last two are 1 along the line, -1 against it, and 0 for both ways.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import shapely
from scipy.sparse import csr_matrix

from ..arrays import Array, norm
from ..features import Features
from ..packing import packable
from ..shapes import segments
from .landings import SAME_NODE_M

STREETS = "streets"
OBSTACLES = "obstacles"  # beside a scene, for those who start off it
PARTITIONS = "partitions"  # beside road polygons: the places where ways are kept apart


@packable
@dataclass(frozen=True)
class Ground(Features):
    """Road polygons or a scene, with the layers that travel beside them, by name."""

    annexes: dict[str, Features] = field(default_factory=dict)

    @classmethod
    def beside(cls, polygons: Features, annexes: dict[str, Features]) -> Ground:
        return cls(polygons.shapes, polygons.fields, polygons.name, polygons.ids, annexes)


def annexes_of(polygons: Features | None) -> dict[str, Features]:
    return polygons.annexes if isinstance(polygons, Ground) else {}


def with_streets(polygons: Features, streets: Features) -> tuple[Features, Features]:
    """The polygons, and the centre lines that are still theirs. A polygon that has left its line loses its `way`."""
    rows = street_rows(polygons, streets)
    own = np.flatnonzero(rows >= 0)
    rows[own[~shapely.intersects(polygons.shapes[own], streets.shapes[rows[own]])]] = -1
    way = np.where(rows >= 0, polygons.column("way"), np.array(None))
    return replace(polygons, fields={**polygons.fields, "way": way}), streets.take(np.unique(rows[rows >= 0]))


def street_rows(polygons: Features, streets: Features) -> Array:
    """The row of the centre line that each polygon names, or -1."""
    rows, way, known = np.full(len(polygons), -1), polygons.loose_numbers("way"), streets.loose_numbers("way")
    own, order = np.flatnonzero(np.isin(way, known)), np.argsort(known)
    rows[own] = order[np.searchsorted(known, way[own], sorter=order)]
    return rows


@dataclass(frozen=True)
class StreetGraph:
    """Centre lines cut into straight links, which meet at a node wherever the lines share a point."""

    xy: Array  # (2, nodes)
    links: Array  # (2, n): the node at the start and at the end of each, in its line's direction
    line: Array  # of each link

    @classmethod
    def of(cls, lines: Array, longest_link_m: float = np.inf) -> StreetGraph:
        start, end, line = segments(shapely.segmentize(lines, longest_link_m) if longest_link_m < np.inf else lines)
        xy = np.hstack([start, end])
        cell = np.rint(xy / SAME_NODE_M)
        _, first, node = np.unique(cell[0] + 1j * cell[1], return_index=True, return_inverse=True)
        return cls(xy[:, first], node.reshape(2, -1), line)

    def lengths_m(self, more_links: Array | None = None) -> csr_matrix:
        """The length between each two neighbouring nodes, once, for scipy's undirected searches."""
        count = self.xy.shape[1]
        low, high = np.sort(self.links if more_links is None else np.hstack([self.links, more_links]), axis=0)
        low, high = np.divmod(np.unique(low * count + high), count)
        return csr_matrix((norm(self.xy[:, low] - self.xy[:, high]) + 1e-6, (low, high)), shape=(count, count))
