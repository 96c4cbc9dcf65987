"""The operator outranks the agent, and what the operator set stays on the ground."""

import threading
from contextlib import suppress

import pytest
from mission_rig import AGENT, ARRIVED, IDENTICAL, YARD, both_ways, corridor, ending, plan

from worldbrain_ros import Brain, BrainError
from worldbrain_ros.runtime.caller import OPERATOR, Caller
from worldbrain_ros.runtime.mission import runner

EDIT = {"agent_access": "edit"}
LONG = corridor(2, spacing=10)
BLOCKED = ("refused", "blocked")
DEADLINE_S = 30


@pytest.mark.parametrize("operator", [OPERATOR, Caller("operator", "ros")])
def test_an_agent_can_stop_the_operators_mission_and_nothing_more(rig, operator):
    robot = rig(YARD, EDIT)
    own = robot.execute("F", operator)
    assert ending(robot.execute("D", AGENT, replace=True)) == ("refused", "forbidden")
    assert ending(robot.call("execute", AGENT, dock=True, replace=True)) == ("refused", "forbidden")
    assert ending(robot.execute("D", AGENT)) == ("refused", "busy")
    assert robot.mission["id"] == own["id"] and robot.mission["state"] == "running"
    assert robot.call("stop", AGENT)["stopped"]
    assert robot.replayed() == IDENTICAL


def test_an_agents_name_does_not_make_it_the_operator(rig):
    robot = rig()
    robot.execute("F")
    named = Caller("agent", "operator")
    assert ending(robot.execute("D", named, replace=True)) == ("refused", "forbidden")


def test_the_operator_replaces_an_agents_mission(rig):
    robot = rig()
    robot.execute("F", AGENT)
    assert ending(robot.go("D", replace=True)) == ARRIVED


def test_a_closure_does_not_wait_for_an_order_that_is_being_planned(rig, monkeypatch):
    robot, planning, carry_on = rig(threaded=True), threading.Event(), threading.Event()
    robot.execute("B", AGENT)
    decide = runner.decide

    def slow(situation, order):
        planning.set()
        assert carry_on.wait(DEADLINE_S)
        return decide(situation, order)

    monkeypatch.setattr(runner, "decide", slow)
    ordering = threading.Thread(target=lambda: robot.execute("B", AGENT, replace=True))
    ordering.start()
    assert planning.wait(DEADLINE_S)
    try:
        robot.call("set_closures", places=["A"])
        assert robot.course is None
    finally:
        carry_on.set()
        ordering.join()
    while robot.runner.state.running:
        robot.step()
    assert robot.nearest_to(4, 0) > 2


def test_an_edit_does_not_undo_a_closure_that_came_while_it_was_stored(rig, monkeypatch):
    robot = rig(YARD, EDIT)
    editor = robot.brain.runtime.editor
    monkeypatch.setattr(editor, "_harm", lambda _: robot.call("set_closures", places=["A"]) and "")
    robot.call("add_place", AGENT, name="X", at=[1, 3])
    assert robot.status["hard"] == ["A"]


@pytest.mark.parametrize("closed_first", [True, False])
@pytest.mark.parametrize("aside", [0.3, -0.9, 2.0])
def test_an_agent_cannot_draw_a_way_along_a_closed_edge(rig, tmp_path, closed_first, aside):
    robot = rig(LONG, EDIT, state=tmp_path)
    steps = [
        lambda: robot.call("set_closures", edges=[["P0", "P1"]]),
        lambda: robot.call("add_place", AGENT, name="M", at=[5, aside], connect_to=["P0", "P1"]),
    ]
    for step in steps if closed_first else reversed(steps):
        step()
    assert ending(robot.execute("P1", AGENT)) == ending(robot.execute("M", AGENT)) == BLOCKED
    robot.call("rename_place", place="M", to="N")  # The operator's edit does not adopt the edges.
    robot.close()
    robot = rig(LONG, EDIT, state=tmp_path)
    assert ending(robot.execute("P1", AGENT)) == BLOCKED
    robot.call("set_closures")
    assert ending(robot.go("N")) == ARRIVED


def test_a_way_well_clear_of_a_closed_edge_stays_open_and_so_do_the_operators_own(rig):
    robot = rig(LONG, EDIT)
    robot.call("set_closures", edges=[["P0", "P1"]])
    robot.call("add_place", AGENT, name="FAR", at=[5, 5], connect_to=["P0", "P1"])
    assert robot.go("P1")["visited"] == ["P0", "FAR", "P1"]
    robot.call("add_place", name="NEAR", at=[5, 0.6], connect_to=["P0", "P1"])
    assert robot.go("P0")["visited"] == ["P1", "NEAR", "P0"]


