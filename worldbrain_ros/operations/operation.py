"""An operation: its request's base types, and its row in the table."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable, Container
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    create_model,
    model_validator,
)

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.settings import validation_message
from worldbrain_ros.formats.limits import MAX_INTEGER, MAX_NAME_LENGTH, at_most, few_keys
from worldbrain_ros.operations.brief import OMITTED_SCHEMA, brief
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
Wait = Annotated[float, Field(ge=0, le=MAX_WAIT_S, description="Wait for it to end.")]
Level = Literal["observe", "drive", "edit", "operator"]
Effect = Literal["reads", "adds", "destroys"]
LEVELS: tuple[Level, ...] = ("observe", "drive", "edit", "operator")


@cache
def optional_arguments(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(
        f.alias or name for name, f in model.model_fields.items() if not f.is_required()
    )


def without_nulls(given: object, optional: Container[str]) -> object:
    """Several agent frameworks send null for each optional argument that a model leaves out."""
    if not isinstance(given, dict):
        return given
    return {key: value for key, value in given.items() if value is not None or key not in optional}


class Request(BaseModel):
    """Strict: an unknown argument or a wrong type is an error, never a guess."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _as_given(cls, given: object) -> object:
        return without_nulls(few_keys(given), optional_arguments(cls))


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
        bulk: If given, it takes `brief`, which leaves out these fields and shortens the rest.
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
        bulk: tuple[str, ...] | None = None,
    ) -> None:
        self.handler: Callable[..., dict[str, Any]] = pkgutil.resolve_name(
            f"worldbrain_ros.operations.handlers.{handler}"
        )
        self.level, self.effect, self.queue = level, effect, queue
        self.size, self.drives, self.compares = size, drives, compares
        parameters = get_type_hints(self.handler)
        self._response = parameters.pop("return")
        self.request: type[BaseModel] = parameters.get("request", NoArguments)
        self.bulk = bulk
        if bulk is not None:
            asked = Field(False, description="Short answer. Recommended.", exclude=True)
            self.request = create_model(
                self.request.__name__, __base__=self.request, brief=(bool, asked)
            )
        self._given = [name for name in ("request", "caller") if parameters.pop(name, None)]
        if unknown := [name for name, kind in parameters.items() if kind not in PARTS]:
            raise TypeError(f"{handler}: the type of `{unknown[0]}` is not in runtime.PARTS.")
        self._parts = {name: PARTS[kind] for name, kind in parameters.items()}

    def run(self, runtime: Runtime, request: BaseModel | None, caller: Caller) -> dict[str, Any]:
        given = {"request": request, "caller": caller}
        answer = self.handler(
            **{name: given[name] for name in self._given},
            **{name: part(runtime) for name, part in self._parts.items()},
        )
        return brief(answer, self.bulk or ()) if getattr(request, "brief", False) else answer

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

    @property
    def summary(self) -> str:
        """The description's first paragraph. It is all that a model reads."""
        return self.description.partition("\n\n")[0]

    def input_schema(self) -> dict[str, Any]:
        return dict(_tidy(self.request.model_json_schema()))

    def output_schema(self) -> dict[str, Any]:
        schema = dict(_tidy(TypeAdapter(self._response).json_schema(mode="serialization")))
        if self.bulk is not None:
            schema["properties"]["omitted"] = OMITTED_SCHEMA
        return schema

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
            if unknown := [e["loc"] for e in error.errors() if e["type"] == "extra_forbidden"]:
                message += self._instead_of(str(unknown[0][-1]), nested=len(unknown[0]) > 1)
            raise BrainError(Code.INVALID_ARGUMENT, message) from None

    def _instead_of(self, unknown: str, nested: bool) -> str:
        schema = self.input_schema()
        objects = schema.get("$defs", {}).values() if nested else [schema]
        known = [name for each in objects for name in each.get("properties", ()) if name != unknown]
        close = get_close_matches(unknown[:MAX_NAME_LENGTH].lower(), known, 1)
        guess = f" Did you mean {close[0]}?" if close else ""
        return guess if nested else f"{guess} Its arguments are: {', '.join(known) or 'none'}."


def _tidy(schema: Any) -> Any:
    """Without the titles that pydantic makes up, which only cost a model tokens."""
    if isinstance(schema, dict):
        return {k: _tidy(v) for k, v in schema.items() if k != "title" or not isinstance(v, str)}
    return [_tidy(item) for item in schema] if isinstance(schema, list) else schema
