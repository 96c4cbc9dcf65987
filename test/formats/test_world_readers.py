"""What each format's sample means, worked out by hand."""

import math

import pytest
from world_samples import FOLDER, SAMPLES, edges, edited, refusal, sample, written

from worldbrain_ros.formats.files import load_world


@pytest.mark.parametrize("name", SAMPLES)
def test_a_format_is_recognised_by_content(tmp_path, name):
    path = written(tmp_path, (FOLDER / name).read_bytes(), "export.txt")
    assert load_world(path).digest == sample(name).digest


def test_own_format():
    world = sample("clinic.yaml")
    assert len(world.w) == 8
    assert {("Lobby", "CHARGE", 5), ("Lobby", "Pharmacy", 2.5)} < set(edges(world))
    assert [(k.name, k.at, k.radius, k.floor) for k in world.keepouts] == [
        ("Stairs", (3, 8.5), None, "ground"),
        ("wet floor", (6, 1), 0.8, ""),
    ]
    assert (world.headings, world.aliases, world.floor(4)) == ({0: 3.14}, {"Reception": 1}, "first")


def test_geojson():
    world = sample("yard.geojson")
    assert (world.name, world.places, world.floors) == ("yard", ("0", "1", "2"), ("1", "1", "2"))
    assert edges(world) == [("0", "1", 5), ("1", "0", 1.5), ("1", "2", 6.5)]
    assert (world.docks, world.aliases) == ((0,), {"Bay": 0, "Gate": 1})
    assert {
        "Route operations run only if the operator's actions file declares them: open.",
        (
            "Operations that cannot be used are ignored: open at 1→2 "
            "(lies on more than one floor: 1, 2)."
        ),
        "Curved edges are measured and driven as straight lines: 1→2.",
        "Labels that fit several places are not aliases: Aisle.",
    } == set(world.notes)


def test_geojson_ids_from_a_gis_tool(tmp_path):
    path = edited(
        tmp_path, "yard.geojson", ('"id": 1,', '"id": 1.0,'), ('"endid": 2', '"endid": "2"')
    )
    assert load_world(path).digest == sample("yard.geojson").digest


def test_a_place_in_another_frame_keeps_its_costs_and_cannot_be_driven_to(tmp_path):
    world = load_world(edited(tmp_path, "yard.geojson", ('"id": 2,', '"id": 2, "frame": "gps",')))
    assert (world.frame, world.position(2)) == ("map", None)
    assert edges(world) == edges(sample("yard.geojson"))
    assert any("2 (in gps)" in note for note in world.notes)


def test_rmf():
    world = sample("tower.yaml")
    assert world.places == ("charger", "L1_1", "L1_2", "201", "L2_1")
    assert (world.name, world.docks, world.floors) == ("tower", (0,), ("L1",) * 3 + ("L2",) * 2)
    assert edges(world) == [
        ("L1_1", "L1_2", 6),
        ("L1_1", "charger", 5),
        ("L1_2", "L1_1", 6),
        ("L1_2", "L2_1", 0),
        ("L2_1", "201", 7.5),
        ("L2_1", "L1_2", 0),
        ("charger", "L1_1", 5),
    ]
    assert world.notes == ("Orientation constraints are not applied: L2_1→201.",)


def test_a_made_up_rmf_name_gives_way_to_a_real_one(tmp_path):
    world = load_world(edited(tmp_path, "tower.yaml", ("name: 201", "name: L1_1")))
    assert world.places == ("charger", "L1_1_", "L1_2", "L1_1", "L2_1")


def test_tmap2():
    world = sample("orchard.tmap2")
    assert edges(world) == [("Gate", "Row", 6.5), ("Gate", "Shed", 5), ("Shed", "Gate", 5)]
    assert (world.docks, world.floors) == ((0,), ())
    assert world.headings == {0: pytest.approx(math.pi / 2)}
    assert "Vehicle restrictions are not applied: robot_tall." in world.notes
    assert "Edge actions are replaced by plain driving: undock, row_traversal." in world.notes


