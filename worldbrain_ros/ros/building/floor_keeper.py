"""Keeps Nav2 on the map of the robot's floor. Use it from the executor's thread only."""

from __future__ import annotations

import logging
from functools import cached_property, lru_cache

from rclpy.node import Node

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.mission.messages import ReloadFloor
from worldbrain_ros.core.world.building import FloorMap
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.ros.building.map_server import FloorError, Steps, pause
from worldbrain_ros.ros.building.nav2_floors import Nav2Floors
from worldbrain_ros.ros.inputs.subscriptions import Inputs
from worldbrain_ros.ros.settings import NodeSettings
from worldbrain_ros.runtime.building.client import BuildingClient
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.sensors import SensorState

logger = logging.getLogger(__name__)
_RETRY_S = 1.0


class FloorKeeper:
    def __init__(
        self,
        node: Node,
        settings: NodeSettings,
        sensors: SensorState,
        inputs: Inputs,
        runner: MissionRunner,
        client: BuildingClient,
    ) -> None:
        self._node, self._settings, self._sensors, self._inputs = node, settings, sensors, inputs
        self._runner, self._client = runner, client
        self._steps: Steps | None = None
        self._files: FloorMap | None = None  # that were last asked for
        self._loaded = False

    @property
    def maps(self) -> tuple[FloorMap, ...]:
        return _maps_of(self._sensors.world) if self._settings.maps.server else ()

    @cached_property
    def nav2(self) -> Nav2Floors:
        """Raises BrainError if nav2_msgs is missing."""
        return Nav2Floors(self._node, self._settings, self._sensors, self._inputs)

    def change(self, number: int, floor: str, pose: Pose | None) -> None:
        self._steps, self._loaded = self._report(number, floor, pose), False
        self._files = self._files_of(floor)

    def update(self) -> None:
        """Call it often, and before the first order: Nav2 starts on a map of its own."""
        if self._steps and next(self._steps, "done"):
            self._steps = None
        if self._runner.state.relocation:
            return
        files = self._files_of(self._sensors.surroundings.active.floor)
        if replaced := self._loaded and self.nav2.replaced:
            logger.warning("Nav2 has another map than that of the robot's floor.")
            self._loaded = False
        if files and (replaced or files != self._files):
            self._runner.send(ReloadFloor(files.floor))

    def _files_of(self, floor: str) -> FloorMap | None:
        return next((each for each in self.maps if each.floor == floor), None)

    def _report(self, number: int, floor: str, pose: Pose | None) -> Steps:
        """Nav2 may start later. A pose is not set again unasked, since the robot may be moved."""
        while problem := (yield from self._attempt(number, floor, pose)):
            self._client.floor_changed(number, problem)
            if pose:
                return
            yield from pause(_RETRY_S)
        self._client.floor_changed(number)

    def _attempt(self, number: int, floor: str, pose: Pose | None) -> Steps:
        """Gives the problem, if any."""
        if (files := self._files_of(floor)) is None:
            stranded = self.maps and self._settings.driver == "nav2"
            return f"{floor} has no map. Give one under `floors`." if stranded else ""
        try:
            yield from self.nav2.change(number, files, pose)
        except (FloorError, BrainError) as error:
            return str(error)
        self._loaded = True
        return ""


@lru_cache(maxsize=1)
def _maps_of(world: World) -> tuple[FloorMap, ...]:
    """With one floor, Nav2 is left on the map that it was given."""
    return world.known_building.maps if len(set(world.floors)) > 1 else ()
