"""What real drivers publish, with any quality of service, and what happens when they stop."""

import math
from array import array

import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from puppet import PATIENT, PLACES, Puppet, publishing, repeat_until, shared_rig
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Bool
from worldbrain_interfaces.msg import Density

from testbed.probe import until

QOS = {
    "best effort": QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT),
    "reliable": QoSProfile(depth=1),
    "latched": QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with shared_rig(tmp_path_factory) as rig:
        rig.start("worldbrain_node", {**PATIENT, "same_frames": ["odom"]})
        yield Puppet(rig.probe)


@pytest.fixture
def robot(stage):
    return stage.reset()


def grid(side=100, resolution=0.1, origin=(-1, -1), yaw=0.0, lethal=(), frame="map"):
    """Free, but for a 4 x 4 block of cells round each (column, row) in `lethal`."""
    message = OccupancyGrid(data=array("b", bytes(side * side)))
    for column, row in lethal:
        for y in range(row - 2, row + 2):
            message.data[y * side + column - 2 : y * side + column + 2] = array("b", [100] * 4)
    message.header.frame_id, info = frame, message.info
    info.width, info.height, info.resolution = side, side, resolution
    info.origin.position.x, info.origin.position.y = map(float, origin)
    info.origin.orientation.z, info.origin.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return message


def show(probe, publisher, message, condition):
    """A latched publisher speaks once, and does not wait for a listener."""
    if publisher.qos_profile.durability != DurabilityPolicy.TRANSIENT_LOCAL:
        return repeat_until(probe, publisher, message, condition)
    publisher.publish(message)
    return probe.status_when(condition, f"{publisher.topic_name} to be heard")


def hard(*places):
    return lambda status: status["hard"] == list(places) and not status["unknown"]


def complains(*words):
    return lambda status: all(word in " ".join(status["unknown"]) for word in words)


@pytest.mark.parametrize("kind", QOS)
def test_every_kind_of_publisher_is_heard(robot, kind):
    probe = robot.probe
    with publishing(probe, BatteryState, "battery_state", QOS[kind]) as gauge:
        for percent in (50, 100):
            reading = BatteryState(percentage=percent / 100, location="second")
            show(probe, gauge, reading, lambda status, p=percent: status["battery"] == p)
    with publishing(probe, Density, "density", QOS[kind]) as density:
        show(probe, density, Density(places=["B"], values=[3.0]), lambda s: s["soft"] == ["B"])
        show(probe, density, Density(places=["B"], values=[math.nan]), lambda s: not s["soft"])
    with publishing(probe, OccupancyGrid, "occupancy", QOS[kind]) as grids:
        side = 400 if kind == "best effort" else 3000  # DDS cannot resend a best-effort fragment
        show(probe, grids, grid(side, 0.05, lethal=[(60, 50)]), hard("A"))
        show(probe, grids, grid(), hard())
    with publishing(probe, Bool, "estop", QOS[kind]) as estop:
        robot.set_off()
        show(probe, estop, Bool(data=True), lambda status: status["estop"])
        robot.ending("stopped", "estop")


def test_a_rotated_grid_is_read_as_rotated(robot):
    # Its x axis points up from (5, -1), so A is 2.5 m along it and 3 m to its left.
    turned = grid(origin=(5, -1), yaw=math.pi / 2, lethal=[(25, 30)])
    with publishing(robot.probe, OccupancyGrid, "occupancy") as grids:
        show(robot.probe, grids, turned, hard("A"))
        show(robot.probe, grids, grid(), hard())


def test_a_grid_that_cannot_be_used_leaves_the_last_good_one_in_force(robot):
    short = grid()
    short.info.width = 101
    with publishing(robot.probe, OccupancyGrid, "occupancy") as grids:
        show(robot.probe, grids, grid(lethal=[(30, 25)], frame="odom"), hard("A"))
        for bad, words in (
            (short, ["101 x 100", "10000"]),
            (OccupancyGrid(), ["0 x 0"]),
            (grid(resolution=0.0), ["resolution"]),
            (grid(origin=(math.nan, 0)), ["origin"]),
            (grid(frame="floor2"), ["floor2", "same_frames"]),
        ):
            assert show(robot.probe, grids, bad, complains("occupancy", *words))["hard"] == ["A"]
        show(robot.probe, grids, grid(), hard())


