"""A stand-in for the operator's actions. It reaches nothing, and each takes its `duration_s`."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping

from worldbrain_ros.core.jobs.actions import DeclaredAction, Performed, Value


class SimPerformer:
    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._running: tuple[float, Performed] | None = None  # when it ends, and how

    def perform(self, token: str, action: DeclaredAction, arguments: Mapping[str, Value]) -> None:
        report = Performed(token, "succeeded", result=json.dumps({"simulated": True}))
        self._running = self._now() + action.duration_s, report

    def cancel(self) -> None:
        if running := self._running:
            self._running = self._now(), Performed(running[1].token, "unknown", "It was cancelled.")

    def update(self) -> Performed | None:
        """Call it after each step. Returns the report of an action that has ended."""
        if (running := self._running) is None or self._now() < running[0]:
            return None
        self._running = None
        return running[1]
