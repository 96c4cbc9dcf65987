"""Closed and avoid rules: whom they bind, what they outlive, and the way out of one."""

import math
import random

import networkx as nx
import pytest
from job_rig import DONE, outcome
from mission_rig import AGENT, ARRIVED, both_ways, corridor, ending, plan
from rule_rig import ACROSS_A_B, ROUND_A, add, box, error_of, metres_in, within

from worldbrain_ros import Brain
from worldbrain_ros.proof.checker import verify
from worldbrain_ros.sim.robot import CellSettings

WHERE = [{"area": ACROSS_A_B}, {"edges": [["A", "B"]]}, {"places": ["A"]}, {"area": ROUND_A}]


@pytest.mark.parametrize("where", WHERE)
@pytest.mark.parametrize("kind", ["closed", "avoid", "ask"])
@pytest.mark.parametrize("under_way", [False, True])
def test_a_route_goes_round(robot, where, kind, under_way):
    bot = robot()
    if under_way:
        bot.execute("B")
        bot.run_to(1.5)
    add(bot, kind, **where)
    mission = bot.finish() if under_way else bot.go("B")
    assert ending(mission) == ARRIVED and mission["path"][-3:] == ["E", "F", "B"]
    assert not metres_in(bot.track, where.get("area", ACROSS_A_B))


def test_rules_add_up_and_closures_replace_only_their_own(robot):
    bot = robot()
    first = add(bot, "closed", edges=[["A", "B"]])
    add(bot, "closed", places=["F"], reason="painting")
    bot.call("set_closures", places=["D"])
    bot.call("set_closures")
    assert ending(bot.go("B")) == ("refused", "blocked")
    bot.call("remove_rule", id=first)
    assert bot.go("B")["path"] == ["DOCK", "A", "B"] and bot.status["hard"] == ["F"]
    assert error_of(bot.call, "remove_rule", id=first)[0] == "unknown_rule"


def test_every_explanation_names_the_rule_who_why_and_until(robot):
    bot = robot()
    rule = add(bot, "closed", area=box(7, -1, 9, 1), until="11:30")
    audited = bot.call("audit_bundle", goal="B")
    answers = [
        bot.execute("B", AGENT)["reason"],
        bot.call("submit_job", AGENT, stops=["B"])["reason"],
        bot.call("reason", AGENT, goal="B")["reason"],
        bot.call("why_not", AGENT, goal="B")["text"],
        bot.call("why_not", AGENT, goal="F", via="B")["text"],
        audited["audit"]["summary"]["text"],
        audited["bundle"]["inputs"]["rules"],
        bot.status["rules"],
        bot.status["constraints"],
        bot.call("history", kind="rule")["records"],
    ]
    for answer in answers:
        for part in (rule, "operator", "wet floor", "2027-01-11T11:30:00+01:00"):
            assert part in str(answer)
    assert verify(audited["bundle"]).valid
    lift = bot.call("why_not", goal="B")["lift"]
    assert bot.call("what_if", goal="B", lift=lift)["supposed"]["path"][-1] == "B"


@pytest.mark.parametrize("where", [{"area": ROUND_A}, {"places": ["A"]}])
def test_no_edit_and_no_restart_moves_a_rule(robot, where):
    bot = robot(settings={"agent_access": "edit"})
    add(bot, "closed", **where)
    bot.call("rename_place", AGENT, place="A", to="A2")
    bot.call("remove_place", AGENT, place="A2")
    bot.call("connect_places", AGENT, **{"from": "DOCK", "to": "B", "w": 0})
    bot.restart()
    assert ending(bot.go("B")) == ARRIVED and bot.nearest_to(4, 0) > 1


def test_an_agents_rule_binds_neither_the_operator_nor_the_way_home(robot):
    bot = robot(corridor(4), at=(12, 0))
    rule = add(bot, "closed", AGENT, area=box(5, -1, 7, 1), for_s=3600)
    add(bot, "slow", AGENT, area=box(-1, -1, 7, 1), max_speed=0.1, for_s=3600)
    assert ending(bot.execute("P1", AGENT)) == ("refused", "blocked")
    assert outcome(bot.settle(bot.submit("P2", by=AGENT, finish="dock"))) == DONE
    assert ending(bot.go("P3")) == ARRIVED and bot.time < 60
    assert bot.call("remove_rule", AGENT, id=rule)["ok"]


