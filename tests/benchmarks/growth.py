"""Work in proportion to what happens: a long wait, and ten times as much of one thing."""

import numpy as np
from shapely import LineString, Point, Polygon, box

from tests.benchmarks.timing import both, judged, table, timed_run
from tests.in_qgis.layers import corridor, memory

HOUR_S, ROUNDS, PEOPLE = 3600, 3, 1_000
FLIGHTS_X_M = (5, 20, 35, 50)


def drawn(shapes, **fields):
    return memory(shapes[0].geom_type, *(shape.wkt for shape in shapes), **fields)


def run_s(**parameters):
    return np.median([timed_run("runevacuation", **parameters) for _ in range(ROUNDS)], axis=0)


def long_wait(folder, host):
    """One person who waits for an hour

    Seconds of wall time (CPU time) for all of `runevacuation` through `processing.run`, in a corridor 40 m long; the
    median of three. The target is a second of CPU time.
    """
    start, across = [Point(5, 1.5)], [LineString([(20, 0), (20, 3)])]
    cases = {
        "Nowhere": {"PEOPLE": drawn(start)},
        "At their start": {"PEOPLE": drawn(start, depart_s=[HOUR_S])},
        "At a closure": {"PEOPLE": drawn(start), "CLOSURES": drawn(across, to_s=[HOUR_S])},
        "At a gate": {"PEOPLE": drawn(start), "GATES": drawn(across, open_s=[HOUR_S])},
        "At a stop": {"PEOPLE": drawn(start, via=["Desk"]), "STOPS": drawn(across, Name=["Desk"], wait_s=[HOUR_S])},
    }
    times = ((name, run_s(**corridor(), **given)) for name, given in cases.items())
    return table(["They wait", "Time, s"], ([name, f"{s[0]:.2f} ({judged(s[1], most=1)})"] for name, s in times))


def tower(floors):
    """Four flights and five people a floor."""
    flights = [
        box(x, 4 + 3 * (level % 2), x + 6, 6 + 3 * (level % 2)) for level in range(floors - 1) for x in FLIGHTS_X_M
    ]
    levels = np.repeat(np.arange(floors - 1), len(FLIGHTS_X_M))
    scene = drawn(
        [box(0, 0, 60, 14)] * floors + flights,
        level=[*range(floors), *levels.tolist()],
        joins_level=[*range(floors), *(levels + 1).tolist()],
        Kind=["floor"] * floors + ["steps"] * len(flights),
    )
    return {"SCENE": scene, "EXITS": drawn([Point(0.1, 2)], width=[2.0], level=[0]), "COUNT": 5 * floors}


def doors(exits):
    """A hall that is as long as its doors need, with a pillar and a person for each."""
    hall = box(0, 0, 4 * exits, 20)
    pillars = [box(4 * at + 1, 9, 4 * at + 2, 10).exterior for at in range(exits)]
    lines = [LineString([(4 * at + 1, 0), (4 * at + 3, 0)]) for at in range(exits)]
    return {"SCENE": drawn([Polygon(hall.exterior, pillars)]), "EXITS": drawn(lines), "COUNT": exits}


def stalls(stops):
    """The same square and the same people, who are shared among the stops."""
    rng, names = np.random.default_rng(1), [f"Stall {number}" for number in range(stops)]
    places, starts = ([Point(xy) for xy in rng.uniform(5, 145, (count, 2))] for count in (stops, PEOPLE))
    return {
        "SCENE": drawn([box(0, 0, 150, 150)]),
        "EXITS": drawn([LineString([(149, 0), (149, 150)])]),
        "STOPS": drawn(places, Name=names, wait_s=[10] * stops),
        "PEOPLE": drawn(starts, via=np.resize(names, PEOPLE).tolist()),
    }


TENFOLD = {"Floors": (tower, 20), "Exits": (doors, 100), "Stops": (stalls, 30)}


def tenfold(folder, host):
    """Ten times the floors, exits or stops

    Seconds of wall time (CPU time) for `runevacuation` through `processing.run`, with ten simulated seconds; the median
    of three. The tower has four flights and five people on each floor. The hall grows with its exits, and has a pillar
    and a person for each. The stops lie on one square, and share 1,000 people. The target is 12 times the CPU time.
    """

    def lines():
        for name, (scene, count) in TENFOLD.items():
            few, many = (run_s(**scene(times * count), TIME_LIMIT=10) for times in (1, 10))
            yield [name, f"{count:,}; {10 * count:,}", both(few), both(many), judged(many[1] / few[1], most=12)]

    return table(["What", "How many", "Few", "Many", "Growth"], lines())
