"""Runs every shared map, and random windows of them, through qgis_process and the referee; writes docs/maps.md."""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from scripts.qgis_host import QgisHost, start_qgis
from tests.in_qgis.layers import RUN_OUTPUTS, files_in, opened
from tests.shared_files import SHARED
from tests.towns import load_town
from tests.validation.report import DOCS, MARKS, row
from tests.validation.trial import MODELS
from tests.validation.ways import parted_nodes, route_excess
from tests.validation.widths import berlin_widths_m, hidden_ratios

WINDOWS, WINDOW_M, MAP_COUNT, WINDOW_COUNT, SEED = 10, 600, 5000, 1000, 1
SQUARES, SQUARES_COUNT, SQUARES_TARGET_S = ["Universitätsplatz", "Wochenmarkt", "Kornmarkt", "Karlsplatz"], 12_000, 900
TEXT = f"""# Real maps

`make maps` writes this page, from OpenStreetMap extracts (© OpenStreetMap contributors, ODbL).

## Runs

`evacuatemap` under `qgis_process` with default settings: {MAP_COUNT:,} people on each map, and {WINDOW_COUNT:,} in
each random window of {WINDOW_M} m, there with frames 0.2 s apart. A run passes if at least 97% get out, nobody is left
inside, and a referee that shares no code with the engine finds no broken rule. The last column says where the rest
started. The PROBLEMS output shows each such piece as `cut off`: the map joins it to no other way, or only through a
shut gate or a way that is closed to walkers.

{{runs}}

## A crowd on four squares

{SQUARES_COUNT:,} people start on {", ".join(SQUARES[:-1])} and {SQUARES[-1]} in Heidelberg's old town,
with default settings. The target is that 90% are out within {SQUARES_TARGET_S // 60} minutes.

{{squares}}

## Stretched steps

A thin crowd takes [longer steps](method.md#reviews-and-steps). These are the changes that this makes to the times of
{WINDOW_COUNT:,} people on each map, against a run with STEP_STRETCH=1. The target for the mean is 1%.

{{stretch}}

## Routes

The topology's routes between 80 random vertices in a square of 500 m, against shortest ways on a visibility graph of
the scene. The target is under 5% longer at the 95th percentile. The last column counts the nodes of the map's ways that
the topology parts from a network that the map joins them to.

{{routes}}

## Widths

The pedestrian and living streets that have a `width` tag were built with that tag hidden. Each ratio is the median
section across the street's own polygons, over its tag. The target is a median of 0.8 to 1.25 on all maps together.

{{ratios}}

São Paulo has no buildings, so it shows the class width of a pedestrian street, which was chosen with these tags in
view. Heidelberg shows the fronts. Its tags of 3 to 4 m are on lanes whose mapped fronts are 6 to 9 m apart. They may
give only the roadway between the pavements, but they count as errors here all the same, and they put
that map alone above the target. Helsinki and Monaco have no such tags.

The next table sets the class widths against streets in Berlin-Neukölln that were surveyed from kerb to kerb, which
includes parked cars but no pavements (© OpenStreetMap contributors, ODbL; Geoportal Berlin / ALKIS). To compare like
with like, the clear width takes away two rows of cars of 2 m and adds two pavements of 1.5 m. The last column is the
share of streets for which the class width is at least one and a half times that.

{{classes}}
"""


@dataclass(frozen=True)
class Place:
    name: str
    parameters: dict


def evacuated(host, place, model):
    """Its verdict, and its cells in the table."""
    with tempfile.TemporaryDirectory() as folder:
        files = files_in(Path(folder), *RUN_OUTPUTS, "SCENE", "PROBLEMS")
        finished = host.process("crowd:evacuatemap", **place.parameters, MODEL=model, **files)
        found = numbers_of(finished)
        paths = [files[name] for name in ("SCENE", "USED_EXITS", "OUTPUT", "OUTCOMES")]
        referee = subprocess.run(
            [sys.executable, SHARED / "tools" / "check_run.py", *paths], capture_output=True, text=True, check=False
        )
        share = int(found["EVACUATED"]) / place.parameters["COUNT"]
        holds = share >= 0.97 and found["INSIDE"] == "0" and referee.returncode == 0
        print(place.name, model, share, found["INSIDE"], referee.stdout.strip(), flush=True)
        return holds, f"{share:.1%} {MARKS[holds]}", left_behind(files)


