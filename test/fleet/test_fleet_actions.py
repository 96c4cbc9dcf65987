"""Instant actions, and the operator's actions on nodes and edges."""

import math

import pytest
from fleet_rig import FleetRig
from mission_rig import IDENTICAL, corridor

from testbed.fleet import messages
from testbed.fleet.messages import action, instant
from worldbrain_ros.core.jobs.actions import Performed
from worldbrain_ros.sim.robot import CellSettings


def at(where, *actions):
    return {where: {"actions": list(actions)}}


def test_a_cancel_stops_at_once_and_finishes_only_when_the_robot_is_measured_still(robot):
    r = robot()
    r.order("DOCK A B | F", extra=at("B", action("beep", name="b")))
    r.run_to(5)
    cancel = r.instant("cancelOrder")
    assert r.course is None and r.actions == {"b": "FAILED", cancel: "RUNNING"}
    for _ in range(30):  # It rolls on, as with bad brakes.
        r.put(r.at[0] + 0.05, 0)
        r.step()
    assert r.actions[cancel] == "RUNNING" and r.state["driving"] and "notStopped" in r.errors
    assert len(r.state["nodeStates"]) == 2
    assert r.stays_put(3) and r.actions[cancel] == "FINISHED"
    state = r.state
    assert (state["orderId"], state["lastNodeId"], state["nodeStates"]) == ("o1", "A", [])
    assert (state["errors"], state["driving"], r.performed) == ([], False, [])

    again = r.instant("cancelOrder")
    (error,) = r.state["errors"]
    assert r.actions[again] == "FAILED" and error["errorType"] == "noOrderToCancel"
    assert error["errorReferences"] == [
        {"referenceKey": "topic", "referenceValue": "instantActions"},
        {"referenceKey": "actionId", "referenceValue": again},
    ]


def test_a_pause_keeps_the_order_and_takes_updates_but_moves_nothing(robot):
    r = robot()
    r.order("DOCK A | B")
    r.run_to(2)
    pause = r.instant("startPause")
    r.order("A B", update=1, first=2)
    assert r.stays_put() and r.state["paused"] and r.actions[pause] == "FINISHED" and not r.errors
    r.instant("stopPause")
    assert not r.state["paused"]
    assert r.to_the_end() == ("B", "succeeded") and r.replayed() == IDENTICAL


def test_an_order_for_a_paused_robot_waits(robot):
    r = robot()
    r.instant("startPause")
    r.order("DOCK A", extra=at("DOCK", action("beep")))
    assert r.stays_put() and not r.performed
    r.instant("stopPause")
    assert r.to_the_end() == ("A", "succeeded") and len(r.performed) == 1


def test_a_message_that_comes_twice_counts_once_but_a_used_id_can_still_pause_and_resume(robot):
    r = robot()
    r.order("DOCK A B")
    pause, resume = (instant(action(kind, name=kind)) for kind in ("startPause", "stopPause"))
    for message in (pause, resume, pause):
        r.hand("instantActions", message)
    assert not r.stays_put(1)
    r.instant("startPause", name="startPause")
    r.hand("instantActions", resume)
    assert r.stays_put()
    r.instant("stopPause", name="stopPause")
    assert not r.stays_put(1)


def test_either_key_holds_the_actions_and_unknown_ones_fail(robot):
    r = robot()
    asked = [action(kind, name=kind) for kind in ("stateRequest", "initPosition", "beep")]
    r.hand("instantActions", messages.header() | {"instantActions": asked})
    assert list(r.actions.values()) == ["FINISHED", "FAILED", "FAILED"] and not r.performed
    for _ in range(60):
        r.instant("stateRequest")
    assert len(r.actions) == 50
    assert r.order("DOCK A")["actionStates"] == []


