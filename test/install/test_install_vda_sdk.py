"""The MasterClient of PyPI's vda5050-sdk, which speaks VDA 5050 2.1, drives the robot."""

import sys
from pathlib import Path

import pytest
from masters import CRAWL, WORLD, online
from newcomer import install

from testbed.fleet.messages import action, order, position
from testbed.probe import until
from testbed.processes import crash
from worldbrain_ros.formats.files import load_world

pytestmark = pytest.mark.timeout(1200)

FOLDER = Path(__file__).with_name("vda_sdk")


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vda_sdk") / "venv"
    requirements = f"--requirement={FOLDER / 'requirements.txt'}"
    return install(sys.executable, folder, requirements) / "python"


@pytest.fixture
def robot(python, tmp_path):
    with online(tmp_path, python, FOLDER / "master.py") as site:
        yield site


@pytest.fixture
def master(robot):
    return robot.master


def dispatch(master, route, name="o1", **extra):
    """The library sends no order unless the robot is within its first node's deviation."""
    world, first = load_world(WORLD), route.split()[0]
    start = extra.get(first) or position(
        *world.position(world.places.index(first)), allowedDeviationXY=0.3
    )
    since = master.send("dispatch", order(route, name, extra={**extra, first: start}))
    assert master.wait("dispatched", since)["decision"] == "ACCEPT_NEW"
    return since


def set_off(robot):
    dispatch(robot.master, "CHARGE SOUTH_1 SOUTH_2", **CRAWL)
    robot.wait_until_under_way()


def finish(master, command, kind):
    def finished():
        states = [each for state in master.seen("state", since) for each in state["actionStates"]]
        return (kind, "FINISHED") in [(each["actionType"], each["actionStatus"]) for each in states]

    since = master.send(command)
    until(finished, f"{kind} to finish")


def completed(master, since=0):
    return master.seen("progress", since, kind="ORDER_COMPLETE")


def test_it_tracks_the_robot_and_its_requests_are_answered(robot, master):
    master.wait("factsheet")
    finish(master, "request_state", "stateRequest")
    for _ in range(2):  # with one action id
        features = master.wait("factsheet", master.send("request_factsheet"))["protocolFeatures"]
        assert "beep" in [each["actionType"] for each in features["agvActions"]]
    assert master.wait("visualization")["agvPosition"]["positionInitialized"]

    crash(robot.rig.processes["vda5050_bridge"])
    master.wait("connection", state="CONNECTIONBROKEN")


def test_an_order_with_a_horizon_an_update_and_an_action_is_completed(robot, master):
    dispatch(master, "CHARGE SOUTH_1 | SOUTH_2")
    master.wait("baseRequest")
    master.wait("state", lastNodeId="SOUTH_1", driving=False)
    assert completed(master)  # To the library, the end of the base is the end of the order.
    # It also takes any horizon for a fault, though the standard has it in `nodeStates`.
    assert master.seen("progress", kind="UNRELEASED_ACTIVE", advice="CANCEL_AND_REASSIGN")

    beep = {"SOUTH_2": {"actions": [action("beep", name="b")]}}
    master.send("extend_base", order("SOUTH_1 SOUTH_2 AISLE_2", extra=beep))
    last = master.wait("state", orderUpdateId=1, lastNodeId="AISLE_2", nodeStates=[])
    assert master.events[master.events.index(last) - 1]["kind"] == "ORDER_COMPLETE"
    assert [each["actionStatus"] for each in last["actionStates"]] == ["FINISHED"]
    assert len(robot.beeps) == 1 and not master.seen("error", order="o1")

    since = master.send("dispatch", order("AISLE_2 NORTH_2", "o2"))  # with no nodePosition
    assert master.wait("dispatched", since)["decision"] == "REJECT_NOT_REACHABLE"


def test_it_finds_the_map_of_an_order_enabled(master):
    dispatch(master, "CHARGE SOUTH_1")
    until(lambda: completed(master), "the order")
    assert not master.seen("progress", kind="MAP_NOT_ENABLED")


@pytest.mark.parametrize("times", [1, 2])
def test_a_paused_order_goes_on(robot, master, times):
    set_off(robot)
    for _ in range(times):  # The library's action ids are always "pause" and "resume".
        assert master.wait("state", master.send("pause"), paused=True, driving=False)["nodeStates"]
        master.wait("state", master.send("resume"), paused=False, driving=True)
    assert not master.seen("error", order="o1")


def test_a_new_order_follows_each_cancel(robot, master):
    set_off(robot)
    for name in ("o2", "o3"):  # The library's action id is always "cancel-order".
        finish(master, "cancel_order", "cancelOrder")
        assert not completed(master)
        at = master.seen("state")[-1]["agvPosition"]
        here = position(at["x"], at["y"], at["mapId"], allowedDeviationXY=0.3)
        slowly = {"here-SOUTH_1": {"maxSpeed": 0.05}} if name == "o2" else {}
        dispatch(master, "here SOUTH_1", name, here=here, **slowly)
        master.wait("state", orderId=name, driving=True)
    until(lambda: completed(master), "the order")
    assert robot.operator("status")["place"] == "SOUTH_1"


def test_a_refusal_is_a_rejection_and_the_next_order_runs(master):
    dispatch(master, "CHARGE NOWHERE")
    assert master.wait("error", order="o1", type="orderError")["rejection"]
    assert not completed(master)

    dispatch(master, "CHARGE SOUTH_1", "o2")
    assert "o2" in until(lambda: completed(master), "the order")[0]["why"]


def test_a_takeover_by_the_operator_is_a_failure(robot, master):
    set_off(robot)
    since = len(master.events)
    robot.operator("execute", goal="SOUTH_2")  # where the order would have ended
    assert master.wait("error", order="o1", type="orderError")["rejection"]
    master.wait("state", since, operatingMode="MANUAL")
    master.wait("state", since, operatingMode="AUTOMATIC", driving=False, nodeStates=[])
    assert robot.operator("status")["place"] == "SOUTH_2" and not completed(master)