def on_the_squares(host, path, model):
    """Its verdict, and its row in the table."""
    with tempfile.TemporaryDirectory() as folder:
        files, areas, squares = files_in(Path(folder), "USED_EXITS"), f"{folder}/areas.gpkg", f"{folder}/squares.gpkg"
        host.process("crowd:loadmap", MAP=path, AREAS=areas)
        host.process("native:extractbyexpression", INPUT=areas, EXPRESSION=f"name IN {tuple(SQUARES)}", OUTPUT=squares)
        finished = host.process(
            "crowd:evacuatemap", MAP=path, SOURCES=squares, COUNT=SQUARES_COUNT, MODEL=model, **files
        )
        found = numbers_of(finished)
        loads = [exit["people"] for exit in opened(files["USED_EXITS"]).getFeatures()]
    holds = float(found["T90"]) <= SQUARES_TARGET_S and found["INSIDE"] == "0"
    figures = (f"{float(found[key]):.0f}" for key in ("T50", "T_LAST", "T_DESIGN"))
    used = f"{np.count_nonzero(loads)} of {len(loads)}"
    return holds, row(
        list(MODELS)[model], f"{float(found['T90']):.0f} {MARKS[holds]}", *figures, used, found["PEAK_DENSITY"]
    )


def numbers_of(finished):
    return dict(re.findall(r"^(\w+):\t(.*)$", finished.stdout, re.MULTILINE))


def left_behind(files):
    def shapes(name, wanted):
        chosen = [f for f in opened(files[name]).getFeatures() if wanted(f)]
        return chosen, shapely.from_wkb(np.array([f.geometry().asWkb().data() for f in chosen], object))

    people, starts = shapes("OUTCOMES", lambda f: f["status"] != "evacuated")
    pieces, outlines = shapes("PROBLEMS", lambda f: f["problem"] == "cut off")
    pairs = shapely.STRtree(outlines).query(starts, "intersects").T
    piece_of = {person: piece for person, piece in pairs if people[person]["level"] == pieces[piece]["level"]}
    others = Counter(person["status"] for number, person in enumerate(people) if number not in piece_of)
    on_pieces = [f"{len(piece_of)} on {len(set(piece_of.values()))} cut-off pieces"] * bool(piece_of)
    return "; ".join([*on_pieces, *(f"{count} {status} elsewhere" for status, count in others.items())])


def window(path, town, crs, rng):
    """Round a random place on a street."""
    xy = shapely.get_coordinates(shapely.segmentize(town.roads.shapes, 10))
    x, y = rng.choice(xy[shapely.contains_xy(town.zone.shapes[0], *xy.T)]).round().astype(int)
    extent = f"{x - WINDOW_M // 2},{x + WINDOW_M // 2},{y - WINDOW_M // 2},{y + WINDOW_M // 2} [{crs}]"
    parameters = {"MAP": path, "EXTENT": extent, "COUNT": WINDOW_COUNT, "FRAME_INTERVAL": 0.2}
    return Place(f"{path.name.split('.')[0]} at {x}, {y}", parameters)


def routes(name, town, topology, rng):
    from crowd_evacuation.crowd_core.city.landings import stacked_levels
    from crowd_evacuation.crowd_core.feedback import SILENT

    centre = shapely.Point(np.median(shapely.get_coordinates(town.roads.shapes), axis=0))
    excess = route_excess(topology, centre, 250, 80, rng)
    bars = town.obstacles.shapes[np.isin(town.obstacles.column("kind"), ["gate", "fence"])]
    parted, count = parted_nodes(topology, town.roads, stacked_levels(town.roads, SILENT), bars)
    median, high = np.quantile(excess, [0.5, 0.95])
    holds = bool(high < 0.05 and not len(parted))
    return holds, row(
        name, f"{len(excess):,}", f"{median:.1%}", f"{high:.1%}", f"{len(parted)} of {count:,} {MARKS[holds]}"
    )


def stretched(name, town, topology):
    from crowd_evacuation import crowd_core as engine

    exits = engine.place_exits(topology.walkable, zone=town.zone)
    people = engine.place_people(topology.walkable, WINDOW_COUNT, zone=town.zone)
    runs = (engine.evacuate(topology, people, exits, engine.Settings(step_stretch=stretch)) for stretch in (2, 1))
    mean, *others = np.divide(*([np.nanmean(run.arrive_s), *map(run.time_to_clear_s, (0.5, 0.9))] for run in runs)) - 1
    holds = bool(abs(mean) < 0.01)
    return holds, row(name, f"{mean:+.1%} {MARKS[holds]}", *(f"{change:+.1%}" for change in others))


