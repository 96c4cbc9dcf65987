"""The Nav2 driver and its watchdog, against a stand-in navigator, with one goal for each leg."""

import math
import time

import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav2_site import HEARTBEAT_TIMEOUT_S, NODE, Site
from nav_msgs.msg import Path as PathMessage
from worldbrain_interfaces.msg import Mission

from testbed.probe import until
from testbed.processes import crash
from testbed.stand_ins.rig import StandInRig

LEG_BY_LEG = {**NODE, "mission.bypass": False}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with StandInRig(tmp_path_factory.mktemp("nav2"), "nav2_msgs") as rig:
        yield Site(rig, LEG_BY_LEG)


def test_each_leg_preempts_the_last_and_the_route_is_still_shown(site):
    paths = site.probe.record(PathMessage, "worldbrain/path")
    waypoints = site.probe.record(PoseStamped, "worldbrain/waypoint")
    until(lambda: site.probe.call("stop") and paths and waypoints, "the route's topics")
    assert site.probe.call("execute", goal="C", via=["B"])["state"] == "running"
    first = until(site.nav2.running, "the first goal")[0]
    site.robot.put(1.65, 0)  # inside our tolerance, and outside Nav2's
    site.nav2.await_status(first, GoalStatus.STATUS_ABORTED)  # preempted, and never cancelled
    site.nav2.set("drive")
    assert site.outcome() == ("succeeded", "arrived")
    assert math.dist(site.robot.at, (4, 0)) <= 0.25  # Nav2 was left to finish its approach
    assert site.targets() == [(2, 0), (4, 0)]
    assert {goal.header.frame_id for goal in site.nav2.goals} == {"map"}
    assert site.lessons() == {"CHARGE→B": (1, 0), "B→C": (1, 0)}
    assert [0, 2, 4] in [[pose.pose.position.x for pose in path.poses] for path in paths]
    assert {2, 4} <= {waypoint.pose.position.x for waypoint in waypoints}


def test_a_success_at_the_end_of_the_old_path_is_sent_again(site):
    site.probe.call("execute", goal="C", via=["B"])
    first = until(site.nav2.running, "the first goal")[0]
    site.robot.put(1.65, 0)
    site.nav2.await_status(first, GoalStatus.STATUS_ABORTED)
    site.nav2.set("lie")  # as Nav2 does if it gets there before it has replanned
    until(lambda: len(site.nav2.goals) == 3, "the second goal again")
    site.nav2.set("drive")
    assert site.outcome() == ("succeeded", "arrived")
    assert site.targets() == [(2, 0), (4, 0), (4, 0)]
    assert site.lessons() == {"CHARGE→B": (1, 0), "B→C": (1, 0)}


def test_an_abort_fails_the_edge_once_and_another_way_is_taken(site):
    site.set_off()
    site.nav2.set("fail", 208)
    until(lambda: len(site.nav2.goals) == 2, "a goal on another edge")
    assert site.targets() == [(2, 0), (2, 1.5)]
    assert "Nav2 gave up" in site.reason()
    assert site.lessons() == {"CHARGE→B": (0, 1)}


def test_nav2s_word_alone_is_no_arrival(site):
    site.set_off()
    site.nav2.set("lie")
    until(lambda: len(site.nav2.goals) == 2, "a goal on another edge")
    assert "measured pose is not there" in site.reason()
    assert site.lessons() == {"CHARGE→B": (0, 1)}


@pytest.mark.parametrize(
    ("mode", "error_code", "words"),
    [("inactive", 0, "rejected"), ("busy", 0, "at once"), ("fail", 202, "TF error")],
)
def test_a_goal_that_nav2_cannot_try_teaches_nothing(site, mode, error_code, words):
    site.nav2.set(mode, error_code)
    site.probe.call("execute", goal="B")
    assert site.outcome() == ("failed", "driver_unavailable")
    assert words in site.reason()
    assert site.lessons() == {}


