"""The brain: checks a caller's access, validates the arguments and runs an operation."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.operations.operation import LEVELS, Operation
from worldbrain_ros.operations.table import OPERATIONS, TOOLS
from worldbrain_ros.runtime.caller import OPERATOR, Caller
from worldbrain_ros.runtime.carrier import Carrier
from worldbrain_ros.runtime.recording.refusals import RefusalLog
from worldbrain_ros.runtime.runtime import Runtime

logger = logging.getLogger(__name__)
Arguments = Mapping[str, Any] | str | None


class Brain:
    """Plans, checks, drives and learns. Any thread may call it.

    Args:
        world: A world file. The default is the protocol's four-place world.
        state_dir: Where knowledge, edits and the journal are kept. The default is in memory.
        settings: Parameters by name, such as {"battery.low": 25}.
        carrier: The robot. The simulator and the node pass their own.
        robot: What `status` calls it.
    """

    def __init__(
        self,
        world: str | os.PathLike[str] | World | None = None,
        state_dir: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | Settings | None = None,
        *,
        carrier: Carrier | None = None,
        robot: str | None = None,
    ) -> None:
        if not isinstance(world, World | None):
            from worldbrain_ros.formats.files import load_world

            world = load_world(world)
        if not isinstance(settings, Settings):
            settings = Settings.parse(settings or {})
        folder = None if state_dir is None else Path(state_dir).expanduser()
        self.runtime = Runtime(world, folder, settings, carrier, robot)
        self._refusals = RefusalLog(self.runtime.storage)

    def call(
        self, tool: str, arguments: Arguments = None, caller: Caller = OPERATOR
    ) -> dict[str, Any]:
        """Run one operation. Whatever goes wrong is raised as a BrainError.

        `arguments` may still be JSON text.
        """
        return self.prepare(tool, arguments, caller)()

    def prepare(
        self, tool: str, arguments: Arguments, caller: Caller
    ) -> Callable[[], dict[str, Any]]:
        """The first half of `call`, which parses and never waits. It returns the second."""
        operation, caller = self.admit(tool, arguments, caller)
        if operation.queue == "immediate":
            run = partial(self._run_unconditionally, operation, arguments, caller)
        else:
            with self._reporting(tool, arguments, caller):
                request = operation.parse(operation.read(arguments))
            run = partial(self._run, operation, request, caller)

        def finish() -> dict[str, Any]:
            with self._reporting(tool, arguments, caller):
                return run()

        return finish

    def admit(self, tool: str, arguments: Arguments, caller: Caller) -> tuple[Operation, Caller]:
        """The checks that need no parsing and never wait. Raises if the call is refused.

        The caller comes back with the stops so far, so that a later stop voids its order.
        """
        if (operation := OPERATIONS.get(tool)) is None:
            known = ", ".join(TOOLS if caller.role == "agent" else OPERATIONS)
            raise BrainError(
                Code.UNKNOWN_TOOL, f"There is no tool {tool[:80]!r:.80}. There are: {known}."
            )
        if reason := self._lack_of_access(operation, caller):
            self._refusals.add(caller, tool, arguments, reason)
            raise BrainError(Code.FORBIDDEN, reason)
        if operation.queue != "immediate":
            operation.check_size(arguments)
        if runner := self.runtime.runner:
            if operation.level == "edit":
                runner.require_idle()
            if caller.stops_seen is None:
                caller = replace(caller, stops_seen=runner.state.stops)
        return operation, caller

    def close(self) -> None:
        """Stop any mission, and finish writing."""
        self.runtime.close()

    def __enter__(self) -> Brain:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _reporting(self, tool: str, arguments: Arguments, caller: Caller) -> Iterator[None]:
        try:
            yield
        except BrainError as error:
            if error.code is Code.FORBIDDEN:
                self._refusals.add(caller, tool, arguments, error.message)
            raise
        except Exception as error:
            logger.exception("%s failed", tool)
            raise BrainError(Code.INTERNAL, f"{tool} failed: {error!r}") from error

    def _lack_of_access(self, operation: Operation, caller: Caller) -> str:
        access = self.runtime.deployment.agent_access
        if caller.role != "agent" or LEVELS.index(operation.level) <= LEVELS.index(access):
            return ""
        if operation.level == "operator":
            return f"{operation.name} is for the operator alone."
        needs = f"{operation.name} needs agent_access {operation.level}"
        return f"{needs}, and the operator has given agents {access}."

    def _run(self, operation: Operation, request: BaseModel, caller: Caller) -> dict[str, Any]:
        if not (operation.urgent and self.runtime.runner):  # Refreshing waits for the disk.
            self._refusals.count_left_out()
            self.runtime.refresh()
        return operation.run(self.runtime, request, caller)

    def _run_unconditionally(
        self, operation: Operation, arguments: Arguments, caller: Caller
    ) -> dict[str, Any]:
        """Run it first and validate afterwards: no wrong argument or slow disk may delay a stop."""
        response, readable = operation.run(self.runtime, None, caller), None
        with suppress(BrainError):
            readable = operation.read(arguments)
        try:
            operation.parse(readable)
        except BrainError as error:
            raise BrainError(error.code, f"{error.message} The robot was stopped anyway.") from None
        return response
