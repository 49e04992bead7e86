"""A map file made ready for the engine. The plugin must be loaded."""


def load_town(path):
    """The file's layers, its topology, and the id of their CRS."""
    from crowd_evacuation import crowd_core as engine
    from crowd_evacuation.crowd_core.city.streetmap import read_street_map
    from crowd_evacuation.ui.layers.osm import OsmFile

    file = OsmFile(path, None, engine.Feedback())
    layers, bounds = file.projected(file.utm)
    town = read_street_map(*layers, header_bounds=bounds)
    scene = engine.build_scene(engine.reconstruct_roads(town.roads), town.areas, town.buildings, [town.obstacles])
    return town, engine.build_topology(engine.Walkable(scene), town.roads), file.utm.authid()
