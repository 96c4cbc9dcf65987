"""Stored data keeps opening. v1/ was written by release 0.1.0, and must never be written again."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from worldbrain_ros import Brain
from worldbrain_ros.cli.main import main
from worldbrain_ros.sim.simulation import Simulation

V1 = Path(__file__).with_name("v1")
EXPECTED = json.loads((V1 / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture
def stored(tmp_path):
    """A state folder with an archive in it, and an export of its journal."""
    shutil.unpack_archive(V1 / "stored.zip", tmp_path)
    assert list(tmp_path.glob("state/journal/*.gz"))
    return tmp_path


def test_a_world_file_opens():
    with Brain(V1 / "world.yaml") as brain:
        assert brain.call("reason", {"goal": "canteen"})["path"] == ["DOCK", "B", "Café"]
        assert brain.call("reason", {"goal": "VAULT"})["code"] == "blocked"
        assert brain.call("export_world")["heading"] == {"Café": 1.5}


def test_an_audit_bundle_verifies():
    assert main(["verify", str(V1 / "bundle.json"), "--digest", EXPECTED["digest"]]) == 0


def test_a_state_folder_opens_whole(stored):
    with closing(Simulation(V1 / "world.yaml", stored / "state")) as sim:
        call, status = sim.brain.call, sim.brain.call("status")
        assert (status["estop"], status["mission"]["code"]) == (True, "estop")
        assert (status["hard"], status["journal"]) == (["B", "VAULT"], EXPECTED["head"])
        assert ["A→Café", "Café→A"] in [rule["targets"] for rule in status["constraints"]]
        assert "SHED" in call("world_info")["nodes"]
        assert call("execute", {"goal": "Café", "request_id": "first"})["state"] == "succeeded"
        assert call("reason", {"goal": "A"})["forecast"]["learned"]
        for entry, then in zip(
            call("knowledge_query")["entries"], EXPECTED["knowledge"], strict=True
        ):
            assert {key: entry[key] for key in then} == then | {"risk": pytest.approx(then["risk"])}
        records = sim.brain.runtime.storage.journal.records()
        assert [[record.kind, record.summary] for record in records] == EXPECTED["history"]


def test_its_journal_verifies_replays_and_reports(stored):
    state, head = ["--state", str(stored / "state")], ["--head", EXPECTED["head"]["hash"]]
    assert main(["journal", "verify", *state, *head]) == 0
    assert main(["journal", "verify", str(stored / "export.jsonl"), *head]) == 0
    assert main(["journal", "replay", *state]) == 0
    assert main(["report", *state, "--out", str(stored / "report.html")]) == 0
