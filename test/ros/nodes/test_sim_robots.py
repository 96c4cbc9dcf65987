"""Simulated robots in namespaces of their own, which see each other over DDS.

W ------ A ---- B ------ E    x = -3.5, -1.5, 1.5, 3.5
"""

import json
import signal
from contextlib import ExitStack

import numpy as np
import pytest
from nav_msgs.msg import OccupancyGrid, Odometry
from puppet import PATIENT
from std_msgs.msg import String

from testbed.grids import grid_to_ros, with_obstacle
from testbed.probe import until
from testbed.processes import crash
from testbed.rig import Rig
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.ros.support import qos

PLACES = {"W": [-3.5, 0], "A": [-1.5, 0], "B": [1.5, 0], "E": [3.5, 0]}
EDGES = [{"from": a, "to": b, "both": True} for a, b in ("WA", "AB", "BE")]


@pytest.fixture
def world(tmp_path):
    file = tmp_path / "corridor.json"
    file.write_text(json.dumps({"nodes": list(PLACES), "coord": PLACES, "edges": EDGES}))
    return file


@pytest.fixture
def rigs(tmp_path):
    with ExitStack() as stack:
        for name in "ab":
            (tmp_path / name).mkdir()
        made = [stack.enter_context(Rig(tmp_path / name)) for name in "ab"]
        yield made
    print(*(rig.logs() for rig in made))


def test_two_that_meet_head_on_halt_wait_and_fail_with_a_reason(rigs, world):
    node = {**PATIENT, "world": world, "mission.blocked_wait_s": 1}
    for rig, start in zip(rigs, "AB", strict=True):
        rig.start("worldbrain_node", node)
        rig.start("sim_carrier", {"world": world, "start": start})
    tracks = [rig.probe.record(Odometry, "odom") for rig in rigs]
    for rig in rigs:
        rig.probe.status_when(lambda status: not status["unknown"], "a pose and a battery")
        until(
            lambda r=rig: r.probe.call("audit", goal="A")["evidence"]["readings"]["occupancy"],
            "a grid",
        )
    for rig, goal in zip(rigs, "EW", strict=True):
        assert rig.probe.call("execute", goal=goal)["state"] == "running"
    for rig in rigs:  # Only now, since an order is refused if the other is in sight.
        rig.start("waypoint_follower", {"max_speed": 0.5})
    for rig in rigs:
        status = rig.probe.status_when(lambda s: s["mission"]["state"] != "running", "the end")
        assert (status["mission"]["state"], status["mission"]["code"]) == ("failed", "blocked")
        assert "Waited 1 s" in status["mission"]["reason"]
    west, east = ([odom.pose.pose.position.x for odom in list(track)] for track in tracks)
    assert 0.4 < min(east) - max(west) < 2.55  # two radii, and the range of sight


def test_others_come_and_go_beside_the_users_map(rigs, world):
    one, two = rigs
    probe = one.probe

    def hard(*places):
        probe.status_when(lambda status: sorted(status["hard"]) == sorted(places), str(places))

    def show_wall(place):
        floor = Grid(np.zeros((20, 100), dtype=np.int8), 0.1, Pose(-5, -1))
        users.publish(grid_to_ros(with_obstacle(floor, PLACES[place], 0.3), "odom"))

    def announce(**changes):
        topic.publish(String(data=json.dumps(json.loads(heard[0].data) | changes)))

    def after_ten_more_grids():
        count = len(grids)
        until(lambda: len(grids) > count + 10, "ten grids")

    shared = {"world": world, "same_frames": ["odom"]}
    heard, grids = probe.record(String, "/sim_robots"), probe.record(OccupancyGrid, "occupancy")
    one.start("worldbrain_node", {**PATIENT, **shared})
    one.start("sim_carrier", {**shared, "start": "W"})
    users = probe.publisher(OccupancyGrid, "occupancy", qos.LATCHED)
    show_wall("E")
    hard("E")
    until(lambda: len(heard) > 3, "the lone robot to look round")
    assert probe.node.count_publishers("occupancy") == 1

    # One that falls silent, though its process lives, stays until it says that it leaves.
    topic = probe.publisher(String, "/sim_robots", listeners=2)
    topic.publish(String(data="{}"))
    until(lambda: announce(name="/x", at=PLACES["A"]) or "A" in probe.call("status")["hard"], "it")
    show_wall("B")
    after_ten_more_grids()
    hard("A", "B")
    announce(name="/x", at=None)
    hard("B")
    assert "cannot be used" in one.logs()

    # Two on one spot are warned of, and exiting is announced.
    other = two.start("sim_carrier", {"world": world, "start": "W"})
    until(lambda: f"overlaps the robot in /{one.namespace}" in two.logs(), "the warning")
    until(lambda: any(two.namespace in m.data for m in heard), "the probe to hear it")
    other.send_signal(signal.SIGINT)
    until(
        lambda: any(two.namespace in m.data and '"at":null' in m.data for m in heard), "a goodbye"
    )

    # One that is killed announces nothing.
    other = two.start("sim_carrier", {"world": world, "start": "A"})
    hard("A", "B")
    crash(other)
    hard("B")
