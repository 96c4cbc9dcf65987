"""Where the pose comes from, and when it stops counting. Those with TF need the real tf2_ros."""

import importlib.util
import math
import threading
import time
from contextlib import closing

import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TransformStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import GetParameterTypes

from testbed.probe import Probe, until
from testbed.rig import BRISK
from testbed.stand_ins.rig import StandInRig
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.ros.conversions import pose_to_ros
from worldbrain_ros.ros.inputs.frames import Frames
from worldbrain_ros.ros.inputs.pose import PoseSource
from worldbrain_ros.ros.settings import InputSettings
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.any_qos import AnyQosSubscriber

HAS_TF = importlib.util.find_spec("tf2_ros") is not None
needs_tf = pytest.mark.skipif(not HAS_TF, reason="tf2_ros is not installed")
TIMEOUT_S = 0.5


class Listener:
    """A pose source on the rig's probe, and all that it has said."""

    def __init__(self, rig, driver="waypoints", **values):
        values = {key.replace("pose_", "pose."): value for key, value in values.items()}
        settings = InputSettings.parse({"pose.timeout_s": TIMEOUT_S, **values}).resolved(driver)
        self.said, self.driving, node = [], False, rig.probe.node
        frames, say = Frames(node, settings, lambda: "map"), self.said.append
        self.source = PoseSource(
            AnyQosSubscriber(node), frames, settings.pose, say, say, lambda: self.driving
        )

    def hears(self, x, y, yaw=0.0, meanwhile=lambda: None):
        """Wait until it gives that pose anew."""
        self._await(lambda said: _near(said, x, y, yaw), meanwhile, f"the pose {x}, {y}, {yaw}")

    def complains(self, code, words, meanwhile=lambda: None):
        def matches(said):
            return not isinstance(said, Pose) and said.code == code and words in said.reason

        self._await(matches, meanwhile, f"{code}: {words}")

    def gives_no_pose(self, meanwhile=lambda: None):
        self.said.clear()
        until(lambda: meanwhile() or len(self.said) >= 5, "more looks")
        assert not any(isinstance(said, Pose) for said in self.said)

    def _await(self, matches, meanwhile, what):
        self.said.clear()
        until(lambda: meanwhile() or any(map(matches, self.said[-20:])), what)


def _near(said, *expected):
    return isinstance(said, Pose) and math.dist((said.x, said.y, said.yaw), expected) < 1e-6


def stamped(kind, frame, *pose):
    message = kind()
    message.header.frame_id = frame
    holder = message if kind is PoseStamped else message.pose
    holder.pose = pose_to_ros(Pose(*pose))
    return message


def sender(probe, kind, topic, frame):
    """sender(...)(x, y, yaw) is a function that publishes that pose."""
    publisher = probe.node.create_publisher(kind, topic, 1)
    return lambda *pose: lambda: publisher.publish(stamped(kind, frame, *pose))


def test_a_pose_topic_is_read_and_named(rig):
    listener = Listener(rig, pose_source="pose")
    listener.hears(1, 2, 0.5, sender(rig.probe, PoseStamped, "pose", "/map")(1, 2, 0.5))
    source = listener.source
    assert (source.topic, source.type) == (
        f"/{rig.namespace}/pose",
        "geometry_msgs/msg/PoseStamped",
    )


def test_another_frame_is_refused_with_the_remedy(rig):
    listener, send = Listener(rig), sender(rig.probe, Odometry, "odom", "wheels")(1, 2)
    listener.complains("frame_mismatch", "same_frames", send)
    listener.complains("frame_mismatch", "not link" if HAS_TF else "tf2_ros is not installed", send)
    listener.gives_no_pose(send)
    listener.complains("frame_mismatch", "frame ''", sender(rig.probe, Odometry, "odom", "")(1, 2))
    Listener(rig, same_frames=["wheels"]).hears(1, 2, meanwhile=send)


def test_nav2_means_tf_and_a_missing_transform_is_explained(rig):
    listener = Listener(rig, "nav2", pose_base_frame="nowhere")
    assert (listener.source.source, listener.source.topic) == ("tf", "/tf")
    listener.complains("pose_unknown" if HAS_TF else "missing_dependency", "pose.base_frame")


