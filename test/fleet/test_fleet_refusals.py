"""What the robot refuses, it refuses with the reason, and it stays put."""

import json

import pytest
from mission_rig import AGENT, IDENTICAL, YARD, corridor

from testbed.fleet.messages import action, order, position
from worldbrain_ros.core.fleet.admission import MOST_NODES
from worldbrain_ros.formats.vda5050.incoming import MOST_BYTES

AREA = [[5, -1], [7, -1], [7, 1], [5, 1]]  # across A-B
ROUTES = pytest.mark.parametrize("route", ["DOCK A B F", "DOCK A | B F"])


@ROUTES
@pytest.mark.parametrize(
    ("tool", "arguments", "reason"),
    [
        ("set_closures", {"places": ["B"]}, "B is hard (closure"),
        ("set_closures", {"edges": [{"from": "A", "to": "B"}]}, "A→B is closed"),
        ("add_rule", {"kind": "closed", "area": AREA, "reason": "wet floor"}, "wet floor"),
        ("add_rule", {"kind": "closed", "places": ["F"], "reason": "wet floor"}, "wet floor"),
        ("set_hold", {"on": True, "reason": "visitors"}, "visitors"),
    ],
)
def test_an_order_that_breaks_what_the_operator_set(robot, route, tool, arguments, reason):
    r = robot()
    r.call(tool, **arguments)
    assert reason in r.refuses(order(route))
    assert any(reason in record.summary for record in r.records("fleet"))


def test_a_keep_out_an_agents_rule_and_the_e_stop_refuse_too(robot):
    r = robot(settings={"keepout": ["E"]})
    assert "E is hard (keepout" in r.refuses(order("DOCK D E F"))
    r.call("add_rule", AGENT, kind="closed", area=AREA, reason="a spill", for_s=600)
    assert "a spill" in r.refuses(order("DOCK A B"))
    r.runner.see_estop(True)
    assert "e-stop" in r.refuses(order("DOCK A")) and r.state["safetyState"]["eStop"] == "MANUAL"


def test_a_refused_order_can_be_sent_again_and_its_warning_then_goes(robot):
    r = robot()
    r.call("set_closures", places=["A"])
    r.refuses(order("DOCK A"))
    references = {
        each["referenceKey"]: each["referenceValue"]
        for each in r.state["errors"][0]["errorReferences"]
    }
    assert references == {
        "topic": "order",
        "orderId": "o1",
        "orderUpdateId": "0",
        "code": "blocked",
    }
    r.call("set_closures")
    assert r.order("DOCK A")["errors"] == [] and r.to_the_end() == ("A", "succeeded")


def test_a_closure_ahead_stops_a_running_order_and_refuses_its_update(robot):
    r = robot()
    r.order("DOCK A B | F")
    r.run_to(2)
    r.call("set_closures", places=["B"])
    r.run(0.2)
    assert "B is hard" in r.refuses(order("B F", update=1, first=4))
    assert r.at[0] < 2.3 and "blocked" in r.errors


def test_a_route_that_needs_approval_waits_for_the_operator(robot):
    r = robot()
    r.call("add_rule", kind="ask", area=AREA, reason="clean room")
    r.order("DOCK A | B")
    r.run_to(2)
    r.order("A B", update=1, first=2)
    r.until(lambda: "awaitingApproval" in r.errors)
    assert r.stays_put() and r.at[0] < 4.1
    r.call("approve", id=r.mission["id"])
    assert r.to_the_end() == ("B", "succeeded") and r.replayed() == IDENTICAL


def test_a_zone_that_closes_round_a_waiting_robot_halts_the_order(robot):
    r = robot()
    r.order("DOCK A | B")
    r.run(8)
    r.call("add_rule", kind="closed", area=[[3, -1], [5, -1], [5, 1], [3, 1]], reason="wet")
    assert r.stays_put() and r.alarms == ["inside_closed_area"] and r.state["paused"]
    r.order("A B", update=1, first=2)
    r.instant("stopPause")
    assert r.to_the_end() == ("B", "succeeded") and r.replayed() == IDENTICAL


@pytest.mark.parametrize("route", ["P0 P1 P2 P3 P4 P5", "P0 P1 | P2 P3 P4 P5"])
def test_the_reserve_must_cover_the_order_and_the_way_back(robot, route):
    r = robot(corridor(6), {"battery.percent_per_metre": 0.5}, charge=35, drain=0.5)
    assert "reserve of 10%" in r.refuses(order(route))
    r.order("P0 P1 P2")
    assert r.to_the_end() == ("P2", "succeeded")


