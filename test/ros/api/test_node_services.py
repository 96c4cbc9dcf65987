"""The node's services, action and topics. The tests share one node, and play its robot."""

import json
import math
from collections import Counter

import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from puppet import PATIENT, PLACES, Puppet, shared_rig, then
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.action import ActionClient
from std_srvs.srv import Trigger
from worldbrain_interfaces.action import Execute
from worldbrain_interfaces.msg import CarrierReport, Mission
from worldbrain_interfaces.srv import Audit, Call, Learn, Reason

from testbed.probe import CallError, until
from worldbrain_ros.ros.support.qos import LATCHED


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with shared_rig(tmp_path_factory) as rig:
        node = rig.start("worldbrain_node", PATIENT)
        robot = Puppet(rig.probe)
        robot.actions = ActionClient(rig.probe.node, Execute, "worldbrain/execute")
        robot.paths = rig.probe.record(Path, "worldbrain/path")
        robot.waypoints = rig.probe.record(PoseStamped, "worldbrain/waypoint")
        robot.beats = rig.probe.record(Mission, "worldbrain/mission")
        until(lambda: robot.beats and robot.actions.server_is_ready(), "the node")
        yield robot
        assert node.poll() is None


@pytest.fixture
def robot(stage):
    return stage.reset()


@pytest.fixture
def probe(robot):
    return robot.probe


def point(stamped):
    return stamped.pose.position.x, stamped.pose.position.y


def trigger(probe, name):
    return probe.service(Trigger, f"worldbrain/{name}", Trigger.Request())


class Goal:
    def __init__(self, robot, **fields):
        self.probe, self.feedback = robot.probe, []
        sent = self.probe.between_callbacks(
            robot.actions.send_goal_async,
            Execute.Goal(**fields),
            lambda message: self.feedback.append(message.feedback.mission),
        )
        self.handle = self.probe.result(sent, "the goal's acceptance")
        self._result = self.probe.between_callbacks(self.handle.get_result_async)

    def running(self):
        until(lambda: self.feedback, "feedback")
        return self

    def cancel(self):
        sent = self.probe.between_callbacks(self.handle.cancel_goal_async)
        return self.probe.result(sent, "the cancellation")

    def outcome(self):
        result = self.probe.result(self._result, "the goal's result")
        return result.status, result.result.mission.state, result.result.mission.code


def test_reason_gives_the_protocols_answer(probe):
    request = Reason.Request(goal="C", hard=["A"], soft=["B"])
    answer = probe.service(Reason, "worldbrain/reason", request)
    assert (answer.status, answer.path, answer.cost) == ("optimal", ["CHARGE", "B", "C"], 6)
    assert [(s.result, s.w, s.soft, s.cost) for s in answer.steps] == [
        ("B", 2, 2, 4),
        ("C", 2, 0, 2),
    ]
    assert (answer.hard, answer.soft) == (["A"], ["B"])


@pytest.mark.parametrize(
    ("fields", "status", "code", "named"),
    [
        ({"goal": "C", "hard": ["A", "B"]}, "unknown", "blocked", "B"),
        ({"goal": "CHARGR"}, "unknown", "unknown_place", "CHARGE"),
        ({"goal": "C", "hard": ["Ж"]}, "unknown", "unknown_place", "Ж"),
        ({"goal": "x" * 100_000}, "error", "invalid_argument", "goal"),
    ],
)
def test_reason_says_why_it_has_no_answer(probe, fields, status, code, named):
    answer = probe.service(Reason, "worldbrain/reason", Reason.Request(**fields))
    assert (answer.status, answer.code, answer.path) == (status, code, [])
    assert math.isnan(answer.cost) and named in " ".join(answer.reason)


def test_audit_has_its_sections_and_names_bad_input(probe):
    def audit(**fields):
        return probe.service(Audit, "worldbrain/audit", Audit.Request(**fields))

    answer = audit(goal="C")
    assert (answer.status, answer.unknown) == ("valid", [])
    assert json.loads(answer.summary)["path"] == ["CHARGE", "B", "C"]
    assert all(map(json.loads, (answer.details, answer.evidence, answer.constraints)))
    blocked, empty, bad = audit(goal="C", hard=["A", "B"]), audit(), audit(goal="x" * 1000)
    assert (blocked.status, blocked.code) == ("warning", "blocked")
    assert empty.status != "valid" and empty.code
    assert (bad.status, bad.code) == ("error", "invalid_argument") and "goal" in bad.reason