def test_an_agent_cannot_remove_the_operators_rule_or_crowd_it_out(robot):
    bot = robot()
    for _ in range(20):
        add(bot, "avoid", AGENT, places=["D"], for_s=60)
    assert error_of(add, bot, "avoid", AGENT, places=["D"], for_s=60)[0] == "busy"
    rule = add(bot, "closed", places=["A"])
    assert error_of(bot.call, "remove_rule", AGENT, id=rule)[0] == "forbidden"
    bot.run(61, step=1)
    assert add(bot, "avoid", AGENT, places=["D"], for_s=60) and bot.status["hard"] == ["A"]


def test_avoid_is_passed_only_where_there_is_no_other_way(robot):
    bot, rim = robot(), box(7, -1, 9, 1)
    add(bot, "avoid", area=ACROSS_A_B)
    add(bot, "avoid", area=rim)
    assert bot.status["soft"] == ["B"] and not bot.status["hard"]
    assert ending(bot.go("B")) == ARRIVED and not metres_in(bot.track, ACROSS_A_B)


def lattice():
    at = {f"P{x}{y}": [2.0 * x, 2.0 * y] for x in range(6) for y in range(5)}
    rows = [" ".join(f"P{x}{y}" for x in range(6)) for y in range(5)]
    columns = [" ".join(f"P{x}{y}" for y in range(5)) for x in range(6)]
    return plan(at, both_ways(*rows, *columns), docks=["P00"])


@pytest.mark.parametrize("seed", range(10))
def test_a_robot_caught_inside_leaves_by_the_fewest_metres(robot, seed):
    rng, world = random.Random(seed), lattice()
    area = box(*(rng.uniform(0.4, 1.6) + corner for corner in (0, 0, 8, 6)))
    start = (rng.uniform(2.1, 7.9), rng.choice([2.0, 4.0, 6.0]))
    fine = nx.grid_2d_graph(101, 81)  # of 0.1 m, cut down to the lattice's lines
    fine.remove_nodes_from([(x, y) for x, y in list(fine) if x % 20 and y % 20])
    steps = nx.shortest_path_length(fine, (round(start[0] * 10), round(start[1] * 10)))
    least = min(n for (x, y), n in steps.items() if not within((x / 10, y / 10), area)) / 10

    bot = robot(world, {"rules.leave": False}, at=start)
    add(bot, "closed", area=area)
    assert ending(bot.go(rng.choice(["P54", "P04", "P50", "P00"]))) == ARRIVED
    assert least - 0.6 < metres_in([start, *bot.track], area) < least + 0.7


def test_a_mission_that_is_caught_does_not_press_on_through(robot):
    bot, area = robot(corridor(6)), box(7, -1, 17, 1)
    first = bot.execute("P5")["id"]
    bot.run_to(9)
    add(bot, "closed", area=area)
    bot.run(20)
    assert ending(bot.runner.find(first)) == ("failed", "blocked")
    assert max(x for x, _ in bot.track) < 9.5 and bot.status["place"] == "P1"
    assert (bot.mission["caller"], bot.alarms) == ("robot", []) and bot.stays_put()


@pytest.mark.parametrize("where", [{"area": box(3, -1, 9, 1)}, {"places": ["P1", "P2"]}])
@pytest.mark.parametrize("x", [4, 5.5])
def test_an_idle_robot_is_out_when_the_hours_begin(robot, where, x):
    bot = robot(corridor(4), at=(x, 0))
    add(bot, "closed", hours={"between": ["09:00:30", "10:00"]}, **where)
    assert bot.stays_put(15)
    bot.run(15)
    assert bot.status["place"] == "P0" and not bot.alarms


def test_a_way_out_that_fails_gives_way_to_the_next_but_a_hard_list_picks_none(robot):
    bot = robot(corridor(5, docks=["P4"]), {"rules.leave": False}, at=(5, 0))
    add(bot, "closed", area=box(4.5, -1, 11, 1))
    assert ending(bot.go("P4", hard=["P1"])) == ("refused", "blocked")
    bot = robot(corridor(5, docks=["P4"]), at=(5.5, 0))
    bot.snags.append((4.7, 0))
    add(bot, "closed", area=box(4.5, -1, 11, 1))
    bot.run(40)
    assert bot.status["place"] == "P3"


