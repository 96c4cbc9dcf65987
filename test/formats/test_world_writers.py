import json
import random

import numpy as np
import pytest
import yaml
from world_samples import random_world, sample

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.formats.files import load_world
from worldbrain_ros.formats.writers import save_world


@pytest.mark.parametrize("suffix", [".json", ".yaml"])
def test_own_format_keeps_everything(tmp_path, suffix):
    rng, path = random.Random(2), tmp_path / f"out{suffix}"
    for _ in range(100):
        world = random_world(rng)
        save_world(world, path)
        again = load_world(path)
        assert (again.digest, again.name, again.notes) == (world.digest, world.name, world.notes)
        assert (again.tags, again.descriptions) == (world.tags, world.descriptions)
        other_reader = json.loads if suffix == ".json" else yaml.safe_load
        assert other_reader(path.read_bytes())["docks"] == world.named(world.docks)


def test_geojson_keeps_costs_and_every_name_finds_its_place(tmp_path):
    rng, path = random.Random(3), tmp_path / "out.geojson"
    for _ in range(200):
        world = random_world(rng, placed=1)
        save_world(world, path)
        again = load_world(path)
        for name in (*world.places, *world.aliases):
            assert again.names.find(name) == world.names.find(name)
        assert np.array_equal(again.src, world.src) and np.array_equal(again.dst, world.dst)
        assert again.w == pytest.approx(world.w, abs=1e-11)
        for part in ("name", "frame", "docks", "keepouts", "headings", "tags", "descriptions"):
            assert getattr(again, part) == getattr(world, part)
        assert again.floors == (world.floors if len(set(world.floors)) > 1 else ())


def test_geojson_meets_nav2s_rules(tmp_path):
    save_world(sample("clinic.yaml"), tmp_path / "out.geojson")
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    properties = [feature["properties"] for feature in features]
    assert sorted(p["id"] for p in properties) == list(range(13))
    fixed = [p for p in properties if "cost" in p]
    assert len(fixed) == 3
    assert all(np.float32(p["cost"]) > 0 and p["overridable"] is False for p in fixed)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.geojson"
    path.write_text("old")
    with pytest.raises(BrainError, match="GeoJSON needs a position for every place"):
        save_world(random_world(random.Random(4), placed=0), path)
    with pytest.raises(BrainError, match="cannot be written"):
        save_world(sample("clinic.yaml"), path / "out.yaml")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]
