"""The files that ship with the plugin."""

from pathlib import Path

RESOURCES = Path(__file__).parent.parent / "resources"
ICON = str(RESOURCES / "icon.svg")
METADATA = RESOURCES.parent / "metadata.txt"
REPORT_STYLE = RESOURCES / "report.css"
