"""The network of places and openings, on which the flow model and the planner rest."""

import numpy as np
import pytest
import shapely
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import maximum_flow
from shapely import affinity, box

from crowd_core import Events, Stairs, Walkable, build_topology, place_exits
from crowd_core.feedback import SILENT
from crowd_core.flow.capacity import flows_per_s
from crowd_core.run.site import prepare_site
from tests.scenes import layer, room_with_door, spots, turned, union


def network_of(scene, closures=None):
    walkable = Walkable(scene)
    exits = place_exits(walkable, layer(shapely.point_on_surface(scene.shapes[0])))
    site = prepare_site(build_topology(walkable), exits, Stairs(), Events(closures=closures), SILENT)
    return site.network(SILENT), site.graph


def cut_m(network, ends, sheets=(0, 0)):
    """The least width between two points."""
    walkable, count = network.walkable, len(network.area_m2)
    xy = walkable.atlas_xy(shapely.get_coordinates(ends.shapes).T - walkable.origin, np.array(sheets))
    width_mm = np.tile(np.minimum(1000 * network.width_m, 1e6).astype(np.int32), 2)
    arcs = csr_matrix((width_mm, (network.sides.ravel(), network.sides[::-1].ravel())), (count, count))
    return maximum_flow(arcs, *network.places_at(xy)).flow_value / 1000


@pytest.mark.parametrize("angle_deg", [0, 37])
def test_the_widths_of_a_cut_add_up_to_those_on_the_ground(angle_deg):
    wall = box(30, 0, 30.2, 30) - box(0, 3, 60, 4) - box(0, 12, 60, 14.5) - box(0, 20, 60, 20.3)  # the last is a slit
    network, _ = network_of(turned(layer(box(0, 0, 60, 30) - wall), angle_deg))
    assert cut_m(network, turned(spots(2, 15, 58, 15), angle_deg)) == pytest.approx(3.5, rel=0.03)


def test_a_corner_that_points_at_a_long_wall_makes_an_opening():
    kiosk = affinity.rotate(box(-2, -2, 2, 2), 45)
    network, _ = network_of(layer(box(-47, -4, 40, 5) - kiosk))
    assert cut_m(network, spots(-45, 0, 38, 0)) == pytest.approx(9 - 4 * np.sqrt(2), rel=0.03)


def test_a_closure_that_lasts_narrows_the_ground():
    network, _ = network_of(layer(box(0, 0, 100, 10)), layer(box(60, 2, 64, 11)))
    assert cut_m(network, spots(2, 5, 98, 5)) == pytest.approx(2, rel=0.03)


def test_levels_are_joined_by_their_steps_alone():
    parts = box(-30, -5, 0.5, 5), box(0, -1, 10, 1), box(9.5, -5, 40, 5), box(12, -30, 20, 30)
    scene = layer(*parts, level=[0, 0, 1, 0], joins_level=[None, 1, None, None], kind=["", "steps", "", ""])
    network, _ = network_of(scene)
    assert cut_m(network, spots(-28, 0, 38, 0), (0, 1)) == pytest.approx(2, rel=0.03)
    assert cut_m(network, spots(16, 25, 38, 0), (0, 1)) == 0
    assert set(network.climb.ravel()) == {-1, 0, 1}


@pytest.mark.parametrize(("length_m", "flow_per_m_s"), [(0.5, 2.0), (4, 1.55), (40, 1.15)])
def test_a_long_passage_passes_fewer_than_a_door(length_m, flow_per_m_s):
    """The figures are those of the crowd."""
    network, _ = network_of(room_with_door(12, 2, 12, length_m)[1])
    assert flows_per_s(network, Stairs()).min() == pytest.approx(2 * flow_per_m_s, rel=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_on_any_ground_the_places_cover_it_and_no_way_gets_round_the_openings(seed):
    rng = np.random.default_rng(seed)
    sizes = np.exp(rng.uniform(np.log(0.05), np.log(25), (40, 2)))
    blocks = [
        affinity.rotate(box(x, y, x + across, y + up), rng.uniform(0, 180))
        for (x, y), (across, up) in zip(rng.uniform(0, 60, (40, 2)), sizes)
    ]
    network, graph = network_of(layer(union(box(-8, -8, 0, 0), box(-1, -1, 60, 60) - union(*blocks))))
    assert network.area_m2.sum() == pytest.approx(network.walkable.area.area, rel=1e-3)

    place = network.places_at(graph.xy)
    crossings = network.crossed_by(*(graph.xy[:, ends] for ends in graph.edges))
    reached = place[graph.edges[0]]
    reached[crossings.leg] = network.sides[1 - crossings.way, crossings.opening]
    assert (place >= 0).all()
    assert (reached == place[graph.edges[1]]).all()
