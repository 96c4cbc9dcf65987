"""Transactions, threads, and files that must be refused."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import pytest

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.store import database, schema
from worldbrain_ros.store.database import FILE_NAME, Database
from worldbrain_ros.store.folders import default_state_dir
from worldbrain_ros.store.journal.journal import Journal
from worldbrain_ros.store.tables import KeyValueTable


@contextmanager
def write_held_open(db, change):
    inside, done = threading.Event(), threading.Event()

    def hold():
        with db.write():
            change()
            inside.set()
            assert done.wait(20)

    with ThreadPoolExecutor(1) as pool:
        held = pool.submit(hold)
        assert inside.wait(20)
        try:
            yield
        finally:
            done.set()
        held.result()


def test_an_inner_write_that_raises_undoes_only_itself(db):
    table = KeyValueTable(db, "s")
    with db.write():
        table.put("w", "outer", 1)
        with suppress(KeyError), db.write():
            table.put("w", "inner", 2)
            assert table.get("w", "inner") == 2
            raise KeyError
    assert table.items("w") == {"outer": 1}


def test_an_outer_write_that_raises_undoes_everything_and_keeps_its_error(db):
    table = KeyValueTable(db, "s")

    def fail():
        with db.write():
            with db.write():
                table.put("w", "inner", 2)
            raise FileNotFoundError("not the store's")

    with pytest.raises(FileNotFoundError):
        fail()
    assert table.items("w") == {}


def test_threads_lose_no_update(db):
    table = KeyValueTable(db, "s")

    def count(_):
        with db.write():
            table.put("w", "n", (table.get("w", "n") or 0) + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(80)))
    assert table.get("w", "n") == 80


def test_readers_see_only_what_is_committed_and_do_not_wait(open_db):
    db = open_db()
    table = KeyValueTable(db, "s")
    with write_held_open(db, lambda: table.put("w", "k", 1)):
        assert table.get("w", "k") is None
        assert not db.changed_elsewhere()
    assert table.get("w", "k") == 1


def test_the_head_does_not_wait_for_a_writer(db):
    journal = Journal(db)
    with write_held_open(db, lambda: journal.append("k", time=0, caller="", summary="", data={})):
        assert journal.head()[0] == 0
    assert journal.head()[0] == 1


def test_a_writer_waits_only_so_long(open_db):
    holder, other = open_db(wait_s=0.05), open_db(wait_s=0.05)
    with write_held_open(holder, lambda: None):
        for db in (holder, other):
            with pytest.raises(BrainError, match="another writer"):
                KeyValueTable(db, "s").put("w", "k", 1)
    KeyValueTable(other, "s").put("w", "k", 1)


def test_only_the_commits_of_others_are_news_and_only_once(open_db):
    mine, theirs = open_db(), open_db()
    KeyValueTable(mine, "s").put("w", "k", 1)
    assert not mine.changed_elsewhere()
    KeyValueTable(theirs, "s").put("w", "k", 2)
    assert [mine.changed_elsewhere(), mine.changed_elsewhere()] == [True, False]
    KeyValueTable(theirs, "s").put("w", "k", 3)
    with write_held_open(mine, lambda: None):
        assert mine.changed_elsewhere()
    assert not mine.changed_elsewhere()


def test_a_closed_database_says_so(db):
    db.close()
    for use in (
        lambda: KeyValueTable(db, "s").get("w", "k"),
        lambda: KeyValueTable(db, "s").put("w", "k", 1),
    ):
        with pytest.raises(BrainError, match="closed"):
            use()


def run_sql(file, script):
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(script)


def scribble(file, start, length):
    with file.open("r+b") as stream:
        stream.seek(start)
        stream.write(b"\xa5" * length)


def foreign(file):
    file.unlink()
    run_sql(file, "CREATE TABLE recipes (name)")


@pytest.fixture
def filled(tmp_path):
    with closing(Database(tmp_path)) as db, db.write():
        for key in range(200):
            KeyValueTable(db, "s").put("w", str(key), "x" * 1000)
    return tmp_path / FILE_NAME


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.write_text("Notes\n" * 500), "damaged.*backup"),
        (lambda file: file.write_text("x"), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:50_000]), "damaged"),
        (lambda file: scribble(file, 0, 16), "damaged"),
        (lambda file: scribble(file, 4096 * 40, 4096), "damaged"),
        (lambda file: run_sql(file, "PRAGMA user_version = 99"), "newer schema.*99.*Upgrade"),
        (foreign, "another program's"),
    ],
)
def test_a_bad_file_is_named_and_left_alone(filled, spoil, message):
    spoil(filled)
    before = filled.read_bytes()
    with pytest.raises(BrainError, match=message) as caught:
        Database(filled.parent)
    assert caught.value.code == Code.STORAGE and str(filled) in caught.value.message
    assert filled.read_bytes() == before


@pytest.mark.parametrize(
    "spoil", [lambda file: scribble(file, 4096 * 40, 4096), lambda file: file.write_bytes(b"")]
)
def test_the_log_beside_a_damaged_file_is_kept_too(filled, spoil):
    log = filled.with_name(f"{FILE_NAME}-wal")
    with closing(Database(filled.parent)) as db:
        KeyValueTable(db, "s").put("w", "last", 1)
        crashed = {file: file.read_bytes() for file in (filled, log)}
    for file, content in crashed.items():
        file.write_bytes(content)
    spoil(filled)
    before = (filled.read_bytes(), log.read_bytes())
    with pytest.raises(BrainError, match="damaged"):
        Database(filled.parent)
    assert (filled.read_bytes(), log.read_bytes()) == before


def test_damage_in_a_file_too_large_to_check_stops_writing_once_met(filled, open_db, monkeypatch):
    monkeypatch.setattr(database, "_CHECKED_BYTES", 0)
    scribble(filled, 4096 * 40, 4096)
    table = KeyValueTable(open_db(), "s")
    for use in (lambda: table.items("w"), lambda: table.put("w", "new", 1)):
        with pytest.raises(BrainError, match="damaged"):
            use()


def test_a_file_in_place_of_the_folder(filled):
    with pytest.raises(BrainError, match="Check the path"):
        Database(filled)


def test_a_migration_keeps_the_data_and_stops_an_older_writer(open_db, monkeypatch):
    older = open_db()
    KeyValueTable(older, "s").put("w", "k", 1)
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, "CREATE TABLE extra (x)"))
        newer = open_db()
        assert (
            KeyValueTable(newer, "s").get("w", "k") == 1
            and newer.query("SELECT * FROM extra") == []
        )
    assert older.changed_elsewhere()
    with pytest.raises(BrainError, match="newer schema"):
        KeyValueTable(older, "s").put("w", "k", 2)


def test_every_kind_and_namespace_has_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    spaces = ["", "a/b", "a_b", "A_b", "../..", "x" * 300, "x" * 301, "\ud800\0"]
    folders = [default_state_dir(k, n) for k in ("offline", "sim", "robot") for n in spaces]
    assert len({folder.name.lower() for folder in folders}) == len(folders)
    assert {folder.parent for folder in folders} == {tmp_path / "worldbrain"}
    assert default_state_dir("robot", "/r1") == default_state_dir("robot", "r1/")
    monkeypatch.setenv("XDG_STATE_HOME", "relative")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert default_state_dir("robot", "/") == tmp_path / ".local/state/worldbrain/robot"
