"""An operation: its request's base types, and its row in the table."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.settings import validation_message
from worldbrain_ros.formats.limits import MAX_NAME_LENGTH
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.runtime import PARTS, Runtime

MAX_WAIT_S = 50  # MCP clients give up on a call after about a minute
MOST_LISTED = 100  # items in one list of an answer; a count says how many there are

Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
Wait = Annotated[float, Field(ge=0, le=MAX_WAIT_S, description="Seconds to wait for it to end.")]
Level = Literal["observe", "drive", "edit", "operator"]
Effect = Literal["reads", "adds", "destroys"]
Queue = Literal["query", "mission", "release", "immediate"]
LEVELS: tuple[Level, ...] = ("observe", "drive", "edit", "operator")


class Request(BaseModel):
    """Strict: an unknown argument or a wrong type is an error, never a guess."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class NoArguments(Request):
    pass


class Operation:
    """One row of the table. Its name, description and schemas are those of its handler.

    A handler's parameters say what it uses. It is given its validated arguments as `request`, the
    caller as `caller`, and for any other parameter the entry of `runtime.PARTS` for its type.

    Args:
        handler: As MODULE:FUNCTION, in `operations.handlers`.
        level: The least access that may call it. An `operator` one is not an MCP tool.
        effect: What it does to the robot or to stored data. MCP clients get it as a hint.
        queue: Where it waits for a thread. An `immediate` one runs on the caller's.
    """

    def __init__(self, handler: str, level: Level, effect: Effect, queue: Queue = "query") -> None:
        self.handler: Callable[..., dict[str, Any]] = pkgutil.resolve_name(
            f"worldbrain_ros.operations.handlers.{handler}"
        )
        self.level, self.effect, self.queue = level, effect, queue
        parameters = get_type_hints(self.handler)
        self._response = parameters.pop("return")
        self.request: type[BaseModel] = parameters.get("request", NoArguments)
        self._given = [name for name in ("request", "caller") if parameters.pop(name, None)]
        if unknown := [name for name, kind in parameters.items() if kind not in PARTS]:
            raise TypeError(f"{handler}: the type of `{unknown[0]}` is not in runtime.PARTS.")
        self._parts = {name: PARTS[kind] for name, kind in parameters.items()}

    def run(self, runtime: Runtime, request: BaseModel | None, caller: Caller) -> dict[str, Any]:
        given = {"request": request, "caller": caller}
        return self.handler(
            **{name: given[name] for name in self._given},
            **{name: part(runtime) for name, part in self._parts.items()},
        )

    @property
    def name(self) -> str:
        return self.handler.__name__

    @property
    def description(self) -> str:
        paragraphs = (inspect.getdoc(self.handler) or "").split("\n\n")
        return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)

    def input_schema(self) -> dict[str, Any]:
        return dict(_tidy(self.request.model_json_schema()))

    def output_schema(self) -> dict[str, Any]:
        return dict(_tidy(TypeAdapter(self._response).json_schema(mode="serialization")))

    def parse(self, arguments: object) -> BaseModel:
        try:
            return self.request.model_validate({} if arguments is None else arguments)
        except ValidationError as error:
            message = f"{self.name}: {validation_message(error)}"
            if any(e["type"] == "extra_forbidden" and len(e["loc"]) == 1 for e in error.errors()):
                known = [info.alias or name for name, info in self.request.model_fields.items()]
                message += f" Its arguments are: {', '.join(known) or 'none'}."
            raise BrainError(Code.INVALID_ARGUMENT, message) from None


def _tidy(schema: Any) -> Any:
    """Without the titles that pydantic makes up, which only cost a model tokens."""
    if isinstance(schema, dict):
        return {k: _tidy(v) for k, v in schema.items() if k != "title" or not isinstance(v, str)}
    return [_tidy(item) for item in schema] if isinstance(schema, list) else schema
