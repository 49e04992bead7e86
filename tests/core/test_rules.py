"""The rule language: what each operation makes, and what a faulty file is told."""

import re
from pathlib import Path

import numpy as np
import pytest
from shapely import box

from crowd_core import Feedback, InputError, generate_buildings
from crowd_core.grammar.rule_files import FOLDER
from tests.scenes import layer, union
from tests.solids import check_solids, corners_of, each_building, faces_of, gap_m, volume_m3

HOUSE = layer(box(0, 0, 12, 8), height=9, use="shop")
FRONT = "Lot -> extrude(9) faces { side: case { size_x > 10 and street: Front } }\n"
MARK = '\nA -> part("a")\nB -> part("b")'
ERROR = r"^Rule file 'my.rules', line \d+, column \d+: \S.{10,}"


@pytest.fixture
def build(tmp_path):
    def build(text, footprints=HOUSE, **options):
        (path := tmp_path / "my.rules").write_text(text, encoding="utf-8")
        return generate_buildings(footprints, rules=path, **options)

    return build


def spans(solids, part, axis):
    """Of the faces on the south wall."""
    corners = [corners_of(face) for face in faces_of(solids, part)]
    return sorted((c[:, axis].min().round(6), c[:, axis].max().round(6)) for c in corners if c[:, 1].max() < 4)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("split(x) { 2: A | ~1: B | 3: A }", [(0, 2), (9, 12)]),
        ("split(x) { ~1: B | 4: A | ~3: B }", [(2, 6)]),
        ("split(x) { 10: B | ~1: B | 5: A }", [(10, 12)]),
        ("split(x) { 1: B | 2: A }", [(1, 3)]),
        ("repeat(x) { 1: A | 4: B }", [(0, 1), (5, 6)]),
        ("repeat(x) { 1: A | ~3.4: B }", [(0, 1), (4, 5), (8, 9)]),
        ("repeat(x) { 5: A | ~0.1: B }", [(0, 5), (6, 11)]),
        ("repeat(x) { ~50: A }", [(0, 12)]),
        ("repeat(x) { ~3: case { index == count - 2: A } }", [(6, 9)]),
        ("inset(1.5) { inner: A }", [(1.5, 10.5)]),
        ("inset(5) { inner: A }", []),
        ('case { tag("use") != "shop": B | number("height") > 8: A | else: B }', [(0, 12)]),
        ("split(x) { 1 + 2 * 3 - -4 / 2 % 3: A }", [(0, 6)]),
        ("case { not 1 > 2 and 2 in (1, 2) or 1 > 2: A }", [(0, 12)]),
    ],
)
def test_a_wall_is_cut_as_the_rule_says(build, step, expected):
    solids = build(f"{FRONT}Front -> {step}{MARK}")
    assert spans(solids, "a", 0) == expected
    assert gap_m(solids.shapes) < 1e-9
    assert volume_m3(solids.shapes) == pytest.approx(12 * 8 * 9)


@pytest.mark.parametrize(
    ("text", "expected_m3"),
    [
        ("Lot -> split(x) { ~1: extrude(2) | ~1: extrude(4) }", 96 * 3),
        ("Lot -> extrude(9) split(z) { 3: keep | ~1: faces { top: inset(2) { inner: extrude(1) } } }", 96 * 9 + 32),
        (FRONT + "Front -> inset(1) { inner: extrude(-2) }", 96 * 9 - 2 * 70 * 2),
        (FRONT + "Front -> split(y) { 3: keep | 1: extrude(2) }", 96 * 9 + 2 * 24),
        (FRONT + "Front -> inset(1) { inner: extrude(-7) }", 96 * 9),
        ("Lot -> extrude(1) faces { top: patches(1, 2, 1, 4) { patch: upright(3) } }", 96 + 3 * 6),
        ('Lot -> roof("gabled", 3) { slope: patches(1, 2.5, 1, 4) { patch: upright(1) } }', 144 + 6 * (1.5 + 2)),
        ("Lot -> extrude(1) faces { top: case { elevation < 5: Lot } }", 96 * 5),
        ('Lot -> roof("hipped", 3) { slope: repeat(y) { ~1: repeat(x) { ~2: keep } } }', 4 * 8 * 3 / 2 + 64),
    ],
)
def test_volumes_stay_closed(build, text, expected_m3):
    solids = build(text)
    assert gap_m(solids.shapes) < 1e-6
    assert volume_m3(solids.shapes) == pytest.approx(expected_m3, rel=1e-4)


def test_choices_follow_their_weights_and_a_let_is_drawn_once_for_each_building(build):
    text = (
        'let c = pick("red", "blue")\nLot -> colour(c) extrude(3) faces { side: choose { 3: A | 1: B | 0: part("c") } }'
    )
    solids = build(text + MARK, layer(*[box(x, 0, x + 5, 5) for x in range(0, 4000, 10)]))
    assert (len(faces_of(solids, "a")), len(faces_of(solids, "b"))) == pytest.approx((1200, 400), abs=55)
    looks = set(zip(solids.column("building_id"), solids.column("colour")))
    assert len(looks) == 400
    assert sum(colour == "#ff0000" for _, colour in looks) == pytest.approx(200, abs=30)


