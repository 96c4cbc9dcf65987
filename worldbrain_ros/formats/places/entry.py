"""One place as a file gives it, with each value still as text."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from worldbrain_ros.formats.fields import is_set
from worldbrain_ros.formats.places.keys import UNITS, meaning

MAX_PLACES = 2000
MAX_KEYS = 100  # the columns of a table, or the keys of one place
NAMES = ("key", "name", "label", "id")  # The first that a place has is its name.
_NUMBER = re.compile(r"([-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?) ?(\D*)")


class Value(NamedTuple):
    given: Any
    where: str
    unit: str = ""  # as its key says


@dataclass
class Entry:
    """`values` is by role. That of "pose" is a list of numbers which the file does not label."""

    where: str
    values: dict[str, Value] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)  # keys
    repeated: list[str] = field(default_factory=list)  # keys for a role that is taken
    is_group: bool = False  # whether its key is one such as `waypoints`
    w_first: bool = False  # whether a quaternion in a list is likelier to start with w

    def put(self, key: str, given: Any, where: str) -> None:
        role, unit = meaning(key)
        if given is None or given == "":
            return
        if role in ("position", "pose", "rotation") and (numbers := number_list(given)):
            given = numbers
        elif role in ("position", "pose", "rotation") and not isinstance(given, list):
            role = "yaw" if role == "rotation" else "label"
        if role in self.values and role not in (*NAMES, "tilt", "z"):
            self.repeated.append(key)
        elif role and role not in self.values:
            self.values[role] = Value(given, where, unit)
        elif is_set(given) and role != "tilt":
            self.unused.append(key)


def split_number(given: object) -> tuple[str, str] | None:
    """The digits and the unit of text such as "1,5" or "90°". None if it is not a number."""
    if not isinstance(given, str) or len(given) > 100:
        return None
    text = unicodedata.normalize("NFKC", given.replace("º", "°")).replace("−", "-")
    found = _NUMBER.fullmatch(text.strip().lower())
    return (found[1], found[2]) if found and (not found[2] or found[2] in UNITS) else None


def number_list(given: object) -> list[Any] | None:
    """A list of two numbers or more, which may be written as text: "1.0, 0.5" or "(1 2)"."""
    if isinstance(given, str) and len(given) < 400 and not split_number(given):
        given = re.split(r"\s*,\s*|\s+", given.strip("[]() "))
    if isinstance(given, list) and len(given) > 1 and all(map(split_number, given)):
        return given
    return None
