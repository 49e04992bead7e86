"""Routes are mended where something has changed. What comes of that must be what a fresh start would give."""

import numpy as np
import pytest
import shapely
from shapely import box

from crowd_core import Events, Walkable, build_topology, place_exits
from crowd_core.body import EDGE_CLEARANCE_M
from crowd_core.feedback import SILENT
from crowd_core.routes.fields import search_field
from crowd_core.routes.obstructions import Obstructions
from crowd_core.routes.repair import repair_field
from crowd_core.routes.router import Router
from crowd_core.routes.stairs import Stairs
from crowd_core.run.site import prepare_site
from tests.scenes import layer, line, simulate, spots, union
from tests.what_if_scenes import raster

EXITS = (0, 1, 2)
TIMES_S = range(0, 100, 8)


@pytest.fixture(scope="module")
def town():
    """Streets round nine blocks, one of which is a square, and a bridge over them."""
    streets = [box(at, 0, at + 4, 94) for at in (0, 30, 60, 90)] + [box(0, at, 94, at + 4) for at in (0, 30, 60, 90)]
    ground, bridge, landings = (
        union(*streets, box(30, 30, 60, 60)),
        box(0, 15, 94, 18),
        [box(0, 15, 4, 18), box(90, 15, 94, 18)],
    )
    walkable = Walkable(layer(ground, bridge, *landings, level=[0, 1, 0, 0], joins_level=[np.nan, np.nan, 1, 1]))
    exits = layer(line((0, 92), (4, 92)), line((90, 2), (94, 2)), line((60, 80), (64, 80)))
    return build_topology(walkable), place_exits(walkable, exits)


def eventful_site(town, seed):
    """Closures that come and go and touch, exits that open late or shut, and with odd seeds a hill and a flood."""
    (topology, exits), rng = town, np.random.default_rng(seed)
    x, y = topology.walkable.world_xy(topology.xy[:, rng.choice(topology.xy.shape[1], 14)])
    (across, up), from_s = rng.uniform(0.5, 6, (2, 14)), rng.uniform(0, 70, 14)
    to_s = np.where(rng.random(14) < 0.2, np.nan, from_s + rng.uniform(9, 40, 14))
    closures = layer(*shapely.box(x - across, y - up, x + across, y + up), from_s=from_s, to_s=to_s)
    more = {}
    if seed % 2:
        more["terrain"] = raster(lambda x, y: 0.08 * y)
        more["hazard_areas"] = layer(box(-5, -5, 10, 10), box(-5, -5, 37, 33), arrival_s=[20, 60])
    site = prepare_site(topology, exits, Stairs(), Events(closures=closures, **more), SILENT)
    return site, rng.uniform(-40, 40, 3), rng.uniform(50, 200, 3)


def conditions_at(t_s, obstructions, site, opens_s, closes_s):
    obstructions.close(site.closures.closed_within(t_s, t_s + 0.1))
    obstructions.spread(t_s)
    return obstructions.conditions(site.by_target(np.where(closes_s < t_s, np.inf, opens_s * (opens_s > t_s))))


def barred_by(site, is_closed):
    graph, barrier = site.graph, site.closures.barrier(is_closed)
    return barrier.barred_edges(graph.xy, graph.edges, graph.reach_m, EDGE_CLEARANCE_M) if is_closed.any() else []


@pytest.mark.parametrize("seed", range(6))
def test_a_repaired_field_is_as_good_as_a_fresh_search(town, seed):
    site, *exit_times = eventful_site(town, seed)
    graph, obstructions = site.graph, Obstructions(site.graph, site.closures, site.hazard)
    wanted = EXITS[seed % 3 :]
    field = search_field(graph, site.destinations, wanted, graph.all_open)
    least_s, turns = field.cost_s.copy(), 0
    for t_s in TIMES_S:
        conditions = conditions_at(t_s, obstructions, site, *exit_times)
        changed = np.append(conditions.dearer, conditions.cheaper)
        turns += len(repair_field(field, site.destinations, wanted, conditions, changed, least_s)[0])
        fresh = search_field(graph, site.destinations, wanted, conditions)
        np.testing.assert_allclose(field.cost_s, fresh.cost_s, rtol=0, atol=1e-4)
        assert (field.is_root == fresh.is_root).all()
        # Equally quick paths may differ, so each is checked against its own costs.
        walks = np.flatnonzero(~field.is_root)
        edge, onward = field.edge[walks], field.onward[walks]
        assert (graph.edges[:, edge] == [walks, onward]).all()
        by_edge_s = graph.walk_s[edge] + conditions.extra_s[edge] + field.cost_s[onward]
        np.testing.assert_allclose(field.cost_s[walks], by_edge_s, rtol=0, atol=1e-4)
        assert (field.destination == fresh.destination[field.onward]).compress(field.is_root).all()
        assert (field.destination == field.destination[field.onward]).all()
        assert (field.opens_s[walks] == conditions.opens_s[edge]).all()
        is_alike = np.ones(len(field), bool)
        is_alike[np.array([field.onward, fresh.onward])[:, field.onward != fresh.onward]] = False
        np.testing.assert_allclose(field.approach[:, is_alike], fresh.approach[:, is_alike], atol=1e-6)
    assert turns > len(field) / 2


