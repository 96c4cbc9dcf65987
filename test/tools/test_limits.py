"""Every argument has a limit, and the work that a call can cause is bounded."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.graphs import lattice
from testbed import reference
from testbed.surface import resolved
from worldbrain_ros import Brain, BrainError
from worldbrain_ros.core.insights import reliability
from worldbrain_ros.core.search import astar
from worldbrain_ros.core.world.names import Names
from worldbrain_ros.operations.handlers import knowledge
from worldbrain_ros.operations.operation import MB, MOST_NAMED
from worldbrain_ros.operations.table import OPERATIONS
from worldbrain_ros.store.tables import KeyValueTable

LIMITS = {"array": "maxItems", "string": "maxLength", "integer": "maximum"}
ONE = {"nodes": ["X"], "edges": []}


def unlimited(schema, root, path):
    schema = resolved(schema, root)
    options = (*schema.get("anyOf", ()), *schema.get("oneOf", ()))
    for option in options:
        yield from unlimited(option, root, path)
    kind, values = schema.get("type"), schema.get("additionalProperties", {})
    if not (kind or options) or (kind in LIMITS and not {LIMITS[kind], "enum"} & schema.keys()):
        yield path
    if kind == "array":
        yield from unlimited(schema.get("items", {}), root, f"{path}[]")
    if kind == "object" and values is not False:
        if "maxProperties" not in schema or "maxLength" not in schema.get("propertyNames", {}):
            yield path
        yield from unlimited({} if values is True else values, root, path + "{}")
    for name, field in schema.get("properties", {}).items():
        yield from unlimited(field, root, f"{path}.{name}")


@pytest.mark.parametrize("tool", OPERATIONS)
def test_every_list_map_text_and_integer_has_a_limit(tool):
    schema = OPERATIONS[tool].input_schema()
    assert list(unlimited(schema, schema, tool)) == []


def test_the_walk_finds_what_has_no_limit():
    nested = {"type": "array", "maxItems": 1, "items": {"anyOf": [{"type": "string"}, {}]}}
    fields = {"a": nested, "b": {"type": "object", "additionalProperties": {"type": "integer"}}}
    schema = {"type": "object", "additionalProperties": False, "properties": fields}
    assert list(unlimited(schema, schema, "")) == [".a[]", ".a[]", ".b", ".b{}"]


def test_the_reference_states_the_limits():
    page = "\n".join(reference.operations())
    for words in ("256 characters", "1 MB", "16 MB", "`hard` | list of up to 10,000 × string"):
        assert words in page


# Each item is wrong too, and would be complained of if it were looked at.
MANY, KEYS = [None] * (MOST_NAMED + 1), dict.fromkeys(map(str, range(MOST_NAMED + 1)))


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("execute", {"goal": "C", "hard": MANY}, "hard: it may have at most 10000"),
        ("reason", {"goal": "C", "soft": MANY}, "soft: it may have at most 10000"),
        ("reason", KEYS, "at most 100 "),
        ("what_if", {"goal": "C", "closed": MANY}, "closed: it may have at most"),
        ("what_if", {"goal": "C", "lift": [KEYS]}, "lift.0: it may have at most"),
        ("carrier_report", {"goal": "C", "density": KEYS}, "density: it may have at most"),
        ("history", {"before": 2**64}, "before"),
        ("set_world", ONE | {"keepout": MANY}, "keepout: it may have at most"),
        ("set_world", ONE | {"edges": [KEYS]}, "edges.0: it may have at most"),
        ("set_world", ONE | {"heading": KEYS}, "heading.0: Input should be a valid number."),
        ("reason", "{" * (MB + 1), "over 1 MB"),
        ("reason", "[]," * (MB // 3), "131,072 values"),
        ("set_world", "{" * (16 * MB + 1), "over 16 MB"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_what_is_too_large_is_refused_unread_and_briefly(tool, arguments, named):
    with Brain() as brain, pytest.raises(BrainError) as error:
        brain.call(tool, arguments)
    assert error.value.code == "invalid_argument"
    assert named in error.value.message and len(error.value.message) < 120


def test_full_lists_are_accepted_as_text():
    full = ["A".center(40)] * MOST_NAMED
    with Brain() as brain:
        answer = brain.call("reason", json.dumps({"goal": "C", "hard": full, "soft": full}))
    assert answer["hard"] == ["A"]


def test_entries_for_edges_that_the_world_lacks_are_limited(monkeypatch):
    monkeypatch.setattr(knowledge, "MOST_NAMED", 2)
    with Brain() as brain:
        for end in "XYY":
            brain.call("knowledge_add", {"from": "A", "to": end})
        with pytest.raises(BrainError, match="2 entries for edges that the world lacks"):
            brain.call("knowledge_add", {"from": "A", "to": "Z"})
        assert brain.call("knowledge_add", {"from": "C", "to": "A"})["in_world"]


def counted(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: (calls.append(given), real(*given))[1])
    return calls


@pytest.mark.parametrize("expected", ["via", "path"])
def test_why_not_stops_searching_at_its_bound(monkeypatch, expected):
    searches, world = counted(monkeypatch, astar, "astar"), lattice(1024)
    names, rng = world.places, random.Random(0)
    round_the_edge = {"via": names[31], "path": [*names[:31], *names[31::32]]}
    asked = {"goal": names[-1], "soft": rng.sample(names, 450), expected: round_the_edge[expected]}
    with Brain(replace(world, w=np.ones(len(world.w)))) as brain:
        answer = brain.call("why_not", asked)
    assert answer["lifting"] in ("sufficient", "undecided") and len(searches) < 140


def test_learn_stores_each_edge_once_however_often_the_path_crosses_it(monkeypatch):
    with Brain() as brain:
        writes = counted(monkeypatch, KeyValueTable, "put")
        answer = brain.call("learn", {"path": ["C", "A"] * (MOST_NAMED // 2), "success": True})
        entries = brain.call("knowledge_query", {"from": "C"})["entries"]
    assert len(writes) == 3 and len(answer["updated"]) == MOST_NAMED - 1
    assert [(e["id"], e["reported"]["successes"]) for e in entries] == [(6, 5000)]


def test_a_long_routes_coarser_bound_is_a_little_lower_and_never_higher(monkeypatch):
    records = [reliability.TrackRecord(5000 + n, n % 3) for n in range(200)]
    coarse = reliability.lower_bound(records, 0.05)
    monkeypatch.setattr(reliability, "_FINE_EDGES", len(records))
    assert 0 <= reliability.lower_bound(records, 0.05) - coarse < 0.02


def test_near_names_are_found_among_many_with_one_prefix():
    names = Names([f"warehouse-bay-{n}" for n in range(20_000)], {})
    assert names.candidates("Warehouse-bay-19876x")[0] == "warehouse-bay-19876"
    assert names.candidates("\ufdfa" * 256) == names.candidates("") == []
