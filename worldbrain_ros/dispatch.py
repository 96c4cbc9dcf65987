"""How the MCP server, the command line and the node hand requests to a brain."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from worldbrain_ros.brain import OPERATIONS, Brain
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.operations.json_text import parse_arguments
from worldbrain_ros.runtime.caller import Caller

Answer = Future[dict[str, Any]]


def uncancellable() -> Answer:
    """An answer that cannot be cancelled: a caller that gives up does not undo its stop."""
    answer: Answer = Future()
    answer.set_running_or_notify_cancel()
    return answer


class Connection(ABC):
    @abstractmethod
    def submit(self, tool: str, arguments: Mapping[str, Any]) -> Answer:
        """Hand over a request without waiting. A stop voids every execute submitted before it."""

    def call(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Run one operation. Raises BrainError."""
        return self.submit(tool, arguments).result()


class _Lane:
    def __init__(self, name: str, threads: int, places: int) -> None:
        self.pool = ThreadPoolExecutor(threads, name)
        self.places = threading.Semaphore(places)


class Dispatcher:
    """Takes requests without ever blocking, and refuses at once when too many are waiting.

    A stop is carried out on the spot. Missions and status have threads of their own, because they
    may wait a long time and must not queue behind a long search. Nor may a release, which could
    otherwise clear an e-stop that was pressed after it was asked for.
    """

    def __init__(self, brain: Brain) -> None:
        self._brain = brain
        self._thinking = _Lane("think", threads=2, places=64)
        waiting, releasing = _Lane("wait", 32, 32), _Lane("release", 1, 1)
        self._lanes = {"execute": waiting, "status": waiting, "release": releasing}

    def submit(self, tool: str, arguments: Mapping[str, Any] | str, caller: Caller) -> Answer:
        """`arguments` may still be JSON text."""
        answer, runner = uncancellable(), self._brain.runtime.runner
        lane = self._lanes.get(tool, self._thinking)
        if tool == "stop":
            self._serve(answer, tool, arguments, caller, None)
        elif (
            tool not in OPERATIONS
        ):  # refused on the spot, which NodeConnection's greeting counts on
            self._serve(answer, tool, {}, caller, None)
        elif lane.places.acquire(blocking=False):
            caller = replace(caller, stops_seen=runner.state.stops) if runner else caller
            lane.pool.submit(self._serve, answer, tool, arguments, caller, lane)
        else:
            answer.set_exception(BrainError(Code.BUSY, "Too many requests are waiting. Try again."))
        return answer

    def _serve(
        self,
        answer: Answer,
        tool: str,
        arguments: Mapping[str, Any] | str,
        caller: Caller,
        lane: _Lane | None,
    ) -> None:
        try:
            try:
                result = self._brain.call(tool, _parsed(tool, arguments), caller)
            finally:
                if lane:
                    lane.places.release()
        except BrainError as error:
            answer.set_exception(error)
        except Exception as error:  # The pool would keep it to itself, and the caller waiting.
            answer.set_exception(BrainError(Code.INTERNAL, f"{tool} failed: {error!r}"))
        else:
            answer.set_result(result)


def _parsed(tool: str, arguments: Mapping[str, Any] | str) -> Mapping[str, Any]:
    if not isinstance(arguments, str):
        return arguments
    try:
        return parse_arguments(arguments)
    except BrainError:
        if tool == "stop":
            return {}
        raise


class LocalConnection(Connection):
    """To a brain in this process."""

    def __init__(self, dispatcher: Dispatcher, caller: Caller) -> None:
        self._dispatcher, self._caller = dispatcher, caller

    def submit(self, tool: str, arguments: Mapping[str, Any]) -> Answer:
        return self._dispatcher.submit(tool, arguments, self._caller)
