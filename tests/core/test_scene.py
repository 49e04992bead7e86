import pytest
import shapely
from shapely import box

from crowd_core import InputError, build_scene, generate_buildings, reconstruct_roads
from tests.scenes import layer, line, simulate, spots

ROAD = reconstruct_roads(layer(line((0, 0), (60, 0)), width=6))
END = layer(line((58, -3), (58, 3)))


def area_of(scene):
    return shapely.union_all(scene.shapes)


def test_a_building_narrows_a_street():
    assert area_of(build_scene(ROAD, buildings=layer(box(10, 2, 20, 9)))).area == pytest.approx(360 - 10)


def test_a_building_across_a_street_leaves_a_passage_even_where_two_ways_meet_in_it():
    roads = reconstruct_roads(layer(line((0, 0), (30, 0)), line((30, 0), (60, 0)), width=[7, 1.8]))
    scene = build_scene(roads, buildings=layer(box(20, -9, 40, 9)))
    assert area_of(scene).intersection(line((25, -9), (25, 9))).length == pytest.approx(2)
    assert simulate(scene, spots((2, 0)), END).all_out


def test_a_building_does_not_shut_a_road_off_from_a_square():
    scene = build_scene(ROAD, layer(box(-20, -10, 0, 10)), layer(box(0, -9, 10, 9)))
    assert simulate(scene, spots((-9, 5)), END).all_out


def test_a_roof_blocks_nothing():
    assert area_of(build_scene(ROAD, buildings=layer(box(10, -9, 20, 9), building="roof"))).area == pytest.approx(360)


@pytest.mark.parametrize("obstacle", [box(30, -4, 31, 4), line((30, -3), (30, 3))])
def test_an_obstacle_closes_a_street_on_its_own_level_only(obstacle):
    closed = simulate(build_scene(ROAD, obstacles=[layer(obstacle)]), spots((2, 0), (40, 0)), END)
    assert closed.result.status.tolist() == ["unreachable", "evacuated"]
    assert simulate(build_scene(ROAD, obstacles=[layer(obstacle, level=1)]), spots((2, 0)), END).all_out


def test_solids_serve_as_their_footprints():
    footprints = layer(box(10, 2, 30, 20).difference(box(15, 2.5, 20, 15)))
    from_solids = build_scene(ROAD, buildings=generate_buildings(footprints))
    assert area_of(from_solids).equals(area_of(build_scene(ROAD, buildings=footprints)))


def test_nothing_to_walk_on_is_an_error():
    with pytest.raises(InputError, match="nothing to walk on"):
        build_scene()
    with pytest.raises(InputError, match="No walkable area is left"):
        build_scene(ROAD, obstacles=[layer(box(-9, -9, 99, 9))])
