"""Builds the mission machine's Sensed event from the sensors and the agents' heartbeats."""

from __future__ import annotations

import math
import time
from dataclasses import replace

from worldbrain_ros.core.mission.messages import Sensed
from worldbrain_ros.core.mission.route_monitor import RouteMonitor
from worldbrain_ros.core.mission.state import Mission
from worldbrain_ros.core.planning.situation import Situation
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.runtime.carrier import Carrier
from worldbrain_ros.runtime.mission.agent_heartbeats import AgentHeartbeats
from worldbrain_ros.runtime.sensors import SensorState


class MissionMonitor:
    def __init__(
        self, sensors: SensorState, settings: Settings, carrier: Carrier, agents: AgentHeartbeats
    ) -> None:
        self._agents = agents
        self._sensors, self._settings, self._carrier = sensors, settings, carrier
        self._route_monitor: tuple[tuple[object, ...], RouteMonitor] | None = None

    def sense(self, mission: Mission | None) -> Sensed:
        situation = self._sensors.situation()
        agent = mission.order.agent if mission else ""
        sensed = Sensed(
            situation.readings,
            hour=time.localtime().tm_hour,
            has_dock=bool(situation.world.docks),
            dock_distance=None if mission else _dock_distance(situation),
            agent_present=not agent
            or self._agents.silence(agent) <= self._settings.agent_timeout_s,
            awaits_driver=self._carrier.driver.reports_arrival,
            followed=mission is None or self._carrier.driver.followed,
        )
        return self._ahead(sensed, situation, mission) if mission and mission.driving else sensed

    def _ahead(self, sensed: Sensed, situation: Situation, mission: Mission) -> Sensed:
        plan, pose = mission.plan, situation.readings.pose
        if plan is None or pose is None:
            return sensed
        key = (situation.costs, situation.obstacles, mission.order.id, plan, mission.leg)
        if (kept := self._route_monitor) is None or kept[0] != key:
            kept = self._route_monitor = (
                key,
                RouteMonitor(situation, mission.order, plan, mission.leg),
            )
        route_monitor, means = kept[1], self._sensors.surroundings.occupancy
        place = situation.world.names.exact.get(plan.legs[mission.leg].place)
        occupancy = math.nan if means is None or place is None else float(means[place])
        return replace(
            sensed,
            occupancy=None if math.isnan(occupancy) else occupancy,
            closed_ahead=route_monitor.closed_ahead,
            closed_home=route_monitor.closed_home,
            too_near=route_monitor.too_near(pose.point),
        )


def _dock_distance(situation: Situation) -> float | None:
    world, pose, floor = situation.world, situation.readings.pose, situation.floor
    if pose is None:
        return None
    docks = (world.position(dock) for dock in world.docks if floor in ("", world.floor(dock)))
    return min((math.dist(pose.point, at) for at in docks if at), default=None)
