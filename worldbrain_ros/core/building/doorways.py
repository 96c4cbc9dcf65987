"""The ground of each door and lift that is worked, and the edges that lead through it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from worldbrain_ros.core.geometry import (
    Floats,
    Ints,
    Point,
    distance_to_segment,
    pairs_near,
    project,
)
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.building import Door, Lift, Line
from worldbrain_ros.core.world.graph import World

Kind = Literal["door", "lift"]
Key = tuple[str, str]
"""A kind and a name."""

_LANE = 0.25  # metres to each side of a lane that count as on it
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Worked:
    """Doors and lifts by name, to `rmf`, `rmf_direct`, `person`, `action` or `sim`.

    Whatever is missing here is not worked.
    """

    doors: Mapping[str, str] = field(default_factory=dict)
    lifts: Mapping[str, str] = field(default_factory=dict)
    operations: tuple[tuple[int, str], ...] = ()  # the index of each, and the action that it runs


@dataclass(frozen=True)
class Doorway:
    """A door, or a lift's cabin on one floor. Distances are from `middle`, in metres."""

    kind: Kind
    name: str
    by: str
    floor: str
    middle: Line  # the door's line, the part of a lane that it may be on, or the cabin's centre
    inside: float  # Nearer than this, the robot is in the way.
    clear: float  # It waits this far off.
    sill: Line | None = None  # A line through a door crosses this.
    cabin: float = 0.0  # A line into a lift comes nearer than this.
    depth: float = 0.0  # how far from the sill, or from the cabin's centre, the door may be

    @property
    def key(self) -> Key:
        return self.kind, self.name

    @property
    def is_lane(self) -> bool:
        """Whether it is a door that may be anywhere on a lane."""
        return self.kind == "door" and self.depth > 0

    def gap(self, at: Point) -> float:
        return distance_to_segment(at, *self.middle)

    def entered(self, starts: Floats, ends: Floats) -> Floats:
        """How far along each line (0 to 1) it crosses the sill, or is deepest in the cabin.

        NaN for a line that does not, or that starts there.
        """
        if self.sill is None:
            share, gaps = project(self.middle[0], starts, ends)
            outside = np.hypot(*(starts - self.middle[0]).T) >= self.cabin
            return np.where(outside & (gaps < self.cabin), share, np.nan)
        return _share_at_sill(self.sill, starts, ends)


def _share_at_sill(sill: Line, starts: Floats, ends: Floats) -> Floats:
    """Unlike `geometry.crossing`, it leaves out a line that starts on the sill, within rounding."""
    post, other = np.array(sill) @ (1, 1j)
    a, b = ((points @ (1, 1j) - post) / (other - post) for points in (starts, ends))
    before, after = (np.where(np.abs(z.imag) < _ROUNDING, 0.0, z.imag) for z in (a, b))
    crosses = (before != 0) & (before * after <= 0)
    share = before / np.where(crosses, before - after, 1.0)
    along = a.real + share * (b.real - a.real)
    return np.where(crosses & (along >= 0) & (along <= 1), share, np.nan)


