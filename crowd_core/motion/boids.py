"""The second patent: Boids for crowds. Three zones round each person, and Newton's second law."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, capped, clamped, cross, dot, left_of, norm, unit
from ..city.walkable import Walkable
from ..constants import constant
from ..errors import InputError
from .company import find_groups
from .model import Model, Situation
from .walkers import Walkers

HELBING = "From Helbing et al. 2000."
STANDING_MPS = 0.2  # slower than this, a person faces their way and a neighbour has no direction to follow
FULL_PULL_M = 1.0  # into the attraction zone


@dataclass(frozen=True)
class Boids(Model):
    """Forces are in newtons, (2, n) for a block of walkers."""

    view_angle_deg: float = constant(
        200.0, "BOIDS_VIEW_ANGLE", "Boids: view angle, α", "°", (10, 360),
        "Limits repulsion and alignment, not attraction; 360 switches it off. Our choice.",
    )  # fmt: skip
    repulsion_zone_m: float = constant(
        0.8, "BOIDS_REPULSION_ZONE", "Boids: repulsion zone ends at", "m", (0.4, 10), "Between centres. Our choice."
    )
    alignment_zone_m: float = constant(
        2.0, "BOIDS_ALIGNMENT_ZONE", "Boids: alignment zone ends at", "m", (0.4, 10), "Between centres. Our choice."
    )
    attraction_zone_m: float = constant(
        15.0, "BOIDS_ATTRACTION_ZONE", "Boids: attraction zone ends at", "m", (0.4, 100),
        "A member of one's group who is further off is given up. Our choice.",
    )  # fmt: skip
    repulsion_n: float = constant(
        1000.0, "BOIDS_A", "Boids: strength of repulsion, A", "N", (0, 10_000),
        "From other people; 0 switches it off. Calibrated by us; Helbing et al. 2000 have 2,000 N.",
    )  # fmt: skip
    repulsion_range_m: float = constant(
        0.05,
        "BOIDS_B",
        "Boids: range of repulsion, B",
        "m",
        (0.02, 2),
        "Calibrated by us; Helbing et al. 2000 have 0.08 m.",
    )
    wall_repulsion_n: float = constant(
        35.0, "BOIDS_WALL_A", "Boids: strength of repulsion from walls", "N", (0, 10_000), "Calibrated by us."
    )
    stiffness_npm: float = constant(1.2e5, "BOIDS_K", "Boids: stiffness of bodies, K", "N/m", (0, 1e6), HELBING)
    friction: float = constant(2.4e5, "BOIDS_KAPPA", "Boids: sliding friction, κ", "kg/m/s", (0, 1e6), HELBING)
    mass_kg: float = constant(80.0, "BOIDS_MASS", "Boids: mass", "kg", (10, 300), HELBING)
    relaxation_s: float = constant(
0.2, "BOIDS_TAU", "Boids: relaxation time, τ", "s", (0.1, 5),
        "Calibrated by us. At the 0.5 s of Helbing et al. 2000, doors pass too few.",
    )  # fmt: skip
    alignment_n: float = constant(
        100.0, "BOIDS_ALIGNMENT", "Boids: strength of alignment", "N", (0, 1000),
        "For a walker at 1 m/s whose way is at right angles to the others'; 0 switches it off. Our choice.",
    )  # fmt: skip
    attraction_n: float = constant(
        300.0, "BOIDS_ATTRACTION", "Boids: strength of attraction", "N", (0, 3000),
        f"Reached {FULL_PULL_M:g} m into the attraction zone; 0 switches it off. Our choice.",
    )  # fmt: skip
    family: float = constant(1.0, "BOIDS_FAMILY", "Boids: weight of family", "", (0, 5), "Of attraction. Our choice.")
    friends: float = constant(
        0.6, "BOIDS_FRIENDS", "Boids: weight of friends", "", (0, 5), "Of attraction. Our choice."
    )
    colleagues: float = constant(
        0.3, "BOIDS_COLLEAGUES", "Boids: weight of colleagues", "", (0, 5), "Of attraction. Our choice."
    )
    random_n: float = constant(
        12.0, "BOIDS_RANDOM", "Boids: random force", "N", (0, 500),
        "The standard deviation of its mean over one second. Our choice.",
    )  # fmt: skip
    braking: float = constant(
        0.2, "BOIDS_BRAKING", "Boids: most slowing by repulsion and alignment", "", (0, 1),
        "A share of the preferred speed: they may slow a person, but not reverse them. Calibrated by us.",
    )  # fmt: skip
    waiting: float = constant(
        0.6, "BOIDS_WAITING", "Boids: most slowing by attraction", "", (0, 0.8),
        "A share of the preferred speed, so that nobody stops in a doorway for their group. Our choice.",
    )  # fmt: skip

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.repulsion_zone_m <= self.alignment_zone_m <= self.attraction_zone_m:
            raise InputError("The Boids zones must end in this order: repulsion, alignment, attraction.")

    def review(self, walkers: Walkers, walkable: Walkable) -> None:
        find_groups(walkers, walkable, self.alignment_zone_m, self.attraction_zone_m)

    def velocities(self, now: Situation, preferred: Array) -> Array:
        own, in_view = now.own, self.in_view(now)
        felt = self.repulsion(now, in_view) + self.alignment(now, in_view) + self.wall_repulsion(now)
        pull = self.attraction(now)
        if not now.is_literal:
            felt, pull = (
                self._slowing_at_most(felt, preferred, self.braking),
                self._slowing_at_most(pull, preferred, self.waiting),
            )
        force = self.drive(now, preferred) + felt + pull + self.random_force(now)
        # Exact over one step for the drive, which is linear in the velocity.
        velocity = own.velocity + force * (
            -self.relaxation_s * np.expm1(-now.step_s / self.relaxation_s) / self.mass_kg
        )

        # Bodies are far too stiff for an explicit step, so contact is taken implicitly, as added inertia.
        contact, stiffness_npm, damping = self.contact(now)
        inertia_kg = self.mass_kg + 2 * now.step_s * (damping + now.step_s * stiffness_npm)
        return capped(velocity + contact * (now.step_s / inertia_kg), own.top_speed_mps)

    def in_view(self, now: Situation) -> Array:
        """λ: whether each neighbour is within half the view angle of the walking direction."""
        own, near = now.own, now.near
        facing = unit(own.velocity + (norm(own.velocity) < STANDING_MPS) * (own.heading - own.velocity))
        least_cos = np.float32(np.cos(np.radians(self.view_angle_deg / 2)) - 1e-6)
        return np.asarray(near.is_seen & (dot(near.offset, facing) >= least_cos * near.distance_m))

    def drive(self, now: Situation, preferred: Array) -> Array:
        return np.asarray((preferred - now.own.velocity) * (self.mass_kg / self.relaxation_s))

    def repulsion(self, now: Situation, in_view: Array) -> Array:
        """λ·A·exp((r - d) / B), away from each neighbour in the repulsion zone."""
        near, traits = now.near, now.own.traits
        gap_m = np.minimum(near.distance_m, self.repulsion_zone_m) - now.touch_m
        strength = np.exp(gap_m / (traits[1] * -self.repulsion_range_m)) / near.distance_m
        strength *= in_view & (near.distance_m <= self.repulsion_zone_m)
        return np.asarray((near.offset * strength).sum(axis=1) * (traits[0] * -self.repulsion_n))

    def alignment(self, now: Situation, in_view: Array) -> Array:
        """Towards the mean direction of those seen in the alignment zone, unless they go against one's way."""
        own, near, theirs = now.own, now.near, now.near.of(now.everyone.velocity)
        speed_mps = norm(theirs)
        counts = in_view & (near.distance_m > self.repulsion_zone_m) & (near.distance_m <= self.alignment_zone_m)
        counts &= speed_mps > STANDING_MPS
        if not now.is_literal:
            counts &= dot(theirs, own.heading) > 0
        their_way = unit((theirs * (counts / np.maximum(speed_mps, STANDING_MPS))).sum(axis=1))
        return np.asarray(
            self.alignment_n * counts.any(axis=0) * (their_way * norm(own.velocity) - own.velocity), np.float32
        )

    def attraction(self, now: Situation) -> Array:
        """Towards the centre of the rest of the group, once that lies in the attraction zone."""
        to_group = now.own.to_group
        pull = clamped((norm(to_group) - self.alignment_zone_m) / FULL_PULL_M, 0, 1)
        return np.asarray(unit(to_group) * (self.attraction_n * self._bonds[now.own.relation] * pull))

    def wall_repulsion(self, now: Situation) -> Array:
        traits = now.own.traits
        fading = np.exp(np.minimum(now.wall.gap_m, 1) / (traits[1] * -self.repulsion_range_m))
        return np.asarray(now.wall.normal * (self.wall_repulsion_n * traits[0] * fading))

    def contact(self, now: Situation) -> tuple[Array, Array, Array]:
        """K·Θ(r - d)·n + κ·Θ(r - d)·Δv_t·t from each body and the wall, seen or not; and its stiffness and damping."""
        near, own, count = now.near, now.own, len(now.own)
        place, walker = np.nonzero(near.distance_m < now.touch_m)
        at_wall = np.flatnonzero(now.wall.gap_m < 0)
        distance_m = near.distance_m[place, walker]
        overlap_m = np.append(now.touch_m - distance_m, -now.wall.gap_m[at_wall])
        normal = np.hstack([near.offset[:, place, walker] / -distance_m, now.wall.normal[:, at_wall]])
        theirs = np.hstack([now.everyone.velocity[:, near.index[place, walker]], np.zeros((2, len(at_wall)))])
        walker = np.append(walker, at_wall)
        sliding_mps = cross(normal, theirs - own.velocity[:, walker])
        push = overlap_m * (self.stiffness_npm * normal + self.friction * sliding_mps * left_of(normal))
        force = np.array([np.bincount(walker, part, count) for part in push], np.float32)
        touches, depth_m = (np.bincount(walker, weights, count).astype(np.float32) for weights in (None, overlap_m))
        return force, self.stiffness_npm * touches, self.friction * depth_m

    def random_force(self, now: Situation) -> Array:
        """White noise: scaled by the step, so that its effect does not depend on it."""
        return now.rng.standard_normal(now.own.velocity.shape, np.float32) * np.float32(
            self.random_n / np.sqrt(now.step_s)
        )

    def _slowing_at_most(self, force: Array, preferred: Array, share: float) -> Array:
        way, hardest_n = unit(preferred), share * self.mass_kg / self.relaxation_s * norm(preferred)
        return np.asarray(force - way * np.minimum(dot(force, way) + hardest_n, 0))

    @property
    def _bonds(self) -> Array:
        """w, in the order of RELATIONS."""
        return np.array([self.family, self.friends, self.colleagues, 0], np.float32)
