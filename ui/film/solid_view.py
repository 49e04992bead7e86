"""The 3D view of a film."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np

from ...crowd_core import Feedback
from ...crowd_core.arrays import Array
from ..layers.styles import SPEED_CLASSES, speed_class
from . import figure, palette, scenery
from .camera import Pose, lens_zoom
from .controls import Controls
from .decks import Decks
from .graphics import Graphics
from .motion import Moment
from .tiles import VERTEX, VERTEX_FORMAT, Tiles, is_in_view, vertices
from .town import Town

SUN = np.array([-0.64, -0.24, 0.73])  # high, to reach into streets; and from the side, for shadows that show
SHADOW_MAP_PX = 4096
FINE_SHADOWS_M = 110.0  # round the focus
DRAWN_HEIGHT_PX = 1080  # then shrunk: that is quicker than multisampling where there is no GPU
OVERSAMPLING = (1.5, 2)  # the least and the most
LEAST_FIGURE_SHARE = 0.011  # of the picture's height; from afar, figures are enlarged to this
LEAST_FIGURE_PX = 6
FULL_SWING_MPS = 1.1
HIDDEN_OPACITY = 0.4
ARROW_M = 3.0


class SolidView:
    def __init__(
        self,
        graphics: Graphics,
        town: Town,
        controls: Controls,
        size_px: tuple[int, int],
        focus: Array,
        feedback: Feedback,
    ):
        self._graphics, self._town, self._size_px, gl = graphics, town, size_px, graphics.gl
        self._decks = Decks(town)
        houses, cores = scenery.buildings(town, feedback.stage(0, 0.8))
        self._tiles = Tiles([houses, *scenery.structures(town, self._decks, feedback.stage(0.8, 1))], cores)
        self._shirts = palette.rgb([colour for _, _, colour, _ in SPEED_CLASSES])

        surface, standing = graphics.program("scenery", "surface"), gl.buffer(self._tiles.vertices)
        self._structures = gl.vertex_array(surface, [(standing, *VERTEX_FORMAT)])
        self._controls, marks = controls, controls.marks(ARROW_M)
        flat = [scenery.painted(town, self._decks, marks.take(np.array([row]))) for row in range(len(marks))]
        self._mark_starts = 3 * np.cumsum([0, *(len(part.triangles) for part in flat)])  # the ground follows them
        self._ground = gl.vertex_array(surface, [(gl.buffer(vertices([*flat, *scenery.ground(town)])), *VERTEX_FORMAT)])
        screen = [(gl.buffer(np.array([-1, -1, 3, -1, -1, 3], "f4")), "2f", "corner")]
        self._sky, self._shrink = (gl.vertex_array(graphics.program("screen", n), screen) for n in ("sky", "shrink"))
        walking = graphics.program("figure", "surface")
        self._figures = [self._figure(walking, detail) for detail in range(len(figure.DETAILS))]

        large_px = [int(np.clip(DRAWN_HEIGHT_PX / size_px[1], *OVERSAMPLING) * side) for side in size_px]
        colours = gl.texture(large_px, 4)
        self._large, self._small = (
            gl.framebuffer(colours, gl.depth_renderbuffer(large_px)),
            gl.simple_framebuffer(size_px),
        )
        self._cast_shadows(standing, focus).use(0)
        colours.use(1)
        graphics.set(shadows=0, large=1, sun=SUN, ground_m=town.ground_m, paving=palette.rgb(palette.PAVING))

    def draw(self, moment: Moment, pose: Pose, sees_through: bool) -> Array:
        """`sees_through` shows hidden people too, in pale."""
        graphics, gl, (width_px, height_px) = self._graphics, self._graphics.gl, self._size_px
        above_m, px_per_rad = pose.eye[2] - self._town.ground_m, lens_zoom() * height_px / 2
        camera = pose.matrix(width_px / height_px, near_m=max(0.3, 0.1 * above_m))
        slope = np.array([-pose.axes[2, 2], pose.axes[1, 2] / lens_zoom()])
        graphics.set(camera=camera, eye=pose.eye, haze_m=1200 + 6 * above_m, slope=slope, opacity=1.0, fades=1.0)
        self._large.use()
        self._large.clear()
        gl.enable_only(gl.DEPTH_TEST | gl.CULL_FACE)
        gl.depth_func = "<="
        for first, end in self._tiles.visible(camera, pose.eye, px_per_rad):
            self._structures.render(first=3 * first, vertices=3 * (end - first))
        graphics.set(fades=0.0)
        starts = self._mark_starts.tolist()
        self._ground.render(first=starts[-1], vertices=self._ground.vertices - starts[-1])
        for row in self._controls.shown_at(moment.t_s):
            self._ground.render(first=starts[row], vertices=starts[row + 1] - starts[row])
        if slope.sum() > -0.1:  # else the land fills the picture
            self._sky.render()
        self._draw_people(self._load_people(moment, camera, pose.eye, px_per_rad), sees_through)

        self._small.use()
        gl.enable_only(gl.NOTHING)
        self._shrink.render()
        picture = np.empty((height_px, width_px, 4), np.uint8)
        self._small.read_into(picture, components=4)
        return picture

    def _load_people(self, moment: Moment, camera: Array, eye: Array, px_per_rad: float) -> list[int]:
        """Hand over those in view, and return how many there are at each level of detail."""
        feet = np.column_stack([*moment.xy, self._decks.heights_m(moment.xy, moment.level, moment.z_m)])
        height_px = figure.HEIGHT_M * px_per_rad / (np.linalg.norm(feet - eye, axis=1) + 0.1)
        size = np.maximum(max(LEAST_FIGURE_SHARE * self._size_px[1], LEAST_FIGURE_PX) / height_px, 1)
        swing, looks = np.minimum(moment.speed_mps / FULL_SWING_MPS, 1), moment.person * 0.7549 % 1
        shirt = self._shirts[speed_class(moment.speed_mps)]
        people = np.column_stack([feet, shirt, moment.heading_rad, moment.strides % 1, swing, size, looks])
        is_shown = ~self._town.is_below(moment.level, moment.z_m) & is_in_view(camera, feet, 2 * size)
        detail = np.searchsorted([least_px for least_px, _, _ in figure.DETAILS], height_px) - 1
        for number, (_, buffer) in enumerate(self._figures):
            some = people[is_shown & (detail == number)].astype("f4")
            buffer.orphan(some.nbytes + 4)
            buffer.write(some.tobytes())
        return list(np.bincount(detail[is_shown], minlength=len(self._figures)).tolist())

    def _draw_people(self, counts: list[int], sees_through: bool) -> None:
        graphics, gl = self._graphics, self._graphics.gl

        def draw(from_detail: int, **uniforms: Any) -> None:
            graphics.set(**uniforms)
            for (shape, _), count in list(zip(self._figures, counts))[from_detail:]:
                if count:
                    shape.render(instances=count)

        self._large.depth_mask = False
        gl.enable(gl.BLEND)
        gl.blend_equation = gl.MIN  # shadows that overlap are no darker
        draw(1, is_shadow=True)
        gl.blend_equation = gl.FUNC_ADD
        if sees_through:  # a jam behind a row of houses must not go unseen
            gl.depth_func = ">"
            draw(0, is_shadow=False, opacity=HIDDEN_OPACITY)
            gl.depth_func = "<="
        self._large.depth_mask = True
        gl.disable(gl.BLEND)
        draw(0, is_shadow=False, opacity=1.0)

    def _figure(self, program: Any, detail: int) -> tuple[Any, Any]:
        gl = self._graphics.gl
        (corners, index), people = map(gl.buffer, figure.figure(detail)), gl.buffer(reserve=4, dynamic=True)
        content = [
            (corners, "3f 3f 2f", "position", "normal", "kind"),
            (people, "3f 3f 4f 1f/i", "feet", "shirt", "gait", "looks"),
        ]
        return gl.vertex_array(program, content, index), people

    def _cast_shadows(self, standing: Any, focus: Array) -> Any:
        """The sun and the town stand still, so this is done once."""
        graphics, gl = self._graphics, self._graphics.gl
        depths = gl.depth_texture((2 * SHADOW_MAP_PX, SHADOW_MAP_PX))
        depths.repeat_x = depths.repeat_y = False
        target = gl.framebuffer(depth_attachment=depths)
        casters = gl.vertex_array(
            graphics.program("depth", "depth"), [(standing, f"3f {VERTEX.itemsize - 12}x", "position")]
        )
        axes, corners = Pose(SUN, 0 * SUN).axes * [[1], [1], [-1]], self._tiles.vertices["position"].reshape(-1, 3)
        box = np.array(list(product(*zip(corners.min(axis=0) - 20, corners.max(axis=0) + 20)))) @ axes.T
        centre, half_m = (box.max(axis=0) + box.min(axis=0)) / 2, np.ptp(box, axis=0) / 2
        half_m[:2] = half_m[:2].max()
        fine = np.append(axes[:2] @ focus, centre[2]), np.append([FINE_SHADOWS_M] * 2, half_m[2])
        target.use()
        target.clear()
        gl.enable_only(gl.DEPTH_TEST)
        for side, (name, (middle, reach_m)) in enumerate({"fine_map": fine, "whole_map": (centre, half_m)}.items()):
            matrix = np.vstack([np.column_stack([axes, -middle]) / reach_m[:, None], [0, 0, 0, 1]])
            graphics.set(camera=matrix, **{name: matrix})
            target.viewport = (side * SHADOW_MAP_PX, 0, SHADOW_MAP_PX, SHADOW_MAP_PX)
            casters.render()
        return depths
