"""The journal's reading, blobs and size rule."""

import gzip
import hashlib
import json
import random
import threading
from contextlib import closing, suppress

import pytest

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.proof.chain import Chain
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.journal import archive
from worldbrain_ros.store.journal.chain import verify_chain_in
from worldbrain_ros.store.journal.journal import Journal


def note(journal, data=None, kind="k", mission=""):
    return journal.append(kind, time=1.5, caller="c", mission=mission, summary="s", data=data or {})


def count(db, table):
    return db.query(f"SELECT count(*) FROM {table}")[0][0]


def test_the_stored_form_is_pinned(db):
    journal = Journal(db)
    assert journal.head() == (0, "0" * 64)
    note(journal, {"é": 1, "$blob": 2})
    text = (
        '{"caller":"c","data":{"$$blob":2,"\\u00e9":1},"kind":"k","mission":"",'
        f'"previous":"{"0" * 64}","seq":1,"summary":"s","time":1.5,"version":1}}'
    )
    assert journal.head() == (1, hashlib.sha256(text.encode()).hexdigest())


def test_data_that_looks_like_a_reference_stays_data(db):
    journal = Journal(db)
    real = journal.keep(["secret"])
    lookalikes = [dict(real), {"$$blob": {"$blob": 3, "x": 1}}, json.dumps(real), {'"$blob': "a"}]
    data = {"plain": lookalikes, "kept": journal.keep([lookalikes, real]), "$blob": [real]}
    expected = {"plain": lookalikes, "kept": [lookalikes, ["secret"]], "$blob": [["secret"]]}
    assert journal.resolve(data) == expected
    note(journal, data)
    [record] = journal.records()
    assert journal.resolve(record.data) == expected
    assert journal.verify().ok and count(db, "blobs") == 2


def test_a_keyed_value_is_made_once_despite_a_rollback_and_archiving(open_db):
    db, made = open_db(), []
    journal = Journal(db, most_records=8)

    def world():
        return journal.keep(lambda: made.append(1) or {"nodes": ["A"]}, key="digest")

    with suppress(KeyError), db.write():
        note(journal, {"world": world()})
        raise KeyError
    assert journal.head()[0] == 0
    note(journal, {"world": world()})
    for _ in range(20):
        note(journal)
    journal.settle()
    assert count(db, "blobs") == 0
    note(journal, {"world": world()})
    assert made == [1] and journal.verify().ok
    assert journal.resolve(journal.page(None, 1)[0].data) == {"world": {"nodes": ["A"]}}


def test_a_reference_read_from_an_archive_can_be_recorded_again(open_db):
    journal = Journal(open_db(), most_records=4)
    note(journal, {"plan": journal.keep([journal.keep("world")])})
    for _ in range(8):
        note(journal)
    journal.settle()
    note(journal, next(journal.records()).data)
    assert journal.verify().ok
    assert journal.resolve(journal.page(None, 1)[0].data) == {"plan": ["world"]}


def test_reading_agrees_with_a_plain_list_across_archives(open_db):
    db, rng, truth = open_db(), random.Random(1), []
    journal = Journal(db, most_records=24)
    for seq in range(1, 101):
        kind, mission = rng.choice("ab"), rng.choice(["", "m", f"m{seq // 20}"])
        note(journal, {"n": journal.keep(seq % 7), "mission": "m"}, kind, mission)
        truth.append((seq, kind, mission))
    journal.settle()
    assert count(db, "records") <= 24
    assert [journal.resolve(r.data)["n"] for r in journal.records()] == [s % 7 for s, *_ in truth]
    for mission in (None, "", "m", "m2", "none"):
        of_mission = [row for row in truth if mission in (None, row[2])]
        assert [r.seq for r in journal.records(mission)] == [row[0] for row in of_mission]
        for _ in range(15):
            before, limit = rng.choice([None, rng.randrange(110)]), rng.randrange(50)
            kind = rng.choice([None, "a"])
            older = [
                s for s, k, _ in of_mission if kind in (None, k) and (before is None or s < before)
            ]
            assert [r.seq for r in journal.page(before, limit, mission, kind)] == older[::-1][
                :limit
            ]


