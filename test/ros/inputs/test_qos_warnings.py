"""A publisher logs a warning about each incompatible subscription, so ours must match its offer."""

import pytest
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from puppet import PATIENT, repeat_until
from rclpy.qos import DurabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Bool
from worldbrain_interfaces.msg import Density

from testbed.probe import until
from worldbrain_ros.ros.support import qos

INPUTS = {
    "odom": Odometry,
    "battery_state": BatteryState,
    "occupancy": OccupancyGrid,
    "keepout_mask": OccupancyGrid,
    "density": Density,
    "estop": Bool,
}
LISTENERS = {"worldbrain", "waypoint_follower", "nav2_watchdog"}


def start(rig):
    for executable in ("worldbrain_node", "waypoint_follower", "nav2_watchdog"):
        rig.start(executable, PATIENT if executable == "worldbrain_node" else {})


def subscribed(rig, topic, durability=DurabilityPolicy.VOLATILE):
    found = rig.probe.node.get_subscriptions_info_by_topic(topic)
    return {each.node_name for each in found if each.qos_profile.durability == durability}


@pytest.mark.parametrize("first", ["robot", "worldbrain"])
@pytest.mark.parametrize(
    "offer", [qos_profile_sensor_data, qos.RELIABLE], ids=["best effort", "reliable"]
)
def test_a_healthy_start_gives_no_publisher_cause_to_warn(rig, offer, first):
    node, warned = rig.probe.node, set()

    def publisher(message, topic, profile):
        events = qos._events.PublisherEventCallbacks(incompatible_qos=lambda _: warned.add(topic))
        return node.create_publisher(message, topic, profile, event_callbacks=events)

    if first == "worldbrain":
        start(rig)
        until(lambda: subscribed(rig, "estop") == LISTENERS, "the processes")
        rig.probe.call("status")
    publishers = {
        topic: publisher(message, topic, qos.RELIABLE if topic == "estop" else offer)
        for topic, message in INPUTS.items()
    }
    if first == "robot":
        start(rig)
    until(lambda: subscribed(rig, "estop") == LISTENERS, "the processes")
    until(lambda: all(p.get_subscription_count() for p in publishers.values()), "each to match")
    odom = Odometry()
    odom.header.frame_id = "map"
    for topic, message, shown in (
        ("odom", odom, "pose"),
        ("battery_state", BatteryState(percentage=0.8), "battery"),
        ("estop", Bool(data=True), "estop"),
    ):
        repeat_until(rig.probe, publishers[topic], message, lambda status, s=shown: status[s])

    # The follower asks for a latched path. This event shows that any other would have come.
    publisher(Path, "worldbrain/path", qos.RELIABLE)
    until(lambda: "worldbrain/path" in warned, "the event for a real mismatch")
    assert warned == {"worldbrain/path"}
    assert "incompatible" not in rig.logs().lower()


def test_an_estop_latched_before_the_start_is_heard(rig):
    button = rig.probe.node.create_publisher(Bool, "estop", qos.LATCHED)
    button.publish(Bool(data=True))
    start(rig)
    rig.probe.status_when(lambda status: status["estop"], "the e-stop")
    until(lambda: "E-stop: cancelling" in rig.logs(), "the watchdog to hear it")
    latched = DurabilityPolicy.TRANSIENT_LOCAL
    until(lambda: subscribed(rig, "estop", latched) == LISTENERS, "every process to ask for it")

    rig.probe.node.destroy_publisher(button)
    until(lambda: not subscribed(rig, "estop", latched), "nothing for a volatile one to warn of")
    assert subscribed(rig, "estop") == LISTENERS
