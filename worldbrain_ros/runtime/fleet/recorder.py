"""Stores the fleet machine's state, a row for each order, and its notes in the journal."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Sequence
from functools import partial

from worldbrain_ros.core.fleet import messages as m
from worldbrain_ros.core.fleet.state import Fleet, FleetOrder, key_of
from worldbrain_ros.runtime.storage import Storage
from worldbrain_ros.store.forms.fleet import OrderRow
from worldbrain_ros.terminal import printable

logger = logging.getLogger(__name__)
_PERIOD_S, _REFUSALS = 3600.0, 200  # recorded in each period, so that no flood fills the disk


class FleetRecorder:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._period_began, self._refusals = -math.inf, 0

    def reacted(
        self, before: Fleet, event: m.FleetEvent, after: Fleet, notes: Sequence[m.Note], by: str
    ) -> None:
        """Queue it to be stored. This never waits for the disk."""
        rows = [_row(after.order)] if after.order and after.order != before.order else []
        if isinstance(event, m.Refused):
            if (left := self._allowance()) < 0:
                return
            rows = [] if event.order_id is None else [_refused(event.order_id, event)]
            if not left:
                notes = [*notes, m.Note("Further refusals in this hour are not recorded.")]
        self._storage.later(partial(self._write, after, rows, notes, by, time.time()))

    def _allowance(self) -> int:
        if (now := time.monotonic()) >= self._period_began + _PERIOD_S:
            self._period_began, self._refusals = now, 0
        self._refusals += 1
        return _REFUSALS - self._refusals

    def _write(
        self, fleet: Fleet, rows: list[OrderRow], notes: Sequence[m.Note], by: str, when: float
    ) -> None:
        storage = self._storage
        storage.fleet.save(fleet)
        for row in rows:
            storage.fleet.save_order(row)
        for note in notes:
            data = {"fleet": dict(note.data)}
            storage.record("fleet", by, note.summary, data, note.order, when)
            storage.db.after_commit(partial(logger.info, "%s", printable(note.summary)))


def _row(order: FleetOrder) -> OrderRow:
    return {
        "id": order.key,
        "order_id": order.id,
        "update": order.update,
        "state": order.state,
        "code": order.cause.code.value if order.cause else "",
        "reason": order.cause.reason if order.cause else "",
    }


def _refused(order_id: str, event: m.Refused) -> OrderRow:
    return {
        "id": key_of(order_id),
        "order_id": order_id,
        "update": int(dict(event.problem.references).get("orderUpdateId", 0)),
        "state": "refused",
        "code": event.problem.type,
        "reason": event.problem.reason,
    }
