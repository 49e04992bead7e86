"""A person as triangles, facing +y with the feet at the origin. The vertex shader swings the limbs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...crowd_core.arrays import Array
from .triangles import quads

HEIGHT_M = 1.75
SHIRT, TROUSERS, SKIN, HAIR = range(4)
TRUNK, LEG, ARM = range(3)
Piece = tuple[Sequence[Sequence[float]], int, int]  # rings, material, limb

# Each ring is its centre's x, y and z, then its half width and half depth.
_PAWN = [(0, 0, 0, 0.17, 0.15), (0, 0, 1.35, 0.3, 0.24), (0, 0, HEIGHT_M, 0, 0)]
_TORSO = [(0, 0, 0.86, 0.18, 0.125), (0, 0, 1.1, 0.16, 0.115), (0, 0, 1.4, 0.205, 0.135), (0, 0, 1.5, 0.05, 0.05)]
_FACE = [(0, 0.015, 1.49, 0.045, 0.05), (0, 0.02, 1.56, 0.08, 0.09), (0, 0.015, 1.67, 0.09, 0.1)]
_HAIR = [(0, -0.03, 1.55, 0.08, 0.08), (0, 0, 1.67, 0.1, 0.115), (0, 0, 1.735, 0.07, 0.08), (0, 0, 1.76, 0, 0)]
_LEG = [(0.09, 0, 0.07, 0.05, 0.055), (0.09, 0, 0.5, 0.068, 0.072), (0.085, 0, 0.92, 0.092, 0.105)]
_SHOE = [(0.09, 0.05, 0, 0.055, 0.135), (0.09, 0.04, 0.05, 0.055, 0.12), (0.09, 0, 0.11, 0.03, 0.03)]
_SLEEVE = [(0.23, 0, 0.9, 0.04, 0.04), (0.23, 0, 1.14, 0.05, 0.05), (0.2, 0, 1.39, 0.06, 0.06), (0.15, 0, 1.46, 0, 0)]
_HAND = [(0.23, 0, 0.78, 0, 0), (0.23, 0, 0.84, 0.032, 0.045), (0.23, 0, 0.9, 0.03, 0.032)]

_FULL: list[Piece] = [
    (_TORSO, SHIRT, TRUNK),
    (_FACE, SKIN, TRUNK),
    (_HAIR, HAIR, TRUNK),
    (_LEG, TROUSERS, LEG),
    (_SHOE, HAIR, LEG),
    (_SLEEVE, SHIRT, ARM),
    (_HAND, SKIN, ARM),
]
_PLAIN: list[Piece] = [
    ([_TORSO[0], *_TORSO[2:]], SHIRT, TRUNK),
    ([_FACE[0], _FACE[2], _HAIR[3]], SKIN, TRUNK),
    (_LEG[::2], TROUSERS, LEG),
    ([_SLEEVE[0], _SLEEVE[2]], SHIRT, ARM),
]
# From how many pixels of height each is drawn, its pieces, and the sides of a piece.
DETAILS: list[tuple[int, list[Piece], int]] = [(0, [(_PAWN, SHIRT, TRUNK)], 4), (12, _PLAIN, 4), (45, _FULL, 8)]


def figure(detail: int) -> tuple[Array, Array]:
    """Vertices (position, normal, material, limb) and the three vertices of each triangle."""
    _, pieces, sides = DETAILS[detail]
    corners = np.concatenate(
        [
            _tube(np.array(rings) * [side, 1, 1, 1, 1], sides, material, limb)
            for rings, material, limb in pieces
            for side in ((1,) if limb == TRUNK else (1, -1))
        ]
    )
    vertices, index = np.unique(corners.reshape(-1, corners.shape[-1]), axis=0, return_inverse=True)
    return vertices.astype("f4"), index.ravel().astype("i4")


def _tube(rings: Array, sides: int, material: int, limb: int) -> Array:
    angle = 2 * np.pi * np.arange(sides) / sides
    outwards = np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    position = rings[:, None, :3] + outwards * np.pad(rings[:, None, 3:], [(0, 0), (0, 0), (0, 1)])
    normal = outwards - np.gradient(rings[:, 3], rings[:, 2])[:, None, None] * [0, 0, 1]
    grid = np.dstack([position, normal, np.broadcast_to([material, limb], (len(rings), sides, 2))])
    turned = np.roll(grid, -1, axis=1)
    return quads(*(part.reshape(-1, grid.shape[-1]) for part in (grid[:-1], turned[:-1], turned[1:], grid[1:])))
