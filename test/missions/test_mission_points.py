"""Trips to a point, judged by the simulated robot's true track."""

import math
import random

import numpy as np
import pytest
from mission_rig import (
    AGENT,
    ARRIVED,
    IDENTICAL,
    YARD,
    block,
    both_ways,
    corridor,
    ending,
    grid_with,
    plan,
)

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Pose, distance_to_segment
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.report.pages.mission_page import mission_page
from worldbrain_ros.report.pages.mission_story import read_story
from worldbrain_ros.runtime.caller import OPERATOR
from worldbrain_ros.sim.robot import CellSettings

BESIDE_A_B = [6, -1.2]
# Anticlockwise only: DOCK, A, E, D.
LOOP = plan(
    {"DOCK": [0, 0], "A": [6, 0], "E": [6, 4], "D": [0, 4]},
    [{"from": a, "to": b} for a, b in (("DOCK", "A"), ("A", "E"), ("E", "D"), ("D", "DOCK"))],
    docks=["DOCK"],
)


@pytest.fixture
def mapped(rig):
    def make(*arguments, **options):
        bot = rig(*arguments, **options)
        bot.show()
        return bot

    return make


def order(bot, at, by=OPERATOR, **arguments):
    return bot.call("execute", by, at=at, **arguments)


def go(bot, at, **arguments):
    mission = order(bot, at, **arguments)
    bot.run_until_idle()
    return bot.runner.find(mission["id"])


def reaches(bot, at, **arguments):
    mission = go(bot, at, **arguments)
    assert ending(mission) == ARRIVED, mission["reason"]
    return math.dist(bot.at, at) < 0.1


def refusal(bot, at, **arguments):
    mission = order(bot, at, **arguments)
    assert mission["state"] == "refused" and bot.stays_put(1)
    return mission["code"], mission["reason"]


def run_to_the_stretch(bot):
    while bot.at[1] > -0.4:
        assert bot.runner.state.running, bot.mission
        bot.step()


def rule(bot, kind, by=OPERATOR, **where):
    return bot.call("add_rule", by, kind=kind, reason="wet floor", **where)["id"]


def square(x, y, half):
    return [[x - half, y - half], [x + half, y - half], [x + half, y + half], [x - half, y + half]]


def test_it_goes_by_the_graph_and_then_straight_to_the_point(mapped):
    bot = mapped()
    assert reaches(bot, BESIDE_A_B)
    assert all(y > -0.1 or abs(x - 6) < 0.3 for x, y in bot.track)
    assert max(x for x, _ in bot.track) < 6.2
    mission = bot.status["mission"]
    assert (mission["at"], mission["goal"], mission["visited"]) == (
        [6, -1.2],
        "(6, -1.2)",
        ["DOCK", "A"],
    )
    assert bot.observed() == {"DOCK→A": (1, 0)}
    assert bot.call("export_world")["nodes"] == YARD["nodes"]
    home = bot.go("DOCK")
    assert ending(home) == ARRIVED and home["at"] is None
    assert bot.observed() == {"DOCK→A": (1, 0), "A→DOCK": (1, 0)}
    assert bot.replayed() == IDENTICAL


def test_every_view_of_the_mission_shows_the_point(mapped, tmp_path):
    bot = mapped(at=(5, 0), state=tmp_path)
    mission = order(bot, BESIDE_A_B)
    assert mission["path"] == [] and bot.call("overview")["route"][-1] == BESIDE_A_B
    drawn = bot.call("show_map")
    assert "to (6, -1.2)" in drawn["text"]
    bot.finish()
    assert bot.status["place"] is None
    assert "Arrived at (6, -1.2)." in str(bot.call("history"))
    story = read_story(bot.brain.runtime.storage.journal, bot.mission)
    assert story.problems == [] and "Mission to (6, -1.2)" in mission_page(story)
    bot.close()
    assert mapped(state=tmp_path).mission["at"] == BESIDE_A_B