@pytest.mark.parametrize("seed", [0, 2])
def test_closures_taken_one_by_one_bar_what_they_bar_together(town, seed):
    site = eventful_site(town, seed)[0]
    graph, obstructions = site.graph, Obstructions(site.graph, site.closures, None)
    before_s = np.zeros(len(graph.walk_s))
    for t_s in TIMES_S:
        conditions = conditions_at(t_s, obstructions, site, np.zeros(3), np.full(3, np.inf))
        is_closed = site.closures.closed_within(t_s, t_s + 0.1)
        for_now, for_good = (barred_by(site, some) for some in (is_closed, is_closed & np.isinf(site.closures.to_s)))
        assert np.array_equal(np.flatnonzero(conditions.opens_s), np.union1d(for_now, for_good))
        assert np.array_equal(np.flatnonzero(np.isinf(conditions.opens_s)), for_good)
        assert np.array_equal(np.flatnonzero(conditions.extra_s > before_s), conditions.dearer)
        assert np.array_equal(np.flatnonzero(conditions.extra_s < before_s), conditions.cheaper)
        before_s = conditions.extra_s.copy()


@pytest.mark.parametrize("seed", [0, 1])
def test_waypoints_that_are_kept_through_changes_equal_new_ones(town, seed):
    site, *exit_times = eventful_site(town, seed)
    graph, obstructions = site.graph, Obstructions(site.graph, site.closures, site.hazard)
    xy, choice = graph.xy[:, ::7] + 0.01, np.zeros(len(graph.xy[0, ::7]), int)
    router, compared = Router(graph, site.destinations), 0
    router.goals(xy, [EXITS], choice)
    for t_s in TIMES_S:
        conditions, fresh = conditions_at(t_s, obstructions, site, *exit_times), Router(graph, site.destinations)
        goals = []
        for one in (router, fresh):
            one.change(conditions, outdates_all=False)
            goals.append(one.goals(xy, [EXITS], choice))
        assert ((goals[0] < 0) == (goals[1] < 0)).all()
        kept, new = router.waypoints, fresh.waypoints
        own, other = (goal[goal >= 0] for goal in goals)
        assert not kept.is_outdated[own].any()
        for name in ("open_from_s", "is_barred"):
            assert (getattr(kept, name)[own] == getattr(new, name)[other]).all()
        for name in ("remaining_m", "closed_in_m"):
            np.testing.assert_allclose(getattr(kept, name)[own], getattr(new, name)[other], atol=1e-3)
        # A portal rests on the paths through it and the next ones, of which equally quick ones may differ.
        is_alike, ahead, other_ahead = np.ones(len(own), bool), own, other
        for _ in range(14):
            is_alike &= kept.vertex[ahead] == new.vertex[other_ahead]
            is_alike &= (kept.forward[:, ahead] == new.forward[:, other_ahead]).all(axis=0)
            ahead, other_ahead = kept.onward[ahead], new.onward[other_ahead]
        for name in ("left_m", "right_m"):
            np.testing.assert_allclose(
                getattr(kept, name)[own[is_alike]], getattr(new, name)[other[is_alike]], atol=1e-3
            )
        compared += is_alike.mean()
    assert compared > len(TIMES_S) / 2


@pytest.mark.parametrize("ends", [((1, 1), (1, 5)), ((1, 5), (1, 1))])
def test_someone_who_is_making_for_any_target_of_an_exit_learns_that_it_is_full(ends):
    run = simulate(layer(box(0, 0, 30, 14)), spots((5, 5), (9, 5)), layer(line(*ends), capacity=1), time_limit_s=20)
    assert run.result.status.tolist() == ["evacuated", "unreachable"]
