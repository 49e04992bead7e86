"""Runs in the peers' venv. For each line that it reads, it loads a state, warms up, times some steps and answers."""

import json
import sys
import time

import numpy as np
import shapely

RADIUS_M, STEP_S = 0.19, 0.1
HORIZON_S, WALL_HORIZON_S, TOP_MPS = 3.0, 0.4, 2.6  # ours, which is less work than those of RVO2's examples


def tuples(xy):
    return map(tuple, xy.T.tolist())


class Rvo2:
    """It has no routing, so it is handed our headings. It has no levels, so it gets them side by side."""

    def __init__(self, area):
        self.area = area

    def load(self, state):
        """A new simulator each time: one that is cleared and refilled can crash."""
        import pyrvo

        range_m, neighbours = float(state["range_m"]), int(state["neighbours"])
        self.peer = pyrvo.RVOSimulator(STEP_S, range_m, neighbours, HORIZON_S, WALL_HORIZON_S, RADIUS_M, TOP_MPS)
        for ring in shapely.get_rings(shapely.get_parts(shapely.normalize(self.area))):
            self.peer.add_obstacle(list(ring.coords)[:-1])
        self.peer.process_obstacles()
        for xy, velocity, preferred in zip(*(tuples(state[key]) for key in ("xy", "velocity", "preferred"))):
            agent = self.peer.add_agent(xy)
            self.peer.set_agent_velocity(agent, velocity)
            self.peer.set_agent_pref_velocity(agent, preferred)

    def advance(self, span_s):
        for _ in range(round(span_s / STEP_S)):
            self.peer.do_step()


class JuPedSim:
    """Its default model and step. Bodies are a little smaller than ours, so that it accepts our starting places."""

    def __init__(self, area):
        self.area = area

    def load(self, state):
        import jupedsim

        self.peer = peer = jupedsim.Simulation(model=jupedsim.CollisionFreeSpeedModel(), geometry=self.area)
        stages = [peer.add_exit_stage(shapely.Point(xy).buffer(0.15, 2)) for xy in tuples(state["exit_xy"])]
        journeys = [peer.add_journey(jupedsim.JourneyDescription([stage])) for stage in stages]
        for xy, exit, speed_mps in zip(tuples(state["xy"]), state["exit"], np.hypot(*state["preferred"])):
            person = jupedsim.CollisionFreeSpeedModelAgentParameters(
                journey_id=journeys[exit], stage_id=stages[exit], position=xy, desired_speed=speed_mps, radius=0.18
            )
            peer.add_agent(person)

    def advance(self, span_s):
        self.peer.iterate(round(span_s / self.peer.delta_time()))


def main():
    name, area = sys.argv[1], shapely.from_wkb(sys.stdin.readline().strip())
    peer = {"RVO2": Rvo2, "JuPedSim": JuPedSim}[name](area)
    for request in sys.stdin:
        path, warm_up_s, span_s = json.loads(request)
        peer.load(np.load(path))
        peer.advance(warm_up_s)
        began = time.perf_counter(), time.process_time()
        peer.advance(span_s)
        print(json.dumps([time.perf_counter() - began[0], time.process_time() - began[1]]), flush=True)


if __name__ == "__main__":
    main()
