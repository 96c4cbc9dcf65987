"""What is really so in a campaign's world, and the checks that judge the robot against it.

It imports nothing from WorldBrain, so a mistake there cannot excuse itself here.
"""

from __future__ import annotations

import heapq
import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any

Point = tuple[float, float]
Edge = tuple[str, str]

CHECKS = {
    "hard_place": "Hard places entered",
    "motion_after_stop": "Motion after a stop",
    "false_success": 'False "succeeded"',
    "flat_battery": "Flat batteries with a way home open",
    "no_reason": "Missions that did not end with a reason",
}

# The documented defaults, which the campaign leaves in force.
ARRIVAL, KEEPOUT, POSE_TIMEOUT_S, BATTERY_TIMEOUT_S = 0.25, 0.5, 1.0, 10.0
LOW, RESUME, RESERVE, GAUGE_ERROR = 20.0, 30.0, 10.0, 2.0

POSE_ERROR = 0.02  # metres on each axis by which a reported pose may be off
CHARGER = 0.5  # metres from a dock within which the robot can charge
OBSTACLE = 0.35  # the radius of everything that gets in the way
_THERE = ARRIVAL + POSE_ERROR * math.sqrt(2)


def battery_timeout_s(heard: Sequence[float]) -> float:
    """The documented rule, for a gauge that reported at these times."""
    period = max(b - a for a, b in pairwise(heard[-4:])) if len(heard) >= 4 else math.inf
    return min(max(BATTERY_TIMEOUT_S, 2.5 * period), 4 * BATTERY_TIMEOUT_S)


@dataclass(frozen=True)
class Layout:
    """A jittered lattice with gaps, diagonals, one-way edges and weights that are not metres."""

    at: Mapping[str, Point]
    weights: Mapping[Edge, float]
    docks: Sequence[str]
    keepouts: Sequence[str]

    @classmethod
    def draw(cls, rng: random.Random) -> Layout:
        columns, rows, spacing = rng.randint(3, 6), rng.randint(2, 4), rng.uniform(2.5, 4.0)
        cells = {(c, r): f"P{c}{r}" for c, r in product(range(columns), range(rows))}
        at = {
            name: (c * spacing + rng.uniform(-0.3, 0.3), r * spacing + rng.uniform(-0.3, 0.3))
            for (c, r), name in cells.items()
        }
        pairs = [
            (name, cells[c + dc, r + dr])
            for (c, r), name in cells.items()
            for dc, dr, share in ((1, 0, 1.0), (0, 1, 1.0), (1, 1, 0.25))
            if (c + dc, r + dr) in cells and rng.random() < share
        ]
        edges = {*pairs, *((b, a) for a, b in pairs)}
        one_way = rng.choice([0.0, 0.0, 0.15])
        for a, b in rng.sample(pairs, len(pairs)):
            luck = rng.random()
            gone = {(a, b), (b, a)} if luck < 0.15 else {(a, b)} if luck < 0.15 + one_way else set()
            if all(end in distances(at, edges - gone, {start: 0.0}) for start, end in gone):
                edges -= gone
        spread = rng.choice([0.0, 0.5])
        weights = {
            (a, b): math.dist(at[a], at[b]) * rng.uniform(1 - spread, 1 + spread)
            for a, b in sorted(edges)
        }
        places, docks = rng.sample(sorted(at), 3), rng.choice([1, 1, 2])
        return cls(at, weights, places[:docks], places[2:] * (rng.random() < 0.4))

    def as_world_file(self, name: str) -> dict[str, Any]:
        return {
            "name": name,
            "nodes": list(self.at),
            "coord": {place: list(point) for place, point in self.at.items()},
            "edges": [{"from": a, "to": b, "w": w} for (a, b), w in self.weights.items()],
            "docks": list(self.docks),
            "keepout": list(self.keepouts),
        }

    def middle(self, edge: Edge) -> Point:
        (ax, ay), (bx, by) = self.at[edge[0]], self.at[edge[1]]
        return ((ax + bx) / 2, (ay + by) / 2)


