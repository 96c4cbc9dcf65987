"""Doors, lifts, floors, speed limits and operations, as each format has them."""

import json
import random

import pytest
import yaml
from test_world_fuzzing import loads, with_other_values
from world_samples import ANNEX, MILL, changed, edited, refusal, sample, written

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.world.building import Door, FloorMap, RouteOperation, SpeedLimit
from worldbrain_ros.formats import building as building_keys
from worldbrain_ros.formats.building_file import with_building_file
from worldbrain_ros.formats.files import load_world

A, B, C = (0, 0), (3, 4), (3, 10.5)
PLAIN = """
nodes: [A, B, C]
coord: {A: [0, 0], B: [3, 4], C: [3, 10.5]}
edges: [{from: B, to: C}, {from: A, to: B, both: true%s}]
"""


def own(folder, more="", on_edge=""):
    return written(folder, PLAIN % on_edge + more)


def test_an_edges_shorthands(tmp_path):
    path = own(tmp_path, "doors: {7: {by: Person}}", ", door: 7, speed_limit: '0.3'")
    world = load_world(path)
    assert world.building.doors == (Door("7", lanes=((A, B),), by="person"),)
    assert world.building.speed_limits == (SpeedLimit((A, B), "", 0.3), SpeedLimit((B, A), "", 0.3))
    assert (world.digest, world.notes) == (load_world(own(tmp_path)).digest, ())


@pytest.mark.parametrize("given", ["[A, B]", "[[b, a]]", "[A, {x: 3, y: 4}]", "[[[0, 0], [3, 4]]]"])
def test_a_doors_edges(tmp_path, given):
    world = load_world(own(tmp_path, f"doors: {{d: {{edges: {given}}}}}"))
    assert world.building.doors == (Door("d", lanes=((A, B),)),)


@pytest.mark.parametrize(
    ("more", "on_edge", "cause"),
    [
        ("doors: 3", "", "expected an object"),
        ("floors: [1, 2]", "", "expected an object"),
        ("operations: weekdays", "", "expected a list"),
        ("doors: {front: {colour: red, edge: A}}", "", "Did you mean 'edges'?"),
        ("doors: {front: {edges: [A, Z]}}", "", "'Z' is not a place"),
        ("lifts: {main: {stops: [1, 2]}}", "", "'1' is not a place"),
        ("speed_limits: [{from: A, to: B}]", "", "needs either max_speed or percent"),
        ("Door: {front: {edges: [A, B]}}", "", "Door"),
        ("elevators: 2", "", "elevators"),
        ("", ", max_speed: slow", "expected a number"),
        ("", ", maxspeed: 0.3", "maxspeed"),
        ("", ", door: [1]", "expected a name"),
    ],
)
def test_what_version_2_refuses_is_noted_in_an_older_file(tmp_path, more, on_edge, cause):
    digest = load_world(own(tmp_path)).digest
    world = load_world(own(tmp_path, more, on_edge))
    assert (world.digest, bool(world.building)) == (digest, False)
    assert cause in " ".join(world.notes)
    assert cause in refusal(own(tmp_path, f"version: 2\n{more}", on_edge))


def test_a_slip_in_an_entry_that_is_plainly_ours_is_refused(tmp_path):
    slip = "doors: {front: {edges: [A, B], wait: 9}}"
    assert "doors.front: the key 'wait' is not known" in refusal(own(tmp_path, slip))
    assert "Did you mean 'wait_s'" in load_world(own(tmp_path, f"version: 1\n{slip}")).notes[0]
    assert "Did you mean 'floor'" in refusal(own(tmp_path, "floors: {A: ground}"))


def test_a_lift_adds_no_edges_to_a_file_of_version_1(tmp_path):
    lift = "floor: {A: 1, B: 1, C: 2}\nlifts: {main: {stops: [A, C]}}"
    assert len(load_world(own(tmp_path, lift)).w) == 5
    assert len(load_world(own(tmp_path, f"version: 1\n{lift}")).w) == 3