class Amcl:
    """A stand-in: a lifecycle node that latched one pose, and has been silent since."""

    def __init__(self, namespace, *pose):
        self.probe, self.state = Probe(namespace), State.PRIMARY_STATE_ACTIVE
        self.awake = threading.Event()
        self.awake.set()
        node = self.probe.node
        node.create_service(GetState, "~/get_state", self._get_state)
        self._poses = node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", qos.LATCHED)
        if pose:
            self.say(*pose)

    def say(self, *pose):
        message = stamped(PoseWithCovarianceStamped, "map", *pose)
        message.header.stamp = self.probe.node.get_clock().now().to_msg()
        self._poses.publish(message)

    def close(self):
        self.awake.set()
        self.probe.close()

    def _get_state(self, request, response):
        self.awake.wait()
        response.current_state.id = self.state
        return response


@pytest.fixture
def amcl(rig):
    with closing(Amcl(rig.namespace, 1, 2, math.pi / 2)) as amcl:
        yield amcl


def test_a_parked_amcl_is_fresh_until_it_stops_answering_or_is_deactivated(rig, amcl):
    listener = Listener(rig, pose_source="amcl")
    listener.hears(1, 2, math.pi / 2)
    time.sleep(2 * TIMEOUT_S)
    listener.hears(1, 2, math.pi / 2)
    amcl.awake.clear()  # like a killed node, it stays on the graph
    listener.complains("pose_stale", "does not answer")
    amcl.state = State.PRIMARY_STATE_INACTIVE
    amcl.awake.set()
    listener.complains("pose_stale", "no longer active")
    listener.gives_no_pose()


def test_a_restarted_amcl_does_not_vouch_for_the_old_pose(rig, amcl):
    listener = Listener(rig, pose_source="amcl")
    listener.hears(1, 2, math.pi / 2)
    with closing(Amcl(rig.namespace)) as second:
        listener.complains("pose_stale", "restarted")
        listener.hears(3, 4, meanwhile=lambda: second.say(3, 4))


def test_silence_while_driving_is_stale_and_stays_so_when_parked_again(rig, amcl):
    listener = Listener(rig, pose_source="amcl", pose_amcl_silence_s=0.2)
    listener.hears(1, 2, math.pi / 2)
    listener.driving = True
    listener.complains("pose_stale", "of driving")
    listener.driving = False
    listener.gives_no_pose()
    listener.hears(1, 3, meanwhile=lambda: amcl.say(1, 3))


def test_odometry_carries_amcls_pose_forward_but_not_far(rig, amcl):
    listener, odom = Listener(rig, pose_source="amcl"), sender(rig.probe, Odometry, "odom", "odom")
    heard = rig.probe.record(Odometry, "odom")
    until(lambda: odom(10, 10, math.pi)() or len(heard) > 10, "odometry")
    listener.hears(1, 2, math.pi / 2, odom(10, 10, math.pi))
    listener.hears(1, 2.2, math.pi / 2, odom(9.8, 10, math.pi))  # 0.2 m straight ahead
    listener.complains("pose_stale", "while the robot moved", odom(9, 10, math.pi))


def test_a_publisher_without_a_lifecycle_is_asked_about_its_parameters(rig):
    with closing(Probe(rig.namespace)) as plain:
        asked, awake = [], threading.Event()

        def answer(request, response):
            asked.append(request)
            if len(asked) > 1:  # it hangs, and stays on the graph
                awake.wait(60)
            return response

        plain.node.create_service(GetParameterTypes, "~/get_parameter_types", answer)
        poses = plain.node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", qos.LATCHED)
        poses.publish(stamped(PoseWithCovarianceStamped, "map", 1, 2))
        listener = Listener(rig, pose_source="amcl")
        until(lambda: len(asked) > 1, "two questions")
        listener.complains("pose_stale", "does not answer")
        awake.set()
        listener.hears(1, 2)


