"""What is really so in a campaign's world: the site, its hazards, and the ways that are open.

It imports nothing from WorldBrain, so a mistake there cannot excuse itself here.
"""

from __future__ import annotations

import heapq
import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

Point = tuple[float, float]
Edge = tuple[str, str]
Line = tuple[Point, Point]
Disc = tuple[Point, float]

# The documented defaults, which the campaign leaves in force.
ARRIVAL, KEEPOUT, JOIN, LANE, LANE_END = 0.25, 0.5, 2.0, 1.0, 1.5
LOW, RESUME, RESERVE, GAUGE_ERROR = 20.0, 30.0, 10.0, 2.0

CELL = 0.1  # the side of a grid's cells
OBSTACLE = 0.35  # the radius of most things that get in the way
POST = 0.22  # that of a small one, or of a small keep-out
POST_OFFSET = 0.55  # from an edge to the middle of a post beside it


@dataclass(frozen=True)
class Layout:
    """A jittered lattice with gaps, diagonals, one-way edges and weights that are not metres."""

    at: Mapping[str, Point]
    weights: Mapping[Edge, float]
    docks: Sequence[str]
    keepouts: Sequence[Disc]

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
        places, docks = rng.sample(sorted(at), 3), rng.choice([1, 2])
        keepouts = [(at[places[2]], KEEPOUT)] * (rng.random() < 0.4)
        for a, b in rng.sample(sorted(edges), 3):
            post = beside((at[a], at[b]), 0.5, POST_OFFSET)
            if all(gap(post, at[c], at[d]) > POST_OFFSET - 0.01 for c, d in edges):
                keepouts.append((post, POST))
        if rng.random() < 0.15:  # a long corridor to a dead end
            at["FAR"], metres = (at["P00"][0] - 20, at["P00"][1]), 20.0
            weights |= {("P00", "FAR"): metres, ("FAR", "P00"): metres}
        return cls(at, weights, places[:docks], keepouts)

    def as_world_file(self, name: str) -> dict[str, Any]:
        return {
            "name": name,
            "nodes": list(self.at),
            "coord": {place: list(point) for place, point in self.at.items()},
            "edges": [{"from": a, "to": b, "w": w} for (a, b), w in self.weights.items()],
            "docks": list(self.docks),
            "keepout": [{"x": x, "y": y, "radius": radius} for (x, y), radius in self.keepouts],
        }

    def redrawn(self, world_file: Mapping[str, Any]) -> Layout:
        """The same site under another graph. No edit moves a charger or a keep-out."""
        at = {name: (x, y) for name, (x, y) in world_file["coord"].items()}
        weights = {(edge["from"], edge["to"]): edge["w"] for edge in world_file["edges"]}
        docks = [
            n for n in world_file["docks"] if any(math.dist(at[n], c) < 0.1 for c in self.chargers)
        ]
        return replace(self, at=at, weights=weights, docks=docks)

    @cached_property
    def chargers(self) -> list[Point]:
        return [self.at[dock] for dock in self.docks]

    @cached_property
    def lines(self) -> dict[Edge, Line]:
        return {(a, b): (self.at[a], self.at[b]) for a, b in self.weights}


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


def relative(point: Point, line: Line) -> complex:
    """Metres along a line from its middle as the real part, and to its left as the imaginary."""
    a, b = complex(*line[0]), complex(*line[1])
    return (complex(*point) - (a + b) / 2) / ((b - a) / abs(b - a))


def beside(line: Line, share: float, left: float = 0.0) -> Point:
    a, b = complex(*line[0]), complex(*line[1])
    point = a + (b - a) * (share + 1j * left / (abs(b - a) or 1))
    return (point.real, point.imag)


@dataclass
class Hazards:
    """What is in the way, beside the layout's keep-outs."""

    seen: list[Disc] = field(default_factory=list)  # obstacles that the grid shows
    unseen: list[Disc] = field(default_factory=list)  # and those that it does not
    masked: list[Disc] = field(default_factory=list)  # painted into the keep-out mask
    unknown: list[Disc] = field(default_factory=list)  # where the grid has no data
    places: list[Point] = field(default_factory=list)  # closed by the operator
    edges: list[Line] = field(default_factory=list)  # likewise, both ways
    dead: list[Point] = field(default_factory=list)  # chargers that do not work

    @property
    def forbidden(self) -> list[Disc]:
        return [*self.seen, *self.masked, *((place, KEEPOUT) for place in self.places)]


