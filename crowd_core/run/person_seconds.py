"""A guess, before the first step, at the time that people will spend on the scene. The frames are spaced by it."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, along_paths
from ..people.journeys import LEAVE
from ..routes.waypoints import Waypoints
from .study import Study


def expected_person_seconds(study: Study, waypoints: Waypoints, people: Array, goal: Array) -> float:
    """Walking, waiting and queueing, for the people who will set off towards these goals."""
    site, crowd, settings = study.site, study.crowd, study.settings
    ready_s = crowd.ready_s[people]
    walk_s = waypoints.route_m(goal, crowd.xy[:, people]) / crowd.speed_mps[people]
    total_s = walk_s.sum() + np.maximum(waypoints.open_from_s[goal] - ready_s, 0).sum()
    standing_s = (np.minimum(ready_s, settings.limit_s) - crowd.appear_s[people]).clip(0)
    total_s += standing_s[crowd.is_outdoors[people]].sum()

    exits, stops, exit_count = site.exits, site.stops, len(site.exits.names)
    flow_per_s = np.minimum(exits.flow_per_s(settings.design_flow_per_m_s), exits.sustained_flow_per_s)
    load = np.bincount(waypoints.destination[goal], minlength=exit_count)[:exit_count]
    # The exits and the later walks of those who have stops are not known yet.
    has_stops = study.journeys.has_stops[people]
    load = load + has_stops.sum() * flow_per_s / flow_per_s.sum()
    total_s += _queueing_s(load, flow_per_s) + load @ exits.every_s
    if has_stops.any():
        stages = study.journeys.stages
        total_s += walk_s[has_stops].mean() * study.journeys.visits()[stages != LEAVE].sum()
        visitors = study.journeys.visitors(exit_count + len(stops))[exit_count:]
        total_s += _queueing_s(visitors, stops.sustained_flow_per_s) + visitors @ (stops.wait_s + stops.until_s)
    if len(site.gates):
        total_s += _queueing_s(_gate_loads(study, waypoints, goal), site.gates.max_flow_per_s)
    return float(min(total_s, (len(people) + 1) * settings.limit_s))


def _queueing_s(load: Array, flow_per_s: Array) -> float:
    return float((np.square(load, dtype=float) / (2 * flow_per_s)).sum())


def _gate_loads(study: Study, waypoints: Waypoints, goal: Array) -> Array:
    """Each person counts at one of the gates on their route."""
    gates, count = study.site.gates, waypoints.count
    onward, xy = waypoints.onward[:count], waypoints.atlas_xy[:, :count]
    rows = np.flatnonzero(waypoints.on_paths_from(goal) & (waypoints.landing[:count] < 0))
    leg, leaf, _ = gates.leaves.crossed_by(xy[:, rows], xy[:, onward[rows]])
    gate = np.full(count, -1)
    gate[rows[leg]] = gates.leaf_gate[leaf]
    return np.bincount(along_paths(onward, gate, np.maximum)[goal] + 1, minlength=len(gates) + 1)[1:]
