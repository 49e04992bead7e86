"""The jams of a run, ranked by the time that people lost in them. A jam is a patch of jammed cells that touch."""

from __future__ import annotations

import numpy as np
import shapely
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from ..arrays import Array, run_starts
from ..city.exits import Exits
from ..city.walkable import Walkable
from ..features import Features
from ..shapes import points
from .cells import Cells
from .criteria import CRUSH_DENSITIES
from .crowding import WINDOW_S, Crowding
from .streets import street_names

LEAST_JAM_S = 1.5 * WINDOW_S
LEAST_DELAY_S = 30.0  # summed over everyone
AT_EXIT_M = 2.0
NEAR_M = 100.0
ON_STREET_M = 0.75  # the middle of a cell may lie in a wall


def bottlenecks(crowding: Crowding, exits: Exits) -> Features:
    """`x` and `y` are where most time was lost, which is near the head of the queue."""
    cells = crowding.cells
    jammed = np.flatnonzero(crowding.jam_s > LEAST_JAM_S)
    patch = _patches(cells, jammed)
    delay_s = np.bincount(patch, crowding.jam_lost_s[jammed])
    rank = np.argsort(np.argsort(-delay_s, kind="stable"))[patch]
    count = int((delay_s >= LEAST_DELAY_S).sum())
    order = np.argsort(rank, kind="stable")[: (rank < count).sum()]
    jammed, rank = jammed[order], rank[order]
    starts = run_starts(rank)

    worst = jammed[np.lexsort((-crowding.jam_lost_s[jammed], rank))[starts]]
    jam_of_plot = np.full(len(cells), -1, np.int32)
    jam_of_plot[jammed] = rank
    area_m2, crowded = cells.area_m2[jammed], {}
    crowded["peak_density"] = np.maximum.reduceat(crowding.peak[jammed], starts).astype(float).round(2)
    crowded["area_m2"] = np.add.reduceat(area_m2, starts).astype(float).round(1)
    for density, above_s in zip(CRUSH_DENSITIES, crowding.crush_s[:, jammed].astype(float)):
        crowded[f"above{density}_m2"] = np.add.reduceat(area_m2 * np.sign(above_s), starts).round(1)
        crowded[f"above{density}_s"] = np.maximum.reduceat(above_s, starts).round(1)
    return jam_layer(
        cells.outlines(jammed, rank, count),
        place_names(cells, worst),
        exits_at(exits, points(cells.atlas_middles(jammed)), rank, count),
        np.add.reduceat(crowding.jam_lost_s[jammed].astype(float), starts),
        np.minimum.reduceat(crowding.jam_from_s[jammed], starts),
        np.maximum.reduceat(crowding.jam_to_s[jammed], starts),
        crowding.queues.fields(jam_of_plot, count),
        crowded,
    )


def jam_layer(
    outlines: Array,
    places: Features,
    exit: Array,
    delay_s: Array,
    from_s: Array,
    to_s: Array,
    queues: dict[str, Array],
    crowded: dict[str, Array] | None = None,
) -> Features:
    """Of jams in the order of their rank. `crowded` are the fields that need bodies; without it they are empty."""
    excesses = [f"above{density}_{unit}" for density in CRUSH_DENSITIES for unit in ("m2", "s")]
    fields = {
        "rank": np.arange(1, len(outlines) + 1),
        "street": places.column("street"),
        "near": places.column("near"),
        "exit": exit,
        "level": places.column("level"),
        "delay_s": delay_s.round(),
        "from_s": from_s.astype(float).round(1),
        "to_s": to_s.astype(float).round(1),
        "peak_density": np.nan,
        "area_m2": np.nan,
        "x": places.column("x"),
        "y": places.column("y"),
        **queues,
        **dict.fromkeys(excesses, np.nan),
    }
    return Features.of(outlines, "bottlenecks", **{**fields, **(crowded or {})})


def exits_at(exits: Exits, spots: Array, jam: Array, count: int) -> Array:
    """For each jam, the name of an exit that is close to any of its spots, or nothing."""
    names = np.full(count, "", object)
    spot, exit = shapely.STRtree(exits.lines).query(spots, "dwithin", AT_EXIT_M)
    names[jam[spot]] = exits.names[exit]
    return names


def place_names(cells: Cells, plots: Array) -> Features:
    return names_at(cells.walkable, cells.atlas_middles(plots), ON_STREET_M * cells.size_m)


def names_at(walkable: Walkable, middles: Array, within_m: float) -> Features:
    """The `street` of each place, or else one that it is `near`; its `level`; and its `x` and `y` in the world."""
    around, level = shapely.buffer(points(middles), within_m), walkable.levels[walkable.sheet_of(middles)]
    street, near = np.full((2, len(around)), "", object)
    for key in ("street", "name"):
        if len(rows := np.flatnonzero(street == "")):
            street[rows] = walkable.field_at(around[rows], key)
    if len(rows := np.flatnonzero(street == "")):
        near[rows] = nearest_name(walkable, middles[:, rows])
    x, y = world_xy = walkable.world_xy(middles).round(1)
    return Features.of(points(world_xy), street=street, near=near, level=level, x=x, y=y)


def nearest_name(walkable: Walkable, atlas_xy: Array) -> Array:
    """Of a street on any level."""
    names, found = street_names(walkable.world_scene), np.full(atlas_xy.shape[1], "", object)
    named = shapely.STRtree(walkable.world_scene.shapes[names != ""])
    place, street = named.query_nearest(points(walkable.world_xy(atlas_xy)), NEAR_M, all_matches=False)
    found[place] = names[names != ""][street]
    return found


def _patches(cells: Cells, jammed: Array) -> Array:
    steps = np.array([[1, -1, 0, 1], [0, 1, 1, 1]], np.int32)[:, :, None]
    beside = cells.at(cells.sheet[jammed], cells.column[jammed] + steps[0], cells.row[jammed] + steps[1])
    step, own = np.nonzero(np.isin(beside, jammed))
    links = csr_matrix((np.ones(len(own)), (own, np.searchsorted(jammed, beside[step, own]))), (len(jammed),) * 2)
    return np.asarray(connected_components(links, directed=False)[1])
