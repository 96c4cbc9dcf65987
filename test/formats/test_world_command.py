import argparse
import json

import numpy as np
import pytest
from PIL import Image
from world_samples import FOLDER, edited, sample, written

from worldbrain_ros.cli.commands.world import add_parser
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.formats.files import load_world


def run(*words):
    parser = argparse.ArgumentParser()
    add_parser(parser.add_subparsers())
    args = parser.parse_args(["world", *map(str, words)])
    return args.run(args)


@pytest.fixture
def rooms(tmp_path, monkeypatch):
    """A map, 8 m by 4 m, of two rooms with a doorway at the top of the wall between them."""
    monkeypatch.chdir(tmp_path)
    pixels = np.pad(np.full((38, 78), 254, dtype=np.uint8), 1)
    pixels[15:, 40] = 0
    Image.fromarray(pixels).save("floor.png")
    text = "image: floor.png\nresolution: 0.1\norigin: [0, 0, 0]\nnegate: 0\n"
    return written(tmp_path, text + "occupied_thresh: 0.65\nfree_thresh: 0.196", "rooms.yaml")


def test_convert_says_what_is_not_honoured(tmp_path, capsys):
    assert run("convert", FOLDER / "tower.yaml", tmp_path / "out.json") == 0
    assert load_world(tmp_path / "out.json").digest == sample("tower.yaml").digest
    assert "note: Orientation constraints are not applied" in capsys.readouterr().out
    with pytest.raises(BrainError, match=r"end the name in \.yaml"):
        run("convert", FOLDER / "tower.yaml", tmp_path / "out.txt")


def test_no_output_replaces_an_input(tmp_path, rooms):
    world = edited(tmp_path, "tower.yaml")
    places = written(tmp_path, "a: [1, 1]", "places.yaml")
    (tmp_path / "link.yaml").symlink_to(world)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for words in (
        ("convert", world, "tower.yaml"),
        ("convert", world, "link.yaml"),
        ("draw", world, "--map", rooms, "-o", "floor.png"),
        ("from-map", rooms, "--robot-radius", "0.2", "-o", rooms),
        ("from-places", places, "-o", "places.yaml"),
        ("from-places", places, "--map", rooms, "--robot-radius", "0.2", "-o", rooms),
    ):
        with pytest.raises(BrainError, match="is the input"):
            run(*words)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_check_fails_on_an_edge_through_a_wall(tmp_path, rooms, capsys):
    text = "{nodes: [a, b], coord: {a: [1, 1], b: [7, 1]}, edges: [{from: a, to: b, both: true}]}"
    world = written(tmp_path, text)
    assert run("check", world) == 0
    assert run("check", world, "--map", rooms) == 1
    assert "error: Edges through walls: a→b, b→a." in capsys.readouterr().out
    assert run("check", world, "--map", rooms, "--json") == 1
    assert json.loads(capsys.readouterr().out)["findings"][0]["kind"] == "edge_through_wall"
    with pytest.raises(BrainError, match="Floors: L1, L2"):
        run("check", FOLDER / "tower.yaml", "--floor", "L9")


def test_a_world_built_from_a_map_passes_its_check_and_is_drawn(rooms, capsys):
    assert run("from-map", rooms, "--robot-radius", "0.2") == 0
    assert capsys.readouterr().err
    across = load_world("rooms.world.yaml").xy[:, 0]
    assert across.min() < 4 < across.max()
    assert run("check", "rooms.world.yaml", "--map", rooms) == 0
    assert run("draw", "rooms.world.yaml", "--map", rooms) == 0
    with Image.open("rooms.world.png") as picture:
        assert picture.format == "PNG"
    with pytest.raises(BrainError, match="exists"):
        run("from-map", rooms, "--robot-radius", "0.2")


def test_places_without_a_map_get_no_edges(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run("from-places", written(tmp_path, "a,1,1\nb,7,1", "rooms.csv")) == 0
    world, said = load_world("rooms.world.yaml"), capsys.readouterr().out
    assert (world.name, world.places, len(world.w)) == ("rooms", ("a", "b"), 0)
    assert "--map MAP --robot-radius R" in said and "--dock" in said


def test_a_place_in_a_wall_is_named_and_the_others_are_joined(tmp_path, rooms, capsys):
    places = written(tmp_path, "a,1,1\nBay B,7,1\nc\u202e,4.05,1", "rooms.csv")
    words = ("from-places", places, "--map", rooms, "--robot-radius", "0.2", "-o", "out.json")
    assert run(*words, "--dock", "bay_b") == 1
    assert r"error: c\u202e at (4.05, 1) is in a wall" in capsys.readouterr().out
    world = load_world("out.json")
    assert world.docks == (1,) and {0, 1} <= set(world.src) and 2 not in world.src


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--map rooms.yaml", "--map needs --robot-radius"),
        ("--robot-radius 0.2", "--robot-radius needs --map"),
        ("--dock chargr", "--dock: 'chargr' is not a place in this world. Nearest names: charger"),
        ("--map rooms.yaml --robot-radius 0.2", "has several floors"),
    ],
)
def test_from_places_refuses_and_writes_nothing(tmp_path, rooms, words, cause):
    places = written(tmp_path, "name,x,y,floor\ncharger,1,1,L1\nb,7,1,L2", "rooms.csv")
    with pytest.raises(BrainError, match=cause):
        run("from-places", places, "-o", "out.json", *words.split())
    assert not (tmp_path / "out.json").exists()


@pytest.mark.parametrize("radius", ["0", "-1", "nan", "inf", "0,3"])
def test_a_radius_must_be_metres(rooms, radius, capsys):
    with pytest.raises(SystemExit):
        run("from-map", rooms, f"--robot-radius={radius}")
    assert "expected metres above 0" in capsys.readouterr().err