def test_it_leaves_even_with_no_way_home_and_a_low_battery(robot):
    bot = robot(corridor(5), at=(12, 0), charge=15)
    add(bot, "closed", area=box(3, -1, 13, 1))
    bot.run(20)
    assert bot.status["place"] == "P4"


@pytest.mark.parametrize("how", ["stop", "hold", "estop", "parameter", "wall"])
def test_one_that_may_not_move_calls_a_person(robot, how):
    bot = robot(corridor(3), {"rules.leave": how != "parameter"}, at=(4, 0))
    {
        "stop": lambda: bot.call("stop"),
        "hold": lambda: bot.call("set_hold", on=True),
        "estop": lambda: bot.runner.see_estop(True),
        "wall": lambda: bot.call("set_closures", places=["P0", "P2"]),
    }.get(how, dict)()
    added = bot.call("add_rule", kind="closed", area=ROUND_A, reason="spill")
    assert "robot is inside" in added["note"]
    assert bot.stays_put() and bot.alarms == ["inside_closed_area"]
    bot.call("remove_rule", id=added["id"])
    assert not bot.alarms


def test_a_pose_that_jitters_on_the_outline_raises_one_alarm(robot):
    bot = robot(corridor(3), {"rules.leave": False}, at=(4, 0))
    add(bot, "closed", area=ROUND_A)
    for n in range(20):
        bot.put(5 + 0.03 * (-1) ** n, 0)
        bot.step()
    assert len(bot.records("alarm")) == 1


def test_a_charging_robot_stays_and_is_not_sent_to_where_it_could_not_return(robot):
    bot = robot()
    added = bot.call("add_rule", kind="closed", area=box(-1, -1, 1, 1), reason="spill")
    assert "covers a dock" in added["note"] and bot.stays_put() and not bot.alarms
    mission = bot.go("A")
    assert ending(mission) == ("refused", "no_way_home") and "spill" in mission["reason"]


def test_the_way_out_is_no_way_to_a_place_inside(robot):
    bot = robot(corridor(4), {"rules.leave": False}, at=(6, 0))
    add(bot, "closed", area=box(3, -1, 11, 1))
    assert ending(bot.go("P1")) == ("refused", "blocked")
    assert outcome(bot.settle(bot.submit("P0"))) == DONE


