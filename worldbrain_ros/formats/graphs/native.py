"""WorldBrain's own JSON and YAML, as people write it by hand.

`WorldSpec` is strict. This converts text to the numbers and booleans it expects, and ignores extra
keys, unless one looks like a typo that would change where the robot goes.

Before version 2 the building's keys were extra keys, which a file may have for a purpose of its
own. So what is wrong in them is refused only in a file that says `version: 2`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.formats import fields, limits
from worldbrain_ros.formats.fields import Fields, invalid, located, shown
from worldbrain_ros.formats.graphs.draft import Notes, quiet
from worldbrain_ros.formats.graphs.keys import known_keys
from worldbrain_ros.formats.graphs.native_building import (
    KEYS,
    ON_AN_EDGE,
    BuildingReader,
    refuse_slips,
)
from worldbrain_ros.formats.spec import VERSION, WorldSpec

_DETAILS = ("tags", "description")
_WORLD_KEYS = quiet(*(key for key in WorldSpec.model_fields if key not in (*_DETAILS, *KEYS)))
_EDGE_KEYS = quiet("from", "to", "w", "both")
_KEEPOUT_KEYS = quiet("place", "x", "y", "radius", "name", "floor")


def read(document: Fields) -> Fields:
    """Convert the document to the fields of a `WorldSpec`."""
    notes = Notes()
    version = _version(document.get("version"))
    building = BuildingReader(notes, strict=version >= 2)
    _refuse_floors_of_places(document)
    if version == 0:
        refuse_slips(document)
    building.review({k: v for k, v in document.items() if k not in _WORLD_KEYS}, KEYS, "")
    building.read(document)
    # In any other shape, such as a sentence on the whole world, these are extra keys.
    details = {key: document[key] for key in _DETAILS if isinstance(document.get(key), dict)}
    rest = {key: value for key, value in document.items() if key not in (*details, *KEYS)}
    given = known_keys(rest, _WORLD_KEYS, "", notes)
    spec: Fields = {key: [] for key in ("nodes", "edges") if key in given}
    for key, value in given.items():
        if value is None or key in ("version", "edges", "keepout", "notes"):
            continue
        spec[key] = _READERS[key](value, key)
    if "edges" in given:
        edges = fields.records(given["edges"], "edges")
        spec["edges"] = [_edge(edge, where, notes, building) for edge, where in edges]
    floors = set(spec.get("floor", {}).values())
    spec["keepout"] = read_keepouts(given.get("keepout"), floors, notes)
    if len({_height(at) for at in (given.get("coord") or {}).values()}) > 1 and not floors:
        notes.add("Heights are ignored; use `floor` to tell floors apart", "coord")
    spec["notes"] = [*_one_or_many(given.get("notes")), *notes.lines()]
    if version == 1:
        building.add_no_edges()
    return spec | details | (building.spec if version >= 2 else {"building": building.spec})


def _version(value: object) -> int:
    """0 if it is not given."""
    if value is None:
        return 0
    if (version := fields.number(value, "version")) not in range(1, VERSION + 1):
        problem = f"this release reads world version {VERSION}, found {shown(value)}."
        raise invalid("version", f"{problem} A newer one needs a newer WorldBrain.")
    return int(version)


def _refuse_floors_of_places(document: Fields) -> None:
    floors, nodes = document.get("floors"), document.get("nodes")
    if "floor" in document or not (isinstance(floors, dict) and isinstance(nodes, list)):
        return
    if any(isinstance(node, str) and isinstance(floors.get(node), str) for node in nodes):
        raise invalid("floors", "holds the floors' maps. Did you mean 'floor', for places?")


def _edge(written: Fields, where: str, notes: Notes, building: BuildingReader) -> Fields:
    given = written
    if extra := not written.keys() <= _EDGE_KEYS.keys():
        rest = {key: value for key, value in written.items() if key not in ON_AN_EDGE}
        given = known_keys(rest, _EDGE_KEYS, where, notes)
    edge: Fields = {"from": given.get("from"), "to": given.get("to")}
    for end, name in edge.items():
        if not isinstance(name, str):  # text is checked when it is looked up
            edge[end] = fields.name(name, f"{where}.{end}")
    if "w" in given:
        edge["w"] = fields.number(given["w"], f"{where}.w", limits.MAX_WEIGHT)
    if "both" in given:
        edge["both"] = fields.flag(given["both"], f"{where}.both")
    if extra:
        building.read_edge(written, edge, where)
    return edge


def read_keepouts(value: object, floors: set[str], notes: Notes) -> list[Any]:
    keepouts: list[Any] = []
    for index, entry in enumerate(_one_or_many(value)):
        where = f"keepout[{index}]"
        if not isinstance(entry, dict):
            keepouts.append(fields.name(entry, where))
            continue
        keepout: Fields = {}
        for key, item in known_keys(entry, _KEEPOUT_KEYS, where, notes).items():
            reader = fields.number if key in ("x", "y", "radius") else fields.name
            keepout[key] = None if item is None else reader(item, f"{where}.{key}")
        if not keepout.keys() & {"place", "x", "y"}:
            raise invalid(where, "expected a place's name, {place, radius} or {x, y, radius}.")
        if floors and keepout.get("floor") and keepout["floor"] not in floors:
            raise invalid(f"{where}.floor", f"no place is on the floor {keepout['floor']!r}.")
        keepouts.append(keepout)
    return keepouts


def _one_or_many(value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def _height(at: object) -> float:
    z = fields.height(at)
    return fields.number(z, "coord: a third coordinate") if fields.is_set(z) else 0.0


def read_docks(value: object, where: str) -> list[str]:
    return _names(_one_or_many(value), where)


def _names(value: object, where: str) -> list[str]:
    return [fields.name(name, f"{where}[{i}]") for i, name in enumerate(fields.items(value, where))]


def _table(reader: Callable[[object, str], Any]) -> Callable[[object, str], Fields]:
    def read_table(value: object, where: str) -> Fields:
        table = {}
        for key, item in fields.optional_record(value, where).items():
            try:
                table[key] = reader(item, "")
            except BrainError:  # Build the error's location only on failure, for speed.
                table[key] = reader(item, located((where, key)))
        return table

    return read_table


_READERS: dict[str, Callable[[object, str], Any]] = {
    "name": fields.name,
    "frame": fields.name,
    "nodes": _names,
    "docks": read_docks,
    "coord": _table(lambda value, where: list(fields.point(value, where))),
    "heading": _table(fields.number),
    "floor": _table(lambda value, where: "" if value == "" else fields.name(value, where)),
    "aliases": _table(fields.name),
}
