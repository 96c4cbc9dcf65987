"""What the node shows an operator, heard over DDS."""

import json
from pathlib import Path

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Odometry
from puppet import repeat_until
from std_msgs.msg import Bool
from visualization_msgs.msg import Marker, MarkerArray
from worldbrain_interfaces.msg import Density

from testbed.probe import until
from worldbrain_ros.ros.api import markers
from worldbrain_ros.ros.support import qos

RVIZ = Path(__file__).resolve().parents[3] / "config/worldbrain.rviz"


def layer(heard, name):
    return [marker for marker in heard[-1].markers if marker.ns == name] if heard else []


def points(heard, name):
    return [(p.x, p.y) for marker in layer(heard, name) for p in marker.points]


def test_markers_and_diagnostics_follow_a_mission(rig):
    displays = yaml.safe_load(RVIZ.read_text())["Visualization Manager"]["Displays"]
    topic = next(d["Topic"]["Value"] for d in displays if d["Class"].endswith("MarkerArray"))
    heard = rig.probe.record(MarkerArray, topic, qos.LATCHED)
    arrays = rig.probe.record(DiagnosticArray, "/diagnostics")

    def status(name):
        every = {status.name: status for array in list(arrays) for status in array.status}
        found = every.get(f"/{rig.namespace}/worldbrain: {name}", DiagnosticStatus())
        return {"level": found.level, **{pair.key: pair.value for pair in found.values}}

    rig.start_robot(node={"keepout": ["A"]})
    until(lambda: heard, "markers")
    assert heard[-1].markers[0].action == Marker.DELETEALL
    assert sorted(points(heard, "places")) == [(0, 0), (2, 0), (2, 1.5), (4, 0)]
    assert {label.text for label in layer(heard, "names")} == {"CHARGE", "A", "B", "C"}
    assert (points(heard, "docks"), points(heard, "hard")) == ([(0, 0)], [(2, 1.5)])
    assert (len(points(heard, "edges")), layer(heard, "keepouts")[0].scale.x) == (20, 1.0)
    prior = {colour.r for colour in layer(heard, "confidence")[0].colors}
    assert len(prior) == 1

    rig.probe.publisher(Density, "density", qos.LATCHED).publish(
        Density(places=["C"], values=[1.0])
    )
    until(lambda: points(heard, "soft") == [(4, 0)], "the soft place")
    rig.probe.call("execute", goal="C")
    until(lambda: points(heard, "route")[-2:] == [(2, 0), (4, 0)], "the route")
    until(lambda: status("mission").get("state") == "succeeded", "the arrival")
    until(lambda: not layer(heard, "route"), "the route to go")
    until(lambda: sum(c.r < min(prior) for c in layer(heard, "confidence")[0].colors) == 4, "green")
    assert status("pose")["level"] == DiagnosticStatus.OK and float(status("pose")["age_s"]) < 1
    assert (status("density")["age_s"] != "", status("occupancy")["age_s"]) == (True, "")

    drawn = len(heard)
    rig.processes["sim_carrier"].terminate()
    estop = rig.probe.publisher(Bool, "estop")
    repeat_until(rig.probe, estop, Bool(data=True), lambda now: now["estop"])
    until(lambda: status("pose").get("code") == "pose_stale", "a stale pose")
    assert float(status("pose")["age_s"]) >= 1
    assert status("pose")["level"] == status("estop")["level"] == DiagnosticStatus.ERROR
    assert len(heard) == drawn, "nothing that is drawn has changed"


def test_a_huge_world_is_drawn_only_around_the_robot(rig):
    side = 80
    coord = {f"{x},{y}": [x, y] for x in range(side) for y in range(side)}
    steps = [(a, f"{x + i},{y + 1 - i}") for a, (x, y) in coord.items() for i in (0, 1)]
    edges = [{"from": a, "to": b, "both": True} for a, b in steps if b in coord]
    world = rig.folder / "grid.json"
    world.write_text(json.dumps({"nodes": list(coord), "coord": coord, "edges": edges}))
    heard = rig.probe.record(MarkerArray, "worldbrain/markers", qos.LATCHED)
    rig.start("worldbrain_node", {"world": world})

    until(lambda: heard, "markers")
    assert len(points(heard, "places")) == markers.MOST_PLACES
    assert len(points(heard, "edges")) == 2 * markers.MOST_EDGES
    assert len(layer(heard, "names")) == markers.MOST_LABELS
    assert (70, 70) not in points(heard, "places")

    odom, publisher = Odometry(), rig.probe.publisher(Odometry, "odom")
    odom.header.frame_id = "map"
    odom.pose.pose.position.x = odom.pose.pose.position.y = 70.0
    rig.probe.node.create_timer(0.1, lambda: publisher.publish(odom))
    until(lambda: layer(heard, "names")[0].text == "70,70", "the view to follow the robot")
    assert points(heard, "places")[0] == pytest.approx((70, 70))
