"""One poll of a robot's `overview` for every open page and the webhook."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.dispatch import Connection
from worldbrain_ros.operations.json_text import to_json

PERIOD_S = 0.1
_PATIENCE_S = 0.9  # An answer that takes longer is not shown as live.
_SILENT = "The robot is not answering."


@dataclass(frozen=True)
class Update:
    state: dict[str, Any] | None = None
    reason: str = ""  # why there is no state
    robot: str | None = None  # whose it is, where there are several

    @cached_property
    def message(self) -> str:
        whose = {"robot": self.robot} if self.robot else {}
        if self.state is None:
            return to_json({"type": "lost", **whose, "reason": self.reason})
        return to_json({"type": "state", **whose, "state": self.state})


class Feed:
    """It polls only while someone listens, and never waits for a listener."""

    def __init__(self, connection: Connection, robot: str | None = None) -> None:
        self._connection, self._robot = connection, robot
        self._newest, self._listeners = Update(), set[asyncio.Event]()
        self._polling: asyncio.Task[None] | None = None

    @property
    def lost(self) -> bool:
        """Whether the robot is known not to be answering now."""
        return bool(self._listeners and self._newest.reason)

    async def updates(self) -> AsyncGenerator[Update, None]:
        """From now on. A listener that is slow misses some, and always gets the newest."""
        self._listeners.add(news := asyncio.Event())
        if self._polling is None or self._polling.done():
            self._newest, self._polling = Update(), asyncio.create_task(self._poll())
        try:
            while await news.wait():
                news.clear()
                yield self._newest
        finally:
            self._listeners.remove(news)

    async def _poll(self) -> None:
        clock = asyncio.get_running_loop().time
        while self._listeners:
            asked = clock()
            answer = asyncio.wrap_future(self._connection.submit("overview", {}))
            # Only one call is out at a time, so none pile up on a node that has stalled.
            while not (await asyncio.wait([answer], timeout=PERIOD_S))[0]:
                if self._newest.reason or clock() - asked > _PATIENCE_S:
                    self._publish(Update(reason=self._newest.reason or _SILENT))
            try:
                state, late = answer.result(), clock() - asked > _PATIENCE_S
                self._publish(Update(reason=_SILENT) if late else Update(state))
            except BrainError as error:
                self._publish(Update(reason=error.message))
            await asyncio.sleep(asked + PERIOD_S - clock())

    def _publish(self, update: Update) -> None:
        self._newest = replace(update, robot=self._robot)
        for news in self._listeners:
            news.set()
