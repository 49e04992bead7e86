"""The files that ship with the plugin."""

from pathlib import Path

RESOURCES = Path(__file__).parent.parent / "resources"
ICON = str(RESOURCES / "icon.svg")
