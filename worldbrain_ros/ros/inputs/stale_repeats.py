"""Detects readings that are republished unchanged."""

from __future__ import annotations

from typing import Any


class StaleRepeatFilter:
    """True if a message repeats the previous non-zero stamp and value, as a stuck driver's do."""

    def __init__(self) -> None:
        self._last: object = None

    def __call__(self, stamp: Any, value: object) -> bool:
        seen, self._last = self._last, (stamp.sec, stamp.nanosec, value)
        return bool(stamp.sec or stamp.nanosec) and seen == self._last
