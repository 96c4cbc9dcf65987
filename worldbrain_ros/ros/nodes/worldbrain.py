"""The worldbrain node: a brain whose carrier is the ROS graph."""

from __future__ import annotations

import logging
import pkgutil
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Literal

from worldbrain_ros.brain import Brain
from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.dispatch import Connection, Dispatcher
from worldbrain_ros.ros.actions.performer import RosPerformer
from worldbrain_ros.ros.api.action import ExecuteAction
from worldbrain_ros.ros.api.diagnostics import Diagnostics
from worldbrain_ros.ros.api.jobs import JobAction
from worldbrain_ros.ros.api.markers import Markers
from worldbrain_ros.ros.api.services import Services
from worldbrain_ros.ros.api.status import StatusPublisher
from worldbrain_ros.ros.building.link import RosBuildingLink
from worldbrain_ros.ros.building.report import report_on
from worldbrain_ros.ros.drivers.docking import Docker, docking_server
from worldbrain_ros.ros.drivers.nav2 import Nav2Driver
from worldbrain_ros.ros.inputs.subscriptions import Inputs
from worldbrain_ros.ros.settings import DRIVERS, InputSettings, NodeSettings
from worldbrain_ros.ros.support import parameters
from worldbrain_ros.ros.support.process import Process, steady_timer
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.runtime.carrier import Driver
from worldbrain_ros.runtime.sensors import SensorState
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
        parameters.refuse_misspellings(self)
        if settings.mission.bypass and own.driver == "waypoints":
            reason = "mission.bypass needs a driver that steers round obstacles, such as nav2."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
        self.needs_maps = own.driver == "nav2"
        if self.needs_maps and not own.maps.server:
            raise BrainError(Code.INVALID_ARGUMENT, "With driver nav2, maps.server must be set.")
        if self.needs_maps and not settings.building.top_speed:
            building = settings.building.model_copy(update={"top_speed": own.nav2.max_speed})
            settings = settings.model_copy(update={"building": building})
        state_dir = own.state_dir or default_state_dir("robot", self.get_namespace())
        self.label = f"the node {self.get_fully_qualified_name()}"
        robot = self.get_namespace().strip("/") or None
        self._brain = Brain(own.world or None, state_dir, settings, carrier=self, robot=robot)
        runtime = self._brain.runtime
        assert runtime.runner and runtime.jobs and runtime.job_orders
        self._runner, sensors = runtime.runner, runtime.sensors
        make_driver = pkgutil.resolve_name(f"worldbrain_ros.ros.drivers.{DRIVERS[own.driver]}")
        self.driver: Driver = make_driver(self, own, sensors, self._runner)
        self.actor = self._docker(own, settings, sensors)
        self.driver.halt(None)  # clears any path that an earlier node left latched
        self._status = StatusPublisher(self, sensors, self._runner)
        subscriptions = Inputs(self, inputs.resolved(own.driver), sensors, self._runner)
        board = runtime.job_board
        diagnostics = Diagnostics(
            self, sensors, runtime.storage, self._runner, board, subscriptions.pose
        )
        self._markers = Markers(self, sensors, runtime.knowledge_store, self._runner)
        dispatcher = Dispatcher(self._brain, Caller("agent", _OWN_AGENT))
        Services(self, dispatcher, self._runner.agents.see)
        self._action = ExecuteAction(self, dispatcher, self._runner)
        self._jobs = JobAction(self, dispatcher, runtime.job_orders, board)
        self.performer = RosPerformer(self, runtime.job_setup.actions, runtime.performed)
        self.building = RosBuildingLink(self, own, runtime, subscriptions, self.performer)
        diagnostics.building = partial(report_on, self, self.building, runtime)
        self.building.start()
        steady_timer(self, HEARTBEAT_S, self._heartbeat)
        self._agent: threading.Thread | None = None
        if serve_agent:
            self._agent = threading.Thread(target=serve_agent, args=(dispatcher,), daemon=True)
            self._agent.start()
        world = runtime.world
        logger.info(
            "Ready: world %s, %d places, state in %s", world.name, len(world.places), state_dir
        )

    def now(self) -> float:
        return time.monotonic()

    def wall(self) -> float:
        return time.time()

    def mission_changed(self) -> None:
        self._status.publish_mission()

    def world_changed(self, world: World) -> None:
        """Nothing to do: whatever is published reads the world each time."""

    def wind_down(self) -> None:
        if self._runner.state.claims:
            self._brain.runtime.stop()
            self.building.give_back()
        self._brain.close()
        self._markers.close()
        self._action.poll()
        self._jobs.poll(closing=True)
        self.driver.close()
        self.performer.close()
        if self.actor:
            self.actor.close()

    def _docker(self, own: NodeSettings, settings: Settings, sensors: SensorState) -> Docker | None:
        if settings.docking.type == "none":
            return None
        server = docking_server(self, settings.docking, sensors)
        servers = self.driver.servers if isinstance(self.driver, Nav2Driver) else None
        return Docker(self, server, own.nav2, self._runner, servers)

    def _heartbeat(self) -> None:
        if self._agent:
            present = self._agent.is_alive()
            self._runner.agents.see(_OWN_AGENT, present)
            self.finished = not (present or self._has_work())
        self._runner.poll()  # first, so that no heartbeat goes out if it raises
        self._status.publish_mission()
        self._action.poll()
        self._status.publish_report_if_changed()
        self._jobs.poll()
        self._jobs.publish_job()
        self.building.update()

    def _has_work(self) -> bool:
        """A trip home is finished, and so is any job that goes on without its agent."""
        rows = self._brain.runtime.job_board.rows()
        unfinished = any(row["state"] == "waiting" or not row["needs_someone"] for row in rows)
        return unfinished or self._runner.state.running is not None
