"""Checks a hash chain, and says where it is broken. Every command that verifies one uses this.

A record comes straight after the blobs that it is the first to need, in the order that it names
them, each after those that it needs itself. So the records leave no choice of the other lines.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from worldbrain_ros.proof.limits import MOST_BYTES, TOO_LARGE, gib, weight
from worldbrain_ros.proof.lines import VERSION, Line, digests_in

GENESIS = "0" * 64
MOST_PROBLEMS = 100
_FIELDS: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(("kind", "caller", "mission", "summary", "previous"), str),
    **dict.fromkeys(("version", "seq"), int),
    "time": (int, float),
    "data": dict,
}
_EDITED = "was edited or cut short: it does not match its hash"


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
    problems: tuple[ChainFault, ...]  # the first hundred at most, in the chain's order
    vouched: int  # the record whose hash was given, or 0

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok


class Chain:
    """Verifies lines in stored order. After a break it resumes from the next record found."""

    def __init__(self, wanted: str | None, most_problems: int = MOST_PROBLEMS) -> None:
        self._wanted = None if wanted is None else wanted.strip().lower()
        self._found = self._wanted in (None, GENESIS)
        self.seq, self.hash = 0, GENESIS
        self.problems: list[ChainFault] = []
        self._patience = most_problems  # Each problem uses one, and each faulty MiB another.
        self._linked = True  # whether the next record must link to self.hash
        self._records = self._dropped = self._vouched = 0

    def report(self, seq: int, where: str, what: str) -> None:
        if self._patience > 0:
            self._patience -= 1
            self.problems.append(ChainFault(seq, where, what))

    def skip_dropped(self, last: int, last_hash: str) -> None:
        self.seq, self.hash, self._dropped = last, last_hash, last
        self._found |= last_hash == self._wanted

    def skip_lost(self, last: int) -> None:
        self.seq, self._linked = last, False

    def feed(self, lines: Iterable[Line], where: str) -> Iterator[dict[str, Any]]:
        """Checks lines that hold their own blobs, and yields each record that has no fault."""
        blobs = _Blobs()
        for line in lines if self._patience > 0 else ():
            patience = self._patience
            if line.is_blob:
                if fault := blobs.add(line):
                    self.report(self.seq + 1, where, f"After record {self.seq}, {fault}.")
                    return
            elif record := self._record(line, blobs, where):
                yield record
            if self._patience < patience:
                self._patience -= len(line.body) >> 20
            if self._patience <= 0:
                return
        if fault := blobs.settle(b""):
            self.report(self.seq + 1, where, f"After record {self.seq}, {fault}.")

    def verdict(self, where: str) -> ChainReport:
        if not self._found:
            causes = "Its newest records were removed, it was rewritten, or it is another journal"
            if self._dropped:
                causes += ", unless that hash is among the records dropped from memory"
            self.report(self.seq + 1, where, f"The chain lacks head {self._wanted!a}. {causes}.")
        head = (self.seq, self.hash)
        return ChainReport(self._records, head, self._dropped, tuple(self.problems), self._vouched)

    def _record(self, line: Line, blobs: _Blobs, where: str) -> dict[str, Any] | None:
        self._records += 1
        expected, before, stray = self.seq + 1, len(self.problems), blobs.settle(line.body)
        record, fault = _parse(line)
        if fault := fault or form_fault(record):
            seq = line.filed_as[0] if line.filed_as else expected
            self.report(seq, where, f"Record {seq} {fault}.")
            self.skip_lost(seq)
            return None
        seq = record["seq"]
        if seq > expected:
            one = seq == expected + 1
            which = f"Record {expected} is" if one else f"Records {expected} to {seq - 1} are"
            self.report(expected, where, f"{which} missing or out of order.")
        elif seq < expected:
            self.report(seq, where, f"Record {seq} is out of order: it follows {self.seq}.")
        elif self._linked and record["previous"] != self.hash:
            what = f"Record {seq} does not follow from the one before: one of them was rewritten."
            self.report(max(self.seq, 1), where, what)
        filed_as = (seq, json.dumps(record["kind"]), json.dumps(record["mission"]))
        if line.filed_as not in (None, filed_as):
            self.report(seq, where, f"Record {seq} is filed under another number, kind or mission.")
        if fault := blobs.fault(line.body):
            self.report(seq, where, f"Record {seq} {fault}.")
        elif stray and seq == expected:
            self.report(seq, where, f"Before record {seq}, {stray}.")
        if line.hash == self._wanted:
            self._found, self._vouched = True, seq
        self._linked = seq >= expected
        if self._linked:
            self.seq, self.hash = seq, line.hash
        return record if len(self.problems) == before else None


class _Blobs:
    """The blobs of one file. Each method gives what is wrong, or an empty string."""

    def __init__(self) -> None:
        self._most = self._room = MOST_BYTES * gib()  # The room is for the waiting blobs.
        self._weights: dict[str, int] = {}  # with the blobs that each refers to
        self._faults: dict[str, str] = {}  # for the records that need them
        self._waiting: dict[str, list[str]] = {}  # since the last record, with their references

    def add(self, line: Line) -> str:
        if line.hash in self._weights:
            return f"blob {line.hash} is given twice"
        self._room -= weight(line.body)
        if self._room < 0:
            return "the blobs are more or larger than one record may have"
        own = _parse(line)[1]
        if fault := f"needs blob {line.hash}, which {own}" if own else self.fault(line.body):
            self._faults[line.hash] = fault
        self._weights[line.hash] = 0 if fault else self._weight(line.body)
        self._waiting[line.hash] = digests_in(line.body)
        return ""

    def fault(self, body: bytes) -> str:
        for digest in digests_in(body):
            if digest in self._faults or digest not in self._weights:
                return self._faults.get(digest, f"needs blob {digest}, which is missing")
        return f"is {TOO_LARGE}" if self._weight(body) > self._most else ""

    def settle(self, body: bytes) -> str:
        """The waiting blobs must be just those that this record is the first to need."""
        given = list(self._waiting)
        needed = list(self._take(digests_in(body)))
        unneeded, self._waiting, self._room = self._waiting, {}, self._most
        if unneeded:
            return f"blob {next(iter(unneeded))} does not belong"
        return "" if given == needed else "the blobs are out of order"

    def _take(self, digests: list[str]) -> Iterator[str]:
        for digest in digests:
            if digest in self._waiting:
                yield from self._take(self._waiting.pop(digest))
                yield digest

    def _weight(self, body: bytes) -> int:
        return weight(body) + sum(self._weights[digest] for digest in digests_in(body))


def form_fault(record: Any) -> str:
    """Why this is not a record, or an empty string."""
    fields = record if isinstance(record, dict) else {}
    if type(version := fields.get("version")) is int and version != VERSION:
        return f"has format {version!s:.20}. Upgrade WorldBrain"
    sound = fields.keys() == _FIELDS.keys() and all(
        isinstance(value, _FIELDS[key]) and type(value) is not bool for key, value in fields.items()
    )
    return "" if sound else "does not have the fields of a record"


def _parse(line: Line) -> tuple[Any, str]:
    """The value, and what is wrong with it. A blob's objects are dropped, to save memory."""
    if hashlib.sha256(line.body).hexdigest() != line.hash:
        return None, _EDITED
    try:
        return json.loads(line.body, object_hook=bool if line.is_blob else None), ""
    except RecursionError:
        return None, "is nested too deeply"
    except ValueError as error:
        return None, f"is not JSON: {error!s:.100}"
