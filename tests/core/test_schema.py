"""Cases 52 and 55 to 58: headings, units and numbers as people write them."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from crowd_core import Features, Feedback, InputError
from crowd_core.schema import layers
from crowd_core.schema.layers import BUILDINGS, CLOSURES, EXITS, OBSTACLES, PEOPLE, ROADS, SCENE, SOURCES

FIELDS = [(schema, field) for schema in layers.SCHEMAS for field in schema.all_fields]


def read(schema, chosen=None, **columns):
    """The layer, and the warnings."""
    columns = {key: np.array(values, object) for key, values in columns.items()}
    layer, warnings = Features(np.full(len(next(iter(columns.values()))), shapely.Point(0, 0)), columns), []
    return schema.read(layer, Feedback(warn=warnings.append), chosen), warnings


@pytest.mark.parametrize(
    ("schema", "heading", "cell", "name", "value"),
    [
        (EXITS, "Width (m)", "2,5", "width", 2.5),
        (EXITS, "width_m", 2.5, "width", 2.5),
        (EXITS, "Clear width [cm]", 90, "width", 0.9),
        (EXITS, "WidthFt", 10, "width", 3.048),
        (EXITS, "Width in mm", "900", "width", 0.9),
        (EXITS, "Width (ft)", "2 m", "width", 2),
        (EXITS, "width", "6'6\"", "width", 1.9812),
        (EXITS, "Capacity (persons)", "350", "capacity", 350),
        (EXITS, "Capacity (", 350, "capacity", 350),
        (EXITS, "Max flow", "1.5", "max_flow", 1.5),
        (EXITS, "Max flow (persons/min)", 90, "max_flow", 1.5),
        (EXITS, "flow_per_h", 7200, "max_flow", 2),
        (EXITS, "open_s", "2.5 s", "open_s", 2.5),
        (EXITS, "close_s", "2 min", "close_s", 120),
        (EXITS, "Closes at (min)", 2, "close_s", 120),
        (EXITS, "share", 0.6, "share", 0.6),
        (EXITS, "Share", "60%", "share", 0.6),
        (EXITS, "SHARE", 60, "share", 0.6),
        (EXITS, "Share (%)", "0,5", "share", 0.005),
        (EXITS, "Train capacity", "1 200", "batch", 1200),
        (EXITS, "Headway (min)", "2,5", "every_s", 150),
        (layers.STOPS, "Dwell time (min)", 2, "wait_s", 120),
        (layers.STOPS, "Release at", "5 min", "until_s", 300),
        (layers.GATES, "max_flow", "90/min", "max_flow", 1.5),
        (layers.ONE_WAYS, "Until (h)", 1, "to_s", 3600),
        (SOURCES, "to_min", 10, "to_s", 600),
        (PEOPLE, "speed", "1.2", "speed_mps", 1.2),
        (PEOPLE, "Speed (km/h)", 3.6, "speed_mps", 1),
        (PEOPLE, "Walking speed", "3,6 km/h", "speed_mps", 1),
        (PEOPLE, "Departure", "1 min", "depart_s", 60),
        (PEOPLE, " Stay share (%) ", 30, "stay_share", 0.3),
        (PEOPLE, "stay_share", "30\u00a0%", "stay_share", 0.3),
        (PEOPLE, "population", 12, "count", 12),
        (PEOPLE, "level", "−1", "level", -1),
        (SOURCES, "POP", "12", "count", 12),
        (SOURCES, "Density (persons/m²)", 2, "density", 2),
        (SOURCES, "density_per_ha", 100, "density", 0.01),
        (CLOSURES, "from_min", 5, "from_s", 300),
        (layers.HAZARD_AREAS, "Arrival time (h)", 0.5, "arrival_s", 1800),
        (ROADS, "Road width (ft)", "20", "width", 6.096),
        (OBSTACLES, "thickness_mm", 240, "width", 0.24),
        (BUILDINGS, "height_m", 12, "height", 12),
        (BUILDINGS, "Storeys", 4, "building_levels", 4),
    ],
)
def test_a_column_is_read_by_its_heading_and_in_its_unit(schema, heading, cell, name, value):
    layer, warnings = read(schema, **{heading: [cell, None]})
    assert layer.loose_numbers(name) == pytest.approx([value, np.nan], nan_ok=True)
    assert layer.has(heading)
    assert not warnings


@pytest.mark.parametrize(
    ("schema", "heading", "cell"),
    [
        (EXITS, "widht", 2),
        (EXITS, "Width (lanes)", 2),
        (EXITS, "min_width", 2),
        (EXITS, "Shelter capacity 2030", 200),
        (EXITS, "max_flow (", 90),  # a shapefile has cut the unit off
        (EXITS, "flow", 90),
        (EXITS, "open", 0),
        (EXITS, "Opens", 10),  # the last letter is not that of 'open_s'
        (PEOPLE, "Departs", 5),
        (EXITS, "Türbreite", 2),
        (EXITS, "Kapazität", 200),
        (ROADS, "road_flags", '[{"values": ["is_bridge"]}]'),
        (EXITS, "Floor", 1),
        (EXITS, "Headway", 5),
        (layers.STOPS, "wait", 5),
        (layers.GATES, "flow", 90),
        (SOURCES, "from", 5),
        (PEOPLE, "delay", 5),
        (SOURCES, "pop_2020", 350),
        (CLOSURES, "from", "High Street"),
        (ROADS, "carriageway_width", 7),
    ],
)
def test_a_column_that_only_looks_meant_is_named_and_not_read(schema, heading, cell):
    layer, (warning,) = read(schema, **{heading: [cell]})
    assert list(layer.fields) == [heading]
    assert f"Column '{heading}' of layer 'input' is not read. If it holds" in warning


def test_other_columns_and_empty_ones_pass_in_silence():
    columns = {key: ["x"] for key in ("fid", "note", "street", "people", "turned_away", "type", "owner", "x", "y")}
    assert not read(EXITS, **columns, widht=[None])[1]


def test_the_log_lists_the_columns_of_numbers_that_mean_nothing_here():
    columns, notes = {"X (m)": 1, "id": 7, "seen": "2030-05-01", "W": "1,5", "width": 2, "width_1": 3}, []
    EXITS.read(Features.of([shapely.Point(0, 0)], **columns), Feedback(note=notes.append))
    assert notes == ["These columns of layer 'input' hold numbers and are not read: 'W', 'width_1'."]


def test_of_two_columns_for_one_field_the_plainer_is_read_and_the_other_is_named_if_it_differs():
    layer, warnings = read(EXITS, width_cm=[300], width=[2])
    assert (layer.column("width").tolist(), len(warnings)) == ([2], 1)
    assert not read(EXITS, width_cm=[200], width=[2])[1]
    assert read(EXITS, width_cm=[300], Width=[None])[0].lengths_m("width") == [3]


def test_people_who_were_placed_are_not_multiplied_by_their_source_s_population():
    layer, warnings = read(PEOPLE, level=[0, 0], population=[2, 2], source_count=[2, 2])
    assert not layer.has("count")
    assert not warnings
    assert len(read(PEOPLE, level=[0, 0], population=[2, 2])[1]) == 1


def test_a_share_of_1_among_per_cent_is_per_cent():
    assert read(EXITS, share=["1", "59,5", "39.5 %"])[0].loose_numbers("share") == pytest.approx([0.01, 0.595, 0.395])


def test_the_share_who_took_an_exit_does_not_bind_the_next_run_unless_it_is_edited():
    used = {"people": [200, 100], "peak_flow": [1.0, 1.0]}
    layer, warnings = read(EXITS, **used, share=[0.6645, 0.3322])
    assert not layer.has("share")
    assert not warnings
    assert read(EXITS, **used, share=[0.5, 0.5])[0].column("share").tolist() == [0.5, 0.5]
    assert read(EXITS, **used, share=[0.6645, 0.3322], set_share=[0.7, 0.3])[0].column("share").tolist() == [0.7, 0.3]


def test_a_chosen_column_comes_before_any_other():
    layer, _ = read(SOURCES, {"count": "day"}, population=[5, 5], Day=["1.200", "30"])
    assert layer.loose_numbers("day").tolist() == layer.loose_numbers("count").tolist() == [1200, 30]
    assert read(ROADS, {"width": "w_ft"}, w_ft=[10])[0].lengths_m("w_ft") == pytest.approx([3.048])


@pytest.mark.parametrize(
    ("name", "cells", "company", "values"),
    [
        ("capacity", ["1.200"], "", [1200]),
        ("capacity", ["1.200"], "500001.5", [1200]),
        ("capacity", ["1,200"], "", [1200]),
        ("capacity", ["1.234", "80"], "", [1234, 80]),
        ("capacity", ["5.000"], "2,5", [5000]),
        ("capacity", ["5,000"], "2.5", [5000]),
        ("capacity", ["1 200", "1'200", "1\u202f200", "1.200.000", "1,200.0"], "", [1200, 1200, 1200, 1.2e6, 1200]),
        ("capacity", ["5.000", "1200.000"], "", [5, 1200]),
        ("close_s", ["1.200"], "2,5", [1200]),
        ("close_s", ["1.200", "0.5"], "", [1.2, 0.5]),
        ("close_s", ["12.345"], "", [12.345]),
        ("width", ["1.200"], "", [1.2]),
        ("width", ["1,200"], "", [1.2]),
    ],
)
def test_three_digits_after_a_mark_are_read_by_the_cells_round_them(name, cells, company, values):
    assert read(EXITS, **{name: cells}, other=[company] * len(cells))[0].loose_numbers(name).tolist() == values


@pytest.mark.parametrize(
    ("schema", "heading", "cells", "message"),
    [
        (EXITS, "capacity", ["5.000"], "'5.000' in field 'capacity'.*no thousands separator"),
        (SOURCES, "count", ["1.237", "2.456"], "no thousands separator"),
        (EXITS, "close_s", ["1.200"], "no thousands separator"),
        (EXITS, "capacity", [1.2, 350.0], "may have been typed as 1.200 for 1200"),
        (EXITS, "capacity", ["1.2"], "may have been typed as 1.200 for 1200"),
        (SOURCES, "count", [1.2], "may have been typed as 1.200 for 1200"),
        (PEOPLE, "speed", [4.5], "states no unit"),
        (PEOPLE, "depart_s", ["14:30"], "'14:30' in field 'depart_s'"),
        (PEOPLE, "Speed (m/s)", ["2 s"], r"'2 s' in field 'Speed \(m/s\)'. Enter a plain number from 0.1 to 6 m/s"),
    ],
)
def test_a_number_in_doubt_is_refused(schema, heading, cells, message):
    with pytest.raises(InputError, match=message):
        read(schema, **{heading: cells})


def test_true_fractions_of_people_are_kept():
    for counts in ([1.2, 0.4], [10 / 3], [1.5, 2400.0], [350.5]):
        assert read(SOURCES, count=counts)[0].loose_numbers("count").tolist() == counts


@given(st.lists(st.integers(0, 2_000_000), min_size=1, max_size=5), st.sampled_from(".,' "))
def test_grouped_head_counts_are_read_rightly_or_refused(counts, mark):
    cells = [f"{count:,}".replace(",", mark) for count in counts]
    try:
        found = read(SOURCES, count=cells)[0].loose_numbers("count").tolist()
    except InputError:
        found = None
    assert found == counts or (found is None and mark in ".," and min(counts) >= 1000)


def test_every_field_survives_a_shapefile():
    for schema, field in FIELDS:
        if len(field.name) > 10:
            layer, warnings = read(schema, **{field.name[:10]: [1]})
            assert any(layer.loose_numbers(key) == [1] for key in (field.name, *field.engine_names)), field.name
            assert not warnings


def test_no_heading_means_two_fields_of_a_layer():
    for schema, field in FIELDS:
        for heading in filter(None, [field.name, field.name[:10], *field.spellings.split(",")]):
            assert [other.name for other in schema.all_fields if other.heading(heading)] == [field.name]


@pytest.mark.parametrize(
    ("schema", "columns", "is_read"),
    [
        (SCENE, {"Layer": ["0", "1"]}, False),
        (SCENE, {"layer": ["0", "1"], "bridge": [None, "yes"]}, True),
        (ROADS, {"Layer": ["0", "1"], "EntityHand": ["A", "B"]}, False),
        (ROADS, {"layer": ["0", "1"], "path": ["0.shp", "1.shp"]}, False),
        (ROADS, {"Layer": ["1", "2"]}, False),
        (ROADS, {"layer": [None, 1]}, True),
    ],
)
def test_a_layer_is_a_height_only_in_a_map(schema, columns, is_read):
    layer, warnings = read(schema, **columns)
    assert (layer.has("layer"), len(warnings)) == (is_read, not is_read)


def test_a_microstation_level_is_no_storey():
    assert not read(OBSTACLES, Level=[12], GraphicGroup=[0], ColorIndex=[3])[0].has("level")


@pytest.mark.parametrize(
    "columns",
    [
        {"fclass": ["steps", "track_grade2", "motorway"]},
        {"type": ["steps", "track", "raceway"], "osm_id": [1, 2, 3]},
        {"class": ["steps", "track", "motorway"]},
        {"highway": ["['footway', 'steps']", "track"]},
        {"tags": ['"highway"=>"steps"', '{"highway": "track"}']},
    ],
    ids=["Geofabrik", "BBBike", "Overture", "OSMnx", "osm2pgsql"],
)
def test_a_road_s_class_is_found_where_each_program_puts_it(columns):
    assert read(ROADS, **columns)[0].tags("highway").tolist() == ["steps", "track"]


def test_a_type_of_the_user_s_own_is_no_class_and_loses_no_road():
    assert not read(ROADS, type=["main", "side", "path"])[0].has("highway")
    assert len(read(ROADS, type=["path", "steps", "arcade"])[0]) == 3


def test_a_scene_whose_empty_cells_became_0_is_refused():
    with pytest.raises(InputError, match=r"Feature 3 .* save empty cells as 0"):
        read(SCENE, level=[0, 0, 1], joins_level=[0, 1, 0])
    for joins_level in ([None, 0, None], [0, 0, 1]):
        assert len(read(SCENE, level=[0, 1, 1], joins_level=joins_level)[0]) == 3
