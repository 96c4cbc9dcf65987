"""The journal: what was decided, from what and for whom, in a hash chain.

Format, version 1. A record is the canonical JSON (see codec) of `version`, `seq` (from 1), `time`,
`kind`, `caller`, `mission`, `summary`, `data` and `previous`. Its hash is the SHA-256 of that text,
and `previous` is the hash of the record before, or 64 zeros. Blobs are named by their own hashes,
so the chain covers them too.

Size. When the live table holds more than `most_records` or `most_bytes`, its oldest records, a
quarter of either bound, move to a compressed file, in the background. Bytes are those of the
records and of the compressed blobs that they brought in. No blob counts for more than a quarter of
the bound, or a huge world would be archived again with each use. Archives are never deleted. If
one cannot be written, its records stay in the table and a warning is logged. A journal in memory
drops those records instead, logs that, and counts them in its verdict.

What the chain cannot detect. It has no secret, so whoever can write the state folder can remove
the newest records, or rewrite a record and every hash after it. Only a head hash kept elsewhere
shows that, and only up to that head. Nor does it show that a record was true when written.
"""

from __future__ import annotations

import gzip
import logging
import threading
import zlib
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from time import monotonic
from typing import Any, TextIO

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.proof.chain import Chain, ChainReport, form_fault
from worldbrain_ros.proof.checker import RejectedError
from worldbrain_ros.proof.export import metered
from worldbrain_ros.proof.lines import HEADER, VERSION, Line, digests_in
from worldbrain_ros.store.codec import Ref, decode, encode, pack, quote, sha256
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.failures import explained, failure
from worldbrain_ros.store.journal.archive import Archives, Mark, Span
from worldbrain_ros.store.journal.chain import check_file
from worldbrain_ros.store.journal.jsonl import with_blobs

logger = logging.getLogger(__name__)

_END = 2**63 - 1
_KEPT_KEYS, _KEPT_BYTES = 64, 16 << 20  # what `keep` remembers, besides its largest blob
_RETRY_S = 10.0
_ALTERED = "has a journal that was altered or damaged. `worldbrain journal verify` says where"


@dataclass(frozen=True)
class Record:
    seq: int
    time: float
    kind: str
    caller: str
    mission: str
    summary: str
    data: dict[str, Any]  # with its references, which `Journal.resolve` expands
    hash: str
    previous: str
    version: int


