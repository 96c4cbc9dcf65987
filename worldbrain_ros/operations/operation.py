"""What every operation is made of."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.settings import validation_message
from worldbrain_ros.formats.limits import MAX_NAME_LENGTH

MAX_WAIT_S = 50  # MCP clients give up on a call after about a minute
MOST_LISTED = 100  # items in one list of an answer; a count says how many there are

Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
Wait = Annotated[float, Field(ge=0, le=MAX_WAIT_S, description="Seconds to wait for it to end.")]
Level = Literal["observe", "drive", "edit", "operator"]
Effect = Literal["reads", "adds", "destroys"]
LEVELS: tuple[Level, ...] = ("observe", "drive", "edit", "operator")


class Request(BaseModel):
    """Strict: an unknown argument or a wrong type is an error, never a guess."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class NoArguments(Request):
    pass


@dataclass(frozen=True)
class Operation:
    """One row of the table. Its name, description and types are those of its handler, which is
    a function of (context, request, caller)."""

    handler: Callable[[Any, Any, Any], Any]
    level: Level  # the least access that may call it; `operator` ones are not MCP tools
    effect: Effect

    @property
    def name(self) -> str:
        return self.handler.__name__

    @property
    def description(self) -> str:
        paragraphs = (inspect.getdoc(self.handler) or "").split("\n\n")
        return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)

    @cached_property
    def request(self) -> type[BaseModel]:
        request: type[BaseModel] = get_type_hints(self.handler)["request"]
        return request

    def input_schema(self) -> dict[str, Any]:
        return dict(_tidy(self.request.model_json_schema()))

    def output_schema(self) -> dict[str, Any]:
        response = get_type_hints(self.handler)["return"]
        return dict(_tidy(TypeAdapter(response).json_schema(mode="serialization")))

    def parse(self, arguments: object) -> BaseModel:
        try:
            return self.request.model_validate(arguments)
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
