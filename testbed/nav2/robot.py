"""What the loopback simulator lacks: a map, a lidar, a battery and wheels that can stick."""

import math
import time
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TransformStamped, Twist
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import BatteryState, LaserScan
from tf2_msgs.msg import TFMessage

from testbed.nav2 import floor
from testbed.nav2.floor import Box
from testbed.nav2.scene import CHARGER, Pose, Scene
from testbed.nav2.track import Sample, Track
from testbed.probe import Probe, until

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_BEARINGS = np.linspace(-math.pi, math.pi, 360, endpoint=False)
_COMMAND_LIFE_S = 1.0  # The simulator holds a velocity for this long.
_CONTACT = 0.08  # Metres from the charger within which current flows.


def stamped(pose: Pose) -> PoseStamped:
    message = PoseStamped()
    message.header.frame_id = "map"
    position, orientation = message.pose.position, message.pose.orientation
    position.x, position.y = float(pose[0]), float(pose[1])
    orientation.z, orientation.w = math.sin(pose[2] / 2), math.cos(pose[2] / 2)
    return message


def _planar(transform: Any) -> tuple[complex, float]:
    shift, turn = transform.translation, transform.rotation
    return complex(shift.x, shift.y), 2 * math.atan2(turn.z, turn.w)


class Robot:
    """A scene may change `boxes`, `lidar_on` and `stuck` at any time."""

    def __init__(self, probe: Probe) -> None:
        self.walls: Sequence[Box] = floor.OUTER_WALLS
        self.boxes: Sequence[Box] = ()
        self.lidar_on, self.stuck = True, False
        self.track = Track()
        self.latest: Sample | None = None
        self._noise, self._random, self._has_dock = 0.0, np.random.default_rng(0), False
        self._command, self._commanded, self._moved = Twist(), 0.0, 0.0
        self._odom: tuple[complex, float] | None = None
        self._stamp: Any = None
        self._scans = 0

        node = probe.node
        self._map = node.create_publisher(OccupancyGrid, "map", LATCHED)
        self._scan = node.create_publisher(LaserScan, "scan", 5)
        self._battery = node.create_publisher(BatteryState, "battery_state", 1)
        self._wheels = node.create_publisher(Twist, "wheels", 1)
        self._placer = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        mount = TransformStamped(child_frame_id="base_scan")
        mount.header.frame_id, mount.transform.translation.z = "base_link", 0.15
        static = node.create_publisher(TFMessage, "tf_static", LATCHED)
        static.publish(TFMessage(transforms=[mount]))
        node.create_subscription(TFMessage, "tf", self._on_transforms, 20)
        node.create_subscription(Twist, "cmd_vel", self._on_command, 1)
        node.create_timer(0.1, self._publish_scan)
        node.create_timer(0.5, self._publish_battery)

    @property
    def on_dock(self) -> bool:
        at = self.latest
        return self._has_dock and at is not None and math.dist(at.point, CHARGER[:2]) < _CONTACT

    def still_for(self, seconds: float) -> bool:
        return time.monotonic() - self._moved > seconds

    def await_travel(self, metres: float) -> None:
        """Until it is this far from where it is now."""
        start = self.latest.point
        until(lambda: math.dist(self.latest.point, start) >= metres, f"{metres:g} m of travel")

    def enter(self, scene: Scene) -> None:
        """Returns once the scans show the scene from its start."""
        self.walls, self.boxes = (*floor.OUTER_WALLS, *scene.walls), scene.boxes
        self.lidar_on, self.stuck, self._has_dock = True, False, scene.has_dock
        self._noise, self._random = scene.scan_noise, np.random.default_rng(0)
        self._publish_map()
        self.carry_to(scene.start)

    def carry_to(self, pose: Pose) -> None:
        until(lambda: self._put(pose), "the simulator to place the robot")
        scans = self._scans
        until(lambda: self._scans >= scans + 3, "scans from there")
        self.track = Track()

    def jump_to(self, pose: Pose) -> None:
        message = PoseWithCovarianceStamped(header=stamped(pose).header)
        message.pose.pose = stamped(pose).pose
        self._placer.publish(message)

    def _put(self, pose: Pose) -> bool:
        """Whether it is there. A simulator that is still starting can miss the message."""
        self.jump_to(pose)
        time.sleep(0.1)
        if (at := self.latest) is None:
            return False
        turn = math.remainder(at.yaw - pose[2], math.tau)
        return math.dist(at.point, pose[:2]) < 0.01 and abs(turn) < 0.01

    def _on_command(self, command: Twist) -> None:
        self._command, self._commanded = Twist() if self.stuck else command, time.monotonic()
        self._wheels.publish(self._command)

    def _on_transforms(self, message: TFMessage) -> None:
        """The simulator has no inertia and no drift: TF and the last command are the truth."""
        for link in message.transforms:
            if link.child_frame_id == "odom":
                self._odom = _planar(link.transform)
            elif self._odom is not None:
                (origin, turn), (shift, yaw) = self._odom, _planar(link.transform)
                at, now = origin + shift * complex(math.cos(turn), math.sin(turn)), time.monotonic()
                held = self._command if now - self._commanded < _COMMAND_LIFE_S else Twist()
                if abs(held.linear.x) + abs(held.angular.z) > 1e-3:
                    self._moved = now
                self._stamp = link.header.stamp
                self.latest = Sample(
                    now, at.real, at.imag, turn + yaw, held.linear.x, held.angular.z
                )
                self.track.append(self.latest)

    def _publish_map(self) -> None:
        cells = floor.covered(self.walls)
        grid = OccupancyGrid(data=array("b", (100 * cells).astype(np.int8).tobytes()))
        grid.header.frame_id, grid.info.resolution = "map", floor.RESOLUTION
        grid.info.height, grid.info.width = cells.shape
        grid.info.origin = stamped((floor.WEST, floor.SOUTH, 0.0)).pose
        self._map.publish(grid)

    def _publish_scan(self) -> None:
        if (at := self.latest) is None or not self.lidar_on:
            return
        ranges = floor.cast([*self.walls, *self.boxes], at.x, at.y, at.yaw + _BEARINGS)
        ranges += self._random.normal(0, self._noise, len(ranges))
        scan = LaserScan(
            angle_min=float(_BEARINGS[0]),
            angle_max=float(_BEARINGS[-1]),
            angle_increment=math.tau / len(_BEARINGS),
            range_min=0.05,
            range_max=30.0,
            ranges=array("f", ranges),
        )
        scan.header.frame_id, scan.header.stamp = "base_scan", self._stamp
        self._scan.publish(scan)
        self._scans += 1

    def _publish_battery(self) -> None:
        battery = BatteryState(percentage=0.9, present=True, current=-1.0)
        battery.power_supply_status = BatteryState.POWER_SUPPLY_STATUS_DISCHARGING
        if self.on_dock:
            battery.current = 1.0
            battery.power_supply_status = BatteryState.POWER_SUPPLY_STATUS_CHARGING
        self._battery.publish(battery)
