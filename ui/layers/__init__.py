"""Between QGIS layers and the engine: reading, the metric CRS, writing, styles and time."""
