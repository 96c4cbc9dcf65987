"""Inspects a robot's ROS graph: publishers, subscribers, diagnostics and parameters."""

from __future__ import annotations

import re
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import GetState
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import NodeNameNonExistentError
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.ros.support import qos
from worldbrain_ros.ros.support.graph_names import full_name

# Fast DDS drops the replies to a new participant's first announcement if they come too soon. Such a
# process leaves no trace until its own next announcement, so a shorter wait would miss it.
ANNOUNCEMENT_PERIOD_S = 3.0
_LATENCY_S = 0.2  # from an announcement until its endpoints show
_QUIET_S = 0.4
_OVERTIME_S = 10.0
_RESEND_S = 0.25
_UNNAMED = "_NODE_NAME_UNKNOWN_"
_TOOLS = re.compile(r"/(_ros2cli|rviz|rqt|rosbag2|foxglove|rosbridge|plotjuggler)[^/]*$")
# Best effort, since the topic is shared and a best-effort publisher would warn of anything more.
_DIAGNOSTICS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)


@dataclass(frozen=True)
class Endpoint:
    node: str
    type: str
    qos: Any


@dataclass(frozen=True)
class DiagnosticStatusView:
    """One of a node's statuses on /diagnostics."""

    level: bytes
    message: str
    values: dict[str, str]


class GraphInspector:
    """Only subscribes, and reads parameters and states, so it is safe while the robot moves."""

    def __init__(self, wait_s: float) -> None:
        self._ros = rclpy.Context()
        try:
            rclpy.init(args=[], context=self._ros, signal_handler_options=SignalHandlerOptions.NO)
            self._node = rclpy.create_node(
                f"_worldbrain_doctor_{uuid.uuid4().hex[:8]}",
                context=self._ros,
                enable_rosout=False,
                start_parameter_services=False,
            )
        except Exception as error:  # rclpy's exceptions have no common base class
            raise BrainError(Code.INVALID_ARGUMENT, f"ROS could not start: {error}") from error
        self._wait_s, self._began = wait_s, time.monotonic()
        self._diagnostics_topics: set[str] = set()
        self._statuses: dict[str, DiagnosticStatusView] = {}
        self.domain: int = self._ros.get_domain_id()
        self._executor = SingleThreadedExecutor(context=self._ros)
        self._executor.add_node(self._node)

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
        self._ros.shutdown()

    def settle(self, incomplete: Callable[[], bool]) -> None:
        """Wait for discovery. Anything unseen afterwards counts as absent.

        It runs over while the graph changes, an endpoint lacks its node's name, or `incomplete`.
        """
        known, due = None, self._began + self._wait_s + _LATENCY_S
        deadline = due + _OVERTIME_S
        while (now := time.monotonic()) < deadline:
            owners = sorted(
                each.node
                for topic, _ in self._node.get_topic_names_and_types()
                for each in (*self.publishers(topic), *self.subscribers(topic))
            )
            if (seen := [node for node in owners if "/_" not in node]) != known:
                known, due = seen, max(due, now + _QUIET_S)
            if not (incomplete() or now < due or any(n.endswith(_UNNAMED) for n in owners)):
                return
            self._spin(0.1)

    def _spin(self, seconds: float, done: Callable[[], bool] = lambda: False) -> None:
        deadline = time.monotonic() + seconds
        while not done() and (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(left)

    def nodes(self) -> list[str]:
        return [full_name(*pair) for pair in self._node.get_node_names_and_namespaces()]

    def publishers(self, topic: str) -> list[Endpoint]:
        return _endpoints(self._node.get_publishers_info_by_topic(topic))

    def subscribers(self, topic: str) -> list[Endpoint]:
        return _endpoints(self._node.get_subscriptions_info_by_topic(topic))

    def topics(self, *types: str) -> list[str]:
        """The topics that have an endpoint of one of these types."""
        return _having(self._node.get_topic_names_and_types(), types)

    def published_by(self, node: str, *types: str) -> list[str]:
        """Its topics of these types, by the names that they have after remapping."""
        return _having(_of(self._node.get_publisher_names_and_types_by_node, node), types)

    def received_by(self, node: str, *types: str) -> list[str]:
        return _having(_of(self._node.get_subscriber_names_and_types_by_node, node), types)

    def called_by(self, node: str, *types: str) -> list[str]:
        return _having(_of(self._node.get_client_names_and_types_by_node, node), types)

    def served_by(self, node: str, *types: str) -> list[str]:
        return _having(_of(self._node.get_service_names_and_types_by_node, node), types)

    def diagnostics(self, node: str) -> dict[str, DiagnosticStatusView]:
        """The node's latest statuses, by subject. It subscribes, and does not wait for any."""
        topics = self.published_by(node, "diagnostic_msgs/msg/DiagnosticArray")
        for topic in set(topics) - self._diagnostics_topics:
            qos.subscription(self._node, DiagnosticArray, topic, self._on_diagnostics, _DIAGNOSTICS)
            self._diagnostics_topics.add(topic)
        return {
            name.removeprefix(prefix): status
            for name, status in self._statuses.items()
            if name.startswith(prefix := f"{node}: ")
        }

    def _on_diagnostics(self, array: Any) -> None:
        for status in array.status:
            values = {pair.key: pair.value for pair in status.values}
            self._statuses[status.name] = DiagnosticStatusView(status.level, status.message, values)

    def parameters(self, node: str, names: Sequence[str]) -> dict[str, Any] | None:
        """None if the node does not answer, or lacks one of them."""
        reply = self._call(GetParameters, f"{node}/get_parameters", names=names)
        if reply is None or len(reply.values) != len(names):
            return None
        return dict(zip(names, map(parameter_value_to_python, reply.values), strict=True))

    def lifecycle_state(self, service: str) -> int | None:
        """None if the service does not answer."""
        reply = self._call(GetState, service)
        return None if reply is None else int(reply.current_state.id)

    def _call(self, kind: Any, service: str, **fields: Any) -> Any:
        """Asks repeatedly, since replies are lost until the server has discovered the client."""
        client = self._node.create_client(kind, service)
        replies: list[Any] = []
        deadline = time.monotonic() + self._wait_s + ANNOUNCEMENT_PERIOD_S
        while not replies and time.monotonic() < deadline:
            client.call_async(kind.Request(**fields)).add_done_callback(replies.append)
            self._spin(_RESEND_S, lambda: bool(replies))
        return replies[0].result() if replies else None


def is_tool(node: str) -> bool:
    """Introspection tools subscribe to any topic, and act on none."""
    return _TOOLS.search(node) is not None


def _endpoints(infos: Sequence[Any]) -> list[Endpoint]:
    return [
        Endpoint(full_name(info.node_name, info.node_namespace), info.topic_type, info.qos_profile)
        for info in infos
    ]


def _of(query: Callable[[str, str], Any], node: str) -> Any:
    namespace, _, name = node.rpartition("/")
    with suppress(NodeNameNonExistentError, RuntimeError):  # gone, or not fully discovered
        return query(name, namespace or "/")
    return []


def _having(topics: Sequence[tuple[str, list[str]]], types: Sequence[str]) -> list[str]:
    return sorted(name for name, found in topics if not set(found).isdisjoint(types))
