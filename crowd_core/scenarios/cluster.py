"""A Dask scheduler as an executor. `dask.distributed` is optional, so it is imported only here, and late."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError

CONNECT_S = 5
ENGINE = Path(__file__).parent.parent


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "A Dask scheduler needs the Python package 'distributed', which is missing. "
            "Install it for the Python that QGIS uses, or leave the address empty to use this computer."
        ) from error
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{address}' ({error}). Start it, or correct the address."
        ) from error
    with client:
        remedy = "Start the scheduler and its workers with this version of the plugin on their PYTHONPATH."
        try:
            client.run_on_scheduler(engine_fingerprint)  # it unpacks each task too
            engines = set(client.run(engine_fingerprint).values())
        except Exception as error:  # whatever was raised there
            raise InputError(f"The Dask cluster cannot load the engine ({error}). {remedy}") from error
        if not engines:
            raise InputError(f"The Dask scheduler at '{address}' has no workers. Start at least one.")
        if engines != {engine_fingerprint()}:
            raise InputError(f"A Dask worker has another version of the engine, and would give other times. {remedy}")
        yield client.get_executor(pure=False)


def engine_fingerprint() -> str:
    sources = sorted(file.read_text(encoding="utf-8") for file in ENGINE.rglob("*.py"))
    return hashlib.sha256("".join(sources).encode()).hexdigest()
