"""How Nav2 is doing, apart from any one goal: whether it is alive, and whether it is recovering."""

from __future__ import annotations

import math
import time
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatusArray
from rclpy.node import Node

from worldbrain_ros.ros.drivers.goals import ENDED, STATUS_QOS
from worldbrain_ros.ros.drivers.motion_servers import RECOVERIES, beside
from worldbrain_ros.ros.settings import Nav2Group
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.liveness import LivenessProbe

_STATUS = "/_action/status"


class Nav2Health:
    def __init__(self, node: Node, settings: Nav2Group) -> None:
        self._node, self._timeout_s = node, settings.timeout_s
        self._controller_topic = beside(settings.action, "follow_path") + _STATUS
        self._navigator = LivenessProbe(node, settings.action + _STATUS, serves=True)
        self._controller = LivenessProbe(node, self._controller_topic, serves=True)
        self._watched: dict[str, LivenessProbe] = {}
        self._recovering: dict[str, bool] = dict.fromkeys(RECOVERIES, False)
        self.recovered_at = -math.inf  # when a recovery last started
        for name in RECOVERIES:
            topic, take = beside(settings.action, name) + _STATUS, partial(self._on_status, name)
            qos.subscription(node, GoalStatusArray, topic, take, STATUS_QOS)

    @property
    def recovering(self) -> bool:
        return any(self._recovering.values())

    @property
    def alive_at(self) -> float:
        return min(probe.alive_at for probe in self._watched.values())

    def mark(self) -> None:
        """Nav2 has accepted a goal. A tree may use some other controller than follow_path."""
        self._watched = {"Nav2": self._navigator}
        if self._node.count_publishers(self._node.resolve_topic_name(self._controller_topic)):
            self._watched["Nav2's controller"] = self._controller
        for probe in self._watched.values():
            probe.mark()

    def fault(self) -> str:
        """What has become of Nav2 since `mark`, if anything. Call it often."""
        for name, probe in self._watched.items():
            probe.check()
            if probe.lost:
                return f"{name} {probe.lost}."
            if time.monotonic() - probe.alive_at > self._timeout_s:
                return f"{name} has not answered for {self._timeout_s:g} s."
        return ""

    def _on_status(self, name: str, message: Any) -> None:
        self._recovering[name] = any(goal.status not in ENDED for goal in message.status_list)
        if self._recovering[name]:
            self.recovered_at = time.monotonic()