@pytest.mark.parametrize(
    ("where", "kind", "blocking", "stands"),
    [
        ("P1", "beep", "NONE", False),
        ("P1", "beep", "SOFT", True),
        ("P1", "beep", "HARD", True),
        ("P1-P2", "beep", "NONE", False),
        ("P1-P2", "beep", "HARD", True),
        ("P1", "lift", "NONE", True),
    ],
)
def test_the_robot_stands_for_a_blocking_action_and_for_no_other(
    robot, where, kind, blocking, stands
):
    r, arguments = robot(corridor(3)), {"up": True} if kind == "lift" else {}
    r.order("P0 P1 P2", extra=at(where, action(kind, blocking, "a", **arguments)))
    r.until(lambda: r.actions["a"] == "RUNNING")
    began = r.at
    r.until(lambda: r.actions["a"] == "FINISHED")
    assert (r.at == began) is stands and math.dist(began, (4, 0)) <= 0.25
    assert r.to_the_end() == ("P2", "succeeded") and r.performed == [(kind, arguments, began)]


def test_a_hard_action_runs_alone_and_those_of_the_horizon_wait_for_their_release(robot):
    r = robot(corridor(3))
    extra = at("P1", action("flash", "NONE", "a"), action("beep", "HARD", "b"))
    extra |= at("P1-P2", action("beep", "SOFT", "c"))
    r.order("P0 P1 | P2", extra=extra)
    r.until(lambda: r.actions["b"] == "RUNNING")
    assert r.actions["a"] == "FINISHED"
    r.run(30)
    assert r.actions == {"a": "FINISHED", "b": "FINISHED", "c": "WAITING"}
    r.order("P1 P2", update=1, first=2, extra=extra)  # as masters do, it repeats P1's actions
    assert r.to_the_end() == ("P2", "succeeded")
    assert [name for name, *_ in r.performed] == ["flash", "beep", "beep"]


def test_a_blocking_action_on_an_edge_that_is_released_to_a_waiting_robot(robot):
    r = robot(corridor(3))
    r.order("P0 P1 | P2")
    r.run(10)
    r.order("P1 P2", update=1, first=2, extra=at("P1-P2", action("beep")))
    assert r.to_the_end() == ("P2", "succeeded") and r.performed[0][2][0] < 4.1


def test_an_edges_action_ends_with_its_edge(robot):
    r = robot(corridor(3))
    r.order(
        "P0 P1 P2", extra=at("P0-P1", action("flash", "NONE", "a"), action("beep", "NONE", "b"))
    )
    r.run_to(5)
    assert r.actions == {"a": "FINISHED", "b": "FAILED"} and len(r.performed) == 1


def _fail_it(r, outcome="failed"):
    r.until(lambda: r.performed)
    r.performer._running = None
    r.brain.runtime.performed(Performed("fleet:a", outcome, "It jammed."))


def test_a_failed_blocking_action_halts_the_order_unless_it_was_declared_optional(robot):
    r = robot()
    r.order("DOCK A B", extra=at("A", action("beep", name="a")))
    _fail_it(r)
    assert r.stays_put() and "It jammed" in r.errors["actionFailed"]
    r.instant("stopPause")
    assert r.to_the_end() == ("B", "succeeded") and len(r.performed) == 1

    r.performed.clear()
    r.order("B F", "o2", extra=at("B", action("scan", name="a")))
    _fail_it(r)
    assert r.to_the_end() == ("F", "succeeded") and r.actions == {"a": "FAILED"}


def test_an_order_whose_last_action_fails_has_failed(robot):
    r = robot()
    r.order("DOCK A", extra=at("A", action("beep", name="a")))
    _fail_it(r, "unknown")
    assert r.to_the_end() == ("A", "failed") and "may or may not" in r.errors["orderError"]


def test_a_cancel_waits_for_an_action_that_will_not_end_and_so_does_the_base(robot):
    r = robot()
    r.performer.cancel = lambda: None
    r.order("DOCK A", extra=at("DOCK", action("flash", name="a")))
    cancel = r.instant("cancelOrder")
    r.call("execute", goal="D")
    assert r.stays_put(14) and r.actions == {"a": "RUNNING", cancel: "RUNNING"}
    assert not r.stays_put(4) and r.actions == {"a": "FAILED", cancel: "FINISHED"}


class Charging(FleetRig):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, charge=60, **options)
        cell = self.robot.cell
        cell.settings = CellSettings(**dict(cell.settings) | {"charge_percent_per_second": 0.1})


