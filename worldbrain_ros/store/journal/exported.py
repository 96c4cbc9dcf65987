"""An exported journal, read like a stored one."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.proof.checker import RejectedError
from worldbrain_ros.proof.export import Export
from worldbrain_ros.store.journal.journal import Record
from worldbrain_ros.store.journal.jsonl import open_lines


class ExportedJournal:
    """`resolve` works on a record until `records` has run to its end."""

    def __init__(self, file: Path) -> None:
        self._file, self._export = file, Export()

    def records(self, mission: str | None = None) -> Iterator[Record]:
        try:
            with open_lines(self._file) as stream:
                for record in self._export.records(stream):
                    if mission in (None, record["mission"]):
                        yield Record(hash=self._export.head, **record)
        except (RejectedError, TypeError) as error:
            raise BrainError(Code.STORAGE, f"{self._file}: {error}") from None

    def resolve(self, data: Any) -> Any:
        return self._export.resolve(data)
