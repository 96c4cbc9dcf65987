"""A costmap with its updates, and a keep-out mask, under the names that Nav2 gives them."""

import importlib.util
from array import array

import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSProfile

from testbed.probe import until
from testbed.stand_ins.rig import StandInRig

LATCHED = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)
REMAP = ["occupancy:=global_costmap/costmap", "keepout_mask:=keepout_filter_mask"]
CELL = {"A": (4, 3), "B": (4, 0), "C": (8, 0)}  # of 0.5 m, from (-0.25, -0.25)


def grid(seconds, lethal=(), frame="map", size=(10, 5), corner=(-0.25, -0.25)):
    message = OccupancyGrid(data=array("b", bytes(size[0] * size[1])))
    message.header.frame_id, message.header.stamp = frame, Time(sec=seconds)
    message.info.resolution, (message.info.width, message.info.height) = 0.5, size
    message.info.origin.position.x, message.info.origin.position.y = map(float, corner)
    for column, row in lethal:
        message.data[row * size[0] + column] = 100
    return message


def patch(seconds, cell, lethal=True):
    return grid(seconds, [(0, 0)] if lethal else [], size=(1, 1), corner=cell)


@pytest.fixture
def rig(tmp_path):
    with StandInRig(tmp_path, "map_msgs") as rig:
        rig.start("worldbrain_node", {"occupancy.costmap": True}, REMAP)
        yield rig
    print(rig.logs())


def await_hard(rig, *places):
    rig.probe.status_when(lambda status: status["hard"] == list(places), f"hard to be {places}")


def await_complaint(rig, words):
    rig.probe.status_when(lambda status: words in " ".join(status["unknown"]), words)


def test_updates_and_the_mask_close_and_open_places(rig):
    rig.stand_in("costmap")
    node = rig.probe.node
    patches = node.create_publisher(OccupancyGrid, "stand_in/patches", LATCHED)
    costmap = node.create_publisher(OccupancyGrid, "global_costmap/costmap", LATCHED)
    mask = node.create_publisher(OccupancyGrid, "keepout_filter_mask", LATCHED)

    costmap.publish(grid(10, [CELL["A"]]))
    await_hard(rig, "A")
    patches.publish(patch(9, CELL["C"]))  # older than the grid
    patches.publish(patch(11, CELL["B"]))
    for _ in range(200):  # enough to push the one before out of any short queue
        patches.publish(patch(12, (9, 4)))
    patches.publish(patch(13, CELL["A"], lethal=False))
    await_hard(rig, "B")

    costmap.publish(grid(12, [CELL["A"], CELL["C"]]))  # the last update has overtaken it
    await_hard(rig, "C")
    patches.publish(patch(14, (10, 0)))
    await_complaint(rig, "outside the 10 x 5 cells")

    mask.publish(grid(1, [(0, 0)], size=(1, 1), corner=(1.75, 1.25)))
    await_hard(rig, "A", "C")


@pytest.mark.skipif(not importlib.util.find_spec("tf2_ros"), reason="tf2_ros is not installed")
def test_a_latched_grid_waits_for_its_transform(rig):
    import tf2_ros

    frame, node = f"{rig.namespace}_costmap", rig.probe.node
    costmap = node.create_publisher(OccupancyGrid, "global_costmap/costmap", LATCHED)
    costmap.publish(grid(1, [CELL["B"]], frame))
    await_complaint(rig, "same_frames")
    link = TransformStamped(child_frame_id=frame)
    link.header.frame_id, link.transform.translation.x = "map", 2.0
    broadcaster = tf2_ros.StaticTransformBroadcaster(node)
    broadcaster.sendTransform(link)
    await_hard(rig, "C")
    until(lambda: "same_frames" not in str(rig.probe.call("status")), "the complaint to go")
