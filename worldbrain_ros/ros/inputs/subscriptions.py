"""The node's subscriptions."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Bool, String
from worldbrain_interfaces.msg import AgentPresence, Density

from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.mission.messages import Estop
from worldbrain_ros.ros.conversions import battery_from_ros
from worldbrain_ros.ros.inputs.frames import Frames
from worldbrain_ros.ros.inputs.grids import Grids
from worldbrain_ros.ros.inputs.pose import PoseSource
from worldbrain_ros.ros.inputs.stale_repeats import StaleRepeatFilter
from worldbrain_ros.ros.settings import InputSettings
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.any_qos import AnyQosSubscriber
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.sensors import SensorState


class Inputs:
    def __init__(
        self, node: Node, settings: InputSettings, sensors: SensorState, runner: MissionRunner
    ) -> None:
        self.before_pose: Callable[[], None] = lambda: None  # The building's link fills it in.
        self._sensors, self._runner, self._battery_repeats = sensors, runner, StaleRepeatFilter()
        self._densities: deque[Any] = deque(maxlen=100)
        self._thread = ThreadPoolExecutor(1, "density")
        subscriber = AnyQosSubscriber(node)
        self.frames = frames = Frames(node, settings, lambda: sensors.world.frame)
        subscriber.listen(
            Bool, "estop", lambda message: runner.see_estop(message.data), 10, always=True
        )
        subscriber.listen(BatteryState, "battery_state", self._on_battery, 5)
        subscriber.listen(Density, "density", self._on_density, 10)
        self.pose = PoseSource(
            subscriber, frames, settings.pose, self._on_pose, sensors.refuse_pose, self._driving
        )
        self.grids = Grids(subscriber, frames, sensors, runner)
        qos.subscription(node, AgentPresence, "~/agents", self._on_agent, qos.RELIABLE)
        qos.subscription(node, String, "~/estop_heard", self._on_estop_heard, qos.RELIABLE)

    def _on_estop_heard(self, message: Any) -> None:
        """The follower received an e-stop during this mission. If that still runs, we missed it."""
        if (mission := self._runner.state.running) and mission.order.id == message.data:
            self._runner.send(Estop(latched=True), "estop")

    def _driving(self) -> bool:
        mission = self._runner.state.running
        return mission is not None and mission.driving

    def _on_pose(self, pose: Pose) -> None:
        self.before_pose()
        self._sensors.see_pose(pose)
        if self._runner.state.running:
            self._runner.poll()

    def _on_battery(self, message: Any) -> None:
        reading = battery_from_ros(message)
        if not self._battery_repeats(message.header.stamp, repr(reading)):  # repr, since NaN != NaN
            self._sensors.see_battery(reading)

    def _on_density(self, message: Any) -> None:
        """On a thread, since it has to wait for any grid that is being assessed."""
        self._densities.append(message)
        self._thread.submit(self._take_density)

    def _take_density(self) -> None:
        if not self._densities:
            return
        message = self._densities.popleft()
        if len(message.places) != len(message.values):
            counts = f"{len(message.places)} places and {len(message.values)} values"
            self._sensors.report("density", f"The last message had {counts}.")
        else:
            self._sensors.see_density(dict(zip(message.places, message.values, strict=True)))

    def _on_agent(self, message: Any) -> None:
        self._runner.agents.see(message.id, message.present)
