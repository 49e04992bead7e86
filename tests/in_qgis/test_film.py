"""Films are judged by their pictures."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from qgis.core import QgsProcessingException

from crowd_core.feedback import SILENT
from tests.in_qgis.layers import RUN_OUTPUTS, Log, corridor, files_in, memory, opened, run
from tests.in_qgis.pictures import on_the_ground, pictures_of, pixels

EAST, NORTH = 500_000, 5_400_000
SMALL = {"WIDTH": 640, "HEIGHT": 360}
HALL = "POLYGON((0 0, 40 0, 40 30, 0 30, 0 0))"


def frames(*sightings, **fields):
    """Each is a person, a time, x and y."""
    person, t_s, x, y = zip(*sightings)
    fields = {"speed_mps": [1.2] * len(x), "person": person, "t_s": list(map(float, t_s)), **fields}
    return memory("Point", *(f"POINT({a} {b})" for a, b in zip(x, y)), name="crowd", **fields)


def at(x, y):
    return f"{EAST + x},{NORTH + y} [EPSG:32632]"


def extent(west, south, east, north):
    return f"{EAST + west},{EAST + east},{NORTH + south},{NORTH + north} [EPSG:32632]"


def standing():
    return {"INPUT": frames((1, 0, 20, 15), (1, 1, 20, 15)), "SCENE": memory("Polygon", HALL, name="hall")}


@pytest.fixture
def film(tmp_path):
    """The pictures, with the legend and the clock cut off."""

    def render(count=1, log=None, whole=False, **parameters):
        path = tmp_path / "film.gif"
        run("renderanimation", log, **{**SMALL, "FPS": 1, "DURATION": count, **parameters}, OUTPUT=str(path))
        pictures = pictures_of(path)
        assert len(pictures) == count
        return pictures if whole else pictures[:, :-24]

    return render


@pytest.fixture
def track(film):
    """Where the map shows the one blue person in each picture."""

    def follow(count, **parameters):
        marks = memory("Point", "POINT(0 0)", "POINT(40 30)")
        pictures = film(count, EXITS=marks, EXTENT=extent(-5, -3, 45, 33), **parameters)
        return np.array([on_the_ground(picture, "blue", (-0.7, -0.7, 40.7, 30.7)).mean(axis=1) for picture in pictures])

    return follow


@pytest.mark.parametrize("view", [0, 1])
def test_a_pen_is_drawn_as_closed_until_its_release_and_a_gate_after_its_closing(film, view):
    pen = memory("Polygon", "POLYGON((4 4, 14 4, 14 14, 4 14, 4 4))", until_s=[3])
    gate = memory("LineString", "LINESTRING(34 2, 34 28)", close_s=[7])
    crowd = {**standing(), "INPUT": frames((1, 0, 20, 15), (1, 10, 20, 15))}
    pictures = film(3, **crowd, STOPS=pen, GATES=gate, VIEW=view, CAMERA=1, EXTENT=extent(-5, -3, 45, 33))
    (held, free, shut), teal = ([pixels(picture, hue) for picture in pictures] for hue in ("purple", "teal"))
    assert [found.shape[1] > 30 for found in (held, free, shut, *teal)] == [True, False, True, False, True, True]
    assert held.mean(axis=1) == pytest.approx(teal[1].mean(axis=1), abs=8)
    assert np.abs(shut.mean(axis=1) - held.mean(axis=1)).max() > 60


def test_arrows_point_the_way_that_a_line_was_drawn():
    from crowd_evacuation.ui.layers.arrows import arrows

    (westward,) = arrows(np.array([shapely.LineString([(9, 0), (0, 0)])]), 3)
    across = shapely.intersection(westward, shapely.linestrings([[(x, -9), (x, 9)] for x in (3.5, 5.5)]))
    assert shapely.length(across) == pytest.approx([0.4, 2])


def test_people_move_evenly_between_frames(track):
    walked = track(5, INPUT=frames((1, 0, 4, 5), (1, 2, 8, 7), (1, 4, 8, 11)), SCENE=memory("Polygon", HALL))
    assert walked == pytest.approx(np.array([[4, 5], [6, 6], [8, 7], [8, 9], [8, 11]]), abs=0.25)


def test_between_distant_frames_people_go_round_a_corner(track):
    street, log = "POLYGON((0 0, 30 0, 30 30, 27 30, 27 3, 0 3, 0 0))", Log()
    walked = track(9, log=log, INPUT=frames((1, 0, 15, 1), (1, 20, 29, 15)), SCENE=memory("Polygon", street))
    assert shapely.contains_xy(shapely.from_wkt(street).buffer(0.1), *walked.T).all()
    assert np.linalg.norm(np.diff(walked, axis=0), axis=1) == pytest.approx(3, abs=0.6)
    assert "20 s apart" in log.warnings[0]


def test_where_no_simple_way_is_known_people_jump_rather_than_cross_a_wall(track):
    street = "POLYGON((0 0, 40 0, 40 13, 0 13, 0 10, 37 10, 37 3, 0 3, 0 0))"
    walked = track(4, INPUT=frames((1, 0, 5, 1), (1, 60, 5, 12)), SCENE=memory("Polygon", street))
    assert walked == pytest.approx(np.array([[5, 1], [5, 1], [5, 12], [5, 12]]), abs=0.25)


def test_nobody_is_shown_while_the_run_wrote_no_frames(film):
    crowd = frames((1, 0, 4, 5), (1, 1, 5, 5), (1, 2, 6, 5), (2, 20, 9, 9))
    pictures = film(3, INPUT=crowd, SCENE=memory("Polygon", HALL))
    assert [pixels(picture, "blue").size > 0 for picture in pictures] == [True, False, True]


def test_in_3d_figures_stand_where_the_frames_say_in_the_colour_of_their_speed(film):
    crowd = frames((1, 0, 20, 15), (2, 0, 18, 15), (3, 0, 24, 15), speed_mps=[1.2, 0.5, 0.1])
    camera = {"VIEW": 1, "LOOK_FROM": at(20, 3), "LOOK_AT": at(20, 15)}
    (picture,) = film(INPUT=crowd, SCENE=memory("Polygon", HALL), **camera)
    px_per_m = 180 / np.tan(np.radians(19)) / 12
    for hue, right_m in (("blue", 0), ("orange", -2), ("red", 4)):
        figure = pixels(picture, hue)
        assert np.median(figure[0]) == pytest.approx(320 + right_m * px_per_m, abs=3)
        assert np.ptp(figure[1]) == pytest.approx(1.4 * px_per_m, rel=0.15)  # from the shoes to the neck


def test_walkers_swing_their_legs_and_those_who_stand_do_not(film):
    crowd = frames(
        *((1, t_s, 20 + 1.2 * t_s, 15) for t_s in (0, 1)),
        *((2, t_s, 18, 15) for t_s in (0, 1)),
        speed_mps=[1.2, 1.2, 0.0, 0.0],
        heading_deg=[90.0] * 4,
    )
    camera = {"VIEW": 1, "LOOK_FROM": at(20, 7), "LOOK_AT": at(20, 15), "FPS": 10, "DURATION": 0.8}
    pictures = film(8, INPUT=crowd, SCENE=memory("Polygon", HALL), **camera)
    walker, other = ([np.ptp(pixels(picture, hue)[0]) for picture in pictures] for hue in ("blue", "red"))
    assert max(walker) > 1.5 * min(walker)
    assert max(other) - min(other) <= 1


def test_people_stand_on_a_bridge_and_do_not_show_from_a_tunnel(film):
    ways = [HALL, "POLYGON((0 14, 40 14, 40 16, 0 16, 0 14))", "POLYGON((0 14, 40 14, 40 16, 0 16, 0 14))"]
    crowd = frames((1, 0, 20, 15), (2, 0, 17, 15), (3, 0, 23, 15), speed_mps=[1.2, 0.5, 0.1], level=[1, 0, -1])
    given = {"INPUT": crowd, "SCENE": memory("Polygon", *ways, level=[0, 1, -1]), "VIEW": 1}
    (picture,) = film(**given, LOOK_FROM=at(20, -5), LOOK_AT=at(20, 15), CAMERA_HEIGHT=3)
    px_per_m = 180 / np.tan(np.radians(19)) / 20
    shoulders = [np.quantile(pixels(picture, hue)[1], 0.1) for hue in ("orange", "blue")]
    assert shoulders[0] - shoulders[1] == pytest.approx(4 * px_per_m, rel=0.06)
    # From the air, hidden people show in pale; but not these.
    aerial = {**given, "BUILDINGS": memory("Polygon", "POLYGON((0 0, 5 0, 5 5, 0 0))"), "CAMERA": 1}
    aerial.update(LOOK_AT=at(20, 15), EXTENT=extent(0, 0, 40, 30))
    without = frames((1, 0, 20, 15), (2, 0, 17, 15), speed_mps=[1.2, 0.5], level=[1, 0])
    assert np.abs(film(**aerial) - film(**{**aerial, "INPUT": without}))[0, 100:].max() < 25


def test_one_sunken_corner_does_not_lift_the_town_off_the_ground(film):
    camera = {"INPUT": standing()["INPUT"], "VIEW": 1, "LOOK_FROM": at(20, 3), "LOOK_AT": at(20, 15)}
    corner = "POLYGON((0 0, -2 0, -2 2, 0 2, 0 0))"
    flat, sunken = (film(**camera, SCENE=memory("Polygon", HALL, corner, z_m=[0.0, z_m])) for z_m in (0.0, -4.0))
    assert np.array_equal(flat, sunken)


def test_a_footprint_is_raised_and_hides_and_shades_what_is_behind_it(film):
    def view(*house):
        buildings = {"BUILDINGS": memory("Polygon", *house, height=[12.0])} if house else {}
        return film(**standing(), **buildings, VIEW=1, LOOK_FROM=at(20, 0), LOOK_AT=at(20, 15))[0]

    bare, shaded = view(), view("POLYGON((6 2, 14 2, 14 12, 6 12, 6 2))")
    assert pixels(bare, "blue").size
    assert not pixels(view("POLYGON((15 8, 25 8, 25 12, 15 12, 15 8))"), "blue").size
    ground = np.s_[300:310, 280:320]  # east of the house, with the sun in the west
    assert shaded[ground].mean() < 0.8 * bare[ground].mean()


def test_the_orbit_starts_with_everyone_and_closes_in_on_the_jam(film):
    spots = [(250 + n % 5 / 2, 40 + n // 5 / 2) for n in range(25)] + [(5, 5), (295, 195)]
    sightings = [(person, t_s, *spot) for person, spot in enumerate(spots) for t_s in (0, 1, 2)]
    crowd = frames(*sightings, speed_mps=[0.1] * 75 + [1.2] * 6)
    first, middle, _ = film(3, INPUT=crowd, SCENE=memory("Polygon", "POLYGON((0 0,300 0,300 200,0 200,0 0))"), VIEW=1)
    assert np.ptp(pixels(first, "blue")[0]) > 200
    assert pixels(middle, "red").mean(axis=1) == pytest.approx([320, 180], abs=12)
    assert pixels(middle, "red").size > 5 * pixels(first, "red").size


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """One of three has no way out."""
    scene = memory("Polygon", "POLYGON((0 0, 40 0, 40 3, 0 3, 0 0))", "POLYGON((0 9, 4 9, 4 12, 0 12, 0 9))")
    people = memory("Point", "POINT(9 1)", "POINT(29 1)", "POINT(2 10)", speed_mps=[1.0] * 3)
    files = files_in(tmp_path_factory.mktemp("run"), *RUN_OUTPUTS)
    run("runevacuation", SCENE=scene, EXITS=corridor()["EXITS"], PEOPLE=people, **files)
    return {"INPUT": files["OUTPUT"], "SCENE": scene, "OUTCOMES": files["OUTCOMES"]}


def test_the_count_never_hides_those_with_no_way_out(finished):
    from crowd_evacuation.ui.film.caption import Tally
    from crowd_evacuation.ui.layers.reading import read_features

    layer = opened(finished["OUTCOMES"])
    tally = Tally(read_features(layer, SILENT))
    assert tally.lines(5, 2) == ["0 of 3 out", "1 with no way out", "2 on their way"]
    assert tally.lines(20, 1) == ["1 of 3 out", "1 with no way out", "1 on their way"]
    assert Tally(None).lines(20, 1) == ["1 on their way"]


def test_only_outcomes_that_say_so_end_a_film_with_empty_streets(film, finished, tmp_path):
    assert not pixels(film(2, **finished)[-1], "blue").size
    assert pixels(film(2, **{**finished, "OUTCOMES": None})[-1], "blue").size
    stopped = run("runevacuation", **corridor(), COUNT=9, TIME_LIMIT=3, **files_in(tmp_path, "OUTPUT", "OUTCOMES"))
    given = {"INPUT": stopped["OUTPUT"], "OUTCOMES": stopped["OUTCOMES"], "SCENE": corridor()["SCENE"]}
    assert pixels(film(2, **given)[-1], "blue").size


def test_the_clock_runs_and_the_legend_and_credit_show(film):
    first, last = film(2, whole=True, **standing())
    assert (first[:60, :200] != last[:60, :200]).any()
    assert all(pixels(first[-22:], hue).size for hue in ("red", "orange", "blue"))
    credited = film(whole=True, **standing(), CREDIT="<b>%{pts}'; \"")[0]
    assert np.abs(credited - first)[-40:-22, :100].mean() > 5


def test_qgis_process_makes_a_3d_video_with_no_display(host, town, tmp_path):
    files = files_in(tmp_path, "OUTPUT", "SCENE", "BUILDINGS")
    run("evacuatemap", MAP=town, COUNT=200, TIME_LIMIT=20, DETAIL=2, **files)
    crowd, path = files.pop("OUTPUT"), tmp_path / "films" / "-a: 'b' %d.MP4"
    path.parent.mkdir()
    options = {"VIEW": 1, "DURATION": 1, "FPS": 4, "WIDTH": 641, "HEIGHT": 360}
    done = host.process("crowd:renderanimation", INPUT=crowd, **files, **options, OUTPUT=path)
    assert done.returncode == 0, done.stderr
    assert list(path.parent.iterdir()) == [path]
    pictures = pictures_of(path.rename(tmp_path / "film.mp4"))
    assert pictures.shape == (4, 360, 640, 3)
    assert all(pixels(picture[:-24], "blue").size for picture in pictures[1:])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: {"INPUT": memory("Point", "POINT(1 1)", name="doors")}, "'doors' has no number field 'person'"),
        (lambda: {"INPUT": frames((1, 0, 5, 5), (1, 0, 6, 6))}, "Person 1 is in the frames twice at 0 s"),
        (lambda: {"INPUT": frames((1, 0, 500, 5))}, "100% of the people are not on the scene 'hall'"),
        (lambda: {"INPUT": frames((1, 0, 5, 5), (2, 0, 6, 6), speed_mps=[1.0, None])}, "2 of .* has no 'speed_mps'"),
        (lambda: {"START": 50}, "frames run from 0 to 1 s"),
        (lambda: {"DURATION": 601}, "'Length of the film' must be from"),
        (lambda: {"EXTENT": extent(100, 100, 200, 200)}, "Nobody walks in the extent"),
        (lambda: {"OUTCOMES": memory("Point", "POINT(1 1)")}, "has no field 'person'"),
        (
            lambda: {
                "OUTCOMES": memory(
                    "Point", "POINT(1 1)", person=[1], status=["evacuated"], depart_s=[0.0], arrive_s=[0.5]
                )
            },
            "Give the outcomes of the same run",
        ),
        (lambda: {"VIEW": 1, "LOOK_AT": "8.7,49.4"}, "'Point to look at' is 5,423 km from the crowd"),
        (lambda: {"VIEW": 1, "LOOK_FROM": at(9, 9), "BUILDINGS": memory("Polygon", HALL)}, "inside a building"),
        (lambda: {"OUTPUT": "film.avi"}, "ends in .mp4 or .gif"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, change, message):
    given = {**standing(), "OUTPUT": "film.mp4", **change()}
    with pytest.raises(QgsProcessingException, match=message):
        run("renderanimation", **{**given, "OUTPUT": str(tmp_path / given["OUTPUT"])})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["film.mp4", "film.gif"])
def test_a_cancelled_film_leaves_the_earlier_one(tmp_path, name):
    (path := tmp_path / name).write_bytes(b"earlier")
    log = Log()
    log.progressChanged.connect(lambda percent: percent >= 25 and log.cancel())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("renderanimation", log, **standing(), **SMALL, OUTPUT=str(path))
    assert log.percents[-1] < 27
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"earlier")]


def test_a_missing_or_failing_ffmpeg_is_named(tmp_path, monkeypatch):
    (programs := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(programs))
    with pytest.raises(QgsProcessingException, match=r"needs the program ffmpeg.*\nsudo apt-get install ffmpeg"):
        run("renderanimation", **standing(), OUTPUT=str(tmp_path / "film.mp4"))
    (programs / "ffmpeg").symlink_to("/bin/false")
    with pytest.raises(QgsProcessingException, match="ffmpeg failed"):
        run("renderanimation", **standing(), OUTPUT=str(tmp_path / "film.mp4"))
    assert list(tmp_path.iterdir()) == [programs]


def test_without_moderngl_only_the_3d_view_is_refused(film, monkeypatch):
    monkeypatch.setitem(sys.modules, "moderngl", None)
    with pytest.raises(QgsProcessingException, match=r"package moderngl.*\nsudo apt-get install python3-moderngl"):
        film(**standing(), VIEW=1)
    assert pixels(film(**standing())[0], "blue").size


def test_a_temporary_film_is_a_video():
    assert (
        Path(run("renderanimation", **standing(), DURATION=0.1, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]).suffix == ".mp4"
    )


@given(st.lists(st.tuples(*[st.integers(0, 12)] * 2), min_size=1, max_size=14), st.floats(0, 6.3), st.floats(0, 6.3))
def test_triangles_cover_any_face_exactly_and_look_the_same_way(cells, turn, tilt):
    from scipy.spatial.transform import Rotation

    from crowd_evacuation.ui.film.triangles import area_vectors, triangulate

    faces = shapely.get_parts(shapely.union_all([shapely.box(x, y, x + 3, y + 2.5) for x, y in cells]))
    faces = np.append(faces, shapely.get_parts(shapely.box(-1, -1, 17, 17) - faces[0]))
    faces = shapely.force_3d(shapely.reverse(shapely.normalize(faces)))
    rotation = Rotation.from_euler("zx", [turn, tilt])
    triangles, face = triangulate(shapely.transform(faces, rotation.apply, include_z=True))
    assert np.bincount(face, area_vectors(triangles) @ rotation.apply([0, 0, 1])) == pytest.approx(shapely.area(faces))
    flat = shapely.polygons(rotation.inv().apply(triangles.reshape(-1, 3)).reshape(-1, 3, 3)[..., :2])
    assert shapely.covers(shapely.buffer(faces, 1e-6)[face], flat).all()


@pytest.mark.parametrize("view", [0, 1], ids=["map", "3D"])
def test_a_closure_shows_if_it_lasts_through_the_film(film, view):
    def purple_pixels(**times):
        closure = memory("Polygon", "POLYGON((22 10, 26 10, 26 20, 22 20, 22 10))", **times)
        red, green, blue = film(**standing(), VIEW=view, CLOSURES=closure)[0, ..., :3].astype(int).T
        return ((red > 1.5 * green) & (blue > 1.2 * red)).sum()

    assert purple_pixels() > 1000
    assert purple_pixels(from_s=[60]) < 10


def test_on_windows_ffmpeg_opens_no_console(film, monkeypatch):
    flags, start = [], subprocess.Popen

    def start_here(*arguments, creationflags=None, **options):
        flags.append(creationflags)
        return start(*arguments, **options)

    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x08000000, raising=False)
    monkeypatch.setattr(subprocess, "Popen", start_here)
    film(**standing())
    assert flags[:2] == [0x08000000] * 2  # a GIF takes two passes
