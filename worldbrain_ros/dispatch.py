"""How the MCP server, the command line and the node hand requests to a brain."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from worldbrain_ros.brain import Brain
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.operations.json_text import parse_arguments
from worldbrain_ros.operations.operation import Queue
from worldbrain_ros.operations.table import OPERATIONS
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


class _Pool:
    def __init__(self, name: str, threads: int, capacity: int) -> None:
        self.threads = ThreadPoolExecutor(threads, name)
        self.slots = threading.Semaphore(capacity)  # for requests that run or wait


class Dispatcher(Connection):
    """The connection to a brain in this process. It never blocks, and refuses when a queue is full.

    Each queue has its own threads, so that a long search delays neither `mission` requests nor a
    release. A delayed release could clear an e-stop that was pressed after it was sent.
    """

    def __init__(self, brain: Brain, caller: Caller) -> None:
        self._brain, self._caller = brain, caller
        self._pools: dict[Queue, _Pool] = {
            "query": _Pool("query", threads=2, capacity=64),
            "mission": _Pool("mission", threads=32, capacity=32),
            "release": _Pool("release", threads=1, capacity=1),
        }

    def submit(
        self, tool: str, arguments: Mapping[str, Any] | str, caller: Caller | None = None
    ) -> Answer:
        """`arguments` may still be JSON text. `caller` replaces this connection's own."""
        answer, runner, caller = uncancellable(), self._brain.runtime.runner, caller or self._caller
        if (operation := OPERATIONS.get(tool)) is None:
            # Refused without queueing. A client's handshake is a call with no tool name.
            self._serve(answer, tool, {}, caller, None)
        elif operation.queue == "immediate":
            self._serve(answer, tool, arguments, caller, None)
        elif (pool := self._pools[operation.queue]).slots.acquire(blocking=False):
            caller = replace(caller, stops_seen=runner.state.stops) if runner else caller
            pool.threads.submit(self._serve, answer, tool, arguments, caller, pool)
        else:
            answer.set_exception(BrainError(Code.BUSY, "Too many requests are waiting. Try again."))
        return answer

    def _serve(
        self,
        answer: Answer,
        tool: str,
        arguments: Mapping[str, Any] | str,
        caller: Caller,
        pool: _Pool | None,
    ) -> None:
        try:
            try:
                result = self._brain.call(tool, _parsed(tool, arguments), caller)
            finally:
                if pool:
                    pool.slots.release()
        except BrainError as error:
            answer.set_exception(error)
        except Exception as error:  # The pool would swallow it, and the caller would wait for ever.
            answer.set_exception(BrainError(Code.INTERNAL, f"{tool} failed: {error!r}"))
        else:
            answer.set_result(result)


def _parsed(tool: str, arguments: Mapping[str, Any] | str) -> Mapping[str, Any]:
    if not isinstance(arguments, str):
        return arguments
    try:
        return parse_arguments(arguments)
    except BrainError:
        if OPERATIONS[tool].queue == "immediate":
            return {}
        raise
