"""The place: roads, buildings, the walkable scene by level, and its exits."""