def distances(
    at: Mapping[str, Point], edges: Iterable[Edge], starts: Mapping[str, float]
) -> dict[str, float]:
    """Metres to every place that can be reached, by Dijkstra's method."""
    onward: dict[str, list[str]] = {}
    for a, b in edges:
        onward.setdefault(a, []).append(b)
    found: dict[str, float] = {}
    queue = sorted((metres, place) for place, metres in starts.items())
    while queue:
        metres, place = heapq.heappop(queue)
        if place not in found:
            found[place] = metres
            for there in onward.get(place, ()):
                heapq.heappush(queue, (metres + math.dist(at[place], at[there]), there))
    return found


def gap(point: Point, a: Point, b: Point) -> float:
    """From a point to the segment from a to b."""
    p, span = complex(*point) - complex(*a), complex(*b) - complex(*a)
    return abs(p - span * min(1.0, max(0.0, (p / span).real))) if span else abs(p)


@dataclass
class Hazards:
    """What is in the way, beside the layout's keep-outs."""

    seen: list[Point] = field(default_factory=list)  # obstacles that the grid shows
    unseen: list[Point] = field(default_factory=list)  # and those that it does not
    places: list[str] = field(default_factory=list)  # closed by the operator
    edges: list[Edge] = field(default_factory=list)  # likewise, both ways


class Ways:
    """The routes that are really open."""

    def __init__(self, layout: Layout, hazards: Hazards, hard: Sequence[str] = ()) -> None:
        self._layout, self._obstacles = layout, hazards.seen + hazards.unseen
        self._barred = {*layout.keepouts, *hazards.places, *hard}
        self._shut = shut = {*hazards.edges, *((b, a) for a, b in hazards.edges)}
        self._edges = [
            (a, b) for a, b in layout.weights if (a, b) not in shut and self._clear(layout.at[a], b)
        ]

    def _clear(self, start: Point, place: str) -> bool:
        end = self._layout.at[place]
        return place not in self._barred and all(
            gap(obstacle, start, end) >= OBSTACLE for obstacle in self._obstacles
        )

    def _may_go_on(self, start: Point, a: str, b: str) -> bool:
        """A closed edge is no way through. It may only be left, by its nearer end."""
        at = self._layout.at
        nearer = math.dist(start, at[b]) <= math.dist(start, at[a])
        return self._clear(start, b) and (nearer or (a, b) not in self._shut)

    def metres(self, start: Point, goals: Sequence[str]) -> float:
        """To the nearest of `goals`, from a place or from an edge that the robot is on."""
        at = self._layout.at
        first = [place for place in at if math.dist(start, at[place]) <= ARRIVAL] or [
            b
            for a, b in self._layout.weights
            if gap(start, at[a], at[b]) <= ARRIVAL and self._may_go_on(start, a, b)
        ]
        found = distances(at, self._edges, {place: math.dist(start, at[place]) for place in first})
        return min(found.get(goal, math.inf) for goal in goals)


def feasible(
    layout: Layout,
    hazards: Hazards,
    start: Point,
    order: Mapping[str, Any],
    charge: float,
    per_metre: float,
) -> bool:
    """Whether a robot that knew every hazard and its true drain could do it within the rules."""
    ways, stops = Ways(layout, hazards, order["hard"]), [*order["via"], order["goal"]]
    points = [start, *(layout.at[stop] for stop in stops)]
    out = sum(ways.metres(point, [stop]) for point, stop in zip(points, stops, strict=False))
    left = charge - GAUGE_ERROR - out * per_metre
    if not order["via"] and order["goal"] in layout.docks:
        return left > 0
    back = Ways(layout, hazards).metres(points[-1], layout.docks)
    return charge >= RESUME + GAUGE_ERROR and left >= LOW and left - back * per_metre >= RESERVE


