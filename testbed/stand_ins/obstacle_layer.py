"""A stand-in for a costmap's marks: `python -m testbed.stand_ins.obstacle_layer`.

The parameter `box` is "RADIUS X Y" for a round obstacle, or empty. It is marked while the robot
is near enough to see it. A mark stays until the robot sees that spot free, or a service clears it.

The size of each clearing is echoed on `stand_in/clearings`.
"""

import time
from array import array
from typing import Any, ClassVar

import numpy as np
from nav2_msgs.srv import ClearCostmapAroundRobot
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from std_msgs.msg import Float64

from testbed.stand_ins.server import StandIn, serve

CORNER, SIZE, RESOLUTION = (-2.0, -2.5), (90, 60), 0.1
SIGHT, UPDATE_S = 2.5, 0.2
INSCRIBED, LETHAL = 99, 100


class ObstacleLayer(StandIn):
    MODES: ClassVar = {
        "see": "mark the box, and clear what is seen to be free",
        "linger": "clear nothing by sight, as when no ray returns from behind a mark",
        "flicker": "show the box as inscribed in every other grid, as scan noise does",
        "reset": "forget every mark",
    }

    def __init__(self) -> None:
        super().__init__("global_costmap", box="")
        rows, columns = np.indices(SIZE[::-1]) + 0.5
        self._x, self._y = CORNER[0] + columns * RESOLUTION, CORNER[1] + rows * RESOLUTION
        self._cells = np.zeros(SIZE[::-1], dtype=np.int8)
        self._at, self._due, self._grids = (np.inf, np.inf), 0.0, 0
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._costmap = self.create_publisher(OccupancyGrid, "global_costmap/costmap", latched)
        self._echo = self.create_publisher(Float64, "stand_in/clearings", 100)
        self.create_subscription(Odometry, "odom", self._on_odom, qos_profile_sensor_data)
        service = "global_costmap/clear_around_global_costmap"
        self.create_service(ClearCostmapAroundRobot, service, self._clear)

    def _on_odom(self, message: Any) -> None:
        self._at = message.pose.pose.position.x, message.pose.pose.position.y

    def _within(self, radius: float, x: float, y: float) -> Any:
        return np.hypot(self._x - x, self._y - y) <= radius

    def _clear(self, request: Any, response: Any) -> Any:
        """As in Nav2, the distance is the whole side of a square around the robot."""
        gap = np.maximum(abs(self._x - self._at[0]), abs(self._y - self._at[1]))
        self._cells[gap <= request.reset_distance / 2] = 0
        self._echo.publish(Float64(data=request.reset_distance))
        return response

    def tick(self) -> None:
        if time.monotonic() < self._due:
            return
        self._due, self._grids = time.monotonic() + UPDATE_S, self._grids + 1
        mode, seen = self.mode, self._within(SIGHT, *self._at)
        if mode != "linger":
            self._cells[seen | (mode == "reset")] = 0
        if self.value("box") and (mode != "flicker" or self._grids % 2):
            box = self._within(*map(float, self.value("box").split()))
            self._cells[box & seen] = INSCRIBED if mode == "flicker" else LETHAL
        grid = OccupancyGrid(data=array("b", self._cells.tobytes()))
        grid.header.frame_id, grid.header.stamp = "map", self.get_clock().now().to_msg()
        grid.info.resolution, (grid.info.width, grid.info.height) = RESOLUTION, SIZE
        grid.info.origin.position.x, grid.info.origin.position.y = CORNER
        self._costmap.publish(grid)


if __name__ == "__main__":
    serve(ObstacleLayer)
