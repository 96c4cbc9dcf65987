"""The traffic editor's files. Open-RMF's own generator gives the positions expected here."""

import argparse

import pytest
from world_samples import MILL, changed, edges, refusal, written

from worldbrain_ros.cli.commands.world import add_parser
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.planning.world_checks import inspect_world
from worldbrain_ros.formats.files import load_world
from worldbrain_ros.formats.graphs.projection import projection

FLAT = """
name: yard
coordinate_system: {system}
parameters: {{generate_crs: [1, "{crs}"]}}
levels: {{L1: {{vertices: [[103.8, 1.3, 0, a], [103.9, 1.4, 0, b]], lanes: [[0, 1, {{}}]]}}}}
"""


def mill(folder, *changes):
    return load_world(changed(folder, MILL, *changes))


def rounded(points):
    return [[round(axis, 6) for axis in point] for point in points]


def test_levels_are_scaled_and_aligned():
    world = load_world(MILL)
    assert (world.name, world.docks) == ("mill", (0,))
    assert world.places == ("plug", "L1_1", "L1_2", "bench", "L2_0", "loft")
    assert rounded(world.xy) == [[1, -2], [6, -2], [10, -2], [6, -7], [10, -2], [10, -8]]
    assert {(a, b) for a, b, _ in edges(world)} == {("L1_1", "bench")} | {
        way
        for pair in [("plug", "L1_1"), ("L1_1", "L1_2"), ("L1_2", "L2_0"), ("L2_0", "loft")]
        for way in (pair, pair[::-1])
    }


def test_doors_lifts_and_speed_limits():
    building = load_world(MILL).building
    assert [(d.name, d.floor, rounded(d.line), rounded(*d.lanes)) for d in building.doors] == [
        ("front", "L1", [[3.5, -1], [3.5, -3]], [[1, -2], [6, -2]]),
        ("hatch", "L2", [[9, -5], [11, -5]], rounded(sorted(load_world(MILL).xy[4:].tolist()))),
    ]
    [lift], [limit] = building.lifts, building.speed_limits
    assert (lift.name, lift.size) == ("hoist", (1.5, 2))
    assert [(cabin.floor, cabin.pose.yaw) for cabin in lift.cabins] == [("L1", 0.5), ("L2", 0.5)]
    assert (rounded(limit.lane), limit.max_speed) == ([[6, -2], [6, -7]], 0.25)


def test_one_fleets_graph_is_used_and_another_can_be_chosen(tmp_path):
    assert "Graph 0 is used" in load_world(MILL).notes[0] and "#3" in load_world(MILL).notes[0]
    other = load_world(f"{MILL}#3")
    assert (other.places, other.floors, other.notes) == (("bench", "sink"), (), ())
    assert [(door.name, door.floor) for door in other.building.doors] == [("front", "")]
    assert "no lanes in graph 1. Its graphs: 0, 3" in refusal(f"{MILL}#1")
    plain = written(tmp_path, "nodes: [a]\nedges: []")
    assert "only an Open-RMF building" in refusal(f"{plain}#1")
    assert load_world(plain.rename(f"{plain}#1")).places == ("a",)


def test_a_chosen_graphs_file_is_not_written_over(tmp_path):
    path, parser = changed(tmp_path, MILL), argparse.ArgumentParser()
    add_parser(parser.add_subparsers())
    args = parser.parse_args(["world", "convert", f"{path}#3", str(path)])
    with pytest.raises(BrainError, match="is the input"):
        args.run(args)


@pytest.mark.parametrize(
    ("old", "new", "rides"),
    [
        ("[280, 110, 0", "[280, 116, 0", 2),  # 0.6 m off the middle
        ("[280, 110, 0", "[280, 120, 0", 0),  # 1 m off, across the cabin's width
        ("[280, 110, 0", "[270, 110, 0", 2),  # 1 m off, along its depth
        ("highest_floor: L2", "highest_floor: L1", 0),
        ("{L1: [gate], L2: [gate]}", "{}", 0),
    ],
)
def test_a_lift_stops_at_the_vertices_in_its_shaft(tmp_path, old, new, rides):
    world = mill(tmp_path, (old, new))
    assert len(world.rides) == world.changes_floor.sum() == rides


