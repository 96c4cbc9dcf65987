"""An agent, the bridge and the node. Each Agent also checks that stdout held only protocol."""

import json
import os
import signal
import subprocess
from contextlib import closing

import anyio
import pytest
from mcp import Client, StdioServerParameters
from puppet import PATIENT, PLACES, Puppet, shared_rig, then
from worldbrain_interfaces.msg import Mission

from testbed.probe import until
from testbed.processes import crash, ros_args
from testbed.stdio_agent import Agent
from worldbrain_ros.ros.client import NodeConnection

# The calls that each level adds.
ALLOWED = {
    "observe": {"status": {}, "reason": {"goal": "C"}, "stop": {}},
    "drive": {
        "execute": {"goal": "nowhere"},
        "learn": {"path": ["A", "C"], "success": True},
        "knowledge_add": {"from": "C", "to": "A"},
    },
    "edit": {
        "add_place": {"name": "D", "at": [4, 1]},
        "set_world": {"nodes": ["CHARGE"], "edges": [], "coord": {"CHARGE": [0, 0]}},
    },
    "operator": {"release": {}, "set_closures": {}},
}


def bridge(rig):
    return Agent(["mcp_bridge", "--namespace", rig.namespace], rig.folder / "bridge.log")


def node_with_mcp(rig):
    words = ros_args({**PATIENT, "state_dir": rig.state}, rig.namespace)
    return Agent(["worldbrain_node", *words, "--", "--mcp"], rig.folder / "node.log")


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with shared_rig(tmp_path_factory) as rig:
        rig.start("worldbrain_node", PATIENT)
        rig.robot = Puppet(rig.probe)
        yield rig


@pytest.mark.parametrize("access", ["observe", "drive", "edit"])
def test_the_node_enforces_agent_access(rig, access):
    rig.start("worldbrain_node", {} if access == "drive" else {"agent_access": access})
    command = StdioServerParameters(
        command="worldbrain",
        args=["mcp", "--ros", "--namespace", rig.namespace],
        env=dict(os.environ),
    )

    async def try_everything():
        refusals = {}
        async with Client(command, read_timeout_seconds=60) as client:
            rig.probe.call("status")
            for calls in ALLOWED.values():
                for tool, arguments in calls.items():
                    if (result := await client.call_tool(tool, arguments)).is_error:
                        refusals[tool] = json.loads(result.content[0].text)["code"]
        return refusals

    above = list(ALLOWED)[list(ALLOWED).index(access) + 1 :]
    assert anyio.run(try_everything) == {t: "forbidden" for level in above for t in ALLOWED[level]}
    records = rig.probe.call("history", kind="refusal")["records"]
    recorded = [r["summary"].split()[1] for r in records[::-1] if not r["mission"]]
    assert recorded == [tool for level in above for tool in ALLOWED[level]]
    assert all(r["caller"].startswith("agent:") for r in records)
    places = ["CHARGE"] if access == "edit" else list(PLACES)
    assert rig.probe.call("world_info")["nodes"] == places


@pytest.mark.parametrize("how", ["stdin closes", "SIGINT", "SIGKILL"])
def test_a_mission_stops_when_its_bridge_goes(stage, how):
    robot = stage.robot.reset()
    with bridge(stage) as agent:
        assert agent.call("execute", goal="C")["state"] == "running"
        agent.send("status", wait_s=50)
        if how == "stdin closes":
            agent.leave()
        elif how == "SIGKILL":
            crash(agent.process)
        else:
            agent.process.send_signal(signal.SIGINT)
        assert agent.process.wait(30) == (-signal.SIGKILL if how == "SIGKILL" else 0)
        robot.ending("stopped", "agent_lost")


def test_a_trip_home_goes_on_without_the_agent(stage):
    robot = stage.robot.reset()
    with bridge(stage) as agent:
        agent.call("execute", goal="C")
        robot.at, robot.percent = (1.0, 0.0), 15
        robot.probe.status_when(lambda s: s["mission"]["goal"] == "CHARGE", "the trip home")
        robot.probe.call("stop")
        assert agent.call("execute", goal="CHARGE")["state"] == "running"
    assert_goes_on(robot, "CHARGE")


def test_a_parameter_lets_a_mission_go_on_without_the_agent(rig):
    rig.start("worldbrain_node", {**PATIENT, "stop_without_agent": False})
    robot = Puppet(rig.probe)
    with bridge(rig) as agent:
        robot.ready()
        assert agent.call("execute", goal="B")["state"] == "running"
    assert_goes_on(robot, "B")


def assert_goes_on(robot, goal):
    assert robot.probe.call("status", wait_s=0.5)["mission"]["state"] == "running"
    robot.at = PLACES[goal]
    robot.ending("succeeded", "arrived")


