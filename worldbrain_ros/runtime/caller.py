"""Who made a request."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Caller:
    role: Literal["operator", "agent"] = "operator"
    id: str = ""  # for an agent, the bridge whose heartbeat its missions depend on
    stops_seen: int | None = None  # MissionRunner.state.stops when the request came
    withdrew: Callable[[], bool] = field(default=lambda: False, compare=False)  # this request

    def __str__(self) -> str:
        return f"{self.role}:{self.id}" if self.id else self.role


OPERATOR = Caller()
ROBOT = "robot"  # the caller of whatever the robot does by itself
