"""Stand-ins for Nav2's map servers and costmap services: `python -m testbed.stand_ins.map_servers`.

Each call is told on `stand_in/calls`, as "map FILE", "mask FILE" or "clear COSTMAP".
"""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from nav2_msgs.srv import ClearEntireCostmap, LoadMap
from nav_msgs.msg import OccupancyGrid
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from testbed.grids import grid_to_ros
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.formats.map_server import load_map

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
INVALID_METADATA = 3


class MapServers(Node):
    def __init__(self) -> None:
        super().__init__("map_servers")
        calls = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._calls = self.create_publisher(String, "stand_in/calls", calls)
        for kind, server, topic in (
            ("map", "map_server", "map"),
            ("mask", "keepout_filter_mask_server", "keepout_mask"),
        ):
            load = partial(self._load, kind, self.create_publisher(OccupancyGrid, topic, LATCHED))
            self.create_service(LoadMap, f"{server}/load_map", load)
        for name in ("global_costmap", "local_costmap"):
            service = f"{name}/clear_entirely_{name}"
            self.create_service(ClearEntireCostmap, service, partial(self._clear, name))

    def _load(self, kind: str, publisher: Any, request: Any, response: Any) -> Any:
        self._calls.publish(String(data=f"{kind} {Path(request.map_url).name}"))
        try:
            response.map = grid_to_ros(load_map(request.map_url))
        except BrainError:
            response.result = INVALID_METADATA
            return response
        response.map.header.stamp = self.get_clock().now().to_msg()
        publisher.publish(response.map)
        return response

    def _clear(self, name: str, request: Any, response: Any) -> Any:
        self._calls.publish(String(data=f"clear {name}"))
        return response


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(MapServers())
