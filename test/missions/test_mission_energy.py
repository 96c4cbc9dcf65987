"""The reserve, the battery rule, the way home, and each step's contract."""

from dataclasses import replace

import pytest
from mission_rig import ARRIVED, YARD, block, both_ways, corridor, ending

from worldbrain_ros.core.planning import decide as decision
from worldbrain_ros.core.planning import from_pose

# A plan counts on up to 1.2% a metre, and the gauge may be 2% off.
THIRSTY = {"battery.percent_per_metre": 1, "battery.percent_per_minute": 0}
RETURNS = {**THIRSTY, "battery.auto_return": True}
TWO_DOCKS = corridor(4, docks=("P0", "P3"))


@pytest.mark.parametrize(("charge", "state"), [(50.5, "running"), (50.3, "refused")])
def test_the_charge_must_cover_the_trip_the_way_back_and_the_reserve(rig, charge, state):
    mission = rig(corridor(5), THIRSTY, charge=charge).execute("P4")  # 32 × 1.2 + 2 + 10 = 50.4
    assert mission["state"] == state
    assert mission["code"] == ("insufficient_charge" if state == "refused" else "")


@pytest.mark.parametrize(("margin", "state"), [(0.1, "running"), (0.2, "refused")])
def test_a_parameter_bounds_the_margin_for_uncertainty(rig, margin, state):
    robot = rig(corridor(5), THIRSTY | {"battery.max_margin": margin}, charge=48)
    assert robot.execute("P4")["state"] == state


def test_charge_follows_metres_and_never_weights(rig):
    world = corridor(5)
    light, heavy = ({**world, "edges": [e | {"w": w} for e in world["edges"]]} for w in (0, 1000))
    assert rig(light, THIRSTY, charge=45).execute("P4")["state"] == "refused"
    assert rig(heavy, THIRSTY, charge=55).execute("P4")["state"] == "running"


def test_with_no_dock_the_way_back_is_left_out_and_a_low_battery_stops_it(rig):
    robot = rig(corridor(5, docks=()), THIRSTY, charge=35)
    assert "no dock" in robot.execute("P4")["note"]
    robot.run_to(2)
    robot.set_charge(19)
    robot.step()
    assert (
        ending(robot.mission) == ("failed", "battery_low") and "no dock" in robot.mission["reason"]
    )
    assert robot.stays_put()


def test_a_goal_with_no_way_back_is_refused(rig):
    robot = rig({**YARD, "edges": [{"from": "DOCK", "to": "A"}]})
    assert ending(robot.execute("A")) == ("refused", "no_way_home")


