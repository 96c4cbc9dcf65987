"""Joining the graph, rerouting, arriving, and what is learned from it."""

import math
import random
from itertools import pairwise

import pytest
from mission_rig import ARRIVED, YARD, block, both_ways, corridor, ending, plan

from testbed.campaign.truth import Layout
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.mission.messages import DriverReport
from worldbrain_ros.core.robot.steering import Course, SteeringSettings, Velocity, steer

# Joining


@pytest.mark.parametrize("start", [(4.4, 0), (4.3, 0.1), (6, -1.5), (4.5, -1.2)])
def test_joining_never_goes_back_to_a_place_already_passed(rig, start):
    robot = rig(at=start)
    mission = robot.go("B")
    assert ending(mission) == ARRIVED and mission["visited"] == ["B"]
    assert min(x for x, _ in robot.track) > start[0] - 0.1


def test_joining_goes_to_the_nearest_edge_that_no_wall_hides(rig):
    robot = rig(at=(6, 1.2))
    robot.show((4.5, 0.5, 7.5, 0.6))
    assert robot.go("B")["visited"] == ["F", "B"]
    assert min(y for x, y in robot.track if x < 7.5) > 1


def test_a_robot_walled_in_or_too_far_away_is_refused(rig):
    robot = rig(at=(6, -1.2))
    robot.show((-2, -0.7, 14, -0.6))
    assert ending(robot.execute("B")) == ("refused", "off_graph")
    robot.put(6, 5.1)
    refusal = robot.execute("B")
    assert ending(refusal) == ("refused", "off_graph") and "join_distance" in refusal["reason"]
    assert robot.stays_put()


def test_joining_keeps_to_a_one_way_edge(rig):
    edges = [{"from": "DOCK", "to": "A"}, *both_ways("A E D DOCK")]
    robot = rig({**YARD, "edges": edges}, at=(1, 0))
    assert robot.go("DOCK")["visited"] == ["A", "E", "D", "DOCK"]


def test_a_hard_place_within_the_tolerance_is_not_skipped(rig):
    robot = rig(corridor(6, spacing=0.2))
    assert ending(robot.execute("P5", hard=["P1"])) == ("refused", "blocked")


def test_the_robot_may_leave_a_hard_place_that_it_stands_at(rig):
    robot = rig(at=(4, 0))
    robot.call("set_closures", places=["A"])
    assert ending(robot.go("B", hard=["A"])) == ARRIVED
    assert robot.go("DOCK")["visited"] == ["B", "F", "E", "D", "DOCK"]


def test_a_robot_that_moved_while_the_plan_was_made_plans_again(rig, monkeypatch):
    robot = rig()
    situation = robot.runner._situation

    def then_move():
        before = situation()
        robot.put(0, 1.5)
        return before

    monkeypatch.setattr(robot.runner, "_situation", then_move)
    assert robot.execute("A")["replans"] == 1
    assert robot.course.start == (0, 1.5)


# Rerouting

CLOSINGS = {
    "an obstacle on the edge": lambda robot: robot.show(block(6, 0)),
    "a keep-out mask": lambda robot: robot.show(block(6, 0), source="keepout_mask"),
    "the operator's closure": lambda robot: robot.call("set_closures", edges=[["A", "B"]]),
}


@pytest.mark.parametrize("close", CLOSINGS.values(), ids=CLOSINGS)
@pytest.mark.parametrize("x", [2, 5], ids=["ahead", "under the robot"])
def test_a_closing_edge_causes_a_replan_from_where_the_robot_is(rig, close, x):
    robot = rig()
    robot.execute("B")
    robot.run_to(x)
    close(robot)
    mission = robot.finish()
    assert ending(mission) == ARRIVED and mission["replans"] == 1
    assert mission["visited"] == ["DOCK", "A", "E", "F", "B"]
    assert robot.nearest_to(6, 0) > 0.7
    assert all(failures == 0 for _, failures in robot.observed().values())


def test_a_place_that_closes_just_ahead_turns_the_robot_back(rig):
    robot = rig()
    robot.execute("B")
    robot.run_to(3.2)
    robot.call("set_closures", places=["A"])
    assert robot.finish()["visited"] == ["DOCK", "D", "E", "F", "B"]
    assert robot.nearest_to(4, 0) > 0.5


