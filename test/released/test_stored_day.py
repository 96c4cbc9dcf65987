"""A day that release 0.1.0 stored, in v1/day/. Those files must never be written again.

Its missions succeed, replan, wait, fail, are refused and are stopped. It ends with learned
knowledge, an edit of the world, closures and a latched e-stop.
"""

import json
import re
import shutil
from contextlib import closing
from html import escape
from pathlib import Path

import pytest

from worldbrain_ros.cli.main import main
from worldbrain_ros.sim.simulation import Simulation

DAY = Path(__file__).with_name("v1") / "day"
EXPECTED = json.loads((DAY / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture
def state(tmp_path):
    shutil.unpack_archive(DAY / "stored.zip", tmp_path)
    return tmp_path / "state"


@pytest.fixture
def sim(state):
    with closing(Simulation(DAY / "world.yaml", state)) as sim:
        yield sim


def released_part(now, then):
    """A later release may add fields."""
    return {key: now[key] for key in then}


def test_the_latch_the_closures_and_the_edit_are_in_force(sim):
    status = sim.brain.call("status")
    assert status["estop"]
    assert (status["hard"], status["journal"]) == (EXPECTED["hard"], EXPECTED["head"])
    assert ["A→B", "B→A"] in [rule["targets"] for rule in status["constraints"]]
    assert "SHED" in sim.brain.call("world_info")["nodes"]
    assert sim.brain.call("execute", {"goal": "A"})["code"] == "estop"
    sim.brain.call("release")
    sim.brain.call("execute", {"goal": "SHED"})
    sim.run_until_idle()
    assert sim.brain.call("status")["mission"]["visited"] == ["DOCK", "A", "E", "SHED"]


def test_every_mission_is_as_it_ended(sim):
    for then in EXPECTED["missions"]:
        assert released_part(sim.runner.find(then["id"]), then) == then
    assert {m["state"] for m in EXPECTED["missions"] if m["replans"]} == {"succeeded", "failed"}


def test_all_that_was_learned_is_known(sim):
    call = sim.brain.call
    for now, then in zip(call("knowledge_query")["entries"], EXPECTED["knowledge"], strict=True):
        assert released_part(now, then) == then | {"risk": pytest.approx(then["risk"])}
    forecast = call("reason", {"start": "DOCK", "goal": "A", "hard": ["IDEA"]})["forecast"]
    for measure in ("seconds", "charge"):
        assert forecast[measure]["mean"] == pytest.approx(EXPECTED["forecast"][measure]["mean"])
    first = {"question": "similar", "mission": EXPECTED["missions"][0]["id"]}
    assert call("insights", first)["similar"]["searched"] == EXPECTED["drove"]
    assert len(sim.brain.runtime.storage.runs.read("yard", 1000)) == EXPECTED["runs"]


def test_the_journal_its_export_and_the_bundle_verify(state):
    head = ["--head", EXPECTED["head"]["hash"]]
    assert main(["journal", "verify", "--state", str(state), *head]) == 0
    assert main(["journal", "verify", str(state.with_name("export.jsonl")), *head]) == 0
    assert main(["verify", str(DAY / "bundle.json"), "--digest", EXPECTED["digest"]]) == 0


def test_the_journal_exports_as_it_did(state):
    again = state.with_name("again.jsonl")
    assert main(["journal", "export", "--state", str(state), "--out", str(again)]) == 0
    assert again.read_bytes() == state.with_name("export.jsonl").read_bytes()


def test_the_journal_replays(state, capsys):
    assert main(["journal", "replay", "--state", str(state)]) == 0
    assert re.match(rf"replayed {EXPECTED['replayed']} .* 0 different$", capsys.readouterr().out)


def test_the_export_replays_and_passes_the_independent_checker(state):
    export = str(state.with_name("export.jsonl"))
    assert main(["journal", "replay", export]) == 0
    assert main(["verify", export, "--digest", EXPECTED["head"]["hash"]]) == 0


def test_every_mission_gives_its_report(state):
    out = state.with_name("report.html")
    for then in EXPECTED["missions"]:
        words = ["report", "--state", str(state), "--mission", then["id"], "--out", str(out)]
        assert main(words) == 0
        lead = f">{then['state']}</span> {escape(then['reason'])}"
        assert lead in out.read_text(encoding="utf-8")
