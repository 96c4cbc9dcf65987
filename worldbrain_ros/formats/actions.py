"""Reading the operator's `actions_file`. docs/actions.md gives the format and these limits."""

from __future__ import annotations

import difflib
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any, get_args

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.jobs.actions import (
    Argument,
    DeclaredAction,
    OnFailure,
    Value,
    ValueType,
    is_sendable,
)
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.document import read_document
from worldbrain_ros.formats.fields import Fields, invalid, located, shown
from worldbrain_ros.formats.limits import MAX_INTEGER, MAX_NOTE_LENGTH

MAX_ACTIONS = 100
MAX_ARGUMENTS = 20
MAX_CHOICES = 100
MAX_PLACES = 10_000
MAX_FIXED_VALUES = 10_000
MAX_DESCRIPTION = 500
MAX_SECONDS = 86_400

FOLDERS = {"service": "srv", "action": "action", "topic": "msg"}
_KEYS = (
    *FOLDERS,
    *("type", "description", "arguments", "fixed", "places"),
    *("timeout_s", "duration_s", "on_failure", "blocking"),
)
_BOUNDS = {
    "number": ("min", "max"),
    "integer": ("min", "max"),
    "text": ("max_length",),
    "boolean": (),
}
_BOUND_KEYS = ("min", "max", "max_length", "choices")
_WORD = r"[A-Za-z_]\w*"


