"""The inputs of a decision: what was asked, and how things stood."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from worldbrain_ros.core.building.doorways import Doorways
from worldbrain_ros.core.building.speed_limits import edge_limits
from worldbrain_ros.core.constraints.obstacles import Obstacles
from worldbrain_ros.core.constraints.rules import Costs, Rule, caller_rules, failure_rules, rule
from worldbrain_ros.core.constraints.zones import RuleZone
from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Floats, Ints, Point, Pose
from worldbrain_ros.core.learning.knowledge import Travel
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import Transition, World

POSE_FAULTS = (Code.POSE_UNKNOWN, Code.POSE_STALE, Code.FRAME_MISMATCH)


@dataclass(frozen=True)
class RouteNode:
    """A place on a route that a fleet's master has laid down."""

    place: str  # empty for wherever the robot stands
    sequence: int  # the master's number for it
    max_speed: float | None = None  # on the edge that leads to it
    tolerance: float | None = None  # in metres, if the master's is the tighter
    heading: float | None = None
    heading_tolerance: float | None = None


@dataclass(frozen=True)
class Order:
    """Where to go. As a mission advances, its order shrinks to what is left to do."""

    id: str
    goal: str | None  # None asks for the cheapest dock. With `at`, it only names the point.
    via: tuple[str, ...] = ()
    hard: tuple[str, ...] = ()
    soft: tuple[str, ...] = ()
    caller: str = "operator"
    agent: str = ""  # the bridge whose presence the mission depends on, if any
    request_id: str = ""
    avoid: tuple[Transition, ...] = ()  # edges that have failed on this mission
    underway: bool = False  # the mission has had a plan, so this is a replan
    undocked: bool = False  # the robot has left its dock, whatever a slow gauge still says
    redock: bool = False  # docking has failed, so being on a dock does not fulfil the order
    spent: tuple[str, ...] = ()  # docks that have been given up on
    job: str = ""  # the one that this is a trip of, if any
    purpose: str = ""
    stay_s: float = 0.0  # expected at the goal
    leaving: tuple[str, ...] = ()  # the rules whose zones it only takes the robot out of
    at: Point | None = None  # the point to end at, in place of a place
    route: tuple[RouteNode, ...] = ()  # to keep to: from the last passed to the last released
    held: bool = False  # more of that route is to be released
    toward: str = ""  # the dock that it leads to in the end, if it is only a way home

    @property
    def role(self) -> str:
        """Who gave it: operator, agent, fleet or robot."""
        return self.caller.partition(":")[0]


@dataclass(frozen=True)
class Readings:
    """The robot's own state. A value that is missing or stale is None."""

    pose: Pose | None = None
    battery: float | None = None
    battery_low: bool = False
    drain: float = 0.0  # percent per metre, as measured since the battery was charged
    faults: tuple[Cause, ...] = ()  # why the robot must not drive
    charging: bool | None = None
    docked: bool | None = None
    dock: str = ""  # which one. With `docked` None: where it was left, to dock by its own means
    dead_dock: str = ""  # the one that it is at, if that has given no charge in the time allowed

    def on_dock_for(self, order: Order) -> bool:
        """Whether the robot is on a dock that fulfils the order."""
        elsewhere = order.via or order.at or order.route or order.undocked or order.redock
        return bool(self.docked or self.dock) and not elsewhere and order.goal in (None, self.dock)


@dataclass(frozen=True)
class Join:
    """A way onto the graph: drive to `point`, then along the rest of `edge` to `place`."""

    place: int
    point: Point
    edge: int | None = None  # None when `point` is the place itself
    share: float = 0.0  # the part of the edge that is left
    leaving: bool = False  # the operator closed the edge with the robot on it


