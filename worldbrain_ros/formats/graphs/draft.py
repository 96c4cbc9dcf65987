"""Code shared by the readers of third-party route graph formats."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import islice

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.world.building import Line
from worldbrain_ros.core.world.graph import Transition, arrow
from worldbrain_ros.core.world.names import Names, fold
from worldbrain_ros.formats import fields
from worldbrain_ros.formats.fields import Fields

Keys = Mapping[str, str | None]
"""The keys an object may have, each with the note to add when it is set, or None for no note."""

CURVES = "Curved edges are measured and driven as straight lines"
RESTRICTIONS = "Vehicle restrictions are not applied"
_UNUSED = "Keys that are not used"


def quiet(*keys: str) -> dict[str, str | None]:
    """Keys that need no note: they are supported, or purely descriptive."""
    return dict.fromkeys(keys)


class Notes:
    """The unsupported content of a file: one line for each kind, with a few examples."""

    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, remark: str, subject: str) -> None:
        self._subjects[remark][subject] = None

    def unusable(self, key: str, subject: str, cause: str) -> None:
        """Note an entry under one of the building's keys."""
        subject = fields.label(subject[:60]) or fields.shown(subject)
        kind = key.replace("_", " ").capitalize()
        self.add(
            f"{kind} that cannot be used are ignored", f"{subject} ({cause.rstrip('.')[:180]})"
        )

    def review(self, holder: Fields, keys: Keys, subject: str) -> None:
        """Add a note for each unsupported or unknown key that is set in `holder`."""
        for key, value in holder.items():
            remark = keys.get(key, _UNUSED)
            if remark and fields.is_set(value):
                self.add(remark, key if remark is _UNUSED else subject)

    def lines(self) -> list[str]:
        lines = []
        for remark, subjects in self._subjects.items():
            most = 12 if remark is _UNUSED else 3
            examples = [fields.label(s) or fields.shown(s) for s in islice(subjects, most)]
            rest = f" and {len(subjects) - most} more" if len(subjects) > most else ""
            lines.append(f"{remark}: {', '.join(examples)}{rest}.")
        return lines


