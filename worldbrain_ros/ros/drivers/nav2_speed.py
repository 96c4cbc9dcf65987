"""Speed limits through Nav2's `speed_limit`, which its speed filter and route server use too.

The last message wins there, and 0 lifts the limit. Some controllers take a limit in metres per
second as their new top speed, even if it is higher. So ours is a percentage, which cannot be.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node

from worldbrain_ros.ros.conversions import header
from worldbrain_ros.ros.drivers.motion_servers import beside
from worldbrain_ros.ros.drivers.nav2_top_speed import TopSpeed
from worldbrain_ros.ros.settings import Nav2Group
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.graph_names import full_name
from worldbrain_ros.ros.support.interfaces import interfaces

# Nav2 ignores a limit's frame, so that can tell our messages from others'.
_HELD, _RESTORED = "worldbrain/held", "worldbrain/restored"
_REPEAT_S = 0.2  # A controller forgets the limit when it restarts, and Humble's MPPI when idle.
_CROSSING_S = 1.0  # within which someone else's message may have been overtaken by ours


class Limit(NamedTuple):
    value: float = 0.0
    percentage: bool = False

    def speed(self, top: float) -> float:
        """What a controller with this top speed may then do."""
        if not self.value:
            return top
        return top * self.value / 100 if self.percentage else self.value


class SpeedTopic:
    """It remembers the limit that others last set, so as to put that back."""

    def __init__(self, node: Node, action: str, on_theirs: Callable[[], None]) -> None:
        self._node, self._on_theirs, topic = node, on_theirs, beside(action, "speed_limit")
        self._kind = interfaces("driver nav2", "nav2_msgs.msg").SpeedLimit
        self._publisher = qos.publisher(node, self._kind, topic, qos.RELIABLE)
        qos.subscription(node, self._kind, topic, self._on_message, qos.RELIABLE)
        self.name: str = node.resolve_topic_name(topic)
        self.theirs = Limit()
        self.held_at = math.inf  # when the last message came, if that was a limit of WorldBrain's
        self._restored_at = -math.inf

    def hold(self, limit: Limit) -> None:
        self._restored_at = -math.inf
        self._publish(limit, _HELD)

    def restore(self) -> None:
        self.held_at, self._restored_at = math.inf, time.monotonic()
        self._publish(self.theirs, _RESTORED)

    def _publish(self, limit: Limit, mark: str) -> None:
        message = self._kind(speed_limit=float(limit.value), percentage=limit.percentage)
        message.header = header(self._node, mark)
        self._publisher.publish(message)

    def _on_message(self, message: Any) -> None:
        mark, now = message.header.frame_id, time.monotonic()
        self.held_at = now if mark == _HELD else math.inf
        if mark == _HELD:
            self._restored_at = -math.inf
        elif mark != _RESTORED:
            if 0 <= message.speed_limit < math.inf:
                self.theirs = Limit(message.speed_limit, message.percentage)
            if now - self._restored_at < _CROSSING_S:
                self._publish(self.theirs, _RESTORED)
            self._on_theirs()


class Nav2SpeedLimit:
    """Keeps Nav2 at the lower of our limit and others'. Use it from the executor's thread only."""

    def __init__(self, node: Node, settings: Nav2Group, on_change: Callable[[], None]) -> None:
        self._node, self._settings, self._on_change = node, settings, on_change
        self._follow_path = node.resolve_topic_name(beside(settings.action, "follow_path"))
        self._topic = SpeedTopic(node, settings.action, self._on_theirs)
        self._top = TopSpeed(node, on_change)
        self._wanted = self._limit = math.inf  # as last asked for, and as in force
        self._sent: Limit | None = None
        self._repeat_at = -math.inf
        self.problem = ""  # why the limit cannot be kept, with the remedy
        self.problem_since = math.inf

    def set(self, metres_per_second: float | None) -> None:
        limit = math.inf if metres_per_second is None else metres_per_second
        self._wanted = limit if limit > 0 else 0.0

    def prepare(self) -> None:
        """Learn the top speed ahead of a limit, so that the robot need not halt for that."""
        if not self._settings.max_speed and (controller := self._controller()):
            self._top.refresh(controller)

    def update(self, stopping: bool) -> None:
        """Call it often. While a goal of ours is `stopping`, the limit can only fall."""
        self._limit = min(self._limit, self._wanted) if stopping else self._wanted
        problem = self._restore() if self._limit == math.inf else self._enforce()
        self.problem = problem
        self.problem_since = min(self.problem_since, time.monotonic()) if problem else math.inf

    def _enforce(self) -> str:
        if not self._limit:
            return "it is not above zero, and zero would lift it"
        self.prepare()
        top, theirs = self._settings.max_speed or self._top.value, self._topic.theirs
        if top and self._limit >= max(top, theirs.speed(top)):
            return self._restore()
        if not (controller := self._controller()):
            return f"nothing serves {self._follow_path}. Start Nav2's controller server"
        listeners = self._node.get_subscriptions_info_by_topic(self._topic.name)
        if controller not in map(_owner, listeners):
            return (
                f"{controller} does not subscribe to {self._topic.name}. Activate it, and set its "
                "speed_limit_topic to that"
            )
        if not top:
            return (
                f"the parameters of {controller} do not give its top speed. Set nav2.max_speed "
                "to that speed"
            )
        ours = Limit(100 * min(1.0, self._limit / top), percentage=True)
        limit = theirs if theirs.speed(top) <= self._limit else ours
        if limit != self._sent or time.monotonic() >= self._repeat_at:
            self._sent, self._repeat_at = limit, time.monotonic() + _REPEAT_S
            self._topic.hold(limit)
        return ""

    def _restore(self) -> str:
        if self._sent is not None:
            self._sent = None
            self._topic.restore()
        return ""

    def _controller(self) -> str:
        servers = self._node.get_publishers_info_by_topic(f"{self._follow_path}/_action/status")
        return next((name for name in map(_owner, servers) if name.startswith("/")), "")

    def _on_theirs(self) -> None:
        self._repeat_at = -math.inf
        self._on_change()


def _owner(endpoint: Any) -> str:
    return full_name(endpoint.node_name, endpoint.node_namespace)
