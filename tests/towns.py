"""A map file made ready for the engine. The plugin must be loaded."""

from pathlib import Path


def load_layers(path, extent=None):
    """The file's layers, and the id of their CRS."""
    from crowd_evacuation.crowd_core import Feedback
    from crowd_evacuation.crowd_core.city.streetmap import read_street_map
    from crowd_evacuation.ui.layers.osm import OsmFile

    file = OsmFile(Path(path), None, Feedback())
    layers, bounds = file.projected(file.utm)
    return read_street_map(*layers, extent, bounds), file.utm.authid()


def load_town(path):
    """The file's layers, its topology, and the id of their CRS."""
    from crowd_evacuation import crowd_core as engine

    town, crs = load_layers(path)
    scene = engine.build_scene(engine.reconstruct_roads(town.roads), town.areas, town.buildings, [town.obstacles])
    return town, engine.build_topology(engine.Walkable(scene), town.roads), crs
