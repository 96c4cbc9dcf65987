"""Real processes that are killed, compete, or cannot write."""

import os
import random
import resource
import select
import signal
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.store.database import FILE_NAME, Database
from worldbrain_ros.store.journal import archive
from worldbrain_ros.store.journal.journal import Journal
from worldbrain_ros.store.tables import KeyValueTable, Missions


def count_on(db, journal, padding=""):
    """One transaction over three tables, which agree only if it is atomic."""
    table = KeyValueTable(db, "s")
    with db.write():
        n = (table.get("w", "n") or 0) + 1
        table.put("w", "n", n)
        data = {"n": journal.keep(n), "padding": padding}
        journal.append("k", time=n, caller=str(os.getpid()), summary="", data=data)
        Missions(db).save("w", {"id": str(n), "state": "succeeded", "request_id": ""})
    return n


def checked_count(folder, *, thorough=True):
    with closing(Database(folder)) as db:
        journal, n = Journal(db), KeyValueTable(db, "s").get("w", "n") or 0
        assert journal.head()[0] == len(Missions(db).ended_since("w", 0)[0]) == n
        if thorough:
            assert db.query("PRAGMA integrity_check") == [("ok",)]
            assert journal.verify().problems == ()
            assert [journal.resolve(r.data)["n"] for r in journal.records()] == [*range(1, n + 1)]
        return n


def finish(child):
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.slow
def test_a_hundred_kills_lose_nothing_that_was_acknowledged(tmp_path, fork):
    def write_until_killed(pipe):
        db = Database(tmp_path)
        journal = Journal(db, most_records=16)
        while True:
            os.write(pipe, b"%d " % count_on(db, journal))

    rng = random.Random(5)
    for kill in range(1, 101):
        reading, writing = os.pipe()
        child = fork(write_until_killed, writing)
        os.close(writing)
        assert select.select([reading], [], [], 20)[0]
        time.sleep(rng.uniform(0, 0.02))
        child.kill()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        with os.fdopen(reading) as pipe:
            acknowledged = int(pipe.read().split()[-1])
        assert checked_count(tmp_path, thorough=kill % 50 == 0) - acknowledged in (0, 1)
    assert list(tmp_path.glob("journal/*.gz"))


def test_a_kill_while_the_store_is_being_created(tmp_path, fork):
    rng = random.Random(6)
    for attempt in range(20):
        child = fork(Database, tmp_path / str(attempt))
        time.sleep(rng.uniform(0, 0.015))
        child.kill()
        child.join()
        assert checked_count(tmp_path / str(attempt)) == 0


@pytest.mark.parametrize(
    ("owner", "step"), [(archive.os, "fsync"), (archive, "_sync"), (archive.Archives, "_remove")]
)
def test_a_kill_at_each_step_of_archiving(tmp_path, fork, owner, step):
    def write(count, fatal):
        if fatal:
            setattr(owner, step, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        with closing(Database(tmp_path)) as db:
            journal = Journal(db, most_records=8)
            for _ in range(count):
                count_on(db, journal)

    child = fork(write, 9, True)
    child.join(60)
    assert child.exitcode == -signal.SIGKILL and checked_count(tmp_path) == 9
    finish(fork(write, 1, False))
    assert checked_count(tmp_path) == 10
    assert sorted(file.suffix for file in (tmp_path / "journal").iterdir()) == ["", ".gz"]


def test_processes_that_share_a_new_folder_keep_one_chain(tmp_path, fork):
    def write():
        with closing(Database(tmp_path, wait_s=30)) as db:
            journal = Journal(db, most_records=40)
            for n in range(80):
                count_on(db, journal)
                assert n % 20 or journal.verify().problems == ()

    for child in [fork(write) for _ in range(3)]:
        finish(child)
    assert checked_count(tmp_path) == 240


def test_a_full_disk_is_explained_and_recovered_from(tmp_path, fork):
    def fill():
        db = Database(tmp_path)
        journal, written = Journal(db), []
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, limits[1]))
        with pytest.raises(BrainError, match=r"disk is full.*Free some space") as caught:
            written.extend(count_on(db, journal, "x" * 20_000) for _ in range(100))
        assert caught.value.code == Code.STORAGE and FILE_NAME in caught.value.message
        assert journal.head()[0] == written[-1] and journal.verify().ok
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert count_on(db, journal) == written[-1] + 1

    finish(fork(fill))
    assert checked_count(tmp_path) > 1


def test_a_transaction_that_sqlite_gave_up_stores_nothing_more(open_db):
    db = open_db()
    table = KeyValueTable(db, "s")

    def carry_on_regardless():
        with db.write():
            table.put("w", "before", 1)
            db.query("PRAGMA max_page_count = 1")
            with pytest.raises(BrainError, match="disk is full"):
                table.put("w", "large", "x" * 100_000)
            with suppress(BrainError):
                table.put("w", "after", 1)

    with pytest.raises(BrainError, match="earlier failure"):
        carry_on_regardless()
    assert table.items("w") == {}


@pytest.mark.parametrize("used", [False, True])
def test_a_read_only_folder(fork, used):
    def write(folder):
        if os.getuid() == 0:  # Permissions do not bind root.
            os.setuid(65534)
        with pytest.raises(BrainError, match=r"read-only.*permissions"):
            KeyValueTable(Database(folder), "s").put("w", "k", 1)

    with tempfile.TemporaryDirectory() as name:
        if used:
            Database(Path(name)).close()
        Path(name).chmod(0o555)
        finish(fork(write, Path(name)))