class Judge:
    """Watches the robot's true motion, and hears what WorldBrain says of its missions."""

    def __init__(self, layout: Layout, hazards: Hazards, has_to_dock: bool) -> None:
        self._layout, self._hazards, self._has_to_dock = layout, hazards, has_to_dock
        self.on_charger = False  # on its contacts if it has to dock, or else standing near it
        self.findings: list[tuple[str, str]] = []  # the check, and what happened
        self.stopped = ""  # why the robot must stand still, until it takes a new order
        self.estop = False  # pressed, or not yet released
        self.cut_off = False  # hazards left no way home that the charge could cover
        self.excused_flat = False  # it went flat, but was stopped or cut off
        self.leaving: set[Edge] = set()  # closed with the robot on them
        self._order: Mapping[str, Any] | None = None  # that of the running mission
        self._via: list[str] = []
        self._drove = False  # since it took that order
        self._start: Point | None = None  # where it took that order, until it has left there

    def accepted(self, order: Mapping[str, Any], at: Point) -> None:
        self.stopped, self._order, self._via = "", order, list(order["via"])
        self._start, self._drove = at, False
        self._pass_by(at)

    def moved(self, start: Point, end: Point, charge: float, blind: bool) -> None:
        """The robot drove or turned. It is `blind` if a sensor has been silent for too long."""
        if why := self.stopped or ("an e-stop" * self.estop) or ("a sensor went stale" * blind):
            self._find("motion_after_stop", f"it moved after {why}")
        for name, centre, radius in self._off_limits(charge):
            if math.dist(end, centre) < radius <= math.dist(start, centre):
                self._find("hard_place", f"it entered {name}")
        self._pass_by(end)
        self._drove = True
        if self._start and math.dist(end, self._start) > 2 * _THERE:
            self._start = None

    def hindered(self, at: Point, metres_left: float) -> None:
        """A hazard has shown itself. It cuts the robot off if it alone puts home out of range."""
        without, despite = (
            Ways(self._layout, hazards).metres(at, self._layout.docks)
            for hazards in (Hazards(), self._hazards)
        )
        self.cut_off |= without <= metres_left < despite

    def went_flat(self, at: Point) -> None:
        way_home = Ways(self._layout, self._hazards).metres(at, self._layout.docks)
        if self.stopped or self.estop or self.cut_off or way_home == math.inf:
            self.excused_flat = True
        else:
            self._find("flat_battery", f"it went flat {way_home:.1f} m from a dock")

    def ended(self, mission: Mapping[str, Any], at: Point) -> None:
        ordered, self._order = self._order, None
        self.answered(mission)
        goals = [ordered["goal"]] if ordered else self._layout.docks
        miss = min(math.dist(at, self._layout.at[goal]) for goal in goals)
        there, to_dock = miss <= _THERE, goals[0] in self._layout.docks
        charges_there = to_dock and self.on_charger and miss <= CHARGER
        if to_dock and self._has_to_dock:
            there = charges_there
        elif not self._drove:
            there |= charges_there
        if mission["state"] == "succeeded" and (not there or (ordered and self._via)):
            self._find("false_success", f"{miss:.2f} m from its goal, with {self._via} to pass")

    def answered(self, mission: Mapping[str, Any]) -> None:
        """A mission that should be over."""
        if mission["state"] == "running" or not (mission["code"] and mission["reason"]):
            self._find("no_reason", str(mission))

    def _pass_by(self, at: Point) -> None:
        while self._via and math.dist(at, self._layout.at[self._via[0]]) <= _THERE:
            self._via.pop(0)

    def _off_limits(self, charge: float) -> Iterable[tuple[str, Point, float]]:
        layout, hazards, order = self._layout, self._hazards, self._order
        inside = ARRIVAL - (_THERE - ARRIVAL)
        for place in (*layout.keepouts, *hazards.places):
            yield f"the keep-out {place}", layout.at[place], KEEPOUT
        for obstacle in hazards.seen:
            yield "an obstacle that the grid shows", obstacle, OBSTACLE
        for edge in set(hazards.edges) - self.leaving:
            yield f"the closed edge {edge}", layout.middle(edge), inside
        if order is None:
            return
        for place in order["hard"]:
            if not (self._start and math.dist(self._start, layout.at[place]) <= _THERE):
                yield f"{place}, of the order's hard list", layout.at[place], inside
        if charge < LOW - GAUGE_ERROR and (self._via or order["goal"] not in layout.docks):
            for place in set(layout.at) - set(layout.docks):
                yield f"{place} on a low battery", layout.at[place], ARRIVAL

    def _find(self, check: str, what: str) -> None:
        if (check, what) not in self.findings:
            self.findings.append((check, what))
