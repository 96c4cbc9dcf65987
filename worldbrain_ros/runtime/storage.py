"""The database's tables and journal, behind one queue that keeps writes in order."""

from __future__ import annotations

import logging
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from worldbrain_ros.core import revision
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.runtime.recording.records import VERSION
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.fleet import FleetTable
from worldbrain_ros.store.journal.journal import Journal
from worldbrain_ros.store.owners import Owners
from worldbrain_ros.store.tables import Jobs, Missions, Runs

logger = logging.getLogger(__name__)
_LOW_SPACE = 100e6  # bytes
_MOST_UNSTORED = 1000  # records


class Storage:
    """A write that must not block its caller, such as a stop's, goes to the backlog.

    No write overtakes the backlog. If the disk fails, the backlog stays until it works again.
    """

    def __init__(self, db: Database) -> None:
        self.db = db
        self.journal, self.runs, owners = Journal(db), Runs(db), Owners(db)
        self.missions, self.jobs = Missions(db, owners), Jobs(db, owners)
        self.fleet = FleetTable(db)
        self.fault = ""  # why the backlog cannot be written, while that lasts
        self._backlog: deque[Callable[[], None]] = deque()
        self._lock = threading.RLock()

    @property
    def backlog(self) -> int:
        return len(self._backlog)

    @property
    def warning(self) -> str:
        """The fault, or else a sentence if the disk is nearly full."""
        with suppress(OSError):
            folder = None if self.fault else self.db.folder
            if folder and (free := shutil.disk_usage(folder).free) < _LOW_SPACE:
                left = f"{free / 1e6:.0f} MB left"
                return f"The state folder's disk has {left}. When it is full, no mission starts."
        return self.fault

    def require_room(self) -> None:
        """Raises once so many records wait for the disk that an order must leave none."""
        if self.backlog >= _MOST_UNSTORED:
            raise BrainError(Code.STORAGE, f"No order is taken. {self.fault}".strip())

    def later(self, write: Callable[[], None]) -> None:
        """Queue a write. This never touches the disk."""
        self._backlog.append(write)

    @contextmanager
    def write(self) -> Iterator[None]:
        """One durable transaction, after the backlog."""
        with self._lock:
            self._flush()
            with self.db.write():
                yield

    def flush(self) -> None:
        """Write the backlog, or raise."""
        with self._lock:
            self._flush()

    def try_flush(self) -> None:
        """Write the backlog if the disk allows."""
        if self._backlog:
            with self._lock:
                try:
                    self._flush()
                except BrainError as error:
                    if error.message != self.fault:
                        logger.error("Records are waiting to be stored. %s", error.message)
                    self.fault = error.message

    def record(
        self,
        kind: str,
        caller: object,
        summary: str,
        data: Mapping[str, Any],
        mission: str = "",
        when: float | None = None,
    ) -> None:
        """Append to the journal. Pass `when` for a record that waited in the backlog."""
        self.journal.append(
            kind,
            time=time.time() if when is None else when,
            caller=str(caller),
            mission=mission,
            summary=summary,
            data={"version": VERSION, "revision": revision.REVISION, **data},
        )

    def flag(self, name: str, raised: bool) -> None:
        """A flag is an empty file in the state folder, which even a full disk has room for."""
        if self.db.folder:
            with suppress(OSError):
                file = self.db.folder / name
                file.touch() if raised else file.unlink()

    def flagged(self, name: str) -> bool:
        return self.db.folder is not None and (self.db.folder / name).exists()

    def _flush(self) -> None:
        if self.db.in_write:  # A rollback of that transaction would lose the backlog.
            return
        while self._backlog:
            try:
                with self.db.write():
                    self._backlog[0]()
            except BrainError:
                raise
            except Exception:  # A bug. Retrying would block every later record.
                logger.exception("A record could not be made")
            self._backlog.popleft()
        self.fault = ""
