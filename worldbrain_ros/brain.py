"""The brain, and the one table of operations that every interface serves."""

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
from worldbrain_ros.operations.handlers import audit as auditing
from worldbrain_ros.operations.handlers import editing as teaching
from worldbrain_ros.operations.handlers import history, insights, knowledge, missions, worlds
from worldbrain_ros.operations.handlers import reason as reasoning
from worldbrain_ros.operations.handlers import show_map as pictures
from worldbrain_ros.operations.handlers import what_if as suppositions
from worldbrain_ros.operations.handlers import why_not as counterfactuals
from worldbrain_ros.operations.operation import LEVELS, Operation
from worldbrain_ros.runtime.caller import OPERATOR, Caller
from worldbrain_ros.runtime.carrier import Carrier
from worldbrain_ros.runtime.runtime import Runtime

logger = logging.getLogger(__name__)

_TABLE = (
    # The WorldBrain protocol
    Operation(worlds.world_info, "observe", "reads"),
    Operation(worlds.set_world, "edit", "destroys"),
    Operation(reasoning.reason, "observe", "reads"),
    Operation(reasoning.carrier_report, "observe", "reads"),
    Operation(auditing.audit, "observe", "reads"),
    Operation(knowledge.learn, "drive", "adds"),
    Operation(knowledge.knowledge_query, "observe", "reads"),
    Operation(knowledge.knowledge_add, "drive", "destroys"),
    # Driving
    Operation(missions.execute, "drive", "destroys"),
    Operation(missions.status, "observe", "reads"),
    Operation(missions.stop, "observe", "adds"),  # not destructive, so no client asks first
    # Explaining
    Operation(counterfactuals.why_not, "observe", "reads"),
    Operation(suppositions.what_if, "observe", "reads"),
    Operation(history.history, "observe", "reads"),
    Operation(insights.insights, "observe", "reads"),
    Operation(pictures.show_map, "observe", "reads"),
    # Editing
    Operation(teaching.add_place, "edit", "adds"),
    Operation(teaching.connect_places, "edit", "destroys"),
    Operation(teaching.disconnect_places, "edit", "destroys"),
    Operation(teaching.rename_place, "edit", "destroys"),
    Operation(teaching.remove_place, "edit", "destroys"),
    # The operator's own
    Operation(worlds.set_closures, "operator", "destroys"),
    Operation(worlds.choose_world, "operator", "destroys"),
    Operation(worlds.export_world, "operator", "reads"),
    Operation(auditing.audit_bundle, "operator", "reads"),
    Operation(missions.release, "operator", "destroys"),
)
OPERATIONS = {operation.name: operation for operation in _TABLE}
TOOLS = {name: operation for name, operation in OPERATIONS.items() if operation.level != "operator"}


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
        self._admit(operation, caller)
        if tool == "execute" and (runner := self.runtime.runner) and caller.stops_seen is None:
            caller = replace(
                caller, stops_seen=runner.state.stops
            )  # any stop from here on voids it
        try:
            if tool == "stop":  # neither a wrong argument nor a slow disk may stand in its way
                return self._stop(operation, arguments, caller)
            request = operation.parse({} if arguments is None else arguments)
            self.runtime.refresh()
            response: dict[str, Any] = operation.handler(self.runtime, request, caller)
        except BrainError:
            raise
        except Exception as error:
            logger.exception("%s failed", tool)
            raise BrainError(Code.INTERNAL, f"{tool} failed: {error!r}") from error
        return response

    def close(self) -> None:
        """Stop any mission, and finish writing."""
        self.runtime.close()

    def __enter__(self) -> Brain:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _admit(self, operation: Operation, caller: Caller) -> None:
        access = self.runtime.agent_access
        if caller.role == "agent" and LEVELS.index(operation.level) > LEVELS.index(access):
            needs = (
                "is for the operator"
                if operation.level == "operator"
                else f"needs agent_access {operation.level}"
            )
            reason = f"{operation.name} {needs}, and the operator has given agents {access}."
            raise BrainError(Code.FORBIDDEN, reason)

    def _stop(self, operation: Operation, arguments: object, caller: Caller) -> dict[str, Any]:
        response: dict[str, Any] = operation.handler(self.runtime, None, caller)
        try:
            operation.parse({} if arguments is None else arguments)
        except BrainError as error:
            raise BrainError(error.code, f"{error.message} The robot was stopped anyway.") from None
        return response
