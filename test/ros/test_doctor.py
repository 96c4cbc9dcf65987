"""`worldbrain doctor` against robots that are each wired wrongly in known ways."""

import json
import math
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from unittest.mock import patch

import pytest
from action_msgs.msg import GoalStatusArray
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Bool, Float64

from testbed.probe import until
from testbed.rig import Rig
from testbed.stand_ins.packages import environment
from worldbrain_ros.ros.support import qos


def stream(rig, topic, message):
    publisher = rig.probe.node.create_publisher(type(message), topic, 10)
    rig.probe.node.create_timer(0.2, lambda: publisher.publish(message))


def listen(rig, kind, topic, profile=10):
    rig.probe.node.create_subscription(kind, topic, lambda _: None, profile)


def odometry(frame):
    message = Odometry()
    message.header.frame_id = frame
    return message


def healthy(rig):
    remap = ["odom:=wheel/odom", "cmd_vel:=auto", "/diagnostics:=health"]
    for executable in ("worldbrain_node", "waypoint_follower"):
        rig.start(executable, {"same_frames": ["odom"]}, remap)
    stream(rig, "wheel/odom", odometry("odom"))
    stream(rig, "battery_state", BatteryState(percentage=0.8, charge=math.nan, present=True))
    listen(rig, Twist, "auto")
    return lambda status: not status["unknown"]


def mismatched(rig):
    rig.start("worldbrain_node")
    rig.start("waypoint_follower", {"same_frames": ["odom"]})
    stream(rig, "odom", odometry("odom"))
    stream(rig, "battery_state", Float64(data=80.0))
    stream(rig, "estop", Bool(data=True))
    rig.probe.node.create_publisher(OccupancyGrid, "occupancy", qos.LATCHED)
    listen(rig, TwistStamped, "cmd_vel")
    return lambda status: status["estop"] and "same_frames" in status["unknown"][0]


def unwired(rig):
    rig.start("worldbrain_node", {"battery.required": False})
    return lambda status: True


def foreign(rig):
    """The probe plays a controller of the user's own, whose QoS does not suit."""
    rig.start("worldbrain_node", {"battery.required": False})
    listen(rig, Path, "worldbrain/path")
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    listen(rig, PoseStamped, "worldbrain/waypoint", latched)
    rig.probe.node.create_publisher(Twist, "cmd_vel", 10)
    return lambda status: True


def unwatched(rig):
    """The probe stands in for as much of Nav2 as the graph shows."""
    with patch.dict(os.environ, environment("nav2_msgs")):
        rig.start("worldbrain_node", {"driver": "nav2", "pose.source": "odom"})
    rig.probe.node.create_publisher(GoalStatusArray, "navigate_to_pose/_action/status", qos.LATCHED)
    return lambda status: True


def doctor(namespace):
    command = ["worldbrain", "doctor", "--json", "--namespace", namespace]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    return {"exit": done.returncode, **{c["check"]: c for c in json.loads(done.stdout)["checks"]}}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """All at once, in one domain, which also shows that no robot's state is taken for another's."""
    robots = {wire.__name__: wire for wire in (healthy, mismatched, unwired, foreign, unwatched)}
    with ExitStack() as stack:
        rigs = {n: stack.enter_context(Rig(tmp_path_factory.mktemp(n), n)) for n in robots}
        for name, ready in [(name, wire(rigs[name])) for name, wire in robots.items()]:
            rigs[name].probe.status_when(ready, f"the {name} robot")
        for name in ("healthy", "mismatched"):
            node = rigs[name].probe.node
            until(lambda n=node: n.count_subscribers("worldbrain/path"), "its follower")
        with ThreadPoolExecutor(6) as pool:
            names = [*robots, "absent"]
            found = dict(zip(names, pool.map(doctor, names), strict=True))
    for name in robots:
        assert found[name]["node"]["status"] == "ok", found[name]["node"]["message"]
    return found


def having(status, report):
    return {name for name, check in report.items() if name != "exit" and check["status"] == status}


def test_a_remapped_robot_passes(reports):
    report = reports["healthy"]
    assert having("ok", report) == {"node", "pose", "battery", "frames", "driver", "cmd_vel"}
    assert "/healthy/wheel/odom" in report["pose"]["message"] and report["exit"] == 0


def test_types_and_frames_that_disagree_are_named(reports):
    report = reports["mismatched"]
    assert having("failed", report) == {"battery", "estop", "frames", "driver", "cmd_vel"}
    assert "std_msgs/msg/Float64" in report["battery"]["message"]
    assert "'odom'" in report["frames"]["message"] and "same_frames" in report["driver"]["message"]
    assert "stamped to true" in report["cmd_vel"]["remedy"]
    assert "/mismatched/worldbrain/release" in report["estop"]["remedy"]
    assert having("unchecked", report) == {"occupancy"} and report["exit"] == 1


def test_a_missing_input_gets_candidates_and_what_depends_on_it_does_not_pass(reports):
    report = reports["unwired"]
    assert having("failed", report) == {"pose", "driver"}
    assert "/healthy/wheel/odom" in report["pose"]["remedy"]
    assert having("unchecked", report) == {"frames", "cmd_vel"}
    assert report["battery"]["status"] == "unused"


def test_a_controller_that_cannot_hear_and_a_velocity_that_nothing_takes(reports):
    report = reports["foreign"]
    assert "QoS" in report["driver"]["message"] and "ransient" in report["driver"]["message"]
    assert report["cmd_vel"]["message"] == "Nothing subscribes to /foreign/cmd_vel."


def test_nav2_without_its_watchdog_fails(reports):
    report = reports["unwatched"]
    assert report["driver"]["status"] == "failed" and "watchdog" in report["driver"]["message"]
    assert report["cmd_vel"]["status"] == "unused"


def test_without_the_node_nothing_passes(reports):
    report = reports["absent"]
    assert having("failed", report) == {"node"} and "/healthy" in report["node"]["remedy"]
    assert having("unchecked", report) == report.keys() - {"node", "exit"}


def test_every_failure_has_a_remedy(reports):
    assert all(r[name]["remedy"] for r in reports.values() for name in having("failed", r))
