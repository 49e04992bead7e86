"""Seaside by a plain network calculation, which shares no code with the engine; and the steps from it to a run.

`python -m tests.seaside FOLDER` prints the table of docs/seaside.md, from the files that its commands leave there.
"""

import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import shapely
from osgeo import gdal, ogr
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

import crowd_core as core
from crowd_core.measures.no_foresight import walk_without_foresight
from crowd_core.people.crowd import draw_crowd
from crowd_core.run.site import prepare_site
from tests.shared_files import shared_file

INTERVAL_S, THRESHOLD_M, PIECE_M = 30, 0.5, 5.0
AUTHORS = core.Population(delay=core.Delay(preset="tsunami"), speed_mean_mps=1.22, speed_sd_mps=0.2)


def read(path):
    file = ogr.Open(str(path))
    rows = [json.loads(feature.ExportToJson()) for feature in file.GetLayer()]
    fields = {key: np.array([row["properties"][key] for row in rows], object) for key in rows[0]["properties"]}
    return core.Features(np.array([shapely.geometry.shape(row["geometry"]) for row in rows]), fields)


def read_hazard(path):
    file = gdal.Open(str(path))
    west_m, cell_m, _, north_m, _, _ = file.GetGeoTransform()
    return core.Raster(np.where(file.ReadAsArray() < 0, np.nan, file.ReadAsArray()), west_m, north_m, cell_m)


class Network:
    """Everyone walks straight to the nearest road, and along the centre lines to the nearest shelter, come what may."""

    def __init__(self):
        roads = shapely.segmentize(read(shared_file("seaside/road_network.shp")).shapes, PIECE_M)
        xy, road = shapely.get_coordinates(roads, return_index=True)
        self._xy, node = np.unique(xy.round(2), axis=0, return_inverse=True)
        pairs = np.unique(np.stack([node.ravel()[:-1], node.ravel()[1:]])[:, road[1:] == road[:-1]], axis=1)
        length_m = np.linalg.norm(self._xy[pairs[0]] - self._xy[pairs[1]], axis=1)
        self._tree = cKDTree(self._xy)
        shelters = self._tree.query(shapely.get_coordinates(read(shared_file("seaside/shelter_locations.shp")).shapes))[
            1
        ]
        matrix = coo_matrix((length_m, tuple(pairs)), (len(self._xy),) * 2)
        self._left_m, self._onward, _ = dijkstra(matrix, False, shelters, True, min_only=True)
        with zipfile.ZipFile(shared_file("seaside/depths.zip")) as depths:
            texts = [depths.read(f"{t_s}.asc").decode().splitlines() for t_s in range(INTERVAL_S, 3601, INTERVAL_S)]
        _, _, west, south, self._cell_m, _ = (float(text.split()[1]) for text in texts[0][:6])
        self._corner = np.array([west, south])
        is_deep = np.array([np.loadtxt(lines[6:])[::-1].T >= THRESHOLD_M for lines in texts])
        self._is_deep = np.concatenate([is_deep[:1] & False, is_deep])  # by time from 0, column and row

    def out_s(self, start_xy, delay_s, speed_mps, recedes=True, until_s=np.inf):
        """When each is at a shelter; NaN for those who are ever in deep water."""
        is_deep = self._is_deep if recedes else np.logical_or.accumulate(self._is_deep)
        node, xy = self._tree.query(start_xy)[1], start_xy.copy()
        is_caught, t_s = np.zeros(len(xy), bool), np.array(delay_s + 0 * speed_mps)
        rows = np.arange(len(xy))
        while len(rows):
            ahead = self._xy[node[rows]] - xy[rows]
            ahead_m = np.linalg.norm(ahead, axis=1)
            xy[rows] += ahead * (np.minimum(ahead_m, PIECE_M) / np.maximum(ahead_m, 1e-9))[:, None]
            t_s[rows] += np.minimum(ahead_m, PIECE_M) / speed_mps[rows]
            node[rows] = np.where(ahead_m <= PIECE_M, self._onward[node[rows]], node[rows])
            cell = ((xy[rows] - self._corner) // self._cell_m).astype(int).clip(0, np.array(is_deep.shape[1:]) - 1)
            rows, cell = rows[t_s[rows] <= until_s], cell[t_s[rows] <= until_s]
            is_caught[rows] = is_deep[
                np.minimum(t_s[rows] // INTERVAL_S, len(is_deep) - 1).astype(int), cell[:, 0], cell[:, 1]
            ]
            rows = rows[~is_caught[rows] & (node[rows] >= 0)]
        return np.where(is_caught, np.nan, t_s)


def steps(folder):
    """When each is out, under each set of assumptions. All have the speeds and delays that the run drew."""
    walkable, network = core.Walkable(read(folder / "scene.gpkg")), Network()
    exits = core.place_exits(walkable, read(shared_file("seaside/shelter_locations.shp")))
    people, outcomes = read(shared_file("seaside/population_distribution.shp")), read(folder / "outcomes.gpkg")
    crowd = draw_crowd(walkable, people, exits, AUTHORS, 1)
    assert np.allclose(crowd.speed_mps, outcomes.column("speed_mps").astype(float), atol=1e-3)
    start_xy = shapely.get_coordinates(people.shapes)
    yield "The network calculation", network.out_s(start_xy, crowd.delay_s, crowd.speed_mps)
    yield "The flood never recedes", network.out_s(start_xy, crowd.delay_s, crowd.speed_mps, recedes=False)

    hazard = read_hazard(folder / "tsunami.tif")
    site = prepare_site(
        core.build_topology(walkable), exits, core.Stairs(), core.Events(hazard=hazard), core.Feedback()
    )
    for label, range_m in (
        ("People use the width of the streets, and cut corners", -np.inf),
        ("They look for another way when the water is 100 m ahead", 100),
    ):
        fates = walk_without_foresight(site, crowd.xy, crowd.ready_s, crowd.speed_mps, range_m, core.Feedback())
        yield label, fates.out_s
    yield "They are in each other's way: the run", outcomes.column("arrive_s").astype(float)


def table(folder):
    """For each step: the caught, those newly caught and newly saved, and the mean change in the others' times."""
    found = list(steps(folder))
    for (label, out_s), (_, before_s) in zip(found, found[:1] + found):
        now, before = np.isnan(out_s), np.isnan(before_s)
        yield label, now.sum(), (now & ~before).sum(), (before & ~now).sum(), np.nanmean(out_s - before_s)


def caught_in_draws(count):
    """By the network calculation alone, with fresh speeds and delays each time."""
    network, xy = Network(), shapely.get_coordinates(read(shared_file("seaside/population_distribution.shp")).shapes)
    for rng in map(np.random.default_rng, range(1, count + 1)):
        yield np.isnan(
            network.out_s(xy, 600 + rng.rayleigh(99, len(xy)), rng.normal(1.22, 0.2, len(xy)).clip(0.3))
        ).sum()


if __name__ == "__main__":
    counts = np.array(list(caught_in_draws(20)))
    print(f"20 draws: {counts.min()} to {counts.max()}, mean {counts.mean():.0f}, deviation {counts.std(ddof=1):.0f}")
    for row in table(Path(sys.argv[1])):
        print("| {} | {} | {} | {} | {:+.0f} s |".format(*row))