def test_the_abort_of_a_nav2_that_shuts_down_teaches_nothing(site):
    site.set_off()
    time.sleep(0.5)  # or it would count as never tried
    site.nav2.set("inactive")
    assert site.outcome() == ("failed", "driver_unavailable")
    assert "no longer active" in site.reason()
    assert site.lessons() == {}


@pytest.mark.parametrize("ours_has_ended", [False, True])
def test_a_goal_from_rviz_stops_the_mission_and_is_left_to_run(site, ours_has_ended):
    ours = site.set_off()
    if ours_has_ended:  # and the node is waiting for the pose to agree
        site.nav2.set("lie")
        site.nav2.await_status(ours, GoalStatus.STATUS_SUCCEEDED)
    theirs = site.nav2.send_from_rviz()
    assert site.outcome() == ("stopped", "preempted")
    assert site.lessons() == {}
    assert until(lambda: site.nav2.running() == [theirs], "only their goal to run")
    assert site.nav2.status()[theirs] == GoalStatus.STATUS_EXECUTING


def test_a_goal_from_rviz_stops_a_mission_that_is_waiting_between_legs(site):
    site.set_off()
    site.probe.call("set_closures", places=["B"])
    try:
        until(lambda: not site.nav2.running(), "the halt")
        assert site.probe.call("status")["mission"]["state"] == "running"
        theirs = site.nav2.send_from_rviz()
        assert site.outcome() == ("stopped", "preempted")
    finally:
        site.probe.call("set_closures", places=[])
    assert (site.nav2.running(), site.lessons()) == ([theirs], {})


def test_a_mission_takes_over_from_an_older_goal(site):
    site.await_calm()
    theirs = site.nav2.send_from_rviz()
    time.sleep(0.3)  # for the node to hear of it too
    site.probe.call("execute", goal="B")
    site.nav2.await_status(theirs, GoalStatus.STATUS_CANCELED)
    site.nav2.set("drive")
    assert site.outcome() == ("succeeded", "arrived")


def test_someone_elses_cancel_stops_the_mission(site):
    site.set_off()
    site.nav2.cancel_all()
    assert site.outcome() == ("stopped", "preempted")
    assert "cancelled" in site.reason()
    assert (site.lessons(), len(site.nav2.goals)) == ({}, 1)


def test_a_stop_before_the_goal_is_accepted_still_cancels_it(site):
    before = site.nav2.status().keys()
    site.nav2.set("hesitate")
    site.probe.call("execute", goal="B")
    until(lambda: site.nav2.goals, "the goal to reach Nav2")
    assert site.probe.call("stop")["stopped"]
    site.nav2.set("hold")
    goal = until(lambda: site.nav2.status().keys() - before, "its acceptance").pop()
    site.nav2.await_status(goal, GoalStatus.STATUS_CANCELED)
    assert site.lessons() == {}


def test_a_new_mission_waits_until_the_old_goal_is_cancelled(site):
    old = site.set_off()
    site.nav2.set("dawdle")
    site.probe.call("execute", goal="A", replace=True)
    site.nav2.await_status(old, GoalStatus.STATUS_CANCELING)
    time.sleep(1.0)  # in which the node asks for the cancel several times more
    assert site.targets() == [(2, 0)]
    site.nav2.set("drive")
    assert site.outcome() == ("succeeded", "arrived")
    assert site.lessons() == {"CHARGE→A": (1, 0)}


def test_leaving_the_corridor_cancels_the_goal(site):
    goal = site.set_off()
    site.robot.put(1, -1.7)
    site.nav2.await_status(goal, GoalStatus.STATUS_CANCELED)
    assert "strayed" in site.reason()


def test_a_restarted_nav2_has_lost_the_goal_and_then_serves_again(site):
    path = site.crawl()
    crash(site.nav2.process)
    site.nav2.start()
    assert site.outcome() == ("failed", "driver_unavailable")
    assert "restarted" in site.reason()
    assert site.lessons() == {}
    site.follow_path.await_status(path, GoalStatus.STATUS_CANCELED)
    site.controller.set("drive")
    site.nav2.set("drive")
    assert site.probe.call("execute", goal="B", wait_s=40)["state"] == "succeeded"


