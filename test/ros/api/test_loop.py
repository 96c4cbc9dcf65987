"""The whole loop, as separate processes on DDS."""

import json
import math
from itertools import pairwise

from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from std_msgs.msg import Float64

from testbed.probe import until

#    DOCK -- BEND
#              |
#            SHELF, to be faced from the west
WORLD = {
    "nodes": ["DOCK", "BEND", "SHELF"],
    "edges": [
        {"from": "DOCK", "to": "BEND", "both": True},
        {"from": "BEND", "to": "SHELF", "both": True},
    ],
    "coord": {"DOCK": [0, 0], "BEND": [1.5, 0], "SHELF": [1.5, -2]},
    "heading": {"SHELF": 0},
    "docks": ["DOCK"],
}
LIMITS = {
    "max_speed": 1.0,
    "max_acceleration": 3.0,
    "max_turn_rate": 2.0,
    "max_turn_acceleration": 10.0,
    "rate_hz": 40.0,
}


def test_a_mission_is_driven_within_limits_and_a_low_battery_sends_the_robot_home(rig):
    (world := rig.folder / "world.json").write_text(json.dumps(WORLD))
    commands, odometry = (
        rig.probe.record(Twist, "cmd_vel", 1000),
        rig.probe.record(Odometry, "odom"),
    )
    rig.start_robot({"world": world, "pose.timeout_s": 5}, LIMITS)
    mission = rig.probe.call("execute", goal="SHELF", wait_s=50)
    assert (mission["state"], mission["visited"]) == ("succeeded", ["DOCK", "BEND", "SHELF"])
    until(lambda: odometry[-1].twist.twist == commands[-1] == Twist(), "the robot to stand")

    pose = odometry[-1].pose.pose
    assert math.dist((pose.position.x, pose.position.y), (1.5, -2)) <= 0.25
    assert abs(2 * math.asin(pose.orientation.z)) <= 0.3
    track = [(o.pose.pose.position.x, o.pose.pose.position.y) for o in odometry]
    assert max(min(abs(y), abs(x - 1.5)) for x, y in track) < 0.25
    assert max(abs(x - 1.5) for x, y in track if y < -1) < 0.1

    speeds = [(command.linear.x, command.angular.z) for command in commands]
    assert 0.99 < max(linear for linear, _ in speeds) <= 1 and min(speeds)[0] >= 0
    assert 1 < max(abs(angular) for _, angular in speeds) <= 2
    steps = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(speeds) if b != (0, 0)]  # but stops
    assert max(abs(linear) for linear, _ in steps) <= 3 / 40 + 1e-9
    assert max(abs(angular) for _, angular in steps) <= 10 / 40 + 1e-9

    entries = rig.probe.call("knowledge_query")["entries"]
    learned = {entry["transition"]: entry["confidence"] for entry in entries}
    assert learned == {"DOCK→BEND": 0.6, "BEND→SHELF": 0.6}

    battery = rig.probe.publisher(Float64, "sim_carrier/set_battery")
    assert rig.probe.call("execute", goal="BEND")["state"] == "running"
    battery.publish(Float64(data=15.0))
    status = rig.probe.status_when(lambda s: s["mission"]["goal"] == "DOCK", "the trip home")
    assert status["previous_mission"]["code"] == "battery_low"
    status = rig.probe.call("status", wait_s=50)
    assert (status["mission"]["state"], status["place"]) == ("succeeded", "DOCK")


def test_with_no_follower_no_edge_takes_the_blame(rig):
    rig.start("worldbrain_node", {"mission.progress_timeout_s": 0.5})
    rig.start("sim_carrier")
    rig.probe.status_when(lambda status: not status["unknown"], "a pose and a battery")
    mission = rig.probe.call("execute", goal="C", wait_s=30)
    assert (mission["state"], mission["code"]) == ("failed", "driver_unavailable")
    assert {entry["confidence"] for entry in rig.probe.call("knowledge_query")["entries"]} == {0.5}
