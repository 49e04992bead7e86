"""The evacuation engine: shapes and arrays in, shapes and arrays out. It never imports QGIS.

The names here are its API; docs/python.md describes them, and `__main__.py` is a whole run.
"""

from .city.exits import Exits, place_exits
from .city.roads import reconstruct_roads
from .city.sample_town import sample_town
from .city.scene import build_scene
from .city.walkable import Walkable
from .errors import Cancelled, InputError, InputWarning
from .events.events import Events
from .features import Features
from .feedback import Feedback
from .flow.model import Flow
from .grammar.generate import generate_buildings
from .measures.bottlenecks import bottlenecks
from .measures.clearing import clearing_times
from .measures.criteria import Criteria
from .measures.crowding import Crowding
from .measures.crush_risk import crush_risk
from .measures.design_flow import clearance_at_design_flow
from .measures.exit_loads import exit_loads
from .measures.headline import headline
from .measures.lone_walks import Walk
from .measures.server_loads import gate_loads, stop_loads, train_loads
from .measures.target import against_target
from .measures.tracks import Tracks
from .measures.walking_times import WalkingTimes
from .motion.bodies import Bodies
from .motion.boids import Boids
from .motion.counterflow import Counterflow
from .motion.headway import Headway
from .motion.rvo import Rvo
from .people.crowd import Population
from .people.delays import Delay, DelayTable
from .people.groups import Grouping
from .people.housing import Housing
from .people.placement import place_people
from .people.profiles import Profile
from .plan.planner import Plan, Planning, plan_evacuation
from .plan.verdict import verdict
from .raster import Raster
from .routes.stairs import Stairs
from .routes.topology import Topology, build_topology, read_topology
from .run.evacuate import evacuate
from .run.flow_simulation import FlowSimulation
from .run.frames import Frame
from .run.result import Result
from .run.settings import Settings
from .run.simulation import Simulation
from .scenarios.ensemble import run_ensemble
from .scenarios.scenario import Place, Scenario, Trial

__all__ = [
    "Bodies",
    "Boids",
    "Cancelled",
    "Counterflow",
    "Criteria",
    "Crowding",
    "Delay",
    "DelayTable",
    "Events",
    "Exits",
    "Features",
    "Feedback",
    "Flow",
    "FlowSimulation",
    "Frame",
    "Grouping",
    "Headway",
    "Housing",
    "InputError",
    "InputWarning",
    "Place",
    "Plan",
    "Planning",
    "Population",
    "Profile",
    "Raster",
    "Result",
    "Rvo",
    "Scenario",
    "Settings",
    "Simulation",
    "Stairs",
    "Topology",
    "Tracks",
    "Trial",
    "Walk",
    "Walkable",
    "WalkingTimes",
    "against_target",
    "bottlenecks",
    "build_scene",
    "build_topology",
    "clearance_at_design_flow",
    "clearing_times",
    "crush_risk",
    "evacuate",
    "exit_loads",
    "gate_loads",
    "generate_buildings",
    "headline",
    "place_exits",
    "place_people",
    "plan_evacuation",
    "read_topology",
    "reconstruct_roads",
    "run_ensemble",
    "sample_town",
    "stop_loads",
    "train_loads",
    "verdict",
]
