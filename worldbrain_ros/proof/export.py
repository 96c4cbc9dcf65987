"""Reads an exported journal, and checks its hash chain on the way. docs/audit.md has the format."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from worldbrain_ros.proof.chain import Chain
from worldbrain_ros.proof.checker import RejectedError, Verdict, require
from worldbrain_ros.proof.limits import MOST_BYTES, TOO_LARGE, gib, weight
from worldbrain_ros.proof.lines import Line, split_lines
from worldbrain_ros.proof.packed import PLAN_KINDS
from worldbrain_ros.proof.records import RecordChecker

_ESCAPED_KEY = re.compile(r"\$\$+blob")


class Export:
    """Blobs wait in a temporary file, so a long journal takes little memory."""

    def __init__(self) -> None:
        self.chain: Chain  # of the records read so far
        self._spans: dict[str, tuple[int, int]] = {}  # each blob's offset and length
        self._blobs: IO[bytes]

    def records(
        self, stream: IO[bytes], header: bytes, head: str | None = None
    ) -> Iterator[dict[str, Any]]:
        """Each record after the first line. Raises RejectedError, also if none has hash `head`."""
        self.chain = Chain(head, most_problems=1)
        with tempfile.TemporaryFile() as self._blobs:
            yield from self.chain.feed(self._keeping_blobs(split_lines(stream, header)), "")
        if problems := self.chain.verdict("").problems:
            raise RejectedError(problems[0].what)

    def resolve(self, value: Any) -> Any:
        """A copy of part of a record, with each reference to a blob replaced by its value."""
        read = metered(self._read)

        def expand(part: dict[str, Any]) -> Any:
            if "$blob" not in part:
                return {k[1:] if _ESCAPED_KEY.fullmatch(k) else k: v for k, v in part.items()}
            return parse(read(part["$blob"]).decode())

        def parse(text: str) -> Any:
            return json.loads(text, object_hook=expand if '$blob"' in text else None)

        return parse(json.dumps(value))

    def _keeping_blobs(self, lines: Iterable[Line]) -> Iterator[Line]:
        for line in lines:
            yield line
            if line.is_blob:
                self._spans[line.hash] = self._blobs.seek(0, 2), self._blobs.write(line.body)

    def _read(self, digest: str) -> bytes:
        offset, length = self._spans[digest]
        self._blobs.seek(offset)
        return self._blobs.read(length)


def metered(read: Callable[[Any], bytes]) -> Callable[[Any], bytes]:
    """Wraps a reader of blobs. It raises RejectedError once it has given more than one record's."""
    room = MOST_BYTES * gib()

    def counted(reference: Any) -> bytes:
        nonlocal room
        room -= weight(text := read(reference))
        require(room >= 0, f"It is {TOO_LARGE}.")
        return text

    return counted


def verify_export(stream: IO[bytes], header: bytes, head: str | None) -> Verdict:
    """Check the chain and every plan. With `head`, also that this hash is in the chain."""
    export = Export()
    checker = RecordChecker(export.resolve)
    for record in export.records(stream, header, head):
        try:
            if record["kind"] in PLAN_KINDS:
                checker.check(record["data"])
        except RejectedError as error:
            return Verdict(False, f"Record {record['seq']}: {error}", "")
    chain = export.chain.verdict("")
    reason = f"The chain is intact up to record {chain.records}. {checker.summary()}"
    if head is not None:
        reason += f" The given hash vouches for the records up to {chain.vouched}."
    return Verdict(True, reason, chain.head[1])
