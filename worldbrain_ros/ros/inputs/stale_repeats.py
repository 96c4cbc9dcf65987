"""Telling a new reading from an old one sent again."""

from __future__ import annotations

from typing import Any


class StaleRepeatFilter:
    """Spots a message that is only its predecessor again: a driver stuck on its last reading."""

    def __init__(self) -> None:
        self._last: object = None

    def __call__(self, stamp: Any, value: object) -> bool:
        seen, self._last = self._last, (stamp.sec, stamp.nanosec, value)
        return bool(stamp.sec or stamp.nanosec) and seen == self._last
