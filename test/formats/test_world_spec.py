import json
import math
import random

import jsonschema
import pytest
from world_samples import edges, random_world, sample

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.world.graph import Keepout, default_world
from worldbrain_ros.formats.spec import WorldSpec, parse_spec, world_from_spec, world_to_spec

BASE = {
    "nodes": ["CHARGE", "Lab"],
    "edges": [{"from": "CHARGE", "to": "Lab"}],
    "coord": {"CHARGE": [0, 0], "Lab": {"x": 3, "y": 4}},
}


def build(default_name=None, **changes):
    return world_from_spec(parse_spec(BASE | changes), default_name)


def edge(**changes):
    return {"edges": [BASE["edges"][0] | changes]}


def test_round_trip_is_exact():
    rng = random.Random(1)
    for world in [default_world(), *(random_world(rng) for _ in range(300))]:
        again = world_from_spec(parse_spec(json.loads(json.dumps(world_to_spec(world)))))
        assert (again.digest, again.name, again.notes) == (world.digest, world.name, world.notes)


def test_defaults():
    world = build()
    assert (world.frame, world.docks, edges(world)) == ("map", (0,), [("CHARGE", "Lab", 5.0)])
    assert build(docks=[]).docks == ()
    assert edges(build(**edge(both=True, w=2))) == [("CHARGE", "Lab", 2.0), ("Lab", "CHARGE", 2.0)]


def test_an_unnamed_world_takes_the_default_name_or_a_digest():
    assert build("file", name="own").name == "own"
    assert build("file").name == "file"
    assert build().name == build().name != build(docks=[]).name


def test_names_resolve_loosely_and_through_aliases():
    world = build(aliases={"Bench": "lab"}, docks=[" LAB "], **edge(to="bench"))
    assert (world.docks, edges(world)) == ((1,), [("CHARGE", "Lab", 5.0)])


def test_a_named_keepout_is_anchored_where_the_place_is():
    world = build(floor={"Lab": "2"}, keepout=["lab", {"place": "CHARGE", "radius": 1}])
    assert world.keepouts == (Keepout("Lab", (3, 4), None, "2"), Keepout("CHARGE", (0, 0), 1))
    assert build(coord={}, edges=[], keepout=["Lab"]).keepouts == (Keepout("Lab"),)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (edge(w=math.nan), "edges[0].w: input should be a finite"),
        (edge(w=-1), "edges[0].w: input should be greater"),
        (edge(w=1e308), "edges[0].w: input should be less"),
        (edge(w=True), "edges[0].w: input should be a valid number"),
        (edge(w="1"), "edges[0].w: input should be a valid number"),
        (edge(w=None), "edges[0].w: input should be a valid number"),
        (edge(cost=1), "edges[0].cost: is not a known key"),
        (edge(to="Lap"), "edges[0].to: 'Lap' is not a place in this world. Nearest names: Lab"),
        ({"coord": {}}, "edges[0].w: is missing, and 'CHARGE' has no coord"),
        ({"coord": {"Lab": [1, math.inf]}}, "coord.Lab[1]: input should be a finite"),
        ({"coord": {"Lab": [1]}}, "coord.Lab: list should have at least 2"),
        ({"coord": {"Lab": [1, 2], "lab": [3, 4]}}, "coord.lab: is a second entry"),
        ({"nodes": []}, "nodes: list should have at least 1"),
        ({"nodes": ["A", "B", "A"]}, "nodes[2]: 'A' is already nodes[0]"),
        ({"nodes": [" "]}, "nodes[0]: a name cannot be blank"),
        ({"nodes": ["a\0"]}, "nodes[0]: a name cannot hold control"),
        ({"nodes": ["\ud800"]}, "nodes[0]: "),
        ({"nodes": ["x" * 257]}, "nodes[0]: a name may have 256"),
        ({"docks": ["Dock"]}, "docks[0]: 'Dock' is not a place"),
        ({"keepout": ["Labb"]}, "keepout[0]: 'Labb' is not a place"),
        ({"keepout": [{"name": "Lab"}]}, "keepout[0].x: is missing"),
        ({"keepout": [{"x": 1, "y": None}]}, "keepout[0]: needs a number for both"),
        ({"keepouts": []}, "keepouts: is not a known key"),
        ({"aliases": {"Lab": "CHARGE"}}, "aliases.Lab: is already the name of another place"),
        ({"version": 3}, "version: this release reads world version 2"),
    ],
)
def test_a_fault_names_its_field(changes, message):
    with pytest.raises(BrainError) as caught:
        build(**changes)
    assert caught.value.code is Code.INVALID_WORLD
    assert caught.value.message.startswith(message)


def test_the_schema_describes_each_key_and_accepts_what_the_model_does():
    schema = WorldSpec.model_json_schema()
    assert all(field["description"] for field in schema["properties"].values())
    jsonschema.validate(BASE | {"keepout": ["Lab", {"place": "Lab"}]}, schema)
    jsonschema.validate(world_to_spec(sample("clinic.yaml")), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(BASE | edge(w=-1), schema)
