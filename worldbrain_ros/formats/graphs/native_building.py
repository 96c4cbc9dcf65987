"""The building's keys as people write them by hand, converted to what `BuildingSpec` expects."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.world.graph import arrow
from worldbrain_ros.core.world.names import fold
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.fields import Fields, invalid, located, shown
from worldbrain_ros.formats.graphs.draft import Notes, quiet
from worldbrain_ros.formats.graphs.keys import intended_key, known_keys, refuse_misspellings

Reader = Callable[[Any, str], Any]
ON_AN_EDGE = ("door", "max_speed", "speed_limit")


def _spot(value: object, where: str) -> str | list[float]:
    if isinstance(value, list | dict):
        return list(fields.point(value, where))
    return fields.name(value, where)


def _two(read: Reader, form: str) -> Reader:
    def read_two(value: object, where: str) -> list[Any]:
        if not isinstance(value, list) or len(value) != 2:
            raise invalid(where, f"expected {form}, found {shown(value)}.")
        return [read(item, f"{where}[{index}]") for index, item in enumerate(value)]

    return read_two


def _edges(value: object, where: str) -> list[Any]:
    read, edges = _two(_spot, "[from, to]"), fields.items(value, where)
    if not all(isinstance(edge, list) for edge in edges):
        return [read(edges, where)]
    return [read(edge, f"{where}[{index}]") for index, edge in enumerate(edges)]


def _text(value: object, where: str) -> str:
    return "" if value == "" else fields.name(value, where)


def _by(value: object, where: str) -> str:
    return fold(fields.name(value, where))


def _path(value: object, where: str) -> str:
    if not isinstance(value, str):
        raise invalid(where, f"expected a file's path, found {shown(value)}.")
    return value


_STOP: dict[str, Reader] = {"at": _spot, "floor": _text, "yaw": fields.number}
_ENTRIES: dict[str, dict[str, Reader]] = {
    "floors": {"map": _path, "mask": _path},
    "doors": {
        "line": _two(_spot, "[[x, y], [x, y]]"),
        "edges": _edges,
        "floor": _text,
        "wait_s": fields.number,
        "by": _by,
        **dict.fromkeys(("open", "close"), fields.name),
    },
    "lifts": {
        "stops": fields.items,
        "size": _two(fields.number, "[width, depth]"),
        "by": _by,
        "join": fields.flag,
        **dict.fromkeys(("wait_s", "ride_s"), fields.number),
    },
    "speed_limits": {
        "floor": _text,
        "both": fields.flag,
        **dict.fromkeys(("from", "to"), _spot),
        **dict.fromkeys(("max_speed", "percent"), fields.number),
    },
    "operations": {
        "name": fields.name,
        "trigger": lambda value, where: fields.name(value, where).upper(),
        **dict.fromkeys(("at", "to"), _spot),
        **dict.fromkeys(("floor", "type", "service"), _text),
    },
}
KEYS = tuple(_ENTRIES)
BY_NAME = ("floors", "doors", "lifts")


class BuildingReader:
    """Collects `spec`. Unless it is `strict`, an entry that it cannot read is noted and skipped."""

    def __init__(self, notes: Notes, strict: bool) -> None:
        self._notes, self._strict = notes, strict
        self.spec: Fields = {key: {} if key in BY_NAME else [] for key in KEYS}

    def read(self, document: Fields) -> None:
        for key in KEYS:
            with self._or_noted(key, key, key):
                for name, value in _entries(key, document.get(key)):
                    where = located((key, name))
                    with self._or_noted(key, name if key in BY_NAME else where, where):
                        self._add(key, name, value, where)

    def read_edge(self, given: Fields, edge: Fields, where: str) -> None:
        """The shorthands among an edge's keys."""
        self.review(given, ON_AN_EDGE, where)
        ends = edge["from"], edge["to"]
        if fields.is_set(door := given.get("door")) or door == "0":
            with self._or_noted("doors", arrow(ends), where):
                name = fields.name(door, f"{where}.door")
                if name.lower() in ("true", "yes"):
                    name = "-".join(sorted(ends))
                edges = self.spec["doors"].setdefault(name, {}).setdefault("edges", [])
                edges.append(list(ends))
        for key in ("max_speed", "speed_limit"):
            if given.get(key) is not None:
                with self._or_noted("speed_limits", arrow(ends), where):
                    limit = {"from": ends[0], "to": ends[1], "both": edge.get("both", False)}
                    if (speed := fields.number(given[key], f"{where}.{key}")) <= 0:
                        raise invalid(f"{where}.{key}", "expected metres per second above 0.")
                    self.spec["speed_limits"].append(limit | {"max_speed": speed})

    def review(self, holder: Fields, known: tuple[str, ...], where: str) -> None:
        """Refuse or note the keys that resemble one of `known`."""
        if self._strict:
            refuse_misspellings(holder, known, where)
        for key in holder:
            if key not in known and (wanted := intended_key(key[:60], known)):
                self._notes.add("Keys that may be misspelt are ignored", f"{key} ({wanted}?)")

    def add_no_edges(self) -> None:
        for lift in self.spec["lifts"].values():
            lift["join"] = False

    def _add(self, key: str, name: str | int, value: object, where: str) -> None:
        if key == "floors" and isinstance(value, str) and value.endswith((".yaml", ".yml")):
            value = {"map": value}
        entry = self._record(value, _ENTRIES[key], where)
        if "stops" in entry:
            stops = (s if isinstance(s, dict) else {"at": s} for s in entry["stops"])
            entry["stops"] = [
                self._record(stop, _STOP, f"{where}.stops[{n}]") for n, stop in enumerate(stops)
            ]
        if key in BY_NAME:
            self.spec[key][name] = entry
        else:
            self.spec[key].append(entry)

    def _record(self, value: object, readers: dict[str, Reader], where: str) -> Fields:
        given = known_keys(fields.record(value, where), quiet(*readers), where, self._notes)
        return {k: readers[k](v, f"{where}.{k}") for k, v in given.items() if v is not None}

    @contextmanager
    def _or_noted(self, key: str, subject: Any, where: str) -> Iterator[None]:
        try:
            yield
        except BrainError as error:
            if self._strict:
                raise
            self._notes.unusable(key, subject, error.message.removeprefix(where).lstrip(".: "))


def _entries(key: str, value: Any) -> Iterator[tuple[str | int, Any]]:
    if key not in BY_NAME:
        yield from enumerate(fields.items(value, key))
    elif value and not isinstance(value, dict):
        raise invalid(key, f"expected an object with an entry for each name, found {shown(value)}.")
    else:
        yield from (value or {}).items()


def refuse_slips(document: Fields) -> None:
    """Refuse a misspelt key in an entry that is plainly in this format, having no foreign key."""
    for key, readers in _ENTRIES.items():
        known, value = tuple(readers), document.get(key)
        if isinstance(value, dict if key in BY_NAME else list):
            for name, entry in _entries(key, value):
                if isinstance(entry, dict) and all(intended_key(k[:60], known) for k in entry):
                    refuse_misspellings(entry, known, located((key, name)))
