"""A master's route through doors and lifts. The site fails a test that passes a shut one."""

import pytest
from building_rig import ONE_LIFT, TOWER, Site
from fleet_rig import Master
from mission_rig import IDENTICAL

from testbed.fleet.messages import order, position


class FleetSite(Master, Site):
    pass


@pytest.mark.parametrize("stepwise", [False, True])
@pytest.mark.parametrize(
    ("world", "route", "floor"),
    [(ONE_LIFT, "DOCK HALL CAB1 CAB2 HALL2", "L2"), (TOWER, "ROOM1 CAB1 CAB2 CAB3 ROOM3", "3")],
)
def test_it_asks_for_doors_and_lifts_and_reports_its_floor(robot, world, route, floor, stepwise):
    r, names = robot(world, kind=FleetSite), route.split()
    for n in range(len(names) - 1) if stepwise else ():
        r.order(f"{names[n]} {names[n + 1]} | {' '.join(names[n + 2 :])}", update=n, first=2 * n)
        r.until(lambda n=n: r.state["lastNodeId"] == names[n + 1])
        r.run(3)
    if not stepwise:
        r.order(route)
    assert r.to_the_end() == (names[-1], "succeeded") and r.state["agvPosition"]["mapId"] == floor
    assert r.has_given_back() and r.replayed() == IDENTICAL


@pytest.mark.parametrize("x", [1, 3, 3.9, 4.3])
def test_an_update_near_a_door_keeps_it_open(robot, x):
    r = robot(ONE_LIFT, kind=FleetSite)
    r.order("DOCK HALL | CAB1")
    r.run_to(x)
    r.order("HALL STAIR1", update=1, first=2)
    assert r.to_the_end() == ("STAIR1", "succeeded") and r.replayed() == IDENTICAL
    assert sum("Waiting for door" in record.summary for record in r.records("building")) == 1


def test_a_door_that_stays_shut_halts_the_order(robot):
    r = robot(ONE_LIFT, kind=FleetSite)
    r.order("DOCK HALL")
    r.fail("front=stuck")
    r.until(lambda: r.state["paused"])
    assert list(r.errors) == ["doorShut"] and r.at[0] < 3.5


def test_the_same_spot_on_another_floor_is_somewhere_else(robot):
    r = robot(ONE_LIFT, kind=FleetSite)
    assert "robot's floor" in r.refuses(order("UP2 HALL2"))
    assert "robot's floor" in r.refuses(order("here HALL", extra={"here": position(0, 0, "L2")}))
    assert "map L1, not L2" in r.refuses(order("DOCK HALL", extra={"HALL": position(8, 0, "L2")}))
