"""Several simulated robots behind one connection. Time passes only when a test steps it."""

from contextlib import ExitStack

import pytest

from worldbrain_ros import BrainError
from worldbrain_ros.agent.advice import advised
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.dispatch import Answer, Connection, Dispatcher
from worldbrain_ros.fleet import Fleet
from worldbrain_ros.runtime.caller import OPERATOR, Caller
from worldbrain_ros.sim.robot import CellSettings
from worldbrain_ros.sim.simulation import Simulation

AGENT = Caller("agent", "a")


class Silent(Connection):
    """A stand-in for a stalled node: it takes every call, and answers none."""

    def __init__(self):
        self.calls = []

    def submit(self, tool, arguments):
        self.calls.append(tool)
        return Answer()


@pytest.fixture
def sims():
    with ExitStack() as stack:
        sims = {"far": Simulation(), "near": Simulation(cell=CellSettings(initial_percent=60))}
        for sim in sims.values():
            stack.callback(sim.close)
        sims["near"].robot.pose = Pose(2, 0, 0)
        sims["near"].sense()
        yield sims


def fleet_of(sims, caller=AGENT, **others):
    return Fleet(others | {name: Dispatcher(sim.brain, caller) for name, sim in sims.items()})


def moving(sims):
    return [name for name, sim in sims.items() if sim.runner.state.running]


def set_off(fleet, sims):
    for name in sims:
        fleet.call("execute", {"robot": name, "goal": "C"})
    assert moving(sims) == list(sims)


@pytest.mark.parametrize("named", [{}, {"robot": None}, {"robot": "nea"}, {"robot": ["near"]}])
def test_an_order_that_names_no_robot_moves_none_and_such_a_stop_stops_all(sims, named):
    fleet = fleet_of(sims)
    for tool, arguments in (("execute", {"goal": "C"}), ("submit_job", {"stops": ["C"]})):
        with pytest.raises(BrainError, match="There are: far, near"):
            fleet.call(tool, arguments | named)
    assert moving(sims) == []
    set_off(fleet, sims)
    answer = fleet.call("stop", named)
    assert answer["ok"] and answer["stopped"] and moving(sims) == []


def test_a_named_call_reaches_that_robot_alone(sims):
    set_off(fleet := fleet_of(sims), sims)
    assert fleet.call("stop", {"robot": "/NEAR"})["mission"]["state"] == "stopped"
    assert moving(sims) == ["far"]


def test_a_stop_with_a_misspelt_argument_is_an_error_and_stops_all(sims):
    set_off(fleet := fleet_of(sims), sims)
    with pytest.raises(
        BrainError, match=r"only robot, and not 'robto'. Every robot was told to stop"
    ):
        fleet.call("stop", {"robto": "near"})
    assert moving(sims) == []


def test_one_robot_needs_no_name_and_takes_no_other(sims):
    fleet = fleet_of({"far": sims["far"]})
    with pytest.raises(BrainError, match="No robot is called 'near'"):
        fleet.call("execute", {"goal": "C", "robot": "near"})
    assert fleet.call("execute", {"goal": "C", "robot": None})["state"] == "running"


def test_a_silent_robot_holds_up_no_other_and_is_never_counted_as_stopped(sims):
    fleet = fleet_of(sims, OPERATOR, stalled=(stalled := Silent()))
    set_off(fleet, sims)
    listed, stop = fleet.submit("robots", {}), fleet.submit("stop", {})
    assert moving(sims) == [] and stalled.calls == ["robots", "stop"]
    hold, stray = fleet.submit("set_hold", {"on": True}), fleet.submit("stop", {"reason": "Now."})
    for answer in (call.result(30) for call in (listed, stop, hold)):
        assert [row["ok"] for row in answer["robots"]] == [False, True, True]
    assert not stop.result()["ok"] and "NOT confirmed by stalled" in stop.result()["note"]
    assert all(sim.runner.state.hold for sim in sims.values())
    assert "e-stop" in advised(stop.result())["next"]
    assert "NOT confirmed by stalled, which" in str(stray.exception(30))


def test_the_soonest_robot_does_arrive_first_and_with_about_that_charge(sims):
    fleet = fleet_of(sims, OPERATOR)
    told = fleet.call("robots", {"goal": "c"})
    assert moving(sims) == []
    set_off(fleet, sims)
    for row, sim in zip(told["robots"], sims.values(), strict=True):
        sim.run_until_idle()
        assert row["eta_s"] == pytest.approx(sim.time, rel=0.6)
        assert row["battery_on_arrival"] == pytest.approx(sim.robot.cell.percent, abs=1)
    assert told["soonest"] == min(sims, key=lambda name: sims[name].time) == "near"


@pytest.mark.parametrize("code", ["busy", "held", "battery_low", "awaiting_approval"])
def test_a_robot_that_could_not_set_off_is_not_the_soonest(sims, code):
    near = sims["near"]
    if code == "battery_low":
        near.robot.cell.percent = 5
        while not near.sensors.readings().battery_low:
            near.step()
        near.brain.call("stop")
    else:
        near.brain.call(
            *{
                "busy": ("execute", {"goal": "A"}),
                "held": ("set_hold", {"on": True}),
                "awaiting_approval": ("add_rule", {"kind": "ask", "places": ["C"], "reason": "."}),
            }[code]
        )
    told = fleet_of(sims).call("robots", {"goal": "C"})
    assert told["soonest"] == "far" and told["robots"][1]["code"] == code
