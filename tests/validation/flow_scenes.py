"""The small scenes on which the flow model is fitted to the crowd. Each gives a scene, people, exits and settings."""

from functools import partial

import numpy as np
from shapely import Polygon, box

from crowd_core import Features, Headway, Population
from tests.scenes import layer, line, scattered, union
from tests.validation.route_choice import random_town


def passage(width_m, length_m, **settings):
    count = int(150 * width_m)
    half_m = np.sqrt(count / 1.5) / 2
    room, beyond = box(-2 * half_m, -half_m, 0, half_m), box(length_m, -half_m, length_m + 4, half_m)
    scene = union(room, box(0, -width_m / 2, length_m, width_m / 2), beyond)
    return layer(scene), scattered(room, count), layer(line((length_m + 3, -half_m), (length_m + 3, half_m))), settings


def street(density):
    people = scattered(box(0, 0, 150, 5), int(750 * density))
    return layer(box(0, 0, 250, 5)), people, layer(line((249, 0), (249, 5))), {}


def along(corners, width_m, count, obstacle=None):
    """A square empties into one street, which ends eastwards."""
    square, (x, y) = box(-30, -15, 0, 15), corners[-1]
    way = line((-1, 0), *corners).buffer(width_m / 2, cap_style="flat", join_style="mitre")
    exits = layer(line((x - 1, y - width_m / 2), (x - 1, y + width_m / 2)))
    return layer(union(square, way) - (obstacle or Polygon())), scattered(square, count), exits, {}


def merge():
    people = scattered(union(box(-60, 0, -5, 4), box(5, 0, 60, 4)), 600)
    return layer(union(box(-60, 0, 60, 4), box(-2, 0, 2, 60))), people, layer(line((-2, 59), (2, 59))), {}


def counterflow():
    west, east = box(-20, -8, 0, 8), box(30, -8, 50, 8)
    people = Features.joined([scattered(west, 200, exit="e"), scattered(east, 200, exit="w")], "people")
    exits = layer(line((-19.5, -8), (-19.5, 8)), line((49.5, -8), (49.5, 8)), name=["w", "e"])
    return layer(union(west, east, box(0, -2, 30, 2))), people, exits, {}


def stair(up_deg, length_m):
    room, beyond = box(-14, -7, 0, 7), box(length_m, -7, length_m + 4, 7)
    scene = layer(room, box(0, -1, length_m, 1), beyond, kind=["", "steps", ""], up_deg=[None, up_deg, None])
    return scene, scattered(room, 200), layer(line((length_m + 3, -7), (length_m + 3, 7))), {}


def town(number):
    square, streets, ways_out, exits, kiosk = random_town(number)
    return layer(union(streets, *ways_out[:2]) - kiosk), scattered(square - kiosk, 1200), layer(*exits[:2]), {}


BENDS = [(30, 0), (30, 30), (60, 30), (60, 0), (90, 0)]
PASSAGES_M = [(0.7, 1), (1.2, 1), (3, 0.3), (6, 1), (1.2, 4), (3, 4), (3, 10), (1.2, 30), (3, 30), (7, 30), (1.5, 100)]
SLOW = Population(speed_mean_mps=0.9, speed_sd_mps=0.15)
SCENES = {
    "Doors and passages, 0.7 to 7 m wide and up to 100 m long": [partial(passage, *size) for size in PASSAGES_M],
    "The same with slow people, runners, or URGENCY=1": [
        partial(passage, 2, length_m, **settings)
        for settings in (
            {"population": SLOW},
            {"population": Population(speed_mean_mps=2.2)},
            {"headway": Headway(urgency=1)},
        )
        for length_m in (1, 30)
    ],
    "A street at 0.1 to 2 persons/m²": [partial(street, density) for density in (0.1, 0.3, 0.6, 1, 2)],
    "A street with a neck or a kiosk": [
        partial(along, [(90, 0)], 6, 900, box(40, 1.5, 43, 4)),
        partial(along, [(90, 0)], 6, 700, box(40, 0, 43, 4)),
        partial(along, [(90, 0)], 6, 700, box(40, 0, 55, 4)),
        partial(along, [(90, 0)], 8, 1200, box(40, -1, 43, 2)),
    ],
    "A street with four corners": [partial(along, BENDS, 3, 500), partial(along, BENDS, 8, 1200)],
    "Two streets merge": [merge],
    "Stairs of 3 and 15 m, up and down": [
        partial(stair, up_deg, length_m) for up_deg in (90, 270) for length_m in (3, 15)
    ],
    "Two crowds meet in a street": [counterflow],
    "A square among random streets, with detours": [partial(town, number) for number in range(4)],
}