def test_less_detail_needs_no_other_rules(build):
    text = 'Lot -> extrude(6) faces { side: inset(1) { inner: A } | top: roof("gabled", 3) }' + MARK
    parts = [set(build(text, detail=detail).column("part")) for detail in ("mass", "roof", "facade")]
    assert parts == [{"body"}, {"body", "roof"}, {"body", "roof", "a"}]


def test_a_file_changes_a_built_in_set(build):
    solids = build('\ufeffuse "old_town"\r\nlet usual_tiles = "#123456"\r\nGlass -> part("pane")\r\n')
    assert set(solids.column("colour")[solids.column("part") == "roof"]) == {"#123456"}
    assert len(faces_of(solids, "pane")) > len(faces_of(solids, "window")) == 0


def test_rules_that_ignore_a_measured_height_are_reported(build):
    warnings = []
    assert build("Lot -> extrude(4)", feedback=Feedback(warn=warnings.append)).column("height_m").tolist() == [4]
    assert "another height" in warnings[0]


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("", (1, 1), "no rule 'Lot'"),
        ("Lot -> extrud(3)", (1, 8), "Did you mean 'extrude'"),
        ("Lot -> keep\nUnused -> Wal\nWall -> keep", (2, 11), "Did you mean 'Wall'"),
        ("Lot -> extrude(hieght)", (1, 16), "Did you mean 'height'"),
        ('Lot -> extrude("3")', (1, 16), "needs a number here, but this is text"),
        ("Lot -> extrude(3,5)", (1, 8), "written like this"),
        ("Lot -> extrude(3", (1, 17), "expected ')', but found the end"),
        ("Lot -> split(x) {\n 1: keep\n 2: keep }", (3, 2), "to close the '{' of line 1"),
        ("Lot -> colour(#ff0000)", (1, 15), '"text"'),
        ('Lot -> colour("#ff00")', (1, 15), "is no colour"),
        ("Lot -> colour(“red”)", (1, 15), 'plain " marks'),
        ('Lot -> colour("red)', (1, 15), "does not end"),
        ('Lot -> roof("dome", 2)', (1, 13), "is no roof shape"),
        ("Lot -> faces { bottom: keep }", (1, 16), "'side' or 'top'"),
        ("Lot -> case { else: keep | area > 1: keep }", (1, 33), "never reached"),
        ("Lot -> keep\nLot -> keep", (2, 1), "defined twice"),
        ("let a = b\nlet b = a\nLot -> keep", (1, 9), "depends on itself"),
        ("let height = 3\nLot -> keep", (1, 14), "built in"),
        ('use "../old_town"', (1, 5), "no built-in rule set"),
        ('Lot -> extrude(__import__("os"))', (1, 16), "no function '__import__'"),
        ("Lot -> extrude(" + "(" * 999, (1, 66), "nested more than 50"),
        ("Lot -> extrude(1" + "+1" * 999 + ")", (1, 117), "nested more than 50"),
        ("Lot -> extrude(1 / 0)", (1, 18), "inf is not from -10,000 to 10,000"),
        ("Lot -> split(x) { 3 - area: keep }", (1, 21), "-93 is not from 0"),
        ("Lot -> split(z) { 1: keep }", (1, 8), "a face has no z"),
        ("Lot -> extrude(1) extrude(1)", (1, 19), "needs a face"),
        ('Lot -> colour(tag("use"))', (1, 15), "(Feature 1 of layer 'input')"),
        ('Lot -> part("body")', (1, 13), "cannot name a part"),
        ("Lot -> A\nA -> Lot", (2, 6), "more than 64 deep"),
        ("Lot -> split(x) { ~1: Lot | ~1: Lot }", (1, 8), "more than 1,000,000 shapes"),
        ("Lot -> repeat(x) { 0: keep }", (1, 8), "more than 1,000,000 shapes"),
        (FRONT + "Front -> repeat(x) { 0.001: repeat(y) { 0.001: keep } }", (2, 29), "more than 1,000,000 shapes"),
        ('Lot -> roof("hipped", 1) { slope: Lot }', (1, 8), "more than 1,000,000 shapes"),
    ],
)
def test_a_fault_is_named_with_its_line_and_column(build, text, place, cause):
    with pytest.raises(InputError, match=re.escape(f"line {place[0]}, column {place[1]}: ") + ".*" + re.escape(cause)):
        build(text)


