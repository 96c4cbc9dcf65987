"""Open-RMF navigation graphs: vertices and lanes on each level, and lifts between levels."""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.world.graph import arrow
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.fields import Fields, invalid, located, shown
from worldbrain_ros.formats.graphs import rmf_building
from worldbrain_ros.formats.graphs.draft import Draft, quiet
from worldbrain_ros.formats.graphs.rmf_level import optional_name, vertex_index

_MUTEX = "Mutex groups are not locked"
_WORKCELLS = "Dispensers, ingestors and workcells are not operated"
_DOCKING = "Docking manoeuvres are not run"
_FILE_KEYS = quiet("building_name", "levels", "lifts", "doors")
_VERTEX_KEYS = quiet(
    "name", "is_charger", "lift", "lift_cabin", "spawn_robot_name", "spawn_robot_type"
) | {
    "is_parking_spot": "Parking spots and holding points are ordinary places",
    "is_holding_point": "Parking spots and holding points are ordinary places",
    "is_passthrough_point": "The robot may stop on passthrough points",
    "mutex": _MUTEX,
    "dock_name": _DOCKING,
    **dict.fromkeys(("pickup_dispenser", "dropoff_ingestor", "workcell_name"), _WORKCELLS),
}
_LANE_KEYS = quiet("is_bidirectional", "door_name", "graph_idx", "speed_limit") | {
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
_UNJOINED = "Lifts that only `lift_cabin` names join no floors, unless a building file says `join`"

Row = tuple[object, object, Fields, str]
"""A vertex or a lane: its two numbers, its options, and where it is."""


def read(document: Fields) -> Fields:
    draft = Draft(document.get("building_name"))
    if rmf_building.is_building(document):
        draft.name = fields.first_label(document, ("building_name", "name")) or None
        document = rmf_building.nav_graph(document, draft)
    draft.notes.review(document, _FILE_KEYS, "")
    levels = {}
    for floor, value in fields.record(document["levels"], "levels").items():
        where = located(("levels", fields.name(floor, "levels")))
        level = fields.optional_record(value, where)
        draft.notes.review(level, quiet("vertices", "lanes"), floor)
        levels[floor] = [_rows(level.get(key), f"{where}.{key}") for key in ("vertices", "lanes")]

    taken = {_given_name(row) for vertices, _ in levels.values() for row in vertices}
    lifts: dict[str, list[str]] = defaultdict(list)
    cabins: dict[str, list[str]] = defaultdict(list)
    _door_lines(draft, document.get("doors"), {f: bool(rows[0]) for f, rows in levels.items()})
    for floor, (vertices, lanes) in levels.items():
        places = []
        for index, row in enumerate(vertices):
            places.append(place := _given_name(row) or _made_name(floor, index, taken))
            _vertex(draft, place, floor, row)
            if lift := fields.label(row[2].get("lift")):
                lifts[lift].append(place)
            elif lift := fields.label(row[2].get("lift_cabin")):
                cabins[lift].append(place)
        _lanes(draft, places, lanes)

    # No lane joins levels. As RMF does, chain each lift's vertices in the order they are listed.
    for stops in lifts.values():
        for below, above in pairwise(stops):
            draft.add_edge(below, above)
            draft.add_edge(above, below)
    given = document.get("lifts")
    for lift, stops in (cabins | lifts).items():
        _lift(draft, lift, stops, given.get(lift) if isinstance(given, dict) else None)
        if lift not in lifts and len(stops) > 1:
            draft.notes.add(_UNJOINED, lift)
    return draft.spec()


def _door_lines(draft: Draft, doors: object, has_places: dict[str, bool]) -> None:
    """A nav graph lists every door of its building, on levels that it does not reach too."""
    only_level = next(iter(has_places)) if len(has_places) == 1 else None
    for name, value in fields.optional_record(doors, "doors").items():
        try:
            door = fields.record(value, "")
            if (floor := fields.label(door.get("map")) or only_level or "") not in has_places:
                raise invalid("map", f"{shown(door.get('map'))} is not a level.")
            if len(posts := fields.items(door.get("endpoints"), "endpoints")) != 2:
                raise invalid("endpoints", f"expected two points, found {len(posts)}.")
            one, other = (fields.point(post, "endpoints") for post in posts)
        except BrainError as error:
            draft.notes.unusable("door_lines", name, error.message)
        else:
            if has_places[floor]:
                draft.add_door(name, floor, (one, other))


def _lift(draft: Draft, name: str, places: list[str], given: object) -> None:
    # Of several vertices on one floor, the chain leaves the first floor by the last of them.
    first = draft.floors[places[0]]
    stops: dict[str, str] = {}
    for place in places:
        if (floor := draft.floors[place]) in stops:
            draft.notes.add("A lift stops at only one of its vertices on each floor", name)
        if floor == first or floor not in stops:
            stops[floor] = place
    lift: Fields = {"stops": [{"at": place} for place in stops.values()], "join": False}
    draft.lifts[name] = lift
    if given is None:
        return
    try:
        shaft = fields.record(given, "")
        size = [fields.number(n, "dims", 100) for n in fields.items(shaft.get("dims"), "dims")]
        if len(size) != 2 or min(size) <= 0:
            raise invalid("dims", "expected two lengths above 0.")
        lift["size"] = size
        yaw = fields.number(fields.height(shaft.get("position")) or "0", "position[2]")
        lift["stops"] = [stop | {"yaw": yaw} for stop in lift["stops"]]
    except BrainError as error:
        draft.notes.unusable("lift_shapes", name, error.message)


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
    return optional_name(options.get("name"), f"{where}[2].name")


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
        draft.limit_speed((start, end), options.get("speed_limit"))
        both = fields.flag(options.get("is_bidirectional"), f"{where}[2].is_bidirectional")
        if both and (end, start) not in written:
            draft.add_edge(end, start)
            draft.limit_speed((end, start), options.get("speed_limit"))
        doors = options.get("door_name")
        for door in doors if isinstance(doors, list) else [doors]:
            if fields.label(door):
                draft.add_door_on(fields.label(door), (start, end))
            elif fields.is_set(door):
                draft.notes.unusable("doors", arrow((start, end)), "door_name is not a name")
        draft.notes.review(options, _LANE_KEYS, arrow((start, end)))


def _end(places: list[str], value: object, where: str) -> str:
    return places[vertex_index(value, len(places), where)]
