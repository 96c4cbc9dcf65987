"""The checker against forged records of a trip by CHARGE, B and part of B→C to a point 1 m off."""

import json
from contextlib import closing
from functools import reduce

import numpy as np
import pytest

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.planning import to_point
from worldbrain_ros.proof.checker import RejectedError
from worldbrain_ros.proof.packed import unpack
from worldbrain_ros.proof.reactions import check_reaction
from worldbrain_ros.proof.records import RecordChecker
from worldbrain_ros.sim.simulation import Simulation

AREA = [[2.8, -1.2], [3.2, -1.2], [3, -0.4]]
PLAN = "decision.value."


@pytest.fixture
def sim():
    with closing(Simulation()) as simulation:
        grid = Grid(np.zeros((60, 80), dtype=np.int8), 0.1, Pose(-2, -3))
        simulation.sensors.see_grid("occupancy", grid)
        yield simulation


@pytest.fixture
def honest(sim):
    """The data of each kind of record, unpacked. The trip has passed an ask rule."""
    sim.brain.call("add_rule", {"kind": "ask", "area": AREA, "reason": "Fragile."})
    sim.brain.call("approve", {"id": sim.brain.call("execute", {"at": [3, -1]})["id"]})
    sim.run_until_idle()
    journal = sim.brain.runtime.storage.journal
    records = (r for r in journal.records() if r.kind in ("decision", "outcome"))
    return {r.kind: json.dumps(journal.resolve(unpack(r.data, journal.resolve))) for r in records}


def forged(text, changes):
    data = json.loads(text)
    for path, value in changes.items():
        *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
        reduce(lambda holder, step: holder[step], steps, data)[last] = value
    return data


def check_decision(data):
    """As version 2, which is not packed, and has its rules in one list."""
    rules = [rule for group in data["situation"]["rules"] for rule in group]
    situation = data["situation"] | {"rules": rules}
    RecordChecker(lambda value: value).check(data | {"version": 2, "situation": situation})


def foot(at):
    return {PLAN + "legs.1.end": at, PLAN + "legs.2.start": at}


FALSE_PLANS = [
    ({"order.at": [3, -1.5]}, "does not end at the point"),
    ({"order.at": None, "order.goal": "B"}, "malformed|leaves the graph"),
    ({"order.via": ["A"]}, "stop is left out"),
    ({"order.hard": ["B"]}, "a hard place"),
    ({"order.avoid": [["B", "C"]]}, "edge to the point is closed"),
    ({"situation.settings.mission.join_distance": 0.9}, "too far off the graph"),
    ({"situation.keepouts": [{"at": [3, -0.5], "radius": 0.1}]}, "enters a keep-out"),
    ({"situation.settings.battery.reserve": 99.0}, "get the robot home"),
    ({PLAN + "permit": None}, "asks for no approval"),
    ({PLAN + "permit.last_leg": 1}, "asks for no approval"),
    ({PLAN + "passage.passes": []}, "ignores rule"),
    ({PLAN + "legs.1.edge": None}, "leaves the graph before"),
    (foot([3, -0.1]), "not on edge"),
    ({PLAN + "home.lead_in": []}, "does not start at the point"),
    ({PLAN + "home.lead_in.0.start": [3, 0]}, "has a gap"),
    ({PLAN + "home.lead_in.1.end": [3.5, 0]}, "runs against"),
    ({PLAN + "home.edges": []}, "way home is not one"),
]


def test_a_false_plan_is_rejected(honest):
    check_decision(forged(honest["decision"], {}))
    for changes, words in FALSE_PLANS:
        with pytest.raises(RejectedError, match=words):
            check_decision(forged(honest["decision"], changes))


def test_an_arrival_is_measured_at_the_orders_point(honest):
    check_reaction(forged(honest["outcome"], {})["turn"])
    with pytest.raises(RejectedError, match="measured pose is not there"):
        check_reaction(forged(honest["outcome"], {"turn.state.mission.order.at": [3, 0]})["turn"])


def test_a_planner_that_ignores_a_zone_is_caught_before_the_robot_moves(sim, monkeypatch):
    area = [[2.8, -0.6], [3.2, -0.6], [3, -0.4]]
    sim.brain.call("add_rule", {"kind": "closed", "area": area, "reason": "Wet."})
    monkeypatch.setattr(to_point, "against_leg", lambda *_: None)
    mission = sim.brain.call("execute", {"at": [3, -1]})
    assert mission["code"] == "check_failed" and "enters the zone of rule" in mission["reason"]
