"""The cost of a step for each walking person, beside RVO2's on the same walls and people.

Both start from the state that our run has reached after a warm-up, and take the same number of steps.
Our time is the whole step. RVO2's is `do_step` alone: it is handed our headings, outside the clock.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pyrvo
import shapely

from scripts.qgis_host import QgisHost, start_qgis
from tests.shared_files import SHARED

WARM_UP_S, TIMED_REVIEWS, ROUNDS = 20, 10, 5
# RVO2's neighbour count is that of its own examples. Its range and horizons are ours, which is less work than theirs.
RVO2_NEIGHBOURS, RVO2_WALL_HORIZON_S = 10, 0.4


def clock():
    return np.array([time.perf_counter(), time.process_time()])


def load_town(path):
    from crowd_evacuation import crowd_core as engine
    from crowd_evacuation.crowd_core.city.streetmap import read_street_map
    from crowd_evacuation.ui.layers.osm import OsmFile

    file = OsmFile(path, None, engine.Feedback())
    layers, bounds = file.projected(file.utm)
    town = read_street_map(*layers, header_bounds=bounds)
    scene = engine.build_scene(engine.reconstruct_roads(town.roads), town.areas, town.buildings, [town.obstacles])
    walkable = engine.Walkable(scene)
    return engine.build_topology(walkable, town.roads), engine.place_exits(walkable, zone=town.zone), town.zone


def start_ours(topology, exits, zone, count, settings):
    from crowd_evacuation.crowd_core import place_people
    from crowd_evacuation.crowd_core.run.simulation import Simulation

    people = place_people(topology.walkable, count, zone=zone)
    simulation = Simulation(topology, people, exits, settings)
    while simulation.t_s < WARM_UP_S:
        simulation.advance()
    return simulation


def start_rvo2(walkable, step_s):
    """RVO2 has no levels, so it gets them side by side. It keeps agents to the right of an obstacle's edges."""
    from crowd_evacuation.crowd_core import Bodies

    peer = pyrvo.RVOSimulator(
        step_s, Bodies.neighbour_range_m, RVO2_NEIGHBOURS, 3.0, RVO2_WALL_HORIZON_S, Bodies.radius_m, 2.6
    )
    for ring in shapely.get_rings(shapely.get_parts(shapely.normalize(walkable.area))):
        peer.add_obstacle(list(ring.coords)[:-1])
    peer.process_obstacles()
    return peer


def time_round(simulation, peer, walkable):
    """Microseconds of wall and CPU time for each person and step: ours, then RVO2's."""
    walkers = simulation.walkers
    peer.clear_agents()
    columns = (walkable.atlas_xy(walkers.xy, walkers.sheet), walkers.velocity, walkers.heading * walkers.free_speed_mps)
    for xy, velocity, preferred in zip(*(map(tuple, column.T.tolist()) for column in columns)):
        agent = peer.add_agent(xy)
        peer.set_agent_velocity(agent, velocity)
        peer.set_agent_pref_velocity(agent, preferred)

    began, start_s, walking = clock(), simulation.t_s, []
    for _ in range(TIMED_REVIEWS):
        simulation.advance()
        walking.append(len(simulation.walkers))
    ours, steps = clock() - began, round((simulation.t_s - start_s) / simulation.step_s)
    began = clock()
    for _ in range(steps):
        peer.do_step()
    return 1e6 / steps * np.array([ours / np.mean(walking), (clock() - began) / peer.get_num_agents()])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map", type=Path, default=SHARED / "maps" / "heidelberg_oldtown.osm.pbf")
    street_map = parser.parse_args().map
    if not street_map.exists():
        parser.exit(1, f"{street_map} does not exist. Name a map: make bench MAP=town.osm.pbf\n")
    application = start_qgis()
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        QgisHost(Path(folder)).load_here()
        from crowd_evacuation.crowd_core import Settings

        topology, exits, zone = load_town(street_map)
        peer = start_rvo2(topology.walkable, Settings().time_step_s)
        print(f"{street_map.name}: µs for each walking person and step of 0.1 s, median of {ROUNDS} rounds\n")
        print("| People | Ours, wall | Ours, CPU | RVO2, wall | RVO2, CPU | RVO2 / ours |\n|--:|--:|--:|--:|--:|--:|")
        for count in (1_000, 5_000, 20_000, 50_000):
            simulation = start_ours(topology, exits, zone, count, Settings())
            ours, theirs = np.median([time_round(simulation, peer, topology.walkable) for _ in range(ROUNDS)], axis=0)
            print(
                f"| {count:,} | " + " | ".join(f"{value:.2f}" for value in (*ours, *theirs, theirs[0] / ours[0])) + " |"
            )
    application.exitQgis()


if __name__ == "__main__":
    main()
