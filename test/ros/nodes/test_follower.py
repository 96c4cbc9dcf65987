"""The follower alone. The tests play both its node and its robot."""

import math

import pytest
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Path
from puppet import Puppet, shared_rig, then
from std_msgs.msg import Float64
from worldbrain_interfaces.msg import Mission

from testbed.probe import until
from worldbrain_ros.ros.support.qos import LATCHED


class Stage:
    def __init__(self, probe):
        self.robot, self.beat = Puppet(probe), None
        self.commands = probe.record(TwistStamped, "cmd_vel")
        self._paths = probe.node.create_publisher(Path, "worldbrain/path", LATCHED)
        self.limits = probe.node.create_publisher(Float64, "worldbrain/speed_limit", LATCHED)
        beats = probe.node.create_publisher(Mission, "worldbrain/mission", 10)
        probe.node.create_timer(0.05, lambda: self.beat and beats.publish(self.beat))

    def send(self, *points):
        path = Path(poses=[PoseStamped() for _ in points])
        path.header.frame_id = "map"
        for stamped, (x, y) in zip(path.poses, points, strict=True):
            stamped.pose.position.x, stamped.pose.position.y = float(x), float(y)
        self._paths.publish(path)

    def drive(self):
        self.robot.at, self.robot.frame, self.beat = (0, 0), "map", Mission(driving=True)
        self.send((0, 0), (5, 0))
        return then(self.commands, lambda command: command.twist.linear.x > 0, "a forward command")

    def settles_at(self, speed):
        """Wait for ten such commands in a row. Returns the speeds commanded meanwhile."""
        start = len(self.commands)

        def settled():
            speeds = [command.twist.linear.x for command in self.commands[start:]]
            return speeds[-10:] == [speed] * 10 and speeds

        return until(settled, f"a speed of {speed}")

    def stands(self):
        """Wait for ten zeros in a row."""
        start = len(self.commands)

        def still():
            return [command.twist for command in self.commands[start:][-10:]] == [Twist()] * 10

        until(still, "the robot to stand")


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with shared_rig(tmp_path_factory) as rig:
        rig.start("waypoint_follower", {"stamped": True, "pose.base_frame": "hull", "rate_hz": 100})
        yield Stage(rig.probe)


def test_a_stamped_twist_has_a_frame_and_a_time(stage):
    command = stage.drive()
    now = stage.robot.probe.node.get_clock().now().to_msg()
    assert command.header.frame_id == "hull" and 0 <= now.sec - command.header.stamp.sec < 60


@pytest.mark.parametrize("points", [[], [(5, 0)], [(0, 0), (math.nan, 0)], [(0, 0), (1e300, 0)]])
def test_a_path_that_cannot_be_driven_means_stop(stage, points):
    stage.drive()
    stage.send(*points)
    stage.stands()


@pytest.mark.parametrize("beat", [None, Mission(driving=False)], ids=["lost", "not driving"])
def test_it_drives_only_while_the_heartbeat_allows(stage, beat):
    stage.drive()
    stage.beat = beat
    stage.stands()


@pytest.mark.parametrize(
    ("at", "frame"), [(None, "map"), ((math.nan, 0), "map"), ((0, 0), "odom")], ids=str
)
def test_it_stops_without_a_usable_pose(stage, at, frame):
    stage.drive()
    stage.robot.at, stage.robot.frame = at, frame
    stage.stands()


def test_it_obeys_the_estop_itself_and_does_not_resume(stage):
    stage.drive()
    stage.robot.estop(True)  # while the heartbeat goes on saying that it may drive
    stage.robot.estop(False)
    stage.stands()


def test_it_leaves_cmd_vel_to_others_once_it_has_stopped(stage):
    stage.drive()
    stage.send()
    clock = stage.robot.probe.node.get_clock()

    def silent():
        last = stage.commands[-1]
        age = (
            clock.now().nanoseconds / 1e9 - last.header.stamp.sec - last.header.stamp.nanosec / 1e9
        )
        return last.twist == Twist() and age > 0.5

    until(silent, "cmd_vel to fall silent")


def test_a_speed_limit_holds_at_once_and_never_raises_the_speed(stage):
    stage.drive()
    stage.beat = Mission(driving=True, json='{"speed_limit": 0.2}')  # before the topic is heard
    stage.settles_at(0.2)
    stage.limits.publish(Float64(data=0.1))
    assert set(stage.settles_at(0.1)) <= {0.2, 0.1}  # with no ramp between
    for bad in (math.nan, 0.0, -1.0):
        stage.limits.publish(Float64(data=bad))
        assert max(stage.settles_at(0.0)) <= 0.1
    for high in (5.0, math.inf):
        stage.limits.publish(Float64(data=high))
        assert max(stage.settles_at(0.3)) == 0.3
