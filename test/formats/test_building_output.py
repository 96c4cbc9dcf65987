"""A world's building in exports, checks, pictures and world_info."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
import yaml
from PIL import Image
from test_world_command import run
from test_world_inspection import build, found, row
from world_samples import ANNEX, MILL, changed, written

from testbed.data import ROOT
from worldbrain_ros.brain import Brain
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.world.building import Building
from worldbrain_ros.formats.files import load_world
from worldbrain_ros.formats.writers import save_world
from worldbrain_ros.report.picture.draw import Scene, draw

EXAMPLE = ROOT / "config" / "worlds" / "two_floors.yaml"
MAP = "{image: %s.png, resolution: 1, origin: [-5, -5, 0], occupied_thresh: .6, free_thresh: .2}"


@pytest.mark.parametrize("suffix", [".yaml", ".json"])
@pytest.mark.parametrize("source", [ANNEX, MILL, f"{MILL}#3"], ids=["annex", "mill", "one floor"])
def test_own_format_reads_back_equal(tmp_path, source, suffix):
    world = load_world(source)
    save_world(world, tmp_path / f"out{suffix}")
    again = load_world(tmp_path / f"out{suffix}")
    assert (again.digest, again.building) == (world.digest, world.building)


def test_maps_are_written_relative_to_the_output_and_never_written_over(tmp_path):
    source, output = changed(tmp_path, ANNEX, ("/maps/", "")), tmp_path / "out" / "site.yaml"
    output.parent.mkdir()
    assert run("convert", source, output) == 0
    assert yaml.safe_load(output.read_text())["floors"]["first"] == {"map": "../first.yaml"}
    assert load_world(output).building == load_world(source).building
    with pytest.raises(BrainError, match="is the input"):
        run("convert", source, written(tmp_path, MAP, "first.yaml"))


def test_geojson_says_what_nav2_can_obey_and_keeps_the_rest(tmp_path, capsys):
    assert run("convert", ANNEX, tmp_path / "out.geojson") == 0
    assert "a plugin for each type of operation: lights, trigger_event" in capsys.readouterr().out
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    by_ends = {(p.get("startid"), p.get("endid")): p for p in (f["properties"] for f in features)}
    slow = by_ends[3, 4]
    assert (repr(slow["metadata"]), slow["cost"]) == ("{'speed_limit': 40.0}", 6)
    assert slow["operations"] == {"lights": {"type": "lights", "trigger": "ON_EXIT"}}
    assert by_ends[1, 0]["metadata"] == {"abs_speed_limit": 0.3} and "metadata" not in by_ends[4, 3]

    world, again = load_world(ANNEX), load_world(tmp_path / "out.geojson")
    assert again.w == pytest.approx(world.w, abs=1e-11)
    assert set(again.building.speed_limits) == set(world.building.speed_limits)
    chime, lights = world.building.operations
    assert again.building.operations == (chime, replace(lights, type="lights"))
    for part in ("doors", "lifts", "maps"):
        assert getattr(again.building, part) == getattr(world.building, part)


def test_geojson_puts_a_limit_on_each_edge_of_its_lane_and_says_what_is_on_none(tmp_path, capsys):
    limits = [
        {"from": "a", "to": "c", "percent": 0.5},
        {"from": [0, 9], "to": [4, 9], "percent": 5},
    ]
    twice = [{"name": "x", "at": "a", "to": "b", "trigger": t} for t in ("ON_ENTER", "ON_EXIT")]
    world = build(row("abcd"), "a-b b-c c-d", speed_limits=limits, operations=twice)
    save_world(world, tmp_path / "in.json")
    assert run("convert", tmp_path / "in.json", tmp_path / "out.geojson") == 0
    assert "on no place or edge: a speed limit from (0, 9)" in capsys.readouterr().out
    again = load_world(tmp_path / "out.geojson").building
    assert [(e.lane[0][0], e.lane[1][0], e.percent) for e in again.speed_limits] == [
        (0, 2, 0.5),
        (2, 4, 0.5),
    ]
    assert [(e.name, e.trigger) for e in again.operations] == [("x", "ON_ENTER"), ("x", "ON_EXIT")]


def test_only_a_lift_that_is_called_leads_to_a_dock(tmp_path):
    assert found(load_world(EXAMPLE)) == {}
    assert found(load_world(changed(tmp_path, EXAMPLE, ("size:", "by: none, size:")))) == {
        "dock_on_other_floor": ("Lift 2", "Landing", "Lab", "Office"),
        "floor_change": ("Lift 1→Lift 2", "Lift 2→Lift 1"),
    }


def test_what_lies_on_no_edge_or_place():
    doors = {
        "crossed": {"line": [[1, -1], [1, 1]], "floor": "1"},
        "upstairs": {"line": [[1, -1], [1, 1]], "floor": "2"},
        "short": {"line": [[1, 0.1], [1, 1]], "floor": "1"},
        "on part": {"edges": [[[0.5, 0], [1, 0]]], "floor": "1"},
    }
    world = build(
        row("abc"),
        "a-b",
        floor={"a": "1", "b": "1", "c": "2"},
        floors={"1": {"map": "one.yaml"}},
        doors=doors,
        lifts={"up": {"stops": ["b", "c"]}, "odd": {"stops": [{"at": [7, 7], "floor": "2"}]}},
        speed_limits=[{"from": "a", "to": to, "percent": 50} for to in ("b", [0, 2])],
    )
    assert found(world) == {
        "unused_door": ("upstairs", "short"),
        "empty_lift_stop": ("odd at (7, 7) on 2",),
        "unused_speed_limit": ("(0, 0)→(0, 2) on 1",),
        "floor_without_map": ("2",),
    }


def test_each_floor_is_checked_against_its_own_map(tmp_path, capsys):
    for name in ("ground", "first"):
        pixels = np.full((20, 20), 255, dtype=np.uint8)
        pixels[10, :] = 0  # a wall from y = 4 to 5, which only the first floor's edge crosses
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
        written(tmp_path, MAP % name, f"{name}.yaml")
    assert run("check", changed(tmp_path, ANNEX, ("/maps/", "")), "--json") == 1
    findings = {f["kind"]: f["subjects"] for f in json.loads(capsys.readouterr().out)["findings"]}
    assert findings.pop("edge_through_wall") == ["Cabin 1→Ward", "Ward→Cabin 1"]
    [[missing]] = findings.values()
    assert "ground_mask.yaml: cannot be read" in missing


def test_each_floors_panel_shows_its_own_doors_and_cabins():
    world = load_world(EXAMPLE)

    def pixels(building):
        png = draw(Scene(replace(world, building=building)))
        return np.asarray(Image.open(io.BytesIO(png)))[74:470]

    bare = pixels(Building())
    for part, panels in (
        (Building(doors=world.building.doors[:1]), [False, True]),
        (Building(doors=world.building.doors[1:]), [True, False]),
        (Building(lifts=world.building.lifts), [True, True]),
    ):
        assert [half.any() for half in np.hsplit(pixels(part) != bare, 2)] == panels


def test_world_info_lists_floors_doors_and_lifts(tmp_path):
    spare = "".join(f"  d{n}: {{line: [[{n}, 9], [{n}, 10]], floor: L1}}\n" for n in range(30))
    with Brain(changed(tmp_path, EXAMPLE, ("doors:\n", f"doors:\n{spare}"))) as brain:
        info = brain.call("world_info", {})
    assert info["floors"] == ["L1", "L2"]
    assert info["lifts"] == [{"name": "main_lift", "stops": ["Lift 1", "Lift 2"]}]
    assert (info["doors"][0], len(info["doors"])) == ({"name": "store_door", "floor": "L1"}, 20)
    assert "20 of 32 doors are listed" in info["note"]
