"""A stop stops the robot, whoever drives it and whatever has died.

The node names a behaviour tree of its own here, which Nav2 lets no other goal preempt.
"""

import json
import subprocess

import pytest
from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav2_site import NODE, Site, alarms

from testbed.probe import until
from testbed.processes import crash
from testbed.stand_ins.rig import Action, StandInRig

CANCELED = GoalStatus.STATUS_CANCELED
# Those that no stand-in serves here. The probe plays their cancel services.
PLAYED = {
    *("navigate_through_poses", "follow_waypoints", "follow_gps_waypoints"),
    *("spin", "drive_on_heading", "assisted_teleop", "wait"),
    *("dock_robot", "undock_robot", "dock", "undock"),
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with StandInRig(tmp_path_factory.mktemp("stopping"), "nav2_msgs") as rig:
        site = Site(rig, {**NODE, "nav2.behavior_tree": "ours.xml"})
        site.add("behaviours", "behavior_server")
        site.backup, site.cancelled = Action(rig.probe, "backup"), set()
        for action in PLAYED:
            play(site, action)
        yield site


def play(site, action):
    def cancel(request, response):
        if request == CancelGoal.Request():  # which names every goal
            site.cancelled.add(action)
        return response

    site.probe.node.create_service(CancelGoal, f"{action}/_action/cancel_goal", cancel)


def strangers_goals(site):
    """Have others drive the robot. Returns what waits for all of that to be cancelled."""
    site.await_calm()
    goals = {site.nav2: site.nav2.send_from_rviz(), site.backup: site.backup.send()}
    until(lambda: site.robot.commanded, "the robot to back up")
    site.cancelled.clear()

    def await_cancels():
        for action, goal in goals.items():
            action.await_status(goal, CANCELED)
        until(lambda: site.cancelled == PLAYED, "a cancel on every action")
        until(lambda: not site.robot.commanded, "the robot to stand")

    return await_cancels


def test_a_mission_takes_over_from_a_goal_with_another_tree(site):
    site.await_calm()
    theirs = site.nav2.send_from_rviz()
    site.probe.call("execute", goal="B")
    site.nav2.await_status(theirs, CANCELED)
    site.nav2.set("drive")
    assert site.outcome() == ("succeeded", "arrived")


def test_a_goal_that_nav2_refuses_for_its_tree_still_stops_the_mission(site):
    path = site.crawl()
    site.nav2.await_status(site.nav2.send_from_rviz(), GoalStatus.STATUS_ABORTED)
    assert site.outcome() == ("stopped", "preempted")
    site.follow_path.await_status(path, CANCELED)
    assert site.lessons() == {}


def test_a_stop_cancels_everybodys_goals_on_every_action(site):
    await_cancels = strangers_goals(site)
    site.probe.call("stop")
    await_cancels()


def test_an_estop_does_so_without_the_watchdog(site):
    await_cancels = strangers_goals(site)
    with site.estop():
        await_cancels()


def test_the_controller_is_told_when_the_navigator_does_not_confirm_a_cancel(site):
    path = site.crawl()
    site.nav2.set("hang")
    try:
        site.probe.call("set_closures", places=["B"])
        site.follow_path.await_status(path, CANCELED)
    finally:
        site.probe.call("set_closures", places=[])


def test_a_robot_that_moves_on_after_an_estop_raises_an_alarm_everywhere(guarded):
    arrays = guarded.probe.record(DiagnosticArray, "/diagnostics")
    names = [f"/{guarded.rig.namespace}/{node}: alarm" for node in ("worldbrain", "nav2_watchdog")]

    def all_at(level):
        levels = {status.name: status.level for array in arrays for status in array.status}
        return all(levels.get(name) == level for name in names)

    with guarded.estop():
        guarded.robot.drift = 0.3
        try:
            command = ["worldbrain", "doctor", "--json", "--namespace", guarded.rig.namespace]
            until(lambda: all_at(DiagnosticStatus.ERROR), "both alarms")
            report = subprocess.run(command, capture_output=True, timeout=60, check=False).stdout
            assert alarms(guarded.probe) == ["not_stopped"]
        finally:
            guarded.robot.drift = 0.0
        checks = {check["check"]: check for check in json.loads(report)["checks"]}
        assert checks["alarm"]["status"] == "failed" and "still moves" in checks["alarm"]["message"]
        assert "Alarm (not_stopped)" in guarded.log("nav2_watchdog")
        until(lambda: all_at(DiagnosticStatus.OK), "both alarms to end")
        assert alarms(guarded.probe) == []


def test_the_watchdog_alone_stops_a_dead_navigators_controller_and_obeys_an_estop(guarded):
    path = guarded.crawl()
    crash(guarded.nav2.process)
    crash(guarded.processes["worldbrain_node"])
    guarded.follow_path.await_status(path, CANCELED)

    guarded.nav2.start()
    await_cancels = strangers_goals(guarded)
    with guarded.estop():
        await_cancels()
