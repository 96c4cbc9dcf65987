"""A state database of version 2, with records of version 3. v2/ must never be written again."""

import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from worldbrain_ros.cli.main import main
from worldbrain_ros.sim.simulation import Simulation

HEAD = "8e3fc5a1396f02307dc03e1aa4ac9453ce74a82e8143d24cf3f6f691700590e9"


@pytest.fixture
def state(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("v2") / "stored.zip", tmp_path)
    return tmp_path / "state"


def test_it_opens_whole(state):
    with closing(Simulation(None, state)) as sim:
        call, status = sim.brain.call, sim.brain.call("status")
        assert status["estop"] and status["journal"]["hash"] == HEAD
        closed = {target for rule in status["constraints"] for target in rule["targets"]}
        assert {"CHARGE→B", "CHARGE→BESIDE", "BESIDE→B"} <= closed
        driven = [e for e in call("knowledge_query")["entries"] if e["observed"]["successes"]]
        assert {e["transition"] for e in driven} == {"CHARGE→B", "B→C", "C→B", "B→CHARGE"}
        assert len(sim.brain.runtime.storage.runs.read("default", 10)) == 4
        first = {"goal": "C", "hard": ["A"], "request_id": "first"}
        assert call("execute", first)["state"] == "succeeded"


def test_its_journal_verifies_replays_and_reports(state, tmp_path):
    assert main(["journal", "verify", "--state", str(state), "--head", HEAD]) == 0
    assert main(["journal", "replay", "--state", str(state)]) == 0
    assert main(["report", "--state", str(state), "--out", str(tmp_path / "report.html")]) == 0


def test_the_documented_reader_prints_its_orders(state, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/audit.md").read_text(encoding="utf-8")
    (reader,) = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    monkeypatch.chdir(tmp_path)
    assert main(["journal", "export", "--state", str(state), "--out", "journal.jsonl"]) == 0
    exec(reader, {})
    assert re.findall(r"'goal': '(\w+)'", capsys.readouterr().out) == ["C", "CHARGE"]
