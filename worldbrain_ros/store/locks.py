"""File locks that are released when their process exits, even if it is killed.

They are SQLite locks, so they work wherever SQLite does, and also between objects in one process.
"""

from __future__ import annotations

import sqlite3
from pathlib import Path

from worldbrain_ros.store.failures import BUSY, cause, explained


def try_lock(file: Path, wait_s: float = 0) -> sqlite3.Connection | None:
    """Take the lock, or return None if it is held. Close the connection to release it."""
    with explained(file):
        file.parent.mkdir(exist_ok=True)
        lock = sqlite3.connect(file, timeout=wait_s, isolation_level=None, check_same_thread=False)
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            lock.close()
            if cause(error) == BUSY:
                return None
            raise
        return lock


def open_read_only(file: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.as_uri()}?mode=ro", timeout=0, uri=True)


def is_locked(file: Path) -> bool:
    """Tests without taking the lock, so concurrent callers do not see each other as the holder."""
    try:
        probe = open_read_only(file)
    except sqlite3.Error:
        with explained(file):
            return file.exists()  # If it is there but cannot be opened, its holder may be alive.
    try:
        probe.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return cause(error) == BUSY
    finally:
        probe.close()
    return False