class Draft:
    """A world being read. `spec` gives it in WorldBrain's own format."""

    def __init__(self, name: object = None) -> None:
        self.name = fields.label(name) or None
        self.coord: dict[str, Point] = {}
        self.edges: list[Fields] = []
        self.floors: dict[str, str] = {}
        self.headings: dict[str, float] = {}
        self.docks: list[str] = []
        self.tags: dict[str, list[object]] = {}
        self.descriptions: Fields = {}
        self.lifts: Fields = {}
        self.speed_limits: list[Fields] = []
        self.operations: list[Fields] = []
        self.notes = Notes()
        self._doors: dict[tuple[str, str], Fields] = defaultdict(dict)  # by name and floor
        self._frames: dict[str, str] = {}
        self._labels: dict[str, dict[str, None]] = defaultdict(dict)

    def add_place(
        self, name: str, at: Point, where: str, floor: str = "", frame: str = "map"
    ) -> None:
        if name in self.coord:
            raise fields.invalid(where, f"{name!r} already names another place.")
        self.coord[name] = at
        self._frames[name] = frame
        if floor:
            self.floors[name] = floor

    def add_label(self, label: object, place: str) -> None:
        """Record another name for a place. It becomes an alias if no other place has it."""
        if (text := fields.label(label)) and text != place:
            self._labels[text][place] = None
        elif not text and fields.is_set(label):
            self.notes.add("Labels that cannot be names are not aliases", fields.shown(label))

    def describe(self, place: str, tags: object = None, description: object = None) -> None:
        """Add a tag or a list of them, and a description. They are checked later."""
        if tags:
            self.tags.setdefault(place, []).extend(tags if isinstance(tags, list) else [tags])
        if description:
            self.descriptions[place] = description

    def add_edge(self, start: str, end: str, w: float | None = None) -> None:
        edge: Fields = {"from": start, "to": end}
        if w is not None:
            edge["w"] = w
        self.edges.append(edge)

    def add_door(self, name: str, floor: str, line: Line) -> None:
        if line[0] == line[1]:
            self.notes.unusable("door_lines", name, "it has no length")
        elif "line" in (door := self._doors[name, floor]):
            self.notes.unusable("door_lines", name, "a second one of that name on its floor")
        else:
            door["line"] = [list(post) for post in line]

    def add_door_on(self, name: str, edge: Transition) -> None:
        if self.coord[edge[0]] == self.coord[edge[1]]:
            self.notes.unusable("doors", name, f"{arrow(edge)} has no length")
            return
        edges = self._doors[name, self.floors.get(edge[0], "")].setdefault("edges", {})
        edges[min(edge), max(edge)] = None

    def speed(self, value: object, edge: Transition) -> float | None:
        """A speed limit's number. None if it is left out, 0, or noted as no speed."""
        if not fields.is_set(value):
            return None
        try:
            if (speed := fields.number(value, "")) >= 0:
                return speed or None
            cause = f"{fields.shown(value)} is negative"
        except BrainError as error:
            cause = error.message
        self.notes.unusable("speed_limits", arrow(edge), cause)
        return None

    def limit_speed(self, edge: Transition, *values: object) -> None:
        """Apply the lowest of `values`, in metres per second."""
        if speeds := [speed for value in values if (speed := self.speed(value, edge))]:
            self.speed_limits.append({"from": edge[0], "to": edge[1], "max_speed": min(speeds)})

    def known(self, name: str, where: str) -> str:
        """The place that `name` refers to."""
        if name in self.coord:
            return name
        # Ids are written by programs, so a fuzzy match is only suggested, never accepted.
        nearest = ", ".join(Names(list(self.coord), {}).candidates(name))
        hint = f" Nearest names: {nearest}." if nearest else ""
        raise fields.invalid(where, f"{name!r} is not a place in this file.{hint}")

    def drop_placeholder_headings(self) -> None:
        """Drop the headings if every place has 0, which is what editors fill in by default."""
        if 1 < len(self.headings) == len(self.coord) and not any(self.headings.values()):
            for place in self.headings:
                self.notes.add("A heading of 0 on every place is taken for a placeholder", place)
            self.headings = {}

    def spec(self) -> Fields:
        if not self.coord:
            raise fields.invalid("", "has no places.")
        frame, coord = self._one_frame()
        floors, aliases = self._floors(), self._aliases()
        building = {
            "doors": self._named_doors(bool(floors)),
            "lifts": self.lifts,
            "speed_limits": self.speed_limits,
            "operations": self.operations,
        }
        return {
            "name": self.name,
            "frame": frame,
            "nodes": list(self.coord),
            "edges": self.edges,
            "coord": coord,
            "heading": self.headings,
            "floor": floors,
            "aliases": aliases,
            "tags": self.tags,
            "description": self.descriptions,
            "docks": self.docks or None,
            "building": building,
            "notes": self.notes.lines(),
        }

    def _named_doors(self, several_floors: bool) -> Fields:
        doors: Fields = {}
        for (name, floor), door in self._doors.items():
            unique = f"{name} ({floor})" if name in doors else name
            if unique != name:
                self.notes.add("Doors that share a name have their floor added", unique)
            doors[unique] = {**door, "edges": list(map(list, door.get("edges", ())))}
            if several_floors:
                doors[unique]["floor"] = floor
        return doors

    def _one_frame(self) -> tuple[str, Fields]:
        """The most used frame and the positions in it. Positions in other frames are dropped."""
        [(frame, _)] = Counter(self._frames.values()).most_common(1)
        if frame != "map":
            self.notes.add("Positions are in a frame other than map, which TF must know", frame)
        coord = {}
        for place, at in self.coord.items():
            if (other := self._frames[place]) == frame:
                coord[place] = list(at)
            else:
                remark = f"Places outside the frame {frame} can be planned over but not driven to"
                self.notes.add(remark, f"{place} (in {other})")
        if len(coord) < len(self.coord):
            for edge in self.edges:
                edge.setdefault("w", math.dist(self.coord[edge["from"]], self.coord[edge["to"]]))
        return frame, coord

    def _floors(self) -> dict[str, str]:
        floors = {place: self.floors.get(place, "") for place in self.coord}
        if len(set(floors.values())) == 1:
            return {}
        for place, floor in floors.items():
            if not floor:
                self.notes.add("Places that name no floor count as a floor of their own", place)
        return floors

    def _aliases(self) -> dict[str, str]:
        loose = {fold(place): place for place in self.coord} if self._labels else {}
        aliases = {}
        for text, (place, *others) in self._labels.items():
            if others or text in self.coord or loose.get(fold(text), place) != place:
                self.notes.add("Labels that fit several places are not aliases", text)
            else:
                aliases[text] = place
        return aliases