def test_a_place_that_closes_ahead_is_driven_round(robot):
    assert robot.set_off()["path"] == ["CHARGE", "B", "C"]
    with publishing(robot.probe, OccupancyGrid, "occupancy") as grids:
        detour = ["CHARGE", "A", "C"]
        show(robot.probe, grids, grid(lethal=[(30, 10)]), lambda s: s["mission"]["path"] == detour)
        show(robot.probe, grids, grid(), hard())


def test_bad_density_is_named(robot):
    with publishing(robot.probe, Density, "density") as density:
        show(robot.probe, density, Density(places=["A", "B"], values=[1.0]), complains("2 places"))
        show(robot.probe, density, Density(places=["Z"], values=[1.0]), complains("Z"))
        assert not show(robot.probe, density, Density(), hard())["soft"]


def test_a_frame_named_in_same_frames_is_the_worlds(robot):
    robot.frame, robot.at = "/odom", PLACES["B"]
    assert robot.ready()["place"] == "B"


def test_the_battery_forms_of_real_drivers(rig):
    rig.start("worldbrain_node", PATIENT)
    gauge = rig.probe.node.create_publisher(BatteryState, "battery_state", QOS["best effort"])
    for fields, shown in (({}, "percentage 0)"), ({"percentage": -0.01}, "percentage -0.01")):
        status = show(rig.probe, gauge, BatteryState(**fields), complains(shown))
        assert status["battery"] is None and not status["battery_low"]
    for percent, fields in (  # Each is emptier than the last, and the emptiest gauge counts.
        (100, {"location": "turtlebot3", "percentage": 111.1, "voltage": 12.5}),
        (95, {"location": "turtlebot3", "percentage": 95.0, "voltage": 12.2}),  # fixes its scale
        (80, {"location": "create3", "percentage": 0.8}),
        (60, {"location": "gazebo", "percentage": 60.0, "charge": 6.0, "capacity": 10.0}),
        (40, {"location": "counter", "percentage": math.nan, "charge": 2.0, "capacity": 5.0}),
        (0.9, {"location": "turtlebot3", "percentage": 0.9, "voltage": 10.5}),
    ):
        status = show(
            rig.probe, gauge, BatteryState(**fields), lambda s, p=percent: s["battery"] == p
        )
        assert status["battery_low"] == (percent < 20)


@pytest.mark.parametrize("use_sim_time", [False, True], ids=["real time", "no clock"])
def test_a_pose_or_battery_that_is_not_fresh_stops_the_robot(rig, use_sim_time):
    limits = {"pose.timeout_s": 1.5, "battery.timeout_s": 1.5, "use_sim_time": use_sim_time}
    rig.start("worldbrain_node", limits)
    robot, probe = Puppet(rig.probe), rig.probe
    paths = probe.record(Path, "worldbrain/path")
    waypoints = probe.record(PoseStamped, "worldbrain/waypoint")

    robot.frame = "odom"
    probe.status_when(complains("'odom'", "same_frames"), "the frame's refusal")
    refusal = probe.call("execute", goal="C")
    assert refusal["code"] == "frame_mismatch" and "same_frames" in refusal["reason"]

    robot.reset().set_off()
    if use_sim_time:  # A paused simulator's drivers repeat their last message.
        robot.stamp = Time(sec=7)
        assert probe.call("status", wait_s=30)["mission"]["code"] in ("pose_stale", "battery_stale")
        robot.reset().set_off()
    robot.at = None
    robot.ending("failed", "pose_stale")
    until(lambda: not paths[-1].poses, "an empty path")
    assert probe.call("execute", goal="C")["code"] == "pose_stale"
    # The stop sent no pose, so the waypoint for B is followed by the next mission's, for A.
    robot.at = PLACES["CHARGE"]
    robot.ready()
    robot.set_off("A")
    until(lambda: waypoints[-1].pose.position.y == 1.5, "the waypoint for A")
    assert waypoints[-2].pose.position.x == 2

    robot.percent = None
    robot.ending("failed", "battery_stale")
    until(lambda: not paths[-1].poses, "an empty path")
