"""Measuring generated buildings, with no help from the code that made them."""

import numpy as np
import shapely

from crowd_core.city.buildings import footprints_of

EAVES_OVER_M = 0.125  # where a wall bends in by less than this, the roof runs straight on


def edges_of(shapes):
    """Starts, ends, and the first corner of each edge's ring, as (n, 3)."""
    rings = shapely.get_rings(shapely.get_parts(shapes))
    xyz, ring = shapely.get_coordinates(rings, include_z=True, return_index=True)
    first = np.flatnonzero(ring[:-1] == ring[1:])
    return xyz[first], xyz[first + 1], xyz[np.searchsorted(ring, ring[first])]


def gap_m(shapes):
    """Nothing if every edge is met by others that run back along it, however they are subdivided.

    The line integrals of any field then cancel. A hole, or a face that is turned over, leaves about its size.
    """
    start, end, _ = edges_of(shapes)
    waves = np.random.default_rng(0).normal(size=(3, 6))
    middle, span = (start + end) / 2 - start[0], end - start
    return np.abs(span.T @ (np.exp(1j * middle @ waves) * np.sinc(span @ waves / (2 * np.pi)))).max()


def volume_m3(shapes):
    """Negative if the faces look inwards."""
    start, end, hub = edges_of(shapes)
    return (np.cross(start - hub, end - hub) * (hub - hub[0])).sum() / 6


def windings(shapes, points):
    """For each point, 1 inside the solid and 0 outside; anything else if it is open, inside out or crosses itself."""
    a, b, c = (corner - points[:, None] for corner in edges_of(shapes))
    la, lb, lc = (np.linalg.norm(corner, axis=-1) for corner in (a, b, c))
    below = la * lb * lc + (a * b).sum(-1) * lc + (b * c).sum(-1) * la + (c * a).sum(-1) * lb
    return np.arctan2((a * np.cross(b, c)).sum(-1), below).sum(axis=1) / (2 * np.pi)


def corners_of(shapes):
    return shapely.get_coordinates(shapes, include_z=True)


def each_building(solids):
    return np.split(solids.shapes, np.flatnonzero(np.diff(solids.column("building_id"))) + 1)


def bodies_of(solids):
    return solids.take(np.flatnonzero(solids.column("part") == "body"))


def faces_of(solids, part):
    return shapely.get_parts(solids.shapes[solids.column("part") == part])


def check_solids(solids, rng):
    """Each building is closed, faces outwards, does not cross itself, and stays on its footprint."""
    footprints, buildings = footprints_of(solids).shapes, each_building(solids)
    assert len(footprints) == len(buildings)
    for footprint, shapes in zip(footprints, buildings):
        xyz = corners_of(shapes)
        assert gap_m(shapes) < 1e-3
        assert volume_m3(shapes) > 0
        assert shapely.contains_xy(footprint.buffer(EAVES_OVER_M), *xyz[:, :2].T).all()
        winding = windings(shapes, rng.uniform(xyz.min(axis=0), xyz.max(axis=0), (12, 3)))
        assert (np.abs(np.abs(winding - 0.5) - 0.5) < 1e-3).all()
