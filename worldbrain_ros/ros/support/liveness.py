"""Checks that a node is alive when it may publish nothing, as AMCL and Nav2's navigator do."""

from __future__ import annotations

import math
import time
from typing import Any

from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from rcl_interfaces.srv import GetParameterTypes
from rclpy.node import Node

from worldbrain_ros.ros.support.graph_names import full_name

_SERVICES = ((GetState, "get_state"), (GetParameterTypes, "get_parameter_types"))
_POLL_PERIOD_S = 0.2
_MAX_PENDING = 50  # requests; the oldest is dropped beyond this


class LivenessProbe:
    """Polls a topic's publisher with get_state or, without a lifecycle, get_parameter_types.

    DDS keeps listing a killed node for 10 to 20 s, so the graph alone is trusted only for a
    publisher that might never answer service calls. With `serves`, it is expected to answer.
    """

    def __init__(self, node: Node, topic: str, serves: bool = False) -> None:
        self._node, self._topic, self._serves = node, topic, serves
        self._known: set[bytes] = set()
        self._clients: dict[str, list[Any]] = {}
        self._answering: set[str] = set()
        self._pending: list[tuple[Any, Any]] = []
        self._asked = self._marked = -math.inf
        self.alive_at = -math.inf  # the latest time at which it is known to have been active
        self.lost = ""  # set if it has restarted or been deactivated since `mark`

    def mark(self) -> None:
        """Call it on each message. A publisher that appears afterwards counts as a restart."""
        self._known, self.lost = set(self._publishers()), ""
        self.alive_at = self._marked = time.monotonic()

    def check(self) -> None:
        """Call it often. It never waits."""
        now = time.monotonic()
        if self.lost or now - self._asked < _POLL_PERIOD_S:
            return
        self._asked, publishers = now, self._publishers()
        self._known = self._known or set(publishers)  # discovery may lag the first message
        if publishers.keys() - self._known:
            self.lost = "has been restarted"
            return
        for name in set(publishers.values()):
            self._ask(name, now)

    def _publishers(self) -> dict[bytes, str]:
        return {
            bytes(info.endpoint_gid): full_name(info.node_name, info.node_namespace)
            for info in self._node.get_publishers_info_by_topic(self._topic)
        }

    def _ask(self, name: str, now: float) -> None:
        if not name.startswith("/"):  # its name is not discovered yet, or it is not a ROS node
            self.alive_at = self.alive_at if self._answering else now
            return
        if name not in self._clients:
            self._clients[name] = [
                self._node.create_client(kind, f"{name}/{service}") for kind, service in _SERVICES
            ]
            return
        client = next((each for each in self._clients[name] if each.service_is_ready()), None)
        if client is not None:
            if self._serves or client.srv_type is GetState:
                self._answering.add(name)
            future = client.call_async(client.srv_type.Request())
            future.add_done_callback(lambda done: self._answered(name, now, done.result()))
            self._pending.append((client, future))
            if len(self._pending) > _MAX_PENDING:
                client, future = self._pending.pop(0)
                client.remove_pending_request(future)
        if name not in self._answering:
            self.alive_at = now

    def _answered(self, name: str, asked: float, answer: Any) -> None:
        self._answering.add(name)
        if asked < self._marked or self.lost:
            return
        state = getattr(answer, "current_state", None)
        if state is None or state.id == State.PRIMARY_STATE_ACTIVE:
            self.alive_at = max(self.alive_at, asked)
        else:
            self.lost = "is no longer active"
