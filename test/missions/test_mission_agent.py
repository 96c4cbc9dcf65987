"""What an agent may do, and what happens when it goes away."""

import pytest
from mission_rig import AGENT, ARRIVED, YARD, both_ways, ending

from worldbrain_ros.brain import Brain
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.runtime.caller import Caller

EDITS = {"agent_access": "edit"}
CALLS = {
    "observe": {"reason": {"goal": "A"}, "audit": {"goal": "A"}, "status": {}, "stop": {}},
    "drive": {
        "execute": {"goal": "DOCK"},
        "learn": {"path": ["A", "B"], "success": True},
        "knowledge_add": {"from": "A", "to": "B"},
    },
    "edit": {"set_world": YARD},
    "operator": {"set_closures": {}, "release": {}},
}


def code_of(robot, tool, arguments):
    try:
        robot.call(tool, AGENT, **arguments)
    except BrainError as error:
        return error.code
    return None


@pytest.mark.parametrize("access", ["observe", "drive", "edit"])
def test_each_level_allows_its_own_tools_and_no_more(rig, access):
    robot, levels = rig(YARD, {"agent_access": access}), list(CALLS)
    for level, calls in CALLS.items():
        expected = None if levels.index(level) <= levels.index(access) else "forbidden"
        for tool, arguments in calls.items():
            assert code_of(robot, tool, arguments) == expected, tool
            robot.call(tool, **arguments)  # The operator may.


def test_the_default_is_drive_with_a_robot_and_edit_without(rig):
    robot = rig()
    assert robot.status["agent_access"] == "drive"
    with Brain() as brain:
        assert brain.call("status")["agent_access"] == "edit"
        assert ending(brain.call("execute", {"goal": "A"})) == ("refused", "no_robot")


def renamed(world, names):
    def new(name):
        return names.get(name, name)

    return {
        "nodes": [new(name) for name in world["nodes"]],
        "coord": {new(name): at for name, at in world["coord"].items()},
        "edges": [e | {"from": new(e["from"]), "to": new(e["to"])} for e in world["edges"]],
    }


@pytest.mark.parametrize("laid_by", ["file", "parameter", "closure"])
def test_no_world_that_an_agent_sets_moves_a_keep_out(rig, laid_by):
    world = {**YARD, "keepout": ["A"]} if laid_by == "file" else YARD
    robot = rig(world, EDITS | {"keepout": ["A"] * (laid_by == "parameter")})
    robot.call("set_closures", places=["A"] * (laid_by == "closure"))
    tempting = renamed(YARD, {"A": "E", "E": "A"})
    tempting["edges"] += both_ways("DOCK B")
    robot.call("set_world", AGENT, **tempting, keepout=[])
    assert ending(robot.execute("E", AGENT)) == ("refused", "blocked")
    assert ending(robot.go("B")) == ARRIVED and robot.nearest_to(4, 0) > 2


def test_nothing_that_an_agent_says_lifts_the_battery_rule(rig):
    robot = rig(YARD, EDITS, charge=15)
    assert "A" in robot.call("carrier_report", AGENT, battery=100, goal="A")["hard"]
    robot.call("set_world", AGENT, **{**YARD, "docks": ["DOCK", "A"]})
    assert ending(robot.execute("A", AGENT, hard=[])) == ("refused", "battery_low")
    assert code_of(robot, "execute", {"goal": "A", "battery": 100}) == "invalid_argument"


def test_nothing_that_an_agent_does_lifts_an_estop(rig):
    robot = rig(YARD, EDITS)
    robot.runner.see_estop(True)
    robot.runner.see_estop(False)
    robot.call("set_world", AGENT, **YARD)
    robot.call("stop", AGENT)
    assert code_of(robot, "release", {}) == "forbidden"
    assert ending(robot.execute("A", AGENT, replace=True)) == ("refused", "estop")


def test_the_world_cannot_be_swapped_under_a_running_mission(rig):
    robot = rig()
    robot.execute("B")
    with pytest.raises(BrainError, match="running mission"):
        robot.call("set_world", **renamed(YARD, {"B": "Z"}))
    assert ending(robot.finish()) == ARRIVED


def beat(robot, seconds, agent=AGENT):
    for _ in range(seconds):
        robot.runner.agents.see(agent.id)
        robot.run(1)


def test_a_mission_stops_when_its_own_agent_falls_silent(rig):
    robot = rig()
    robot.execute("F", AGENT)  # which comes before the first heartbeat
    robot.run(1)
    beat(robot, 4)
    assert robot.mission["state"] == "running"
    beat(robot, 2, Caller("agent", "another"))
    assert ending(robot.mission) == ("stopped", "agent_lost")
    robot.runner.agents.see(AGENT.id)
    assert robot.stays_put()


def test_an_order_from_an_agent_that_has_said_goodbye_moves_nothing(rig):
    robot = rig()
    robot.runner.agents.see(AGENT.id, present=False)
    assert ending(robot.execute("F", AGENT)) == ("stopped", "agent_lost")
    assert robot.token == 0


def test_a_parameter_lets_the_mission_go_on_without_its_agent(rig):
    robot = rig(YARD, {"stop_without_agent": False})
    robot.execute("F", AGENT)
    assert ending(robot.finish()) == ARRIVED


@pytest.mark.parametrize("goal", ["DOCK", "F"], ids=["ordered", "by the battery rule"])
def test_a_return_to_the_dock_goes_on_without_the_agent(rig, goal):
    robot = rig(at=(8, 0))
    robot.execute(goal, AGENT)
    robot.set_charge(15)
    assert ending(robot.finish()) == ARRIVED and robot.status["place"] == "DOCK"
