"""Translates SQLite and OS errors into a cause and a remedy."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from worldbrain_ros.core.errors import BrainError, Code

DAMAGED = (
    "is damaged. It has been left as it is: restore it from a backup, or move the state folder "
    "aside to start afresh"
)
BUSY = "is held by another writer. Try again, or give each process its own state folder"

_FULL = "cannot grow: the disk is full. Free some space"
_FAILING = (
    "cannot be read or written: the disk is full, at a size limit or failing. "
    "Free some space, or check the disk"
)
_READ_ONLY = (
    "cannot be opened for writing: it or its folder is read-only or inaccessible. "
    "Check the permissions, or choose another folder"
)

# Matched by message text, since sqlite3 gives no error codes before Python 3.11.
_CAUSES = {
    DAMAGED: ("malformed", "not a database", "no such table", "decode", "file format"),
    BUSY: ("locked",),
    _FULL: ("is full", "no space", "quota", "too large"),
    _FAILING: ("i/o error", "input/output"),
    _READ_ONLY: ("readonly", "read-only", "permission", "not permitted", "unable to open"),
    "has been closed": ("closed",),
}


def failure(file: object, problem: str, detail: object = "") -> BrainError:
    return BrainError(Code.STORAGE, f"{file} {problem}{f' ({detail})' if detail else ''}.")


def cause(error: Exception) -> str:
    text = (getattr(error, "strerror", None) or str(error)).lower()
    for problem, fragments in _CAUSES.items():
        if any(fragment in text for fragment in fragments):
            return problem
    return "cannot be used. Check the path, or choose another"


@contextmanager
def explained(file: object) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise failure(file, cause(error), error) from error
