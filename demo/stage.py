"""The robot's processes, and what happens to the robot: an obstacle, a low battery."""

from pathlib import Path

import numpy as np
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import Float64

from testbed.grids import grid_to_ros, with_obstacle
from testbed.rig import Rig
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.map_server import load_map
from worldbrain_ros.ros.support.qos import LATCHED

FAST = {
    "max_speed": 3.0,
    "max_acceleration": 10.0,
    "max_turn_rate": 5.0,
    "max_turn_acceleration": 30.0,
}


class Stage(Rig):
    def __init__(self, folder: Path, world: World) -> None:
        super().__init__(folder, namespace="")
        self._world = world

    def open(self, file: Path, dock: str, floor_plan: Path | None) -> None:
        node = {"world": file, "docks": [dock], "mission.speed": FAST["max_speed"]}
        try:
            self.start_robot(node, FAST, {"charge_percent_per_second": 0.0})
        except TimeoutError:
            print(self.logs())
            raise
        self._grid = load_map(floor_plan) if floor_plan else _open_floor(self._world)
        self._occupancy = self.probe.publisher(OccupancyGrid, "occupancy", LATCHED)
        self._battery = self.probe.publisher(Float64, "sim_carrier/set_battery")
        self._occupancy.publish(grid_to_ros(self._grid, self._world.frame))

    def obstruct(self, place: str) -> None:
        at = self._world.position(self._world.names.exact[place])
        self._occupancy.publish(grid_to_ros(with_obstacle(self._grid, at, 0.3), self._world.frame))

    def drain(self, percent: float) -> None:
        self._battery.publish(Float64(data=percent))
        self.probe.status_when(lambda status: status["battery_low"], "the low battery to show")


def _open_floor(world: World) -> Grid:
    low, high = np.nanmin(world.xy, axis=0) - 1, np.nanmax(world.xy, axis=0) + 1
    resolution = max(0.05, float((high - low).max()) / 1000)
    width, height = np.ceil((high - low) / resolution).astype(int)
    return Grid(np.zeros((height, width), dtype=np.int8), resolution, Pose(*low.tolist()))
