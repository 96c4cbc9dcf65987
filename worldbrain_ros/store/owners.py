"""Which process a running mission or a live job belongs to, and whether that is still there."""

from __future__ import annotations

import uuid
from contextlib import suppress

from worldbrain_ros.store.database import Database
from worldbrain_ros.store.failures import BUSY, failure
from worldbrain_ros.store.locks import is_locked, try_lock


class Owners:
    """An owner locks a file of its own in the state folder's owners/, until it dies or closes."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._folder = db.folder / "owners" if db.folder else None
        self._own = ""

    def is_gone(self, owner: str) -> bool:
        return self._folder is not None and not is_locked(self._folder / owner)

    def claim(self) -> str:
        """This owner's name. Call it inside a write, so no one deletes a file not yet locked."""
        if self._own or self._folder is None:
            return self._own
        with suppress(OSError):
            for left in self._folder.iterdir():
                if not is_locked(left):
                    left.unlink()
        file = self._folder / uuid.uuid4().hex
        lock = try_lock(file, wait_s=1)
        if lock is None:
            raise failure(file, BUSY)

        def release() -> None:
            lock.close()
            with suppress(OSError):
                file.unlink()

        self._db.before_close(release)
        self._own = file.name
        return self._own
