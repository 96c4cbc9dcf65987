"""What the robot holds for its fleet's master, and the last known state of every order."""

from __future__ import annotations

from typing import Any

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.fleet.state import Fleet
from worldbrain_ros.store.database import Database
from worldbrain_ros.store.forms.convert import dump, load, validate
from worldbrain_ros.store.forms.fleet import VERSION, OrderRow
from worldbrain_ros.store.tables import KeyValueTable


class FleetTable:
    def __init__(self, db: Database) -> None:
        self._db, self._table = db, KeyValueTable(db, "fleet")

    def load(self) -> Fleet:
        stored = self._get("state")
        return load(Fleet, stored) if stored else Fleet()

    def save(self, fleet: Fleet) -> None:
        self._put("state", dump(fleet))

    def order(self, key: str) -> OrderRow | None:
        stored = self._get(f"order {key}")
        return validate(OrderRow, stored) if stored else None

    def save_order(self, row: OrderRow) -> None:
        """A refused message leaves the row of an accepted order as it is."""
        known = self.order(row["id"]) if row["state"] == "refused" else None
        if known is None or known["state"] == "refused":
            self._put(f"order {row['id']}", row)

    def _put(self, key: str, value: object) -> None:
        self._table.put("", key, {"version": VERSION, "value": value})

    def _get(self, key: str) -> Any:
        stored = self._table.get("", key)
        if stored and stored["version"] > VERSION:
            reason = f"{self._db.name} has a fleet's order in a newer format. Upgrade WorldBrain."
            raise BrainError(Code.STORAGE, reason)
        return stored and stored["value"]
