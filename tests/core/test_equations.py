"""Each force and the RVO penalty against the same equation written as a plain loop, in states taken from a real run."""

import math
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pytest
from shapely import box

from crowd_core import Boids, Features, Grouping, Rvo, Walkable, place_people
from crowd_core.motion.literal import literal_model
from tests.scenes import layer, line, scattered, simulate, spots, union

BOIDS, RVO = Boids(), Rvo(weight_m=0.3)  # enough weight for many swerves


@dataclass(frozen=True)
class Spy(Boids):
    seen: list = field(default_factory=list)

    def plan(self, now, preferred):
        if len(now.own) == len(now.everyone):
            self.seen.append([*deepcopy((now, preferred)), None])
        return super().plan(now, preferred)

    def velocities(self, now, plan):
        self.seen[-1][2] = self.seen[-1][2] or deepcopy(now)
        return super().velocities(now, plan)


@cache
def situations():
    """Groups at a door, with a few people coming the other way: a review, the preferred velocities, the next step."""
    scene = layer(union(box(0, 0, 9, 6), box(9, 2.4, 16, 3.6)))
    leaving = place_people(Walkable(layer(box(0, 0, 9, 6))), 120, grouping=Grouping(share=0.6)).with_fields(
        exit=np.full(120, "east")
    )
    people = Features.joined([leaving, scattered(box(10, 2.4, 14, 3.6), 5, exit="west")], "people")
    spy = Spy(repulsion_n=0)  # so that bodies touch
    simulate(
        scene,
        people,
        layer(line((15, 0), (15, 6)), line((0, 0), (0, 6)), name=["east", "west"]),
        model=spy,
        time_limit_s=12,
    )
    return spy.seen[7::8]


def length(vector):
    return math.hypot(*vector)


def neighbours(now, i, is_mutual=False):
    """Offset, distance, velocity and whether no wall hides them. Bodies also feel those who heed them."""
    listed = {j: now.near.is_seen[place, j] for place, j in np.argwhere(now.near.index == i) if is_mutual}
    for j, is_seen in (listed | dict(zip(now.near.index[:, i], now.near.is_seen[:, i]))).items():
        if j != i:
            offset = (now.everyone.xy[:, j] - now.everyone.xy[:, i]).astype(float)
            yield offset, length(offset), now.everyone.velocity[:, j].astype(float), is_seen


def in_view(now, i, offset):
    velocity = now.own.velocity[:, i]
    facing = velocity if length(velocity) >= 0.2 else now.own.heading[:, i]
    return (
        math.degrees(math.acos(np.clip(facing @ offset / length(facing) / length(offset), -1, 1)))
        <= BOIDS.view_angle_deg / 2
    )


def repulsion(now, i):
    a, b = BOIDS.repulsion_n * now.own.traits[0, i], BOIDS.repulsion_range_m * now.own.traits[1, i]
    force = np.zeros(2)
    for offset, d, _, is_seen in neighbours(now, i, is_mutual=True):
        if is_seen and d <= BOIDS.repulsion_zone_m and in_view(now, i, offset):
            force -= a * math.exp((now.touch_m - d) / b) * offset / d
    return force


def alignment(now, i):
    ways = [
        velocity / length(velocity)
        for offset, d, velocity, is_seen in neighbours(now, i)
        if is_seen and BOIDS.repulsion_zone_m < d <= BOIDS.alignment_zone_m and in_view(now, i, offset)
        if length(velocity) > 0.2 and velocity @ now.own.heading[:, i] > 0
    ]
    own = now.own.velocity[:, i]
    return BOIDS.alignment_n * (sum(ways) / length(sum(ways)) * length(own) - own) if ways else np.zeros(2)


def attraction(now, i):
    to_centre = now.own.to_group[:, i]
    weight = [BOIDS.family, BOIDS.friends, BOIDS.colleagues, 0][now.own.relation[i]]
    beyond_m = length(to_centre) - BOIDS.alignment_zone_m
    return (
        BOIDS.attraction_n * weight * min(beyond_m, 1) * to_centre / length(to_centre) if beyond_m > 0 else np.zeros(2)
    )


def wall_repulsion(now, i):
    a, b = BOIDS.wall_repulsion_n * now.own.traits[0, i], BOIDS.repulsion_range_m * now.own.traits[1, i]
    return a * math.exp(-now.wall.gap_m[i] / b) * now.wall.normal[:, i]


def contact(now, i):
    touches = [(now.touch_m - d, -offset / d, velocity) for offset, d, velocity, _ in neighbours(now, i)]
    force = np.zeros(2)
    for overlap_m, normal, velocity in [*touches, (-now.wall.gap_m[i], now.wall.normal[:, i], np.zeros(2))]:
        if overlap_m > 0:
            tangent = np.array([-normal[1], normal[0]])
            force += BOIDS.stiffness_npm * overlap_m * normal
            force += BOIDS.friction * overlap_m * ((velocity - now.own.velocity[:, i]) @ tangent) * tangent
    return force