class Journal:
    """Safe to share between threads. An in-memory database takes only one."""

    def __init__(
        self, db: Database, most_records: int = 20_000, most_bytes: int = 64 << 20
    ) -> None:
        self._db = db
        self._archives = Archives(db, most_records, most_bytes)
        self._most_for_a_blob = most_bytes // 4
        self._kept: OrderedDict[Hashable, Ref] = OrderedDict()
        self._lock = threading.Lock()  # guards _kept and the archiver's state; never held for I/O
        self._archiver: threading.Thread | None = None
        self._whole = threading.Lock()  # held to keep an in-memory journal from dropping records
        self._trim_again = False
        self._retry_at = 0.0
        self._committed = self._tip()[:2]
        db.before_close(self.settle)

    def keep(self, value: Any | Callable[[], Any], *, key: Hashable | None = None) -> Ref:
        """A reference to put in a record's data, or in another kept value.

        It carries the value, which is stored with the first record that needs it. So it stays
        good after a rollback or an archiving. `value` may be a function that gives the value, and
        is not looked at if `key`, which must identify the content, was used lately.
        """
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key]
        text, inner = encode(value() if callable(value) else value)
        ref = Ref({"$blob": sha256(text)})
        ref.packed = {**self._packed(inner), ref.digest: pack(text)}
        if key is not None:
            self._remember(key, ref)
        return ref

    def append(
        self,
        kind: str,
        *,
        time: float,
        caller: str,
        mission: str = "",
        summary: str,
        data: Mapping[str, Any],
    ) -> int:
        """Adds a record, in the open transaction if there is one, and gives its seq."""
        db = self._db
        record = {"kind": kind, "time": time, "caller": caller, "mission": mission}
        with db.write():
            last, previous, size = self._tip()
            seq = last + 1
            place = {"version": VERSION, "seq": seq, "previous": previous}
            body, refs = encode({**record, **place, "summary": summary, "data": data})
            size += len(body)
            for digest, packed in self._packed(refs).items():
                if not db.query("SELECT 1 FROM blobs WHERE digest = ?", digest):
                    db.execute("INSERT INTO blobs VALUES (?, ?)", digest, packed)
                    size += min(len(packed), self._most_for_a_blob)
                db.execute("INSERT OR REPLACE INTO blob_uses VALUES (?, ?)", digest, seq)
            head = (seq, sha256(body))
            db.execute(
                "INSERT INTO records (seq, hash, kind, mission, bytes_so_far, body)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                *(*head, quote(kind), quote(mission), size, body.decode()),
            )
            due = self._archives.due()
            db.after_commit(lambda: self._appended(head, due))
        return seq

    def head(self) -> tuple[int, str]:
        """The newest record's seq and hash: 0 and zeros if none. It never waits for a writer."""
        if self._db.folder is None and not self._db.in_write:
            return self._committed
        return self._tip()[:2]

    def resolve(self, data: Any) -> Any:
        """A copy of `data` with each reference replaced by its value, which is checked."""
        try:
            return self._resolve(data, Ref(), metered(self._blob))
        except (RejectedError, RecursionError) as error:
            raise failure(self._db.name, _ALTERED, error) from None

    def page(
        self, before: int | None, limit: int, mission: str | None = None, kind: str | None = None
    ) -> list[Record]:
        """Up to `limit` records older than seq `before`, newest first, archives included."""
        last = _END if before is None else max(0, min(before - 1, _END))
        limit = max(0, min(limit, _END))
        wanted = {k: v for k, v in (("mission", mission), ("kind", kind)) if v is not None}
        # A mission has few records and a kind many: the + keeps SQLite off the kind's index.
        only = "".join(f" AND {'+' * i}{column} = ?" for i, column in enumerate(wanted))
        entries = self._archives.live(
            f"seq <= ?{only} ORDER BY seq DESC LIMIT ?", last, *map(quote, wanted.values()), limit
        )
        found = [self._parse(entry) for entry in entries]
        if len(found) == limit:
            return found
        last = found[-1].seq - 1 if found else last
        tags = [f"{column} {quote(value)}" for column, value in wanted.items()]
        for span in reversed(self._archives.spans(1, last, tags)):
            older = [r for r in self._matching(self._archives.read(span), wanted) if r.seq <= last]
            found += older[::-1][: limit - len(found)]
            if len(found) == limit:
                break
        return found

    def records(self, mission: str | None = None) -> Iterator[Record]:
        """Oldest first, archives included, up to the present head."""
        if mission is None:
            return self._matching(self._entries(), {})
        return self._matching(self._entries(quote(mission)), {"mission": mission})

    def latest_of_each(self, before: int | None) -> Iterator[Record]:
        """Each mission's or job's latest record, if that is older than `before`. Newest first."""
        return map(self._parse, self._archives.latest_of_each(before or _END))

    def verify(self, head: str | None = None, since: str | None = None) -> ChainReport:
        """Checks every record and blob, and that `head`, a hash kept elsewhere, is in the chain.

        With `since`, a mission's id, the archives from before that mission are left out.
        """
        chain, name = Chain(head), self._db.name
        if since is not None and (earlier := self._archives.span_before(quote(since))):
            chain.skip_dropped(earlier.last, earlier.hash)
        for (seq,) in self._db.query(
            "SELECT seq FROM records WHERE seq <= (SELECT coalesce(max(last), 0) FROM archives)"
        ):
            chain.report(seq, name, f"Record {seq} is in the live table, where it does not belong.")
        with self._whole:
            walk = self._archives.walk(chain.seq + 1, self._tip().seq)
            for archived, items in groupby(walk, lambda item: isinstance(item, Span)):
                if archived:
                    self._verify_archives(chain, items)
                else:
                    self._verify_live(chain, items)
        return chain.verdict(name)

    def export(self, file: Path | TextIO) -> int:
        """Writes everything as JSON Lines (see proof.lines), and gives the number of records."""
        count = 0
        with explained(file if isinstance(file, Path) else "The export"), ExitStack() as stack:
            stream = stack.enter_context(self._create(file)) if isinstance(file, Path) else file
            stack.enter_context(self._whole)
            stream.write(HEADER.decode())
            for entry in with_blobs(self._entries(), self._archives.blob):
                stream.write(entry.line().decode("ascii", "backslashreplace"))
                count += not entry.is_blob
        return count

    def settle(self) -> None:
        """Waits for any archiving to finish. Not to be called inside a write."""
        while archiver := self._archiver:
            archiver.join()

    def _tip(self) -> Mark:
        return self._archives.marks()[1]

    def _appended(self, head: tuple[int, str], due: bool) -> None:
        self._committed = head
        if not due or monotonic() < self._retry_at:
            return
        if self._db.folder is None:
            if self._whole.acquire(blocking=False):  # Or else the next append will.
                try:
                    self._trim()
                finally:
                    self._whole.release()
            return
        with self._lock:
            self._trim_again = True
            if self._archiver is None:
                archiver = threading.Thread(target=self._archive, name="archiver", daemon=True)
                archiver.start()
                self._archiver = archiver

    def _archive(self) -> None:
        while True:
            with self._lock:
                if not self._trim_again or monotonic() < self._retry_at:
                    self._archiver = None
                    return
                self._trim_again = False
            self._trim()

    def _trim(self) -> None:
        try:
            self._archives.trim()
        except Exception as error:  # The append has succeeded, whatever goes wrong here.
            self._retry_at = monotonic() + _RETRY_S
            logger.warning(
                "The journal is over its size bound and could not be archived. No record is "
                "lost. %s",
                error,
                exc_info=not isinstance(error, BrainError),
            )

    def _remember(self, key: Hashable, ref: Ref) -> None:
        with self._lock:
            self._kept[key] = ref
            sizes = {k: sum(map(len, kept.packed.values())) for k, kept in self._kept.items()}
            del sizes[max(sizes, key=sizes.__getitem__)]
            while len(sizes) > _KEPT_KEYS or sum(sizes.values()) > _KEPT_BYTES:
                oldest = next(iter(sizes))
                del sizes[oldest], self._kept[oldest]

    def _packed(self, refs: Iterable[Ref]) -> dict[str, bytes]:
        """Every blob that these need. One from a record that was read is fetched again."""
        packed: dict[str, bytes] = {}
        for ref in refs:
            if ref.packed:
                packed.update(ref.packed)
            else:
                text = self._blob(ref)
                packed.update(self._packed(Ref({"$blob": d}) for d in digests_in(text)))
                packed[ref.digest] = pack(text)
        return packed

    def _blob(self, ref: Ref) -> bytes:
        if ref.packed:
            return zlib.decompress(ref.packed[ref.digest])
        text = self._archives.blob(ref.digest, ref.archive)
        if text is None and self._db.folder is None:
            raise failure(self._db.name, "has dropped that record's inputs. Use a state folder")
        if text is None or sha256(text) != ref.digest:
            raise failure(self._db.name, _ALTERED, f"blob {ref.digest} is missing or edited")
        return text

    def _resolve(self, data: Any, outer: Ref, read: Callable[[Ref], bytes]) -> Any:
        if isinstance(data, Ref):
            if data.digest in outer.packed:
                data.packed = outer.packed
            value = decode(text := read(data), data.archive)
            return self._resolve(value, data, read) if digests_in(text) else value
        if isinstance(data, Mapping):
            return {key: self._resolve(item, outer, read) for key, item in data.items()}
        if isinstance(data, list | tuple):
            return [self._resolve(item, outer, read) for item in data]
        return data

    def _entries(self, mission: str | None = None) -> Iterator[Line]:
        for item in self._archives.walk(1, self._tip().seq, mission):
            if isinstance(item, Span):
                yield from (entry for entry in self._archives.read(item) if not entry.is_blob)
            else:
                yield item

    def _matching(self, entries: Iterable[Line], wanted: Mapping[str, str]) -> Iterator[Record]:
        signs = [f'"{field}":{quote(value)}'.encode() for field, value in wanted.items()]
        for entry in entries:
            if not entry.is_blob and all(sign in entry.body for sign in signs):
                record = self._parse(entry)
                if all(quote(getattr(record, f)) == quote(value) for f, value in wanted.items()):
                    yield record

    def _parse(self, entry: Line) -> Record:
        try:
            fields = decode(entry.body, entry.archive)
        except (TypeError, ValueError, RecursionError) as error:
            raise failure(self._db.name, _ALTERED, error) from error
        if fault := form_fault(fields):
            raise failure(self._db.name, _ALTERED, f"a record {fault}")
        return Record(hash=entry.hash, **fields)

    def _verify_archives(self, chain: Chain, spans: Iterable[Any]) -> None:
        for span in spans:
            if file := self._archives.file(span):
                check_file(chain, file, span.last)
            else:
                chain.skip_dropped(span.last, span.hash)

    def _verify_live(self, chain: Chain, entries: Iterable[Any]) -> None:
        since = chain.seq + 1  # A blob may have left the table only with one of these records.
        blobs = with_blobs(entries, partial(self._archives.blob, since=since))
        deque(chain.feed(blobs, self._db.name), 0)

    def _create(self, file: Path) -> TextIO:
        folder = self._db.folder
        if folder and file.exists() and file.resolve().is_relative_to(folder.resolve()):
            raise failure(file, "is part of the state folder. Export to another file")
        if file.name.endswith(".gz"):
            return gzip.open(file, "wt", encoding="ascii", newline="")
        return file.open("w", encoding="ascii", newline="")
