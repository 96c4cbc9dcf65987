"""Collision checks for straight lines, and the room that there is beside them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from worldbrain_ros.core.constraints.bypass import Bypass, find_bypass
from worldbrain_ros.core.constraints.keepouts import discs_of, trespass
from worldbrain_ros.core.constraints.lanes import Lane
from worldbrain_ros.core.constraints.occupancy import GridSource, lines_blocked, obstacle_rules
from worldbrain_ros.core.constraints.rules import Rule, rule
from worldbrain_ros.core.constraints.zones import RuleZone
from worldbrain_ros.core.geometry import Floats, Mask, Point, pairs_near
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.settings import OccupancySettings
from worldbrain_ros.core.world.graph import Keepout, World

_AROUND = 0.1 * np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)])


@dataclass(frozen=True, eq=False)
class Obstacles:
    """The grids, keep-outs, closed edges and shut zones on the robot's floor."""

    floor: str
    grids: Mapping[GridSource, Grid]
    keepouts: tuple[Keepout, ...]  # those on this floor, each with a position and a radius
    limits: OccupancySettings
    bypass_width: float = 0.0  # metres from a line within which the driver may pass an obstacle
    lanes: tuple[Lane, ...] = ()  # of the closed edges on this floor
    zones: tuple[RuleZone, ...] = ()  # to keep out of

    @cached_property
    def every_keepout(self) -> tuple[Keepout, ...]:
        return (*self.keepouts, *(k for zone in self.zones for k in zone.keepouts))

    @cached_property
    def every_lane(self) -> tuple[Lane, ...]:
        return (*self.lanes, *(lane for zone in self.zones for lane in zone.lanes))

    @cached_property
    def discs(self) -> tuple[Floats, Floats]:
        """Each keep-out's centre and radius."""
        return discs_of(self.every_keepout)

    def without_occupancy(self) -> Obstacles:
        return replace(self, grids={s: g for s, g in self.grids.items() if s != "occupancy"})

    def obstructed(self, starts: Floats, ends: Floats, to_dock: Mask) -> Mask:
        """Which of these straight lines cross a keep-out, or an obstacle with no way past."""
        blocked = np.zeros(len(starts), dtype=bool)
        for source, grid in self.grids.items():
            crossed = lines_blocked(grid, source, (starts, ends), to_dock, self.limits)
            if source == "occupancy" and self.bypass_width:
                for i in np.flatnonzero(crossed):
                    crossed[i] = self.bypass(starts[i], ends[i], to_dock[i]) is None
            blocked |= crossed
        centres, radii = self.discs
        for some, lines in pairs_near(centres, radii.max(initial=0), starts, ends):
            blocked[lines[trespass(centres[some], radii[some], starts[lines], ends[lines])]] = True
        for area in filter(None, (zone.area for zone in self.zones)):
            blocked |= area.touches(starts, ends)
        return blocked

    def rules(self, world: World, source: GridSource) -> tuple[Rule, ...]:
        """The places and edges that one of the grids forbids."""
        here = world.on_floor(self.floor)
        if source != "occupancy" or not self.bypass_width:
            return obstacle_rules(world, self.grids[source], source, here, self.limits)
        edges = np.flatnonzero(here[world.src] & here[world.dst])
        starts, ends = world.xy[world.src[edges]], world.xy[world.dst[edges]]
        to_dock = np.isin(world.dst[edges], world.docks)
        crossed = lines_blocked(self.grids[source], source, (starts, ends), to_dock, self.limits)
        closed = [
            i for i in np.flatnonzero(crossed) if not self.bypass(starts[i], ends[i], to_dock[i])
        ]
        reason = f"an obstacle lies on it, with no way past within {self.bypass_width:g} m"
        return rule("closed", source, reason, edges[closed])

    def bypass(self, start: Point | Floats, end: Point | Floats, to_dock: bool) -> Bypass | None:
        """The way past whatever is on a line. The last stretch to a dock may be occupied."""
        if (grid := self.grids.get("occupancy")) is None:
            return Bypass()
        a, b = np.asarray(start), np.asarray(end)
        if to_dock:
            b = b + (a - b) * min(1.0, self.limits.radius / max(math.dist(a, b), 1e-9))
        return find_bypass(
            (tuple(a), tuple(b)),
            self.bypass_width,
            min(each.resolution for each in self.grids.values()),
            lambda points: grid.solid(points, self.limits.blocked),
            self.forbidden,
        )

    def forbidden(self, points: Floats) -> Mask:
        """Which points lie in a keep-out."""
        inside = np.zeros(len(points), dtype=bool)
        if (mask := self.grids.get("keepout_mask")) is not None:
            inside |= mask.solid(points, self.limits.blocked)
        centres, radii = self.discs
        for some, near in pairs_near(centres, radii.max(initial=0), points, points):
            inside[near[np.hypot(*(points[near] - centres[some]).T) <= radii[some]]] = True
        for area in filter(None, (zone.area for zone in self.zones)):
            inside |= area.contains(points)
        return inside

    def occupied(self, point: Point) -> bool:
        """Whether an obstacle leaves no room to stand at a point."""
        grid = self.grids.get("occupancy")
        return grid is not None and bool((grid.under(_AROUND + point) >= self.limits.blocked).all())

    def marks_on(self, start: Point, end: Point) -> Floats:
        """The points of a line at which the occupancy grid shows an obstacle."""
        if (grid := self.grids.get("occupancy")) is None:
            return np.empty((0, 2))
        return grid.contacts(np.array([start]), np.array([end]), self.limits.blocked)[1]
