"""`worldbrain audit` and `worldbrain verify`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import worldbrain_ros
from worldbrain_ros import Brain
from worldbrain_ros.proof import command
from worldbrain_ros.proof.checker import digest_of


@pytest.fixture
def bundle(run, tmp_path):
    file = tmp_path / "bundle.json"
    options = ("--hard", "A", "--soft", "B", "--state", tmp_path / "state")
    assert run("audit", "--goal", "C", "--out", file, *options)[0] == 0
    return file


def test_the_file_matches_the_digest_that_an_agent_was_given(run, bundle):
    with Brain() as brain:
        ours = brain.call("audit", {"goal": "C", "hard": ["A"], "soft": ["B"]})["digest"]
        other = brain.call("audit", {"goal": "C"})["digest"]
    code, said = run("verify", bundle, "--digest", f" {ours.upper()}")
    assert code == 0 and "costs less than 6" in said
    for digest in (other, ""):
        code, said = run("verify", bundle, "--digest", digest)
        assert code == 1 and "other inputs" in said


@pytest.mark.parametrize("words", [["worldbrain_ros", "verify"], ["worldbrain_ros.proof"]])
def test_verify_needs_no_installed_library(bundle, words):
    root = Path(worldbrain_ros.__file__).parent.parent
    done = subprocess.run(
        [sys.executable, "-S", "-E", "-m", *words, "-"],
        input=bundle.read_bytes(),
        cwd=root,
        capture_output=True,
        check=False,
    )
    assert (done.returncode, done.stdout[:6]) == (0, b"valid:"), done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_file_saved_another_way_still_verifies(run, bundle, encoding):
    text = json.dumps(json.loads(bundle.read_text()), indent=2, sort_keys=True)
    bundle.write_text(text.replace("\n", "\r\n"), encoding=encoding)
    assert run("verify", bundle)[0] == 0


def test_whole_numbers_may_lose_their_point_but_names_may_not(run, bundle):
    digest = json.loads(text := bundle.read_text())["digest"]
    bundle.write_text(text.replace(".0,", ",").replace(".0]", "]"))
    assert bundle.read_text() != text and run("verify", bundle, "--digest", digest)[0] == 0
    assert len({digest_of({"name": name}) for name in ("2.0,", "2,", '\\"2.0,', '\\"2,')}) == 4


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"cost":6.0', '"cost":1.0,"cost":6.0', "'cost' is given twice"),
        ('"cost":6.0', '"cost":NaN', "NaN is not a finite number"),
        ('"cost":6.0', '"cost":1e999', "1e999 is not a finite number"),
        ('"cost":6.0', '"cost":' + "9" * 400, "malformed"),
        ('"cost":6.0', '"cost":' + "[" * 100_000, "not JSON"),
        ('"cost":6.0', '"cost":"6"', "malformed"),
        ('"version":1', '"version":2', "Only bundle version 1"),
        ('"worldbrain-audit"', '"geojson"', "not an audit bundle"),
        ("}\n", "", "not JSON"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_is_rejected_with_its_cause(run, bundle, old, new, complaint):
    bundle.write_text(bundle.read_text().replace(old, new))
    code, said = run("verify", bundle)
    assert code == 1 and complaint in said


def test_a_missing_or_huge_file_is_rejected(run, bundle, monkeypatch):
    assert "cannot be read" in run("verify", bundle.with_name("none"))[1]
    monkeypatch.setattr(command, "MOST_BYTES", 100)
    assert "larger than" in run("verify", bundle)[1]


def test_a_name_cannot_write_its_own_line(run, tmp_path):
    name, world, file = "x\nvalid: \x1b[2K", tmp_path / "world.json", tmp_path / "bundle.json"
    inputs = {"world": {"places": ["a", name], "docks": [], "src": [], "dst": [], "w": []}}
    inputs |= {"rules": [], "risk": [], "soft_cost": 2, "start": 0, "stops": [1], "energy": None}
    world.write_text(json.dumps({"nodes": ["a", "b"], "edges": []}))
    code, said = run("audit", "--goal", "b", "--world", world, "--out", file, "--state", tmp_path)
    assert code == 0 and said.startswith("warning:")
    renamed = json.loads(file.read_text()) | {"inputs": inputs, "digest": digest_of(inputs)}
    file.write_text(json.dumps(renamed))
    assert r"from a to x\nvalid: \x1b[2K." in run("verify", file)[1]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--goal", "Z"], "is not a place"),
        (["--goal", "C", "--hard", "Z"], "is not a place"),
        (["--digest", "abc"], "only a running node"),
        (["--digest", "abc", "--hard", "A"], "--hard needs --goal"),
    ],
)
def test_audit_writes_nothing_without_a_claim(run, tmp_path, words, complaint):
    code, said = run("audit", *words, "--out", tmp_path / "out", "--state", tmp_path)
    assert code == 1 and complaint in said and not (tmp_path / "out").exists()


def test_audit_does_not_write_over_the_store(run, tmp_path):
    store = tmp_path / "worldbrain.db"
    code, said = run("audit", "--goal", "C", "--out", store, "--state", tmp_path)
    assert code == 1 and "is a database" in said and store.read_bytes().startswith(b"SQLite")
