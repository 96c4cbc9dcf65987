"""One MCP server for two nodes, and for a third that is not there."""

import signal
import subprocess
import time
from contextlib import closing

import pytest
from puppet import PATIENT, PLACES, Puppet, shared_rig

from testbed.stdio_agent import Agent
from worldbrain_ros.operations.queues import POLICIES
from worldbrain_ros.ros.client import NodeConnection


@pytest.fixture(scope="module")
def rigs(tmp_path_factory):
    with shared_rig(tmp_path_factory) as one, shared_rig(tmp_path_factory) as two:
        for rig in (one, two):
            rig.start("worldbrain_node", PATIENT | {"agent_timeout_s": 60})
            rig.robot = Puppet(rig.probe)
        yield one, two


def namespaces(*names):
    return [word for name in names for word in ("--namespace", name)]


def server(rigs, *others):
    words = namespaces(*(rig.namespace for rig in rigs), *others)
    agent = Agent(["worldbrain", "mcp", "--ros", *words], rigs[0].folder / "bridge.log")
    for rig in rigs:
        rig.robot.reset()
    return agent


def test_an_agent_commands_each_and_stops_all_while_one_is_away(rigs):
    one, two = rigs
    with server(rigs, "away") as agent:
        two.robot.at = PLACES["B"]
        two.robot.ready()
        for rig in rigs:
            assert agent.call("status", robot=rig.namespace)["robot"] == rig.namespace
        told = agent.call("robots", goal="C")
        assert [row["ok"] for row in told["robots"]] == [True, True, False]
        assert told["soonest"] == two.namespace
        assert agent.call("execute", goal="C")["code"] == "invalid_argument"

        lost = agent.send("execute", goal="C", robot="away")
        for rig in rigs:
            assert agent.call("execute", goal="C", robot=rig.namespace)["state"] == "running"
        two.processes["worldbrain_node"].send_signal(signal.SIGSTOP)
        try:
            stop = agent.call("stop")
            one.robot.ending("stopped", "stop_requested")
        finally:
            two.processes["worldbrain_node"].send_signal(signal.SIGCONT)
        assert [row["ok"] for row in stop["robots"]] == [True, False, False] and not stop["ok"]
        two.robot.ending("stopped", "stop_requested")
        assert agent.answer(lost)["code"] in ("stop_requested", "node_unreachable")


def test_the_list_fits_the_access_and_a_cancellation_reaches_the_node(rigs):
    name, robot = rigs[0].namespace, rigs[0].robot
    with server(rigs) as agent:
        for rig in rigs:
            agent.call("status", robot=rig.namespace)
        tools = agent.tools()
        assert "set_world" not in tools and "robot" in tools["execute"]["inputSchema"]["required"]
        assert "required" not in tools["stop"]["inputSchema"]

        order = agent.send("execute", goal="C", wait_s=50, robot=name)
        robot.probe.status_when(lambda s: (s["mission"] or {}).get("phase"), "the trip")
        for _ in range(2):
            others = range(POLICIES["mission"].share - 1)
            waits = [agent.send("status", wait_s=50, robot=name) for _ in others]
            assert agent.call("status", robot=name)["code"] == "busy"
            for call in waits:
                agent.cancel(call)
            assert agent.call("status", robot=name)["mission"]["state"] == "running"
        agent.cancel(order)
        robot.ending("stopped", "call_cancelled")


def test_a_cancellation_that_crosses_the_answer_still_stops_the_trip(rigs):
    robot = rigs[0].robot.reset()
    with closing(NodeConnection(rigs[0].namespace, agent=True)) as connection:
        order = connection.submit("execute", {"goal": "C"})
        assert order.result(30)["state"] == "running"
        order.withdraw()
        robot.ending("stopped", "call_cancelled")


def test_the_stop_command_stops_each_and_fails_for_one_that_is_away(rigs):
    for rig in rigs:
        rig.robot.reset().set_off()
    words = namespaces("away", *(rig.namespace for rig in rigs))
    began = time.monotonic()
    done = subprocess.run(
        ["worldbrain", "stop", *words], capture_output=True, text=True, timeout=60, check=False
    )
    assert done.returncode == 1 and "NOT confirmed by away, which" in done.stderr
    assert time.monotonic() - began > 9, "It gave up before DDS may have found a node."
    for rig in rigs:
        rig.robot.ending("stopped", "stop_requested")