def test_a_bad_entry_or_one_too_many_costs_no_other(tmp_path, monkeypatch):
    monkeypatch.setitem(building_keys.MOST, "doors", 1)
    world = load_world(own(tmp_path, "doors: {x: {}, y: {edges: [A, B]}, z: {edges: [B, C]}}"))
    assert [door.name for door in world.building.doors] == ["y"]
    assert "x (needs a line" in world.notes[0] and "z (past the limit of 1)" in world.notes[0]


def test_rmf_nav_graph():
    world, cabin = sample("tower.yaml"), (3, 10)
    assert world.building.doors == (Door("front", "L1", ((1, 2), (2, 2)), ((A, B),)),)
    assert [limit.lane for limit in world.building.speed_limits] == [(B, cabin), (cabin, B)]
    assert [(world.places[p], lift.size) for p, lift in world.cabins.items()] == [
        ("L1_2", (2, 2)),
        ("L2_1", (2, 2)),
    ]


@pytest.mark.parametrize(
    ("old", "new", "noted"),
    [
        ("doors:\n  front:", "unused:\n  front:", "unused"),
        ("[[1.0, 2.0], [2.0, 2.0]]", "wide", "front (endpoints: expected a list"),
        ("map: L1", "map: L7", "'L7' is not a level"),
        ("dims: [2.0, 2.0]", "dims: [0, 2.0]", "north (dims: expected two lengths"),
        ("speed_limit: 0.3", "speed_limit: -1", "L1_1→L1_2 ('-1' is negative)"),
    ],
)
def test_an_odd_value_in_a_nav_graph_leaves_the_door_and_the_lift(tmp_path, old, new, noted):
    world = load_world(edited(tmp_path, "tower.yaml", (old, new)))
    assert world.digest == sample("tower.yaml").digest and noted in " ".join(world.notes)
    assert (world.building.doors[0].lanes, len(world.rides)) == (((A, B),), 2)


def test_lift_cabin_alone_adds_no_edges_until_a_building_file_asks(tmp_path):
    world = load_world(edited(tmp_path, "tower.yaml", ("lift: north", "lift_cabin: north")))
    assert (len(world.cabins), len(world.rides)) == (2, 0) and "`join`" in world.notes[-1]
    assert len(overlaid(tmp_path, world, "lifts: {north: {join: true}}").rides) == 2


@pytest.mark.parametrize(
    ("given", "limits", "noted"),
    [
        ('"speed_limit": 60', [(None, 60)], ""),
        ('"speed_limit": 0.85', [(None, 85)], "taken for a fraction"),
        ('"speed_limit": 100, "abs_speed_limit": 0.4', [(0.4, None)], ""),
        ('"speed_limit": 0', [], ""),
        ('"speed_limit": 1', [], "taken for a fraction"),
        ('"speed_limit": 250', [], "above 100 percent"),
        ('"speed_limit": "slow"', [], "expected a number"),
    ],
)
def test_geojson_speed_limits(tmp_path, given, limits, noted):
    world = load_world(edited(tmp_path, "yard.geojson", ('"speed_limit": 60.0', given)))
    assert world.building.speed_limits == tuple(SpeedLimit((B, A), "1", *e) for e in limits)
    notes = set(world.notes) - set(sample("yard.geojson").notes)
    assert len(notes) == bool(noted) and noted in "".join(notes)


def test_geojson_operations(tmp_path):
    ring = {"type": "event", "trigger": "NODE", "metadata": {"service_name": "bell"}}
    more = ('"name": "Gate"', f'"operations": {json.dumps({"ring": ring, "odd": 3})}')
    changes = [more, ('"floor": 2', '"floor": 1')]
    world = load_world(edited(tmp_path, "yard.geojson", *changes))
    assert world.building.operations == (
        RouteOperation("ring", "NODE", (B, B), "", "event", "bell"),
        RouteOperation("open", "ON_ENTER", (B, C), "", "open_door"),
    )
    changes.append(('"id": 2,', '"id": 2, "frame": "gps",'))
    world = load_world(edited(tmp_path, "yard.geojson", *changes))
    assert len(world.building.operations) == 1
    assert "open at 1→2 ('2' has no position" in world.notes[-1]


