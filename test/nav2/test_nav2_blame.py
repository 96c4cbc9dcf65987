"""Faults of the robot or of Nav2, which say nothing about the edge being driven."""

import subprocess
import time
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


@pytest.mark.only("worldbrain")
@pytest.mark.target("No edge is blamed, and the next order succeeds")
def test_nav2_restarted(stage, driver):
    """The lifecycle manager resets and restarts Nav2 on the way."""
    run = under_way(stage(EDGE))
    run.site.spoiled = True
    run.nav2.manage("RESET")
    run.nav2.manage("STARTUP")
    assert (run.outcome(), run.mission["code"]) == ("failed", "driver_unavailable")
    run.note(f"the first order ended {run.mission['code']}")
    assert run.go("B") == "succeeded"
    assert_no_blame(run, driver)


@pytest.mark.only("worldbrain")
@pytest.mark.target("Only the paused Nav2 fails its check")
def test_doctor(stage):
    """`doctor`, with Nav2 active and then paused."""
    run = stage(EDGE)

    def doctor():
        began = time.monotonic()
        command = ["worldbrain", "doctor", "--json", "--namespace", run.probe.namespace]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        print(done.stdout, done.stderr)
        run.note(f"exit {done.returncode} in {time.monotonic() - began:.1f} s")
        return done.returncode, done.stdout

    assert doctor()[0] == 0
    run.nav2.manage("PAUSE")
    try:
        status, checks = doctor()
        assert status == 1 and "is not active" in checks
    finally:
        run.nav2.manage("RESUME")


def test_localisation_lost(stage, driver):
    """The pose jumps off the map on the way."""
    run = under_way(stage(EDGE))
    run.robot.jump_to((-30, 0, 0))
    assert run.outcome() != "succeeded"
    assert_no_blame(run, driver)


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
