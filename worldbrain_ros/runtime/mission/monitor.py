"""Builds the mission machine's Sensed event from the sensors and the agents' heartbeats."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from worldbrain_ros.core.constraints.rules import Costs
from worldbrain_ros.core.errors import Code
from worldbrain_ros.core.geometry import Point
from worldbrain_ros.core.mission.messages import Caught, Sensed
from worldbrain_ros.core.mission.route_monitor import RouteMonitor
from worldbrain_ros.core.mission.rules.zone_monitor import (
    caught_in,
    closed_round,
    permit_is_needless,
)
from worldbrain_ros.core.mission.state import Mission, State
from worldbrain_ros.core.planning.energy import charge_to_dock
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.robot.dock import dock_gaps
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.runtime.building.client import BuildingClient
from worldbrain_ros.runtime.building.signals import with_signals
from worldbrain_ros.runtime.carrier import Carrier, Navigator
from worldbrain_ros.runtime.mission.agent_heartbeats import AgentHeartbeats
from worldbrain_ros.runtime.sensors import SensorState

_HOME_RENEWED_S, _HOME_RENEWED_M = 60.0, 0.5  # how stale an idle robot's way home may get
_LEGS_LOOKED_AT = 20
_BY_LIFT_M = 1e9  # stands for the distance to a dock on another floor
_JITTER = 0.2  # metres
_LOOK_AHEAD_M = 6.0  # past the current leg; Nav2's goal may lie that far on


class MissionMonitor:
    def __init__(
        self,
        sensors: SensorState,
        settings: Settings,
        carrier: Carrier,
        agents: AgentHeartbeats,
        learned: Callable[[], Situation],
        building: BuildingClient,
    ) -> None:
        self._building = building
        self._agents, self._learned = agents, learned
        self._sensors, self._settings, self._carrier = sensors, settings, carrier
        self._route_monitor: tuple[tuple[object, ...], RouteMonitor] | None = None
        self._home: tuple[Point, float, float | None] | None = None  # from where, when, the charge
        self._decided_under: Costs | None = None
        self._caught: tuple[tuple[object, ...], Caught, float] | None = None

    def deciding(self) -> None:
        """Call it just before each decision."""
        self._decided_under = self._sensors.situation().costs

    def track(self, mission: Mission | None) -> None:
        """Bring what the sensors' state derives from time and motion up to date."""
        if mission and mission.moving:
            self._sensors.motors_run()
        self._sensors.measure_drain(mission is not None and mission.phase != "awaiting_release")
        self._sensors.see_mission(mission.order.id if mission else "")
        if not self._settings.occupancy.costmap:
            return
        plan = mission.plan if mission and mission.driving else None
        legs = plan.legs[mission.leg :][:_LEGS_LOOKED_AT] if mission and plan else ()
        faded = self._sensors.review_marks({leg.edge for leg in legs})
        if faded is not None and faded <= legs[0].metres + _LOOK_AHEAD_M:
            self.look_again(faded)  # or the driver would plan round the mark

    def look_again(self, metres: float) -> None:
        if self._navigator:
            self._navigator.look_again(metres)

    def sense(self, state: State, on_a_job: bool, in_use: bool) -> Sensed:
        situation, mission = self._sensors.situation(), state.running
        world, pose = situation.world, situation.readings.pose
        gaps = dock_gaps(world, situation.floor, pose.point) if pose else {}
        if pose and situation.doorways and situation.doorways.rides:
            gaps = dict.fromkeys(world.named(world.docks), _BY_LIFT_M) | gaps
        agent = mission.order.agent if mission else ""
        sensed = Sensed(
            situation.readings,
            hour=time.localtime().tm_hour,
            has_dock=bool(world.docks),
            dock_distance=min(gaps.values(), default=None),
            agent_present=not agent
            or self._agents.silence(agent) <= self._settings.agent_timeout_s,
            awaits_driver=self._carrier.driver.reports_arrival,
            followed=mission is None or self._carrier.driver.followed,
            recovering=self._navigator is not None and self._navigator.recovering(),
            other_dock=mission is not None and len(gaps) - len(mission.order.spent) > 1,
            charge_home=self._charge_home(pose.point, state) if pose and gaps else None,
            rules_changed=situation.costs is not self._decided_under,
            on_a_job=on_a_job,
            in_use=in_use,
            floor=situation.floor,
        )
        sensed = with_signals(sensed, state, situation, self._sensors, self._building)
        outside = mission and mission.gate and mission.gate.kind in ("door", "board")
        if mission and (mission.driving or outside):
            return self._ahead(sensed, situation, mission)
        if mission and mission.request and not mission.gate:
            needless = permit_is_needless(situation, mission.request.permit)
            return replace(sensed, permit_needless=needless)
        if pose and situation.zones and not _at_a_dock(sensed, self._settings):
            return replace(sensed, caught=self._caught_at(situation, pose.point, state))
        return sensed

    def _caught_at(self, situation: Situation, at: Point, state: State) -> Caught | None:
        """Once the alarm is raised, a pose that jitters on the outline does not end it."""
        margin = _JITTER * any(alarm.code == Code.INSIDE_CLOSED_AREA for alarm in state.alarms)
        if not (zones := closed_round(situation, at, margin)):
            return None
        failed = state.mission.order.avoid if state.mission else ()
        key = (situation.costs, failed, *zones, *(round(axis / _HOME_RENEWED_M) for axis in at))
        if (kept := self._caught) is None or kept[0] != key:
            kept = self._caught = key, *caught_in(situation, zones, at, failed)
        return kept[1] if situation.wall >= kept[2] or margin else None

    @cached_property
    def _navigator(self) -> Navigator | None:
        driver = self._carrier.driver
        return driver if isinstance(driver, Navigator) else None

    def _charge_home(self, at: Point, state: State) -> float | None:
        if state.running or not self._settings.battery.auto_return:
            return None
        now, kept = self._carrier.now(), self._home
        kept = None if state.relocation else kept
        if not kept or math.dist(at, kept[0]) > _HOME_RENEWED_M or now - kept[1] > _HOME_RENEWED_S:
            failed = state.mission.order.avoid if state.mission else ()
            kept = self._home = at, now, charge_to_dock(self._learned(), at, failed)
        return kept[2]

    def _ahead(self, sensed: Sensed, situation: Situation, mission: Mission) -> Sensed:
        plan, pose = mission.plan, situation.readings.pose
        if plan is None or pose is None or plan.floor != situation.floor:
            return sensed
        key = (
            situation.costs,
            situation.obstacles,
            situation.zones,
            mission.order.id,
            plan,
            mission.leg,
        )
        if (kept := self._route_monitor) is None or kept[0] != key:
            kept = self._route_monitor = (
                key,
                RouteMonitor(situation, mission.order, plan, mission.leg),
            )
        route_monitor, means = kept[1], self._sensors.surroundings.occupancy
        place = situation.world.names.exact.get(plan.legs[mission.leg].place)
        occupancy = math.nan if means is None or place is None else float(means[place])
        closed_ahead, obstacle_distance = route_monitor.closed_ahead(pose.point, situation.wall)
        speed_limit, slowed_by = route_monitor.speed_limit(pose.point)
        return replace(
            sensed,
            occupancy=None if math.isnan(occupancy) else occupancy,
            closed_ahead=closed_ahead,
            obstacle_distance=obstacle_distance,
            closed_home=route_monitor.closed_home,
            too_near=route_monitor.too_near(pose.point),
            speed_limit=speed_limit,
            slowed_by=slowed_by,
        )


def _at_a_dock(sensed: Sensed, settings: Settings) -> bool:
    """A robot there stays, since leaving a closed zone would take it off charge."""
    near = sensed.dock_distance is not None and sensed.dock_distance <= settings.docking.reach
    return near or bool(sensed.readings.docked)
