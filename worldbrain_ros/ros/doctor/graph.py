"""Inspects a robot's ROS graph: publishers, subscribers, diagnostics and parameters."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import NodeNameNonExistentError
from rclpy.parameter import parameter_value_to_python
from rclpy.signals import SignalHandlerOptions

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.ros.support.graph_names import full_name

# Fast DDS resends lost discovery data every 3 s, and a busy machine can miss two in a row.
_QUIET_S = 3.5
_TIMEOUT_S = 10.0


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
    """Only subscribes and reads parameters, so it is safe to use while the robot moves."""

    def __init__(self) -> None:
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
        self.domain: int = self._ros.get_domain_id()
        self._executor = SingleThreadedExecutor(context=self._ros)
        self._executor.add_node(self._node)

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
        self._ros.shutdown()

    def wait(self, condition: Callable[[], object], seconds: float = _TIMEOUT_S) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return False
            self._executor.spin_once(0.05)
        return True

    def settle(self) -> None:
        """Wait for discovery, longer while the graph changes. Anything unseen counts as absent.

        A quiet period alone is not enough, since one precedes each DDS retransmission.
        """
        start = time.monotonic()
        known, enough = None, start + _TIMEOUT_S
        while (now := time.monotonic()) < min(enough, start + 2 * _TIMEOUT_S):
            shown = [node for node in self.nodes() if "/_" not in node]
            seen = sorted(shown), sorted(self._node.get_topic_names_and_types())
            if seen != known:
                known, enough = seen, max(enough, now + _QUIET_S)
            self._executor.spin_once(0.1)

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

    def diagnostics(self, node: str) -> dict[str, DiagnosticStatusView]:
        """The node's next statuses, by subject. Empty if none come."""
        found: dict[str, DiagnosticStatusView] = {}

        def take(array: Any) -> None:
            for status in array.status:
                if status.name.startswith(prefix := f"{node}: "):
                    values = {pair.key: pair.value for pair in status.values}
                    subject = status.name.removeprefix(prefix)
                    found[subject] = DiagnosticStatusView(status.level, status.message, values)

        kind = "diagnostic_msgs/msg/DiagnosticArray"
        if self.wait(lambda: self.published_by(node, kind)):
            for topic in self.published_by(node, kind):
                self._node.create_subscription(DiagnosticArray, topic, take, 100)
            self.wait(lambda: found)
        return found

    def parameters(self, node: str, names: Sequence[str]) -> dict[str, Any] | None:
        """None if the node does not answer, or lacks one of them."""
        client = self._node.create_client(GetParameters, f"{node}/get_parameters")
        if not self.wait(client.service_is_ready):
            return None
        for seconds in (1.0, _TIMEOUT_S):  # Fast DDS may drop the first reply to a new client.
            reply = client.call_async(GetParameters.Request(names=names))
            if self.wait(reply.done, seconds):
                values = list(map(parameter_value_to_python, reply.result().values))
                return dict(zip(names, values, strict=True)) if len(values) == len(names) else None
        return None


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
