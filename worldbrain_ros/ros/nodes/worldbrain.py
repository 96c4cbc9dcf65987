"""The worldbrain node: a brain whose carrier is the ROS graph."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import Literal

from worldbrain_ros.brain import Brain
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.planning.plan import Leg
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.dispatch import Connection, Dispatcher, LocalConnection
from worldbrain_ros.ros.api.action import ExecuteAction
from worldbrain_ros.ros.api.diagnostics import Diagnostics
from worldbrain_ros.ros.api.markers import Markers
from worldbrain_ros.ros.api.services import Services
from worldbrain_ros.ros.api.status import StatusPublisher
from worldbrain_ros.ros.drivers.nav2 import Nav2Driver
from worldbrain_ros.ros.drivers.waypoints import WaypointDriver
from worldbrain_ros.ros.inputs.subscriptions import Inputs
from worldbrain_ros.ros.settings import InputSettings, Nav2Settings, NodeSettings
from worldbrain_ros.ros.support import parameters
from worldbrain_ros.ros.support.process import Process, steady_timer
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.store.folders import default_state_dir

logger = logging.getLogger(__name__)
HEARTBEAT_S = 0.1
_OWN_AGENT = "stdio"


class WorldBrainNode(Process):
    """`serve_agent`, if given, serves an agent on this process's stdio until that agent goes."""

    kind: Literal["sim", "ros"] = "ros"
    threaded = True

    def __init__(self, serve_agent: Callable[[Connection], None] | None = None) -> None:
        super().__init__("worldbrain")
        own = parameters.declare(self, NodeSettings)
        settings, inputs = (
            parameters.declare(self, Settings),
            parameters.declare(self, InputSettings),
        )
        nav2 = parameters.declare(self, Nav2Settings).nav2
        parameters.refuse_misspellings(self)
        state_dir = own.state_dir or default_state_dir("robot", self.get_namespace())
        self._brain = Brain(own.world or None, state_dir, settings, carrier=self)
        runtime, dispatcher = self._brain.runtime, Dispatcher(self._brain)
        assert runtime.runner is not None
        self._runner = runtime.runner
        self._driver = (
            Nav2Driver(self, runtime, nav2)
            if own.driver == "nav2"
            else WaypointDriver(self, lambda: runtime.world.frame)
        )
        self._driver.halt(None)  # whatever an earlier node left latched in a follower
        self._reports = StatusPublisher(self, runtime, self._runner)
        subscriber = Inputs(self, inputs.resolved(own.driver), runtime.sensors, self._runner)
        Diagnostics(self, runtime, self._runner, subscriber.pose)
        self._markers = Markers(self, runtime, self._runner)
        Services(self, dispatcher, self._runner.agents.see)
        self._action = ExecuteAction(self, dispatcher, self._runner)
        steady_timer(self, HEARTBEAT_S, self._beat)
        self._agent: threading.Thread | None = None
        if serve_agent:
            connection = LocalConnection(dispatcher, Caller("agent", _OWN_AGENT))
            self._agent = threading.Thread(target=serve_agent, args=(connection,), daemon=True)
            self._agent.start()
        world = runtime.world
        logger.info(
            "Ready: world %s, %d places, state in %s", world.name, len(world.places), state_dir
        )

    @property
    def reports_arrival(self) -> bool:
        return self._driver.reports_arrival

    @property
    def followed(self) -> bool:
        return self._driver.followed

    def now(self) -> float:
        return time.monotonic()

    def drive(self, token: int, legs: Sequence[Leg]) -> None:
        self._driver.drive(token, legs)

    def halt(self, pose: Pose | None) -> None:
        self._driver.halt(pose)

    def mission_changed(self) -> None:
        self._reports.publish_mission()

    def world_changed(self, world: World) -> None:
        """Nothing to do: whatever is published looks at the world afresh."""

    def wind_down(self) -> None:
        self._brain.close()
        self._markers.close()
        self._action.poll()
        self._driver.close()

    def _beat(self) -> None:
        if self._agent:
            present = self._agent.is_alive()
            self._runner.agents.see(_OWN_AGENT, present)
            self.finished = not present and not self._runner.state.running  # a trip home goes on
        self._runner.poll()  # first: if it fails, no heartbeat says that all is well
        self._reports.publish_mission()
        self._action.poll()
        self._reports.publish_report_if_changed()
