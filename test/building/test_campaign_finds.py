"""Ways past a door, a floor or a speed limit that the campaign's building shifts have taken."""

import pytest
from building_rig import ONE_DOOR, ONE_LIFT, TWO_LIFTS, WAY_ROUND
from mission_rig import AGENT, ARRIVED, block, ending

from worldbrain_ros.core.errors import BrainError

QUICK = {"building.door_timeout_s": 10, "building.lift_timeout_s": 30, "mission.blocked_wait_s": 2}
BY_ITS_EDGE = {"doors": {"front": {"edges": [["DOCK", "ROOM"]]}}}


def test_an_agent_cannot_take_away_the_floor_that_the_robot_is_on(site):
    bot = site(ONE_LIFT)
    bot.go("HALL2")
    flat = {key: ONE_LIFT[key] for key in ("nodes", "coord", "edges", "docks")}
    with pytest.raises(BrainError, match="Keep a place there"):
        bot.call("set_world", AGENT, **flat)
    assert bot.status["floor"] == "L2"


@pytest.mark.parametrize("at", [[3, 0], [7, 0.4]])
def test_an_agents_edge_is_closed_where_a_door_without_a_line_may_be(site, at):
    bot = site(ONE_DOOR | BY_ITS_EDGE)
    bot.call("add_place", AGENT, name="BEHIND", at=at, connect_to=["DOCK"])
    bot.call("add_place", AGENT, name="ASIDE", at=[0, 3], connect_to=["DOCK"])
    assert "where door front may be" in bot.execute("BEHIND", AGENT)["reason"]
    assert ending(bot.go("ASIDE")) == ARRIVED


@pytest.mark.parametrize(("x", "goal"), [(2, "DOCK"), (6, "ROOM")])
def test_from_within_the_lane_of_a_door_without_a_line_either_way_needs_the_door(site, x, goal):
    bot = site(ONE_DOOR | BY_ITS_EDGE, at=(x, 0))
    assert bot.execute(goal)["phase"] == "awaiting_door"
    assert ending(bot.finish()) == ARRIVED


def test_a_point_beside_the_lane_of_a_door_without_a_line_needs_the_door(site):
    bot = site(ONE_DOOR | BY_ITS_EDGE)
    bot.show()
    assert bot.call("execute", at=[3, 1])["phase"] == "awaiting_door"
    assert ending(bot.finish()) == ARRIVED


def test_an_obstacle_at_the_end_of_a_doors_lane_is_not_taken_for_the_door(site):
    bot = site(WAY_ROUND | BY_ITS_EDGE, QUICK, at=(4, 6))
    bot.show(block(8, 0))
    assert ending(bot.execute("ROOM")) == ("refused", "blocked")


@pytest.mark.parametrize(("aside", "limits"), [(0.4, {0.3}), (3, {None})])
def test_a_lanes_limit_holds_on_an_edge_that_is_drawn_beside_it(site, aside, limits):
    slow = [{"from": "DOCK", "to": "ROOM", "max_speed": 0.3}]
    bot = site(ONE_DOOR | {"doors": {}, "speed_limits": slow})
    bot.call("add_place", AGENT, name="A", at=[0, aside], connect_to=["DOCK"])
    bot.call("add_place", AGENT, name="B", at=[7, aside], connect_to=["A"])
    bot.go("A")
    bot.execute("B")
    bot.run_to(1)
    seen = set()
    while bot.at[0] < 6:
        seen.add(bot.speed_limit)
        bot.step()
    assert seen == limits


def stuck_between_floors(site):
    bot = site(ONE_LIFT, QUICK, at=(8, 0))
    bot.execute("UP2")
    bot.until(lambda: bot.lift().level > 0.6)
    bot.fail("main=stuck")
    bot.call("stop")
    return bot


def test_a_cabin_that_has_left_the_floor_is_no_arrival_there(site):
    bot = stuck_between_floors(site)
    assert ending(bot.go("CAB1")) == ("failed", "lift_unavailable")
    bot.fail("main=ok")
    assert (ending(bot.go("CAB1")), bot.lift().level) == (ARRIVED, 0)


@pytest.mark.parametrize("x", [13.72, 13.4])
def test_it_does_not_drive_in_a_cabin_between_floors(site, x):
    bot = stuck_between_floors(site)
    bot.put(x, 0)
    bot.execute("UP2")
    assert bot.stays_put(10)
    bot.fail("main=ok")
    assert (ending(bot.finish()), bot.status["floor"]) == (ARRIVED, "L2")


def test_a_door_is_let_go_for_good_while_a_change_of_floor_hangs(site):
    bot = site(ONE_LIFT)
    bot.building.change_floor = lambda *_: None
    bot.execute("UP2")
    bot.run_to(4.5)
    bot.fail("front=silent")
    assert ending(bot.finish()) == ("failed", "floor_change")
    assert bot.status["holding"] == ["door front", "lift main"]
    bot.fail("front=ok")
    bot.run(2)
    assert bot.status["holding"] == ["lift main"]


def test_a_point_is_not_reached_on_the_floor_to_which_a_lift_is_recalled(site):
    bot = site(ONE_LIFT | {"docks": ["DOCK", "UP2"]}, QUICK, at=(8, 0))
    bot.go("CAB2")
    bot.fail("main=fire")
    bot.run(1)
    mission = bot.call("execute", at=[5, 0])
    bot.run(40)
    assert ending(bot.runner.find(mission["id"])) == ("failed", "lift_unavailable")
    assert bot.status["floor"] == "L1"


def test_the_next_floors_route_is_not_looked_up_on_this_floors_grid(site):
    upstairs = {"UP2": [-10, 0], "HALL2": [-6, 0], "CAB2": [0, 0], "STAIR2": [-6, -10]}
    bot = site(ONE_LIFT | {"coord": ONE_LIFT["coord"] | upstairs}, QUICK, at=(8, 0))
    bot.go("CAB1")
    bot.put(13.4, 0)
    bot.show((3.9, -1, 4.1, 1))
    assert ending(bot.go("HALL2")) == ARRIVED


def test_an_obstacle_on_a_floor_that_it_has_left_does_not_keep_it_riding(site):
    bot = site(TWO_LIFTS, QUICK, at=(8, 0))
    bot.go("CAB2")
    bot.show(block(11, 0))
    bot.execute("HALL2")
    bot.until(lambda: not bot.runner.state.running, 200)
    assert (ending(bot.mission), "STAIR2" in bot.mission["visited"]) == (ARRIVED, True)
    bot.go("HALL")
    bot.step()
    assert bot.call("reason", goal="HALL2")["path"] == ["HALL", "CAB1", "CAB2", "HALL2"]
