"""Every edit, removal and reordering is found and located, wherever the record lies."""

import gzip
import hashlib
import json
import shutil
import sqlite3
import zlib
from contextlib import closing

import pytest

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.store.database import FILE_NAME, Database
from worldbrain_ros.store.journal.journal import Journal

HEAD, FIRST_LIVE = 20, 10  # Archives hold three records each.


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("honest")
    with closing(Database(folder)) as db:
        journal = Journal(db, most_records=12)
        for seq in range(1, HEAD + 1):
            data = {"own": journal.keep([journal.keep(f"input {seq}.")]), "all": journal.keep(0)}
            journal.append("k", time=seq, caller="agent", summary="went", data=data)
        journal.settle()
        assert db.query("SELECT min(seq) FROM records") == [(FIRST_LIVE,)]
        return folder, journal.head()[1]


class Forger:
    """Changes a copy of the state folder with ordinary tools."""

    def __init__(self, folder):
        self.folder = folder

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.folder / FILE_NAME)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            return connection.execute(statement, values).fetchall()

    def archive(self, seq):
        return sorted(self.folder.glob("journal/*.gz"))[(seq - 1) // 3]

    def rewrite(self, seq, sign, change):
        """Replaces the line that has `sign`, in the archive of record `seq`, and returns it."""
        lines = gzip.decompress(self.archive(seq).read_bytes()).decode().splitlines(keepends=True)
        [old] = [line for line in lines if sign in line]
        text = "".join(change(line) if line is old else line for line in lines)
        self.archive(seq).write_bytes(gzip.compress(text.encode()))
        return old

    def get(self, seq):
        if seq >= FIRST_LIVE:
            return self.sql("SELECT hash, body FROM records WHERE seq = ?", seq)[0]
        line = json.loads(self.rewrite(seq, f'"seq":{seq},', str))
        return line["hash"], json.dumps(line["record"], separators=(",", ":"))

    def put(self, seq, digest, body, tag=""):
        if seq >= FIRST_LIVE:
            self.sql("UPDATE records SET hash = ?, body = ? WHERE seq = ?", digest, body, seq)
        else:
            line = f'{{"hash":"{digest}","record":{body}}}\n'
            self.rewrite(seq, tag or f'"seq":{seq},', lambda _: line)

    def edit(self, seq):
        digest, body = self.get(seq)
        self.put(seq, digest, body.replace("agent", "admin"))

    def edit_and_rehash(self, seq):
        body = self.get(seq)[1].replace("agent", "admin")
        self.put(seq, hashlib.sha256(body.encode()).hexdigest(), body)

    def garble(self, seq):
        self.put(seq, "?", "\N{SNOWMAN}")

    def remove(self, seq):
        if seq >= FIRST_LIVE:
            self.sql("DELETE FROM records WHERE seq = ?", seq)
        else:
            self.rewrite(seq, f'"seq":{seq},', lambda _: "")

    def swap(self, seq):
        first, second = self.get(seq), self.get(seq + 1)
        self.put(seq + 1, "", '"spare"')
        self.put(seq, *second)
        self.put(seq + 1, *first, tag='"spare"')

    def edit_blob(self, seq):
        if seq >= FIRST_LIVE:
            lie = zlib.compress(b'"lie"')
            self.sql("UPDATE blobs SET body = ? WHERE digest = ?", lie, input_digest(seq))
        else:
            self.rewrite(seq, f"input {seq}.", lambda line: line.replace("input", "lie"))

    def remove_blob(self, seq):
        if seq >= FIRST_LIVE:
            self.sql("DELETE FROM blobs WHERE digest = ?", input_digest(seq))
        else:
            self.rewrite(seq, f"input {seq}.", lambda _: "")


def input_digest(seq):
    return hashlib.sha256(f'"input {seq}."'.encode()).hexdigest()


@pytest.fixture
def forger(honest, tmp_path):
    shutil.copytree(honest[0], tmp_path, dirs_exist_ok=True)
    return Forger(tmp_path)


@pytest.mark.parametrize("seq", [1, 5, 6, 9, 10, 15, 19])
@pytest.mark.parametrize(
    "how", ["edit", "edit_and_rehash", "garble", "remove", "swap", "edit_blob", "remove_blob"]
)
def test_a_change_before_the_head_is_located(forger, open_db, how, seq):
    getattr(forger, how)(seq)
    problems = Journal(open_db()).verify().problems
    assert problems[0].seq == seq
    assert {problem.seq for problem in problems} <= {seq, seq + 1, seq + 2}


@pytest.mark.parametrize("how", ["remove", "edit_and_rehash"])
def test_a_change_to_the_head_shows_only_against_a_hash_kept_elsewhere(
    forger, honest, open_db, how
):
    earlier = forger.get(2)[0]
    getattr(forger, how)(HEAD)
    journal = Journal(open_db())
    assert journal.verify().ok and journal.verify(earlier).ok
    assert "lacks head" in journal.verify(honest[1]).problems[0].what


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda file: file.unlink(), "is missing"),
        (lambda file: file.write_bytes(file.read_bytes()[:60]), "is damaged"),
        (lambda file: file.write_bytes(b"plain"), "is damaged"),
        (lambda file: file.write_bytes(gzip.compress(b"{}\n")), "not a WorldBrain journal"),
    ],
)
def test_a_lost_archive_is_named(forger, open_db, spoil, said):
    file = forger.archive(4)
    spoil(file)
    journal = Journal(open_db())
    [problem] = journal.verify().problems
    assert (problem.seq, problem.where) == (4, str(file)) and said in problem.what
    with pytest.raises(BrainError, match=said):
        list(journal.records())


@pytest.mark.parametrize(
    ("statement", "seq"),
    [
        ("DELETE FROM archives WHERE first = 1", 1),
        ("DELETE FROM archives WHERE first = 7", 7),
        ("UPDATE records SET mission = '\"other\"' WHERE seq = 12", 12),
        ("INSERT INTO records SELECT 3, kind, mission, 0, hash, body FROM records LIMIT 1", 3),
        ("UPDATE blobs SET body = 'not compressed'", FIRST_LIVE),
        (f"DELETE FROM blobs WHERE digest = '{hashlib.sha256(b'0').hexdigest()}'", FIRST_LIVE),
    ],
)
def test_changes_to_the_tables_around_the_records(forger, open_db, statement, seq):
    forger.sql(statement)
    assert Journal(open_db()).verify().problems[0].seq == seq


def test_an_edited_blob_is_never_handed_out(forger, open_db):
    forger.edit_blob(HEAD)
    journal = Journal(open_db())
    with pytest.raises(BrainError, match="altered"):
        journal.resolve(journal.page(None, 1)[0].data)


@pytest.mark.parametrize("how", ["edit", "remove", "edit_blob", "remove_blob"])
def test_archiving_keeps_the_evidence(forger, open_db, how):
    getattr(forger, how)(11)
    journal = Journal(open_db(), most_records=4)
    journal.append("k", time=0, caller="", summary="", data={})
    journal.settle()
    [problem] = journal.verify().problems
    assert problem.seq == 11 and problem.where.endswith(".gz")