@dataclass(frozen=True, eq=False)
class Situation:
    costs: Costs  # under the robot's and the operator's rules
    obstacles: Obstacles
    readings: Readings
    travel: Travel
    settings: Settings
    zones: tuple[RuleZone, ...] = ()  # of every site rule, whoever it binds and in force or not
    wall: float = 0.0  # the instant that their spells are compared with
    slow: tuple[RuleZone, ...] = ()  # those whose limits lengthen a trip
    entry: Join | None = None  # the only way onto the graph, for a robot that has a zone to leave

    @property
    def world(self) -> World:
        return self.costs.world

    @property
    def floor(self) -> str:
        """The floor that the robot is on."""
        return self.obstacles.floor

    @property
    def dock(self) -> int:
        """For a robot that is on one. If it cannot tell which, the first of its floor."""
        world, here = self.world, self.world.on_floor(self.floor)
        first = next((dock for dock in world.docks if here[dock]), world.docks[0])
        return world.names.exact.get(self.readings.dock, first)

    @property
    def doorways(self) -> Doorways | None:
        return self.costs.doorways

    @property
    def lifts(self) -> Collection[str]:
        """Those that are worked."""
        return self.doorways.worked.lifts if self.doorways else ()

    @property
    def lane_limits(self) -> Floats:
        """Each edge's speed limit, or infinity."""
        return edge_limits(self.world, self.settings.top_speed)

    @property
    def has_delays(self) -> bool:
        return bool(self.slow or self.doorways)

    @property
    def drivable(self) -> Costs:
        """The costs for a robot, the battery rule aside."""
        return self.costs.without("battery").plus(_undrivable(self.world, self.doorways))

    @property
    def homeward(self) -> Costs:
        """Under only what could keep the robot from a dock."""
        return self.drivable.without("agent_rule", "ask_rule", "avoid_rule")

    def for_way_home(self) -> Situation:
        """With only those zones shut that could keep the robot from a dock."""
        zones = tuple(zone for zone in self.obstacles.zones if zone.source == "rule")
        return replace(self, obstacles=replace(self.obstacles, zones=zones), entry=None)

    def delays(self, starts: Floats, ends: Floats, edges: Ints, seconds: Floats) -> Floats:
        """The seconds that speed limits, doors and lifts add to lines that usually take `seconds`.

        `edges` has the edge that each lies on, or -1.
        """
        world, usual, on_edge = self.world, seconds, edges >= 0
        length = np.nan_to_num(np.hypot(*(ends - starts).T))
        waits, elsewhere = np.zeros(len(edges)), np.zeros(len(edges), dtype=bool)
        elsewhere[on_edge] = ~world.on_floor(self.floor)[world.src[edges[on_edge]]]
        if doorways := self.doorways:
            length[np.isin(edges, list(world.rides))] = 0.0
            waits[:] = [doorways.waits_s.get(edge, 0.0) for edge in edges.tolist()]
            seconds = seconds.copy()
            limited = length[on_edge] / self.lane_limits[edges[on_edge]]
            seconds[on_edge] = np.maximum(seconds[on_edge], limited)
        added, slowest = np.zeros(len(seconds)), seconds
        for zone in self.slow:
            limited = length / (zone.rule.max_speed or math.inf)
            share = np.nan_to_num(zone.metres_on(starts, ends, edges)) / np.maximum(length, 1e-9)
            share[elsewhere] = np.isin(edges[elsewhere], zone.edges)
            added += share * np.maximum(limited - seconds, 0)
            slowest = np.maximum(slowest, limited * (share > 0))
        return np.asarray(np.minimum(added, slowest - seconds) + (seconds - usual) + waits)

    def without_obstacles(self) -> Situation:
        """As it would be if whatever the occupancy grid shows were gone."""
        costs, obstacles = self.costs.without("occupancy"), self.obstacles.without_occupancy()
        return replace(self, costs=costs, obstacles=obstacles)

    def stands_in_the_way(self, stop: Point, at: Point) -> bool:
        """Whether a robot at `at` sees an obstacle on a place where it has to stop.

        Where the driver passes obstacles, such a place is not hard: it can still be passed.
        """
        limits, gap = self.settings, math.dist(at, stop)
        in_sight = limits.mission.arrival_tolerance < gap <= limits.occupancy.sight
        return bool(self.obstacles.bypass_width) and in_sight and self.obstacles.occupied(stop)

    def costs_for(self, order: Order) -> Costs:
        """The costs for driving an order, the battery rule aside."""
        asked = caller_rules(self.world, order.hard, order.soft)
        if order.at and self.doorways:
            reason = "a trip to a point stays on the robot's floor"
            asked += rule("closed", "caller", reason, list(self.doorways.rides))
        return self.drivable.plus(asked + failure_rules(self.world, order.avoid))


@lru_cache(maxsize=1)
def _undrivable(world: World, doorways: Doorways | None) -> tuple[Rule, ...]:
    """The edges that can be reasoned over but not driven."""
    unplaced = np.flatnonzero(np.isnan(world.metres))
    rules = rule("closed", "coordinates", "one of its ends has no coordinates", unplaced)
    if world.floors:
        stairs = np.setdiff1d(
            np.flatnonzero(world.changes_floor), list(doorways.rides if doorways else ())
        )
        rules += rule("closed", "floor", "no lift is worked between those floors", stairs)
    return rules
