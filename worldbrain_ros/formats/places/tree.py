"""The places in parsed YAML or JSON, wherever in it they are."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from worldbrain_ros.formats.fields import Fields, invalid, located, shown
from worldbrain_ros.formats.graphs.draft import Notes
from worldbrain_ros.formats.places.entry import MAX_KEYS, Entry, Value, number_list, split_number
from worldbrain_ros.formats.places.keys import is_part_of_a_pose, meaning, words

_MAX_DEPTH = 12
_MAX_VALUES = 200_000
_PARAMETERS = "ros__parameters"
_AT_MOST_ONE = re.compile(r"-?(0?\.\d+|[01]\.?0*|[\d.]+e-\d+)")
_FLAT_KEY = re.compile(r"(.+)_(q?[xyzw]|yaw|theta)")
_GROUPS = "waypoints places locations goals rooms stations poses positions targets landmarks"
# In a parameter file, numbers under a key with one of these words are not a place.
_SETTINGS = """
    max min limit limits lim range bounds velocity vel speed accel acceleration decel deceleration
    gain gains pid kp ki kd weight weights covariance variance noise std stddev bias tolerance
    threshold thresholds footprint polygon size sizes dimensions resolution scale offset
    initial origin color colour rgb rgba matrix coefficients ids pins ports axes axis buttons joint
    joints xyz rpy translation rotation orientation gravity intrinsics distortion extrinsic config
