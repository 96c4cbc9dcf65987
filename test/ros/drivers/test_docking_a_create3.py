"""`docking.type: create3`, against a stand-in that has no pose while it is docked."""

import pytest
from action_msgs.msg import GoalStatus
from nav2_site import NODE, PATIENT, alarms, outcome

from testbed.rig import BRISK
from testbed.stand_ins.rig import Action, Nav2, Server, StandInRig

SETTINGS = {"docking.type": "create3", "docking.attempts": 1, "docking.charge_timeout_s": 3}
ARRIVED = ("succeeded", "arrived")


class Robot:
    def __init__(self, rig):
        self.rig, self.probe = rig, rig.probe
        self.base = Server(rig, "create3", "motion_control")
        self.docks, self.undocks = Action(rig.probe, "dock"), Action(rig.probe, "undock")
        self.base.launch()

    def await_docked(self):
        self.base.start()
        return self.probe.status_when(lambda s: s["docked"] and s["charging"], "it to be docked")

    def go(self, **order):
        self.probe.call("execute", **order)
        return outcome(self.probe)

    def round_trip(self):
        assert self.await_docked()["pose"] is None
        assert self.go(dock=True) == ARRIVED and not self.docks.status()
        assert self.go(goal="B") == ARRIVED
        status = self.probe.call("status")
        assert (status["place"], status["docked"], status["charging"]) == ("B", False, False)
        assert self.go(dock=True) == ARRIVED
        status = self.probe.call("status")
        assert status["docked"] and status["charging"] and not status["alarms"]
        for action in (self.docks, self.undocks):
            assert list(action.status().values()) == [GoalStatus.STATUS_SUCCEEDED]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with StandInRig(tmp_path_factory.mktemp("create3"), "irobot_create_msgs") as rig:
        rig.start("worldbrain_node", {**PATIENT, **SETTINGS})
        rig.start("waypoint_follower", BRISK)
        yield Robot(rig)


@pytest.fixture
def robot(shared):
    shared.base.start()
    yield shared
    print(shared.rig.logs())


def test_a_round_trip_with_the_follower(robot):
    robot.round_trip()


def test_a_stop_cancels_an_undocking(robot):
    robot.await_docked()
    robot.base.set("stuck")
    robot.probe.call("execute", goal="B")
    goal = robot.undocks.await_goal()
    robot.probe.call("stop")
    robot.undocks.await_status(goal, GoalStatus.STATUS_CANCELED)


@pytest.mark.parametrize(
    ("mode", "code"), [("miss", "docking_failed"), ("unpowered", "not_charging")]
)
def test_a_docking_that_succeeds_without_contact_or_charge_raises_an_alarm(robot, mode, code):
    robot.base.set(mode)
    if robot.probe.call("status")["docked"]:
        robot.undocks.await_status(robot.undocks.send(), GoalStatus.STATUS_SUCCEEDED)
    robot.probe.status_when(lambda s: s["docked"] is False and s["place"], "it to be off the dock")
    assert robot.go(dock=True) == ("failed", code)
    assert alarms(robot.probe) == [code]


def test_a_round_trip_with_nav2(tmp_path):
    with StandInRig(tmp_path, "irobot_create_msgs", "nav2_msgs") as rig:
        rig.start("worldbrain_node", {**NODE, **SETTINGS})
        robot, nav2 = Robot(rig), Nav2(rig)
        nav2.launch()
        Server(rig, "controller", "controller_server").start()
        nav2.start()
        nav2.set("drive")
        robot.round_trip()
