"""The robot drives its master's edges, as far as they are released and no further."""

import math
import random

import pytest
from mission_rig import IDENTICAL, YARD, block, corridor

from testbed.fleet.messages import order, position


def test_it_takes_the_masters_edges_although_a_shorter_way_is_open(robot):
    r = robot()
    state = r.order("DOCK D E F B")
    assert [n["nodeId"] for n in state["nodeStates"]] == ["D", "E", "F", "B"]
    assert [e["sequenceId"] for e in state["edgeStates"]] == [1, 3, 5, 7]
    assert (state["lastNodeId"], state["driving"]) == ("DOCK", True)

    assert r.to_the_end() == ("B", "succeeded")
    assert r.nearest_to(4, 0) > 2.5 and math.dist(r.at, (8, 0)) < 0.1
    state = r.state
    assert (state["nodeStates"], state["edgeStates"], state["errors"]) == ([], [], [])
    assert (state["lastNodeSequenceId"], state["driving"]) == (8, False)
    assert r.replayed() == IDENTICAL


def test_a_loop_is_driven_in_full(robot):
    r = robot()
    r.order("DOCK A E D DOCK A DOCK")
    passed = []
    r.until(lambda: passed.append(r.state["lastNodeSequenceId"]) or r.outcome != "running")
    assert list(dict.fromkeys(passed)) == [0, 2, 4, 6, 8, 10, 12]
    assert r.nearest_to(4, 3) < 0.25 and r.replayed() == IDENTICAL


def test_it_stands_at_the_end_of_the_base_and_the_driver_never_hears_of_the_horizon(robot):
    r = robot(corridor(5))
    r.order("P0 P1 | P2 P3")
    r.run(10)
    assert r.stays_put(600) and r.at[0] == pytest.approx(4, abs=0.1) and set(r.sent) == {"P1"}
    assert (r.mission["state"], r.mission["phase"]) == ("running", "awaiting_release")
    state = r.state
    assert (state["lastNodeId"], state["driving"], state["newBaseRequest"]) == ("P1", False, True)
    assert [(n["nodeId"], n["released"]) for n in state["nodeStates"]] == [
        ("P2", False),
        ("P3", False),
    ]

    r.order("P1 P2 P3", update=1, first=2)
    assert r.to_the_end() == ("P3", "succeeded") and r.replayed() == IDENTICAL


@pytest.mark.parametrize("horizon", [True, False])
def test_an_update_that_comes_in_time_costs_no_speed(robot, horizon):
    r = robot(corridor(7))
    r.order("P0 P1" + " | P2" * horizon)
    for n in range(1, 5):
        r.run_to(4 * n - 2)
        r.order(f"P{n} P{n + 1}" + f" | P{n + 2}" * (horizon and n < 4), update=n, first=2 * n)
    assert r.to_the_end() == ("P5", "succeeded")
    assert min(speed for (x, _), speed in r.speeds if 1 < x < 19) == pytest.approx(1.0)
    assert r.replayed() == IDENTICAL


def test_the_horizon_can_be_replaced_or_dropped(robot):
    r = robot()
    r.order("DOCK A | B F")
    r.order("A E | D", update=1, first=2)
    r.until(lambda: r.mission["phase"] == "awaiting_release")
    assert r.state["lastNodeId"] == "E" and "B" not in r.sent
    r.order("E", update=2, first=4)
    assert r.to_the_end() == ("E", "succeeded") and r.mission["state"] == "succeeded"
    r.order("E F", update=3, first=4)
    assert r.to_the_end() == ("F", "succeeded") and r.replayed() == IDENTICAL


def test_a_blocked_edge_is_reported_for_as_long_as_it_takes_and_not_driven_round(robot):
    r = robot()
    r.order("DOCK A B")
    r.run_to(4.5)
    r.show(block(6.5, 0))
    r.run(1)
    assert r.stays_put(120) and r.outcome == "running"
    (error,) = r.state["errors"]
    assert error["errorType"] == "blocked"
    assert {"referenceKey": "edgeId", "referenceValue": "A-B"} in error["errorReferences"]

    r.show()
    assert r.to_the_end() == ("B", "succeeded") and not r.errors
    assert max(y for _, y in r.track) < 0.1 and r.replayed() == IDENTICAL