def test_a_reader_neither_misses_nor_repeats_what_is_archived_under_it(open_db):
    db = open_db()
    journal = Journal(db, most_records=500)
    with db.write():
        for n in range(450):
            note(journal, {"n": journal.keep(n)})
    reading = journal.records()
    first = next(reading)
    with db.write():
        for _ in range(450):
            note(journal)
    journal.settle()
    assert [journal.resolve(r.data)["n"] for r in (first, *reading)] == list(range(450))


def test_exports_and_archives_stand_alone(tmp_path, open_db):
    journal = Journal(open_db(), most_records=8)
    for n in range(20):
        note(journal, {"world": journal.keep({"nodes": [n % 3]})})
    journal.settle()
    export = tmp_path / "export.jsonl"
    assert journal.export(export) == 20
    assert verify_chain_in(export, journal.head()[1]).records == 20 and verify_chain_in(export).ok
    archives = [gzip.decompress(file.read_bytes()) for file in tmp_path.glob("journal/*.gz")]
    assert archives
    for text in (export.read_bytes(), *archives):
        header, *lines = map(json.loads, text.splitlines())
        assert header == {"format": "worldbrain-journal", "version": 1}
        blobs = {line["blob"]: line["value"] for line in lines if "blob" in line}
        for line in (line for line in lines if "record" in line):
            record = line["record"]
            canonical = json.dumps(record, sort_keys=True, separators=(",", ":"))
            assert hashlib.sha256(canonical.encode()).hexdigest() == line["hash"]
            assert blobs[record["data"]["world"]["$blob"]] == {"nodes": [(record["seq"] - 1) % 3]}
    with pytest.raises(BrainError, match="part of the state folder"):
        journal.export(tmp_path / "worldbrain.db")


def test_bytes_are_bounded_too(db):
    journal, rng = Journal(db, most_bytes=20_000), random.Random(2)
    for _ in range(40):
        note(journal, {"text": "x" * 500, "noise": journal.keep(rng.randbytes(1000).hex())})
    journal.settle()
    sizes = (db.query(f"SELECT sum(length(body)) FROM {t}")[0][0] for t in ("records", "blobs"))
    assert 10_000 < sum(sizes) <= 20_000 and journal.verify().ok


def test_a_world_above_the_bound_is_not_archived_with_every_use(tmp_path, open_db):
    journal = Journal(open_db(), most_bytes=20_000)
    world = journal.keep(random.Random(3).randbytes(50_000).hex())
    for _ in range(10):
        note(journal, {"world": world})
        note(journal)
    journal.settle()
    assert not list(tmp_path.glob("journal/*.gz"))


def test_a_journal_in_memory_says_what_it_dropped(caplog):
    with closing(Database(None)) as db:
        journal = Journal(db, most_records=8)
        for n in range(30):
            note(journal, {"n": journal.keep(n)})
        verdict, kept = journal.verify(), [record.seq for record in journal.records()]
        assert verdict.ok and kept == list(range(verdict.dropped + 1, 31))
        assert count(db, "blobs") == len(kept) <= 8
    assert "records 1 to 2 were dropped" in caplog.text


def test_appends_during_a_verify_raise_no_false_alarm(db, monkeypatch):
    journal, feed = Journal(db, most_records=8), Chain.feed

    def append_some():
        for n in range(8):
            note(journal, {"n": journal.keep([journal.head()[0], n])})
        journal.settle()

    append_some()
    monkeypatch.setattr(Chain, "feed", lambda *arguments: append_some() or feed(*arguments))
    verdict = journal.verify()
    assert verdict.problems == () and verdict.records == 8 and journal.head()[0] == 16


def test_appends_go_on_while_an_archive_waits_for_the_disk(open_db, monkeypatch):
    syncing, synced = threading.Event(), threading.Event()
    monkeypatch.setattr(archive, "_sync", lambda _: syncing.set() or synced.wait(20))
    db = open_db(wait_s=1)
    journal = Journal(db, most_records=4)
    for _ in range(5):
        note(journal)
    assert syncing.wait(20)
    assert note(journal) == count(db, "records") == 6
    synced.set()
    journal.settle()
    assert count(db, "records") == 4


def test_records_stay_when_they_cannot_be_archived(tmp_path, open_db, caplog):
    (tmp_path / "journal").write_text("in the way")
    journal = Journal(open_db(), most_records=4)
    for _ in range(10):
        note(journal)
    journal.settle()
    assert "could not be archived" in caplog.text
    assert journal.verify().ok and len(list(journal.records())) == 10
