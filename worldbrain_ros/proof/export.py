"""Reads an exported journal, and checks its hash chain on the way. docs/audit.md has the format."""

from __future__ import annotations

import codecs
import gzip
import hashlib
import json
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, cast

from worldbrain_ros.proof.checker import MALFORMED, RejectedError, Verdict, require
from worldbrain_ros.proof.records import RecordChecker

VERSION = 1
HEADER = b'{"format":"worldbrain-journal","version":%d}\n' % VERSION
GENESIS = "0" * 64
_LINE = re.compile(rb'\{"(?:(blob)":"(\w*)","value|hash":"(\w*)","record)":(.*)\}\s*', re.DOTALL)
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
        require(is_export(header), "Its first line is not that of a WorldBrain journal.")
        self.count, self.head = 0, GENESIS
        with tempfile.TemporaryFile() as self._blobs:
            for is_blob, digest, body in split_lines(stream):
                after = f"After record {self.count}, a line"
                intact = hashlib.sha256(body).hexdigest() == digest
                require(intact, f"{after} was edited or cut short: it does not match its hash.")
                complete = all(blob in self._spans for blob in digests_in(body))
                require(complete, f"{after} needs a blob that is missing.")
                if is_blob:
                    self._spans[digest] = self._blobs.seek(0, 2), self._blobs.write(body)
                    continue
                try:
                    record = json.loads(body)
                    follows = (record["seq"], record["previous"]) == (self.count + 1, self.head)
                except MALFORMED:
                    follows = False
                require(follows, f"{after} does not continue the chain.")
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


def open_file(name: str, mode: str) -> IO[bytes]:
    """A file whose name ends in .gz is compressed."""
    return cast("IO[bytes]", (gzip.open if name.endswith(".gz") else open)(name, mode))


def is_export(first_line: bytes) -> bool:
    return first_line.removeprefix(codecs.BOM_UTF8).rstrip() == HEADER.rstrip()


def split_lines(stream: IO[bytes]) -> Iterator[tuple[bool, str, bytes]]:
    """For each line: whether it is a blob, its hash and its body. A malformed one has no hash."""
    for line in iter(partial(stream.readline, MOST_BYTES), b""):
        if match := _LINE.fullmatch(line):
            yield bool(match[1]), (match[2] or match[3] or b"").decode(), match[4]
        elif not line.isspace():
            yield False, "", line


def verify_export(stream: IO[bytes], header: bytes, head: str | None) -> Verdict:
    """Check the chain and every plan. With `head`, also that this hash is in the chain."""
    export = Export()
    checker, vouched = RecordChecker(export.resolve), 0 if head == GENESIS else None
    for record in export.records(stream, header):
        vouched = export.count if export.head == head else vouched
        try:
            if record.get("kind") == "decision":
                checker.check(record.get("data", {}))
        except RejectedError as error:
            return Verdict(False, f"Record {export.count}: {error}", "")
    reason = f"The chain is intact up to record {export.count}. {checker.summary()}"
    if head is not None:
        require(vouched is not None, f"The chain lacks that hash. Its head is {export.head}.")
        reason += f" The given hash vouches for the records up to {vouched}."
    return Verdict(True, reason, export.head)
