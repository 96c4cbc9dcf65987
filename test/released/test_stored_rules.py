"""A state database with version 1 of a rule, and the hold on. rules/ is never written again."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from worldbrain_ros.cli.main import main
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.sim.simulation import Simulation
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.tables import KeyValueTable

HEAD = "0d107a74ef147cae37f866f086d6eecd13b0d4640bc4751bd27bb4ceb6521297"
THEN = 1_799_654_500


@pytest.fixture
def state(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("rules") / "stored.zip", tmp_path)
    return tmp_path / "state"


def test_its_rules_and_its_hold_open_whole(state):
    with closing(Simulation(None, state, {"timezone": "Europe/Berlin"}, epoch=THEN)) as sim:
        status, (closed, ask, slow) = (
            sim.brain.call("status"),
            sim.brain.call("list_rules")["rules"],
        )
    assert status["held"] == {
        "reason": "Visitors",
        "by": "operator",
        "since": "2027-01-11T09:00:22+01:00",
    }
    assert (status["hard"], status["soft"], status["mission"]["purpose"]) == (
        ["B"],
        ["C"],
        "Samples",
    )
    assert (closed["reason"], closed["area"][2], closed["until"]) == ("Wet floor", [2.5, 0.5], None)
    assert (ask["hours"], ask["discs"]) == ("mon, tue 08:00 to 18:00", [[4, 0, 0.5]])
    assert (slow["by"], slow["where"], slow["max_speed"]) == ("agent", "A↔CHARGE", 0.2)
    assert slow["until"] == "2027-01-11T12:00:00+01:00"


def test_its_journal_verifies_replays_and_reports(state, tmp_path):
    where, page = ["--state", str(state)], tmp_path / "report.html"
    assert main(["journal", "verify", *where, "--head", HEAD]) == 0
    assert main(["journal", "replay", *where]) == 0
    assert main(["report", *where, "--out", str(page)]) == 0
    assert "Approved by operator" in page.read_text(encoding="utf-8")


def test_a_rule_of_a_later_release_is_not_dropped(state):
    with closing(Database(state)) as db, db.write():
        KeyValueTable(db, "rules").put("", "later", {"version": 2})
    with pytest.raises(BrainError, match="rule in a newer format"):
        Simulation(None, state)
