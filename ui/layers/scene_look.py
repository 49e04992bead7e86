"""The scene in QGIS's 3D view. The view paints the ground from the map's style; this adds the decks above it."""

from .frames import LEVEL_HEIGHT_M

DECK_THICKNESS_M = 0.6
_HEIGHT = f"coalesce(attribute($currentfeature, 'z_m'), level * {LEVEL_HEIGHT_M})"
IN_3D = f"""
<renderer-3d type="rulebased" layer="">
  <vector-layer-3d-tiling zoom-levels-count="1" show-bounding-boxes="0"/>
  <rules>
    <rule description="Above ground" filter="{_HEIGHT} &gt; 0">
      <symbol type="polygon" material_type="phong">
        <data alt-clamping="relative" alt-binding="vertex" extrusion-height="{DECK_THICKNESS_M}" rendered-facade="3"
          culling-mode="no-culling"/>
        <material ambient="160,156,148,255" diffuse="80,80,80,255" specular="0,0,0,255" shininess="1"/>
        <data-defined-properties>
          <Option type="Map">
            <Option name="type" type="QString" value="collection"/>
            <Option name="properties" type="Map">
              <Option name="height" type="Map">
                <Option name="active" type="bool" value="true"/>
                <Option name="type" type="int" value="3"/>
                <Option name="expression" type="QString" value="{_HEIGHT} - {DECK_THICKNESS_M}"/>
              </Option>
            </Option>
          </Option>
        </data-defined-properties>
      </symbol>
    </rule>
  </rules>
</renderer-3d>
"""
