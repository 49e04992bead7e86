"""Prepared maps kept on disk, so that a second run need not prepare them again.

An entry is found by a digest of the code's version, the function and the whole content of its arguments. So it cannot
be stale, and nothing needs to tell it of a change.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol, TypeVar, runtime_checkable
from uuid import uuid4

import numpy as np

from .feedback import Feedback
from .packing import digest, packed, unpacked

Outcome = TypeVar("Outcome")
MOST_BYTES, MOST_ENTRIES = 500_000_000, 300
CHANNELS = ("note", "warn", "on_problems")  # of the feedback; what the work said there is said again
BLOCK_BYTES = 2**20


@runtime_checkable
class Digested(Protocol):
    """An argument that has a digest of all that it was made from."""

    @property
    def digest(self) -> str: ...


@dataclass(frozen=True)
class Cache:
    folder: Path | None  # which holds nothing else
    version: str = ""  # of the code and its libraries
    most_bytes: int = MOST_BYTES

    def call(self, work: Callable[..., Outcome], *arguments: Any, feedback: Feedback, **options: Any) -> Outcome:
        """The work must rest on nothing but its arguments. A path among them stands for its file's name and content."""
        if self.folder is None:
            return work(*arguments, feedback=feedback, **options)
        known = [_known_by(argument) for argument in arguments]
        channels = [name for name in CHANNELS if getattr(feedback, name)]
        path = self.folder / f"{digest([self.version, work.__module__, work.__name__, known, options, channels])}.npz"
        if entry := _read(path):
            for channel, message in entry["said"]:
                getattr(feedback, channel)(message)
            feedback.progress(1)
            return entry["outcome"]

        said: list[tuple[str, Any]] = []

        def overheard(channel: str) -> Any:
            def say(message: Any) -> None:
                said.append((channel, message))
                getattr(feedback, channel)(message)

            return say

        outcome = work(*arguments, feedback=replace(feedback, **{it: overheard(it) for it in channels}), **options)
        # A file may have been saved while it was being read.
        if all(_known_by(it) == before for it, before in zip(arguments, known) if isinstance(it, Path)):
            self._write(path, packed({"outcome": outcome, "said": said}))
        return outcome

    def _write(self, path: Path, arrays: dict[str, Any]) -> None:
        """A full or read-only disk only costs the next run its head start."""
        if sum(array.nbytes for array in arrays.values()) > self.most_bytes / 2:
            return
        draft = path.with_name(f"{uuid4().hex}.npz")  # other runs must never see half a file
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                np.savez(draft, **arrays)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
            self._trim(path.parent)

    def _trim(self, folder: Path) -> None:
        """Those that were used last stay."""
        files = sorted(((path.stat(), path) for path in folder.glob("*.npz")), key=lambda it: -it[0].st_mtime_ns)
        fitting = np.searchsorted(np.cumsum([status.st_size for status, _ in files]), self.most_bytes, "right")
        for _, path in files[min(int(fitting), MOST_ENTRIES) :]:
            path.unlink(missing_ok=True)


NO_CACHE = Cache(None)


def _known_by(argument: Any) -> Any:
    if isinstance(argument, Path):
        content = sha256()
        with argument.open("rb") as file:
            while block := file.read(BLOCK_BYTES):
                content.update(block)
        return argument.name, content.hexdigest()
    return argument.digest if isinstance(argument, Digested) else argument


def _read(path: Path) -> Any:
    """None if the entry is missing or damaged. Its arrays have checksums, but damage can raise nearly any error."""
    with suppress(Exception), path.open("rb") as file:
        entry = unpacked(np.load(file, allow_pickle=False))
        os.utime(path)
        return entry
    return None
