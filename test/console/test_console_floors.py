"""The page's operations in a building whose floors share coordinates."""

from contextlib import closing

import jsonschema
import pytest
from building_rig import ONE_LIFT, Site

from testbed.data import ROOT
from worldbrain_ros import BrainError
from worldbrain_ros.agent.progress import _doing
from worldbrain_ros.operations.table import OPERATIONS

AREA = [[1, 1], [3, 1], [3, 3]]
BUILDING = ONE_LIFT | {
    "speed_limits": [{"from": "UP2", "to": "HALL2", "max_speed": 0.5}],
    "floors": {
        "L1": {"map": "/no/such/map.yaml"},
        "L2": {"map": str(ROOT / "config" / "worlds" / "warehouse_map.yaml")},
    },
}


@pytest.fixture
def bot():
    with closing(Site(BUILDING)) as bot:
        yield bot


def read(bot, tool, **arguments):
    answer = bot.call(tool, **arguments)
    jsonschema.Draft202012Validator(OPERATIONS[tool].output_schema()).validate(answer)
    return answer


def test_each_floor_has_its_own_places_doors_lanes_and_rules(bot):
    below, above = read(bot, "world_layer"), read(bot, "world_layer", floor="L2")
    assert [name for name, _, _ in above["places"]] == ["UP2", "HALL2", "CAB2", "STAIR2"]
    assert ["DOCK", "L1"] in above["elsewhere"] and above["has_dock"] and not above["docks"]
    assert [door["label"] for door in below["doors"]] == ["door front"] and not above["doors"]
    assert above["slow_lanes"][0]["max_speed"] == 0.5 and not below["slow_lanes"]
    assert [(cabin["label"], cabin["at"]) for cabin in above["cabins"]] == [("lift main", [14, 0])]

    where = {"area": AREA, "floor": "L2", "places": ["UP2"], "edges": [["HALL2", "STAIR2"]]}
    bot.call("add_rule", kind="avoid", reason="Wet", **where)
    for floor, drawn in (("", False), ("L2", True)):
        (rule,) = read(bot, "list_rules", floor=floor)["rules"]
        assert [bool(rule[shape]) for shape in ("area", "discs", "lines")] == [drawn] * 3
    for tool in ("world_layer", "grid_layer", "list_rules"):
        with pytest.raises(BrainError, match="floors are L1, L2"):
            bot.call(tool, floor="L9")


def test_the_live_grid_is_only_behind_the_robots_floor(bot):
    assert read(bot, "grid_layer")["note"] == "The map file of L1 cannot be read."
    from_file = read(bot, "grid_layer", floor="L2")
    bot.show()
    assert bot.call("grid_layer")["corners"] == [[-2, -2], [14, 6]] != from_file["corners"]
    assert from_file["png"] and bot.call("grid_layer", floor="L2") == from_file


def test_the_route_and_the_closed_edges_are_split_by_floor(bot):
    bot.call("set_closures", edges=[["HALL2", "STAIR2"]])
    mission = bot.execute("UP2")
    state, upstairs = read(bot, "overview"), [[14, 0], [8, 0], [0, 0]]
    assert (state["floors"], state["route"]) == (["L1", "L2"], [[0, 0], [8, 0], [14, 0]])
    assert state["route_beyond"] == [{"floor": "L2", "points": upstairs}]
    assert (state["blocked"], [e["floor"] for e in state["blocked_elsewhere"]]) == ([], ["L2"])

    bot.until_phase("riding")
    assert _doing(bot.status).startswith("To UP2: Riding lift main to L2, about")
    assert read(bot, "robots")["robots"][0]["floor"] is None
    bot.until(lambda: bot.status["floor"] == "L2" and bot.mission["phase"] == "driving")
    state = bot.call("overview")
    assert (state["route"][-2:], state["route_beyond"]) == (upstairs[1:], [])
    assert (len(state["blocked"]), state["blocked_elsewhere"]) == (1, [])
    assert bot.call("show_map")["text"].endswith("The robot is on floor L2.")
    bot.call("stop")
    parts = read(bot, "work_record", id=mission["id"])["route_parts"]
    assert [part["floor"] for part in parts] == ["L1", "L2"] and parts[1]["points"] == upstairs
