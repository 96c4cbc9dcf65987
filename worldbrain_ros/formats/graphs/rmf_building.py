"""The traffic editor's building.yaml, turned into the nav graph that Open-RMF would generate."""

from __future__ import annotations

import cmath
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from worldbrain_ros.core.geometry import Point, crossing
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.formats import fields, limits
from worldbrain_ros.formats.fields import Fields, invalid, located, shown
from worldbrain_ros.formats.graphs.draft import Draft
from worldbrain_ros.formats.graphs.rmf_level import Drawn, Level
from worldbrain_ros.formats.graphs.rmf_scale import ToMetres, to_metres

_SHAFT_GAP = 0.05  # metres between a cabin and its shaft, on each side


@dataclass(frozen=True)
class _Shaft:
    name: str
    at: Point
    yaw: float
    size: tuple[float, float]
    lowest: float  # elevation
    highest: float

    def holds(self, point: Point) -> bool:
        local = (complex(*point) - complex(*self.at)) * cmath.rect(1, -self.yaw)
        width, depth = self.size
        return max(abs(local.real) - width / 2, abs(local.imag) - depth / 2) <= _SHAFT_GAP


def is_building(document: Fields) -> bool:
    """A nav graph has levels and lanes too, but no name in a vertex's fourth column."""
    levels = fields.record(document["levels"], "levels").values()
    for level in levels:
        vertices = level.get("vertices") if isinstance(level, dict) else None
        first = vertices[0] if isinstance(vertices, list) and vertices else None
        if isinstance(first, list) and len(first) > 3 and not isinstance(first[3], dict):
            return True
    return "building_name" not in document and any(
        isinstance(level, dict) and level.keys() & {"drawing", "walls", "measurements"}
        for level in levels
    )


def nav_graph(document: Fields, draft: Draft) -> Fields:
    """One of the building's graphs, with numbers as text. Its doors' lines go into `draft`."""
    for key in ("levels", "lifts"):
        if (count := len(fields.optional_record(document.get(key), key))) > limits.MAX_FLOORS:
            raise invalid(key, f"may have at most {limits.MAX_FLOORS} items, and has {count}.")
    levels = {name: Level(name, given) for name, given in document["levels"].items()}
    lanes = _one_graph(document.get("graph_idx"), levels, draft)
    first = next(iter(levels.values()))
    reference = _level(levels, document, "reference_level_name", "") or first

    @cache
    def metres(level: Level | None) -> ToMetres:
        return to_metres(document, level or reference, reference, draft.notes)

    shafts = _shafts(document, levels, metres)
    graph = {
        level.name: _graph(level, lanes[level], metres(level), shafts, draft)
        for level in sorted(lanes, key=lambda level: level.elevation)
    }
    _tell_apart(graph, draft)
    lifts = {s.name: {"position": _text(*s.at, s.yaw), "dims": _text(*s.size)} for s in shafts}
    return {"levels": graph, "lifts": lifts}


def _text(*numbers: float) -> list[Any]:
    return list(map(str, numbers))


def _level(levels: dict[str, Level], holder: Fields, key: str, where: str) -> Level | None:
    if (name := holder.get(key)) in (None, ""):
        return None
    if fields.label(name) not in levels:
        problem = f"{shown(name)} is not a level. The levels are {listing(list(levels), 4)}."
        raise invalid(f"{where}.{key}".lstrip("."), problem)
    return levels[fields.label(name)]


def _one_graph(wanted: object, levels: dict[str, Level], draft: Draft) -> dict[Level, list[Drawn]]:
    """Each graph is one fleet's, and another fleet's lanes may not fit this robot."""
    graphs: dict[float, dict[Level, list[Drawn]]] = defaultdict(lambda: defaultdict(list))
    for level in levels.values():
        for lane in level.lines("lanes"):
            number = fields.number(lane[2].get("graph_idx") or "0", f"{lane[3]}[2].graph_idx")
            graphs[number][level].append(lane)
    if not graphs:
        raise invalid("", "is an Open-RMF building without lanes. Draw them in the traffic editor.")
    chosen = min(graphs) if wanted is None else fields.number(wanted, "graph_idx")
    if chosen not in graphs:
        known = listing([f"{number:g}" for number in sorted(graphs)])
        raise invalid("", f"has no lanes in graph {chosen:g}. Its graphs: {known}.")
    if wanted is None:
        remark = (
            f"Graph {chosen:g} is used. For another fleet's, end the file's path in one of these"
        )
        for number in sorted(graphs)[1:]:
            draft.notes.add(remark, f"#{number:g}")
    return graphs[chosen]


