"""WorldBrain's own JSON and YAML, as people write it by hand.

`WorldSpec` is strict. This converts text to the numbers and booleans it expects, and ignores extra
keys, unless one looks like a typo that would change where the robot goes.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.world.names import fold
from worldbrain_ros.formats import fields, limits
from worldbrain_ros.formats.fields import Fields, invalid, located, shown
from worldbrain_ros.formats.graphs.draft import Keys, Notes, quiet
from worldbrain_ros.formats.spec import VERSION, WorldSpec

_DETAILS = ("tags", "description")
_WORLD_KEYS = quiet(*(key for key in WorldSpec.model_fields if key not in _DETAILS))
_EDGE_KEYS = quiet("from", "to", "w", "both")
_KEEPOUT_KEYS = quiet("place", "x", "y", "radius", "name", "floor")
_SYNONYMS = {
    "keepout": ("keepoutzones", "keepoutplaces", "nogo", "nogozones", "forbidden", "avoid", "hard"),
    "coord": ("coordinates", "positions"),
    "docks": ("charger", "chargers"),
    "nodes": ("places",),
    "frame": ("frameid",),
    "w": ("weight", "cost"),
    "both": ("bidirectional", "twoway", "bothways", "undirected"),
    "radius": ("r",),
}


def read(document: Fields) -> Fields:
    """Convert the document to the fields of a `WorldSpec`."""
    notes = Notes()
    _check_version(document.get("version"))
    # In any other shape, such as a sentence on the whole world, these are extra keys.
    details = {key: document[key] for key in _DETAILS if isinstance(document.get(key), dict)}
    rest = {key: value for key, value in document.items() if key not in details}
    given = _known_keys(rest, _WORLD_KEYS, "", notes)
    spec: Fields = {key: [] for key in ("nodes", "edges") if key in given}
    for key, value in given.items():
        if value is None or key in ("version", "edges", "keepout", "notes"):
            continue
        spec[key] = _READERS[key](value, key)
    if "edges" in given:
        edges = fields.records(given["edges"], "edges")
        spec["edges"] = [_edge(edge, where, notes) for edge, where in edges]
    floors = set(spec.get("floor", {}).values())
    spec["keepout"] = read_keepouts(given.get("keepout"), floors, notes)
    if len({_height(at) for at in (given.get("coord") or {}).values()}) > 1 and not floors:
        notes.add("Heights are ignored; use `floor` to tell floors apart", "coord")
    spec["notes"] = [*_one_or_many(given.get("notes")), *notes.lines()]
    return spec | details


def _check_version(value: object) -> None:
    if value is not None and fields.number(value, "version") not in range(1, VERSION + 1):
        problem = f"this release reads world version {VERSION}, found {shown(value)}."
        raise invalid("version", f"{problem} A newer one needs a newer WorldBrain.")


@lru_cache(maxsize=256)
def _intended_key(key: str, known: tuple[str, ...]) -> str | None:
    """The known key of which `key` seems to be a misspelling."""
    bare = re.sub(r"[\W_]", "", fold(key))
    for wanted in known:
        if bare in _SYNONYMS.get(wanted, ()):
            return wanted
    if "keepout" in known and "keepout" in bare:
        return "keepout"
    close = difflib.get_close_matches(bare, known, n=1, cutoff=0.75)
    return close[0] if close and close[0] not in ("notes", "version") else None


def refuse_misspellings(holder: Fields, known: tuple[str, ...], where: str) -> None:
    for key in holder:
        wanted = None if key in known else _intended_key(key[:60], known)
        # A similar key is allowed if the real one is present too, unless it resembles `keepout`.
        if wanted and (wanted not in holder or wanted == "keepout"):
            problem = f"the key {shown(key)} is not known. Did you mean {wanted!r}?"
            raise invalid(where, f"{problem} If not, give it a name less like that one.")


def _known_keys(holder: Fields, known: Keys, where: str, notes: Notes) -> Fields:
    if holder.keys() <= known.keys():
        return holder
    refuse_misspellings(holder, tuple(known), where)
    for key, value in holder.items():
        if value is None and key.isdecimal():  # YAML reads {w: 2,5} as {w: 2, 5: null}
            raise invalid(where, f"the key {shown(key)} has no value. Is that a decimal comma?")
    notes.review(holder, known, where)
    return {key: value for key, value in holder.items() if key in known}


def _edge(given: Fields, where: str, notes: Notes) -> Fields:
    given = _known_keys(given, _EDGE_KEYS, where, notes)
    edge: Fields = {"from": given.get("from"), "to": given.get("to")}
    for end, name in edge.items():
        if not isinstance(name, str):  # text is checked when it is looked up
            edge[end] = fields.name(name, f"{where}.{end}")
    if "w" in given:
        edge["w"] = fields.number(given["w"], f"{where}.w", limits.MAX_WEIGHT)
    if "both" in given:
        edge["both"] = fields.flag(given["both"], f"{where}.both")
    return edge


def read_keepouts(value: object, floors: set[str], notes: Notes) -> list[Any]:
    keepouts: list[Any] = []
    for index, entry in enumerate(_one_or_many(value)):
        where = f"keepout[{index}]"
        if not isinstance(entry, dict):
            keepouts.append(fields.name(entry, where))
            continue
        keepout: Fields = {}
        for key, item in _known_keys(entry, _KEEPOUT_KEYS, where, notes).items():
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
