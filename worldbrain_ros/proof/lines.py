"""The journal as JSON Lines, which is the form of exports and, gzipped, of archives.

    {"format":"worldbrain-journal","version":1}
    {"blob":"DIGEST","value":VALUE}
    {"hash":"HASH","record":RECORD}

DIGEST and HASH are the SHA-256 of the bytes of VALUE and RECORD as they stand on the line. Every
other byte is fixed, but for a byte order mark, CRLF throughout, and the newlines at the end.
"""

from __future__ import annotations

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from worldbrain_ros.proof.checker import require
from worldbrain_ros.proof.limits import MOST_BYTES, gib

VERSION = 1
HEADER = b'{"format":"worldbrain-journal","version":%d}\n' % VERSION
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?%s(\r?\n|)" % re.escape(HEADER.rstrip()))
_LINE = re.compile(
    rb'\{"(?:blob":"([0-9a-f]{64})","value|hash":"([0-9a-f]{64})","record)":(.*)\}(\r?\n|)'
)
_BLANK_END = re.compile(rb"(?:\n{0,16}|(?:\r\n){0,16})(?: \r?\n)?")
_REFERENCE = re.compile(rb'\{"\$blob":"([0-9a-f]{64})"\}')
_GZIP_HEADER = re.compile(rb"\x1f\x8b\x08(?:\0|\x08.{6}[^\0]{0,255}\0)", re.DOTALL)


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


def digests_in(text: bytes) -> list[str]:
    """The blobs that encoded text refers to. Within a string, the quotes would be escaped."""
    return [digest.decode() for digest in _REFERENCE.findall(text)]


def read_header(stream: IO[bytes]) -> bytes:
    return stream.readline(100)


def is_export(header: bytes) -> bool:
    return _HEADER.fullmatch(header) is not None


def split_lines(stream: IO[bytes], header: bytes, archive: int | None = None) -> Iterator[Line]:
    """The lines after `header`. Raises RejectedError at the first that has another form."""
    require(is_export(header), f"It is not a WorldBrain journal, or not in format {VERSION}.")
    endings = (b"", header[header.index(b"}") + 1 :])
    most, number = MOST_BYTES * gib(), 2
    while len(line := stream.readline(most)) < most and (match := _LINE.fullmatch(line)):
        require(match[4] in endings, f"Line {number} mixes LF and CRLF endings with the first.")
        yield Line((match[1] or match[2]).decode(), match[3], bool(match[1]), archive)
        number += 1
    require(len(line) < most, f"Line {number} is longer than --gib allows.")
    ended = len(line) < 100 and _BLANK_END.fullmatch(line + stream.read(100))
    require(ended, f"Line {number} was edited or cut short: it is not a record or a blob.")


@contextmanager
def open_file(name: str) -> Iterator[IO[bytes]]:
    """For reading. A file whose name ends in .gz is compressed."""
    with open(name, "rb") as file:  # noqa: PTH123
        yield io.BufferedReader(_Member(file), 1 << 16) if name.endswith(".gz") else file


class _Member(io.RawIOBase):
    """One gzip member and nothing else. `gzip.open` skips comments, padding and empty members."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._inflater = file, zlib.decompressobj(wbits=31)
        self._unread = file.read(1024)
        if not _GZIP_HEADER.match(self._unread):
            raise gzip.BadGzipFile("it is not gzip, or its header holds more than a name and time")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._inflater.eof:
            packed = self._unread or self._file.read(1 << 16)
            text = self._inflater.decompress(packed, len(buffer))
            self._unread = self._inflater.unconsumed_tail
            if text:
                buffer[: len(text)] = text
                return len(text)
            if not packed:
                raise gzip.BadGzipFile("it is cut short")
        if self._inflater.unused_data or self._file.read(1):
            raise gzip.BadGzipFile("something follows its compressed data")
        return 0
