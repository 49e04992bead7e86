"""A place on the scene, in words."""

from __future__ import annotations

from ..arrays import Array
from ..city.walkable import Walkable
from ..features import Features
from ..shapes import points


def place_in_words(walkable: Walkable, atlas_xy: Array) -> str:
    """For one place, (2, 1)."""
    spot, (x, y) = points(atlas_xy), walkable.world_xy(atlas_xy)
    return first_in_words(
        Features.of(spot, street=walkable.field_at(spot, "street"), level=walkable.level_of(spot), x=x, y=y)
    )


def first_in_words(places: Features) -> str:
    """From its `x` and `y`, and whichever it has of `street`, `near`, `exit` and `level`."""
    street, near, exit, level, x, y = (places.column(key)[0] for key in ("street", "near", "exit", "level", "x", "y"))
    words = [
        f"on {street}" if street else f"near {near}" if near else "",
        f"at exit '{exit}'" if exit else f"at ({round(x)}, {round(y)})",
        f"on level {level}" if level else "",
    ]
    return " ".join(filter(None, words))