def test_without_a_grid_only_the_graphs_own_ground_is_known(rig):
    bot = rig()
    code, reason = refusal(bot, BESIDE_A_B)
    assert code == "unknown_ground" and "no occupancy grid" in reason and "place is A" in reason
    for at in ([6, 0], [6.5, 0.2], [8, 0], [4.1, -0.1], [0, 0]):
        assert reaches(bot, at)
    assert bot.replayed() == IDENTICAL


@pytest.mark.parametrize(
    ("box", "value", "at", "code", "words"),
    [
        (block(6, -1.2), 100, BESIDE_A_B, "blocked", "it lies on occupied cells"),
        (block(6, -1.2), -1, BESIDE_A_B, "unknown_ground", "it lies on unknown cells"),
        (block(6.4, -1.2), 100, BESIDE_A_B, "blocked", "it lacks room"),
        (block(6.4, -1.2), -1, BESIDE_A_B, "unknown_ground", "it lacks room"),
        ((3, -0.6, 9, -0.5), 100, BESIDE_A_B, "blocked", "last stretch lies on occupied"),
        ((3, -0.6, 9, -0.5), -1, BESIDE_A_B, "unknown_ground", "last stretch lies on unknown"),
        ((6.2, -0.6, 9, -0.5), 100, BESIDE_A_B, "blocked", "last stretch lacks room"),
        (block(0, 5), 100, [10, 0], "off_graph", "over 1.75 m from every route"),
        (block(0, 5), 100, [1e9, -1e9], "off_graph", "over 1.75 m from every route"),
    ],
)
def test_ground_that_is_not_known_to_be_free_is_refused(rig, box, value, at, code, words):
    bot = rig()
    bot.show(box, value=value)
    found, reason = refusal(bot, at)
    assert found == code and words in reason and "The nearest place is" in reason
    assert bot.replayed() == IDENTICAL


def test_beyond_the_grid_only_the_graphs_own_ground_is_known(mapped):
    bot = mapped(corridor(6))
    code, reason = refusal(bot, [15, 1])
    assert code == "unknown_ground" and "outside the occupancy grid" in reason
    assert reaches(bot, [15, 0]) and reaches(bot, [13.9, 0.1])
    assert bot.replayed() == IDENTICAL


def lanes(*edges, **more):
    """Two lanes, 3 m apart."""
    return plan({"S": [0, 0], "A": [8, 0], "X": [0, 3], "Y": [8, 3]}, both_ways(*edges), **more)


@pytest.mark.parametrize("kind", ["closure", "closed", "ask"])
def test_a_point_is_no_stepping_stone_past_a_barrier(mapped, kind):
    bot = mapped(lanes("S A Y X", docks=["S", "X"]))
    assert reaches(bot, [4, 1.5]) and ending(bot.go("S")) == ARRIVED
    if kind == "closure":
        bot.call("set_closures", edges=[["A", "Y"]])
    else:
        rule(bot, kind, edges=[["A", "Y"]])
    for at in ([4, 1.5], [4, 1.0]):
        code, reason = refusal(bot, at, by=AGENT)
        assert code == "blocked" and "cut across" in reason
    assert reaches(bot, [4, 0.5]) and bot.replayed() == IDENTICAL


def test_nor_by_the_open_part_of_an_edge_that_is_closed_farther_on(mapped):
    bot = mapped(lanes("S A Y X", docks=["S", "X"]))
    rule(bot, "closed", area=square(6.5, 3, 0.4))
    assert "cut across to X" in refusal(bot, [3, 1.3])[1]


@pytest.mark.parametrize(("value", "code"), [(100, "no_way_home"), (-1, "unknown_ground")])
def test_a_point_from_which_the_robot_would_join_the_wrong_lane_is_refused(rig, value, code):
    bot = rig(lanes("S A", "X Y"))
    bot.show((1, 2.3, 7, 2.5), value=value)
    assert refusal(bot, [4, 1.6])[0] == code
    assert bot.replayed() == IDENTICAL


