"""Whether a node that may rightly say nothing, such as AMCL or Nav2's navigator, is still there."""

from __future__ import annotations

import math
import time
from typing import Any

from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from rcl_interfaces.srv import GetParameterTypes
from rclpy.node import Node

from worldbrain_ros.ros.support.graph_names import full_name

_QUESTIONS = ((GetState, "get_state"), (GetParameterTypes, "get_parameter_types"))
_ASK_EVERY_S = 0.2
_UNANSWERED = 50  # questions kept open


class LivenessProbe:
    """Asks the publisher of a topic for its lifecycle state or, if it has none, for nothing much.

    DDS goes on listing a killed node for 10 to 20 s, so the graph alone is trusted only for a
    publisher that may not answer questions at all. One that `serves` requests must.
    """

    def __init__(self, node: Node, topic: str, serves: bool = False) -> None:
        self._node, self._topic, self._serves = node, topic, serves
        self._known: set[bytes] = set()
        self._clients: dict[str, list[Any]] = {}
        self._answering: set[str] = set()
        self._open: list[tuple[Any, Any]] = []
        self._asked = self._marked = -math.inf
        self.alive_at = -math.inf  # the latest time at which it is known to have been active
        self.lost = ""  # what became of it since `mark`, if it is known not to be as it was

    def mark(self) -> None:
        """It has just spoken. A publisher that appears after this is a restarted one."""
        self._known, self.lost = set(self._publishers()), ""
        self.alive_at = self._marked = time.monotonic()

    def check(self) -> None:
        """Call it often. It never waits."""
        now = time.monotonic()
        if self.lost or now - self._asked < _ASK_EVERY_S:
            return
        self._asked, publishers = now, self._publishers()
        self._known = self._known or set(publishers)  # the graph may trail the first message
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
        if not name.startswith("/"):  # DDS has not told its name yet, or it is not a ROS node
            self.alive_at = self.alive_at if self._answering else now
            return
        if name not in self._clients:
            self._clients[name] = [
                self._node.create_client(kind, f"{name}/{service}") for kind, service in _QUESTIONS
            ]
            return
        client = next((each for each in self._clients[name] if each.service_is_ready()), None)
        if client is not None:
            if self._serves or client.srv_type is GetState:
                self._answering.add(name)
            future = client.call_async(client.srv_type.Request())
            future.add_done_callback(lambda done: self._answered(name, now, done.result()))
            self._open.append((client, future))
            if len(self._open) > _UNANSWERED:
                client, future = self._open.pop(0)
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
