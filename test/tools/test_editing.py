"""Teaching and editing, what survives a restart, and what no edit can move."""

import json
from contextlib import closing

import numpy as np
import pytest

from worldbrain_ros import Brain, BrainError
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.sim.simulation import Simulation

AGENT = Caller("agent")

# HOME - MID - FAR
#         |
#       VAULT (a keep-out)
SITE = {
    "name": "site",
    "nodes": ["HOME", "MID", "FAR", "VAULT"],
    "coord": {"HOME": [0, 0], "MID": [3, 0], "FAR": [6, 0], "VAULT": [3, -3]},
    "edges": [{"from": "MID", "to": end, "both": True} for end in ("HOME", "FAR", "VAULT")],
    "docks": ["HOME"],
    "keepout": ["VAULT"],
}


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "site.json").write_text(json.dumps(SITE))
    return path


@pytest.fixture
def sim(file, tmp_path):
    with closing(Simulation(file, tmp_path / "state")) as sim:
        yield sim


def drive(sim, goal):
    sim.brain.call("execute", {"goal": goal})
    sim.run_until_idle()
    return sim.brain.call("status")["mission"]


def confidences(brain):
    return {e["transition"]: e["confidence"] for e in brain.call("knowledge_query")["entries"]}


def test_a_place_taught_where_the_robot_stands_can_be_driven_to(sim):
    sim.robot.pose = Pose(6.5, 1.5, 2.0)
    sim.step()
    assert (
        "joined to FAR"
        in sim.brain.call("add_place", {"name": "门口", "keep_heading": True}, AGENT)["note"]
    )
    assert drive(sim, "HOME")["visited"] == ["门口", "FAR", "MID", "HOME"]
    assert drive(sim, "门口")["state"] == "succeeded"
    assert sim.robot.pose.yaw == pytest.approx(2.0, abs=0.3)


def test_a_taught_place_is_not_joined_through_a_wall(sim):
    cells = np.zeros((60, 100), dtype=np.int8)
    cells[25, 55:] = 100  # along y = 0.5, from x = 4.5 on: between FAR and the new place
    sim.sensors.see_grid("occupancy", Grid(cells, 0.1, Pose(-1, -2)))
    assert "joined to MID" in sim.brain.call("add_place", {"name": "N", "at": [5.5, 1.5]})["note"]


@pytest.mark.parametrize(("both", "back"), [(True, 2), (False, None)])
def test_a_place_taught_on_an_edge_keeps_its_direction_and_cost(file, both, back):
    edges = [{"from": "MID", "to": "FAR", "w": w, "both": both} for w in (6, 9)]
    file.write_text(json.dumps({**SITE, "edges": edges}))
    with Brain(file) as brain:
        assert "joined to MID, FAR" in brain.call("add_place", {"name": "N", "at": [4, 0]})["note"]
        trips = (("MID", "N"), ("N", "FAR"), ("N", "MID"), ("MID", "FAR"))
        costs = [brain.call("reason", {"start": a, "goal": b})["cost"] for a, b in trips]
    assert costs == pytest.approx([2, 4, back, 6])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("at", [[4, 0.2], [4.5, 0.25], [4.5, 0.3], [5.9, -0.2]])
def test_a_place_taught_on_an_edge_is_no_way_round_its_closure(file, at, order):
    calls = [("set_closures", {"edges": [["MID", "FAR"]]}), ("add_place", {"name": "N", "at": at})]
    with Brain(file, settings={"mission.arrival_tolerance": 1.0}) as brain:
        for tool, arguments in calls[::order]:
            brain.call(tool, arguments)
        assert brain.call("reason", {"goal": "FAR"})["code"] == "blocked"


def test_edits_keep_experience_survive_a_restart_and_leave_the_file_alone(file, tmp_path):
    before = file.read_bytes()
    with Brain(file, tmp_path / "state") as brain:
        brain.call("learn", {"path": ["HOME", "MID", "FAR"], "success": True})
        brain.call("rename_place", {"place": "far", "to": "YARD"}, AGENT)
        brain.call("add_place", {"name": "SHED", "at": [6, 4], "connect_to": []}, AGENT)
        brain.call("connect_places", {"from": "YARD", "to": "SHED", "both": False, "w": 1}, AGENT)
        brain.call("remove_place", {"place": "VAULT"}, AGENT)
        brain.call("disconnect_places", {"from": "MID", "to": "HOME", "both": False}, AGENT)
    with Brain(file, tmp_path / "state") as brain:
        assert brain.call("reason", {"goal": "SHED"})["cost"] == 7
        assert brain.call("reason", {"start": "MID", "goal": "HOME"})["code"] == "no_route"
        assert confidences(brain) == {"HOME→MID": 0.6, "MID→YARD": 0.6}
        assert "Stored edits are in force" in brain.call("status")["note"]
    assert file.read_bytes() == before


