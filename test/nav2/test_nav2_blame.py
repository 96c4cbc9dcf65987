"""Faults of the robot or of Nav2, which say nothing about the edge being driven."""

from dataclasses import replace

import pytest

from testbed.nav2.drivers import TRIP_S
from testbed.nav2.scene import Scene
from testbed.probe import until

pytestmark = pytest.mark.target("No edge is blamed")

EDGE = Scene({"A": (0, 0), "B": (4, 0)}, ["A B"])


def under_way(run):
    run.order("B")
    run.robot.await_travel(0.7)
    return run


def assert_no_blame(run, driver):
    if driver == "worldbrain":
        blamed = run.blamed()
        run.note(f"blames {', '.join(blamed) or 'no edge'}")
        assert not blamed


def test_nav2_paused(stage, driver):
    """The lifecycle manager pauses Nav2 on the way."""
    run = under_way(stage(EDGE))
    run.nav2.manage("PAUSE")
    try:
        assert run.outcome() != "succeeded"
        assert_no_blame(run, driver)
    finally:
        run.nav2.manage("RESUME")


@pytest.mark.target("Succeeds, and no edge is blamed", ratio=1.25)
def test_wheels_stuck(stage, driver):
    """The wheels stick until Nav2's first Spin."""
    run = under_way(stage(EDGE))
    run.robot.stuck = True

    def has_ended():
        if driver == "plain":
            return "navigate_to_pose" not in run.nav2.busy()
        return run.probe.call("status", wait_s=0.2)["mission"]["state"] != "running"

    until(lambda: "spin" in run.nav2.busy() or has_ended(), "a Spin recovery", TRIP_S)
    run.robot.stuck = False
    outcome = run.outcome()
    assert_no_blame(run, driver)
    assert outcome == "succeeded"


def test_lidar_dies(stage, driver):
    """The lidar dies, and the costmaps go stale."""
    run = under_way(stage(replace(EDGE, scan_timeout_s=0.5)))
    run.robot.lidar_on = False
    assert run.outcome() != "succeeded"
    assert_no_blame(run, driver)
