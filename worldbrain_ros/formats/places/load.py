"""Loading a list of places as a world without edges."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.names import fold, listing
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.fields import invalid, shown
from worldbrain_ros.formats.files import is_graph_or_map, world_as_read
from worldbrain_ros.formats.graphs.draft import Draft
from worldbrain_ros.formats.map_server import is_image
from worldbrain_ros.formats.places.entry import MAX_PLACES, NAMES, Entry
from worldbrain_ros.formats.places.keys import words
from worldbrain_ros.formats.places.poses import YawUnit, read_poses
from worldbrain_ros.formats.places.source import entries, read_source

_DOCK_TYPES = {"dock", "charger", "charging", "charging station", "charging dock"}
# A spreadsheet saves TRUE and FALSE in its own language.
_TICKED = "x ✓ ✔ dock charger ja oui si sí wahr vrai verdadero vero waar verdadeiro prawda истина"
_UNTICKED = "- nein nee non falsch faux falso onwaar fałsz ложь"
_NO_PLACES = (
    "lists no places. Each needs an x and a y, in metres. In a ROS parameter file, put them under "
    "a key such as `waypoints`."
)
_NOT_A_LIST = (
    "is a route graph or a map, not a list of places. `worldbrain world convert` reads a graph, "
    "and a map's YAML file goes after --map."
)


def load_places(path: Path, name: str, yaw_unit: YawUnit | None = None) -> World:
    """Any fault raises a `BrainError` that names the file, the place in it and the cause."""
    try:
        if is_image(path) or is_graph_or_map(source := read_source(path)):
            raise invalid("", _NOT_A_LIST)
        draft = Draft(name)
        found = list(islice(entries(source, draft.notes), MAX_PLACES + 1))
        if not found:
            raise invalid("", _NO_PLACES)
        if len(found) > MAX_PLACES:
            raise invalid("", f"lists more than the limit of {MAX_PLACES:,} places.")
        _add_places(draft, found, yaw_unit)
        return world_as_read(draft.spec(), path)
    except BrainError as error:
        raise invalid(str(path), error.message) from None


def _add_places(draft: Draft, found: Sequence[Entry], yaw_unit: YawUnit | None) -> None:
    for entry in found:
        if entry.repeated:
            problem = f"{shown(entry.repeated[0])} gives a value a second time. Keep one."
            raise invalid(entry.where, problem)
    poses, frame = read_poses(found, yaw_unit, draft.notes), _frame(found)
    unnamed = not any(entry.values.keys() & NAMES for entry in found)
    if unnamed:
        draft.notes.add("The places have no names, so they are numbered from", "P1")
    for number, (entry, (at, heading)) in enumerate(zip(found, poses, strict=True), 1):
        given = [entry.values[role] for role in NAMES if role in entry.values]
        if not given and not unnamed:
            raise invalid(entry.where, "has no name, and other places have one.")
        name = fields.name(given[0].given, given[0].where) if given else f"P{number}"
        draft.add_place(name, at, entry.where, _text(entry, "floor"), frame)
        if heading is not None:
            draft.headings[name] = heading + 0.0
        if _is_dock(entry):
            draft.docks.append(name)
        for label in (*(value.given for value in given[1:]), *_several(entry, "aliases")):
            draft.add_label(label, name)
        description = entry.values["description"].given if "description" in entry.values else None
        draft.describe(name, _several(entry, "tags") + _several(entry, "type"), description)
        draft.notes.review(dict.fromkeys(entry.unused, True), {}, name)


def _text(entry: Entry, role: str) -> str:
    value = entry.values.get(role)
    return fields.name(value.given, value.where) if value else ""


def _several(entry: Entry, role: str) -> list[Any]:
    """A list, or text with commas or semicolons between its items."""
    given = entry.values[role].given if role in entry.values else []
    if isinstance(given, str):
        return [item.strip() for item in re.split("[,;]", given) if item.strip()]
    return given if isinstance(given, list) else [given]


def _frame(found: Sequence[Entry]) -> str:
    frames = list(dict.fromkeys(_text(entry, "frame").lstrip("/") or "map" for entry in found))
    if len(frames) > 1:
        problem = f"has places in the frames {listing(list(map(shown, frames)))}."
        raise invalid("", f"{problem} A world has one frame, and the default is map.")
    return frames[0]


def _is_dock(entry: Entry) -> bool:
    if (value := entry.values.get("dock")) is None:
        return any(" ".join(words(str(kind))) in _DOCK_TYPES for kind in _several(entry, "type"))
    word = fold(value.given) if isinstance(value.given, str) else None
    if word in _TICKED.split() or word in _UNTICKED.split():
        return word in _TICKED.split()
    return fields.flag(fields.whole(word) if word else value.given, value.where)
