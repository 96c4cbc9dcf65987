"""The robot's processes, and what happens to the robot: an obstacle, a button, a low battery."""

from pathlib import Path

import numpy as np
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import Empty, Float64
from std_srvs.srv import SetBool

from testbed.grids import grid_to_ros, with_obstacle
from testbed.rig import Rig
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.maps.grid import Grid
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.formats.map_server import load_map
from worldbrain_ros.ros.support.qos import LATCHED

SPEED = 2.0
# On a busy machine any process may stall. The robot then halts within 0.7 m, which is inside its
# corridor, since the follower and the simulator soon stop acting on an old pose or command. The
# node is patient, so that such a halt does not end the mission.
FOLLOWER = {"max_speed": SPEED, "pose.timeout_s": 0.25}
SIM = {"command_timeout_s": 0.1, "charge_percent_per_second": 0.0}
NODE = {"mission.speed": SPEED, "pose.timeout_s": 20.0, "agent_timeout_s": 20.0}


class Stage(Rig):
    def __init__(self, folder: Path, world: World) -> None:
        super().__init__(folder, namespace="")
        self._world = world
        self.lid_requests: list[bool] = []
        self.probe.node.create_service(SetBool, "lid/open", self._move_lid)

    def open(self, file: Path, dock: str, floor_plan: Path | None, actions: Path) -> None:
        node = {"world": file, "docks": [dock], "actions_file": actions, **NODE}
        try:
            self.start_robot(node, FOLLOWER, SIM)
        except TimeoutError:
            print(self.logs())
            raise
        self._grid = load_map(floor_plan) if floor_plan else _open_floor(self._world)
        self._occupancy = self.probe.publisher(OccupancyGrid, "occupancy", LATCHED)
        self._battery = self.probe.publisher(Float64, "sim_carrier/set_battery")
        self._button = self.probe.publisher(Empty, "confirm")
        self._occupancy.publish(grid_to_ros(self._grid, self._world.frame))

    def obstruct(self, place: str) -> None:
        at = self._world.position(self._world.names.exact[place])
        self._occupancy.publish(grid_to_ros(with_obstacle(self._grid, at, 0.3), self._world.frame))

    def press_button(self) -> None:
        self._button.publish(Empty())

    def drain(self, percent: float) -> None:
        self._battery.publish(Float64(data=percent))
        self.probe.status_when(lambda status: status["battery_low"], "the low battery to show")

    def _move_lid(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.lid_requests.append(request.data)
        response.success, response.message = True, "open" if request.data else "closed"
        return response


def _open_floor(world: World) -> Grid:
    low, high = np.nanmin(world.xy, axis=0) - 1, np.nanmax(world.xy, axis=0) + 1
    resolution = max(0.05, float((high - low).max()) / 1000)
    width, height = np.ceil((high - low) / resolution).astype(int)
    return Grid(np.zeros((height, width), dtype=np.int8), resolution, Pose(*low.tolist()))
