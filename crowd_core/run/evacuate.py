"""A whole evacuation in one call."""

from __future__ import annotations

from collections.abc import Sequence

from ..city.exits import Exits
from ..events.events import NO_EVENTS, Events
from ..features import Features
from ..feedback import WARNINGS_ONLY, Feedback
from ..routes.topology import Topology
from .flow_simulation import FlowSimulation
from .frames import Recorder
from .observers import Observer
from .result import Result
from .settings import Settings
from .simulation import Simulation

SET_UP_SHARE = 0.1


def evacuate(
    topology: Topology,
    people: Features,
    exits: Exits,
    settings: Settings | None = None,
    record: Recorder | None = None,
    feedback: Feedback = WARNINGS_ONLY,
    events: Events = NO_EVENTS,
    observers: Sequence[Observer] = (),
) -> Result:
    """Walk everyone to an exit. `record` is called with each frame, and `observers` see every step."""
    settings = settings or Settings()
    setting_up = feedback.stage(0, SET_UP_SHARE)
    kind = Simulation if settings.has_bodies else FlowSimulation
    simulation = kind(topology, people, exits, settings, record, setting_up, events, observers)
    if record:
        reason = "" if settings.frame_interval_s else ", to keep the layer quick to draw"
        feedback.note(f"Frames are {simulation.frame_interval_s:g} s apart{reason}.")
    walking = feedback.stage(SET_UP_SHARE, 1)
    while simulation.advance():
        walking.progress(simulation.share_done)
    return simulation.result