def test_a_file_that_is_no_rule_file(build, tmp_path):
    (tmp_path / "wide.rules").write_text("Lot -> keep", encoding="utf-16")
    for rules, cause in [
        (tmp_path / "wide.rules", "UTF-8"),
        (tmp_path / "none", "no rule file"),
        (tmp_path, "no rule"),
    ]:
        with pytest.raises(InputError, match=cause):
            generate_buildings(HOUSE, rules=rules)
    with pytest.raises(InputError, match="over 100 kB"):
        build("#" * 100_001)


def test_buildings_that_are_only_too_much_together_are_all_built(build):
    text = "Lot -> extrude(9) faces { side: repeat(x) { ~0.05: repeat(y) { ~0.09: keep } } }"
    solids = build(text, layer(*[box(x, 0, x + 10, 10) for x in range(0, 280, 20)]))
    assert [volume_m3(shapes) for shapes in each_building(solids)] == pytest.approx([900] * 14)


def test_too_many_faces_are_foreseen(build):
    text = "Lot -> extrude(9) faces { side: repeat(x) { ~0.05: repeat(y) { ~0.05: keep } } }"
    with pytest.raises(InputError, match="over 10,000,000 faces"):
        build(text, layer(*[box(x, 0, x + 10, 10) for x in range(0, 2000, 20)]))


def mutated(rng, texts):
    """A built-in file with some words swapped, dropped or added."""
    words = re.findall(
        r'"[^"]*"|[\w.]+|->|[=!<>]=|\n|\S', re.sub(r"(?m)(^| )# .*", "", texts[rng.integers(len(texts))])
    )
    strange = [
        "",
        "0",
        "-",
        "~",
        "1e999",
        "9" * 400,
        '""',
        '"',
        "\0",
        "é",
        "²",
        "٣",
        "{",
        ")",
        "else",
        "Lot",
        "z",
        "/ 0",
    ]
    # Swapping a number for a number, or a rule for a rule, gets past the parser.
    alike = rng.choice([str.isprintable, lambda word: word[0].isdigit(), lambda word: word[0].isupper()])
    places = [at for at, word in enumerate(words) if word and alike(word)]
    pool = strange if rng.random() < 0.3 else [words[at] for at in places]
    for at in sorted(rng.choice(places, rng.integers(1, 3)), reverse=True):
        words[at : at + (rng.random() < 0.9)] = [pool[rng.integers(len(pool))]]
    return " ".join(words)


def test_mangled_files_give_closed_buildings_or_clear_errors(build):
    rng, texts = np.random.default_rng(0), [path.read_text() for path in sorted(FOLDER.glob("*.rules"))]
    footprints, errors = layer(union(box(0, 0, 14, 7), box(0, 0, 6, 12))), []
    for _ in range(300):
        try:
            solids = build(mutated(rng, texts), footprints)
        except InputError as error:
            errors.append(str(error))
        else:
            assert gap_m(solids.shapes) < 1e-3
    assert 60 < len(errors) < 240
    assert not [error for error in errors if not re.match(ERROR.replace("my", r"\w+"), error)]


def random_steps(rng, depth):
    def size():
        return rng.choice(["0", "0.3", "1", "2.5", "7", "size_x / 3", "random(0, 2)", "size_y", "0.00001"])

    def branches(*labels):
        return "{ " + " | ".join(f"{label}: {random_steps(rng, depth - 1)}" for label in labels) + " }"

    sign, axis, shape = rng.choice(["", "-"]), rng.choice(["x", "y"]), rng.choice(["gabled", "hipped", "pyramidal"])
    steps = [
        lambda: f"extrude({sign}{size()}) faces {branches('side', 'top')}",
        lambda: f"extrude(2) split({rng.choice([axis, 'z'])}) {{ {size()}: faces {branches('top')} }}",
        lambda: f"split({axis}) {branches(size(), '~' + size())}",
        lambda: f"repeat({axis}) {branches('~4', size())}",
        lambda: f"inset({size()}, {sign}{size()}) {branches('border', 'inner')}",
        lambda: f'roof("{shape}", {size()}) {branches("slope", "gable")}',
        lambda: f"patches({size()}, 1, {size()}, 4) {branches('patch', 'rest')}",
        lambda: f"choose {branches(1, size())}",
    ]
    return steps[rng.integers(len(steps))]() if depth else 'colour(pick("red", "tan"))'


@pytest.mark.parametrize("seed", range(30))
def test_any_rules_leave_a_building_closed(build, seed):
    yard = layer(union(box(0, 0, 14, 9), box(0, 0, 6, 12)).difference(box(2, 2, 4, 5)))
    assert gap_m(build("Lot -> " + random_steps(np.random.default_rng(seed), 3), yard).shapes) < 1e-2


def test_the_manuals_examples_work(build):
    examples = re.findall(
        r"```rules\n(.*?)```", (Path(__file__).parents[2] / "docs" / "rules.md").read_text("utf-8"), re.S
    )
    assert len(examples) >= 4
    for text in examples:
        check_solids(build(text), np.random.default_rng(0))