def test_on_a_low_battery_only_the_way_to_a_dock_is_open_even_piece_by_piece(robot):
    r = robot(at=(8, 0), charge=11)
    assert list(r.errors) == ["batteryLow"]
    assert "battery" in r.refuses(order("B F"))
    assert "reserve" in r.refuses(order("B F E D DOCK"))
    work = {"A": {"actions": [action("beep")]}}
    assert "battery" in r.refuses(order("B A DOCK", "o3", extra=work))
    r.order("B A | DOCK")
    r.until(lambda: r.state["lastNodeId"] == "A")
    r.order("A DOCK", update=1, first=2)
    assert r.to_the_end() == ("DOCK", "succeeded") and r.replayed() == IDENTICAL
    assert "battery" in r.refuses(order("DOCK A DOCK", "o2"))


@pytest.mark.parametrize("returns", [False, True])
def test_a_battery_that_runs_low_halts_the_order_and_only_the_operator_allows_a_return(
    robot, returns
):
    r = robot(settings={"battery.auto_return": returns})
    r.order("DOCK A B")
    r.run_to(5)
    r.set_charge(4)
    r.run(60)
    assert (r.status["place"], r.outcome) == (("DOCK", "failed") if returns else (None, "running"))
    assert "batteryLow" in r.errors


@pytest.mark.parametrize(
    ("route", "extra", "reason"),
    [
        ("DOCK A Z", {}, "Node Z: it is no place"),
        ("DOCK A | Z", {"Z": position(8, 0)}, "Node Z: it is no place"),
        ("Z A", {}, "Node Z: it is no place"),
        ("Z A", {"Z": position(2, 0)}, "no place in this world, and the robot is 2.00 m from it"),
        ("Z F", {"Z": position(0, 0)}, "is on no edge to or from F"),
        ("DOCK A", {"A": position(4, 0.5)}, "it is at (4.00, 0.00), not at (4.00, 0.50)"),
        ("A B", {}, "the robot is 4.00 m from it"),
        ("A B", {"A": position(0, 0)}, "not at (0.00, 0.00)"),
        ("DOCK B", {}, "no edge DOCK→B"),
        ("DOCK DOCK", {}, "no edge DOCK→DOCK"),
        ("DOCK A", {"A": position(4, 0, allowedDeviationXY=0.01)}, "deviation below"),
        ("DOCK A", {"DOCK-A": {"maxSpeed": 0}}, "maxSpeed"),
        ("DOCK A", {"DOCK-A": {"maxHeight": 1.0}}, "maxHeight"),
        ("DOCK A", {"DOCK-A": {"orientation": 3.14}}, "orientation"),
        ("DOCK A", {"DOCK-A": {"corridor": {"leftWidth": 0.2, "rightWidth": 2}}}, "corridor"),
        ("DOCK A", {"A": {"actions": [action("pick")]}}, "not one of the operator's actions"),
        ("DOCK A", {"A": {"actions": [action("scan")]}}, "allows scan only at B"),
        ("DOCK A B", {"A-B": {"actions": [action("scan")]}}, "allows scan only at B"),
        ("DOCK A", {"A": {"actions": [action("lift", up=[1])]}}, "does not allow [1] for up"),
        ("DOCK A", {"A": {"actions": [action("beep", tone=2)]}}, "has no argument 'tone'"),
        ("DOCK A", {"A": {"actions": [action("startCharging")]}}, "on the node of a dock"),
        ("DOCK A", {"A": {"actions": [action("beep", name="x")] * 2}}, "x is used twice"),
    ],
)
def test_what_the_world_lacks_or_the_robot_cannot_honour(robot, route, extra, reason):
    assert reason in robot().refuses(order(route, extra=extra))


def test_a_curved_trajectory_is_refused_and_a_straight_one_is_driven(robot):
    def along(*points):
        knots, points = [0, 0, 0.5, 1, 1], [{"x": x, "y": y} for x, y in points]
        curve = {"degree": 1, "knotVector": knots, "controlPoints": points}
        return order("DOCK A", extra={"DOCK-A": {"trajectory": curve, "orientation": 0}})

    r = robot()
    assert "trajectory" in r.refuses(along((0, 0), (2, 1), (4, 0)))
    r.hand("order", along((0, 0), (2, 0), (4, 0)))
    assert r.to_the_end() == ("A", "succeeded")


def test_a_one_way_edge_is_not_driven_backwards(robot):
    r = robot(YARD | {"edges": [*YARD["edges"][:-1], {"from": "E", "to": "A"}]})
    assert "no edge A→E" in r.refuses(order("DOCK A E"))


def test_another_map_is_refused_once_the_bridge_names_one(robot):
    r = robot()
    state = r.hand("order", order("DOCK A", extra={"A": position(4, 0, "hall")}), map_id="yard")
    assert "on the map yard, not hall" in state["errors"][0]["errorDescription"]