def test_what_stands_in_the_horizon_holds_nothing_up(robot):
    r = robot()
    r.show(block(6, 0))
    r.order("DOCK A | B")
    r.until(lambda: r.mission["phase"] == "awaiting_release")
    assert not r.errors
    r.order("A B", update=1, first=2)
    assert r.stays_put(10) and list(r.errors) == ["blocked"]


def test_a_driver_that_could_pass_an_obstacle_is_not_sent_past_it(robot):
    r = robot(settings={"mission.bypass": True, "occupancy.costmap": True})
    r.show((5.9, -0.1, 6.1, 0.1))
    r.order("DOCK A B")
    r.run(30)
    assert r.at[0] < 5.8 and list(r.errors) == ["blocked"]
    assert r.state["errors"][0]["errorReferences"][-1]["referenceValue"] == "A-B"


def test_such_a_driver_is_given_no_time_to_swerve_and_goes_on_if_it_was_flicker(robot):
    r = robot(settings={"mission.bypass": True, "occupancy.costmap": True})
    r.show()
    r.order("DOCK A B")
    r.until(lambda: r.at[0] > 3)
    r.show((5.1, -0.1, 5.3, 0.1))
    r.run(1)
    assert r.at[0] < 3.2
    r.show()
    assert r.to_the_end() == ("B", "succeeded") and not r.errors


def test_an_edge_that_the_robot_fails_on_halts_the_order_until_the_master_says_go(robot):
    r = robot()
    r.snags.append((2, 0))
    r.order("DOCK A B")
    r.until(lambda: r.errors)
    assert list(r.errors) == ["noProgress"] and r.state["paused"]
    r.snags.clear()
    assert r.stays_put() and r.state["lastNodeId"] == "DOCK"
    r.instant("stopPause")
    assert r.to_the_end() == ("B", "succeeded") and max(y for _, y in r.track) < 0.1


def test_an_edges_speed_limit_holds_from_its_start(robot):
    r = robot(corridor(4))
    r.order("P0 P1 P2 P3", extra={"P1-P2": {"maxSpeed": 0.25}})
    assert r.to_the_end() == ("P3", "succeeded")
    on_it = [speed for (x, _), speed in r.speeds if 3.9 < x < 7.7]
    assert max(on_it) == pytest.approx(0.25) and max(s for _, s in r.speeds) == pytest.approx(1)


def test_a_node_counts_as_passed_only_within_its_deviation_and_facing_as_ordered(robot):
    r = robot(corridor(3))
    tight = position(4, 0, theta=1.5, allowedDeviationXY=0.08, allowedDeviationTheta=0.05)
    r.order("P0 P1 P2", extra={"P1": tight})
    r.until(lambda: r.state["lastNodeId"] == "P1")
    assert math.dist(r.at, (4, 0)) <= 0.08 and r.robot.pose.yaw == pytest.approx(1.5, abs=0.05)
    assert r.to_the_end() == ("P2", "succeeded") and r.replayed() == IDENTICAL


def test_an_order_of_one_node_turns_the_robot_where_it_stands(robot):
    r = robot(at=(4, 0))
    assert r.order("A", extra={"A": position(4, 0, theta=-2.0)})["lastNodeId"] == ""
    assert r.to_the_end() == ("A", "succeeded")
    assert r.robot.pose.yaw == pytest.approx(-2, abs=0.3) and r.replayed() == IDENTICAL


@pytest.mark.parametrize(
    ("route", "start"),
    [
        ("here B", position(6, 0)),
        ("here A E", position(6, 0)),
        ("A B F", position(4, 0, allowedDeviationXY=3)),
        ("A E", position(4, 0, allowedDeviationXY=3)),
    ],
)
def test_after_a_cancel_an_order_begins_where_the_robot_stands(robot, route, start):
    r = robot()
    r.order("DOCK A B")
    r.run_to(5.95)
    r.instant("cancelOrder")
    first, *_, last = route.split()
    r.order(route, "o2", extra={first: start})
    assert r.to_the_end() == (last, "succeeded")
    assert all(abs(y) < 0.2 or min(abs(x - 4), abs(x - 8)) < 0.2 for x, y in r.track)
    assert r.replayed() == IDENTICAL


def _walk(chance, places):
    neighbours = {name: [] for name in YARD["nodes"]}
    for edge in YARD["edges"]:
        neighbours[edge["from"]].append(edge["to"])
        neighbours[edge["to"]].append(edge["from"])
    route = ["DOCK"]
    while len(route) < places:
        route.append(chance.choice(neighbours[route[-1]]))
    return route


