"""Storage of journal entries: the newest in the live table, the rest in archive files.

An archive is journal/FIRST-LAST-HASH.jsonl.gz in the state folder. It is written and synced with
no lock on the database, and one short transaction then lists it and removes its records. A crash
in between leaves the records in the table, to be archived again. Readers query the table first
and then the list of archives, so they miss no record that is archived in between.
"""

from __future__ import annotations

import gzip
import json
import logging
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from worldbrain_ros.proof.chain import GENESIS
from worldbrain_ros.proof.limits import MOST_BYTES, gib
from worldbrain_ros.proof.lines import HEADER, Line
from worldbrain_ros.store.codec import pack, quote
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.failures import explained, failure
from worldbrain_ros.store.journal.jsonl import read_file, with_blobs
from worldbrain_ros.store.locks import try_lock

logger = logging.getLogger(__name__)


class Span(NamedTuple):
    """The records of one archive."""

    first: int
    last: int
    hash: str  # the last one's


class Mark(NamedTuple):
    """A point in the chain."""

    seq: int = 0
    hash: str = GENESIS
    bytes_so_far: int = 0


class Archives:
    """The live table and the archives of one journal."""

    def __init__(self, db: Database, most_records: int, most_bytes: int) -> None:
        self._db = db
        self._folder = db.folder / "journal" if db.folder else None
        self._most_records, self._most_bytes = most_records, most_bytes
        self._opened: tuple[int | None, dict[str, bytes]] = (None, {})  # one archive's blobs

    def file(self, span: Span) -> Path | None:
        """None in memory. The hash avoids name clashes with an earlier journal's files."""
        name = f"{span.first:012}-{span.last:012}-{span.hash[:12]}.jsonl.gz"
        return self._folder / name if self._folder else None

    def marks(self) -> tuple[Mark, Mark]:
        """The newest record that has been archived, and the newest of all."""
        newest = (
            "SELECT * FROM"
            " (SELECT '{0}', {1}, hash, bytes_so_far FROM {0} ORDER BY {1} DESC LIMIT 1)"
        )
        rows = self._db.query(
            f"{newest.format('archives', 'last')} UNION ALL {newest.format('records', 'seq')}"
        )
        marks = {table: Mark(*mark) for table, *mark in rows}
        archived = marks.get("archives", Mark())
        return archived, max(archived, marks.get("records", archived))

    def spans(self, first: int, last: int, tags: Iterable[str] = ()) -> list[Span]:
        """The archives that overlap these records and have all the tags, oldest first."""
        tags = list(tags)
        tagged = " AND last IN (SELECT last FROM archive_tags WHERE tag = ?)" * len(tags)
        rows = self._db.query(
            f"SELECT first, last, hash FROM archives WHERE last >= ? AND first <= ?{tagged}"
            " ORDER BY last",
            *(first, last, *tags),
        )
        return [Span(*row) for row in rows]

    def span_before(self, mission: str) -> Span | None:
        """The last archive that is older than all of a mission's records. `mission` is quoted."""
        rows = self._db.query(
            "SELECT first, last, hash FROM archives WHERE last <"
            " (SELECT coalesce(min(last), 1e19) FROM archive_tags WHERE tag = ?)"
            " ORDER BY last DESC LIMIT 1",
            f"mission {mission}",
        )
        return Span(*rows[0]) if rows else None

    def latest_of_each(self, before: int) -> Iterator[Line]:
        """The last record of each mission, if its seq is below `before`. Newest first."""
        live = self._db.query("SELECT max(seq), mission FROM records GROUP BY mission")
        for seq, mission in sorted(live, reverse=True):
            if seq < before and mission != '""':
                yield from self.live("seq = ?", seq)
        seen = {'""', *(mission for _, mission in live)}
        for span in reversed(self.spans(1, before - 1)):
            records = [entry for entry in self.read(span) if not entry.is_blob]
            for seq, entry in reversed(list(enumerate(records, span.first))):
                if (mission := _mission_of(entry)) not in seen:
                    seen.add(mission)
                    later = self.spans(span.last + 1, 2**63 - 1, [f"mission {mission}"])
                    if seq < before and not later:
                        yield entry

    def read(self, span: Span) -> Iterator[Line]:
        file = self.file(span)
        return read_file(file, span.last) if file else iter(())

    def live(self, where: str, *values: Any) -> list[Line]:
        rows = self._db.query(
            "SELECT seq, kind, mission, CAST(hash AS TEXT), CAST(body AS BLOB) FROM records"
            f" WHERE {where}",
            *values,
        )
        return [Line(row[3], row[4], filed_as=row[:3]) for row in rows]

    def walk(self, first: int, last: int, mission: str | None = None) -> Iterator[Span | Line]:
        """Archives and live records in order. `mission` is quoted, and filters both."""
        only, values = ("AND mission = ?", [mission]) if mission else ("", [])
        while first <= last:
            where = f"seq BETWEEN ? AND ? {only} ORDER BY seq LIMIT 200"
            entries = self.live(where, first, last, *values)
            if spans := self.spans(first, last, (f"mission {name}" for name in values)):
                for span in spans:
                    if first <= span.first and span.last <= last:
                        yield span
                    else:  # It was archived during this walk, which needs only part of it.
                        records = (entry for entry in self.read(span) if not entry.is_blob)
                        yield from islice(
                            records, max(first - span.first, 0), last - span.first + 1
                        )
                first = spans[-1].last + 1
            elif entries and entries[-1].filed_as:
                yield from entries
                first = entries[-1].filed_as[0] + 1
            else:
                return

    def blob(self, digest: str, archive: int | None = None, since: int = 0) -> bytes | None:
        """A blob's unverified text: from `archive`, the table, or an archive from `since` on."""
        if archive is not None and (text := self._archived_blob(digest, archive)) is not None:
            return text
        rows = self._db.query("SELECT CAST(body AS BLOB) FROM blobs WHERE digest = ?", digest)
        for (body,) in rows:
            with suppress(zlib.error):
                inflater = zlib.decompressobj()
                text = inflater.decompress(body, most := MOST_BYTES * gib())
                if len(text) == most:
                    raise failure(self._db.name, f"has a blob of {gib()} GiB or more", digest)
                if inflater.eof and not inflater.unused_data:
                    return text
            return b"null"  # Fails its digest, so it shows as edited and not as removed.
        [(last,)] = self._db.query(
            "SELECT max(last) FROM archive_tags WHERE tag = ? AND last >= ?",
            f"blob {digest}",
            since,
        )
        return None if last is None else self._archived_blob(digest, last)

    def due(self) -> bool:
        return self._next_span() is not None

    def trim(self) -> None:
        """Archives until the table is within bounds, unless another process is doing so."""
        if self._folder is None:
            while span := self._next_span():
                self._remove(span, ())
                logger.warning(
                    "The journal is in memory and full: records %d to %d were dropped. "
                    "Give it a state folder to keep them all.",
                    *span[:2],
                )
        elif lock := try_lock(self._folder / "lock"):
            with closing(lock):
                while (span := self._next_span()) and (file := self.file(span)):
                    self._remove(span, self._write(span, file))
                    logger.info("Journal records %d to %d were moved to %s.", *span[:2], file)

    def _archived_blob(self, digest: str, last: int) -> bytes | None:
        opened, blobs = self._opened
        if opened != last:
            entries = (entry for span in self.spans(last, last) for entry in self.read(span))
            blobs = {entry.hash: pack(entry.body) for entry in entries if entry.is_blob}
            self._opened = (last, blobs)
        return zlib.decompress(blobs[digest]) if digest in blobs else None

    def _next_span(self) -> Span | None:
        """If the table exceeds a limit, its oldest records: a quarter of that, never the head."""
        (done, _, done_bytes), (head, _, total) = self.marks()
        if head - done <= self._most_records and total - done_bytes <= self._most_bytes:
            return None
        rows = self._db.query(
            "SELECT seq, hash FROM records WHERE seq > ? AND seq < ?"
            " AND (seq >= ? OR bytes_so_far >= ?) ORDER BY seq LIMIT 1",
            *(done, head, done + self._most_records // 4, done_bytes + self._most_bytes // 4),
        )
        return Span(done + 1, *rows[0]) if rows else None

    def _write(self, span: Span, file: Path) -> set[str]:
        """Copies the records verbatim, so that tampering stays evident. Returns their tags."""
        tags: set[str] = set()
        records = (item for item in self.walk(span.first, span.last) if isinstance(item, Line))
        partial = file.with_name("partial")
        with explained(file):
            try:
                with partial.open("wb") as raw:
                    with gzip.GzipFile(file.name, "wb", 3, raw, mtime=0) as stream:
                        stream.write(HEADER)
                        for entry in with_blobs(records, self.blob):
                            stream.write(entry.line())
                            if entry.filed_as:
                                _, kind, mission = entry.filed_as
                                tags |= {f"kind {kind}", f"mission {mission}"}
                            else:
                                tags.add(f"blob {entry.hash}")
                    raw.flush()
                    os.fsync(raw.fileno())
                partial.replace(file)
            finally:
                with suppress(OSError):
                    partial.unlink()
            _sync(file.parent)
            _sync(file.parent.parent)
        return tags

    def _remove(self, span: Span, tags: Iterable[str]) -> None:
        execute = self._db.execute
        with self._db.write():
            execute(
                "INSERT INTO archives (first, last, hash, bytes_so_far)"
                " SELECT ?, seq, hash, bytes_so_far FROM records WHERE seq = ?",
                *span[:2],
            )
            for tag in sorted(tags):
                execute("INSERT INTO archive_tags VALUES (?, ?)", tag, span.last)
            execute("DELETE FROM records WHERE seq BETWEEN ? AND ?", *span[:2])
            unused = "FROM blob_uses WHERE last <= ?"
            execute(f"DELETE FROM blobs WHERE digest IN (SELECT digest {unused})", span.last)
            execute(f"DELETE {unused}", span.last)


def _sync(folder: Path) -> None:
    if os.name == "posix":  # Elsewhere a folder cannot be opened.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _mission_of(entry: Line) -> str:
    """Quoted. Empty for a damaged record, which is for `Journal.verify` to report."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        return quote(json.loads(entry.body)["mission"])
    return '""'
