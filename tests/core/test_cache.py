"""Work that is kept on disk: it is the same, it is never stale, and it stays small."""

import datetime
import os
from dataclasses import replace

import numpy as np
import pytest
import shapely
from shapely import Point, box

from crowd_core import Features, Feedback
from crowd_core.cache import Cache
from crowd_core.city.streets import Ground

LAYER = Features.of(
    [box(0, 0, 1 / 3, 1), None, shapely.Polygon(), Point(1, 2, 3)],
    "yard",
    note=np.array(["é\ud800", None, 1, np.nan], object),
    width=[1.5, 2, 3, 4],
)


class Work:
    """Gives back what it is given, and counts how often it was asked to."""

    def __init__(self, cache):
        self.cache, self.calls = cache, 0

    def __call__(self, value, feedback=None, **options):
        def work(value, feedback, keeps=True):
            self.calls += 1
            feedback.warn("first")
            feedback.mark("odd", lambda: np.full(1, Point(0, 1)), "second")
            feedback.note("third")
            return value if keeps else None

        return self.cache.call(work, value, feedback=feedback or Feedback(warn=lambda _: None), **options)


@pytest.fixture
def work(tmp_path):
    return Work(Cache(tmp_path / "kept", "1"))


def test_the_second_call_gives_and_says_the_same_with_no_work(work):
    work(Ground.beside(LAYER, {"streets": LAYER}))  # with nobody who wants the marks
    for _ in range(2):
        said = []
        feedback = Feedback(note=said.append, warn=said.append, on_problems=said.append)
        ground = work(Ground.beside(LAYER, {"streets": LAYER}), feedback)
        assert (said[0], list(said[1].column("detail")), said[2]) == ("first", ["second"], "third")
        for layer in (ground, ground.annexes["streets"]):
            assert list(shapely.to_wkb(layer.shapes)) == list(shapely.to_wkb(LAYER.shapes))
            assert repr((layer.name, layer.fields)) == repr((LAYER.name, LAYER.fields))
    assert work.calls == 2


def test_any_change_is_worked_out_afresh(work):
    moved = LAYER.shapes.copy()
    moved[0] = box(0, 0, np.nextafter(1 / 3, 1), 1)
    notes = ["1", 1, 1.0, True, None, "None", np.nan, datetime.date(2020, 1, 1), datetime.date(2020, 1, 2), b"1"]
    values = [
        *(LAYER, replace(LAYER, shapes=moved), replace(LAYER, name="court"), replace(LAYER, ids=np.arange(4))),
        *(LAYER.take(np.arange(4)[::-1]), Ground.beside(LAYER, {}), Ground.beside(LAYER, {"streets": LAYER})),
        *(LAYER.with_fields(note=np.array([None] * 2000 + [note] + [None] * 2000, object)) for note in notes),
        *(np.zeros(4), np.zeros((2, 2)), np.zeros(4, int), {"a": 1}, {"b": 1}),
    ]
    for value in values * 2:
        work(value, keeps=False)
    assert work.calls == len(values)
    assert work(LAYER, keeps=True) is not None
    work.cache = replace(work.cache, version="2")
    work(LAYER, keeps=False)
    assert work.calls == len(values) + 2


def test_a_file_counts_by_its_content_even_if_it_is_saved_meanwhile(work, tmp_path):
    def read(path, feedback):
        if path.read_text() == "old":
            path.write_text(saved_meanwhile)
        return path.read_text()

    path = tmp_path / "map.osm"
    for text, saved_meanwhile in (("one", "one"), ("two", "two"), ("old", "new"), ("old", "old")):
        path.write_text(text)
        os.utime(path, (0, 0))
        assert work.cache.call(read, path, feedback=Feedback()) == saved_meanwhile


def test_a_damaged_entry_or_a_useless_folder_does_no_harm(work, tmp_path):
    values, rng = np.arange(2_000.0), np.random.default_rng(1)
    work(values)
    (path,) = work.cache.folder.iterdir()
    whole = path.read_bytes()
    for at in rng.integers(len(whole), size=60):
        path.write_bytes(whole[:at] + (bytes([whole[at] ^ 1]) + whole[at + 1 :]) * (at % 2))
        assert np.array_equal(work(values), values)
    assert work.calls > 50
    assert np.array_equal(Work(Cache(path))(values), values)


def test_those_that_were_used_last_stay_within_the_limit(work):
    work.cache = replace(work.cache, most_bytes=300_000)
    for number in range(1, 10):
        for path in work.cache.folder.glob("*"):  # a file's clock is coarse
            os.utime(path, (0, path.stat().st_mtime - 1))
        work(np.zeros(10_000))
        work(np.full(10_000, float(number)))
    work(np.zeros(100_000))
    assert work.calls == 11
    assert 200_000 < sum(path.stat().st_size for path in work.cache.folder.iterdir()) <= 300_000
