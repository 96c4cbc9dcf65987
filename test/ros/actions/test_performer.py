import json
import threading
import uuid
from contextlib import closing

import pytest
from action_bench import Bench, SlowAction, SlowService, declared, node_beside
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import ColorRGBA, String
from std_srvs.srv import SetBool, Trigger
from worldbrain_interfaces.msg import Mission

from testbed.data import ROOT
from testbed.probe import Probe, until
from worldbrain_ros.formats.actions import load_actions
from worldbrain_ros.ros.actions.performer import RosPerformer

GOAL = "type: worldbrain_interfaces/Execute, arguments: {goal: {max_length: 9, default: x}}"
ACTIONS = load_actions(ROOT / "config" / "actions.yaml") | declared(f"""
    lift: {{action: lift, {GOAL}}}
    lift_again: {{action: lift, {GOAL}}}
    door: {{action: door, {GOAL}}}
    gate: {{service: gate, type: std_srvs/Trigger}}
    dying_goal: {{action: dying, {GOAL}}}
    dying_call: {{service: dying, type: std_srvs/Trigger}}
    no_goal: {{action: nobody, {GOAL}}}
    no_call: {{service: nobody, type: std_srvs/Trigger}}
    no_topic: {{topic: nobody, type: std_msgs/Empty}}
    exotic: {{service: exotic, type: not_installed_msgs/Go}}
""")


@pytest.fixture(scope="module")
def robot():
    with closing(Probe(f"r{uuid.uuid4().hex[:8]}")) as probe:
        yield probe


@pytest.fixture(scope="module")
def bench(robot):
    with closing(Probe(robot.namespace)) as probe, Bench(probe, ACTIONS) as bench:
        bench.discover(robot)
        yield bench
    tokens = [report.token for report in bench.reports]
    assert len(tokens) == len(set(tokens))


@pytest.fixture(scope="module")
def lift(robot):
    return SlowAction(robot, "lift")


@pytest.fixture(scope="module")
def lid(robot):
    return SlowService(robot, SetBool, "lid/open")


def test_a_service_gets_the_arguments_and_its_reply_decides(bench, lid):
    lid.requests.clear()
    token = bench.start("lid", open=True)
    lid.reply(success=True, message="open")
    report = bench.report(token)
    assert report.outcome == "succeeded"
    assert json.loads(report.result) == {"success": True, "message": "open"}

    token = bench.start("lid", open=False)
    lid.reply(success=False, message="jammed")
    report = bench.report(token)
    assert report.outcome == "failed" and "jammed" in report.reason
    assert [request.data for request in lid.requests] == [True, False]


def test_a_reply_that_comes_after_a_cancel_is_reported_and_holds_nothing_up(bench, robot, lid):
    lid.requests.clear()
    late = bench.start("lid", open=True)
    lid.called()
    bench.performer.cancel()
    heard = robot.record(String, "say")
    assert bench.run("say", phrase="Thank you").outcome == "succeeded"
    assert until(lambda: heard, "the phrase")[0].data == "Thank you"
    lid.reply(success=True)
    assert bench.report(late).outcome == "succeeded"
    assert len(lid.requests) == 1


def test_what_is_cancelled_while_it_waits_for_a_server_is_never_sent(bench, robot):
    token = bench.start("beep")
    bench.performer.cancel()
    report = bench.report(token)
    assert report.outcome == "unavailable" and "cancelled" in report.reason

    token = bench.start("beep")
    beep = SlowService(robot, Trigger, "beep")  # It starts late, and is waited for.
    beep.reply(success=True)
    assert bench.report(token).outcome == "succeeded"
    assert len(beep.requests) == 1


def test_a_best_effort_subscriber_gets_a_whole_number_as_a_float(bench, robot):
    heard = robot.record(ColorRGBA, "light", qos_profile_sensor_data)
    assert bench.run("light", brightness=1).outcome == "succeeded"
    assert until(lambda: heard, "the message") == [ColorRGBA(r=1.0, g=0.75, b=0.0, a=1.0)]


def test_what_cannot_be_built_is_unavailable(bench):
    report = bench.run("exotic")
    assert report.outcome == "unavailable"
    assert "apt install ros-$ROS_DISTRO-not-installed-msgs" in report.reason
    report = bench.run("light", brightness=2)
    assert report.outcome == "unavailable" and "from 0 to 1" in report.reason