def test_learn_counts_a_real_path_and_no_other(probe):
    def learn(*path):
        return probe.service(Learn, "worldbrain/learn", Learn.Request(path=path, success=True))

    answer = learn("C", "A")
    assert answer.ok and [(u.transition, u.confidence) for u in answer.updated] == [("C→A", 0.6)]
    before = probe.call("knowledge_query")["entries"]
    assert answer.knowledge_base_size == len(before)
    for bad in (learn(), learn("A", "CHARGE", "C"), learn("A", "nowhere")):
        assert not bad.ok and bad.code and bad.reason and not bad.updated
    assert probe.call("knowledge_query")["entries"] == before


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "named"),
    [
        ("", "", "unknown_tool", "reason"),
        ("raeson", "{}", "unknown_tool", "raeson"),
        ("reason", "{goal", "invalid_argument", "JSON"),
        ("reason", "[]", "invalid_argument", "object"),
        ("reason", "[" * 100_000, "invalid_argument", "JSON"),
        ("reason", '{"goal": 3}', "invalid_argument", "goal"),
        ("reason", '{"goal": "C", "hrad": []}', "invalid_argument", "hrad"),
        ("reason", '{"goal": "C", "\\u0000\\ud800": 1}', "invalid_argument", "reason"),
        ("execute", '{"goal": "C", "wait_s": NaN}', "invalid_argument", "wait_s"),
        ("set_world", '{"nodes": ["X"], "edges": [{"from": "X", "to": "Y"}]}', "invalid_", "Y"),
        ("reason", " " * (2 << 20), "invalid_argument", "1 MB"),
        ("set_world", " " * (17 << 20), "invalid_argument", "16 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_call_is_named_and_changes_nothing(probe, tool, arguments, code, named):
    answer = probe.service(Call, "worldbrain/call", Call.Request(tool=tool, arguments=arguments))
    assert not answer.ok and answer.code.startswith(code) and named in answer.reason
    assert probe.call("world_info")["nodes"] == list(PLACES)


def test_a_caller_that_is_not_the_operator_is_an_agent(probe):
    with pytest.raises(CallError, match="forbidden"):
        probe.call("release", caller="Operator ")
    assert "Forbidden: release {}" in probe.call("history")["records"][0]["summary"]


def test_the_path_advances_on_the_measured_pose_alone(robot, probe):
    mission = robot.set_off("C", via=["A"])
    route = [PLACES[name] for name in ("CHARGE", "A", "C")]
    until(lambda: list(map(point, robot.paths[-1].poses)) == route, "the whole path")
    until(lambda: point(robot.waypoints[-1]) == PLACES["A"], "the first waypoint")
    assert robot.paths[-1].header.frame_id == robot.waypoints[-1].header.frame_id == "map"
    late = probe.record(Path, "worldbrain/path", LATCHED)
    assert list(map(point, until(lambda: late, "the latched path")[0].poses)) == route
    beat = then(robot.beats, lambda beat: beat.id == mission["id"], "a heartbeat")
    assert (beat.driving, beat.visited, beat.path) == (True, ["CHARGE"], ["CHARGE", "A", "C"])

    robot.at = PLACES["A"]
    until(lambda: point(robot.waypoints[-1]) == PLACES["C"], "the second waypoint")
    assert probe.call("status")["mission"]["state"] == "running"
    robot.at = PLACES["C"]
    assert robot.ending("succeeded", "arrived")["visited"] == ["CHARGE", "A", "C"]
    until(lambda: not robot.paths[-1].poses, "an empty path")
    assert not then(robot.beats, lambda beat: beat.state == "succeeded", "a heartbeat").driving


def test_stop_empties_the_path_and_sends_the_robots_own_pose(robot, probe):
    robot.set_off()
    robot.at = (0.5, 0.125)
    robot.ready()
    assert trigger(probe, "stop") == Trigger.Response(success=True, message="Stopped.")
    robot.ending("stopped", "stop_requested")
    until(lambda: point(robot.waypoints[-1]) == robot.at, "the robot's own pose")
    until(lambda: not robot.paths[-1].poses, "an empty path")
    assert trigger(probe, "stop").message == "No mission was running."


@pytest.mark.parametrize("arguments", ["{oops", '{"hard": 1}', " " * (17 << 20)], ids=len)
def test_stop_works_whatever_its_arguments(robot, probe, arguments):
    robot.set_off()
    probe.service(Call, "worldbrain/call", Call.Request(tool="stop", arguments=arguments))
    robot.ending("stopped", "stop_requested")


def test_an_estop_latches_until_it_is_let_go_and_released(robot, probe):
    robot.set_off()
    robot.estop(True)
    stopped = robot.ending("stopped", "estop")
    until(lambda: not robot.paths[-1].poses, "an empty path")
    refusal = trigger(probe, "release")
    assert not refusal.success and "still true" in refusal.message
    robot.estop(False)
    assert probe.call("execute", goal="C")["code"] == "estop"
    robot.release()
    assert probe.call("status")["mission"] == stopped
    assert trigger(probe, "release").message == "No e-stop was latched."
    robot.set_off()


def test_the_carrier_report_is_latched_and_names_its_sources(robot, probe):
    robot.percent = 15
    robot.ready()
    reports = probe.record(CarrierReport, "worldbrain/carrier_report", LATCHED)
    report = until(lambda: reports and reports[-1].battery == 15 and reports[-1], "the report")
    assert report.battery_low and report.hard == ["A", "B", "C"]
    assert {(c.kind, c.source) for c in report.constraints} == {("hard", "battery")}
    late = probe.record(CarrierReport, "worldbrain/carrier_report", LATCHED)
    assert until(lambda: late, "the latched report") == [report]


def test_the_action_gives_feedback_and_succeeds_on_arrival(robot):
    goal = Goal(robot, goal="C").running()
    robot.at = PLACES["B"]
    until(lambda: goal.feedback[-1].visited == ["CHARGE", "B"], "feedback from B")
    robot.at = PLACES["C"]
    assert goal.outcome() == (GoalStatus.STATUS_SUCCEEDED, "succeeded", "arrived")


@pytest.mark.parametrize("wait", [True, False], ids=["driving", "at once"])
def test_cancelling_stops_the_robot(robot, probe, wait):
    goal = Goal(robot, goal="C")
    assert (goal.running() if wait else goal).cancel().goals_canceling
    assert goal.outcome() == (GoalStatus.STATUS_CANCELED, "stopped", "stop_requested")
    assert (probe.call("status")["mission"] or {}).get("state") != "running"
    until(lambda: not robot.paths[-1].poses, "an empty path")


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"goal": "nowhere"}, "unknown_place"),
        ({"goal": "C", "hard": ["A", "B"]}, "blocked"),
        ({"goal": "C", "via": ["A"] * 101}, "invalid_argument"),
    ],
)
def test_a_refused_goal_is_aborted_with_its_code(robot, fields, code):
    assert Goal(robot, **fields).outcome() == (GoalStatus.STATUS_ABORTED, "refused", code)


