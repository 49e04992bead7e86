"""Headway and counterflow against the same rules written as plain loops, in states taken from a real run."""

import math
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pytest
from shapely import box

from crowd_core import Counterflow, Features, Headway
from tests.scenes import layer, line, scattered, simulate

HEADWAY, COUNTERFLOW = Headway(urgency=0.5), Counterflow()


@dataclass(frozen=True)
class HeadwaySpy(Headway):
    seen: list = field(default_factory=list)

    def preferred_velocities(self, now):
        preferred = super().preferred_velocities(now)
        if len(now.own) == len(now.everyone):
            self.seen.append(deepcopy((now, preferred)))
        return preferred


@dataclass(frozen=True)
class CounterflowSpy(Counterflow):
    seen: list = field(default_factory=list)

    def review(self, walkers, neighbours, exit, merge_soon):
        before = deepcopy(walkers)
        facing = super().review(walkers, neighbours, exit, lambda _, rows, others: rows < 0)
        self.seen.append((before, neighbours.index, neighbours.is_seen.copy(), exit, deepcopy(walkers)))
        return facing


@cache
def spies():
    """Two streams meet in a street, and one of them has a lane too narrow for overtaking behind it."""
    streams = [scattered(box(0, 0, 12, 3.5), 70, exit="east"), scattered(box(16, 0, 28, 3.5), 50, exit="west")]
    streams.append(scattered(box(-10, 1, 0, 1.8), 10, exit="east"))
    exits = layer(line((29, 0), (29, 3.5)), line((1, 0), (1, 3.5)), name=["east", "west"])
    headway, counterflow = HeadwaySpy(urgency=HEADWAY.urgency), CounterflowSpy()
    scene, people = layer(box(0, 0, 30, 3.5) | box(-10, 1, 0, 1.8)), Features.joined(streams, "people")
    simulate(scene, people, exits, angle_deg=25, headway=headway, counterflow=counterflow, time_limit_s=16)
    return headway.seen[1::4], counterflow.seen[1::4]


def turned(vector, angle):
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([cos * vector[0] - sin * vector[1], sin * vector[0] + cos * vector[1]])


def to_the_left(heading, offset):
    return heading[0] * offset[1] - heading[1] * offset[0]


def wanted_heading(now, i, free_mps):
    """The route's heading, turned by the veer, and then bent so as not to reach the nearest wall too soon."""
    heading, normal = turned(now.own.heading[:, i], math.atan(now.own.veer[i])), now.wall.normal[:, i]
    allowed = max(now.wall.gap_m[i], 0) / (HEADWAY.wall_time_s * free_mps)
    heading = heading + max(-heading @ normal - allowed, 0) * normal
    return heading / math.hypot(*heading)


def speed_share(now, i, heading, direction):
    share = 1.0
    for j, is_seen in zip(now.near.index[:, i], now.near.is_seen[:, i]):
        offset = (now.everyone.xy[:, j] - now.everyone.xy[:, i]).astype(float)
        gap_m = max(math.hypot(*offset) - now.touch_m, 0)
        halted = now.everyone.halted[j] * max(1 - abs(now.own.veer[i]) / 0.2, 0)
        halted = max(halted, now.everyone.hemmed_in[j])
        halted *= offset @ (now.everyone.heading[:, j] + heading) > 0.01
        standing_m = halted * HEADWAY.standing_gap_m * (1 - HEADWAY.urgency)
        lane_m = min(HEADWAY.lane_near_m + HEADWAY.lane_flare * gap_m, HEADWAY.lane_far_m) + 0.6 * standing_m
        is_in_lane = offset @ direction > 0 and abs(to_the_left(direction, offset)) < lane_m
        gives_way = offset @ heading >= -offset @ now.everyone.heading[:, j]
        if is_seen and is_in_lane and gives_way:
            theirs = now.everyone.velocity[:, j] @ heading
            calm = share_behind(max(gap_m - standing_m, 0), theirs, now.own.free_speed_mps[i])
            can_press = min(max(1 - (now.touch_m - now.near.distance_m[:, i].min()) / 0.06, 0), 1)
            share = min(share, calm + (1 - calm) * 0.25 * HEADWAY.urgency**2 * can_press * (1 - halted))
    return share


