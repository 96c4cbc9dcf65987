"""One SQLite file, shared by threads and processes.

The file is worldbrain.db in the state folder, in WAL mode with synchronous FULL: once `write()`
has returned, its changes survive a crash. All writing goes through one connection. Readers use a
pool of others, so they never wait for it. An in-memory database has one connection, under a lock.

A file that belongs to another program, has a newer schema or is damaged is refused and not changed.
Up to 64 MiB the whole file is checked on opening. In a larger one, damage is detected when it is
read, and writing then stops.
"""

from __future__ import annotations

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from worldbrain_ros.store import schema
from worldbrain_ros.store.failures import BUSY, DAMAGED, cause, explained, failure
from worldbrain_ros.store.locks import open_read_only

FILE_NAME = "worldbrain.db"
_CHECKED_BYTES = 64 << 20


class Database:
    """`folder` None keeps everything in memory. A writer waits at most `wait_s` for another."""

    def __init__(self, folder: Path | None, *, wait_s: float = 5.0) -> None:
        self.folder = None if folder is None else Path(folder).absolute()
        self.file = None if self.folder is None else self.folder / FILE_NAME
        self.name = str(self.file or "The in-memory store")
        self._wait_s = wait_s
        self._lock = threading.RLock()
        self._writing: int | None = None  # the thread whose transaction is open
        self._readers: list[sqlite3.Connection] = []
        self._after_commit: list[Callable[[], None]] = []
        self._before_close: list[Callable[[], None]] = []
        self._closed = self._refused = self._changed = False
        self._data_version: int | None = None  # changes when another connection commits
        self._checked_version: int | None = None
        with explained(self.name):
            if self.file:
                self.file.parent.mkdir(parents=True, exist_ok=True)
                _refuse_truncated(self.file)
            self._writer = self._connect(wait_s=0)
        try:
            self._prepare()
        except BaseException:
            self._refused = True
            self.close()
            raise

    @property
    def in_write(self) -> bool:
        """Whether the calling thread is inside `write()`."""
        return self._writing == threading.get_ident()

    @contextmanager
    def write(self) -> Iterator[None]:
        """One atomic, durable transaction. A nested one that raises rolls back to its savepoint."""
        if self.in_write:
            with self._transaction("SAVEPOINT s", "RELEASE s", "ROLLBACK TO s", "RELEASE s"):
                yield
            return
        with self._writer_lock():
            if self._refused:
                raise failure(self.name, DAMAGED)
            with self._transaction("BEGIN IMMEDIATE", "COMMIT", "ROLLBACK"):
                self._writing = threading.get_ident()
                try:
                    self._check_external_commits()
                    yield
                    self._require_transaction()
                finally:
                    self._writing = None
            committed, self._after_commit = self._after_commit, []
            for action in committed:
                action()

    def query(self, sql: str, *values: Any) -> list[Any]:
        """All rows of one statement: what is committed, and this thread's own open changes."""
        if self.in_write:
            self._require_transaction()
            return self._run(self._writer, sql, values)
        if self.file is None or self._closed:
            with self._writer_lock():
                return self._run(self._writer, sql, values)
        try:
            reader = self._readers.pop()
        except IndexError:
            with explained(self.name):
                reader = self._connect(self._wait_s)
        try:
            return self._run(reader, sql, values)
        finally:
            self._readers.append(reader)
            if self._closed:
                self._close_readers()

    def execute(self, sql: str, *values: Any) -> None:
        """One change, in the open transaction or else in its own."""
        if self.in_write:
            self.query(sql, *values)
        else:
            with self.write():
                self.query(sql, *values)

    def loads(self, text: str) -> Any:
        """Parses JSON that was read from a table."""
        try:
            return json.loads(text)
        except (TypeError, ValueError) as error:
            raise failure(self.name, DAMAGED, error) from error

    def changed_elsewhere(self) -> bool:
        """True once after another process or Database has committed. It never waits.

        While another thread waits to begin writing, the change is reported by a later call.
        """
        if self.file is None:
            return False
        if self._lock.acquire(blocking=False):
            try:
                with suppress(sqlite3.Error):  # The next read or write reports it.
                    self._read_data_version()
            finally:
                self._lock.release()
        if not self._changed:
            return False
        self._changed = False
        return True

    def after_commit(self, action: Callable[[], None]) -> None:
        """Inside `write()`: runs `action` on commit, but not on rollback. It must not raise."""
        self._after_commit.append(action)

    def before_close(self, action: Callable[[], None]) -> None:
        self._before_close.append(action)

    def close(self) -> None:
        while self._before_close:
            self._before_close.pop()()
        with self._lock:
            self._closed = True
            self._close_readers()
            with ExitStack() as stack:
                if self._refused and self.file and _size(self.file, "-wal"):
                    # The last connection to close checkpoints the WAL, unless it is read-only.
                    with suppress(sqlite3.Error):
                        last = stack.enter_context(closing(open_read_only(self.file)))
                        last.execute("PRAGMA schema_version")
                self._writer.close()

    def _close_readers(self) -> None:
        with suppress(IndexError):
            while True:
                self._readers.pop().close()

    def _connect(self, wait_s: float) -> sqlite3.Connection:
        return sqlite3.connect(
            self.file or ":memory:", timeout=wait_s, isolation_level=None, check_same_thread=False
        )

    def _prepare(self) -> None:
        version = self._schema_version()
        small = self.file is not None and _size(self.file) <= _CHECKED_BYTES
        if small and (found := self._retry_while_locked("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise failure(self.name, DAMAGED, " ".join(found.split()))
        for setting in (
            "synchronous = FULL",
            "journal_mode = WAL",
            f"journal_size_limit = {8 << 20}",
            "secure_delete = OFF",  # If on, archiving would overwrite every freed page.
        ):
            self._retry_while_locked(f"PRAGMA {setting}")
        if version < len(schema.MIGRATIONS):
            with self.write():
                for migration in schema.MIGRATIONS[self._schema_version() :]:
                    for statement in migration.split(";"):
                        self.execute(statement)
                self.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
                self.execute(f"PRAGMA user_version = {len(schema.MIGRATIONS)}")
        self._data_version = self._retry_while_locked("PRAGMA data_version")[0][0]
        self._changed = False

    def _schema_version(self) -> int:
        [(application, version, tables)] = self._retry_while_locked(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        )
        if application != schema.APPLICATION_ID and (application or version or tables):
            raise failure(self.name, "is another program's database. Choose another state folder")
        if version > len(schema.MIGRATIONS):
            raise failure(
                self.name,
                f"has a newer schema, version {version}, and this WorldBrain reads up to "
                f"{len(schema.MIGRATIONS)}. Upgrade WorldBrain, or choose another state folder",
            )
        return int(version)

    def _read_data_version(self) -> None:
        [(version,)] = self._writer.execute("PRAGMA data_version").fetchall()
        if version != self._data_version:
            self._data_version, self._changed = version, True

    def _check_external_commits(self) -> None:
        with explained(self.name):
            self._read_data_version()
        if self._data_version != self._checked_version:
            self._schema_version()  # A newer WorldBrain may have migrated the file meanwhile.
            self._checked_version = self._data_version

    @contextmanager
    def _writer_lock(self) -> Iterator[None]:
        if not self._lock.acquire(timeout=self._wait_s):
            raise failure(self.name, BUSY)
        try:
            yield
        finally:
            self._lock.release()

    @contextmanager
    def _transaction(self, begin: str, commit: str, *undo: str) -> Iterator[None]:
        run = self.query if self.in_write else self._retry_while_locked
        waiting = len(self._after_commit)
        run(begin)
        try:
            yield
            run(commit)
        except BaseException:
            del self._after_commit[waiting:]
            with suppress(sqlite3.Error):  # After some failures SQLite has already rolled back.
                for statement in undo:
                    self._writer.execute(statement)
            raise

    def _require_transaction(self) -> None:
        """SQLite rolls back on a full disk. Later statements must not run in autocommit mode."""
        with explained(self.name):
            if not self._writer.in_transaction:
                raise failure(self.name, "lost this change to an earlier failure. Try again")

    def _retry_while_locked(self, sql: str) -> list[Any]:
        """Polls for the lock. SQLite's busy handler backs off, so a busy writer can starve it."""
        deadline = time.monotonic() + self._wait_s
        with explained(self.name):
            while True:
                try:
                    return self._writer.execute(sql).fetchall()
                except sqlite3.OperationalError as error:
                    if cause(error) != BUSY or time.monotonic() > deadline:
                        raise
                time.sleep(0.0005)

    def _run(self, connection: sqlite3.Connection, sql: str, values: Sequence[Any]) -> list[Any]:
        try:
            return connection.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            self._refused |= cause(error) == DAMAGED
            raise failure(self.name, cause(error), error) from error


def _size(file: Path, suffix: str = "") -> int:
    try:
        return file.with_name(file.name + suffix).stat().st_size
    except OSError:
        return 0


def _refuse_truncated(file: Path) -> None:
    """SQLite would treat a truncated file as a new database, and delete its WAL."""
    wal_size, file_size = _size(file, "-wal"), _size(file)
    if file_size < 100 and (file_size or wal_size):
        raise failure(file, DAMAGED, "it is missing or cut short")