def contact_of_all(now, step):
    force, (rows, pushes, *_) = np.zeros(now.own.xy.shape), BOIDS.contact(step)
    force[:, rows] = pushes
    return force


@pytest.mark.parametrize(
    ("plain", "fast"),
    [
        (repulsion, lambda now, step: BOIDS.repulsion(step, BOIDS.facing(now.own))),
        (alignment, lambda now, _: BOIDS.alignment(now, BOIDS.facing(now.own))),
        (attraction, lambda now, _: BOIDS.attraction(now)),
        (wall_repulsion, lambda now, _: BOIDS.wall_repulsion(now)),
        (contact, contact_of_all),
    ],
    ids=["repulsion", "alignment", "attraction", "wall", "contact"],
)
def test_force(plain, fast):
    expected = np.hstack([np.transpose([plain(now, i) for i in range(len(now.own))]) for now, *_ in situations()])
    assert (np.abs(expected).max(axis=0) > 1).sum() >= 3, "the states must bring this force into play"
    assert np.hstack([fast(now, step) for now, _, step in situations()]) == pytest.approx(expected, rel=2e-3, abs=0.1)


def test_drive_and_random_force():
    now, preferred, step = situations()[0]
    for i in range(len(now.own)):
        expected = BOIDS.mass_kg * (preferred[:, i] - now.own.velocity[:, i]) / BOIDS.relaxation_s
        assert BOIDS.drive(now.own, preferred)[:, i] == pytest.approx(expected, abs=1e-3)
    means_over_a_second = [np.mean([BOIDS.random_force(step) for _ in range(10)], axis=0) for _ in range(20)]
    assert np.std(means_over_a_second) == pytest.approx(BOIDS.random_n, rel=0.05)


@pytest.mark.parametrize(
    ("others", "expected"), [([(6, 1), (8, 5)], (5, 2)), ([(6, 1), (2, 8)], (4, 0)), ([(28, 1)], (0, 0))]
)
def test_the_centre_is_that_of_the_other_members_in_range_and_not_behind_a_wall(others, expected):
    scene, spy = layer(box(0, 0, 30, 9).difference(box(0, 6, 25, 6.1))), Spy()
    simulate(scene, spots((2, 1), *others, group="a"), spots((29, 4)), model=spy, time_limit_s=0.1)
    own = spy.seen[0][0].own
    assert own.to_group[:, own.person == 0].ravel() == pytest.approx(expected, abs=1e-3)


def penalty(now, i, candidate, preferred):
    soonest_s = math.inf
    for offset, d, velocity, is_seen in neighbours(now, i):
        relative = 2 * candidate - now.own.velocity[:, i] - velocity
        a, b, c = relative @ relative, relative @ offset, max(d**2 - now.touch_m**2, 1e-6)
        if is_seen and b > 0 and b * b > a * c:
            soonest_s = min(soonest_s, (b - math.sqrt(b * b - a * c)) / a)
    urgency = 1 / max(soonest_s, RVO.soonest_s) if soonest_s < RVO.horizon_s else 0
    return RVO.weight_m * now.own.traits[0, i] * urgency + length(preferred - candidate)


def test_rvo_takes_the_reachable_candidate_with_the_least_penalty():
    swerves = 0
    for now, preferred, step in situations():
        chosen = RVO.velocities(step, literal_model(RVO).plan(now, preferred))
        for i in range(len(now.own)):
            velocity, wanted = now.own.velocity[:, i].astype(float), preferred[:, i]
            reach = RVO.acceleration_mps2 * now.own.traits[1, i] * now.step_s
            candidates = [velocity + (wanted - velocity) * min(1, reach / max(length(wanted - velocity), 1e-9))]
            for k in range(RVO.candidates - 1):
                angle = math.atan2(*now.own.heading[::-1, i]) + math.radians(-40 - 360 * k / (RVO.candidates - 1))
                candidate = velocity + reach * np.array([math.cos(angle), math.sin(angle)])
                candidates.append(candidate * min(1, now.own.top_speed_mps[i] / length(candidate)))
            penalties = [penalty(now, i, candidate, wanted) for candidate in candidates]
            taken = np.argmin([length(candidate - chosen[:, i]) for candidate in candidates])
            assert chosen[:, i] == pytest.approx(candidates[taken], abs=1e-4)
            assert penalties[taken] == pytest.approx(min(penalties), abs=2e-3)
            swerves += taken > 0
    assert swerves > 50