@pytest.mark.parametrize("spacing", [1, 5, 30])
def test_twice_the_drain_turns_it_back_in_time(rig, spacing):
    robot = rig(corridor(30 // spacing + 1, spacing), THIRSTY, drain=2)
    assert ending(robot.go(f"P{30 // spacing}")) == ("failed", "insufficient_charge")
    assert robot.status["place"] == "P0" and robot.status["battery"] > 10


def test_a_low_battery_ends_the_mission_and_goes_to_the_cheapest_reachable_dock(rig):
    for wall, dock in [((), "P3"), ((block(10, 0),), "P0")]:
        robot = rig(TWO_DOCKS)
        robot.execute("P2")
        robot.run_to(7)
        robot.show(*wall)
        robot.set_charge(19.9)
        home = robot.finish()
        assert ending(robot.status["previous_mission"]) == ("failed", "battery_low")
        assert (ending(home), home["goal"], home["caller"]) == (ARRIVED, dock, "robot")


def test_new_work_is_taken_only_at_a_higher_level(rig):
    robot = rig(charge=19)
    for charge, code in [(19, "battery_low"), (29, "battery_low"), (30, "")]:
        robot.set_charge(charge)
        assert robot.execute("A")["code"] == code


def test_neither_the_battery_rule_nor_the_reserve_blocks_the_way_home(rig):
    robot = rig(at=(8, 3), charge=3)
    assert ending(robot.execute("DOCK", via=["B"])) == ("refused", "battery_low")
    mission = robot.go("DOCK")
    assert ending(mission) == ARRIVED and "exempt" in mission["note"]


def test_a_keep_out_does_block_the_way_home(rig):
    robot = rig({**corridor(3), "keepout": ["P1"]}, at=(8, 0), charge=10)
    assert ending(robot.execute("P0")) == ("refused", "blocked")


@pytest.mark.parametrize("at", [(8, 0), (6, 0)], ids=["at a place", "on an edge"])
def test_an_agent_that_copies_the_hard_list_is_told_to_leave_it_out(rig, at):
    robot = rig(at=at, charge=10)
    refusal = robot.execute("DOCK", hard=robot.status["hard"])
    assert ending(refusal) == ("refused", "blocked")
    assert refusal["reason"].count("Leave it out") == 1


def test_short_of_charge_it_takes_the_shortest_way_home_and_not_the_cheapest(rig):
    edges = [e | {"w": 100} if (e["from"], e["to"]) == ("DOCK", "A") else e for e in YARD["edges"]]
    for charge, path in [(90, ["A", "E", "D", "DOCK"]), (12, ["A", "DOCK"])]:
        robot = rig({**YARD, "edges": edges}, THIRSTY, at=(4, 0), charge=charge)
        assert robot.execute("DOCK")["path"] == path


def test_a_dock_out_of_range_is_refused_while_a_nearer_one_is_open(rig):
    refusal = rig(TWO_DOCKS, THIRSTY, at=(4, 0), charge=8).execute("P3")
    assert ending(refusal) == ("refused", "insufficient_charge") and "P0" in refusal["reason"]


def test_a_low_battery_does_not_wait_for_one_dock_while_another_is_open(rig):
    robot = rig(TWO_DOCKS, at=(4, 0), charge=15)
    robot.execute("P3")
    robot.show(block(10, 0))
    home = robot.finish()
    assert (ending(home), home["goal"]) == (ARRIVED, "P0") and robot.time < 10


def test_an_idle_robot_sets_off_only_if_allowed_and_never_once_stopped(rig):
    assert rig(at=(8, 0), charge=15).stays_put()
    stopped = rig(YARD, RETURNS, at=(8, 0))
    stopped.call("stop")
    stopped.set_charge(15)
    assert stopped.stays_put()
    allowed = rig(YARD, RETURNS, at=(8, 0), charge=15)
    allowed.run(20)
    assert allowed.status["place"] == "DOCK"


def test_an_idle_robot_far_from_home_leaves_before_its_battery_is_low(rig):
    robot = rig(corridor(7), RETURNS, drain=1)
    assert ending(robot.go("P6")) == ARRIVED
    robot.set_charge(45)
    assert robot.stays_put()
    robot.set_charge(37)  # The way home takes 24%, the reserve is 10%, and the gauge may be 2% off.
    robot.run(40)
    assert robot.status["place"] == "P0" and robot.status["battery"] > 10


def test_an_idle_robot_does_not_count_on_an_edge_that_has_just_failed(rig):
    coord = {"DOCK": [0, 0], "A": [4, 0], "B": [4, 14], "C": [0, 14]}
    ring = YARD | {"nodes": list(coord), "coord": coord, "edges": both_ways("DOCK A B C DOCK")}
    robot = rig(ring, RETURNS | {"battery.percent_per_metre": 1}, at=(4, 0), drain=1)
    robot.snags.append((2, 0))
    assert robot.go("DOCK", hard=["B"])["state"] == "failed"
    while not robot.runner.state.running and robot.robot.cell.percent:
        robot.step(600)
    assert ending(robot.finish()) == ARRIVED and robot.robot.cell.percent > 10


def test_a_return_that_failed_is_tried_again_ever_less_often(rig):
    robot = rig(corridor(7), RETURNS | {"mission.blocked_wait_s": 0}, drain=1)
    robot.go("P6")
    robot.show(block(2, 0))
    robot.set_charge(37)
    robot.run(200, step=1.0)
    assert len(robot.records("start")) == 1 + 4  # after 0, 10, 40 and 100 s
    robot.show()
    robot.run(85, step=1.0)
    assert ending(robot.finish()) == ARRIVED and robot.status["place"] == "P0"


def test_a_stranded_robot_that_someone_charges_stays_where_it_is(rig):
    robot = rig(corridor(3), RETURNS | {"mission.blocked_wait_s": 0}, at=(8, 0), charge=15)
    robot.show(block(2, 0))
    robot.run(5)
    robot.show()
    robot.set_charge(100)
    assert robot.stays_put()


def test_a_robot_that_its_own_docking_has_moved_is_not_driven_off_the_charger(rig):
    robot = rig(YARD, RETURNS, at=(4, 0), charge=15)
    robot.run(10)
    robot.put(-0.6, 0)
    assert robot.stays_put()


def test_a_broken_assumption_is_named_and_causes_a_replan(rig):
    robot = rig()
    robot.execute("B")
    robot.run_to(2)
    robot.set_charge(90)
    robot.run_to(4.2)
    assert (robot.mission["code"], robot.mission["replans"]) == ("contract_broken", 1)
    (replan,) = robot.records("replan")
    assert "the charge at A was to be between 97.7% and 100.0%, and 89.9%" in replan.summary
    assert ending(robot.finish()) == ARRIVED


def test_an_assumption_broken_on_the_last_leg_is_named_on_arrival(rig):
    robot = rig()
    robot.execute("A")
    robot.run_to(2)
    robot.set_charge(90)
    mission = robot.finish()
    assert ending(mission) == ARRIVED and "Broken assumption: the charge at A" in mission["reason"]


def search_through_hard_places(monkeypatch):
    honest = from_pose.cheapest
    monkeypatch.setattr(
        from_pose, "cheapest", lambda costs, *rest: honest(costs.without("caller"), *rest)
    )


def promise_too_much_charge(monkeypatch):
    honest = decision.lay_out

    def lay_out(*arguments):
        plan = honest(*arguments)
        return replace(plan, levels=tuple((low + 1, high) for low, high in plan.levels))

    monkeypatch.setattr(decision, "lay_out", lay_out)


def forget_the_way_home(monkeypatch):
    monkeypatch.setattr(decision, "guard", lambda _, plan, *rest: replace(plan, reserve=10.0))


@pytest.mark.parametrize(
    "fault", [search_through_hard_places, promise_too_much_charge, forget_the_way_home]
)
def test_a_plan_that_fails_its_check_is_never_driven(rig, monkeypatch, fault):
    robot = rig()
    fault(monkeypatch)
    assert ending(robot.execute("B", hard=["A"])) == ("refused", "check_failed")
    assert robot.stays_put()


def test_nor_is_a_replan_that_fails_its_check(rig, monkeypatch):
    robot = rig()
    robot.execute("B")
    robot.run_to(2)
    promise_too_much_charge(monkeypatch)
    robot.show(block(6, 0))
    robot.step()
    assert ending(robot.mission) == ("failed", "check_failed") and robot.stays_put()
