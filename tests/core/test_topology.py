import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from shapely import affinity, box

from crowd_core import Features, InputError, Walkable, build_topology, read_topology
from crowd_core.arrays import on_paths
from crowd_core.region import whole_points_within
from crowd_core.shapes import rings, segments
from tests.scenes import layer, line, room_with_door, streets, turned, union

place, size = st.floats(0, 24), st.floats(0.1, 14)
blocks = st.builds(
    lambda x, y, w, h, a: affinity.rotate(box(x, y, x + w, y + h), a), place, place, size, size, st.integers(0, 179)
)
grounds = st.lists(blocks, max_size=7).map(lambda found: box(-1, -1, 25, 25).difference(union(*found)))


@settings(max_examples=25)
@given(grounds, st.sampled_from([3.0, 7.0]))
def test_an_edge_is_there_if_and_only_if_it_is_short_and_in_sight(ground, radius_m):
    topology = build_topology(Walkable(layer(ground)), radius_m=radius_m)
    xy = shapely.get_coordinates(topology.vertex_features().shapes)
    first, second = np.triu_indices(len(xy), 1)
    length_m = np.hypot(*(xy[first] - xy[second]).T)
    clearance_m = shapely.distance(shapely.linestrings(np.stack([xy[first], xy[second]], 1)), ground.boundary)
    is_edge = np.isin(first * len(xy) + second, topology.edges[0] * len(xy) + topology.edges[1])
    assert is_edge[(length_m < radius_m - 1e-6) & (clearance_m > 0.205)].all()
    assert not is_edge[(length_m > radius_m + 1e-6) | (clearance_m < 0.19)].any()


@given(grounds)
def test_whatever_a_body_can_walk_between_is_joined(ground):
    topology = build_topology(Walkable(layer(ground)))
    vertices = topology.vertex_features().shapes
    graph = coo_matrix((np.ones(topology.edges.shape[1]), tuple(topology.edges)), shape=(len(vertices),) * 2)
    component = connected_components(graph, directed=False)[1]
    for part in shapely.get_parts(ground.buffer(-0.35)):
        in_sight = shapely.covers(ground.buffer(-0.15), shapely.shortest_line(part, vertices))
        assert len(set(component[in_sight & shapely.dwithin(part, vertices, 0.3)])) == 1


def test_edges_carry_length_width_and_kind():
    skeleton = layer(line((0, 0), (40, 0)), width=3, highway="steps")
    edges = build_topology(Walkable(streets(*skeleton.shapes, **skeleton.fields)), skeleton).edge_features()
    on_centre_line = np.abs(shapely.bounds(edges.shapes)[:, 1::2]).max(axis=1) == 0
    assert on_centre_line.any()
    assert edges.column("width_m")[on_centre_line] == pytest.approx(3, abs=0.01)
    assert edges.column("length_m") == pytest.approx(shapely.length(edges.shapes), abs=1e-3)
    assert set(edges.column("kind")) == {"steps"}


def test_a_topology_is_read_back_as_it_was_built():
    walkable = Walkable(streets(line((0, 0), (20, 0)), line((20, 0), (30, 9)), bridge=[None, "yes"]))
    built = build_topology(walkable)
    edges = built.edge_features()
    read = read_topology(walkable, edges.take(np.random.default_rng(0).permutation(len(edges))))
    assert np.array_equal(read.xy, built.xy)
    assert np.array_equal(read.edges, built.edges)


def test_the_topology_of_another_scene_is_refused():
    edges = build_topology(Walkable(layer(box(0, 0, 20, 20)))).edge_features()
    with pytest.raises(InputError, match=r"Edge \d+ of layer 'edges' .* Build the path topology from this scene"):
        read_topology(Walkable(layer(box(0, 0, 20, 20).difference(box(9.9, 2, 10, 18)))), edges)


@pytest.mark.parametrize("angle_deg", [37, 90, 161])
def test_the_vertices_turn_with_the_scene(angle_deg):
    scene = room_with_door(14, 2, 20)[1]
    upright, askew = (build_topology(Walkable(one)).vertex_features() for one in (scene, turned(scene, angle_deg)))
    assert len(askew) == len(upright)
    assert shapely.distance(turned(upright, angle_deg).shapes, shapely.multipoints(askew.shapes)).max() < 0.01


def test_vast_open_ground_gets_longer_edges_or_a_refusal(monkeypatch):
    """Case 69, at a hundredth of its size."""
    monkeypatch.setattr("crowd_core.routes.topology.USUAL_MOST_EDGES", 100_000)
    assert 50_000 < build_topology(Walkable(Features.of([box(0, 0, 700, 700)]))).edges.shape[1] < 110_000
    with pytest.raises(InputError, match="Raise the radius"):
        build_topology(Walkable(Features.of([box(0, 0, 7000, 7000)])), radius_m=3)


@settings(max_examples=10)
@given(grounds, st.sampled_from([0.2, 0.9, 5.0]))
def test_the_room_beside_a_line_does_not_hang_on_how_many_are_asked_about(ground, most_m):
    walls, rng = Walkable(layer(ground)).walls, np.random.default_rng(0)
    start = rng.uniform(-13, 13, (2, 1500))
    end = start + rng.uniform(-5, 5, start.shape)
    in_parts = [walls.room_beside(*some, most_m) for some in zip(np.hsplit(start, 5), np.hsplit(end, 5))]
    np.testing.assert_allclose(walls.room_beside(start, end, most_m), np.hstack(in_parts))


@pytest.mark.parametrize("seed", range(5))
def test_a_scan_of_the_outlines_finds_the_points_that_they_enclose(seed):
    rng = np.random.default_rng(seed)
    area = shapely.union_all(shapely.buffer(shapely.points(rng.uniform(-20, 20, (30, 2))), 4, quad_segs=1))
    grid = np.indices((60, 60)).reshape(2, -1) - 30
    found = whole_points_within(*segments(rings(area))[:2])
    assert sorted(found.T.tolist()) == grid[:, shapely.contains_xy(area, *grid)].T.tolist()


@pytest.mark.parametrize("starts", [0, 1, 20])
def test_the_paths_from_some_vertices_are_those_that_a_walk_finds(starts):
    rng, walked = np.random.default_rng(starts), set()
    onward = np.maximum(np.arange(200) - rng.integers(9, size=200), 0)
    for at in (first := rng.integers(200, size=starts)):
        while at not in walked:
            walked.add(at)
            at = onward[at]
    assert np.flatnonzero(on_paths(onward, first)).tolist() == sorted(walked)
