"""Starting, signalling and killing the executables."""

import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Twist
from nav_msgs.msg import Path
from puppet import PATIENT, Puppet, then
from rclpy.action import ActionClient
from std_msgs.msg import Bool
from worldbrain_interfaces.action import Execute
from worldbrain_interfaces.msg import Mission

from testbed.probe import until
from testbed.processes import crash, ros_args, running
from testbed.rig import Rig

WITHOUT_MCP = """
import sys
sys.modules["mcp"] = None
from worldbrain_ros.cli.executables import node
sys.exit(node())
"""


def moving(twist):
    return twist != Twist()


def driving_robot(rig):
    rig.start("worldbrain_node", PATIENT)
    rig.start("waypoint_follower", {"pose.timeout_s": 10})
    robot, commands = Puppet(rig.probe), rig.probe.record(Twist, "cmd_vel")
    robot.ready()
    robot.set_off()
    then(commands, moving, "the robot to be driven")
    return robot, commands


def interrupt_twice(process):
    """As under launch, where Ctrl-C reaches the process and launch then sends its own."""
    process.send_signal(signal.SIGINT)
    while process.poll() is None:
        process.send_signal(signal.SIGINT)
        try:
            return process.wait(0.02)
        except subprocess.TimeoutExpired:
            continue
    return process.returncode


def terminate(process):
    process.terminate()
    return process.wait(30)


@pytest.mark.parametrize("end", [interrupt_twice, terminate])
def test_a_signal_leaves_the_robot_stopped(rig, end):
    actions = ActionClient(rig.probe.node, Execute, "worldbrain/execute")
    paths = rig.probe.record(Path, "worldbrain/path")
    robot, commands = driving_robot(rig)
    assert end(rig.processes["waypoint_follower"]) == 0
    until(lambda: not moving(commands[-1]), "the follower's last zero")

    feedback, goal = [], Execute.Goal(goal="A", replace=True)
    until(actions.server_is_ready, "the action")
    sent = rig.probe.between_callbacks(actions.send_goal_async, goal, feedback.append)
    ended = rig.probe.between_callbacks(rig.probe.result(sent, "the goal").get_result_async)
    until(lambda: feedback and paths[-1].poses, "the new mission")
    assert end(rig.processes["worldbrain_node"]) == 0
    until(lambda: not paths[-1].poses, "an empty path")
    result = robot.probe.result(ended, "the goal's result")
    assert (result.status, result.result.mission.code) == (GoalStatus.STATUS_ABORTED, "shutdown")
    assert "Traceback" not in rig.logs()


def test_an_estop_that_only_the_follower_hears_latches_in_the_node(rig):
    rig.start("worldbrain_node", PATIENT, remap=["estop:=unheard"])
    rig.start("waypoint_follower", {"pose.timeout_s": 10})
    robot, commands = Puppet(rig.probe), rig.probe.record(Twist, "cmd_vel")
    robot.ready()
    robot.set_off()
    then(commands, moving, "the robot to be driven")
    estop = rig.probe.publisher(Bool, "estop", listeners=2)
    until(
        lambda: estop.publish(Bool(data=True)) or not moving(commands[-1]), "the follower to stop"
    )
    estop.publish(Bool(data=False))
    robot.ending("stopped", "estop")
    assert rig.probe.call("status")["estop"]


@pytest.mark.parametrize(
    ("ignoring", "number"),
    [("", signal.SIGINT), ("INT", signal.SIGINT), ("", signal.SIGTERM), ("", signal.SIGHUP)],
    ids=["ctrl-c", "ctrl-c-on-a-background-job", "kill", "hangup"],
)
def test_a_signal_to_a_waiting_execute_stops_the_robot(rig, ignoring, number):
    rig.start("worldbrain_node", PATIENT)
    robot = Puppet(rig.probe)
    robot.ready()
    shell = ["env", f"--ignore-signal={ignoring}" if ignoring else "--default-signal"]
    call = ["worldbrain", "call", "--ros", "--namespace", rig.namespace]
    command = [*shell, *call, "execute", '{"goal": "C", "wait_s": 50}']
    with running(command, rig.folder / "call.log") as caller:
        rig.probe.status_when(lambda status: status["mission"], "the mission")
        caller.send_signal(number)
        robot.ending("stopped", "stop_requested")
        assert caller.wait(30) == 130