@pytest.mark.parametrize(("succeeded", "outcome"), [(True, "succeeded"), (False, "failed")])
def test_a_goal_ends_with_its_result(bench, lift, succeeded, outcome):
    token = bench.start("lift" if succeeded else "lift_again", goal="up")
    lift.decide()
    lift.finish(succeeded, mission=Mission(reason="at the top"))
    report = bench.report(token)
    assert (report.outcome, lift.requests[-1].goal) == (outcome, "up")
    assert json.loads(report.result)["mission"]["reason"] == "at the top"


def test_a_rejected_goal_fails_and_is_not_sent_again(bench, lift):
    lift.requests.clear()
    token = bench.start("lift")
    lift.decide(accept=False)
    report = bench.report(token)
    assert report.outcome == "failed" and "rejected" in report.reason
    assert len(lift.requests) == 1


@pytest.mark.parametrize(("succeeded", "outcome"), [(False, "unknown"), (True, "succeeded")])
def test_a_cancel_reaches_a_goal_that_is_not_accepted_yet(bench, lift, succeeded, outcome):
    token = bench.start("lift")
    lift.asked()
    bench.performer.cancel()
    lift.decide()
    lift.told_to_cancel()
    lift.finish(succeeded)
    assert bench.report(token).outcome == outcome


def test_a_goal_left_running_is_cancelled_by_its_own_robot_and_no_other(bench, robot):
    door, only_door = SlowAction(robot, "door"), {"door": ACTIONS["door"]}
    with Bench(bench.probe, only_door, "neighbour"):
        until(lambda: robot.node.count_subscribers("door/_action/status") == 2, "the neighbour")
        token = bench.start("door")
        door.decide()
        with pytest.raises(TimeoutError):
            until(lambda: door.slots.cancelled, "a cancel", seconds=1)
    with Bench(bench.probe, only_door):  # The same name and no memory, as after a restart.
        door.told_to_cancel()
    door.finish(False)
    assert bench.report(token).outcome == "unknown"


def test_a_server_that_goes_away_leaves_the_outcome_unknown(bench, robot):
    with closing(Probe(robot.namespace)) as probe:
        service = SlowService(probe, Trigger, "dying")
        bench.discover(probe)
        token = bench.start("dying_call")
        service.called()
    assert bench.report(token).outcome == "unknown"
    with closing(Probe(robot.namespace)) as probe:
        action = SlowAction(probe, "dying")
        bench.discover(probe)
        token = bench.start("dying_goal")
        action.decide()
        probe.between_callbacks(action.slots._server.destroy)
    assert bench.report(token).outcome == "unknown"


def test_with_nobody_at_the_far_end_it_is_unavailable(bench):
    with Bench(bench.probe, ACTIONS, "b") as caller, Bench(bench.probe, ACTIONS, "c") as speaker:
        tries = {"no_goal": bench, "no_call": caller, "no_topic": speaker}  # at once, to save time
        for each, token in [(each, each.start(name)) for name, each in tries.items()]:
            report = each.report(token)
            assert report.outcome == "unavailable" and "/nobody" in report.reason


def test_it_reports_from_the_executor_and_close_cancels_the_goal(robot):
    node = node_beside(robot, "closing")
    executor, reports = SingleThreadedExecutor(context=node.context), []
    executor.add_node(node)
    server = SlowAction(robot, "crane")
    actions = declared(f"crane: {{action: crane, {GOAL}}}")
    performer = RosPerformer(node, actions, reports.append)
    performer.perform("refused", actions["crane"], {"goal": 1})
    performer.perform("sent", actions["crane"], {})
    assert reports == []
    until(lambda: executor.spin_once(0.01) or server.requests, "the goal")
    assert [report.token for report in reports] == ["refused"]
    server.decide()
    ender = threading.Thread(target=lambda: server.told_to_cancel() or server.finish(False))
    ender.start()
    performer.close()
    ender.join()
    assert server.slots.current is None
    until(lambda: executor.spin_once(0.01) or len(reports) == 2, "the report")
    assert all(timer.is_canceled() for timer in node.timers)
    node.destroy_node()


def test_a_lane_cancels_only_its_own_task(bench, lift, robot):
    reports, door = [], SlowService(robot, Trigger, "gate")
    lane, token = bench.performer.lane(reports.append), bench.start("lift")
    lift.decide()
    lane.perform("gate", ACTIONS["gate"], {})
    door.reply(success=True)
    lane.cancel()
    (report,) = until(lambda: reports, "the lane's report")
    assert (report.token, report.outcome) == ("gate", "succeeded") and not lift.slots.cancelled
    lift.finish(True)
    assert bench.report(token).outcome == "succeeded"