@pytest.mark.parametrize("instantly", [False, True])
def test_it_docks_only_when_told_to_charge_and_undocks_when_told_to_stop(robot, instantly):
    r = robot(settings={"docking.type": "nav2"}, kind=Charging, at=(4, 0))
    start = action("startCharging", name="start")
    r.order("A DOCK", extra={} if instantly else at("DOCK", start))
    assert r.to_the_end() == ("DOCK", "succeeded")
    if instantly:
        assert not r.status["docked"]
        r.hand("instantActions", instant(start))
        r.to_the_end()
    assert r.actions == {"start": "FINISHED"} and r.state["batteryState"]["charging"]
    assert r.status["docked"]

    stop = r.instant("stopCharging")
    r.to_the_end()
    assert r.actions[stop] == "FINISHED" and not r.status["docked"]
    assert not r.state["batteryState"]["charging"] and r.replayed() == IDENTICAL


def test_docking_that_a_pause_cuts_short_begins_again(robot):
    r = robot(settings={"docking.type": "nav2"}, kind=Charging)
    r.order("DOCK", extra=at("DOCK", action("startCharging", name="a")))
    r.until(lambda: r.mission and r.mission["phase"] == "docking")
    r.instant("startPause")
    assert r.stays_put(5) and r.actions["a"] == "WAITING"
    r.instant("stopPause")
    assert r.to_the_end() == ("DOCK", "succeeded") and r.status["docked"]


def test_an_order_undocks_a_docked_robot(robot):
    r = robot(settings={"docking.type": "nav2"}, kind=Charging, at=(4, 0))
    r.order("A DOCK D", extra=at("DOCK", action("startCharging")))
    assert r.to_the_end() == ("D", "succeeded") and r.replayed() == IDENTICAL
    assert [record.summary for record in r.records("docking")][::2] == [
        "Docking at DOCK.",
        "Undocking at DOCK.",
    ]


def test_charging_fails_away_from_a_dock_and_at_one_that_gives_no_charge(robot):
    r = robot(settings={"docking.charge_timeout_s": 5}, at=(4, 0), charge=60)
    away = r.instant("startCharging")
    assert r.stays_put(2) and r.actions[away] == "FAILED"
    r.robot.cell.docks = []
    r.order("A DOCK", extra=at("DOCK", action("startCharging", name="a")))
    assert r.to_the_end() == ("DOCK", "failed") and r.actions == {"a": "FAILED"}


def test_a_wide_deviation_does_not_carry_an_action_out_of_its_places(robot):
    r = robot()
    far = messages.position(8, 0, allowedDeviationXY=50) | {"actions": [action("scan", name="a")]}
    r.order("B", extra={"B": far})
    r.to_the_end()
    assert not r.performed and r.actions == {"a": "FAILED"}


def test_the_first_nodes_action_waits_until_the_robot_is_within_its_deviation(robot):
    r = robot(at=(3.72, 0))
    tight = messages.position(4, 0, allowedDeviationXY=0.05) | {"actions": [action("beep")]}
    r.order("A", extra={"A": tight})
    assert r.to_the_end() == ("A", "succeeded")
    assert math.dist(r.performed[0][2], (4, 0)) <= 0.05 and r.replayed() == IDENTICAL


def test_an_edges_action_that_never_answers_its_cancel_has_failed(robot):
    r = robot()
    r.performer.update = lambda: None
    r.order("DOCK A", extra=at("DOCK-A", action("flash", "NONE", "a")))
    assert r.to_the_end() == ("A", "succeeded") and r.actions == {"a": "FAILED"}


def test_a_blocking_action_does_not_begin_while_the_robot_brakes(robot):
    r = robot()
    r.order("DOCK A B")
    r.run_to(3.9)
    cancel = r.instant("cancelOrder")
    r.order("A B", "o2", extra=at("A", action("lift", up=True)))
    r.until(lambda: r.performed)
    assert r.actions[cancel] == "FINISHED"


def test_it_charges_at_a_dock_where_the_base_ends(robot):
    r = robot(settings={"docking.type": "nav2"}, kind=Charging, at=(4, 0))
    r.order("A DOCK | D")
    r.until(lambda: r.mission["phase"] == "awaiting_release")
    start = r.instant("startCharging")
    r.run(8)
    assert r.actions[start] == "FINISHED" and r.status["docked"]
    r.order("DOCK D", update=1, first=2)
    assert r.to_the_end() == ("D", "succeeded") and r.replayed() == IDENTICAL
