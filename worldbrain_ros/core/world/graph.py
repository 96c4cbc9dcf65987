"""The graph of named places."""

from __future__ import annotations

import hashlib
from collections import Counter, namedtuple
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.geometry import Floats, Ints, Mask, Point, project
from worldbrain_ros.core.world.building import Building, Lift
from worldbrain_ros.core.world.names import Names, listing

Transition = tuple[str, str]
"""From and to, by name. It stands for all the parallel edges between the two."""
_IN_A_CABIN = 0.1  # metres within which a place stands for a lift's stop


def arrow(transition: Transition) -> str:
    return "→".join(transition)


@dataclass(frozen=True)
class Keepout:
    """Somewhere the robot must stay out of: a disc, or a name alone if it has no position."""

    name: str
    at: Point | None = None
    radius: float | None = None  # None takes the keepout_radius setting
    floor: str = ""  # empty means every floor


# Its repr goes into `World.digest`, so that `Keepout` itself is free to change.
_HashedKeepout = namedtuple("Keepout", "name at radius floor")  # type: ignore[name-match]


@dataclass(frozen=True, eq=False)
class World:
    """An immutable directed graph. Places and edges are known by their index.

    Whoever builds one has checked it: names are unique, edges join places that exist, and
    weights are finite and not negative. Edges are put in order of their source, stably.
    """

    name: str
    places: tuple[str, ...]
    xy: Floats  # one row for each place; NaN where it has no position
    src: Ints
    dst: Ints
    w: Floats
    frame: str = "map"
    docks: tuple[int, ...] = ()
    keepouts: tuple[Keepout, ...] = ()
    headings: Mapping[int, float] = field(default_factory=dict)
    floors: tuple[str, ...] = ()  # one for each place, or empty for a world on one floor
    aliases: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what its file said that is not honoured
    tags: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    descriptions: Mapping[int, str] = field(default_factory=dict)
    building: Building = field(default_factory=Building)

    def __post_init__(self) -> None:
        order = np.argsort(self.src, kind="stable")
        for name, dtype in (("src", np.int32), ("dst", np.int32), ("w", np.float64)):
            object.__setattr__(self, name, np.asarray(getattr(self, name), dtype=dtype)[order])
        object.__setattr__(self, "xy", np.asarray(self.xy, dtype=np.float64).reshape(-1, 2))

    @cached_property
    def names(self) -> Names:
        docks = {dock: (*self.tags.get(dock, ()), "dock", "charger") for dock in self.docks}
        return Names(self.places, self.aliases, {**self.tags, **docks}, self.descriptions)

    @cached_property
    def aliases_by_place(self) -> Mapping[int, list[str]]:
        aliases: dict[int, list[str]] = {}
        for alias, place in self.aliases.items():
            aliases.setdefault(place, []).append(alias)
        return aliases

    @cached_property
    def first_edge(self) -> Ints:
        """The edges out of place p are first_edge[p] up to first_edge[p + 1]."""
        return np.searchsorted(self.src, np.arange(len(self.places) + 1)).astype(np.int32)

    @cached_property
    def metres(self) -> Floats:
        """Each edge's straight-line length: NaN where an end has no position, and 0 in a lift."""
        starts, ends = self.lines()
        return np.asarray(np.hypot(*(ends - starts).T))

    def lines(self) -> tuple[Floats, Floats]:
        """Where each edge starts and ends on the floor that it leaves. A ride stays on the spot."""
        starts, ends, rides = self.xy[self.src], self.xy[self.dst], list(self.rides)
        ends[rides] = starts[rides]
        return starts, ends

    @cached_property
    def known_building(self) -> Building:
        """Without what lies on a floor that edits have left with no place."""
        return self.building.on(set(self.floors)) if self.floors else self.building

    @cached_property
    def cabins(self) -> Mapping[int, Lift]:
        """The places at which a lift stops."""
        found = (
            (self.place_at(cabin.pose.point, cabin.floor), lift)
            for lift in self.building.lifts
            for cabin in lift.cabins
        )
        return {place: lift for place, lift in found if place is not None}

    @cached_property
    def rides(self) -> Mapping[int, Lift]:
        """The edges from one of a lift's stops to another."""
        return {
            edge: lift
            for place, lift in self.cabins.items()
            for edge in range(self.first_edge[place], self.first_edge[place + 1])
            if self.changes_floor[edge] and self.cabins.get(int(self.dst[edge])) is lift
        }

    @cached_property
    def on_the_way(self) -> list[int]:
        """The cabins that a ride between two other floors passes, with its doors shut."""
        ends = {(int(self.src[edge]), int(self.dst[edge])) for edge in self.rides}
        return [place for place, count in Counter(a for a, _ in ends).items() if count > 1]

    def place_at(self, point: Point, floor: str) -> int | None:
        gaps = np.where(self.on_floor(floor), self.metres_from(point), np.nan)
        return int(np.nanargmin(gaps)) if (gaps <= _IN_A_CABIN).any() else None

    @cached_property
    def changes_floor(self) -> Mask:
        """Which edges lead from one floor to another."""
        if not self.floors:
            return np.zeros(len(self.src), dtype=bool)
        return np.asarray(self._floor_array[self.src] != self._floor_array[self.dst])

    @cached_property
    def digest(self) -> str:
        """Identifies the content, apart from the name, notes, tags, descriptions and building.

        Stored edits name the world that they apply to by this, so it must never change for a
        world that loads today. Hash a new field only where it is set.
        """
        extras = (sorted(self.headings.items()), self.floors, sorted(self.aliases.items()))
        keepouts = tuple(_HashedKeepout(k.name, k.at, k.radius, k.floor) for k in self.keepouts)
        text = ascii((self.places, self.frame, self.docks, keepouts, extras))
        sha = hashlib.sha256(text.encode())
        for array in (np.nan_to_num(self.xy, nan=np.inf), self.src, self.dst, self.w):
            sha.update(array.tobytes())
        return sha.hexdigest()

    @cached_property
    def details_digest(self) -> str:
        """Identifies the tags, the descriptions and the building."""
        details = self.tags, self.descriptions, self.building
        return hashlib.sha256(ascii(details).encode()).hexdigest()

    @property
    def base(self) -> int:
        """The first dock, else the first place."""
        return self.docks[0] if self.docks else 0

    def position(self, place: int) -> Point | None:
        x, y = self.xy[place].tolist()
        return None if np.isnan(x) else (x, y)

    def metres_from(self, point: Point) -> Floats:
        """Each place's straight-line distance from `point`, NaN where it has no position."""
        return np.asarray(np.hypot(*(self.xy - point).T))

    def project_on_edges(self, point: Point, floor: str) -> tuple[Floats, Floats]:
        """How far along each edge (0 to 1) `point` falls, and how far off it lies.

        That is infinite for an edge that has no position, or is not wholly on `floor`.
        """
        here = self.on_floor(floor)
        share, gaps = project(point, self.xy[self.src], self.xy[self.dst])
        gaps[~(here[self.src] & here[self.dst]) | np.isnan(gaps)] = np.inf
        return share, gaps

    def floor(self, place: int) -> str:
        return self.floors[place] if self.floors else ""

    def require_floor(self, floor: str, field: str) -> str:
        if floor not in self.floors:
            floors = listing(sorted(set(self.floors))) or "none"
            raise BrainError(Code.INVALID_ARGUMENT, f"{field}: the world's floors are {floors}.")
        return floor

    def on_floor(self, floor: str) -> Mask:
        """Which places are on `floor`: all of them if it is empty or the world has no floors."""
        if not (floor and self.floors):
            return np.ones(len(self.places), dtype=bool)
        return np.asarray(self._floor_array == floor)

    @cached_property
    def _floor_array(self) -> np.ndarray[tuple[int, ...], np.dtype[np.str_]]:
        return np.array(self.floors)

    def named(self, places: Iterable[int]) -> list[str]:
        return [self.places[place] for place in places]

    def transition(self, edge: int) -> Transition:
        return (self.places[self.src[edge]], self.places[self.dst[edge]])

    def edges_between(self, start: int, end: int) -> list[int]:
        edges = range(self.first_edge[start], self.first_edge[start + 1])
        return [edge for edge in edges if self.dst[edge] == end]

    def edges_of(self, transition: Transition) -> list[int]:
        """The edges of a transition; none if this world lacks it."""
        start, end = (self.names.exact.get(name) for name in transition)
        return [] if start is None or end is None else self.edges_between(start, end)


DEFAULT_TRANSITIONS: tuple[Transition, ...] = (
    ("CHARGE", "A"),
    ("CHARGE", "B"),
    ("A", "B"),
    ("A", "C"),
    ("B", "C"),
)


def default_world() -> World:
    """The four-place world of the WorldBrain protocol."""
    places = ("CHARGE", "A", "B", "C")
    xy = np.array([(0, 0), (2, 1.5), (2, 0), (4, 0)], dtype=np.float64)
    pairs = [(places.index(a), places.index(b)) for a, b in DEFAULT_TRANSITIONS]
    src, dst = np.array(pairs + [(b, a) for a, b in pairs]).T
    return World("default", places, xy, src, dst, np.hypot(*(xy[dst] - xy[src]).T), docks=(0,))
