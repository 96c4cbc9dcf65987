"""sim_battery: a battery for a simulator that has none. It drains as the robot's pose moves."""

from __future__ import annotations

import math
import time

from worldbrain_ros.core.geometry import Point, Pose
from worldbrain_ros.ros.inputs.frames import Frames
from worldbrain_ros.ros.inputs.pose import PoseSource
from worldbrain_ros.ros.nodes.sim_carrier import BatteryPort, configured_world
from worldbrain_ros.ros.settings import DockSettings, InputSettings
from worldbrain_ros.ros.support import parameters
from worldbrain_ros.ros.support.any_qos import AnyQosSubscriber
from worldbrain_ros.ros.support.process import Process
from worldbrain_ros.sim.robot import Cell, CellSettings, dock_points

_STEP_S = 0.1
_JITTER = 0.002  # metres in a step that still count as standing


class SimBattery(Process):
    """It charges while the robot stands at a dock. Unlike a real one, it never stops the wheels."""

    def __init__(self) -> None:
        super().__init__("sim_battery")
        world = configured_world(parameters.declare(self, DockSettings))
        self._cell = Cell(parameters.declare(self, CellSettings), dock_points(world))
        inputs = parameters.declare(self, InputSettings)
        parameters.refuse_misspellings(self)
        self._last: tuple[Point, float] | None = None
        frames = Frames(self, inputs, lambda: world.frame)
        # Pose problems are ignored here, since the worldbrain node reports them.
        PoseSource(
            AnyQosSubscriber(self),
            frames,
            inputs.pose,
            self._on_pose,
            lambda _: None,
            lambda: False,
        )
        BatteryPort(self, self._cell)

    def _on_pose(self, pose: Pose) -> None:
        if not math.isfinite(pose.x + pose.y):
            return
        now = time.monotonic()
        at, then = self._last = self._last or (pose.point, now)
        if now - then >= _STEP_S:
            metres = math.dist(at, pose.point)
            self._cell.spend(pose.point, metres if metres > _JITTER else 0.0, now - then)
            self._last = pose.point, now
