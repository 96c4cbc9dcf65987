import multiprocessing
import signal
from dataclasses import replace

import pytest

from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.journal.journal import Journal
from worldbrain_ros.store.tables import KeyValueTable, Missions, Runs

RUN = Run("m", ("A", "B"), True, 2.0, None, 0.5, None, 80.0, 9)


def mission(name, state="running", request=""):
    return {"id": name, "state": state, "request_id": request}


def test_a_key_value_table_is_scoped_and_keeps_the_order_of_first_insertion(db):
    table = KeyValueTable(db, "s")
    for value, key in enumerate("zamza"):
        table.put("w", key, value)
    table.delete("w", "a")
    table.put("w", "a", {"y": 1, "x": 2})
    assert list(table.items("w").items()) == [("z", 3), ("m", 2), ("a", {"y": 1, "x": 2})]
    assert list(table.get("w", "a")) == ["y", "x"]
    assert table.get("other", "z") is None and KeyValueTable(db, "other").items("w") == {}


@pytest.mark.parametrize("text", ["\ud800", "a\0b", "'; DROP TABLE runs; --", "倉庫\n", "007"])
def test_any_text_comes_back_exactly(db, text):
    KeyValueTable(db, text).put(text, text, text)
    Runs(db).add(text, replace(RUN, transition=(text, text)))
    Missions(db).save(text, mission(text, request=text))
    journal = Journal(db)
    journal.append(text, time=0, caller=text, mission=text, summary=text, data={text: text})
    assert KeyValueTable(db, text).items(text) == {text: text}
    assert Runs(db).read(text, 1)[0].transition == (text, text)
    assert Missions(db).get(text) == Missions(db).by_request(text) == mission(text, request=text)
    assert journal.page(None, 1, text, text)[0].data == {text: text} and journal.verify().ok


def test_runs_are_the_newest_and_follow_a_rename_in_their_own_world(db):
    runs = Runs(db)
    for hour, transition in enumerate([("A", "B"), ("B", "A"), ("A", "C")]):
        runs.add("w", replace(RUN, hour=hour, transition=transition))
    runs.add("other", RUN)
    runs.rename("w", "A", "Z")
    assert [(r.hour, r.transition) for r in runs.read("w", 2)] == [(1, ("B", "Z")), (2, ("Z", "C"))]
    assert runs.read("other", 5) == [RUN] and runs.read("w", 0) == []


def test_missions_end_once_and_are_listed_in_that_order(db):
    missions = Missions(db)
    assert missions.latest() is None
    for name in "ab":
        missions.save("w", mission(name))
    missions.save("other", mission("c", "refused", "r"))
    missions.save("w", mission("b", "failed"))
    ended, cursor = missions.ended_since("w", 0)
    assert ended == [mission("b", "failed")]
    for late in (mission("a", "succeeded"), mission("a"), mission("b", "failed")):
        missions.save("w", late)
    ended, cursor = missions.ended_since("w", cursor)
    assert ended == [missions.get("a")] == [mission("a", "succeeded")]
    assert missions.ended_since("w", cursor) == ([], cursor)
    assert missions.latest() == missions.by_request("r") == mission("c", "refused", "r")
    assert missions.by_request("") is None


def test_a_mission_is_an_orphan_only_once_its_process_has_died(tmp_path, open_db, fork):
    saved = multiprocessing.get_context("fork").Event()

    def drive():
        theirs = Missions(Database(tmp_path))  # Kept: once collected, it lets go of its lock.
        theirs.save("w", mission("theirs"))
        saved.set()
        signal.pause()

    child = fork(drive)
    assert saved.wait(20)
    missions = Missions(open_db())
    missions.save("w", mission("mine"))
    assert missions.orphans() == []
    child.kill()
    child.join()
    assert missions.orphans() == [("w", mission("theirs"))]
    missions.save("w", mission("theirs", "failed"))
    assert missions.orphans() == []
    Missions(open_db()).save("w", mission("next"))
    assert len(list((tmp_path / "owners").iterdir())) == 2


def test_closing_the_database_orphans_its_missions(open_db):
    first, second = open_db(), open_db()
    Missions(first).save("w", mission("m"))
    assert Missions(second).orphans() == []
    first.close()
    assert Missions(second).orphans() == [("w", mission("m"))]


def test_the_work_of_a_call_does_not_grow_with_the_history(open_db):
    db = open_db()
    missions, runs, journal = Missions(db), Runs(db), Journal(db)

    def store(name):
        missions.save("w", mission(name, request=name))
        missions.save("w", mission(name, "failed", name))
        runs.add("w", RUN)
        journal.append(
            "k", time=0, caller="", mission=name, summary="", data={"": journal.keep(name)}
        )

    def steps_after(names):
        for name in names:
            store(str(name))
        steps = []
        db._writer.set_progress_handler(lambda: steps.append(1), 1)
        store(f"after {names}")
        missions.get("1"), missions.by_request("1"), missions.latest(), missions.orphans()
        missions.ended_since("w", names[-1]), runs.read("w", 5), runs.rename("w", "X", "Y")
        journal.page(None, 5), journal.page(None, 5, "1", "k"), journal.page(None, 5, kind="rare")
        list(journal.records("1"))
        db._writer.set_progress_handler(None, 1)
        return len(steps)

    with db.write():
        few, many = steps_after(range(20)), steps_after(range(20, 1000))
    assert 0 < many < 1.2 * few
