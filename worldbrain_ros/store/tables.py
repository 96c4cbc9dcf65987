"""Tables of JSON values: anything by key, runs along edges, missions and jobs."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.jobs.machine.state import Job
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.store.codec import dumps, quote
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.forms import jobs as job_forms
from worldbrain_ros.store.forms.convert import dump, load
from worldbrain_ros.store.owners import Owners
from worldbrain_ros.store.rows import deflated, inflated


class KeyValueTable:
    """A key-value table for each world."""

    _ROW = "shelf = ? AND world = ? AND key = ?"

    def __init__(self, db: Database, name: str) -> None:
        self._db = db
        self._name = quote(name)
        self._deflates = name == "knowledge"  # It has a row for every edge that was driven.

    def get(self, world: str, key: str) -> Any | None:
        rows = self._db.query(f"SELECT body FROM shelves WHERE {self._ROW}", *self._at(world, key))
        return self._loads(rows[0][0]) if rows else None

    def put(self, world: str, key: str, value: Any) -> None:
        self._db.execute(
            "INSERT INTO shelves (shelf, world, key, body) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (shelf, world, key) DO UPDATE SET body = excluded.body",
            *self._at(world, key),
            deflated(dumps(value)) if self._deflates else dumps(value),
        )

    def delete(self, world: str, key: str) -> None:
        self._db.execute(f"DELETE FROM shelves WHERE {self._ROW}", *self._at(world, key))

    def items(self, world: str) -> dict[str, Any]:
        """In order of first insertion."""
        rows = self._db.query(
            "SELECT key, body FROM shelves WHERE shelf = ? AND world = ? ORDER BY id",
            self._name,
            quote(world),
        )
        return {self._db.loads(key): self._loads(body) for key, body in rows}

    def by_world(self, key: str) -> dict[str, Any]:
        """Every world's value for one key, in order of first insertion."""
        rows = self._db.query(
            "SELECT world, body FROM shelves WHERE shelf = ? AND key = ? ORDER BY id",
            self._name,
            quote(key),
        )
        return {self._db.loads(world): self._loads(body) for world, body in rows}

    def _loads(self, body: str | bytes) -> Any:
        return self._db.loads(inflated(body))

    def _at(self, world: str, key: str) -> tuple[str, str, str]:
        return self._name, quote(world), quote(key)


class Runs:
    """Every observed attempt at an edge."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, world: str, run: Run) -> None:
        fields = dump(run)
        self._db.execute(
            "INSERT INTO runs (world, src, dst, body) VALUES (?, ?, ?, ?)",
            quote(world),
            *map(quote, fields.pop("transition")),
            deflated(dumps(fields)),
        )

    def read(self, world: str, limit: int) -> list[Run]:
        """The newest `limit`, oldest first."""
        rows = self._db.query(
            "SELECT '[' || src || ',' || dst || ']', body FROM runs"
            " WHERE world = ? ORDER BY id DESC LIMIT ?",
            quote(world),
            max(limit, 0),
        )
        loads = self._db.loads
        return [
            load(Run, {"transition": loads(ends), **loads(inflated(body))})
            for ends, body in reversed(rows)
        ]

    def worlds(self) -> list[str]:
        """The worlds that have runs."""
        rows = self._db.query("SELECT DISTINCT world FROM runs ORDER BY world")
        return [self._db.loads(world) for (world,) in rows]

    def rename(self, world: str, old: str, new: str) -> None:
        """Follows a place's change of name."""
        with self._db.write():
            for end in ("src", "dst"):
                self._db.execute(
                    f"UPDATE runs SET {end} = ? WHERE world = ? AND {end} = ?",
                    *map(quote, (new, world, old)),
                )


