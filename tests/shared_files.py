"""Real maps, recorded crowds and the referee lie in ../shared, outside the project."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_file(name):
    if not (path := SHARED / name).exists():
        if os.environ.get("CI") == "true":
            pytest.fail(f"{path} is missing")
        pytest.skip(f"needs ../shared/{name}")
    return path
