"""The operator's keep-outs, docks and closures, stored by position to survive a world change."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from worldbrain_ros.core.constraints.lanes import Lane, runs_along
from worldbrain_ros.core.constraints.rules import Rule, Source, rule
from worldbrain_ros.core.geometry import Floats, Ints, Mask, Point, project
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import Keepout, World, arrow

_SAME_SPOT = 0.05  # metres within which a place matches an anchor
_SAME_LANE = 0.25  # metres
_LEAVING_SLACK = 0.3  # metres that a robot inside a disc may come nearer its centre, to get out


@dataclass(frozen=True)
class Anchor:
    """Where a place stood when the operator named it."""

    name: str
    at: Point | None
    floor: str

    @classmethod
    def of(cls, world: World, place: int) -> Anchor:
        return cls(world.places[place], world.position(place), world.floor(place))

    def keepout(self) -> Keepout:
        return Keepout(self.name, self.at, floor=self.floor)

    def find(self, world: World) -> int | None:
        """The place at this position in `world`. Matched by name if the anchor has no position."""
        if self.at is None:
            return world.names.exact.get(self.name)
        gaps = world.metres_from(self.at)
        near = np.flatnonzero((gaps <= _SAME_SPOT) & world.on_floor(self.floor)).tolist()
        return min(near, key=lambda p: (world.places[p] != self.name, gaps[p]), default=None)


@dataclass(frozen=True)
class Site:
    """The keep-outs, docks, frame and floor of the last world that the operator gave."""

    keepouts: tuple[Keepout, ...]
    docks: tuple[Anchor, ...]
    frame: str
    floor: str

    @classmethod
    def of(cls, world: World) -> Site:
        docks = tuple(Anchor.of(world, dock) for dock in world.docks)
        return cls(world.keepouts, docks, world.frame, world.floor(world.base))

    def docks_in(self, world: World) -> tuple[int, ...]:
        found = (anchor.find(world) for anchor in self.docks)
        return tuple(dict.fromkeys(place for place in found if place is not None))


@dataclass(frozen=True)
class Closures:
    """The places and edges that the operator has closed while the robot runs."""

    places: tuple[Keepout, ...] = ()
    edges: tuple[tuple[Anchor, Anchor], ...] = ()

    def __add__(self, other: Closures) -> Closures:
        places, edges = self.places + other.places, self.edges + other.edges
        return Closures(tuple(dict.fromkeys(places)), tuple(dict.fromkeys(edges)))

    def on_every_floor(self) -> Closures:
        edges = tuple((replace(a, floor=""), replace(b, floor="")) for a, b in self.edges)
        return Closures(tuple(replace(place, floor="") for place in self.places), edges)

    def adrift(self, world: World) -> list[str]:
        """Those that were set where `world` has no place, by the names that they had then."""
        places = [k.name for k in self.places if Anchor(k.name, k.at, k.floor).find(world) is None]
        edges = [(a.name, b.name) for a, b in self.edges if None in (a.find(world), b.find(world))]
        return [*places, *map(arrow, edges)]


def sized(keepouts: Iterable[Keepout], settings: Settings) -> tuple[Keepout, ...]:
    """The keep-outs without duplicates, with the default radius where none is set."""
    default = settings.keepout_radius
    return tuple(
        dict.fromkeys(replace(k, radius=default) if k.radius is None else k for k in keepouts)
    )


def trespass(centre: Point, radius: float, starts: Floats, ends: Floats) -> Mask:
    """Which lines pass through a disc. One that starts inside may lead out."""
    _, gaps = project(centre, starts, ends)
    from_start, from_end = (np.hypot(*(points - centre).T) for points in (starts, ends))
    leaving = (from_start <= radius) & (from_end > from_start)
    return np.asarray((gaps <= radius) & ~(leaving & (gaps >= from_start - _LEAVING_SLACK)))


def keepout_rules(world: World, keepouts: Sequence[Keepout], source: Source) -> tuple[Rule, ...]:
    """Places inside a keep-out are hard, and edges through it are closed."""
    if not keepouts:
        return ()
    hard, closed = np.zeros(len(world.places), dtype=bool), np.zeros(len(world.w), dtype=bool)
    starts, ends = world.xy[world.src], world.xy[world.dst]
    for keepout in keepouts:
        named = world.names.exact.get(keepout.name)
        if named is not None and None in (keepout.at, world.position(named)):
            hard[named] = True
        if keepout.at is not None:
            radius, here = keepout.radius or 0.0, world.on_floor(keepout.floor)
            hard |= here & (world.metres_from(keepout.at) <= radius)
            closed |= here[world.src] & trespass(keepout.at, radius, starts, ends)
    closed &= ~hard[world.dst]  # already forbidden, and one reason is enough
    places = rule("hard", source, "inside a keep-out", np.flatnonzero(hard))
    edges = rule("closed", source, "passes through a keep-out", np.flatnonzero(closed))
    return places + edges


def lane_reach(metres: float | Floats) -> Floats:
    """The lateral distance within which a point counts as lying on an edge of this length."""
    return np.asarray(np.minimum(_SAME_LANE, metres / 4))


def lanes_of(closed: Iterable[tuple[Anchor, Anchor]], floor: str) -> tuple[Lane, ...]:
    """The lanes of those closed edges that lie on a floor."""
    here = ((a.at, b.at) for a, b in closed if not (floor and a.floor) or a.floor == floor)
    return tuple((a, b) for a, b in here if a and b and a != b)


def closed_edge_rules(
    world: World, closed: Sequence[tuple[Anchor, Anchor]], by_agents: Ints
) -> tuple[Rule, ...]:
    """Close each edge, and any other that passes its midpoint in the same direction.

    The operator's other edges stay open, however near. An agent's must keep off its lane.
    """
    edges: list[int] = []
    a, b = world.xy[world.src], world.xy[world.dst]
    for start, end in closed:
        ends = start.find(world), end.find(world)
        if ends[0] is not None and ends[1] is not None:
            edges += world.edges_between(ends[0], ends[1])
        if start.at is None or end.at is None or start.at == end.at:
            continue
        length = math.dist(start.at, end.at)
        middle = ((start.at[0] + end.at[0]) / 2, (start.at[1] + end.at[1]) / 2)
        near = project(middle, a, b)[1] <= lane_reach(length)
        along = (b - a) @ np.subtract(end.at, start.at) > 0.7 * length * world.metres
        edges += np.flatnonzero(near & along & world.on_floor(start.floor)[world.src]).tolist()
    drawn: set[int] = set()
    for floor in {start.floor for start, _ in closed}:
        here = by_agents[world.on_floor(floor)[world.src[by_agents]]]
        drawn.update(here[runs_along(lanes_of(closed, floor), a[here], b[here], False)].tolist())
    beside = "an agent drew it along an edge that the operator closed"
    return rule("closed", "closure", "closed by the operator", edges) + rule(
        "closed", "closure", beside, list(drawn - set(edges))
    )
