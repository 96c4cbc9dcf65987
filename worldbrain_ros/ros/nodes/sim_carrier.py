"""sim_carrier: the simulated robot as a node. cmd_vel in; odom, battery_state and occupancy out."""

from __future__ import annotations

import logging
import math
import time
from typing import Any

from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Float64

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.robot.steering import Velocity
from worldbrain_ros.core.world.graph import World, default_world
from worldbrain_ros.formats.files import load_world
from worldbrain_ros.ros.conversions import header, pose_to_ros
from worldbrain_ros.ros.inputs.frames import Frames
from worldbrain_ros.ros.nodes.sim_building import BuildingPort
from worldbrain_ros.ros.nodes.sim_grid import GridSensor
from worldbrain_ros.ros.nodes.sim_peers import Peers
from worldbrain_ros.ros.settings import DockSettings, InputSettings, SimSettings
from worldbrain_ros.ros.support import parameters, qos
from worldbrain_ros.ros.support.process import Process, steady_timer
from worldbrain_ros.runtime.world_store import with_docks
from worldbrain_ros.sim.robot import Cell, CellSettings, SimRobot, dock_points, starting_point
from worldbrain_ros.sim.sight import Sight, SightSettings

logger = logging.getLogger(__name__)
_BATTERY_PERIOD_S = _LOOK_PERIOD_S = 0.1


def configured_world(settings: DockSettings) -> World:
    return with_docks(
        load_world(settings.world) if settings.world else default_world(), settings.docks
    )


class BatteryPort:
    """Publishes a cell's charge. Publish a percentage on ~/set_battery to test a low battery."""

    def __init__(self, node: Process, cell: Cell) -> None:
        self._node, self._cell = node, cell
        self._publisher = qos.publisher(node, BatteryState, "battery_state", qos.RELIABLE)
        qos.subscription(node, Float64, "~/set_battery", self._set, qos.RELIABLE)
        steady_timer(node, _BATTERY_PERIOD_S, self._publish)

    def _set(self, message: Any) -> None:
        if 0 <= message.data <= 100:
            self._cell.percent = message.data

    def _publish(self) -> None:
        state = BatteryState(header=header(self._node, ""), present=True, voltage=12.0)
        state.percentage = float(self._cell.percent / 100)
        state.charge = state.capacity = state.design_capacity = state.current = math.nan
        state.power_supply_status = (
            BatteryState.POWER_SUPPLY_STATUS_CHARGING
            if self._cell.charging
            else BatteryState.POWER_SUPPLY_STATUS_DISCHARGING
        )
        self._publisher.publish(state)


class SimCarrier(Process):
    """Its odometry is exact, and so is given in the world's frame."""

    def __init__(self) -> None:
        super().__init__("sim_carrier")
        self._own = parameters.declare(self, SimSettings)
        world = configured_world(self._own)
        self._frame = world.frame
        start = self._own.start
        self._robot = SimRobot.placed_in(world, parameters.declare(self, CellSettings), start)
        sight = parameters.declare(self, SightSettings)
        parameters.refuse_misspellings(self)
        self._command, self._commanded, self._moved = Velocity(), -math.inf, time.monotonic()
        self._world = world
        self._floor = world.floor(world.names.resolve(start, "start") if start else world.base)
        # Before odom, so that whoever has discovered that has discovered this too.
        BuildingPort(self, world.building, self._own, self._enter)
        self._odom = qos.publisher(self, Odometry, "odom", qos.RELIABLE)
        qos.subscription(self, Twist, "cmd_vel", self._on_command, qos.RELIABLE)
        BatteryPort(self, self._robot.cell)
        steady_timer(self, 1 / self._own.rate_hz, self._move)
        self._robot.cell.docks = dock_points(world, self._floor)
        self._peers = Peers(self, world.frame, self._floor, sight.radius)
        frames = Frames(self, InputSettings(same_frames=self._own.same_frames), lambda: world.frame)
        self._grid = GridSensor(self, Sight(sight), frames, self._floor)
        steady_timer(self, _LOOK_PERIOD_S, self._look)

    def wind_down(self) -> None:
        self._peers.leave()
        self._grid.update(self._robot.pose.point, [])

    def _enter(self, floor: str, pose: Pose | None) -> None:
        """The node's floor counts. Without a pose, it starts there as it would have at start-up."""
        if floor != self._floor and floor in self._world.floors:
            if pose is None:
                logger.info("The node is on %s, so the robot moves there.", floor)
            self._floor, pose = floor, pose or Pose(*starting_point(self._world, floor))
            self._robot.cell.docks = dock_points(self._world, floor)
            self._peers.enter(floor)
            self._grid.enter(floor)
        self._robot.pose = pose or self._robot.pose
        self._move()  # so that the pose goes out before the change is confirmed

    def _look(self) -> None:
        at = self._robot.pose.point
        self._grid.update(at, self._peers.update(at))

    def _on_command(self, twist: Any) -> None:
        if math.isfinite(twist.linear.x + twist.angular.z):
            self._command = Velocity(twist.linear.x, twist.angular.z)
            self._commanded = time.monotonic()

    def _move(self) -> None:
        now, robot = time.monotonic(), self._robot
        fresh = now - self._commanded <= self._own.command_timeout_s
        # Cap the time step, so that a stalled process does not make the robot jump off course.
        robot.advance(
            self._command if fresh else Velocity(), min(now - self._moved, 3 / self._own.rate_hz)
        )
        self._moved = now
        odom = Odometry(header=header(self, self._frame), child_frame_id="base_link")
        odom.pose.pose = pose_to_ros(robot.pose)
        odom.twist.twist.linear.x = float(robot.velocity.linear)
        odom.twist.twist.angular.z = float(robot.velocity.angular)
        self._odom.publish(odom)