def test_a_survey_agrees_with_the_distance_to_each_cell():
    rng = random.Random(0)
    found = set()
    for _ in range(200):
        cells, row, column = (
            np.zeros((40, 40), np.int8),
            rng.randrange(10, 30),
            rng.randrange(10, 30),
        )
        cells[row, column], bad = rng.choice([(100, "occupied"), (-1, "unknown")])
        grid = Grid(cells, 0.1, Pose(1, -2, rng.uniform(-3, 3)))
        spots = [[rng.uniform(10, 30), rng.uniform(10, 30)] for _ in range(2)]
        start, end, cell = map(tuple, grid.to_world(np.array([*spots, [column + 0.5, row + 0.5]])))
        answer, gap = grid.survey(start, end, 0.3, 99), distance_to_segment(cell, start, end)
        found.add(answer)
        if gap > 0.38:
            assert answer == "free"
        elif gap < 0.34 and gap < math.dist(cell, start) - 1e-9:
            assert answer == bad
    assert found == {"free", "occupied", "unknown"}


@pytest.mark.parametrize(
    "arguments",
    [
        *({"at": at} for at in ([math.nan, 0], [math.inf, 0], [1e300, 0], [10**400, 0], [])),
        *({"at": at} for at in ([1], [1, 2, 3], ["1", "2"], [True, False], "A", [[1, 2], 3])),
        {"at": [0, 0], "goal": "A"},
        {"at": [0, 0], "dock": True},
        {"at": None},
    ],
)
def test_bad_arguments_are_errors(rig, arguments):
    with pytest.raises(BrainError, match="at") as raised:
        rig().call("execute", **arguments)
    assert raised.value.code == "invalid_argument"


def test_it_never_goes_against_a_one_way_edge(mapped):
    bot = mapped(LOOP)
    assert reaches(bot, [2, -1]) and reaches(bot, [3, 0]) and bot.nearest_to(6, 0) > 2
    assert reaches(bot, [2.8, -1]) and bot.mission["visited"] == ["A", "E", "D", "DOCK"]
    assert reaches(bot, [2.8, -1]) and bot.mission["visited"] == []
    assert bot.replayed() == IDENTICAL


def test_no_part_of_a_closed_edge_or_its_lane_is_driven(mapped):
    bot = mapped()
    bot.call("set_closures", edges=[["A", "B"]])
    for at in ([4.6, 0], [4.8, -0.5], [6, 0], [6, 0.8], BESIDE_A_B):
        code, reason = refusal(bot, at)
        assert code == "blocked" and "closed" in reason


def test_what_lies_on_the_edge_beyond_the_point_closes_nothing(mapped):
    bot = mapped(corridor(2, spacing=12))
    bot.show(block(7, 0))
    rule(bot, "ask", area=square(9, 0, 0.5))
    assert reaches(bot, [4, 1], hard=["P1"])
    assert refusal(bot, [8, 1])[0] == "blocked"
    assert bot.replayed() == IDENTICAL


def test_it_is_refused_where_the_robot_could_not_leave(mapped):
    for world, settings in ((LOOP, {}), (LOOP | {"docks": []}, {"battery.required": False})):
        bot = mapped(world, settings)
        bot.show(block(4.5, 0))
        assert refusal(bot, [3, -1])[0] == "no_way_home"


def test_a_way_home_that_closes_on_the_way_there_ends_the_trip(mapped):
    bot = mapped(LOOP)
    order(bot, [7, 1])
    rule(bot, "closed", area=square(6, 3, 0.3))
    assert ending(bot.finish()) == ("failed", "no_way_home") and bot.at[1] < 0.3


def test_keepouts_and_the_callers_lists_hold_off_the_graph(mapped):
    bot = mapped(YARD | {"keepout": [{"x": 6, "y": -0.6, "radius": 0.2}]})
    for at in ([6, -0.6], [6.35, -0.6], [6, -1.5]):
        assert "keep-out" in refusal(bot, at)[1]
    bot.show((1, -0.6, 3, -0.5), source="keepout_mask")
    for at in ([2, -0.55], [2, -1.5]):
        assert "keep-out" in refusal(bot, at)[1]
    assert "hard place B" in refusal(bot, [7.9, 0], hard=["B"])[1]
    assert reaches(bot, [6, 0.5], via=["D"], hard=["A"]) and bot.nearest_to(4, 0) > 1.5
    assert bot.mission["visited"] == ["DOCK", "D", "E", "F", "B"]
    assert reaches(bot, [6, 0.5], via=["B"]) and bot.mission["visited"] == ["B"]
    assert reaches(bot, [4, 1.5], soft=["A"]) and bot.replayed() == IDENTICAL