def load_actions(path: str | os.PathLike[str]) -> dict[str, DeclaredAction]:
    """Any fault raises a `BrainError` that names the file, the place in it and the cause."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111  (Path's raises on an unknown user)
    try:
        return {
            name: _action(fields.name(name, located([name])), declaration)
            for name, declaration in _map(read_document(path), "", MAX_ACTIONS).items()
        }
    except BrainError as error:
        raise BrainError(Code.INVALID_ARGUMENT, f"{path}: {error.message}") from None


def scalar(kind: ValueType, value: object, where: str) -> Value:
    """One value of the file, as that type."""
    if kind == "text":
        return _text(value, where, MAX_NOTE_LENGTH)
    if kind == "boolean":
        if value is None:
            raise invalid(where, "expected true or false, found nothing.")
        return fields.flag(value, where)
    if kind == "number":
        return fields.number(value, where, sys.float_info.max)
    if not (number := fields.number(value, where, MAX_INTEGER)).is_integer():
        raise invalid(where, f"expected a whole number, found {shown(value)}.")
    return int(number)


def one_of(value: object, known: Sequence[str], where: str, what: str) -> Any:
    if value not in known:
        close = difflib.get_close_matches(str(value)[:60].lower(), known, 1)
        hint = f"Did you mean {close[0]}?" if close else f"Known: {', '.join(known) or 'none'}."
        raise invalid(where, f"unknown {what} {shown(value)}. {hint}")
    return value


def _action(name: str, value: object) -> DeclaredAction:
    where = located([name])
    given = _record(value, _KEYS, where)
    kinds: list[Any] = [kind for kind in FOLDERS if kind in given]
    if len(kinds) != 1:
        raise invalid(where, "give exactly one of service, action and topic.")
    (kind,) = kinds
    target = f"(~?/)?{_WORD}(/{_WORD})*"
    policy = given.get("on_failure", "ask")
    arguments = _map(given.get("arguments"), f"{where}.arguments", MAX_ARGUMENTS)
    action = DeclaredAction(
        name,
        kind,
        _matching(target, given[kind], f"{where}.{kind}", "a ROS name, such as lid/open"),
        _type(given.get("type"), kind, f"{where}.type"),
        _text(given.get("description") or "", f"{where}.description", MAX_DESCRIPTION).strip(),
        {
            key: _argument(key, each, located([name, "arguments", key]))
            for key, each in arguments.items()
        },
        _fixed(given.get("fixed"), f"{where}.fixed"),
        _places(given["places"], f"{where}.places") if "places" in given else None,
        _seconds(given, "timeout_s", 0.1, where),
        _seconds(given, "duration_s", 0, where),
        one_of(policy, get_args(OnFailure), f"{where}.on_failure", "policy"),
        bool(scalar("boolean", given.get("blocking", "false"), f"{where}.blocking")),
    )
    if action.duration_s > action.timeout_s:
        raise invalid(where, f"duration_s is more than timeout_s ({action.timeout_s:g}).")
    _refuse_overlaps(action, where)
    return action


def _type(value: object, kind: str, where: str) -> str:
    example = "a ROS type, such as std_srvs/srv/Trigger"
    package, *folder, name = _matching(f"{_WORD}(/{_WORD}){{1,2}}", value, where, example).split(
        "/"
    )
    if folder not in ([], [FOLDERS[kind]]):
        raise invalid(where, f"`{kind}` needs a type in {package}/{FOLDERS[kind]}, found {value}.")
    return f"{package}/{FOLDERS[kind]}/{name}"


def _places(value: object, where: str) -> tuple[str, ...]:
    if not value:
        raise invalid(where, "is empty. Name a place, or remove the key to allow every place.")
    names = _list([value] if isinstance(value, str) else value, where, MAX_PLACES)
    return tuple(fields.name(name, f"{where}[{index}]") for index, name in enumerate(names))


def _seconds(given: Fields, key: str, least: float, where: str) -> float:
    if key not in given:
        return float(getattr(DeclaredAction, key))
    seconds = fields.number(given[key], at := f"{where}.{key}")
    if not least <= seconds <= MAX_SECONDS:
        raise invalid(at, f"expected {least} to {MAX_SECONDS:,} seconds, found {seconds:g}.")
    return seconds


def _argument(name: str, value: object, where: str) -> Argument:
    given = _record(value, ("field", "type", "default", *_BOUND_KEYS), where)
    field = _field(given.get("field", fields.name(name, where)), f"{where}.field")
    kind = one_of(given.get("type") or _implied_type(given, where), [*_BOUNDS], where, "type")
    wanted = ("choices",) if "choices" in given and kind != "boolean" else _BOUNDS[kind]
    if given.keys() & _BOUND_KEYS != set(wanted):
        bounds = f"either {' and '.join(_BOUNDS[kind])}, or choices" if wanted else "no limits"
        raise invalid(where, f"an argument of type {kind} takes {bounds}.")
    limits: Fields = {key: _limit(kind, key, given[key], f"{where}.{key}") for key in wanted}
    argument = Argument(field, kind, **limits)
    if argument.min > argument.max:
        raise invalid(where, "min is more than max.")
    if "default" not in given:
        return argument
    default = argument.admit(scalar(kind, given["default"], at := f"{where}.default"))
    if default is None:
        raise invalid(at, f"expected {argument.allowed}, found {shown(given['default'])}.")
    return replace(argument, default=default)


def _implied_type(given: Fields, where: str) -> ValueType:
    if not given.keys() & _BOUND_KEYS:
        remedy = "Give min and max, choices, max_length, or `type: boolean`."
        raise invalid(where, f"says nothing of what is allowed. {remedy}")
    if "choices" not in given:
        return "text" if "max_length" in given else "number"
    choices = [shown(each) for each in _list(given["choices"], f"{where}.choices", MAX_CHOICES)]
    if all(re.fullmatch(r"'-?(0|[1-9]\d*)(\.\d+)?'", each) for each in choices):
        return "number" if any("." in each for each in choices) else "integer"
    return "text"


def _limit(kind: ValueType, key: str, value: object, where: str) -> object:
    if key == "choices":
        if not (choices := _list(value, where, MAX_CHOICES)):
            raise invalid(where, "is empty.")
        return tuple(scalar(kind, each, f"{where}[{at}]") for at, each in enumerate(choices))
    if key != "max_length":
        return scalar(kind, value, where)
    if not 1 <= (length := int(scalar("integer", value, where))) <= MAX_NOTE_LENGTH:
        raise invalid(where, f"expected 1 to {MAX_NOTE_LENGTH:,}, found {length}.")
    return length


def _fixed(value: object, where: str) -> Fields:
    """By dotted field, however the file nests them. A list stays whole."""
    given = _map(value, where, MAX_FIXED_VALUES)
    if _count_values(given, where) > MAX_FIXED_VALUES:
        raise invalid(where, f"holds more than the limit of {MAX_FIXED_VALUES:,} values.")
    flat: Fields = {}
    pending = list(given.items())
    for key, each in pending:
        if isinstance(each, dict) and each:
            pending += [(f"{key}.{inner}", child) for inner, child in each.items()]
        elif _field(key, where) in flat:
            raise invalid(where, f"{key} is set twice.")
        else:
            flat[key] = each
    return flat


def _count_values(value: object, where: str) -> int:
    if isinstance(value, dict | list):
        children = value.values() if isinstance(value, dict) else value
        return sum(_count_values(each, where) for each in children) or 1
    if isinstance(value, str):
        _text(value, where, MAX_NOTE_LENGTH)
    return 1


def _refuse_overlaps(action: DeclaredAction, where: str) -> None:
    setters = [(each.field, f"the argument {name}") for name, each in action.arguments.items()]
    for (outer, one), (inner, other) in permutations(setters, 2):
        if _within(inner, outer):
            raise invalid(where, f"{one} and {other} both set {inner}.")
    for field, setter in setters:
        if any(_within(field, fixed) or _within(fixed, field) for fixed in action.fixed):
            raise invalid(where, f"{field} is fixed, so {setter} cannot set it.")


def _within(inner: str, outer: str) -> bool:
    return f"{inner}.".startswith(f"{outer}.")


def _field(value: object, where: str) -> str:
    return _matching(rf"{_WORD}(\.{_WORD})*", value, where, "a field, such as command.position")


def _matching(pattern: str, value: object, where: str, what: str) -> str:
    if not isinstance(value, str) or not re.fullmatch(pattern, value, re.ASCII):
        raise invalid(where, f"expected {what}, found {shown(value)}.")
    return fields.name(value, where)


def _text(value: object, where: str, most: int) -> str:
    if not isinstance(value, str):
        raise invalid(where, f"expected text, found {shown(value)}.")
    if len(value) > most:
        raise invalid(where, f"text may have {most:,} characters at most, and has {len(value):,}.")
    if not is_sendable(value):
        raise invalid(where, "text cannot hold NUL or broken Unicode.")
    return value


def _record(value: object, known: Sequence[str], where: str) -> Fields:
    given = fields.record(value, where)
    for key in given:
        one_of(key, known, where, "key")
    return given


def _map(value: object, where: str, most: int) -> Fields:
    """An object whose keys the operator chooses. It may be left empty."""
    given = {} if value is None else fields.record(value, where)
    if len(given) > most:
        raise invalid(where, f"may have {most:,} entries at most, and has {len(given):,}.")
    return given


def _list(value: object, where: str, most: int) -> list[Any]:
    if len(given := fields.items(value, where)) > most:
        raise invalid(where, f"may have {most:,} items at most, and has {len(given):,}.")
    return given
