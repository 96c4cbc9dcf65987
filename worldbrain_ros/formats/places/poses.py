"""From entries to positions and headings.

What a file leaves unsaid is decided once for all its places: the meaning of numbers without
labels, the order of a quaternion, the decimal mark and the unit of the angles.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Literal

from worldbrain_ros.core.geometry import Point, wrap
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.fields import invalid, shown
from worldbrain_ros.formats.graphs.draft import Notes
from worldbrain_ros.formats.places.entry import Entry, Value, split_number
from worldbrain_ros.formats.places.keys import DEGREE, METRES, QUATERNION, RADIANS

YawUnit = Literal["degrees", "radians"]

_LABEL_THEM = "Say which is which, with a header such as name,x,y,yaw or as {x: 1, y: 2, yaw: 0}."
_NAME_THE_UNIT = "Give --yaw-unit degrees or --yaw-unit radians."
_FULL_TURN = 6.3  # radians, with room for rounding up
_LEVEL = 0.2  # radians of tilt, or metres of height, that count as none


def read_poses(
    entries: Sequence[Entry], yaw_unit: YawUnit | None, notes: Notes
) -> list[tuple[Point, float | None]]:
    """Each entry's position, and its heading if it has one."""
    for entry in entries:
        _label_parts(entry)
    _refuse_mixed_marks(entries)
    _label_poses([entry for entry in entries if "pose" in entry.values], notes)
    _label_quaternions([entry for entry in entries if "rotation" in entry.values], notes)
    points = [_point(entry) for entry in entries]
    for entry in entries:
        _note_height(entry, notes)
    yaws = [entry.values["yaw"] for entry in entries if "yaw" in entry.values]
    unit = RADIANS[yaw_unit] if yaw_unit else _unit_of(yaws, notes)
    return [(at, _heading(entry, unit)) for at, entry in zip(points, entries, strict=True)]


def _parts(value: Value) -> tuple[float, str]:
    """The number, and the unit that it or its key names."""
    digits, unit = split_number(value.given) or (None, "")
    given = value.given if digits is None else digits.replace(",", ".")
    return fields.number(given, value.where), unit or value.unit


def _scaled(value: Value, units: dict[str, float], default: float = 1.0) -> float:
    number, unit = _parts(value)
    if unit and unit not in units:
        wanted = "a length" if units is METRES else "an angle"
        raise invalid(value.where, f"expected {wanted}, found the unit {shown(unit)}.")
    factor = units.get(unit, default)
    return number / round(1 / factor) if units is METRES else number * factor


def _floats(value: Value) -> list[float]:
    return [_parts(Value(item, value.where))[0] for item in value.given]


def _spread(entry: Entry, role: str, roles: Sequence[str]) -> None:
    """Replace a list by a value for each of its items."""
    value = entry.values.pop(role)
    for part, item in zip(roles, value.given, strict=True):
        if part in entry.values and part not in ("z", "tilt"):
            raise invalid(value.where, f"gives {part} a second time. Keep one.")
        fits = value.unit in (METRES if part in ("x", "y", "z") else RADIANS)
        entry.values[part] = Value(item, value.where, value.unit if fits else "")


def _label_parts(entry: Entry) -> None:
    """Label the lists whose key or whose neighbours say what they hold."""
    values = entry.values
    turned = values.keys() & {"yaw", "rotation", "qw", "w"}
    for role in ("position", "pose"):
        size = len(values[role].given) if role in values else 0
        if size == 2 or (size == 3 and (turned or role == "position")):
            _spread(entry, role, "xyz"[:size])
    if "position" in values and "pose" not in values:
        values["pose"] = values.pop("position")
    if "rotation" in values and (size := len(values["rotation"].given)) != 4:
        layouts = {1: ["yaw"], 2: ["qz", "qw"], 3: ["tilt", "tilt", "yaw"]}
        if size not in layouts:
            problem = f"expected a quaternion, or roll, pitch and yaw, found a list of {size}."
            raise invalid(values["rotation"].where, problem)
        _spread(entry, "rotation", layouts[size])


def _refuse_mixed_marks(entries: Sequence[Entry]) -> None:
    """Beside numbers with the other decimal mark, 1.234 or 1,234 may be over a thousand."""
    numbers = [
        (found[0], value.where)
        for entry in entries
        for role, value in entry.values.items()
        if role in ("x", "y", "yaw", "pose")
        for item in (value.given if isinstance(value.given, list) else [value.given])
        if (found := split_number(item))
    ]
    if all(any(mark in digits for digits, _ in numbers) for mark in ".,"):
        for digits, where in numbers:
            if re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", digits):
                problem = "could be thousands, since the file has both decimal points and commas"
                raise invalid(where, f"{shown(digits)} {problem}. Use one of the two throughout.")


def _label_poses(entries: Sequence[Entry], notes: Notes) -> None:
    for entry in entries:
        if len(given := entry.values["pose"].given) < 2:
            raise invalid(entry.where, f"expected x and y, found {shown(given)}.")
    if not entries:
        return
    rows = [_floats(entry.values["pose"]) for entry in entries]
    if len(rows) == 1 and len(rows[0]) > 3 and entries[0].is_group:
        problem = "seems to hold all the places in one list, which does not say where each ends."
        raise invalid(entries[0].where, f"{problem} Give each its own, as name: [x, y, yaw].")
    for entry, row in zip(entries, rows, strict=True):
        if len(row) != len(rows[0]):
            problem = f"has {len(row)} numbers, and {entries[0].where} has {len(rows[0])}."
            raise invalid(entry.where, f"{problem} {_LABEL_THEM}")
    if not (layout := _layout(rows)):
        problem = f"has {len(rows[0])} numbers, whose meaning is not clear."
        raise invalid(entries[0].where, f"{problem} {_LABEL_THEM}")
    notes.add("Numbers without labels are read as", layout.replace("rotation", "a quaternion"))
    *labels, last = layout.replace("roll", "tilt").replace("pitch", "tilt").split(", ")
    for entry in entries:
        value = entry.values["pose"]
        if last == "rotation":
            entry.values["pose"] = value._replace(given=[*value.given[:-4], value.given[-4:]])
        _spread(entry, "pose", [*labels, last])


