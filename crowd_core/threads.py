"""Threads for array work, during which numpy and scipy let go of the interpreter. No result depends on their number."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
MOST_BY_DEFAULT = 4  # more only queue for the interpreter


class Threads:
    def __init__(self, count: int | None = None) -> None:
        self.count = count or min(os.cpu_count() or 1, MOST_BY_DEFAULT)
        self._pool = ThreadPoolExecutor(self.count)

    def start(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> Callable[[], list[Outcome]]:
        """Begin on the items beside the caller. Calling what this returns helps with the rest and gives outcomes."""
        waiting = iter(list(enumerate(items)))  # taking the next from a list is atomic

        def drain() -> list[tuple[int, Outcome]]:
            return [(number, work(item)) for number, item in waiting]

        def finish() -> list[Outcome]:
            done = dict(chain(drain(), *(helper.result() for helper in helpers)))
            return [done[number] for number in range(len(items))]

        helpers = [self._pool.submit(drain) for _ in range(min(self.count, len(items)) - 1)]
        return finish

    def beside(self, work: Callable[[], Outcome], is_long: bool) -> Callable[[], Outcome]:
        """Begin on a long piece of work beside the caller. Calling what this returns gives its outcome."""
        return self._pool.submit(work).result if is_long and self.count > 1 else work

    def map(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        return self.start(work, items)()
