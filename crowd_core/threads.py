"""Threads for array work, during which numpy and scipy let go of the interpreter. No result depends on their number."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
MOST_BY_DEFAULT = 4  # more only queue for the interpreter


class Threads:
    def __init__(self, count: int | None = None) -> None:
        self.count = int(count or min(os.cpu_count() or 1, MOST_BY_DEFAULT))  # Processing gives a float
        self._pool = ThreadPoolExecutor(self.count)

    def start(self, work: Callable[[], Outcome], is_worth_it: bool) -> Callable[[], Outcome]:
        """Begin some work beside the caller's. Calling what this returns waits for its outcome."""
        return self._pool.submit(work).result if is_worth_it and self.count > 1 else partial(lambda done: done, work())

    def map(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """The caller's thread takes its share."""
        shares = [items[first :: self.count] for first in range(min(self.count, len(items)))]
        others = [self._pool.submit(list, map(work, share)) for share in shares[1:]]
        done: list[list[Any]] = [list(map(work, shares[0])), *(other.result() for other in others)]
        return [done[number % self.count][number // self.count] for number in range(len(items))]
