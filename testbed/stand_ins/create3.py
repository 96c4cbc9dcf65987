"""A stand-in for an iRobot Create 3 under a TurtleBot 4: `python -m testbed.stand_ins.create3`.

It starts on its dock, 0.4 m along -x from the origin. It rejects `dock` when docked or too far to
see the dock, and `undock` when not docked. Its topics are best effort. Its battery shows a charge
only by the current. On the dock its lidar is off, so it gives no pose until a moment after it has
left. Unlike the real one it can slide sideways, which the stand-in controller needs.
"""

import math
import time
from typing import Any, ClassVar

from geometry_msgs.msg import Twist
from irobot_create_msgs.action import Dock, Undock
from irobot_create_msgs.msg import DockStatus
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import BatteryState

from testbed.stand_ins.server import PERIOD_S, GoalSlots, StandIn, serve

STAGING, CHARGER = (0.0, 0.0), (-0.4, 0.0)
SIGHT, SPEED, LIDAR_START_S, COMMAND_S = 1.0, 1.0, 0.7, 0.15


class Create3(StandIn):
    MODES: ClassVar = {
        "drive": "dock and undock",
        "stuck": "keep the goal and stand still",
        "miss": "end a docking as succeeded, with `is_docked` false",
        "unpowered": "dock, and not charge",
    }

    def __init__(self) -> None:
        super().__init__("motion_control")
        self._at, self._yaw, self._lidar_at = CHARGER, 0.0, math.inf
        self._command, self._commanded = Twist(), -math.inf
        self._docks = GoalSlots(self, Dock, "dock", self._admit)
        self._undocks = GoalSlots(self, Undock, "undock", self._admit)
        self._docks.offer(Dock.Goal())
        self._undocks.offer(Undock.Goal())
        self._odom = self.create_publisher(Odometry, "odom", qos_profile_sensor_data)
        self._status = self.create_publisher(DockStatus, "dock_status", qos_profile_sensor_data)
        self._gauge = self.create_publisher(BatteryState, "battery_state", qos_profile_sensor_data)
        self.create_subscription(Twist, "cmd_vel", self._on_command, qos_profile_sensor_data)
        self.create_timer(0.2, self._report)

    @property
    def _docked(self) -> bool:
        return self._at == CHARGER

    @property
    def _sees_dock(self) -> bool:
        return math.dist(self._at, CHARGER) <= SIGHT

    async def _admit(self, request: Any) -> bool:
        if self._docks.newest or self._undocks.newest:
            return False
        if isinstance(request, Undock.Goal):
            return self._docked
        return self._sees_dock and not self._docked

    def _on_command(self, command: Any) -> None:
        self._command, self._commanded = command, time.monotonic()

    def tick(self) -> None:
        now, (x, y), yaw = time.monotonic(), self._at, self._yaw
        if self._docks.newest:
            self._act(self._docks, STAGING if self.mode == "miss" else CHARGER)
        elif self._undocks.newest:
            self._act(self._undocks, STAGING)
        elif now - self._commanded < COMMAND_S and not self._docked:
            ahead, left = PERIOD_S * self._command.linear.x, PERIOD_S * self._command.linear.y
            cos, sin = math.cos(yaw), math.sin(yaw)
            self._at = x + ahead * cos - left * sin, y + ahead * sin + left * cos
            self._yaw += PERIOD_S * self._command.angular.z
        self._lidar_at = math.inf if self._docked else min(self._lidar_at, now + LIDAR_START_S)
        if now >= self._lidar_at:
            odom = Odometry()
            odom.header.frame_id, pose = "map", odom.pose.pose
            pose.position.x, pose.position.y = self._at
            pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
            self._odom.publish(odom)

    def _act(self, goals: GoalSlots, end: tuple[float, float]) -> None:
        goals.promote()
        if goals.cancelled:
            goals.finish(is_docked=self._docked)
        elif self.mode == "stuck":
            return
        elif (distance := math.dist(self._at, end)) <= SPEED * PERIOD_S:
            self._at, self._yaw = end, 0.0
            goals.finish(succeeded=True, is_docked=self._docked)
        else:
            (x, y), share = self._at, SPEED * PERIOD_S / distance
            self._at = x + share * (end[0] - x), y + share * (end[1] - y)

    def _report(self) -> None:
        self._status.publish(DockStatus(dock_visible=self._sees_dock, is_docked=self._docked))
        current = 0.56 if self._docked and self.mode != "unpowered" else -0.4
        self._gauge.publish(BatteryState(percentage=0.8, current=current, present=True))


if __name__ == "__main__":
    serve(Create3)
