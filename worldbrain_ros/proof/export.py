"""Reads an exported journal, and checks its hash chain on the way. docs/audit.md has the format."""

from __future__ import annotations

import hashlib
import json
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from worldbrain_ros.proof.checker import MALFORMED, RejectedError, Verdict, require
from worldbrain_ros.proof.records import RecordChecker

VERSION = 1
HEADER = b'{"format":"worldbrain-journal","version":%d}\n' % VERSION
GENESIS = "0" * 64
LINE = re.compile(rb'\{"(?:(blob)":"(\w*)","value|hash":"(\w*)","record)":(.*)\}\r?\n', re.DOTALL)
MOST_BYTES = 1 << 30  # in one line, and in one value once its blobs are filled in
_REFERENCE = re.compile(rb'\{"\$blob":"([0-9a-f]{64})"\}')
_ESCAPED_KEY = re.compile(r"\$\$+blob")


class Export:
    """Blobs wait in a temporary file, so a long journal takes little memory."""

    def __init__(self) -> None:
        self.count, self.head = 0, GENESIS  # of the records read so far
        self._spans: dict[str, tuple[int, int]] = {}  # each blob's offset and length
        self._blobs: IO[bytes]

    def records(self, stream: IO[bytes], header: bytes | None = None) -> Iterator[dict[str, Any]]:
        """Each record. Pass `header` if the first line has been read. Raises RejectedError."""
        header = stream.readline(100) if header is None else header
        require(is_export(header), f"It is not a WorldBrain journal of version {VERSION}.")
        self.count, self.head = 0, GENESIS
        with tempfile.TemporaryFile() as self._blobs:
            for line in iter(partial(stream.readline, MOST_BYTES), b""):
                broken = f"The chain is broken after record {self.count}."
                if (match := LINE.fullmatch(line)) is None:
                    raise RejectedError(broken)
                digest, body = (match[2] or match[3] or b"").decode(), match[4]
                require(hashlib.sha256(body).hexdigest() == digest, broken)
                require(all(blob in self._spans for blob in digests_in(body)), broken)
                if match[1]:
                    self._spans[digest] = self._blobs.seek(0, 2), self._blobs.write(body)
                    continue
                try:
                    record = json.loads(body)
                    follows = (record["seq"], record["previous"]) == (self.count + 1, self.head)
                except MALFORMED:
                    follows = False
                require(follows, broken)
                self.count, self.head = self.count + 1, digest
                yield record

    def resolve(self, value: Any) -> Any:
        """A copy of part of a record, with each reference to a blob replaced by its value."""
        room = MOST_BYTES

        def expand(part: dict[str, Any]) -> Any:
            nonlocal room
            if "$blob" not in part:
                return {k[1:] if _ESCAPED_KEY.fullmatch(k) else k: v for k, v in part.items()}
            offset, length = self._spans[part["$blob"]]
            require((room := room - length) >= 0, f"It is larger than {MOST_BYTES >> 20} MiB.")
            self._blobs.seek(offset)
            return parse(self._blobs.read(length))

        def parse(text: bytes) -> Any:
            return json.loads(text, object_hook=expand if b'$blob"' in text else None)

        return parse(json.dumps(value).encode())


def digests_in(text: bytes) -> list[str]:
    """The blobs that encoded text refers to. Within a string, the quotes would be escaped."""
    return [digest.decode() for digest in _REFERENCE.findall(text)]


def is_export(first_line: bytes) -> bool:
    return first_line.rstrip() == HEADER.rstrip()


def verify_export(stream: IO[bytes], header: bytes, head: str | None) -> Verdict:
    """Check the chain and every plan. With `head`, also that this hash is in the chain."""
    export = Export()
    checker, found = RecordChecker(export.resolve), head in (None, GENESIS)
    for record in export.records(stream, header):
        found |= export.head == head
        try:
            if record.get("kind") == "decision":
                checker.check(record.get("data"))  # type: ignore[arg-type]
        except RejectedError as error:
            return Verdict(False, f"Record {export.count}: {error}", "")
    require(found, f"The chain lacks that hash. Its head is {export.head}.")
    return Verdict(True, f"{export.count} records are intact. {checker.summary()}", export.head)
