"""Docking and undocking, by Nav2's docking server or by a Create 3."""

from __future__ import annotations

import logging
import time
from collections import deque
from dataclasses import dataclass
from typing import Any, Protocol

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from worldbrain_ros.core.mission.messages import ActionOutcome, ActionReport
from worldbrain_ros.core.mission.state import Action
from worldbrain_ros.core.settings import DockingSettings
from worldbrain_ros.ros.drivers.goal_client import Goal, GoalClient
from worldbrain_ros.ros.drivers.motion_servers import MotionServers, beside
from worldbrain_ros.ros.settings import Nav2Group
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.interfaces import interfaces
from worldbrain_ros.ros.support.liveness import LivenessProbe
from worldbrain_ros.ros.support.process import spin_until, steady_timer
from worldbrain_ros.runtime.mission.runner import MissionRunner
from worldbrain_ros.runtime.sensors import SensorState

logger = logging.getLogger(__name__)
Verdict = tuple[ActionOutcome, str]
_PERIOD_S = 0.1
_ALIVE_AFTER_ABORT_S = 0.3  # tells an answer from the abort that a server sends when it is paused
_NAV2_ERRORS = {
    901: "its database has no dock with the place's name",
    902: "it has no such type of dock; check docking.plugin",
    903: "it could not reach the staging pose",
    904: "it did not see the dock",
    905: "it could not steer to the dock, or off it",
    906: "it saw no charge",
    907: "it ran out of time",
}


class DockingServer(Protocol):
    """What differs between kinds of dock."""

    title: str
    actions: dict[str, tuple[str, Any]]  # for dock and undock: the ROS action, and its type

    def needless(self, action: Action) -> bool: ...

    def request(self, action: Action) -> Any: ...

    def judge(self, action: Action, goal: Goal) -> Verdict: ...


class Nav2Docking:
    """The place is the staging pose, and its name is the dock's id in the server's database."""

    title = "Nav2's docking server"

    def __init__(self, settings: DockingSettings) -> None:
        kinds = interfaces(
            "docking.type nav2", "nav2_msgs.action", "opennav_docking_msgs.action", has="DockRobot"
        )
        self._kinds, self._plugin = kinds, settings.plugin
        self.actions = {
            "dock": ("dock_robot", kinds.DockRobot),
            "undock": ("undock_robot", kinds.UndockRobot),
        }

    def needless(self, action: Action) -> bool:
        return False

    def request(self, action: Action) -> Any:
        if action.name == "undock":
            return self._kinds.UndockRobot.Goal(dock_type=self._plugin)
        # The server's own goal for the staging pose would look like someone taking over.
        return self._kinds.DockRobot.Goal(
            use_dock_id=True, dock_id=action.place, navigate_to_staging_pose=False
        )

    def judge(self, action: Action, goal: Goal) -> Verdict:
        """By the goal's status, since the result's `success` is true by default."""
        code = getattr(goal.result, "error_code", None)
        if goal.succeeded:
            return "succeeded", ""
        if action.name == "undock" and code == 0 and goal.result.success:  # never answered
            return "succeeded", f"{self.title} says that the robot was not on the dock."
        why = f": {_NAV2_ERRORS.get(code, 'see its log')} (error {code})" if code else ""
        return "failed", f"{self.title} gave up{why}."


class Create3Docking:
    title = "The Create 3"

    def __init__(self, node: Node, sensors: SensorState) -> None:
        kinds = interfaces("docking.type create3", "irobot_create_msgs.action", has="Dock")
        status = interfaces("docking.type create3", "irobot_create_msgs.msg").DockStatus
        self._sensors = sensors
        self.actions = {"dock": ("dock", kinds.Dock), "undock": ("undock", kinds.Undock)}
        qos.subscription(node, status, "dock_status", self._on_status, qos_profile_sensor_data)

    def needless(self, action: Action) -> bool:
        """It rejects such a goal."""
        return self._sensors.dock_contact is (action.name == "dock")

    def request(self, action: Action) -> Any:
        return self.actions[action.name][1].Goal()

    def judge(self, action: Action, goal: Goal) -> Verdict:
        docked = getattr(goal.result, "is_docked", None)
        if docked is not None:
            self._sensors.see_dock(docked)  # The topic may take a second to say so.
        if goal.succeeded and docked is (action.name == "dock"):
            return "succeeded", ""
        return "failed", f"{self.title} did not {action.name}."

    def _on_status(self, message: Any) -> None:
        self._sensors.see_dock(message.is_docked)


