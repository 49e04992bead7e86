"""The scene, the exits and the frames in QGIS's 3D view, as XML for their styles."""

from ...crowd_core.city.tags import LEVEL_HEIGHT_M

DECK_THICKNESS_M = 0.8
PAVING_M = 0.05  # above the terrain, or the two would flicker
EXIT_LEVELS = range(5)  # a line symbol has one height, so each level needs a rule
_Z = f"coalesce(attribute($currentfeature, 'z_m'), level * {LEVEL_HEIGHT_M})"


def _rule(name: str, test: str, kind: str, rgb: str, sizes: str, height: str = "") -> str:
    return f"""
    <rule description="{name}" filter="{test}">
      <symbol type="{kind}" material_type="phong">
        <data alt-clamping="relative" alt-binding="vertex" rendered-facade="3" culling-mode="no-culling" {sizes}/>
        <material ambient="20,20,20,255" diffuse="{rgb},255" specular="0,0,0,255" shininess="1"/>
        <data-defined-properties>
          <Option type="Map">
            <Option name="properties" type="Map">
              <Option name="height" type="Map">
                <Option name="active" type="bool" value="true"/>
                <Option name="type" type="int" value="3"/>
                <Option name="expression" type="QString" value="{height}"/>
              </Option>
            </Option>
          </Option>
        </data-defined-properties>
      </symbol>
    </rule>"""


def _renderer(*rules: str) -> str:
    tiling = '<vector-layer-3d-tiling zoom-levels-count="1" show-bounding-boxes="0"/>'
    return f'<renderer-3d type="rulebased" layer="">{tiling}<rules>{"".join(rules)}</rules></renderer-3d>'


_DECK = f'extrusion-height="{DECK_THICKNESS_M}"'
SCENE = _renderer(
    _rule("Ground and below", f"{_Z} &lt;= 0", "polygon", "195,198,203", "", f"{_Z} + {PAVING_M}"),
    _rule("Above ground", f"{_Z} &gt; 0", "polygon", "205,192,172", _DECK, f"{_Z} - {DECK_THICKNESS_M}"),
)
_SILL = 'width="0.8" extrusion-height="0.15"'
EXITS = _renderer(
    *(
        _rule(f"Level {level}", f"level = {level}", "line", "10,160,70", f'{_SILL} height="{level * LEVEL_HEIGHT_M}"')
        for level in EXIT_LEVELS
    )
)
# With no 3D style at all, the view would paint every frame on the ground at once. The plugin shows figures instead.
FRAMES = _renderer()
