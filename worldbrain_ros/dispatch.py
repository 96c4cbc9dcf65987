"""How the MCP server, the command line and the node hand requests to a brain."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from worldbrain_ros.brain import Brain
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.operations.operation import Operation
from worldbrain_ros.operations.queues import POLICIES, Answer, FairQueue
from worldbrain_ros.runtime.caller import Caller

__all__ = ["Answer", "Connection", "Dispatcher", "halts_the_robot"]


def halts_the_robot(operation: Operation, arguments: Mapping[str, Any]) -> bool:
    """Whether the call is a stop, or puts the hold on. Either voids the orders before it."""
    holds = operation.queue == "hold" and arguments.get("on") is True
    return holds or operation.queue == "immediate"


class Connection(ABC):
    @abstractmethod
    def submit(self, tool: str, arguments: Mapping[str, Any]) -> Answer:
        """Hand over a request without waiting. A stop voids every execute submitted before it."""

    def call(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Run one operation. Raises BrainError."""
        return self.submit(tool, arguments).result()


class Dispatcher(Connection):
    """The connection to a brain in this process. It never blocks, and refuses when a queue is full.

    The operator and the agents each have their own set of queues, so that no agent can take the
    operator's place in one. A call that the brain does not admit takes no place at all.
    """

    def __init__(self, brain: Brain, caller: Caller) -> None:
        self._brain, self._caller = brain, caller
        self._queues = {
            (role, name): FairQueue(f"{role}-{name}", policy)
            for role in ("operator", "agent")
            for name, policy in POLICIES.items()
        }

    def submit(
        self, tool: str, arguments: Mapping[str, Any] | str, caller: Caller | None = None
    ) -> Answer:
        """`arguments` may still be JSON text. `caller` replaces this connection's own."""
        answer = Answer()
        try:
            operation, caller = self._brain.admit(tool, arguments, caller or self._caller)
            if operation.queue == "immediate":
                answer.set_result(self._brain.call(tool, arguments, caller))
            else:
                queue = self._queues[caller.role, operation.queue]
                if not operation.urgent:
                    caller = replace(caller, withdrawal=answer.withdrawal)
                    answer.on_withdrawal(partial(self._withdraw, queue, answer))
                queue.put(caller.id, answer, partial(self._brain.prepare, tool, arguments, caller))
        except BrainError as error:
            answer.set_exception(error)
        return answer

    def _withdraw(self, queue: FairQueue, answer: Answer) -> None:
        queue.release(answer)
        if runner := self._brain.runtime.runner:
            with runner.lock:  # Whatever waits for a mission or a job waits on this.
                runner.lock.notify_all()
