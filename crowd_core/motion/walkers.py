"""The people now on the scene, as columns."""

from __future__ import annotations

from dataclasses import dataclass

from ..arrays import Array, columns_of, gathered, side_by_side
from ..routes.steering import Course

HALTED = 0.5  # of `halted`, from which one counts as standing


@dataclass
class Walkers(Course):
    """Quantities are float32, and people lie on the last axis, so that a block of them stays in cache."""

    person: Array  # the row in the crowd
    velocity: Array  # (2, n)
    flat_speed_mps: Array
    free_speed_mps: Array  # where they are now
    top_speed_mps: Array
    traits: Array  # (2, n): two factors round 1, by which a model makes its constants each person's own
    group: Array  # or -1
    relation: Array
    to_group: Array  # (2, n), for a model that draws groups together
    crowding: Array  # from 0 (alone) to 1, at the last review
    halted: Array  # from 0 (walking) to 1 (has stood for a second or so)
    hemmed_in: Array  # from 0 to 1 (creeping along in a denser crowd than they accept)
    accepted_density: Array  # persons/m²; 0 until their first review
    veer: Array  # the tangent of a turn to the left, away from oncoming people
    walked_m: Array
    is_out: Array  # counted at an exit, or caught; gone at the next review
    is_leaving: Array  # on their way off closed ground
    is_held: Array  # standing still: in the queue at an exit, before a closure, or with no way out
    is_waiting: Array  # a bystander, who has no route yet and moves only to make way. These come after the rest.

    def __len__(self) -> int:
        return len(self.person)

    def block(self, some: slice) -> Walkers:
        return Walkers(**{name: column[..., some] for name, column in vars(self).items()})

    def take(self, rows: Array) -> Walkers:
        return Walkers(**{name: gathered(column, rows) for name, column in vars(self).items()})

    def glimpse(self, some: slice | Array) -> Walkers:
        """Some rows, only to be read. A column is fetched when it is first needed."""
        return _Glimpse(self, some)

    def joined(self, others: Walkers) -> Walkers:
        return side_by_side([self, others])


class _Glimpse(Walkers):
    def __init__(self, whole: Walkers, some: slice | Array) -> None:
        self._whole, self._some = whole, some

    def __getattr__(self, name: str) -> Array:
        if name not in self.__dataclass_fields__:
            raise AttributeError(name)
        setattr(self, name, column := columns_of(getattr(self._whole, name), self._some))
        return column
