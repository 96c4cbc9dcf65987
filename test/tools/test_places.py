"""Driving by a typed name, find_places, and the tags and descriptions of places."""

import json
import math
from contextlib import closing

import pytest

from worldbrain_ros import Brain, BrainError
from worldbrain_ros.cli.main import main
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.sim.simulation import Simulation

AGENT = Caller("agent")

#           Café          Roof is above bay_1, and Cloud has no position.
#             |
# CHARGE - bay_1 - bay_2
SITE = {
    "name": "site",
    "nodes": ["CHARGE", "bay_1", "bay_2", "Café", "Roof", "Cloud"],
    "coord": {"CHARGE": [0, 0], "bay_1": [3, 0], "bay_2": [6, 0], "Café": [3, 4], "Roof": [3, 0]},
    "edges": [{"from": "bay_1", "to": end, "both": True} for end in ("CHARGE", "bay_2", "Café")],
    "floor": dict.fromkeys(["CHARGE", "bay_1", "bay_2", "Café", "Cloud"], "1") | {"Roof": "2"},
    "aliases": {"Goods in": "bay_1"},
    "tags": {"Café": ["kitchen"], "Roof": ["kitchen"], "bay_2": ["pallets"]},
    "description": {"Café": "Has the coffee machine."},
}


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "site.json").write_text(json.dumps(SITE))
    return path


@pytest.fixture
def sim(file, tmp_path):
    with closing(Simulation(file, tmp_path / "state")) as sim:
        yield sim


def found(brain, column, caller=AGENT, **arguments):
    rows = brain.call("find_places", arguments, caller)["places"]
    return [(row["name"], row.get(column)) for row in rows]


def details(brain):
    world = brain.call("export_world")
    return world.get("tags", {}), world.get("description", {})


def test_a_typed_name_is_driven_to_and_its_journal_is_checked(sim, tmp_path):
    sim.brain.call("execute", {"goal": "Bay 2", "via": ["goods-in"], "hard": ["cafe"]})
    sim.run_until_idle()
    assert math.dist(sim.robot.pose.point, (6, 0)) < 0.5
    sim.close()
    for command in ("verify", "replay"):
        assert main(["journal", command, "--state", str(tmp_path / "state")]) == 0


@pytest.mark.parametrize("goal", ["bay", "bay 3", "caffe", "pallets", "coffee machine"])
def test_a_similar_name_never_moves_the_robot(sim, goal):
    start = sim.robot.pose
    mission = sim.brain.call("execute", {"goal": goal})
    sim.run_until_idle()
    assert (mission["state"], mission["code"], sim.robot.pose) == (
        "refused",
        "unknown_place",
        start,
    )


def test_the_nearest_places_are_those_of_one_floor(sim):
    assert sim.brain.call("find_places", {"limit": 2}) == {
        "places": [
            {"name": "CHARGE", "at": [0, 0], "metres": 0, "floor": "1", "dock": True},
            {"name": "bay_1", "at": [3, 0], "metres": 3, "floor": "1", "aliases": ["Goods in"]},
        ],
        "total": 4,
        "note": "",
    }
    assert found(sim.brain, "metres", near=[6, 4], limit=2) == [("Café", 3), ("bay_2", 4)]
    assert found(sim.brain, "metres", near="roof") == [("Roof", 0)]
    assert found(sim.brain, "metres", query="kitchen") == [("Café", 5), ("Roof", None)]
    assert found(sim.brain, "metres", query="bays", near="bay 2") == [("bay_2", 0), ("bay_1", 3)]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("GOODS_IN", ("bay_1", "exact")),
        ("bay", ("bay_1", "part_of_name")),
        ("pallet", ("bay_2", "tag")),
        ("a charger", ("CHARGE", "similar")),
        ("the dock", ("CHARGE", "tag")),
        ("coffee", ("Café", "description")),
        ("caffe", ("Café", "similar")),
        ("bay 3", ("bay_1", "similar")),
        ("cloud", ("Cloud", "exact")),
    ],
)
def test_each_row_says_how_it_matched(file, query, first):
    with Brain(file) as brain:
        assert found(brain, "match", query=query)[0] == first


def test_without_a_position_there_are_places_and_no_distances(file):
    with Brain(file) as brain:
        for arguments, why in (({}, "robot's position"), ({"near": "Cloud"}, "Cloud has no")):
            answer = brain.call("find_places", arguments)
            assert [row["metres"] for row in answer["places"]] == [None] * 6
            assert why in answer["note"]
        with pytest.raises(BrainError) as caught:
            brain.call("find_places", {"near": "bay"})
        assert caught.value.candidates == ["bay_1", "bay_2"]


