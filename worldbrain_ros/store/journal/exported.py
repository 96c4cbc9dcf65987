"""An exported journal, read like a stored one."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from worldbrain_ros.proof.export import Export
from worldbrain_ros.proof.lines import read_header
from worldbrain_ros.store.journal.journal import Record
from worldbrain_ros.store.journal.jsonl import open_lines


class ExportedJournal:
    """`resolve` works on a record until `records` has run to its end."""

    def __init__(self, file: Path) -> None:
        self._file, self._export = file, Export()

    def records(self, mission: str | None = None) -> Iterator[Record]:
        with open_lines(self._file) as stream:
            for record in self._export.records(stream, read_header(stream)):
                if mission in (None, record["mission"]):
                    yield Record(hash=self._export.chain.hash, **record)

    def resolve(self, data: Any) -> Any:
        return self._export.resolve(data)
