"""An operation: its request's base types, and its row in the table."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.settings import validation_message
from worldbrain_ros.formats.limits import MAX_INTEGER, MAX_NAME_LENGTH, at_most, few_keys
from worldbrain_ros.operations.json_text import parse_arguments
from worldbrain_ros.operations.queues import Queue
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.runtime import PARTS, Runtime

MAX_WAIT_S = 50  # MCP clients give up on a call after about a minute
MOST_LISTED = 100  # items in one list of an answer; a count says how many there are
MOST_NAMED = 10_000  # places or edges in one list of a request
MB = 1 << 20  # characters of JSON text
CHARACTERS_PER_VALUE = 8  # Text may hold one value for this many characters of its limit.

Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
Text = Annotated[str, Field(max_length=500)]
Names = Annotated[list[Name], at_most(MOST_NAMED)]
Integer = Annotated[int, Field(le=MAX_INTEGER)]
Wait = Annotated[float, Field(ge=0, le=MAX_WAIT_S, description="Seconds to wait for it to end.")]
Level = Literal["observe", "drive", "edit", "operator"]
Effect = Literal["reads", "adds", "destroys"]
LEVELS: tuple[Level, ...] = ("observe", "drive", "edit", "operator")


class Request(BaseModel):
    """Strict: an unknown argument or a wrong type is an error, never a guess."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)
    _few_keys = model_validator(mode="before")(few_keys)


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
        size: The most characters that its arguments may have as JSON text.
        drives: Whether it sets the robot off, so that a later stop voids it.
        compares: Whether a server for several robots asks them all, unless one is named.
    """

    def __init__(
        self,
        handler: str,
        level: Level,
        effect: Effect,
        queue: Queue = "query",
        *,
        size: int = MB,
        drives: bool = False,
        compares: bool = False,
    ) -> None:
        self.handler: Callable[..., dict[str, Any]] = pkgutil.resolve_name(
            f"worldbrain_ros.operations.handlers.{handler}"
        )
        self.level, self.effect, self.queue = level, effect, queue
        self.size, self.drives, self.compares = size, drives, compares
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
    def urgent(self) -> bool:
        """Whether it can tighten a limit, and so must wait for no other work."""
        return self.queue in ("urgent", "hold", "immediate")

    @property
    def description(self) -> str:
        paragraphs = (inspect.getdoc(self.handler) or "").split("\n\n")
        return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)

    def input_schema(self) -> dict[str, Any]:
        return dict(_tidy(self.request.model_json_schema()))

    def output_schema(self) -> dict[str, Any]:
        return dict(_tidy(TypeAdapter(self._response).json_schema(mode="serialization")))

    def check_size(self, arguments: object) -> None:
        if isinstance(arguments, str) and len(arguments) > self.size:
            raise self._too_large(f"are over {self.size // MB} MB")

    def read(self, arguments: object) -> object:
        """JSON text as data. The cost of parsing it is bounded beforehand."""
        if not isinstance(arguments, str):
            return arguments
        self.check_size(arguments)
        if arguments.count(",") + arguments.count("[") > (most := self.most_values):
            raise self._too_large(f"hold over {most:,} values")
        return parse_arguments(arguments)

    @property
    def most_values(self) -> int:
        return self.size // CHARACTERS_PER_VALUE

    def _too_large(self, how: str) -> BrainError:
        advice = "Give so large a world as a file." if self.size > MB else "Shorten the lists."
        return BrainError(Code.INVALID_ARGUMENT, f"{self.name}: its arguments {how}. {advice}")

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
