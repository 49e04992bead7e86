"""Generated buildings in their own colours: as a roof plan on the map, and as solids in the 3D view."""

from __future__ import annotations

from qgis.core import QgsFillSymbol, QgsProperty, QgsRuleBasedRenderer, QgsSymbolLayer

PALE = "color_mix_rgb(\"colour\", '#efe0c8', 0.8)"  # so that the crowd stands out, and no slate looks like a street
# As XML, because Python cannot reach a material's data-defined colours. Gooch shading, because the 3D view's one
# lamp stands overhead: it leaves Phong walls dark, and Phong's ambient light differs between versions of QGIS.
IN_3D = """
<renderer-3d type="vector" layer="">
  <vector-layer-3d-tiling zoom-levels-count="3" show-bounding-boxes="0"/>
  <symbol type="polygon" material_type="gooch">
    <data alt-clamping="relative" alt-binding="vertex" rendered-facade="3" culling-mode="no-culling"/>
    <material diffuse="230,213,189,255" cool="0,0,12,255" warm="10,6,0,255" specular="0,0,0,255"
      alpha="0.52" beta="1.02" shininess2="100">
      <data-defined-properties>
        <Option type="Map">
          <Option name="type" type="QString" value="collection"/>
          <Option name="properties" type="Map">
            <Option name="diffuse" type="Map">
              <Option name="active" type="bool" value="true"/>
              <Option name="type" type="int" value="3"/>
              <Option name="expression" type="QString" value="colour"/>
            </Option>
          </Option>
        </Option>
      </data-defined-properties>
    </material>
  </symbol>
</renderer-3d>
"""


def from_above() -> QgsRuleBasedRenderer:
    """Windows and the like have no area from above, and are not even fetched."""
    root = QgsRuleBasedRenderer.Rule(None)
    for number, (label, part) in enumerate([("Buildings", "body"), ("Roofs", "roof")]):
        symbol = QgsFillSymbol.createSimple({"color": "#e6d5bd", "outline_color": "#b59a7a", "outline_width": "0.1"})
        symbol.symbolLayer(0).setDataDefinedProperty(
            QgsSymbolLayer.Property.PropertyFillColor, QgsProperty.fromExpression(PALE)
        )
        symbol.symbolLayer(0).setRenderingPass(number)
        root.appendChild(QgsRuleBasedRenderer.Rule(symbol, filterExp=f"\"part\" = '{part}'", label=label))
    return QgsRuleBasedRenderer(root)