def share_behind(gap_m, their_mps, free_mps):
    free_gap_m = HEADWAY.free_gap_m * max(free_mps / 1.34, 1) ** 1.5
    share = min((1 + HEADWAY.curvature) * gap_m / (free_gap_m + HEADWAY.curvature * gap_m), 1)
    weight = HEADWAY.following * (1 - 0.69 * HEADWAY.urgency) if their_mps > share * free_mps else 0.2 * (1 - share)
    return min(max(share + weight * (their_mps / free_mps - share), 0), 1)


def preferred_velocity(now, i):
    """And the turn that it takes, in degrees."""
    free_mps = min(now.own.free_speed_mps[i], now.own.pace_mps[i])
    heading = wanted_heading(now, i, free_mps)
    has_room = now.side_walls.gap_m[:, i].sum() >= HEADWAY.overtaking_room_m
    choices = []
    for turn_deg in (0, -20, 20, -40, 40, -80, 80) if has_room else (0,):
        direction, side = turned(heading, math.radians(turn_deg)), int(turn_deg > 0)
        speed_mps = free_mps * speed_share(now, i, heading, direction)
        approach = -direction @ now.side_walls.normal[:, side, i]
        if turn_deg and approach > 0:
            speed_mps = min(speed_mps, max(now.side_walls.gap_m[side, i], 0.001) / (HEADWAY.wall_time_s * approach))
        progress_mps = speed_mps * math.cos(math.radians(turn_deg)) - 0.03 * bool(turn_deg)
        choices.append((progress_mps, direction * speed_mps, turn_deg))
    return max(choices, key=lambda choice: choice[0])[1:]


def test_headway_takes_the_direction_with_most_progress():
    turns_deg, in_file = set(), 0
    for now, preferred in spies()[0]:
        for i in range(len(now.own)):
            expected, turn_deg = preferred_velocity(now, i)
            assert preferred[:, i] == pytest.approx(expected, abs=1e-3)
            turns_deg.add(turn_deg)
            in_file += now.side_walls.gap_m[:, i].sum() < HEADWAY.overtaking_room_m
    assert len(turns_deg) == 7, "the states must bring every direction into play"
    assert in_file > 5


def counterflow(walkers, index, is_seen, exit, i):
    """The pace, the veer, and what decided that."""
    heading = walkers.heading[:, i]
    is_slow = math.hypot(*walkers.velocity[:, i]) < 0.55 * walkers.free_speed_mps[i]
    oncoming, veer = 0, 0.0
    for j in index[is_seen[:, i], i]:
        offset = walkers.xy[:, j] - walkers.xy[:, i]
        ahead_m, aside_m = offset @ heading, to_the_left(heading, offset)
        if exit[j] != exit[i] and heading @ walkers.heading[:, j] < -0.5 and ahead_m > -0.1:
            oncoming += 1
            if is_slow or abs(aside_m) < 0.6:
                veer += max(1 - ahead_m / 3, 0) * (1 if aside_m < -0.3 and not is_slow else -1)
    veer = COUNTERFLOW.keep_right * min(max(veer, -1), 1)
    pace_mps = min(walkers.pace_mps[i], walkers.free_speed_mps[i] * (1 - COUNTERFLOW.wariness * min(oncoming / 2, 1)))
    passed_back = 0.9 * min((walkers.veer[j] for j in index[:, i] if exit[j] == exit[i]), default=0)
    if is_slow and passed_back < min(veer, -0.05):
        return pace_mps, passed_back, "passed back"
    return pace_mps, veer, "left" if veer > 0 else "right" if veer < 0 else "straight"


def test_people_slow_down_for_oncoming_ones_and_keep_right():
    reasons = set()
    for before, index, is_seen, exit, after in spies()[1]:
        for i in range(len(before)):
            pace_mps, veer, reason = counterflow(before, index, is_seen, exit, i)
            assert after.veer[i] == pytest.approx(veer, abs=1e-4)
            assert min(after.pace_mps[i], after.free_speed_mps[i]) == pytest.approx(pace_mps, abs=1e-4)
            reasons.add(reason)
    assert reasons == {"passed back", "left", "right", "straight"}