def test_a_changed_file_wins_and_the_edits_are_kept(file, tmp_path, caplog):
    with Brain(file, tmp_path / "state") as brain:
        brain.call("rename_place", {"place": "FAR", "to": "YARD"})
    file.write_text(json.dumps({**SITE, "coord": {**SITE["coord"], "FAR": [7, 0]}}))
    with Brain(file, tmp_path / "state") as brain:
        assert "The configured world is in force" in caplog.text
        assert brain.call("world_info")["coord"]["FAR"] == [7, 0]
        assert "YARD" in brain.call("choose_world", {"use": "edits"})["nodes"]
        assert "YARD" in brain.call("export_world")["nodes"]
        assert "FAR" in brain.call("choose_world", {"use": "file"})["nodes"]


def test_an_unnamed_world_keeps_its_name_through_edits():
    with Brain() as brain:
        name = brain.call("set_world", {k: v for k, v in SITE.items() if k != "name"})["name"]
        assert brain.call("remove_place", {"place": "FAR"})["name"] == name


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("add_place", {"name": "mid", "at": [1, 1]}, "already stands for MID"),
        ("add_place", {"name": "N", "at": [1, 1], "connect_to": ["MUD"]}, "connect_to"),
        ("rename_place", {"place": "FAR", "to": "MID"}, "already stands for MID"),
        ("connect_places", {"from": "FAR", "to": "FAR"}, "same place"),
        ("disconnect_places", {"from": "FAR", "to": "HOME"}, "No edge"),
        ("remove_place", {"place": "HOME"}, "Only the operator can move the docks"),
        ("set_world", {**SITE, "frame": "odom"}, "frame"),
        ("set_closures", {}, "for the operator"),
    ],
)
def test_a_refused_edit_changes_nothing(sim, tool, arguments, named):
    before = sim.brain.call("export_world")
    with pytest.raises(BrainError, match=named):
        sim.brain.call(tool, arguments, AGENT)
    assert sim.brain.call("export_world") == before


def test_keepouts_and_docks_stay_on_the_ground_whatever_an_agent_does(sim, file, tmp_path):
    coord = {"a": [0, 0], "VAULT": [3, 0], "b": [3, -3], "c": [3, -6]}
    edges = [{"from": "VAULT", "to": end, "both": True} for end in "abc"]
    world = {"nodes": list(coord), "coord": coord, "edges": edges, "docks": ["c"]}
    assert sim.brain.call("set_world", world, AGENT)["docks"] == ["a"]
    sim.close()
    with closing(Simulation(file, tmp_path / "state")) as restarted:
        answers = {goal: restarted.brain.call("reason", {"goal": goal}) for goal in coord}
        assert restarted.brain.call("world_info")["docks"] == ["a"]
    assert answers["VAULT"]["status"] == "optimal"
    assert "b is hard (keepout" in answers["b"]["reason"][1]
    assert "VAULT→c is closed (keepout" in answers["c"]["reason"][1]


def test_a_closed_edge_cannot_be_reopened_by_splitting_it(file, tmp_path):
    with Brain(file, tmp_path / "state") as brain:
        brain.call("set_closures", {"edges": [["MID", "FAR"]]})
        brain.call("add_place", {"name": "HALF", "at": [4, 0], "connect_to": ["MID", "FAR"]}, AGENT)
    with Brain(file, tmp_path / "state") as brain:
        assert brain.call("reason", {"goal": "FAR"})["code"] == "blocked"
        brain.call("set_closures", {})
        assert brain.call("reason", {"goal": "FAR"})["cost"] == 6


def test_in_the_built_in_simulator_an_agent_can_bring_a_world_of_its_own():
    coord = {"P": [50, 50], "Q": [52, 50]}
    world = {"nodes": ["P", "Q"], "coord": coord, "edges": [{"from": "P", "to": "Q", "both": True}]}
    with closing(Simulation()) as sim:
        sim.brain.call("set_world", {**world, "docks": ["P"]}, AGENT)
        assert drive(sim, "Q")["visited"] == ["P", "Q"]
