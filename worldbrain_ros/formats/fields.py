"""Reading one value of a parsed file, with errors that say where it is.

A parsed file keeps every number as the text that was written. Only the field knows whether
`007` is a name or a number, and a number in quotes then needs no special case.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.formats.limits import MAX_COORDINATE, MAX_NAME_LENGTH

Fields = dict[str, Any]

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_PLAIN_KEY = re.compile(r"\w{1,60}")
_NOTHING = re.compile(r"false|no|off|none|-?0*\.?0*")
_FLAGS = {
    **dict.fromkeys(("true", "yes", "on", "y", "1"), True),
    **dict.fromkeys(("false", "no", "off", "n", "0"), False),
}


def invalid(where: str, problem: str) -> BrainError:
    return BrainError(Code.INVALID_WORLD, f"{where}: {problem}" if where else problem)


def shown(value: object) -> str:
    """A value for a message: short and printable, whatever it holds."""
    if isinstance(value, str):
        return repr(value[:60]) + ("..." if len(value) > 60 else "")
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list):
        return f"a list of {len(value)}"
    if isinstance(value, int) and abs(value) > 10**30:
        return "a huge number"
    return "nothing" if value is None else str(value)[:60]


def located(steps: Iterable[str | int]) -> str:
    """A path through a document, such as edges[3].to or coord['bay 1']."""
    return "".join(
        f".{step}" if isinstance(step, str) and _PLAIN_KEY.fullmatch(step) else f"[{shown(step)}]"
        for step in steps
    ).removeprefix(".")


def name_problem(name: str) -> str | None:
    """Why `name` is not a valid name, or None if it is."""
    if len(name) > MAX_NAME_LENGTH:
        return f"a name may have {MAX_NAME_LENGTH} characters at most, and this has {len(name)}"
    if not name or name.isspace():
        return "a name cannot be blank"
    if not is_plain(name):
        return "a name cannot hold control characters or broken Unicode"
    return None


def is_plain(text: str) -> bool:
    """Whether it has no control characters and no broken Unicode."""
    return text.isprintable() or not _UNPRINTABLE.search(text)


def name(value: object, where: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        raise invalid(where, f"expected a name, found {shown(value)}.")
    if problem := name_problem(value):
        raise invalid(where, f"{problem}, found {shown(value)}.")
    return value


def label(value: object) -> str:
    """An optional name; empty if `value` cannot be one."""
    return value if isinstance(value, str) and not name_problem(value) else ""


def first_label(holder: Fields, keys: Iterable[str]) -> str:
    return next(filter(None, (label(holder.get(key)) for key in keys)), "")


def whole(text: str) -> str:
    """An id without the ".0" that GIS tools and spreadsheets add to whole numbers."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text) if "." in text else text


def number(value: object, where: str, bound: float = MAX_COORDINATE) -> float:
    try:
        if not isinstance(value, str) or len(value) > 400:
            raise ValueError
        result = float(value.replace("−", "-"))
    except ValueError:
        comma = isinstance(value, str) and re.fullmatch(r"[-+\d.]+,[\d.,]+", value[:60])
        hint = " Write it with a decimal point and no commas." if comma else ""
        raise invalid(where, f"expected a number, found {shown(value)}.{hint}") from None
    if not abs(result) <= bound:
        raise invalid(where, f"expected a finite number within ±{bound:g}, found {shown(value)}.")
    return result


def flag(value: object, where: str) -> bool:
    if value is None or isinstance(value, bool):
        return bool(value)
    if isinstance(value, str) and (result := _FLAGS.get(value.strip().lower())) is not None:
        return result
    raise invalid(where, f"expected true or false, found {shown(value)}.")


def is_set(value: object) -> bool:
    """Whether an optional field is set: not absent, empty, false or zero."""
    if isinstance(value, str):
        return not _NOTHING.fullmatch(value[:60].strip().lower())
    return bool(value)


def record(value: object, where: str) -> Fields:
    if not isinstance(value, dict):
        raise invalid(where, f"expected an object, found {shown(value)}.")
    return value


def optional_record(value: object, where: str) -> Fields:
    return record(value, where) if value else {}


def items(value: object, where: str) -> list[Any]:
    """A list, which may be left out or left empty."""
    if value is not None and not isinstance(value, list):
        raise invalid(where, f"expected a list, found {shown(value)}.")
    return value or []


def records(value: object, where: str) -> Iterator[tuple[Fields, str]]:
    """Each object of a list, with its location in the document."""
    for index, item in enumerate(items(value, where)):
        at = f"{where}[{index}]"
        yield record(item, at), at


def point(value: object, where: str) -> Point:
    """[x, y] or {x, y}. A third coordinate is allowed, and left to the caller."""
    if isinstance(value, dict):
        return (number(value.get("x"), f"{where}.x"), number(value.get("y"), f"{where}.y"))
    if not isinstance(value, list) or len(value) not in (2, 3):
        raise invalid(where, f"expected [x, y], found {shown(value)}.")
    return (number(value[0], f"{where}[0]"), number(value[1], f"{where}[1]"))


def height(value: object) -> object:
    """The third coordinate of what `point` has accepted, if it has one."""
    if isinstance(value, dict):
        return value.get("z")
    return value[2] if isinstance(value, list) and len(value) > 2 else None
