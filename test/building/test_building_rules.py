"""Where site rules, grids and edits meet doors and lifts."""

import pytest
from building_rig import ONE_LIFT, TOWER, TWO_LIFTS, WAY_ROUND
from mission_rig import AGENT, ARRIVED, both_ways, ending

LOBBY = [[9, -2], [16, -2], [16, 2], [9, 2]]


@pytest.mark.parametrize("kind", ["closed", "ask"])
def test_an_agent_cannot_draw_a_ride_round_a_rule(site, kind):
    bot = site(TOWER, {"stop_without_agent": False})
    bot.call("add_rule", kind=kind, edges=[["CAB1", "CAB2"]], reason="staff only")
    bot.call("connect_places", AGENT, **{"from": "CAB1", "to": "CAB3"})
    bot.execute("ROOM2", AGENT)
    assert bot.stays_put()


def test_a_closed_floor_is_ridden_past_and_not_stopped_at(site):
    bot = site(TOWER)
    whole = [[-2, -2], [7, -2], [7, 2], [-2, 2]]
    bot.call("add_rule", kind="closed", area=whole, floor="2", reason="waxing")
    assert {ending(bot.execute(goal)) for goal in ("ROOM2", "CAB2")} == {("refused", "blocked")}
    assert bot.go("ROOM3")["visited"] == ["ROOM1", "CAB1", "CAB3", "ROOM3"]
    assert ending(bot.go("ROOM1")) == ARRIVED


def test_a_zone_that_closes_round_a_robot_that_awaits_a_lift_is_left(site):
    bot = site(TWO_LIFTS, at=(8, 0))
    bot.fail("main=busy")
    bot.execute("UP2")
    bot.until_phase("awaiting_lift")
    bot.call("add_rule", kind="closed", area=LOBBY, reason="wet")
    bot.until(lambda: bot.at[0] < 9, most_s=10)
    assert ending(bot.finish()) == ARRIVED


def test_the_way_out_of_a_zone_is_not_by_lift(site):
    bot = site(ONE_LIFT, at=(12, 0))
    bot.call("add_rule", kind="closed", area=LOBBY, reason="wet")
    bot.run(15)
    assert (bot.status["floor"], bot.status["place"], bot.status["holding"]) == ("L1", "HALL", [])


def test_on_a_one_way_lane_it_waits_where_it_can_still_turn_off(site):
    edges = [{"from": "DOCK", "to": "ROOM"}, *both_ways("ROOM SIDE DOCK")]
    bot = site(WAY_ROUND | {"edges": edges}, {"building.door_timeout_s": 5})
    bot.fail("front=stuck")
    assert bot.go("ROOM")["visited"] == ["DOCK", "SIDE", "ROOM"]


def test_a_floor_that_the_parameter_has_replaced_never_comes_back(site, tmp_path):
    bot = site(TOWER, {"floor": "1"}, state=tmp_path)
    bot.go("ROOM2")
    for floor in "31":
        bot.close()
        bot = site(TOWER, {"floor": floor}, state=tmp_path)
        assert bot.status["floor"] == floor
