"""The bridge, the node, the follower and the simulated robot, on real DDS and a real Mosquitto."""

import json
import subprocess
import sys

import pytest
from actions.action_bench import SlowService
from puppet import PATIENT, shared_rig
from rcl_interfaces.srv import GetParameters, ListParameters
from std_srvs.srv import SetBool

from testbed.fleet import messages
from testbed.fleet.mosquitto import Mosquitto, need_mosquitto, passwords
from testbed.probe import until
from testbed.processes import crash, ros_args

USER, PASSWORD, SERIAL = "robot", "hunter2-of-the-fleet", "0042"
ROOM = {
    "nodes": ["A", "B", "C"],
    "docks": ["A"],
    "coord": {"A": [0, 0], "B": [0.7, 0], "C": [1.4, 0]},
    "edges": [{"from": "A", "to": "B", "both": True}, {"from": "B", "to": "C", "both": True}],
}
ACTIONS = """
lid: {service: lid, type: std_srvs/SetBool, timeout_s: 300,
      arguments: {open: {field: data, type: boolean}}}
"""
WITHOUT_PAHO = """
import sys
sys.modules["paho"] = None
from worldbrain_ros.cli.executables import vda5050_bridge
sys.exit(vda5050_bridge())
"""


class Site:
    """Each test finds the robot at A with no order, and leaves it so."""

    def __init__(self, rig):
        from testbed.fleet.master import Master

        self.rig, self.probe, folder = rig, rig.probe, rig.folder
        (world := folder / "room.json").write_text(json.dumps(ROOM))
        (actions := folder / "actions.yaml").write_text(ACTIONS)
        (login := folder / "login").write_text(f"{USER}\n{PASSWORD}\n")
        self.broker = rig.enter_context(Mosquitto(folder, passwords(folder, USER, PASSWORD)))
        self.master = rig.enter_context(Master(self.broker.port, SERIAL, (USER, PASSWORD)))
        self.lid = SlowService(rig.probe, SetBool, "lid")
        self.rosout = rig.probe.rosout()
        self._node = {**PATIENT, "world": world, "actions_file": actions}
        self._bridge = {
            "broker": self.broker.url,
            "manufacturer": messages.MANUFACTURER,
            "serial_number": SERIAL,
            "credentials_file": login,
        }
        self.start_bridge()
        rig.start_robot(self._node)
        self.master.when("state", lambda state: "agvPosition" in state, errors=[])

    def start_bridge(self):
        self.rig.start("vda5050_bridge", self._bridge)

    def start_node(self):
        self.rig.start("worldbrain_node", self._node)

    def crash(self, executable):
        self.master.mark()
        crash(self.rig.processes[executable])


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    need_mosquitto()
    with shared_rig(tmp_path_factory) as rig:
        yield Site(rig)


@pytest.fixture
def site(shared):
    shared.lid.requests.clear()
    yield shared
    print(shared.rig.logs())


def lid(name):
    return {"actions": [messages.action("lid", name=name, open=True)]}


def back(state):
    return "agvPosition" in state


def test_an_order_with_a_horizon_an_update_and_an_action(site):
    master = site.master
    master.order("A B | C", "whole", extra={"B": lid("open")})
    assert master.action("open", "RUNNING")["lastNodeId"] == "B"
    site.lid.reply(success=True)
    state = master.action("open")
    assert state["nodeStates"] == [{"nodeId": "C", "sequenceId": 4, "released": False}]
    assert state["agvPosition"]["x"] == pytest.approx(0.7, abs=0.3) and state["newBaseRequest"]
    assert [request.data for request in site.lid.requests] == [True]

    master.order("B C B A", "whole", update=1, first=2)
    state = master.stands_at("A", orderUpdateId=1, nodeStates=[], errors=[])
    assert state["agvPosition"]["x"] == pytest.approx(0, abs=0.3)
    assert site.probe.call("status")["fleet"]["order"]["state"] == "succeeded"


