"""Colours as people write them, and as 0xrrggbb."""

from __future__ import annotations

import re
from functools import lru_cache

import numpy as np

from ..arrays import Array

UNREADABLE = -1
# The CSS names that are common on buildings.
_NAMED = """
    aqua 00ffff beige f5f5dc bisque ffe4c4 black 000000 blue 0000ff brown a52a2a burlywood deb887 chocolate d2691e
    coral ff7f50 cornsilk fff8dc cyan 00ffff darkblue 00008b darkgray a9a9a9 darkgreen 006400 darkkhaki bdb76b
    darkorange ff8c00 darkred 8b0000 darksalmon e9967a darkslategray 2f4f4f dimgray 696969 firebrick b22222
    fuchsia ff00ff gainsboro dcdcdc gold ffd700 goldenrod daa520 gray 808080 green 008000 indianred cd5c5c
    ivory fffff0 khaki f0e68c lightblue add8e6 lightgray d3d3d3 lightgreen 90ee90 lightpink ffb6c1 lightsalmon ffa07a
    lightyellow ffffe0 lime 00ff00 linen faf0e6 magenta ff00ff maroon 800000 moccasin ffe4b5 navy 000080 olive 808000
    orange ffa500 orangered ff4500 peachpuff ffdab9 peru cd853f pink ffc0cb purple 800080 red ff0000 rosybrown bc8f8f
    saddlebrown 8b4513 salmon fa8072 sandybrown f4a460 seagreen 2e8b57 sienna a0522d silver c0c0c0 skyblue 87ceeb
    slategray 708090 snow fffafa steelblue 4682b4 tan d2b48c teal 008080 tomato ff6347 violet ee82ee wheat f5deb3
    white ffffff whitesmoke f5f5f5 yellow ffff00
"""
_DIGITS_BY_NAME = dict(re.findall(r"(\w+) (\w+)", _NAMED))


@lru_cache(maxsize=4096)
def rgb_of(text: str) -> int:
    plain = re.sub(r"[ _-]", "", text.lower()).replace("grey", "gray")
    found = re.fullmatch(r"#?([0-9a-f]{6})|#([0-9a-f]{3})", _DIGITS_BY_NAME.get(plain, plain))
    return int(found[1] or re.sub("(.)", r"\1\1", found[2]), 16) if found else UNREADABLE


def rgbs_of(texts: Array) -> Array:
    return np.fromiter(map(rgb_of, texts), int, len(texts))


def written(rgbs: Array) -> Array:
    """As #rrggbb, and "" where unreadable."""
    distinct, which = np.unique(rgbs, return_inverse=True)
    return np.array(["" if rgb == UNREADABLE else f"#{rgb:06x}" for rgb in distinct.tolist()], object)[which]


def shaded(texts: Array, factor: Array) -> Array:
    """Darker for a factor below 1. What is no colour stays as it is."""
    rgbs, shifts = rgbs_of(texts), np.array([[16], [8], [0]])
    channels = np.clip(np.nan_to_num(((rgbs >> shifts) & 255) * factor), 0, 255).round().astype(int)
    return np.where(rgbs == UNREADABLE, texts, written((channels << shifts).sum(axis=0)))