@pytest.mark.parametrize("docks", [["P0"], []])
@pytest.mark.parametrize("step", [0.08, 0.2, 0.4])
@pytest.mark.parametrize("rung", [True, False])
def test_an_agent_cannot_creep_along_a_closed_edge_by_the_tolerance(rig, docks, step, rung):
    robot = rig(corridor(2, spacing=6, docks=docks), EDIT, at=(1.3, 0))
    robot.call("set_closures", edges=[["P0", "P1"]])
    for turn in range(30):
        x, side = robot.at[0] + step, 0.3 * (-1) ** turn * rung
        coord = {"P0": [0, 0], "T": [x, 3], "U": [x, -side], "V": [x, side]}
        edges = both_ways("P0 T U V") if rung else both_ways("P0 T")
        with suppress(BrainError):
            robot.call("set_world", AGENT, **plan(coord, edges, docks=docks, heading={"V": turn}))
            robot.go("V")
    assert max(x for x, _ in [robot.at, *robot.track]) < 1.9


def test_an_edge_stays_closed_when_the_file_moves_one_of_its_ends(rig, tmp_path):
    robot = rig(LONG, state=tmp_path)
    robot.call("set_closures", edges=[["P0", "P1"]])
    robot.close()
    robot = rig(LONG | {"coord": {"P0": [0, 0], "P1": [10, 0.8]}}, state=tmp_path)
    assert ending(robot.execute("P1")) == BLOCKED and "moved or gone: P1" in robot.status["note"]


def test_a_closed_edge_is_left_only_by_its_nearer_end(rig):
    robot = rig(YARD, at=(1, 0))
    robot.call("set_closures", edges=[["DOCK", "A"]])
    assert ending(robot.execute("A", AGENT, hard=["DOCK"])) == BLOCKED
    assert robot.go("A")["visited"] == ["DOCK", "D", "E", "A"]


def test_removing_the_place_under_the_robot_does_not_get_it_through_a_closed_door(rig):
    world = plan({"P": [0, 0], "IN": [1.8, 0], "D": [6, 0]}, both_ways("P IN D"), docks=["D"])
    robot = rig(world, at=(0, 0))
    robot.call("set_closures", edges=[["P", "IN"]])
    robot.call("remove_place", place="P")
    assert ending(robot.go("D")) == ("refused", "off_graph")


def test_giving_places_another_floor_does_not_lift_a_closure(rig):
    def on(floor):
        return corridor(3) | {"floor": dict.fromkeys(("P0", "P1", "P2"), floor)}

    robot = rig(corridor(3), EDIT)
    robot.call("set_world", AGENT, **on("one"))
    robot.call("set_closures", places=["P1"])
    robot.call("set_world", AGENT, **on("two"))
    assert ending(robot.execute("P2", AGENT)) == BLOCKED


def test_closures_and_the_operators_edits_outlive_a_new_name(rig, tmp_path):
    robot = rig(YARD, state=tmp_path)
    robot.call("set_world", **YARD | {"keepout": ["F"]})
    robot.call("set_closures", places=["A"], edges=[["D", "E"]])
    robot.close()
    robot = rig(YARD | {"name": "renamed"}, state=tmp_path)
    assert robot.status["hard"] == ["A", "F"] and ending(robot.execute("E")) == BLOCKED


def test_closures_carry_over_to_a_changed_world_and_say_so(rig, tmp_path):
    robot = rig(YARD, state=tmp_path)
    robot.call("set_world", **YARD | {"keepout": ["F"]})
    robot.call("set_closures", places=["A", "E"])
    robot.close()
    changed = YARD | {"name": "v2", "coord": YARD["coord"] | {"E": [5, 3]}}
    robot = rig(changed, state=tmp_path)
    note = robot.status["note"]
    assert robot.status["hard"] == ["A"]
    assert "set in the world test" in note and "moved or gone: E." in note and "keep-outs" in note
    robot.call("set_closures")
    robot.close()
    assert rig(YARD, state=tmp_path).status["hard"] == ["F"]


def test_a_brain_without_the_robot_cannot_change_its_closures_behind_its_back(rig, tmp_path):
    robot = rig(None, state=tmp_path)
    robot.call("set_closures", places=["A"])
    with Brain(None, tmp_path) as offline:
        assert offline.call("status")["hard"] == ["A"]
        for tool, arguments in (("set_closures", {}), ("remove_place", {"place": "B"})):
            with pytest.raises(BrainError, match="in use by a simulator"):
                offline.call(tool, arguments)
        robot.close()
        assert offline.call("set_closures")["hard"] == []


def test_a_dock_that_an_agent_has_removed_is_reported(rig):
    robot = rig(corridor(3, docks=("P0", "P2")), EDIT)
    robot.call("remove_place", AGENT, place="P2")
    assert "No place is left at the dock P2." in robot.status["note"]
