"""No edit by an agent cuts the way home, and no chain of orders spends the reserve."""

import random

import pytest
from mission_rig import AGENT, ARRIVED, IDENTICAL, YARD, block, corridor, ending

from worldbrain_ros import BrainError

EDIT = {"agent_access": "edit"}
LINE = corridor(4)
TWO_DOCKS = corridor(3, spacing=5, docks=("P0", "P2"))
CUTS = [
    ("remove_place", {"place": "P1"}),
    ("remove_place", {"place": "P3"}),
    ("disconnect_places", {"from": "P1", "to": "P0", "both": False}),
    ("set_world", corridor(2)),
    ("set_world", LINE | {"keepout": ["P1"]}),
]


def refused(robot, tool, **arguments):
    before = robot.call("export_world")
    with pytest.raises(BrainError) as error:
        robot.call(tool, AGENT, **arguments)
    assert error.value.code == "forbidden" and robot.call("export_world") == before
    return error.value.message


@pytest.mark.parametrize(("tool", "arguments"), CUTS)
def test_an_edit_that_cuts_the_robot_off_is_refused_or_warned_of(rig, caplog, tool, arguments):
    robot = rig(LINE, EDIT, at=(12, 0))
    assert "cuts the robot off from every dock" in refused(robot, tool, **arguments)
    assert tool in robot.call("history", kind="refusal")["records"][0]["summary"]
    assert "Warning: this cuts the robot off" in robot.call(tool, **arguments)["note"]
    assert "cuts the robot off" in caplog.text and "Warning" in robot.records("world")[0].summary


def test_an_island_under_the_robot_is_refused(rig):
    robot = rig(LINE, EDIT, at=(6, 0))
    assert "cuts" in refused(robot, "add_place", name="X", connect_to=[])


def test_an_edit_that_leaves_a_way_is_made(rig):
    robot = rig(YARD, EDIT, at=(8, 0))
    assert "Warning" not in robot.call("remove_place", AGENT, place="A")["note"]
    assert ending(robot.go("DOCK")) == ARRIVED


def test_a_way_that_is_closed_or_blocked_does_not_count(rig):
    robot = rig(YARD, EDIT, at=(8, 0))
    robot.call("set_closures", places=["D"])
    assert "cuts" in refused(robot, "remove_place", place="A")
    robot.call("set_closures")
    robot.show(block(0, 3))
    assert "cuts" in refused(robot, "remove_place", place="A")


def test_a_way_that_is_closed_for_now_is_kept_for_later(rig):
    robot = rig(LINE, EDIT, at=(12, 0))
    robot.call("set_closures", places=["P2"])
    robot.show(block(2, 0))
    assert "cuts" in refused(robot, "remove_place", place="P1")


def test_a_way_that_the_charge_cannot_cover_does_not_count(rig):
    robot = rig(YARD, EDIT | {"battery.percent_per_metre": 2}, at=(4, 0), charge=30)
    assert "too far" in refused(robot, "disconnect_places", **{"from": "A", "to": "DOCK"})


def test_without_a_pose_every_place_keeps_its_way(rig):
    robot = rig(LINE, EDIT)
    robot.silent.add("pose")
    robot.run(2)
    assert "P2, P3" in refused(robot, "remove_place", place="P1")
    assert robot.call("remove_place", AGENT, place="P3")["ok"]


def charging(robot, rate=0.001):
    cell = robot.robot.cell
    cell.settings = cell.settings.model_copy(update={"charge_percent_per_second": rate})
    return robot


@pytest.mark.parametrize("docking", ["none", "nav2"])
@pytest.mark.parametrize("waited", [0, 300])
def test_a_low_robot_stays_on_its_charger(rig, docking, waited):
    robot = charging(rig(TWO_DOCKS, EDIT | {"docking.type": docking}, charge=19))
    robot.run(waited, step=1)
    assert (
        ending(robot.execute("P2", AGENT))
        == ending(robot.execute("P2"))
        == ("refused", "battery_low")
    )
    assert ending(robot.go("P0", hard=["P1"])) == ARRIVED
    robot.call("execute", AGENT, dock=True, hard=["P0"])
    robot.call("add_place", AGENT, name="BESIDE", at=[0.5, 0])
    assert "battery is low" in refused(robot, "remove_place", place="P0")
    assert robot.stays_put() and robot.at == (0, 0)
    robot.set_charge(31)
    assert ending(robot.go("P2")) == ARRIVED and robot.replayed() == IDENTICAL


def test_a_low_robot_may_leave_a_dock_that_gives_no_charge(rig):
    robot = rig(TWO_DOCKS, charge=11)
    assert ending(robot.execute("P2", AGENT)) == ("refused", "battery_low")
    robot.run(125, step=1)
    assert ending(robot.go("P2")) == ARRIVED
    assert ending(robot.execute("P0", AGENT)) == ("refused", "battery_low")


@pytest.mark.parametrize("seed", range(6))
def test_no_chain_of_orders_spends_the_reserve(rig, seed):
    rng, world = random.Random(seed), YARD | {"docks": ["DOCK", "F"]}
    robot = rig(world, {"battery.percent_per_metre": 0.5}, at=(4, 0), charge=19, drain=0.5)
    charging(robot)
    for _ in range(60):
        goal = rng.choice([{"goal": "DOCK"}, {"goal": "F"}, {"dock": True}])
        hard = rng.sample(["A", "B", "D", "E", "DOCK", "F"], rng.randrange(2))
        robot.call("execute", **goal, hard=hard, replace=True)
        robot.run(rng.uniform(0.5, 3))
        assert robot.robot.cell.percent > 10
    assert ending(robot.finish()) == ARRIVED