"""


@dataclass(frozen=True)
class _Spot:
    """Where a value is in the document, and what it takes from the mappings round it."""

    steps: tuple[str | int, ...] = ()
    name: str | None = None
    frame: Value | None = None

    @property
    def where(self) -> str:
        return located(self.steps)

    @property
    def among_settings(self) -> bool:
        """In a parameter file, and not under a key such as `waypoints`."""
        return _PARAMETERS in self.steps and not _says(self._within_node[:-1], _GROUPS)

    @property
    def is_setting(self) -> bool:
        return self.among_settings and _says(self._within_node, _SETTINGS)

    @property
    def _within_node(self) -> tuple[str | int, ...]:
        return self.steps[self.steps.index(_PARAMETERS) + 1 :]

    def child(self, step: str | int) -> _Spot:
        return _Spot((*self.steps, step), step if isinstance(step, str) else None, self.frame)


def tree_entries(document: Any, notes: Notes) -> Iterator[Entry]:
    return _Search(notes).within(document, _Spot())


def _says(steps: tuple[str | int, ...], vocabulary: str) -> bool:
    said = {word for step in steps for word in words(str(step))}
    return not said.isdisjoint(vocabulary.split())


class _Search:
    def __init__(self, notes: Notes) -> None:
        self._notes, self._visited = notes, 0

    def within(self, value: Any, spot: _Spot) -> Iterator[Entry]:
        """The place that a value is, or the places that it holds."""
        self._visited += 1
        if self._visited > _MAX_VALUES:
            raise invalid("", f"holds more than the limit of {_MAX_VALUES:,} values.")
        if len(spot.steps) > _MAX_DEPTH:
            raise invalid("", f"is nested deeper than the limit of {_MAX_DEPTH} levels.")
        if spot.is_setting:
            return
        if isinstance(value, dict):
            value = _grouped(value) if _PARAMETERS in spot.steps else value
            value = _transposed(value) or value
        if entry := _entry(value, spot):
            yield entry
        elif isinstance(value, dict):
            yield from self._mapping(value, spot)
        elif isinstance(value, list):
            yield from self._list(value, spot)

    def _mapping(self, mapping: Fields, spot: _Spot) -> Iterator[Entry]:
        own = Entry(spot.where)
        _fill(own, {key: mapping[key] for key in islice(mapping, MAX_KEYS)}, spot.steps)
        frame = own.values.get("frame")
        spot = replace(spot, frame=frame if frame and isinstance(frame.given, str) else spot.frame)
        found = {key: list(self.within(value, spot.child(key))) for key, value in mapping.items()}
        places = [entry for some in found.values() for entry in some]
        # One list of numbers among a node's settings is likelier to be another setting.
        if spot.steps[-1:] == (_PARAMETERS,) and len(places) == 1:
            [key] = (key for key, some in found.items() if some)
            if not _says((key,), _GROUPS):
                return
        for key, some in found.items():
            if places and not some and meaning(key).role != "frame" and key != "header":
                self._notes.add("Keys that are not read as places", key)
        yield from places

    def _list(self, items: list[Any], spot: _Spot) -> Iterator[Entry]:
        found = [list(self.within(item, spot.child(index))) for index, item in enumerate(items)]
        for index, some in enumerate(found if any(found) else []):
            # An entry without a position is refused when it is read.
            yield from some or ([] if items[index] is None else [Entry(spot.child(index).where)])


def _entry(value: Any, spot: _Spot) -> Entry | None:
    entry = Entry(spot.where)
    if spot.steps[-1:] == (_PARAMETERS,):
        return None
    if isinstance(value, dict) and len(value) <= MAX_KEYS:
        _fill(entry, value, spot.steps)
        if not any(map(_is_position, entry.values.items())) or _has_peers(entry, value):
            return None
        _refuse_decimal_commas(entry, value)
        # As the waypoint files of Nav2's RViz panel are laid out.
        entry.w_first = spot.steps[:-1] == ("waypoints",) and "pose" in value
        entry.w_first &= spot.name is not None
    elif spot.steps and (numbers := _numbers(value, spot, entry)):
        entry.values["pose"] = Value(numbers, spot.where)
        entry.is_group = _says(spot.steps[-1:], _GROUPS)
    else:
        return None
    if spot.name is not None:
        entry.values["key"] = Value(spot.name, spot.where)
    if spot.frame:
        entry.values.setdefault("frame", spot.frame)
    return entry


def _is_position(item: tuple[str, Value]) -> bool:
    role, (given, _, _) = item
    if role in ("position", "pose"):
        return any(map(split_number, given))
    return role in ("x", "y", "latitude") and isinstance(given, str)


def _has_peers(entry: Entry, mapping: Fields) -> bool:
    """In {home: [0, 0], goal_pose: [1, 1]} each key is a name, though one could be a field."""
    own = entry.values.get("pose") or entry.values.get("position")
    if own is None or len(entry.values) > 1:
        return False
    return any(len(number_list(mapping.get(key)) or ()) == len(own.given) for key in entry.unused)


def _numbers(value: Any, spot: _Spot, entry: Entry) -> list[Any] | None:
    """Those of [x, y, ...] or of [name, x, y, ...], whose name goes into the entry."""
    if spot.among_settings:
        numbers = [] if spot.name == "points" else number_list(value) or []  # a polygon's
        # Of four numbers or more, the third is a height or a part of a quaternion.
        pose = len(numbers) < 4 or (len(numbers) < 8 and _AT_MOST_ONE.fullmatch(numbers[2]))
        return numbers if pose or _says(spot.steps[-1:], _GROUPS) else None
    if not isinstance(value, list) or not any(map(split_number, value)):
        return number_list(value)
    if spot.name is None and len(value) > 2 and not split_number(value[0]):
        entry.put("name", value[0], spot.where)
        return value[1:]
    return value


def _fill(entry: Entry, mapping: Fields, steps: tuple[str | int, ...], prefix: str = "") -> None:
    for key, value in islice(mapping.items(), MAX_KEYS):
        if isinstance(value, dict) and is_part_of_a_pose(key) and prefix.count(" ") < 3:
            _fill(entry, value, (*steps, key), f"{prefix}{key} ")
        elif isinstance(value, dict):
            entry.unused += [] if key == "stamp" else [key]
        else:
            entry.put(prefix + key, value, located((*steps, key)))


def _refuse_decimal_commas(entry: Entry, mapping: Fields) -> None:
    """YAML reads {x: 1,5} as {x: 1, 5: null}."""
    for part in (mapping, *(value for value in mapping.values() if isinstance(value, dict))):
        for key, value in part.items():
            if value is None and key.isdecimal():
                problem = f"the key {shown(key)} has no value. Is that a decimal comma?"
                raise invalid(entry.where, problem)


def _grouped(parameters: Fields) -> Fields:
    """With `pantry.x: 1` and `pantry_x: 1` as `pantry: {x: 1}`."""
    grouped: Fields = {}
    for key, value in parameters.items():
        head, _, rest = key.partition(".")
        flat = _FLAT_KEY.fullmatch(key)
        if not rest and flat and isinstance(parameters.get(f"{flat[1]}_y"), str):
            head, rest = flat.groups()
        if rest and head not in parameters and not is_part_of_a_pose(head):
            grouped.setdefault(head, {})[rest] = value
        else:
            grouped[key] = value
    return grouped


def _transposed(mapping: Fields) -> list[Fields] | None:
    """The rows of {names: [...], x: [...], y: [...]}. A parameter cannot be a list of lists."""
    lists = {key: value for key, value in mapping.items() if isinstance(value, list)}
    columns = {key: value for key, value in lists.items() if meaning(key).role}
    if not {meaning(key).role for key in columns} >= {"x", "y"}:
        return None
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{shown(key)} has {len(columns[key])}" for key in islice(columns, 8))
        raise invalid("", f"its lists differ in length: {lengths}.")
    frame = {key: value for key, value in mapping.items() if meaning(key).role == "frame"}
    rows = zip(*columns.values(), strict=True)
    return [frame | dict(zip(columns, row, strict=True)) for row in rows]
