"""What the operator lets a job do at a stop."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from worldbrain_ros.core.errors import BrainError, Code

Value = bool | int | float | str
ValueType = Literal["number", "integer", "boolean", "text"]
OnFailure = Literal["ask", "continue", "fail"]

_UNSENDABLE = re.compile("[\x00\ud800-\udfff]")  # A ROS string is UTF-8, and ends at a NUL.


def is_sendable(text: str) -> bool:
    return not _UNSENDABLE.search(text)


@dataclass(frozen=True)
class Argument:
    """What a caller may give for one field of the message."""

    field: str  # dotted, such as command.position
    type: ValueType = "boolean"
    choices: tuple[Value, ...] = ()  # If there are any, they stand in for the next three.
    min: float = 0
    max: float = 0
    max_length: int = 0
    default: Value | None = None  # None: the caller must give it.

    def admit(self, value: object) -> Value | None:
        """The value as this argument's type, or None if it is not allowed."""
        if isinstance(value, bool):
            return value if self.type == "boolean" else None
        if isinstance(value, str) and self.type == "text":
            fits = value in self.choices if self.choices else len(value) <= self.max_length
            return value if fits and is_sendable(value) else None
        if isinstance(value, int | float) and self.type in ("number", "integer"):
            if not (value in self.choices if self.choices else self.min <= value <= self.max):
                return None
            if self.type == "number":
                return float(value)
            return int(value) if value == int(value) else None
        return None

    @property
    def allowed(self) -> str:
        if self.choices:
            return "one of " + ", ".join(map(_spelt, self.choices))
        if self.type == "boolean":
            return "true or false"
        if self.type == "text":
            return f"text of at most {self.max_length} characters"
        kind = "a number" if self.type == "number" else "a whole number"
        return f"{kind} from {_spelt(self.min)} to {_spelt(self.max)}"


@dataclass(frozen=True)
class DeclaredAction:
    name: str
    kind: Literal["service", "action", "topic"]
    target: str  # its name on the ROS graph
    type: str  # such as std_srvs/srv/Trigger
    description: str = ""
    arguments: Mapping[str, Argument] = field(default_factory=dict)
    # What the operator sets, by dotted field. Numbers stay text until the ROS type is known.
    fixed: Mapping[str, Any] = field(default_factory=dict)
    places: tuple[str, ...] | None = None  # where it may run. None is anywhere.
    timeout_s: float = 30.0
    duration_s: float = 0.0  # how long it is expected to take
    on_failure: OnFailure = "ask"
    blocking: bool = False  # the robot stands for it, whatever a fleet's master says

    def accept(self, given: Mapping[str, Value | None], where: str) -> dict[str, Value]:
        """A caller's arguments, with the default for None. Raises BrainError, naming `where`."""
        for name in given:
            if name not in self.arguments:
                raise self._refusal(where, f"has no argument {_spelt(name, 60)}")
        accepted = {}
        for name, argument in self.arguments.items():
            value = argument.default if given.get(name) is None else given[name]
            if value is None:
                raise self._refusal(where, f"needs the argument {name}")
            if (admitted := argument.admit(value)) is None:
                raise self._refusal(where, f"does not allow {_spelt(value, 60)} for {name}")
            accepted[name] = admitted
        return accepted

    def describe_arguments(self) -> dict[str, str]:
        """For each argument, what it may be, in a few words."""
        return {
            name: each.allowed
            + ("" if each.default is None else f", by default {_spelt(each.default)}")
            for name, each in self.arguments.items()
        }

    def _refusal(self, where: str, problem: str) -> BrainError:
        takes = "; ".join(f"{name} ({text})" for name, text in self.describe_arguments().items())
        reason = f"{where}: {self.name} {problem}. It takes {takes or 'no arguments'}."
        return BrainError(Code.INVALID_ARGUMENT, reason)


@dataclass(frozen=True)
class Performed:
    """How an action ended. `unavailable` means that it was never sent."""

    token: str
    outcome: Literal["succeeded", "failed", "unavailable", "unknown"]
    reason: str = ""
    result: str = ""  # the reply, as a JSON object


def _spelt(value: object, most: int | None = None) -> str:
    """As a caller would write it, cut to `most` characters."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and abs(value) > 10**30:  # Python refuses to print the longest.
        return "a huge number"
    text = repr(value).removesuffix(".0")
    return text if text == text[:most] else f"{text[:most]}..."