def test_names_that_are_shared_or_missing(tmp_path):
    world = mill(tmp_path, ("loft", "bench"), ("hatch", "front"))
    assert world.names.candidates("bench") == ["bench (L1_3)", "bench (L2_1)"]
    assert [door.name for door in world.building.doors] == ["front", "front (L2)"]
    assert mill(tmp_path, ("hatch", '""')).building.doors[1].name == "L2_door_0"


def test_a_level_without_fiducials_is_scaled_by_its_own_measurement(tmp_path):
    fiducials = "fiducials: [[300, 10, a], [300, 110, b], [200, 10, c], [5, 5, only here]]"
    cabin = ('[280, 110, 0, ""', '[280, 110, 0, "", {lift_cabin: [1, hoist]}')
    world = mill(tmp_path, (fiducials, "measurements: [[2, 3, {distance: [3, 2]}]]"), cabin)
    assert (rounded(world.xy[4:]), len(world.rides)) == ([[28, -11], [22, -11]], 2)
    assert any("not aligned with it: L2" in note for note in world.notes)
    assert "levels.L2: has no measurement" in refusal(changed(tmp_path, MILL, (fiducials, "")))


def test_other_coordinate_systems(tmp_path):
    def site(system, crs):
        return written(tmp_path, FLAT.format(system=system, crs=crs))

    assert load_world(site("cartesian_meters", "")).position(0) == (103.8, 1.3)
    assert load_world(site("wgs84", "EPSG:3414")).position(0) == pytest.approx(
        (24291.941, 31372.938), abs=1e-3
    )
    assert "far outside EPSG:32633" in refusal(site("wgs84", "EPSG:32633"))
    assert "building_map_generator nav" in refusal(site("wgs84", "EPSG:27700"))
    assert "'web_mercator' is not read" in refusal(site("web_mercator", "EPSG:3414"))


def test_utm_agrees_with_proj():
    assert projection("EPSG:32633")((13.4, 52.5)) == pytest.approx(
        (391390.731, 5817855.241), abs=1e-3
    )
    assert projection("EPSG:32756")((151.2, -33.9)) == pytest.approx(
        (333568.941, 6247473.337), abs=1e-3
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[3, 7, {", "[3, 70, {", "levels.L1.lanes[2][1]: no vertex '70'"),
        ("[0, 1, {distance", "[0, 0, {distance", "levels.L1.measurements[0]: needs a distance"),
        ("[300, 110, b]", "[300, 10, b]", "levels.L2: two fiducials are at one spot"),
        ("level_name: L1", "level_name: L9", "reference_level_name: 'L9' is not a level"),
        ("width: 1.5", "width: wide", "lifts.hoist.width: expected a number"),
    ],
)
def test_a_fault_names_its_place(tmp_path, old, new, message):
    assert message in refusal(changed(tmp_path, MILL, (old, new)))


def test_open_rmfs_office(shared_data):
    world = load_world(shared_data / "buildings" / "office.building.yaml")
    assert (len(world.places), len(world.w), len(world.docks)) == (29, 60, 2)
    for name, at in (("pantry", (16.85, -5.40)), ("hardware_2", (20.95, -7.50))):
        assert world.position(world.names.exact[name]) == pytest.approx(at, abs=0.005)


def test_every_place_of_open_rmfs_clinic_reaches_a_charger(shared_data):
    world = load_world(shared_data / "buildings" / "clinic.building.yaml")
    assert (len(world.places), sum(bool(door.lanes) for door in world.building.doors)) == (91, 13)
    assert {lift.name for lift in world.rides.values()} == {"lift_1", "lift_25"}
    assert [finding.kind for finding in inspect_world(world)] == ["unused_door"]
