"""What the operator lets a job do at a stop."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Value = bool | int | float | str
OnFailure = Literal["ask", "continue", "fail"]


@dataclass(frozen=True)
class Argument:
    """What a caller may give for one field of the message."""

    field: str  # dotted, such as command.position


@dataclass(frozen=True)
class DeclaredAction:
    name: str
    kind: Literal["service", "action", "topic"]
    target: str  # its name on the ROS graph
    type: str  # such as std_srvs/srv/Trigger
    description: str = ""
    arguments: Mapping[str, Argument] = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)  # fields that the operator sets
    places: tuple[str, ...] | None = None  # where it may run. None is anywhere.
    timeout_s: float = 30.0
    duration_s: float = 0.0  # how long it is expected to take
    on_failure: OnFailure = "ask"

    def accept(self, given: Mapping[str, Value], where: str) -> dict[str, Value]:
        """A caller's arguments, with the defaults. Raises BrainError, naming `where`."""
        raise NotImplementedError

    def describe_arguments(self) -> dict[str, str]:
        """For each argument, what it may be, in a few words."""
        raise NotImplementedError


@dataclass(frozen=True)
class Performed:
    """How an action ended. `unavailable` means that it was never sent."""

    token: str
    outcome: Literal["succeeded", "failed", "unavailable", "unknown"]
    reason: str = ""
    result: str = ""  # the reply, as a JSON object
