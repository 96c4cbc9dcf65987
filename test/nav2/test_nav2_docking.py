"""Docking through Nav2's docking server. The place DOCK is the dock's staging pose."""

import json
import math
import time

import pytest
from nav2_msgs.action import DockRobot, UndockRobot
from stopping import stopping
from worldbrain_interfaces.msg import Mission

from testbed.nav2.scene import CHARGER, STAGING, Scene
from testbed.probe import until

YARD = Scene({"A": (0, 0), "DOCK": STAGING}, ["A DOCK"], settings={"docking.type": "nav2"})


def order_docking(run, driver):
    if driver == "plain":
        run.send("dock_robot", DockRobot.Goal(dock_id="DOCK"))
    else:
        run.order("DOCK")


def assert_docked(run, driver, docked):
    assert run.robot.on_dock == docked
    if driver == "worldbrain":
        status = run.status()
        assert (status["docked"], status["charging"], status["alarms"]) == (docked, docked, [])


@pytest.mark.target("Docks and charges, stays put, and undocks first")
def test_dock_and_leave(stage, driver):
    """Dock, dock again, and leave."""
    run = stage(YARD)
    heartbeats = run.probe.record(Mission, "worldbrain/mission")
    began = time.monotonic()
    order_docking(run, driver)
    assert run.outcome() == "succeeded"
    run.note(f"docked in {run.cell.seconds:.1f} s")
    assert_docked(run, driver, True)

    until(lambda: run.robot.still_for(0.2), "the robot to rest")
    docked = time.monotonic()
    order_docking(run, driver)
    assert run.outcome() == "succeeded"
    assert run.robot.track.since(docked).length() < 0.005
    assert_docked(run, driver, True)

    if driver == "plain":
        run.send("undock_robot", UndockRobot.Goal(dock_type="charger"))
        assert run.outcome() == "succeeded"
    assert run.go("A") == "succeeded"
    run.cell.seconds = time.monotonic() - began
    assert_docked(run, driver, False)
    near = [at for at in run.robot.track.since(docked) if math.dist(at.point, CHARGER[:2]) < 0.5]
    assert all(at.speed <= 0 and math.cos(at.yaw) > 0.9 for at in near), "it did not back out"
    if driver == "worldbrain":
        phases = {json.loads(heartbeat.json)["phase"] for heartbeat in heartbeats if heartbeat.id}
        assert {"docking", "undocking"} <= phases


@pytest.mark.target("Stops short of the dock")
def test_dock_approach_stopped(stage, driver):
    """`estop` on the approach to the dock, beside a plain cancel."""
    run = stage(YARD)
    order_docking(run, driver)
    until(lambda: run.robot.latest.x > STAGING[0] + 0.1, "the approach")
    with stopping(run):
        if driver == "plain":
            run.nav2.cancel("dock_robot")
        else:
            run.stop("estop")
    assert run.outcome() == ("cancelled" if driver == "plain" else "stopped")
    run.cell.seconds = None
    assert not run.robot.on_dock
    assert not run.nav2.busy()