def test_the_way_home_is_rerouted_too(rig):
    robot = rig(at=(8, 0))
    robot.execute("F")
    robot.set_charge(15)
    robot.run(1)
    assert robot.mission["path"] == ["B", "A", "DOCK"]
    robot.show(block(2, 0))
    mission = robot.finish()
    assert ending(mission) == ARRIVED and mission["visited"][-2:] == ["D", "DOCK"]


def test_with_no_route_it_waits_a_bounded_time_then_names_the_cause(rig):
    robot = rig(corridor(3))
    robot.execute("P2")
    robot.run_to(1)
    robot.show(block(6, 0))
    robot.step()
    assert robot.stays_put(29)
    assert robot.mission["phase"] == "waiting"
    robot.run(2)
    assert ending(robot.mission) == ("failed", "blocked")
    assert "P1→P2 is closed (occupancy" in robot.mission["reason"]


def test_it_goes_on_when_the_way_clears_in_time(rig):
    robot = rig(corridor(3))
    robot.execute("P2")
    robot.show(block(6, 0))
    robot.run(20)
    robot.show()
    assert ending(robot.finish()) == ARRIVED


def test_someone_walking_behind_the_robot_does_not_end_its_mission(rig):
    robot = rig(corridor(4))
    robot.execute("P3")
    robot.run_to(5.5)
    robot.show(block(4.6, 0))
    assert ending(robot.finish()) == ARRIVED


def test_a_robot_hemmed_in_on_its_edge_waits(rig):
    robot = rig(corridor(2))
    robot.execute("P1")
    robot.put(2, 0.22)
    robot.show((-2, -0.1, 14, 0.1))
    robot.run(2)
    assert robot.mission["phase"] == "waiting"


def test_routes_that_close_in_turn_cannot_keep_it_going_for_ever(rig):
    robot = rig(YARD, {"mission.max_replans": 5})
    robot.execute("E")
    while robot.runner.state.running and robot.time < 5:
        robot.show(block(2, 0) if "A" in robot.mission["path"] else block(2, 3))
        robot.step()
    assert ending(robot.mission) == ("failed", "blocked") and robot.mission["replans"] == 5


def test_replans_that_lead_somewhere_do_not_count_against_a_long_route(rig):
    robot = rig(corridor(8), {"mission.max_replans": 1})
    robot.execute("P7")
    for place in range(1, 7):
        robot.run_to(4 * place + 1)
        robot.put(robot.at[0], 1.1)
        robot.step()
    mission = robot.finish()
    assert ending(mission) == ARRIVED and mission["replans"] == 6


def test_via_is_kept_across_a_replan_and_the_goal_counts_only_after_it(rig):
    robot = rig()
    robot.execute("D", via=["a", " b "])
    robot.run_to(5)
    robot.call("set_closures", edges=[["A", "B"], ["A", "E"]])
    assert robot.finish()["visited"] == ["DOCK", "A", "DOCK", "D", "E", "F", "B", "F", "E", "D"]


def test_straying_toward_a_hard_place_halts_the_robot(rig):
    coord = {"DOCK": [0, 0], "A": [4, 0], "PIT": [2, 0.9]}
    robot = rig(plan(coord, both_ways("DOCK A PIT"), docks=["DOCK"]))
    robot.execute("A", hard=["PIT"])
    robot.put(2, 0.45)
    robot.runner.poll()
    assert robot.mission["code"] == "strayed" and "PIT" in robot.mission["reason"]


# Keep-outs and floors


def test_an_edge_through_a_keep_out_is_closed(rig):
    robot = rig({**YARD, "keepout": [{"x": 6, "y": 0.4, "radius": 0.5}]})
    assert robot.go("B")["visited"][-2:] == ["F", "B"]
    assert robot.nearest_to(6, 0.4) > 0.5


def test_joining_does_not_cross_a_keep_out(rig):
    robot = rig({**YARD, "keepout": [{"x": 6, "y": 0.7, "radius": 0.3}]}, at=(6, 1.3))
    assert ending(robot.go("B")) == ARRIVED
    assert robot.nearest_to(6, 0.7) > 0.3


def test_a_misspelt_hard_place_is_never_dropped(rig):
    assert ending(rig().execute("B", hard=["AA"])) == ("refused", "unknown_place")


TWO_FLOORS = plan(
    {"DOCK": [0, 0], "LIFT": [4, 0], "LIFT2": [4, 0], "UP": [2, 0.5]},
    both_ways("DOCK LIFT LIFT2 UP"),
    docks=["DOCK"],
    floor={"DOCK": "1", "LIFT": "1", "LIFT2": "2", "UP": "2"},
)


