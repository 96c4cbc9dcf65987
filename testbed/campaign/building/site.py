"""What is really so in a building: its floors, doors and lifts, and the ways that are open.

Positions are in the building's own frame. Each floor's map may be turned and shifted against that.
It imports nothing from WorldBrain, so a mistake there cannot excuse itself here.
"""

from __future__ import annotations

import cmath
import math
import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from testbed.campaign.truth import Disc, Edge, Layout, Line, Point, beside, distances, gap, relative

DOORWAY, CLEARANCE, STATE_TIMEOUT_S = 0.5, 1.0, 3.0  # the documented defaults
HALF_WIDTH = 0.9  # of a door
_SHAFTS = {"east": (6.0, -5.5), "west": (0.0, -5.5)}
_DOORS_BY = ("rmf", "rmf", "rmf_direct", "rmf_direct", "person", "action")
_MARGIN = 0.3  # metres by which a way that is surely open misses forbidden ground
_POST = 0.2  # metres from a doorpost within which the grid may show it on a line


class Spot(NamedTuple):
    floor: str
    at: Point


@dataclass(frozen=True)
class Frame:
    """A floor's map."""

    yaw: float = 0.0
    origin: complex = 0j

    def to_map(self, at: Point) -> Point:
        point = complex(*at) * cmath.rect(1, self.yaw) + self.origin
        return point.real, point.imag

    def from_map(self, at: Sequence[float]) -> Point:
        point = (complex(*at) - self.origin) / cmath.rect(1, self.yaw)
        return point.real, point.imag


@dataclass(frozen=True)
class Door:
    name: str
    by: str
    floors: tuple[str]
    line: Line
    lane: Line | None  # If it is set, the world file gives this edge and not the line.

    def gap(self, at: Point) -> float:
        return gap(at, *self.line)

    def side(self, at: Point) -> float | None:
        """Metres from its sill, with a sign. None beside it, or too near a post to tell."""
        offset = relative(at, self.line)
        return offset.imag if abs(offset.real) < HALF_WIDTH - 0.35 else None

    def may_hold(self, at: Point) -> float:
        """Metres from the ground on which, by the world file, a robot may be in its way."""
        return gap(at, *(self.lane or self.line)) - (CLEARANCE if self.lane else DOORWAY)


@dataclass(frozen=True)
class Lift:
    name: str
    by: str
    floors: tuple[str, ...]
    centre: Point
    half: float  # of its cabin's side

    def gap(self, at: Point) -> float:
        return max(0.0, self.side(at))

    def side(self, at: Point) -> float:
        """Negative in the cabin."""
        return math.dist(at, self.centre) - self.half

    def may_hold(self, at: Point) -> float:
        return self.gap(at) - DOORWAY

    def cabin(self, floor: str) -> str:
        return f"{floor}{self.name}"