def test_exiting_cancels_even_a_goal_that_is_not_yet_accepted(site):
    before, node = site.nav2.status().keys(), site.processes["worldbrain_node"]
    site.nav2.set("hesitate")
    site.probe.call("execute", goal="B")
    until(lambda: site.nav2.goals, "the goal to reach Nav2")
    node.terminate()
    time.sleep(0.5)  # longer than a node takes to go when it has nothing to wait for
    site.nav2.set("hold")
    goal = until(lambda: site.nav2.status().keys() - before, "its acceptance").pop()
    site.nav2.await_status(goal, GoalStatus.STATUS_CANCELED)
    assert node.wait(30) == 0


def test_an_estop_cancels_everybodys_goals_for_as_long_as_it_is_pressed(guarded):
    before = guarded.nav2.send_from_rviz()
    with guarded.estop():
        guarded.nav2.await_status(before, GoalStatus.STATUS_CANCELED)
        guarded.nav2.await_status(guarded.nav2.send_from_rviz(), GoalStatus.STATUS_CANCELED)


def test_the_watchdog_leaves_a_live_nodes_goal_and_cancels_a_dead_ones(guarded):
    goal = guarded.set_off()
    time.sleep(HEARTBEAT_TIMEOUT_S + 0.5)
    assert guarded.nav2.running() == [goal]
    crash(guarded.processes["worldbrain_node"])
    guarded.nav2.await_status(goal, GoalStatus.STATUS_CANCELED)
    theirs = guarded.nav2.send_from_rviz()
    time.sleep(HEARTBEAT_TIMEOUT_S + 0.5)
    assert guarded.nav2.status()[theirs] == GoalStatus.STATUS_EXECUTING


def test_the_watchdog_is_not_fooled_by_a_restarted_nodes_heartbeat(guarded):
    goal = guarded.set_off()
    crash(guarded.processes["worldbrain_node"])
    idle = guarded.probe.publisher(Mission, "worldbrain/mission")
    until(
        lambda: (
            idle.publish(Mission()) or guarded.nav2.status()[goal] == GoalStatus.STATUS_CANCELED
        ),
        "the cancel",
    )
    guarded.probe.node.destroy_publisher(idle)


def test_a_nav2_that_is_killed_or_absent_teaches_nothing(shared):
    # The new node must first discover Nav2 within this time, which can take Fast DDS 6 s.
    site = shared.prepare({**LEG_BY_LEG, "nav2.timeout_s": 8})
    path = site.crawl()
    crash(site.nav2.process)
    assert site.outcome() == ("failed", "driver_unavailable")
    assert "has not answered" in site.reason()
    site.follow_path.await_status(path, GoalStatus.STATUS_CANCELED)
    site.probe.call("execute", goal="B")
    assert site.outcome() == ("failed", "driver_unavailable")
    assert site.lessons() == {}
    # Nor does it when the progress timeout comes before the driver's own.
    shared.ensure("worldbrain_node", {**LEG_BY_LEG, "mission.progress_timeout_s": 1})
    site.put("CHARGE", 0, 0)
    site.probe.call("execute", goal="B")
    assert site.outcome() == ("failed", "driver_unavailable")
    assert "No driver has taken up the route" in site.reason() and site.lessons() == {}


def test_a_point_is_nav2s_last_goal(site):
    site.nav2.set("drive")
    assert site.probe.call("execute", at=[3, 0.2])["at"] == [3, 0.2]
    assert site.outcome() == ("succeeded", "arrived")
    assert math.dist(site.robot.at, (3, 0.2)) <= 0.25
    assert site.targets()[-1] == (3, 0.2)
    assert site.lessons() == {"CHARGE→B": (1, 0)}