def _layout(rows: list[list[float]]) -> str | None:
    """What the numbers of these rows, which are of one length, can only be."""

    def small(columns: slice, limit: float = _LEVEL) -> bool:
        return all(abs(number) < limit for row in rows for number in row[columns])

    size = len(rows[0])
    if size == 3:  # A point clicked in RViz has a height of some millimetres.
        return "x, y, z" if small(slice(2, 3), 0.02) else "x, y, yaw"
    if size == 4 and all(_is_unit(row[2:]) for row in rows):
        return "x, y, qz, qw"
    if size in (6, 7) and all(_is_unit(row[-4:]) for row in rows):
        return "x, y, rotation" if size == 6 else "x, y, z, rotation"
    if size == 4 and small(slice(2, 3)):
        return "x, y, z, yaw"
    return "x, y, z, roll, pitch, yaw" if size == 6 and small(slice(3, 5)) else None


def _is_unit(quaternion: Sequence[float]) -> bool:
    return abs(math.hypot(*quaternion) - 1) < 0.02


def _is_upright(x: float, y: float, z: float, w: float) -> bool:
    return math.hypot(x, y) <= _LEVEL * math.hypot(z, w)


def _label_quaternions(entries: Sequence[Entry], notes: Notes) -> None:
    """ROS puts w last, and Nav2's RViz panel first. The wrong order tips the robot over."""
    rows = [_floats(entry.values["rotation"]) for entry in entries]
    upright = {
        False: all(_is_upright(*row) for row in rows),
        True: all(_is_upright(x, y, z, w) for w, x, y, z in rows),
    }
    w_first = any(entry.w_first for entry in entries)
    if not upright[w_first] and upright[not w_first]:
        w_first = not w_first
    order = ("qw", "qx", "qy", "qz") if w_first else QUATERNION
    for entry in entries:
        _spread(entry, "rotation", order)
        notes.add("Quaternions are read in the order", ", ".join(role[1] for role in order))


def _point(entry: Entry) -> Point:
    values = entry.values
    if missing := [axis for axis in "xy" if axis not in values]:
        if "latitude" in values:
            raise invalid(
                entry.where, "has a latitude. Give x and y in the map's frame, in metres."
            )
        raise invalid(entry.where, f"has no {' and no '.join(missing)}.")
    return _scaled(values["x"], METRES), _scaled(values["y"], METRES)


def _note_height(entry: Entry, notes: Notes) -> None:
    """Some files keep the yaw under z."""
    z = entry.values.get("z")
    if z and "w" not in entry.values and split_number(z.given) and abs(_parts(z)[0]) > _LEVEL:
        notes.add("Heights are ignored", entry.where)


def _unit_of(yaws: Sequence[Value], notes: Notes) -> float:
    """Radians, as in ROS, unless the angles without a unit make sense only as degrees."""
    parts = [(*_parts(value), value) for value in yaws]
    bare = [(abs(number), value) for number, unit, value in parts if number and not unit]
    if not bare:
        return 1.0
    size, largest = max(bare, key=lambda each: each[0])
    if size <= _FULL_TURN:
        if any(RADIANS.get(unit) == DEGREE for _, unit, _ in parts):
            problem = f"{shown(largest.given)} has no unit, and other angles are in degrees."
            raise invalid(largest.where, f"{problem} {_NAME_THE_UNIT}")
        return 1.0
    like_radians = any(each <= _FULL_TURN and not each.is_integer() for each, _ in bare)
    if like_radians or not 2 * _FULL_TURN < size <= 360:
        problem = f"{shown(largest.given)} is over a full turn in radians, and the angles are not"
        raise invalid(largest.where, f"{problem} clearly degrees either. {_NAME_THE_UNIT}")
    notes.add("Angles are read as degrees, since the largest is", f"{size:g}")
    return DEGREE


def _heading(entry: Entry, unit: float) -> float | None:
    turn = _quaternion_yaw(entry)
    if "yaw" not in entry.values:
        return turn
    yaw = wrap(_scaled(entry.values["yaw"], RADIANS, unit))
    if turn is not None and abs(wrap(yaw - turn)) > 0.05:
        problem = f"its yaw is {yaw:.2f} rad, and its quaternion says {turn:.2f}. Keep one."
        raise invalid(entry.where, problem)
    return yaw


def _quaternion_yaw(entry: Entry) -> float | None:
    """None without a quaternion, or with one that is all zeros."""
    values = entry.values
    given = {role: values[role] for role in QUATERNION if role in values}
    flat = "w" in values and not given  # {x, y, z, w}, where z is the quaternion's
    if "w" in values:
        given.setdefault("qw", values["w"])
    if flat and "z" in values:
        given["qz"] = values["z"]
    x, y, z, w = (_parts(given[role])[0] if role in given else 0.0 for role in QUATERNION)
    if not any((x, y, z, w)):
        return None
    if (flat or not given.keys() >= {"qz", "qw"}) and not (
        "qw" in given and _is_unit((x, y, z, w))
    ):
        problem = f"z = {z:g} and w = {w:g} are not a whole quaternion. Give both, or a yaw."
        raise invalid(entry.where, problem)
    if not _is_upright(x, y, z, w):
        problem = "its quaternion would tip the robot over. Check the order of x, y, z and w."
        raise invalid(entry.where, problem)
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
