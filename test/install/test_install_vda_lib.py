"""The MasterController of npm's vda-5050-lib, which speaks VDA 5050 2.0, drives the robot."""

import shutil
from pathlib import Path

import pytest
from masters import CRAWL, START_S, online, started
from newcomer import need, run

from testbed.fleet.messages import action, order, position
from testbed.probe import until
from testbed.processes import crash

pytestmark = pytest.mark.timeout(1200)

DONE = {"error": None, "cancelled": False, "active": False}


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    need("npm", "sudo apt install nodejs npm (Node.js 20 or newer)")
    folder = tmp_path_factory.mktemp("vda_lib")
    shutil.copytree(Path(__file__).with_name("vda_lib"), folder, dirs_exist_ok=True)
    run("npm", "ci", "--ignore-scripts", "--no-audit", cwd=folder)
    return folder / "master.js"


@pytest.fixture
def robot(script, tmp_path):
    with online(tmp_path, "node", script, version="2.0.0") as site:
        yield site


@pytest.fixture
def master(robot):
    return robot.master


def finish(master, kind):
    master.send("instant", sent := action(kind))
    master.wait("action", actionId=sent["actionId"], actionStatus="FINISHED")


def set_off(robot):
    robot.master.send("order", order("CHARGE SOUTH_1 SOUTH_2", extra=CRAWL))
    robot.wait_until_under_way()


def test_it_drops_what_the_robot_sends_under_the_default_version(script, tmp_path):
    with started(tmp_path, "node", script) as site:
        dropped = until(lambda: site.master.seen("invalid"), "a message", START_S)
        assert "2.1.0 is not compatible" in dropped[0]["reason"]
        assert not site.master.seen("connection")


def test_it_tracks_the_robot_and_its_requests_are_answered(robot, master):
    master.wait("factsheet")
    since = len(master.events)
    finish(master, "stateRequest")
    finish(master, "factsheetRequest")
    features = master.wait("factsheet", since)["protocolFeatures"]
    assert "beep" in [each["actionType"] for each in features["agvActions"]]
    assert master.wait("visualization")["agvPosition"]["positionInitialized"]

    crash(robot.rig.processes["vda5050_bridge"])
    master.wait("connection", state="CONNECTIONBROKEN")


def test_an_order_with_a_horizon_an_update_and_an_action_is_processed(robot, master):
    master.send("order", order("CHARGE SOUTH_1 | SOUTH_2"))
    assert master.wait("processed", update=0).items() >= (DONE | {"active": True}).items()
    assert robot.operator("status")["place"] == "SOUTH_1"

    beep = {"SOUTH_2": {"actions": [action("beep", name="b")]}}
    master.send("order", order("SOUTH_1 SOUTH_2 AISLE_2", update=1, first=2, extra=beep))
    assert master.wait("processed", update=1).items() >= DONE.items()
    nodes, edges = ([each["id"] for each in master.seen(kind)] for kind in ("node", "edge"))
    assert nodes == ["CHARGE", "SOUTH_1", "SOUTH_2", "AISLE_2"]
    assert edges == ["CHARGE-SOUTH_1", "SOUTH_1-SOUTH_2", "SOUTH_2-AISLE_2"]
    assert master.seen("action", actionId="b", actionStatus="FINISHED") and len(robot.beeps) == 1


def test_a_paused_order_goes_on_and_is_processed(robot, master):
    master.send("order", order("CHARGE SOUTH_1 SOUTH_2 SOUTH_3"))
    robot.wait_until_under_way()
    finish(master, "startPause")
    assert master.wait("state", paused=True, driving=False)["nodeStates"]
    assert not master.seen("processed")

    finish(master, "stopPause")
    assert master.wait("processed").items() >= DONE.items()
    assert robot.operator("status")["place"] == "SOUTH_3"


def test_a_new_order_follows_a_cancel(robot, master):
    set_off(robot)
    finish(master, "cancelOrder")
    at = master.seen("state")[-1]["agvPosition"]

    here = {"here": position(at["x"], at["y"], at["mapId"])}
    master.send("order", order("here SOUTH_1", "o2", extra=here))
    assert master.wait("processed", order="o2").items() >= DONE.items()
    assert robot.operator("status")["place"] == "SOUTH_1"


def test_a_cancelled_order_is_seen_as_cancelled(robot, master):
    set_off(robot)
    finish(master, "cancelOrder")
    assert master.wait("processed").items() >= (DONE | {"cancelled": True}).items()


def test_a_refusal_is_a_rejection_and_the_next_order_runs(master):
    master.send("order", order("CHARGE NOWHERE"))
    assert master.wait("processed", order="o1")["error"] == "orderError"

    master.send("order", order("CHARGE SOUTH_1 | SOUTH_2", "o2"))
    assert master.wait("processed", order="o2")["error"] is None
    master.send("order", order("SOUTH_2 SOUTH_3", "o2", update=1, first=4))
    assert master.wait("processed", order="o2", update=1)["error"] == "orderUpdateError"
    master.send("order", order("SOUTH_1 SOUTH_2", "o2", update=2, first=2))
    assert master.wait("processed", order="o2", update=2).items() >= DONE.items()


def test_a_cancel_with_no_order_fails_with_its_error(master):
    master.send("instant", action("cancelOrder"))
    assert master.wait("action", actionStatus="FAILED").get("error") == "noOrderToCancel"


def test_a_takeover_by_the_operator_is_a_failure(robot, master):
    set_off(robot)
    robot.operator("execute", goal="RECEIVING")
    master.wait("state", operatingMode="MANUAL")
    assert master.wait("processed")["error"] == "orderError"


def test_an_order_that_waits_at_a_closure_is_not_seen_as_rejected(robot, master):
    def errors():
        return [each["errorType"] for each in master.seen("state")[-1]["errors"]]

    set_off(robot)
    robot.operator("set_closures", places=["SOUTH_1"])
    until(lambda: errors() == ["blocked"], "the warning")
    finish(master, "stateRequest")
    assert not master.seen("processed")
