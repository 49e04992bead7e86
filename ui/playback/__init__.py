"""Playing a run in desktop QGIS."""
