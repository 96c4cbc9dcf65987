"""Runs and knowledge entries are stored compressed."""

from contextlib import closing

import pytest

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.tables import KeyValueTable, Runs

RUN = Run("2bacccfaefab", ("A", "B"), True, 2.5, 10.000000000002274, 0.1456, None, 88.1485, 3)
STORED = bytes.fromhex(
    "43b6de2829313939392d31352d3109b7538cf44c919d6280ec1623237313"
    "64f7189a989ae17388850550898529cc39c6b500"
)


@pytest.fixture
def db():
    with closing(Database(None)) as db:
        Runs(db).add("w", RUN)
        KeyValueTable(db, "knowledge").put("w", "k", {"id": 1})
        yield db


def test_a_row_that_this_release_stored_stays_readable(db):
    db.execute("UPDATE runs SET body = ?", STORED)
    assert Runs(db).read("w", 9) == [RUN]


@pytest.mark.parametrize("body", [b"", b"\xff\xff", STORED[:-9]])
def test_a_damaged_row_is_reported(db, body):
    for table in ("runs", "shelves"):
        db.execute(f"UPDATE {table} SET body = ?", body)
    for read in (lambda: Runs(db).read("w", 9), lambda: KeyValueTable(db, "knowledge").items("w")):
        with pytest.raises(BrainError, match="damaged"):
            read()
