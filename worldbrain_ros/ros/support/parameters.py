"""Declares a group of settings as a node's parameters, and reads them."""

from __future__ import annotations

import difflib
import logging
from typing import Any, TypeVar, get_args

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.settings import Group, bounds

logger = logging.getLogger(__name__)
G = TypeVar("G", bound=Group)


def declare(node: Node, group: type[G]) -> G:
    """Read once, at start-up. Integers are accepted for float and string parameters."""
    values = {}
    for name, info in group.fields():
        default = list(info.default) if isinstance(info.default, tuple) else info.default
        try:
            if not node.has_parameter(name):
                node.declare_parameter(name, default, _descriptor(info))
        except InvalidParameterValueException as error:
            raise BrainError(Code.INVALID_ARGUMENT, f"Parameter {name}: {error}") from None
        values[name] = _as_declared(name, node.get_parameter(name).value, info.default)
    return group.parse(values)


def refuse_misspellings(node: Node) -> None:
    """rclpy ignores a parameter that was never declared, which would lose a misspelt keep-out.

    A name unlike any declared one only gets a warning, since a `/**` section reaches every node.
    """
    declared = node.get_parameters_by_prefix("")
    unknown = sorted(getattr(node, "_parameter_overrides", {}).keys() - declared.keys())
    for name in unknown:
        if close := difflib.get_close_matches(name, declared, 1, 0.85):
            reason = f"There is no parameter {name}. Did you mean {close[0]}?"
            raise BrainError(Code.INVALID_ARGUMENT, reason)
    if unknown:
        logger.warning("%s has no such parameters: %s.", node.get_name(), ", ".join(unknown))


def _as_declared(name: str, value: Any, default: object) -> Any:
    if isinstance(default, tuple):
        items = [value] if isinstance(value, str | int | float) else value or []
        return [_as_string(name, item) for item in items if item != ""]
    if isinstance(default, str):
        return _as_string(name, value)
    if isinstance(value, bool) and not isinstance(default, bool):
        raise BrainError(Code.INVALID_ARGUMENT, f"Parameter {name}: {value} is not a number.")
    return value


def _as_string(name: str, value: object) -> str:
    """Reject booleans and floats: YAML reads N as false and 1.10 as 1.1, losing the text."""
    if isinstance(value, bool) or not isinstance(value, str | int):
        reason = f"Parameter {name}: it was read as {value!r}, and must be text. Put it in quotes."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    return str(value)


def _descriptor(info: FieldInfo) -> Any:
    descriptor = ParameterDescriptor(
        description=info.description, read_only=True, dynamic_typing=True
    )
    if limits := bounds(info):
        low, high = limits
        if info.annotation is int:
            descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high))]
        else:
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=float(low), to_value=float(high))
            ]
    elif isinstance(info.default, str) and (choices := get_args(info.annotation)):
        descriptor.additional_constraints = "One of: " + ", ".join(choices)
    return descriptor
