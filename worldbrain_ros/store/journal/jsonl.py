"""Puts stored lines in the order of an export or an archive, and reads such files."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.proof.checker import RejectedError
from worldbrain_ros.proof.lines import Line, digests_in, open_file, read_header, split_lines
from worldbrain_ros.store.failures import DAMAGED, explained, failure


def with_blobs(
    records: Iterable[Line], find: Callable[[str, int | None], bytes | None]
) -> Iterator[Line]:
    """The records, each after the blobs it is first to need. What is missing stays missing."""
    seen: set[str] = set()

    def needed_by(body: bytes, archive: int | None) -> Iterator[Line]:
        for digest in digests_in(body):
            if digest not in seen and (text := find(digest, archive)) is not None:
                seen.add(digest)
                yield from needed_by(text, archive)
                yield Line(digest, text, is_blob=True)

    for record in records:
        yield from needed_by(record.body, record.archive)
        yield record


@contextmanager
def open_lines(file: Path) -> Iterator[IO[bytes]]:
    """An export or an archive. A failure to read it is raised as a BrainError."""
    with explained(file):
        if not file.exists():
            raise failure(file, "is missing. Put it back from wherever it was moved")
        try:
            with open_file(str(file)) as stream:
                yield stream
        except (gzip.BadGzipFile, zlib.error) as error:
            raise failure(file, DAMAGED, error) from error
        except RejectedError as error:
            raise BrainError(Code.STORAGE, f"{file}: {error}") from None


def read_file(file: Path, archive: int | None = None) -> Iterator[Line]:
    with open_lines(file) as stream:
        yield from split_lines(stream, read_header(stream), archive)
