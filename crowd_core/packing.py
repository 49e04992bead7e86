"""Values as plain arrays and a description in JSON, and back. Unlike a pickle, this form can run no code."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import fields
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np
import shapely

from .arrays import Array
from .features import Features
from .shapes import in_bulk

Kind = TypeVar("Kind", bound=type)
_KINDS: dict[str, type] = {"Features": Features}


def packable(kind: Kind) -> Kind:
    """Marks a dataclass whose fields say all that there is to it."""
    _KINDS[kind.__name__] = kind
    return kind


def packed(value: Any) -> dict[str, Array]:
    """Arrays for `np.savez`."""
    arrays: list[Array] = []
    description = json.dumps(_described(value, arrays), default=np.generic.item).encode()
    return {"description": np.frombuffer(description, np.uint8), **{str(at): it for at, it in enumerate(arrays)}}


def unpacked(arrays: Mapping[str, Array]) -> Any:
    return _restored(json.loads(arrays["description"].tobytes()), arrays)


def digest(value: Any) -> str:
    """It changes with anything in the value. A column may hold dates and the like here."""
    arrays: list[Array] = []
    total = sha256(ascii(_described(value, arrays)).encode())
    for array in arrays:
        total.update(f"{array.dtype}{array.shape}".encode())
        total.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return total.hexdigest()


def _described(value: Any, arrays: list[Array]) -> list[Any]:
    """Its kind and its content. Arrays of numbers are added to the list, and stand in the content as their number."""
    if value is None or isinstance(value, (bool, int, float, str, np.generic)):
        return ["plain", value]
    if isinstance(value, shapely.Geometry):
        return ["shape", _described(np.full(1, value), arrays)]
    if isinstance(value, np.ndarray):
        return _described_array(value, arrays)
    if isinstance(value, (list, tuple)):
        return ["list" if isinstance(value, list) else "tuple", [_described(item, arrays) for item in value]]
    if isinstance(value, dict):
        return ["dict", [[key, _described(item, arrays)] for key, item in value.items()]]
    if type(value) in _KINDS.values():
        content = {it.name: getattr(value, it.name) for it in fields(value)}
        return [type(value).__name__, _described(content, arrays)]
    raise TypeError(f"A {type(value).__name__} cannot be packed.")


def _described_array(array: Array, arrays: list[Array]) -> list[Any]:
    if array.dtype != object:
        arrays.append(array)
        return ["array", len(arrays) - 1]
    if not shapely.is_geometry(array).any():
        return ["column", array.tolist()]
    blobs = [blob or b"" for blob in shapely.to_wkb(array).tolist()]
    arrays += [np.frombuffer(b"".join(blobs), np.uint8), np.cumsum([0, *map(len, blobs)])]
    return ["shapes", len(arrays) - 2]


def _restored(description: list[Any], arrays: Mapping[str, Array]) -> Any:
    kind, content = description
    if kind == "plain":
        return content
    if kind == "shape":
        return _restored(content, arrays)[0]
    if kind == "array":
        return arrays[str(content)]
    if kind == "column":
        return np.array(content, object)
    if kind == "shapes":
        blobs, ends = arrays[str(content)].tobytes(), arrays[str(content + 1)].tolist()
        return in_bulk(shapely.from_wkb, np.array([blobs[a:b] or None for a, b in zip(ends, ends[1:])], object))
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(_restored(item, arrays) for item in content)
    if kind == "dict":
        return {key: _restored(item, arrays) for key, item in content}
    return _KINDS[kind](**_restored(content, arrays))
