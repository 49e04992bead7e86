"""Small scenes run through the engine's public interface, and the rules that every run must keep."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely import LineString, affinity, box

from crowd_core import (
    Events,
    Features,
    Settings,
    Walkable,
    build_scene,
    build_topology,
    evacuate,
    place_exits,
    place_people,
    reconstruct_roads,
)
from tests.referee import FlowReferee, Referee


def layer(*shapes, **fields):
    return Features.of(list(shapes), **fields)


def spots(*xy, **fields):
    return Features.of(shapely.points(np.reshape(xy, (-1, 2))), **fields)


def line(*xy):
    return LineString(xy)


def union(*shapes):
    return shapely.union_all(shapes)


def streets(*lines, **fields):
    return build_scene(reconstruct_roads(layer(*lines, **fields)))


def turned(features, angle_deg):
    shapes = [shape and affinity.rotate(shape, angle_deg, (0, 0)) for shape in features.shapes]
    return replace(features, shapes=Features.of(shapes).shapes)


def scattered(area, count, seed=1, **fields):
    """People spread over an area."""
    return Features.of(place_people(Walkable(layer(area)), count, seed=seed).shapes, **fields)


def room_with_door(width_m, door_m, depth_m, length_m=1.0):
    """A room left of x = 0, a door from there to `length_m`, a hall behind it; and the hall's exit."""
    half = width_m / 2
    room, hall = box(-depth_m, -half, 0, half), box(length_m, -half, length_m + 4, half)
    scene = union(room, box(0, -door_m / 2, length_m, door_m / 2), hall)
    return room, layer(scene), layer(line((length_m + 3, -half), (length_m + 3, half)))


def with_openings(room, doors, wall_m=0.3):
    """A scene in which each door is a gap in the room's wall, with a porch behind it; and an exit across each porch.

    An exit is three times as wide as its door, so that the model sets the flow, and not the exit's limit.
    """
    parts, exits = [room], []
    for door in doors:
        start, end = np.array(door.coords)
        along = end - start
        outwards = np.array([along[1], -along[0]]) / door.length
        outwards *= -1 if room.contains(shapely.Point((start + end) / 2 + 0.1 * outwards)) else 1
        wide = np.array([start - along, end + along])
        parts.append(shapely.multipoints([start, end, start + wall_m * outwards, end + wall_m * outwards]).convex_hull)
        parts.append(
            shapely.multipoints([*(wide + wall_m * outwards), *(wide + (wall_m + 2.5) * outwards)]).convex_hull
        )
        exits.append(LineString(wide + (wall_m + 2) * outwards))
    return layer(union(*parts)), layer(*exits)


@dataclass
class Tracks:
    tracks: np.ndarray  # (frame, axis, person), NaN where a person is not on the scene
    times_s: np.ndarray

    def crossing_times_s(self, at_m, axis=0):
        """When each person who does so first crosses a line, in either direction."""
        side = self.tracks[:, axis] - at_m
        crosses = (side[:-1] * side[1:] <= 0) & (side[:-1] != side[1:])
        who = np.flatnonzero(crosses.any(axis=0))
        frame, t_s = crosses[:, who].argmax(axis=0), self.times_s
        share = side[frame, who] / (side[frame, who] - side[frame + 1, who])
        return t_s[frame] + share * (t_s[frame + 1] - t_s[frame])


class Run(Tracks):
    """Its tracks are in the scene as it was drawn, before any turning."""

    def __init__(self, result, frames, scene, angle_deg):
        self.result, self.frames, self.scene = result, frames, scene
        tracks = np.full((len(frames), 2, len(result.status)), np.nan)
        for number, frame in enumerate(frames):
            tracks[number][:, frame.person - 1] = frame.xy
        cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
        super().__init__(np.array([[cos, sin], [-sin, cos]]) @ tracks, np.array([frame.t_s for frame in frames]))

    @property
    def all_out(self):
        return bool((self.result.status == "evacuated").all())

    def check_frames(self):
        """Everyone is in each frame from their first until they are out or caught, and moves at their pace."""
        person = np.concatenate([frame.person for frame in self.frames] or [[]])
        if not len(person):
            return self
        xy = np.hstack([frame.xy for frame in self.frames]).T
        t_s = np.repeat(self.times_s, [len(frame.person) for frame in self.frames])
        order = np.lexsort((t_s, person))
        person, xy, t_s = person[order], xy[order], t_s[order]
        steps = np.flatnonzero(np.diff(person) == 0)
        interval_s, result = self.result.frame_interval_s, self.result

        assert np.allclose(t_s[steps + 1] - t_s[steps], interval_s), "missing from a frame"
        top_m = 1.21 * result.crowd.speed_mps[person[steps] - 1] * interval_s + 0.002
        if not result.settings.has_bodies:  # one catches up within a step, after a queue or a waypoint
            top_m = 2 * top_m + 3
        assert (np.hypot(*(xy[steps + 1] - xy[steps]).T) <= top_m).all(), "a jump"
        last = np.append(np.flatnonzero(np.diff(person)), -1)
        unseen_s = np.fmin(np.fmin(result.arrive_s, result.caught_s), result.end_s)[person[last] - 1] - t_s[last]
        assert ((unseen_s >= 0) & (unseen_s <= interval_s + 1e-6)).all(), "vanished"
        return self


def simulate(scene, people, exits=None, zone=None, angle_deg=0.0, events=None, **settings):
    """A checked run. `people` is a layer or a number, and `events` holds the fields of Events."""
    scene, exits, zone = (features and turned(features, angle_deg) for features in (scene, exits, zone))
    settings, walkable, frames = Settings(**{"frame_interval_s": 0.2, **settings}), Walkable(scene), []
    if isinstance(people, int):
        people = place_people(walkable, people, zone=zone, seed=settings.seed)
    else:
        people = turned(people, angle_deg)
    events = Events(**{key: turned(value, angle_deg) if angle_deg else value for key, value in (events or {}).items()})
    exits = place_exits(walkable, exits, zone)
    referee = Referee(scene) if settings.has_bodies else FlowReferee(scene)
    result = evacuate(
        build_topology(walkable), people, exits, settings, frames.append, events=events, observers=[referee]
    )
    return Run(result, frames, scene, angle_deg).check_frames()
