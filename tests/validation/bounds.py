"""Runs against the lower bound, on scenes that are made to be as quick as a crowd can be."""

from dataclasses import dataclass, replace

import numpy as np
from shapely import box

from crowd_core import (
    Delay,
    Events,
    Features,
    Headway,
    Population,
    Settings,
    Walkable,
    build_topology,
    evacuate,
    place_exits,
)
from crowd_core.events.events import NO_EVENTS
from crowd_core.feedback import SILENT
from crowd_core.plan.bound import lower_bound
from crowd_core.plan.narrows import Narrows
from crowd_core.plan.ways import Ways
from crowd_core.run.study import prepare_study
from tests.scenes import layer, line, scattered


@dataclass(frozen=True)
class Scene:
    ground: Features
    people: Features
    exits: Features
    settings: Settings
    events: Events


def bound_of(topology, people, exits, settings, events=NO_EVENTS):
    study = prepare_study(topology, people, exits, settings, events, SILENT)
    ways = Ways(study.site, SILENT)
    return lower_bound(study, ways, Narrows(ways, settings, SILENT), SILENT)


def margins(scene, runs):
    """T90 over the bound, for each pair of a model and a seed. The bound is found once."""
    walkable = Walkable(scene.ground)
    given = build_topology(walkable), scene.people, place_exits(walkable, scene.exits)
    bound_s = bound_of(*given, scene.settings, scene.events).time_s
    for model, seed in runs:
        result = evacuate(*given, replace(scene.settings, model=model, seed=seed), None, SILENT, scene.events)
        yield result.time_to_clear_s(0.9) / bound_s


def random_scene(seed, most_people):
    """A room with one or two straight passages, which may be steps, have a gate, or open onto a porch."""
    rng = np.random.default_rng(seed)
    count = int(most_people * rng.uniform(0.15, 1))
    half_m = max(np.sqrt(count / rng.uniform(1, 3)) / 2, 3)
    room = box(-half_m, -half_m, half_m, half_m)
    pieces, exits, gates = [{"shape": room}], [], []
    for side in (1, -1)[: rng.integers(1, 3)]:
        width_m, length_m = np.exp(rng.uniform(np.log([0.8, 0.2]), np.log([half_m, 12 * half_m])))
        start, end, y = side * half_m, side * (half_m + length_m), width_m / 2
        is_steps = 2 < length_m < 20 and rng.random() < 0.4
        steps = {"kind": "steps", "up_deg": rng.choice([90, 270])} if is_steps else {}
        pieces.append({"shape": box(start, -y, end, y), **steps})
        porch_y, porch_m = y * rng.choice([1, 3]), rng.uniform(0.3, 2)
        pieces.append({"shape": box(end, -porch_y, end + side * (porch_m + 1), porch_y)})
        exits.append(line((end + side * porch_m, -porch_y), (end + side * porch_m, porch_y)))
        if rng.random() < 0.2:
            gates.append(line(((start + end) / 2, -y), ((start + end) / 2, y)))
    fields = {key: np.array([piece.get(key) for piece in pieces], object) for key in ("kind", "up_deg")}
    population = Population(
        speed_mean_mps=rng.choice([0.8, 1.34, 1.34, 1.8]),
        speed_sd_mps=rng.choice([0, 0.1, 0.26]),
        delay=Delay(preset="theatres") if rng.random() < 0.2 else Delay(),
    )
    settings = Settings(population=population, headway=Headway(urgency=rng.choice([0, 0, 0.5, 1])), threads=1)
    events = Events(gates=layer(*gates, max_flow=rng.uniform(1, 4)) if gates else None)
    ground = layer(*(piece["shape"] for piece in pieces), **fields)
    return Scene(ground, scattered(room, count, seed), layer(*exits), settings, events)


def straight_street(width_m, length_m, count):
    """A square with one way out, where there is nothing to plan."""
    half_m, y = np.sqrt(count) / 2, width_m / 2
    square = box(-2 * half_m, -half_m, 0, half_m)
    ground, exits = layer(square, box(0, -y, length_m, y)), layer(line((length_m - 0.3, -y), (length_m - 0.3, y)))
    return Scene(ground, scattered(square, count), exits, Settings(threads=1), NO_EVENTS)