@dataclass
class _Task:
    token: int
    action: Action
    goal: Goal
    cancelled_at: float | None = None


class Docker:
    """The public methods only queue a request. The work is done on the executor's thread."""

    def __init__(
        self,
        node: Node,
        server: DockingServer,
        nav2: Nav2Group,
        runner: MissionRunner,
        servers: MotionServers | None,
    ) -> None:
        self._node, self._server, self._runner, self._servers = node, server, runner, servers
        self._requests: deque[_Task | None] = deque()  # None cancels
        self._task: _Task | None = None
        self._clients = {
            name: GoalClient(node, kind, beside(nav2.action, action), nav2.timeout_s, self._update)
            for name, (action, kind) in server.actions.items()
        }
        self._probes = {
            name: LivenessProbe(node, client.goals.topic) for name, client in self._clients.items()
        }
        self._timeout_s = nav2.timeout_s
        self._wake_up = node.create_guard_condition(self._update)
        steady_timer(node, _PERIOD_S, self._update)

    def start(self, token: int, action: Action) -> None:
        self._requests.append(_Task(token, action, Goal(self._server.request(action))))
        self._wake_up.trigger()

    def cancel(self) -> None:
        self._requests.append(None)
        self._wake_up.trigger()

    def close(self) -> None:
        self.cancel()
        self._update()
        if not spin_until(self._node, lambda: not self._cancelling()):
            logger.warning("%s has not confirmed that it stopped.", self._server.title)

    def _cancelling(self) -> bool:
        return any(client.unwanted for client in self._clients.values())

    def _update(self) -> None:
        while self._requests:
            self._task = self._requests.popleft()
            for client in self._clients.values():
                client.drop()
        for client in self._clients.values():
            client.enforce()
        if (task := self._task) and (verdict := self._advance(task)):
            self._task = None
            self._runner.send(ActionReport(task.token, *verdict))

    def _advance(self, task: _Task) -> Verdict | None:
        client, goal, now = self._clients[task.action.name], task.goal, time.monotonic()
        probe = self._probes[task.action.name]
        if goal.accepted is None:
            probe.mark()
            return self._deliver(task, client)
        if client.cancelled_by_another:  # Wait a moment, in case an e-stop is behind it.
            task.cancelled_at = task.cancelled_at or now
            due = now - task.cancelled_at >= _PERIOD_S
            return ("preempted", f"Someone else cancelled {client.name}.") if due else None
        if client.awaits_result(goal):
            return None
        if not goal.succeeded and client.goals.live:
            return "preempted", f"Someone else sent a goal to {client.name}."
        if not goal.succeeded and goal.ended:
            probe.check()
            if probe.lost:
                return "unavailable", f"{self._server.title} {probe.lost}."
            unconfirmed = probe.alive_at < goal.ended + _ALIVE_AFTER_ABORT_S
            if unconfirmed and now - goal.ended <= self._timeout_s:
                return None
        return self._server.judge(task.action, goal)

    def _deliver(self, task: _Task, client: GoalClient) -> Verdict | None:
        goal = task.goal
        if (not goal.sent or goal.rejected) and self._server.needless(task.action):
            return "succeeded", ""
        if not goal.sent and self._servers and self._servers.sweeping:
            return None
        if failure := client.deliver(goal):  # A Create 3 rejects docking if it sees no dock.
            return "failed" if goal.rejected else "unavailable", f"{self._server.title} {failure}."
        return None


def docking_server(node: Node, settings: DockingSettings, sensors: SensorState) -> DockingServer:
    return Nav2Docking(settings) if settings.type == "nav2" else Create3Docking(node, sensors)
