"""The journal as JSON Lines, which is the form of exports and, gzipped, of archives.

    {"format":"worldbrain-journal","version":1}
    {"blob":"DIGEST","value":VALUE}
    {"hash":"HASH","record":RECORD}

DIGEST and HASH are the SHA-256 of the bytes of VALUE and RECORD as they stand on the line. Each
blob comes before the first record that needs it, so a file needs nothing outside itself.
"""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from worldbrain_ros.proof.export import VERSION, digests_in, is_export, open_file, split_lines
from worldbrain_ros.store.failures import DAMAGED, explained, failure


class Line(NamedTuple):
    """A record or a blob as it is stored, not yet parsed or checked."""

    hash: str
    body: bytes
    is_blob: bool = False
    archive: int | None = None  # the last record of the archive that it came from
    filed_as: tuple[int, str, str] | None = None  # its seq, kind and mission in the live table

    def line(self) -> bytes:
        form = b'{"blob":"%s","value":%s}\n' if self.is_blob else b'{"hash":"%s","record":%s}\n'
        return form % (self.hash.encode(), self.body)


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
            with open_file(str(file), "rb") as stream:
                yield stream
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise failure(file, DAMAGED, error) from error


def read_file(file: Path, archive: int | None = None) -> Iterator[Line]:
    """A malformed line is given as a record with no hash."""
    with open_lines(file) as stream:
        if not is_export(stream.readline()):
            raise failure(file, f"is not a WorldBrain journal, or not in export format {VERSION}")
        for is_blob, digest, body in split_lines(stream):
            yield Line(digest, body, is_blob, archive)