def test_it_stays_on_its_floor(mapped):
    coord = {"DOCK": [0, 0], "A": [4, 0], "UP": [4, 0], "FAR": [10, 0]}
    floors = {"DOCK": "1", "A": "1", "UP": "2", "FAR": "2"}
    bot = mapped(plan(coord, both_ways("DOCK A UP FAR"), docks=["DOCK"], floor=floors))
    assert refusal(bot, [8, 0])[0] == "off_graph"
    assert reaches(bot, [5, 0]) and bot.mission["visited"] == ["DOCK", "A"]


@pytest.mark.parametrize("area", [square(6, -1.2, 0.2), [[3, -0.6], [9, -0.6], [6, -0.5]]])
def test_rules_bind_the_point_and_the_last_stretch(mapped, area):
    bot = mapped(at=(4, 0))
    closed = rule(bot, "closed", area=area)
    code, reason = refusal(bot, BESIDE_A_B)
    assert code == "blocked" and "wet floor" in reason
    bot.call("remove_rule", id=closed)
    rule(bot, "avoid", area=area)
    rule(bot, "ask", area=area)
    mission = order(bot, BESIDE_A_B)
    assert mission["phase"] == "awaiting_approval" and bot.stays_put(2)
    assert bot.runner.approval["goal"] == "(6, -1.2)"
    bot.call("approve", id=mission["id"])
    assert ending(bot.finish()) == ARRIVED and math.dist(bot.at, BESIDE_A_B) < 0.1
    assert bot.replayed() == IDENTICAL


def test_a_rule_on_an_edge_or_a_place_covers_the_ground_by_it(mapped):
    on_edge, on_place = {"edges": [["P1", "P2"]]}, {"places": ["P1"]}
    for where, at in ((on_edge, [6, -0.8]), (on_place, [4.3, -0.3]), (on_place, [6, 0])):
        bot = mapped(corridor(3))
        rule(bot, "ask", **where)
        assert order(bot, at)["phase"] == "awaiting_approval" and bot.replayed() == IDENTICAL


@pytest.mark.parametrize("where", [{"area": square(6, -1, 0.6)}, {"edges": [["A", "B"]]}])
def test_a_speed_limit_holds_on_the_last_stretch(mapped, where):
    bot = mapped(at=(5, 0))
    rule(bot, "slow", max_speed=0.2, **where)
    order(bot, BESIDE_A_B)
    run_to_the_stretch(bot)
    while bot.runner.state.running:
        assert bot.robot.velocity.linear <= 0.2
        bot.step()
    assert ending(bot.mission) == ARRIVED


def test_a_zone_that_would_close_before_the_robot_is_out_is_not_entered(mapped):
    bot = mapped(settings={"timezone": "UTC"}, epoch=86_400 * 20_000)
    rule(bot, "closed", area=square(6, -1.2, 0.4), hours={"between": ["00:00:30", "01:00:00"]})
    code, reason = refusal(bot, BESIDE_A_B)
    assert code == "blocked" and "before the robot would be out" in reason


@pytest.mark.parametrize(
    "close",
    [
        lambda bot: bot.show(block(6, -1.5)),
        lambda bot: bot.show((3, -1.1, 9, -1.0)),
        lambda bot: bot.show((3, -1.1, 9, -1.0), source="keepout_mask"),
        lambda bot: rule(bot, "closed", area=square(6, -1.5, 0.3)),
    ],
)
def test_what_appears_on_the_last_stretch_halts_it(mapped, close):
    bot = mapped(YARD, {"mission.blocked_wait_s": 2}, at=(4, 0))
    order(bot, [6, -1.6])
    run_to_the_stretch(bot)
    close(bot)
    assert ending(bot.finish()) == ("failed", "blocked") and bot.at[1] > -0.65
    assert bot.observed() == {} and ending(bot.go("A")) == ARRIVED
    assert bot.replayed() == IDENTICAL


