"""Files as people save them, files that are something else, and files past the limits."""

import codecs
import gc
import json
import os
import re
import tracemalloc

import pytest
from world_samples import FOLDER, SAMPLES, edges, edited, refusal, sample, written

from worldbrain_ros.formats import limits
from worldbrain_ros.formats.files import load_world

SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "two boms": lambda text: codecs.BOM_UTF8 + text.encode("utf-8-sig"),
    "padded": lambda text: text + "\x1a\0\0",
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: f"\n\n{text}\n\n",
    "quoted numbers": lambda text: re.sub(r"(?<=[ \[])(\d+\.\d+)(?=[,\]}])", r'"\1"', text),
}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("way", SAVED_AS)
def test_however_it_was_saved_it_reads_the_same(tmp_path, name, way):
    world = load_world(written(tmp_path, SAVED_AS[way]((FOLDER / name).read_text()), name))
    assert (world.digest, world.notes) == (sample(name).digest, sample(name).notes)


def test_names_stay_as_written(tmp_path):
    names = ["101", "007", "7", "no", "On", "1.10", "1e3", "12:30", "2024-01-05", "café", "仓库"]
    text = f"nodes: [{', '.join(names)}]\nedges: [{{from: 007, to: no}}]\ndocks: 1.10\n"
    world = load_world(written(tmp_path, text + "coord: {007: [0, 0], no: [0, 1e1]}"))
    assert (list(world.places), edges(world), world.docks) == (names, [("007", "no", 10)], (5,))
    text = '{"nodes": [101, 1.10], "edges": [{"from": 101, "to": "1.10", "w": 1}]}'
    assert edges(load_world(written(tmp_path, text, "site.json"))) == [("101", "1.10", 1)]


def test_extra_keys_and_heights_change_nothing_and_are_reported(tmp_path):
    changes = [("frame: map", "author: me"), ("w: 2.5", "w: 2.5, colour: red"), ("4]", "4, 0.2]")]
    world = load_world(edited(tmp_path, "clinic.yaml", *changes))
    assert world.digest == sample("clinic.yaml").digest
    assert "Keys that are not used: author, colour." in world.notes
    text = "{nodes: [a, b], edges: [], coord: {a: [0, 0, 0], b: [0, 0, 3]}}"
    assert load_world(written(tmp_path, text)).notes[0].startswith("Heights are ignored")


