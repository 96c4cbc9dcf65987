"""Open-RMF navigation graphs: vertices and lanes on each level, and lifts between levels."""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise

from worldbrain_ros.core.world.graph import arrow
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.fields import Fields, invalid, located, shown
from worldbrain_ros.formats.graphs.draft import SPEED_LIMITS, Draft, quiet

_MUTEX = "Mutex groups are not locked"
_WORKCELLS = "Dispensers, ingestors and workcells are not operated"
_DOCKING = "Docking manoeuvres are not run"
_FILE_KEYS = quiet("building_name", "levels", "lifts", "doors")
_VERTEX_KEYS = quiet("name", "is_charger", "lift", "spawn_robot_name", "spawn_robot_type") | {
    "is_parking_spot": "Parking spots and holding points are ordinary places",
    "is_holding_point": "Parking spots and holding points are ordinary places",
    "is_passthrough_point": "The robot may stop on passthrough points",
    "mutex": _MUTEX,
    "dock_name": _DOCKING,
    **dict.fromkeys(("pickup_dispenser", "dropoff_ingestor", "workcell_name"), _WORKCELLS),
}
_LANE_KEYS = quiet("is_bidirectional", "door_name", "graph_idx") | {
    "speed_limit": SPEED_LIMITS,
    "orientation_constraint": "Orientation constraints are not applied",
    "mutex": _MUTEX,
    "dock_name": _DOCKING,
    "undock_name": _DOCKING,
}
_TAGS = {
    "is_parking_spot": "parking spot",
    "is_holding_point": "holding point",
    "pickup_dispenser": "pickup",
    "dropoff_ingestor": "dropoff",
    "lift": "lift",
}
_DOORS = "Doors are not opened; lanes through them count as clear"

Row = tuple[object, object, Fields, str]
"""A vertex or a lane: its two numbers, its options, and where it is."""


def read(document: Fields) -> Fields:
    draft = Draft(document.get("building_name"))
    draft.notes.review(document, _FILE_KEYS, "")
    levels = {}
    for floor, value in fields.record(document["levels"], "levels").items():
        where = located(("levels", fields.name(floor, "levels")))
        level = fields.optional_record(value, where)
        draft.notes.review(level, quiet("vertices", "lanes"), floor)
        levels[floor] = [_rows(level.get(key), f"{where}.{key}") for key in ("vertices", "lanes")]

    taken = {_given_name(row) for vertices, _ in levels.values() for row in vertices}
    lifts: dict[str, list[str]] = defaultdict(list)
    for floor, (vertices, lanes) in levels.items():
        places = []
        for index, row in enumerate(vertices):
            places.append(place := _given_name(row) or _made_name(floor, index, taken))
            _vertex(draft, place, floor, row)
            if lift := fields.label(row[2].get("lift")):
                lifts[lift].append(place)
        _lanes(draft, places, lanes)

    # No lane joins levels. As RMF does, chain each lift's vertices in the order they are listed.
    for lift, stops in lifts.items():
        draft.notes.add("Lifts join floors for planning only, and are not called", lift)
        for below, above in pairwise(stops):
            draft.add_edge(below, above)
            draft.add_edge(above, below)
    for door in fields.optional_record(document.get("doors"), "doors"):
        draft.notes.add(_DOORS, door)
    return draft.spec()


def _rows(value: object, where: str) -> list[Row]:
    rows = []
    for index, row in enumerate(fields.items(value, where)):
        at = f"{where}[{index}]"
        # A third number, a height, may stand before the options.
        if not isinstance(row, list) or not 2 <= len(row) <= 4:
            raise invalid(at, f"expected two numbers and an object of options, found {shown(row)}.")
        bare = len(row) == 2 or (len(row) == 3 and isinstance(row[2], str))
        options = {} if bare else fields.optional_record(row[-1], f"{at}[{len(row) - 1}]")
        rows.append((row[0], row[1], options, at))
    return rows


def _given_name(vertex: Row) -> str:
    _, _, options, where = vertex
    name = options.get("name")
    if name is None or (isinstance(name, str) and not name.strip()):
        return ""
    return fields.name(name, f"{where}[2].name")


def _made_name(floor: str, index: int, taken: set[str]) -> str:
    """The level and the vertex's index in it, which is how RMF's own lanes refer to it."""
    name = f"{floor}_{index}"
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _vertex(draft: Draft, place: str, floor: str, row: Row) -> None:
    x, y, options, where = row
    draft.add_place(place, fields.point([x, y], where), where, floor)
    if fields.flag(options.get("is_charger"), f"{where}[2].is_charger"):
        draft.docks.append(place)
    draft.describe(place, [tag for key, tag in _TAGS.items() if fields.is_set(options.get(key))])
    draft.notes.review(options, _VERTEX_KEYS, place)


def _lanes(draft: Draft, places: list[str], lanes: list[Row]) -> None:
    ends = [(_end(places, a, f"{at}[0]"), _end(places, b, f"{at}[1]")) for a, b, _, at in lanes]
    written = set(ends)
    for (start, end), (_, _, options, where) in zip(ends, lanes, strict=True):
        draft.add_edge(start, end)
        both = fields.flag(options.get("is_bidirectional"), f"{where}[2].is_bidirectional")
        if both and (end, start) not in written:
            draft.add_edge(end, start)
        if door := fields.label(options.get("door_name")):
            draft.notes.add(_DOORS, door)
        draft.notes.review(options, _LANE_KEYS, arrow((start, end)))


def _end(places: list[str], value: object, where: str) -> str:
    index = fields.number(value, where)
    if not (index.is_integer() and 0 <= index < len(places)):
        raise invalid(where, f"no vertex {shown(value)}: this level has {len(places)}, from 0.")
    return places[int(index)]