def test_an_order_outlives_the_bridge_and_nothing_is_done_twice(site):
    master = site.master
    order = messages.order("A B A", "kept", extra={"B": lid("once")}, serial_number=SERIAL)
    master.send("order", order)
    site.lid.called()
    site.crash("vda5050_bridge")
    master.when("connection", connectionState="CONNECTIONBROKEN")
    site.lid.reply(success=True)
    site.probe.status_when(lambda now: now["fleet"]["order"]["state"] == "succeeded", "its end")
    trip = site.probe.call("status")["mission"]

    site.start_bridge()
    master.when("connection", connectionState="ONLINE")
    master.stands_at("A", orderId="kept", lastNodeSequenceId=4)
    master.send("order", order)
    state = master.state()
    assert (state["nodeStates"], state["errors"], state["driving"]) == ([], [], False)
    assert site.probe.call("status")["mission"]["id"] == trip["id"]
    assert len(site.lid.requests) == 1


def test_an_order_outlives_the_node_and_waits_to_be_told_to_go_on(site):
    master = site.master
    master.order("A B A", "halted", extra={"A-B": {"maxSpeed": 0.3}})
    master.when("state", driving=True)
    site.crash("worldbrain_node")
    assert master.error("nodeUnreachable")["errors"][-1]["errorLevel"] == "FATAL"
    master.mark()
    site.start_node()
    state = master.when("state", back)
    assert (state["orderId"], state["paused"], state["driving"]) == ("halted", True, False)
    assert state["nodeStates"][-1]["sequenceId"] == 4
    master.when("factsheet")
    master.instant("stopPause")
    master.stands_at("A", lastNodeSequenceId=4, paused=False, errors=[])


def test_a_cancel_waits_for_a_node_that_is_away(site):
    master = site.master
    master.order("A | B", "cancelled")
    master.when("state", orderId="cancelled")
    site.crash("worldbrain_node")
    cancel = master.instant("cancelOrder")
    master.error("nodeUnreachable")
    site.start_node()
    assert master.action(cancel)["nodeStates"] == []
    assert site.probe.call("status")["fleet"]["order"]["state"] == "cancelled"


def test_the_password_shows_nowhere(site):
    probe, bridge = site.probe, "vda5050_bridge"
    listed = probe.service(ListParameters, f"{bridge}/list_parameters", ListParameters.Request())
    asked = GetParameters.Request(names=listed.result.names)
    values = str(probe.service(GetParameters, f"{bridge}/get_parameters", asked))
    assert site.broker.url in values

    url = site.broker.url.replace("//", f"//{USER}:{PASSWORD}@")
    assert "credentials_file" in refusal(site, {"broker": url})
    login = f"Connected to the broker 127.0.0.1:{site.broker.port}"
    until(lambda: login in str(site.rosout), "the bridge's login on /rosout")
    for text in (values, site.rig.logs(), str(site.rosout)):
        assert PASSWORD not in text
    stored = [file.read_bytes() for file in site.rig.state.rglob("*") if file.is_file()]
    assert stored and not any(PASSWORD.encode() in content for content in stored)


def refusal(site, parameters, program=("vda5050_bridge",), more=()):
    """What a bridge says that does not start."""
    words = ros_args({"broker": site.broker.url, **parameters}, site.rig.namespace)
    done = subprocess.run(
        [*program, *words, *more], capture_output=True, text=True, timeout=60, check=False
    )
    said = done.stdout + done.stderr
    assert done.returncode == 1 and "Traceback" not in said and PASSWORD not in said
    return said


def test_a_serial_number_that_has_lost_its_zeros_is_refused(site):
    assert "in quotes" in refusal(site, {}, more=["-p", f"serial_number:={SERIAL}"])


def test_without_the_mqtt_client_it_says_what_to_install(site):
    assert 'pip install "paho-mqtt' in refusal(site, {}, [sys.executable, "-c", WITHOUT_PAHO])
