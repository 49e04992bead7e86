"""The topology against two yardsticks that share no code with it: true shortest ways, and the map's own graph."""

import numpy as np
import shapely
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import cKDTree

BODY_M, SIGHT_M, SAME_NODE_M = 0.19, 150.0, 0.005


def true_lengths_m(scene, xy, level, window):
    """Between all these points: shortest ways for a body's centre, on a visibility graph of the corners in a window."""
    sides = np.array([scene.loose_numbers("level"), scene.loose_numbers("joins_level")])
    shapes = shapely.intersection(shapely.buffer(scene.shapes, 0.002, join_style="mitre"), window)
    landings = np.flatnonzero(~np.isnan(sides[1]) & ~shapely.is_empty(shapes))
    rims = shapely.segmentize(shapely.buffer(shapes[landings], -BODY_M - 0.01, join_style="mitre"), 1.0)
    changes, landing = shapely.get_coordinates(rims, return_index=True)
    # The given points come first. A change of level is one node that both its levels see.
    nodes, edges = [xy, changes], []
    for number in np.unique(sides[~np.isnan(sides)]):
        room = shapely.union_all(shapes[(sides == number).any(axis=0)]).buffer(-BODY_M, quad_segs=1).simplify(0.005)
        own = np.append(level == number, (sides[:, landings[landing]] == number).any(axis=0))
        corners = _inward_corners(room)
        ids = np.append(np.flatnonzero(own), sum(map(len, nodes)) + np.arange(len(corners)))
        places = np.vstack([np.vstack(nodes[:2])[own], corners])
        nodes.append(corners)
        pairs = cKDTree(places).query_pairs(SIGHT_M, output_type="ndarray")
        room = room.buffer(0.005, join_style="mitre")
        outline = room.boundary
        shapely.prepare(outline)
        pairs = pairs[shapely.contains_xy(room, *places.T)[pairs].all(axis=1)]
        edges.append(
            ids[pairs[~shapely.intersects(outline, shapely.linestrings(places[pairs]))]] if len(pairs) else pairs
        )
    nodes, edges = np.vstack(nodes), np.unique(np.vstack(edges), axis=0).T
    graph = csr_matrix((np.hypot(*(nodes[edges[0]] - nodes[edges[1]]).T) + 1e-9, tuple(edges)), (len(nodes),) * 2)
    return dijkstra(graph, False, np.arange(len(xy)))[:, : len(xy)]


def _inward_corners(room):
    """The only places where a shortest way bends."""
    found = [np.empty((0, 2))]
    for ring in shapely.get_rings(shapely.get_parts(shapely.normalize(room))):
        xy = shapely.get_coordinates(ring)[:-1]
        before, after = xy - np.roll(xy, 1, axis=0), np.roll(xy, -1, axis=0) - xy
        found.append(xy[before[:, 0] * after[:, 1] > before[:, 1] * after[:, 0]])
    return np.vstack(found)


def topology_graph(topology):
    return csr_matrix((topology.length_m + 1e-9, tuple(topology.edges)), (topology.xy.shape[1],) * 2)


def route_excess(topology, centre, half_m, count, rng):
    """How much longer than the true way the topology's is, as a share, between random vertices near a centre."""
    xy, window = topology.walkable.world_xy(topology.xy).T, centre.buffer(2 * half_m, cap_style="square")
    chosen = rng.choice(np.flatnonzero((np.abs(xy - centre.coords[0]) < half_m).all(axis=1)), count, replace=False)
    true_m = true_lengths_m(topology.walkable.world_scene, xy[chosen], topology.level[chosen], window)
    ours_m = dijkstra(topology_graph(topology), False, chosen)[:, chosen]
    # A way that is short enough cannot have left the window.
    margin_m = shapely.distance(window.boundary, shapely.points(xy[chosen]))
    pairs = np.triu(true_m < margin_m[:, None] + margin_m, 1)
    return ours_m[pairs] / true_m[pairs] - 1


def parted_nodes(topology, roads, level, bars):
    """Of the map's nodes, how many the topology parts from the bulk of their network; and how many there are.

    A way across which a shut gate stands (`bars`) joins nothing.
    """
    xy, way = shapely.get_coordinates(roads.shapes, return_index=True)
    steps = np.flatnonzero(way[1:] == way[:-1])
    steps = np.delete(
        steps,
        shapely.STRtree(bars).query(shapely.linestrings(np.stack([xy[steps], xy[steps + 1]], 1)), "intersects")[0],
    )
    same = cKDTree(xy).query_pairs(SAME_NODE_M, output_type="ndarray")
    same = np.delete(same, shapely.STRtree(bars).query(shapely.points(xy[same[:, 0]]), "intersects")[0], axis=0)
    links = np.hstack([[steps, steps + 1], same.T])
    mapped = connected_components(csr_matrix((np.ones(links.shape[1]), tuple(links)), (len(xy),) * 2), False)[1]

    walkable = topology.walkable
    atlas = walkable.atlas_xy(xy.T - walkable.origin, np.searchsorted(walkable.levels, level[way]))
    standing = walkable.nearest_standing_place(atlas)
    near = cKDTree(topology.xy.T).query(standing.T, 12)[1]
    in_sight = np.array([walkable.walls.is_clear(standing, topology.xy[:, vertex], 0.1) for vertex in near.T])
    ours = connected_components(topology_graph(topology), False)[1][near[np.arange(len(xy)), in_sight.argmax(axis=0)]]
    together = csr_matrix((np.ones(len(xy)), (mapped, ours)))
    return xy[ours != np.ravel(together.argmax(axis=1))[mapped]], len(xy)
