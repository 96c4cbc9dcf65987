"""`worldbrain doctor` against robots that are each wired wrongly in known ways."""

import json
import math
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import pytest
import rclpy
from action_msgs.msg import GoalStatusArray
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Bool, Float64

from testbed.probe import until
from testbed.rig import Rig
from testbed.stand_ins.packages import environment
from testbed.stand_ins.rig import Nav2, StandInRig
from worldbrain_ros.cli.main import main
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


def extra_node(rig, name):
    """Another node on the probe's thread."""
    probe = rig.probe.node
    node = rclpy.create_node(name, context=probe.context, namespace=probe.get_namespace())
    probe.executor.add_node(node)
    return node


def doctor(namespace, wait=("--wait", "10")):
    """The long wait is for a loaded machine, which can lose announcements."""
    command = ["worldbrain", "doctor", "--json", "--namespace", namespace, *wait]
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
    assert having("unused", report) == {"occupancy", "keepout_mask", "density", "estop", "docking"}
    assert "/healthy/wheel/odom" in report["pose"]["message"] and report["exit"] == 0


def test_types_and_frames_that_disagree_are_named(reports):
    report = reports["mismatched"]
    assert having("failed", report) == {"battery", "estop", "frames", "driver", "cmd_vel", "alarm"}
    assert "Without a pose" in report["alarm"]["message"]  # so the e-stop cannot be confirmed
    assert "std_msgs/msg/Float64" in report["battery"]["message"]
    assert "'odom'" in report["frames"]["message"] and "same_frames" in report["driver"]["message"]
    assert "stamped to true" in report["cmd_vel"]["remedy"]
    assert "/mismatched/worldbrain/release" in report["estop"]["remedy"]
    assert having("unchecked", report) == {"occupancy"} and report["exit"] == 1


def test_a_missing_input_gets_candidates_and_what_depends_on_it_does_not_pass(reports):
    report = reports["unwired"]
    assert having("failed", report) == {"pose", "driver"}
    assert "/healthy/wheel/odom" in report["pose"]["remedy"]
    assert "--wait" in report["pose"]["remedy"] and "--wait" in report["driver"]["remedy"]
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


def test_an_absent_node_is_reported_without_any_flag():
    report = doctor("absent", wait=())
    assert having("failed", report) == {"node"} and "--wait" in report["node"]["remedy"]


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "inf", "soon"])
def test_a_wait_that_is_no_duration_is_refused(seconds, capsys):
    with pytest.raises(SystemExit):
        main(["doctor", "--wait", seconds])
    assert "number of seconds" in capsys.readouterr().err


def navigator_in(modes, rig):
    """The node's action has another name, which is remapped to the navigator's."""
    parts = ("status", "send_goal", "get_result", "cancel_goal")
    remap = [f"go/_action/{part}:=navigate_to_pose/_action/{part}" for part in parts]
    settings = {"driver": "nav2", "pose.source": "odom", "nav2.action": "go"}
    settings["docking.type"] = "nav2"  # with no server
    rig.start("worldbrain_node", settings, remap)
    rig.start("nav2_watchdog")
    nav2 = Nav2(rig)
    nav2.start()
    until(lambda: "Ready: watching" in rig.logs(), "the watchdog")
    for mode in modes:
        nav2.set(mode)


def server_in(state, action, rig):
    """Beside a navigator that has no lifecycle. With a state of None, the server never answers."""

    async def get_state(request, response):
        if state is None:
            await Future()
        response.current_state.id = state
        return response

    settings = {"driver": "nav2", "pose.source": "odom", "nav2.action": "nav/go"}
    rig.start("worldbrain_node", {**settings, "docking.type": "nav2"})
    for served in ("go", "dock_robot", "undock_robot"):
        rig.probe.node.create_publisher(
            GoalStatusArray, f"nav/{served}/_action/status", qos.LATCHED
        )
    server = extra_node(rig, "server")
    server.create_publisher(GoalStatusArray, f"nav/{action}/_action/status", qos.LATCHED)
    server.create_service(GetState, "~/get_state", get_state)


