"""The operator's keep-outs, docks and closures, stored by position to survive a world change."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from worldbrain_ros.core.constraints.lanes import Lane, touches
from worldbrain_ros.core.constraints.rules import Rule, Source, rule
from worldbrain_ros.core.geometry import Floats, Ints, Mask, Point, pairs_near, project
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import Keepout, World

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


def places_at(world: World, anchors: Sequence[Anchor | Keepout]) -> list[int | None]:
    """The place at each anchor's position, if any. One without a position is matched by name."""
    near: list[list[tuple[bool, float, int]]] = [[] for _ in anchors]
    points = _points(anchors)
    for some, places in pairs_near(points, _SAME_SPOT, world.xy, world.xy):
        gaps = np.hypot(*(points[some] - world.xy[places]).T)
        fits = (gaps <= _SAME_SPOT) & _share_floors(world, anchors, some, places)
        for index, place, gap in zip(
            *(a[fits].tolist() for a in (some, places, gaps)), strict=True
        ):
            near[index].append((world.places[place] != anchors[index].name, gap, place))
    return [
        min(found)[2] if found else None if anchor.at else world.names.exact.get(anchor.name)
        for anchor, found in zip(anchors, near, strict=True)
    ]


def _points(anchors: Sequence[Anchor | Keepout]) -> Floats:
    return np.array([anchor.at or (math.nan, math.nan) for anchor in anchors]).reshape(-1, 2)


def _share_floors(
    world: World, anchors: Sequence[Anchor | Keepout], some: Ints, places: Ints
) -> Mask:
    """For pairs of an anchor and a place, whether that place is on the anchor's floor."""
    shared, floors = np.zeros(len(some), dtype=bool), np.array([a.floor for a in anchors])
    for floor in np.unique(floors).tolist():
        shared |= (floors[some] == floor) & world.on_floor(floor)[places]
    return shared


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
        found = places_at(world, self.docks)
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
        if not any(k.floor for k in self.places) and not any(a.floor for a in _ends(self.edges)):
            return self
        edges = tuple((replace(a, floor=""), replace(b, floor="")) for a, b in self.edges)
        return Closures(tuple(replace(place, floor="") for place in self.places), edges)

    def adrift(self, world: World) -> list[str]:
        """The places that they name, where `world` has none any more."""
        anchors: list[Anchor | Keepout] = [*self.places, *dict.fromkeys(_ends(self.edges))]
        found = zip(anchors, places_at(world, anchors), strict=True)
        return list(dict.fromkeys(anchor.name for anchor, place in found if place is None))


def _ends(edges: Iterable[tuple[Anchor, Anchor]]) -> list[Anchor]:
    return [end for edge in edges for end in edge]


def sized(keepouts: Iterable[Keepout], settings: Settings) -> tuple[Keepout, ...]:
    """The keep-outs without duplicates, with the default radius where none is set."""
    default = settings.keepout_radius
    return tuple(
        dict.fromkeys(replace(k, radius=default) if k.radius is None else k for k in keepouts)
    )


def trespass(centre: Point | Floats, radius: float | Floats, starts: Floats, ends: Floats) -> Mask:
    """Which lines pass through a disc. One that starts inside may lead out.

    There may also be one disc for each line.
    """
    _, gaps = project(centre, starts, ends)
    from_start, from_end = (np.hypot(*(points - centre).T) for points in (starts, ends))
    leaving = (from_start <= radius) & (from_end > from_start)
    return np.asarray((gaps <= radius) & ~(leaving & (gaps >= from_start - _LEAVING_SLACK)))


def discs_of(keepouts: Sequence[Keepout]) -> tuple[Floats, Floats]:
    """The centres, which are NaN where there is no position, and the radii."""
    return _points(keepouts), np.array([keepout.radius or 0.0 for keepout in keepouts])


def keepout_rules(world: World, keepouts: Sequence[Keepout], source: Source) -> tuple[Rule, ...]:
    """Places inside a keep-out are hard, and edges through it are closed."""
    if not keepouts:
        return ()
    hard, closed = np.zeros(len(world.places), dtype=bool), np.zeros(len(world.w), dtype=bool)
    starts, ends = world.lines()
    for keepout in keepouts:
        named = world.names.exact.get(keepout.name)
        if named is not None and None in (keepout.at, world.position(named)):
            hard[named] = True
    centres, radii = discs_of(keepouts)
    for some, places in pairs_near(centres, radii.max(), world.xy, world.xy):
        inside = np.hypot(*(world.xy[places] - centres[some]).T) <= radii[some]
        hard[places[inside & _share_floors(world, keepouts, some, places)]] = True
    for some, edges in pairs_near(centres, radii.max(), starts, ends):
        through = trespass(centres[some], radii[some], starts[edges], ends[edges])
        closed[edges[through & _share_floors(world, keepouts, some, world.src[edges])]] = True
    closed &= ~hard[world.dst]  # already forbidden, and one reason is enough
    return rule("hard", source, "inside a keep-out", np.flatnonzero(hard)) + rule(
        "closed", source, "passes through a keep-out", np.flatnonzero(closed)
    )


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

    The operator's other edges stay open, however near. An agent's must keep off its lane,
    and so must all of them once an end of the closed edge has moved or gone.
    """
    if not closed:
        return ()
    (a, b), ends = world.lines(), _ends(closed)
    found, edges = places_at(world, ends), []
    for start, end in zip(found[::2], found[1::2], strict=True):
        edges += [] if start is None or end is None else world.edges_between(start, end)
    first, last = _points(ends[::2]), _points(ends[1::2])
    middle, length = (first + last) / 2, np.hypot(*(last - first).T)
    for some, near in pairs_near(middle, _SAME_LANE, a, b):
        passes = project(middle[some], a[near], b[near])[1] <= lane_reach(length[some])
        ahead = ((b[near] - a[near]) * (last - first)[some]).sum(axis=1)
        passes &= ahead > 0.7 * length[some] * world.metres[near]
        edges += near[passes & _share_floors(world, ends[::2], some, world.src[near])].tolist()
    adrift = [
        edge for edge, *now in zip(closed, found[::2], found[1::2], strict=True) if None in now
    ]
    on_lanes: set[int] = set()
    for lanes, among in ((closed, by_agents), (adrift, np.arange(len(world.w)))):
        for floor in {start.floor for start, _ in lanes}:
            here = among[world.on_floor(floor)[world.src[among]]]
            on_lanes.update(here[touches(lanes_of(lanes, floor), a[here], b[here])].tolist())
    beside = "it was drawn on the ground of an edge that the operator closed"
    return rule("closed", "closure", "closed by the operator", edges) + rule(
        "closed", "closure", beside, list(on_lanes - set(edges))
    )
