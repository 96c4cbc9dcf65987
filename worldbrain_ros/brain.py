"""The brain: checks a caller's access, validates the arguments and runs an operation."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.operations.operation import LEVELS, Operation
from worldbrain_ros.operations.table import OPERATIONS, TOOLS
from worldbrain_ros.runtime.caller import OPERATOR, Caller
from worldbrain_ros.runtime.carrier import Carrier
from worldbrain_ros.runtime.runtime import Runtime

logger = logging.getLogger(__name__)


class Brain:
    """Plans, checks, drives and learns. Any thread may call it.

    Args:
        world: A world file. The default is the protocol's four-place world.
        state_dir: Where knowledge, edits and the journal are kept. The default is in memory.
        settings: Parameters by name, such as {"battery.low": 25}.
        carrier: The robot. The simulator and the node pass their own.
    """

    def __init__(
        self,
        world: str | os.PathLike[str] | World | None = None,
        state_dir: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | Settings | None = None,
        *,
        carrier: Carrier | None = None,
    ) -> None:
        if not isinstance(world, World | None):
            from worldbrain_ros.formats.files import load_world

            world = load_world(world)
        if not isinstance(settings, Settings):
            settings = Settings.parse(settings or {})
        folder = None if state_dir is None else Path(state_dir).expanduser()
        self.runtime = Runtime(world, folder, settings, carrier)

    def call(
        self, tool: str, arguments: Mapping[str, Any] | None = None, caller: Caller = OPERATOR
    ) -> dict[str, Any]:
        """Run one operation. Whatever goes wrong is raised as a BrainError."""
        if (operation := OPERATIONS.get(tool)) is None:
            known = ", ".join(TOOLS if caller.role == "agent" else OPERATIONS)
            raise BrainError(
                Code.UNKNOWN_TOOL, f"There is no tool {tool!r:.80}. There are: {known}."
            )
        self._check_access(operation, caller)
        if (runner := self.runtime.runner) and caller.stops_seen is None:
            caller = replace(caller, stops_seen=runner.state.stops)  # a later stop voids an order
        try:
            if operation.queue == "immediate":
                return self._run_unconditionally(operation, arguments, caller)
            request = operation.parse(arguments)
            self.runtime.refresh()
            return operation.run(self.runtime, request, caller)
        except BrainError:
            raise
        except Exception as error:
            logger.exception("%s failed", tool)
            raise BrainError(Code.INTERNAL, f"{tool} failed: {error!r}") from error

    def close(self) -> None:
        """Stop any mission, and finish writing."""
        self.runtime.close()

    def __enter__(self) -> Brain:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _check_access(self, operation: Operation, caller: Caller) -> None:
        access = self.runtime.deployment.agent_access
        if caller.role == "agent" and LEVELS.index(operation.level) > LEVELS.index(access):
            needs = (
                "is for the operator"
                if operation.level == "operator"
                else f"needs agent_access {operation.level}"
            )
            reason = f"{operation.name} {needs}, and the operator has given agents {access}."
            raise BrainError(Code.FORBIDDEN, reason)

    def _run_unconditionally(
        self, operation: Operation, arguments: object, caller: Caller
    ) -> dict[str, Any]:
        """Run it first and validate afterwards: no wrong argument or slow disk may delay a stop."""
        response = operation.run(self.runtime, None, caller)
        try:
            operation.parse(arguments)
        except BrainError as error:
            raise BrainError(error.code, f"{error.message} The robot was stopped anyway.") from None
        return response