def _shafts(
    document: Fields, levels: dict[str, Level], metres: Callable[[Level | None], ToMetres]
) -> list[_Shaft]:
    shafts = []
    for name, value in (document.get("lifts") or {}).items():
        where = located(("lifts", fields.name(name, "lifts")))
        lift = fields.record(value, where)
        if not lift.get("level_doors"):  # It serves no floor.
            continue
        drawn_on, low, high = (
            _level(levels, lift, key, where)
            for key in ("reference_floor_name", "lowest_floor", "highest_floor")
        )
        yaw, width, depth = (
            fields.number(lift.get(key), f"{where}.{key}") for key in ("yaw", "width", "depth")
        )
        at = metres(drawn_on)(fields.point(lift, where))
        reach = low.elevation if low else -math.inf, high.elevation if high else math.inf
        shafts.append(_Shaft(name, at, yaw, (width, depth), *reach))
    return shafts


def _graph(
    level: Level, lanes: list[Drawn], metres: ToMetres, shafts: list[_Shaft], draft: Draft
) -> Fields:
    """Vertices are numbered in the order in which the lanes first use them."""
    used = dict.fromkeys(end for lane in lanes for end in lane[:2])
    index = {old: new for new, old in enumerate(used)}
    vertices = [level.vertex(old) for old in used]
    points = [metres(vertex.at) for vertex in vertices]
    options = [{**vertex.options, "name": vertex.name} for vertex in vertices]
    for shaft in shafts:
        if shaft.lowest <= level.elevation <= shaft.highest:
            _mark_stop(shaft, points, options)
    ends = [(index[start], index[end]) for start, end, _, _ in lanes]
    doors = _doors(level, metres, np.array(points)[np.array(ends)], draft)
    rows = []
    for number, ((start, end), (_, _, given, where)) in enumerate(zip(ends, lanes, strict=True)):
        lane = {
            **given,
            "door_name": doors[number],
            "orientation_constraint": given.get("orientation"),
        }
        lane.pop("orientation", None)
        both = fields.flag(lane.pop("bidirectional", None), f"{where}[2].bidirectional")
        rows += [[*_text(*way), lane] for way in ((start, end), (end, start))[: 1 + both]]
    return {
        "vertices": [[*_text(*at), each] for at, each in zip(points, options, strict=True)],
        "lanes": rows,
    }


def _mark_stop(shaft: _Shaft, points: list[Point], options: list[Fields]) -> None:
    """The lift stops at its cabin vertex, or else at the vertex nearest to the shaft's middle."""
    inside = [n for n, each in enumerate(options) if each.get("lift_cabin") == shaft.name]
    if inside := inside or [n for n, point in enumerate(points) if shaft.holds(point)]:
        stop = min(inside, key=lambda n: math.dist(points[n], shaft.at))
        options[stop].setdefault("lift", shaft.name)


def _doors(level: Level, metres: ToMetres, lanes: Any, draft: Draft) -> dict[int, list[str]]:
    """The names of the doors that each lane crosses."""
    crossed: dict[int, list[str]] = defaultdict(list)
    for number, (start, end, options, where) in enumerate(level.lines("doors")):
        if number == limits.MAX_DOORS:
            raise invalid(where, f"is past the limit of {limits.MAX_DOORS:,} doors.")
        if not (name := fields.label(options.get("name"))):
            name = f"{level.name}_door_{number}"
            draft.notes.add(
                "Doors without a name are given one, which Open-RMF does not know", name
            )
        line = metres(level.vertex(start).at), metres(level.vertex(end).at)
        draft.add_door(name, level.name, line)
        for lane in np.flatnonzero(crossing(*line, lanes[:, 0], lanes[:, 1])).tolist():
            crossed[lane].append(name)
    return crossed


def _tell_apart(graph: Fields, draft: Draft) -> None:
    """The editor lets vertices share a name. None keeps it, so that it is never guessed at."""
    counts = Counter(row[2]["name"] for level in graph.values() for row in level["vertices"])
    for floor, level in graph.items():
        for index, (_, _, options) in enumerate(level["vertices"]):
            if (name := options["name"]) and counts[name] > 1:
                options["name"] = f"{name} ({floor}_{index})"
                draft.notes.add("Vertices that share a name have their level and index added", name)