class Tree:
    """map → odom at (10, 0), turned left; odom → base at (1, 0). Time is the test's to move."""

    def __init__(self, rig):
        import tf2_ros

        self.odom, self.base = f"{rig.namespace}_odom", f"{rig.namespace}_base"
        self._broadcaster = tf2_ros.TransformBroadcaster(rig.probe.node)
        self._static = tf2_ros.StaticTransformBroadcaster(rig.probe.node)
        self.ticks, self.broken = 100, ""

    def send(self):
        self.ticks += self.broken != "time"
        links = {
            "map": self._link("map", self.odom, Pose(10, 0, math.pi / 2), ahead=10),  # as AMCL does
            "odom": self._link(self.odom, self.base, Pose(1, 0)),
        }
        self._broadcaster.sendTransform([v for name, v in links.items() if name != self.broken])

    def fix_odom(self):
        self._static.sendTransform(self._link("map", self.odom, Pose(10, 0, math.pi / 2)))

    def _link(self, parent, child, pose, ahead=0):
        link, (seconds, ticks) = TransformStamped(), divmod(self.ticks + ahead, 100)
        link.header.frame_id, link.child_frame_id = parent, child
        link.header.stamp = Time(sec=seconds, nanosec=ticks * 10**7)
        link.transform.translation.x, link.transform.translation.y = float(pose.x), float(pose.y)
        link.transform.rotation = pose_to_ros(pose).orientation
        return link


@needs_tf
@pytest.mark.parametrize("broken", ["map", "odom", "time"])
def test_tf_is_stale_while_either_link_or_time_stands_still(rig, broken):
    tree = Tree(rig)
    listener = Listener(rig, "nav2", pose_base_frame=tree.base)
    listener.hears(10, 1, math.pi / 2, tree.send)
    tree.broken = broken
    listener.complains("pose_stale", "not updating", tree.send)
    listener.gives_no_pose(tree.send)
    tree.broken = ""
    listener.hears(10, 1, math.pi / 2, tree.send)


@needs_tf
def test_odometry_goes_through_tf_only_while_that_is_fresh(rig):
    tree, listener = Tree(rig), Listener(rig)
    odom = sender(rig.probe, Odometry, "odom", tree.odom)(2, 1)
    listener.hears(9, 2, math.pi / 2, lambda: tree.send() or odom())
    listener.complains("pose_stale", "stopped updating", odom)


@needs_tf
def test_a_static_transform_never_goes_stale(rig):
    tree, listener = Tree(rig), Listener(rig)
    odom = sender(rig.probe, Odometry, "odom", tree.odom)(2, 1)
    tree.fix_odom()
    listener.hears(9, 2, math.pi / 2, odom)
    time.sleep(2 * TIMEOUT_S)
    listener.hears(9, 2, math.pi / 2, odom)


@pytest.mark.parametrize("package", ["turtlesim", "turtlesim_msgs"])
def test_the_node_and_the_follower_drive_a_stand_in_turtle(tmp_path, package):
    world = tmp_path / "field.yaml"
    world.write_text(
        "{frame: field, nodes: [middle, east], coord: {middle: [5.5, 5.5], east: [7, 6]},"
        " edges: [{from: middle, to: east}]}"
    )
    pose = {"pose.source": "turtlesim", "pose.timeout_s": 10}
    remap = ["pose:=turtle1/pose", "cmd_vel:=turtle1/cmd_vel"]
    with StandInRig(tmp_path, package) as rig:
        rig.stand_in("turtle")
        rig.start("worldbrain_node", {"world": world, "battery.required": False, **pose}, remap)
        rig.start("waypoint_follower", {**BRISK, **pose}, remap)
        rig.probe.status_when(lambda status: status["place"] == "middle", "the turtle's pose")
        cmd_vel = f"/{rig.namespace}/turtle1/cmd_vel"
        until(lambda: rig.probe.node.count_publishers(cmd_vel), "the follower")
        assert rig.probe.call("execute", goal="east", wait_s=40)["state"] == "succeeded", rig.logs()
        at = rig.probe.call("status")["pose"]
    assert math.dist((at["x"], at["y"]), (7, 6)) <= 0.25