def ratio_row(name, ratios):
    if not len(ratios):
        return row(name, "0", *[""] * 4)
    spread = (f"{ratio:.2f}" for ratio in np.quantile(ratios, [0.5, 0.1, 0.9]))
    return row(name, str(len(ratios)), *spread, f"{(ratios.round(2) >= 1.5).mean():.0%}")


def class_rows():
    from crowd_evacuation.crowd_core.city.widths import CLASS_WIDTHS_M

    yield row(
        "Class",
        "Streets",
        "Kerb to kerb, median, m",
        "Class width, m",
        "Over the clear width, median",
        "Too wide by half",
    )
    yield row(*["---"] * 6)
    for name, kerbs_m in sorted(berlin_widths_m().items(), key=lambda item: -len(item[1])):
        ratios = CLASS_WIDTHS_M[name] / (kerbs_m - 2 * 2.0 + 2 * 1.5)
        figures = (f"{np.median(kerbs_m):.1f}", f"{CLASS_WIDTHS_M[name]:g}", f"{np.median(ratios):.2f}")
        yield row(name, str(len(kerbs_m)), *figures, f"{(ratios >= 1.5).mean():.0%}")


def main():
    if not (paths := sorted((SHARED / "maps").glob("*.osm.pbf"))):
        return f"There are no maps in {SHARED / 'maps'}."
    application, rng = start_qgis(), np.random.default_rng(SEED)
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"), ThreadPoolExecutor(2) as pool:
        host = QgisHost(Path(folder))
        host.load_here()
        places, windows, ways, stretches, ratios = [], [], [], [], {}
        for number, path in enumerate(paths):
            (town, topology, crs), name = load_town(path), path.name.split(".")[0]
            places.append(Place(name, {"MAP": path, "COUNT": MAP_COUNT}))
            windows += [window(path, town, crs, rng) for _ in range(number, WINDOWS, len(paths))]
            ratios[name] = hidden_ratios(town)
            ways.append(routes(name, town, topology, rng))
            stretches.append(stretched(name, town, topology))
        classes = list(class_rows())
        squares = pool.map(
            partial(on_the_squares, host, SHARED / "maps" / "heidelberg_oldtown.osm.pbf"), range(len(MODELS))
        )
        runs = [
            [pool.submit(evacuated, host, place, model) for model in range(len(MODELS))] for place in places + windows
        ]
        runs = [[run.result() for run in both] for both in runs]
        squares = list(squares)
    ratios["All"] = np.concatenate(list(ratios.values()))
    tables = {
        "classes": classes,
        "ratios": [
            row("Map", "Streets", "Median", "10th percentile", "90th percentile", "Too wide by half"),
            row(*["---"] * 6),
            *(ratio_row(name, values) for name, values in ratios.items()),
        ],
        "runs": [row("Place", *MODELS, "The rest"), row(*["---"] * 4)],
        "squares": [
            row(
                "Model", "90% out, s", "Half, s", "The last, s", "At design flow, s", "Exits used", "Peak density, /m²"
            ),
            row(*["---"] * 7),
            *(run[1] for run in squares),
        ],
        "stretch": [row("Map", "Mean", "Half out", "90% out"), row(*["---"] * 4), *(it[1] for it in stretches)],
        "routes": [
            row("Map", "Pairs", "Median", "95th percentile", "Nodes parted"),
            row(*["---"] * 5),
            *(way[1] for way in ways),
        ],
    }
    tables["runs"] += [
        row(place.name, *(run[1] for run in both), both[0][2]) for place, both in zip(places + windows, runs)
    ]
    (DOCS / "maps.md").write_text(
        TEXT.format(**{key: "\n".join(lines) for key, lines in tables.items()}), encoding="utf-8"
    )
    application.exitQgis()
    verdicts = [verdict for verdict, *_ in [*ways, *stretches, *squares, *(run for both in runs for run in both)]]
    return not (all(verdicts) and 0.8 <= np.median(ratios["All"]) <= 1.25)


if __name__ == "__main__":
    sys.exit(main())