def test_a_second_goal_is_refused_unless_it_replaces(robot, probe):
    first = Goal(robot, goal="C").running()
    assert Goal(robot, goal="A").outcome() == (GoalStatus.STATUS_ABORTED, "refused", "busy")
    second = Goal(robot, goal="A", replace=True).running()
    assert first.outcome() == (GoalStatus.STATUS_ABORTED, "stopped", "replaced")
    assert not first.cancel().goals_canceling
    assert probe.call("status")["mission"]["state"] == "running"
    trigger(probe, "stop")
    assert second.outcome() == (GoalStatus.STATUS_ABORTED, "stopped", "stop_requested")


def test_a_flood_is_refused_at_once_and_a_stop_gets_through(robot, probe):
    robot.set_off()
    waiting = Call.Request(tool="status", arguments='{"wait_s": 50}')
    flood = [probe.ask(Call, "worldbrain/call", waiting) for _ in range(300)]
    # The refusals come while the mission runs, and so before any call that was taken has ended.
    assert probe.result(flood[-1], "a refusal").code == "busy"
    assert not flood[0].done()
    assert probe.call("stop")["stopped"]
    codes = Counter(probe.result(call, "every answer").code for call in flood)
    assert codes == {"": 32, "busy": 268}


def test_every_parameter_is_described_and_every_number_has_a_range(probe):
    listed = probe.service(ListParameters, "worldbrain/list_parameters", ListParameters.Request())
    names = sorted({*listed.result.names} - {"use_sim_time", "start_type_description_service"})
    request = DescribeParameters.Request(names=names)
    described = probe.service(DescribeParameters, "worldbrain/describe_parameters", request)
    by_name = {descriptor.name: descriptor for descriptor in described.descriptors}
    assert {"world", "state_dir", "driver", "agent_access"} <= by_name.keys()
    assert all(d.description and d.read_only for d in by_name.values())
    assert all(d.floating_point_range for name, d in by_name.items() if name.endswith("_s"))
    assert by_name["agent_access"].additional_constraints == "One of: observe, drive, edit"
