"""Journeys that cannot be made: a stop from which no way leads on, and one-way streets that shut people in."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import shapely

from ..arrays import Array, along_paths, rows_by_key
from ..errors import InputError
from ..events.barriers import Sight
from ..feedback import Feedback
from ..people.journeys import LEAVE
from ..routes.destinations import DestinationSet
from ..routes.fields import search_field
from ..routes.graph import Conditions
from ..shapes import points
from ..words import counted
from .study import Study


def check_journeys(study: Study, walking: Array, feedback: Feedback) -> None:
    """`walking` are the people who will set off."""
    site, journeys = study.site, study.journeys
    legs = list(legs_from_stops(study, walking))
    network = site.graph.networks() if legs else np.empty(0)
    for stop, wanted in legs:
        here, there = (network[site.destinations.targets(some)] for some in (stop, wanted))
        if not np.isin(here, there).any():
            raise InputError(
                f"No way leads from the {_named(study, stop)} to {_named(study, wanted, 'the ')}. Check that the "
                "scene joins them, and their 'level'."
            )
    # Those that hold from start to end shut people in for certain; those that begin later, only if they are slow.
    one_ways, never_end = site.one_ways, np.isinf(site.one_ways.to_s)
    lasting = never_end & (one_ways.from_s == 0)
    first = np.where(journeys.has_stops, journeys.stages[journeys.first_stage], journeys.choice)
    starts = [(walking[rows], journeys.sets[number]) for number, rows in rows_by_key(first[walking]).items()]
    if lasting.any() and (problem := _shut_in(study, lasting, starts, legs, feedback)):
        raise InputError(f"{problem} Turn it round, shorten it, or give it a 'to_s'.")
    if (never_end != lasting).any() and (problem := _shut_in(study, never_end, starts, legs, feedback)):
        feedback.warn(f"Once all one-ways hold, those who have not passed them are trapped. {problem}")


def legs_from_stops(study: Study, walking: Array) -> Iterator[tuple[DestinationSet, DestinationSet]]:
    journeys, people = study.journeys, walking[study.journeys.has_stops[walking]]
    stages, ends = journeys.stages, np.flatnonzero(journeys.stages == LEAVE)
    is_between = (stages[:-1] != LEAVE) & (stages[1:] != LEAVE)
    last = stages[ends[np.searchsorted(ends, journeys.first_stage[people])] - 1]
    pairs = np.hstack([[stages[:-1][is_between], stages[1:][is_between]], [last, journeys.choice[people]]])
    for stop, wanted in np.unique(pairs, axis=1).T:
        yield journeys.sets[stop], journeys.sets[wanted]


def _shut_in(
    study: Study,
    holds: Array,
    starts: list[tuple[Array, DestinationSet]],
    legs: list[tuple[DestinationSet, DestinationSet]],
    feedback: Feedback,
) -> str:
    """The first place where these one-ways leave no way on, in words; or nothing."""
    site, graph = study.site, study.site.graph
    edge, way = site.one_ways.barred_edges(site.walkable, graph.xy, graph.edges, graph.reach_m)
    barring = np.full(len(graph.walk_s), -1)
    barring[edge[holds[way]]] = way[holds[way]]
    closed_s = np.where(barring >= 0, np.inf, 0)
    directed = Conditions(Sight(site.walkable.walls, (), site.one_ways.transects_of(holds)), closed_s, closed_s)

    def blamed(xy: Array, wanted: DestinationSet) -> Array:
        """For each place, the one-way that takes its last way away, or -1."""
        feedback.unmeasured().progress(0)
        culprit = np.full(xy.shape[1], -1)
        rows = np.flatnonzero(
            search_field(graph, site.destinations, wanted, directed).best_rows(xy, directed.sight) < 0
        )
        if len(rows):
            field = search_field(graph, site.destinations, wanted, graph.all_open)
            row = field.best_rows(xy[:, rows], graph.all_open.sight)
            rows, row = rows[row >= 0], row[row >= 0]
            on_path = along_paths(field.onward, barring[field.edge], np.maximum)[row]
            nearest = shapely.STRtree(site.one_ways.transects.lines).nearest(points(xy[:, rows]))
            culprit[rows] = np.where(on_path >= 0, on_path, site.one_ways.transect_way[nearest])
        return culprit

    for people, wanted in starts:
        culprit = blamed(study.crowd.xy[:, people], wanted)
        if len(rows := np.flatnonzero(culprit >= 0)):
            return (
                f"{site.one_ways.features.label(culprit[rows[0]], 'One-way')} shuts people in: "
                f"{counted(len(rows), 'person has', 'people have')} no way to {_named(study, wanted, 'the ')} but "
                f"against a one-way street. The first: {study.crowd.people.label(people[rows[0]])}."
            )
    for stop, wanted in legs:
        culprit = blamed(site.destinations.target_xy[:, site.destinations.targets(stop)], wanted)
        if (culprit >= 0).all():
            return (
                f"{site.one_ways.features.label(culprit[0], 'One-way')} shuts people in: every way from the "
                f"{_named(study, stop)} to {_named(study, wanted, 'the ')} runs against a one-way street."
            )
    return ""


def _named(study: Study, wanted: DestinationSet, article: str = "") -> str:
    exits, stops = study.site.exits, study.site.stops
    if wanted[0] >= len(exits.names):
        return f"{article}stop '{stops.names[wanted[0] - len(exits.names)]}'"
    return f"{article}exit '{exits.names[wanted[0]]}'" if len(set(exits.keys[list(wanted)])) == 1 else "an exit"