def test_a_route_that_changes_floor_is_planned_but_not_driven(rig):
    robot = rig(TWO_FLOORS, at=(4, 0))
    assert robot.call("reason", goal="UP")["path"] == ["LIFT", "LIFT2", "UP"]
    assert ending(robot.execute("UP")) == ending(robot.execute("LIFT2"))
    assert ending(robot.execute("UP")) == ("refused", "floor_change")


def test_places_on_another_floor_are_neither_joined_nor_in_the_way(rig):
    robot = rig(TWO_FLOORS, at=(2, 0.5))
    assert robot.status["place"] is None
    robot.put(2, 1)
    assert ending(robot.go("LIFT", hard=["UP"])) == ARRIVED


def test_a_place_without_coordinates_is_driven_round_but_not_to(rig):
    ghost = [{"from": a, "to": b, "w": 0.1, "both": True} for a, b in [("B", "X"), ("X", "DOCK")]]
    robot = rig({**YARD, "nodes": [*YARD["nodes"], "X"], "edges": YARD["edges"] + ghost}, at=(8, 0))
    assert ending(robot.execute("X")) == ("refused", "no_coordinates")
    assert robot.go("DOCK")["visited"] == ["B", "A", "DOCK"]


# Arriving


def test_a_drivers_word_alone_is_no_arrival(rig):
    robot = rig(corridor(2))
    robot.snags.append((2, 0))
    robot.execute("P1")
    robot.run(3)
    robot.runner.send(DriverReport(robot.token, "arrived"))
    robot.run(2.5)
    assert ending(robot.mission) == ("failed", "no_progress")


def test_a_pose_that_lags_behind_the_drivers_word_gets_time_to_try_flush(rig):
    robot = rig(corridor(2))
    robot.execute("P1")
    robot.runner.send(DriverReport(robot.token, "arrived"))
    assert ending(robot.finish()) == ARRIVED and robot.at[0] >= 3.75


@pytest.mark.parametrize("reports", [True, False])
def test_a_driver_that_reports_may_finish_its_approach(rig, reports):
    robot = rig(corridor(2))
    robot.reports_arrival = True
    robot.execute("P1")
    robot.run(8)
    assert robot.mission["state"] == "running"
    if reports:
        robot.runner.send(DriverReport(robot.token, "arrived"))
    robot.run(0.1 if reports else 15)
    assert ending(robot.mission) == ARRIVED and robot.observed() == {"P0→P1": (1, 0)}


def test_arrival_includes_the_goals_heading(rig):
    robot = rig({**YARD, "heading": {"A": math.pi / 2}})
    assert ending(robot.go("A")) == ARRIVED
    assert robot.robot.pose.yaw == pytest.approx(math.pi / 2, abs=0.3)


@pytest.mark.parametrize("speed", [0.1, 0.3, 3.0])
def test_the_follower_arrives_within_its_own_tolerance(rig, speed):
    robot = rig()
    robot.steering = SteeringSettings(max_speed=speed)
    assert ending(robot.go("E")) == ARRIVED
    assert math.dist(robot.at, (4, 3)) <= robot.steering.goal_tolerance


def test_status_tells_apart_two_places_within_the_tolerance(rig):
    coord = {"DOCK": [0, 0], "APPROACH": [2, 0], "BAY": [2.14, 0]}
    robot = rig(plan(coord, both_ways("DOCK APPROACH BAY"), docks=["DOCK"]))
    for goal in ("BAY", "APPROACH", "BAY", "DOCK", "APPROACH"):
        assert ending(robot.go(goal)) == ARRIVED and robot.status["place"] == goal
    for x, place in [(2.2, "BAY"), (1.85, "APPROACH")]:
        robot.put(x, 0)
        assert robot.status["place"] == place


def test_steering_holds_its_speed_when_no_time_has_passed():
    last = Velocity(0.2, 0.0)
    assert steer(Pose(0, 0), Course((0, 0), (4, 0)), last, 0.0, SteeringSettings()) == last


# Learning


def test_no_progress_fails_that_edge_once_and_tries_another_way(rig):
    robot = rig()
    robot.snags.append((6, 0))
    assert ending(robot.go("B")) == ARRIVED
    assert robot.observed() == {
        "DOCK→A": (1, 0),
        "A→B": (0, 1),
        "A→E": (1, 0),
        "E→F": (1, 0),
        "F→B": (1, 0),
    }


