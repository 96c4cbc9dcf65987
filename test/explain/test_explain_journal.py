"""The tool history, and `worldbrain journal`."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from worldbrain_ros import Brain
from worldbrain_ros.core.planning import decide as decision
from worldbrain_ros.runtime.recording import replay
from worldbrain_ros.runtime.recording.reader import RecordReader
from worldbrain_ros.runtime.recording.records import decision_data, reaction_data
from worldbrain_ros.sim.simulation import Simulation
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.journal.journal import Journal


def test_an_agent_can_find_out_why_the_robot_turned_back(day):
    folder, _, abandoned = day
    with Brain(state_dir=folder) as brain:
        outcomes = brain.call("history", {"kind": "outcome"})["records"]
        story = brain.call("history", {"mission": outcomes[1]["mission"]})["records"]
        assert "The kinds are" in brain.call("history", {"kind": "outcomes"})["note"]
    assert "battery fell below 20%. Returning to a dock" in outcomes[1]["summary"]
    assert {record["mission"] for record in story} == {abandoned}
    assert (story[-1]["kind"], story[-1]["caller"]) == ("decision", "operator")


@pytest.mark.parametrize("limit", [1, 4, 50])
def test_pages_hold_every_record_once(day, limit):
    with Brain(state_dir=day[0]) as brain:
        seen, page = [], {"next_before": None}
        while page["next_before"] or not seen:
            page = brain.call("history", {"limit": limit, "before": page["next_before"]})
            seen += [r["seq"] - i for r in page["records"] for i in range(r.get("repeats", 1))]
        assert seen == list(range(brain.call("status")["journal"]["seq"], 0, -1))


def test_a_run_of_equal_records_takes_one_row():
    with closing(Simulation()) as sim:
        for _ in range(3):
            sim.brain.call("set_closures", {"places": ["A"]})
        (record,) = sim.brain.call("history", {"kind": "closures"})["records"]
    assert record["repeats"] == 3


def test_show_filters_and_pages(run, day):
    folder, rerouted, abandoned = day
    said = run("journal", "show", "--state", folder, "--mission", rerouted)[1]
    assert "B→C is closed" in said and abandoned not in said
    lines = run("journal", "show", "--state", folder, "--before", 6, "--limit", 2)[1].splitlines()
    assert "--before 4" in lines[0] and [line.split()[0] for line in lines[1:]] == ["4", "5"]
    assert "The kinds are" in run("journal", "show", "--state", folder, "--kind", "replans")[1]


def tamper(folder, sql):
    with closing(sqlite3.connect(folder / "worldbrain.db")) as db, db:
        assert db.execute(sql).rowcount


def test_verify_locates_an_edit(run, day):
    assert run("journal", "verify", "--state", day[0])[0] == 0
    tamper(day[0], "UPDATE records SET body = replace(body, 'Setting', 'Getting') WHERE seq = 2")
    code, said = run("journal", "verify", "--state", day[0])
    assert code == 1 and said.startswith("broken at record 2:")


def test_only_a_kept_head_shows_that_the_end_was_cut(run, day):
    with Brain(state_dir=day[0]) as brain:
        head = brain.call("status")["journal"]
    assert run("journal", "verify", "--state", day[0], "--head", head["hash"])[0] == 0
    tamper(day[0], f"DELETE FROM records WHERE seq = {head['seq']}")
    assert run("journal", "verify", "--state", day[0])[0] == 0
    code, said = run("journal", "verify", "--state", day[0], "--head", head["hash"])
    assert code == 1 and "lacks head" in said


def test_an_export_verifies_by_itself(run, day, tmp_path):
    file = tmp_path / "journal.jsonl"
    assert run("journal", "export", "--state", day[0], "--out", file)[0] == 0
    assert run("journal", "export", "--state", day[0])[1] == file.read_text()
    assert run("journal", "verify", file) == run("journal", "verify", "--state", day[0])
    lines = file.read_text().splitlines(keepends=True)
    kept = [line for line in lines if json.loads(line).get("record", {}).get("seq") != 3]
    file.write_text("".join(kept))
    code, said = run("journal", "verify", file)
    assert code == 1 and said.startswith("broken at record 3:")


def test_replay_agrees_with_an_honest_journal(run, day):
    code, said = run("journal", "replay", "--state", day[0])
    assert code == 0 and int(said.split()[1]) >= 10 and said.endswith(" 0 different\n")
    assert run("journal", "replay", "--state", day[0], "--mission", "none")[0] == 1


def test_replay_notices_a_planner_that_now_decides_otherwise(run, day, monkeypatch):
    def avoidning_b(situation, order):
        return decision.decide(situation, replace(order, soft=("B",)))

    monkeypatch.setattr(replay, "decide", avoidning_b)
    code, said = run("journal", "replay", "--state", day[0], "--mission", day[1])
    assert code == 1 and said.startswith("record 1 (decision): legs[0].end[1] was 0.0, and is now")


@pytest.mark.parametrize("kind", ["decision", "outcome"])
def test_replay_notices_a_false_record_in_an_intact_chain(run, day, kind):
    with closing(Database(day[0])) as db:
        journal = Journal(db)
        (record,) = journal.page(None, 1, day[1], kind)
        reader = RecordReader(journal.resolve)
        read = reader.read(record)
        if kind == "decision":
            read["decision"]["value"]["cost"] -= 1
            data = record.data | decision_data(*reader.decision(read), journal)
        else:
            read["turn"]["event"]["value"]["readings"]["pose"]["x"] -= 1  # It had not arrived.
            data = record.data | reaction_data(reader.reaction(read), journal)
        seq = journal.append(kind, time=0, caller="robot", summary="", data=data)
    assert run("journal", "verify", "--state", day[0])[1].startswith("intact")
    code, said = run("journal", "replay", "--state", day[0])
    assert code == 1 and said.startswith(f"record {seq} ") and said.endswith(" 1 different\n")


@pytest.mark.parametrize(
    "words", ["journal show", "journal verify", "journal replay", "journal export", "report"]
)
def test_reading_never_makes_a_state_folder(run, tmp_path, monkeypatch, words):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for options in ([], ["--sim"], ["--ros"], ["--state", "typo"], ["--state", "."]):
        code, said = run(*words.split(), *options)
        assert code == 1 and "holds no journal" in said
    assert not list(tmp_path.iterdir())
