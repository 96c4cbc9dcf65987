"""`docking.type: nav2`, against a stand-in docking server."""

import json
import math

import pytest
from action_msgs.msg import GoalStatus
from nav2_site import NODE, Site, alarms
from sensor_msgs.msg import BatteryState
from std_msgs.msg import String

from testbed.probe import until
from testbed.processes import crash
from testbed.stand_ins.rig import Action, StandInRig

SETTINGS = {**NODE, "docking.type": "nav2", "docking.plugin": "charger", "docking.attempts": 2}
DOCK = {"dock_id": "CHARGE", "use_dock_id": True, "navigate_to_staging_pose": False}
UNDOCK = {"dock_type": "charger"}
ARRIVED, CHARGER = ("succeeded", "arrived"), (-0.6, 0)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with StandInRig(tmp_path_factory.mktemp("docking"), "nav2_msgs") as rig:
        site = Site(rig, SETTINGS)
        site.docking = site.add("docking_server", "docking_server")
        site.dock_robot = Action(rig.probe, "dock_robot")
        site.echoes = rig.probe.record(String, "stand_in/dockings")
        site.robot.battery = lambda: battery(math.dist(site.robot.at, CHARGER) < 0.1)
        yield site


def battery(charging):
    kind = "CHARGING" if charging else "DISCHARGING"
    status = getattr(BatteryState, f"POWER_SUPPLY_STATUS_{kind}")
    return BatteryState(percentage=0.8, power_supply_status=status)


@pytest.fixture
def site(shared):
    """The robot stands at B, too far to be taken for docked."""
    shared.prepare(watchdog=True)
    shared.put("B", 2, 0)
    shared.probe.status_when(lambda status: status["docked"] is False, "the robot to be undocked")
    shared.nav2.set("drive")
    shared.echoes.clear()
    yield shared
    print(shared.rig.logs())


def requests(site):
    return [json.loads(echo.data) for echo in site.echoes]


def dock(site):
    site.probe.call("execute", dock=True)
    assert site.outcome() == ARRIVED


def start_docking(site):
    site.docking.set("stuck")
    site.probe.call("execute", dock=True)
    return site.dock_robot.await_goal()


def test_it_docks_stays_when_sent_there_again_and_undocks_to_leave(site):
    dock(site)
    status = site.probe.call("status")
    assert status["docked"] and status["charging"] and "charging" in status["mission"]["reason"]
    dock(site)
    assert "nothing moved" in site.reason()
    assert (requests(site), site.targets()) == ([DOCK], [(0, 0)])
    site.probe.call("execute", goal="B")
    assert site.outcome() == ARRIVED
    assert requests(site) == [DOCK, UNDOCK] and site.probe.call("status")["docked"] is False


def test_an_undocking_that_is_aborted_since_the_robot_is_not_docked_counts_as_done(site):
    dock(site)
    site.robot.put(-0.2, 0)
    site.probe.call("execute", goal="B")
    assert site.outcome() == ARRIVED and requests(site) == [DOCK, UNDOCK]


def test_an_abort_whose_success_is_true_is_tried_again_and_then_raises_an_alarm(site):
    site.docking.set("blind")
    site.probe.call("execute", dock=True)
    assert site.outcome() == ("failed", "docking_failed") and "did not see" in site.reason()
    assert requests(site).count(DOCK) == 2 and alarms(site.probe) == ["docking_failed"]
    assert site.lessons() == {"B→CHARGE": (1, 0)}


def test_the_abort_of_a_server_that_is_paused_is_no_undocking(site):
    """Its result is the same as when the robot was not docked."""
    dock(site)
    site.docking.set("stuck")
    site.probe.call("execute", goal="B")
    until(lambda: UNDOCK in requests(site), "the undocking")
    site.docking.set("inactive")
    assert site.outcome() == ("failed", "docking_failed") and "no longer active" in site.reason()
    assert site.targets() == [(0, 0)]


def test_a_stop_cancels_a_docking(site):
    goal = start_docking(site)
    site.probe.call("stop")
    site.dock_robot.await_status(goal, GoalStatus.STATUS_CANCELED)
    assert site.outcome() == ("stopped", "stop_requested")


def test_the_watchdog_cancels_a_dead_nodes_docking(site):
    goal = start_docking(site)
    crash(site.processes["worldbrain_node"])
    site.dock_robot.await_status(goal, GoalStatus.STATUS_CANCELED)
