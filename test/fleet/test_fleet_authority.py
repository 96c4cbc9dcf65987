"""Who may drive a robot that has a master, and what the master is told."""

import json

import pytest
from mission_rig import AGENT, IDENTICAL, ending

from testbed.fleet.messages import action, order
from worldbrain_ros import BrainError
from worldbrain_ros.runtime.caller import OPERATOR

FORBIDDEN = ("refused", "forbidden")


@pytest.mark.parametrize("route", ["", "DOCK A B", "DOCK | A"])
def test_an_agent_can_watch_but_not_drive(robot, route):
    r = robot(settings={"agent_access": "edit"})
    if route:
        r.order(route)
    assert r.call("status", AGENT)["fleet"]["in_charge"]
    assert ending(r.execute("D", AGENT, replace=True)) == FORBIDDEN
    assert ending(r.call("submit_job", AGENT, stops=["D"])) == FORBIDDEN
    for tool, arguments in (("set_fleet", {"on": False}), ("fleet_state", {}), ("fleet_halt", {})):
        with pytest.raises(BrainError, match="for the operator alone"):
            r.call(tool, AGENT, **arguments)
    r.run(20)
    assert max(y for _, y in r.track) < 0.1 and not r.errors


def test_what_an_agent_was_doing_stops_when_a_master_takes_charge(robot):
    r = robot(settings={"stop_without_agent": False})
    r.call("set_fleet", on=False)
    job = r.call("submit_job", AGENT, stops=["B"])
    r.run(3)
    r.call("set_fleet", on=True)
    assert r.stays_put() and r.call("jobs", id=job["id"])["job"]["state"] == "paused"
    with pytest.raises(BrainError, match="master is in charge"):
        r.call("control_job", AGENT, id=job["id"], action="resume")


def test_an_agent_drives_again_once_the_bridge_has_gone_and_no_order_runs(robot):
    r = robot(settings={"stop_without_agent": False})
    r.order("DOCK A | B")
    r.bridged = False
    r.run(30)
    assert ending(r.execute("D", AGENT)) == FORBIDDEN and r.status["place"] == "A"
    r.instant("cancelOrder")
    r.run(16)
    assert r.status["fleet"] is None and r.execute("D", AGENT)["state"] == "running"


@pytest.mark.parametrize("by", [AGENT, OPERATOR])
@pytest.mark.parametrize("seconds", [2, 10])
def test_a_stop_halts_the_order_and_no_update_sets_it_off_again(robot, by, seconds):
    r = robot()
    r.order("DOCK A | B")
    r.run(seconds)
    r.call("stop", by)
    assert r.course is None and r.state["paused"] and list(r.errors) == ["stopRequested"]
    r.order("A B", update=1, first=2)
    assert r.stays_put()
    r.call("set_fleet", on=True)
    assert r.to_the_end() == ("B", "succeeded") and r.replayed() == IDENTICAL


def test_a_stop_cancels_the_action_that_runs(robot):
    r = robot()
    r.order("DOCK A", extra={"DOCK": {"actions": [action("flash", name="a")]}})
    r.call("stop", AGENT)
    assert r.stays_put(1) and r.actions == {"a": "FAILED"} and r.stays_put()


def test_a_stop_that_comes_while_an_order_is_checked_holds_for_it(robot):
    r = robot()
    arguments = {"topic": "order", "manufacturer": "Acme", "serial_number": "r1"}
    text = json.dumps(order("DOCK A"))
    later = r.brain.prepare("fleet_message", arguments | {"text": text}, OPERATOR)
    r.call("stop")
    later()
    assert r.state["orderId"] == "o1" and r.stays_put()


@pytest.mark.parametrize("latch", ["hold", "estop"])
def test_the_master_cannot_resume_past_the_hold_or_the_e_stop(robot, latch):
    r = robot()
    r.order("DOCK A B")
    r.run(2)
    r.call("set_hold", on=True) if latch == "hold" else r.runner.see_estop(True)
    resume = r.instant("stopPause")
    assert r.stays_put() and r.actions[resume] == "FAILED"
    with pytest.raises(BrainError, match=r"hold|e-stop"):
        r.call("set_fleet", on=True)
    r.runner.see_estop(False)
    r.call("release")
    r.call("set_hold", on=False)
    assert r.stays_put()
    r.instant("stopPause")
    assert r.to_the_end() == ("B", "succeeded") and r.replayed() == IDENTICAL


def test_the_operators_order_takes_the_robot_and_the_master_is_told(robot):
    r = robot()
    r.order("DOCK A B", extra={"B": {"actions": [action("beep", name="a")]}})
    r.run_to(2)
    assert r.execute("nowhere")["state"] == "refused" and r.outcome == "running"
    r.execute("D")
    state = r.state
    assert (state["operatingMode"], state["nodeStates"], r.actions) == (
        "MANUAL",
        [],
        {"a": "FAILED"},
    )
    assert "The operator's mission" in r.errors["orderError"]
    pause = r.instant("startPause")
    assert r.order("DOCK A", "o2")["orderId"] == "o1" and r.actions[pause] == "FAILED"

    assert r.finish()["state"] == "succeeded" and r.state["operatingMode"] == "AUTOMATIC"
    r.order("D E", "o3")
    assert r.to_the_end() == ("E", "succeeded") and r.replayed() == IDENTICAL


def test_the_operators_job_waits_for_the_order_and_no_pause_or_cancel_touches_it(robot):
    r = robot()
    r.order("DOCK A | B")
    job = r.call("submit_job", stops=["D"])["id"]
    r.run(10)
    r.instant("startPause")
    r.run(10)
    assert r.call("jobs", id=job)["job"]["state"] == "queued"
    r.instant("stopPause")
    r.instant("cancelOrder")
    r.until(lambda: r.state["operatingMode"] == "MANUAL")
    r.until(lambda: r.call("jobs", id=job)["job"]["state"] == "succeeded")


def test_out_of_the_fleet_the_robot_stays_so_over_a_restart(robot, tmp_path):
    r = robot(state=tmp_path / "state")
    r.order("DOCK A B")
    r.run(2)
    r.call("set_fleet", on=False)
    assert r.stays_put() and r.outcome == "failed"
    r.close()

    r = robot(state=tmp_path / "state")
    assert r.state["operatingMode"] == "MANUAL"
    assert "out of the fleet" in r.refuses(order("DOCK A", "o2"))
    r.call("set_fleet", on=True)
    r.order("DOCK A", "o2")
    assert r.to_the_end() == ("A", "succeeded")


def test_the_world_cannot_change_under_an_order(robot):
    r = robot()
    r.order("DOCK | A")
    with pytest.raises(BrainError, match="cannot change under"):
        r.call("remove_place", name="A")


def test_a_stop_that_overtakes_the_operators_go_ahead_holds(robot):
    r = robot()
    r.order("DOCK A B")
    later = r.brain.prepare("set_fleet", {"on": True}, OPERATOR)
    r.call("stop")
    with pytest.raises(BrainError, match="stays halted"):
        later()
    assert r.stays_put(3)


def test_on_a_low_battery_it_drives_to_a_charge_that_more_of_the_order_follows(robot):
    r = robot(at=(8, 0), charge=15)
    r.order("B A DOCK | D", extra={"DOCK": {"actions": [action("startCharging")]}})
    r.until(lambda: r.state["lastNodeId"] == "DOCK", 20)
    assert r.replayed() == IDENTICAL