class Missions:
    """The last known state of every mission. A running one has an owner."""

    def __init__(self, db: Database, owners: Owners | None = None) -> None:
        self._db, self._owners = db, owners or Owners(db)

    def save(self, world: str, mission: dict[str, Any]) -> None:
        """Adds or replaces it. One that has ended cannot be saved as running again."""
        running, request = mission["state"] == "running", mission.get("request_id")
        with self._db.write():
            self._db.execute(
                "INSERT INTO missions (id, world, request, owner, body, ended)"
                " VALUES (?, ?, ?, ?, ?, CASE WHEN ? THEN NULL"
                "  ELSE (SELECT coalesce(max(ended), 0) + 1 FROM missions) END)"
                " ON CONFLICT (id) DO UPDATE SET world = excluded.world,"
                "  request = excluded.request, owner = excluded.owner, body = excluded.body,"
                "  ended = coalesce(ended, excluded.ended)"
                " WHERE ended IS NULL OR excluded.ended IS NOT NULL",
                quote(mission["id"]),
                quote(world),
                quote(request) if request else None,
                self._owners.claim() if running else "",
                dumps(mission),
                running,
            )

    def get(self, mission_id: str) -> dict[str, Any] | None:
        return self._newest("id = ?", quote(mission_id))

    def by_request(self, request_id: str) -> dict[str, Any] | None:
        """The newest with that request id. An empty id matches none."""
        return self._newest("request = ?", quote(request_id))

    def latest(self) -> dict[str, Any] | None:
        """The one that was first saved most recently."""
        return self._newest("1")

    def ended_since(self, world: str, cursor: int) -> tuple[list[dict[str, Any]], int]:
        """Those that ended after `cursor` (0 at first), in that order, and the next cursor."""
        rows = self._db.query(
            "SELECT ended, body FROM missions WHERE world = ? AND ended > ? ORDER BY ended",
            quote(world),
            cursor,
        )
        return [self._db.loads(body) for _, body in rows], rows[-1][0] if rows else cursor

    def orphans(self) -> list[tuple[str, dict[str, Any]]]:
        """The world and the mission, for each that is running although its owner has gone."""
        running = "SELECT owner, world, body FROM missions WHERE ended IS NULL ORDER BY number"
        owners = {row[0] for row in self._db.query(running)}
        gone = {owner for owner in owners if self._owners.is_gone(owner)}
        # Read again: an owner may have ended its mission just before it went.
        rows = self._db.query(running) if gone else []
        loads = self._db.loads
        return [(loads(world), loads(body)) for owner, world, body in rows if owner in gone]

    def _newest(self, where: str, *values: str) -> dict[str, Any] | None:
        rows = self._db.query(
            f"SELECT body FROM missions WHERE {where} ORDER BY number DESC LIMIT 1", *values
        )
        return self._db.loads(rows[0][0]) if rows else None


class Jobs:
    """The last known state of every job. A live one has an owner."""

    def __init__(self, db: Database, owners: Owners | None = None) -> None:
        self._db, self._owners = db, owners or Owners(db)

    def save(self, job: Job) -> None:
        with self._db.write():
            self._db.execute(
                "INSERT INTO jobs (id, series, request, owner, body, ended)"
                " VALUES (?, ?, ?, ?, ?, CASE WHEN ? THEN NULL"
                "  ELSE (SELECT coalesce(max(ended), 0) + 1 FROM jobs) END)"
                " ON CONFLICT (id) DO UPDATE SET"
                "  owner = excluded.owner, body = excluded.body, ended = excluded.ended",
                quote(job.id),
                quote(job.series),
                quote(job.spec.request_id) if job.spec.request_id else None,
                self._owners.claim() if job.live else None,
                dumps({"version": job_forms.VERSION, "job": dump(job)}),
                job.live,
            )

    def get(self, job_id: str) -> Job | None:
        return self._first("id = ?", quote(job_id))

    def by_request(self, request_id: str) -> Job | None:
        """Of a schedule's runs, the newest."""
        return self._first("request = ? ORDER BY number DESC", quote(request_id))

    def last_ended(self) -> Job | None:
        return self._first("ended IS NOT NULL ORDER BY ended DESC")

    def adopt_orphans(self) -> list[Job]:
        """Become the owner of the live jobs whose owner has gone. They come oldest first."""
        live = "SELECT id, owner, body FROM jobs WHERE ended IS NULL ORDER BY number"

        def orphans() -> list[Any]:
            return [row for row in self._db.query(live) if self._owners.is_gone(row[1])]

        if not (rows := orphans()):
            return []
        with suppress(BrainError), self._db.write():  # A full disk must not keep the node down.
            for key, _, _ in (rows := orphans()):
                self._db.execute(
                    "UPDATE jobs SET owner = ? WHERE id = ?", self._owners.claim(), key
                )
        return [self._load(body) for _, _, body in rows]

    def _first(self, where: str, *values: str) -> Job | None:
        rows = self._db.query(f"SELECT body FROM jobs WHERE {where} LIMIT 1", *values)
        return self._load(rows[0][0]) if rows else None

    def _load(self, body: str) -> Job:
        stored = self._db.loads(body)
        if stored["version"] > job_forms.VERSION:
            reason = f"{self._db.name} has a job in a newer format. Upgrade WorldBrain."
            raise BrainError(Code.STORAGE, reason)
        return load(Job, stored["job"])
