"""The table's tools, as an MCP client lists them and a model reads them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from worldbrain_ros.operations.operation import Operation
from worldbrain_ros.operations.table import TOOLS

Json = dict[str, Any]

_ERROR = {"ok": "boolean", "code": "string", "reason": "string", "next": "string"}
_NULL = {"type": "null"}
_LEFT_OUT = ("maxLength", "minLength", "maxProperties", "propertyNames", "minItems", "maxItems")
_HIGH_LIMIT = 100  # A model seldom meets one. The reference and the error state every limit.


def listed(robots: Sequence[str] = (), *, edit: bool = True) -> list[Json]:
    """Each tool's name, description and input schema. With several `robots`, they take `robot`."""
    return [
        {"name": name, "description": _summary(tool, robots), "inputSchema": _input(tool, robots)}
        for name, tool in TOOLS.items()
        if edit or tool.level != "edit"
    ]


def _summary(tool: Operation, robots: Sequence[str]) -> str:
    """It names the robots, since many clients do not show a model the server's instructions."""
    names = f" They are: {', '.join(robots)}." if tool.compares and len(robots) > 1 else ""
    return tool.summary + names


def _input(tool: Operation, robots: Sequence[str]) -> Json:
    whole = tool.input_schema()
    definitions = whole.pop("$defs", {})
    if tool.effect == "reads":  # submit_job and add_rule describe the same nested objects.
        for field in (f for each in definitions.values() for f in each["properties"].values()):
            field.pop("description", None)
    schema = _lean(whole, definitions)
    if len(robots) > 1:
        to_all = tool.compares or tool.queue == "immediate"
        described = {"description": "Default: all of them."} if to_all else {}
        schema["properties"] = {"robot": {"type": "string", **described}, **schema["properties"]}
        if not to_all:
            schema["required"] = ["robot", *schema.get("required", ())]
    return schema


def _lean(schema: Json, definitions: Json, *, optional: bool = False) -> Json:
    """The same arguments in fewer tokens, and without $ref or oneOf, which some clients lack."""
    optional |= "default" in schema
    schema = {k: v for k, v in schema.items() if not _needless(k, v)}
    if reference := schema.pop("$ref", None):
        inner = _lean(definitions[reference.rpartition("/")[2]], definitions)
        return {k: v for k, v in inner.items() if k != "additionalProperties"} | schema
    if options := schema.pop("anyOf", None) or schema.pop("oneOf", None):
        options = [_lean(each, definitions) for each in options if not (optional and each == _NULL)]
        return (options[0] if len(options) == 1 else {"anyOf": options}) | schema
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _lean(schema[key], definitions, optional=key != "items")
    if "properties" in schema:
        schema["properties"] = {k: _lean(v, definitions) for k, v in schema["properties"].items()}
    return schema


def _needless(keyword: str, value: Any) -> bool:
    if keyword in ("minimum", "maximum"):
        return bool(abs(value) >= _HIGH_LIMIT or value in (0, 1))
    return keyword in _LEFT_OUT or (keyword == "default" and not value)


def output_schema(tool: Operation) -> Json:
    """It admits an error too: some clients check that against it, and hide one that fails."""
    schema = tool.output_schema()
    for name, kind in _ERROR.items():
        own = schema["properties"].setdefault(name, {"type": kind})
        if own.get("type") != kind:
            schema["properties"][name] = {"anyOf": [own, {"type": kind}]}
    always = [name for name in schema.pop("required") if name not in (tool.bulk or ())]
    return schema | {"anyOf": [{"required": always}, {"required": [*_ERROR]}]}