def test_it_goes_on_from_where_it_waited_once_the_stretch_is_clear(mapped):
    bot = mapped(LOOP)
    order(bot, [3, -1.6])
    run_to_the_stretch(bot)
    bot.show(block(3, -1.5))
    bot.run(3)
    assert bot.mission["phase"] == "waiting"
    bot.show()
    assert ending(bot.finish()) == ARRIVED and math.dist(bot.at, (3, -1.6)) < 0.1
    assert bot.nearest_to(6, 0) > 2 and bot.replayed() == IDENTICAL


def test_a_snag_is_no_arrival_and_only_one_on_the_edge_is_learned(mapped):
    bot = mapped(YARD, {"mission.progress_timeout_s": 3}, at=(4, 0))
    bot.snags = [(6, -1)]
    assert ending(go(bot, BESIDE_A_B)) == ("failed", "no_progress") and bot.observed() == {}
    bot.snags = [(5, 0)]
    bot.put(4, 0)
    assert ending(go(bot, BESIDE_A_B)) == ("failed", "no_progress")
    assert bot.observed() == {"A→B": (0, 1)} and bot.replayed() == IDENTICAL


def test_a_costmaps_mark_on_the_route_is_waited_for_and_one_on_the_point_is_refused(rig):
    bot = rig(corridor(3), {"occupancy.costmap": True})
    bot.show(block(6, -1.2))
    assert refusal(bot, BESIDE_A_B)[0] == "blocked"
    bot.sensors.see_grid("occupancy", grid_with(block(2, 0)))
    assert order(bot, BESIDE_A_B)["phase"] == "waiting"
    bot.show()
    assert ending(bot.finish()) == ARRIVED


def test_a_point_by_a_dock_is_no_trip_to_the_dock(mapped):
    bot = mapped(at=(4, 0), charge=15)
    assert {refusal(bot, at)[0] for at in ([0, 0], [0.1, 0], [-1, 0])} == {"battery_low"}
    bot = mapped(at=(4, 0))
    order(bot, [0, 0])
    bot.set_charge(15)
    bot.run(1)
    assert ending(bot.runner.previous) == ("failed", "battery_low")


def test_the_charge_must_cover_the_last_stretch_there_and_back(mapped):
    bot = mapped(YARD, {"battery.percent_per_metre": 2, "battery.max_margin": 0}, charge=39)
    assert refusal(bot, [6, -1.5])[0] == "insufficient_charge"  # 15 m, and 12% to spare
    assert order(bot, [6, 0])["state"] == "running"


def test_it_undocks_first_and_returns_from_the_point_by_itself(mapped):
    bot = mapped(YARD, {"docking.type": "nav2", "battery.auto_return": True})
    bot.robot.cell.settings = CellSettings()
    assert bot.status["docked"] and reaches(bot, [2, -1]) and not bot.status["docked"]
    bot.set_charge(15)
    bot.run(1)
    assert ending(bot.finish()) == ARRIVED and bot.status["docked"]
    assert bot.replayed() == IDENTICAL


def test_stop_replace_and_the_hold(mapped):
    bot = mapped(at=(5, 0))
    order(bot, BESIDE_A_B, AGENT)
    assert order(bot, [7, 1], AGENT)["code"] == "busy"
    assert order(bot, [6, -1.6], AGENT, replace=True)["state"] == "running"
    bot.call("stop")
    assert ending(bot.mission) == ("stopped", "stop_requested") and bot.stays_put(2)
    bot.call("set_hold", on=True)
    assert refusal(bot, BESIDE_A_B, by=AGENT)[0] == "held"


def test_a_request_id_is_for_one_point(mapped):
    bot = mapped()
    first = go(bot, [2, 1], request_id="r")
    assert order(bot, [2.0, 1.0], request_id="r")["id"] == first["id"]
    for other in ({"at": [2, 1.0001]}, {"goal": "(2, 1)"}, {"dock": True}):
        with pytest.raises(BrainError, match="arguments differ"):
            bot.call("execute", request_id="r", **other)
