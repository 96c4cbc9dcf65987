"""Checks a hash chain, and says where it is broken."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.proof.export import GENESIS, VERSION, digests_in
from worldbrain_ros.store.codec import quote, sha256
from worldbrain_ros.store.journal.jsonl import Line, read_file

_MOST_PROBLEMS = 100


@dataclass(frozen=True)
class ChainFault:
    seq: int  # the first record affected
    where: str  # the file
    what: str  # a sentence


@dataclass(frozen=True)
class ChainReport:
    records: int  # how many were read
    head: tuple[int, str]
    dropped: int  # how many of the oldest an in-memory journal no longer has
    problems: tuple[ChainFault, ...]  # the first hundred, in the chain's order
    vouched: int  # the record whose hash was given, or 0

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok


class Chain:
    """Verifies entries in stored order. After a break it resumes from the next record found."""

    def __init__(self, wanted: str | None) -> None:
        self._wanted = None if wanted is None else wanted.strip().lower()
        self._found = self._wanted in (None, GENESIS)
        self._vouched = 0
        self.seq, self._hash = 0, GENESIS
        self._linked = True  # whether the next record must link to self._hash
        self._records = self._dropped = 0
        self._problems: list[ChainFault] = []
        self._blobs: dict[str, str] = {}  # what is wrong with each, if anything

    def report(self, seq: int, where: str, what: str) -> None:
        if len(self._problems) < _MOST_PROBLEMS:
            self._problems.append(ChainFault(seq, where, what))

    def skip_dropped(self, last: int, last_hash: str) -> None:
        self.seq, self._hash, self._dropped = last, last_hash, last
        self._found |= last_hash == self._wanted

    def read_file(self, file: Path, last: int | None = None) -> None:
        """A file must hold its own blobs, and reach record `last` if that is known."""
        self._blobs = {}
        try:
            self.feed(read_file(file), str(file))
            ending = "The file is truncated."
        except BrainError as error:
            ending = error.message
            if last is None or self.seq >= last:
                self.report(self.seq + 1 if last is None else last, str(file), ending)
        if last is not None and self.seq < last:
            lost = f"Records {self.seq + 1} to {last} cannot be read from their archive."
            self.report(self.seq + 1, str(file), f"{lost} {ending}")
            self.seq, self._linked = last, False
        self._blobs = {}

    def feed(self, entries: Iterable[Line], where: str) -> None:
        for entry in entries:
            if not entry.is_blob:
                self._record(entry, where)
            elif sha256(entry.body) != entry.hash:
                self._blobs[entry.hash] = f"blob {entry.hash}, which was edited"
            else:
                self._blobs.setdefault(entry.hash, self._blob_fault(entry.body))

    def verdict(self, where: str) -> ChainReport:
        if not self._found:
            causes = "Its newest records were removed, it was rewritten, or it is another journal"
            if self._dropped:
                causes += ", unless that hash is among the records dropped from memory"
            self.report(self.seq + 1, where, f"The chain lacks head {self._wanted!a}. {causes}.")
        head = (self.seq, self._hash)
        return ChainReport(self._records, head, self._dropped, tuple(self._problems), self._vouched)

    def _blob_fault(self, body: bytes) -> str:
        faults = (self._blobs.get(d, f"blob {d}, which is missing") for d in digests_in(body))
        return next(filter(None, faults), "")

    def _record(self, entry: Line, where: str) -> None:
        self._records += 1
        expected = self.seq + 1
        fields = _fields(entry)
        if fields is None:
            seq = entry.filed_as[0] if entry.filed_as else expected
            what = f"Record {seq} was edited or cut short: it does not match its hash."
            self.report(seq, where, what)
            self.seq, self._hash, self._linked = seq, entry.hash, False
            return
        version, previous, filed_as = fields
        seq = filed_as[0]
        if seq > expected:
            one = seq == expected + 1
            which = f"Record {expected} is" if one else f"Records {expected} to {seq - 1} are"
            self.report(expected, where, f"{which} missing or out of order.")
        elif seq < expected:
            self.report(seq, where, f"Record {seq} is out of order: it follows {self.seq}.")
        elif self._linked and previous != self._hash:
            what = f"Record {seq} does not follow from the one before: one of them was rewritten."
            self.report(max(self.seq, 1), where, what)
        if entry.filed_as not in (None, filed_as):
            self.report(seq, where, f"Record {seq} is filed under another number, kind or mission.")
        if version != VERSION:
            self.report(seq, where, f"Record {seq} has format {version}. Upgrade WorldBrain.")
        if fault := self._blob_fault(entry.body):
            self.report(seq, where, f"Record {seq} needs {fault}.")
        if entry.hash == self._wanted:
            self._found, self._vouched = True, seq
        self._linked = seq >= expected
        if self._linked:
            self.seq, self._hash = seq, entry.hash


def verify_chain_in(file: Path, head: str | None = None) -> ChainReport:
    """Checks a whole journal that was exported from a state folder."""
    chain = Chain(head)
    chain.read_file(file)
    return chain.verdict(str(file))


def _fields(entry: Line) -> tuple[int, str, tuple[int, str, str]] | None:
    if sha256(entry.body) != entry.hash:
        return None
    try:
        record = json.loads(entry.body)
        filed_as = (int(record["seq"]), quote(record["kind"]), quote(record["mission"]))
        return record["version"], record["previous"], filed_as
    except (ValueError, TypeError, KeyError):
        return None
