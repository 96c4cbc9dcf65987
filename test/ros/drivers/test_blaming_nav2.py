"""Only what Nav2 has tried on an edge, and failed at, is learned as that edge's failure."""

import time

import pytest
from action_msgs.msg import GoalStatus
from nav2_site import NODE, Site

from testbed.probe import until
from testbed.processes import crash
from testbed.stand_ins.rig import Action, StandInRig
from worldbrain_ros.ros.drivers.goal_client import SETTLE_S
from worldbrain_ros.ros.drivers.nav2_errors import Abort

UNAVAILABLE = ("failed", "driver_unavailable")
PROGRESS_TIMEOUT_S = 2.5


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with StandInRig(tmp_path_factory.mktemp("blaming"), "nav2_msgs") as rig:
        site = Site(rig)
        site.behaviours = site.add("behaviours", "behavior_server")
        site.backup = Action(rig.probe, "backup")
        yield site


@pytest.fixture
def site(shared):
    yield shared.prepare()
    print(shared.rig.logs())


def abort(site, error_code=0):
    goal = site.nav2.await_goal()
    site.nav2.set("fail", error_code)
    site.nav2.await_status(goal, GoalStatus.STATUS_ABORTED)


def test_each_code_that_says_nothing_of_the_edge_is_known():
    assert all(Abort(code, "").unexplained for code in (0, 1, 2))
    faults = (101, 102, 107, 201, 202, 203, 205, 207, 9001, 9002)
    assert all(Abort(code, "").is_fault for code in faults)


@pytest.mark.parametrize(("error_code", "words"), [(107, "lidar"), (205, "localisation")])
def test_a_fault_of_the_robot_teaches_nothing(site, error_code, words):
    site.set_off()
    abort(site, error_code)
    assert site.outcome() == UNAVAILABLE and words in site.reason()
    assert site.lessons() == {}


def test_a_healthy_goal_that_is_dropped_is_sent_again(site):
    site.set_off()
    abort(site)
    site.nav2.set("drive")
    assert site.outcome() == ("succeeded", "arrived")
    assert site.targets() == [(2, 0), (2, 0)] and site.mission()["replans"] == 0
    assert site.lessons() == {"CHARGE→B": (1, 0)}


def test_a_goal_that_is_dropped_three_times_teaches_nothing(site):
    site.set_off()
    for error_code in (1, 2, 0):
        abort(site, error_code)
    assert site.outcome() == UNAVAILABLE and "keeps dropping" in site.reason()
    assert (site.targets(), site.lessons()) == ([(2, 0)] * 3, {})


def test_an_abort_with_no_code_after_a_recovery_fails_the_edge(site):
    site.set_off()
    site.behaviours.set("stuck")
    site.nav2.set("recover")
    recovery = site.backup.await_goal()
    site.behaviours.set("drive")
    site.backup.await_status(recovery, GoalStatus.STATUS_SUCCEEDED)
    abort(site)
    until(lambda: len(site.nav2.goals) == 2, "a goal on another edge")
    assert site.targets() == [(2, 0), (2, 1.5)]
    assert site.lessons() == {"CHARGE→B": (0, 1)}


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_paused_controller_teaches_nothing(site, when):
    """The navigator runs a recovery and aborts with no code, just as it does at a blockage."""
    if when == "during":
        site.crawl()
    site.controller.set("inactive")
    if when == "before":
        site.nav2.set("drive")
        site.probe.call("execute", goal="B")
    assert site.outcome() == UNAVAILABLE and "controller is no longer active" in site.reason()
    assert site.lessons() == {}


def test_a_controller_that_dies_teaches_nothing(site):
    site.crawl()
    crash(site.controller.process)
    site.follow_path.forget()
    site.controller.launch()
    assert site.outcome() == UNAVAILABLE and "controller" in site.reason()
    assert site.lessons() == {}


def test_a_recovery_holds_off_the_progress_timeout(shared):
    site = shared.prepare({**NODE, "mission.progress_timeout_s": PROGRESS_TIMEOUT_S})
    time.sleep(SETTLE_S)  # A new node holds its first goal back for longer than that timeout.
    site.behaviours.set("stuck")
    site.nav2.set("recover")
    site.set_off()
    recovery = site.backup.await_goal()
    time.sleep(PROGRESS_TIMEOUT_S + 0.5)
    assert site.backup.running() == [recovery] and site.mission()["replans"] == 0
    site.nav2.set("hold")
    until(lambda: "no progress" in site.reason(), "the timeout, once nothing recovers")
