"""The watchdog's check that a robot whose goals it cancelled has stopped, by its odometry."""

from __future__ import annotations

import logging
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from worldbrain_ros.core.robot.stillness import Braking
from worldbrain_ros.ros.conversions import header, pose_from_ros
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.graph_names import full_name

logger = logging.getLogger(__name__)
_BRAKING_S, _SILENCE_S, _REPEAT_S = 2.0, 5.0, 1.0
_MOVING = f"The robot still moves over {_BRAKING_S:g} s after a stop. Use its own e-stop."


class StopCheck:
    """It subscribes only while it checks, since odometry is costly to receive all day."""

    def __init__(self, node: Node) -> None:
        self._node, self._name = node, full_name(node.get_name(), node.get_namespace())
        self._diagnostics = qos.publisher(node, DiagnosticArray, "/diagnostics", qos.RELIABLE)
        self._braking: Braking | None = None
        self._odometry: Any = None
        self._heard = 0.0
        self._alarmed: float | None = None  # when the alarm was last published

    def begin(self) -> None:
        if self._braking is None:
            self._heard = time.monotonic()
            self._braking = Braking(self._heard)
            self._odometry = qos.subscription(
                self._node, Odometry, "odom", self._on_odometry, qos_profile_sensor_data
            )

    def update(self, excused: bool) -> None:
        """`excused`: someone else is driving the robot, as they may."""
        if self._braking is None:
            return
        now = time.monotonic()
        if excused or self._braking.still(self._heard):
            self._end(DiagnosticStatus.OK, "None.")
        elif now - self._heard > _SILENCE_S:
            reason = f"Without {self._odometry.topic_name}, nothing shows that the robot stopped."
            logger.warning("%s", reason)
            self._end(DiagnosticStatus.WARN, reason)
        elif self._braking.overran(_BRAKING_S):
            if self._alarmed is None:
                logger.error("Alarm (not_stopped): %s", _MOVING)
            if self._alarmed is None or now - self._alarmed >= _REPEAT_S:
                self._alarmed = now
                self._publish(DiagnosticStatus.ERROR, _MOVING)

    def _on_odometry(self, message: Any) -> None:
        if self._braking:
            self._heard = time.monotonic()
            self._braking = self._braking.seen(pose_from_ros(message.pose.pose), self._heard)

    def _end(self, level: bytes, message: str) -> None:
        self._node.destroy_subscription(self._odometry)
        self._braking = self._alarmed = None
        self._publish(level, message)

    def _publish(self, level: bytes, message: str) -> None:
        status = DiagnosticStatus(
            name=f"{self._name}: alarm", hardware_id=self._name, level=level, message=message
        )
        self._diagnostics.publish(DiagnosticArray(header=header(self._node, ""), status=[status]))
