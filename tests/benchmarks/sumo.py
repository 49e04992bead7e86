"""The same evacuation in SUMO: its own network from the same map, and our people, bound for their exits."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import shapely
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from tests.benchmarks.timing import timed_command
from tests.in_qgis.layers import opened, rows


@dataclass(frozen=True)
class SumoJob:
    seconds: np.ndarray  # wall and CPU, of netconvert and sumo together
    last_s: float


def run_sumo(street_map, outcomes, exits, folder):
    """Unpacking the map, and finding each person's lane, are not timed."""
    home = next((Path(sys.prefix) / "peers" / "lib").glob("*/site-packages/sumo"))
    osm, network, walks, arrivals = (folder / f"sumo.{name}" for name in ("osm", "net.xml", "rou.xml", "trips.xml"))
    subprocess.run(["osmium", "sort", "--overwrite", "--output", osm, street_map], check=True)

    def timed_s(program, *options):
        command = [home / "bin" / program, "--no-warnings", "--xml-validation", "never", *options]
        return np.array(timed_command(command, {"SUMO_HOME": str(home), "PATH": "/usr/bin:/bin"})[:2])

    placed = ["--proj", opened(outcomes).crs().toProj(), "--offset.disable-normalization"]
    seconds = timed_s("netconvert", "--osm-files", osm, "--crossings.guess", "--walkingareas", *placed, "-o", network)
    _write_walks(walks, _Lanes(network), outcomes, exits)
    seconds += timed_s("sumo", "-n", network, "-r", walks, "--tripinfo-output", arrivals, "--no-step-log")
    arrive_s = [float(walk.get("arrival")) for walk in ElementTree.parse(arrivals).iter("walk")]
    assert len(arrive_s) == rows(outcomes, "status").count(("evacuated",))
    return SumoJob(seconds, max(arrive_s))


class _Lanes:
    """The lanes of the largest network that SUMO lets people walk on."""

    def __init__(self, network):
        root = ElementTree.parse(network).getroot()
        found = [(edge, lane) for edge in root.iter("edge") for lane in edge.findall("lane") if _is_walkable(lane)]
        row = {edge.get("id"): number for number, (edge, _) in reversed(list(enumerate(found)))}
        ends = [(link.get("from"), link.get("to")) for link in root.iter("connection")]
        areas = {edge.get("id") for edge, _ in found if edge.get("function") == "walkingarea"}
        links = [[row[end] for end in pair] for pair in ends if areas & set(pair) and set(pair) <= row.keys()]
        label = connected_components(csr_matrix((np.ones(len(links)), np.transpose(links)), (len(found),) * 2))[1]
        kept = [found[at] for at in np.flatnonzero(label == np.bincount(label).argmax())]
        self._kept = [(edge.get("id"), lane) for edge, lane in kept if not edge.get("function")]
        self._lines = np.array([_line(lane) for _, lane in self._kept])

    def nearest(self, spots):
        """The edge, and the position on it."""
        lane = shapely.STRtree(self._lines).nearest(spots)
        share = shapely.line_locate_point(self._lines[lane], spots, normalized=True).clip(0.001, 0.999)
        return [(self._kept[at][0], part * float(self._kept[at][1].get("length"))) for at, part in zip(lane, share)]


def _is_walkable(lane):
    allowed, barred = lane.get("allow", "all").split(), lane.get("disallow", "").split()
    return bool({"pedestrian", "all"} & set(allowed)) and not {"pedestrian", "all"} & set(barred)


def _line(lane):
    return shapely.LineString([tuple(map(float, corner.split(",")[:2])) for corner in lane.get("shape").split()])


def _shapes(layer):
    return shapely.from_wkb([bytes(feature.geometry().asWkb()) for feature in opened(layer).getFeatures()])


def _write_walks(path, lanes, outcomes, exits):
    """Those who got out in our run, at their own speeds."""
    goals = dict(zip((name for (name,) in rows(exits, "name")), lanes.nearest(shapely.centroid(_shapes(exits)))))
    routes = ElementTree.Element("routes")
    people = zip(rows(outcomes, "person", "status", "exit", "speed_mps"), lanes.nearest(_shapes(outcomes)))
    ElementTree.SubElement(routes, "vType", id="walker", vClass="pedestrian", desiredMaxSpeed="1", speedDev="0")
    for (number, status, exit, speed_mps), (edge, at_m) in people:
        if status == "evacuated":
            given = {"id": str(number), "type": "walker", "speedFactor": str(speed_mps), "departPos": f"{at_m:.3f}"}
            person = ElementTree.SubElement(routes, "person", given, depart="0")
            walk = {"from": edge, "to": goals[exit][0], "arrivalPos": f"{goals[exit][1]:.3f}"}
            ElementTree.SubElement(person, "walk", walk)
    ElementTree.ElementTree(routes).write(path)
