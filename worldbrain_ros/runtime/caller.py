"""Who made a request."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Caller:
    role: Literal["operator", "agent"] = "operator"
    id: str = ""  # for an agent, the bridge whose heartbeat its missions depend on
    stops_seen: int | None = None  # MissionRunner.state.stops when the request came
    withdrawal: Future[None] | None = field(default=None, compare=False)  # of this request

    def withdrew(self) -> bool:
        return bool(self.withdrawal and self.withdrawal.done())

    def on_withdrawal(self, undo: Callable[[], object]) -> None:
        """It runs at once if the request is withdrawn already, and also after the answer."""
        if self.withdrawal:
            self.withdrawal.add_done_callback(lambda _: undo())

    def __str__(self) -> str:
        return f"{self.role}:{self.id}" if self.id else self.role


OPERATOR = Caller()
ROBOT = "robot"  # the caller of whatever the robot does by itself
