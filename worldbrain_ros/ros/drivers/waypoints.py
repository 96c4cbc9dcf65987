"""The driver that publishes a path and waypoints, for a follower to drive."""

from __future__ import annotations

import math
from collections.abc import Sequence

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.node import Node
from std_msgs.msg import Float64

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.planning.plan import Leg
from worldbrain_ros.ros.conversions import header, path_to_ros, pose_to_ros, waypoint
from worldbrain_ros.ros.settings import NodeSettings
from worldbrain_ros.ros.support import qos
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.sensors import SensorState


class WaypointDriver:
    reports_arrival = False

    def __init__(
        self, node: Node, settings: NodeSettings, sensors: SensorState, runner: MissionRunner
    ) -> None:
        self._node, self._sensors = node, sensors
        self._path = qos.publisher(node, Path, "~/path", qos.LATCHED)
        self._waypoint = qos.publisher(node, PoseStamped, "~/waypoint", qos.RELIABLE)
        self._speed_limit = qos.publisher(node, Float64, "~/speed_limit", qos.LATCHED)
        self.limit_speed(None)  # A follower may still have an earlier node's.

    @property
    def followed(self) -> bool:
        return bool(self._path.get_subscription_count() or self._waypoint.get_subscription_count())

    def drive(self, token: int, legs: Sequence[Leg]) -> None:
        self._publish(legs, waypoint(legs[0]))

    def halt(self, pose: Pose | None) -> None:
        """An empty path, and for a follower that only reads waypoints, the robot's own pose."""
        self._publish((), pose)

    def limit_speed(self, metres_per_second: float | None) -> None:
        limit = math.inf if metres_per_second is None else float(metres_per_second)
        self._speed_limit.publish(Float64(data=limit))

    def close(self) -> None:
        """Nothing to wait for: a follower does not acknowledge a halt."""

    def _publish(self, legs: Sequence[Leg], target: Pose | None) -> None:
        head = header(self._node, self._sensors.world.frame)
        self._path.publish(path_to_ros(legs, head))
        if target is not None:
            self._waypoint.publish(PoseStamped(header=head, pose=pose_to_ros(target)))