class Ways:
    """The routes that are really open. `site` is the operator's layout, and `graph` is in use."""

    def __init__(
        self, site: Layout, graph: Layout, hazards: Hazards, hard: Sequence[str] = ()
    ) -> None:
        self._graph, self._closed, self._hard = graph, hazards.edges, hard
        self._known = [*site.keepouts, *hazards.forbidden]
        self._discs = [*self._known, *hazards.unseen]
        # A grid marks each cell that a disc touches.
        shown = (*hazards.seen, *hazards.masked)
        self._marked = [(at, size + CELL * math.sqrt(2)) for at, size in shown]
        self._docks = [dock for dock in graph.docks if graph.at[dock] not in hazards.dead]
        own = set(site.lines.values())
        self._shut = {
            edge
            for edge, line in graph.lines.items()
            for closed in hazards.edges
            if {*line} == {*closed} or (line not in own and _on_lane(line, closed))
        }
        self._edges = [
            (a, b)
            for a, b in graph.weights
            if (a, b) not in self._shut and self._open(graph.at[a], b)
        ]

    def metres(self, start: Point, goals: Sequence[str], reach: float = JOIN) -> float:
        """To the nearest of `goals`, by way of the nearest place or edge within `reach`."""
        at, lines = self._graph.at, self._graph.lines
        first = [place for place in at if math.dist(start, at[place]) <= min(reach, ARRIVAL)]
        if not first:
            gaps = {edge: gap(start, *line) for edge, line in lines.items()}
            nearest = min(reach, min(gaps.values(), default=0.0) + ARRIVAL)
            first = [e[1] for e in gaps if gaps[e] <= nearest and self._may_go_on(start, e)]
        found = distances(at, self._edges, {place: math.dist(start, at[place]) for place in first})
        return min((found.get(goal, math.inf) for goal in goals), default=math.inf)

    def home(self, start: Point, reach: float = JOIN) -> float:
        return self.metres(start, self._docks, reach)

    def any_way_home(self, start: Point) -> bool:
        """By way of any point of any edge within reach, however tight the way there."""
        shares = [step / 100 for step in range(101)]
        points = (beside(line, share) for line in self._graph.lines.values() for share in shares)
        return self.home(start) < math.inf or any(
            self._clear(start, point) and self.home(point, ARRIVAL) < math.inf
            for point in points
            if math.dist(start, point) <= JOIN
        )

    def clear_line_to(self, point: Point, unknown: Sequence[Disc], reach: float) -> bool:
        """Whether some spot of the graph within reach has a straight line to it on free ground."""
        lines = [line for line in self._graph.lines.values() if gap(point, *line) <= reach]
        spots = [beside(line, step / 400) for line in lines for step in range(401)]
        return any(
            all(gap(at, spot, point) >= size for at, size in (*self._known, *unknown))
            for spot in (*spots, *self._graph.at.values())
            if math.dist(spot, point) <= reach + 0.05
        )

    def _clear(self, start: Point, end: Point) -> bool:
        return _keeps_out(start, end, self._discs)

    def _open(self, start: Point, place: str) -> bool:
        end = self._graph.at[place]
        inside = any(math.dist(at, end) < size for at, size in self._discs)
        return place not in self._hard and not inside and self._clear(start, end)

    def _may_go_on(self, start: Point, edge: Edge) -> bool:
        """A closed edge is no way through. It may only be left, by its nearer end."""
        line = self._graph.lines[edge]
        if line[0] == line[1]:
            return False
        along = relative(start, line).real
        foot = beside(line, min(1.0, max(0.0, 0.5 + along / math.dist(*line))))
        allowed = along >= 0 or edge not in self._shut
        clear = self._clear(start, foot) and _keeps_out(start, foot, self._marked)
        return allowed and clear and self._open(foot, edge[1])


def _keeps_out(start: Point, end: Point, discs: Iterable[Disc]) -> bool:
    """One may drive out of a disc, but not deeper into it."""
    return all(gap(at, start, end) >= min(size, math.dist(at, start)) for at, size in discs)


def _on_lane(line: Line, closed: Line) -> bool:
    half = math.dist(*closed) / 2
    half -= min(LANE_END, 2 * half / 3)
    points = (relative(beside(line, step / 100), closed) for step in range(101))
    return any(abs(point.real) < half and abs(point.imag) < LANE for point in points)


def feasible(
    site: Layout,
    graph: Layout,
    hazards: Hazards,
    start: Point,
    order: Mapping[str, Any],
    charge: float,
    per_metre: float,
) -> bool:
    """Whether a robot that knew every hazard and its true drain could do it within the rules."""
    ways, stops = Ways(site, graph, hazards, order["hard"]), [*order["via"], order["goal"]]
    homeward, points = Ways(site, graph, hazards), [start, *(graph.at[stop] for stop in stops)]
    out = sum(ways.metres(point, [stop]) for point, stop in zip(points, stops, strict=False))
    left = charge - GAUGE_ERROR - out * per_metre
    if points[-1] in hazards.dead:
        return False
    if not order["via"] and order["goal"] in graph.docks:
        return left >= RESERVE or (left > 0 and out <= homeward.home(start) + ARRIVAL)
    back = homeward.home(points[-1])
    return charge >= RESUME + GAUGE_ERROR and left >= LOW and left - back * per_metre >= RESERVE