@pytest.fixture(scope="module")
def drivers(tmp_path_factory):
    """The report on each of several Nav2s, all at once."""
    robots = {
        "paused": partial(navigator_in, ["inactive"]),
        "resumed": partial(navigator_in, ["inactive", "hold"]),
        "follow_path": partial(server_in, State.PRIMARY_STATE_INACTIVE, "follow_path"),
        "compute_path_to_pose": partial(server_in, None, "compute_path_to_pose"),
    }
    with ExitStack() as stack, ThreadPoolExecutor(len(robots)) as pool:
        rigs = []
        for name, wire in robots.items():
            rigs.append(stack.enter_context(StandInRig(tmp_path_factory.mktemp(name), "nav2_msgs")))
            wire(rigs[-1])
        for rig in rigs:
            rig.probe.call("status")
        found = pool.map(lambda rig: doctor(rig.namespace, ("--wait", "7")), rigs)
        return dict(zip(robots, found, strict=True))


def test_a_paused_nav2_fails_and_a_resumed_one_passes(drivers):
    paused, resumed = drivers["paused"]["driver"], drivers["resumed"]["driver"]
    assert paused["status"] == "failed" and "bt_navigator" in paused["message"]
    assert "not active" in paused["message"] and "manage_nodes" in paused["remedy"]
    assert resumed["status"] == "ok" and "/navigate_to_pose," in resumed["message"]


@pytest.mark.parametrize(
    ("action", "words"),
    [("follow_path", "is not active"), ("compute_path_to_pose", "does not answer")],
)
def test_the_servers_beside_a_navigator_with_no_lifecycle_are_asked(drivers, action, words):
    driver = drivers[action]["driver"]
    assert driver["status"] == "failed" and words in driver["message"] and driver["remedy"]
    assert "/server " in driver["message"] and f"/nav/{action}," in driver["message"]


def test_docking_needs_its_server(drivers):
    absent, served = drivers["resumed"]["docking"], drivers["follow_path"]["docking"]
    assert absent["status"] == "failed" and "Nothing serves" in absent["message"]
    assert served["status"] == "ok" and "/nav/undock_robot" in served["message"]


def test_an_alarm_fails_and_an_input_that_arrives_is_waited_for(rig):
    """The node is played here. It reports a pose whose publisher shows only after the wait."""
    node, odom = extra_node(rig, "worldbrain"), f"/{rig.namespace}/odom"
    node.create_subscription(Bool, "estop", lambda _: None, 10)
    diagnostics = node.create_publisher(DiagnosticArray, "health", 10)

    def status(name, level, message, **values):
        pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
        name = f"/{rig.namespace}/worldbrain: {name}"
        return DiagnosticStatus(name=name, level=level, message=message, values=pairs)

    pose = {"topic": odom, "type": "nav_msgs/msg/Odometry", "source": "odom", "age_s": "0.05"}
    statuses = [
        status("mission", DiagnosticStatus.OK, "None yet.", world="site", frame="map"),
        status("pose", DiagnosticStatus.OK, "Received.", **pose),
        status("alarm", DiagnosticStatus.ERROR, "The robot has not stopped."),
    ]
    node.create_timer(0.2, lambda: diagnostics.publish(DiagnosticArray(status=statuses)))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(doctor, rig.namespace, ("--wait", "7"))
        until(diagnostics.get_subscription_count, "the doctor to listen")
        time.sleep(8)
        rig.probe.node.create_publisher(Odometry, odom, 10)
        report = running.result()
    assert report["pose"]["status"] == "ok"
    assert having("failed", report) == {"alarm"} and report["alarm"]["remedy"]
    assert report["alarm"]["message"] == "The robot has not stopped."
