"""What the built-in rules make of footprints and streets."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import Point, Polygon, affinity, box

from crowd_core import Cancelled, Features, Feedback, InputError, generate_buildings, reconstruct_roads
from crowd_core.city.buildings import footprints_of
from tests.scenes import layer, line, union
from tests.solids import bodies_of, check_solids, corners_of, each_building, faces_of, volume_m3

ROOFS = ["flat", "gabled", "hipped", "pyramidal"]
L_SHAPE = union(box(0, 0, 30, 8), box(0, 0, 8, 24))
COURT = box(0, 0, 30, 30).difference(box(8, 8, 22, 22))


def random_footprints(rng, count):
    """Wings on a grid, where many ridges meet at once; and stars, with sharp corners. Some have yards."""
    shapes = []
    for number in range(count):
        if number % 2:
            low = rng.integers(0, 8, (rng.integers(1, 6), 2))
            shape = union(*shapely.box(*(2 * np.hstack([low, low + rng.integers(1, 8, low.shape)]).T)))
        else:
            angles = (np.arange(corners := rng.integers(4, 16)) + rng.random(corners)) * 2 * np.pi / corners
            shape = Polygon(np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(3, 14, (corners, 1)) + 12)
        if rng.random() < 0.4:
            shape = shape.difference(affinity.translate(box(0, 0, 4, 2), *2 * rng.integers(3, 8, 2)))
        shape = affinity.rotate(max(shapely.get_parts(shape), key=shapely.area), rng.choice([0, rng.uniform(0, 90)]))
        shapes.append(affinity.translate(shape if number % 3 else shape.reverse(), 5e5 + 60 * number, 5.4e6))
    return shapes


def generated(*arguments, **options):
    warnings = []
    return generate_buildings(*arguments, **options, feedback=Feedback(warn=warnings.append)), warnings


def top_m(solids):
    return [corners_of(shapes)[:, 2].max() for shapes in each_building(solids)]


@settings(max_examples=12)
@given(st.integers(0, 9999), st.sampled_from(["old_town", "housing", "offices"]), st.sampled_from(["roof", "facade"]))
def test_random_footprints_give_closed_outward_solids_of_their_height_that_stay_on_them(seed, rules, detail):
    rng = np.random.default_rng(seed)
    height_m = rng.uniform(2.5, 25, 12).round(2)
    footprints = layer(*random_footprints(rng, 12), height=height_m, roof_shape=rng.choice(ROOFS, 12))
    solids, warnings = generated(footprints, rules=rules, seed=seed, detail=detail)
    check_solids(solids, rng)
    assert top_m(solids) == pytest.approx(height_m, abs=1e-6)
    assert bodies_of(solids).column("height_m").tolist() == height_m.tolist()
    assert not warnings


def test_a_hipped_roof_has_one_pitch_and_covers_its_footprint_once():
    shapes = random_footprints(np.random.default_rng(5), 60)
    solids = generate_buildings(layer(*shapes, roof_shape="hipped", height=12), detail="roof")
    for footprint, roof in zip(shapes, solids.shapes[solids.column("part") == "roof"]):
        slopes = shapely.get_parts(roof)
        assert shapely.area(slopes).sum() == pytest.approx(footprint.area)
        # Nowhere is a straight skeleton's roof higher than the pitch times the distance from the nearest wall.
        xyz = corners_of(slopes)
        rise_m, inward_m = xyz[:, 2] - xyz[:, 2].min(), shapely.distance(footprint.boundary, shapely.points(xyz[:, :2]))
        pitches = [
            np.hypot(*np.linalg.lstsq(c[:, :2] - c[0, :2], c[:, 2] - c[0, 2], rcond=None)[0])
            for c in map(corners_of, slopes[shapely.area(slopes) > 4])
        ]
        if len(pitches) and rise_m.max() > 0:
            assert np.percentile(pitches, 10) == pytest.approx(np.percentile(pitches, 90), rel=0.1)
            assert (rise_m <= max(pitches) * (inward_m + 0.15)).all()


@pytest.mark.parametrize(
    ("footprint", "shape", "roof_m3", "slopes"),
    [
        (box(0, 0, 20, 8), "gabled", 20 * 8 * 4 / 2, 2),
        (box(0, 0, 8, 8), "gabled", 8 * 8 * 4 / 2, 2),
        (box(0, 0, 20, 8), "hipped", 12 * 8 * 4 / 2 + 8 * 8 * 4 / 3, 4),
        (box(0, 0, 20, 8), "pyramidal", 20 * 8 * 4 / 3, 4),
        (box(0, 0, 20, 8).segmentize(3), "gabled", 20 * 8 * 4 / 2, 2),
        (L_SHAPE, "gabled", L_SHAPE.area * 4 / 2, 4),
        (L_SHAPE, "pyramidal", L_SHAPE.area * 4 / 3, 8),
        (COURT, "hipped", COURT.area * 4 / 2, 8),
        (COURT, "gabled", COURT.area * 4 / 2, 8),
        (COURT, "pyramidal", COURT.area * 4 / 2, 8),
    ],
)
def test_roofs_have_the_volume_of_their_shape(footprint, shape, roof_m3, slopes):
    solids = generate_buildings(layer(footprint, height=10, roof_height=4, roof_shape=shape), detail="roof")
    assert volume_m3(solids.shapes) == pytest.approx(6 * footprint.area + roof_m3, rel=1e-4)
    assert len(faces_of(solids, "roof")) == slopes


def test_awkward_outlines_get_roofs_too():
    yard_at_the_wall = Polygon(box(0, 0, 20, 20).exterior, [[(10, 0), (14, 8), (6, 8)]])
    shapes = [yard_at_the_wall, Point(50, 0).buffer(9, 500), box(70, 0, 90, 0.02), box(99, 0, 99.1, 0.1)]
    solids, warnings = generated(layer(*shapes, roof_shape="hipped", height=9))
    check_solids(solids, np.random.default_rng(0))
    assert top_m(solids) == pytest.approx([9] * 4, abs=0.01)
    assert not warnings


def test_a_roof_that_is_too_intricate_is_left_flat_with_a_warning():
    comb = union(box(0, 0, 900, 5), *(box(x, 0, x + 3, 9) for x in range(0, 900, 6)))
    solids, warnings = generated(layer(comb, roof_shape="hipped", height=9), detail="roof")
    check_solids(solids, np.random.default_rng(0))
    assert top_m(solids) == pytest.approx([9])
    assert "Feature 1" in warnings[0]


def test_heights_come_from_the_tag_then_from_storeys():
    footprints = layer(*[box(0, 0, 5, 5)] * 3, height=["12 m", "tall", None], **{"building:levels": [9, 2, None]})
    solids = generate_buildings(footprints, detail="mass")
    assert solids.column("height_m").tolist() == top_m(solids) == [12, 6, 9]
    assert solids.column("guessed").tolist() == [False, False, True]
    assert solids.column("floor_area_m2").tolist() == [225, 50, 75]
    assert shapely.get_num_geometries(solids.shapes).tolist() == [6, 6, 6]


@pytest.mark.parametrize("rules", ["old_town", "housing", "offices"])
def test_each_storey_has_a_row_of_windows_and_the_roof_stands_on_them(rules):
    house = layer(box(0, 0, 9, 7), building_levels=5, roof_shape="hipped", roof_levels=1)
    solids = generate_buildings(house, rules=rules)
    assert np.ptp(corners_of(faces_of(solids, "roof"))[:, 2]) == pytest.approx(3)
    assert top_m(solids) == pytest.approx([18])
    middles_m = [corners_of(pane)[:4, 2].mean() for pane in faces_of(solids, "window")]
    assert set(np.floor_divide(middles_m, 3)) - {5} == {0, 1, 2, 3, 4}


@pytest.mark.parametrize(
    ("fields", "low_m", "high_m"),
    [
        ({"min_height": 4, "height": 10}, 4, 10),
        ({"building:min_level": 1, "building:levels": 3, "roof:shape": "flat"}, 3, 9),
        ({"building": "roof", "height": 5}, 4.6, 5),
        ({"location": "underground", "height": 6}, -6.3, -0.3),
    ],
)
def test_a_building_starts_where_its_data_says(fields, low_m, high_m):
    z_m = corners_of(generate_buildings(layer(box(0, 0, 9, 9), **fields)).shapes)[:, 2]
    assert (z_m.min(), z_m.max()) == pytest.approx((low_m, high_m))


def test_mapped_colours_are_used_and_unreadable_ones_reported():
    fields = {"building:colour": ["Light Grey", "#A12", "brickish"], "roof_colour": ["red", "336699", None]}
    solids, warnings = generated(layer(*[box(x, 0, x + 9, 9) for x in (0, 20, 40)], **fields), detail="roof")
    assert bodies_of(solids).column("colour")[:2].tolist() == ["#d3d3d3", "#aa1122"]
    assert solids.column("colour")[solids.column("part") == "roof"][:2].tolist() == ["#ff0000", "#336699"]
    assert "Feature 3 of layer 'input' has 'brickish'" in warnings[0]


def test_a_party_wall_has_no_windows():
    solids = generate_buildings(layer(box(0, 0, 10, 10), box(10, 0, 20, 10)), rules="old_town")
    x_m = corners_of(faces_of(solids, "window"))[:, 0]
    assert np.abs(x_m - 10).min() > 0.3
    assert x_m.min() < 0.3


def test_a_building_depends_on_the_seed_and_not_on_its_place_in_the_layer():
    shapes = random_footprints(np.random.default_rng(1), 6)

    def looks(shapes, seed):
        solids = generate_buildings(layer(*shapes), seed=seed)
        return set(zip(shapely.to_wkb(solids.shapes), solids.column("colour")))

    assert looks(shapes[:1:-1], 1) < looks(shapes, 1) != looks(shapes, 2)


@pytest.mark.parametrize("detail", ["mass", "roof", "facade"])
def test_solids_give_back_their_footprints_and_fields(detail):
    shapes = [*random_footprints(np.random.default_rng(2), 3), shapely.MultiPolygon([L_SHAPE, box(40, 0, 45, 5)])]
    footprints = layer(*shapes, building_levels=[1, 2, None, 4], colour="mine", building_id=[7, 8, 9, 10])
    plain, again = footprints_of(footprints), footprints_of(generate_buildings(footprints, detail=detail))
    assert shapely.equals_exact(plain.shapes, again.shapes, 0).all()
    assert all(again.column(key).tolist() == values.tolist() for key, values in plain.fields.items())
    assert plain.column("floor_area_m2")[3:].sum() == pytest.approx(4 * (L_SHAPE.area + 25))


def test_a_field_that_happens_to_be_called_generated_is_kept_apart():
    solids = generate_buildings(layer(L_SHAPE, generated="2021-05-04"), detail="mass")
    assert (solids.column("generated")[0], solids.column("source_generated")[0]) == (False, "2021-05-04")


def test_a_footprint_too_small_for_stairs_is_guessed_to_have_one_storey():
    footprints = footprints_of(layer(box(0, 0, 3, 3), box(0, 0, 20, 1.5), box(0, 0, 5, 5)))
    assert footprints.column("floor_area_m2").tolist() == [9, 30, 75]


def test_solids_from_elsewhere_count_their_ground_once():
    solids = generate_buildings(layer(L_SHAPE, roof_shape="hipped"), detail="roof")
    foreign = footprints_of(layer(shapely.multipolygons(shapely.get_parts(solids.shapes)), levels=2))
    assert foreign.column("floor_area_m2").sum() == pytest.approx(2 * L_SHAPE.area)


def street_grid(rng):
    corners = np.stack(np.meshgrid(*[np.arange(3) * 70.0] * 2), axis=-1) + rng.uniform(-15, 15, (3, 3, 2))
    ways = [*corners, *corners.transpose(1, 0, 2), [corners[0, 0], corners[1, 1]], [corners[2, 2], (110, 110)]]
    return reconstruct_roads(layer(*[line(*way) for way in ways], width=rng.uniform(2, 14, 8)))


@pytest.mark.parametrize("seed", range(5))
def test_lots_line_the_streets_and_touch_neither_them_nor_each_other(seed):
    roads = street_grid(np.random.default_rng(seed))
    solids, warnings = generated(roads=roads, seed=seed, detail="roof")
    lots, streets = footprints_of(solids).shapes, union(*roads.shapes)
    assert len(lots) > 40
    assert 0.9 < shapely.distance(lots, streets).min() <= shapely.distance(lots, streets).max() < 20
    assert union(*lots).area == pytest.approx(shapely.area(lots).sum(), rel=1e-3)
    assert solids.column("generated").all()
    assert bodies_of(solids).column("guessed").all()
    assert f"Made up {len(lots)} buildings" in warnings[0]


def test_a_block_with_a_footprint_gets_no_lots():
    ways = [line((0, 0), (120, 0), (120, 60), (0, 60), (0, 0)), line((60, 0), (60, 60))]
    solids = generate_buildings(
        layer(box(25, 25, 35, 35), name="mapped", **{"building:levels": 7}),
        reconstruct_roads(layer(*ways)),
        detail="mass",
    )
    in_mapped_block = shapely.intersects(footprints_of(solids).shapes, box(0, 0, 60, 60))
    assert solids.column("name")[in_mapped_block].tolist() == ["mapped"]
    storeys = solids.column("floor_area_m2") / shapely.area(footprints_of(solids).shapes)
    assert solids.column("height_m").tolist() == pytest.approx((3 * storeys).tolist())
    assert (solids.column("generated") == ~in_mapped_block).all()
    assert shapely.within(footprints_of(solids).shapes, box(60, 0, 120, 60)).sum() >= 8


def test_nothing_to_build_on():
    assert len(generate_buildings(Features.of([]), Features.of([]))) == 0
    with pytest.raises(InputError, match="nothing to build on"):
        generate_buildings()
    with pytest.raises(InputError, match="holds lines"):
        generate_buildings(roads=layer(line((0, 0), (50, 0))))


def test_building_can_be_cancelled_half_way():
    calls = iter(range(10**6))
    with pytest.raises(Cancelled):
        generate_buildings(layer(L_SHAPE), feedback=Feedback(is_cancelled=lambda: next(calls) > 20))