def test_lif_takes_the_lowest_speed_of_the_vehicle_types(tmp_path):
    document = json.loads(edited(tmp_path, "plant.json").read_text())
    vehicles = [{"maxSpeed": 0.8}, {"maxSpeed": 0.5}, {}]
    document["layouts"][0]["edges"][0]["vehicleTypeEdgeProperties"] = vehicles
    world = load_world(written(tmp_path, json.dumps(document)))
    assert world.building.speed_limits == (SpeedLimit((A, B), "0", 0.5),)


def test_tmap2_doors_and_speeds(tmp_path):
    text = """
    - node: {name: A, pose: {position: {x: 0, y: 0}}, edges: [{node: B, action: door_passing,
        top_vel: 0.55, config: [{namespace: planner, name: FollowPath.max_vel_x, value: 0.2}]}]}
    - node: {name: B, pose: {position: {x: 3, y: 4}}, edges: [{node: A, action: doorPassing,
        properties: {max_speed: 0.4}}]}
    """
    world = load_world(written(tmp_path, text))
    assert (world.building.doors, world.notes) == ((Door("A-B", lanes=((A, B),)),), ())
    assert world.building.speed_limits == (SpeedLimit((A, B), "", 0.2), SpeedLimit((B, A), "", 0.4))


def overlaid(folder, world, text):
    return with_building_file(world, str(written(folder, text, "building.yaml")))


def test_a_building_file_merges_by_name(tmp_path):
    world = load_world(ANNEX)
    text = """
    floors: {first: {mask: maps/mask.yaml}}
    doors: {bay: {by: person}, ward: {open: ask}, new: {edges: [Hall, Cabin 0]}}
    lifts: {east: {by: none}}
    speed_limits: [{from: Hall, to: Cabin 0, both: true, percent: 10}]
    """
    merged = overlaid(tmp_path, world, text)
    building = merged.building
    assert merged.digest == world.digest
    assert building.maps[1] == FloorMap("first", "/maps/first.yaml", f"{tmp_path}/maps/mask.yaml")
    assert [(d.name, d.by, d.open, d.close, d.wait_s) for d in building.doors] == [
        ("bay", "person", "", "", 5),
        ("ward", "", "ask", "", 20),
        ("new", "", "", "", 5),
    ]
    assert (building.lifts[0].by, building.lifts[0].cabins) == (
        "none",
        world.building.lifts[0].cabins,
    )
    assert [limit.percent for limit in building.speed_limits] == [40, None, None, 10, 10]
    assert overlaid(tmp_path, world, "").building == world.building
    assert len(overlaid(tmp_path, world, "lifts: {b: {stops: [Hall, Ward]}}").rides) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("doors: {frnt: {by: person}}", "doors.frnt: is not in this world. Nearest names: front"),
        ("lifts: {south: {by: none}}", "Nearest names: north. A new one needs stops"),
        ("doors: {front: {by: magic}}", "doors.front.by: input should be"),
        ("floors: {L3: l3.yaml}", "no place is on the floor 'L3'"),
        ("speed_limits: [{from: x, to: 201, percent: 5}]", "speed_limits[0]: 'x' is not"),
        ("door: {}", "Did you mean 'doors'?"),
        ("nodes: [a]", "the key 'nodes' is not known"),
        ("[1]", "expected an object"),
    ],
)
def test_a_fault_in_a_building_file(tmp_path, text, message):
    with pytest.raises(BrainError) as caught:
        overlaid(tmp_path, sample("tower.yaml"), text)
    assert caught.value.message.startswith(f"{tmp_path}/building.yaml: ")
    assert message in caught.value.message


@pytest.mark.parametrize("path", [ANNEX, MILL], ids=lambda path: path.name)
def test_a_damaged_file_gives_a_world_or_a_clear_error(tmp_path, path):
    rng = random.Random(1)
    document = yaml.safe_load(changed(tmp_path, path).read_text().replace("version: 2", ""))
    outcomes = [loads(written(tmp_path, with_other_values(rng, document))) for _ in range(80)]
    assert 0 < sum(outcomes) < 80