@dataclass
class Site:
    frames: dict[str, Frame] = field(default_factory=dict)  # by floor
    places: dict[str, Spot] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)  # Each leads both ways.
    docks: list[str] = field(default_factory=list)
    keepouts: list[tuple[str, Disc]] = field(default_factory=list)  # with their floors
    doors: list[Door] = field(default_factory=list)
    lifts: list[Lift] = field(default_factory=list)
    limits: list[tuple[str, Line, float]] = field(default_factory=list)  # one way, in m/s

    @classmethod
    def draw(cls, rng: random.Random) -> Site:
        """Each floor is a site of the campaign, with a landing for each lift that stops there."""
        site, shared = cls(), rng.random() < 0.5
        floors = [f"L{n}" for n in range(1, rng.randint(2, 4) + 1)]
        for floor in floors:
            origin = complex(rng.uniform(-20, 20), rng.uniform(-20, 20))
            site.frames[floor] = (
                Frame() if shared else Frame(rng.randrange(4) * math.pi / 2, origin)
            )
            layout = Layout.draw(rng)
            site.places |= {floor + name: Spot(floor, at) for name, at in layout.at.items()}
            site.edges += sorted({(floor + min(e), floor + max(e)) for e in layout.weights})
            site.keepouts += [(floor, disc) for disc in layout.keepouts]
            site.docks += [floor + layout.docks[0]] * (not site.docks or rng.random() < 0.2)
        for name in list(_SHAFTS)[: rng.randint(1, 2)]:
            some = sorted(rng.sample(floors, rng.randint(2, len(floors))))
            site._add_lift(name, some if site.lifts else floors, rng)
        for floor in floors:
            for edge in rng.sample(site._ground(floor), rng.randint(2, 5)):
                site._add_doors(edge, rng)
            for edge in rng.sample(site._ground(floor), 1):
                ways = [site.line(edge), site.line(edge[::-1])][: rng.randint(1, 2)]
                site.limits += [(floor, way, rng.uniform(0.25, 0.6)) for way in ways]
        return site

    def _add_lift(self, name: str, floors: Sequence[str], rng: random.Random) -> None:
        by = rng.choice(["rmf", "rmf", "rmf", "person"])
        lift = Lift(name, by, tuple(floors), _SHAFTS[name], rng.uniform(0.8, 1.2))
        self.lifts.append(lift)
        for floor in floors:
            at = lift.centre[0], lift.centre[1] + lift.half + rng.choice([0.4, 0.8, 1.2, 2.0])
            hall = min((f"{floor}P{n}0" for n in range(3)), key=lambda p: self._metres(p, at))
            cabin = lift.cabin(floor)
            self.places |= {cabin: Spot(floor, lift.centre), f"{cabin}landing": Spot(floor, at)}
            self.edges += [(hall, f"{cabin}landing"), (f"{cabin}landing", cabin)]

    def _add_doors(self, edge: Edge, rng: random.Random) -> None:
        """One with a line, one known by its edge, one by a place or under one, or two together."""
        floor, line = self.places[edge[0]].floor, self.line(edge)
        length, kind = math.dist(*line), rng.choice(["line", "edge", "corner", "sill", "pair"])
        first = rng.uniform(0.3, 0.8) if kind == "corner" else rng.uniform(0.8, length - 0.8)
        spots = [first, first + rng.uniform(0.6, 2.0)] if kind == "pair" else [first]
        others = [self.line(each) for each in self._ground(floor) if each != edge]
        for metres in (each for each in spots if each < length - 0.25):
            share = metres / length
            posts = beside(line, share, -HALF_WIDTH), beside(line, share, HALF_WIDTH)
            sill = [beside(posts, n / 10) for n in range(11)]
            alone = all(gap(at, *other) > 0.4 for at in sill for other in others)
            taken = (d.gap(at) < 0.4 for d in self.doors if floor in d.floors for at in sill)
            if any(taken) or any(lift.gap(at) < 0.6 for lift in self.lifts for at in sill):
                continue
            name, by = f"D{len(self.doors)}", rng.choice(_DOORS_BY)
            lane = line if kind == "edge" and alone else None
            self.doors.append(Door(name, by, (floor,), posts, lane))
            if kind == "sill" and alone:
                self.places[f"{name}sill"] = Spot(floor, beside(line, share))
                self.edges.remove(edge)
                self.edges += [(edge[0], f"{name}sill"), (f"{name}sill", edge[1])]

    def _ground(self, floor: str) -> list[Edge]:
        """Its edges that lead into no cabin and to no sill."""
        here = (edge for edge in self.edges if self.places[edge[0]].floor == floor)
        return [e for e in here if not any(p.endswith(("sill", *_SHAFTS)) for p in e)]

    def _metres(self, place: str, at: Point) -> float:
        return math.dist(self.places[place].at, at)

    def line(self, edge: Edge) -> Line:
        return self.places[edge[0]].at, self.places[edge[1]].at

    def on(self, floor: str) -> list[Door | Lift]:
        return [each for each in (*self.doors, *self.lifts) if floor in each.floors]

    def nearest_edge(self, spot: Spot) -> Edge:
        here = (edge for edge in self.edges if self.places[edge[0]].floor == spot.floor)
        return min(here, key=lambda edge: gap(spot.at, *self.line(edge)))

    def ways(
        self, start: Spot, discs: Sequence[tuple[str, Disc]] = (), failed: Collection[str] = ()
    ) -> dict[str, float]:
        """Metres to each place that can surely be reached without those doors and lifts."""

        def is_open(floor: str, line: Line) -> bool:
            forbidden = (disc for on, disc in (*self.keepouts, *discs) if on == floor)
            posts = (post for door in self.doors if floor in door.floors for post in door.line)
            if any(gap(post, *line) < _POST for post in posts):
                return False
            shut = [each for each in self.on(floor) if each.name in failed]
            along = [beside(line, n / 50) for n in range(51)] if shut else []
            return all(gap(at, *line) > size + _MARGIN for at, size in forbidden) and all(
                each.gap(at) > _MARGIN for each in shut for at in along
            )

        edges = [e for e in self.edges if is_open(self.places[e[0]].floor, self.line(e))]
        for lift in (each for each in self.lifts if each.name not in failed):
            edges += pairwise(map(lift.cabin, lift.floors))
        ends = {
            end: self._metres(end, start.at)
            for end in self.nearest_edge(start)
            if is_open(start.floor, (start.at, self.places[end].at))
        }
        at = {name: spot.at for name, spot in self.places.items()}
        return distances(at, [*edges, *(edge[::-1] for edge in edges)], ends)

    def as_world_file(self) -> dict[str, Any]:
        def mapped(floor: str, *points: Point) -> list[list[float]]:
            return [list(self.frames[floor].to_map(at)) for at in points]

        def door(each: Door) -> Iterator[tuple[str, Any]]:
            yield "floor", (floor := each.floors[0])
            if each.lane:
                yield "edges", [mapped(floor, *each.lane)]
            else:
                yield "line", mapped(floor, *each.line)
            if each.by == "action":
                yield from ((verb, f"{verb}_{each.name}") for verb in ("open", "close"))
            else:
                yield "by", each.by

        def lift(each: Lift) -> dict[str, Any]:
            stops = [{"at": each.cabin(f), "yaw": self.frames[f].yaw} for f in each.floors]
            return {"stops": stops, "size": [2 * each.half] * 2, "by": each.by}

        return {
            "name": "building",
            "nodes": list(self.places),
            "coord": {name: mapped(*spot)[0] for name, spot in self.places.items()},
            "floor": {name: spot.floor for name, spot in self.places.items()},
            "edges": [{"from": a, "to": b, "both": True} for a, b in self.edges],
            "docks": self.docks,
            "keepout": [
                dict(zip("xy", mapped(floor, at)[0], strict=True), radius=radius, floor=floor)
                for floor, (at, radius) in self.keepouts
            ],
            "doors": {each.name: dict(door(each)) for each in self.doors},
            "lifts": {each.name: lift(each) for each in self.lifts},
            "speed_limits": [
                dict(zip(("from", "to"), mapped(floor, *way), strict=True), floor=floor)
                | {"max_speed": speed}
                for floor, way, speed in self.limits
            ],
        }

    def places_of(self, world_file: Mapping[str, Any]) -> dict[str, Spot]:
        """Those of an edited world. One that is on none of the building's floors is nowhere."""
        floors = world_file.get("floor", {})
        return {
            name: Spot(floors[name], self.frames[floors[name]].from_map(at))
            for name, at in world_file["coord"].items()
            if floors.get(name) in self.frames
        }
