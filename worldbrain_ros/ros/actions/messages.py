"""From a declaration to a ROS message, and from a reply to JSON, by the types' own description."""

from __future__ import annotations

import importlib.util
import json
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from worldbrain_ros.core.jobs.actions import Argument, DeclaredAction, Value, ValueType
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.actions import one_of, scalar
from worldbrain_ros.formats.fields import invalid, located
from worldbrain_ros.ros.support.interfaces import interfaces

MAX_RESULT = 2000  # characters
_FLOAT32_MAX = float(np.finfo(np.float32).max)
# As get_fields_and_field_types() spells them: double[9], sequence<uint8> or sequence<uint8, 3>.
_LIST = re.compile(r"(.+)\[(\d+)\]|sequence<(.+?)(?:, (\d+))?>")
_STRING = re.compile(r"w?string(?:<(\d+)>)?")
_INTEGERS = {
    "octet": np.iinfo("uint8"),
    **{name: np.iinfo(name) for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")},
}


class Template:
    """A declaration that has been checked against its type. Any fault raises a `BrainError`."""

    def __init__(self, action: DeclaredAction) -> None:
        self.action, self._where = action, located([action.name])
        package, folder, name = action.type.split("/")
        interfaces(user := f"The action {action.name}", package)
        if importlib.util.find_spec(f"{package}.{folder}") is None:
            raise invalid(f"{self._where}.type", f"{package} has no types for `{action.kind}`.")
        module = interfaces(user, f"{package}.{folder}")
        known = [key for key, value in vars(module).items() if isinstance(value, type)]
        self.type = getattr(module, one_of(name, known, f"{self._where}.type", "type"))
        part = {"service": "Request", "action": "Goal"}.get(action.kind)
        if part and not hasattr(self.type, part):
            raise invalid(f"{self._where}.type", f"{name} is only a part of a type.")
        self._message = getattr(self.type, part) if part else self.type
        _filled(self._message(), action.fixed, f"{self._where}.fixed")
        for key, argument in action.arguments.items():
            self._check(argument, located([action.name, "arguments", key]))

    def fill(self, arguments: Mapping[str, Value]) -> Any:
        values = dict(self.action.fixed)
        for name, value in self.action.accept(arguments, "Not sent").items():
            values[self.action.arguments[name].field] = _as_written(value)
        return _filled(self._message(), values, self._where)

    def _check(self, argument: Argument, where: str) -> None:
        _, _, ros_type = _find(self._message(), argument.field, where)
        wanted = _value_type(ros_type)
        if argument.type != wanted and (argument.type, wanted) != ("integer", "number"):
            remedy = f"needs `type: {wanted}`" if wanted else "cannot be an argument"
            raise invalid(where, f"the field {argument.field} is {ros_type}, so it {remedy}.")
        extremes: dict[str, tuple[Value, ...]] = {
            "boolean": (),
            "text": ("x" * argument.max_length,),
        }
        for value in argument.choices or extremes.get(argument.type, (argument.min, argument.max)):
            _converted(ros_type, _as_written(value), where)


def _as_written(value: Value) -> bool | str:
    """As the file would hold it, so that the field's type alone decides what is assigned.

    rclpy sends an int in a float field as garbage.
    """
    return value if isinstance(value, bool) else str(value)


def _filled(message: Any, values: Mapping[str, Any], where: str) -> Any:
    for field, value in values.items():
        holder, name, ros_type = _find(message, field, where)
        setattr(holder, name, _converted(ros_type, value, f"{where}.{field}"))
    return message


def _find(message: Any, field: str, where: str) -> tuple[Any, str, str]:
    """The message that holds a dotted field, the field's own name, and its type."""
    name, dot, rest = field.partition(".")
    types = message.get_fields_and_field_types()
    ros_type = types[one_of(name, list(types), where, "field")]
    if not dot:
        return message, name, ros_type
    if not _is_message(inner := getattr(message, name)):
        raise invalid(where, f"the field {name} is {ros_type}, so it has no field {rest}.")
    return _find(inner, rest, where)


def _is_message(value: object) -> bool:
    return hasattr(value, "get_fields_and_field_types")


def _value_type(ros_type: str) -> ValueType | None:
    if ros_type in _INTEGERS:
        return "integer"
    if ros_type in ("float", "double"):
        return "number"
    if _STRING.fullmatch(ros_type):
        return "text"
    return "boolean" if ros_type == "boolean" else None


def _converted(ros_type: str, value: object, where: str) -> Any:
    if match := _LIST.fullmatch(ros_type):
        items, exactly, most = fields.items(value, where), match[2], match[4]
        if (exactly and len(items) != int(exactly)) or (most and len(items) > int(most)):
            raise invalid(where, f"a list of {len(items)} does not fit {ros_type}.")
        inner = match[1] or match[3]
        return [_converted(inner, item, f"{where}[{at}]") for at, item in enumerate(items)]
    if kind := _value_type(ros_type):
        result: Any = scalar(kind, value, where)
        if not _fits(ros_type, result):
            raise invalid(where, f"{fields.shown(result)} does not fit {ros_type}.")
        return bytes([result]) if ros_type == "octet" else result
    package, _, name = ros_type.partition("/")
    if not name:
        raise invalid(where, f"a field of type {ros_type} cannot be set.")
    message = getattr(interfaces(where, f"{package}.msg"), name)()
    return _filled(message, fields.record(value, where), where)


def _fits(ros_type: str, value: Any) -> bool:
    if limits := _INTEGERS.get(ros_type):
        return bool(limits.min <= value <= limits.max)
    if (match := _STRING.fullmatch(ros_type)) and match[1]:
        return len(value.encode()) <= int(match[1])
    return ros_type != "float" or bool(abs(value) <= _FLOAT32_MAX)


def as_json(reply: Any) -> str:
    """A JSON object of at most MAX_RESULT characters. Lists and texts are cut until it fits."""
    fitting = '{"...":"too large"}'
    for most in (0, *(2**power for power in range(11))):  # upward, so a huge reply is never walked
        text = json.dumps(_plain(reply, most), ensure_ascii=False, separators=(",", ":"))
        if len(text) > MAX_RESULT:
            break
        fitting = text
    return fitting


def _plain(value: Any, most: int) -> Any:
    """With `most` items of each list, and 32 characters of a text for each of those."""
    if _is_message(value):
        names = value.get_fields_and_field_types()
        return {name: _plain(getattr(value, name), most) for name in names}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return value if len(value) <= 32 * most + 3 else f"{value[: 32 * most]}..."
    if isinstance(value, int | float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes) and len(value) == 1:  # an octet
        return value[0]
    rest = [f"... {len(value) - most} more"] if len(value) > most else []
    return [*(_plain(item, most) for item in value[:most]), *rest]