@pytest.mark.parametrize(("x", "y"), [(4.5, 0), (4.9, 0.3), (7.5, 0), (5.05, 0.1)])
def test_a_robot_on_an_edge_that_an_area_cuts_keeps_to_its_side(robot, x, y):
    bot = robot(at=(x, y))
    area = [[5, -1], [7, -1], [7, 1], [5.9, 1], [5, 0.02]]
    add(bot, "closed", area=area)
    assert ending(bot.go("B" if x < 6 else "A")) == ARRIVED
    assert min(math.dist(at, (6, 0)) for at in bot.track) > 0.8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "say where"),
        ({"places": ["nowhere"]}, "nowhere"),
        ({"edges": [["DOCK", "F"]]}, "no edge"),
        ({"area": [[0, 0], [1, 1]]}, "three or more"),
        ({"area": [[0, 0], [1, 1], [2, 2]]}, "one line"),
        ({"area": [[0, 0], [2, 2], [2, 0], [0, 2]]}, "sides cross"),
        ({"area": [[0, 0], [1, math.nan], [2, 0]]}, "finite"),
        ({"area": [[n, n % 2] for n in range(101)]}, "100"),
        ({"places": ["A"], "max_speed": 0.2}, "kind slow"),
        ({"places": ["A"], "kind": "slow"}, "max_speed"),
        ({"places": ["A"], "kind": "slow", "max_speed": 0.05}, "0.1"),
        ({"places": ["A"], "for_s": 5, "until": "12:00"}, "not both"),
        ({"places": ["A"], "until": "2020-01-01T00:00"}, "is past"),
        ({"places": ["A"], "until": "teatime"}, "time of day"),
        ({"places": ["A"], "hours": [{"between": ["9", "5"]}]}, "times of day"),
        ({"places": ["A"], "for_s": 60, "hours": {"between": ["22:00", "6:00"]}}, "end before"),
        ({"places": ["A"], "reason": ""}, "reason"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(robot, arguments, cause):
    bot = robot()
    _, message = error_of(bot.call, "add_rule", **{"kind": "closed", "reason": "x"} | arguments)
    assert cause in message and not bot.status["rules"]


def test_brains_without_a_robot_share_their_rules(tmp_path):
    with Brain(state_dir=tmp_path) as one, Brain(state_dir=tmp_path) as other:
        ring = [*box(1.5, -0.5, 2.5, 0.5), [1.5, -0.5]]
        rule = one.call("add_rule", {"kind": "closed", "area": ring, "reason": "spill"})
        assert other.call("reason", {"goal": "C"})["path"] == ["CHARGE", "A", "C"]
        assert other.call("reason", {"start": "B", "goal": "C"})["path"] == ["B", "C"]
        assert other.call("list_rules")["rules"][0]["area"] == ring[:4]
        other.call("remove_rule", {"id": rule["id"]})
        assert one.call("reason", {"goal": "C"})["path"] == ["CHARGE", "B", "C"]


def test_a_robot_that_a_rule_halts_on_its_charger_has_docked_and_says_that_it_moved(robot):
    bot = robot(at=(4, 0), charge=60)
    bot.robot.cell.settings = CellSettings(charge_percent_per_second=0.2)
    bot.execute("DOCK")
    while bot.at[0] > 0.45:
        assert bot.mission["state"] == "running"
        bot.step(0.02)
    add(bot, "closed", area=box(-1, -1, 1, 1))
    mission = bot.finish()
    assert bot.at[0] > 0.25 and bot.robot.cell.charging
    assert (ending(mission), mission["reason"]) == (ARRIVED, "Docked at DOCK. It is charging.")


# From M, the way east is the shorter one out of the large area, and the longer out of the small.
FORK = plan({"W": [-8, 0], "M": [0, 0], "E": [4, 0], "G": [0, 9]}, both_ways("W M E G W"))
LARGE, SMALL = box(-7, -1, 3, 1), box(-0.5, -1, 3, 1)


@pytest.mark.parametrize(("mild", "strict"), [("avoid", "ask"), ("ask", "closed")])
def test_inside_two_zones_it_takes_the_shortest_way_out_of_the_stricter(robot, mild, strict):
    bot = robot(FORK, {"rules.leave": False}, at=(0, 0))
    add(bot, mild, area=LARGE)
    add(bot, strict, area=SMALL)
    assert ending(bot.go("G")) == ARRIVED and metres_in(bot.track, SMALL) < 0.6


def test_standing_beside_an_edge_of_a_zone_does_not_let_it_drive_through(robot):
    """It is on a one-way edge into the zone, and 0.2 m from another edge, which lies inside."""
    coord = {"S": [-4, 0], "G": [8, 0], "P": [0.2, -3], "Q": [0.2, 3]}
    edges = [{"from": "S", "to": "G"}, *both_ways("P Q")]
    bot = robot(plan(coord, edges), {"rules.leave": False}, at=(0, 0))
    add(bot, "closed", area=(area := box(0.1, -1, 6, 1)))
    assert ending(bot.go("G")) == ("refused", "blocked") and not metres_in(bot.track, area)


@pytest.mark.parametrize("closure", [[], ["P2"]])
def test_an_agent_cannot_cut_the_way_home_while_a_rule_has_it_closed(robot, closure):
    bot = robot(corridor(5), {"agent_access": "edit"}, at=(16, 0))
    add(bot, "closed", places=["P1"], for_s=60)
    bot.call("set_closures", places=closure)
    code, reason = error_of(bot.call, "remove_place", AGENT, place="P3")
    assert code == "forbidden" and "cuts the robot off from every dock" in reason


@pytest.mark.parametrize("may_turn", [False, True])
def test_just_short_of_a_place_in_a_zone_it_may_turn_back_but_not_drive_through(robot, may_turn):
    coord = {"S": [-4, 0], "M": [0.2, 0], "G": [8, 0], "N": [2, 5]}
    edges = [{"from": "S", "to": "M", "both": may_turn}, *both_ways("M G N S")]
    bot = robot(plan(coord, edges), {"rules.leave": False}, at=(0, 0))
    add(bot, "closed", area=(area := box(0.1, -1, 6, 1)))
    assert ending(bot.go("G")) == (ARRIVED if may_turn else ("refused", "blocked"))
    assert metres_in(bot.track, area) < 0.25