def test_tmap2_nodes_in_the_maps_own_frame_are_transformed(tmp_path):
    changes = [
        ("parent_frame: map", "parent_frame: topo_map"),
        ("translation: {x: 0.0", "translation: {x: 10.0"),
        ("&ahead {w: 1.0, x: 0.0, y: 0.0, z: 0.0}", "&ahead {w: 1, x: 0, y: 0, z: 1}"),
    ]
    world = load_world(edited(tmp_path, "orchard.tmap2", *changes))
    assert (world.frame, world.position(1)) == ("map", pytest.approx((6, 3)))
    assert abs(world.headings[0]) == pytest.approx(math.pi)


def test_tmap2_floors_follow_the_metric_map(tmp_path):
    world = load_world(edited(tmp_path, "orchard.tmap2", ("field, node: Row", "roof, node: Row")))
    assert world.floors == ("field", "field", "roof")


def test_a_first_version_tmap_is_a_bare_list(tmp_path):
    text = "- node: {name: A, pose: {position: {x: 1, y: 2}}, edges: [{node: A}]}"
    assert edges(load_world(written(tmp_path, text))) == [("A", "A", 0)]


def test_lif():
    world = sample("plant.json")
    assert edges(world) == [("N1", "N2", 5), ("N2", "N1", 5), ("N2", "N3", 6.5)]
    assert (world.docks, world.floors, world.headings) == ((0,), ("0", "0", "1"), {0: 1.5})
    assert world.aliases == {"Loft": 2, "Press": 1, "S1": 1}
    assert set(world.notes) == {
        "Actions are not run: startCharging.",
        "Load restrictions are not applied: N1→N2.",
        "Curved edges are measured and driven as straight lines: N2→N3.",
        "Stations without exactly one known node are not aliases: Rack.",
        "Vehicle restrictions are not applied: N1→N2.",
        "Nodes and edges with no vehicle type are still used: N2→N1.",
        "Labels that fit several places are not aliases: Corner.",
    }


def test_lif_floors_follow_the_map_where_there_are_no_levels(tmp_path):
    world = load_world(edited(tmp_path, "plant.json", ("layoutLevelId", "layoutName")))
    assert world.floors == ("hall", "hall", "loft")


def test_a_heading_of_zero_everywhere_is_a_placeholder(tmp_path):
    zeros = [('"theta": 1.5, ', ""), ('"fork"}]}', '"fork", "theta": 0}]}')]
    assert load_world(edited(tmp_path, "plant.json", *zeros)).headings == {}


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("yard.geojson", '"endid": 2', '"endid": 7', "features[5].properties.endid: '7' is not"),
        ("yard.geojson", '"id": 2,', '"id": 1,', "features[3].properties.id: '1' already names"),
        ("yard.geojson", '"cost": 1.5', '"cost": NaN', "features[4].properties.cost: expected a"),
        ("yard.geojson", '"name": "graph"', '"keep_out": [1]', "Did you mean 'keepout'?"),
        ("tower.yaml", "[1, 0, {orient", "[1, 2, {orient", "levels.L2.lanes[0][1]: no vertex '2'"),
        ("tower.yaml", "[1, 0, {orient", "[-1, 0, {orient", "levels.L2.lanes[0][0]: no vertex"),
        ("tower.yaml", "name: 201", "name: charger", "levels.L2.vertices[0]: 'charger' already"),
        ("orchard.tmap2", "node: Row, action", "node: Rwo, action", "Nearest names: Row"),
        ("plant.json", '"x": 3.0, "y": 4.0', '"x": 3.0', "layouts[0].nodes[1].nodePosition.y: "),
        ("plant.json", '"endNodeId": "N3"', '"endNodeId": "N4"', "edges[2].endNodeId: 'N4' is not"),
    ],
)
def test_a_fault_names_its_place_in_the_file(tmp_path, name, old, new, message):
    assert message in refusal(edited(tmp_path, name, (old, new)))
