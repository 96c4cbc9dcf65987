"""Records the calls that were refused for lack of access, at a bounded rate."""

from __future__ import annotations

import json
import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from worldbrain_ros.runtime.caller import ROBOT, Caller
from worldbrain_ros.runtime.storage import Storage

_PERIOD_S = 3600.0
_EACH_PERIOD = {"tool": 30, "caller": 20, "pair": 20, "repeat": 10}  # records, by what is new
_COUNT_EVERY_S = 600.0
_MOST_COUNTED = 4  # callers with their tools, that a count names
_EXCERPT = 120  # characters


class RefusalLog:
    """Any thread may call it, and it never waits for the disk.

    A new tool, a new caller, a new pair of the two and a repeat each have an allowance of their
    own, so a flood of one kind hides no first try of another. The rest is only counted.
    """

    def __init__(self, storage: Storage, clock: Callable[[], float] = time.monotonic) -> None:
        self._storage, self._clock = storage, clock
        self._lock = threading.RLock()
        self._recorded: dict[str, set[object]] = defaultdict(set)  # in this period
        self._left_out: Counter[str] = Counter()
        self._period_began = self._counted = -math.inf
        storage.db.before_close(self._close)

    def add(self, caller: Caller, tool: str, arguments: object, reason: str) -> None:
        who = _safe(str(caller), 80)
        with self._lock:
            if (now := self._clock()) >= self._period_began + _PERIOD_S:
                self.count_left_out()
                self._recorded.clear()
                self._period_began = now
            keys = {"tool": tool, "caller": who, "pair": (who, tool), "repeat": object()}
            for kind, key in keys.items():
                if key not in (seen := self._recorded[kind]) and len(seen) < _EACH_PERIOD[kind]:
                    seen.add(key)
                    summary = f"Forbidden: {tool} {_excerpt(arguments)}. {_safe(reason, _EXCERPT)}"
                    self._record(who, summary, {"tool": tool})
                    return
            label = f"{tool} by {who}"
            named = label in self._left_out or len(self._left_out) < _MOST_COUNTED
            self._left_out[label if named else "others"] += 1

    def count_left_out(self, every_s: float = _COUNT_EVERY_S) -> None:
        """Record how many calls got no record of their own, unless that was done lately."""
        with self._lock:
            if self._left_out and (now := self._clock()) >= self._counted + every_s:
                total = self._left_out.total()
                parts = ", ".join(f"{label}: {n}" for label, n in self._left_out.items())
                summary = f"Forbidden calls left out of the journal: {total} ({parts})."
                self._record(ROBOT, summary, {"left_out": total})
                self._left_out, self._counted = Counter(), now

    def _record(self, who: str, summary: str, data: dict[str, Any]) -> None:
        write = partial(self._storage.record, "refusal", who, summary, data, when=time.time())
        self._storage.later(write)

    def _close(self) -> None:
        self.count_left_out(every_s=0)
        self._storage.try_flush()


def _excerpt(arguments: object) -> str:
    """The start of the arguments as JSON, without a look at the rest."""
    if isinstance(arguments, str):
        return _safe(arguments or "{}", _EXCERPT)
    text, encoder = "", json.JSONEncoder(ensure_ascii=False)
    with suppress(TypeError, ValueError):
        for chunk in encoder.iterencode({} if arguments is None else arguments):
            if len(text := text + chunk[: _EXCERPT + 1]) > _EXCERPT:
                break
    return _safe(text, _EXCERPT)


def _safe(text: str, most: int) -> str:
    """Printable ASCII, so that it can neither steer a terminal nor grow when it is stored."""
    escaped = text[: most + 1].encode("unicode_escape").decode()
    return escaped if len(escaped) <= most else escaped[:most] + "…"