def test_after_kill_9_the_robot_stops_and_nothing_resumes(rig):
    beats = rig.probe.record(Mission, "worldbrain/mission")
    robot, commands = driving_robot(rig)
    mission = rig.probe.call("status")["mission"]

    def restart():
        rig.start("worldbrain_node", PATIENT)
        return robot.ready()

    def kill():
        crash(rig.processes["worldbrain_node"])

    kill()
    until(lambda: not moving(commands[-1]), "the follower to miss the heartbeat")
    since = len(commands)
    after = restart()["mission"]
    assert (after["id"], after["state"], after["code"]) == (mission["id"], "stopped", "interrupted")
    assert not then(beats, lambda beat: beat.code == "interrupted", "a heartbeat").driving

    # An e-stop stays latched through a restart, although its input is false by then.
    robot.estop(True)
    rig.probe.status_when(lambda status: status["estop"], "the e-stop")
    rig.probe.call("status")  # which first waits for what is being stored
    robot.estop(False)
    kill()
    assert restart()["estop"]
    assert rig.probe.call("execute", goal="C")["code"] == "estop"
    robot.release()
    assert not any(map(moving, commands[since:]))
    robot.set_off()
    then(commands, moving, "the robot to be driven again")


def test_two_robots_share_no_topic_and_no_state(tmp_path):
    with ExitStack() as stack:
        one, two = (stack.enter_context(Rig(tmp_path)) for _ in range(2))
        for rig in (one, two):
            rig.start("worldbrain_node", {**PATIENT, "state_dir": ""})
        one.start("waypoint_follower")
        one.start("sim_carrier")
        one.probe.status_when(lambda status: not status["unknown"], "the first robot")
        one.probe.call("knowledge_add", **{"from": "C", "to": "A"})
        assert one.probe.call("execute", goal="C")["state"] == "running"
        status = two.probe.call("status")
        assert (status["pose"], status["battery"], status["mission"]) == (None, None, None)
        assert two.probe.call("knowledge_query", **{"from": "C"})["entries"] == []

        graph, space, names = one.probe.node, f"/{one.namespace}", set()
        for node in ("worldbrain", "waypoint_follower", "sim_carrier"):
            until(lambda n=node: (n, space) in graph.get_node_names_and_namespaces(), node)
            for kind in ("publisher", "subscriber", "service", "client"):
                names |= {*dict(getattr(graph, f"get_{kind}_names_and_types_by_node")(node, space))}
        outside = {name for name in names if not name.startswith(f"{space}/")}
        assert f"{space}/estop" in names
        assert outside <= {"/rosout", "/parameter_events", "/diagnostics", "/sim_robots"}


def test_a_second_node_on_a_state_folder_refuses_to_start_and_names_the_first(rig):
    first = rig.start("worldbrain_node", PATIENT)
    rig.probe.call("status")
    command = ["worldbrain_node", *ros_args({"state_dir": rig.state}, f"{rig.namespace}_2")]
    second = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert second.returncode != 0 and "Traceback" not in second.stderr
    assert f"the node /{rig.namespace}/worldbrain, process {first.pid} " in second.stderr
    assert rig.probe.call("stop")["ok"]


def test_a_warning_at_start_up_reaches_rosout_under_the_nodes_name(rig):
    lines, name = rig.probe.rosout(), f"{rig.namespace}.waypoint_follower"
    rig.start("waypoint_follower", {"colour": "red"})
    own = until(lambda: [line for line in lines if line.name == name], "a line on /rosout")
    assert "no such parameters: colour" in own[0].msg


def test_the_node_runs_without_the_mcp_sdk(rig):
    words = ros_args({"state_dir": rig.state, "no_go": ["A"], "battery.low": 25}, rig.namespace)
    with running([sys.executable, "-c", WITHOUT_MCP, *words], rig.folder / "node.log"):
        asked = subprocess.run(
            [sys.executable, "-c", WITHOUT_MCP, "--mcp"],
            capture_output=True,
            text=True,
            check=False,
        )
        assert (asked.returncode, asked.stdout) == (1, "") and "pip install" in asked.stderr
        assert rig.probe.call("reason", goal="C")["path"] == ["CHARGE", "B", "C"]
    assert "no such parameters: no_go" in rig.logs()


@pytest.mark.parametrize(
    ("executable", "words", "message"),
    [
        ("worldbrain_node", ["-p", "keepouts:=[A]"], "Did you mean keepout?"),
        ("worldbrain_node", ["-p", "keepout:=[Z]"], "Z"),
        ("waypoint_follower", ["-p", "max_speed:=-1.0"], "max_speed"),
        ("sim_carrier", ["world:=x", "--oops"], "--oops"),
        ("sim_carrier", ["-p", "start:=NOWHERE"], "start: 'NOWHERE' is not a place"),
    ],
)
def test_a_bad_parameter_is_named_and_nothing_starts(tmp_path, executable, words, message):
    command = [executable, "--ros-args", "-r", f"__ns:=/{tmp_path.name}", *words]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert ended.returncode == 1 and message in ended.stderr and "Traceback" not in ended.stderr