@pytest.mark.parametrize("seed", range(6))
def test_whenever_updates_and_pauses_come_the_true_track_is_the_released_route(robot, seed):
    chance, r = random.Random(seed), robot()
    route, released, sent, reached, paused = _walk(chance, 9), 0, [], 0, False
    while reached < len(route) - 1 or r.outcome == "running":
        roll = chance.random()
        if released < len(route) - 1 and (roll < 0.03 or not sent):
            first, released = released, min(released + chance.randint(1, 2), len(route) - 1)
            text = " ".join([*route[first : released + 1], "|", *route[released + 1 :][:2]])
            sent.append(order(text, update=len(sent), first=2 * first))
            assert r.hand("order", sent[-1])["orderUpdateId"] == len(sent) - 1
        elif roll < 0.04:
            r.hand("order", chance.choice(sent))
        elif roll < 0.045 or (paused and roll < 0.2):
            r.instant("stopPause" if paused else "startPause")
            paused = not paused
        before = r.at
        r.step()
        assert not (paused and r.at != before) and r.time < 600
        if reached < released and math.dist(r.at, YARD["coord"][route[reached + 1]]) <= 0.25:
            reached += 1
        a, b = (YARD["coord"][route[min(n, released)]] for n in (reached, reached + 1))
        assert math.dist(a, r.at) + math.dist(r.at, b) <= math.dist(a, b) + 0.55
        assert r.brain.runtime.fleet.state.order.last.sequence <= 2 * reached
    assert r.to_the_end() == (route[-1], "succeeded") and r.replayed() == IDENTICAL


def test_a_plan_that_begins_near_a_node_keeps_to_its_deviation(robot):
    r = robot(at=(3.8, 0))
    extra = {"here": position(3.8, 0), "A": position(4, 0, allowedDeviationXY=0.05)}
    r.order("here A E", extra=extra)
    r.until(lambda: r.state["lastNodeId"] == "A")
    assert math.dist(r.at, (4, 0)) <= 0.05
    assert r.to_the_end() == ("E", "succeeded") and r.replayed() == IDENTICAL


@pytest.mark.parametrize("closure", [True, False])
def test_the_edge_reported_is_the_blocked_one_and_not_the_next(robot, closure):
    r = robot()
    r.order("DOCK A B F")
    r.call("set_closures", edges=[["B", "F"]]) if closure else r.show(block(8, 3))
    r.until(lambda: r.errors)
    (error,) = r.state["errors"]
    assert {"referenceKey": "edgeId", "referenceValue": "B-F"} in error["errorReferences"]


def test_obstacles_on_earlier_laps_do_not_count_against_this_one(robot):
    r = robot(corridor(2), {"mission.max_replans": 1})
    r.order("P0 P1 " * 4)
    for _ in range(4):
        r.until(lambda: 1 < r.at[0] < 1.5 and abs(r.robot.pose.yaw) < 1)
        r.show(block(2.5, 0))
        r.run(2)
        r.show()
        r.run_to(3)
    assert r.to_the_end() == ("P1", "succeeded")


def test_a_node_just_round_a_corner_is_passed_facing_as_ordered(robot):
    coord = {"P0": [0, 0], "P1": [2, 0], "P2": [2, 0.2], "P3": [2, 2]}
    r = robot(corridor(4) | {"coord": coord})
    r.order("P0 P1 P2 P3", extra={"P2": position(2, 0.2, theta=1.57)})
    r.until(lambda: r.state["lastNodeId"] == "P2")
    assert r.robot.pose.yaw == pytest.approx(1.57, abs=0.3)


@pytest.mark.parametrize("halt", ["cancelOrder", "startPause"])
@pytest.mark.parametrize("x", [4.6, 5.5])
def test_a_robot_that_rolled_over_a_node_as_it_braked_does_not_drive_back(robot, halt, x):
    r = robot(corridor(4))
    r.order("P0 P1 P2 P3")
    r.run_to(3.5)
    r.instant(halt)
    r.put(x, 0)
    r.run(4)
    r.track.clear()
    if halt == "cancelOrder":
        r.order("P0 P1 P2 P3", "o2", extra={"P0": position(0, 0, allowedDeviationXY=6)})
    else:
        r.instant("stopPause")
    assert r.state["lastNodeId"] == "P1"
    assert r.to_the_end() == ("P3", "succeeded") and min(r.track)[0] >= x
    assert r.replayed() == IDENTICAL
