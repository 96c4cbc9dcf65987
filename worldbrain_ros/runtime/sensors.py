"""The latest reading of each sensor, and the constraints that follow from it."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import get_args

from worldbrain_ros.core.building.doorways import Key
from worldbrain_ros.core.constraints.keepouts import lanes_of
from worldbrain_ros.core.constraints.marks import Marks
from worldbrain_ros.core.constraints.obstacles import Obstacles
from worldbrain_ros.core.constraints.occupancy import GridSource, crowding, crowding_rule
from worldbrain_ros.core.constraints.rules import (
    Costs,
    Rule,
    battery_rule,
    density_rule,
    outage_rules,
)
from worldbrain_ros.core.constraints.zones import RuleZone
from worldbrain_ros.core.errors import Cause
from worldbrain_ros.core.geometry import Floats, Point, Pose
from worldbrain_ros.core.learning.knowledge import Travel
from worldbrain_ros.core.learning.travel import Tally
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.planning.situation import Readings, Situation
from worldbrain_ros.core.robot.battery import BatteryReading, DrainMeter, Gauge
from worldbrain_ros.core.robot.dock import DockTracker, dock_gaps
from worldbrain_ros.core.robot.occupancy_filter import Fused, OccupancyFilter
from worldbrain_ros.core.robot.pose import PoseTracker
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.runtime.rules.book import RuleBook
from worldbrain_ros.runtime.rules.shown import ShownRules
from worldbrain_ros.runtime.world_store import ActiveWorld

logger = logging.getLogger(__name__)
_LEFT = "left "  # before a floor's name, it is the key of what that floor's grids last closed
_NOTHING_LEARNED = Travel({}, Tally())


@dataclass(frozen=True, eq=False)
class Surroundings:
    """An immutable snapshot of the world, the grids and the rules that follow from them."""

    active: ActiveWorld
    obstacles: Obstacles
    settings: Settings
    costs: Costs  # before risk and the battery rule
    sensed: Mapping[str, tuple[Rule, ...]] = field(default_factory=dict)  # rules, by input
    density: Mapping[str, float] = field(default_factory=dict)
    occupancy: Floats | None = None  # the last grid's mean around each place
    fused: Fused | None = None
    grids: Mapping[GridSource, Grid] = field(default_factory=dict)  # as they came, doors and all

    @cached_property
    def costs_when_low(self) -> Costs:
        return self.costs.plus(battery_rule(self.active.world, self.settings))


class SensorState:
    """Any thread may feed or read it. `clock` is None where there is no robot."""

    def __init__(
        self,
        active: ActiveWorld,
        settings: Settings,
        clock: Callable[[], float] | None,
        book: RuleBook,
    ) -> None:
        self._book, self._ruled = book, ShownRules()
        self._settings, self._clock = settings, clock or (lambda: 0.0)
        self.attached = clock is not None
        self._poses = PoseTracker(settings.pose.timeout_s)
        self._gauge = Gauge(settings.battery)
        self._drain = DrainMeter(settings.battery.noise)
        self._dock, self._marks = DockTracker(settings), Marks(settings.occupancy)
        self._occupancy_filter: OccupancyFilter | None = None
        self._lock = threading.RLock()  # guards changes to the surroundings
        self._brief_lock = threading.Lock()  # guards the rest; a stop may wait for it
        self._arrived_at: dict[str, float] = {}
        self.problems: dict[str, str] = {}  # by input: why its last message could not be used
        self._outages: Mapping[Key, str] = {}
        self._mission = ""
        self._other_floors: dict[str, Mapping[GridSource, Grid]] = {}
        self.surroundings = self._bare(active, {})

    @property
    def world(self) -> World:
        return self.surroundings.active.world

    @property
    def zones(self) -> tuple[RuleZone, ...]:
        return self._book.zones(self.surroundings.active, self._book.wall())

    def see_pose(self, pose: Pose) -> None:
        """A pose in the world's frame."""
        self._poses.take(pose, self._clock())

    def refuse_pose(self, problem: Cause) -> None:
        """Record why a pose was unusable. It is reported once the last good pose is stale."""
        self._poses.problem = problem

    def see_battery(self, reading: BatteryReading) -> None:
        with self._brief_lock:
            self._gauge.take(reading, self._clock())

    def see_dock(self, docked: bool) -> None:
        """The dock's own sensor, where there is one."""
        self._dock.see_contact(docked, self._clock())

    @property
    def dock_contact(self) -> bool | None:
        return self._dock.contact(self._clock())

    def enter_dock(self, dock: str) -> None:
        """The dock that the robot has gone to. Empty once it has left."""
        self._dock.enter(dock, self._clock())

    def restore_low_battery(self) -> None:
        """The battery was low when the last process ended, so work resumes at battery.resume."""
        self._gauge.low = True

    def see_grid(self, source: GridSource, grid: Grid, floor: str | None = None) -> None:
        """A grid in the world's frame. On a large world this takes a while.

        It is dropped if it came on a `floor` that the robot has left.
        """
        with self._lock:
            before, limits = self.surroundings, self._settings.occupancy
            if floor not in (None, before.active.floor):
                return
            world = before.active.world
            here = world.on_floor(before.active.floor)
            as_it_came = {**before.grids, source: grid}
            if source == "occupancy" and (doorways := before.active.doorways):
                grid = doorways.seen_through(grid, before.active.floor)
            after = replace(
                before,
                grids=as_it_came,
                obstacles=replace(before.obstacles, grids={**before.obstacles.grids, source: grid}),
            )
            rules = {str(source): self.with_zones(after.obstacles).rules(world, source)}
            if source == "occupancy":
                self._occupancy_filter = self._occupancy_filter or OccupancyFilter(world)
                means = crowding(world, grid, here, limits)
                after = replace(
                    after,
                    occupancy=means,
                    fused=self._occupancy_filter.update(means, self._clock()),
                )
                soft = self._occupancy_filter.soft(limits.soft)
                rules["occupancy_mean"] = crowding_rule(soft, limits)
                if limits.costmap:
                    self._marks.update(world, grid, rules[source], self._clock())
                    self._marks.review(self._position(), self._clock())
                    rules[source] = self._marks.rules()
            self._publish(after, rules)
            self.report(source, "")

    def with_zones(self, obstacles: Obstacles) -> Obstacles:
        """With the operator's closed and ask zones, through which no way past an obstacle leads."""
        zones = self.zones if obstacles.bypass_width else ()
        binding = (z for z in zones if z.rule.kind in ("closed", "ask") and not z.rule.by_agent)
        shut = tuple(zone for zone in binding if zone.in_force(self._book.wall()))
        return replace(obstacles, zones=shut) if shut else obstacles

    def review_marks(self, route: Collection[int | None] = ()) -> float | None:
        """Age the costmap's marks. Returns the distance to the nearest faded one on `route`.

        It never waits: a thread that is assessing a grid ages them itself.
        """
        if not self._lock.acquire(blocking=False):
            return None
        try:
            if self._marks.review(at := self._position(), self._clock()):
                self._publish(self.surroundings, {"occupancy": self._marks.rules()})
            return self._marks.nearest_faded(at, route) if at and route else None
        finally:
            self._lock.release()

    def doubt_marks(self, mission: str) -> bool:
        """Let a mission go and look at the marks that are out of sight. Returns whether any are."""
        with self._lock:
            self._marks.review(self._position(), self._clock())
            doubted = self._marks.doubt(mission)
            self._publish(self.surroundings, {"occupancy": self._marks.rules()})
            return doubted

    def forget_marks(self) -> None:
        """A costmap that lagged behind a change of floor has left marks of the old one."""
        self._marks = Marks(self._settings.occupancy)

    def see_mission(self, mission: str) -> None:
        """What closed a floor holds for the rest of that mission, or it would ride to and fro.

        It never waits, so call it often.
        """
        if mission == self._mission or not self._lock.acquire(blocking=False):
            return
        try:
            self._mission, sensed = mission, self.surroundings.sensed
            self._publish(self.surroundings, {key: () for key in sensed if key.startswith(_LEFT)})
        finally:
            self._lock.release()

    def see_outages(self, outages: Mapping[Key, str]) -> None:
        """The doors and lifts that are out of service. It never waits, so call it often."""
        if outages is self._outages or not self._lock.acquire(blocking=False):
            return
        try:
            self._outages, doorways = outages, self.surroundings.active.doorways
            rules = outage_rules(doorways, outages) if doorways else ()
            self._publish(self.surroundings, {"building": rules})
        finally:
            self._lock.release()

    def see_density(self, values: Mapping[str, float]) -> None:
        """Interest by place. NaN forgets a place's value."""
        with self._lock:
            before = self.surroundings
            world, density, unknown = before.active.world, dict(before.density), []
            for name, value in values.items():
                if (place := world.names.find(name)) is None:
                    unknown.append(name)
                elif math.isfinite(value):
                    density[world.places[place]] = value
                else:
                    density.pop(world.places[place], None)
            by_place = {world.names.exact[name]: value for name, value in density.items()}
            rules = density_rule(world, by_place, self._settings)
            self._publish(replace(before, density=density), {"density": rules})
            self.report("density", f"No such places: {listing(unknown)}." if unknown else "")

    def report(self, name: str, problem: str) -> None:
        """Record that an input arrived, and what was wrong with it, if anything."""
        if problem and problem != self.problems.get(name):
            logger.warning("%s: %s", name, problem)
        with self._brief_lock:
            self._arrived_at = {**self._arrived_at, name: self._clock()}
            self.problems = {k: v for k, v in {**self.problems, name: problem}.items() if v}

    def set_active_world(self, active: ActiveWorld) -> None:
        """Carry the readings over to another active world. Those in another frame are dropped.

        A grid belongs to the floor on which it came. A latched one is kept for the robot's return.
        """
        with self._lock:
            before = self.surroundings
            same_floor = active.floor == before.active.floor
            same_doors = active.doorways is before.active.doorways
            if active.world is before.active.world and same_floor and same_doors:
                bare = self._bare(active, before.obstacles.grids)
                self._publish(replace(before, active=active, obstacles=bare.obstacles), {})
                if bare.obstacles.bypass_width and (grid := before.grids.get("occupancy")):
                    self.see_grid("occupancy", grid)  # Keep-outs narrow the ways past obstacles.
                return
            same_frame = active.world.frame == before.active.world.frame
            if not same_frame:
                self._poses.last = None
            self._occupancy_filter = None
            self.surroundings, self._marks = self._bare(active, {}), Marks(self._settings.occupancy)
            grids, self._outages = before.grids, {}
            if active.world is before.active.world and not same_floor:
                live = ("occupancy",) if self._settings.occupancy.costmap else ()
                self._other_floors[before.active.floor] = {
                    s: g for s, g in grids.items() if s not in live
                }
                grids = self._other_floors.pop(active.floor, {})
                left = {key: r for key, r in before.sensed.items() if key.startswith(_LEFT)}
                seen = (before.sensed.get(source, ()) for source in get_args(GridSource))
                left |= {_LEFT + before.active.floor: sum(seen, ()), _LEFT + active.floor: ()}
                self._publish(self.surroundings, left if self._mission else {})
            for source, grid in grids.items() if same_frame else ():
                self.see_grid(source, grid)
            if kept := {n: v for n, v in before.density.items() if n in active.world.names.exact}:
                self.see_density(kept)

    def motors_run(self) -> None:
        """Call it often while the robot is told to move. A gauge may sag then."""
        with self._brief_lock:
            self._gauge.work(self._position(), self._clock())

    def measure_drain(self, on_a_mission: bool) -> None:
        """Follow the charge against the distance. Drain while idle is left out."""
        readings = self.readings()
        if readings.pose and readings.battery is not None:
            with self._brief_lock:
                self._drain.take(readings.pose.point, readings.battery, on_a_mission)

    def ages(self) -> dict[str, float]:
        """Seconds since each input that has arrived was last usable."""
        times = {
            **self._arrived_at,
            "pose": self._poses.last and self._poses.last[1],
            "battery": self._gauge.last_usable_at,
        }
        return {name: self._clock() - time for name, time in times.items() if time is not None}

    def readings(self) -> Readings:
        if not self.attached:
            return Readings()
        now, active = self._clock(), self.surroundings.active
        pose = self._poses.fresh(now)
        with self._brief_lock:
            battery, low, drain = self._gauge.percent(now), self._gauge.low, self._drain.rate
            charging = self._gauge.charging(now)
            at, full = pose.point if pose else None, self._settings.battery.full(battery)
            # A charger may stop once the battery is full.
            fed = charging or (None if full else charging)
            on_dock = self._dock.judge(active.world, active.floor, at, fed, now)
            gaps = dock_gaps(active.world, active.floor, at) if at else {on_dock[1]: 0.0}
            dead_dock = self._dock.dead(gaps, fed, now)
        faults = [] if pose else [self._poses.fault()]
        if battery is None and self._settings.battery.required:
            faults.append(self._gauge.fault())
        return Readings(pose, battery, low, drain, tuple(faults), charging, *on_dock, dead_dock)

    def situation(self) -> Situation:
        """The current situation, without learned risks and travel times."""
        around, readings = self.surroundings, self.readings()
        costs = around.costs_when_low if readings.battery_low else around.costs
        wall = self._book.wall()
        zones = self._book.zones(around.active, wall)
        bare = Situation(
            costs, around.obstacles, readings, _NOTHING_LEARNED, self._settings, zones, wall
        )
        return self._ruled.of(bare) if zones else bare

    def preview(self, active: ActiveWorld) -> Situation:
        """The situation as it would be in another active world, without what has been learned."""
        other = SensorState(active, self._settings, None, self._book)
        for source, grid in self.surroundings.grids.items():
            other.see_grid(source, grid)
        return replace(other.situation(), readings=self.readings())

    @property
    def last_pose(self) -> Pose | None:
        """Where the robot was last seen, however long ago."""
        last = self._poses.last
        return last[0] if last else None

    @property
    def last_position(self) -> Point | None:
        pose = self.last_pose
        return pose.point if pose else None

    def unknowns(self, readings: Readings) -> list[str]:
        """A sentence for each input that is missing, stale or unusable."""
        faults = [fault.reason for fault in readings.faults]
        return faults + [f"{name}: {problem}" for name, problem in self.problems.items()]

    def _position(self) -> Point | None:
        pose = self._poses.fresh(self._clock())
        return pose.point if pose else None

    def _bare(self, active: ActiveWorld, grids: Mapping[GridSource, Grid]) -> Surroundings:
        here = tuple(
            k for k in active.keepouts if k.at and (not k.floor or active.floor in ("", k.floor))
        )
        costs = Costs(active.router, active.rules, {}, self._settings.cost.soft, active.doorways)
        limits, width = self._settings.occupancy, self._settings.bypass_width
        lanes = lanes_of(active.closures.edges, active.floor)
        obstacles = Obstacles(active.floor, grids, here, limits, width, lanes)
        return Surroundings(active, obstacles, self._settings, costs)

    def _publish(self, after: Surroundings, news: Mapping[str, tuple[Rule, ...]]) -> None:
        sensed = {**after.sensed, **news}
        every = after.active.rules + tuple(r for key in sorted(sensed) for r in sensed[key])
        costs = after.costs
        # Unchanged rules keep their Costs, and with it everything worked out from them.
        if len(every) != len(costs.rules) or not all(map(Rule.same_as, every, costs.rules)):
            costs = replace(costs, rules=every)
        self.surroundings = replace(after, sensed=sensed, costs=costs)
