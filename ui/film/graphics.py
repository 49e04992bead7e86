"""OpenGL with no window. This is the only way in to moderngl, which is optional."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import moderngl
import numpy as np

from ...crowd_core import InputError

SHADERS = Path(__file__).parent / "shaders"


class Graphics:
    def __init__(self) -> None:
        try:
            self.gl: Any = moderngl.create_context(
                330, standalone=True, **({"backend": "egl"} if sys.platform == "linux" else {})
            )
        except Exception as error:  # moderngl raises nothing more exact
            raise InputError(
                f"OpenGL 3.3 could not be started for the 3D film ({error}). On Linux, install the packages "
                "libegl1, libgl1 and libgl1-mesa-dri. The map view works without them."
            ) from error
        self._programs: list[Any] = []

    def close(self) -> None:
        self.gl.release()

    def program(self, vertex: str, fragment: str) -> Any:
        shared, *own = ((SHADERS / name).read_text() for name in ("light.glsl", f"{vertex}.vert", f"{fragment}.frag"))
        shared = shared[shared.index("#version") :]
        self._programs.append(self.gl.program(vertex_shader=shared + own[0], fragment_shader=shared + own[1]))
        return self._programs[-1]

    def set(self, **uniforms: Any) -> None:
        """In every program that uses them."""
        for name, value in uniforms.items():
            for program in self._programs:
                if (uniform := program.get(name, None)) is not None:
                    uniform.value = tuple(value.T.ravel().tolist()) if isinstance(value, np.ndarray) else value