def _with(path, value):
    message = part = order("DOCK A | B")
    *inner, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in inner:
        part = part[key]
    part[last] = value
    return json.dumps(message)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{", "Invalid JSON"),
        ("[]", "should be an object"),
        ("[" * 100_000, "Invalid JSON"),
        (_with("nodes", []), "at least 1"),
        (_with("nodes", order("A")["nodes"] * (MOST_NODES + 1)), "at most 500"),
        (_with("edges", []), "one edge fewer"),
        (_with("orderId", "x" * 201), "at most 200"),
        (_with("orderId", "\ud800"), "Invalid JSON"),
        (_with("orderUpdateId", -1), "orderUpdateId"),
        (_with("orderUpdateId", 10**400), "orderUpdateId"),
        (_with("nodes.0.released", "true"), "nodes.0.released"),
        (_with("nodes.0.released", False), "first node must be released"),
        (_with("nodes.1.released", False), "the base must come first"),
        (_with("nodes.2.released", True), "the base must come first"),
        (_with("nodes.1.sequenceId", 3), "sequence ids"),
        (_with("edges.1.endNodeId", "F"), "must lead from 'A' to 'B'"),
        (_with("edges.0.maxSpeed", float("nan")), "finite"),
        (_with("version", "3.0.0"), "speaks 2.0 and 2.1"),
        (_with("serialNumber", "r2"), "another robot"),
    ],
    ids=lambda value: value if len(value) < 30 else "text",
)
def test_a_malformed_order(robot, text, reason):
    assert len(text) < MOST_BYTES and reason in robot().refuses(text, "validationError")


def test_the_habits_of_real_masters_are_understood(robot):
    beep = {"actionName": "beep", "actionId": "a", "blockingType": "HARD", "actionParameters": None}
    message = order("DOCK A") | {"version": "2.0.0", "zoneSetId": "", "vendorField": {}}
    message["nodes"][1] |= {"actions": [beep]} | position(4.04, 0, "x", allowedDeviationXy=0.1)
    message["edges"][0] |= {"maxSpeed": None, "trajectory": None, "length": 4, "direction": ""}
    r = robot()
    r.hand("order", message)
    assert r.to_the_end() == ("A", "succeeded") and r.actions == {"a": "FINISHED"}


def test_an_update_must_be_newer_and_begin_at_the_end_of_the_base(robot):
    r = robot()
    r.order("DOCK A | B", update=3)
    r.run(8)
    assert "older" in r.refuses(order("A B", update=2, first=2), "orderUpdateError")
    assert "sequence 2" in r.refuses(order("A B", update=4, first=4), "orderUpdateError")
    assert "sequence 2" in r.refuses(order("DOCK A B", update=5), "orderUpdateError")
    assert "has not ended" in r.refuses(order("A B", "o2"))
    before = r.state
    assert r.order("A B", update=3, first=2) == before and r.stays_put(3)
    r.instant("cancelOrder")
    r.run(3)
    assert "cancelled" in r.refuses(order("A B", update=6, first=2), "orderUpdateError")


def test_an_order_that_comes_again_after_others_is_not_driven_again(robot):
    r, old = robot(), order("DOCK A DOCK")
    for message in (old, old, order("DOCK D DOCK", "o2")):
        r.hand("order", message)
        r.to_the_end()
    assert "used before" in r.refuses(old)
    assert r.observed()["DOCK→A"] == (1, 0)


def test_a_flood_of_bad_orders_fills_neither_the_state_nor_the_journal(robot):
    r = robot()
    for number in range(260):
        r.call(
            "fleet_message",
            topic="order",
            text=f'{{"orderId": "{number}"}}',
            manufacturer="",
            serial_number="",
        )
    records = r.records("fleet")
    assert len(r.state["errors"]) == 10 and len(records) == 202
    assert "Further refusals" in records[-1].summary


def test_a_closure_beyond_a_stop_to_charge_refuses_the_order(robot):
    r = robot()
    r.call("set_closures", places=["A"])
    charge = {"DOCK": {"actions": [action("startCharging")]}}
    assert "A is hard" in r.refuses(order("DOCK A", extra=charge))


def test_an_update_to_a_finished_order_is_refused_once_the_robot_is_elsewhere(robot):
    r = robot()
    r.order("DOCK A")
    r.to_the_end()
    r.go("E")
    assert "must begin at the robot" in r.refuses(order("A B", update=1, first=2))


def test_a_dock_in_the_horizon_does_not_lift_an_agents_rule(robot):
    r = robot(at=(8, 0))
    r.call("add_rule", AGENT, kind="closed", area=AREA, reason="a spill", for_s=600)
    r.order("B A | DOCK")
    assert r.stays_put(5) and "a spill" in r.errors["blocked"]
    r.order("A DOCK", update=1, first=2)
    assert r.to_the_end() == ("DOCK", "succeeded") and r.replayed() == IDENTICAL


@pytest.mark.parametrize("charge", [15, 90])
def test_an_agents_rule_never_keeps_an_order_from_its_stop_to_charge(robot, charge):
    r = robot(at=(8, 0), charge=charge)
    r.call("add_rule", AGENT, kind="closed", area=AREA, reason="a spill", for_s=600)
    r.order("B A DOCK | D", extra={"DOCK": {"actions": [action("startCharging")]}})
    r.until(lambda: r.state["lastNodeId"] == "DOCK", 20)
    assert r.replayed() == IDENTICAL
