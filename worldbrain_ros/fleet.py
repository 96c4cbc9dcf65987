"""One connection to several robots, each of which runs its own brain."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import as_completed, wait
from functools import partial
from typing import Any

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.dispatch import Answer, Connection, halts_the_robot
from worldbrain_ros.operations.handlers.robots import compared
from worldbrain_ros.operations.table import OPERATIONS

Json = dict[str, Any]
Outcomes = dict[str, Json | BrainError]

_GRACE_S = 1.0  # for the other robots, once one has answered
_DISCOVERY_S = 3.5  # from start-up, in which no robot counts as late
_LATE = BrainError(Code.NODE_UNREACHABLE, "It has not answered.")


class Fleet(Connection):
    """Passes each call to the robot that its `robot` argument names.

    With one robot the name may be left out. With several, only a call that halts or that compares
    them may name none, and goes to all of them at once.

    Args:
        patient: Whether such a call waits for each connection's own deadline. A program that exits
            on the answer must, or it would drop a stop for a robot that DDS has yet to find.
    """

    def __init__(self, robots: Mapping[str, Connection], *, patient: bool = False) -> None:
        self.robots, self._discovered = dict(robots), time.monotonic() + _DISCOVERY_S
        self._patient = patient

    def submit(self, tool: str, arguments: Mapping[str, Any]) -> Answer:
        asked = arguments.get("robot")
        arguments = {key: value for key, value in arguments.items() if key != "robot"}
        operation, name = OPERATIONS.get(tool), self.find(asked)
        if operation and operation.compares and (name or not asked):
            return self._ask(tool, arguments, [name] if name else [*self.robots], _comparison)
        if name or operation is None:
            return self.robots[name or next(iter(self.robots))].submit(tool, arguments)
        problem = f"No robot is called {asked!r:.80}." if asked else ""
        if operation.queue == "immediate" and arguments:  # It has no argument of its own.
            problem = f"{tool} takes only robot, and not {next(iter(arguments))!r:.80}."
            return self._ask(tool, {}, [*self.robots], partial(_halted_anyway, problem))
        if halts_the_robot(operation, arguments):
            return self._ask(tool, arguments, [*self.robots], partial(_halted, problem))
        reason = f"robot: {problem or 'Say which one.'} There are: {', '.join(self.robots)}."
        return Answer.failed(BrainError(Code.INVALID_ARGUMENT, reason))

    def find(self, asked: object) -> str | None:
        if asked in (None, "") and len(self.robots) == 1:
            return next(iter(self.robots))
        if not (asked and isinstance(asked, str)):
            return None
        if (wanted := asked.strip("/") or "/") in self.robots:
            return wanted
        alike = [name for name in self.robots if name.casefold() == wanted.casefold()]
        return alike[0] if len(alike) == 1 else None

    def _ask(
        self, tool: str, arguments: Json, names: list[str], merge: Callable[[Outcomes], Json]
    ) -> Answer:
        """Every robot has the call before any answer is waited for."""
        calls, merged = {n: self.robots[n].submit(tool, arguments) for n in names}, Answer()

        def withdraw() -> None:
            for call in calls.values():
                call.withdraw()

        def gather() -> None:
            next((call for call in as_completed(calls.values()) if not call.exception()), None)
            grace_s = max(_GRACE_S, self._discovered - time.monotonic())
            wait(calls.values(), None if self._patient else grace_s)
            outcomes = {name: _outcome(call) for name, call in calls.items()}
            withdraw()  # A call that halts goes on regardless.
            try:
                merged.set_result(merge(_unless_malformed(outcomes)))
            except Exception as error:
                merged.set_exception(error)

        merged.on_withdrawal(withdraw)
        threading.Thread(target=gather, name="fleet", daemon=True).start()
        return merged


def _outcome(call: Answer) -> Json | BrainError:
    try:
        return call.result() if call.done() else _LATE
    except BrainError as error:
        return error


def _unless_malformed(outcomes: Outcomes) -> Outcomes:
    """Bad arguments are the caller's error, not that of each robot."""
    errors = [each for each in outcomes.values() if isinstance(each, BrainError)]
    if len(errors) == len(outcomes) and all(e.code is Code.INVALID_ARGUMENT for e in errors):
        raise errors[0]
    return outcomes


def _failure(name: str, error: BrainError) -> Json:
    return {"robot": name, "ok": False, "code": error.code.value, "reason": error.message}


def _halted(problem: str, outcomes: Outcomes) -> Json:
    rows = [
        _failure(name, each)
        if isinstance(each, BrainError)
        else {"robot": name, "ok": True, "code": "", "reason": each["note"]}
        for name, each in outcomes.items()
    ]
    note = "Every robot was told to stop."
    if missed := [row["robot"] for row in rows if not row["ok"]]:
        note = f"NOT confirmed by {listing(missed, len(missed))}, which may still be moving."
    return {
        "ok": not missed,
        "stopped": any(
            isinstance(each, dict) and each.get("stopped") for each in outcomes.values()
        ),
        "robots": rows,
        "note": f"{problem} {note}".strip(),
    }


def _halted_anyway(problem: str, outcomes: Outcomes) -> Json:
    raise BrainError(Code.INVALID_ARGUMENT, _halted(problem, outcomes)["note"])


def _comparison(outcomes: Outcomes) -> Json:
    rows: list[Any] = [
        _failure(name, each)
        if isinstance(each, BrainError)
        else each["robots"][0] | {"robot": name}
        for name, each in outcomes.items()
    ]
    return dict(compared(rows))