def test_anchors_and_merges(tmp_path):
    text = """
    slow: &slow {w: 9, both: true}
    nodes: [&home a, b]
    edges: [{<<: *slow, from: *home, to: b, w: 2}]
    """
    assert edges(load_world(written(tmp_path, text))) == [("a", "b", 2), ("b", "a", 2)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("keepout:", "keep_out:", "the key 'keep_out' is not known. Did you mean 'keepout'?"),
        ("keepout:", "Keepouts:", "Did you mean 'keepout'?"),
        ("keepout:", "kepout:", "Did you mean 'keepout'?"),
        ("keepout:", "no-go:", "Did you mean 'keepout'?"),
        ("frame: map", "keepout_zones: [Ward]", "Did you mean 'keepout'?"),
        ("docks:", "dock:", "Did you mean 'docks'?"),
        ("w: 2.5", "weight: 2.5", "edges[1]: the key 'weight' is not known. Did you mean 'w'?"),
        ("radius:", "raduis:", "keepout[1]: the key 'raduis' is not known"),
        (
            "- Stairs",
            "- Stars",
            "keepout[0]: 'Stars' is not a place in this world. Nearest names: St",
        ),
        ("- Stairs", "- {name: Stairs}", "keepout[0]: expected a place's name"),
        ("name: wet floor", "floor: grund", "keepout[1].floor: no place is on the floor 'grund'"),
        ("frame: map", "keepout: []", "line 22, column 1: the key 'keepout' is repeated"),
        (
            "w: 2.5",
            "w: '2,5'",
            "edges[1].w: expected a number, found '2,5'. Write it with a decimal",
        ),
        ("w: 2.5", "w: 2,5", "edges[1]: the key '5' has no value"),
        ("w: 2.5", "w:2.5", "'w:2.5' reads as one key"),
        ("w: 2.5", "w:\xa02.5", "Use ordinary spaces"),
        ("name: clinic", "name:\xa0clinic", "Line 3 has a no-break space"),
        ("w: 2.5", "w: .nan", "edges[1].w: expected a number"),
        ("w: 2.5", "w: -2.5", "edges[1].w: input should be greater than or equal to 0"),
        ("both: true", "both: maybe", "edges[0].both: expected true or false"),
        ("version: 1", "version: 3", "A newer one needs a newer WorldBrain"),
        ("  Lobby: [", "\tLobby: [", "line 8, column 1: not valid YAML"),
        ("frame: map", "frame: !!python/object/apply:os.getcwd []", "is not plain data"),
        ("notes:", "---\nnotes:", "a second YAML document starts here"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_place_and_cause(tmp_path, old, new, message):
    assert message in refusal(edited(tmp_path, "clinic.yaml", (old, new)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"edges": [{}, {"w": 1, "to": 2, "w": 3}]}', "edges[1]: the key 'w' is repeated"),
        ('{"nodes": ["a",\n]}', "not valid JSON"),
        ('{"nodes": [] // none\n}', "line 1, column 14: not valid JSON: JSON has no comments"),
        ('{"nodes": ["a"', "the file ends too early"),
        ('// exported\n{"nodes": []}', "JSON has no comments"),
        ("```json\n{}\n```", "Markdown code fence"),
        ("", "is empty"),
        ("[1, 2]", "expected an object, found a list of 2"),
        ('{"colour": "red"}', "it has no `nodes`. Its keys: 'colour'"),
        ("\nnodes: [café]".encode("cp1252"), "line 2: is not UTF-8 text"),
        (b"\x1f\x8b\x08", "is compressed"),
        ("image: a.pgm\nresolution: 0.05", "worldbrain world from-map"),
        ("levels: {L1: {vertices: [[310, 42, 0, '']]}}", "is an Open-RMF building without lanes"),
        ("route_server: {ros__parameters: {}}", "is a ROS parameter file"),
        ("rmf_fleet: {name: tugs}", "is an Open-RMF fleet configuration"),
        ('{"orderId": "1", "nodes": []}', "is a VDA 5050 order"),
    ],
)
def test_something_else_is_told_what_it_is(tmp_path, content, message):
    assert message in refusal(written(tmp_path, content, "site.json"))


@pytest.mark.parametrize("content", [b"P5\n2 2\n255\n\xff\xff\xff\xff", b"P2\n1 1\n255\n0\n"])
def test_a_maps_image_is_pointed_to_from_map(tmp_path, content):
    assert "is an image" in refusal(written(tmp_path, content, "map.PGM"))


def test_what_is_not_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a file" in refusal(tmp_path / "pipe")
    assert "not a file" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "absent.yaml")
    assert gc.isenabled()


def laughs(merge):
    lines = ["a0: &a0 {x: 1}"]
    for level in range(1, 30):
        many = ", ".join([f"*a{level - 1}"] * 9)
        lines.append(f"a{level}: &a{level} " + (f"{{<<: [{many}]}}" if merge else f"[{many}]"))
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(laughs(merge=False), "aliases expand past the limit", id="aliases"),
        pytest.param(laughs(merge=True), "aliases expand past the limit", id="merges"),
        pytest.param("a: &a [*a]", "no anchor that ends before it", id="cycle"),
        pytest.param("[" * 500_000, "nested deeper than the limit of 64", id="deep json"),
        pytest.param("a: " + "[" * 500_000, "nested deeper than the limit of 64", id="deep yaml"),
        pytest.param(f"nodes: [{'x' * 500_000}]\nedges: []", "256 characters at most", id="name"),
    ],
)
def test_past_a_limit_is_refused_in_little_memory(tmp_path, content, message):
    path = written(tmp_path, content)
    tracemalloc.start()
    try:
        said = refusal(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert message in said
    assert len(said) < 400
    assert peak < 40e6


def test_too_large_a_file_is_not_read(tmp_path):
    path = written(tmp_path, "")
    os.truncate(path, limits.MAX_FILE_BYTES + 1)
    assert "larger than the limit of 512 MiB" in refusal(path)


@pytest.mark.parametrize("name", ["yard.geojson", "tower.yaml"])
def test_too_many_values(monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_VALUES", 20)
    assert "limit of 20 values" in refusal(FOLDER / name)


def test_brackets_in_text_are_not_nesting(tmp_path):
    names = ["[" * 200, '\\"' + "{" * 200, "\\"]
    path = written(tmp_path, json.dumps({"nodes": names, "edges": []}))
    assert list(load_world(path).places) == names