def test_an_agents_flood_is_refused_and_its_stop_gets_through(stage):
    robot = stage.robot.reset()
    with bridge(stage) as agent:
        robot.set_off()
        agent.call("status")
        flood = [agent.send("status", wait_s=50) for _ in range(300)]
        assert agent.answer(flood[-1])["code"] == "busy"
        assert agent.call("stop")["stopped"]
        assert {agent.answer(call).get("code") for call in flood} == {None, "busy"}

        # A stop voids an execute that was sent just before it.
        execute, stop = agent.send("execute", goal="C"), agent.send("stop")
        agent.answer(stop)
        agent.answer(execute)
        assert agent.call("status")["mission"]["state"] == "stopped"


def test_a_connection_whose_queues_are_full_still_sends_every_closure(stage):
    stage.robot.reset().set_off()
    with closing(NodeConnection(stage.namespace, agent=False)) as operator:
        flood = [operator.submit("status", {"wait_s": 50}) for _ in range(150)]
        assert flood[-1].exception(30).code == "busy"
        closures = [operator.submit("set_closures", {"places": p}) for p in [["A"], []] * 20]
        assert [closure.result(30)["hard"] for closure in closures] == [["A"], []] * 20
        assert not flood[0].done()
        assert operator.call("stop", {})["stopped"]


def test_a_large_world_arrives_whole_unless_it_is_refused(stage):
    stage.robot.reset().set_off()
    world = {"nodes": [f"{n:200}" for n in range(6000)], "edges": [{"from": "last", "to": "last"}]}
    with closing(NodeConnection(stage.namespace, agent=False)) as operator:
        assert operator.submit("set_world", world).exception(30).code == "busy"
        operator.call("stop", {})
        assert "edges[0].from: 'last'" in operator.submit("set_world", world).exception(30).message


def test_the_bridge_outlives_a_node_that_is_absent_killed_or_restarted(rig):
    where = f"domain {os.environ['ROS_DOMAIN_ID']}, namespace /{rig.namespace}"
    robot, beats = Puppet(rig.probe), rig.probe.record(Mission, "worldbrain/mission")

    def start_and_wait():
        # A restarted node may discover the bridge's heartbeat seconds after its requests.
        node = rig.start("worldbrain_node", PATIENT | {"agent_timeout_s": 60})
        robot.ready()
        call = agent.send("execute", goal="C", wait_s=50)
        then(beats, lambda beat: beat.driving, "the mission")
        return node, call

    def assert_unreachable(call, words):
        answer = agent.answer(call)
        assert answer["code"] == "node_unreachable"
        assert where in answer["reason"] and words in answer["reason"]

    with bridge(rig) as agent:
        assert_unreachable(agent.send("execute", goal="A"), "No worldbrain node")
        node, call = start_and_wait()
        question = agent.send("status", wait_s=50)
        agent.call("world_info")  # by when the question has been sent too
        crash(node)
        assert_unreachable(call, "check status")
        assert agent.answer(question)["reason"].endswith(f"{where} fell silent.")

        node, call = start_and_wait()
        crash(node)
        rig.start("worldbrain_node", PATIENT)  # so soon that the heartbeat hardly pauses
        assert_unreachable(call, "check status")
        robot.ready()
        assert agent.call("status")["mission"]["code"] == "interrupted"


def test_no_first_reply_is_lost_to_discovery(stage):
    stage.robot.reset()
    for _ in range(5):
        connection = NodeConnection(stage.namespace, agent=False)
        try:
            assert connection.call("world_info", {})["edgeCount"] == 10
        finally:
            connection.close()


def test_the_command_line_is_the_operator(stage):
    robot = stage.robot.reset()
    robot.estop(True)
    robot.probe.status_when(lambda status: status["estop"], "the e-stop")
    robot.estop(False)
    command = ["worldbrain", "call", "release", "--ros", "--namespace", stage.namespace]
    environment = {**os.environ, "RCUTILS_LOGGING_USE_STDOUT": "1"}
    output = subprocess.check_output(command, env=environment, timeout=60)
    assert json.loads(output) == {"ok": True, "released": True}


@pytest.mark.parametrize(("how", "code"), [("stdin closes", "agent_lost"), ("SIGTERM", "shutdown")])
def test_the_node_serves_mcp_on_its_own_stdio(rig, how, code):
    robot, beats = Puppet(rig.probe), rig.probe.record(Mission, "worldbrain/mission")
    with node_with_mcp(rig) as agent:
        robot.ready()
        assert agent.call("status")["carrier"] == "ros"
        assert agent.call("add_place", name="D", at=[4, 1])["code"] == "forbidden"
        assert agent.call("execute", goal="C")["state"] == "running"
        if how == "SIGTERM":
            agent.process.terminate()
            agent.process.wait(30)
        assert agent.leave() == 0
    until(lambda: (beats[-1].state, beats[-1].code) == ("stopped", code), "the last heartbeat")
    assert "Ready" in rig.logs() and "Traceback" not in rig.logs()
