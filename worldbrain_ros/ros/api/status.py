"""~/mission, which is also the node's heartbeat, and ~/carrier_report."""

from __future__ import annotations

import threading

from rclpy.node import Node
from worldbrain_interfaces.msg import CarrierReport, Mission

from worldbrain_ros.ros.conversions import header, mission_to_ros, report_to_ros
from worldbrain_ros.ros.support import qos
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.sensors import SensorState


class StatusPublisher:
    def __init__(self, node: Node, sensors: SensorState, runner: MissionRunner) -> None:
        self._node, self._sensors, self._runner = node, sensors, runner
        self._mission = qos.publisher(node, Mission, "~/mission", qos.RELIABLE)
        self._report = qos.publisher(node, CarrierReport, "~/carrier_report", qos.LATCHED)
        self._in_order = threading.Lock()
        self._reported: object = None

    def publish_mission(self) -> None:
        with self._in_order:
            head = header(self._node, self._sensors.world.frame)
            self._mission.publish(mission_to_ros(self._runner.latest, head))

    def publish_report_if_changed(self) -> None:
        situation = self._sensors.situation()
        readings, note = situation.readings, " ".join(self._sensors.unknowns(situation.readings))
        battery = None if readings.battery is None else round(readings.battery, 1)
        if (news := (situation.costs, battery, note)) != self._reported:
            self._reported = news
            head = header(self._node, situation.world.frame)
            self._report.publish(report_to_ros(situation.costs, readings, note, head))