def test_closed_is_what_the_caller_cannot_enter(sim):
    rule = {"for_s": 60, "reason": "Wet."}
    sim.brain.call("set_closures", {"places": ["bay_2"]})
    sim.brain.call("add_rule", rule | {"kind": "ask", "places": ["bay_1"]})
    sim.brain.call("add_rule", rule | {"kind": "closed", "places": ["Café"]}, AGENT)
    for caller, closed in ((AGENT, ["Café", "bay_2"]), (Caller("operator"), ["bay_2"])):
        assert [
            name for name, is_closed in found(sim.brain, "closed", caller) if is_closed
        ] == closed


def test_the_default_answer_is_small_whatever_the_places_say():
    nodes = [f"shelf {n}" for n in range(200)]
    world = {"nodes": nodes, "edges": [], "description": dict.fromkeys(nodes, "word " * 100)}
    with Brain() as brain:
        brain.call("set_world", world)
        answer = brain.call("find_places", {"query": "shelf"})
        assert len(json.dumps(answer)) < 2048 and answer["places"] and answer["total"] == 200
        assert len(found(brain, "match", query="shelf", limit=8)) == 8


def test_details_follow_edits_and_survive_a_restart(file, tmp_path):
    with Brain(file, tmp_path / "state") as brain:
        new = {"aliases": ["WC"], "tags": ["water", "water"], "description": "Two\nlines."}
        brain.call("add_place", {"name": "Toilet", "at": [0, 2], **new})
        brain.call("remove_place", {"place": "bay 2"})
        brain.call("rename_place", {"place": "cafe", "to": "Canteen"})
        brain.call("describe_place", {"place": "Roof", "tags": [], "description": "Windy."})
        brain.call("describe_place", {"place": "bay 1", "aliases": ["Ramp"]})
    with Brain(file, tmp_path / "state") as brain:
        info = brain.call("world_info")
        assert details(brain) == (info["tags"], info["description"])
    assert info["aliases"] == {"WC": "Toilet", "Ramp": "bay_1"}
    assert info["tags"] == {"Canteen": ["kitchen"], "Toilet": ["water"]}
    said = {"Canteen": "Has the coffee machine.", "Toilet": "Two lines.", "Roof": "Windy."}
    assert info["description"] == said


def test_new_tags_in_the_file_join_the_stored_edits(file, tmp_path):
    with Brain(file, tmp_path / "state") as brain:
        brain.call("describe_place", {"place": "Café", "tags": ["mine"]})
        brain.call("remove_place", {"place": "bay_2"})
        brain.call("add_place", {"name": "bay_2", "at": [0, 2]})
    tags = {"Café": ["kitchen"], "bay_1": ["new"], "bay_2": ["not this one"]}
    file.write_text(json.dumps(SITE | {"tags": tags}))
    with Brain(file, tmp_path / "state") as brain:
        assert details(brain) == ({"Café": ["mine"], "bay_1": ["new"]}, SITE["description"])


def test_a_name_that_differs_only_in_spaces_can_still_be_given(file):
    with Brain(file) as brain:
        assert (
            "confused with bay_1"
            in brain.call("add_place", {"name": "bay 1", "at": [1, 1]})["note"]
        )
        brain.call("rename_place", {"place": "Roof", "to": "bay1"})
        assert found(brain, "match", query="BAY 1")[0] == ("bay 1", "exact")
        fitting = {name for name, how in found(brain, "match", query="b-ay1") if how == "ambiguous"}
        assert fitting == {"bay_1", "bay 1", "bay1"}


def test_an_action_is_not_allowed_at_a_place_with_a_similar_name(file, tmp_path):
    beep = {"service": "beep", "type": "std_srvs/srv/Trigger", "places": ["bay 1"]}
    (actions := tmp_path / "actions.json").write_text(json.dumps({"beep": beep}))
    with Brain(file, None, {"actions_file": str(actions)}) as brain:
        brain.call("add_place", {"name": "bay 1", "at": [1, 1]})
        assert brain.call("plan_job", {"stops": [{"at": "bay 1", "do": "beep"}]})["stops"]
        with pytest.raises(BrainError, match="allows beep only at"):
            brain.call("plan_job", {"stops": [{"at": "bay_1", "do": "beep"}]})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give aliases, tags or description"),
        ({"aliases": ["Bay 2"]}, "already stands for bay_2"),
        ({"tags": ["a"] * 21}, "at most 20"),
        ({"tags": ["a" * 65]}, "at most 64"),
        ({"description": "a" * 501}, "at most 500"),
        ({"description": "\x1b[2J"}, "control characters"),
    ],
)
def test_bad_details_are_refused(file, arguments, message):
    with Brain(file) as brain, pytest.raises(BrainError, match=message):
        brain.call("describe_place", {"place": "Café", **arguments})