def test_it_does_not_drive_into_the_same_obstacle_from_the_other_side(rig):
    robot = rig()
    robot.snags.append((6, 0))
    mission = robot.go("A", via=["B"])
    assert ending(mission) == ARRIVED and mission["replans"] == 1


def test_a_stop_or_a_battery_abort_blames_no_edge(rig):
    robot = rig()
    robot.execute("B")
    robot.run_to(2)
    robot.call("stop")
    robot.execute("B")
    robot.run_to(3)
    robot.set_charge(15)
    assert robot.finish()["goal"] == "DOCK"
    assert robot.observed() == {}


def test_a_flat_battery_blames_no_edge(rig):
    robot = rig(at=(8, 0), charge=2, drain=1)
    assert ending(robot.go("DOCK")) == ("failed", "battery_low")
    assert robot.observed() == {}


def test_a_learn_that_repeats_the_mission_is_not_counted_again(rig):
    robot = rig()
    path = robot.go("B")["visited"]

    def confidences():
        return [e["confidence"] for e in robot.call("learn", path=path, success=True)["updated"]]

    assert confidences() == [0.6, 0.6]
    robot.call("learn", path=["D", "E"], success=True)
    assert confidences() == [0.7, 0.7]
    assert robot.observed() == {"DOCK→A": (1, 0), "A→B": (1, 0)}


def test_many_retries_at_one_blockage_are_one_failure(rig):
    robot = rig(corridor(3))
    robot.snags.append((6, 0))
    for _ in range(4):
        assert ending(robot.go("P2")) == ("failed", "no_progress")
    assert robot.observed()["P1→P2"] == (0, 1)
    robot.go("P0")
    robot.go("P2")
    assert robot.observed()["P1→P2"] == (0, 2)


def stray_twice(robot):
    for _ in range(2):
        robot.put(robot.at[0], -1.1)
        robot.run(4)


NOT_THE_EDGES_FAULT = {
    "strays": stray_twice,
    "a lost pose": lambda robot: robot.silent.add("pose"),
    "an unavailable driver": lambda robot: robot.runner.send(
        DriverReport(robot.token, "unavailable", "It is paused.")
    ),
    "no follower": lambda robot: vars(robot).update(followed=False, course=None),
}


@pytest.mark.parametrize("fault", NOT_THE_EDGES_FAULT.values(), ids=NOT_THE_EDGES_FAULT)
def test_a_fault_of_the_robots_teaches_nothing_about_the_edge(rig, fault):
    robot = rig(corridor(2, spacing=12))
    robot.execute("P1")
    robot.run_to(2)
    fault(robot)
    assert robot.finish()["state"] == "failed" and robot.observed() == {}


@pytest.mark.parametrize("heading", [{}, {"P0": 0}], ids=["to set off", "and at the goal"])
def test_a_slow_turn_on_the_spot_is_progress(rig, heading):
    robot = rig({**corridor(2), "heading": heading}, at=(4, 0))
    robot.steering = SteeringSettings(max_turn_rate=0.1)
    assert ending(robot.go("P0")) == ARRIVED and robot.observed() == {"P1→P0": (1, 0)}


def test_spinning_for_ever_is_not(rig):
    robot = rig(corridor(2))
    robot.move = lambda seconds: robot.robot.advance(Velocity(0, 1), seconds)
    assert ending(robot.go("P1")) == ("failed", "no_progress") and robot.time < 25


# The path that callers see


@pytest.mark.parametrize("seed", range(40))
def test_a_path_only_ever_holds_pairs_that_an_edge_joins(rig, seed):
    rng = random.Random(seed)
    layout = Layout.draw(rng)
    robot, places = rig(layout.as_world_file("test"), {"mission.blocked_wait_s": 1}), [*layout.at]
    for _ in range(3):
        robot.execute(rng.choice(places), via=[rng.choice(places)], replace=True)
        for _ in range(100):
            if (luck := rng.random()) < 0.06:
                robot.put(*(value + rng.uniform(-2, 2) for value in robot.at))
            elif luck < 0.08:
                robot.put(*layout.at[rng.choice(places)])
            elif luck < 0.11:
                robot.call("set_closures", edges=[list(rng.choice(sorted(layout.weights)))])
            robot.step(0.25)
            path = robot.mission["path"] if robot.mission else []
            assert set(pairwise(path)) <= set(layout.weights), path