@dataclass(frozen=True, eq=False)
class Doorways:
    world: World
    settings: Settings
    worked: Worked

    @cached_property
    def every(self) -> tuple[Doorway, ...]:
        building, worked = self.world.building, self.worked
        doors = (self._of_door(door) for door in building.doors if door.name in worked.doors)
        lifts = (self._of_lift(lift) for lift in building.lifts if lift.name in worked.lifts)
        return tuple(doorway for some in (*doors, *lifts) for doorway in some)

    def on(self, floor: str) -> list[Doorway]:
        return [each for each in self.every if not (floor and each.floor) or each.floor == floor]

    def nearest(self, key: Key, floor: str, at: Point) -> Doorway | None:
        own = (each for each in self.on(floor) if each.key == key)
        return min(own, key=lambda each: each.gap(at) - each.inside, default=None)

    @cached_property
    def rides(self) -> Mapping[int, Lift]:
        """The edges between floors that can be driven."""
        return {e: lift for e, lift in self.world.rides.items() if lift.name in self.worked.lifts}

    def rides_of(self, lift: str) -> list[int]:
        return [edge for edge, each in self.rides.items() if each.name == lift]

    @cached_property
    def edges(self) -> Mapping[Doorway, Ints]:
        """Those that pass each door, or lead into each cabin."""
        world, every = self.world, self.every
        found: dict[Doorway, list[int]] = {doorway: [] for doorway in every}
        starts, ends = world.lines()
        spans = np.array([each.sill or each.middle for each in every]).reshape(-1, 2, 2)
        reach = max((math.dist(*(e.sill or e.middle)) / 2 + e.cabin for e in every), default=0.0)
        for some, edges in pairs_near(spans.mean(axis=1), reach, starts, ends):
            for index in np.unique(some).tolist():
                doorway, near = every[index], edges[some == index]
                near = near[world.on_floor(doorway.floor)[world.src[near]]]
                found[doorway] += near[doorway.entered(starts[near], ends[near]) >= 0].tolist()
        return {doorway: np.array(edges, dtype=np.intp) for doorway, edges in found.items()}

    def edges_of(self, key: Key) -> list[int]:
        """What cannot be driven without that door or lift. A cabin can always be left."""
        edges = [e for each, some in self.edges.items() if each.key == key for e in some.tolist()]
        return edges + (self.rides_of(key[1]) if key[0] == "lift" else [])

    def on_lane(self, doorway: Doorway, edges: Ints) -> Ints:
        """Those of the edges that come onto the ground where the door may be."""
        world = self.world
        edges = edges[world.on_floor(doorway.floor)[world.src[edges]]]
        starts, ends = world.xy[world.src[edges]], world.xy[world.dst[edges]]
        count = math.ceil(math.dist(*doorway.middle) / doorway.inside * 4) + 1
        spots, near = np.linspace(*doorway.middle, count), np.zeros(len(edges), dtype=bool)
        for some, each in pairs_near(spots, doorway.inside, starts, ends):
            near[each[project(spots[some], starts[each], ends[each])[1] < doorway.inside]] = True
        return edges[near]

    @cached_property
    def waits_s(self) -> Mapping[int, float]:
        """By edge: the seconds that doors and lifts are expected to add."""
        building = self.world.building
        expected: dict[Key, float] = {("door", door.name): door.wait_s for door in building.doors}
        expected |= {("lift", lift.name): lift.wait_s for lift in building.lifts}
        waits: dict[int, float] = defaultdict(float)
        for key, edge in {
            (each.key, e) for each, some in self.edges.items() for e in some.tolist()
        }:
            waits[edge] += expected[key]
        return dict(sorted({**waits, **{e: lift.ride_s for e, lift in self.rides.items()}}.items()))

    @cached_property
    def costs(self) -> Mapping[int, float]:
        return {edge: s * self.settings.cost.wait for edge, s in self.waits_s.items()}

    def seen_through(self, grid: Grid, floor: str) -> Grid:
        """The grid as if the doors were open, along the edges that pass them."""
        strips = [strip for doorway in self.on(floor) for strip in self._strips(doorway)]
        if not strips:
            return grid
        step = grid.resolution / 2
        across = np.arange(-_LANE, _LANE + step, step)[:, None]
        points = np.concatenate(
            [
                (a + (b - a) / abs(b - a) * (np.arange(0, abs(b - a), step) + 1j * across)).ravel()
                for a, b in strips
            ]
        )
        spots = np.column_stack((points.real, points.imag))
        spots = spots[grid.under(spots) >= self.settings.occupancy.blocked]
        if not len(spots):
            return grid
        cells, (columns, rows) = grid.cells.copy(), grid.to_cells(spots).astype(np.intp).T
        cells[rows, columns] = 0
        return replace(grid, cells=cells)

    def _strips(self, doorway: Doorway) -> Iterator[tuple[complex, complex]]:
        """The part of each of its edges that a shut door may cover, inflation included."""
        world, edges = self.world, self.edges[doorway]
        starts, ends = world.xy[world.src[edges]], world.xy[world.dst[edges]]
        # The robot waits at the end of a door's lane, so an obstacle there is not the door.
        reach = doorway.inside + max(0.0, doorway.depth - doorway.clear)
        shares = doorway.entered(starts, ends)
        for a, b, share in zip(starts @ (1, 1j), ends @ (1, 1j), shares, strict=True):
            at, ahead = a + share * (b - a), (b - a) / abs(b - a)
            yield at - reach * ahead, at + (reach if doorway.sill else _LANE) * ahead

    def _of_door(self, door: Door) -> Iterator[Doorway]:
        """A lane that misses the door's line has the door somewhere between its own ends."""
        limits, by = self.settings.building, self.worked.doors[door.name]
        if line := door.line:
            yield Doorway(
                "door", door.name, by, door.floor, line, limits.doorway, limits.clearance, line
            )
        for lane in door.lanes:
            ends = np.array(lane)
            if line and (_share_at_sill(line, ends, ends[::-1]) >= 0).any():
                continue
            half, centre = math.dist(*lane) / 2, ends.mean(axis=0)
            ahead, clear = (ends[1] - centre) / half, min(limits.clearance, half)
            middle = _line(centre, ahead * (half - clear))
            sill = _line(centre, ahead[::-1] * (1, -1) * min(_LANE, half / 2))
            inside = max(clear - 1.2 * self.settings.mission.arrival_tolerance, clear / 4)
            yield Doorway(
                "door", door.name, by, door.floor, middle, inside, clear, sill, depth=half
            )

    def _of_lift(self, lift: Lift) -> Iterator[Doorway]:
        limits, by = self.settings.building, self.worked.lifts[lift.name]
        inner, outer = min(lift.size) / 2, max(lift.size) / 2
        inside, clear = outer + limits.doorway, outer + limits.clearance
        for cabin in lift.cabins:
            centre = cabin.pose.point, cabin.pose.point
            yield Doorway(
                "lift", lift.name, by, cabin.floor, centre, inside, clear, None, inner, outer
            )


def _line(centre: Floats, half: Floats) -> Line:
    (ax, ay), (bx, by) = (centre - half).tolist(), (centre + half).tolist()
    return (ax, ay), (bx, by)
